//! Which deleted object is which created one under a new address, and the `moved` block that says
//! so. Without that block Terraform deletes the one and creates the other, in no order.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use super::naming::{is_same_setting, is_unset};
use super::{Action, Changes, InstanceId, Model, Reason};
use crate::address::{Address, Key, ModulePath};
use crate::catalog::{Field, Type};
use crate::source::Name;

/// Past this many pairs of one type, only equal names are looked for.
const MOST_PAIRS: usize = 2_500;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Rename {
    pub from: InstanceId,
    pub to: InstanceId,
    pub likeness: Likeness,
    /// Neither of the two is as much like any other.
    pub is_only: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Likeness {
    /// They have a name or a range that only one object can have at a time.
    Name,
    /// They agree in all that would force a replacement.
    Arguments,
}

/// One side of a `moved` block: a module instance, or a resource in one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum End {
    Module(ModulePath),
    Resource(Address),
}

/// A `moved` block, with addresses from the root.
#[derive(Clone, Debug)]
pub(crate) struct Move {
    pub from: End,
    pub to: End,
    /// It renames a block, whose instances keep their keys. Otherwise it moves one instance.
    pub is_whole: bool,
}

impl End {
    /// The module instance whose code declares it.
    pub fn parent(&self) -> &[(Name, Key)] {
        match self {
            End::Module(path) => &path[..path.len() - 1],
            End::Resource(address) => &address.module,
        }
    }
}

impl Move {
    /// The broadest move that takes one address to the other.
    fn between(from: &Address, to: &Address) -> Move {
        let mut calls = from.module.iter().zip(&to.module);
        if let Some(depth) = calls.position(|(old, new)| old != new)
            && from.module[depth + 1..] == to.module[depth + 1..]
            && (&from.resource, &from.key) == (&to.resource, &to.key)
        {
            let is_whole = from.module[depth].1 == to.module[depth].1;
            let end = |address: &Address| {
                let mut path = address.module[..=depth].to_vec();
                if is_whole {
                    path[depth].1 = Key::None;
                }
                End::Module(path)
            };
            return Move { from: end(from), to: end(to), is_whole };
        }
        if from.key != to.key {
            return Move::of_instance(from, to);
        }
        let end = |address: &Address| End::Resource(Address { key: Key::None, ..address.clone() });
        Move { from: end(from), to: end(to), is_whole: true }
    }

    fn of_instance(from: &Address, to: &Address) -> Move {
        Move { from: End::Resource(from.clone()), to: End::Resource(to.clone()), is_whole: false }
    }

    fn reversed(&self) -> Move {
        Move { from: self.to.clone(), to: self.from.clone(), is_whole: self.is_whole }
    }

    /// Where it takes an address, if it is about that one.
    fn apply(&self, address: &Address) -> Option<Address> {
        let key = |own: &Key, from: &Key, to: &Key| match self.is_whole {
            true => Some(own.clone()),
            false => (own == from).then(|| to.clone()),
        };
        match (&self.from, &self.to) {
            (End::Resource(from), End::Resource(to)) => {
                if address.module != from.module || address.resource != from.resource {
                    return None;
                }
                let key = key(&address.key, &from.key, &to.key)?;
                Some(Address { key, ..to.clone() })
            }
            (End::Module(from), End::Module(to)) => {
                let depth = from.len() - 1;
                let (name, own) = address.module.get(depth)?;
                if address.module[..depth] != from[..depth] || *name != from[depth].0 {
                    return None;
                }
                let mut moved = address.clone();
                moved.module[depth] =
                    (to[depth].0.clone(), key(own, &from[depth].1, &to[depth].1)?);
                Some(moved)
            }
            _ => None,
        }
    }
}

impl Model<'_> {
    /// The objects of the catalog's types that seem to be renamed, by their old instances.
    pub fn renames(&self) -> &BTreeMap<InstanceId, Rename> {
        self.renames.get_or_init(|| {
            let Some(changes) = self.facts.changes() else { return BTreeMap::new() };
            let types = self.types.iter();
            let all = types.flat_map(|(name, entry)| self.renames_of(changes, name, entry));
            all.map(|rename| (rename.from, rename)).collect()
        })
    }

    fn renames_of(&self, changes: &dyn Changes, type_name: &str, entry: &Type) -> Vec<Rename> {
        let mut created = changes.created(type_name);
        if created.is_empty() {
            return Vec::new();
        }
        let mut deleted = self.facts.instances(type_name);
        deleted.retain(|&it| {
            self.change(it)
                .is_some_and(|it| it.action == Action::Delete && it.reason != Reason::Deposed)
        });
        let by_name = same_names(changes, entry, &deleted, &created);
        deleted.retain(|&old| by_name.iter().all(|&(from, _)| from != old));
        created.retain(|&new| by_name.iter().all(|&(_, to)| to != new));
        let mut by_arguments = Vec::new();
        if deleted.len() * created.len() <= MOST_PAIRS {
            for &old in &deleted {
                let alike = created.iter().filter(|&&new| changes.could_move(old, new));
                by_arguments.extend(alike.map(|&new| (old, new)));
            }
        }
        let mut renames = self.choose(&by_name, Likeness::Name);
        renames.extend(self.choose(&by_arguments, Likeness::Arguments));
        renames
    }

    /// One new instance for each old one. Among several, one with the same key is preferred.
    fn choose(&self, pairs: &[(InstanceId, InstanceId)], likeness: Likeness) -> Vec<Rename> {
        let mut partners: FxHashMap<InstanceId, usize> = FxHashMap::default();
        for instance in pairs.iter().flat_map(|&(old, new)| [old, new]) {
            *partners.entry(instance).or_default() += 1;
        }
        let mut pairs = pairs.to_vec();
        pairs.sort_by_key(|&(old, new)| self.address(old).key != self.address(new).key);
        let mut taken = FxHashSet::default();
        let mut renames = Vec::new();
        for (from, to) in pairs {
            // Two unknown keys look alike, and no `moved` block can name them.
            if !taken.contains(&from)
                && !taken.contains(&to)
                && self.address(from) != self.address(to)
            {
                taken.extend([from, to]);
                let is_only = partners[&from] == 1 && partners[&to] == 1;
                renames.push(Rename { from, to, likeness, is_only });
            }
        }
        renames
    }

    /// The `moved` block for a rename: of a whole call or block, if that would do no harm.
    pub fn move_for(&self, rename: &Rename) -> Move {
        let (from, to) = (self.address(rename.from), self.address(rename.to));
        let broad = Move::between(&from, &to);
        let back = broad.reversed();
        // Terraform refuses to move what is still declared.
        let is_declared = broad.is_whole
            && match &broad.from {
                End::Module(path) => {
                    self.source.tree.descend(path.iter().map(|(call, _)| call.as_str())).is_some()
                }
                End::Resource(address) => self.source.tree.find(address).is_some(),
            };
        let goes_along = |instance: InstanceId| {
            let address = self.address(instance);
            let Some(destination) = broad.apply(&address) else {
                return back.apply(&address).is_none();
            };
            let own = self.renames().get(&instance).filter(|own| own.is_only);
            self.action(instance) == Some(Action::Delete)
                && own.is_none_or(|own| *self.address(own.to) == destination)
        };
        if !is_declared && self.stored_objects().all(goes_along) {
            broad
        } else {
            Move::of_instance(&from, &to)
        }
    }
}

/// The deleted and the created instances that have one unique name, in one place.
fn same_names(
    changes: &dyn Changes,
    entry: &Type,
    deleted: &[InstanceId],
    created: &[InstanceId],
) -> Vec<(InstanceId, InstanceId)> {
    let (Some(unique), Some(name)) = (&entry.unique, entry.path(Field::Name)) else {
        return Vec::new();
    };
    let mut by_name: FxHashMap<u64, Vec<InstanceId>> = FxHashMap::default();
    for &new in created {
        let value = changes.after(new, name);
        if !is_unset(&value) {
            by_name.entry(value.fingerprint()).or_default().push(new);
        }
    }
    let mut pairs = Vec::new();
    for &old in deleted {
        for &new in by_name.get(&changes.before(old, name).fingerprint()).into_iter().flatten() {
            let is_shared =
                |path: &str| is_same_setting(&changes.before(old, path), &changes.after(new, path));
            if unique.scope().into_iter().all(is_shared) && changes.share_provider(old, new) {
                pairs.push((old, new));
            }
        }
    }
    pairs
}
