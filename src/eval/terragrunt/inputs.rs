//! A unit's `inputs`, merged with those of its includes.

use std::collections::BTreeSet;

use super::{ConfigId, Merge, Part};
use crate::eval::members::Shape;
use crate::eval::{Evaluator, Value, functions};

/// What a unit gives one variable.
pub(in crate::eval) enum Given {
    Nothing,
    /// The inputs are not all known, so it may be set or not.
    Unknown,
    Value(Value),
}

impl Evaluator<'_> {
    pub(in crate::eval) fn unit_input(&mut self, name: &str) -> Given {
        if self.environment.inputs.unit.is_none() {
            return Given::Nothing;
        }
        let unit = self.tree.units[0].module.terragrunt.as_ref();
        if unit.is_some_and(|unit| unit.has_unknown_variables) {
            return Given::Unknown;
        }
        let Some(unit) = self.unit_config() else { return Given::Unknown };
        match self.merged_input(unit, name) {
            // Inputs travel as `TF_VAR_` variables, and a null one is left out.
            Given::Value(Value::Null) => Given::Nothing,
            given => given,
        }
    }

    fn own_inputs(&mut self, config: ConfigId) -> Value {
        self.remembered(config, Part::Inputs, |this| {
            let file = this.config(config);
            match file.parsed.body.attribute("inputs") {
                Some(inputs) => this.in_config(config, &inputs.expr),
                None if file.parsed.error.is_some() => this.unread("a file that does not parse"),
                None => Value::map([]),
            }
        })
    }

    /// The includer wins over its includes, and a later include over an earlier one.
    fn merged_input(&mut self, config: ConfigId, name: &str) -> Given {
        let mut given = entry(&self.own_inputs(config), name);
        for include in self.includes(config).iter().rev() {
            let is_settled = include.merge == Merge::Shallow && !matches!(given, Given::Nothing);
            if include.merge == Merge::Nothing || is_settled {
                continue;
            }
            let inherited = match include.config {
                Some(included) => entry(&self.own_inputs(included), name),
                None => Given::Unknown,
            };
            given = match (inherited, given) {
                (only, Given::Nothing) | (Given::Nothing, only) => only,
                (_, Given::Unknown) => Given::Unknown,
                (Given::Value(parent), Given::Value(child)) => Given::Value(deep(&parent, &child)),
                (Given::Unknown, Given::Value(child)) => {
                    Given::Value(deep(&Value::input(&format!("var.{name}"), None), &child))
                }
            };
        }
        given
    }

    /// The merged inputs as one map, which is unknown unless every name in it is known.
    pub(super) fn all_inputs(&mut self, config: ConfigId) -> Value {
        let mut names = BTreeSet::new();
        let merged = self.merged(config);
        for &layer in &merged {
            match self.own_inputs(layer) {
                Value::Map(inputs) => names.extend(inputs.keys().cloned()),
                partial if merged.len() == 1 => return partial,
                _ => return self.unread("inputs that are known only in part"),
            }
        }
        let mut entries = Vec::new();
        for name in names {
            let value = match self.merged_input(config, &name) {
                Given::Value(value) => value,
                Given::Nothing | Given::Unknown => Value::input(&format!("var.{name}"), None),
            };
            entries.push((name, value));
        }
        Value::map(entries)
    }
}

fn entry(inputs: &Value, name: &str) -> Given {
    match inputs {
        Value::Null => Given::Nothing,
        Value::Map(entries) => entries.get(name).cloned().map_or(Given::Nothing, Given::Value),
        // In `merge(known, unknown)`, the unknown map may set any name anew.
        Value::Partial(Shape::Map, members) => {
            let may_be_it = |key: &Value| key.as_str().is_none_or(|key| key == name);
            match members.iter().rfind(|member| may_be_it(&member.key)) {
                None => Given::Nothing,
                Some(last) if last.key.is_known() && last.guard.is_sure() => {
                    Given::Value(last.value.clone())
                }
                Some(_) => Given::Unknown,
            }
        }
        Value::Either(choices) => {
            let mut values = Vec::new();
            for (guard, choice) in choices.iter() {
                match entry(choice, name) {
                    Given::Value(value) => values.push((guard.clone(), value)),
                    Given::Unknown => return Given::Unknown,
                    Given::Nothing => {}
                }
            }
            match values.len() {
                0 => Given::Nothing,
                all if all == choices.len() => Given::Value(Value::either(values)),
                _ => Given::Unknown,
            }
        }
        _ => Given::Unknown,
    }
}

/// A deep merge appends lists, the parent's first, and merges maps. Otherwise the child wins.
fn deep(parent: &Value, child: &Value) -> Value {
    let both = || [parent.clone(), child.clone()];
    match (parent, child) {
        (Value::Map(inherited), Value::Map(own)) => {
            let mut entries = (***inherited).clone();
            for (key, value) in own.iter() {
                let merged = entries.get(key).map_or_else(|| value.clone(), |old| deep(old, value));
                entries.insert(key.clone(), merged);
            }
            Value::map(entries)
        }
        (Value::List(inherited), Value::List(own)) => {
            Value::list(inherited.iter().chain(own.iter()).cloned())
        }
        (Value::List(_), Value::Unknown(_)) | (Value::Unknown(_), Value::List(_)) => {
            functions::call("concat", &both())
        }
        (Value::Map(_), Value::Unknown(_)) | (Value::Unknown(_), Value::Map(_)) => {
            functions::call("merge", &both())
        }
        _ => child.clone(),
    }
}
