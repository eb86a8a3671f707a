//! Needs a stored flag: the delete fails because of the resource's own stored arguments.

use crate::catalog::{Trait, TraitName};
use crate::finding::{Draft, Mention, Problem, Way};
use crate::model::{InstanceId, Model, TraitMatch};
use crate::rules::Rule;

/// The trait that carries the rule's name is the fault.
pub(in crate::rules) fn check(rule: &Rule, model: &Model) -> Vec<Draft> {
    let name = TraitName::from_name(rule.id.name());
    let mut drafts = Vec::new();
    for instance in model.instances(|entry| entry.has_trait(name)) {
        if model.may_be_deleted(instance)
            && let Some(TraitMatch { entry: fault, mut evidence }) =
                model.find_trait(instance, name)
        {
            // A library that merely offers a flag, and has it off by default, is not at fault.
            for doubt in fault.when.iter().filter_map(|it| model.unless_defaults(instance, it)) {
                evidence = evidence.possibly(doubt);
            }
            let condition = fault.when.iter().chain(&fault.unless).next();
            let subject = Mention::at(instance, condition.map(|it| it.path.as_str()));
            let problem = Problem::StoredFlag { text: fault.text.clone() };
            drafts.push(
                Draft::new(subject, problem, evidence).ways(ways(rule, model, instance, fault)),
            );
        }
    }
    drafts
}

/// The ways to take a trait away before the delete.
pub(in crate::rules) fn ways(
    rule: &Rule,
    model: &Model,
    on: InstanceId,
    fault: &Trait,
) -> Vec<Way> {
    // The user has already chosen a cure, and only has to apply it.
    if let Some(flag) = fault.unless.iter().find(|flag| model.is_unapplied(on, &flag.path)) {
        return vec![Way::ApplyFlagFirst { on, flag: flag.path.clone() }];
    }
    let mut ways = Vec::new();
    for cure in &fault.cures {
        ways.push(Way::Cure { on, cure: cure.clone() });
    }
    if !fault.help.is_empty() {
        ways.push(Way::ApplyHelp { on, text: fault.help.clone() });
    } else if let Some(text) = &rule.help {
        ways.push(Way::ApplyHelp { on, text: text.clone() });
    }
    ways
}
