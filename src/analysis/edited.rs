//! Checks the edit of a root: the rules run on the base's instances, as they do on a plan's.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::collect::{Deleting, Scope};
use super::{Analysis, Collector};
use crate::address::Address;
use crate::catalog::RuleId;
use crate::config::{Inputs, Module, Origin, Tree};
use crate::edit::{Edit, Premise, Side, default_new_inputs};
use crate::eval::reads_files;
use crate::gap::{Gap, GapKind};
use crate::graph::Truth;
use crate::model::{Model, Source};
use crate::plan::{Action, Plan};
use crate::rules::across;
use crate::source::{Location, Name};

/// The rule and the block of each finding that an edit runs into.
pub(super) type Triggered = FxHashSet<(RuleId, Address)>;

impl<'a> Analysis<'a> {
    /// The same analysis of the base's files, if there is a base.
    pub fn of_base(&self) -> Option<Analysis<'a>> {
        Some(Analysis { loader: self.base?, base: None, ..*self })
    }

    /// Calls `judge` with the edit of a root, and its model, once for each way in which the root
    /// is run. It does not if the root is new, or reaches nothing that has changed.
    pub fn with_edits(&self, root: &Arc<Module>, mut judge: impl FnMut(&Edit, &Model)) -> Vec<Gap> {
        let mut gaps = Vec::new();
        let Some(base) = self.of_base() else { return gaps };
        let old_root = match base.loader.module(&root.dir) {
            Ok(module) => module,
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => return gaps,
            Err(error) => {
                let message = format!("the base of this root cannot be read: {error}");
                return vec![Gap::new(GapKind::EditNotJudged, message)];
            }
        };
        if old_root.files.is_empty() && old_root.gaps.is_empty() && !old_root.has_terragrunt_file {
            return gaps;
        }
        for [mut old_inputs, mut inputs] in self.inputs_of_edit(&base, &old_root, root) {
            let old_tree = base.tree_with(Arc::clone(&old_root), &old_inputs);
            let tree = self.tree_with(Arc::clone(root), &inputs);
            let mut unit_files = tree.units[0].module.terragrunt.iter().flat_map(|it| &it.files);
            let is_as_it_was = |path: &PathBuf| {
                base.loader.files().read(path).ok() == self.loader.files().read(path).ok()
            };
            if is_unchanged([&old_tree, &tree], [&old_inputs, &inputs])
                && unit_files.all(is_as_it_was)
            {
                continue;
            }
            gaps.extend(unread_base(&old_tree, &old_inputs, &tree));
            if !inputs.use_defaults {
                default_new_inputs(&old_root, root, &mut inputs);
            }
            let catalog = self.project.catalog();
            for premise in [Premise::AnyInputs, Premise::DefaultInputs] {
                if premise == Premise::DefaultInputs {
                    (old_inputs.use_defaults, inputs.use_defaults) = (true, true);
                }
                let (old_source, source) = (Source::new(&old_tree), Source::new(&tree));
                let before = Side::new(&old_source, base.environment(&old_inputs));
                let after = Side::new(&source, self.environment(&inputs));
                let edit = Edit::new(before, after, catalog, premise);
                judge(&edit, &Model::new(&edit, &source, catalog));
                gaps.extend(edit.gaps());
                // Unknown keys cannot be paired, but those of a library's defaults can.
                if inputs.use_defaults || !edit.has_unknown_new_keys() {
                    break;
                }
            }
        }
        gaps
    }

    /// Gives a plan's plain deletes the `create_before_destroy` that applying the base stored.
    pub fn settle_stored_flags(&self, root: &Path, plan: &mut Plan) {
        let Some(base) = self.of_base() else { return };
        let Ok(module) = base.loader.module(root) else { return };
        let tree = base.tree(module, None);
        let source = Source::new(&tree);
        for object in plan.objects.iter_mut().filter(|it| it.action == Action::Delete) {
            // An outline may leave out the flag, or the dependent that it is inherited from.
            if object.creates_first == Truth::Unknown
                && let Some(node) = tree.find(&object.address)
                && tree.units[node.0].origin != Origin::Outline
            {
                object.creates_first = source.ordering().creates_first(node).into();
            }
        }
    }

    /// Reports what applying the edit of a root runs into.
    pub(super) fn check_edit(&self, root: &Arc<Module>, collector: &mut Collector) -> Triggered {
        let mut triggered = Triggered::default();
        let scope = Scope { root: &root.dir, input: None, lifespan: self.lifespan(&root.dir) };
        let gaps = self.with_edits(root, |_, model| {
            for delete in across::deletes_that_can_block(model) {
                let kind = model.entry(delete.target).kind.clone().unwrap_or_default();
                collector.deleting.push(Deleting { root: root.dir.clone(), kind });
            }
            for selected in self.selection.enabled() {
                let drafts = selected.rule.run(model).into_iter();
                for draft in drafts.filter(|it| it.is_triggered(model)) {
                    let subject = model.address(draft.subject.instance).block();
                    triggered.insert((selected.rule.id, subject));
                    collector.add(self, scope, model, selected, draft);
                }
            }
        });
        collector.gaps.extend(gaps);
        triggered
    }
}

/// Whether the two sides have the same texts, and read no other file that could differ.
fn is_unchanged([old, new]: [&Tree; 2], [old_inputs, new_inputs]: [&Inputs; 2]) -> bool {
    let is_same_module = |old: &Module, new: &Module| {
        old.files.len() == new.files.len()
            && old.gaps.len() == new.gaps.len()
            && old.files.iter().zip(&new.files).all(|(old, new)| old.text == new.text)
            && !new.files.iter().any(|file| reads_files(&file.text))
    };
    let mut seen = FxHashSet::default();
    let mut modules = old.units.iter().zip(&new.units).map(|(old, new)| (&old.module, &new.module));
    let is_same_input = |(name, new): (&Name, &Location)| {
        old_inputs.places.get(name).is_some_and(|old| old.file.text == new.file.text)
    };
    old.units.len() == new.units.len()
        && modules.all(|(old, new)| !seen.insert(&new.dir) || is_same_module(old, new))
        && old_inputs.places.len() == new_inputs.places.len()
        && new_inputs.places.iter().all(is_same_input)
}

/// What could be read of the new side but not of the base. The edit may well mend it, so it is no
/// failure.
fn unread_base(old_tree: &Tree, old_inputs: &Inputs, tree: &Tree) -> Vec<Gap> {
    let failures = |tree: &Tree| -> Vec<Gap> {
        let gaps = tree.units.iter().flat_map(|unit| &unit.module.gaps);
        gaps.filter(|gap| gap.kind.is_failure()).cloned().collect()
    };
    let present = failures(tree);
    let mut gaps = Vec::new();
    for gap in failures(old_tree).iter().chain(&old_inputs.gaps) {
        let Some(place) = &gap.location else { continue };
        let path = &place.file.path;
        if !present.iter().any(|it| it.location.as_ref().is_some_and(|it| it.file.path == *path)) {
            let name = path.file_name().unwrap_or_default().display();
            let message = format!("the base's {name} was not compared in full: {}", gap.message);
            gaps.push(Gap::new(GapKind::EditNotJudged, message));
        }
    }
    gaps
}
