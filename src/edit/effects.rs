//! What the provider makes of the old and the new value of one argument.

use super::likeness::{Likeness, cases, likeness};
use super::values::pending_origins;
use crate::catalog::{Argument, Arguments, Layout, Move, Omitted, Response};
use crate::config::Declaration;
use crate::eval::{InstanceId, Value, decode_json};
use crate::level::Confidence;
use crate::model::{Assumption, Evidence, surest};
use crate::source::Name;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Effect {
    Update,
    Replace,
}

/// What a difference in one argument does to its resource.
#[derive(Clone, Debug)]
pub(super) struct Verdict {
    pub effect: Effect,
    /// Down to the nested argument that decides it.
    pub path: Name,
    pub evidence: Evidence,
}

impl Verdict {
    pub fn is_doubtful(&self) -> bool {
        self.evidence.confidence() == Confidence::Possible
    }
}

/// The verdict with the greatest effect, and of those the surest.
pub(super) fn weightiest(verdicts: impl IntoIterator<Item = Verdict>) -> Option<Verdict> {
    verdicts.into_iter().min_by_key(|it| std::cmp::Reverse((it.effect, it.evidence.confidence())))
}

/// How two values differ, and how sure that is.
struct Difference {
    by: Move,
    likeness: Likeness,
}

/// Compares the arguments of one resource. Values are those that `values` has made comparable.
pub(super) struct Comparison<'c> {
    /// `None` for a type of which it is not known what replaces it.
    pub table: Option<Arguments>,
    /// The new block, whose `ignore_changes` counts.
    pub declaration: &'c Declaration,
    /// The new value of another argument, for the rows that have a condition.
    pub sibling: &'c dyn Fn(&str) -> Value,
    /// The evidence that the values of a new instance are unknown until the apply.
    pub pending: &'c dyn Fn(InstanceId) -> Evidence,
}

impl Comparison<'_> {
    /// `None` if the provider plans nothing.
    pub fn argument(&self, path: &str, old: &Value, new: &Value) -> Option<Verdict> {
        if old.same(new) || self.declaration.ignores_changes(path) {
            return None;
        }
        if [old, new].iter().any(|value| matches!(value, Value::Either(_))) {
            return self.choices(path, old, new);
        }
        let row = self.row(path);
        let omitted = row.map_or(Omitted::Null, |row| row.omitted);
        let or_default = |value: &Value| match omitted {
            Omitted::Default(json) if matches!(value, Value::Null) => {
                decode_json(&Value::string(json))
            }
            _ => None,
        };
        if let Some(default) = or_default(old) {
            return self.argument(path, &default, new);
        }
        if let Some(default) = or_default(new) {
            return self.argument(path, old, &default);
        }
        let difference = match (is_unset(old, omitted), is_unset(new, omitted)) {
            (true, true) => return None,
            (true, false) => first_set(new, omitted),
            (false, true) => Difference { by: Move::Unset, likeness: is_really_set(old) },
            (false, false) => match row.map(|row| row.layout) {
                Some(Layout::Block | Layout::BlockSet) => return self.blocks(path, old, new),
                Some(Layout::List | Layout::Set) => {
                    of_collections(old, new, row.is_some_and(|row| row.is_unordered()))
                }
                _ if !pending_origins(new).is_empty() => {
                    Difference { by: Move::Pending, likeness: Likeness::Different }
                }
                _ => Difference { by: Move::Change, likeness: likeness(old, new) },
            },
        };
        self.verdict(path, difference, new)
    }

    /// Where an unknown condition picks the value, the verdict is that of the cases.
    fn choices(&self, path: &str, old: &Value, new: &Value) -> Option<Verdict> {
        let cases = cases(old, new);
        let verdicts: Vec<Verdict> =
            cases.iter().filter_map(|(old, new)| self.argument(path, old, new)).collect();
        let mut verdict = weightiest(verdicts.iter().cloned())?;
        let agreeing =
            verdicts.iter().filter(|it| it.effect == verdict.effect && !it.is_doubtful());
        // An id that is replaced in one case only is held in that case only, which its guard says.
        if agreeing.count() < cases.len() && pending_origins(new).is_empty() {
            verdict.evidence = verdict.evidence.possibly(Assumption::Differs(path.into()));
        }
        Some(verdict)
    }

    fn blocks(&self, path: &str, old: &Value, new: &Value) -> Option<Verdict> {
        let (Some(mut olds), Some(mut news)) = (contents(old, new), contents(new, old)) else {
            let by = if pending_origins(new).is_empty() { Move::Change } else { Move::Pending };
            return self.verdict(path, Difference { by, likeness: Likeness::Untold }, new);
        };
        if self.row(path).is_some_and(|row| row.is_unordered()) {
            drop_common(&mut olds, &mut news, |old, new| self.content(path, old, new).is_none());
        }
        let pairs = olds.iter().zip(&news);
        let mut verdicts: Vec<Verdict> =
            pairs.filter_map(|(old, new)| self.content(path, old, new)).collect();
        if olds.len() != news.len() {
            let by = if olds.len() < news.len() { Move::Grow } else { Move::Shrink };
            verdicts.extend(self.verdict(
                path,
                Difference { by, likeness: Likeness::Different },
                new,
            ));
        }
        weightiest(verdicts)
    }

    /// Compares one nested block with another.
    fn content(&self, path: &str, old: &Value, new: &Value) -> Option<Verdict> {
        let (Some(olds), Some(news)) = (old.as_map(), new.as_map()) else {
            let difference = Difference { by: Move::Change, likeness: likeness(old, new) };
            return self.verdict(path, difference, new);
        };
        let names = olds.keys().chain(news.keys().filter(|name| !olds.contains_key(*name)));
        weightiest(names.filter_map(|name| {
            let [old, new] = [olds, news].map(|side| side.get(name).unwrap_or(&Value::Null));
            self.argument(&format!("{path}.{name}"), old, new)
        }))
    }

    /// The verdict on a collection that Terraform cannot know at all before the apply.
    pub fn wholly_pending(&self, path: &str, new: &Value) -> Option<Verdict> {
        let difference = Difference { by: Move::WhollyPending, likeness: Likeness::Different };
        self.verdict(path, difference, new)
    }

    fn verdict(&self, path: &str, difference: Difference, new: &Value) -> Option<Verdict> {
        let differs = Assumption::Differs(path.into());
        let origins = pending_origins(new).into_iter().map(self.pending);
        let mut evidence = surest(origins, |evidence| evidence).unwrap_or_default();
        match difference.likeness {
            Likeness::Same => return None,
            Likeness::Untold => evidence = evidence.possibly(differs),
            Likeness::LikelyDifferent => evidence = evidence.assuming(differs),
            Likeness::Different => {}
        }
        let effect = match self.response(path, difference.by) {
            Response::Nothing => return None,
            Response::Update => Effect::Update,
            Response::Replace => Effect::Replace,
            Response::Untold => {
                evidence = evidence.possibly(Assumption::ForcesReplacement(path.into()));
                Effect::Replace
            }
        };
        Some(Verdict { effect, path: path.into(), evidence })
    }

    fn row(&self, path: &str) -> Option<Argument> {
        self.table?.at(path).pop()
    }

    fn response(&self, path: &str, by: Move) -> Response {
        let Some(table) = self.table else { return Response::Untold };
        let mut rows = table.at(path);
        let Some(usual) = rows.pop() else {
            // The table stops at some depth, below which a block that can replace may do so.
            let is_below_table = path.rsplit_once('.').is_some_and(|(block, _)| {
                !table.looks_inside(block) && self.response(block, Move::Change) != Response::Update
            });
            return if is_below_table { Response::Untold } else { Response::Update };
        };
        for row in rows.iter().filter(|row| row.response(by) != usual.response(by)) {
            let Some((other, json)) = row.when else { continue };
            let wanted = decode_json(&Value::string(json)).unwrap_or(Value::Null);
            for (_, value) in (self.sibling)(other).by_default().leaves() {
                match likeness(&value, &wanted) {
                    Likeness::Same => return row.response(by),
                    Likeness::Untold => return Response::Untold,
                    _ => {}
                }
            }
        }
        usual.response(by)
    }
}

/// Most of the provider cannot tell an empty value from none, unless there is a default.
fn is_unset(value: &Value, omitted: Omitted) -> bool {
    match value {
        Value::Null => true,
        _ if matches!(omitted, Omitted::Default(_)) => false,
        Value::Bool(false) => omitted == Omitted::Null,
        Value::Number(number) => *number == 0.0 && omitted == Omitted::Null,
        Value::Map(entries) => entries.is_empty(),
        Value::List(items) | Value::Set(items) => items.is_empty(),
        _ => value.is_blank() == Some(true),
    }
}

/// An unknown value may be `null`, and so no different from none.
fn is_really_set(value: &Value) -> Likeness {
    if value.is_blank() == Some(false) && !matches!(value, Value::Partial(..))
        || !pending_origins(value).is_empty()
    {
        Likeness::Different
    } else if value.by_default().is_blank() == Some(true) || matches!(value, Value::Partial(..)) {
        Likeness::Untold
    } else {
        Likeness::LikelyDifferent
    }
}

fn first_set(new: &Value, omitted: Omitted) -> Difference {
    let may_be_as_stored = match omitted {
        Omitted::Computed => pending_origins(new).is_empty(),
        Omitted::Generated => new.as_str().is_some_and(looks_generated),
        _ => false,
    };
    let likeness = if may_be_as_stored { Likeness::Untold } else { is_really_set(new) };
    Difference { by: Move::Set, likeness }
}

/// A generated name ends in a time and a counter, and people copy it from AWS to keep the object.
fn looks_generated(name: &str) -> bool {
    const SUFFIX: usize = 26;
    name.bytes().rev().take_while(u8::is_ascii_hexdigit).count() >= SUFFIX
}

fn of_collections(old: &Value, new: &Value, is_unordered: bool) -> Difference {
    if !pending_origins(new).is_empty() {
        let by = if new.term().is_some() { Move::WhollyPending } else { Move::Pending };
        return Difference { by, likeness: Likeness::Different };
    }
    let (Some(olds), Some(news)) = (old.as_sequence(), new.as_sequence()) else {
        return Difference { by: Move::Change, likeness: likeness(old, new) };
    };
    let (mut gone, mut added) = (olds.to_vec(), news.to_vec());
    if is_unordered {
        for elements in [&mut gone, &mut added] {
            let mut seen = rustc_hash::FxHashSet::default();
            elements.retain(|element| seen.insert(element.fingerprint()));
        }
    }
    let count = gone.len();
    drop_common(&mut gone, &mut added, |old, new| likeness(old, new) == Likeness::Same);
    let by = match (gone.is_empty(), added.is_empty()) {
        (true, true) if is_unordered => {
            return Difference { by: Move::Change, likeness: Likeness::Same };
        }
        (true, true) => return Difference { by: Move::Change, likeness: likeness(old, new) },
        (true, false) => Move::Grow,
        (false, true) => Move::Shrink,
        (false, false) if gone.len() == count => Move::Swap,
        (false, false) => Move::Change,
    };
    if gone.len() != added.len() {
        return Difference { by, likeness: Likeness::Different };
    }
    // They differ if one element is gone that none of the new ones can be.
    let absence = |old: &Value| added.iter().map(|new| likeness(old, new)).min();
    Difference { by, likeness: gone.iter().filter_map(absence).max().unwrap_or(Likeness::Untold) }
}

/// Takes out of both lists the elements that they share.
fn drop_common(
    olds: &mut Vec<Value>,
    news: &mut Vec<Value>,
    is_same: impl Fn(&Value, &Value) -> bool,
) {
    // Most are identical, and finding those first spares the deeper comparison.
    for is_same in [&Value::same as &dyn Fn(&Value, &Value) -> bool, &is_same] {
        olds.retain(|old| match news.iter().position(|new| is_same(old, new)) {
            Some(position) => {
                news.remove(position);
                false
            }
            None => true,
        });
    }
}

/// The nested blocks of a value, if they can be held against those of the other side.
fn contents(value: &Value, other: &Value) -> Option<Vec<Value>> {
    match (value, other) {
        // A `dynamic` block over one unknown collection gives the same blocks on both sides.
        (Value::Partial(_, ours), Value::Partial(_, theirs)) => {
            let is_aligned = ours.len() == theirs.len()
                && ours
                    .iter()
                    .zip(theirs.iter())
                    .all(|(ours, theirs)| ours.guard.as_value().same(&theirs.guard.as_value()));
            is_aligned.then(|| ours.iter().map(|member| member.value.clone()).collect())
        }
        // JSON may give a single block without a list around it.
        (Value::Map(_), _) => Some(vec![value.clone()]),
        _ => value.as_sequence().map(<[Value]>::to_vec),
    }
}
