//! An edit as the model sees it: the base's instances and values, and what happens to them.

use std::rc::Rc;

use super::Edit;
use super::actions::{Prediction, top_level};
use super::effects::Effect;
use super::pairing::{Paired, Partner};
use super::steps::Steps;
use super::values::pending;
use crate::address::{Address, Mode};
use crate::config::Kind;
use crate::eval::{Guard, InstanceId, Value};
use crate::graph::{Node, Truth};
use crate::limits;
use crate::model::{Change, Changes, Edited, Evidence, Facts};
use crate::plan::{Action, Step};
use crate::source::Name;

/// What a number stands for in an edit's model. The base's instances keep theirs.
#[derive(Clone, Copy)]
pub(super) enum Object {
    Old(InstanceId),
    /// By its number in the new configuration.
    Created(InstanceId),
}

impl Object {
    pub fn of(instance: InstanceId) -> Self {
        match instance.0.checked_sub(limits::INSTANCES) {
            Some(new) => Self::Created(InstanceId(new)),
            None => Self::Old(instance),
        }
    }
}

pub(super) fn created_id(new: InstanceId) -> InstanceId {
    InstanceId(limits::INSTANCES + new.0)
}

impl Edit<'_> {
    fn is_managed(&self, instance: InstanceId) -> bool {
        match Object::of(instance) {
            Object::Old(old) => self.before.item(old).kind == Kind::Resource(Mode::Managed),
            Object::Created(_) => true,
        }
    }

    /// For a managed instance.
    pub(super) fn paired(&self, instance: InstanceId) -> &Paired {
        match Object::of(instance) {
            Object::Old(old) => self.old_paired(old),
            Object::Created(new) => self.new_paired(new),
        }
    }

    pub(super) fn predicted(&self, instance: InstanceId) -> Option<&Prediction> {
        match Object::of(instance) {
            Object::Old(old) if self.is_managed(old) => self.prediction(old),
            Object::Old(_) => None,
            Object::Created(new) => {
                let created = || Prediction::of(Action::Create, Evidence::default());
                Some(self.new_paired(new).prediction.get_or_init(created))
            }
        }
    }

    /// The number in the new configuration of an instance that is there.
    pub(super) fn new_instance(&self, instance: InstanceId) -> Option<InstanceId> {
        match Object::of(instance) {
            Object::Created(new) => Some(new),
            Object::Old(old) if !self.is_managed(old) => None,
            Object::Old(old) => match self.old_paired(old).partner {
                Partner::Is(new) => Some(new),
                Partner::Absent | Partner::Untold => None,
            },
        }
    }
}

impl Facts for Edit<'_> {
    fn types(&self) -> Vec<Name> {
        // Rules report only what a delete runs into. With none, they need not look at anything.
        if !*self.removes_anything.get_or_init(|| self.removes_anything()) {
            return Vec::new();
        }
        self.before.blocks.keys().map(|&name| name.into()).collect()
    }

    fn instances(&self, type_name: &str) -> Vec<InstanceId> {
        self.pairs(type_name).map(|pairs| pairs.old.keys().copied().collect()).unwrap_or_default()
    }

    fn address(&self, instance: InstanceId) -> Rc<Address> {
        if self.is_managed(instance) {
            Rc::clone(&self.paired(instance).address)
        } else {
            Rc::new(self.before.address(instance))
        }
    }

    fn has_keys(&self) -> bool {
        true
    }

    fn has_real_ids(&self) -> bool {
        false
    }

    fn node(&self, instance: InstanceId) -> Option<Node> {
        self.after.tree().find(&self.address(instance))
    }

    fn guard(&self, instance: InstanceId) -> Guard {
        match Object::of(instance) {
            Object::Old(old) => self.before.guard(old),
            Object::Created(new) => {
                let is_there = self.new_value(&self.after.guard(new).as_value());
                is_there.choices().pop().map(|(guard, _)| guard).unwrap_or_default()
            }
        }
    }

    fn value(&self, instance: InstanceId, path: &str) -> Value {
        match Object::of(instance) {
            Object::Old(old) => self.before.value(old, path),
            Object::Created(_) => Value::Null,
        }
    }

    fn goes_before(&self, first: InstanceId, second: InstanceId) -> Truth {
        if !self.change(first).is_some_and(|change| change.action.deletes()) {
            return Truth::No;
        }
        if self.precedes(Step::Delete(first.0), Step::Delete(second.0)) {
            return Truth::Yes;
        }
        let (Object::Old(first), Object::Old(second)) = (Object::of(first), Object::of(second))
        else {
            return Truth::No;
        };
        // The state may have a dependency that passes through code which was not read.
        match self.before.ordering().depends(self.before.node(first), self.before.node(second)) {
            Truth::Unknown => Truth::Unknown,
            Truth::Yes | Truth::No => Truth::No,
        }
    }

    fn changes(&self) -> Option<&dyn Changes> {
        Some(self)
    }
}

impl Changes for Edit<'_> {
    fn change(&self, of: InstanceId) -> Option<&Change> {
        self.predicted(of).map(|prediction| &prediction.change)
    }

    fn before(&self, of: InstanceId, path: &str) -> Value {
        self.old_value(&self.value(of, path))
    }

    fn after(&self, of: InstanceId, path: &str) -> Value {
        let before = self.value(of, path);
        let (Some(new), Some(prediction)) = (self.new_instance(of), self.predicted(of)) else {
            return before;
        };
        let is_same_object = matches!(prediction.change.action, Action::Keep | Action::Update);
        if is_same_object && !prediction.changes(top_level(path)) {
            return before;
        }
        let after = self.new_value(&self.after.value(new, path));
        let type_name = &self.after.item(new).type_name;
        if matches!(after, Value::Null)
            && self.catalog.is_identity(type_name, path)
            && !is_same_object
        {
            return pending(new, path);
        }
        // The model can trace only the base's own form of a value.
        if after.same(&self.old_value(&before)) { before } else { after }
    }

    fn precedes(&self, earlier: Step, later: Step) -> bool {
        self.steps.get_or_init(|| Steps::of(self)).precedes(earlier, later)
    }

    fn creates(&self, type_name: &str) -> bool {
        let is_replaced = |old| {
            let action = self.change(old).map_or(Action::Keep, |change| change.action);
            action.writes() && action != Action::Update
        };
        !self.created(type_name).is_empty()
            || self.instances(type_name).into_iter().any(is_replaced)
    }

    fn created(&self, type_name: &str) -> Vec<InstanceId> {
        let new = self.pairs(type_name).into_iter().flat_map(|pairs| &pairs.new);
        let created = new.filter(|(_, paired)| paired.partner == Partner::Absent);
        created.map(|(&new, _)| created_id(new)).collect()
    }

    fn could_move(&self, from: InstanceId, to: InstanceId) -> bool {
        let (Object::Old(old), Object::Created(new)) = (Object::of(from), Object::of(to)) else {
            return false;
        };
        self.compare(old, new).iter().all(|verdict| {
            // What it refers to may be renamed along with it, as in a module that is.
            verdict.effect == Effect::Update || self.waits_for_creates(new, &verdict.path)
        })
    }

    fn share_provider(&self, from: InstanceId, to: InstanceId) -> bool {
        let (Object::Old(old), Object::Created(new)) = (Object::of(from), Object::of(to)) else {
            return false;
        };
        self.before.provider(old) == self.after.provider(new)
    }

    fn edited(&self, of: InstanceId) -> Option<Edited> {
        match Object::of(of) {
            Object::Old(old) if self.is_managed(old) => self.explain(old),
            _ => None,
        }
    }
}
