//! The problems beyond the network: contents, names, attachments and the objects of a cluster.

use crate::graph::Node;
use crate::model::InstanceId;
use crate::source::Name;

/// "It" is the draft's subject.
#[derive(Clone, Debug)]
pub(crate) enum Teardown {
    /// Its delete fails on a condition that no configuration shows. Both texts are the catalog's.
    RefusedIf { condition: String, outcome: String },
    /// Its replacement is created first, and AWS refuses the name with this code.
    NameClash { error: String },
    /// The same, but the create takes the old object over, or else fails with this code.
    Overwritten { error: Option<String> },
    /// Its delete leaves its name reserved. Both texts are the catalog's.
    NameReserved { reason: String, outcome: String },
    /// This flag leaves it in AWS, so a create of its name fails with this code.
    NameKept { flag: Name, error: String },
    /// Its final snapshot has the name of the last one. The text is the catalog's.
    SnapshotNameReused { outcome: String },
    /// The final snapshots of the parties will use it.
    HeldByFinalSnapshot,
    /// Earlier snapshots of the parties may use it.
    HeldByEarlierSnapshots,
    /// Its writers can make it again.
    LogGroupReturns,
    /// The parties attach policies that nothing detaches. It is one of those, or what has them.
    LeftAttached,
    /// It is a pool or a node class, and can outlive Karpenter.
    KarpenterGoesFirst,
    /// It is a node class whose delete does not wait for the instances.
    SkipsFinalizer,
    /// Its delete needs a route that can go first.
    RouteGoesFirst,
    /// Its delete needs access to the cluster that can go first.
    AccessGoesFirst,
    /// Its provider block has the token of this data source.
    TokenExpires { provider: Node, token: Node },
    /// AWS shows a user of it that is in no state, so nothing in the apply removes that.
    UsedNow,
    /// It is to be created, and AWS shows that a deleted secret has its name.
    NameTakenNow,
}

/// The ways out of those problems, where no general one serves.
#[derive(Clone, Debug)]
pub(crate) enum TeardownWay {
    /// Remove its contents outside Terraform.
    Empty(InstanceId),
    /// Give its replacement another name.
    Rename(InstanceId),
    /// Take the right to create a log group from a role: out of the policies that are written here,
    /// and from the attachments of those that are not.
    DropCreateLogGroup { policies: Vec<InstanceId>, attachments: Vec<InstanceId> },
    /// Leave a log group to the service that writes it.
    StopManaging(InstanceId),
    /// Add a plain attachment for each policy of this exclusive list.
    AttachEach(InstanceId),
    /// Have whoever made a user that is in no state let go.
    AskOwner,
    /// Take back the deleted secret that has this one's name.
    RestoreSecret(InstanceId),
    /// Have a provider fetch a token whenever it needs one.
    FetchTokens { provider: Node, token: Node },
}

/// Whether a draft's problem is sure to come about.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Risk {
    #[default]
    Sure,
    /// It depends on contents or on a race, so the apply may well succeed.
    Conditional,
    /// The delete succeeds, and only a later create fails.
    IfCreatedAgain,
}

/// What a disposable root is asked, in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Question {
    /// Will the destroy finish?
    Destroy,
    /// Will the next apply work?
    NextApply,
}
