//! See `rules/capacity-provider-ordering.md`.

use super::Rule;
use super::shapes::must_outlive;
use crate::finding::{Draft, Mention};
use crate::model::{Basis, InstanceId, Model};

pub(super) fn check(rule: &Rule, model: &Model) -> Vec<Draft> {
    let associations = model.instances(|entry| entry.has_link("associates"));
    let services = if associations.is_empty() {
        Vec::new()
    } else {
        model.instances(|entry| entry.has_link("uses-capacity"))
    };
    let uses: Vec<_> = services
        .into_iter()
        .flat_map(|service| {
            model.linked_here(service, "uses-capacity").into_iter().map(move |link| (service, link))
        })
        .collect();
    let mut drafts = Vec::new();
    for association in associations {
        for (provider, associated) in model.linked_here(association, "associates") {
            let mut report = |user: InstanceId,
                              needed: InstanceId,
                              basis: Option<Basis>,
                              outcome: &str| {
                let needed = must_outlive::unordered(
                    model,
                    user,
                    basis.and_then(|basis| basis.and(&associated)).map(|basis| (needed, basis)),
                );
                let Some((first, _)) = needed.first().filter(|_| model.goes(user)) else { return };
                let message = format!(
                    "{} does not depend on {}, so {outcome}",
                    model.name(user),
                    model.name(*first)
                );
                let draft = must_outlive::draft(
                    model,
                    rule.severity,
                    Mention::new(provider, "this capacity provider ties them together"),
                    user,
                    &needed,
                    message,
                );
                drafts.extend(draft.map(|draft| {
                    draft.related([Mention::new(user, "this has to go before it")]).cause(user)
                }));
            };
            for (hosts, basis) in model.linked_here(provider, "hosts") {
                for (cluster, joined) in model.linked_here(association, "cluster") {
                    report(
                        hosts,
                        cluster,
                        basis.and(&joined),
                        "the cluster's delete can start while instances are registered in it, and fail after 10 \
                         minutes",
                    );
                }
            }
            for (service, (_, basis)) in uses.iter().filter(|(_, (used, _))| *used == provider) {
                report(
                    *service,
                    association,
                    Some(basis.clone()),
                    "the capacity provider can be taken from the cluster while it is in use, which fails",
                );
            }
        }
    }
    drafts
}
