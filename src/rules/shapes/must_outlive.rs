//! Must outlive: a resource needs another until its own delete is done.

use super::{list, surest};
use crate::finding::{Draft, Mention};
use crate::level::Severity;
use crate::model::{Basis, InstanceId, Model};
use crate::rules::Rule;

/// Those of the needed resources that can be deleted while `user` is still there.
pub(in crate::rules) fn unordered(
    model: &Model,
    user: InstanceId,
    needed: impl IntoIterator<Item = (InstanceId, Basis)>,
) -> Vec<(InstanceId, Basis)> {
    needed
        .into_iter()
        .filter_map(|(needed, basis)| Some((needed, model.outliving(user, needed, &basis)?)))
        .collect()
}

/// The draft for a user that can outlive what it needs, with the cure of ordering it.
pub(in crate::rules) fn draft(
    model: &Model,
    severity: Severity,
    subject: Mention,
    user: InstanceId,
    needed: &[(InstanceId, Basis)],
    message: String,
) -> Option<Draft> {
    let basis = surest(needed.iter().map(|(_, basis)| basis))?;
    let needed: Vec<InstanceId> = needed
        .iter()
        .filter(|(_, own)| own.confidence() == basis.confidence())
        .map(|(needed, _)| *needed)
        .collect();
    let draft = Draft::new(severity, subject, message, basis)
        .triggered(model.is_doomed(needed[0]), Severity::Error);
    let draft = draft
        .related(needed.iter().map(|&needed| Mention::new(needed, "this can be destroyed first")));
    Some(if model.goes(user) {
        draft.cure(model.ordering_cure(user, &needed, None))
    } else {
        draft.cure(format!("Delete {} in this apply too, or before it.", model.name(user)))
    })
}

/// A user's rule: the links that carry the rule's name are the needs.
pub(in crate::rules) fn check(rule: &Rule, model: &Model) -> Vec<Draft> {
    let report = |user| {
        let needed = unordered(model, user, model.linked_here(user, &rule.name));
        let path = model
            .entry(user)
            .links
            .iter()
            .find(|link| link.name == rule.name)
            .map(|link| link.path.as_str());
        let message = format!(
            "{} can outlive {}: {}",
            model.name(user),
            list(model, needed.iter().map(|it| it.0)),
            rule.summary().trim_end_matches('.')
        );
        let mut draft = draft(
            model,
            rule.severity,
            Mention::new(user, "needs it until its own delete is done").at(path),
            user,
            &needed,
            message,
        )?;
        draft.cure.advice = format!("{} {}", draft.cure.advice, rule.help).trim().to_owned();
        Some(draft)
    };
    model.instances(|entry| entry.has_link(&rule.name)).into_iter().filter_map(report).collect()
}
