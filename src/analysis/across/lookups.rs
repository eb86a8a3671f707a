//! Links a lookup by tag or name to what it would find in other roots.

use std::collections::{BTreeMap, BTreeSet};

use wildmatch::WildMatch;

use super::linker::{Linker, Reader, Settled, region, regions_differ};
use crate::address::Mode;
use crate::catalog::{Catalog, Lookup};
use crate::eval::{Evaluator, Exporter, InstanceId, RootId, Term, Value};
use crate::links::{Fit, Pattern};
use crate::model::{Criterion, Subject, criteria};
use crate::source::Name;

/// What a lookup gives that surely finds nothing of the roots in sight.
const ELSEWHERE: &str = "something that no root in sight makes";
/// What one gives that may, but is not known to.
const UNMATCHED: &str = "something that a lookup finds";

/// A managed resource, with all that lookups can ask of it.
pub(super) struct Findable {
    identity: Value,
    region: Option<Name>,
    tags: Value,
    /// Those of its provider, which its own outrank.
    default_tags: Value,
    attributes: BTreeMap<Name, Value>,
}

impl Linker<'_> {
    fn findable_in(&self, id: RootId, kind: &str) -> Vec<Findable> {
        let catalog = self.analysis.project.catalog();
        self.evaluate(id, |exporter| {
            let is_wanted = |type_name: &str| is_of_kind(catalog, type_name, kind);
            let instances = exporter.evaluator.instances_where(Mode::Managed, is_wanted);
            instances.into_iter().filter_map(|it| findable(exporter, catalog, it, kind)).collect()
        })
    }
}

fn is_of_kind(catalog: &Catalog, type_name: &str, kind: &str) -> bool {
    catalog.get(type_name).is_some_and(|entry| entry.kind.as_deref() == Some(kind))
}

fn findable(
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
    fn fit(&self, catalog: &Catalog, criteria: &[Criterion]) -> Fit {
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
        let key = Pattern::of(key);
        let mut best = Fit::Never;
        for tags in [&self.tags, &self.default_tags] {
            let members = tags.members().unwrap_or_default();
            // A later entry hides an earlier one, as in `merge`.
            for member in members.iter().rev() {
                let of_key = Pattern::of(&member.key).fit(&key);
                best = best.max(of_key.min(text_fit(wanted, &member.value)));
                if of_key == Fit::Exactly && member.guard.is_sure() {
                    return best;
                }
            }
        }
        best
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

impl Reader<'_, '_> {
    /// `None` if the lookup is of no concern to other roots.
    pub(super) fn look_up(
        &self,
        evaluator: &mut Evaluator,
        data: InstanceId,
        lookup: &Lookup,
        attribute: &str,
    ) -> Option<Value> {
        let (linker, kind) = (self.linker, lookup.kind.as_str());
        let catalog = linker.analysis.project.catalog();
        let mut criteria = criteria(lookup, |path| evaluator.argument(data, path));
        if let Some(id) = criteria.iter().find(|it| matches!(it.subject, Subject::Attribute("id")))
        {
            return Some(id.values.clone());
        }
        if criteria.iter().any(Criterion::wants_default) {
            return None;
        }
        let mut exporter = Exporter::new(evaluator, self.root, &self.own().name);
        for criterion in &mut criteria {
            criterion.values = exporter.export(&criterion.values);
        }
        let label = evaluator.address(data).block().to_string();
        let wanted_region =
            if catalog.kind(kind).is_global() { None } else { region(evaluator, data) };
        let settled = self.settled(&label);
        let makers = match &settled {
            Settled::To(runs) => runs.clone().into(),
            Settled::Not => linker.declaring(kind, |it| is_of_kind(catalog, it, kind)),
        };

        let mut found: Vec<(RootId, Value)> = Vec::new();
        let mut exact = BTreeSet::new();
        let mut is_open = false;
        for &id in makers.iter() {
            let all = linker.findable.get((id, kind.into()), || linker.findable_in(id, kind));
            is_open |= all.is_none();
            for candidate in all.iter().flat_map(|all| all.iter()) {
                if regions_differ(candidate.region.as_ref(), wanted_region.as_ref()) {
                    continue;
                }
                let fit = candidate.fit(catalog, &criteria);
                is_open |= fit == Fit::Open;
                if fit >= Fit::Partly {
                    found.push((id, candidate.identity.clone()));
                }
                if fit == Fit::Exactly {
                    exact.insert(id);
                }
            }
        }
        let chosen = match &settled {
            _ if found.iter().any(|&(id, _)| id == self.root) => BTreeSet::from([self.root]),
            Settled::To(runs) => runs.iter().copied().collect(),
            Settled::Not if !self.nearest(exact.clone()).is_empty() => self.nearest(exact),
            Settled::Not => self.nearest(found.iter().map(|&(id, _)| id)),
        };
        found.retain(|(id, _)| chosen.contains(id));
        if found.is_empty() {
            return Some(Value::unread(if is_open { UNMATCHED } else { ELSEWHERE }, data.0));
        }
        // The provider names a result that lists several things in the plural.
        let is_list = attribute.ends_with('s');
        let mut choices = Vec::new();
        for (maker, identity) in found {
            self.link_to(maker);
            let name = &linker.root(maker).name;
            choices.push((format!("{label} finds what {name} makes"), identity));
        }
        Some(match (&settled, choices.as_slice()) {
            (Settled::To(_), _) if is_list => {
                Value::unordered(choices.into_iter().map(|(_, it)| it))
            }
            (Settled::To(_), [(_, only)]) => only.clone(),
            _ if is_list => Value::list_of_assumed(choices),
            _ => Value::one_of_assumed(choices),
        })
    }
}

/// Whether a value rests on a lookup that was linked to no root.
pub(super) fn is_unlinked_lookup(value: &Value) -> bool {
    let mut found = false;
    value.walk(&mut |part| {
        if let Some(Term::Unread(label, _)) = part.term() {
            found |= [ELSEWHERE, UNMATCHED].contains(&&**label);
        }
    });
    found
}
