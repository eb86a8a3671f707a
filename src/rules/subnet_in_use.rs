//! See `rules/subnet-in-use.md`.

use super::Rule;
use super::shapes::{in_use, list, surest};
use crate::catalog::{Holder, OnChange};
use crate::finding::{Draft, Mention};
use crate::level::{Confidence, Severity};
use crate::model::{Holding, InstanceId, Model, Via, kind};

pub(super) fn check(rule: &Rule, model: &Model) -> Vec<Draft> {
    let mut drafts = in_use::blocked_deletes(rule, model);
    if !model.is_real() {
        let holdings = model.holdings(kind::SUBNET);
        let by_services =
            holdings.iter().filter(|it| model.entry(it.holder).holder != Holder::Resident);
        drafts.extend(
            in_use::by_target(by_services)
                .into_iter()
                .filter_map(|(subnet, holdings)| held(model, subnet, holdings)),
        );
    }
    drafts
}

fn held(model: &Model, subnet: InstanceId, mut holdings: Vec<&Holding>) -> Option<Draft> {
    if holdings.iter().any(|it| it.basis.confidence() > Confidence::Possible) {
        holdings.retain(|it| it.basis.confidence() > Confidence::Possible);
    }
    let stuck: Vec<&Holding> =
        holdings.iter().copied().filter(|it| never_leaves(model, it).is_some()).collect();
    let name = model.address(subnet).block();
    let (severity, message, cure) = if stuck.is_empty() {
        let holders = list(model, holdings.iter().map(|it| it.holder));
        let cure = "Before removing or replacing it, take it out of its holders in an apply of its own. A full \
            destroy is safe.";
        (Severity::Note, format!("{name} holds network interfaces of {holders}"), cure)
    } else {
        let holders = list(model, stuck.iter().map(|it| it.holder));
        let cure = "Give the holder its subnets by reference, without `ignore_changes`, so that it is updated when \
            one goes. Then remove a subnet in two applies.";
        (
            Severity::Warning,
            format!(
                "removing or replacing {name} would hang: Terraform would not move {holders} out of it"
            ),
            cure,
        )
    };
    let basis =
        surest(if stuck.is_empty() { &holdings } else { &stuck }.iter().map(|it| &it.basis))?;
    let mention =
        |it: &&Holding| Mention::new(it.holder, outcome(model, it)).at(it.hold.path.as_str());
    let draft = Draft::new(
        severity,
        Mention::new(subnet, "cannot be deleted while it holds an interface"),
        message,
        basis,
    );
    Some(draft.related(holdings.iter().map(mention)).cure(cure.to_owned()))
}

/// Why the holder would not even be planned to leave a subnet that goes.
fn never_leaves(model: &Model, holding: &Holding) -> Option<String> {
    let carrier_ignores =
        holding.through.is_some_and(|(carrier, hold)| model.ignores_changes(carrier, &hold.path));
    match holding.via {
        _ if model.entry(holding.holder).holder == Holder::Transient => None,
        Via::Lookup(data) => Some(format!("gets it from {}", model.name(data))),
        _ if carrier_ignores
            || (holding.through.is_none()
                && model.ignores_changes(holding.holder, &holding.hold.path)) =>
        {
            Some("ignores changes to its subnets".into())
        }
        _ => None,
    }
}

fn outcome(model: &Model, holding: &Holding) -> String {
    let entry = model.entry(holding.holder);
    let release = entry.release.as_ref().map(|release| format!("; {release}")).unwrap_or_default();
    if let Some(reason) = never_leaves(model, holding) {
        return format!("{reason}, so it stays in a subnet that goes, and the delete hangs");
    }
    match (holding.through, holding.hold.change) {
        _ if entry.holder == Holder::Transient => {
            "has interfaces there while a job runs, and the delete waits for that job".into()
        }
        (Some((carrier, _)), _) => format!(
            "holds it through {}, and stays when that changes, so the delete hangs{release}",
            model.name(carrier)
        ),
        (None, OnChange::Replace) => {
            "is replaced when the subnet goes, and is deleted first, so the delete succeeds".into()
        }
        _ if model.creates_first(holding.target) => {
            format!("is updated before the delete, because of `create_before_destroy`{release}")
        }
        (None, OnChange::InPlace) => {
            format!("is updated only after the delete, so the delete hangs{release}")
        }
        (None, OnChange::Either) => {
            format!("is replaced, or else updated only after the delete, which then hangs{release}")
        }
    }
}
