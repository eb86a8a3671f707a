//! The shapes that many hazards share. The catalog says which types have them, so users can add
//! rules of these shapes without code.

pub(super) mod in_use;
pub(super) mod must_outlive;
pub(super) mod stored_flag;

use std::collections::BTreeSet;

use crate::model::{Basis, InstanceId, Model};
use crate::words::few;

/// The surest of the bases on which something is so.
pub(super) fn surest<'b>(bases: impl IntoIterator<Item = &'b Basis>) -> Option<Basis> {
    bases.into_iter().min_by_key(|basis| std::cmp::Reverse(basis.confidence())).cloned()
}

/// The subnets and security groups managed here that each holder has interfaces in, and that go.
pub(super) fn doomed_network(
    model: &Model,
    holder: InstanceId,
    held: &[Held; 2],
) -> Vec<(InstanceId, Basis)> {
    held.iter()
        .filter_map(|held| held.get(&holder))
        .flatten()
        .filter(|(target, _)| model.goes(*target))
        .cloned()
        .collect()
}

pub(super) type Held = rustc_hash::FxHashMap<InstanceId, Vec<(InstanceId, Basis)>>;

pub(super) fn network(model: &Model) -> [Held; 2] {
    use crate::model::kind::{SECURITY_GROUP, SUBNET};
    [SUBNET, SECURITY_GROUP].map(|kind| model.held(kind))
}

/// A few of the instances' names, in order and each once.
pub(super) fn list(model: &Model, instances: impl IntoIterator<Item = InstanceId>) -> String {
    few(BTreeSet::from_iter(instances.into_iter().map(|instance| model.name(instance))))
}
