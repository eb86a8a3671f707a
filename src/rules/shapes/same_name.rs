//! Same name: an object is created while, or soon after, another has its name.

use crate::catalog::{Field, Unique};
use crate::finding::{Held, Mention, Risk, Way};
use crate::model::{Action, Evidence, InstanceId, Model};

/// A replacement that is created while the old object has its name.
pub(in crate::rules) struct Meeting<'a> {
    pub instance: InstanceId,
    pub unique: &'a Unique,
    pub evidence: Evidence,
    /// The create takes the old object over, where otherwise it is refused.
    pub overwrites: bool,
}

/// A create that comes after the delete of an object with its name.
pub(in crate::rules) struct Reuse {
    pub evidence: Evidence,
    pub risk: Risk,
}

/// The replacements that are created first under an unchanged name or, on source, that would be.
pub(in crate::rules) fn meetings<'a>(model: &Model<'a>) -> Vec<Meeting<'a>> {
    let mut meetings = Vec::new();
    for instance in model.instances(|entry| entry.unique.is_some()) {
        let Some(unique) = &model.entry(instance).unique else { continue };
        let evidence = match model.action(instance) {
            Some(Action::CreateThenDelete) if model.keeps_unique_name(instance) => {
                Some(model.presence(instance))
            }
            None if model.creates_first(instance) => model.has_fixed_name(instance),
            _ => None,
        };
        let Some(evidence) = evidence else { continue };
        let is_on = |flag: &str| model.value_after(instance, flag).to_bool() == Some(true);
        let overwrites = unique.overwrites || unique.overwrites_with.as_deref().is_some_and(is_on);
        meetings.push(Meeting { instance, unique, evidence, overwrites });
    }
    meetings
}

/// Whether its name is used again after its delete: in this apply, or if the root is applied again.
pub(in crate::rules) fn reuse(model: &Model, instance: InstanceId) -> Option<Reuse> {
    match model.action(instance) {
        Some(Action::DeleteThenCreate | Action::ForgetThenCreate)
            if model.keeps_unique_name(instance) =>
        {
            Some(Reuse { evidence: model.presence(instance), risk: Risk::Sure })
        }
        None => Some(Reuse { evidence: model.has_fixed_name(instance)?, risk: Risk::Sure }),
        // What is only taken out of the configuration is not created again.
        Some(Action::Delete | Action::Forget) if model.destroys_all() => {
            let evidence = model.has_fixed_name(instance)?;
            Some(Reuse { evidence, risk: Risk::IfCreatedAgain })
        }
        Some(_) => None,
    }
}

pub(in crate::rules) fn at_name(model: &Model, instance: InstanceId) -> Mention {
    Mention::at(instance, model.entry(instance).path(Field::Name))
}

/// The way that gives it a generated name, if its type has one.
pub(in crate::rules) fn use_prefix(model: &Model, instance: InstanceId) -> Option<Way> {
    model.entry(instance).path(Field::Prefix)?;
    let holdings = model.holdings(model.entry(instance).kind.as_deref().unwrap_or_default());
    let own = holdings.iter().filter(|it| it.target == instance);
    Some(Way::UsePrefix(Held::new(model, instance, own)))
}

/// The way that undoes a replacement, if letting that succeed would lose data.
pub(in crate::rules) fn save_data(model: &Model, instance: InstanceId) -> Option<Way> {
    if model.is_replaced(instance) && model.loses_data_when_deleted(instance) {
        return Some(Way::Restore(vec![instance]));
    }
    None
}
