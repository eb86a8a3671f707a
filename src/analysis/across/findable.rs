//! What a lookup in another root can ask of a resource, and how well the answers fit.

use std::collections::{BTreeMap, BTreeSet};

use wildmatch::WildMatch;

use super::linker::region;
use crate::catalog::Catalog;
use crate::eval::{Exporter, InstanceId, Value};
use crate::links::{Fit, Pattern};
use crate::model::{Criterion, IndexKey, Subject};
use crate::source::Name;

/// What a lookup gives that surely finds nothing of the roots in sight.
pub(super) const ELSEWHERE: &str = "something that no root in sight makes";

/// A managed resource, with all that lookups can ask of it.
pub(super) struct Findable {
    pub identity: Value,
    pub region: Option<Name>,
    tags: Value,
    /// Those of its provider, which its own outrank.
    default_tags: Value,
    attributes: BTreeMap<Name, Value>,
}

pub(super) fn findable(
    exporter: &mut Exporter,
    catalog: &Catalog,
    instance: InstanceId,
    kind: &str,
) -> Option<Findable> {
    let mut read = |path: &str| {
        let value = exporter.evaluator.argument(instance, path);
        exporter.export(&value)
    };
    let tags = read("tags");
    let compared =
        catalog.lookups_of(kind).flat_map(|it| it.arguments.values().chain(it.filters.values()));
    let compared: BTreeSet<&Name> = compared.collect();
    let attributes = compared.into_iter().map(|path| (path.clone(), read(path))).collect();
    let default_tags = exporter.evaluator.provider_setting(instance, "default_tags.tags");
    let default_tags =
        default_tags.as_sequence().and_then(<[Value]>::first).unwrap_or(&default_tags);
    Some(Findable {
        identity: exporter.identity(instance)?,
        region: region(exporter.evaluator, instance),
        tags,
        default_tags: exporter.export(default_tags),
        attributes,
    })
}

impl Findable {
    /// `Never` if any criterion rules it out, and otherwise the best fit among its tags and names.
    /// Its place, such as its VPC, counts only for a lookup that asks for neither.
    pub fn fit(&self, catalog: &Catalog, criteria: &[Criterion]) -> Fit {
        let type_name = self.identity.as_exported().map(|it| &it.address.resource.type_name);
        let Some(entry) = type_name.and_then(|name| catalog.get(name)) else { return Fit::Never };
        let (mut of_names, mut of_place) = (None, Fit::Open);
        for Criterion { subject, values } in criteria {
            let fit = match subject {
                Subject::Default | Subject::Unknown => continue,
                Subject::Tag(key) => self.tag_fit(key, values),
                Subject::Attribute(path) => {
                    let actual = self.attributes.get(*path).unwrap_or(&Value::Null);
                    let is_name = entry.names.iter().any(|name| name == path);
                    let is_place = entry.links.iter().any(|link| link.path == *path);
                    let fit = match actual {
                        // Nobody looks up a name that the provider makes up.
                        Value::Null if is_name => Fit::Never,
                        // Any other argument that is not set is left to AWS.
                        Value::Null => Fit::Open,
                        _ if is_place => place_fit(values, actual),
                        _ => text_fit(values, actual),
                    };
                    if is_place {
                        of_place = of_place.max(fit);
                    }
                    if !is_name && fit != Fit::Never {
                        continue;
                    }
                    fit
                }
            };
            if fit == Fit::Never {
                return Fit::Never;
            }
            of_names = of_names.max(Some(fit));
        }
        of_names.unwrap_or(of_place)
    }

    fn tag_fit(&self, key: &Value, wanted: &Value) -> Fit {
        let tags = self.tags_named(&Pattern::of(key)).into_iter();
        tags.map(|(of_key, value)| of_key.min(text_fit(wanted, &value))).max().unwrap_or(Fit::Never)
    }

    /// The values of the tags that may have a key, each with how well its own key fits.
    fn tags_named(&self, key: &Pattern) -> Vec<(Fit, Value)> {
        let mut named = Vec::new();
        for tags in [&self.tags, &self.default_tags] {
            // A later entry hides an earlier one, as in `merge`.
            for member in tags.members().unwrap_or_default().into_iter().rev() {
                let fit = Pattern::of(&member.key).fit(key);
                if fit != Fit::Never {
                    named.push((fit, member.value));
                }
                if fit == Fit::Exactly && member.guard.is_sure() {
                    return named;
                }
            }
        }
        named
    }

    /// Each text that a tag or an attribute may be.
    pub fn texts(&self, key: &IndexKey) -> Vec<Pattern> {
        let values = if key.is_tag {
            let tags = self.tags_named(&Pattern::literal(&key.name));
            tags.into_iter().map(|(_, value)| value).collect()
        } else {
            match self.attributes.get(&key.name) {
                None | Some(Value::Null) => return vec![Pattern::unknown()],
                Some(value) => vec![value.clone()],
            }
        };
        values.iter().flat_map(Value::leaves).map(|(_, leaf)| Pattern::of(&leaf)).collect()
    }
}

fn text_fit(wanted: &Value, actual: &Value) -> Fit {
    let mut best = Fit::Never;
    for (_, wanted) in wanted.leaves() {
        let pattern = Pattern::of(&wanted).with_wildcards();
        for (_, actual) in actual.leaves() {
            let fit = match (wanted.as_str(), actual.as_str()) {
                // A filter of wildcards alone tells nothing.
                (Some(wanted), Some(actual)) if wanted.contains(char::is_alphanumeric) => {
                    if WildMatch::new(wanted).matches(actual) {
                        Fit::Exactly
                    } else {
                        Fit::Never
                    }
                }
                _ => pattern.fit(&Pattern::of(&actual)),
            };
            best = best.max(fit);
        }
    }
    best
}

/// Whether a lookup and a candidate name the same place, such as one VPC.
fn place_fit(wanted: &Value, actual: &Value) -> Fit {
    let mut best = Fit::Never;
    for (_, wanted) in wanted.leaves() {
        for (_, actual) in actual.leaves() {
            let is_elsewhere = |value: &Value| value.unread_source() == Some(ELSEWHERE);
            best = best.max(match (wanted.as_exported(), actual.as_exported()) {
                (Some(a), Some(b)) if a == b => Fit::Exactly,
                (Some(_), Some(_)) => Fit::Never,
                (Some(_), None) if is_elsewhere(&actual) => Fit::Never,
                (None, Some(_)) if is_elsewhere(&wanted) => Fit::Never,
                _ => Pattern::of(&wanted).fit(&Pattern::of(&actual)),
            });
        }
    }
    best
}
