//! Words what an edit does to a resource: which change deletes or replaces it.

use super::Wording;
use crate::model::{Action, Edited, InstanceId};

impl Wording<'_, '_> {
    /// A clause that ends in the instance's name. `None` unless an edit deletes it.
    pub(super) fn edit_deletes(&self, instance: InstanceId) -> Option<String> {
        let Edited { argument, follows, .. } = self.model.edited(instance)?;
        let name = self.name(instance);
        Some(match (follows, argument) {
            (Some(cause), _) => format!("{} replaces {name}", self.changing(cause)),
            (None, Some(argument)) => format!("changing `{argument}` replaces {name}"),
            (None, None) if self.model.is_replaced(instance) => {
                format!("this edit replaces {name}")
            }
            (None, None) => format!("this edit deletes {name}"),
        })
    }

    fn changing(&self, instance: InstanceId) -> String {
        let verb = match self.model.action(instance) {
            Some(action) if action.replaces() => "replacing",
            Some(Action::Create) => "creating",
            _ => "updating",
        };
        format!("{verb} {}", self.name(instance))
    }

    /// What to say at the changed line, if an argument's new value replaces the instance.
    pub(super) fn edit_label(&self, instance: InstanceId) -> Option<String> {
        let Edited { argument, follows, values, .. } = self.model.edited(instance)?;
        let argument = argument?;
        Some(match (follows, values) {
            (Some(cause), _) => format!(
                "{} makes the `{argument}` of {} unknown until the apply",
                self.changing(cause),
                self.name(instance)
            ),
            (None, Some([old, new])) => format!("`{argument}` was {old}, and is now {new}"),
            (None, None) => format!("`{argument}` changes"),
        })
    }
}
