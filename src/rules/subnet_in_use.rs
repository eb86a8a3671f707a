//! Terraform deletes a subnet before it updates the services that have interfaces in it, and AWS
//! refuses that delete. On source, this names the services that would be in the way.

use super::shapes::in_use;
use super::{Check, Level, LiveCheck, Rule};
use crate::catalog::{Holder, OnChange, RuleId, TraitName};
use crate::finding::{Draft, Fate, Held, HeldBy, Mention, Part, Problem, Way};
use crate::level::Severity;
use crate::model::{Holding, InstanceId, Model, Via, drop_doubtful, kind, surest};

pub(super) const RULE: Rule = Rule {
    id: RuleId::SubnetInUse,
    page: page!("subnet-in-use"),
    latent: Level::On(Severity::Warning),
    planned: Severity::Error,
    check: Check::Model(check),
    live: Some(LiveCheck::Holders),
    help: None,
};

/// A holder that could block the subnet's delete.
struct Tenant<'h> {
    holding: &'h Holding<'h>,
    fate: Fate,
}

fn check(rule: &Rule, model: &Model) -> Vec<Draft> {
    if model.has_changes() {
        return in_use::blocked_deletes(rule, model);
    }
    let mut drafts = Vec::new();
    let holdings = model.holdings(kind::SUBNET);
    for (subnet, holdings) in in_use::by_target(holdings.iter()) {
        if !model.may_be_deleted(subnet) {
            continue;
        }
        let mut tenants = Vec::new();
        for holding in holdings {
            if let Some(fate) = fate(model, holding) {
                tenants.push(Tenant { holding, fate });
            }
        }
        drafts.extend(draft(model, subnet, tenants));
    }
    drafts
}

/// `None` if the holder is out of the way by the time that the subnet is deleted.
fn fate(model: &Model, holding: &Holding) -> Option<Fate> {
    let Holding { holder, target, hold, through, via, .. } = *holding;
    if model.skipped_delete(holder).is_some() {
        return Some(Fate::Kept);
    }
    let entry = model.entry(holder);
    match entry.holder() {
        // It is replaced with its subnet, and takes its interface along.
        Holder::Resident => return None,
        Holder::Transient => return Some(Fate::RunsJob),
        _ => {}
    }
    if let Via::Lookup(data) = via {
        return Some(Fate::LooksUp(data));
    }
    if let Some(carrier) = through {
        let is_ignored = model.ignores_changes(carrier.instance, &carrier.hold.path);
        let fate = if is_ignored { Fate::Ignores } else { Fate::Carried };
        return Some(fate(carrier.instance));
    }
    if model.ignores_changes(holder, &hold.path) {
        return Some(Fate::Ignores(holder));
    }
    match hold.change {
        // Terraform deletes it first.
        OnChange::Replace => None,
        // Its update comes first, which is enough unless AWS frees the interface late.
        _ if model.creates_first(target) => entry.release.is_some().then_some(Fate::ReleasesLate),
        _ if model.has_trait(holder, TraitName::ReplacedOnShrink) => Some(Fate::ReplacedOnShrink),
        OnChange::InPlace => Some(Fate::UpdatedLater),
        OnChange::Either => Some(Fate::ReplacedOrUpdated),
    }
}

fn draft(model: &Model, subnet: InstanceId, mut tenants: Vec<Tenant>) -> Option<Draft> {
    drop_doubtful(&mut tenants, |it| &it.holding.evidence);
    let all: Vec<&Holding> = tenants.iter().map(|it| it.holding).collect();
    let stuck: Vec<&Holding> =
        tenants.iter().filter(|it| it.fate.never_leaves()).map(|it| it.holding).collect();

    let mut draft = match surest(&stuck, |it| &it.evidence) {
        Some(first) => Draft::new(subnet, Problem::SubnetNeverLeft, first.evidence.clone())
            .way(Way::FollowChanges(stuck.iter().map(|it| HeldBy::new(model, it)).collect())),
        None => {
            let evidence = surest(&all, |it| &it.evidence)?.evidence.clone();
            Draft::new(subnet, Problem::SubnetHeld, evidence)
                .at_most(Severity::Note)
                .way(Way::TwoApplies(Held::new(model, subnet, all)))
        }
    };
    for Tenant { holding, fate } in tenants {
        let mention = Mention::at(holding.holder, holding.hold.path.as_str());
        draft = draft.party(Part::Tenant(fate), mention);
    }
    Some(draft.way(Way::Keep(subnet)))
}
