//! Checks configuration: which modules are entry points, and what each gives.

use std::cell::LazyCell;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::collect::{Checking, Scope};
use super::units::{as_run, reached_from, unit_at};
use super::{Analysis, Collector, Project};
use crate::address::Mode;
use crate::config::{Constant, Inputs, Kind, Loader, Module, PlannedModules, Sources, Tree};
use crate::eval::{Environment, Evaluator};
use crate::gap::{Gap, GapKind};
use crate::model::{Configured, Model, Source};
use crate::source::{SourceFile, Span};

const SAMPLES: [&str; 4] = ["example", "examples", "test", "tests"];

/// The directories to start from: those that none of the others calls, and those that are run on
/// their own although one does.
pub(crate) fn entry_points(loader: &Loader, project: &Project, dirs: &[PathBuf]) -> Vec<PathBuf> {
    let callees = |dir: &Path| reached_from(loader, project, dir);
    // An example shows one use of a module that others may use in any way.
    let is_sample = |dir: &Path| {
        dir.strip_prefix(&project.base)
            .is_ok_and(|path| path.iter().any(|part| SAMPLES.iter().any(|name| part == *name)))
    };
    let calls: Vec<Vec<PathBuf>> =
        dirs.par_iter().with_max_len(1).map(|dir| callees(dir)).collect();
    let calls = dirs
        .iter()
        .zip(&calls)
        .flat_map(|(caller, callees)| callees.iter().map(move |callee| (caller, callee)));
    let called: FxHashSet<&PathBuf> = calls
        .filter(|(caller, callee)| !is_sample(caller) || is_sample(callee))
        .map(|call| call.1)
        .collect();
    let units: Vec<_> = dirs.iter().filter_map(|dir| unit_at(loader, project, dir)).collect();
    let sources: FxHashSet<&Path> =
        units.iter().filter_map(|unit| Some(unit.source.dir()?.as_path())).collect();
    let is_run = |dir: &Path| {
        // An empty backend in a unit's source is only the place for the unit's own.
        let has_own_state = |module: Arc<Module>| {
            module.has_backend && !(module.has_empty_backend() && sources.contains(dir))
        };
        loader.module(dir).is_ok_and(has_own_state)
            || unit_at(loader, project, dir).is_some()
            || !project.settings.roots_at(dir).is_empty()
    };
    let (sure, rest): (Vec<&PathBuf>, Vec<&PathBuf>) =
        dirs.iter().partition(|dir| !called.contains(dir) || is_run(dir));
    // Modules that call only each other would otherwise go unchecked.
    let mut reached = FxHashSet::default();
    let mut entries = Vec::new();
    for (position, dir) in sure.iter().chain(&rest).enumerate() {
        if position < sure.len() || !reached.contains(*dir) {
            entries.push((*dir).clone());
            let mut pending = vec![(*dir).clone()];
            while !rest.is_empty()
                && let Some(next) = pending.pop()
            {
                pending.extend(
                    callees(&next).into_iter().filter(|callee| reached.insert(callee.clone())),
                );
            }
        }
    }
    // A `terragrunt.hcl` that is only there to be included.
    entries.retain(|dir| {
        let is_bare =
            |it: Arc<Module>| it.has_terragrunt_file && it.files.is_empty() && it.gaps.is_empty();
        !loader.module(dir).is_ok_and(is_bare) || unit_at(loader, project, dir).is_some()
    });
    entries.sort();
    entries
}

impl<'a> Analysis<'a> {
    pub fn check_roots(&self, dirs: &[PathBuf]) -> Collector {
        dirs.par_iter()
            .with_max_len(1)
            .map(|dir| self.check_root(dir))
            .reduce(Collector::default, Collector::join)
    }

    fn check_root(&self, dir: &Path) -> Collector {
        let mut collector = Collector::default();
        let module = match self.loader.module(dir) {
            Ok(module) => module,
            Err(error) => {
                let location = SourceFile::new(dir.to_owned(), "".into()).at(Span::default());
                collector.gaps.push(
                    Gap::new(
                        GapKind::UnreadableInput,
                        format!("cannot read this directory: {error}"),
                    )
                    .at(location),
                );
                return collector;
            }
        };
        let mut tree = self.tree(Arc::clone(&module), None);
        collector.summary.resources = tree
            .units
            .iter()
            .map(|unit| unit.module.of_kind(Kind::Resource(Mode::Managed)).count())
            .sum();
        collector.roots.push(dir.to_owned());
        collector.add_tree(&tree, Checking::Source);
        let triggered = self.check_edit(&module, &mut collector);
        for inputs in self.inputs(&module) {
            if tree.depends_on_inputs {
                tree = self.tree_with(Arc::clone(&module), &inputs);
                collector.add_tree(&tree, Checking::Source);
            }
            collector.add_lifespan(dir, inputs.lifespan);
            let source = Source::new(&tree);
            let facts = Configured::new(&source, self.environment(&inputs), None);
            let model = Model::new(&facts, &source, self.project.catalog());
            for selected in self.selection.enabled().filter(|it| it.runs_on_source(inputs.lifespan))
            {
                for draft in selected.rule.run(&model) {
                    // What the edit runs into is not reported again as a hazard for some day.
                    let subject = model.address(draft.subject.instance).block();
                    if !triggered.contains(&(selected.rule.id, subject)) {
                        let scope = Scope { root: dir, input: None, lifespan: inputs.lifespan };
                        collector.add(self, scope, &model, selected, draft);
                    }
                }
            }
            collector.gaps.extend(
                model
                    .gaps
                    .take()
                    .into_iter()
                    .chain(facts.take_gaps())
                    .chain(inputs.gaps.iter().cloned()),
            );
            collector.gaps.extend(source.cycles());
        }
        collector
    }

    /// The modules under a root, in the first of the ways in which it is run.
    pub fn tree(&self, root: Arc<Module>, planned: Option<PlannedModules>) -> Tree {
        let module = Arc::clone(&root);
        let inputs = LazyCell::new(|| self.inputs(&module).swap_remove(0));
        self.load_tree(root, planned, &|tree, unit, expr| {
            Evaluator::new(tree, self.environment(&inputs)).constant(unit, expr)
        })
    }

    /// The modules under a root with these inputs, which matter if a `source` is computed.
    pub fn tree_with(&self, root: Arc<Module>, inputs: &Inputs) -> Tree {
        self.load_tree(root, None, &|tree, unit, expr| {
            Evaluator::new(tree, self.environment(inputs)).constant(unit, expr)
        })
    }

    fn load_tree(
        &self,
        root: Arc<Module>,
        planned: Option<PlannedModules>,
        constant: Constant,
    ) -> Tree {
        let data_dir = self.invocation.data_dir.as_deref().unwrap_or(Path::new(".terraform"));
        let outlines = &self.project.outlines;
        let root = as_run(self.loader, self.project, root);
        let sources = Sources { data_dir, planned, outlines, constant };
        let mut tree = Tree::load(self.loader, Arc::clone(&root), &sources);
        // Units share their source's directory, by which the gaps of modules are gathered.
        if let Some(unit) = &root.terragrunt {
            tree.gaps.extend(unit.gaps.iter().chain(&root.gaps).cloned());
        }
        tree
    }

    pub fn environment<'e>(&self, inputs: &'e Inputs) -> Environment<'e>
    where
        'a: 'e,
    {
        Environment::new(self.project.catalog(), inputs, self.loader, &self.project.base)
    }
}
