//! Holders in other roots. Two states share no schedule: such a holder lets go only in an apply of
//! its own root, so neither `depends_on` nor `create_before_destroy` helps.

use rustc_hash::FxHashMap;

use crate::catalog::{RuleId, TraitName};
use crate::finding::{Draft, Drafted, Held, Mention, MergeKey, Outsider, Problem, Risk, Tie, Way};
use crate::level::{Confidence, Severity};
use crate::model::{Evidence, InstanceId, Model, Obstacle, drop_doubtful, kind, surest};

/// What holds an instance of the model from other roots.
pub(crate) type HoldersOf<'h> = &'h dyn Fn(InstanceId) -> Vec<Outsider>;

/// A delete, and the rule that reports it if it is blocked.
pub(crate) struct Delete {
    pub rule: RuleId,
    pub target: InstanceId,
}

/// The instances that are deleted, and whose kind has a rule for a delete that is blocked.
pub(crate) fn deletes_that_can_block(model: &Model) -> Vec<Delete> {
    let mut deletes = Vec::new();
    for instance in model.instances(|entry| entry.kind.is_some()) {
        if let Some(rule) = model.kind_of(instance).rule
            && model.is_deleted(instance)
            && !model.has_trait(instance, TraitName::EvictsHolders)
        {
            deletes.push(Delete { rule, target: instance });
        }
    }
    deletes
}

/// Adds the holders in other roots to the drafts of blocked deletes, and drafts those that only
/// they block.
pub(crate) fn add_blockers(model: &Model, drafts: &mut Vec<Drafted>, holders_of: HoldersOf) {
    for Delete { rule, target } in deletes_that_can_block(model) {
        let outsiders = worth_naming(holders_of(target));
        let Some(worst) = outsiders.iter().map(|it| it.tie).max() else { continue };
        let is_own = |it: &Drafted| {
            it.draft.subject.instance == target
                && matches!(it.draft.problem, Problem::BlockedDelete(_))
        };
        let own = drafts.iter().position(is_own).map(|index| drafts.swap_remove(index).draft);
        let gravest = outsiders.iter().filter(|it| it.tie == worst);
        let Some(first) = surest(gravest, |it| &it.evidence) else { continue };
        let Some(evidence) = first.evidence.and(&model.presence(target)) else {
            drafts.extend(own.map(|draft| Drafted { rule, draft }));
            continue;
        };
        let mut draft = match (own, worst) {
            // A doubtful holder is not named beside a sure one.
            (Some(own), _)
                if evidence.confidence() == Confidence::Possible
                    && own.evidence.confidence() > Confidence::Possible =>
            {
                drafts.push(Drafted { rule, draft: own });
                continue;
            }
            (Some(own), Tie::LetsGo) => own,
            // The apply works if the roots go in the right order, which nothing here shows.
            (None, Tie::LetsGo) => Draft::new(target, Problem::OthersGoFirst, evidence)
                .risk(Risk::Conditional)
                .way(Way::ApplyOthersFirst),
            (own, _) => held_from_outside(target, own, &outsiders, evidence),
        };
        draft.outsiders = outsiders;
        drafts.push(Drafted { rule, draft: draft.key(MergeKey::Instance) });
    }
}

/// `own` is the draft for the holders in the target's own root, whose ways no longer suffice.
fn held_from_outside(
    target: InstanceId,
    own: Option<Draft>,
    outsiders: &[Outsider],
    evidence: Evidence,
) -> Draft {
    let mut draft = Draft::new(target, Problem::BlockedDelete(Obstacle::Stays), evidence);
    let mut held = Held { target, holders: Vec::new() };
    if let Some(own) = own {
        if own.evidence.confidence() > draft.evidence.confidence() {
            draft.evidence = own.evidence;
        }
        draft.parties = own.parties;
        for way in own.ways {
            if let Way::TwoApplies(own) = way {
                held = own;
            }
        }
    }
    if !outsiders.iter().any(|it| it.may_keep_data && it.is_replaced_by_moving()) {
        draft = draft.way(Way::MoveOthers(held));
    }
    draft.way(Way::Keep(target))
}

/// The notes on the subnets that other roots hold. `own` are the rule's drafts for this root alone.
pub(crate) fn subnet_notes(model: &Model, own: Vec<Draft>, holders_of: HoldersOf) -> Vec<Draft> {
    let mut by_subnet = FxHashMap::default();
    for draft in own {
        by_subnet.entry(draft.subject.instance).or_insert(draft);
    }
    let mut drafts = Vec::new();
    for subnet in model.of_kind(kind::SUBNET) {
        let outsiders = worth_naming(holders_of(subnet));
        let Some(first) = surest(&outsiders, |it| &it.evidence) else { continue };
        let Some(evidence) = first.evidence.and(&model.presence(subnet)) else { continue };
        let mut draft = match by_subnet.remove(&subnet) {
            Some(own) if own.evidence.confidence() > Confidence::Possible => own,
            _ => Draft::new(subnet, Problem::SubnetHeld, evidence).at_most(Severity::Note),
        };
        if matches!(draft.problem, Problem::SubnetHeld) {
            let own = Some(draft.clone());
            draft.ways = held_from_outside(subnet, own, &outsiders, draft.evidence.clone()).ways;
        }
        draft.outsiders = outsiders;
        drafts.push(draft);
    }
    drafts
}

/// The note on a holder whose Terragrunt unit does not depend on the units of what it holds.
pub(crate) fn unordered_units(holder: InstanceId, held: Vec<Outsider>, way: Way) -> Option<Draft> {
    let held = worth_naming(held);
    let first = surest(&held, |it| &it.evidence)?;
    let subject = Mention::at(holder, first.path.as_str());
    let mut draft = Draft::new(subject, Problem::UnorderedUnit, first.evidence.clone());
    draft.outsiders = held;
    Some(draft.at_most(Severity::Note).way(way))
}

/// Each outsider once, at its worst, and no doubtful one beside a sure one.
fn worth_naming(mut outsiders: Vec<Outsider>) -> Vec<Outsider> {
    drop_doubtful(&mut outsiders, |it| &it.evidence);
    outsiders.sort_by(|a, b| {
        let gravity = |it: &Outsider| (it.tie, it.evidence.confidence());
        (&a.root, &a.address).cmp(&(&b.root, &b.address)).then(gravity(b).cmp(&gravity(a)))
    });
    outsiders.dedup_by(|a, b| (&a.root, &a.address) == (&b.root, &b.address));
    outsiders
}
