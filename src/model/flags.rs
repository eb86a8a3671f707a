//! Where a flag of a resource is decided, and whether it has been applied.

use super::{InstanceId, Model};
use crate::graph::Node;
use crate::source::Name;
use crate::syntax::Expr;

impl Model<'_> {
    /// The block and argument that decide a flag, through the variables that merely pass it down.
    pub fn flag_origin(&self, instance: InstanceId, flag: &str) -> Option<(Node, Name)> {
        let tree = self.source.tree;
        let (mut node, mut name) = (self.node(instance)?, Name::from(flag));
        while let Some(call) = tree.units[node.0].caller
            && let Some(expr) = tree.item(node.0, node.1).declaration.expr(&name)
            && let Some(variable) = plain_variable(expr)
        {
            (node, name) = (call, variable.into());
        }
        Some((node, name))
    }

    /// Whether the configuration already turns on a flag that the stored object lacks.
    pub fn is_unapplied(&self, instance: InstanceId, flag: &str) -> bool {
        if !self.has_changes() || self.value(instance, flag).to_bool() == Some(true) {
            return false;
        }
        if self.value_after(instance, flag).to_bool() == Some(true) {
            return true;
        }
        // A plain delete has no value afterwards, so only the source can show it.
        let Some(((unit, item), name)) = self.flag_origin(instance, flag) else { return false };
        let written = self.source.tree.item(unit, item).declaration.expr(&name);
        written
            .is_some_and(|expr| matches!(expr, Expr::Bool(true)) || expr.as_str() == Some("true"))
    }
}

/// The name in `var.NAME`, if that is the whole expression.
fn plain_variable(expr: &Expr) -> Option<&str> {
    match expr {
        Expr::MadeOf(references) if references.len() == 1 => plain_variable(&references[0]),
        Expr::Traversal(traversal) if traversal.steps.len() == 1 => match expr.names()[..] {
            ["var", name] => Some(name),
            _ => None,
        },
        _ => None,
    }
}
