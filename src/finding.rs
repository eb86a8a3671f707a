//! A hazard: first as a rule drafts it from a model, then as reports show it.

use rustc_hash::FxHashSet;
use sha2::{Digest, Sha256};

use crate::level::{Confidence, Severity};
use crate::model::{Basis, Cure, InstanceId, Remedy};
use crate::source::{Location, Name};

/// What a rule reports. It speaks of instances, and knows no file.
#[derive(Clone, Debug)]
pub(crate) struct Draft {
    pub subject: Mention,
    pub severity: Severity,
    /// The plan, or destroying the state, runs into it.
    pub is_triggered: bool,
    pub message: String,
    pub basis: Basis,
    pub related: Vec<Mention>,
    /// What tells it from the rule's other findings on the same subject.
    pub cause: Option<InstanceId>,
    pub cure: Cure,
    pub live: Option<Verification>,
}

/// An instance, perhaps one argument of it, and what to say there.
#[derive(Clone, Debug)]
pub(crate) struct Mention {
    pub instance: InstanceId,
    pub path: Option<Name>,
    pub label: String,
    /// This is what keeps the subject from being deleted.
    pub is_holder: bool,
}

impl Mention {
    pub fn new(instance: InstanceId, label: impl Into<String>) -> Self {
        Self { instance, path: None, label: label.into(), is_holder: false }
    }

    pub fn at<'p>(self, path: impl Into<Option<&'p str>>) -> Self {
        Self { path: path.into().map(Name::from), ..self }
    }

    pub fn holding(self) -> Self {
        Self { is_holder: true, ..self }
    }
}

impl Draft {
    pub fn new(severity: Severity, subject: Mention, message: String, basis: Basis) -> Self {
        Self {
            subject,
            severity,
            is_triggered: false,
            message,
            basis,
            related: Vec::new(),
            cause: None,
            cure: Cure::default(),
            live: None,
        }
    }

    /// Gives it its plan level, if the plan runs into it.
    pub fn triggered(self, is_triggered: bool, severity: Severity) -> Self {
        if is_triggered { Self { is_triggered, severity, ..self } } else { self }
    }

    pub fn related(mut self, mentions: impl IntoIterator<Item = Mention>) -> Self {
        self.related.extend(mentions);
        self
    }

    pub fn cause(self, cause: impl Into<Option<InstanceId>>) -> Self {
        Self { cause: cause.into(), ..self }
    }

    pub fn cure(self, cure: impl Into<Cure>) -> Self {
        Self { cure: cure.into(), ..self }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Finding {
    pub rule: Name,
    pub severity: Severity,
    pub confidence: Confidence,
    pub is_triggered: bool,
    pub message: String,
    /// What to say at `location`.
    pub label: String,
    pub help: String,
    /// The same from run to run, whatever happens to lines and wording.
    pub fingerprint: String,
    pub resources: Vec<Subject>,
    pub location: Option<Location>,
    pub related: Vec<Related>,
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
    pub address: String,
    pub message: String,
    pub location: Option<Location>,
    pub is_holder: bool,
}

#[derive(Clone, Debug, serde::Serialize)]
pub(crate) struct Verification {
    pub confirmed: bool,
    /// The interfaces, or the other things, that hold the subject now.
    pub blockers: Vec<String>,
}

impl Finding {
    /// Drops the repeats that merging leaves.
    pub fn tidy(&mut self) {
        self.resources.sort();
        self.resources.dedup();
        let mut seen = FxHashSet::default();
        self.related.retain(|it| seen.insert((it.address.clone(), it.message.clone())));
        // An edit is safe only if it is safe for every caller.
        self.remedies.sort_by_key(|it| it.caution.is_none());
        let mut seen = FxHashSet::default();
        self.remedies.retain(|it| {
            seen.insert((
                it.block.file.as_ref().map(|file| file.path.clone()),
                it.block.block.span,
                it.edit.clone(),
            ))
        });
    }

    /// Reports are sorted by this: by place, with those that have none first.
    pub fn order(&self) -> impl Ord {
        (self.location.as_ref().map(Location::key), &self.rule, &self.resources, &self.fingerprint)
    }
}

pub(crate) fn fingerprint(key: &str) -> String {
    Sha256::digest(key).iter().take(16).map(|byte| format!("{byte:02x}")).collect()
}
