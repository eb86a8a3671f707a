//! What a conclusion rests on. Confidence follows from this, and is never chosen by hand.

use super::{InstanceId, Model};
use crate::config::Origin;
use crate::eval::{Guard, Term, Value};
use crate::level::Confidence;
use crate::words::few;

#[derive(Clone, Debug, Default)]
pub(crate) struct Basis {
    guard: Guard,
    doubts: Vec<(Confidence, String)>,
}

impl From<Guard> for Basis {
    fn from(guard: Guard) -> Self {
        Self { guard, doubts: Vec::new() }
    }
}

impl Basis {
    /// Both, or `None` if they cannot hold together.
    pub fn and(&self, other: &Basis) -> Option<Basis> {
        let mut both = Basis { guard: self.guard.and(&other.guard)?, doubts: self.doubts.clone() };
        both.doubts
            .extend(other.doubts.iter().filter(|doubt| !self.doubts.contains(doubt)).cloned());
        Some(both)
    }

    fn doubting(mut self, confidence: Confidence, assumption: String) -> Self {
        if !self.doubts.iter().any(|(_, known)| *known == assumption) {
            self.doubts.push((confidence, assumption));
        }
        self
    }

    /// Adds an assumption that holds for some value of an unknown input.
    pub fn assuming(self, assumption: impl Into<String>) -> Self {
        self.doubting(Confidence::Likely, assumption.into())
    }

    /// Adds an assumption about something that was not read.
    pub fn possibly(self, assumption: impl Into<String>) -> Self {
        self.doubting(Confidence::Possible, assumption.into())
    }

    pub fn confidence(&self) -> Confidence {
        let guard = if self.guard.is_sure() { Confidence::Certain } else { Confidence::Likely };
        self.doubts.iter().map(|(confidence, _)| *confidence).fold(guard, Ord::min)
    }
}

impl Model<'_> {
    /// The basis on which an instance exists as the model has it.
    pub fn presence(&self, instance: InstanceId) -> Basis {
        let basis = Basis::from(self.facts.guard(instance));
        let tree = self.source.tree;
        let unit =
            self.node(instance).map(|(unit, _)| unit).filter(|_| self.change(instance).is_none());
        match unit
            .filter(|&unit| tree.units[unit].origin == Origin::Outline)
            .and_then(|unit| tree.user_call(unit))
        {
            Some((unit, call)) => {
                basis.assuming(format!("{} matches its outline", tree.item(unit, call).label()))
            }
            None => self.resting_on_outlines(basis, instance, &["count", "for_each"]),
        }
    }

    /// The assumptions in words, weakest first. They name inputs, and never quote a value.
    pub fn assumptions(&self, basis: &Basis) -> Vec<String> {
        let mut doubts = basis.doubts.clone();
        doubts.sort_by_key(|(confidence, _)| *confidence);
        let mut words: Vec<String> = doubts.into_iter().map(|(_, text)| text).collect();
        let mut others = Vec::new();
        for (condition, holds) in basis.guard.conditions() {
            let not_empty = condition.as_call("not empty").and_then(|it| it.first()?.term());
            match (condition.term(), not_empty) {
                (Some(Term::Input { name, .. }), _) => words.push(format!("{name} is {holds}")),
                (_, Some(Term::Input { name, .. })) => {
                    words.push(format!("{name} is {}empty", if holds { "not " } else { "" }))
                }
                (Some(Term::Unread(assumption, 0)), _) if assumption.contains(' ') => {
                    words.push(assumption.to_string())
                }
                _ => others.extend(self.origins(condition)),
            }
        }
        others.sort();
        others.dedup();
        others.retain(|name| !words.iter().any(|word| word.starts_with(&format!("{name} "))));
        if !others.is_empty() {
            words.push(format!("certain values of {}", few(others)));
        }
        if words.is_empty() && !basis.guard.is_sure() {
            words.push("certain values of its inputs".into());
        }
        words
    }

    /// The names of the unknown things that a value comes from.
    pub(super) fn origins(&self, value: &Value) -> Vec<String> {
        let mut names = Vec::new();
        value.walk(&mut |part| match part.term() {
            Some(Term::Input { name, .. } | Term::Unread(name, _)) => names.push(name.to_string()),
            Some(Term::Attribute { instance, name, .. }) => {
                names.push(format!("{}.{name}", self.name(*instance)))
            }
            _ => {}
        });
        names
    }
}
