//! See `rules/lingering-interface.md`.

use super::Rule;
use super::shapes::{doomed_network, list, network, surest};
use crate::finding::{Draft, Mention};
use crate::level::Severity;
use crate::model::Model;

pub(super) fn check(rule: &Rule, model: &Model) -> Vec<Draft> {
    let services: Vec<_> = model
        .instances(|entry| entry.has_trait("lingers"))
        .into_iter()
        .filter(|&service| model.goes(service))
        .collect();
    let held = if services.is_empty() { Default::default() } else { network(model) };
    let report = |service| {
        let (lingers, basis) = model.has_trait(service, "lingers")?;
        let waiting = doomed_network(model, service, &held);
        let basis = surest(waiting.iter().map(|it| &it.1))?.and(&basis)?;
        let too_long = model.has_trait(service, "lingers-too-long").map(|(it, _)| it);
        let (severity, outcome) = if too_long.is_some() {
            (Severity::Error, "gives up first")
        } else {
            (Severity::Note, "has to wait")
        };
        let (name, network) = (model.name(service), list(model, waiting.iter().map(|it| it.0)));
        let message = format!(
            "AWS keeps the interfaces of {name} after its delete, {}, and the delete of {network} {outcome}",
            lingers.text
        );
        let draft = Draft::new(
            rule.severity,
            Mention::new(service, "leaves its interfaces behind"),
            message,
            basis,
        );
        let draft = draft.related(
            waiting
                .iter()
                .map(|(target, _)| Mention::new(*target, "cannot be deleted until they are gone")),
        );
        Some(
            draft
                .triggered(model.is_doomed(service), severity)
                .cure(too_long.unwrap_or(lingers).help.clone()),
        )
    };
    services.into_iter().filter_map(report).collect()
}
