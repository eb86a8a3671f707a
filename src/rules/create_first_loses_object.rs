//! Some creates overwrite an object of the same name. Created first, such a replacement is the old
//! object, and the delete that follows removes it. The apply succeeds.

use super::shapes::same_name::{self, Meeting};
use super::{Check, Level, Rule};
use crate::catalog::RuleId;
use crate::finding::{Draft, Problem, Teardown, Way};
use crate::level::Severity;
use crate::model::Model;

pub(super) const RULE: Rule = Rule {
    id: RuleId::CreateFirstLosesObject,
    page: page!("create-first-loses-object"),
    latent: Level::Replacement,
    planned: Severity::Error,
    check: Check::Model(check),
    live: None,
    help: None,
};

fn check(_: &Rule, model: &Model) -> Vec<Draft> {
    let mut drafts = Vec::new();
    for Meeting { instance, unique, evidence, overwrites } in same_name::meetings(model) {
        // A role's grant is `create-first-detaches-policy`.
        if !overwrites || !model.entry(instance).grants.is_empty() {
            continue;
        }
        // A flag that says to overwrite leaves no chance of the error.
        let error = if unique.overwrites { unique.error.clone() } else { None };
        let problem = Problem::Teardown(Teardown::Overwritten { error });
        let draft = Draft::new(same_name::at_name(model, instance), problem, evidence)
            .ways(same_name::save_data(model, instance))
            .way(Way::ReplaceDeleteFirst(instance))
            .ways(same_name::use_prefix(model, instance));
        drafts.push(draft);
    }
    drafts
}
