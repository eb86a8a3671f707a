//! What `moved`, `removed` and `import` blocks say of an address.
//! <https://developer.hashicorp.com/terraform/language/modules/develop/refactoring>

use rustc_hash::FxHashSet;

use crate::address::{Address, Key, Mode, ResourceName};
use crate::config::{Kind, Layer, Tree, UnitId};
use crate::source::{Location, Name};
use crate::syntax::{Expr, Step};

/// A module call, which has no type, or a resource, and the key after it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Segment {
    type_name: Name,
    name: Name,
    key: Key,
}

impl Segment {
    fn is_block(&self, other: &Segment) -> bool {
        self.type_name == other.type_name && self.name == other.name
    }
}

/// An address as a block in some module writes it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Endpoint {
    /// The calls that lead to that module. The block applies in each of its instances.
    calls: Vec<Name>,
    segments: Vec<Segment>,
    /// A key is computed, as only that of an `import` may be.
    has_unknown_key: bool,
}

impl Endpoint {
    fn read(calls: &[Name], expr: &Expr) -> Option<Self> {
        let Expr::Traversal(traversal) = expr else { return None };
        let Expr::Variable(first) = &traversal.base else { return None };
        let mut endpoint =
            Self { calls: calls.to_vec(), segments: Vec::new(), has_unknown_key: false };
        let mut type_name = Some(first);
        for step in &traversal.steps {
            match (step, type_name.take()) {
                (Step::Attribute(name), None) => type_name = Some(name),
                (Step::Attribute(name), Some(word)) => {
                    let type_name = if word == "module" { Name::default() } else { word.clone() };
                    endpoint.segments.push(Segment {
                        type_name,
                        name: name.clone(),
                        key: Key::None,
                    });
                }
                (Step::Index(Expr::Number(index)), None) => {
                    endpoint.segments.last_mut()?.key = Key::Index(*index as u64);
                }
                (Step::Index(Expr::String(name)), None) => {
                    endpoint.segments.last_mut()?.key = Key::Name((**name).into());
                }
                (Step::Index(_), None) => endpoint.has_unknown_key = true,
                _ => return None,
            }
        }
        type_name.is_none().then_some(endpoint)
    }

    /// The part of an address that this names, if it does so with keys left aside.
    fn blocks_in<'s>(&self, address: &'s [Segment]) -> Option<&'s [Segment]> {
        let (calls, rest) = address.split_at_checked(self.calls.len())?;
        let named = rest.get(..self.segments.len())?;
        let is_inside = calls
            .iter()
            .zip(&self.calls)
            .all(|(it, call)| it.type_name.is_empty() && it.name == call);
        let is_named = named.iter().zip(&self.segments).all(|(it, own)| it.is_block(own));
        (is_inside && is_named).then_some(named)
    }

    fn last_key(&self) -> &Key {
        self.segments.last().map_or(&Key::None, |segment| &segment.key)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Moved {
    from: Endpoint,
    to: Endpoint,
}

impl Moved {
    fn apply(&self, address: &[Segment]) -> Option<Vec<Segment>> {
        let named = self.from.blocks_in(address)?;
        let (last, leading) = named.split_last()?;
        // With no key on either side, the whole block moves and each instance keeps its key.
        let is_whole = [&self.from, &self.to].iter().all(|end| *end.last_key() == Key::None);
        let has_keys = leading.iter().zip(&self.from.segments).all(|(it, own)| it.key == own.key)
            && (is_whole || last.key == *self.from.last_key());
        if !has_keys {
            return None;
        }
        let start = self.from.calls.len();
        let mut moved = [&address[..start], &self.to.segments].concat();
        if is_whole {
            moved.last_mut()?.key = last.key.clone();
        }
        moved.extend_from_slice(&address[start + named.len()..]);
        Some(moved)
    }
}

/// What a `removed` block does with the objects that it names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Removal {
    Destroys,
    Forgets,
    /// It has no `destroy`. Terraform then destroys them, and OpenTofu forgets them.
    Unstated,
}

struct Removed {
    from: Endpoint,
    removal: Removal,
    location: Option<Location>,
}

/// The blocks of a whole tree.
#[derive(Default)]
pub(super) struct Refactorings {
    moves: Vec<Moved>,
    /// The resources at either end of any `moved` block, also of one that has been applied.
    named: Vec<Endpoint>,
    removals: Vec<Removed>,
    imports: Vec<Endpoint>,
}

impl Refactorings {
    /// Those of `after`, without the moves that applying `before` has already made.
    pub fn between(before: &Tree, after: &Tree) -> Self {
        let made: FxHashSet<Moved> = Self::of(before).moves.into_iter().collect();
        let mut new = Self::of(after);
        let ends = new.moves.iter().flat_map(|moved| [&moved.from, &moved.to]);
        let is_resource =
            |end: &&Endpoint| end.segments.last().is_some_and(|it| !it.type_name.is_empty());
        new.named = ends.filter(is_resource).cloned().collect();
        new.moves.retain(|moved| !made.contains(moved));
        // What leaves a module does so before the module itself moves.
        new.moves.sort_by_key(|it| std::cmp::Reverse(it.from.calls.len() + it.from.segments.len()));
        new
    }

    fn of(tree: &Tree) -> Self {
        let mut all = Self::default();
        for (unit, module) in tree.units.iter().map(|unit| &unit.module).enumerate() {
            for layer in &module.refactorings {
                all.add(tree, unit, layer);
            }
            for (_, import) in module.of_kind(Kind::Import) {
                all.imports.extend(endpoint(tree, unit, &import.declaration.base, "to"));
            }
        }
        all
    }

    fn add(&mut self, tree: &Tree, unit: UnitId, layer: &Layer) {
        let Some(from) = endpoint(tree, unit, layer, "from") else { return };
        if layer.block.kind == "moved" {
            self.moves.extend(endpoint(tree, unit, layer, "to").map(|to| Moved { from, to }));
            return;
        }
        let destroy =
            layer.block.body.blocks("lifecycle").find_map(|it| it.body.attribute("destroy"));
        let removal = match destroy.map(|flag| &flag.expr) {
            Some(Expr::Bool(true)) => Removal::Destroys,
            Some(Expr::Bool(false)) => Removal::Forgets,
            _ => Removal::Unstated,
        };
        self.removals.push(Removed { from, removal, location: layer.at(layer.block.header) });
    }

    /// Whether every object stays at its address, and none is brought in.
    pub fn is_idle(&self) -> bool {
        self.moves.is_empty() && self.imports.is_empty()
    }

    /// Where an object ends up. Moves chain in any order, and each is made at most once.
    pub fn destination(&self, address: &Address) -> Option<Address> {
        let mut left: Vec<&Moved> = self.moves.iter().collect();
        let mut current = segments(address);
        while let Some((position, next)) =
            left.iter().enumerate().find_map(|(position, it)| Some((position, it.apply(&current)?)))
        {
            left.remove(position);
            current = next;
        }
        let Segment { type_name, name, key } = current.pop()?;
        let destination = Address {
            module: current.into_iter().map(|call| (call.name, call.key)).collect(),
            resource: ResourceName { mode: Mode::Managed, type_name, name },
            key,
        };
        (destination != *address).then_some(destination)
    }

    /// Whether a `moved` block names the address's resource.
    pub fn names(&self, address: &Address) -> bool {
        let address = segments(address);
        self.named.iter().any(|end| end.blocks_in(&address).is_some())
    }

    /// Whether some instance of the address's block is moved.
    pub fn moves_block_of(&self, address: &Address) -> bool {
        let address = segments(address);
        self.moves.iter().any(|moved| moved.from.blocks_in(&address).is_some())
    }

    /// Whether an object of another resource type may be moved to an address.
    pub fn may_retype_to(&self, address: &Address) -> bool {
        let address = segments(address);
        self.moves.iter().any(|Moved { from, to }| {
            let [old, new] = [from, to].map(|end| end.segments.last().map(|it| &it.type_name));
            old != new && to.blocks_in(&address).is_some()
        })
    }

    /// What the `removed` block for an address says, and where it is.
    pub fn removal(&self, address: &Address) -> Option<(Removal, Option<Location>)> {
        let address = segments(address);
        let removed = self.removals.iter().find(|it| it.from.blocks_in(&address).is_some())?;
        Some((removed.removal, removed.location.clone()))
    }

    pub fn may_import(&self, address: &Address) -> bool {
        let address = segments(address);
        self.imports.iter().any(|to| {
            to.blocks_in(&address).is_some_and(|named| to.has_unknown_key || named == to.segments)
        })
    }
}

fn endpoint(tree: &Tree, unit: UnitId, layer: &Layer, argument: &str) -> Option<Endpoint> {
    let calls: Vec<Name> = tree.calls(unit).iter().map(|call| call.name.clone()).collect();
    Endpoint::read(&calls, &layer.block.body.attribute(argument)?.expr)
}

fn segments(Address { module, resource, key }: &Address) -> Vec<Segment> {
    let call = |(name, key): &(Name, Key)| Segment {
        type_name: Name::default(),
        name: name.clone(),
        key: key.clone(),
    };
    let own = Segment {
        type_name: resource.type_name.clone(),
        name: resource.name.clone(),
        key: key.clone(),
    };
    module.iter().map(call).chain([own]).collect()
}
