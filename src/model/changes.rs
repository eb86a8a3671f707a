//! What a plan does to an instance, and why.

use super::{Action, Basis, InstanceId, Model};
use crate::plan::{Object, Step};

impl Model<'_> {
    /// What the plan does to it. `None` where its delete is only hypothetical.
    pub fn change(&self, instance: InstanceId) -> Option<&Object<'_>> {
        Some(&self.facts.stored()?.plan.objects[instance.0])
    }

    /// Whether it is deleted: by the plan, or some day.
    pub fn goes(&self, instance: InstanceId) -> bool {
        self.change(instance).is_none_or(|change| change.action.deletes())
    }

    /// Whether its delete is about to happen.
    pub fn is_doomed(&self, instance: InstanceId) -> bool {
        self.change(instance).is_some_and(|change| change.action.deletes())
    }

    /// Whether the plan leaves the value at a path as it is.
    pub fn keeps(&self, instance: InstanceId, path: &str) -> bool {
        self.facts.stored().is_none_or(|stored| {
            stored.planned_value(instance, path).same(&self.value(instance, path))
        })
    }

    /// On what basis a value that names something of a kind stays as it is. One that is not known
    /// yet, as from a deferred lookup, is taken to stay unless the plan makes a new such thing.
    pub fn likely_keeps(&self, instance: InstanceId, path: &str, kind: &str) -> Option<Basis> {
        let Some(stored) = self.facts.stored().filter(|_| !self.keeps(instance, path)) else {
            return Some(Basis::default());
        };
        let is_of_kind = |it: &&Object| {
            self.catalog
                .get(&it.address.resource.type_name)
                .is_some_and(|entry| entry.kind.as_deref() == Some(kind))
        };
        let has_new = || {
            stored
                .plan
                .objects
                .iter()
                .filter(|it| it.action.writes() && it.action != Action::Update)
                .any(|it| is_of_kind(&it))
        };
        (!stored.planned_value(instance, path).is_known() && !has_new())
            .then(|| Basis::default().assuming(format!("{path} comes out the same")))
    }

    /// Why the plan deletes it, to follow "It is".
    pub fn why_deleted(&self, instance: InstanceId) -> String {
        let Some(change) = self.change(instance) else { return String::new() };
        let forced: Vec<String> = change.forced_by.iter().map(|name| format!("`{name}`")).collect();
        match change.reason.as_deref().unwrap_or_default() {
            _ if change.deposed.is_some() => "a deposed object, left by an earlier replacement",
            _ if !forced.is_empty() => {
                return format!("replaced because of the change to {}", forced.join(" and "));
            }
            "replace_because_tainted" => "replaced because it is tainted",
            "replace_by_request" => "replaced because of -replace",
            "replace_by_triggers" => "replaced because of `replace_triggered_by`",
            "delete_because_no_resource_config" | "delete_because_no_module" => {
                "deleted because its block is gone"
            }
            "delete_because_count_index" => "deleted because `count` shrinks",
            "delete_because_each_key" => "deleted because its `for_each` key is gone",
            _ if change.action.replaces() => "replaced",
            _ => "deleted",
        }
        .to_owned()
    }

    pub(super) fn precedes(&self, earlier: Step, later: Step) -> bool {
        self.facts.stored().is_some_and(|stored| stored.schedule().precedes(earlier, later))
    }
}
