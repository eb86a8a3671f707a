//! What checking a project gave, which diagnostics, hovers and actions all read.

use std::path::PathBuf;

use crate::analysis::{Project, Report, Selection};

/// One project with open files, and its last check.
pub(super) struct Checked {
    pub project: Project,
    pub selection: Selection,
    pub roots: Vec<PathBuf>,
    pub report: Report,
}
