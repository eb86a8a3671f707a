//! A name, a literal id or a lookup gives a resource its subnet or group with no reference to it.
//! Terraform then deletes the two in any order.

use std::collections::BTreeMap;

use super::shapes::must_outlive;
use super::{Check, Level, LiveCheck, Rule};
use crate::catalog::{Holder, RuleId};
use crate::finding::{Draft, Mention, Problem, Way};
use crate::level::Severity;
use crate::model::{Found, Holding, InstanceId, Model, Truth, Via, surest};

pub(super) const RULE: Rule = Rule {
    id: RuleId::HiddenNetworkDependency,
    page: page!("hidden-network-dependency"),
    latent: Level::On(Severity::Warning),
    planned: Severity::Error,
    check: Check::Model(check),
    live: Some(LiveCheck::Holders),
    help: None,
};

fn check(_: &Rule, model: &Model) -> Vec<Draft> {
    let mut by_holder: BTreeMap<InstanceId, Vec<Holding>> = BTreeMap::new();
    for (name, kind) in model.catalog.kinds() {
        if !kind.is_network() || !model.of_kind(name).into_iter().any(|it| model.may_be_deleted(it))
        {
            continue;
        }
        for holding in model.holdings(name).iter().filter(|it| is_hidden(model, it)) {
            by_holder.entry(holding.holder).or_default().push(holding.clone());
        }
    }
    by_holder.into_iter().filter_map(|(holder, holdings)| draft(model, holder, holdings)).collect()
}

fn is_hidden(model: &Model, holding: &Holding) -> bool {
    // A reference is a path, so only the others need a search. In a plan every link is an id.
    if holding.via == Via::Directly && !model.has_real_ids() {
        return false;
    }
    // A holder that survives is the subject of the in-use rules instead.
    if !model.may_be_deleted(holding.holder) {
        return false;
    }
    // Rules and jobs go within the time for which the delete is retried.
    matches!(model.entry(holding.holder).holder(), Holder::Service | Holder::Resident)
        && model.can_outlive(holding.holder, holding.target) != Truth::No
}

fn draft(model: &Model, holder: InstanceId, mut holdings: Vec<Holding>) -> Option<Draft> {
    // Depending on a subnet group brings its subnets along, so name only the group.
    let targets: Vec<InstanceId> = holdings.iter().map(|it| it.target).collect();
    holdings.retain(|it| it.through.is_none_or(|carrier| !targets.contains(&carrier.instance)));

    let first = surest(&holdings, |it| &it.evidence)?;
    let held =
        holdings.iter().map(|it| Found { instance: it.target, evidence: it.evidence.clone() });
    let needed = must_outlive::unordered(model, holder, held);
    let subject = Mention::at(holder, first.hold.path.as_str());
    let draft = must_outlive::draft(model, subject, Problem::HiddenUse(first.via), needed)?;
    // A reference in place of a name is sure to keep the value. A lookup may find more than it. And
    // either comes too late for a delete that is already planned.
    if first.via != Via::Name || first.through.is_some() || model.is_deleted(draft.deletes) {
        return Some(draft);
    }
    let by_this_argument = holdings.iter().filter(|it| it.hold.path == first.hold.path);
    let targets = by_this_argument.map(|it| it.target).collect();
    let holder = draft.subject.clone();
    Some(draft.way(Way::Refer { holder, targets }))
}
