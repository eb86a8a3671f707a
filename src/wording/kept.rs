//! Words what stays in AWS after its delete, and how long a delete is retried.

use super::Wording;
use crate::finding::{Advice, Fate, Part};
use crate::model::{InstanceId, Kept};
use crate::words::count;

impl Wording<'_, '_> {
    /// To follow the name of a holder.
    pub(super) fn why_kept(&self, holder: InstanceId) -> String {
        match self.model.skipped_delete(holder) {
            Some(Kept::Argument(path)) => format!("stays in AWS after its delete, by its `{path}`"),
            Some(Kept::Lifecycle) => "stays in AWS after its delete, by `destroy = false`".into(),
            None => "is forgotten, not deleted".into(),
        }
    }

    pub(super) fn has_kept_tenant(&self) -> bool {
        self.draft.parties.iter().any(|party| party.part == Part::Tenant(Fate::Kept))
    }

    pub(super) fn really_delete(&self, holder: InstanceId) -> Advice {
        let block = self.block(holder);
        let advice = Advice::new("delete-too", format!("Have {block} deleted from AWS too."));
        match self.model.skipped_delete(holder) {
            Some(Kept::Argument(path)) => advice
                .step(format!("Change its `{path}` so that the delete is not skipped."))
                .step("Apply that on its own, since a delete sees only the stored value."),
            Some(Kept::Lifecycle) => advice.step("Remove its `destroy = false`, and apply that."),
            None => advice.step("Remove the `destroy = false` or `removed` block that keeps it."),
        }
    }

    /// How the delete of something that is held ends.
    pub(super) fn delete_ending(&self, target: InstanceId) -> String {
        let kind = self.model.kind_of(target);
        let refusal = kind.refusal.as_deref().unwrap_or("fails");
        match &kind.timeout {
            Some(usual) => refusal.replacen(usual, &self.patience(target, usual), 1),
            None => refusal.to_owned(),
        }
    }

    /// For how long a delete is retried: as its `timeouts` block says, or else the usual time.
    pub(super) fn patience(&self, instance: InstanceId, usual: &str) -> String {
        let Some(minutes) = self.model.delete_timeout(instance) else { return usual.to_owned() };
        let seconds = (minutes * 60.0).round() as usize;
        match seconds {
            _ if seconds >= 7200 && seconds.is_multiple_of(3600) => count(seconds / 3600, "hour"),
            _ if seconds.is_multiple_of(60) => count(seconds / 60, "minute"),
            _ => count(seconds, "second"),
        }
    }
}
