//! See `rules/missing-policy-dependency.md`.

use super::Rule;
use super::shapes::{list, surest};
use crate::catalog::{Cleanup, Tier};
use crate::finding::{Draft, Mention};
use crate::level::{Confidence, Severity};
use crate::model::{Basis, Coverage, Grant, InstanceId, Model, Role};

pub(super) fn check(_: &Rule, model: &Model) -> Vec<Draft> {
    let (mut drafts, mut moot) = (Vec::new(), rustc_hash::FxHashMap::default());
    for service in model
        .instances(|entry| !entry.cleanups.is_empty())
        .into_iter()
        .filter(|&service| model.goes(service))
    {
        for cleanup in &model.entry(service).cleanups {
            let Some(mut basis) = model.holds_unless(service, &cleanup.when, &cleanup.unless)
            else {
                continue;
            };
            basis = cleanup.doubt.iter().fold(basis, Basis::possibly);
            if let Some(&(other, ..)) = cleanup.moot_with.as_ref().and_then(|name| {
                moot.entry(name)
                    .or_insert_with(|| model.with_trait(name))
                    .iter()
                    .find(|it| it.2.confidence() == Confidence::Certain)
            }) {
                basis = basis.possibly(format!(
                    "it still uses this role, although {} gives it another",
                    model.name(other)
                ));
            }
            for role in model.roles(service, &cleanup.role) {
                drafts.extend(
                    basis
                        .and(&role.link.basis)
                        .and_then(|basis| judge(model, service, cleanup, &role, &basis)),
                );
            }
        }
    }
    drafts
}

fn judge(
    model: &Model,
    service: InstanceId,
    cleanup: &Cleanup,
    role: &Role,
    basis: &Basis,
) -> Option<Draft> {
    let grants = model.grants_to(service, role.link.target);
    if cleanup
        .only_with
        .as_ref()
        .is_some_and(|policy| !grants.iter().any(|grant| model.attaches(grant, policy)))
    {
        return None;
    }
    let coverage = |action: &str| {
        grants.iter().map(|grant| (grant, model.covers(grant, action))).collect::<Vec<_>>()
    };
    let is_seen =
        |action: &&str| coverage(action).iter().any(|(_, coverage)| *coverage == Coverage::Yes);
    let actions = || cleanup.actions.iter().map(|action| action.as_str());
    let action = actions().find(is_seen).or_else(|| actions().next());
    // The role alone allows nothing, so referring to it does not protect the cleanup.
    let exposed: Vec<(&Grant, Basis)> = match action {
        Some(action) => model.exposed(service, basis, &coverage(action)),
        None => grants
            .iter()
            .flat_map(|grant| model.exposed(service, basis, &[(grant, Coverage::Yes)]))
            .collect(),
    };
    let basis = surest(exposed.iter().map(|(_, basis)| basis))?;
    let mut owners: Vec<InstanceId> = exposed
        .iter()
        .filter(|(_, own)| own.confidence() == basis.confidence())
        .map(|(grant, _)| grant.owner)
        .collect();
    // One grant is enough, and one in the service's own module is the easiest to depend on.
    let is_beside =
        |other: &InstanceId| model.address(*other).module == model.address(service).module;
    if action.is_some() && owners.iter().any(is_beside) {
        owners.retain(is_beside);
    }
    let cause = role
        .link
        .managed()
        .filter(|role| is_beside(role) || !is_beside(&owners[0]))
        .unwrap_or(owners[0]);
    let severity = if cleanup.tier == Tier::A { Severity::Error } else { Severity::Warning };
    let (name, permission) = (model.name(service), action.unwrap_or("its permissions"));
    let message = format!(
        "{name} can lose {permission} while it is being deleted, because it does not depend on {}; then {}",
        list(model, owners.iter().copied()),
        cleanup.outcome
    );
    let subject = Mention::new(
        service,
        format!("the {} cleans up with this role", model.entry(service).noun()),
    )
    .at(role.path);
    let draft =
        Draft::new(severity, subject, message, basis).triggered(model.is_doomed(service), severity);
    let draft = draft.related(owners.iter().map(|&owner| {
        Mention::new(owner, format!("this grants {permission}, and can be destroyed first"))
    }));
    Some(draft.cause(cause).cure(model.ordering_cure(service, &owners, role.link.managed())))
}
