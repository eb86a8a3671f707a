//! See `rules/lambda-edge-replica.md`.

use super::Rule;
use crate::finding::{Draft, Mention};
use crate::level::Severity;
use crate::model::Model;

const CURE: &str = "Set `skip_destroy = true` and delete the function some hours later, or give it a delete timeout \
    of several hours. Apply that before the destroy.";

pub(super) fn check(rule: &Rule, model: &Model) -> Vec<Draft> {
    let mut drafts = Vec::new();
    for distribution in model.instances(|entry| entry.has_link("replicates")) {
        for (entry, link) in model.linked(distribution, "replicates") {
            let Some(function) = link.managed().filter(|&function| model.goes(function)) else {
                continue;
            };
            let Some(basis) = model
                .has_trait(function, "waits-out-no-replicas")
                .and_then(|(_, basis)| basis.and(&link.basis))
            else {
                continue;
            };
            let message = format!(
                "the delete of {} will fail: its edge replicas stay for hours after {} lets go of it",
                model.name(function),
                model.name(distribution)
            );
            let draft = Draft::new(
                rule.severity,
                Mention::new(function, "its delete gives up after 10 minutes"),
                message,
                basis,
            );
            let draft = draft
                .related([Mention::new(distribution, "replicates it").at(entry.path.as_str())]);
            drafts.push(
                draft.triggered(model.is_doomed(function), Severity::Error).cure(CURE.to_owned()),
            );
        }
    }
    drafts
}
