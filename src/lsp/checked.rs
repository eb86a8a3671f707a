//! What checking a project gave, which diagnostics, hovers and actions all read.

use std::path::PathBuf;
use std::sync::Arc;

use crate::analysis::{Project, Report, Selection};
use crate::workspace::Base;

/// One project with open files, and its last check.
pub(super) struct Checked {
    pub project: Project,
    pub selection: Selection,
    pub base: Option<Arc<Base>>,
    pub roots: Vec<PathBuf>,
    pub report: Report,
}
