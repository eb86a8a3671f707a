//! A VPC cannot be deleted while anything is in it, and only AWS knows all that is.

use super::{Check, Level, Rule};
use crate::catalog::RuleId;
use crate::level::Severity;

pub(super) const RULE: Rule = Rule {
    id: RuleId::VpcInUse,
    page: page!("vpc-in-use"),
    latent: Level::Off,
    planned: Severity::Error,
    check: Check::Aws,
    live: None,
    help: None,
};
