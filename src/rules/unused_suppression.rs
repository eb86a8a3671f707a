//! A comment that suppresses nothing hides a misspelling, or would hide a later finding.

use super::{Check, Level, Rule};
use crate::catalog::RuleId;
use crate::level::Severity;

pub(super) const RULE: Rule = Rule {
    id: RuleId::UnusedSuppression,
    page: page!("unused-suppression"),
    latent: Level::On(Severity::Note),
    planned: Severity::Note,
    check: Check::Comments,
    live: None,
    help: None,
};
