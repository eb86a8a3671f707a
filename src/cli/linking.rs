//! Which other roots a check of source looks at.

use std::path::{Path, PathBuf};

use super::arguments::Check;
use crate::analysis::{Analysis, Collector};
use crate::workspace::Discovery;

/// The roots that are linked for notes and gaps. An edit that deletes something that can be held
/// is always judged against the whole repository.
#[derive(Clone, Copy)]
pub(super) enum Sight {
    None,
    Checked,
    Repository,
}

impl Sight {
    pub fn of(arguments: &Check, paths: &[PathBuf], cwd: &Path, top: &Path) -> Self {
        let is_whole = if paths.is_empty() { cwd == top } else { paths.iter().any(|it| it == top) };
        // A hook has to be quick, and the base of `--new-only` is checked without links.
        if arguments.touched || arguments.new_only {
            Self::None
        } else if is_whole || arguments.no_recursive {
            Self::Checked
        } else {
            Self::Repository
        }
    }
}

pub(super) fn check_source(
    analysis: &Analysis,
    discovery: &Discovery,
    roots: &[PathBuf],
    sight: Sight,
) -> Collector {
    let link = || match sight {
        Sight::Checked => analysis.check_links(roots, roots),
        Sight::Repository if analysis.needs_other_roots(roots) => {
            analysis.check_links(roots, &[roots, &discovery.all_roots()].concat())
        }
        Sight::Repository | Sight::None => Collector::default(),
    };
    let (linked, own) = rayon::join(link, || analysis.check_roots(roots));
    // Of two equal findings the first speaks, and the linked one names more holders.
    linked.join(own)
}
