//! What a root holds and has, in terms that mean the same in every root.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Action, Evidence, Identity, InstanceId, Model, Naming, Value};
use crate::catalog::Hold;
use crate::eval::{Exported, RootId, Term};
use crate::source::Name;

/// What other roots know a resource by.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Handle {
    /// Its root and address, which is all that source has.
    Declared(Arc<Exported>),
    /// A real id or ARN, which nothing else has.
    Id(Arc<str>),
    /// A real name, which another account or region may use too.
    Name { kind: Name, name: Arc<str> },
}

/// One resource holding another, which may be in any root.
pub(crate) struct Use<'a> {
    pub holder: InstanceId,
    pub hold: &'a Hold,
    pub target: Handle,
    pub evidence: Evidence,
}

impl<'a> Model<'a> {
    /// Everything that a resource of this root is known by. `root` is the number of this root.
    pub fn handles(&self, instance: InstanceId, root: RootId) -> Vec<Handle> {
        let entry = self.entry(instance);
        let Some(kind) = &entry.kind else { return Vec::new() };
        let mut handles = vec![self.declared(instance, root, kind)];
        if self.has_real_ids() {
            let names = if self.catalog.kind(kind).is_named() { &entry.names[..] } else { &[] };
            for path in entry.ids.iter().chain(names).map(Name::as_str).chain(["id", "arn"]) {
                if let Value::String(text) = self.value(instance, path) {
                    handles.push(self.real_handle(&text, kind));
                }
            }
        }
        let mut seen = FxHashSet::default();
        handles.retain(|handle| seen.insert(handle.clone()));
        handles
    }

    fn declared(&self, instance: InstanceId, root: RootId, kind: &str) -> Handle {
        let address = (*self.address(instance)).clone();
        Handle::Declared(Arc::new(Exported { root, address, kind: kind.into() }))
    }

    fn real_handle(&self, text: &str, kind: &str) -> Handle {
        // The id of a kind that goes by name is often just that name.
        if self.catalog.kind(kind).is_named() && !text.starts_with("arn:") {
            return Handle::Name { kind: kind.into(), name: text.into() };
        }
        Handle::Id(text.into())
    }

    /// The holds on the wanted kinds, wherever their targets are. Data sources hold nothing.
    pub fn uses(&self, root: RootId, is_wanted: impl Fn(&str) -> bool) -> Vec<Use<'a>> {
        let mut uses = Vec::new();
        // The links that separate resources add to an owner, by the owner's id or name.
        let mut added = FxHashSet::default();
        for holder in self.instances(|entry| entry.holds.iter().any(|hold| is_wanted(&hold.kind))) {
            for hold in self.entry(holder).holds.iter().filter(|hold| is_wanted(&hold.kind)) {
                // A stored value that the provider fills in only mirrors other resources.
                if hold.computed && self.has_real_ids() {
                    continue;
                }
                let owner = hold.on.as_ref().map(|path| self.value(holder, path));
                let owners = owner.iter().flat_map(|it| self.uses_in(holder, hold, it, root));
                let owners: Vec<Handle> = owners.map(|it| it.target).collect();
                for found in self.uses_in(holder, hold, &self.value(holder, &hold.path), root) {
                    added.extend(owner.iter().map(|it| (it.fingerprint(), found.target.clone())));
                    // A rule of a group that names that same group goes with it.
                    if !owners.contains(&found.target) {
                        uses.push(found);
                    }
                }
            }
        }
        // An owner's own state only mirrors those links.
        uses.retain(|it| {
            let is_added = |key| added.contains(&(key, it.target.clone()));
            it.hold.on.is_some() || added.is_empty() || !self.owner_keys(it.holder).any(is_added)
        });
        uses
    }

    /// What a value of a holder's argument names.
    fn uses_in(
        &self,
        holder: InstanceId,
        hold: &'a Hold,
        value: &Value,
        root: RootId,
    ) -> Vec<Use<'a>> {
        let mut uses = Vec::new();
        if matches!(value, Value::Null) || !self.may_follow(holder, &hold.kind, 0) {
            return uses;
        }
        let mut exported = FxHashMap::default();
        value.walk(&mut |part| {
            if let Some(Term::Exported(it)) = part.term() {
                exported.insert(part.fingerprint(), it);
            }
        });
        let presence = self.presence(holder);
        let mut add = |target, evidence: &Evidence| {
            uses.extend(presence.and(evidence).map(|evidence| Use {
                holder,
                hold,
                target,
                evidence,
            }));
        };
        let links = self.identify(holder, value, &hold.kind, Naming::of(hold));
        self.may_follow(holder, &hold.kind, links.len());
        for link in links {
            match link.target {
                Identity::Managed(target) => {
                    add(self.declared(target, root, &hold.kind), &link.evidence)
                }
                Identity::Foreign(fingerprint) => {
                    if let Some(&it) = exported.get(&fingerprint).filter(|it| it.kind == hold.kind)
                    {
                        add(Handle::Declared(Arc::clone(it)), &link.evidence);
                    }
                }
            }
        }
        // Outside its own root, a name that is not unique says nothing.
        if self.has_real_ids() && !hold.by_name {
            for (_, leaf) in value.leaves() {
                for text in super::identity::fields(&leaf) {
                    let links = self.identify(holder, &text, &hold.kind, Naming::AsUsual);
                    if let (Some(text), [link]) = (text.as_str(), links.as_slice())
                        && link.managed().is_none()
                    {
                        add(self.real_handle(text, &hold.kind), &Evidence::default());
                    }
                }
            }
        }
        uses
    }

    /// Whether the change of this root ends a use.
    pub fn ends(&self, used: &Use<'a>, root: RootId) -> bool {
        let Use { holder, hold, target, .. } = used;
        match self.action(*holder) {
            Some(Action::Delete) => true,
            Some(Action::Update | Action::DeleteThenCreate | Action::CreateThenDelete) => {
                // An argument that is known only after the apply may well name it again.
                let after = self.value_after(*holder, &hold.path);
                let is_named =
                    self.uses_in(*holder, hold, &after, root).iter().any(|it| it.target == *target);
                !is_named && (after.is_known() || self.creates_kind(&hold.kind))
            }
            _ => false,
        }
    }
}
