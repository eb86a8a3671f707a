//! What a rule reports. It speaks of instances, and knows no file and no sentence.

use super::{Outsider, Part, Problem, Risk, Way};
use crate::catalog::RuleId;
use crate::level::Severity;
use crate::model::{Evidence, InstanceId, Model};
use crate::source::Name;

#[derive(Clone, Debug)]
pub(crate) struct Draft {
    pub subject: Mention,
    pub problem: Problem,
    pub evidence: Evidence,
    pub parties: Vec<Party>,
    /// The parties in other roots.
    pub outsiders: Vec<Outsider>,
    /// Best first. One that would replace something that keeps data is never shown.
    pub ways: Vec<Way>,
    /// The instance whose delete runs into it. The finding is triggered if that is about to happen.
    pub deletes: InstanceId,
    /// Keeps it below its rule's level, where this case is milder.
    pub ceiling: Severity,
    pub risk: Risk,
    /// It is a create that fails, so it is triggered whether or not anything is deleted.
    is_at_create: bool,
    pub key: MergeKey,
    pub live: Option<Verification>,
}

/// A draft, and the rule that it is reported under.
pub(crate) struct Drafted {
    pub rule: RuleId,
    pub draft: Draft,
}

/// An instance, and perhaps one argument of it.
#[derive(Clone, Debug)]
pub(crate) struct Mention {
    pub instance: InstanceId,
    pub path: Option<Name>,
}

/// Another resource that takes part in the problem.
#[derive(Clone, Debug)]
pub(crate) struct Party {
    pub part: Part,
    pub mention: Mention,
}

/// What, besides the rule and the subject's block, tells one finding from another. Baselines store
/// a hash of it, so a released rule never changes its key.
#[derive(Clone, Copy, Debug)]
pub(crate) enum MergeKey {
    Block,
    /// Another block, such as the role, of which the subject may have several.
    Cause(InstanceId),
    /// The subject's instance key, since each instance is a delete of its own.
    Instance,
    /// The same, and apart from the finding on the holders that Terraform knows.
    InstanceHeldNow,
}

/// What AWS said of a finding.
#[derive(Clone, Debug, serde::Serialize)]
pub(crate) struct Verification {
    pub confirmed: bool,
    /// The interfaces, or the other things, that hold the subject now.
    pub blockers: Vec<String>,
}

impl From<InstanceId> for Mention {
    fn from(instance: InstanceId) -> Self {
        Self { instance, path: None }
    }
}

impl Mention {
    pub fn at<'p>(instance: InstanceId, path: impl Into<Option<&'p str>>) -> Self {
        Self { instance, path: path.into().map(Name::from) }
    }
}

impl Draft {
    /// A draft that the subject's own delete runs into.
    pub fn new(subject: impl Into<Mention>, problem: Problem, evidence: Evidence) -> Self {
        let subject = subject.into();
        Self {
            deletes: subject.instance,
            subject,
            problem,
            evidence,
            parties: Vec::new(),
            outsiders: Vec::new(),
            ways: Vec::new(),
            ceiling: Severity::Error,
            risk: Risk::Sure,
            is_at_create: false,
            key: MergeKey::Block,
            live: None,
        }
    }

    pub fn party(mut self, part: Part, mention: impl Into<Mention>) -> Self {
        self.parties.push(Party { part, mention: mention.into() });
        self
    }

    /// Adds several parties that play one part.
    pub fn parties(mut self, part: Part, instances: impl IntoIterator<Item = InstanceId>) -> Self {
        for instance in instances {
            self = self.party(part.clone(), instance);
        }
        self
    }

    pub fn way(self, way: Way) -> Self {
        self.ways([way])
    }

    pub fn ways(mut self, ways: impl IntoIterator<Item = Way>) -> Self {
        self.ways.extend(ways);
        self
    }

    pub fn deletes(self, deletes: InstanceId) -> Self {
        Self { deletes, ..self }
    }

    pub fn at_most(self, ceiling: Severity) -> Self {
        Self { ceiling, ..self }
    }

    pub fn at_create(self) -> Self {
        Self { is_at_create: true, ..self }
    }

    /// Whether what is about to happen runs into it.
    pub fn is_triggered(&self, model: &Model) -> bool {
        model.is_deleted(self.deletes) || (self.is_at_create && model.has_changes())
    }

    pub fn risk(self, risk: Risk) -> Self {
        Self { risk, ..self }
    }

    pub fn key(self, key: MergeKey) -> Self {
        Self { key, ..self }
    }

    /// The subject, and then the parties.
    pub fn mentions(&self) -> impl Iterator<Item = &Mention> {
        std::iter::once(&self.subject).chain(self.parties.iter().map(|party| &party.mention))
    }

    /// AWS has been asked, and has nothing that bears it out.
    pub fn rule_out(&mut self) {
        self.ceiling = Severity::Note;
        self.live = Some(Verification { confirmed: false, blockers: Vec::new() });
    }
}
