//! ECS will not delete a cluster that has hosts, nor take a capacity provider from a cluster while
//! a service uses it. The association ties them together, and no reference orders them.

use rustc_hash::FxHashMap;

use super::shapes::must_outlive;
use super::{Check, Level, Rule};
use crate::catalog::{LinkName, RuleId};
use crate::finding::{Draft, MergeKey, Part, Problem};
use crate::level::Severity;
use crate::model::{Found, InstanceId, Model};

pub(super) const RULE: Rule = Rule {
    id: RuleId::CapacityProviderOrdering,
    page: page!("capacity-provider-ordering"),
    latent: Level::On(Severity::Warning),
    planned: Severity::Error,
    check: Check::Model(check),
    live: None,
    help: None,
};

fn check(_: &Rule, model: &Model) -> Vec<Draft> {
    let mut drafts = Vec::new();
    let associations = model.with_link(LinkName::Associates);
    if associations.is_empty() {
        return drafts;
    }
    let services = services_by_provider(model);
    for association in associations {
        for provider in model.linked_here(association, LinkName::Associates) {
            for hosts in model.linked_here(provider.instance, LinkName::Hosts) {
                for cluster in model.linked_here(association, LinkName::Cluster) {
                    let problem = Problem::HostsOutliveCluster;
                    drafts.extend(unordered(model, problem, &provider, &hosts, cluster));
                }
            }
            for service in services.get(&provider.instance).into_iter().flatten() {
                // Deleting the association is what takes the provider from the cluster.
                let needed = Found { instance: association, evidence: Default::default() };
                let problem = Problem::ProviderTakenInUse;
                let draft = unordered(model, problem, &provider, service, needed);
                // The service goes too, and the provider retries for long enough as a rule.
                drafts.extend(draft.map(|draft| draft.at_most(Severity::Note)));
            }
        }
    }
    drafts
}

fn services_by_provider(model: &Model) -> FxHashMap<InstanceId, Vec<Found>> {
    let mut services: FxHashMap<InstanceId, Vec<Found>> = FxHashMap::default();
    for service in model.with_link(LinkName::UsesCapacity) {
        for provider in model.linked_here(service, LinkName::UsesCapacity) {
            let user = Found { instance: service, evidence: provider.evidence };
            services.entry(provider.instance).or_default().push(user);
        }
    }
    services
}

fn unordered(
    model: &Model,
    problem: Problem,
    provider: &Found,
    user: &Found,
    needed: Found,
) -> Option<Draft> {
    // A user that stays is the subject of `in-use-replacement` instead.
    if !model.may_be_deleted(user.instance) {
        return None;
    }
    let evidence = user.evidence.and(&needed.evidence)?.and(&provider.evidence)?;
    let needed = must_outlive::unordered(model, user.instance, [Found { evidence, ..needed }]);
    let mut draft = must_outlive::draft(model, user.instance.into(), problem, needed)?;
    draft.subject = provider.instance.into();
    Some(draft.party(Part::User, user.instance).key(MergeKey::Cause(user.instance)))
}
