//! See `rules/create-first-detaches-policy.md`.

use super::Rule;
use crate::catalog::Grant;
use crate::finding::{Draft, Mention};
use crate::model::{Action, Basis, Model, kind};

const CURE: &str = "Do not replace it create-first: `create_before_destroy` is its own, or comes from something that \
    depends on it. Otherwise apply a second time at once, which grants the policy again.";

pub(super) fn check(rule: &Rule, model: &Model) -> Vec<Draft> {
    let report = |grant| {
        model.change(grant).filter(|change| change.action == Action::CreateThenDelete)?;
        // The role and the policy, or the policy's name, are all that AWS knows of a grant.
        let same = |entry: &Grant| {
            let role = model.likely_keeps(grant, entry.role.as_ref()?, kind::ROLE)?;
            let policy = entry.policy_arn.as_ref().map_or(Some(Basis::default()), |path| {
                model.likely_keeps(grant, path, kind::POLICY)
            })?;
            role.and(&policy).filter(|_| entry.name.iter().all(|path| model.keeps(grant, path)))
        };
        let basis = model.entry(grant).grants.iter().find_map(same)?;
        let message = format!(
            "{} is replaced create-first for the same role and policy, so its delete takes the permission away again",
            model.name(grant)
        );
        let draft = Draft::new(
            rule.severity,
            Mention::new(grant, model.why_deleted(grant)),
            message,
            basis,
        );
        Some(draft.triggered(true, rule.severity).cure(CURE.to_owned()))
    };
    model
        .instances(|entry| model.is_real() && !entry.grants.is_empty())
        .into_iter()
        .filter_map(report)
        .collect()
}
