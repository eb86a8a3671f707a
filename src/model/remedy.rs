//! Finds the block in which a cure belongs. `fix` turns that into an edit.

use std::collections::BTreeMap;

use super::{InstanceId, Model, Truth};
use crate::config::{Item, Kind, Layer, Origin, UnitId};
use crate::graph::Node;
use crate::source::Name;
use crate::syntax::Expr;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Edit {
    DependsOn(Vec<String>),
    SetTrue(Name),
}

/// A change to one block of the user's.
#[derive(Clone, Debug)]
pub(crate) struct Remedy {
    pub block: Layer,
    pub edit: Edit,
    /// Why this changes more than order, if it does.
    pub caution: Option<String>,
}

/// The change that cures a finding: in words, and where it is mechanical as remedies.
#[derive(Clone, Debug, Default)]
pub(crate) struct Cure {
    pub advice: String,
    pub remedies: Vec<Remedy>,
}

impl From<String> for Cure {
    fn from(advice: String) -> Self {
        Self { advice, remedies: Vec::new() }
    }
}

impl Model<'_> {
    fn item(&self, (unit, item): Node) -> &Item {
        self.source.tree.item(unit, item)
    }

    fn is_editable(&self, unit: UnitId) -> bool {
        self.source.tree.units[unit].origin == Origin::Local
    }

    /// A block as a reader would look for it.
    fn describe(&self, node: Node) -> String {
        let item = self.item(node);
        let label = if item.kind == Kind::Output {
            format!("output \"{}\"", item.name)
        } else {
            item.label()
        };
        let calls: Vec<String> =
            self.source.tree.calls(node.0).into_iter().map(Item::label).collect();
        if calls.is_empty() { label } else { format!("{label} in {}", calls.join(".")) }
    }

    /// How to make `user` depend on each of `targets`. `exported` is what the user gets from the
    /// targets' module, such as the role.
    pub fn ordering_cure(
        &self,
        user: InstanceId,
        targets: &[InstanceId],
        exported: Option<InstanceId>,
    ) -> Cure {
        let names = || {
            let names: std::collections::BTreeSet<String> =
                targets.iter().map(|&target| self.address(target).block().to_string()).collect();
            names.into_iter().collect::<Vec<_>>().join(", ")
        };
        let nodes: Option<Vec<Node>> = targets.iter().map(|&target| self.node(target)).collect();
        let (Some(from), Some(nodes)) = (self.node(user), nodes) else {
            let user = self.address(user).block();
            return format!(
                "Delete {user} first, in an apply of its own. Or, before removing anything, make it depend \
                on {} and apply that.",
                names()
            )
            .into();
        };
        let ordering = self.source.ordering();
        if nodes.iter().any(|&node| ordering.depends(node, from) == Truth::Yes) {
            return format!(
                "{} itself depends on this resource, so `depends_on` would make a cycle. Move the part \
                that refers to this resource into a separate one, then depend on the rest.",
                names()
            )
            .into();
        }
        let mut edits: BTreeMap<Node, (Vec<String>, bool)> = BTreeMap::new();
        for &to in &nodes {
            let Some((block, reference)) =
                self.placement(from, to, exported.and_then(|it| self.node(it)))
            else {
                return self.cure_across_modules(from, to, &names(), exported).into();
            };
            let (references, spreads) = edits.entry(block).or_default();
            references.extend((!references.contains(&reference)).then_some(reference));
            *spreads |= self.spreads(block, to);
        }
        let mut cure = Cure::default();
        for (block, (references, spreads)) in edits {
            let list = references.join(", ");
            let has_list = self
                .item(block)
                .declaration
                .expr("depends_on")
                .is_some_and(|list| !list.elements().is_empty());
            let change = if has_list {
                format!("`{list}` to the `depends_on` of")
            } else {
                format!("`depends_on = [{list}]` to")
            };
            let caution = spreads
                .then(|| format!("this spreads `create_before_destroy` to {list}, which changes how it is replaced"));
            let warning = caution
                .as_ref()
                .map(|caution| format!(" Mind that {caution}."))
                .unwrap_or_default();
            cure.advice += &format!(
                "{}Add {change} {}.{warning}",
                if cure.advice.is_empty() { "" } else { " " },
                self.describe(block)
            );
            cure.remedies.push(Remedy {
                block: self.item(block).declaration.base.clone(),
                edit: Edit::DependsOn(references),
                caution,
            });
        }
        cure
    }

    /// The block to give a `depends_on`, and what that must name, so that `from` depends on `to`.
    fn placement(&self, from: Node, to: Node, exported: Option<Node>) -> Option<(Node, String)> {
        let (tree, ordering) = (self.source.tree, self.source.ordering());
        // What names `to` from a unit above it: the block itself, or the call that holds it.
        let reference_in = |unit: UnitId, block: Node| {
            let (owner, item) =
                std::iter::successors(Some(to), |&(unit, _)| tree.units[unit].caller)
                    .find(|node| node.0 == unit)?;
            let is_cycle = tree.units[owner]
                .children
                .get(&item)
                .is_some_and(|&child| ordering.module_may_depend(child, block));
            (self.is_editable(unit) && !is_cycle).then(|| (block, tree.item(owner, item).label()))
        };
        // `depends_on` on a module call defers its data sources, which forces replacements. The
        // output through which the user already depends on that module has no such cost.
        let on_output = |unit: UnitId| {
            let outputs = tree.units[unit].module.of_kind(Kind::Output).map(|(id, _)| (unit, id));
            let is_between = |&output: &Node| {
                ordering.depends(from, output) == Truth::Yes
                    && exported
                        .is_some_and(|exported| ordering.depends(output, exported) == Truth::Yes)
                    && ordering.depends(to, output) == Truth::No
            };
            let shortest = outputs
                .filter(is_between)
                .min_by_key(|&output| ordering.chain(from, output).map(|chain| chain.len()))?;
            reference_in(unit, shortest)
        };
        let mut apart = tree
            .ancestry(to.0)
            .take_while(|&unit| !tree.ancestry(from.0).any(|shared| shared == unit));
        apart.find_map(on_output).or_else(|| reference_in(from.0, from))
    }

    fn cure_across_modules(
        &self,
        from: Node,
        to: Node,
        targets: &str,
        exported: Option<InstanceId>,
    ) -> String {
        let (tree, ordering) = (self.source.tree, self.source.ordering());
        let receiver =
            self.describe(tree.user_call(from.0).or(tree.units[from.0].caller).unwrap_or(from));
        let holder = tree
            .ancestry(to.0)
            .take_while(|&unit| !tree.ancestry(from.0).any(|shared| shared == unit))
            .last();
        let label = self.item(from).label();
        if let Some(call) = holder
            .filter(|&unit| ordering.module_may_depend(unit, from))
            .and_then(|unit| tree.units[unit].caller)
        {
            let holder = self.describe(call);
            return format!(
                "In an argument of {receiver} that reaches {label}, use an output of {holder} that waits for \
                 {targets}, and for nothing that \
                 depends on {receiver}. `depends_on` on all of {holder} would make a cycle."
            );
        }
        let is_referred_to = |&it: &InstanceId| {
            self.node(it).is_some_and(|node| ordering.depends(from, node) == Truth::Yes)
        };
        let value = exported.filter(is_referred_to).map_or_else(
            || format!("a value that reaches {label}"),
            |it| format!("what refers to {}", self.address(it).block()),
        );
        let wait = if holder.is_some() {
            format!("the module that holds {targets}")
        } else {
            targets.to_owned()
        };
        format!(
            "In the arguments of {receiver}, pass {value} through a `terraform_data` that has `depends_on` on {wait}. \
             Read its `input`: its \
             `output` is unknown at first, which can force a replacement. So can `depends_on` on the module call, \
             which defers its data sources."
        )
    }

    /// Whether a new edge would pass `create_before_destroy` on, in any call of the block's module.
    fn spreads(&self, block: Node, to: Node) -> bool {
        let (units, ordering) = (&self.source.tree.units, self.source.ordering());
        let spreads = |block, to| ordering.creates_first(block) && !ordering.creates_first(to);
        let mut calls = (0..units.len())
            .filter(|&unit| std::sync::Arc::ptr_eq(&units[unit].module, &units[block.0].module));
        // `depends_on` on a module reaches more than `to`, so any flag on the block spreads.
        calls.any(|unit| {
            if block.0 == to.0 {
                spreads((unit, block.1), (unit, to.1))
            } else {
                ordering.creates_first((unit, block.1))
            }
        })
    }

    /// The block and argument that decide a flag, through the variables that merely pass it down.
    fn flag_origin(&self, instance: InstanceId, flag: &str) -> Option<(Node, Name)> {
        let (mut node, mut name) = (self.node(instance)?, Name::from(flag));
        loop {
            let passed = self.item(node).declaration.expr(&name).and_then(|expr| match expr {
                Expr::MadeOf(references) if references.len() == 1 => references.first(),
                expr => Some(expr),
            });
            match (
                passed
                    .filter(|it| matches!(it, Expr::Traversal(it) if it.steps.len() == 1))
                    .map(Expr::names)
                    .as_deref(),
                self.source.tree.units[node.0].caller,
            ) {
                (Some(["var", variable]), Some(call)) => (node, name) = (call, (*variable).into()),
                _ => return Some((node, name)),
            }
        }
    }

    /// Whether the configuration already turns on a flag that the stored object lacks.
    pub fn is_unapplied(&self, instance: InstanceId, flag: &str) -> bool {
        let Some(stored) = self.facts.stored() else { return false };
        let written = self
            .flag_origin(instance, flag)
            .and_then(|(node, name)| self.item(node).declaration.expr(&name));
        let is_written =
            |expr: &Expr| matches!(expr, Expr::Bool(true)) || expr.as_str() == Some("true");
        self.value(instance, flag).to_bool() != Some(true)
            && (written.is_some_and(is_written)
                || stored.planned_value(instance, flag).to_bool() == Some(true))
    }

    /// How to turn on a flag. `caution` says what else that changes.
    pub fn flag_cure(&self, instance: InstanceId, flag: &str, caution: &str) -> Cure {
        const APPLY_FIRST: &str =
            "and apply that before the destroy: a delete sees only the stored value.";
        if self.is_unapplied(instance, flag) {
            return format!(
                "`{flag} = true` is in the configuration, but not yet applied. Apply it first, on its own: \
                a delete sees only the stored value."
            )
            .into();
        }
        let Some((node, name)) = self.flag_origin(instance, flag) else {
            return format!("Put the block back with `{flag} = true`, {APPLY_FIRST}").into();
        };
        let declaration = &self.item(node).declaration;
        let is_literal = declaration
            .expr(&name)
            .is_none_or(|expr| matches!(expr, Expr::Bool(_) | Expr::String(_) | Expr::Null));
        if !is_literal || !self.is_editable(node.0) {
            return format!("Make `{name}` true for {}, {APPLY_FIRST}", self.describe(node)).into();
        }
        let is_overridden = !std::ptr::eq(declaration.layer_of(&name), &declaration.base);
        let advice = format!("Set `{name} = true` on {}, {APPLY_FIRST}", self.describe(node));
        let remedy = Remedy {
            block: declaration.base.clone(),
            edit: Edit::SetTrue(name),
            caution: Some(caution.to_owned()),
        };
        Cure { advice, remedies: Vec::from_iter((!is_overridden).then_some(remedy)) }
    }
}
