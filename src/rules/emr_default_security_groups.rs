//! EMR makes its own security groups for a cluster that is given none, and never deletes them. They
//! then keep the VPC from being deleted.

use super::{Check, Level, LiveCheck, Rule};
use crate::catalog::{LinkName, RuleId};
use crate::finding::{Draft, Mention, Part, Problem, Way};
use crate::level::Severity;
use crate::model::{Evidence, InstanceId, Model, Naming, kind};

pub(super) const RULE: Rule = Rule {
    id: RuleId::EmrDefaultSecurityGroups,
    page: page!("emr-default-security-groups"),
    latent: Level::On(Severity::Warning),
    planned: Severity::Error,
    check: Check::Model(check),
    live: Some(LiveCheck::Leftovers),
    help: None,
};

fn check(_: &Rule, model: &Model) -> Vec<Draft> {
    let mut drafts = Vec::new();
    let clusters = model.with_link(LinkName::EmrGroup);
    if clusters.is_empty() {
        return drafts;
    }
    let subnets = model.held(kind::SUBNET);
    for cluster in clusters {
        let (mut paths, mut first_absence) = (Vec::new(), None);
        for slot in model.entry(cluster).links.iter().filter(|it| it.name == LinkName::EmrGroup) {
            if let Some(evidence) = left_to_emr(model, cluster, &slot.path) {
                paths.push(slot.path.clone());
                first_absence.get_or_insert(evidence);
            }
        }
        let Some(absence) = first_absence else { continue };
        for found in model.vpcs(cluster, &subnets) {
            let vpc = found.instance;
            let Some(evidence) = found.evidence.and(&absence) else { continue };
            if !model.may_be_deleted(vpc) {
                continue;
            }
            let subject = Mention::at(cluster, paths[0].as_str());
            let mut draft = Draft::new(subject, Problem::EmrGroupsStay, evidence);
            // Once the VPC's delete is at hand, the groups exist and it is too late for that.
            if !model.is_deleted(vpc) {
                draft = draft.way(Way::OwnEmrGroups { cluster, vpc, paths: paths.clone() });
            }
            drafts
                .push(draft.way(Way::DeleteEmrGroups(vpc)).party(Part::Delayed, vpc).deletes(vpc));
        }
    }
    drafts
}

fn left_to_emr(model: &Model, cluster: InstanceId, path: &str) -> Option<Evidence> {
    // Once the cluster exists, an empty slot holds the id of the group that EMR made.
    if model.has_real_ids() && model.value(cluster, path).is_known() {
        let groups = model.links(cluster, path, kind::SECURITY_GROUP, Naming::AsUsual);
        if groups.iter().all(|group| group.managed().is_none()) {
            return Some(Evidence::default());
        }
    }
    model.lacks_value(cluster, path)
}
