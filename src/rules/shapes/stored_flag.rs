//! Needs a stored flag: the delete fails because of the resource's own stored arguments.

use crate::finding::{Draft, Mention};
use crate::level::Severity;
use crate::model::Model;
use crate::rules::Rule;

pub(in crate::rules) fn check(rule: &Rule, model: &Model) -> Vec<Draft> {
    let mut drafts = Vec::new();
    for instance in model
        .instances(|entry| entry.has_trait(&rule.name))
        .into_iter()
        .filter(|&instance| model.goes(instance))
    {
        let Some((fault, basis)) = model.has_trait(instance, &rule.name) else { continue };
        let path =
            fault.when.iter().chain(&fault.unless).next().map(|condition| condition.path.as_str());
        let problem = if fault.text.is_empty() {
            rule.summary().trim_end_matches('.').to_owned()
        } else {
            format!("it {}", fault.text)
        };
        let change = if fault.help.is_empty() { &*rule.help } else { &fault.help };
        let help = match fault.unless.iter().find(|flag| model.is_unapplied(instance, &flag.path)) {
            Some(flag) => model.flag_cure(instance, &flag.path, "").advice,
            None => format!(
                "{change} Apply that first, on its own: a delete sees only the stored value."
            ),
        };
        let message = format!("the delete of {} will fail: {problem}", model.name(instance));
        let draft = Draft::new(
            rule.severity,
            Mention::new(instance, "cannot be deleted as it is").at(path),
            message,
            basis,
        );
        drafts.push(
            draft
                .triggered(model.is_doomed(instance), Severity::Error)
                .cure(help.trim().to_owned()),
        );
    }
    drafts
}
