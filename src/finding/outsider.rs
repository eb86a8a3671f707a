//! A party in another root. It has no instance in the finding's model, so it brings its own facts.

use std::path::PathBuf;

use crate::address::Address;
use crate::catalog::OnChange;
use crate::model::Evidence;
use crate::source::{Location, Name};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct OtherRoot {
    /// Its directory, or the plan or state if no directory is known to be its source.
    pub path: PathBuf,
    /// As sentences name it.
    pub name: String,
}

#[derive(Clone, Debug)]
pub(crate) struct Outsider {
    pub root: OtherRoot,
    /// With instance keys where those are real.
    pub address: Address,
    pub location: Option<Location>,
    pub tie: Tie,
    /// The argument that holds.
    pub path: Name,
    /// What a change to that argument does to the holder.
    pub change: OnChange,
    /// The subnet group or launch template in between.
    pub carrier: Option<String>,
    pub may_keep_data: bool,
    /// Refers to no instance, and so can join that of any model.
    pub evidence: Evidence,
}

/// How an outsider stands to the subject, from the mildest to the worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Tie {
    /// The subject holds it.
    IsHeld,
    /// It holds the subject until its own root's change is applied.
    LetsGo,
    Stays,
}

impl Outsider {
    /// Whether pointing its argument elsewhere can replace it.
    pub fn is_replaced_by_moving(&self) -> bool {
        self.tie == Tie::Stays && self.carrier.is_none() && self.change != OnChange::InPlace
    }
}
