//! Refused if: a stored flag is off, and the delete then fails on a condition that only AWS knows.

use super::stored_flag;
use crate::catalog::TraitName;
use crate::finding::{Draft, Mention, Problem, Risk, Teardown};
use crate::model::{Assumption, Model, TraitMatch};
use crate::rules::Rule;

/// The trait that carries the rule's name gives the flag, the condition and the outcome.
pub(in crate::rules) fn check(rule: &Rule, model: &Model) -> Vec<Draft> {
    let name = TraitName::from_name(rule.id.name());
    let mut drafts = Vec::new();
    for instance in model.instances(|entry| entry.has_trait(name)) {
        if !model.may_be_deleted(instance) {
            continue;
        }
        let Some(TraitMatch { entry: fault, mut evidence }) = model.find_trait(instance, name)
        else {
            continue;
        };
        if let Some(doubt) = &fault.doubt {
            evidence = evidence.possibly(Assumption::Stated(doubt.clone()));
        }
        let flag = fault.when.iter().chain(&fault.unless).next().map(|it| it.path.as_str());
        let problem =
            Teardown::RefusedIf { condition: fault.text.clone(), outcome: fault.outcome.clone() };
        let draft = Draft::new(Mention::at(instance, flag), Problem::Teardown(problem), evidence);
        let ways = stored_flag::ways(rule, model, instance, fault);
        drafts.push(draft.risk(Risk::Conditional).ways(ways));
    }
    drafts
}
