//! Which resource a value stands for: by reference, id, name, built ARN or lookup.

use rustc_hash::FxHashMap;

use super::role_names::OutsideName;
use super::{Assumption, Evidence, Found, InstanceId, Model};
use crate::address::Mode;
use crate::catalog::{LinkEntry, LinkName};
use crate::eval::{Guard, Term, Value};
use crate::gap::{Gap, GapKind};
use crate::limits;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Identity {
    Managed(InstanceId),
    /// Something outside this configuration, by the fingerprint of its name or id. Two uses of one
    /// unknown variable are the same thing.
    Foreign(u64),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Via {
    /// A reference, or a real id.
    Directly,
    Name,
    Lookup(InstanceId),
}

#[derive(Clone, Debug)]
pub(crate) struct Link {
    pub target: Identity,
    pub via: Via,
    pub evidence: Evidence,
}

impl Link {
    pub fn managed(&self) -> Option<InstanceId> {
        match self.target {
            Identity::Managed(instance) => Some(instance),
            Identity::Foreign(_) => None,
        }
    }

    pub(super) fn under(&self, evidence: &Evidence) -> Option<Link> {
        Some(Link { evidence: evidence.and(&self.evidence)?, ..*self })
    }
}

/// The managed things of one kind, by the fingerprints of what identifies them.
#[derive(Default)]
pub(super) struct Index {
    ids: FxHashMap<u64, Vec<InstanceId>>,
    names: FxHashMap<u64, Vec<(Guard, InstanceId)>>,
}

/// The functions that return a part of their argument, whatever else is unknown about them.
const CARRYING: [&str; 20] = [
    "basename",
    "chunklist",
    "coalesce",
    "compact",
    "concat",
    "distinct",
    "element",
    "flatten",
    "join",
    "keys",
    "one",
    "reverse",
    "setunion",
    "slice",
    "sort",
    "split",
    "tolist",
    "toset",
    "tostring",
    "values",
];

impl<'a> Model<'a> {
    fn index(&self, kind: &str) -> std::rc::Rc<Index> {
        self.indexes.get(kind.into(), || {
            let mut index = Index::default();
            for instance in self.of_kind(kind) {
                let entry = self.entry(instance);
                for path in ["id", "arn"].into_iter().chain(entry.ids.iter().map(|id| id.as_str()))
                {
                    // Where the id is the name, it is no more unique than the name.
                    let id = self.value(instance, path);
                    if id.as_str().is_some_and(|id| !id.is_empty())
                        && !entry.names.iter().any(|name| self.value(instance, name).same(&id))
                    {
                        let known = index.ids.entry(id.fingerprint()).or_default();
                        known.extend((known.last() != Some(&instance)).then_some(instance));
                    }
                }
                for (guard, name) in
                    entry.names.iter().flat_map(|path| self.value(instance, path).leaves())
                {
                    if name.is_blank() != Some(true) {
                        index
                            .names
                            .entry(self.spell(&name).fingerprint())
                            .or_default()
                            .push((guard, instance));
                    }
                }
            }
            index
        })
    }

    /// A text with each reference to a configured name replaced by that name.
    pub(super) fn spell(&self, text: &Value) -> Value {
        Value::text(text.parts().iter().map(|part| {
            match part.term() {
                Some(Term::Attribute { instance, name, .. })
                    if self.entry(*instance).names.contains(name) =>
                {
                    Some(self.value(*instance, name))
                        .filter(|name| {
                            matches!(name, Value::String(_) | Value::Text(_) | Value::Unknown(_))
                        })
                        .unwrap_or_else(|| part.clone())
                }
                _ => part.clone(),
            }
        }))
    }

    /// What the argument at `path` refers to. An argument that cannot be traced is a gap.
    pub fn links(&self, from: InstanceId, path: &str, kind: &str, by_name: bool) -> Vec<Link> {
        if !self.may_follow(from, kind, 0) {
            return Vec::new();
        }
        let value = self.value(from, path);
        if let Some(source) = value.unread_source() {
            let message = format!(
                "the {} of {} cannot be traced beyond {source}",
                self.catalog.kind(kind).noun(),
                self.name(from)
            );
            self.gaps
                .borrow_mut()
                .push(Gap::new(GapKind::UntracedValue, message).at(self.site(from, Some(path))));
        }
        let presence = self.resting_on_outlines(
            self.presence(from),
            from,
            &[path.split('.').next().unwrap_or(path)],
        );
        let links = self.identify(from, &value, kind, by_name);
        self.may_follow(from, kind, links.len());
        links.iter().filter_map(|link| link.under(&presence)).collect()
    }

    /// Counts links against their limit, and reports passing it. A few lines with `count` can
    /// describe billions. A plan spells out its instances, so its size bounds them.
    pub(super) fn may_follow(&self, from: InstanceId, kind: &str, links: usize) -> bool {
        let mut followed = self.followed.borrow_mut();
        let total = followed.entry(kind.into()).or_default();
        let was_within = *total <= limits::LINKS;
        *total += if self.has_real_ids() { 0 } else { links };
        if was_within && *total > limits::LINKS {
            let noun = self.catalog.kind(kind).noun();
            let message =
                format!("uses of any {noun} past the first {} were not followed", limits::LINKS);
            self.gaps
                .borrow_mut()
                .push(Gap::new(GapKind::LimitExceeded, message).at(self.site(from, None)));
        }
        was_within
    }

    /// The targets of the catalog's links with this name.
    pub fn linked(&self, from: InstanceId, name: LinkName) -> Vec<(&'a LinkEntry, Link)> {
        let mut all = Vec::new();
        for entry in self.entry(from).links.iter().filter(|entry| entry.name == name) {
            for link in self.links(from, &entry.path, &entry.kind, false) {
                all.push((entry, link));
            }
        }
        all
    }

    /// The same, for targets that are managed here.
    pub fn linked_here(&self, from: InstanceId, name: LinkName) -> Vec<Found> {
        let mut all = Vec::new();
        for (_, link) in self.linked(from, name) {
            if let Some(instance) = link.managed() {
                all.push(Found { instance, evidence: link.evidence });
            }
        }
        all
    }

    /// The things of one kind that a value of `from` stands for.
    pub(super) fn identify(
        &self,
        from: InstanceId,
        value: &Value,
        kind: &str,
        by_name: bool,
    ) -> Vec<Link> {
        let by_name = by_name || self.catalog.kind(kind).is_named();
        let mut links = Vec::new();
        for (guard, leaf) in
            value.leaves().into_iter().filter(|(_, leaf)| leaf.is_blank() != Some(true))
        {
            let evidence = Evidence::from(guard);
            let mut found = self.referenced(&leaf, kind);
            if found.is_empty() {
                found = fields(&leaf)
                    .iter()
                    .flat_map(|field| self.named(from, field, kind, by_name))
                    .collect();
            }
            let exists = |link: Link| {
                link.managed()
                    .map_or(Some(link.clone()), |target| link.under(&self.presence(target)))
            };
            links.extend(found.into_iter().filter_map(|link| exists(link.under(&evidence)?)));
        }
        links
    }

    /// The resources and lookups of this kind whose identity is in a value.
    fn referenced(&self, value: &Value, kind: &str) -> Vec<Link> {
        let through = |inner: &Value| -> Vec<Link> {
            let leaves = inner.leaves().into_iter();
            leaves
                .flat_map(|(guard, leaf)| {
                    self.referenced(&leaf, kind)
                        .into_iter()
                        .filter_map(move |link| link.under(&guard.clone().into()))
                })
                .collect()
        };
        let picked = |inner: &Value| {
            through(inner)
                .into_iter()
                .map(|link| Link { evidence: link.evidence.assuming(Assumption::IsPicked), ..link })
                .collect()
        };
        let doubted = |links: Vec<Link>| {
            let doubt = |link: Link| Link {
                evidence: link.evidence.possibly(Assumption::IsPassedOn),
                ..link
            };
            links.into_iter().map(doubt).collect()
        };
        match (value, value.term()) {
            (_, Some(Term::Attribute { instance, is_identity: false, .. }))
                if self.is_unlisted(*instance) =>
            {
                doubted(self.given_to(*instance, kind))
            }
            (Value::Resource(instance), _) => self.own_or_found(*instance, None, kind),
            (_, Some(Term::Attribute { instance, name, .. })) => {
                self.own_or_found(*instance, Some(name), kind)
            }
            (_, Some(Term::Exported(_))) => {
                let target = Identity::Foreign(value.fingerprint());
                vec![Link { target, via: Via::Directly, evidence: Evidence::default() }]
            }
            (_, Some(Term::Key(whole))) => through(whole),
            (_, Some(Term::Index(whole, key))) if matches!(key.term(), Some(Term::Key(_))) => {
                through(whole)
            }
            (_, Some(Term::Index(whole, key))) if key.to_number().is_some() || !key.is_known() => {
                picked(whole)
            }
            (_, Some(Term::Call(name, arguments))) if name == "slice" => {
                arguments.iter().take(1).flat_map(picked).collect()
            }
            (_, Some(Term::Call(name, arguments))) if CARRYING.contains(&name.as_str()) => {
                arguments.iter().flat_map(through).collect()
            }
            (_, Some(Term::Call(_, arguments))) => {
                doubted(arguments.iter().flat_map(through).collect())
            }
            // A field of what a function or a provider made.
            (_, Some(Term::Index(whole, _))) => doubted(self.named_within(whole, kind)),
            // In a list of ids, an ARN or a qualified name. `"${role.name}-2"` is something else.
            (Value::Text(parts), _) => {
                let separators = [',', ' ', ':', '/'];
                let starts = |index: usize| {
                    index == 0
                        || parts[index - 1].as_str().is_some_and(|text| text.ends_with(separators))
                };
                let ends = |index: usize| {
                    parts.get(index + 1).is_none_or(|next| {
                        next.as_str().is_some_and(|text| text.starts_with([',', ' ', ':']))
                    })
                };
                let stands_alone =
                    |&index: &usize| starts(index) && ends(index) && !parts[index].is_known();
                (0..parts.len())
                    .filter(stands_alone)
                    .flat_map(|index| through(&parts[index]))
                    .collect()
            }
            _ => Vec::new(),
        }
    }

    fn is_unlisted(&self, instance: InstanceId) -> bool {
        let type_name = &self.address(instance).resource.type_name;
        self.catalog.get(type_name).is_none() && self.catalog.lookup(type_name).is_none()
    }

    /// What is in the arguments of a resource of which nothing is known. Any of its results may
    /// repeat those, as a shuffled list does.
    fn given_to(&self, instance: InstanceId, kind: &str) -> Vec<Link> {
        let find = || self.named_within(&self.value(instance, ""), kind);
        self.passed.get((instance, kind.into()), find).to_vec()
    }

    /// Everything of a kind that is referred to anywhere in a value.
    fn named_within(&self, value: &Value, kind: &str) -> Vec<Link> {
        let mut links = Vec::new();
        value.walk(&mut |part| {
            if let Some(Term::Attribute { .. }) = part.term() {
                links.extend(self.referenced(part, kind));
            }
        });
        links
    }

    fn own_or_found(&self, instance: InstanceId, attribute: Option<&str>, kind: &str) -> Vec<Link> {
        let resource = &self.address(instance).resource;
        if resource.mode == Mode::Managed {
            let is_identity =
                attribute.is_none_or(|name| self.catalog.is_identity(&resource.type_name, name));
            let is_wanted = is_identity && self.entry(instance).kind.as_deref() == Some(kind);
            return Vec::from_iter(is_wanted.then(|| Link {
                target: Identity::Managed(instance),
                via: Via::Directly,
                evidence: Evidence::default(),
            }));
        }
        let lookup = self.catalog.lookup(&resource.type_name).filter(|lookup| lookup.kind == kind);
        let lookup = lookup.filter(|lookup| {
            attribute.is_none_or(|name| lookup.results.iter().any(|result| result == name))
        });
        lookup
            .map(|lookup| self.matches.get(instance, || self.found_by(instance, lookup)).to_vec())
            .unwrap_or_default()
    }

    /// What an id, a name or an ARN stands for.
    fn named(&self, from: InstanceId, text: &Value, kind: &str, by_name: bool) -> Vec<Link> {
        let index = self.index(kind);
        let link =
            |target, via, evidence| Link { target: Identity::Managed(target), via, evidence };
        if let Some(targets) = index.ids.get(&text.fingerprint()) {
            return targets
                .iter()
                .map(|&target| link(target, Via::Directly, Evidence::default()))
                .collect();
        }
        let spelled = self.spell(text);
        // `"${var.prefix}/app"` may be an ARN, but is first of all the name that reads the same.
        let is_name = index.names.contains_key(&spelled.fingerprint());
        let from_arn = if is_name { None } else { name_in_arn(&spelled) };
        let name = from_arn.as_ref().unwrap_or(&spelled).fingerprint();
        // Had the real ARN been this one, the ids above would have had it.
        let has_other_arn = |target| {
            from_arn.is_some() && text.is_known() && self.value(target, "arn").as_str().is_some()
        };
        let named = if by_name { index.names.get(&name) } else { None };
        let candidates = named.into_iter().flatten();
        let found = candidates.filter(|(_, target)| !has_other_arn(*target));
        let found: Vec<Link> = found
            .filter_map(|(guard, target)| {
                Some(link(
                    *target,
                    Via::Name,
                    self.in_reach(from, *target, kind)?.and(&guard.clone().into())?,
                ))
            })
            .collect();
        if found.is_empty() {
            // With real ids, a name that differs is another role.
            if kind == super::kind::ROLE && !self.has_real_ids() {
                let spelled = || OutsideName::new(from_arn.as_ref().unwrap_or(&spelled));
                self.outside_roles.borrow_mut().entry(name).or_insert_with(spelled);
            }
            vec![Link {
                target: Identity::Foreign(name),
                via: Via::Name,
                evidence: Evidence::default(),
            }]
        } else {
            found
        }
    }

    /// Whether a name or a lookup used by `from` can mean `target`: they must be in one account,
    /// and unless the kind is global in one region.
    pub(super) fn in_reach(
        &self,
        from: InstanceId,
        target: InstanceId,
        kind: &str,
    ) -> Option<Evidence> {
        let (here, there) = (self.place(from), self.place(target));
        let differ = |a: &Option<String>, b: &Option<String>| a.is_some() && b.is_some() && a != b;
        if differ(&here.account, &there.account)
            || (differ(&here.region, &there.region) && !self.catalog.kind(kind).is_global())
        {
            return None;
        }
        let tree = self.source.tree;
        let provider = |instance| {
            self.node(instance).map(|(unit, item)| tree.provider(unit, tree.item(unit, item)))
        };
        let is_known = here.account.is_some() && there.account.is_some();
        Some(match provider(from).zip(provider(target)) {
            Some((a, b)) if a != b && !is_known => {
                Evidence::default().possibly(Assumption::ProvidersShareAccount)
            }
            _ => Evidence::default(),
        })
    }

    /// Where an object is, as far as its values say.
    pub fn place(&self, instance: InstanceId) -> Place {
        let arn = self.value(instance, "arn");
        let field = |index| {
            arn.as_str()?.split(':').nth(index).filter(|field| !field.is_empty()).map(str::to_owned)
        };
        let region = self
            .value(instance, "region")
            .as_str()
            .filter(|region| !region.is_empty())
            .map(str::to_owned);
        Place { region: field(3).or(region), account: field(4) }
    }
}

#[derive(Default)]
pub(crate) struct Place {
    pub region: Option<String>,
    pub account: Option<String>,
}

/// Some arguments take several ids in one string.
pub(super) fn fields(text: &Value) -> Vec<Value> {
    match text.as_str() {
        Some(text) if text.contains(',') && !text.starts_with("arn:") => {
            text.split(',').map(|field| Value::string(field.trim())).collect()
        }
        _ => vec![text.clone()],
    }
}

/// What follows the last `/` of an ARN, whose earlier parts may be unknown.
pub(super) fn name_in_arn(text: &Value) -> Option<Value> {
    let parts = text.parts();
    let (position, tail) = parts
        .iter()
        .enumerate()
        .rev()
        .find_map(|(position, part)| Some((position, part.as_str()?.rsplit_once('/')?.1)))?;
    let is_arn = parts[0].as_str().is_none_or(|start| start.starts_with("arn:"));
    is_arn.then(|| {
        Value::text([Value::string(tail)].into_iter().chain(parts[position + 1..].iter().cloned()))
    })
}
