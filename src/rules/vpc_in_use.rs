//! A VPC cannot be deleted while anything is in it. A plan or an edit shows what Terraform leaves
//! there, and only AWS knows the rest.

use super::{Check, Level, Rule};
use crate::catalog::{LinkName, RuleId};
use crate::finding::{Draft, MergeKey, Part, Problem, Way};
use crate::level::Severity;
use crate::model::{Action, Model, Obstacle, kind};

pub(super) const RULE: Rule = Rule {
    id: RuleId::VpcInUse,
    page: page!("vpc-in-use"),
    latent: Level::Off,
    planned: Severity::Error,
    check: Check::Model(check),
    live: None,
    help: None,
};

fn check(_: &Rule, model: &Model) -> Vec<Draft> {
    let mut drafts = Vec::new();
    if !model.of_kind(kind::VPC).into_iter().any(|vpc| model.is_deleted(vpc)) {
        return drafts;
    }
    for inner in [kind::SUBNET, kind::SECURITY_GROUP].into_iter().flat_map(|it| model.of_kind(it)) {
        // Neither can move to another VPC, so one that is not deleted stays where it is.
        let Some(change) = model.change(inner).filter(|it| !it.action.deletes()) else { continue };
        for vpc in model.linked_here(inner, LinkName::Within) {
            let Some(evidence) = vpc.evidence.and(&change.evidence) else { continue };
            if !model.is_deleted(vpc.instance) {
                continue;
            }
            let part = Part::Blocker { obstacle: Obstacle::Stays, carrier: None };
            let mut draft =
                Draft::new(vpc.instance, Problem::BlockedDelete(Obstacle::Stays), evidence)
                    .key(MergeKey::Instance)
                    .party(part, inner)
                    .way(Way::Restore(vec![vpc.instance]));
            // What is forgotten is meant to stay.
            if !matches!(change.action, Action::Forget | Action::ForgetThenCreate) {
                draft = draft.way(Way::DeleteToo(inner));
            }
            drafts.push(draft);
        }
    }
    drafts
}
