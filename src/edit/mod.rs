//! An edit: what applying one configuration over another will do, worked out with no plan.
//!
//! The base stands in for the state. Its instances are the objects, its references the stored
//! dependencies, and its `create_before_destroy` the stored flag. Each action is predicted when a
//! rule first asks for it, and carries its doubt. What may be replaced counts as replaced, so that
//! the doubt spreads with the replacement.
//!
//! It knows nothing of git: both sides are trees that were loaded from some files.

mod actions;
mod effects;
mod explain;
mod facts;
mod files;
mod likeness;
mod pairing;
mod reach;
mod refactoring;
mod side;
mod sources;
mod steps;
mod triggers;
mod values;

use std::cell::{Cell, OnceCell, RefCell};

use rustc_hash::{FxHashMap, FxHashSet};

pub(crate) use side::Side;

use crate::address::Address;
use crate::catalog::Catalog;
use crate::config::{Input, Inputs, Kind, Module};
use crate::eval::InstanceId;
use crate::graph::{Node, Reached};
use crate::limits;
use pairing::{Paired, Pairs};
use refactoring::Refactorings;

/// For which values of the inputs that are not given the predictions are made.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Premise {
    AnyInputs,
    /// A library's inputs have been given their defaults, which its callers need not keep.
    DefaultInputs,
}

pub(crate) struct Edit<'a> {
    pub premise: Premise,
    before: Side<'a>,
    after: Side<'a>,
    catalog: &'a Catalog,
    refactorings: Refactorings,
    /// An input that stays unknown has another default than it had.
    has_new_defaults: bool,
    /// By resource type, for the types of both sides.
    pairs: FxHashMap<&'a str, OnceCell<Pairs>>,
    old_attributes: values::Attributes,
    new_attributes: values::Attributes,
    deferrals: RefCell<FxHashMap<Node, Option<InstanceId>>>,
    edited_sources: sources::EditedSources,
    reached: OnceCell<Reached>,
    removes_anything: OnceCell<bool>,
    steps: OnceCell<steps::Steps>,
    predicting: RefCell<FxHashSet<InstanceId>>,
    depth: Cell<usize>,
    is_past_limit: Cell<bool>,
}

impl<'a> Edit<'a> {
    /// The address at which an instance of the base is applied, before any `moved` block.
    pub fn base_address(&self, instance: InstanceId) -> Address {
        self.before.address(instance)
    }

    pub fn base_inputs(&self) -> &'a Inputs {
        self.before.inputs
    }

    pub fn new(before: Side<'a>, after: Side<'a>, catalog: &'a Catalog, premise: Premise) -> Self {
        let types = before.blocks.keys().chain(after.blocks.keys());
        let mut edit = Self {
            pairs: types.map(|&type_name| (type_name, OnceCell::new())).collect(),
            refactorings: Refactorings::between(before.tree(), after.tree()),
            premise,
            before,
            after,
            catalog,
            has_new_defaults: false,
            old_attributes: RefCell::default(),
            new_attributes: RefCell::default(),
            deferrals: RefCell::default(),
            edited_sources: RefCell::default(),
            reached: OnceCell::new(),
            removes_anything: OnceCell::new(),
            steps: OnceCell::new(),
            predicting: RefCell::default(),
            depth: Cell::new(0),
            is_past_limit: Cell::new(false),
        };
        let mut variables = edit.after.tree().units[0].module.of_kind(Kind::Variable);
        edit.has_new_defaults = !edit.after.inputs.use_defaults
            && variables.any(|(item, _)| edit.edited_source((0, item), None).is_some());
        edit
    }

    /// Whether the edit changes the keys of a block whose keys are unknown, among the types that
    /// have been asked about.
    pub fn has_unknown_new_keys(&self) -> bool {
        let is_rekeyed = |(&old, paired): (&InstanceId, &Paired)| {
            self.before.is_stand_in(old)
                && self
                    .after
                    .tree()
                    .find(&paired.address)
                    .is_some_and(|node| self.edited_keys(node).is_some())
        };
        self.pairs.values().filter_map(OnceCell::get).any(|pairs| pairs.old.iter().any(is_rekeyed))
    }

    fn pairs(&self, type_name: &str) -> Option<&Pairs> {
        Some(self.pairs.get(type_name)?.get_or_init(|| self.pair(type_name)))
    }

    /// For a managed instance of the base.
    fn old_paired(&self, old: InstanceId) -> &Paired {
        let type_name = self.before.item(old).type_name.as_str();
        &self.pairs[type_name].get_or_init(|| self.pair(type_name)).old[&old]
    }

    /// For a managed instance of the new configuration.
    fn new_paired(&self, new: InstanceId) -> &Paired {
        let type_name = self.after.item(new).type_name.as_str();
        &self.pairs[type_name].get_or_init(|| self.pair(type_name)).new[&new]
    }

    /// Runs one link of a chain of resources that refer to each other, unless it is too long.
    fn nested<T>(&self, run: impl FnOnce() -> T) -> Option<T> {
        if self.depth.get() >= limits::PREDICTION_DEPTH {
            self.is_past_limit.set(true);
            return None;
        }
        self.depth.set(self.depth.get() + 1);
        let result = run();
        self.depth.set(self.depth.get() - 1);
        Some(result)
    }
}

/// Gives a library's new inputs their defaults: no caller that it had can be passing them.
pub(crate) fn default_new_inputs(before: &Module, after: &Module, inputs: &mut Inputs) {
    for (_, variable) in after.of_kind(Kind::Variable) {
        if before.find(Kind::Variable, "", &variable.name).is_none()
            && let Some(default) = variable.declaration.expr("default")
        {
            let name = variable.name.clone();
            inputs.values.entry(name).or_insert_with(|| Input::Expr(default.clone()));
        }
    }
}

#[cfg(test)]
mod tests;
