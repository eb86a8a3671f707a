//! The join: a summary of what each root holds, by what it holds. Source fills it with addresses,
//! and plans and states with real ids.

use std::collections::BTreeSet;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::address::{Address, Key};
use crate::catalog::{Field, Holder, OnChange, TraitName};
use crate::eval::{Exported, RootId};
use crate::finding::{OtherRoot, Outsider, Tie};
use crate::model::{Assumption, Evidence, Handle, InstanceId, Model, Place, Use, Value, kind};
use crate::wording::stated;

/// How many carriers may lie between a holder and its target.
const CARRIERS: usize = 3;

/// One use, with all that judging it needs once its model is gone.
pub(super) struct Summarised {
    pub root: RootId,
    pub target: Handle,
    pub outsider: Outsider,
    class: Holder,
    /// What the holder is known by, if it is a carrier.
    handles: Vec<Handle>,
    /// The holder's real id, by which two copies of a state are one.
    id: Option<Arc<str>>,
    place: Place,
    /// The one zone that it is known to run in.
    zone: Option<Arc<str>>,
    is_idle: bool,
    is_placed_by_members: bool,
    /// What must be true for it to be in one subnet among those it is given.
    placement: Option<Assumption>,
}

#[derive(Default)]
pub(crate) struct Holders {
    by_target: FxHashMap<Handle, Vec<Summarised>>,
    /// The declared targets of each block of a root.
    by_block: FxHashMap<(RootId, Address), Vec<Arc<Exported>>>,
    /// The roots that manage each real id.
    owners: FxHashMap<Handle, Vec<RootId>>,
}

/// What one root adds to [`Holders`].
pub(crate) struct Summary {
    root: RootId,
    pub(super) uses: Vec<Summarised>,
    managed: Vec<Handle>,
}

impl Summary {
    /// `tie` is asked once for each use, in order.
    pub(super) fn new<'a>(
        model: &Model,
        root: RootId,
        name: &OtherRoot,
        uses: &[Use<'a>],
        mut tie: impl FnMut(&Use<'a>) -> Tie,
    ) -> Self {
        let mut carrier_kinds: FxHashSet<&str> = FxHashSet::default();
        for carrier in model.instances(|entry| entry.holder() == Holder::Carrier) {
            carrier_kinds.extend(model.entry(carrier).kind.as_deref());
        }
        let mut summary = Summary { root, uses: Vec::new(), managed: Vec::new() };
        for used in uses {
            let tie = tie(used);
            // Within one root, only a carrier can be part of a chain that leaves it.
            let is_inside = matches!(&used.target, Handle::Declared(it) if it.root == root);
            let carries = model.entry(used.holder).holder() == Holder::Carrier;
            if !is_inside || carries || carrier_kinds.contains(used.hold.kind.as_str()) {
                summary.uses.push(summarise(model, root, name, used, tie));
            }
        }
        if model.has_real_ids() {
            for instance in model.instances(|entry| entry.kind.is_some()) {
                let handles = model.handles(instance, root).into_iter();
                summary.managed.extend(handles.filter(|it| matches!(it, Handle::Id(_))));
            }
        }
        summary
    }
}

fn summarise(model: &Model, root: RootId, name: &OtherRoot, used: &Use, tie: Tie) -> Summarised {
    let (holder, entry) = (used.holder, model.entry(used.holder));
    let mut evidence = used.evidence.clone();
    if entry.holder() == Holder::Transient {
        evidence = evidence.possibly(Assumption::IsRunningJob(holder));
    }
    let text = |value: Value| value.to_text().filter(|text| !text.is_empty());
    let mut zone = text(model.field(holder, Field::Zone));
    if model.has_trait(holder, TraitName::SeveralZones) {
        zone = None;
    }
    let may_shrink =
        used.hold.kind == kind::SUBNET && model.has_trait(holder, TraitName::ReplacedOnShrink);
    let address = model.address(holder);
    let placed = Evidence::default().assuming(Assumption::IsPlacedThere(holder));
    Summarised {
        root,
        target: used.target.clone(),
        outsider: Outsider {
            root: name.clone(),
            address: if model.has_real_ids() { (*address).clone() } else { address.block() },
            location: model.site(holder, Some(&used.hold.path)),
            tie,
            path: used.hold.path.clone(),
            change: if may_shrink { OnChange::Either } else { used.hold.change },
            carrier: None,
            may_keep_data: entry.may_keep_data(),
            evidence: stated(model, &evidence),
        },
        class: entry.holder(),
        handles: match entry.holder() {
            Holder::Carrier => model.handles(holder, root),
            _ => Vec::new(),
        },
        id: if model.has_real_ids() { text(model.value(holder, "id")) } else { None },
        place: if model.has_real_ids() { model.place(holder) } else { Place::default() },
        zone,
        is_idle: model.has_trait(holder, TraitName::Idle),
        is_placed_by_members: model.has_trait(holder, TraitName::PlacedByMembers),
        placement: match entry.assumes {
            Some(_) => stated(model, &placed).assumptions().first().map(|&it| it.clone()),
            None => None,
        },
    }
}

/// The resource whose holders are wanted.
struct Target<'m, 'a> {
    model: &'m Model<'a>,
    instance: InstanceId,
    /// Its own root, and any other input that manages it, which is a copy of that root.
    own_roots: FxHashSet<RootId>,
}

impl Holders {
    /// Among several copies of a root, the first that was added speaks.
    pub(crate) fn add(&mut self, summary: Summary) {
        for handle in summary.managed {
            self.owners.entry(handle).or_default().push(summary.root);
        }
        for used in summary.uses {
            if let Handle::Declared(target) = &used.target
                && !self.by_target.contains_key(&used.target)
            {
                let block = (target.root, target.address.block());
                self.by_block.entry(block).or_default().push(Arc::clone(target));
            }
            self.by_target.entry(used.target.clone()).or_default().push(used);
        }
    }

    /// The roots of which another holds something.
    pub(super) fn held_roots(&self) -> BTreeSet<RootId> {
        self.by_block.keys().map(|&(root, _)| root).collect()
    }

    /// What holds a stored object of the root with this number, from other roots.
    pub(crate) fn of_stored(
        &self,
        model: &Model,
        root: RootId,
        instance: InstanceId,
    ) -> Vec<Outsider> {
        self.of(model, root, instance, &model.handles(instance, root))
    }

    /// The same for an instance in source, which other roots know at `address`.
    pub(crate) fn of_declared(
        &self,
        model: &Model,
        root: RootId,
        instance: InstanceId,
        address: Address,
    ) -> Vec<Outsider> {
        // Where a key is unknown on either side, one instance stands for all.
        let may_be = |a: &Key, b: &Key| a == b || *a == Key::None || *b == Key::None;
        let mut handles = Vec::new();
        for target in self.by_block.get(&(root, address.block())).into_iter().flatten() {
            let mut calls = target.address.module.iter().zip(&address.module);
            if may_be(&target.address.key, &address.key)
                && calls.all(|((_, a), (_, b))| may_be(a, b))
            {
                handles.push(Handle::Declared(Arc::clone(target)));
            }
        }
        self.of(model, root, instance, &handles)
    }

    fn of(
        &self,
        model: &Model,
        root: RootId,
        instance: InstanceId,
        handles: &[Handle],
    ) -> Vec<Outsider> {
        if handles.is_empty() {
            return Vec::new();
        }
        let copies = handles.iter().filter_map(|handle| self.owners.get(handle)).flatten();
        let target = Target { model, instance, own_roots: copies.copied().chain([root]).collect() };
        let mut chains = Vec::new();
        self.follow(handles, &model.place(instance), &mut Vec::new(), &mut chains);

        let mut first_with_id = FxHashMap::default();
        chains.sort_by_key(|chain| chain[chain.len() - 1].root);
        let mut outsiders = Vec::new();
        for chain in chains {
            let holder = chain[chain.len() - 1];
            if let Some(id) = &holder.id {
                let key = (&holder.outsider.address.resource.type_name, id, &holder.place.account);
                if *first_with_id.entry(key).or_insert(holder.root) != holder.root {
                    continue;
                }
            }
            outsiders.extend(judge(&target, &chain));
        }
        outsiders
    }

    /// Gathers the chains from a target outward: its carriers, if any, and last a holder.
    fn follow<'h>(
        &'h self,
        handles: &[Handle],
        place: &Place,
        chain: &mut Vec<&'h Summarised>,
        chains: &mut Vec<Vec<&'h Summarised>>,
    ) {
        for used in handles.iter().filter_map(|handle| self.by_target.get(handle)).flatten() {
            if matches!(used.target, Handle::Name { .. }) && !place.may_share_names(&used.place) {
                continue;
            }
            chain.push(used);
            if used.class != Holder::Carrier {
                chains.push(chain.clone());
            } else if chain.len() <= CARRIERS {
                self.follow(&used.handles, &used.place, chain, chains);
            }
            chain.pop();
        }
    }
}

/// The holder at the end of a chain, unless it is harmless.
fn judge(target: &Target, chain: &[&Summarised]) -> Option<Outsider> {
    let Target { model, instance, own_roots } = target;
    let (holder, carriers) = chain.split_last()?;
    // The rules see a chain that stays in the target's own root.
    if own_roots.contains(&holder.root) {
        return None;
    }
    // The group's delete revokes the rules that name it.
    if holder.class == Holder::Rule && model.revokes_rules(*instance) {
        return None;
    }
    // These are held by the interfaces of what runs, and not by being named.
    let is_subnet = model.is_of_kind(*instance, kind::SUBNET);
    let is_in_template = model.is_of_kind(*instance, kind::SECURITY_GROUP) && !carriers.is_empty();
    let needs_to_run = is_subnet || is_in_template;
    if needs_to_run && holder.is_idle {
        return None;
    }
    // A cluster's instances are holders of their own.
    if is_subnet && holder.is_placed_by_members {
        return None;
    }
    // Of the subnets in its group, a holder with one zone is only in those of that zone.
    let zone = model.field(*instance, Field::Zone).to_text();
    let is_in_other_zone = zone.is_some() && holder.zone.is_some() && zone != holder.zone;
    if is_subnet && !carriers.is_empty() && is_in_other_zone {
        return None;
    }

    let mut outsider = holder.outsider.clone();
    for carrier in carriers {
        outsider.evidence = outsider.evidence.and(&carrier.outsider.evidence)?;
        outsider.carrier = Some(carrier.outsider.address.to_string());
    }
    // AWS chooses among the subnets that it is given, unless its zone says which.
    if let Some(placement) = &holder.placement
        && model.has_changes()
        && needs_to_run
        && !(is_subnet && holder.zone.is_some())
    {
        outsider.evidence = outsider.evidence.assuming(placement.clone());
    }
    let is_by_name = chain.iter().any(|it| matches!(it.target, Handle::Name { .. }));
    if is_by_name && (holder.place.account.is_none() || model.place(*instance).account.is_none()) {
        outsider.evidence = outsider.evidence.assuming(Assumption::ProvidersShareAccount);
    }
    Some(outsider)
}
