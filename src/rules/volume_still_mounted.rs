//! An attachment is deleted before its instance, so the instance is still running. EC2 then waits
//! for the volume to be unmounted, which nothing does.

use super::shapes::refused_if;
use super::{Check, Level, Rule};
use crate::catalog::RuleId;
use crate::level::Severity;

pub(super) const RULE: Rule = Rule {
    id: RuleId::VolumeStillMounted,
    page: page!("volume-still-mounted"),
    latent: Level::Teardown,
    planned: Severity::Error,
    check: Check::Model(refused_if::check),
    live: None,
    help: None,
};
