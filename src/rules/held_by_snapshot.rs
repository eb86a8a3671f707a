//! RDS keeps an option group while any snapshot uses it, and a final snapshot is made just before
//! the group's delete.

use super::shapes::in_use::by_target;
use super::shapes::stored_flag;
use super::{Check, Level, Rule};
use crate::catalog::{RuleId, TraitName};
use crate::finding::{Draft, Mention, Part, Problem, Risk, Teardown};
use crate::level::Severity;
use crate::model::{Holding, InstanceId, Model, surest};

pub(super) const RULE: Rule = Rule {
    id: RuleId::HeldBySnapshot,
    page: page!("held-by-snapshot"),
    latent: Level::Teardown,
    planned: Severity::Error,
    check: Check::Model(check),
    live: None,
    help: None,
};

fn check(rule: &Rule, model: &Model) -> Vec<Draft> {
    let groups = model.instances(|entry| entry.has_trait(TraitName::HeldBySnapshot));
    let mut kinds: Vec<&str> =
        groups.iter().filter_map(|&group| model.entry(group).kind.as_deref()).collect();
    kinds.sort_unstable();
    kinds.dedup();
    let mut drafts = Vec::new();
    for kind in kinds {
        for (group, holdings) in by_target(model.holdings(kind).iter()) {
            if model.may_be_deleted(group) {
                drafts.extend(held(rule, model, group, &holdings));
            }
        }
    }
    drafts
}

fn held(rule: &Rule, model: &Model, group: InstanceId, holdings: &[&Holding]) -> Option<Draft> {
    let fault = model.find_trait(group, TraitName::HeldBySnapshot)?;
    let (mut snapshotted, mut moved) = (Vec::new(), Vec::new());
    for &holding in holdings {
        if !model.may_be_deleted(holding.holder) {
            // One that does not let go in time is `in-use-replacement`.
            if model.obstacle(holding).is_none() {
                moved.push(holding.clone());
            }
        } else if let Some(it) = model.find_trait(holding.holder, TraitName::NamesFinalSnapshot)
            && let Some(evidence) = holding.evidence.and(&it.evidence)
        {
            snapshotted.push(Holding { evidence, ..holding.clone() });
        }
    }
    let (databases, problem, risk) = if snapshotted.is_empty() {
        (moved, Teardown::HeldByEarlierSnapshots, Risk::Conditional)
    } else {
        (snapshotted, Teardown::HeldByFinalSnapshot, Risk::Sure)
    };
    let evidence = surest(&databases, |it| &it.evidence)?.evidence.and(&fault.evidence)?;
    let mut draft = Draft::new(group, Problem::Teardown(problem), evidence).risk(risk);
    for database in &databases {
        draft = draft.party(Part::Snapshotted, Mention::at(database.holder, &*database.hold.path));
    }
    Some(draft.ways(stored_flag::ways(rule, model, group, fault.entry)))
}
