//! The analysis behind the commands that take no flags for rules or variables.

use std::path::Path;

use super::terminal::Terminal;
use crate::analysis::{Analysis, Choice, Selection};
use crate::config::{Loader, ParseCache};
use crate::workspace::{self, Disk, open_project};

/// Calls `run` with an analysis of the project that `start` is in.
pub(super) fn with_analysis<T>(
    terminal: &Terminal,
    start: &Path,
    settings: Option<&Path>,
    run: impl FnOnce(&Analysis) -> Result<T, String>,
) -> Result<T, String> {
    let (disk, cache) = (Disk::default(), ParseCache::default());
    let project = open_project(&disk, start, &terminal.cwd, settings)?;
    run(&Analysis {
        project: &project,
        selection: &Selection::new(&project, &Choice::default())?,
        invocation: &workspace::invocation(Vec::new()),
        loader: &Loader::new(&disk, &cache),
        base: None,
    })
}
