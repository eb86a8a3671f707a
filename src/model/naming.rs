//! Whether a name comes out the same: in a replacement, or in the next apply after a destroy.

use super::{Assumption, Evidence, InstanceId, Model, Value, surest};
use crate::address::Mode;
use crate::catalog::{Field, TraitName};
use crate::eval::Term;

/// The functions that give another result in each apply.
const FRESH: [&str; 4] = ["bcrypt", "plantimestamp", "timestamp", "uuid"];
/// How many resources a name is followed through.
const HOPS: usize = 4;

pub(super) fn is_unset(value: &Value) -> bool {
    value.by_default().is_blank() == Some(true)
}

/// A state has `""` where a plan has `null`.
pub(super) fn is_same_setting(before: &Value, after: &Value) -> bool {
    before.same(after) || (is_unset(before) && is_unset(after))
}

impl Model<'_> {
    /// Whether its replacement has the same name, in the same place.
    pub fn keeps_unique_name(&self, instance: InstanceId) -> bool {
        let entry = self.entry(instance);
        let (Some(unique), Some(name)) = (&entry.unique, entry.path(Field::Name)) else {
            return false;
        };
        let stays = |path: &str| {
            is_same_setting(&self.value(instance, path), &self.value_after(instance, path))
        };
        !is_unset(&self.value(instance, name))
            && self.keeps(instance, name)
            && unique.scope().into_iter().all(stays)
    }

    /// The evidence that it has a name of its own choosing, and the same one each time.
    pub fn has_fixed_name(&self, instance: InstanceId) -> Option<Evidence> {
        // A stored object has a name also when that was generated.
        if self.has_changes() && self.field(instance, Field::Prefix).is_blank() == Some(false) {
            return None;
        }
        self.is_fixed(instance, self.entry(instance).path(Field::Name)?)
    }

    /// The evidence that an argument is set, and is the same after a destroy and a new apply.
    pub fn is_fixed(&self, instance: InstanceId, path: &str) -> Option<Evidence> {
        let value = self.facts.written(instance, path);
        let presence = self.presence(instance);
        // A stored value does not show how it was made.
        if self.is_stored() {
            let generators = self.instances(|entry| entry.has_trait(TraitName::GeneratesValue));
            let may_be_generated = generators
                .into_iter()
                .any(|it| self.goes_before(instance, it) || self.refers_to(instance, it));
            if may_be_generated || value.is_blank() != Some(false) {
                return None;
            }
            return Some(presence.assuming(Assumption::ComesOutTheSame(path.into())));
        }
        let mut choices = Vec::new();
        for (guard, choice) in value.by_default().leaves() {
            if choice.is_blank() == Some(true) || self.is_fresh(&choice, HOPS) {
                continue;
            }
            let Some(evidence) = presence.and(&guard.into()) else { continue };
            // A library's default says little of what its callers pass.
            let assumption = Assumption::StaysTheSame(self.unknown(&path.into(), &value));
            let has_inputs = self.has_inputs(&value);
            choices.push(match choice.unread_source() {
                Some(_) => evidence.possibly(assumption),
                None if has_inputs => evidence.assuming(assumption),
                None => evidence,
            });
        }
        surest(choices, |evidence| evidence)
    }

    fn has_inputs(&self, value: &Value) -> bool {
        let mut has_inputs = false;
        value.walk(&mut |part| has_inputs |= matches!(part.term(), Some(Term::Input { .. })));
        has_inputs
    }

    /// Whether a value is made from something that is new after each destroy.
    fn is_fresh(&self, value: &Value, hops: usize) -> bool {
        let mut is_fresh = false;
        value.walk(&mut |part| {
            is_fresh |= match part.term() {
                Some(Term::Call(name, _)) => FRESH.contains(&name.as_str()),
                Some(Term::Attribute { instance, name, .. }) => {
                    self.is_fresh_attribute(*instance, name, hops)
                }
                _ => false,
            };
        });
        is_fresh
    }

    fn is_fresh_attribute(&self, instance: InstanceId, attribute: &str, hops: usize) -> bool {
        // A lookup finds what outlasts the destroy, such as the account.
        if self.address(instance).resource.mode == Mode::Data {
            return false;
        }
        let names = &self.entry(instance).names;
        let is_name = attribute == "id" || names.iter().any(|name| name == attribute);
        match names.first() {
            Some(path) if is_name && hops > 0 => {
                let name = self.facts.written(instance, path).by_default();
                name.is_blank() == Some(true) || self.is_fresh(&name, hops - 1)
            }
            // AWS or the provider makes it up.
            _ => true,
        }
    }
}
