//! One of the two configurations of an edit, with its instances.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};

use rustc_hash::FxHashMap;

use crate::address::{Address, Key, Mode};
use crate::config::{Inputs, Item, Kind, Tree, UnitId};
use crate::eval::{Environment, Evaluator, Guard, InstanceId, Value};
use crate::gap::Gap;
use crate::graph::{Node, Ordering};
use crate::model::Source;
use crate::syntax::Expr;

/// What Terraform reads itself, and never shows to the provider.
const META_ARGUMENTS: [&str; 7] =
    ["connection", "count", "depends_on", "for_each", "lifecycle", "provider", "provisioner"];

/// How a block gets its instances.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Repeat {
    Once,
    Count,
    ForEach,
}

impl Repeat {
    fn of(item: &Item) -> Self {
        match (item.declaration.expr("count"), item.declaration.expr("for_each")) {
            (Some(_), _) => Self::Count,
            (_, Some(_)) => Self::ForEach,
            _ => Self::Once,
        }
    }
}

pub(crate) struct Side<'a> {
    source: &'a Source<'a>,
    pub(super) inputs: &'a Inputs,
    evaluator: RefCell<Evaluator<'a>>,
    /// The managed resource blocks, by type.
    pub(super) blocks: FxHashMap<&'a str, Vec<Node>>,
}

impl<'a> Side<'a> {
    pub fn new(source: &'a Source<'a>, environment: Environment<'a>) -> Self {
        let mut blocks: FxHashMap<&str, Vec<Node>> = FxHashMap::default();
        for (unit, module) in source.tree.units.iter().map(|unit| &unit.module).enumerate() {
            for (position, item) in module.of_kind(Kind::Resource(Mode::Managed)) {
                blocks.entry(&item.type_name).or_default().push((unit, position));
            }
        }
        let evaluator = RefCell::new(Evaluator::new(source.tree, environment));
        Self { source, inputs: environment.inputs, evaluator, blocks }
    }

    pub(super) fn tree(&self) -> &'a Tree {
        self.source.tree
    }

    pub(super) fn ordering(&self) -> &'a Ordering<'a> {
        self.source.ordering()
    }

    pub(super) fn instances_of(&self, (unit, item): Node) -> Vec<InstanceId> {
        self.evaluator.borrow_mut().instances_of(unit, item)
    }

    pub(super) fn instances(&self, type_name: &str) -> Vec<InstanceId> {
        let blocks = self.blocks.get(type_name).into_iter().flatten();
        blocks.flat_map(|&node| self.instances_of(node)).collect()
    }

    pub(super) fn address(&self, instance: InstanceId) -> Address {
        self.evaluator.borrow().address(instance)
    }

    pub(super) fn node(&self, instance: InstanceId) -> Node {
        self.evaluator.borrow().node(instance)
    }

    pub(super) fn item(&self, instance: InstanceId) -> &'a Item {
        let (unit, item) = self.node(instance);
        self.tree().item(unit, item)
    }

    /// The alias of the provider configuration that manages an instance. The default has none.
    pub(super) fn provider(&self, instance: InstanceId) -> &'a str {
        let block = self.tree().provider(self.node(instance).0, self.item(instance));
        block.map_or("", |(unit, item)| &self.tree().item(unit, item).name)
    }

    /// The unit of a module instance, by the number that its unread outputs carry.
    pub(super) fn unit_of_scope(&self, scope: usize) -> Option<UnitId> {
        self.evaluator.borrow().scopes.get(scope).map(|scope| scope.unit)
    }

    pub(super) fn guard(&self, instance: InstanceId) -> Guard {
        self.evaluator.borrow().instances[instance.0].guard.clone()
    }

    pub(super) fn value(&self, instance: InstanceId, path: &str) -> Value {
        self.evaluator.borrow_mut().argument(instance, path)
    }

    pub(super) fn values(&self, (unit, item): Node) -> Vec<Value> {
        self.evaluator.borrow_mut().values_of(unit, item)
    }

    /// The paths that evaluation has given to `file()` and its kin so far.
    pub(super) fn files_asked_for(&self) -> BTreeSet<PathBuf> {
        self.evaluator.borrow().files_asked_for.clone()
    }

    pub(super) fn file_text(&self, path: &Path) -> Result<String, io::ErrorKind> {
        self.evaluator.borrow().file_text(path).map_err(|error| error.kind())
    }

    pub(super) fn evaluate(&self, instance: InstanceId, expr: &Expr) -> Value {
        self.evaluator.borrow_mut().within(instance, expr)
    }

    /// For each call above an instance, and then for its own block.
    pub(super) fn repeats(&self, instance: InstanceId) -> Vec<Repeat> {
        let calls = self.tree().calls(self.node(instance).0);
        calls.into_iter().chain([self.item(instance)]).map(Repeat::of).collect()
    }

    /// Whether it stands for any number of instances, because a key of its address is unknown.
    pub(super) fn is_stand_in(&self, instance: InstanceId) -> bool {
        let Address { module, key, .. } = self.address(instance);
        let keys = module.into_iter().map(|(_, key)| key).chain([key]);
        keys.zip(self.repeats(instance))
            .any(|(key, repeat)| key == Key::None && repeat != Repeat::Once)
    }

    /// The limits that evaluation ran into.
    pub(super) fn take_gaps(&self) -> Vec<Gap> {
        std::mem::take(&mut self.evaluator.borrow_mut().gaps)
    }
}

/// The names of the arguments and nested blocks that an item gives its provider or its module.
pub(super) fn arguments(item: &Item) -> BTreeSet<&str> {
    let mut names = BTreeSet::new();
    for body in item.declaration.layers().map(|layer| &layer.block.body) {
        names.extend(body.attributes.iter().map(|attribute| attribute.name.as_str()));
        names.extend(body.blocks.iter().map(|block| block.produces()));
    }
    names.retain(|name| !name.is_empty() && !META_ARGUMENTS.contains(name));
    names
}

/// The unit in `to` that the same calls lead to as to a unit of `from`.
pub(super) fn same_unit(from: &Tree, unit: UnitId, to: &Tree) -> Option<UnitId> {
    to.descend(from.calls(unit).iter().map(|call| call.name.as_str()))
}

/// The declaration in `to` that has the address of one in `from`.
pub(super) fn same_node(from: &Tree, (unit, item): Node, to: &Tree) -> Option<Node> {
    let (item, unit) = (from.item(unit, item), same_unit(from, unit, to)?);
    Some((unit, to.units[unit].module.find(item.kind, &item.type_name, &item.name)?))
}
