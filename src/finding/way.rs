//! The ways out of a problem, and what following each would cost. The cost is derived from the
//! catalog here, so that no rule can forget it.

use super::{Mention, TeardownWay};
use crate::catalog::{Cure, Field, OnChange, TraitName};
use crate::model::{Holding, InstanceId, Model, Rename, Via, kind};
use crate::source::Name;

#[derive(Clone, Debug)]
pub(crate) enum Way {
    /// Order the delete of `from` before those of `on`.
    DependsOn {
        /// With the argument by which it gets what it needs, if there is one.
        from: Mention,
        on: Vec<InstanceId>,
        /// What it gets from their module, such as the role.
        exported: Option<InstanceId>,
    },
    /// Order a service's groups or subnets, whose deletes wait for its interfaces, before `grants`.
    OutlastInterfaces {
        network: Vec<InstanceId>,
        grants: Vec<InstanceId>,
    },
    /// Name the targets by reference, in place of repeating their names.
    Refer {
        holder: Mention,
        targets: Vec<InstanceId>,
    },
    /// Let the holders' subnets follow the configuration.
    FollowChanges(Vec<HeldBy>),
    /// Delete this in the same apply.
    DeleteToo(InstanceId),
    /// Let the delete of this, which only forgets it, reach AWS.
    ReallyDelete(InstanceId),
    /// Do not delete these.
    Restore(Vec<InstanceId>),
    /// Delete these in an apply of their own, as the change does anyway.
    DeleteFirst(Vec<InstanceId>),
    /// Add the `moved` block for this.
    Move(Rename),
    /// Apply its `moved` block on its own.
    MoveFirst(InstanceId),
    /// Replace it create-first, under a new name if it needs one.
    CreateFirst(Held),
    /// Apply `create_before_destroy` before the change that deletes it.
    StoreCreateFirst(InstanceId),
    /// Have the holders let go in one apply, and delete it in the next.
    TwoApplies(Held),
    /// Have the holders in other roots let go, and these in its own, and delete it afterwards.
    MoveOthers(Held),
    /// Apply the changes of the other roots first.
    ApplyOthersFirst,
    /// Have the subject's Terragrunt unit depend on those at these paths. None if that is a cycle.
    DependOnUnits(Vec<String>),
    /// Replace the holders whenever the target is replaced or removed.
    ReplaceHolders(Held),
    /// Have the provider generate its name.
    UsePrefix(Held),
    /// Keep `create_before_destroy` from applying to it.
    ReplaceDeleteFirst(InstanceId),
    /// Apply a second time, which makes this again.
    ApplyAgain(InstanceId),
    /// Turn on the flag that revokes a group's rules.
    RevokeRules {
        group: InstanceId,
        flag: Name,
    },
    /// Apply a flag that is already written, on its own.
    ApplyFlagFirst {
        on: InstanceId,
        flag: Name,
    },
    /// Change its own arguments, as the catalog says.
    Cure {
        on: InstanceId,
        cure: Cure,
    },
    /// Do what a `help` text says, and apply that before the delete of this.
    ApplyHelp {
        on: InstanceId,
        text: String,
    },
    /// Do what a text of the catalog says.
    Follow(String),
    /// Give an EMR cluster groups of this configuration, at these paths.
    OwnEmrGroups {
        cluster: InstanceId,
        vpc: InstanceId,
        paths: Vec<Name>,
    },
    /// Delete the groups that EMR made in this VPC.
    DeleteEmrGroups(InstanceId),
    /// Deal with something that AWS lists.
    Release {
        id: String,
        reason: String,
        command: Option<String>,
        target: String,
    },
    Teardown(TeardownWay),
    /// Leave it as it is. Shown only when every other way is withheld.
    Keep(InstanceId),
}

/// A target, and some of what holds it.
#[derive(Clone, Debug)]
pub(crate) struct Held {
    pub target: InstanceId,
    pub holders: Vec<HeldBy>,
}

/// A holder, as far as a way needs to know it.
#[derive(Clone, Debug)]
pub(crate) struct HeldBy {
    pub instance: InstanceId,
    pub path: Name,
    /// What a change to that argument does to it.
    pub change: OnChange,
    pub carrier: Option<Mention>,
    pub via: Via,
    /// The argument names nothing else, so it may need a substitute.
    pub is_only: bool,
}

/// Something that following a way replaces.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Replaced {
    pub instance: InstanceId,
    pub is_sure: bool,
}

impl HeldBy {
    pub fn new(model: &Model, holding: &Holding) -> Self {
        let Holding { holder, hold, through, via, .. } = *holding;
        let may_shrink =
            hold.kind == kind::SUBNET && model.has_trait(holder, TraitName::ReplacedOnShrink);
        Self {
            instance: holder,
            path: hold.path.clone(),
            change: if may_shrink { OnChange::Either } else { hold.change },
            carrier: through.map(|it| Mention::at(it.instance, it.hold.path.as_str())),
            via,
            // On source, one symbolic subnet often stands for a whole list.
            is_only: model.count_named(holder, hold) <= 1
                && (model.has_changes() || hold.kind != kind::SUBNET),
        }
    }

    /// What changing its argument does to it. One that holds through a carrier keeps that argument.
    fn if_changed(&self) -> Option<Replaced> {
        if self.carrier.is_some() || self.change == OnChange::InPlace {
            return None;
        }
        Some(Replaced { instance: self.instance, is_sure: self.change == OnChange::Replace })
    }
}

impl Held {
    pub fn new<'h>(
        model: &Model,
        target: InstanceId,
        holdings: impl IntoIterator<Item = &'h Holding<'h>>,
    ) -> Self {
        Self { target, holders: holdings.into_iter().map(|it| HeldBy::new(model, it)).collect() }
    }
}

impl Way {
    /// What following it replaces, besides what the change deletes anyway.
    pub fn replaces(&self, model: &Model) -> Vec<Replaced> {
        let surely = |instance| Replaced { instance, is_sure: true };
        let perhaps = |it: Replaced| Replaced { is_sure: false, ..it };
        let mut all = Vec::new();
        match self {
            Way::CreateFirst(Held { target, holders })
            | Way::UsePrefix(Held { target, holders }) => {
                // Changing to a prefix is itself a replacement, with a new id for every holder.
                let is_replaced_now = takes_prefix(model, *target) && !model.is_deleted(*target);
                if is_replaced_now {
                    all.push(surely(*target));
                }
                // Holders that know it by name see a new name as a change to their argument.
                if is_replaced_now || model.keeps_name_when_replaced(*target) {
                    all.extend(holders.iter().filter_map(HeldBy::if_changed));
                }
            }
            Way::TwoApplies(Held { holders, .. }) | Way::MoveOthers(Held { holders, .. }) => {
                all.extend(holders.iter().filter_map(HeldBy::if_changed));
            }
            Way::ReplaceHolders(Held { holders, .. }) => {
                all.extend(holders.iter().map(|holder| surely(holder.instance)));
            }
            // The argument changes if it has drifted, or if a lookup found other subnets too.
            Way::FollowChanges(holders) => {
                all.extend(holders.iter().filter_map(HeldBy::if_changed).map(perhaps));
            }
            _ => {}
        }
        all.retain(|it| !model.is_deleted(it.instance));
        all.sort();
        all.dedup_by_key(|it| it.instance);
        all
    }

    /// The store that following it empties, or lets a delete empty.
    pub fn empties(&self, model: &Model) -> Option<InstanceId> {
        let instance = match self {
            Way::Cure { on, cure } if !cure.saves_data => *on,
            Way::ApplyHelp { on, .. } | Way::DeleteToo(on) | Way::ReallyDelete(on) => *on,
            Way::Teardown(TeardownWay::Empty(store)) => *store,
            // The clash is all that keeps such a replacement from deleting the old object.
            Way::UsePrefix(Held { target, .. })
            | Way::ReplaceDeleteFirst(target)
            | Way::Teardown(TeardownWay::Rename(target))
                if model.is_replaced(*target) =>
            {
                *target
            }
            _ => return None,
        };
        model.loses_data_when_deleted(instance).then_some(instance)
    }

    /// Whether it would replace something that keeps data, itself or by a cascade.
    fn is_harmful(&self, model: &Model) -> bool {
        let replaced = self.replaces(model);
        // An object whose delete is skipped stays in AWS with all that it keeps.
        let is_lost = |it: &Replaced| {
            model.entry(it.instance).may_keep_data() && model.skipped_delete(it.instance).is_none()
        };
        if replaced.iter().any(is_lost) {
            return true;
        }
        // A rebuilt holder has a new id, which may in turn replace whatever refers to it.
        if let Way::ReplaceHolders(_) = self {
            let stores = model.instances(|entry| entry.may_keep_data());
            let is_above =
                |it: &Replaced| stores.iter().any(|&on| model.refers_to(on, it.instance));
            return replaced.iter().any(is_above);
        }
        false
    }

    /// Those of a draft's ways that may be shown.
    pub fn offered<'w>(ways: &'w [Way], model: &Model) -> Vec<&'w Way> {
        let (last_resorts, others): (Vec<&Way>, Vec<&Way>) = ways
            .iter()
            .filter(|way| !way.is_harmful(model))
            .partition(|it| matches!(it, Way::Keep(_)));
        if others.is_empty() { last_resorts } else { others }
    }
}

/// Whether it has a fixed name, and the provider could generate one from a prefix instead.
pub(crate) fn takes_prefix(model: &Model, instance: InstanceId) -> bool {
    model.entry(instance).path(Field::Prefix).is_some()
        && model.field(instance, Field::Name).is_blank() != Some(true)
        && model.field(instance, Field::Prefix).is_blank() == Some(true)
}
