//! In use while deleted: AWS refuses a delete because something still holds the object.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::in_use_ways;
use crate::catalog::{Field, Holder, OnChange, TraitName};
use crate::finding::{Draft, Mention, MergeKey, Part, Problem, Risk};
use crate::level::Severity;
use crate::model::{
    Action, Assumption, Evidence, Holding, InstanceId, Model, Obstacle, drop_doubtful, kind, surest,
};
use crate::rules::{Rule, emr_revoke_rules};

/// Holdings by what is held.
type ByTarget<'h> = BTreeMap<InstanceId, Vec<&'h Holding<'h>>>;

/// A holder that is still there when the delete starts.
pub(super) struct Blocker<'h> {
    pub holding: &'h Holding<'h>,
    pub obstacle: Obstacle,
    evidence: Evidence,
}

/// The deletes that are blocked or, on source, the replacements that would be.
pub(in crate::rules) fn check(rule: &Rule, model: &Model) -> Vec<Draft> {
    if model.has_changes() {
        return blocked_deletes(rule, model);
    }
    kinds(rule, model).into_iter().flat_map(|kind| replaced_in_use(model, kind)).collect()
}

/// The kinds whose blocked deletes a rule reports.
fn kinds<'m>(rule: &Rule, model: &Model<'m>) -> Vec<&'m str> {
    let own = model.catalog.kinds().filter(|(_, kind)| kind.rule == Some(rule.id));
    own.map(|(name, _)| name).collect()
}

pub(in crate::rules) fn by_target<'h>(
    holdings: impl Iterator<Item = &'h Holding<'h>>,
) -> ByTarget<'h> {
    let mut targets = ByTarget::new();
    for holding in holdings {
        targets.entry(holding.target).or_default().push(holding);
    }
    targets
}

/// The resources that would be blocked if they were replaced: they are deleted first, while a
/// holder waits to be updated in place.
pub(in crate::rules) fn replaced_in_use(model: &Model, kind: &str) -> Vec<Draft> {
    let mut drafts = Vec::new();
    let holdings = model.holdings(kind);
    for (target, all) in by_target(holdings.iter()) {
        if !model.may_be_deleted(target)
            || model.creates_first(target)
            || model.has_trait(target, TraitName::EvictsHolders)
        {
            continue;
        }
        let late: Vec<&Holding> =
            all.iter().copied().filter(|it| lets_go_late(model, it)).collect();
        let Some(first) = surest(&late, |it| &it.evidence) else { continue };
        let mut evidence = first.evidence.clone();
        if !model.knows_lifecycle(target) {
            evidence = evidence.possibly(Assumption::DeletesFirst(target));
        }
        let mut draft = Draft::new(target, Problem::ReplacedInUse, evidence);
        for holding in &late {
            let mention = Mention::at(holding.holder, holding.hold.path.as_str());
            draft = draft.party(Part::LateHolder, mention);
        }
        drafts.push(draft.ways(in_use_ways::before_a_replacement(model, target, &all, &late)));
    }
    drafts
}

fn lets_go_late(model: &Model, holding: &Holding) -> bool {
    let Holding { holder, target, hold, .. } = *holding;
    let entry = model.entry(target);
    // A job ends by itself, and a holder that is rebuilt with the target is deleted before it.
    if model.entry(holder).holder() == Holder::Transient || model.is_replaced_with(holder, target) {
        return false;
    }
    // Only a new name replaces a subnet group, so one whose name is ignored is never replaced.
    let is_subnet_group = entry.holder() == Holder::Carrier && model.kind_of(target).is_network();
    if is_subnet_group
        && entry.path(Field::Name).is_some_and(|it| model.ignores_changes(target, it))
    {
        return false;
    }
    // A holder that a new id replaces is deleted first too. But if it knows the target by a name
    // that stays, it sees no change at all.
    hold.change != OnChange::Replace
        || (model.keeps_name_when_replaced(target) && !model.holds_by_arn(holding))
}

/// The deletes that are about to happen, and that AWS will refuse.
pub(in crate::rules) fn blocked_deletes(rule: &Rule, model: &Model) -> Vec<Draft> {
    let mut drafts = Vec::new();
    for kind in kinds(rule, model) {
        if !model.of_kind(kind).into_iter().any(|it| model.is_deleted(it)) {
            continue;
        }
        let holdings = model.holdings(kind);
        let targets = by_target(holdings.iter().filter(|it| model.is_deleted(it.target)));
        for (&target, all) in &targets {
            if model.has_trait(target, TraitName::EvictsHolders) {
                continue;
            }
            let mut blockers = Vec::new();
            for &holding in all {
                if let Some(obstacle) = model.obstacle(holding)
                    && !is_harmless(model, holding, obstacle, &targets)
                {
                    blockers.push(Blocker {
                        holding,
                        obstacle,
                        evidence: presence(model, holding),
                    });
                }
            }
            drafts.extend(blocked(model, target, all, blockers));
        }
    }
    drafts
}

/// Whether it holds the target only while something of it runs there.
fn needs_to_run(model: &Model, holding: &Holding) -> bool {
    let is_in_template =
        model.is_of_kind(holding.target, kind::SECURITY_GROUP) && holding.through.is_some();
    is_in_template || model.is_of_kind(holding.target, kind::SUBNET)
}

fn is_harmless(model: &Model, holding: &Holding, obstacle: Obstacle, targets: &ByTarget) -> bool {
    let Holding { holder, target, .. } = *holding;
    // The retries outlast a holder of a VPC that goes by itself.
    if model.is_of_kind(target, kind::VPC) {
        return obstacle == Obstacle::Unordered;
    }
    if model.entry(holder).holder() != Holder::Rule {
        let is_idle = needs_to_run(model, holding) && model.has_trait(holder, TraitName::Idle);
        // A cluster's instances are judged one by one instead.
        return is_idle
            || (model.is_of_kind(target, kind::SUBNET)
                && model.has_trait(holder, TraitName::PlacedByMembers));
    }
    if model.revokes_rules(target) {
        return true;
    }
    if obstacle != Obstacle::Unordered {
        return false;
    }
    // The retries outlast a rule that goes by itself, unless two groups wait for each other. The
    // cycle between EMR's groups has a rule of its own.
    let is_mutual =
        targets.get(&holder).is_some_and(|all| all.iter().any(|it| it.holder == target));
    !is_mutual || model.revokes_rules(holder) || emr_revoke_rules::is_emr_group(model, target)
}

/// The evidence that the holder is really there, and not only allowed to be.
fn presence(model: &Model, holding: &Holding) -> Evidence {
    let (holder, mut evidence) = (holding.holder, holding.evidence.clone());
    // An edit may not show whether the holder stays at all.
    if let Some(change) = model.change(holder).filter(|change| change.action == Action::Keep) {
        evidence = evidence.and(&change.evidence).unwrap_or(evidence);
    }
    let entry = model.entry(holder);
    if entry.holder() == Holder::Transient {
        return evidence.possibly(Assumption::IsRunningJob(holder));
    }
    // With one known zone, the model has already left out the subnets of the others.
    let is_placed = model.is_of_kind(holding.target, kind::SUBNET)
        && model.field(holder, Field::Zone).is_blank() == Some(false)
        && !model.has_trait(holder, TraitName::SeveralZones);
    if entry.assumes.is_some() && needs_to_run(model, holding) && !is_placed {
        return evidence.assuming(Assumption::IsPlacedThere(holder));
    }
    evidence
}

fn blocked(
    model: &Model,
    target: InstanceId,
    all: &[&Holding],
    mut blockers: Vec<Blocker>,
) -> Option<Draft> {
    drop_doubtful(&mut blockers, |it| &it.evidence);
    blockers.sort_by_key(|it| (Reverse(it.obstacle), it.holding.holder));
    blockers.dedup_by_key(|it| it.holding.holder);
    let worst = blockers.first()?.obstacle;
    let evidence = surest(&blockers, |it| &it.evidence)?.evidence.clone();

    let mut draft =
        Draft::new(target, Problem::BlockedDelete(worst), evidence).key(MergeKey::Instance);
    if worst == Obstacle::UnlessApplied {
        draft = draft.at_most(Severity::Warning);
    }
    if worst == Obstacle::Unordered && model.kind_of(target).has_mild_race() {
        draft = draft.risk(Risk::Conditional);
    }
    for &Blocker { holding, obstacle, .. } in &blockers {
        let part = Part::Blocker { obstacle, carrier: holding.through.map(|it| it.instance) };
        draft = draft.party(part, Mention::at(holding.holder, holding.hold.path.as_str()));
    }
    Some(draft.ways(in_use_ways::for_blocked_delete(model, target, all, &blockers)))
}
