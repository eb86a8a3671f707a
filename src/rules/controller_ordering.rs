//! Only the load balancer controller can delete a balancer that it made. So a Kubernetes object
//! that has one must go before the controller, the nodes that run it, and its permissions.

use super::shapes::controller::{Controller, Parts};
use super::shapes::must_outlive;
use super::{Check, Level, Rule};
use crate::catalog::{RuleId, TraitName};
use crate::finding::{Draft, Problem};
use crate::level::Severity;
use crate::model::Model;

pub(super) const RULE: Rule = Rule {
    id: RuleId::ControllerOrdering,
    page: page!("controller-ordering"),
    latent: Level::On(Severity::Warning),
    planned: Severity::Error,
    check: Check::Model(check),
    live: None,
    help: None,
};

const CONTROLLER: Parts = Parts {
    release: TraitName::LoadBalancerController,
    identity: TraitName::ControllerIdentity,
    action: "elasticloadbalancing:DeleteLoadBalancer",
};

fn check(_: &Rule, model: &Model) -> Vec<Draft> {
    let mut drafts = Vec::new();
    let Some(controller) = Controller::find(model, &CONTROLLER) else { return drafts };
    for maker in model.with_trait(TraitName::MakesLoadBalancer) {
        let needed = controller.unordered_parts(model, &maker);
        let problem = Problem::ControllerGoesFirst;
        drafts.extend(must_outlive::draft(model, maker.instance.into(), problem, needed));
    }
    drafts
}
