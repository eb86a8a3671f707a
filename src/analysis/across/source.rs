//! Summarises roots from their source, with the values that they read from each other.

use std::collections::BTreeSet;
use std::path::PathBuf;

use rustc_hash::FxHashSet;

use super::holders::{Holders, Summary};
use super::linker::{Linker, Reader};
use crate::address::Mode;
use crate::analysis::Analysis;
use crate::catalog::Holder;
use crate::config::{Inputs, Tree};
use crate::eval::{Environment, RootId};
use crate::finding::{OtherRoot, Tie};
use crate::model::{Configured, Model, Source, Use};

/// Kinds of things, with the carriers through which they can be held.
pub(super) struct Kinds<'c>(FxHashSet<&'c str>);

impl<'c> Kinds<'c> {
    pub fn new(analysis: &Analysis<'c>, is_wanted: impl Fn(&str) -> bool) -> Self {
        let catalog = analysis.project.catalog();
        let carries_wanted = |kind: &str| {
            catalog.types_of_kind(kind).filter_map(|name| catalog.get(name)).any(|entry| {
                entry.holder() == Holder::Carrier
                    && entry.holds.iter().any(|it| is_wanted(&it.kind))
            })
        };
        let names = catalog.kinds().map(|(name, _)| name);
        Self(names.filter(|name| is_wanted(name) || carries_wanted(name)).collect())
    }

    pub fn has(&self, kind: &str) -> bool {
        self.0.contains(kind)
    }
}

impl Linker<'_> {
    pub(super) fn other_root(&self, id: RootId) -> OtherRoot {
        let root = self.root(id);
        OtherRoot { path: root.dir.clone(), name: root.name.clone() }
    }

    /// Calls `visit` with a model of a root that sees the values of the others.
    pub(super) fn with_model<T>(&self, id: RootId, visit: impl FnOnce(&Model) -> T) -> T {
        self.with_version(id, &self.analysis, &self.root(id).tree, self.inputs(id), visit)
    }

    /// The same for another version of that root's code.
    pub(super) fn with_version<T>(
        &self,
        id: RootId,
        analysis: &Analysis,
        tree: &Tree,
        inputs: &Inputs,
        visit: impl FnOnce(&Model) -> T,
    ) -> T {
        let (reader, source) = (Reader { linker: self, root: id }, Source::new(tree));
        let environment =
            Environment { other_roots: Some(&reader), ..analysis.environment(inputs) };
        let facts = Configured::new(&source, environment, None);
        let model = Model::new(&facts, &source, analysis.project.catalog());
        let result = visit(&model);
        self.keep_limits(model.gaps.take().into_iter().chain(facts.take_gaps()).collect());
        result
    }

    /// Whether a root declares something of a class that holds one of these kinds.
    fn declares_holder(&self, id: RootId, kinds: &Kinds, is_wanted: fn(Holder) -> bool) -> bool {
        let catalog = self.analysis.project.catalog();
        self.root(id).declares(Mode::Managed, |type_name| {
            catalog.get(type_name).is_some_and(|entry| {
                is_wanted(entry.holder()) && entry.holds.iter().any(|hold| kinds.has(&hold.kind))
            })
        })
    }

    /// What the roots hold of each other. `judge` sees each reader with its uses, and says of each
    /// whether it stays.
    pub(super) fn holders(
        &self,
        kinds: &Kinds,
        mut judge: impl FnMut(RootId, &Model, &[Use]) -> Vec<Tie>,
    ) -> Holders {
        let mut holders = Holders::default();
        let mut add = |id: RootId| {
            self.with_model(id, |model| {
                let uses = model.uses(id, |kind| kinds.has(kind));
                let mut ties = judge(id, model, &uses).into_iter();
                let tie = |_: &Use| ties.next().unwrap_or(Tie::Stays);
                holders.add(Summary::new(model, id, &self.other_root(id), &uses, tie));
            });
        };
        let is_reader =
            |&id: &RootId| self.may_read(id) && self.declares_holder(id, kinds, |_| true);
        let readers: BTreeSet<RootId> = self.ids().filter(is_reader).collect();
        for &id in &readers {
            add(id);
        }
        // A root that reads nothing may still own the subnet group between the two.
        let read: BTreeSet<RootId> = self.links.borrow().iter().map(|&(_, read)| read).collect();
        for &id in read.difference(&readers) {
            if self.declares_holder(id, kinds, |class| class == Holder::Carrier) {
                add(id);
            }
        }
        holders
    }
}

impl Analysis<'_> {
    /// What holds some instances of a root from the other roots, for a hover.
    pub(in crate::analysis) fn holders_in_other_roots(
        &self,
        in_sight: &[PathBuf],
        kind: &str,
    ) -> (Linker<'_>, Holders) {
        let linker = Linker::new(*self, in_sight);
        let holders = linker.holders(&Kinds::new(self, |name| name == kind), |_, _, _| Vec::new());
        (linker, holders)
    }
}
