//! Words the problems beyond the network.

use super::Wording;
use crate::catalog::Field;
use crate::finding::{Part, Risk, Teardown};
use crate::model::kind;
use crate::words::few;

impl Wording<'_, '_> {
    pub(super) fn teardown_headline(&self, problem: &Teardown) -> String {
        let subject = self.draft.subject.instance;
        let name = self.name(subject);
        let argument = self.model.entry(subject).path(Field::Name).unwrap_or("name");
        let will = if self.model.is_deleted(subject) { "will" } else { "would" };
        let needed = self.parties(|part| *part == Part::Needed);
        // The create that meets the name is this apply's, or else the next one's.
        let create = if self.model.is_replaced(subject) {
            "the create of its replacement"
        } else {
            "the next apply"
        };
        match problem {
            Teardown::RefusedIf { condition, outcome } => self.refused_if(condition, outcome),
            Teardown::NameClash { error } => format!(
                "replacing {name} {will} fail with {error}: the new one is created first, with \
                 the same `{argument}`"
            ),
            Teardown::Overwritten { error } => format!(
                "replacing {name} {will} leave none: the new one is created first and takes over \
                 the old, which is then deleted{}",
                error.as_ref().map(|it| format!("; or it fails with {it}")).unwrap_or_default()
            ),
            Teardown::NameReserved { reason, outcome } => {
                format!("once deleted, {name} {reason}, so {create} {outcome}")
            }
            Teardown::NameKept { flag, error } => format!(
                "`{flag}` leaves {name} in AWS under its fixed `{argument}`, so {create} fails \
                 with {error}"
            ),
            Teardown::SnapshotNameReused { outcome } => format!(
                "the final snapshot of {name} has a fixed name, so its delete {outcome} if an \
                 earlier one left that snapshot"
            ),
            Teardown::HeldByFinalSnapshot => format!(
                "the final snapshot of {} goes on using {name}, so its delete {}",
                self.parties(|_| true),
                self.refusal()
            ),
            Teardown::HeldByEarlierSnapshots => format!(
                "if a snapshot of {} still uses {name}, its delete {}",
                self.parties(|_| true),
                self.refusal()
            ),
            Teardown::LogGroupReturns => format!(
                "{} can make {name} again after its delete, and then {create} fails with {}",
                self.parties(|part| *part == Part::Writer),
                self.clash_error()
            ),
            Teardown::LeftAttached => self.left_attached(),
            Teardown::KarpenterGoesFirst => format!(
                "{name} does not depend on {needed}; without Karpenter its instances are never \
                 terminated, and block their subnets"
            ),
            Teardown::SkipsFinalizer => format!(
                "the delete of {name} does not wait for its instances, so {needed} can go before \
                 they are terminated, and they block their subnets"
            ),
            Teardown::RouteGoesFirst => format!(
                "{name} does not depend on {needed}, so the nodes can lose their route while its \
                 delete waits for them, and it times out"
            ),
            Teardown::AccessGoesFirst => format!(
                "{name} does not depend on {needed}, so Terraform can lose its access to the \
                 cluster first, and the delete fails with Unauthorized"
            ),
            Teardown::TokenExpires { provider, token } => format!(
                "the {} provider has the 15-minute token of {}, so the delete of {name} fails \
                 with Unauthorized if the destroy gets to it later than that",
                self.placer.item(*provider).type_name,
                self.describe(*token)
            ),
            Teardown::UsedNow => format!(
                "{name} is used by something outside this plan, so its delete {}",
                self.refusal()
            ),
            Teardown::NameTakenNow => format!("the create of {name} will fail: its name is taken"),
        }
    }

    fn refused_if(&self, condition: &str, outcome: &str) -> String {
        let name = self.name(self.draft.subject.instance);
        let writers = self.parties(|part| *part == Part::Writer);
        let mut text = format!("the delete of {name} {outcome} if {condition}");
        if !writers.0.is_empty() {
            text += &format!("; {writers} {} it", writers.agree("writes to", "write to"));
        }
        text
    }

    fn left_attached(&self) -> String {
        let subject = self.draft.subject.instance;
        let (name, list) = (self.name(subject), self.parties(|_| true));
        if !self.model.is_of_kind(subject, kind::POLICY) {
            return format!(
                "the delete of {name} fails with DeleteConflict: {list} attaches policies to it, \
                 and nothing detaches them"
            );
        }
        let outcome = match self.draft.risk {
            Risk::Sure => "fails with DeleteConflict",
            _ => "fails with DeleteConflict unless the role or user that has it goes first",
        };
        format!("the delete of {name} {outcome}: {list} attaches it, and nothing detaches it")
    }

    fn refusal(&self) -> &str {
        self.model.kind_of(self.draft.subject.instance).refusal.as_deref().unwrap_or("fails")
    }

    fn clash_error(&self) -> &str {
        let unique = self.model.entry(self.draft.subject.instance).unique.as_ref();
        unique.and_then(|it| it.error.as_deref()).unwrap_or("an error")
    }

    pub(super) fn teardown_label(&self, problem: &Teardown) -> String {
        let subject = self.draft.subject.instance;
        let is_about_replacement = matches!(
            problem,
            Teardown::RefusedIf { .. } | Teardown::NameClash { .. } | Teardown::Overwritten { .. }
        );
        // Why it goes is what the reader of a plan has to know first.
        if is_about_replacement && self.model.is_replaced(subject) {
            return self.why_deleted(subject);
        }
        match problem {
            Teardown::RefusedIf { .. } => "nothing here forces its delete",
            Teardown::NameClash { .. } | Teardown::Overwritten { .. } => {
                "the old and the new one have this at once"
            }
            Teardown::NameReserved { .. } | Teardown::NameKept { .. } => "stays taken",
            Teardown::SnapshotNameReused { .. } => "is the same in every destroy",
            Teardown::HeldByFinalSnapshot | Teardown::HeldByEarlierSnapshots => {
                "cannot be deleted while a snapshot uses it"
            }
            Teardown::LogGroupReturns => "can come back outside the state",
            Teardown::LeftAttached => "cannot be deleted until that is undone",
            Teardown::KarpenterGoesFirst => "only Karpenter can terminate its instances",
            Teardown::SkipsFinalizer => "its delete returns at once",
            Teardown::RouteGoesFirst => "its delete needs the nodes",
            Teardown::AccessGoesFirst | Teardown::TokenExpires { .. } => {
                "is deleted through the cluster's API"
            }
            Teardown::NameTakenNow => "is taken until the recovery window ends",
            Teardown::UsedNow => return self.why_deleted(subject),
        }
        .to_owned()
    }

    pub(super) fn teardown_remarks(&self, problem: &Teardown) -> Vec<String> {
        let subject = self.draft.subject.instance;
        let mut remarks = Vec::new();
        if self.model.is_deleted(subject) && self.model.site(subject, None).is_none() {
            let why = self.why_deleted(subject);
            // "It is deleted" alone would say nothing.
            if why.contains(' ') {
                remarks.push(format!("It is {why}."));
            }
        }
        if let Teardown::NameClash { .. } | Teardown::Overwritten { .. } = problem {
            let passing = self.model.passing_create_first(subject);
            if !passing.is_empty() {
                let blocks = few(passing.into_iter().map(|node| self.describe(node)));
                remarks.push(format!("It inherits `create_before_destroy` from {blocks}."));
            }
        }
        remarks
    }
}
