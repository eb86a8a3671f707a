//! Finds the source that a log is from, where `why` or `run` is used in the checkout.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::given::Given;
use crate::analysis::{Analysis, Choice, Selection, entry_points};
use crate::cli::defaults::with_analysis;
use crate::cli::terminal::{Terminal, say};
use crate::diagnosis::{self, Diagnosis};
use crate::workspace::{Discovery, repository_of};

/// `start` is where Terraform ran. A log is explained without its source too, so nothing here
/// fails.
pub(in crate::cli) fn add_source(
    terminal: &Terminal,
    start: &Path,
    given: &Given,
    diagnoses: &mut [Diagnosis],
) {
    let mut units: BTreeMap<Option<String>, Vec<&mut Diagnosis>> = BTreeMap::new();
    for diagnosis in diagnoses.iter_mut().filter(|it| it.operation.address.is_some()) {
        units.entry(diagnosis.operation.unit.clone()).or_default().push(diagnosis);
    }
    if units.is_empty() {
        return;
    }
    let added = with_analysis(terminal, start, None, |analysis| {
        // The failure has happened, so a rule that is off by default is worth hearing.
        let every_rule = Choice { select: Some(vec!["all".into()]), ..Choice::default() };
        let selection = Selection::new(analysis.project, &every_rule)?;
        let analysis = Analysis { selection: &selection, ..*analysis };
        let planned = given.findings(&analysis);
        for (unit, mut diagnoses) in units {
            let roots = roots(&analysis, &start.join(unit.unwrap_or_default()));
            diagnosis::add_source(&analysis, &roots, &planned, &mut diagnoses);
        }
        Ok(())
    });
    if let Err(cause) = added {
        say(&format!("warning: the source is left out: {cause}"));
    }
}

/// The root in a directory, or else those under it.
fn roots(analysis: &Analysis, dir: &Path) -> Vec<PathBuf> {
    let Analysis { project, loader, .. } = *analysis;
    let discovery = Discovery::new(project, loader);
    // A unit's name comes from the log, and must not lead out of the repository.
    let dir = dunce::canonicalize(dir).ok().filter(|dir| dir.starts_with(&project.base));
    match dir {
        Some(dir) if discovery.is_module(&dir) => vec![dir],
        // Outside a repository this may be a home directory, which is not worth walking.
        Some(dir) if repository_of(&dir).is_some() => {
            let (modules, _unlisted) = discovery.modules_under(&dir);
            entry_points(loader, project, &Vec::from_iter(modules))
        }
        _ => Vec::new(),
    }
}
