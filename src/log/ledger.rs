//! Folds events into the operations that are unresolved. It forgets whatever completes.
//!
//! Errors come when a run ends, and on another stream than the progress, so they are joined to
//! their operations only once the run is over.

use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::{Diagnostic, Event, Operation, Outcome, Stage, Step, Verb, join};
use crate::limits;

#[derive(Default)]
pub(crate) struct Ledger {
    /// By the name of the Terragrunt unit or Atlantis directory. Most logs have one, with no name.
    units: FxHashMap<String, Unit>,
    /// The ARNs of the plans, by their last part.
    arns: FxHashMap<String, String>,
    /// The hashes of the errors' summaries.
    heard: FxHashSet<u64>,
    /// How many operations have begun.
    begun: usize,
    open: usize,
    errors: usize,
    is_log: bool,
    is_over_limit: bool,
}

#[derive(Default)]
struct Unit {
    /// By address. A deposed object shares that of the current one.
    open: FxHashMap<String, Vec<Entry>>,
    /// Which run of this unit the log has reached.
    run: usize,
    /// Whether this run has got past its plan.
    is_applying: bool,
    /// The errors of this run.
    errors: Vec<Diagnostic>,
    /// The errors of earlier runs that matched no operation.
    strays: Vec<Diagnostic>,
}

pub(super) struct Entry {
    pub operation: Operation,
    /// The id of an object at the same address that was being deleted too, when one of the two
    /// completed. The log does not say which.
    pub twin: Option<String>,
    order: usize,
    run: usize,
    /// The last run that refreshed this object.
    refreshed_in: Option<usize>,
}

impl Ledger {
    pub(super) fn record(&mut self, name: &str, event: Event) {
        self.is_log |= !matches!(event, Event::Error(_));
        if self.is_over_limit {
            return;
        }
        let unit = match self.units.get_mut(name) {
            Some(unit) => unit,
            None => self.units.entry(name.to_owned()).or_default(),
        };
        match event {
            Event::Step(step) if step.stage == Stage::Complete => self.open -= unit.complete(&step),
            Event::Step(step) => {
                self.begun += 1;
                self.open += unit.advance(&step, self.begun);
            }
            Event::Planning => unit.end_run(),
            Event::Refreshed { address, id } => unit.refresh(address, id),
            Event::Succeeded => self.open -= unit.succeed(),
            Event::Error(error) => {
                self.errors += 1;
                unit.errors.push(error);
            }
            Event::Arn(arn) => {
                if let Some((_, id)) = arn.rsplit_once('/')
                    && self.arns.len() < limits::LOG_OPERATIONS
                {
                    self.arns.insert(id.to_owned(), arn.to_owned());
                }
            }
            Event::Other => {}
        }
        self.is_over_limit = self.errors > limits::LOG_ERRORS
            || self.open.max(self.units.len()) > limits::LOG_OPERATIONS;
    }

    /// Notes an error's summary, and tells whether it is new.
    pub(super) fn hear(&mut self, summary: &str) -> bool {
        !self.is_over_limit && self.heard.insert(FxBuildHasher.hash_one(summary))
    }

    /// The deletes that are running now.
    pub fn pending(&self) -> Vec<Operation> {
        // Their completion would no longer be seen.
        if self.is_over_limit {
            return Vec::new();
        }
        let mut pending = Vec::new();
        for (name, unit) in &self.units {
            for entry in unit.open.values().flatten().filter(|entry| entry.run == unit.run) {
                // An error shows that the run is over.
                let is_running = !entry.operation.has_failed && unit.errors.is_empty();
                if is_running && entry.operation.verb == Some(Verb::Delete) {
                    pending.push((entry.order, self.placed(name, entry.operation.clone())));
                }
            }
        }
        in_order(pending)
    }

    pub fn finish(mut self) -> Outcome {
        let mut outcome = Outcome {
            is_log: self.is_log,
            is_over_limit: self.is_over_limit,
            ..Outcome::default()
        };
        let mut units: Vec<(String, Unit)> = self.units.drain().collect();
        units.sort_by(|a, b| a.0.cmp(&b.0));
        let mut unresolved = Vec::new();
        for (name, mut unit) in units {
            unit.end_run();
            let mut entries: Vec<Entry> = unit.open.into_values().flatten().collect();
            entries.sort_by_key(|entry| entry.order);
            // Of two streams, the one with the errors may have been read first.
            let strays = join::by_name(unit.strays, &mut entries.iter_mut().collect::<Vec<_>>());
            for Entry { operation, order, .. } in entries {
                if operation.has_failed || operation.verb == Some(Verb::Delete) {
                    unresolved.push((order, self.placed(&name, operation)));
                } else {
                    outcome.unfinished_writes += 1;
                }
            }
            for error in strays {
                if error.is_of_an_operation() {
                    unresolved.push((usize::MAX, self.placed(&name, operation_of(error))));
                } else if !error.is_of_the_run {
                    outcome.other_errors.push(error.code);
                }
            }
        }
        Outcome { unresolved: in_order(unresolved), ..outcome }
    }

    fn placed(&self, unit: &str, operation: Operation) -> Operation {
        Operation {
            unit: if unit.is_empty() { None } else { Some(unit.to_owned()) },
            arn: operation.id.as_ref().and_then(|id| self.arns.get(id)).cloned(),
            ..operation
        }
    }
}

fn in_order(mut operations: Vec<(usize, Operation)>) -> Vec<Operation> {
    operations.sort_by_key(|(order, _)| *order);
    operations.into_iter().map(|(_, operation)| operation).collect()
}

/// The operation that only its error tells of.
fn operation_of(error: Diagnostic) -> Operation {
    Operation {
        address: error.address.clone(),
        verb: error.verb,
        id: error.subject.clone(),
        has_failed: true,
        error: Some(error),
        ..Operation::default()
    }
}

impl Unit {
    /// Takes a step that leaves its operation open, and gives the number of new entries.
    fn advance(&mut self, step: &Step, order: usize) -> usize {
        let is_same = |entry: &Entry| {
            entry.operation.verb == Some(step.verb)
                && (step.stage != Stage::Started || entry.is_about(step.id))
        };
        // Applying a saved plan again prints nothing in between.
        let is_retry = self.open.get(step.address).into_iter().flatten().any(is_same);
        if step.stage == Stage::Started && is_retry {
            self.end_run();
        }
        self.is_applying = true;
        let mut is_known = false;
        for entry in self.open.get_mut(step.address).into_iter().flatten() {
            if is_same(entry) && (entry.run == self.run || step.stage == Stage::Started) {
                entry.advance(step, self.run);
                is_known = true;
            }
        }
        if is_known {
            return 0;
        }
        let Ok(address) = step.address.parse() else { return 0 };
        // A waiting line cuts the middle from a long id.
        let id = step.id.filter(|id| step.stage == Stage::Started || !id.contains("..."));
        let operation = Operation {
            address: Some(address),
            verb: Some(step.verb),
            id: id.map(str::to_owned),
            ..Operation::default()
        };
        let mut entry = Entry { operation, twin: None, order, run: self.run, refreshed_in: None };
        entry.advance(step, self.run);
        self.open.entry(step.address.to_owned()).or_default().push(entry);
        1
    }

    /// Gives the number of entries that this resolves.
    fn complete(&mut self, step: &Step) -> usize {
        self.is_applying = true;
        let Some(entries) = self.open.get_mut(step.address) else { return 0 };
        let is_running = |entry: &Entry| {
            entry.operation.verb == Some(step.verb)
                && entry.run == self.run
                && !entry.operation.has_failed
        };
        let before = entries.len();
        if let Some(first) = entries.iter().position(is_running) {
            let done = entries.remove(first).operation;
            if let Some(other) = entries.iter_mut().find(|entry| is_running(entry)) {
                other.twin.clone_from(&done.id);
            }
            self.strays.retain(|error| !join::is_named(error, &done));
            // A create or an update that failed may be made good by a replacement.
            if step.verb == Verb::Create {
                entries.retain(|entry| entry.operation.verb == Some(Verb::Delete));
            }
        }
        let resolved = before - entries.len();
        if entries.is_empty() {
            self.open.remove(step.address);
        }
        resolved
    }

    fn refresh(&mut self, address: &str, id: Option<&str>) {
        self.end_run();
        for entry in self.open.get_mut(address).into_iter().flatten() {
            if entry.is_about(id) {
                entry.refreshed_in = Some(self.run);
            }
        }
    }

    /// A run that succeeds leaves nothing of its own, nor of what it refreshed and had no need to
    /// change. Anything else may belong to another root in the same log. Gives the number of
    /// entries that this resolves.
    fn succeed(&mut self) -> usize {
        self.join_errors();
        let mut resolved = 0;
        self.open.retain(|_, entries| {
            let before = entries.len();
            entries.retain(|entry| {
                let is_its_own = entry.run == self.run && !entry.operation.has_failed;
                !is_its_own
                    && entry.refreshed_in.is_none_or(|run| run < self.run || run == entry.run)
            });
            resolved += before - entries.len();
            !entries.is_empty()
        });
        self.is_applying = true;
        self.end_run();
        resolved
    }

    fn end_run(&mut self) {
        let has_ended = self.is_applying || !self.errors.is_empty();
        self.join_errors();
        if has_ended {
            (self.run, self.is_applying) = (self.run + 1, false);
        }
    }

    fn join_errors(&mut self) {
        if self.errors.is_empty() {
            return;
        }
        let mut entries: Vec<&mut Entry> =
            self.open.values_mut().flatten().filter(|entry| entry.run == self.run).collect();
        entries.sort_by_key(|entry| entry.order);
        for error in join::all(std::mem::take(&mut self.errors), &mut entries) {
            // A retry fails in the same way.
            self.strays.retain(|earlier| !join::is_repeat(earlier, &error));
            self.strays.push(error);
        }
    }
}

impl Entry {
    /// Two roots in one log may use the same address, but not the same id.
    fn is_about(&self, id: Option<&str>) -> bool {
        match (self.operation.id.as_deref(), id) {
            // What a failed create has is only a name.
            (Some(own), Some(id)) => own == id || self.operation.verb == Some(Verb::Create),
            _ => true,
        }
    }

    fn advance(&mut self, step: &Step, run: usize) {
        let operation = &mut self.operation;
        match step.stage {
            Stage::Started => {
                (operation.has_failed, operation.error) = (false, None);
                operation.elapsed = Default::default();
                self.run = run;
            }
            Stage::Waiting(elapsed) => {
                operation.elapsed = elapsed;
                // Where one of two deletes has completed, these lines were seen to show its id.
                if self.twin.is_some() && operation.id.as_deref() == step.id {
                    std::mem::swap(&mut self.twin, &mut operation.id);
                }
            }
            Stage::Errored => operation.has_failed = true,
            Stage::Complete => {}
        }
    }
}
