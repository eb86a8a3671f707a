//! See `rules/controller-ordering.md`.

use super::Rule;
use super::shapes::{list, must_outlive};
use crate::finding::{Draft, Mention};
use crate::level::Confidence;
use crate::model::{Basis, InstanceId, Model, Truth};

/// What the controller must be allowed to do when its balancer's object goes.
const ACTION: &str = "elasticloadbalancing:DeleteLoadBalancer";

pub(super) fn check(rule: &Rule, model: &Model) -> Vec<Draft> {
    let having = |name| {
        model
            .with_trait(name)
            .into_iter()
            .map(|(instance, _, basis)| (instance, basis))
            .collect::<Vec<_>>()
    };
    let controllers = having("load-balancer-controller");
    if controllers.is_empty() {
        return Vec::new();
    }
    let (nodes, identities) = (having("runs-pods"), having("controller-identity"));
    let settings = controllers.iter().cloned().chain(identities.iter().cloned());
    let paths = |instance| {
        ["settings", "more_settings"]
            .into_iter()
            .filter_map(move |meaning| model.entry(instance).path(meaning))
    };
    let roles: Vec<_> = settings
        .flat_map(|(instance, _)| {
            paths(instance).flat_map(move |path| model.mentioned_roles(instance, path))
        })
        .collect();
    let report = |(maker, basis): (InstanceId, Basis)| {
        let is_controller = controllers.iter().any(|(controller, _)| *controller == maker);
        let present = controllers
            .iter()
            .find_map(|(_, controller)| basis.and(controller))
            .filter(|_| model.goes(maker) && !is_controller)?;
        let mut needed =
            [any_of(model, maker, &present, &controllers), any_of(model, maker, &present, &nodes)]
                .concat();
        for role in &roles {
            let grants: Vec<_> = model
                .grants_to(maker, role.target)
                .iter()
                .map(|grant| (grant, model.covers(grant, ACTION)))
                .collect();
            let exposed = present
                .and(&role.basis)
                .map(|basis| model.exposed(maker, &basis, &grants))
                .unwrap_or_default();
            needed.extend(exposed.into_iter().map(|(grant, basis)| (grant.owner, basis)));
        }
        // Credentials are cached for a while, so losing what issues them is no finding alone.
        if needed.iter().any(|(_, basis)| basis.confidence() > Confidence::Possible) {
            needed.extend(any_of(model, maker, &present, &identities));
        }
        let message = format!(
            "{} makes a load balancer, and does not depend on {}; without its controller the delete hangs on a \
             finalizer, and the balancer blocks its subnets",
            model.name(maker),
            list(model, needed.iter().map(|it| it.0)),
        );
        must_outlive::draft(
            model,
            rule.severity,
            Mention::new(maker, "only the controller can delete this balancer"),
            maker,
            &needed,
            message,
        )
    };
    having("makes-load-balancer").into_iter().filter_map(report).collect()
}

/// All of the candidates if none is sure to outlast `maker`. One that does is enough.
fn any_of(
    model: &Model,
    maker: InstanceId,
    basis: &Basis,
    candidates: &[(InstanceId, Basis)],
) -> Vec<(InstanceId, Basis)> {
    if candidates.iter().any(|(candidate, _)| model.can_outlive(maker, *candidate) == Truth::No) {
        return Vec::new();
    }
    must_outlive::unordered(
        model,
        maker,
        candidates.iter().filter_map(|(candidate, own)| Some((*candidate, basis.and(own)?))),
    )
}
