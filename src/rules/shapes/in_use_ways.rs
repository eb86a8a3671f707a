//! The ways out of a delete that is blocked, best first. `depends_on` is never one for a holder
//! that is updated: the delete of what it depends on is exactly what that update waits for.

use super::in_use::Blocker;
use crate::catalog::{Holder, OnChange};
use crate::finding::{Held, Way};
use crate::model::{Action, Holding, InstanceId, Model, Obstacle, Via, kind};

/// `all` is everything that holds the target, and `blockers` are sorted with the worst first.
pub(super) fn for_blocked_delete(
    model: &Model,
    target: InstanceId,
    all: &[&Holding],
    blockers: &[Blocker],
) -> Vec<Way> {
    let holdings: Vec<&Holding> = blockers.iter().map(|it| it.holding).collect();
    match blockers[0].obstacle {
        Obstacle::UnlessApplied => return vec![Way::StoreCreateFirst(target)],
        Obstacle::Unordered if holdings.iter().all(|it| can_go_alone(model, it.holder)) => {
            let mut ways = Vec::new();
            // A move loses the stored dependency until it has been applied.
            if model.change(target).is_some_and(|change| change.is_moved) {
                ways.push(Way::MoveFirst(target));
            }
            ways.push(Way::DeleteFirst(holdings.iter().map(|it| it.holder).collect()));
            return ways;
        }
        _ => {}
    }
    if blockers.iter().all(|it| is_left_behind(model, it)) {
        let mut ways = vec![Way::Restore(vec![target])];
        for holder in holdings.iter().map(|it| it.holder) {
            let is_forgotten = model.is_forgotten(holder);
            ways.push(if is_forgotten {
                Way::ReallyDelete(holder)
            } else {
                Way::DeleteToo(holder)
            });
        }
        return ways;
    }
    let held = Held::new(model, target, holdings.iter().copied());
    let are_updated = blockers.iter().all(|it| it.obstacle == Obstacle::UpdatedLater);
    let mut ways = Vec::new();
    if model.is_replaced(target) {
        if can_coexist(model, target) && blockers.iter().all(|it| would_move_over(model, it)) {
            ways.push(Way::CreateFirst(Held::new(model, target, all.iter().copied())));
        }
        ways.push(Way::TwoApplies(held.clone()));
    } else {
        ways.push(Way::TwoApplies(held.clone()));
        if are_updated {
            ways.push(Way::StoreCreateFirst(target));
        }
    }
    if are_updated && holdings.iter().all(|it| can_be_rebuilt(model, it)) {
        ways.push(Way::ReplaceHolders(held));
    }
    ways.push(Way::Keep(target));
    ways
}

/// The same on source, where `late` are the holders that would let go only after the delete.
pub(super) fn before_a_replacement(
    model: &Model,
    target: InstanceId,
    all: &[&Holding],
    late: &[&Holding],
) -> Vec<Way> {
    let held = Held::new(model, target, late.iter().copied());
    // A holder that would not follow the new one blocks the old one's delete all the same.
    let follows =
        |it: &&Holding| it.via == Via::Directly && !model.ignores_changes(it.holder, &it.hold.path);
    let first = if can_coexist(model, target) && all.iter().all(follows) {
        Way::CreateFirst(Held::new(model, target, all.iter().copied()))
    } else {
        Way::TwoApplies(held)
    };
    vec![first, Way::Keep(target)]
}

/// Whether the holder stays in AWS, and no update could have it let go first.
fn is_left_behind(model: &Model, blocker: &Blocker) -> bool {
    let Holding { holder, hold, target, .. } = *blocker.holding;
    if model.is_forgotten(holder) && model.skipped_delete(holder).is_some() {
        return true;
    }
    // Moving a subnet to another VPC would replace all that is in it.
    let is_fixed = model.is_forgotten(holder) || model.is_of_kind(target, kind::VPC);
    blocker.obstacle == Obstacle::Stays && hold.change == OnChange::Replace && is_fixed
}

fn can_coexist(model: &Model, target: InstanceId) -> bool {
    model.kind_of(target).exclusive.is_none()
}

/// Two groups that name each other cannot be deleted one at a time.
fn can_go_alone(model: &Model, holder: InstanceId) -> bool {
    model.is_deleted(holder) && model.entry(holder).holder() != Holder::Rule
}

/// Whether the holder would be updated to a new target that is there before the old one goes.
fn would_move_over(model: &Model, blocker: &Blocker) -> bool {
    let Holding { holder, target, hold, .. } = *blocker.holding;
    match blocker.obstacle {
        Obstacle::UpdatedLater => true,
        // It sees no change only because the new one has the old name.
        Obstacle::Stays => {
            model.keeps_name_when_replaced(target)
                && matches!(model.action(holder), Some(Action::Keep | Action::Update))
                && model.refers_to(holder, target)
                && !model.ignores_changes(holder, &hold.path)
        }
        _ => false,
    }
}

/// `replace_triggered_by` can name only what is in its own module. A group that is rebuilt would
/// be blocked by its own holders in turn.
fn can_be_rebuilt(model: &Model, holding: &Holding) -> bool {
    model.are_in_one_module(holding.holder, holding.target)
        && model.is_editable(holding.holder)
        && model.kind_of(holding.holder).rule.is_none()
        && !model.creates_first(holding.holder)
}
