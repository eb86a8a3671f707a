//! See `rules/spot-fleet-orphan-instances.md`.

use super::Rule;
use super::shapes::{doomed_network, list, network, surest};
use crate::finding::{Draft, Mention};
use crate::level::Severity;
use crate::model::Model;

pub(super) fn check(rule: &Rule, model: &Model) -> Vec<Draft> {
    let fleets = model.with_trait("orphans-instances");
    let held = if fleets.is_empty() { Default::default() } else { network(model) };
    let mut drafts = Vec::new();
    for (fleet, fault, basis) in fleets.into_iter().filter(|(fleet, ..)| model.goes(*fleet)) {
        let blocked = doomed_network(model, fleet, &held);
        let Some(basis) =
            surest(blocked.iter().map(|it| &it.1)).and_then(|holds| holds.and(&basis))
        else {
            continue;
        };
        let message = format!(
            "the instances of {} keep running after it is deleted, and block {}",
            model.name(fleet),
            list(model, blocked.iter().map(|it| it.0))
        );
        let draft = Draft::new(
            rule.severity,
            Mention::new(fleet, "deleting it only cancels the request"),
            message,
            basis,
        );
        let draft = draft.related(
            blocked
                .iter()
                .map(|(target, _)| Mention::new(*target, "cannot be deleted while they run")),
        );
        let cure = format!(
            "{} and apply that before the destroy, if the instances and their local data may go. Otherwise terminate \
             them yourself first.",
            fault.help
        );
        drafts.push(draft.triggered(model.is_doomed(fleet), Severity::Error).cure(cure));
    }
    drafts
}
