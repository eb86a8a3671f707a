//! What holds what.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Evidence, Found, InstanceId, Model, Naming, Via, kind};
use crate::catalog::{Field, Hold, Holder, LinkName, TraitName};
use crate::eval::{Term, Value};

/// One resource keeping a managed one from being deleted.
#[derive(Clone, Debug)]
pub(crate) struct Holding<'a> {
    pub holder: InstanceId,
    pub target: InstanceId,
    /// The holder's own argument.
    pub hold: &'a Hold,
    pub through: Option<Carrier<'a>>,
    pub via: Via,
    pub evidence: Evidence,
}

/// The subnet group or launch template between a holder and its target.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Carrier<'a> {
    pub instance: InstanceId,
    /// Its argument that names the target.
    pub hold: &'a Hold,
}

/// The managed resources of one kind, by their holders.
pub(crate) type Held = FxHashMap<InstanceId, Vec<Found>>;

/// How many links may lie between a resource and its VPC.
const HOPS_TO_VPC: usize = 4;

impl<'a> Model<'a> {
    /// Everything that holds a managed resource of this kind.
    pub fn holdings(&self, kind: &str) -> Rc<Vec<Holding<'a>>> {
        self.holdings.get(kind.into(), || {
            let (carried, mut holdings): (Vec<_>, Vec<_>) = self
                .direct_holdings(kind)
                .into_iter()
                .partition(|it| self.entry(it.holder).holder() == Holder::Carrier);
            holdings.extend(self.holdings_through(&carried, kind));
            holdings
        })
    }

    /// What holds a carrier holds what the carrier lists.
    fn holdings_through(&self, carried: &[Holding<'a>], kind: &str) -> Vec<Holding<'a>> {
        let mut by_carrier: FxHashMap<InstanceId, Vec<&Holding>> = FxHashMap::default();
        let mut carrier_kinds = BTreeSet::new();
        for inner in carried {
            by_carrier.entry(inner.holder).or_default().push(inner);
            carrier_kinds.extend(self.entry(inner.holder).kind.as_deref());
        }
        let mut holdings = Vec::new();
        for carrier_kind in carrier_kinds {
            for outer in self.holdings(carrier_kind).iter() {
                let Some(inners) = by_carrier.get(&outer.target) else { continue };
                if !self.may_follow(outer.holder, kind, inners.len()) {
                    continue;
                }
                for inner in inners.iter().filter(|it| self.shares_zone(outer.holder, it.target)) {
                    let Some(evidence) = outer.evidence.and(&inner.evidence) else { continue };
                    holdings.push(Holding {
                        target: inner.target,
                        through: Some(Carrier { instance: inner.holder, hold: inner.hold }),
                        via: if inner.via == Via::Directly { outer.via } else { inner.via },
                        evidence,
                        ..*outer
                    });
                }
            }
        }
        holdings
    }

    fn direct_holdings(&self, kind: &str) -> Vec<Holding<'a>> {
        let mut holdings = Vec::new();
        // With nothing of the kind here, only an unread module could hide one; that is reported.
        if !self.has_any(kind) {
            return holdings;
        }
        // The links that separate resources add to an owner, by the owner's id or name.
        let mut added = FxHashSet::default();
        for holder in self.instances(|entry| entry.holds.iter().any(|hold| hold.kind == kind)) {
            for hold in self.entry(holder).holds.iter().filter(|hold| hold.kind == kind) {
                // A state lists an instance's groups by name too, and names are not unique.
                if hold.by_name && self.holds_by_id(holder, kind) {
                    continue;
                }
                // Only a change to it shows that the configuration sets it.
                if hold.computed && self.has_real_ids() && self.keeps(holder, &hold.path) {
                    continue;
                }
                for link in self.links(holder, &hold.path, kind, Naming::of(hold)) {
                    let Some(target) = link.managed().filter(|&it| it != holder) else { continue };
                    if let Some(path) = &hold.on {
                        let owner = self.value(holder, path);
                        added.insert((owner.fingerprint(), target));
                        // A rule of a group that names that same group goes with it.
                        let owners = self.identify(holder, &owner, kind, Naming::AsUsual);
                        if owners.iter().any(|it| it.managed() == Some(target)) {
                            continue;
                        }
                    }
                    let (via, evidence) = (link.via, link.evidence);
                    holdings.push(Holding { holder, target, hold, through: None, via, evidence });
                }
            }
        }
        // An owner's own state only mirrors those links, and loses them when their resources go.
        if !added.is_empty() {
            holdings.retain(|it| {
                let is_added = |key| added.contains(&(key, it.target));
                it.hold.on.is_some() || !self.owner_keys(it.holder).any(is_added)
            });
        }
        holdings
    }

    /// The fingerprints of all by which a separate resource may name the owner that it adds to.
    pub(super) fn owner_keys(&self, owner: InstanceId) -> impl Iterator<Item = u64> {
        let names = self.entry(owner).names.iter().map(|name| name.as_str());
        names.chain(["id", "arn"]).map(move |path| self.value(owner, path).fingerprint())
    }

    /// Whether the holder names the target by its ARN, which is unknown during a replacement.
    pub fn holds_by_arn(&self, holding: &Holding) -> bool {
        let mut is_by_arn = false;
        self.value(holding.holder, &holding.hold.path).walk(&mut |part| {
            if let Some(Term::Attribute { instance, name, .. }) = part.term() {
                is_by_arn |= *instance == holding.target && name == "arn";
            }
        });
        is_by_arn
    }

    fn holds_by_id(&self, holder: InstanceId, kind: &str) -> bool {
        let mut holds = self.entry(holder).holds.iter();
        holds.any(|hold| hold.kind == kind && !hold.by_name && self.count_named(holder, hold) > 0)
    }

    /// How many things an argument is sure to name.
    pub fn count_named(&self, holder: InstanceId, hold: &Hold) -> usize {
        let leaves = self.value(holder, &hold.path).leaves();
        leaves.iter().filter(|(_, leaf)| leaf.is_blank() == Some(false)).count()
    }

    /// A database that is known to run in one zone holds only that zone's subnet of its group.
    fn shares_zone(&self, holder: InstanceId, subnet: InstanceId) -> bool {
        let (zone, subnet_zone) =
            (self.field(holder, Field::Zone), self.field(subnet, Field::Zone));
        let is_known = |zone: &Value| zone.as_str().is_some_and(|zone| !zone.is_empty());
        !is_known(&zone)
            || !is_known(&subnet_zone)
            || zone.same(&subnet_zone)
            || self.has_trait(holder, TraitName::SeveralZones)
    }

    /// The VPCs managed here that an instance is in, by its subnets or its `within` links.
    pub fn vpcs(&self, instance: InstanceId, subnets: &Held) -> Vec<Found> {
        let mut vpcs = Vec::new();
        let mut pending = vec![(Found { instance, evidence: Evidence::default() }, 0)];
        while let Some((next, hops)) = pending.pop() {
            if self.is_of_kind(next.instance, kind::VPC) {
                vpcs.push(next);
            } else if hops < HOPS_TO_VPC {
                let own_subnets = subnets.get(&next.instance).into_iter().flatten().cloned();
                for place in own_subnets.chain(self.linked_here(next.instance, LinkName::Within)) {
                    if let Some(evidence) = next.evidence.and(&place.evidence) {
                        pending.push((Found { evidence, ..place }, hops + 1));
                    }
                }
            }
        }
        vpcs.sort_by_key(|vpc| (vpc.instance, Reverse(vpc.evidence.confidence())));
        vpcs.dedup_by_key(|vpc| vpc.instance);
        vpcs
    }

    pub fn held(&self, kind: &str) -> Held {
        let mut held = Held::default();
        for holding in self.holdings(kind).iter() {
            let target = Found { instance: holding.target, evidence: holding.evidence.clone() };
            held.entry(holding.holder).or_default().push(target);
        }
        held
    }
}
