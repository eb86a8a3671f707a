//! See `rules/missing-gateway-dependency.md`.

use super::Rule;
use super::shapes::{Held, list, must_outlive};
use crate::finding::{Draft, Mention};
use crate::level::Severity;
use crate::model::{Basis, InstanceId, Model, kind};

pub(super) fn check(rule: &Rule, model: &Model) -> Vec<Draft> {
    let mut gateways = Held::default();
    for gateway in model
        .instances(|entry| entry.has_link("attaches"))
        .into_iter()
        .filter(|&gateway| model.goes(gateway))
    {
        model
            .linked_here(gateway, "attaches")
            .into_iter()
            .for_each(|(vpc, basis)| gateways.entry(vpc).or_default().push((gateway, basis)));
    }
    if gateways.is_empty() {
        return Vec::new();
    }
    let subnets = model.held(kind::SUBNET);
    let report = |holder| {
        let public = public_address(model, holder, &subnets)?;
        let attached = model.vpcs(holder, &subnets).into_iter().flat_map(|(vpc, inside)| {
            let attached = gateways.get(&vpc).into_iter().flatten();
            attached
                .filter_map(|(gateway, basis)| Some((*gateway, basis.and(&inside)?.and(&public)?)))
                .collect::<Vec<_>>()
        });
        let needed = must_outlive::unordered(model, holder, attached);
        let (name, gateway) = (model.name(holder), list(model, needed.iter().map(|it| it.0)));
        // The detach is retried, so a holder that goes too only delays it.
        let is_fatal = !model.goes(holder)
            || needed.iter().any(|(gateway, _)| {
                model.is_doomed(*gateway) && model.goes_before(*gateway, holder)
            });
        let message = match is_fatal {
            true => format!(
                "{gateway} is detached while {name} keeps a public address, so the detach retries for 20 minutes, \
                 then fails"
            ),
            false => {
                format!(
                    "{name} has a public address and does not depend on {gateway}, whose detach has to wait for it"
                )
            }
        };
        let mut draft = must_outlive::draft(
            model,
            rule.severity,
            Mention::new(holder, "has a public address"),
            holder,
            &needed,
            message,
        )?;
        draft.severity = if is_fatal { Severity::Error } else { rule.severity };
        Some(draft)
    };
    model
        .instances(|entry| entry.has_trait("public-address"))
        .into_iter()
        .filter_map(report)
        .collect()
}

fn public_address(model: &Model, holder: InstanceId, subnets: &Held) -> Option<Basis> {
    let by_subnet = || {
        let (_, allowed) = model.has_trait(holder, "public-by-subnet")?;
        subnets.get(&holder)?.iter().find_map(|(subnet, basis)| {
            model.has_trait(*subnet, "gives-public-addresses")?.1.and(basis)?.and(&allowed)
        })
    };
    model.has_trait(holder, "public-address").map(|(_, basis)| basis).or_else(by_subnet)
}
