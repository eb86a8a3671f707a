//! A hazard: first as data, which a rule drafts, and then placed and worded, as reports show it.

mod draft;
mod outsider;
mod problem;
mod teardown;
mod way;

use rustc_hash::FxHashSet;
use serde::Serialize;
use sha2::{Digest, Sha256};

pub(crate) use draft::{Draft, Drafted, Mention, MergeKey, Party, Verification};
pub(crate) use outsider::{OtherRoot, Outsider, Tie};
pub(crate) use problem::{Fate, Part, Problem, Sighting};
pub(crate) use teardown::{Question, Risk, Teardown, TeardownWay};
pub(crate) use way::{Held, HeldBy, Way, takes_prefix};

use crate::catalog::RuleId;
use crate::config::Layer;
use crate::level::{Confidence, Severity};
use crate::source::{Location, Name};

#[derive(Clone, Debug)]
pub(crate) struct Finding {
    pub rule: RuleId,
    pub severity: Severity,
    pub confidence: Confidence,
    /// A plan, an edit or the destroy of a state runs into it.
    pub is_triggered: bool,
    /// In a disposable root, which of its two questions this answers with a no.
    pub question: Option<Question>,
    pub message: String,
    /// What to say at `location`.
    pub label: String,
    /// Best first.
    pub ways: Vec<Advice>,
    /// Sentences to read whichever way is taken.
    pub remarks: Vec<String>,
    /// The same from run to run, whatever happens to lines and wording.
    pub fingerprint: String,
    pub resources: Vec<Subject>,
    pub location: Option<Location>,
    pub related: Vec<Related>,
    /// The edits that `fix` can make to follow one of the ways.
    pub remedies: Vec<Remedy>,
    /// What AWS said, after `--live`.
    pub live: Option<Verification>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Subject {
    pub root: std::path::PathBuf,
    pub address: String,
    /// The plan or state file, where the finding comes from one.
    pub input: Option<String>,
}

#[derive(Clone, Debug)]
pub(crate) struct Related {
    /// Present if that is not the subject's root.
    pub root: Option<std::path::PathBuf>,
    pub address: String,
    pub message: String,
    pub location: Option<Location>,
    pub is_holder: bool,
}

/// A way out, in words. Its fields are those of the JSON.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub(crate) struct Advice {
    /// A stable name, such as `create-first`.
    pub kind: &'static str,
    /// What to do. It starts with the loss of data, if there is one.
    pub title: String,
    pub steps: Vec<String>,
    /// HCL to paste. A comment in it says where the lines below it go.
    pub snippet: Option<String>,
    /// What else it does, such as what it replaces.
    pub cautions: Vec<String>,
    /// The addresses that it replaces, or can.
    pub replaces: Vec<String>,
    pub loses_data: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Edit {
    DependsOn(Vec<String>),
    SetTrue(Name),
    /// Write these after the block.
    AddMoves(Vec<MovedBlock>),
    /// Turn `create_before_destroy` on, and let go of a fixed name.
    CreateFirst(Option<Prefix>),
}

/// The addresses of a `moved` block, as its module writes them.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct MovedBlock {
    pub from: String,
    pub to: String,
}

impl MovedBlock {
    pub fn text(&self, newline: &str) -> String {
        ["moved {", &format!("  from = {}", self.from), &format!("  to   = {}", self.to), "}"]
            .join(newline)
    }
}

/// An argument, such as `name_prefix`, to put in the place of another.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Prefix {
    pub replaces: Name,
    pub argument: Name,
    /// As HCL.
    pub value: String,
}

/// A change to one block of the user's.
#[derive(Clone, Debug)]
pub(crate) struct Remedy {
    pub block: Layer,
    pub edit: Edit,
    /// Why this changes more than order, if it does.
    pub caution: Option<String>,
}

impl Finding {
    /// The first of the resources that it is about. There is always one.
    pub fn subject(&self) -> &Subject {
        &self.resources[0]
    }

    /// Drops the repeats that merging leaves.
    pub fn tidy(&mut self) {
        self.resources.sort();
        self.resources.dedup();
        let mut seen = FxHashSet::default();
        self.related
            .retain(|it| seen.insert((it.root.clone(), it.address.clone(), it.message.clone())));
        // An edit is safe only if it is safe for every caller.
        self.remedies.sort_by_key(|it| it.caution.is_none());
        let mut seen = FxHashSet::default();
        self.remedies.retain(|it| {
            let path = it.block.file.as_ref().map(|file| file.path.clone());
            seen.insert((path, it.block.block.span, it.edit.clone()))
        });
    }

    /// Reports are sorted by this: by place, with those that have none first.
    pub fn order(&self) -> impl Ord {
        let place = self.location.as_ref().map(Location::key);
        (place, self.rule.name(), &self.resources, &self.fingerprint)
    }
}

pub(crate) fn fingerprint(key: &str) -> String {
    hex::encode(&Sha256::digest(key)[..16])
}
