//! Finds a repository's settings, and reads what Terraform would from the environment.

use std::env;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{Disk, place_of};
use crate::analysis::{Invocation, Project};
use crate::catalog::{Catalog, Outline};
use crate::config::Assignment;
use crate::files::Files;
use crate::settings::{self, Settings};
use crate::source::SourceFile;

/// The project that `start` is in. Outside a repository and without settings, its top is `cwd` if
/// that holds `start`.
pub(crate) fn open_project(
    disk: &Disk,
    start: &Path,
    cwd: &Path,
    named: Option<&Path>,
) -> Result<Project, String> {
    let read = |path: &Path| -> Result<Arc<SourceFile>, String> {
        let read = disk.resolve(path).and_then(|real| disk.read(&real));
        let text = read.map_err(|error| format!("cannot read {}: {error}", path.display()))?;
        Ok(SourceFile::new(place_of(&cwd.join(path)), text.into()))
    };
    let nearest = || {
        start
            .ancestors()
            .map(|dir| dir.join(settings::FILE_NAME))
            .find(|path| path.symlink_metadata().is_ok())
    };
    let settings = match named.map(Path::to_owned).or_else(nearest) {
        Some(path) => Settings::read(read(&path)?)?,
        None => Settings::default(),
    };
    let dir = settings.dir().unwrap_or(start);
    let base = repository_of(start)
        .into_iter()
        .chain(settings.dir())
        .chain([cwd])
        .find(|dir| start.starts_with(dir))
        .unwrap_or(start)
        .to_owned();

    let mut outlines: Vec<Outline> = settings
        .outlines
        .iter()
        .map(|it| Outline { path: dir.join(&it.path), ..it.clone() })
        .collect();
    let files = settings
        .catalogs
        .iter()
        .map(|path| read(&dir.join(path)))
        .collect::<Result<Vec<_>, _>>()?;
    let mut extended = None;
    if !files.is_empty() {
        let (catalog, more) = Catalog::extended(&files)?;
        extended = Some(catalog);
        outlines.extend(more);
    }
    if let Some(missing) = outlines.iter().find(|outline| !outline.path.is_dir()) {
        return Err(format!("the outline {} is not a directory", missing.path.display()));
    }
    Ok(Project { base, settings, extended, outlines })
}

/// The top of the git repository that a directory is in.
pub(crate) fn repository_of(dir: &Path) -> Option<&Path> {
    dir.ancestors().find(|dir| dir.join(".git").exists())
}

pub(crate) fn invocation(explicit: Vec<Assignment>) -> Invocation {
    let assignment = |(name, text): (std::ffi::OsString, std::ffi::OsString)| {
        Some(Assignment::Text {
            name: name.to_str()?.strip_prefix("TF_VAR_")?.into(),
            text: text.into_string().ok()?,
        })
    };
    let set = |name| env::var(name).ok().filter(|value| !value.is_empty());
    Invocation {
        environment: env::vars_os().filter_map(assignment).collect(),
        explicit,
        named_variable_files: Vec::new(),
        workspace: set("TF_WORKSPACE"),
        data_dir: set("TF_DATA_DIR").map(PathBuf::from),
    }
}

/// The file in which the local backend keeps a root's state, in the workspace that is selected.
pub(crate) fn local_state(root: &Path, invocation: &Invocation) -> Option<PathBuf> {
    let data_dir = root.join(invocation.data_dir.as_deref().unwrap_or(Path::new(".terraform")));
    let workspace = invocation
        .workspace
        .clone()
        .or_else(|| Disk::default().read(&data_dir.join("environment")).ok());
    let dir = match workspace.as_deref().map(str::trim) {
        None | Some("default") => root.to_owned(),
        Some(name) => root.join("terraform.tfstate.d").join(name),
    };
    // Moving to another backend leaves an empty file.
    Some(dir.join("terraform.tfstate"))
        .filter(|path| path.metadata().is_ok_and(|it| it.is_file() && it.len() > 0))
}
