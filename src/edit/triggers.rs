//! The ways in which one resource's change reaches another without a value that differs:
//! `replace_triggered_by`, and a data source that is read only during the apply.

use super::Edit;
use super::pairing::Partner;
use crate::address::Mode;
use crate::config::{Kind, Target};
use crate::eval::{InstanceId, Value};
use crate::graph::Node;
use crate::model::{Evidence, surest};
use crate::syntax::{Expr, Step, Traversal};

impl Edit<'_> {
    /// The evidence that `replace_triggered_by` fires for a new instance.
    pub(super) fn trigger(&self, new: InstanceId) -> Option<Evidence> {
        let (_, list) = self.after.item(new).declaration.lifecycle("replace_triggered_by")?;
        let mut fired = Vec::new();
        for entry in list.expr.elements() {
            let Expr::Traversal(reference) = entry else { continue };
            let has_key = matches!(reference.steps.get(1), Some(Step::Index(_)));
            let Some((steps, rest)) = reference.steps.split_at_checked(1 + usize::from(has_key))
            else {
                continue;
            };
            let resource = Traversal { steps: steps.into(), ..(**reference).clone() };
            let attribute = rest.first().and_then(Step::as_attribute);
            let mut instances = Vec::new();
            self.after.evaluate(new, &Expr::Traversal(resource.into())).walk(&mut |part| {
                if let Value::Resource(instance) = part {
                    instances.push(*instance);
                }
            });
            fired.extend(instances.into_iter().filter_map(|it| self.fires(it, attribute)));
        }
        surest(fired, |evidence| evidence)
    }

    /// An update or a replacement fires a trigger. A create or a delete does not.
    fn fires(&self, new: InstanceId, attribute: Option<&str>) -> Option<Evidence> {
        let item = self.after.item(new);
        if item.kind != Kind::Resource(Mode::Managed) {
            return None;
        }
        let Partner::Is(old) = self.new_paired(new).partner else { return None };
        let prediction = self.prediction(old).filter(|it| it.change.action.writes())?;
        if let Some(attribute) = attribute {
            let argument =
                self.catalog.passed_from(&item.type_name, attribute).unwrap_or(attribute);
            let is_computed_anew = prediction.change.action.replaces()
                && item.declaration.attribute(attribute).is_none();
            if !prediction.changes(argument) && !is_computed_anew {
                return None;
            }
        }
        Some(prediction.change.evidence.clone())
    }

    /// A new instance whose change puts off the read of a data source until the apply.
    pub(super) fn deferring_change(&self, lookup: InstanceId) -> Option<InstanceId> {
        let node = self.after.node(lookup);
        if let Some(known) = self.deferrals.borrow().get(&node) {
            return *known;
        }
        let awaited = self.awaited_blocks(node).into_iter();
        let instances = awaited.flat_map(|block| self.after.instances_of(block));
        let changing = instances.filter_map(|it| Some((it, self.evidence_of_change(it)?)));
        let cause = surest(changing, |(_, evidence)| evidence).map(|(instance, _)| instance);
        self.deferrals.borrow_mut().insert(node, cause);
        cause
    }

    /// The managed resources that a data source names itself, and all that it or a call above it
    /// has in `depends_on`. One that it reaches through a local or a variable does not count.
    fn awaited_blocks(&self, lookup: Node) -> Vec<Node> {
        let tree = self.after.tree();
        let mut awaited = Vec::new();
        let mut modules = Vec::new();
        for node in std::iter::successors(Some(lookup), |&(unit, _)| tree.units[unit].caller) {
            let (unit, item) = node;
            for reference in &tree.item(unit, item).references {
                let (Target::Item(target) | Target::Output(target, _)) = reference.target else {
                    continue;
                };
                let is_explicit = reference.argument == "depends_on";
                match tree.item(unit, target).kind {
                    Kind::Resource(Mode::Managed) if is_explicit || node == lookup => {
                        awaited.push((unit, target));
                    }
                    Kind::Call if is_explicit => modules.push(tree.units[unit].children[&target]),
                    _ => {}
                }
            }
        }
        while let Some(unit) = modules.pop() {
            let blocks = tree.units[unit].module.of_kind(Kind::Resource(Mode::Managed));
            awaited.extend(blocks.map(|(item, _)| (unit, item)));
            modules.extend(tree.units[unit].children.values());
        }
        awaited
    }
}
