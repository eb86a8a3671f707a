//! A final snapshot outlives the destroy that makes it. With a fixed name, the next delete finds
//! that name taken, and fails at once.

use super::shapes::stored_flag;
use super::{Check, Level, Rule};
use crate::catalog::{RuleId, TraitName};
use crate::finding::{Draft, Mention, Problem, Risk, Teardown};
use crate::level::Severity;
use crate::model::{InstanceId, Model};

pub(super) const RULE: Rule = Rule {
    id: RuleId::FinalSnapshotNameReused,
    page: page!("final-snapshot-name-reused"),
    latent: Level::Teardown,
    planned: Severity::Error,
    check: Check::Model(check),
    live: None,
    help: None,
};

fn check(rule: &Rule, model: &Model) -> Vec<Draft> {
    let databases = model.instances(|entry| entry.has_trait(TraitName::NamesFinalSnapshot));
    databases.into_iter().filter_map(|database| reused(rule, model, database)).collect()
}

fn reused(rule: &Rule, model: &Model, database: InstanceId) -> Option<Draft> {
    if !model.may_be_deleted(database) {
        return None;
    }
    let snapshot = model.find_trait(database, TraitName::NamesFinalSnapshot)?;
    let path = snapshot.entry.when.first()?.path.as_str();
    let evidence = snapshot.evidence.and(&model.is_fixed(database, path)?)?;
    let problem = Teardown::SnapshotNameReused { outcome: snapshot.entry.outcome.clone() };
    let draft = Draft::new(Mention::at(database, path), Problem::Teardown(problem), evidence);
    let ways = stored_flag::ways(rule, model, database, snapshot.entry);
    Some(draft.risk(Risk::Conditional).ways(ways))
}
