//! An internet gateway cannot be detached while its VPC has a public address, and nothing that has
//! one refers to the gateway.

use super::shapes::must_outlive;
use super::{Check, Level, LiveCheck, Rule};
use crate::catalog::{LinkName, RuleId, TraitName};
use crate::finding::{Draft, Problem};
use crate::level::Severity;
use crate::model::{Evidence, Found, Held, InstanceId, Model, kind};

pub(super) const RULE: Rule = Rule {
    id: RuleId::MissingGatewayDependency,
    page: page!("missing-gateway-dependency"),
    latent: Level::On(Severity::Note),
    planned: Severity::Error,
    check: Check::Model(check),
    live: Some(LiveCheck::Holders),
    help: None,
};

fn check(_: &Rule, model: &Model) -> Vec<Draft> {
    let mut drafts = Vec::new();
    let gateways = gateways_by_vpc(model);
    if gateways.is_empty() {
        return drafts;
    }
    let subnets = model.held(kind::SUBNET);
    for holder in model.instances(|entry| entry.has_trait(TraitName::PublicAddress)) {
        let Some(is_public) = public_address(model, holder, &subnets) else { continue };
        let mut attached = Vec::new();
        for vpc in model.vpcs(holder, &subnets) {
            for gateway in gateways.get(&vpc.instance).into_iter().flatten() {
                if let Some(inside) = gateway.evidence.and(&vpc.evidence)
                    && let Some(evidence) = inside.and(&is_public)
                {
                    attached.push(Found { instance: gateway.instance, evidence });
                }
            }
        }
        let needed = must_outlive::unordered(model, holder, attached);
        let goes_first =
            |it: &Found| model.is_deleted(it.instance) && model.goes_before(it.instance, holder);
        // The detach is retried, so a holder that goes too only delays it.
        let (problem, ceiling) = if !model.may_be_deleted(holder) || needed.iter().any(goes_first) {
            (Problem::GatewayHeld, Severity::Error)
        } else {
            (Problem::GatewayWaits, Severity::Note)
        };
        if let Some(draft) = must_outlive::draft(model, holder.into(), problem, needed) {
            drafts.push(draft.at_most(ceiling));
        }
    }
    drafts
}

/// The gateways and attachments that may be deleted.
fn gateways_by_vpc(model: &Model) -> Held {
    let mut gateways = Held::default();
    for gateway in model.with_link(LinkName::Attaches) {
        if !model.may_be_deleted(gateway) {
            continue;
        }
        for vpc in model.linked_here(gateway, LinkName::Attaches) {
            let attached = Found { instance: gateway, evidence: vpc.evidence };
            gateways.entry(vpc.instance).or_default().push(attached);
        }
    }
    gateways
}

/// The evidence that it has a public address: by its own arguments, or by its subnet's default.
fn public_address(model: &Model, holder: InstanceId, subnets: &Held) -> Option<Evidence> {
    if let Some(own) = model.find_trait(holder, TraitName::PublicAddress) {
        return Some(own.evidence);
    }
    let takes_default = model.find_trait(holder, TraitName::PublicBySubnet)?;
    subnets.get(&holder)?.iter().find_map(|subnet| {
        let gives = model.find_trait(subnet.instance, TraitName::GivesPublicAddresses)?;
        gives.evidence.and(&subnet.evidence)?.and(&takes_default.evidence)
    })
}
