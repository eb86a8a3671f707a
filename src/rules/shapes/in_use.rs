//! In use while deleted: AWS refuses a delete because something still holds the object.

use std::collections::BTreeMap;

use super::{list, surest};
use crate::catalog::{Holder, Kind, OnChange};
use crate::finding::{Draft, Mention};
use crate::level::Severity;
use crate::model::{Action, Basis, Holding, InstanceId, Model, Obstacle, Truth, kind};
use crate::rules::Rule;

/// The kinds whose blocked deletes a rule reports.
fn kinds<'m>(rule: &Rule, model: &Model<'m>) -> impl Iterator<Item = (&'m str, &'m Kind)> {
    model.catalog.kinds().filter(|(_, kind)| kind.rule.as_deref() == Some(&rule.name))
}

/// Holdings gathered by what is held.
pub(in crate::rules) fn by_target<'h, 'a>(
    holdings: impl Iterator<Item = &'h Holding<'a>>,
) -> BTreeMap<InstanceId, Vec<&'h Holding<'a>>> {
    let mut targets: BTreeMap<_, Vec<_>> = BTreeMap::new();
    holdings.for_each(|holding| targets.entry(holding.target).or_default().push(holding));
    targets
}

/// The resources that would be blocked if they were replaced: they are deleted first, while a
/// holder waits to be updated in place.
pub(in crate::rules) fn replaced_in_use(rule: &Rule, model: &Model, name: &str) -> Vec<Draft> {
    let kind = model.catalog.kind(name);
    let holdings = model.holdings(name);
    // A subnet group that is replaced keeps its name, so not even a holder that a new name would
    // replace lets go of it.
    let is_exposed = |it: &&Holding| {
        model.entry(it.holder).holder != Holder::Transient
            && (it.hold.change != OnChange::Replace || model.keeps_name_when_replaced(it.target))
            && !model.creates_first(it.target)
            && !model.is_replaced_with(it.holder, it.target)
    };
    let draft = |(target, holdings): (InstanceId, Vec<&Holding>)| {
        let holders = list(model, holdings.iter().map(|it| it.holder));
        let message = format!(
            "replacing {} would fail: it is deleted first, while {holders} still holds it",
            model.name(target)
        );
        let unique = kind
            .unique
            .as_ref()
            .map(|unique| format!(", and give the new one {unique}"))
            .unwrap_or_default();
        let mut basis = surest(holdings.iter().map(|it| &it.basis))?;
        if !model.knows_lifecycle(target) {
            basis = basis.possibly("it has no `create_before_destroy`, which a plan does not show");
        }
        let draft = Draft::new(
            rule.severity,
            Mention::new(target, "replaced destroy-first"),
            message,
            basis,
        );
        let draft = draft.related(holdings.iter().map(|it| {
            Mention::new(it.holder, "lets go only after the delete").at(it.hold.path.as_str())
        }));
        Some(
            draft.cure(
                format!(
                    "Add `lifecycle {{ create_before_destroy = true }}` to it{unique}. {}",
                    rule.help
                )
                .trim()
                .to_owned(),
            ),
        )
    };
    by_target(holdings.iter().filter(is_exposed)).into_iter().filter_map(draft).collect()
}

pub(in crate::rules) fn replacements(rule: &Rule, model: &Model) -> Vec<Draft> {
    kinds(rule, model).flat_map(|(name, _)| replaced_in_use(rule, model, name)).collect()
}

/// The planned deletes that AWS will refuse.
pub(in crate::rules) fn blocked_deletes(rule: &Rule, model: &Model) -> Vec<Draft> {
    let mut drafts = Vec::new();
    for (name, kind) in kinds(rule, model)
        .filter(|(name, _)| model.of_kind(name).into_iter().any(|it| model.is_doomed(it)))
    {
        let holdings = model.holdings(name);
        let targets = by_target(holdings.iter().filter(|it| model.is_doomed(it.target)));
        for (&target, held) in &targets {
            let holds_back = |other: InstanceId| {
                targets.get(&other).is_some_and(|all| all.iter().any(|it| it.holder == target))
            };
            let blocking =
                held.iter().filter_map(|&it| blocker(model, it, name, holds_back(it.holder)));
            drafts.extend(blocked(model, kind, target, blocking.collect()));
        }
    }
    drafts
}

struct Blocker<'h, 'a> {
    holding: &'h Holding<'a>,
    obstacle: Obstacle,
    basis: Basis,
}

fn blocker<'h, 'a>(
    model: &Model,
    holding: &'h Holding<'a>,
    kind: &str,
    is_mutual: bool,
) -> Option<Blocker<'h, 'a>> {
    let (holder, entry) = (holding.holder, model.entry(holding.holder));
    let obstacle = model.obstacle(holding)?;
    let has = |instance, name| model.has_trait(instance, name).is_some();
    let runs_there =
        kind == kind::SUBNET || (kind == kind::SECURITY_GROUP && holding.through.is_some());
    let is_harmless = match entry.holder {
        // The provider revokes such rules if it is told to. A rule that goes by itself, in no
        // particular order, is outlasted by the retries, unless the two groups wait for each other.
        Holder::Rule => {
            let revokes =
                |group| model.entry(group).has_trait("keeps-rules") && !has(group, "keeps-rules");
            revokes(holding.target)
                || (obstacle == Obstacle::Unordered
                    && (!is_mutual || revokes(holder) || is_emr_group(model, holding.target)))
        }
        _ => {
            (runs_there && has(holder, "idle"))
                || (kind == kind::SUBNET && has(holder, "placed-by-members"))
        }
    };
    let is_placed = kind == kind::SUBNET
        && model.meaning(holder, "zone").is_blank() == Some(false)
        && !has(holder, "several-zones");
    let basis = match (&entry.assumes, entry.holder) {
        (_, Holder::Transient) => {
            holding.basis.clone().possibly(format!("{} is running a job", model.name(holder)))
        }
        (Some(assumption), _) if runs_there && !is_placed => {
            holding.basis.clone().assuming(assumption.replacen("it", &model.name(holder), 1))
        }
        _ => holding.basis.clone(),
    };
    (!is_harmless).then_some(Blocker { holding, obstacle, basis })
}

/// The cycle between EMR's groups has a rule of its own.
fn is_emr_group(model: &Model, group: InstanceId) -> bool {
    let clusters = model.instances(|entry| entry.has_link("emr-group"));
    clusters.iter().any(|&cluster| {
        crate::rules::emr_revoke_rules::groups(model, cluster)
            .iter()
            .any(|(_, link)| link.managed() == Some(group))
    })
}

fn blocked(
    model: &Model,
    kind: &Kind,
    target: InstanceId,
    mut blockers: Vec<Blocker>,
) -> Option<Draft> {
    let doubted = |it: &Blocker| it.basis.confidence() == crate::level::Confidence::Possible;
    if !blockers.iter().all(doubted) {
        blockers.retain(|it| !doubted(it));
    }
    blockers.sort_by_key(|it| (std::cmp::Reverse(it.obstacle), it.holding.holder));
    blockers.dedup_by_key(|it| it.holding.holder);
    let worst = blockers.first()?;
    let (name, holders) =
        (model.name(target), list(model, blockers.iter().map(|it| it.holding.holder)));
    let verb = if blockers.len() == 1 { "holds" } else { "hold" };
    let refusal = if kind.refusal.is_empty() { "fails" } else { &kind.refusal };
    let (severity, message) = match worst.obstacle {
        Obstacle::UnlessApplied => (
            Severity::Warning,
            format!(
                "deleting {name} is safe only if its `create_before_destroy` has already been applied: {holders} \
                 {verb} it until then"
            ),
        ),
        Obstacle::Unordered => (
            Severity::Error,
            format!(
                "{name} can be deleted while {holders} still {verb} it, so the delete races, and if it loses it \
                 {refusal}"
            ),
        ),
        _ => (
            Severity::Error,
            format!("{name} is deleted while {holders} still {verb} it, so the delete {refusal}"),
        ),
    };
    let mention = |it: &Blocker| {
        Mention::new(it.holding.holder, fate(model, it)).at(it.holding.hold.path.as_str()).holding()
    };
    let draft = Draft::new(
        severity,
        Mention::new(target, model.why_deleted(target)),
        message,
        surest(blockers.iter().map(|it| &it.basis))?,
    );
    Some(
        draft
            .triggered(true, severity)
            .related(blockers.iter().map(mention))
            .cure(advice(model, kind, target, &blockers)),
    )
}

fn fate(model: &Model, blocker: &Blocker) -> String {
    let through = blocker
        .holding
        .through
        .map(|(carrier, _)| format!(" through {}", model.name(carrier)))
        .unwrap_or_default();
    let fate = match (
        blocker.obstacle,
        model.change(blocker.holding.holder).map(|change| change.action),
    ) {
        (Obstacle::UnlessApplied | Obstacle::UpdatedLater, _) => {
            "is updated in place, after the delete"
        }
        (Obstacle::Unordered, _) => "the delete does not wait for it",
        (Obstacle::DeletedLater, _) => "is deleted only afterwards",
        (Obstacle::Stays, Some(Action::Forget | Action::ForgetThenCreate)) => {
            "is forgotten, not deleted"
        }
        (Obstacle::Stays, Some(Action::Update)) => "its update does not let go",
        (Obstacle::Stays, _) => "this plan does not change it",
    };
    format!("holds it{through}, and {fate}")
}

/// The ways out. `depends_on` is never one for a holder that is updated: the delete of what it
/// depends on is exactly what its update waits for.
fn advice(model: &Model, kind: &Kind, target: InstanceId, blockers: &[Blocker]) -> String {
    let worst = &blockers[0];
    let (holder, block) = (worst.holding.holder, model.address(target).block());
    let holders = list(model, blockers.iter().map(|it| it.holding.holder));
    let is_replaced = model.change(target).is_some_and(|change| change.action.replaces());
    let is_beside = model.address(holder).module == model.address(target).module;
    let why = format!("It is {}.", model.why_deleted(target));
    let two_applies = match worst.holding.through {
        Some((carrier, _)) => format!(
            "first move {holders} out of it, which changing {} alone does not do, and delete it in a second apply",
            model.name(carrier)
        ),
        None => {
            format!("first take it out of {holders} and apply, then delete it in a second apply")
        }
    };
    let ways = match worst.obstacle {
        Obstacle::UnlessApplied => {
            return format!(
                "A plan does not show whether the flag is stored. Pass --state with the output of `terraform state \
                 pull` to settle it. If the flag is new, apply it to {block} on its own first."
            );
        }
        Obstacle::Unordered
            if blockers.iter().all(|it| model.goes(it.holding.holder))
                && model.entry(holder).holder != Holder::Rule =>
        {
            let moved = if model.change(target).is_some_and(|change| change.is_moved) {
                " Its `moved` block lost the stored dependency: apply the move on its own first."
            } else {
                ""
            };
            return format!(
                "{why}{moved} Delete {holders} in an apply of its own first. The retries may outlast the holder, but \
                 nothing ensures it."
            );
        }
        Obstacle::UpdatedLater if is_replaced => {
            let unique = kind
                .unique
                .as_ref()
                .map(|unique| format!(" and give the new one {unique}"))
                .unwrap_or_default();
            let resource = &model.address(target);
            let trigger = format!(
                "; or add `replace_triggered_by = [{}{}.id]` to the `lifecycle` of {holders}, which rebuilds it",
                resource.resource, resource.key
            );
            format!(
                "Add `lifecycle {{ create_before_destroy = true }}` to {block}{unique}{}; or {two_applies}.",
                if is_beside { &trigger } else { "" }
            )
        }
        Obstacle::UpdatedLater => format!(
            "Use two applies: {two_applies}. Or undo this change, apply `lifecycle {{ create_before_destroy = true \
             }}` on {block}, and then make it again; \
             adding the flag in the same apply does nothing. Or undo this change, apply a `replace_triggered_by` in \
             {holders} on a `terraform_data` \
             whose `input` is the list of ids, and then make it again, which rebuilds it."
        ),
        _ => format!("Use two applies: {two_applies}."),
    };
    let release = model
        .entry(holder)
        .release
        .as_ref()
        .filter(|_| model.entry(target).kind.as_deref() == Some(kind::SUBNET));
    let release = release.map(|release| format!(" Mind that {release}.")).unwrap_or_default();
    // Without the block, nothing hints at a flag that was applied earlier.
    let may_have_flag = worst.obstacle == Obstacle::UpdatedLater
        && model.change(target).is_some_and(|change| change.creates_first == Truth::Unknown)
        && model.site(target, None).is_none();
    let doubt = if may_have_flag {
        " A plan does not show a flag that is already applied; if one is, pass --state."
    } else {
        ""
    };
    format!("{why} {ways}{release} Waiting does not help.{doubt}")
}
