//! Settles, for a plan, what depends on contents: confirms or lowers those drafts, and adds the
//! users of a policy, a target group or a secret's name that no state shows.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Aws;
use super::probe::{APEX_RECORDS, Probe, ProbeKind, Seen};
use crate::catalog::{Field, LinkName, RuleId};
use crate::finding::{
    Draft, Drafted, Mention, MergeKey, Part, Problem, Risk, Teardown, TeardownWay, Verification,
    Way,
};
use crate::gap::{Gap, GapKind};
use crate::model::{Action, Evidence, InstanceId, Model, kind};
use crate::words::few;

struct Asked {
    instance: InstanceId,
    probe: Probe,
}

/// What an answer means for one delete.
enum Outcome {
    Refused(Seen),
    Clear,
    /// All that was listed goes with the apply, but there is more.
    Unsettled,
}

pub(super) fn settle(aws: &Aws, model: &Model, drafts: &mut Vec<Drafted>) -> Vec<Gap> {
    let asked = questions(model, drafts);
    let probes: Vec<Probe> = asked.iter().map(|it| it.probe.clone()).collect();
    let mut unanswered: BTreeMap<String, Vec<String>> = BTreeMap::new();
    let mut judge = Judge::new(model);
    for (Asked { instance, probe }, answer) in asked.into_iter().zip(aws.probe(&probes)) {
        let problem = match answer.map(|seen| judge.outcome(instance, seen)) {
            Ok(Outcome::Unsettled) => "its first objects are all managed here".to_owned(),
            Ok(outcome) => {
                revise(model, instance, probe.kind, outcome, drafts);
                continue;
            }
            Err(problem) => problem,
        };
        unanswered.entry(problem).or_default().push(model.name(instance));
    }
    let gap = |(problem, names): (String, Vec<String>)| {
        let message = format!("could not tell whether AWS refuses {}: {problem}", few(names));
        Gap::new(GapKind::ContentsNotSeen, message)
    };
    unanswered.into_iter().map(gap).collect()
}

fn questions(model: &Model, drafts: &[Drafted]) -> Vec<Asked> {
    let not_empty = drafts.iter().filter(|it| it.rule == RuleId::NotEmpty);
    let not_empty: FxHashSet<InstanceId> = not_empty.map(|it| it.draft.subject.instance).collect();
    let mut asked = Vec::new();
    for kind in ProbeKind::ALL {
        let mut instances = model.of_kind(kind.catalog_kind());
        match kind {
            // One whose flag is on is emptied by its delete.
            ProbeKind::Bucket | ProbeKind::Repository | ProbeKind::Zone => {
                instances.retain(|it| not_empty.contains(it));
            }
            ProbeKind::Policy | ProbeKind::TargetGroup => {
                instances.retain(|&it| model.is_deleted(it));
            }
            ProbeKind::Secret => {
                instances.retain(|&it| model.is_replaced(it) && !model.keeps_unique_name(it));
                for type_name in model.catalog.types_of_kind(kind.catalog_kind()) {
                    instances.extend(model.created(type_name));
                }
            }
        }
        asked.extend(instances.into_iter().filter_map(|it| question(model, kind, it)));
    }
    asked
}

/// `None` for a secret whose name is not known yet, and so will be new.
fn question(model: &Model, kind: ProbeKind, instance: InstanceId) -> Option<Asked> {
    let place = model.place(instance);
    let (id, region) = if kind == ProbeKind::Secret {
        let name = model.value_after(instance, model.entry(instance).path(Field::Name)?);
        (name, model.value_after(instance, "region").as_str().map(str::to_owned))
    } else {
        (model.value(instance, "id"), place.region)
    };
    let probe = Probe { kind, id: id.as_str()?.to_owned(), region, account: place.account };
    Some(Asked { instance, probe })
}

/// Tells what the apply removes by itself from what it leaves.
struct Judge<'m, 'a> {
    model: &'m Model<'a>,
    /// By kind: the objects of each bucket, and the records of each zone.
    parts: FxHashMap<&'a str, FxHashMap<InstanceId, Vec<InstanceId>>>,
}

impl<'m, 'a> Judge<'m, 'a> {
    fn new(model: &'m Model<'a>) -> Self {
        Self { model, parts: FxHashMap::default() }
    }

    fn outcome(&mut self, instance: InstanceId, seen: Seen) -> Outcome {
        let model = self.model;
        let left = match seen {
            Seen::Objects { mut keys, has_more } => {
                let parts = self.deleted_parts(instance).into_iter();
                let going = texts(parts.map(|part| model.field(part, Field::Name)));
                keys.retain(|key| !going.contains(key));
                if keys.is_empty() && has_more {
                    return Outcome::Unsettled;
                }
                Seen::Objects { keys, has_more }
            }
            Seen::Records(records) => {
                let going = self.deleted_parts(instance).len();
                Seen::Records(records.saturating_sub(going).max(APEX_RECORDS))
            }
            Seen::Principals(mut names) => {
                let known = self.known_principals(instance);
                names.retain(|name| !known.contains(name));
                Seen::Principals(names)
            }
            Seen::Balancers(mut arns) => {
                // A balancer takes its listeners along, whoever made them.
                let deleted = model.stored_objects().filter(|&it| model.is_deleted(it));
                let going = texts(deleted.map(|it| model.value(it, "arn")));
                arns.retain(|arn| !going.contains(arn));
                Seen::Balancers(arns)
            }
            seen @ (Seen::Images { .. } | Seen::Secret { .. }) => seen,
        };
        if left.is_clear() { Outcome::Clear } else { Outcome::Refused(left) }
    }

    fn deleted_parts(&mut self, whole: InstanceId) -> Vec<InstanceId> {
        let model = self.model;
        let kind = model.entry(whole).kind.as_deref().unwrap_or_default();
        let parts = self.parts.entry(kind).or_insert_with(|| model.managed_parts(kind));
        parts
            .get(&whole)
            .into_iter()
            .flatten()
            .copied()
            .filter(|&it| model.is_deleted(it))
            .collect()
    }

    /// The roles, users and groups whose attachment of a policy the rules have judged, or that
    /// the apply changes.
    fn known_principals(&self, policy: InstanceId) -> FxHashSet<String> {
        let model = self.model;
        let mut names = Vec::new();
        for attachment in model.with_link(LinkName::Principal) {
            let arns = model.field(attachment, Field::Policies);
            if model.named_in(attachment, &arns, kind::POLICY).contains(&policy) {
                let links = model.entry(attachment).links.iter();
                let links = links.filter(|link| link.name == LinkName::Principal);
                names.extend(links.map(|link| model.value(attachment, &link.path)));
            }
        }
        for principal in [kind::ROLE, kind::USER].into_iter().flat_map(|it| model.of_kind(it)) {
            if model.action(principal) != Some(Action::Keep) {
                names.push(model.field(principal, Field::Name));
            }
        }
        texts(names)
    }
}

fn texts(values: impl IntoIterator<Item = crate::model::Value>) -> FxHashSet<String> {
    values.into_iter().flat_map(super::attribution::texts).collect()
}

fn revise(
    model: &Model,
    instance: InstanceId,
    kind: ProbeKind,
    outcome: Outcome,
    drafts: &mut Vec<Drafted>,
) {
    let is_about_it = |it: &Drafted| it.draft.subject.instance == instance;
    match (kind, outcome) {
        (ProbeKind::Bucket | ProbeKind::Repository | ProbeKind::Zone, outcome) => {
            for it in drafts.iter_mut().filter(|it| is_about_it(it) && it.rule == RuleId::NotEmpty)
            {
                revise_contents(model, kind, &outcome, &mut it.draft);
            }
        }
        (ProbeKind::Secret, Outcome::Refused(seen)) => {
            drafts.push(Drafted {
                rule: RuleId::NameStillTaken,
                draft: taken(model, instance, &seen),
            });
        }
        (ProbeKind::Policy, Outcome::Refused(seen)) => {
            drafts.push(Drafted { rule: RuleId::StillAttached, draft: used(instance, &seen) });
        }
        (ProbeKind::TargetGroup, Outcome::Refused(seen)) => {
            let is_blocked = |it: &&mut Drafted| {
                is_about_it(it) && matches!(it.draft.problem, Problem::BlockedDelete(_))
            };
            let holdings = model.holdings(kind.catalog_kind());
            if let Some(it) = drafts.iter_mut().find(is_blocked) {
                it.draft.live = Some(confirmed(&seen));
            } else if !holdings.iter().any(|it| it.target == instance) {
                // With a listener of its own that lets go, AWS's answer would tell nothing new.
                drafts
                    .push(Drafted { rule: RuleId::InUseReplacement, draft: used(instance, &seen) });
            }
        }
        _ => {}
    }
}

fn revise_contents(model: &Model, kind: ProbeKind, outcome: &Outcome, draft: &mut Draft) {
    let Outcome::Refused(seen) = outcome else {
        draft.rule_out();
        return;
    };
    // A controller that is destroyed too may yet remove its records. Nothing removes logs or
    // images.
    let mut writers = draft.parties.iter().filter(|party| party.part == Part::Writer);
    if kind == ProbeKind::Zone && writers.any(|it| model.is_deleted(it.mention.instance)) {
        return;
    }
    draft.risk = Risk::Sure;
    draft.live = Some(confirmed(seen));
}

fn confirmed(seen: &Seen) -> Verification {
    Verification { confirmed: true, blockers: vec![seen.describe()] }
}

fn used(instance: InstanceId, seen: &Seen) -> Draft {
    let mut draft = Draft::new(instance, Problem::Teardown(Teardown::UsedNow), Evidence::default())
        .key(MergeKey::InstanceHeldNow)
        .way(Way::Teardown(TeardownWay::AskOwner))
        .way(Way::Restore(vec![instance]));
    draft.live = Some(confirmed(seen));
    draft
}

fn taken(model: &Model, secret: InstanceId, seen: &Seen) -> Draft {
    let subject = Mention::at(secret, model.entry(secret).path(Field::Name));
    let mut draft =
        Draft::new(subject, Problem::Teardown(Teardown::NameTakenNow), Evidence::default())
            .key(MergeKey::InstanceHeldNow)
            .at_create()
            .way(Way::Teardown(TeardownWay::RestoreSecret(secret)))
            .way(Way::Teardown(TeardownWay::Rename(secret)));
    draft.live = Some(confirmed(seen));
    draft
}
