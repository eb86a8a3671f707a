//! Deleting a fleet only cancels its request, unless it is told to terminate its instances. They
//! then keep their subnets and groups from being deleted. For an instant fleet, AWS refuses that.

use super::shapes::network::Network;
use super::shapes::stored_flag;
use super::{Check, Level, LiveCheck, Rule};
use crate::catalog::{RuleId, TraitName};
use crate::finding::{Draft, Part, Problem};
use crate::level::Severity;
use crate::model::{Model, surest};

pub(super) const RULE: Rule = Rule {
    id: RuleId::SpotFleetOrphanInstances,
    page: page!("spot-fleet-orphan-instances"),
    latent: Level::On(Severity::Warning),
    planned: Severity::Error,
    check: Check::Model(check),
    live: Some(LiveCheck::Holders),
    help: None,
};

fn check(rule: &Rule, model: &Model) -> Vec<Draft> {
    let network = Network::new(model);
    let mut drafts = Vec::new();
    for fleet in model.instances(|entry| entry.has_trait(TraitName::OrphansInstances)) {
        if !model.may_be_deleted(fleet) {
            continue;
        }
        let Some(fault) = model.find_trait(fleet, TraitName::OrphansInstances) else { continue };
        // Instances in a network that stays block nothing.
        let blocked = network.deleted_with(fleet);
        if let Some(first) = surest(&blocked, |it| &it.evidence)
            && let Some(evidence) = first.evidence.and(&fault.evidence)
        {
            let draft = Draft::new(fleet, Problem::OrphanedInstances, evidence)
                .parties(Part::Delayed, blocked.iter().map(|it| it.instance));
            drafts.push(draft.ways(stored_flag::ways(rule, model, fleet, fault.entry)));
        }
    }
    for fleet in model.instances(|entry| entry.has_trait(TraitName::RefusesToOrphan)) {
        if model.may_be_deleted(fleet)
            && let Some(fault) = model.find_trait(fleet, TraitName::RefusesToOrphan)
        {
            let problem = Problem::StoredFlag { text: fault.entry.text.clone() };
            // On source, an upgrade must not fail a check that passed.
            let ceiling = if model.has_changes() { Severity::Error } else { Severity::Note };
            let draft = Draft::new(fleet, problem, fault.evidence).at_most(ceiling);
            drafts.push(draft.ways(stored_flag::ways(rule, model, fleet, fault.entry)));
        }
    }
    drafts
}
