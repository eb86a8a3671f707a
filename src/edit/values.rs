//! Makes the values of the two sides comparable. Each evaluation numbers its instances and its
//! unknowns in its own way, so both are rewritten into the base's numbers and into what they mean.

use std::cell::RefCell;

use rustc_hash::FxHashMap;

use super::Edit;
use super::pairing::Partner;
use super::side::{Side, arguments};
use crate::address::Mode;
use crate::catalog::{Arguments, Layout};
use crate::config::{Kind, Origin};
use crate::eval::{InstanceId, Term, Value};
use crate::plan::Action;
use crate::source::Name;

/// Attributes of one side that have been rewritten, or are being so.
pub(super) type Attributes = RefCell<FxHashMap<(InstanceId, Name), Value>>;

const PENDING: &str = "known after apply";

/// An attribute of a new instance that Terraform will not know when it plans.
pub(super) fn pending(origin: InstanceId, attribute: &str) -> Value {
    marked(PENDING, origin, attribute)
}

/// An attribute of a new instance that may be any value, the old one included.
fn untold(origin: InstanceId, attribute: &str) -> Value {
    marked("may change", origin, attribute)
}

fn marked(mark: &str, origin: InstanceId, attribute: &str) -> Value {
    let operands = vec![Value::Number(origin.0 as f64), Value::string(attribute)];
    Value::unknown(Term::Call(mark.into(), operands))
}

/// The new instances for whose sake a value is known only after the apply.
pub(super) fn pending_origins(value: &Value) -> Vec<InstanceId> {
    let mut origins = Vec::new();
    if !value.is_known() {
        value.walk(&mut |part| {
            if let Some([Value::Number(origin), _]) = part.as_call(PENDING) {
                origins.push(InstanceId(*origin as usize));
            }
        });
    }
    origins.dedup();
    origins
}

/// An unread value without the number that only its own evaluation knows.
fn unnumbered(value: &Value) -> Option<Value> {
    match (value, value.term()) {
        (Value::Module(_), _) => Some(Value::unread("a whole module", 0)),
        (_, Some(Term::Unread(label, _))) => Some(Value::unread(label, 0)),
        _ => None,
    }
}

/// The condition that a map has an unknown key, without the map's values. An edit of one of them
/// would otherwise make all that is taken from the map look changed.
fn by_keys(value: &Value, rewrite: impl Fn(&Value) -> Value) -> Option<Value> {
    let [map, key] = value.as_call("has")? else { return None };
    let keys = Value::map(map.as_map()?.keys().map(|key| (key.clone(), Value::Bool(true))));
    Some(Value::unknown(Term::Call("has".into(), vec![keys, rewrite(key)])))
}

impl Edit<'_> {
    /// The comparable form of a value of the base.
    pub(super) fn old_value(&self, value: &Value) -> Value {
        value.rewrite(&|part| match (part, part.term()) {
            (_, Some(Term::Attribute { instance, name, .. })) => {
                Some(self.old_attribute(*instance, name))
            }
            (Value::Resource(instance), _) => Some(self.old_attribute(*instance, "")),
            _ => unnumbered(part).or_else(|| by_keys(part, |key| self.old_value(key))),
        })
    }

    /// The comparable form of a value of the new configuration.
    pub(super) fn new_value(&self, value: &Value) -> Value {
        value.rewrite(&|part| match (part, part.term()) {
            (_, Some(Term::Attribute { instance, name, .. })) => {
                Some(self.new_attribute(*instance, name))
            }
            (Value::Resource(instance), _) => Some(self.new_attribute(*instance, "")),
            (_, Some(Term::Unread(label, scope))) if self.is_edited_output(label, *scope) => {
                Some(Value::unread(label, 1))
            }
            _ => unnumbered(part).or_else(|| by_keys(part, |key| self.new_value(key))),
        })
    }

    fn old_attribute(&self, instance: InstanceId, name: &str) -> Value {
        self.remembered(&self.old_attributes, instance, name, || {
            let item = self.before.item(instance);
            if item.kind != Kind::Resource(Mode::Managed) {
                if let Some(given) = given_to_lookup(&self.before, instance, name) {
                    return self.old_value(&given);
                }
                let rewrite = |value: &Value| self.old_value(value);
                return looked_up(&self.before, instance, name, rewrite).value;
            }
            if let Some(configured) = self.configured_name(&self.before, instance, name) {
                return self.old_value(&configured);
            }
            let is_identity = self.catalog.is_identity(&item.type_name, name);
            Value::unknown(Term::Attribute { instance, name: name.into(), is_identity })
        })
    }

    fn new_attribute(&self, instance: InstanceId, name: &str) -> Value {
        self.remembered(&self.new_attributes, instance, name, || {
            let item = self.after.item(instance);
            if item.kind != Kind::Resource(Mode::Managed) {
                return self.new_lookup(instance, name);
            }
            let configured = self.configured_name(&self.after, instance, name);
            let configured = || configured.as_ref().map(|name| self.new_value(name));
            let old = match self.new_paired(instance).partner {
                Partner::Is(old) => old,
                Partner::Absent => return configured().unwrap_or_else(|| pending(instance, name)),
                Partner::Untold => return configured().unwrap_or_else(|| untold(instance, name)),
            };
            let Some(prediction) = self.prediction(old) else { return untold(instance, name) };
            let is_result = || {
                let rows = Arguments::of(&item.type_name).map(|table| table.at(name));
                rows.is_none_or(|rows| rows.iter().any(|row| row.layout == Layout::Result))
            };
            match prediction.change.action {
                Action::Keep => self.old_attribute(old, name),
                Action::Update if !prediction.changes(name) && !is_result() => {
                    self.old_attribute(old, name)
                }
                Action::Update => configured().unwrap_or_else(|| untold(instance, name)),
                _ => configured().unwrap_or_else(|| pending(instance, name)),
            }
        })
    }

    fn new_lookup(&self, instance: InstanceId, name: &str) -> Value {
        if let Some(given) = given_to_lookup(&self.after, instance, name) {
            return self.new_value(&given);
        }
        if let Some(cause) = self.deferring_change(instance) {
            return pending(cause, name);
        }
        let lookup = looked_up(&self.after, instance, name, |value| self.new_value(value));
        lookup.waits_for.map_or(lookup.value, |cause| pending(cause, name))
    }

    /// What a resource's name is set to. Unlike an id, that is known when Terraform plans.
    fn configured_name(&self, side: &Side, instance: InstanceId, name: &str) -> Option<Value> {
        let entry = self.catalog.get(&side.item(instance).type_name)?;
        if !entry.names.iter().any(|known| known == name) {
            return None;
        }
        Some(side.value(instance, name)).filter(is_always_set)
    }

    /// Whether an unread value is an output of a module whose call the edit has changed.
    fn is_edited_output(&self, label: &str, scope: usize) -> bool {
        if !label.starts_with("module.") {
            return false;
        }
        let Some(unit) = self.after.unit_of_scope(scope) else {
            return false;
        };
        let unit = &self.after.tree().units[unit];
        matches!(unit.origin, Origin::Missing | Origin::Outline)
            && unit.caller.is_some_and(|call| self.edited_source(call, None).is_some())
    }

    fn remembered(
        &self,
        attributes: &Attributes,
        instance: InstanceId,
        name: &str,
        compute: impl FnOnce() -> Value,
    ) -> Value {
        let key = (instance, Name::from(name));
        if let Some(known) = attributes.borrow().get(&key) {
            return known.clone();
        }
        // Terraform refuses a value that depends on itself, so any answer will do for that.
        let cyclic = Value::unread("a value that depends on itself", 0);
        attributes.borrow_mut().insert(key.clone(), cyclic);
        let value = self.nested(compute).unwrap_or_else(|| untold(instance, name));
        attributes.borrow_mut().insert(key, value.clone());
        value
    }
}

/// An attribute that a data source is also given as an argument, such as the `id` to look up. It
/// is known even when the read is put off.
fn given_to_lookup(side: &Side, instance: InstanceId, name: &str) -> Option<Value> {
    side.item(instance).declaration.attribute(name)?;
    Some(side.value(instance, name)).filter(is_always_set)
}

fn is_always_set(value: &Value) -> bool {
    value.choices().iter().all(|(_, choice)| choice.is_blank() != Some(true))
}

struct Lookup {
    value: Value,
    /// A new instance that one of its arguments is unknown for.
    waits_for: Option<InstanceId>,
}

/// An attribute of a data source. One question gets one answer, whatever its block is called.
fn looked_up(
    side: &Side,
    instance: InstanceId,
    attribute: &str,
    rewrite: impl Fn(&Value) -> Value,
) -> Lookup {
    let item = side.item(instance);
    let argument = |name: &str| (name.into(), rewrite(&side.value(instance, name)));
    let question = Value::map(arguments(item).into_iter().map(argument));
    let provider = item.declaration.expr("provider").map(|name| name.names().join("."));
    let key =
        format!("{}{} {:x}", item.type_name, provider.unwrap_or_default(), question.fingerprint());
    let operands = vec![Value::string(key), Value::string(attribute)];
    Lookup {
        value: Value::unknown(Term::Call("looked up".into(), operands)),
        waits_for: pending_origins(&question).first().copied(),
    }
}
