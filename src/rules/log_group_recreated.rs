//! Logs arrive late. A writer that may create its log group makes it again with its last batch,
//! outside the state, and the next create finds the name taken.

use std::collections::BTreeMap;

use wildmatch::WildMatch;

use super::shapes::same_name::{self, Reuse};
use super::{Check, Level, Rule};
use crate::catalog::{Field, LinkName, Logs, RuleId};
use crate::finding::{Draft, Part, Problem, Risk, Teardown, TeardownWay, Way};
use crate::level::Severity;
use crate::model::{
    Assumption, Coverage, Evidence, Found, InstanceId, Model, Naming, Value, drop_doubtful, kind,
    surest,
};

pub(super) const RULE: Rule = Rule {
    id: RuleId::LogGroupRecreated,
    page: page!("log-group-recreated"),
    latent: Level::Teardown,
    planned: Severity::Error,
    check: Check::Model(check),
    live: None,
    help: None,
};

const ACTION: &str = "logs:CreateLogGroup";

/// A service that can make a log group again.
struct Writer {
    instance: InstanceId,
    /// What gives its role the right. Empty for a service-linked role.
    grants: Vec<Granting>,
    evidence: Evidence,
}

struct Granting {
    owner: InstanceId,
    /// The blocks that hold the policy's text, if any here does.
    written_in: Vec<InstanceId>,
    evidence: Evidence,
}

fn check(_: &Rule, model: &Model) -> Vec<Draft> {
    if !model.has_any(kind::LOG_GROUP) {
        return Vec::new();
    }
    let mut writers: BTreeMap<InstanceId, Vec<Writer>> = BTreeMap::new();
    for instance in model.instances(|entry| entry.logs.is_some()) {
        let Some(logs) = &model.entry(instance).logs else { continue };
        for group in groups_of(model, instance, logs) {
            if model.may_be_deleted(group.instance)
                && let Some(writer) = as_writer(model, instance, logs, &group)
            {
                writers.entry(group.instance).or_default().push(writer);
            }
        }
    }
    writers.into_iter().filter_map(|(group, writers)| returns(model, group, writers)).collect()
}

/// The groups managed here that a service writes to.
fn groups_of(model: &Model, service: InstanceId, logs: &Logs) -> Vec<Found> {
    let Some(is_on) = model.holds_unless(service, &logs.when, &[]) else { return Vec::new() };
    let Some(is_on) = is_on.and(&model.presence(service)) else { return Vec::new() };
    let mut names = Vec::new();
    for link in model.entry(service).links.iter().filter(|it| it.name == LinkName::LogsTo) {
        names.push(model.value(service, &link.path));
    }
    let is_blank = |name: &Value| name.by_default().leaves().iter().all(|it| is_unset(&it.1));
    if let Some((before, after)) =
        logs.default_group.as_ref().and_then(|it| it.split_once("%NAME%"))
        && names.iter().all(is_blank)
    {
        let own = model.field(service, Field::Name);
        names.push(Value::text([Value::string(before), own, Value::string(after)]));
    }
    let mut groups = Vec::new();
    for link in model.resolve(service, &Value::list(names), kind::LOG_GROUP) {
        if let Some(instance) = link.managed()
            && let Some(evidence) = is_on.and(&link.evidence)
        {
            groups.push(Found { instance, evidence });
        }
    }
    groups
}

fn is_unset(value: &Value) -> bool {
    value.is_blank() == Some(true)
}

fn as_writer(model: &Model, instance: InstanceId, logs: &Logs, group: &Found) -> Option<Writer> {
    let Some(path) = &logs.role else {
        return Some(Writer { instance, grants: Vec::new(), evidence: group.evidence.clone() });
    };
    let is_about_group = |resource: &Value| is_about(model, resource, group.instance);
    let mut granting = Vec::new();
    for role in model.links(instance, path, kind::ROLE, Naming::AlsoByName) {
        let grants = model.grants_to(instance, role.target);
        if grants.iter().any(|grant| model.denies_on(grant, ACTION, &is_about_group)) {
            continue;
        }
        for grant in grants.iter() {
            let evidence =
                group.evidence.and(&role.evidence).and_then(|it| it.and(&grant.evidence));
            let Some(evidence) = evidence else { continue };
            let evidence = match model.covers_on(grant, ACTION, &is_about_group) {
                Coverage::Yes => evidence,
                Coverage::Unreadable => evidence.possibly(Assumption::PolicyAllows(grant.owner)),
                Coverage::No => continue,
            };
            let written_in = model.written_in(grant, ACTION);
            granting.push(Granting { owner: grant.owner, written_in, evidence });
        }
    }
    let evidence = surest(&granting, |it| &it.evidence)?.evidence.clone();
    drop_doubtful(&mut granting, |it| &it.evidence);
    Some(Writer { instance, grants: granting, evidence })
}

/// Whether a statement's resource can stand for this group.
fn is_about(model: &Model, resource: &Value, group: InstanceId) -> bool {
    let named = model.named_in(group, resource, kind::LOG_GROUP);
    if !named.is_empty() {
        return named.contains(&group);
    }
    let pattern = resource.known_parts("*");
    match pattern.split_once(":log-group:") {
        Some((_, rest)) => {
            let name = model.field(group, Field::Name).known_parts("\u{1}");
            WildMatch::new(rest.split(':').next().unwrap_or(rest)).matches(&name)
        }
        None => pattern.ends_with('*'),
    }
}

fn returns(model: &Model, group: InstanceId, mut writers: Vec<Writer>) -> Option<Draft> {
    let Reuse { evidence, risk } = same_name::reuse(model, group)?;
    let surest = surest(&writers, |it| &it.evidence)?.evidence.clone();
    writers.retain(|it| it.evidence.confidence() == surest.confidence());
    let problem = Problem::Teardown(Teardown::LogGroupReturns);
    let mut draft = Draft::new(same_name::at_name(model, group), problem, evidence.and(&surest)?)
        .risk(if risk == Risk::Sure { Risk::Conditional } else { risk });
    let grants: Vec<&Granting> = writers.iter().flat_map(|it| &it.grants).collect();
    draft = draft.parties(Part::Writer, writers.iter().map(|it| it.instance));
    draft = draft.parties(Part::LetsCreate, grants.iter().map(|it| it.owner));
    if writers.iter().any(|it| it.grants.is_empty()) {
        return Some(draft.way(Way::Teardown(TeardownWay::StopManaging(group))));
    }
    let (mut policies, mut attachments) = (Vec::new(), Vec::new());
    for grant in grants {
        policies.extend(&grant.written_in);
        if grant.written_in.is_empty() {
            attachments.push(grant.owner);
        }
    }
    Some(draft.way(Way::Teardown(TeardownWay::DropCreateLogGroup { policies, attachments })))
}
