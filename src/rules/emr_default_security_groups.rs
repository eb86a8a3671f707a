//! See `rules/emr-default-security-groups.md`.

use super::Rule;
use crate::finding::{Draft, Mention};
use crate::level::Severity;
use crate::model::{Model, kind};

pub(super) fn check(rule: &Rule, model: &Model) -> Vec<Draft> {
    let clusters = model.instances(|entry| entry.has_link("emr-group"));
    let subnets = if clusters.is_empty() { Default::default() } else { model.held(kind::SUBNET) };
    let mut drafts = Vec::new();
    for cluster in clusters {
        let slots = model.entry(cluster).links.iter().filter(|slot| slot.name == "emr-group");
        // Once the cluster exists, an empty slot holds the id of the group that EMR made.
        let left_to_emr = |path: &str| {
            let is_unmanaged = || {
                model.value(cluster, path).is_known()
                    && model
                        .links(cluster, path, kind::SECURITY_GROUP, false)
                        .iter()
                        .all(|it| it.managed().is_none())
            };
            if model.has_real_ids() && is_unmanaged() {
                Some(Default::default())
            } else {
                model.lacks_value(cluster, path)
            }
        };
        let unset: Vec<_> =
            slots.filter_map(|slot| Some((slot, left_to_emr(&slot.path)?))).collect();
        let Some((first, absent)) = unset.first() else { continue };
        for (vpc, basis) in
            model.vpcs(cluster, &subnets).into_iter().filter(|(vpc, _)| model.goes(*vpc))
        {
            let Some(basis) = basis.and(absent) else { continue };
            let arguments: Vec<String> = unset
                .iter()
                .filter_map(|(slot, _)| Some(format!("`{}`", slot.path.rsplit('.').next()?)))
                .collect();
            let message = format!(
                "the delete of {} will hang: EMR makes its own security groups there for {}, and leaves them",
                model.name(vpc),
                model.name(cluster)
            );
            let cure = match model.is_doomed(vpc) {
                true => "Once the cluster has terminated, revoke the rules of the groups named ElasticMapReduce-* in \
                    this VPC and delete them, while the VPC's delete retries."
                    .to_owned(),
                false => format!(
                    "Declare groups with `revoke_rules_on_delete = true`, and pass them as {}. In a \
                    private subnet, pass a service access group too.",
                    arguments.join(" and ")
                ),
            };
            let draft = Draft::new(
                rule.severity,
                Mention::new(cluster, "no group of this configuration is given")
                    .at(first.path.as_str()),
                message,
                basis,
            );
            drafts.push(
                draft
                    .triggered(model.is_doomed(vpc), Severity::Error)
                    .related([Mention::new(vpc, "cannot be deleted while it has groups")])
                    .cure(cure),
            );
        }
    }
    drafts
}
