//! AWS knows a grant only by its role and policy. If one is replaced create-first with both
//! unchanged, the create does nothing, and the delete then takes the permission away.

use super::{Check, Level, Rule};
use crate::catalog::{GrantEntry, RuleId};
use crate::finding::{Draft, Problem, Way};
use crate::level::Severity;
use crate::model::{Action, Evidence, InstanceId, Model, kind};

pub(super) const RULE: Rule = Rule {
    id: RuleId::CreateFirstDetachesPolicy,
    page: page!("create-first-detaches-policy"),
    latent: Level::Off,
    planned: Severity::Error,
    check: Check::Model(check),
    live: None,
    help: None,
};

fn check(_: &Rule, model: &Model) -> Vec<Draft> {
    let mut drafts = Vec::new();
    for grant in model.instances(|entry| !entry.grants.is_empty()) {
        if model.action(grant) != Some(Action::CreateThenDelete) {
            continue;
        }
        let mut entries = model.entry(grant).grants.iter();
        if let Some(evidence) = entries.find_map(|entry| stays_the_same(model, grant, entry)) {
            let ways = [Way::ReplaceDeleteFirst(grant), Way::ApplyAgain(grant)];
            drafts.push(Draft::new(grant, Problem::GrantTakenAway, evidence).ways(ways));
        }
    }
    drafts
}

fn stays_the_same(model: &Model, grant: InstanceId, entry: &GrantEntry) -> Option<Evidence> {
    // A grant with no role is part of the role, and goes with it.
    let mut evidence = model.likely_keeps(grant, entry.role.as_ref()?, kind::ROLE)?;
    if let Some(path) = &entry.policy_arn {
        evidence = evidence.and(&model.likely_keeps(grant, path, kind::POLICY)?)?;
    }
    if let Some(path) = &entry.name
        && !model.keeps(grant, path)
    {
        return None;
    }
    Some(evidence)
}
