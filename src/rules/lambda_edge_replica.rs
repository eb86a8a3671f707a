//! CloudFront copies an edge function to its locations, and removes the copies hours after it lets
//! go of it. Until then the function cannot be deleted, whatever the order.

use super::shapes::stored_flag;
use super::{Check, Level, Rule};
use crate::catalog::{LinkName, RuleId, TraitName};
use crate::finding::{Draft, Mention, Part, Problem};
use crate::level::Severity;
use crate::model::Model;

pub(super) const RULE: Rule = Rule {
    id: RuleId::LambdaEdgeReplica,
    page: page!("lambda-edge-replica"),
    latent: Level::On(Severity::Note),
    planned: Severity::Error,
    check: Check::Model(check),
    live: None,
    help: None,
};

fn check(rule: &Rule, model: &Model) -> Vec<Draft> {
    let mut drafts = Vec::new();
    for distribution in model.with_link(LinkName::Replicates) {
        for (entry, link) in model.linked(distribution, LinkName::Replicates) {
            if let Some(function) = link.managed()
                && model.may_be_deleted(function)
                && let Some(fault) = model.find_trait(function, TraitName::WaitsOutNoReplicas)
                && let Some(evidence) = fault.evidence.and(&link.evidence)
            {
                let draft = Draft::new(function, Problem::EdgeReplicas, evidence)
                    .party(Part::Distribution, Mention::at(distribution, entry.path.as_str()));
                drafts.push(draft.ways(stored_flag::ways(rule, model, function, fault.entry)));
            }
        }
    }
    drafts
}
