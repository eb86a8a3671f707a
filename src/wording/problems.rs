//! Words a problem: its message, what to say at each resource, and the remarks that go with it.

use super::Wording;
use crate::finding::{Fate, Part, Party, Problem, Sighting, Way};
use crate::model::{Action, InstanceId, Obstacle, Reason, Truth, Via, kind};
use crate::rules::LiveCheck;
use crate::words::few;

impl Wording<'_, '_> {
    pub(super) fn headline(&self) -> String {
        let subject = self.draft.subject.instance;
        let name = self.name(subject);
        let others = self.with_outsiders(self.parties(|part| *part != Part::User));
        let user = self.parties(|part| *part == Part::User);
        match &self.draft.problem {
            Problem::BlockedDelete(obstacle) => self.blocked_delete(*obstacle),
            Problem::OthersGoFirst => self.others_go_first(),
            Problem::UnorderedUnit => self.unordered_unit(),
            Problem::Renamed(rename) => self.renamed(rename),
            Problem::ReplacedInUse => format!(
                "replacing {name} would fail: it is deleted first, while {others} still {} it",
                others.agree("holds", "hold")
            ),
            Problem::SubnetHeld => {
                format!("{} holds network interfaces of {others}", self.block(subject))
            }
            Problem::SubnetNeverLeft => format!(
                "removing or replacing {} would hang: Terraform would not move {} out of it",
                self.block(subject),
                self.parties(|part| matches!(part, Part::Tenant(fate) if fate.never_leaves()))
            ),
            Problem::HeldNow(sightings) => held_now(&name, sightings),
            Problem::UnorderedGrant { outcome, .. } => format!(
                "{name} does not depend on {others}, so it can lose {} while it is deleted; then \
                 {outcome}",
                self.permission()
            ),
            Problem::HiddenUse(via) => {
                let how = match via {
                    Via::Lookup(data) => format!("through {}", self.name(*data)),
                    Via::Name => "by name".to_owned(),
                    Via::Directly => "by id".to_owned(),
                };
                format!(
                    "{name} uses {others} {how} and does not depend on {}, so {} can be deleted \
                     while still in use",
                    others.it(),
                    others.agree("it", "they")
                )
            }
            Problem::GatewayWaits => format!(
                "{name} has a public address and does not depend on {others}, whose detach has to \
                 wait for it"
            ),
            Problem::GatewayHeld => format!(
                "{others} {} detached while {name} keeps a public address, so the detach retries \
                 for {}, then fails",
                others.agree("is", "are"),
                self.patience(self.draft.deletes, "20 minutes")
            ),
            Problem::ControllerGoesFirst => format!(
                "{name} makes a load balancer, and does not depend on {others}; without its \
                 controller the delete hangs on a finalizer, and the balancer blocks its subnets"
            ),
            Problem::HostsOutliveCluster => format!(
                "{user} does not depend on {others}, so the cluster's delete can start while \
                 instances are registered in it, and fail after 10 minutes"
            ),
            Problem::ProviderTakenInUse => format!(
                "{user} does not depend on {others}, so {name} can be taken from the cluster while \
                 in use; that is retried for 10 minutes, and fails only if the service takes longer"
            ),
            Problem::OutlivesNeed => format!("{name} can outlive {others}: {}", self.summary()),
            Problem::EmrRulesStay { flag, is_cycle } => format!(
                "the delete of {name} {} hang: EMR adds rules between its groups and leaves them, \
                 and `{flag}` is off",
                if *is_cycle { "will" } else { "can" }
            ),
            Problem::EmrGroupsStay => format!(
                "the delete of {others} will hang: EMR makes its own security groups there for \
                 {name}, and leaves them"
            ),
            Problem::GroupNameClash => format!(
                "replacing {name} {} fail with InvalidGroup.Duplicate: the new group is created \
                 first, with the same name",
                if self.model.is_deleted(subject) { "will" } else { "would" }
            ),
            Problem::GrantTakenAway => format!(
                "{name} is replaced create-first for the same role and policy, so its delete takes \
                 the permission away again"
            ),
            Problem::OrphanedInstances => {
                format!(
                    "the instances of {name} keep running after it is deleted, and block {others}"
                )
            }
            Problem::EdgeReplicas => format!(
                "the delete of {name} will fail: its edge replicas stay for hours after {others} \
                 lets go of it"
            ),
            Problem::InterfacesLinger { duration, is_too_long } => format!(
                "AWS keeps the interfaces of {name} after its delete, {duration}, and deleting \
                 {others} {}",
                if *is_too_long { "gives up first" } else { "has to wait" }
            ),
            Problem::StoredFlag { text } if text.is_empty() => {
                format!("the delete of {name} will fail: {}", self.summary())
            }
            Problem::StoredFlag { text } => format!("the delete of {name} will fail: it {text}"),
            Problem::Teardown(problem) => self.teardown_headline(problem),
        }
    }

    fn summary(&self) -> String {
        self.rule.summary().trim_end_matches('.').to_owned()
    }

    fn permission(&self) -> &str {
        match &self.draft.problem {
            Problem::UnorderedGrant { permission: Some(permission), .. } => permission,
            _ => "its permissions",
        }
    }

    fn blocked_delete(&self, obstacle: Obstacle) -> String {
        let target = self.draft.subject.instance;
        let (name, holders) =
            (self.name(target), self.with_outsiders(self.parties(Part::is_blocker)));
        let hold = holders.agree("holds", "hold");
        let refusal = self.delete_ending(target);
        if obstacle > Obstacle::Unordered
            && let Some(edit) = self.edit_deletes(target)
        {
            return format!("{edit}, which {holders} still {hold}, so the delete {refusal}");
        }
        match obstacle {
            Obstacle::UnlessApplied => format!(
                "deleting {name} is safe only if its `create_before_destroy` has already been \
                 applied: {holders} {hold} it until then"
            ),
            Obstacle::Unordered => format!(
                "{name} can be deleted while {holders} still {hold} it, so the delete races, and \
                 if it loses it {refusal}"
            ),
            _ => format!(
                "{name} is deleted while {holders} still {hold} it, so the delete {refusal}"
            ),
        }
    }

    pub(super) fn live_verdict(&self) -> String {
        let Some(live) = &self.draft.live else { return String::new() };
        if let Problem::HeldNow(_) = self.draft.problem {
            return String::new();
        }
        if live.confirmed {
            return format!("; AWS confirms it: {}", few(live.blockers.iter().cloned()));
        }
        if let Problem::Teardown(_) = self.draft.problem {
            return "; lowered, because AWS shows nothing in the way now".to_owned();
        }
        let absent = match (self.rule.live, self.with_outsiders(self.parties(Part::is_blocker))) {
            (Some(LiveCheck::GroupRules), _) => "no rule of another group that names it".to_owned(),
            (_, holders) if holders.0.is_empty() => {
                format!("nothing of {} there", self.name(self.draft.subject.instance))
            }
            (_, holders) => format!("nothing of {holders} there"),
        };
        format!("; lowered, because AWS shows {absent} now")
    }

    /// What to say at the subject.
    pub fn label(&self) -> String {
        let subject = self.draft.subject.instance;
        if subject == self.draft.deletes
            && let Some(label) = self.edit_label(subject)
        {
            return label;
        }
        match &self.draft.problem {
            Problem::BlockedDelete(_)
            | Problem::Renamed(_)
            | Problem::OthersGoFirst
            | Problem::HeldNow(_)
            | Problem::GrantTakenAway => {
                return self.why_deleted(subject);
            }
            Problem::UnorderedGrant { .. } => {
                return format!(
                    "the {} cleans up with this role",
                    self.model.entry(subject).noun()
                );
            }
            Problem::ReplacedInUse => "is replaced destroy-first",
            Problem::SubnetHeld | Problem::SubnetNeverLeft => {
                "cannot be deleted while it holds an interface"
            }
            Problem::UnorderedUnit => "Terragrunt sees no dependency here",
            Problem::HiddenUse(_) => "Terraform sees no dependency here",
            Problem::GatewayWaits | Problem::GatewayHeld => "has a public address",
            Problem::ControllerGoesFirst => "only the controller can delete this balancer",
            Problem::HostsOutliveCluster | Problem::ProviderTakenInUse => {
                "this capacity provider ties them together"
            }
            Problem::OutlivesNeed => "needs it until its own delete is done",
            Problem::EmrRulesStay { .. } => "keeps the rules that EMR adds",
            Problem::EmrGroupsStay => "no group of this configuration is given",
            Problem::GroupNameClash => "two groups of a VPC cannot share a name",
            Problem::OrphanedInstances => "deleting it only cancels the request",
            Problem::EdgeReplicas => {
                return format!(
                    "its delete gives up after {}",
                    self.patience(subject, "10 minutes")
                );
            }
            Problem::InterfacesLinger { .. } => "leaves its interfaces behind",
            Problem::Teardown(problem) => return self.teardown_label(problem),
            Problem::StoredFlag { .. } => "cannot be deleted as it is",
        }
        .to_owned()
    }

    /// To follow "It is".
    pub(super) fn why_deleted(&self, instance: InstanceId) -> String {
        let Some(change) = self.model.change(instance) else { return String::new() };
        match change.reason {
            Reason::Deposed => "a deposed object, left by an earlier replacement",
            _ if !change.forced_by.is_empty() => {
                let forced = change.forced_by.iter().map(|name| format!("`{name}`"));
                return format!("replaced because of the change to {}", few(forced));
            }
            Reason::Tainted => "replaced because it is tainted",
            Reason::Requested => "replaced because of -replace",
            Reason::Triggered => "replaced because of `replace_triggered_by`",
            Reason::BlockGone => "deleted because its block is gone",
            Reason::CountShrinks => "deleted because `count` shrinks",
            Reason::KeyGone => "deleted because its `for_each` key is gone",
            Reason::Unstated if change.action.replaces() => "replaced",
            Reason::Unstated => "deleted",
        }
        .to_owned()
    }

    /// What to say at a party.
    pub fn part(&self, party: &Party) -> String {
        let instance = party.mention.instance;
        match &party.part {
            Part::Blocker { obstacle, carrier } => {
                let through = carrier.map(|it| format!(" through {}", self.name(it)));
                let fate = self.blocker_fate(instance, *obstacle);
                format!("holds it{}, and {fate}", through.unwrap_or_default())
            }
            Part::BlockerNow(id) => format!("holds it with {id}"),
            Part::Successor => "is created in its place".into(),
            Part::LateHolder => "lets go only after the delete".into(),
            Part::Tenant(fate) => self.tenant_fate(instance, *fate),
            Part::Needed => "this can be destroyed first".into(),
            Part::Grant => format!("this grants {}, and can be destroyed first", self.permission()),
            Part::User => "this has to go before it".into(),
            Part::Delayed => match self.draft.problem {
                Problem::EmrGroupsStay => "cannot be deleted while it has groups".into(),
                Problem::OrphanedInstances => "cannot be deleted while they run".into(),
                _ => "cannot be deleted until they are gone".into(),
            },
            Part::EmrCluster(role) => format!("EMR manages it as the {role} group"),
            Part::Distribution => "replicates it".into(),
            Part::Writer => "writes to it".into(),
            Part::LetsCreate => "this allows logs:CreateLogGroup".into(),
            Part::Attacher => "its delete detaches nothing".into(),
            Part::Snapshotted => "its snapshots record this".into(),
            Part::Follower => "has the same problem, and the same cure serves".into(),
            Part::SameProvider => "has the same provider".into(),
        }
    }

    fn blocker_fate(&self, holder: InstanceId, obstacle: Obstacle) -> String {
        match (obstacle, self.model.action(holder)) {
            (Obstacle::UnlessApplied | Obstacle::UpdatedLater, _) => {
                "is updated in place, after the delete"
            }
            (Obstacle::Unordered, _) => "the delete does not wait for it",
            (Obstacle::DeletedLater, _) => "is deleted only afterwards",
            (Obstacle::Stays, Some(Action::Forget | Action::ForgetThenCreate)) => {
                return self.why_kept(holder);
            }
            (Obstacle::Stays, Some(Action::Update)) => "its update does not let go",
            (Obstacle::Stays, _) => "this apply does not change it",
        }
        .to_owned()
    }

    fn tenant_fate(&self, holder: InstanceId, fate: Fate) -> String {
        match fate {
            Fate::LooksUp(data) => {
                format!("gets it from {}, so it stays in a subnet that goes", self.name(data))
            }
            Fate::Ignores(block) if block == holder => {
                "ignores changes to its subnets, so it stays in one that goes".into()
            }
            Fate::Ignores(carrier) => {
                format!(
                    "holds it through {}, which ignores changes to its subnets",
                    self.name(carrier)
                )
            }
            Fate::Carried(carrier) => {
                format!("holds it through {}, and stays when that changes", self.name(carrier))
            }
            Fate::Kept => format!("{}, so even a full destroy hangs", self.why_kept(holder)),
            Fate::RunsJob => "has interfaces there while a job runs, and the delete waits".into(),
            Fate::ReleasesLate => {
                let release = self.model.entry(holder).release.as_deref().unwrap_or_default();
                format!("is updated before the delete, but {release}")
            }
            Fate::UpdatedLater => "is updated only after the delete, so the delete hangs".into(),
            Fate::ReplacedOnShrink => "is replaced when its list shrinks; when a subnet is \
                                       replaced it is updated after the delete, which hangs"
                .into(),
            Fate::ReplacedOrUpdated => {
                "is replaced, or else updated only after the delete, which then hangs".into()
            }
        }
    }

    /// What to know whichever way is taken.
    pub fn remarks(&self) -> Vec<String> {
        let subject = self.draft.subject.instance;
        let mut remarks = Vec::new();
        match &self.draft.problem {
            Problem::BlockedDelete(obstacle) => remarks = self.remarks_on_delete(*obstacle),
            Problem::Teardown(problem) => remarks = self.teardown_remarks(problem),
            Problem::SubnetHeld if self.draft.outsiders.is_empty() && !self.has_kept_tenant() => {
                remarks.push("A full destroy is safe.".into())
            }
            Problem::UnorderedGrant { lingers: Some(duration), .. } => remarks.push(format!(
                "`depends_on` only narrows the race: AWS needs the permission after the {} is \
                 gone, for {duration}.",
                self.model.entry(subject).noun()
            )),
            _ => {}
        }
        remarks.extend(self.remarks_on_outsiders());
        let is_a_way = |help: &String| {
            let mut ways = self.draft.ways.iter();
            ways.any(|way| matches!(way, Way::ApplyHelp { text, .. } if text == help))
        };
        remarks.extend(self.rule.help.clone().filter(|help| !is_a_way(help)));

        let involves = |type_name: &crate::source::Name| {
            let mut mentions = self.draft.mentions();
            mentions.any(|it| self.model.address(it.instance).resource.type_name == *type_name)
        };
        for note in &self.model.catalog.version_notes {
            if note.rules.contains(&self.rule.id)
                && (note.types.is_empty() || note.types.iter().any(involves))
                && self.model.source.tree.aws_versions().resolves_within(note.provider)
            {
                remarks.push(note.text.clone());
            }
        }
        remarks
    }

    fn remarks_on_delete(&self, obstacle: Obstacle) -> Vec<String> {
        let target = self.draft.subject.instance;
        let mut remarks = Vec::new();
        let has_line = self.model.site(target, None).is_some();
        // Otherwise the label at its line says so.
        if !has_line {
            remarks.push(format!("It is {}.", self.why_deleted(target)));
        }
        remarks.push(match obstacle {
            Obstacle::UnlessApplied => "Only the state shows whether the flag is stored: pass \
                                        --state with the output of `terraform state pull`."
                .into(),
            Obstacle::Unordered => {
                "The retries may outlast the holder, but nothing ensures it.".into()
            }
            _ => "Waiting does not help.".into(),
        });
        // Without the block, nothing hints at a flag that was applied earlier.
        let may_have_flag =
            self.model.change(target).is_some_and(|it| it.creates_first == Truth::Unknown);
        if obstacle == Obstacle::UpdatedLater && may_have_flag && !has_line {
            remarks.push(
                "A plan does not show a `create_before_destroy` that is already applied; if one \
                 is, pass --state."
                    .into(),
            );
        }
        if self.model.is_of_kind(target, kind::SUBNET)
            && let Some(worst) = self.draft.parties.first().map(|it| it.mention.instance)
            && let Some(release) = &self.model.entry(worst).release
        {
            remarks.push(format!("When {} is told to leave, {release}.", self.name(worst)));
        }
        remarks
    }
}

fn held_now(name: &str, sightings: &[Sighting]) -> String {
    let named = few(sightings.iter().map(|it| format!("{} [{}]", it.id, it.what)));
    let origin = match sightings {
        _ if sightings.iter().any(|it| it.is_managed) => "this apply leaves there",
        [_] => "is in none of the given plans or states",
        _ => "are in none of the given plans or states",
    };
    format!("the delete of {name} will hang: AWS shows that it is held by {named}, which {origin}")
}
