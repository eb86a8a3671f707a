//! How an instance is replaced and updated, by its `lifecycle` block.

use super::{InstanceId, Model, Truth};

impl Model<'_> {
    /// Whether `create_before_destroy` applies to it, own or inherited.
    pub fn creates_first(&self, instance: InstanceId) -> bool {
        match self.change(instance) {
            Some(change) => change.creates_first == Truth::Yes,
            None => {
                self.node(instance).is_some_and(|node| self.source.ordering().creates_first(node))
            }
        }
    }

    /// False for a block rebuilt from a plan, which leaves `lifecycle` out.
    pub fn knows_lifecycle(&self, instance: InstanceId) -> bool {
        self.node(instance).is_some_and(|(unit, item)| {
            self.source.tree.item(unit, item).declaration.base.file.is_some()
        })
    }

    /// Whether its holders know it by a name that a replacement would have too.
    pub fn keeps_name_when_replaced(&self, instance: InstanceId) -> bool {
        let entry = self.entry(instance);
        let is_named = entry.kind.as_ref().is_some_and(|kind| self.catalog.kind(kind).named);
        is_named
            && entry.names.iter().any(|name| self.value(instance, name).is_blank() == Some(false))
    }

    /// Whether `replace_triggered_by` rebuilds one resource when another is replaced.
    pub fn is_replaced_with(&self, instance: InstanceId, trigger: InstanceId) -> bool {
        let (Some((unit, item)), Some((trigger_unit, trigger))) =
            (self.node(instance), self.node(trigger))
        else {
            return false;
        };
        let (item, trigger) =
            (self.source.tree.item(unit, item), self.source.tree.item(trigger_unit, trigger));
        let triggers =
            item.declaration.lifecycle("replace_triggered_by").filter(|_| unit == trigger_unit);
        triggers.is_some_and(|(_, list)| {
            list.expr
                .elements()
                .iter()
                .any(|it| it.names().starts_with(&[&trigger.type_name, &trigger.name]))
        })
    }

    /// Whether `ignore_changes` keeps an argument from ever being updated.
    pub fn ignores_changes(&self, instance: InstanceId, path: &str) -> bool {
        self.node(instance).is_some_and(|(unit, item)| {
            self.source.tree.item(unit, item).declaration.ignores_changes(path)
        })
    }
}
