//! What is wrong, and what part each resource plays in it. `wording` has the sentences.

use super::{Question, Teardown};
use crate::model::{InstanceId, Obstacle, Rename, Via};
use crate::source::Name;

/// "It" is the draft's subject.
#[derive(Clone, Debug)]
pub(crate) enum Problem {
    /// Its delete starts while others hold it. The obstacle is the worst of theirs.
    BlockedDelete(Obstacle),
    /// Only other roots hold it, and their own changes let go.
    OthersGoFirst,
    /// It holds something of a Terragrunt unit on which its own does not depend.
    UnorderedUnit,
    /// It is deleted, and created again under a new address.
    Renamed(Rename),
    /// Replacing it would delete it before its holders let go.
    ReplacedInUse,
    /// Services have interfaces in it.
    SubnetHeld,
    /// No plan would move some of those out of it.
    SubnetNeverLeft,
    /// AWS shows that it is held by things that the apply does not remove.
    HeldNow(Vec<Sighting>),
    /// It can lose a permission of its role while it cleans up.
    UnorderedGrant {
        /// `None` where it needs all of them.
        permission: Option<Name>,
        /// The catalog's words for what follows.
        outcome: String,
        /// For how long after its delete AWS still needs the permission.
        lingers: Option<String>,
    },
    /// It uses something with no reference to it.
    HiddenUse(Via),
    /// It has a public address, and the gateway's detach has to wait for it.
    GatewayWaits,
    /// The same, and it does not go in time.
    GatewayHeld,
    /// It makes a load balancer, and can outlive the controller that deletes that.
    ControllerGoesFirst,
    /// The hosts of this capacity provider can outlive their cluster.
    HostsOutliveCluster,
    /// This capacity provider can leave its cluster while a service uses it.
    ProviderTakenInUse,
    /// It can outlive what a rule of the user's says that it needs.
    OutlivesNeed,
    /// EMR adds rules to this group, and the flag that revokes them is off.
    EmrRulesStay {
        flag: Name,
        is_cycle: bool,
    },
    /// EMR makes groups of its own for this cluster, and leaves them.
    EmrGroupsStay,
    /// Its replacement is created first, under the same name.
    GroupNameClash,
    /// This grant is created first and then deleted, which to AWS is one thing.
    GrantTakenAway,
    /// The instances of this fleet keep running.
    OrphanedInstances,
    EdgeReplicas,
    /// Its interfaces stay for this long after its delete.
    InterfacesLinger {
        duration: String,
        is_too_long: bool,
    },
    /// Its own stored arguments make its delete fail. The text is the catalog's, and may be empty.
    StoredFlag {
        text: String,
    },
    Teardown(Teardown),
}

impl Problem {
    /// What it stops in a disposable root. `None` if that is only a replacement.
    pub fn question(&self) -> Option<Question> {
        match self {
            Problem::Teardown(
                Teardown::NameReserved { .. }
                | Teardown::NameKept { .. }
                | Teardown::LogGroupReturns,
            ) => Some(Question::NextApply),
            Problem::Teardown(Teardown::NameClash { .. } | Teardown::Overwritten { .. })
            | Problem::ReplacedInUse
            | Problem::SubnetHeld
            | Problem::SubnetNeverLeft
            | Problem::GroupNameClash
            | Problem::GrantTakenAway => None,
            _ => Some(Question::Destroy),
        }
    }
}

/// Something that AWS lists.
#[derive(Clone, Debug)]
pub(crate) struct Sighting {
    pub id: String,
    pub what: String,
    /// It belongs to an object of the given plans or states.
    pub is_managed: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Part {
    /// Still holds the subject when its delete starts.
    Blocker { obstacle: Obstacle, carrier: Option<InstanceId> },
    /// Holds the subject now, by the thing with this id.
    BlockerNow(String),
    /// Is the subject under its new address.
    Successor,
    /// Would let go only after the subject's delete.
    LateHolder,
    /// Has interfaces in the subject, and what would become of it if that went.
    Tenant(Fate),
    /// Has to outlast the subject or the `User`, and can go first.
    Needed,
    /// The same, for the resource that grants the permission.
    Grant,
    /// Has to go before what is `Needed`.
    User,
    /// Cannot be deleted until what the subject leaves behind is gone.
    Delayed,
    /// The EMR cluster, and its word for this group.
    EmrCluster(String),
    /// Replicates the subject to the edge.
    Distribution,
    /// Adds to the subject's contents.
    Writer,
    /// Lets a writer create the subject.
    LetsCreate,
    /// Attaches a policy that nothing detaches.
    Attacher,
    /// Has snapshots that use the subject.
    Snapshotted,
    /// Has the subject's problem too, and depends on it, so that one cure serves both.
    Follower,
    /// Is deleted through the subject's provider.
    SameProvider,
}

/// What becomes of a holder when its subnet is removed or replaced.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Fate {
    /// Stays, since it gets its subnets from this data source.
    LooksUp(InstanceId),
    /// Stays, because of `ignore_changes` on this block: its own, or its carrier's.
    Ignores(InstanceId),
    /// Stays, although this carrier changes.
    Carried(InstanceId),
    /// Stays even in a full destroy, since its own delete is skipped.
    Kept,
    /// Is there only while a job runs.
    RunsJob,
    /// Is updated first, but frees its interface late.
    ReleasesLate,
    UpdatedLater,
    ReplacedOnShrink,
    ReplacedOrUpdated,
}

impl Part {
    /// Whether this is what keeps the subject from being deleted.
    pub fn is_blocker(&self) -> bool {
        matches!(self, Part::Blocker { .. } | Part::BlockerNow(_))
    }
}

impl Fate {
    /// Whether no plan would even try to move it out.
    pub fn never_leaves(self) -> bool {
        matches!(self, Fate::LooksUp(_) | Fate::Ignores(_))
    }
}
