//! Refused if: a stored flag is off, and the delete then fails on a condition that only AWS knows.

use super::stored_flag::{self, Fault};
use crate::finding::{Draft, Problem, Risk, Teardown};
use crate::model::Model;
use crate::rules::Rule;

/// The trait that carries the rule's name gives the flag, the condition and the outcome.
pub(in crate::rules) fn check(rule: &Rule, model: &Model) -> Vec<Draft> {
    let mut drafts = Vec::new();
    for Fault { subject, entry, evidence } in stored_flag::faults(rule, model) {
        let ways = stored_flag::ways(rule, model, subject.instance, entry);
        let problem =
            Teardown::RefusedIf { condition: entry.text.clone(), outcome: entry.outcome.clone() };
        let draft = Draft::new(subject, Problem::Teardown(problem), evidence);
        drafts.push(draft.risk(Risk::Conditional).ways(ways));
    }
    drafts
}
