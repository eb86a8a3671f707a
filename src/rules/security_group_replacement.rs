//! See `rules/security-group-replacement.md`.

use super::Rule;
use super::shapes::in_use;
use crate::finding::{Draft, Mention};
use crate::level::Severity;
use crate::model::{Action, Model, kind};

pub(super) fn check(rule: &Rule, model: &Model) -> Vec<Draft> {
    let mut drafts = if model.is_real() {
        Vec::new()
    } else {
        in_use::replaced_in_use(rule, model, kind::SECURITY_GROUP)
    };
    for group in
        model.of_kind(kind::SECURITY_GROUP).into_iter().filter(|&group| model.creates_first(group))
    {
        let entry = model.entry(group);
        let stays = |meaning| entry.path(meaning).is_some_and(|path| model.keeps(group, path));
        let clashes = model.change(group).is_none_or(|change| {
            change.action == Action::CreateThenDelete && stays("name") && stays("scope")
        });
        let Some((_, basis)) = model.has_trait(group, "fixed-name").filter(|_| clashes) else {
            continue;
        };
        let (name, mood) =
            (model.name(group), if model.is_doomed(group) { "will" } else { "would" });
        let message = format!(
            "replacing {name} {mood} fail with InvalidGroup.Duplicate: the new group is created first, with the same \
             name"
        );
        let draft = Draft::new(
            rule.severity,
            Mention::new(group, "two groups of a VPC cannot share a name").at(entry.path("name")),
            message,
            basis,
        );
        let cure = "Use `name_prefix` in place of `name`. `create_before_destroy` applies to a group when anything \
            that depends on it has that flag.";
        drafts.push(draft.triggered(model.is_doomed(group), Severity::Error).cure(cure.to_owned()));
    }
    drafts
}
