//! Where in the user's own code an instance is.

use super::{Evidence, InstanceId, Model};
use crate::config::{ItemId, Kind, Module, Origin, Target};
use crate::graph::Node;
use crate::source::{Location, Name};

impl Model<'_> {
    /// The argument at `path`, or the block's first line. For code that is not the user's, it is
    /// their `module` block, and there the argument that feeds this one.
    pub fn site(&self, instance: InstanceId, path: Option<&str>) -> Option<Location> {
        let tree = self.source.tree;
        let is_foreign = |(unit, _): Node| tree.units[unit].origin != Origin::Local;
        let ((unit, item), argument) = self.feeding_argument(instance, path, is_foreign)?;
        let declaration = &tree.item(unit, item).declaration;
        argument.map_or_else(|| declaration.header(), |path| declaration.locate(&path))
    }

    /// Climbs from an instance's block to the calls above it, for as long as `leaves` says so.
    /// Gives the block that it stops at, and there the argument that feeds the one at `path`.
    pub fn feeding_argument(
        &self,
        instance: InstanceId,
        path: Option<&str>,
        leaves: impl Fn(Node) -> bool,
    ) -> Option<(Node, Option<Name>)> {
        let tree = self.source.tree;
        let mut node = self.node(instance)?;
        let mut arguments: Vec<Name> = path.iter().map(|&path| path.into()).collect();
        let last_step = path.and_then(|path| path.rsplit('.').next());
        let hint = last_step.unwrap_or(&tree.item(node.0, node.1).name);
        while leaves(node)
            && let Some(call) = tree.units[node.0].caller
        {
            let own: Vec<&str> = arguments.iter().filter_map(|it| it.split('.').next()).collect();
            let mut found = self.passed_variables(node, call, &own);
            if found.is_empty() {
                found = self.passed_variables(node, call, &["for_each", "count"]);
                found.retain(|name| path.is_some() || name.contains(hint));
            }
            // In `var.create ? x : var.given`, the value comes after the switch.
            found.reverse();
            found.sort_by_key(|name| (!name.contains(hint), name.starts_with("create")));
            (arguments, node) = (found, call);
        }
        Some((node, arguments.into_iter().next()))
    }

    /// The variables that some arguments of a block mention, and that the call above it sets.
    fn passed_variables(&self, (unit, item): Node, call: Node, arguments: &[&str]) -> Vec<Name> {
        let tree = self.source.tree;
        let (module, call) = (&tree.units[unit].module, &tree.item(call.0, call.1).declaration);
        let mut names = Vec::new();
        for target in mentions(module, item, arguments) {
            if let Target::Item(id) = target
                && module.items[*id].kind == Kind::Variable
                && call.attribute(&module.items[*id].name).is_some()
            {
                names.push(module.items[*id].name.clone());
            }
        }
        names
    }

    /// Adds the assumption that an outline is right, if some arguments take a value from one.
    pub(super) fn resting_on_outlines(
        &self,
        evidence: Evidence,
        instance: InstanceId,
        arguments: &[&str],
    ) -> Evidence {
        let tree = self.source.tree;
        let Some((unit, item)) = self.node(instance) else { return evidence };
        // A stored value is real, whatever its source is.
        let is_stored = self.is_stored();
        if is_stored || tree.units[unit].origin != Origin::Local {
            return evidence;
        }
        for target in mentions(&tree.units[unit].module, item, arguments) {
            if let Target::Output(call, _) = target
                && tree.units[tree.units[unit].children[call]].origin == Origin::Outline
            {
                return evidence.on_outline_of(tree.item(unit, *call));
            }
        }
        evidence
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
