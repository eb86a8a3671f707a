//! With `create_before_destroy`, own or inherited, the old and the new object exist at once. AWS
//! allows only one of a name, so the create fails.

use super::shapes::same_name::{self, Meeting};
use super::{Check, Level, Rule};
use crate::catalog::RuleId;
use crate::finding::{Draft, Problem, Teardown, TeardownWay, Way};
use crate::level::Severity;
use crate::model::{InstanceId, Model, kind};

pub(super) const RULE: Rule = Rule {
    id: RuleId::NameClash,
    page: page!("name-clash"),
    latent: Level::Replacement,
    planned: Severity::Error,
    check: Check::Model(check),
    live: None,
    help: None,
};

fn check(_: &Rule, model: &Model) -> Vec<Draft> {
    let mut drafts = Vec::new();
    for Meeting { instance, unique, evidence, overwrites } in same_name::meetings(model) {
        // A security group is `security-group-replacement`.
        if overwrites || model.is_of_kind(instance, kind::SECURITY_GROUP) {
            continue;
        }
        let Some(error) = unique.error.clone() else { continue };
        let problem = Problem::Teardown(Teardown::NameClash { error });
        let draft = Draft::new(same_name::at_name(model, instance), problem, evidence);
        drafts.push(draft.ways(ways(model, instance)));
    }
    drafts
}

fn ways(model: &Model, instance: InstanceId) -> Vec<Way> {
    let mut ways = Vec::from_iter(same_name::save_data(model, instance));
    ways.extend(same_name::use_prefix(model, instance));
    ways.push(Way::Teardown(TeardownWay::Rename(instance)));
    // What can be held needs the flag: deleted first, it would still be in use.
    if model.kind_of(instance).rule.is_none() {
        ways.push(Way::ReplaceDeleteFirst(instance));
    }
    ways
}
