//! Terragrunt units as roots: which directories are units, and what each runs and reads.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::Project;
use crate::config::{Inputs, Kind, Loader, Module, Terragrunt, Tree, UnitSource};
use crate::eval::{Environment, Evaluator};

/// The unit in a directory, if there is one.
pub(crate) fn unit_at(loader: &Loader, project: &Project, dir: &Path) -> Option<Arc<Terragrunt>> {
    let own = loader.module(dir).ok().filter(|module| module.has_terragrunt_file)?;
    loader.unit(dir, || {
        let inputs = Inputs { unit: Some(dir.to_owned()), ..Inputs::default() };
        let nothing = Tree::planned(&|_| None);
        let environment = Environment::new(project.catalog(), &inputs, loader, &project.base);
        let unit = Evaluator::new(&nothing, environment).describe_unit(dir);
        // A file that units only include has no source, and at most variables lie beside it.
        let has_code = own.items.iter().any(|item| item.kind != Kind::Variable);
        let is_broken = unit.gaps.iter().any(|gap| gap.kind.is_failure());
        if unit.source == UnitSource::Own && !has_code && !is_broken {
            return None;
        }
        Some(unit)
    })
}

/// The module that Terraform is given when it is run in this one's directory.
pub(super) fn as_run(loader: &Loader, project: &Project, module: Arc<Module>) -> Arc<Module> {
    match unit_at(loader, project, module.root_dir()) {
        Some(unit) => loader.unit_module(&unit),
        None => module,
    }
}

/// The local modules that a directory calls. For a unit, also its source and the files it reads.
pub(crate) fn reached_from(loader: &Loader, project: &Project, dir: &Path) -> Vec<PathBuf> {
    let Ok(module) = loader.module(dir) else { return Vec::new() };
    let mut reached = loader.local_callees(&module);
    if let Some(unit) = unit_at(loader, project, dir) {
        reached.extend(unit.source.dir().filter(|source| *source != dir).cloned());
        reached.extend(unit.files.iter().cloned());
    }
    reached
}
