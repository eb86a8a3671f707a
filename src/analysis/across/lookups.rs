//! Links a lookup by tag or name to what it would find in other roots.

use std::collections::{BTreeMap, BTreeSet};

use super::linker::{Linker, Reader, Settled, region, regions_differ};
use crate::address::Mode;
use crate::catalog::{Catalog, Lookup};
use crate::eval::{Evaluator, Exporter, InstanceId, RootId, Value};
use crate::links::{Fit, Pattern};
use crate::model::{Criterion, Subject, criteria};
use crate::source::Name;

/// What a lookup gives that surely finds nothing of the roots in sight.
const ELSEWHERE: &str = "something that no root in sight makes";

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
    /// The worst fit among the criteria if that rules it out, and otherwise the best among those
    /// that tell one resource from another.
    fn fit(&self, catalog: &Catalog, criteria: &[Criterion]) -> Fit {
        let type_name =
            self.identity.as_exported().map(|it| it.address.resource.type_name.as_str());
        let entry = type_name.and_then(|name| catalog.get(name));
        let mut best = Fit::Open;
        for Criterion { subject, values } in criteria {
            let (fit, is_telling) = match subject {
                Subject::Default | Subject::Unknown => continue,
                Subject::Tag(key) => (self.tag_fit(key, values), true),
                Subject::Attribute(path) => {
                    let actual = self.attributes.get(*path).unwrap_or(&Value::Null);
                    if entry.is_some_and(|it| it.links.iter().any(|link| link.path == *path)) {
                        (place_fit(values, actual), true)
                    } else if matches!(actual, Value::Null) {
                        // An argument that is not set is left to AWS, and so is a name.
                        let is_name =
                            entry.is_some_and(|it| it.names.iter().any(|name| name == path));
                        (if is_name { Fit::Never } else { Fit::Open }, false)
                    } else {
                        let is_name =
                            entry.is_some_and(|it| it.names.iter().any(|name| name == path));
                        (text_fit(values, actual), is_name)
                    }
                }
            };
            if fit == Fit::Never {
                return Fit::Never;
            }
            if is_telling {
                best = best.max(fit);
            }
        }
        best
    }

    /// Whether some tag that the lookup asks for may be anything at all here.
    fn has_open_tag(&self, criteria: &[Criterion]) -> bool {
        criteria.iter().any(|Criterion { subject, values }| match subject {
            Subject::Tag(key) => values.is_known() && self.tag_fit(key, values) == Fit::Open,
            _ => false,
        })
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
            best = best.max(pattern.fit(&Pattern::of(&actual)));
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
        let mut is_open = false;
        for &id in makers.iter() {
            let all = linker.findable.get((id, kind.into()), || linker.findable_in(id, kind));
            is_open |= all.is_none();
            for candidate in all.iter().flat_map(|all| all.iter()) {
                if regions_differ(candidate.region.as_ref(), wanted_region.as_ref()) {
                    continue;
                }
                match candidate.fit(catalog, &criteria) {
                    Fit::Never => {}
                    // The right VPC does not make up for a tag that is not known to be there.
                    fit if fit == Fit::Open || candidate.has_open_tag(&criteria) => is_open = true,
                    _ => found.push((id, candidate.identity.clone())),
                }
            }
        }
        let chosen = match &settled {
            _ if found.iter().any(|&(id, _)| id == self.root) => BTreeSet::from([self.root]),
            Settled::To(runs) => runs.iter().copied().collect(),
            Settled::Not => self.nearest(found.iter().map(|&(id, _)| id)),
        };
        found.retain(|(id, _)| chosen.contains(id));
        if found.is_empty() {
            return Some(if is_open {
                Value::out_of_sight()
            } else {
                Value::unread(ELSEWHERE, data.0)
            });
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

/// Whether a value rests on a read that leads to no root in sight.
pub(super) fn is_out_of_sight(value: &Value) -> bool {
    let (unseen, mut found) = (Value::out_of_sight(), false);
    value.walk(&mut |part| {
        found |= part.same(&unseen)
            || (part.term().is_some() && part.unread_source() == Some(ELSEWHERE));
    });
    found
}
