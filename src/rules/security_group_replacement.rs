//! A security group is replaced by as little as a new description. Delete-first, that hangs while
//! it is in use. Create-first, it fails if the new group has the old one's name.

use super::shapes::in_use;
use super::{Check, Level, Rule};
use crate::catalog::{Field, RuleId, TraitName};
use crate::finding::{Draft, Held, Mention, Problem, Way};
use crate::level::Severity;
use crate::model::{Action, InstanceId, Model, kind};

pub(super) const RULE: Rule = Rule {
    id: RuleId::SecurityGroupReplacement,
    page: page!("security-group-replacement"),
    latent: Level::OptIn(Severity::Note),
    planned: Severity::Error,
    check: Check::Model(check),
    live: None,
    help: None,
};

fn check(_: &Rule, model: &Model) -> Vec<Draft> {
    // A delete that is really blocked is `security-group-in-use`.
    let mut drafts = Vec::new();
    if !model.has_changes() {
        drafts = in_use::replaced_in_use(model, kind::SECURITY_GROUP);
    }
    for group in model.of_kind(kind::SECURITY_GROUP) {
        if model.creates_first(group)
            && meets_itself(model, group)
            && let Some(fixed) = model.find_trait(group, TraitName::FixedName)
        {
            let subject = Mention::at(group, model.entry(group).path(Field::Name));
            let draft = Draft::new(subject, Problem::GroupNameClash, fixed.evidence);
            let holdings = model.holdings(kind::SECURITY_GROUP);
            let held = Held::new(model, group, holdings.iter().filter(|it| it.target == group));
            drafts.push(draft.ways([Way::UsePrefix(held), Way::Keep(group)]));
        }
    }
    drafts
}

/// Whether the new group can have the old one's name, in the same VPC.
fn meets_itself(model: &Model, group: InstanceId) -> bool {
    let Some(action) = model.action(group) else { return true };
    let stays = |field| model.entry(group).path(field).is_some_and(|path| model.keeps(group, path));
    action == Action::CreateThenDelete && stays(Field::Name) && stays(Field::Scope)
}
