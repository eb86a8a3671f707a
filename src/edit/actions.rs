//! What Terraform will plan for an instance of the base.

use super::effects::{Comparison, Effect, Verdict, weightiest};
use super::pairing::{Paired, Partner};
use super::refactoring::Removal;
use super::side::{Repeat, arguments};
use super::values::pending_origins;
use super::{Edit, Premise};
use crate::catalog::{Arguments, Omitted};
use crate::config::Item;
use crate::eval::{Guard, InstanceId, Term, Value, is_description};
use crate::graph::Truth;
use crate::model::{Assumption, Change, Evidence, Reason, Unknown};
use crate::plan::Action;
use crate::source::Name;
use crate::syntax::Expr;

pub(super) struct Prediction {
    pub change: Change,
    /// One for each top-level argument that changes, the weightiest first.
    pub verdicts: Vec<Verdict>,
}

impl Prediction {
    pub fn of(action: Action, evidence: Evidence) -> Self {
        let change = Change {
            action,
            reason: Reason::Unstated,
            forced_by: Vec::new(),
            creates_first: Truth::No,
            is_moved: false,
            evidence,
        };
        Self { change, verdicts: Vec::new() }
    }

    pub fn changes(&self, argument: &str) -> bool {
        self.verdicts.iter().any(|verdict| top_level(&verdict.path) == argument)
    }
}

pub(super) fn top_level(path: &str) -> &str {
    path.split('.').next().unwrap_or(path)
}

/// OpenTofu's `destroy = false` in the resource's own `lifecycle`.
fn is_never_destroyed(item: &Item) -> bool {
    let flag = item.declaration.lifecycle("destroy");
    flag.is_some_and(|(_, flag)| matches!(flag.expr, Expr::Bool(false)))
}

impl Edit<'_> {
    /// `None` while it is being worked out, which only a cycle or a chain past the limit shows.
    pub(super) fn prediction(&self, old: InstanceId) -> Option<&Prediction> {
        let paired = self.old_paired(old);
        if let Some(known) = paired.prediction.get() {
            return Some(known);
        }
        if !self.predicting.borrow_mut().insert(old) {
            return None;
        }
        let prediction = self.nested(|| self.predict(old, paired));
        self.predicting.borrow_mut().remove(&old);
        let mut prediction = prediction?;
        let change = &mut prediction.change;
        change.is_moved = paired.is_moved;
        // Guards cannot tell the entries of such a map apart, so what one environment deletes
        // would be held against the holders and flags of another.
        if change.action.deletes() && is_picked_by_unknown_key(&self.before.guard(old)) {
            change.evidence = change.evidence.clone().possibly(Assumption::IsPicked);
        }
        if self.premise == Premise::DefaultInputs && change.action != Action::Keep {
            let defaults = Assumption::KeepsDefault(Unknown::Input("each input".into()));
            change.evidence = change.evidence.clone().assuming(defaults);
        }
        Some(paired.prediction.get_or_init(|| prediction))
    }

    fn predict(&self, old: InstanceId, paired: &Paired) -> Prediction {
        let new = match paired.partner {
            Partner::Is(new) => new,
            Partner::Absent => return self.removal(old, paired, Evidence::default()),
            Partner::Untold => {
                let evidence = Evidence::default().possibly(Assumption::StaysDeclared);
                return Prediction::of(Action::Keep, evidence);
            }
        };
        if !self.reaches(self.after.node(new)) {
            return Prediction::of(Action::Keep, Evidence::default());
        }
        let was_there = self.old_value(&self.before.guard(old).as_value());
        let is_there = self.new_value(&self.after.guard(new).as_value());
        if !was_there.by_default().is_invalid() && is_there.by_default().is_invalid() {
            let evidence = self.by_defaults("count", &[was_there, is_there]);
            return self.removal(old, paired, evidence);
        }
        let mut verdicts = self.compare(old, new);
        verdicts.sort_by_key(|it| std::cmp::Reverse((it.effect, it.evidence.confidence())));
        let mut prediction = self.outcome(new, &verdicts);
        prediction.verdicts = verdicts;
        let has_new_condition = !is_there.is_known() && !was_there.same(&is_there);
        if has_new_condition && !prediction.change.action.deletes() {
            let evidence = &mut prediction.change.evidence;
            *evidence = evidence.clone().possibly(Assumption::StaysDeclared);
        }
        prediction
    }

    fn removal(&self, old: InstanceId, paired: &Paired, evidence: Evidence) -> Prediction {
        let declared = self.after.tree().find(&paired.address);
        let is_kept = declared
            .is_some_and(|(unit, item)| is_never_destroyed(self.after.tree().item(unit, item)));
        let evidence = match self.refactorings.removal(&paired.address) {
            Some((Removal::Forgets, _)) => return Prediction::of(Action::Forget, evidence),
            _ if is_kept => return Prediction::of(Action::Forget, evidence),
            Some((Removal::Unstated, _)) => evidence.possibly(Assumption::RemovedBlockDestroys),
            Some((Removal::Destroys, _)) | None => evidence,
        };
        let mut prediction = Prediction::of(Action::Delete, evidence);
        let repeats = self.before.repeats(old);
        prediction.change.reason = match repeats.iter().rfind(|it| **it != Repeat::Once) {
            Some(Repeat::Count) if declared.is_some() => Reason::CountShrinks,
            Some(Repeat::ForEach) if declared.is_some() => Reason::KeyGone,
            _ if declared.is_some() => Reason::Unstated,
            _ => Reason::BlockGone,
        };
        // A plain delete goes by the flag that the last apply stored.
        let creates_first = self.before.ordering().creates_first(self.before.node(old));
        prediction.change.creates_first = creates_first.into();
        prediction
    }

    /// The action that follows from the verdicts, of which the weightiest is first.
    fn outcome(&self, new: InstanceId, verdicts: &[Verdict]) -> Prediction {
        let forcing = verdicts.first().filter(|verdict| verdict.effect == Effect::Replace);
        let trigger = self.trigger(new).filter(|trigger| {
            forcing.is_none_or(|it| it.evidence.confidence() < trigger.confidence())
        });
        let mut prediction = match (trigger, verdicts.first()) {
            (Some(trigger), _) => {
                let mut triggered = Prediction::of(Action::DeleteThenCreate, trigger);
                triggered.change.reason = Reason::Triggered;
                triggered
            }
            (None, Some(first)) if first.effect == Effect::Replace => {
                let mut forced = Prediction::of(Action::DeleteThenCreate, first.evidence.clone());
                let is_as_sure = |it: &&Verdict| {
                    it.effect == Effect::Replace && it.is_doubtful() == first.is_doubtful()
                };
                let paths = verdicts.iter().filter(is_as_sure);
                forced.change.forced_by = paths.map(|it| top_level(&it.path).into()).collect();
                forced
            }
            (None, Some(first)) => return Prediction::of(Action::Update, first.evidence.clone()),
            (None, None) => return Prediction::of(Action::Keep, Evidence::default()),
        };
        // A replacement goes by the new configuration's flag, own or inherited.
        if is_never_destroyed(self.after.item(new)) {
            prediction.change.action = Action::ForgetThenCreate;
        } else if self.after.ordering().creates_first(self.after.node(new)) {
            prediction.change.action = Action::CreateThenDelete;
            prediction.change.creates_first = Truth::Yes;
        }
        prediction
    }

    /// A verdict for each argument that differs between an old and a new instance.
    pub(super) fn compare(&self, old: InstanceId, new: InstanceId) -> Vec<Verdict> {
        let (old_item, new_item) = (self.before.item(old), self.after.item(new));
        let comparison = Comparison {
            table: Arguments::of(&new_item.type_name),
            declaration: &new_item.declaration,
            sibling: &|path| self.after.value(new, path),
            pending: &|origin| self.evidence_of_change(origin).unwrap_or_default(),
        };
        let mut names = arguments(old_item);
        names.extend(arguments(new_item));
        let verdict = |name: &str| self.compare_argument(&comparison, old, new, name);
        names.into_iter().filter_map(verdict).collect()
    }

    fn compare_argument(
        &self,
        comparison: &Comparison,
        old: InstanceId,
        new: InstanceId,
        name: &str,
    ) -> Option<Verdict> {
        // First, since what is ignored may be costly, and may refer to anything.
        if comparison.declaration.ignores_changes(name) {
            return None;
        }
        let was = self.old_value(&self.before.value(old, name));
        let mut is = self.new_value(&self.after.value(new, name));
        if was.same(&is) && was.is_known() {
            return None;
        }
        let node = self.after.node(new);
        if was.same(&is) && is_unevaluated(&is) && self.edited_source(node, Some(name)).is_some() {
            is = Value::unread("an edited expression that could not be evaluated", 0);
        }
        if !pending_origins(&is).is_empty() && self.hides_its_length(node, name) {
            return comparison.wholly_pending(name, &is);
        }
        let verdict = comparison.argument(name, &was, &is);
        if verdict.as_ref().is_some_and(|it| it.effect == Effect::Replace && !it.is_doubtful()) {
            return verdict.map(|verdict| self.unless_renamed_argument(old, new, verdict, &is));
        }
        if verdict.is_none() && !self.has_new_defaults {
            return None;
        }
        // What is in doubt for any input may be plain for the callers who pass none.
        let usual = comparison.argument(name, &was.by_default(), &is.by_default());
        let usual = usual.and_then(|usual| {
            let evidence = usual.evidence.and(&self.by_defaults(name, &[was, is]))?;
            Some(Verdict { evidence, ..usual })
        });
        weightiest(verdict.into_iter().chain(usual))
    }

    /// A new provider may call the name something else. Setting it to what a dropped argument was
    /// is then no change.
    fn unless_renamed_argument(
        &self,
        old: InstanceId,
        new: InstanceId,
        verdict: Verdict,
        value: &Value,
    ) -> Verdict {
        let (old_item, new_item) = (self.before.item(old), self.after.item(new));
        let Some(table) = Arguments::of(&new_item.type_name) else { return verdict };
        let (had, has) = (arguments(old_item), arguments(new_item));
        let is_first_name = !had.contains(verdict.path.as_str())
            && table.at(&verdict.path).iter().any(|row| row.omitted == Omitted::Generated);
        let is_former_name = |dropped: &&str| {
            table.at(dropped).is_empty()
                && self.old_value(&self.before.value(old, dropped)).same(value)
        };
        if is_first_name && had.difference(&has).any(is_former_name) {
            let evidence = verdict.evidence.possibly(Assumption::Differs(verdict.path.clone()));
            return Verdict { evidence, ..verdict };
        }
        verdict
    }

    /// The assumption that the unknown inputs of some values keep their defaults.
    fn by_defaults(&self, path: &str, values: &[Value]) -> Evidence {
        let mut inputs = Vec::new();
        for (guard, choice) in values.iter().flat_map(Value::choices) {
            for value in guard.conditions().map(|(condition, _)| condition).chain([&choice]) {
                value.walk(&mut |part| {
                    if let Some(Term::Input { name, default: Some(_), .. }) = part.term() {
                        inputs.push(name.to_string());
                    }
                });
            }
        }
        inputs.sort();
        inputs.dedup();
        let unknown = match inputs.as_slice() {
            [only] => Unknown::Input(only.clone()),
            _ => Unknown::Argument { path: Name::from(path), inputs },
        };
        Evidence::default().assuming(Assumption::KeepsDefault(unknown))
    }

    /// The evidence that a new instance is created, updated or replaced, if it is.
    pub(super) fn evidence_of_change(&self, new: InstanceId) -> Option<Evidence> {
        match self.new_paired(new).partner {
            Partner::Absent => Some(Evidence::default()),
            Partner::Untold => None,
            Partner::Is(old) => {
                let change = &self.prediction(old)?.change;
                change.action.writes().then(|| change.evidence.clone())
            }
        }
    }
}

/// Whether an instance exists only for some entries of a map that an unknown key picks from, as
/// with settings for each workspace.
fn is_picked_by_unknown_key(guard: &Guard) -> bool {
    let picks = |guard: &Guard| guard.conditions().any(|(it, _)| it.as_call("picks").is_some());
    let mut choices = guard.conditions().flat_map(|(condition, _)| condition.choices());
    picks(guard) || choices.any(|(guard, _)| picks(&guard))
}

/// Whether a value has a part that could not be evaluated. Two of those look alike.
fn is_unevaluated(value: &Value) -> bool {
    let mut found = false;
    value.walk(&mut |part| {
        found |= matches!(part.term(), Some(Term::Unread(label, _)) if is_description(label));
    });
    found
}
