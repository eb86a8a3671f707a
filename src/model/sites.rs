//! Where in the user's own code an instance is.

use std::path::Path;

use super::{Basis, InstanceId, Model};
use crate::config::{Item, ItemId, Kind, Module, Origin, Suppressed, Target};
use crate::files::relative;
use crate::graph::Node;
use crate::source::{Location, Name};

impl Model<'_> {
    /// The argument at `path`, or the block's first line. For code that is not the user's, it is
    /// their `module` block, and there the argument that feeds this one.
    pub fn site(&self, instance: InstanceId, path: Option<&str>) -> Option<Location> {
        let tree = self.source.tree;
        let (mut unit, mut item) = self.node(instance)?;
        let mut arguments: Vec<Name> = path.iter().map(|&path| path.into()).collect();
        let hint =
            path.and_then(|path| path.rsplit('.').next()).unwrap_or(&tree.item(unit, item).name);
        while let Some(caller) =
            tree.units[unit].caller.filter(|_| tree.units[unit].origin != Origin::Local)
        {
            let module = &tree.units[unit].module;
            let variables = |arguments: &[&str]| {
                let variables =
                    mentions(module, item, arguments).filter_map(|target| match target {
                        Target::Item(id) if module.items[*id].kind == Kind::Variable => {
                            Some(module.items[*id].name.clone())
                        }
                        _ => None,
                    });
                variables
                    .filter(|name| {
                        tree.item(caller.0, caller.1).declaration.attribute(name).is_some()
                    })
                    .collect::<Vec<_>>()
            };
            let mut found = variables(
                &arguments.iter().filter_map(|path| path.split('.').next()).collect::<Vec<_>>(),
            );
            if found.is_empty() {
                found = variables(&["for_each", "count"]);
                found.retain(|name| path.is_some() || name.contains(hint));
            }
            // In `var.create ? x : var.given`, the value comes after the switch.
            found.reverse();
            found.sort_by_key(|name| (!name.contains(hint), name.starts_with("create")));
            (arguments, (unit, item)) = (found, caller);
        }
        let declaration = &tree.item(unit, item).declaration;
        arguments.first().map_or_else(|| declaration.header(), |path| declaration.locate(path))
    }

    /// Adds the assumption that an outline is right, if some arguments take a value from one.
    pub(super) fn resting_on_outlines(
        &self,
        basis: Basis,
        instance: InstanceId,
        arguments: &[&str],
    ) -> Basis {
        let tree = self.source.tree;
        let Some((unit, item)) = self.node(instance).filter(|_| !self.is_real()) else {
            return basis;
        };
        let is_outline =
            |call: &ItemId| tree.units[tree.units[unit].children[call]].origin == Origin::Outline;
        let mut calls = mentions(&tree.units[unit].module, item, arguments).filter_map(|target| {
            if let Target::Output(call, _) = target { Some(*call) } else { None }
        });
        match calls.find(|call| tree.units[unit].origin == Origin::Local && is_outline(call)) {
            Some(call) => {
                basis.assuming(format!("{} matches its outline", tree.item(unit, call).label()))
            }
            None => basis,
        }
    }

    /// Where a block is declared, in a form that moving lines or files does not change.
    pub fn declaring_place(&self, instance: InstanceId, base: &Path) -> Option<String> {
        let tree = self.source.tree;
        let (unit, item) =
            self.node(instance).filter(|_| !tree.units[0].module.files.is_empty())?;
        let owner = tree.user_call(unit).map_or(unit, |(owner, _)| owner);
        let inner = tree
            .calls(unit)
            .into_iter()
            .skip(tree.calls(owner).len())
            .chain([tree.item(unit, item)]);
        let labels: Vec<String> = inner.map(Item::label).collect();
        Some(format!("{}:{}", relative(&tree.units[owner].module.dir, base), labels.join(".")))
    }

    /// The comments that suppress a rule on an instance's block, the calls above it, or their files.
    pub fn suppressions(&self, instance: InstanceId, rule: &str) -> Vec<&Suppressed> {
        let tree = self.source.tree;
        let calls =
            |node: Node| std::iter::successors(Some(node), |&(unit, _)| tree.units[unit].caller);
        // A block that is gone may still be inside a module that is there.
        let address = self.address(instance);
        let enclosing = || {
            (1..=address.module.len()).rev().find_map(|depth| {
                tree.units[tree.descend(address.module[..depth].iter().map(|it| it.0.as_str()))?]
                    .caller
            })
        };
        let comments = |(unit, item): Node| {
            let layers = tree.item(unit, item).declaration.layers();
            layers.flat_map(move |layer| tree.units[unit].module.suppressions.on(layer, rule))
        };
        self.node(instance)
            .or_else(enclosing)
            .into_iter()
            .flat_map(calls)
            .flat_map(comments)
            .collect()
    }
}

/// What some arguments of an item mention, also through locals.
fn mentions<'m>(
    module: &'m Module,
    item: ItemId,
    arguments: &[&str],
) -> impl Iterator<Item = &'m Target> + use<'m> {
    let mut seen = rustc_hash::FxHashSet::default();
    let own =
        module.items[item].references.iter().filter(|it| arguments.contains(&it.argument.as_str()));
    let mut pending: std::collections::VecDeque<_> = own.collect();
    std::iter::from_fn(move || {
        let target = &pending.pop_front()?.target;
        if let Target::Item(id) = *target
            && module.items[id].kind == Kind::Local
            && seen.insert(id)
        {
            pending.extend(&module.items[id].references);
        }
        Some(target)
    })
}
