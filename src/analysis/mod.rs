//! Runs the rules on roots, plans and states, and turns their drafts into one sorted report. It
//! reaches files only through the loader.

mod across;
mod collect;
mod edited;
mod neighbours;
mod planned;
mod roots;
mod runs;
mod schedule;
mod selection;
mod units;

use std::path::PathBuf;

pub(crate) use across::{Holders, Linker, OtherModels, Others, RootSummary};
pub(crate) use collect::Collector;
pub(crate) use neighbours::Neighbours;
pub(crate) use planned::{PlanInput, Verifier};
pub(crate) use roots::entry_points;
pub(crate) use schedule::{add_new_dependencies, step_name, steps};
pub(crate) use selection::{Choice, Selection, unknown_rule};
pub(crate) use units::{reached_from, unit_at};

use crate::catalog::{Catalog, Outline};
use crate::config::{Assignment, Loader};
use crate::finding::Finding;
use crate::gap::Gap;
use crate::settings::Settings;

/// The settings of a repository, and the knowledge that they add.
#[derive(Debug, Default)]
pub(crate) struct Project {
    /// The repository's top. Fingerprints are relative to it, and `file()` stays inside it.
    pub base: PathBuf,
    pub settings: Settings,
    /// The built-in catalog with the user's files, if there are any.
    pub extended: Option<Catalog>,
    pub outlines: Vec<Outline>,
}

impl Project {
    pub fn catalog(&self) -> &Catalog {
        self.extended.as_ref().unwrap_or_else(|| Catalog::builtin())
    }
}

/// What Terraform would take from its command line and its environment.
#[derive(Clone, Debug, Default)]
pub(crate) struct Invocation {
    pub environment: Vec<Assignment>,
    pub explicit: Vec<Assignment>,
    /// Variables files among the paths to check. Each is one way in which its root is run.
    pub named_variable_files: Vec<PathBuf>,
    pub workspace: Option<String>,
    pub data_dir: Option<PathBuf>,
}

#[derive(Clone, Copy)]
pub(crate) struct Analysis<'a> {
    pub project: &'a Project,
    pub selection: &'a Selection,
    pub invocation: &'a Invocation,
    pub loader: &'a Loader<'a>,
    /// The files that an edit starts from, if one is to be judged.
    pub base: Option<&'a Loader<'a>>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Report {
    pub findings: Vec<Finding>,
    pub gaps: Vec<Gap>,
    pub summary: Summary,
    /// The directories that were checked as entry points.
    pub roots: Vec<PathBuf>,
}

#[derive(Clone, Debug, Default, serde::Serialize)]
pub(crate) struct Summary {
    pub files: usize,
    pub roots: usize,
    /// How many of those are disposable.
    #[serde(skip_serializing_if = "is_zero")]
    pub disposable: usize,
    /// Resource blocks, once for each module call; or a plan's objects.
    pub resources: usize,
    /// Below the wanted confidence.
    pub hidden: usize,
    pub suppressed: usize,
    /// Plans and states.
    pub plans: usize,
    pub baselined: usize,
    /// Left out by `--new-only`.
    #[serde(skip_serializing_if = "is_zero")]
    pub in_base: usize,
    /// Baseline entries that match nothing any more.
    pub stale: usize,
    pub fixed: usize,
}

fn is_zero(count: &usize) -> bool {
    *count == 0
}

impl Report {
    /// The gaps about input that could not be checked.
    pub fn failures(&self) -> impl Iterator<Item = &Gap> {
        self.gaps.iter().filter(|gap| gap.kind.is_failure())
    }

    /// That is exit code 2.
    pub fn is_incomplete(&self) -> bool {
        self.failures().next().is_some()
    }
}

#[cfg(test)]
mod tests;
