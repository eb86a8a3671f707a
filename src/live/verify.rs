//! Revises a plan's findings by what AWS says: confirms them, lowers them, and adds the holders
//! that Terraform does not know.

use rustc_hash::{FxHashMap, FxHashSet};

use super::attribution::{attribute, doomed_targets, holdings_of};
use super::owners::{self, Leaves};
use super::{Answer, Aws, Blocker, TargetKind, Verdict};
use crate::finding::{Draft, Mention, Verification};
use crate::gap::{Gap, GapKind};
use crate::level::Severity;
use crate::model::{Basis, InstanceId, Model};
use crate::source::Name;
use crate::words::few;

/// The rules whose findings say that something is held now, which AWS can bear out or not.
const VERIFIABLE: [&str; 7] = [
    "subnet-in-use",
    "security-group-in-use",
    "hidden-network-dependency",
    "missing-gateway-dependency",
    "spot-fleet-orphan-instances",
    "emr-revoke-rules",
    "emr-default-security-groups",
];

pub(crate) fn verify(aws: &Aws, model: &Model, drafts: &mut Vec<(Name, Draft)>) -> Vec<Gap> {
    let mut answers = aws.survey(&doomed_targets(model));
    attribute(model, &mut answers);
    let by_instance: FxHashMap<InstanceId, &Answer> =
        answers.iter().filter_map(|answer| Some((answer.target.instance?, answer))).collect();
    let mut explained = FxHashSet::default();
    for (rule, draft) in drafts.iter_mut().filter(|(rule, _)| VERIFIABLE.contains(&rule.as_str())) {
        revise(model, rule, draft, &by_instance, &mut explained);
    }
    let doomed: FxHashSet<Name> = model
        .stored_objects()
        .filter(|&it| model.is_doomed(it))
        .map(|it| model.address(it).resource.type_name.clone())
        .collect();
    drafts
        .extend(answers.iter().filter_map(|answer| unexpected(model, answer, &explained, &doomed)));

    let mut problems: std::collections::BTreeMap<&str, Vec<&Answer>> = Default::default();
    answers.iter().for_each(|answer| {
        answer.problems.iter().for_each(|problem| problems.entry(problem).or_default().push(answer))
    });
    let gap = |(problem, answers): (&str, Vec<&Answer>)| {
        let names = few(answers.iter().filter_map(|it| {
            Some(format!("{} ({})", model.name(it.target.instance?), it.target.id))
        }));
        Gap::new(
            GapKind::LiveCheckFailed,
            format!("could not tell all that holds {names}: {problem}"),
        )
    };
    problems.into_iter().map(gap).collect()
}

fn ids(blockers: &[&Blocker]) -> Vec<String> {
    blockers
        .iter()
        .map(|it| it.id.clone())
        .collect::<std::collections::BTreeSet<_>>()
        .into_iter()
        .collect()
}

/// Whether any row could tell that an interface is this object's.
fn is_recognisable(model: &Model, holder: InstanceId) -> bool {
    owners::rows()
        .iter()
        .flat_map(|row| &row.types)
        .any(|name| model.address(holder).resource.type_name == *name)
}

/// Whether a blocker with no address might still be this object's.
fn may_belong_to(model: &Model, blocker: &Blocker, holder: InstanceId) -> bool {
    let is_listed =
        blocker.row.maybe.iter().any(|name| model.address(holder).resource.type_name == *name);
    let is_nameless = blocker.service == "unknown"
        && blocker.verdict == Verdict::Unknown
        && !is_recognisable(model, holder);
    blocker.instances.is_empty() && (is_listed || is_nameless)
}

/// `explained` gathers each target and blocker that a finding already accounts for.
fn revise<'a>(
    model: &Model,
    rule: &str,
    draft: &mut Draft,
    answers: &FxHashMap<InstanceId, &'a Answer>,
    explained: &mut FxHashSet<(&'a str, &'a str)>,
) {
    let involved: Vec<InstanceId> =
        std::iter::once(&draft.subject).chain(&draft.related).map(|it| it.instance).collect();
    let (targets, holders) = if answers.contains_key(&involved[0]) {
        involved.split_at(1)
    } else {
        (&involved[1..], &involved[..1])
    };
    let asked: Vec<&Answer> =
        targets.iter().filter_map(|target| answers.get(target).copied()).collect();
    let all = || {
        asked
            .iter()
            .flat_map(|&answer| answer.blockers.iter().map(move |blocker| (answer, blocker)))
    };
    let confirms = |blocker: &Blocker| match rule {
        "emr-revoke-rules" => blocker.is_rule,
        "emr-default-security-groups" => blocker.rule == Some(rule),
        _ => blocker.instances.iter().any(|it| holders.contains(it)),
    };
    let may_confirm = |blocker: &Blocker| {
        blocker.instances.is_empty()
            && (blocker.service == "unknown"
                || holders.iter().any(|&it| may_belong_to(model, blocker, it)))
    };
    let confirming: Vec<&Blocker> = all().map(|it| it.1).filter(|it| confirms(it)).collect();
    explained.extend(
        all()
            .filter(|it| confirms(it.1))
            .map(|(answer, blocker)| (answer.target.id.as_str(), blocker.id.as_str())),
    );
    if !confirming.is_empty() {
        draft.message += &format!("; AWS confirms it: {}", few(ids(&confirming)));
        (draft.basis, draft.live) =
            (Basis::default(), Some(Verification { confirmed: true, blockers: ids(&confirming) }));
    } else if !asked.is_empty()
        && asked.iter().all(|answer| answer.is_complete && answer.problems.is_empty())
        && !all().any(|it| may_confirm(it.1))
    {
        let absent = if rule == "emr-revoke-rules" {
            "no rule of another group that names it".into()
        } else {
            format!("nothing of {} there", few(holders.iter().map(|&it| model.name(it))))
        };
        draft.message += &format!("; lowered, because AWS shows {absent} now");
        (draft.severity, draft.live) =
            (Severity::Note, Some(Verification { confirmed: false, blockers: Vec::new() }));
    }
}

/// The finding for what holds a target and will not go with anything in the plan.
fn unexpected(
    model: &Model,
    answer: &Answer,
    explained: &FxHashSet<(&str, &str)>,
    doomed: &FxHashSet<Name>,
) -> Option<(Name, Draft)> {
    let (target, holdings) = (answer.target.instance?, holdings_of(model, &answer.target));
    let revokes = model.entry(target).has_trait("keeps-rules")
        && model.has_trait(target, "keeps-rules").is_none();
    let lets_go = |owner: &InstanceId| {
        holdings.iter().any(|it| it.holder == *owner && model.obstacle(it).is_none())
    };
    let leaves = |it: &Blocker| {
        it.goes_with_its_owner(model)
            || (it.row.leaves == Leaves::Update && it.instances.iter().any(lets_go))
    };
    let stays = |blocker: &&Blocker| {
        let is_swept = blocker
            .row
            .swept
            .is_some_and(|versions| model.source.tree.aws_versions().resolves_within(versions));
        // An interface in a VPC is reported on its subnet.
        let is_elsewhere = answer.target.kind == TargetKind::Vpc
            && TargetKind::of(&blocker.id) == Some(TargetKind::Interface);
        let is_explained = explained.contains(&(answer.target.id.as_str(), blocker.id.as_str()));
        let goes = blocker.verdict == Verdict::Wait
            || is_swept
            || (blocker.is_rule && revokes)
            || leaves(blocker);
        !goes && !is_elsewhere && !is_explained
    };
    let may_go = |blocker: &&Blocker| {
        (blocker.instances.is_empty()
            && blocker.row.maybe.iter().any(|name| doomed.contains(name.as_str())))
            || holdings
                .iter()
                .any(|it| model.is_doomed(it.holder) && may_belong_to(model, blocker, it.holder))
            || (blocker.verdict == Verdict::Unknown && blocker.service != "unknown")
    };
    let (doubtful, sure): (Vec<&Blocker>, Vec<&Blocker>) =
        answer.blockers.iter().filter(stays).partition(may_go);
    let (blockers, basis) = if sure.is_empty() {
        (doubtful, Basis::default().possibly("nothing that the plan deletes takes it along"))
    } else {
        (sure, Basis::default())
    };
    let first = blockers.first()?;
    let origin = if blockers.iter().all(|it| it.address.is_none()) {
        "which Terraform does not know"
    } else {
        "which this apply leaves there"
    };
    let named = few(blockers.iter().map(|it| format!("{} [{}]", it.id, it.what)));
    let message = format!(
        "the delete of {} will hang: AWS shows that it is held by {named}, {origin}",
        model.name(target)
    );
    let command = first
        .commands
        .first()
        .map(|command| format!(" The command is `{command}`."))
        .unwrap_or_default();
    let help = format!(
        "{}: {}{command} `tfsnag why {}` explains each blocker.",
        first.id, first.reason, answer.target.id
    );
    let related = blockers.iter().filter_map(|it| {
        Some(Mention::new(*it.instances.first()?, format!("holds it with {}", it.id)).holding())
    });
    // The target as its own cause keeps this apart from the finding on the holders that Terraform knows.
    let draft = Draft::new(
        Severity::Error,
        Mention::new(target, model.why_deleted(target)),
        message,
        basis,
    )
    .triggered(true, Severity::Error)
    .cause(target);
    let live = Some(Verification { confirmed: true, blockers: ids(&blockers) });
    Some((answer.target.kind.rule()?.into(), Draft { live, ..draft.related(related).cure(help) }))
}
