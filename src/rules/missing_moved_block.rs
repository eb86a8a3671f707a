//! Terraform knows an object by its address. When that changes and no `moved` block says so, it
//! deletes the object and creates another, in no order. With one name, the two get in each other's
//! way.

use super::{Check, Level, Rule};
use crate::catalog::RuleId;
use crate::finding::{Draft, Part, Problem, Way};
use crate::level::Severity;
use crate::model::{Likeness, Model};

pub(super) const RULE: Rule = Rule {
    id: RuleId::MissingMovedBlock,
    page: page!("missing-moved-block"),
    latent: Level::Off,
    planned: Severity::Error,
    check: Check::Model(check),
    live: None,
    help: None,
};

fn check(_: &Rule, model: &Model) -> Vec<Draft> {
    let mut drafts = Vec::new();
    for rename in model.renames().values() {
        let Some(evidence) = model.presence(rename.from).and(&model.presence(rename.to)) else {
            continue;
        };
        // `offer_moves` adds the way out.
        let entry = model.entry(rename.from);
        let draft = Draft::new(rename.from, Problem::Renamed(*rename), evidence)
            .party(Part::Successor, rename.to);
        match rename.likeness {
            Likeness::Name => drafts.push(draft),
            // The apply works, and the new object may be meant. It is worth a word only where the
            // old one has contents or users.
            Likeness::Arguments
                if rename.is_only && (entry.keeps_data() || entry.kind.is_some()) =>
            {
                drafts.push(draft.at_most(Severity::Note));
            }
            Likeness::Arguments => {}
        }
    }
    drafts
}

/// Whatever the delete of a renamed object runs into, the best way out is not to delete it.
pub(super) fn offer_moves(model: &Model, mut drafts: Vec<Draft>) -> Vec<Draft> {
    for draft in drafts.iter_mut().filter(|draft| model.is_deleted(draft.deletes)) {
        if let Some(rename) = model.renames().get(&draft.deletes) {
            draft.ways.insert(0, Way::Move(*rename));
        }
    }
    drafts
}
