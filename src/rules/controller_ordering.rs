//! Only the load balancer controller can delete a balancer that it made. So a Kubernetes object that
//! has one must go before the controller, the nodes that run it, and its permissions.

use super::shapes::must_outlive;
use super::{Check, Level, Rule};
use crate::catalog::{Field, RuleId, TraitName};
use crate::finding::{Draft, Problem};
use crate::level::{Confidence, Severity};
use crate::model::{Evidence, Found, InstanceId, Link, Model, Truth};

pub(super) const RULE: Rule = Rule {
    id: RuleId::ControllerOrdering,
    page: page!("controller-ordering"),
    latent: Level::On(Severity::Warning),
    planned: Severity::Error,
    check: Check::Model(check),
    live: None,
    help: None,
};

/// What the controller must be allowed to do when its balancer's object goes.
const ACTION: &str = "elasticloadbalancing:DeleteLoadBalancer";

/// All that the controller needs in order to work.
struct Controller {
    releases: Vec<Found>,
    nodes: Vec<Found>,
    /// What issues its credentials.
    identities: Vec<Found>,
    roles: Vec<Link>,
}

fn check(_: &Rule, model: &Model) -> Vec<Draft> {
    let mut drafts = Vec::new();
    let Some(controller) = Controller::find(model) else { return drafts };
    for maker in model.with_trait(TraitName::MakesLoadBalancer) {
        // The controller's own values can look like those of a chart that makes a balancer.
        let is_controller = controller.releases.iter().any(|it| it.instance == maker.instance);
        if is_controller || !model.may_be_deleted(maker.instance) {
            continue;
        }
        let both = controller.releases.iter().find_map(|it| maker.evidence.and(&it.evidence));
        let Some(evidence) = both else { continue };
        let needed = controller.unordered_parts(model, maker.instance, &evidence);
        let problem = Problem::ControllerGoesFirst;
        drafts.extend(must_outlive::draft(model, maker.instance.into(), problem, needed));
    }
    drafts
}

impl Controller {
    fn find(model: &Model) -> Option<Self> {
        let releases = model.with_trait(TraitName::LoadBalancerController);
        if releases.is_empty() {
            return None;
        }
        let identities = model.with_trait(TraitName::ControllerIdentity);
        let mut roles = Vec::new();
        for Found { instance, .. } in releases.iter().chain(&identities) {
            for field in [Field::Settings, Field::MoreSettings] {
                if let Some(path) = model.entry(*instance).path(field) {
                    roles.extend(model.mentioned_roles(*instance, path));
                }
            }
        }
        Some(Self { releases, nodes: model.with_trait(TraitName::RunsPods), identities, roles })
    }

    /// The parts that can go while `maker` is still there.
    fn unordered_parts(&self, model: &Model, maker: InstanceId, evidence: &Evidence) -> Vec<Found> {
        let mut needed = any_of(model, maker, evidence, &self.releases);
        needed.extend(any_of(model, maker, evidence, &self.nodes));
        for role in &self.roles {
            if let Some(evidence) = evidence.and(&role.evidence) {
                let grants = model.grants_to(maker, role.target);
                needed
                    .extend(model.exposed(maker, &evidence, grants, |it| model.covers(it, ACTION)));
            }
        }
        // Credentials are cached for a while, so losing what issues them is no finding alone.
        if needed.iter().any(|it| it.evidence.confidence() > Confidence::Possible) {
            needed.extend(any_of(model, maker, evidence, &self.identities));
        }
        needed
    }
}

/// All of the candidates if none is sure to outlast `maker`. One that does is enough.
fn any_of(
    model: &Model,
    maker: InstanceId,
    evidence: &Evidence,
    candidates: &[Found],
) -> Vec<Found> {
    let mut needed = Vec::new();
    for candidate in candidates {
        if model.can_outlive(maker, candidate.instance) == Truth::No {
            return Vec::new();
        }
        if let Some(evidence) = evidence.and(&candidate.evidence) {
            needed.push(Found { instance: candidate.instance, evidence });
        }
    }
    must_outlive::unordered(model, maker, needed)
}
