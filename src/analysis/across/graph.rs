//! Which root uses which, for `graph --roots`, and what may hide a link between them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::linker::Linker;
use crate::address::Mode;
use crate::gap::{Gap, GapKind};
use crate::words::few;

impl Linker<'_> {
    /// Each root with the roots that it reads or, as a Terragrunt unit, depends on.
    pub fn dependencies(&self) -> BTreeMap<PathBuf, BTreeSet<PathBuf>> {
        let mut all: BTreeMap<PathBuf, BTreeSet<PathBuf>> = BTreeMap::new();
        for id in self.ids() {
            let own = all.entry(self.root(id).dir.clone()).or_default();
            own.extend(self.unit(id).iter().flat_map(|unit| unit.dependencies.iter().cloned()));
            if !self.may_read(id) {
                continue;
            }
            self.evaluate(id, |exporter| {
                let evaluator = &mut *exporter.evaluator;
                for data in evaluator.instances_where(Mode::Data, |it| self.result_of(it).is_some())
                {
                    if let Some(result) =
                        self.result_of(&evaluator.address(data).resource.type_name)
                    {
                        evaluator.read_from_other_root(data, result);
                    }
                }
            });
        }
        for &(reader, read) in self.links.borrow().iter() {
            let (reader, read) = (&self.root(reader).dir, &self.root(read).dir);
            if reader != read {
                all.entry(reader.clone()).or_default().insert(read.clone());
            }
        }
        all
    }

    /// Whether Terraform is run in a directory, rather than its module being there to be called.
    pub fn is_run(&self, dir: &Path) -> bool {
        self.runs_in(dir).into_iter().any(|id| self.inputs(id).use_defaults)
    }

    /// What may hide a link of the roots under a directory.
    pub fn gaps_under(&self, top: &Path) -> Vec<Gap> {
        let mut gaps = self.gaps.take();
        gaps.extend(self.unusable_links());
        for tree in self.roots.iter().filter(|it| it.dir.starts_with(top)).map(|it| &it.tree) {
            let of_modules = tree.units.iter().flat_map(|unit| &unit.module.gaps);
            gaps.extend(
                tree.gaps.iter().chain(of_modules).filter(|it| it.kind.is_failure()).cloned(),
            );
        }
        let unlinked = self.unlinked.borrow();
        let mut readers: Vec<&str> = Vec::new();
        for root in unlinked.iter().map(|&id| self.root(id)).filter(|it| it.dir.starts_with(top)) {
            readers.push(&root.name);
        }
        readers.dedup();
        if !readers.is_empty() {
            let readers = few(readers.into_iter().map(str::to_owned));
            let message = format!(
                "a state that is read in {readers} is of no root in sight, and is not drawn"
            );
            gaps.push(Gap::new(GapKind::RootNotInSight, message));
        }
        gaps
    }
}
