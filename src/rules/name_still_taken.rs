//! A delete does not always free a name. A secret keeps it for its recovery window, and an object
//! whose delete is skipped keeps it for good. The next create under that name fails.

use super::shapes::same_name::{self, Reuse};
use super::shapes::stored_flag;
use super::{Check, Level, Rule};
use crate::catalog::{RuleId, TraitName};
use crate::finding::{Draft, Problem, Teardown, TeardownWay, Way};
use crate::level::Severity;
use crate::model::{InstanceId, Kept, Model};

pub(super) const RULE: Rule = Rule {
    id: RuleId::NameStillTaken,
    page: page!("name-still-taken"),
    latent: Level::Teardown,
    planned: Severity::Error,
    check: Check::Model(check),
    live: None,
    help: None,
};

fn check(rule: &Rule, model: &Model) -> Vec<Draft> {
    let mut drafts = Vec::new();
    for instance in model.instances(|entry| entry.has_trait(TraitName::ReservesName)) {
        drafts.extend(reserved(rule, model, instance));
    }
    for instance in model.instances(|entry| entry.unique.is_some()) {
        drafts.extend(kept(model, instance));
    }
    drafts
}

fn reserved(rule: &Rule, model: &Model, instance: InstanceId) -> Option<Draft> {
    if !model.may_be_deleted(instance) {
        return None;
    }
    let reserves = model.find_trait(instance, TraitName::ReservesName)?;
    let Reuse { evidence, risk } = same_name::reuse(model, instance)?;
    let (reason, outcome) = (reserves.entry.text.clone(), reserves.entry.outcome.clone());
    let problem = Problem::Teardown(Teardown::NameReserved { reason, outcome });
    let evidence = evidence.and(&reserves.evidence)?;
    let draft = Draft::new(same_name::at_name(model, instance), problem, evidence)
        .ways(same_name::save_data(model, instance))
        .ways(stored_flag::ways(rule, model, instance, reserves.entry))
        .ways(same_name::use_prefix(model, instance));
    Some(draft.risk(risk))
}

fn kept(model: &Model, instance: InstanceId) -> Option<Draft> {
    let unique = model.entry(instance).unique.as_ref()?;
    // A create that overwrites simply takes the kept object back.
    if unique.overwrites {
        return None;
    }
    // For `destroy = false`, OpenTofu itself says that the object stays.
    let Kept::Argument(flag) = model.skipped_delete(instance)? else { return None };
    // What a change leaves alone is not created again.
    if model.has_changes() && model.action(instance).is_none() {
        return None;
    }
    let skips = model.find_trait(instance, TraitName::SkipsDelete)?;
    let Reuse { evidence, risk } = same_name::reuse(model, instance)?;
    let error = unique.error.clone()?;
    let problem = Problem::Teardown(Teardown::NameKept { flag: flag.into(), error });
    let evidence = evidence.and(&skips.evidence)?;
    let rename = Way::Teardown(TeardownWay::Rename(instance));
    let draft = Draft::new(same_name::at_name(model, instance), problem, evidence)
        .way(same_name::use_prefix(model, instance).unwrap_or(rename));
    Some(draft.risk(risk).at_create())
}
