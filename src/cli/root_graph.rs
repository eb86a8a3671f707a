//! `tfsnag graph --roots`.

use std::collections::BTreeSet;
use std::path::Path;

use super::terminal::Terminal;
use crate::analysis::{Analysis, Linker};
use crate::gap::{Gap, GapKind};
use crate::report::RootGraph;
use crate::words::few;
use crate::workspace::Discovery;

/// The roots under a directory, and any others that use them or that they use.
pub(super) fn of(
    terminal: &Terminal,
    analysis: &Analysis,
    top: &Path,
) -> Result<(RootGraph, Vec<Gap>), String> {
    let Analysis { project, loader, .. } = *analysis;
    let in_sight = Discovery::new(project, loader).all_roots();
    let linker = Linker::new(*analysis, &in_sight);
    let dependencies = linker.dependencies();
    let mut gaps = linker.gaps_under(top);
    let (mut nodes, mut edges) = (BTreeSet::new(), BTreeSet::new());
    for (root, used) in &dependencies {
        // A module that nothing calls is checked as a root, but has no state to destroy.
        if root.starts_with(top) && linker.is_run(root) {
            nodes.insert(terminal.name(root));
        }
        for used in used.iter().filter(|used| root.starts_with(top) || used.starts_with(top)) {
            nodes.extend([terminal.name(root), terminal.name(used)]);
            edges.insert((terminal.name(root), terminal.name(used)));
        }
    }
    if nodes.is_empty() {
        return Err(format!("there is no root at {}", terminal.name(top)));
    }
    let graph = RootGraph::new(nodes, edges);
    for circle in &graph.circles {
        let message = format!("{} use each other", few(circle.iter().cloned()));
        gaps.push(Gap::new(GapKind::DependencyCycle, message));
    }
    Ok((graph, gaps))
}
