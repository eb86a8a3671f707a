//! The answer of `tfsnag why` and `tfsnag run`: what a log leaves unresolved, and what AWS says.

mod json;
mod layout;
mod lines;

use std::path::Path;

use crate::diagnosis::Diagnosis;
use crate::live::Answer;
use crate::log::Outcome;

#[derive(Clone, Copy)]
pub(crate) struct Explanation<'a> {
    /// `None` if only ids were given.
    pub log: Option<&'a LogReport>,
    pub answers: &'a [Answer],
    /// What will block the deletes after these.
    pub next: &'a [Answer],
    /// Whether a plan or a state was given, so that a missing address means something.
    pub has_state: bool,
    pub cwd: &'a Path,
}

/// What one or more logs leave at their end.
#[derive(Clone, Default)]
pub(crate) struct LogReport {
    pub diagnoses: Vec<Diagnosis>,
    /// The creates and updates that were still running.
    pub unfinished_writes: usize,
    /// The errors that belong to no operation, each as its AWS code.
    pub other_errors: Vec<Option<String>>,
}

impl LogReport {
    pub fn add(&mut self, outcome: Outcome) {
        self.diagnoses.extend(outcome.unresolved.into_iter().map(Diagnosis::of));
        self.unfinished_writes += outcome.unfinished_writes;
        self.other_errors.extend(outcome.other_errors);
    }
}

impl Explanation<'_> {
    pub fn text(&self) -> String {
        layout::text(&lines::all(self))
    }

    pub fn markdown(&self) -> String {
        layout::markdown(&lines::all(self))
    }

    pub fn json(&self) -> String {
        json::render(self)
    }
}
