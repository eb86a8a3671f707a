//! What holds what, and whether it lets go in time.

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Action, Basis, Identity, InstanceId, Model, Truth, Via, kind};
use crate::catalog::{Hold, Holder};
use crate::eval::Value;
use crate::plan::Step;

/// One resource keeping a managed one from being deleted.
#[derive(Clone, Debug)]
pub(crate) struct Holding<'a> {
    pub holder: InstanceId,
    pub target: InstanceId,
    /// The holder's own argument.
    pub hold: &'a Hold,
    /// The subnet group or launch template in between, and its argument.
    pub through: Option<(InstanceId, &'a Hold)>,
    pub via: Via,
    pub basis: Basis,
}

/// Why a holder is still there when a planned delete starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Obstacle {
    /// As `UpdatedLater`, unless the source's `create_before_destroy` has already been applied.
    UnlessApplied,
    /// It goes or lets go too, but nothing makes the delete wait for that.
    Unordered,
    /// It lets go in an update that waits for the delete.
    UpdatedLater,
    /// It is deleted too, but only afterwards.
    DeletedLater,
    /// It never lets go.
    Stays,
}

impl<'a> Model<'a> {
    /// Everything that holds a managed resource of this kind.
    pub fn holdings(&self, kind: &str) -> Rc<Vec<Holding<'a>>> {
        self.holdings.get(kind.into(), || {
            let direct = self.direct_holdings(kind);
            let (carried, mut holdings): (Vec<_>, Vec<_>) =
                direct.into_iter().partition(|it| self.entry(it.holder).holder == Holder::Carrier);
            let mut by_carrier: FxHashMap<InstanceId, Vec<&Holding>> = FxHashMap::default();
            carried
                .iter()
                .for_each(|inner| by_carrier.entry(inner.holder).or_default().push(inner));
            let carriers: std::collections::BTreeSet<&str> =
                carried.iter().filter_map(|it| self.entry(it.holder).kind.as_deref()).collect();
            for outer in carriers.into_iter().flat_map(|carrier| self.holdings(carrier).to_vec()) {
                let inners = by_carrier
                    .get(&outer.target)
                    .filter(|it| self.may_follow(outer.holder, kind, it.len()));
                for inner in inners.into_iter().flatten() {
                    let via = if inner.via == Via::Directly { outer.via } else { inner.via };
                    let basis = outer
                        .basis
                        .and(&inner.basis)
                        .filter(|_| self.shares_zone(outer.holder, inner.target));
                    holdings.extend(basis.map(|basis| Holding {
                        target: inner.target,
                        through: Some((inner.holder, inner.hold)),
                        via,
                        basis,
                        ..outer
                    }));
                }
            }
            holdings
        })
    }

    fn direct_holdings(&self, kind: &str) -> Vec<Holding<'a>> {
        let mut holdings = Vec::new();
        // With nothing of the kind here, only an unread module could hide one; that is reported.
        if self.of_kind(kind).is_empty() {
            return holdings;
        }
        let mut mirrored = FxHashSet::default();
        for holder in self.instances(|entry| entry.holds.iter().any(|hold| hold.kind == kind)) {
            let holds = || self.entry(holder).holds.iter().filter(|hold| hold.kind == kind);
            let is_set = |hold: &Hold| {
                self.value(holder, &hold.path)
                    .leaves()
                    .iter()
                    .any(|(_, leaf)| leaf.is_blank() == Some(false))
            };
            // A state lists an instance's groups by name as well as by id, and names are not unique.
            let has_ids = || holds().any(|hold| !hold.by_name && is_set(hold));
            for hold in holds().filter(|hold| !hold.by_name || !has_ids()) {
                for link in self.links(holder, &hold.path, kind, hold.by_name) {
                    let Some(target) = link.managed().filter(|&target| target != holder) else {
                        continue;
                    };
                    let owner = hold.on.as_ref().map(|path| self.value(holder, path));
                    mirrored.extend(owner.as_ref().map(|owner| (owner.fingerprint(), target)));
                    // A rule of a group that names that same group goes with it.
                    let is_own = owner.is_some_and(|owner| {
                        self.identify(holder, &owner, kind, false)
                            .iter()
                            .any(|it| it.target == Identity::Managed(target))
                    });
                    holdings.extend((!is_own).then_some(Holding {
                        holder,
                        target,
                        hold,
                        through: None,
                        via: link.via,
                        basis: link.basis,
                    }));
                }
            }
        }
        if !mirrored.is_empty() {
            holdings.retain(|it| {
                it.hold.on.is_some()
                    || !mirrored.contains(&(self.value(it.holder, "id").fingerprint(), it.target))
            });
        }
        holdings
    }

    /// A database that is known to run in one zone holds only that zone's subnet of its group.
    fn shares_zone(&self, holder: InstanceId, subnet: InstanceId) -> bool {
        let (zone, subnet_zone) = (self.meaning(holder, "zone"), self.meaning(subnet, "zone"));
        let is_known = |zone: &Value| zone.as_str().is_some_and(|zone| !zone.is_empty());
        !is_known(&zone)
            || !is_known(&subnet_zone)
            || zone.same(&subnet_zone)
            || self.has_trait(holder, "several-zones").is_some()
    }

    /// The VPCs managed here that an instance is in, by its subnets or its `within` links.
    pub fn vpcs(
        &self,
        instance: InstanceId,
        subnets: &FxHashMap<InstanceId, Vec<(InstanceId, Basis)>>,
    ) -> Vec<(InstanceId, Basis)> {
        let mut found = Vec::new();
        let mut pending = vec![(instance, Basis::default(), 0)];
        while let Some((next, basis, hops)) = pending.pop() {
            if self.entry(next).kind.as_deref() == Some(kind::VPC) {
                found.push((next, basis));
            } else if hops < 4 {
                let places = subnets
                    .get(&next)
                    .into_iter()
                    .flatten()
                    .cloned()
                    .chain(self.linked_here(next, "within"));
                pending.extend(
                    places.filter_map(|(place, own)| Some((place, basis.and(&own)?, hops + 1))),
                );
            }
        }
        found.sort_by_key(|(vpc, basis)| (*vpc, std::cmp::Reverse(basis.confidence())));
        found.dedup_by_key(|(vpc, _)| *vpc);
        found
    }

    /// The managed resources of a kind that each holder holds.
    pub fn held(&self, kind: &str) -> FxHashMap<InstanceId, Vec<(InstanceId, Basis)>> {
        let mut held: FxHashMap<_, Vec<_>> = FxHashMap::default();
        self.holdings(kind)
            .iter()
            .for_each(|it| held.entry(it.holder).or_default().push((it.target, it.basis.clone())));
        held
    }

    /// What keeps a holder in the way of a planned delete, if anything does.
    pub fn obstacle(&self, holding: &Holding) -> Option<Obstacle> {
        let (holder, target) = (holding.holder, holding.target);
        let (change, doomed) =
            (self.change(holder)?, self.change(target).filter(|it| it.action.deletes())?);
        let delete = Step::Delete(target.0);
        if change.action.deletes() {
            let obstacle = if self.precedes(delete, Step::Delete(holder.0)) {
                Obstacle::DeletedLater
            } else {
                Obstacle::Unordered
            };
            return (self.can_outlive(holder, target) != Truth::No).then_some(obstacle);
        }
        if change.action != Action::Update || !self.lets_go(holding) {
            return Some(Obstacle::Stays);
        }
        let update = Step::Write(holder.0);
        let has_flag = || {
            doomed.creates_first == Truth::Unknown
                && self.node(target).is_some_and(|node| self.source.ordering().creates_first(node))
        };
        match (self.precedes(update, delete), self.precedes(delete, update)) {
            (true, _) => None,
            (_, true) if has_flag() => Some(Obstacle::UnlessApplied),
            (_, true) => Some(Obstacle::UpdatedLater),
            _ => Some(Obstacle::Unordered),
        }
    }

    /// Whether the holder's update takes the target, or the group that carries it, out of any of
    /// its arguments. One is enough, since the others may be stale mirrors of it.
    fn lets_go(&self, holding: &Holding) -> bool {
        let Some(stored) = self.facts.stored() else { return false };
        let (holder, named) =
            (holding.holder, holding.through.map_or(holding.target, |(carrier, _)| carrier));
        let names = |hold: &Hold, value: Value| {
            self.identify(holder, &value, &hold.kind, hold.by_name)
                .iter()
                .any(|it| it.managed() == Some(named))
        };
        let mut holds =
            self.entry(holder).holds.iter().filter(|hold| hold.kind == holding.hold.kind);
        holds.any(|hold| {
            names(hold, self.value(holder, &hold.path))
                && !names(hold, stored.planned_value(holder, &hold.path))
        }) || (holding.through.is_some() && self.has_trait(holder, "rolls-out").is_some())
    }
}
