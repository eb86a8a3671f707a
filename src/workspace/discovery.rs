//! Finds the module directories that a run is about.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::Base;
use super::walk::{configuration_among, configuration_under};
use crate::analysis::{Project, entry_points, reached_from, unit_at};
use crate::config::{Loader, TERRAGRUNT_FILE, is_configuration, is_hcl, is_local_source};
use crate::files::normalize;
use crate::gap::Gap;

pub(crate) struct Discovery<'a> {
    pub project: &'a Project,
    pub loader: &'a Loader<'a>,
    /// The configuration files of the whole repository.
    all_files: OnceLock<Vec<PathBuf>>,
}

/// For each directory, those that seem to call it. For a file, the Terragrunt units that read it.
pub(crate) type Callers = FxHashMap<PathBuf, BTreeSet<PathBuf>>;

/// What follows each `source =` in a text, in either syntax, without parsing it.
pub(super) fn sources_in(text: &str) -> impl Iterator<Item = &str> {
    memchr::memmem::find_iter(text.as_bytes(), "source").filter_map(|at| {
        let after = text[at + "source".len()..].trim_start_matches(['"', ' ', '\t']);
        Some(after.strip_prefix(['=', ':'])?.trim_start())
    })
}

fn directories_of(files: &[PathBuf]) -> BTreeSet<PathBuf> {
    let mut dirs: Vec<&Path> = files.iter().filter_map(|file| file.parent()).collect();
    dirs.dedup();
    dirs.into_iter().map(Path::to_owned).collect()
}

impl<'a> Discovery<'a> {
    pub fn new(project: &'a Project, loader: &'a Loader<'a>) -> Self {
        Self { project, loader, all_files: OnceLock::new() }
    }

    /// The module directories under a directory.
    pub fn modules_under(&self, top: &Path) -> (BTreeSet<PathBuf>, Vec<Gap>) {
        let (files, gaps) = configuration_under(self.project, top);
        (directories_of(&files), gaps)
    }

    fn all_files(&self) -> &[PathBuf] {
        self.all_files.get_or_init(|| configuration_under(self.project, &self.project.base).0)
    }

    /// The entry points of the whole repository.
    pub fn all_roots(&self) -> Vec<PathBuf> {
        entry_points(self.loader, self.project, &Vec::from_iter(directories_of(self.all_files())))
    }

    /// The module directories of the whole repository, with those that only a base has.
    pub fn all_modules(&self, base: Option<&Base>) -> Vec<PathBuf> {
        let committed =
            configuration_among(self.project, base.map(Base::files).unwrap_or_default());
        let mut dirs = directories_of(self.all_files());
        dirs.extend(directories_of(&committed));
        dirs.into_iter().collect()
    }

    pub fn is_module(&self, dir: &Path) -> bool {
        let is_code = |name: &str| is_configuration(name) || name == TERRAGRUNT_FILE;
        let entries = self.loader.files().list(dir);
        entries.is_ok_and(|entries| entries.iter().any(|entry| is_code(&entry.name)))
    }

    /// The module that a file belongs to. A variables file or a template may lie below it, and a
    /// deleted configuration file may have been its last.
    pub fn module_of(&self, file: &Path) -> Option<PathBuf> {
        let dir = file.parent()?;
        if file.file_name().is_some_and(|name| is_configuration(&name.to_string_lossy())) {
            return Some(dir.to_owned());
        }
        dir.ancestors()
            .take_while(|dir| dir.starts_with(&self.project.base))
            .find(|dir| self.is_module(dir))
            .map(Path::to_owned)
    }

    /// Whether others may call a module. One with a backend is run, not called, unless the backend
    /// is left for Terragrunt to fill in.
    pub fn may_be_called(&self, dir: &Path) -> bool {
        !self.loader.module(dir).is_ok_and(|it| it.has_backend && !it.has_empty_backend())
    }

    /// Whether Terragrunt units elsewhere may read a file, so that [`Self::callers`] is needed.
    pub fn may_be_included(&self, file: &Path) -> bool {
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        (is_hcl(&name) && !name.starts_with('.')) || self.module_of(file).is_none()
    }

    /// Scans the repository for local module sources, without parsing.
    pub fn callers(&self) -> Callers {
        let files = self.all_files().par_iter();
        let calls: Vec<_> = files.flat_map_iter(|file| self.calls_in(file)).collect();
        let mut callers = Callers::default();
        calls
            .into_iter()
            .for_each(|(callee, caller)| _ = callers.entry(callee).or_default().insert(caller));
        callers
    }

    /// The directories that a file seems to call, each with the file's own.
    pub fn calls_in(&self, file: &Path) -> Vec<(PathBuf, PathBuf)> {
        let (files, dir) = (self.loader.files(), file.parent().unwrap_or(file));
        if file.ends_with(TERRAGRUNT_FILE) {
            let Some(unit) = unit_at(self.loader, self.project, dir) else { return Vec::new() };
            let reached = unit.source.dir().into_iter().chain(&unit.files);
            return reached.map(|path| (path.clone(), dir.to_owned())).collect();
        }
        let text = files.read(file).unwrap_or_default();
        let quoted =
            sources_in(&text).filter_map(|value| value.strip_prefix('"')?.split('"').next());
        let paths = quoted
            .filter(|source| is_local_source(source))
            .map(|source| dir.join(source.replace('\\', "/")));
        paths
            .map(|path| (files.resolve(&path).unwrap_or_else(|_| normalize(&path)), dir.to_owned()))
            .collect()
    }

    /// The given modules that exist, and all that call them or read the given files, directly or
    /// not.
    pub fn with_callers(&self, dirs: BTreeSet<PathBuf>, callers: &Callers) -> BTreeSet<PathBuf> {
        let mut pending: Vec<PathBuf> = dirs.iter().cloned().collect();
        let mut all = dirs;
        while let Some(dir) = pending.pop() {
            // The scan also sees calls that are commented out.
            let really_calls = |caller: &&PathBuf| {
                !dir.exists() || reached_from(self.loader, self.project, caller).contains(&dir)
            };
            pending.extend(
                callers
                    .get(&dir)
                    .into_iter()
                    .flatten()
                    .filter(really_calls)
                    .filter(|&caller| all.insert(caller.clone()))
                    .cloned(),
            );
        }
        all.retain(|dir| self.is_module(dir));
        all
    }
}

/// The files that the commit being made deletes, or the range that pre-commit was given. It
/// passes a hook only the files that exist.
pub(crate) fn deleted_files(cwd: &Path) -> Result<Vec<PathBuf>, String> {
    let range = ["PRE_COMMIT_FROM_REF", "PRE_COMMIT_TO_REF"].map(|name| std::env::var(name).ok());
    let mut git = Command::new("git");
    git.current_dir(cwd).args([
        "diff",
        "--name-only",
        "--relative",
        "--no-renames",
        "--diff-filter=D",
        "-z",
    ]);
    match range {
        [Some(from), Some(to)] => git.arg("--end-of-options").arg(format!("{from}...{to}")),
        _ => git.arg("--cached"),
    };
    let output = git.output().map_err(|error| format!("cannot run git: {error}"))?;
    if !output.status.success() {
        return Err(format!(
            "git cannot list the deleted files: {}",
            String::from_utf8_lossy(&output.stderr).lines().next().unwrap_or_default()
        ));
    }
    Ok(String::from_utf8_lossy(&output.stdout)
        .split_terminator('\0')
        .map(|path| cwd.join(path))
        .collect())
}
