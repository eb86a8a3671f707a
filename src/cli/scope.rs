//! What `tfsnag check` is to look at: the named paths, and the roots that they stand for.

use std::cell::LazyCell;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::arguments::Check;
use super::terminal::Terminal;
use crate::analysis::{Analysis, Project, entry_points};
use crate::config::{is_configuration, is_hcl, is_variables};
use crate::files::normalize;
use crate::gap::{Gap, GapKind};
use crate::plan::Artifact;
use crate::workspace::{Callers, Discovery, decode, deleted_files, place_of, read_input};

/// The named paths, made absolute.
pub(super) fn paths(terminal: &Terminal, arguments: &Check) -> Result<Vec<PathBuf>, String> {
    let absolute = |path: &PathBuf| match terminal.resolve(path) {
        Ok(dir) if dir.is_dir() => Ok(dir),
        Err(error) if !arguments.touched => Err(error),
        _ => Ok(place_of(&normalize(&terminal.cwd.join(path)))),
    };
    // A hook is given whatever was committed, and beside a plan any file is refused later.
    if !arguments.touched && arguments.plan.is_empty() && arguments.state.is_none() {
        arguments.paths.iter().try_for_each(|path| refuse_plan(terminal, path))?;
    }
    let deleted = if arguments.touched { deleted_files(&terminal.cwd)? } else { Vec::new() };
    let deleted = deleted.iter().filter(|path| is_terraform(path));
    arguments.paths.iter().chain(deleted).map(absolute).collect()
}

fn is_terraform(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    is_configuration(&name) || is_variables(&name) || is_hcl(&name)
}

/// Any other file stands for the module around it, so a plan would go unread and seem clean.
fn refuse_plan(terminal: &Terminal, path: &Path) -> Result<(), String> {
    if is_terraform(path) || !path.is_file() {
        return Ok(());
    }
    let name = terminal.name(path);
    let bytes = read_input(path).map_err(|error| format!("cannot read {name}: {error}"))?;
    let make = "`terraform show -json PLANFILE > plan.json`";
    Err(match Artifact::recognize(path, &decode(&bytes)) {
        None => return Ok(()),
        Some(Artifact::Plan) => format!("{name} is a plan; check it with --plan {name}"),
        Some(Artifact::State) => format!("{name} is a state; check it with --state {name}"),
        Some(Artifact::OtherPlan) => {
            format!("{name} is a plan, but not as JSON; run {make} and pass that with --plan")
        }
    })
}

/// The variables files among the paths. One that a commit deletes is not there to be read.
pub(super) fn variable_files(paths: &[PathBuf]) -> Vec<PathBuf> {
    let is_one = |path: &&PathBuf| is_variables(&path.to_string_lossy()) && path.is_file();
    paths.iter().filter(is_one).cloned().collect()
}

pub(super) fn common_dir(paths: &[PathBuf]) -> Option<&Path> {
    paths
        .first()?
        .ancestors()
        .find(|dir| paths.iter().all(|path| path.starts_with(dir)) && dir.is_dir())
}

/// The entry points, and what could not be searched for them.
type Roots = (Vec<PathBuf>, Vec<Gap>);

/// `None` if a hook has nothing to do.
pub(super) fn roots(
    terminal: &Terminal,
    arguments: &Check,
    analysis: &Analysis,
    discovery: &Discovery,
    paths: &[PathBuf],
) -> Result<Option<Roots>, String> {
    let Analysis { project, loader, .. } = *analysis;
    let paths = if paths.is_empty() { std::slice::from_ref(&terminal.cwd) } else { paths };
    let (mut dirs, mut of_files, mut gaps) = (BTreeSet::new(), BTreeSet::new(), Vec::new());
    let callers = LazyCell::new(|| discovery.callers());
    let is_read_by_units = |path: &PathBuf| {
        !path.is_dir() && discovery.may_be_included(path) && callers.contains_key(path)
    };
    for path in paths.iter().filter(|path| !arguments.touched || !project.settings.excludes(path)) {
        let (found, unlisted) = match path.is_dir() {
            true if arguments.no_recursive => {
                (discovery.is_module(path).then(|| path.clone()).into_iter().collect(), Vec::new())
            }
            true => discovery.modules_under(path),
            false => (discovery.module_of(path).into_iter().collect(), Vec::new()),
        };
        if found.is_empty() && !is_read_by_units(path) && !arguments.touched {
            gaps.push(Gap::new(GapKind::UnreadableInput, no_terraform(terminal, path, project)));
        }
        gaps.extend(unlisted);
        if path.is_dir() { &mut dirs } else { &mut of_files }.extend(found);
    }
    let needs_callers = !arguments.no_recursive
        && (of_files.iter().any(|dir| discovery.may_be_called(dir))
            || paths.iter().any(is_read_by_units));
    let nobody = Callers::default();
    of_files.extend(paths.iter().filter(|path| !path.is_dir()).cloned());
    dirs.extend(discovery.with_callers(of_files, if needs_callers { &callers } else { &nobody }));
    let dirs: Vec<PathBuf> = dirs.into_iter().collect();
    let is_whole = project.settings.dir().is_some_and(|top| paths.iter().any(|path| path == top));
    if is_whole && !arguments.no_recursive {
        let message = |path| {
            format!("the root `{path}` of the settings matches no directory that was checked")
        };
        gaps.extend(
            project
                .settings
                .unmatched_roots(&dirs)
                .map(|path| Gap::new(GapKind::ModuleNotFound, message(path))),
        );
    }
    let roots = if arguments.no_recursive { dirs } else { entry_points(loader, project, &dirs) };
    // A `terragrunt.hcl` that is only there to be included is found, but is no root.
    if roots.is_empty() && gaps.is_empty() && !arguments.touched {
        gaps.push(Gap::new(GapKind::UnreadableInput, no_terraform(terminal, &paths[0], project)));
    }
    // A hook passes the same flags, whichever roots a commit touches.
    if !arguments.touched && !roots.is_empty() {
        gaps.extend(analysis.undeclared_variables(&roots));
    }
    Ok((!roots.is_empty() || !gaps.is_empty()).then_some((roots, gaps)))
}

fn no_terraform(terminal: &Terminal, path: &Path, project: &Project) -> String {
    let hint = match path.is_dir() {
        true if project.settings.has_excludes() => ", other than what the settings exclude",
        true => "",
        false => "; a plan goes with --plan, and a state with --state",
    };
    format!("there is no Terraform configuration at {}{hint}", terminal.name(path))
}
