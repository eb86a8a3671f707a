//! Tests the catalog's conditions and traits against an instance's values.

use wildmatch::WildMatch;

use super::{Basis, InstanceId, Model};
use crate::catalog::{Condition, Test, Trait};
use crate::eval::Value;

impl<'a> Model<'a> {
    /// The basis on which all of the conditions hold, for some value of the unknown inputs.
    fn holds_when(&self, instance: InstanceId, conditions: &[Condition]) -> Option<Basis> {
        conditions.iter().try_fold(Basis::default(), |all, condition| {
            let ways = self.value(instance, &condition.path).leaves().into_iter().filter_map(
                |(guard, leaf)| {
                    let basis = all.and(&guard.into())?;
                    match (passes(&condition.test, &leaf), &condition.test) {
                        (Some(passes), _) => passes.then_some(basis),
                        (None, Test::Set) => {
                            Some(basis.assuming(format!("{} is set", condition.path)))
                        }
                        // Any unknown text might match a pattern, which is no evidence that it does.
                        (None, Test::Is(patterns))
                            if leaf.unread_source().is_none()
                                && patterns.iter().all(|it| it.parse::<bool>().is_ok()) =>
                        {
                            Some(basis.assuming(format!(
                                "{} is {}",
                                condition.path,
                                patterns.join(" or ")
                            )))
                        }
                        (None, _) => match passes(&condition.test, &leaf.by_default()) {
                            Some(true) => Some(
                                basis.assuming(format!("{} keeps its default", condition.path)),
                            ),
                            // What is known of a document says more than its unknown values could.
                            _ if known_text(&leaf).contains(": ") => None,
                            _ => Some(
                                basis.possibly(format!("{} has a certain value", condition.path)),
                            ),
                        },
                    }
                },
            );
            ways.max_by_key(Basis::confidence)
        })
    }

    /// The basis on which all of `when` hold and none of `unless` does.
    pub fn holds_unless(
        &self,
        instance: InstanceId,
        when: &[Condition],
        unless: &[Condition],
    ) -> Option<Basis> {
        unless.iter().try_fold(self.holds_when(instance, when)?, |all, protection| {
            all.and(&self.lacks(instance, protection)?)
        })
    }

    /// The basis on which a protection is absent, or `None` if it is there. One that comes from a
    /// library's input is judged by that input's default.
    pub fn lacks(&self, instance: InstanceId, protection: &Condition) -> Option<Basis> {
        let value = self.value(instance, &protection.path);
        let by_default = value.by_default();
        let mut basis = Basis::default();
        if !by_default.same(&value) {
            basis = basis.assuming(format!("{} keeps its default", protection.path));
        }
        let leaves = by_default.leaves();
        let answers: Vec<Option<bool>> =
            leaves.iter().map(|(_, leaf)| passes(&protection.test, leaf)).collect();
        let is_always = matches!(by_default, Value::Either(_))
            && answers.iter().all(|answer| *answer == Some(true));
        if is_always
            || leaves
                .iter()
                .zip(&answers)
                .any(|((guard, _), answer)| guard.is_sure() && *answer == Some(true))
        {
            return None;
        }
        Some(match (answers.iter().all(|answer| *answer == Some(false)), &protection.test) {
            (true, _) => basis,
            // A value that is given, though unknown, is hardly blank.
            (_, Test::Set) if !answers.contains(&Some(false)) => return None,
            _ if by_default.unread_source().is_some()
                || !matches!(protection.test, Test::Is(_)) =>
            {
                basis.possibly(format!("{} does not protect it", protection.path))
            }
            _ => basis.assuming(format!("{} does not protect it", protection.path)),
        })
    }

    /// The basis on which an argument is not set.
    pub fn lacks_value(&self, instance: InstanceId, path: &str) -> Option<Basis> {
        self.lacks(instance, &Condition { path: path.into(), test: Test::Set })
    }

    /// The surest of an instance's traits with this name that it has, and on what basis.
    pub fn has_trait(&self, instance: InstanceId, name: &str) -> Option<(&'a Trait, Basis)> {
        let applies = |it: &&Trait| {
            it.name == name
                && it
                    .provider
                    .is_none_or(|range| self.source.tree.aws_versions().resolves_within(range))
        };
        let traits = self.entry(instance).traits.iter().filter(applies);
        let held = traits.filter_map(|it| {
            Some((
                it,
                self.presence(instance).and(&self.holds_unless(instance, &it.when, &it.unless)?)?,
            ))
        });
        held.min_by_key(|(_, basis)| std::cmp::Reverse(basis.confidence()))
    }

    /// The instances that have a trait.
    pub fn with_trait(&self, name: &str) -> Vec<(InstanceId, &'a Trait, Basis)> {
        let candidates = self.instances(|entry| entry.has_trait(name)).into_iter();
        candidates
            .filter_map(|instance| {
                self.has_trait(instance, name).map(|(it, basis)| (instance, it, basis))
            })
            .collect()
    }
}

/// `None` where the value is too unknown to tell.
fn passes(test: &Test, value: &Value) -> Option<bool> {
    match test {
        Test::Set => value.is_blank().map(|is_blank| !is_blank),
        _ if matches!(value, Value::Null) => Some(false),
        Test::Is(patterns) => {
            let text = known_text(value);
            let matches = patterns.iter().any(|pattern| WildMatch::new(pattern).matches(&text));
            (matches || value.is_known()).then_some(matches)
        }
        Test::Lasts(least) => Some(minutes(value.as_str()?)? >= f64::from(*least)),
    }
}

/// The known text of a value. A document, as `yamlencode` takes it, becomes lines of `key: value`.
fn known_text(value: &Value) -> String {
    match value {
        Value::Map(entries) => {
            entries.iter().map(|(key, item)| format!("{key}: {}\n", known_text(item))).collect()
        }
        Value::List(items) | Value::Set(items) | Value::Text(items) => {
            items.iter().map(known_text).collect()
        }
        _ => match value.as_call("yamlencode").or_else(|| value.as_call("jsonencode")) {
            Some([document]) => known_text(document),
            _ => value.to_text().map_or_else(|| "\u{1}".to_owned(), |text| text.to_string()),
        },
    }
}

/// Reads a duration such as `1h30m`.
fn minutes(duration: &str) -> Option<f64> {
    let part = |part: &str| {
        let (number, unit) = part.split_at_checked(part.len().checked_sub(1)?)?;
        Some(
            number.parse::<f64>().ok()?
                * [("h", 60.0), ("m", 1.0), ("s", 1.0 / 60.0)]
                    .iter()
                    .find(|(name, _)| *name == unit)?
                    .1,
        )
    };
    duration.split_inclusive(['h', 'm', 's']).map(part).sum()
}
