//! The token of `aws_eks_cluster_auth` lasts 15 minutes from when it is read. A provider that is
//! given one cannot delete anything after that.

use std::collections::BTreeMap;

use super::{Check, Level, Rule};
use crate::catalog::{RuleId, TraitName};
use crate::finding::{Draft, Part, Problem, Risk, Teardown, TeardownWay, Way};
use crate::level::Severity;
use crate::model::{Found, Model, Node, surest};

pub(super) const RULE: Rule = Rule {
    id: RuleId::StaticClusterToken,
    page: page!("static-cluster-token"),
    latent: Level::Teardown,
    planned: Severity::Error,
    check: Check::Model(check),
    live: None,
    help: None,
};

fn check(_: &Rule, model: &Model) -> Vec<Draft> {
    let mut by_provider: BTreeMap<Node, Vec<Found>> = BTreeMap::new();
    for object in model.with_trait(TraitName::ClusterObject) {
        // One replaced object is deleted within moments of the token being read.
        let is_long = !model.has_changes() || model.destroys_all();
        if is_long
            && model.may_be_deleted(object.instance)
            && let Some(provider) = model.provider_of(object.instance)
        {
            by_provider.entry(provider).or_default().push(object);
        }
    }
    let mut drafts = Vec::new();
    for (provider, mut objects) in by_provider {
        let Some(token) = model.data_behind(provider, TraitName::ShortLivedToken) else { continue };
        objects.sort_by_cached_key(|it| model.address(it.instance).to_string());
        objects.dedup_by_key(|it| model.node(it.instance));
        let Some(first) = surest(&objects, |it| &it.evidence) else { continue };
        // The token's `count` often turns it off in favour of `exec`.
        let Some(evidence) = model.with_reading(token, &first.evidence) else { continue };
        let others = objects.iter().map(|it| it.instance).filter(|&it| it != first.instance);
        let problem = Problem::Teardown(Teardown::TokenExpires { provider, token });
        let draft = Draft::new(first.instance, problem, evidence)
            .parties(Part::SameProvider, others)
            .way(Way::Teardown(TeardownWay::FetchTokens { provider, token }));
        drafts.push(draft.risk(Risk::Conditional));
    }
    drafts
}
