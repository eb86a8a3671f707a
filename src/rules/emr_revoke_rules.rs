//! See `rules/emr-revoke-rules.md`.

use super::Rule;
use crate::catalog;
use crate::finding::{Draft, Mention};
use crate::level::Severity;
use crate::model::{InstanceId, Link, Model};

const CAUTION: &str = "on delete this also removes rules that name the group from other groups, and it must be \
    applied before the destroy";

/// The groups that EMR writes rules in.
pub(super) fn groups<'a>(model: &Model<'a>, cluster: InstanceId) -> Vec<(&'a catalog::Link, Link)> {
    [model.linked(cluster, "emr-group"), model.linked(cluster, "emr-service-group")].concat()
}

pub(super) fn check(_: &Rule, model: &Model) -> Vec<Draft> {
    let mut drafts = Vec::new();
    for cluster in model.instances(|entry| entry.has_link("emr-group")) {
        let slots = groups(model, cluster);
        // One group in every slot refers only to itself, which blocks nothing.
        if slots.len() > 1
            && slots.iter().all(|(_, link)| link.target == slots[0].1.target)
            && slots.iter().any(|(slot, _)| slot.path != slots[0].0.path)
        {
            continue;
        }
        let mut lacking = Vec::new();
        for (slot, link) in &slots {
            let keeps_rules = link
                .managed()
                .and_then(|group| Some((group, model.has_trait(group, "keeps-rules")?.1)));
            lacking.extend(
                keeps_rules.and_then(|(group, basis)| Some((group, slot, link.basis.and(&basis)?))),
            );
        }
        for (group, slot, basis) in lacking.iter().filter(|(group, ..)| model.goes(*group)) {
            let is_cycle = lacking.iter().any(|(other, other_slot, other_basis)| {
                other != group && other_slot.path != slot.path && basis.and(other_basis).is_some()
            });
            let (severity, outcome) =
                if is_cycle { (Severity::Error, "will") } else { (Severity::Warning, "can") };
            let flag = model.entry(*group).path("revoke").unwrap_or_default();
            let (name, role) = (model.name(*group), slot.label.as_deref().unwrap_or_default());
            let message = format!(
                "the delete of {name} {outcome} hang: EMR adds rules between its groups and leaves them, and `{flag}` \
                 is off"
            );
            let draft = Draft::new(
                severity,
                Mention::new(*group, "keeps the rules that EMR adds").at(flag),
                message,
                basis.clone(),
            );
            let draft = draft.related([Mention::new(
                cluster,
                format!("EMR manages it as the {role} group"),
            )
            .at(slot.path.as_str())]);
            drafts.push(
                draft
                    .triggered(model.is_doomed(*group), severity)
                    .cure(model.flag_cure(*group, flag, CAUTION)),
            );
        }
    }
    drafts
}
