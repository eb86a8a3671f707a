//! Summarises plans and states, whose real ids make the join exact.

use std::path::Path;

use super::holders::{Holders, Summary};
use crate::analysis::planned::PlannedTree;
use crate::analysis::{Analysis, PlanInput};
use crate::eval::RootId;
use crate::files::relative;
use crate::finding::{OtherRoot, Tie};
use crate::model::{Model, Source, Stored, Values};

const USUAL: [&str; 4] = ["terraform", "plan", "tfplan", "state"];

/// Calls a visitor with the model of each other plan or state.
pub(crate) type OtherModels<'o> = &'o (dyn Fn(&mut dyn FnMut(&OtherRoot, &Model)) + Sync);

/// The other plans and states of a run, as one of them sees them.
#[derive(Clone, Copy)]
pub(crate) struct Others<'o> {
    /// The number under which the one itself is in `holders`.
    pub own: RootId,
    pub holders: &'o Holders,
    pub models: OtherModels<'o>,
}

impl Analysis<'_> {
    /// Calls `visit` with the model of what a plan or state has stored, and the name of its root.
    /// `file` is where it was read from.
    pub fn with_stored_root<T>(
        &self,
        input: &PlanInput,
        file: &Path,
        visit: impl FnOnce(&OtherRoot, &Model) -> T,
    ) -> T {
        let PlannedTree { tree, root: dir, .. } = self.planned_tree(input);
        // A file that lies apart from its source names its root better than its directory does,
        // unless it has one of the names that every root's has.
        let has_source = !tree.units[0].module.files.is_empty();
        let stem = file.file_stem().unwrap_or_default();
        let is_beside =
            file.parent() == Some(dir) && (has_source || USUAL.iter().any(|it| stem == *it));
        let root = if input.source.is_some() || is_beside {
            let base = &self.project.base;
            let name =
                if dir.starts_with(base) { relative(dir, base) } else { dir.display().to_string() };
            OtherRoot { path: dir.to_owned(), name }
        } else {
            OtherRoot { path: file.to_owned(), name: format!("the root of {}", input.name) }
        };
        let catalog = self.project.catalog();
        let (source, values) = (Source::new(&tree), Values::new(input.plan, catalog));
        visit(&root, &Model::new(&Stored::new(&values, &source), &source, catalog))
    }

    pub fn summarise_stored(&self, input: &PlanInput, file: &Path, id: RootId) -> Summary {
        self.with_stored_root(input, file, |root, model| {
            let uses = model.uses(id, |_| true);
            Summary::new(model, id, root, &uses, |used| {
                // A state is read as the plan to destroy it, but that of another root stays.
                if !input.plan.is_state && model.ends(used, id) { Tie::LetsGo } else { Tie::Stays }
            })
        })
    }
}
