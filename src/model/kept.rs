//! Deletes that only take an object out of the state. What is kept goes on holding what it held,
//! and its own delete cannot fail.

use super::{InstanceId, Model};
use crate::catalog::{Condition, Trait, TraitName};
use crate::syntax::Expr;

/// Why a delete leaves its object in AWS.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kept<'a> {
    /// The provider skips it, because of the argument at this path.
    Argument(&'a str),
    /// OpenTofu's `destroy = false`.
    Lifecycle,
}

impl<'a> Model<'a> {
    /// Why its delete is skipped, if it is. A library's input is judged by its default.
    pub fn skipped_delete(&self, instance: InstanceId) -> Option<Kept<'a>> {
        let passes = |condition: &Condition| self.lacks(instance, condition).is_none();
        for Trait { name, when, unless, .. } in &self.entry(instance).traits {
            if *name == TraitName::SkipsDelete
                && when.iter().all(passes)
                && !unless.iter().any(passes)
                && let Some(cause) = when.iter().chain(unless).next()
            {
                return Some(Kept::Argument(&cause.path));
            }
        }
        let (unit, item) = self.node(instance)?;
        let (_, destroy) = self.source.tree.item(unit, item).declaration.lifecycle("destroy")?;
        matches!(destroy.expr, Expr::Bool(false)).then_some(Kept::Lifecycle)
    }
}
