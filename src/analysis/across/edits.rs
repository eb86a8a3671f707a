//! Edits that delete what another root holds. The base is taken as applied, so it is the base's
//! roots that are linked.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::linker::Linker;
use super::source::Kinds;
use crate::address::Address;
use crate::analysis::collect::Scope;
use crate::analysis::{Analysis, Collector, entry_points};
use crate::config::{Inputs, Module};
use crate::eval::{RootId, is_description};
use crate::files::relative;
use crate::finding::{Drafted, Tie};
use crate::gap::{Gap, GapKind};
use crate::links::Neighbourhood;
use crate::model::{Handle, Model, Use};
use crate::rules::across;

impl Analysis<'_> {
    /// Adds the holders in other roots to what the edits of a check run into. `all_modules`
    /// is asked only if some edit deletes what can be held.
    pub fn add_holders_of_edits(
        &self,
        mut collector: Collector,
        all_modules: impl FnOnce() -> Vec<PathBuf>,
    ) -> Collector {
        let deleting = std::mem::take(&mut collector.deleting);
        if deleting.is_empty() {
            return collector;
        }
        let Some(base) = self.of_base() else { return collector };
        let dirs: BTreeSet<&PathBuf> = deleting.iter().map(|it| &it.root).collect();
        let mut in_sight = entry_points(base.loader, self.project, &all_modules());
        in_sight.extend(dirs.iter().map(|&dir| dir.clone()));
        let linker = Linker::new(base, &in_sight);
        let edited: BTreeSet<RootId> = dirs.iter().flat_map(|dir| linker.runs_in(dir)).collect();
        let kinds = Kinds::new(self, |kind| deleting.iter().any(|it| it.kind == kind));
        let holders = linker.holders(&kinds, |id, model, uses| {
            let is_of_edited = |it: &Use| {
                let Handle::Declared(target) = &it.target else { return false };
                target.root != id && edited.contains(&target.root)
            };
            if !uses.iter().any(is_of_edited) {
                return Vec::new();
            }
            self.ties_after_edit(&linker, id, &kinds, model, uses).unwrap_or_default()
        });

        let mut found = Collector::default();
        let gone = RefCell::new(BTreeSet::new());
        for dir in dirs {
            let Ok(module) = self.loader.module(dir) else { continue };
            // The gaps of the edit itself have been reported.
            self.with_edits(&module, |edit, model| {
                let Some(id) = linker.run_with(dir, edit.base_inputs()) else { return };
                let holders_of = |instance| {
                    let mut all =
                        holders.of_declared(model, id, instance, edit.base_address(instance));
                    all.retain(|it| linker.may_use_run(&it.root.path, id, edit.base_inputs()));
                    // Its code may have moved, or its objects may have been destroyed already.
                    for holder in all.extract_if(.., |it| self.is_gone(&it.root.path)) {
                        gone.borrow_mut().insert(holder.root.name);
                    }
                    all
                };
                let mut drafts = Vec::new();
                let rules: BTreeSet<_> =
                    across::deletes_that_can_block(model).iter().map(|it| it.rule.name()).collect();
                for selected in rules.into_iter().filter_map(|rule| self.selection.get(rule)) {
                    let own = selected.rule.run(model).into_iter();
                    drafts.extend(own.map(|draft| Drafted { rule: selected.rule.id, draft }));
                }
                across::add_blockers(model, &mut drafts, &holders_of);
                for Drafted { rule, draft } in drafts {
                    if let Some(selected) = self.selection.get(rule.name())
                        && !draft.outsiders.is_empty()
                    {
                        found.add(
                            self,
                            Scope { root: dir, input: None, lifespan: self.lifespan(dir) },
                            model,
                            selected,
                            draft,
                        );
                    }
                }
            });
        }
        for root in gone.into_inner() {
            let message = format!(
                "this edit deletes what {root} held, and removes or renames that root; the \
                 delete is refused unless that root has been destroyed"
            );
            found.gaps.push(Gap::new(GapKind::EditNotJudged, message));
        }
        found.gaps.extend(linker.gaps.take());
        collector.overruled_by(found)
    }

    fn is_gone(&self, root: &Path) -> bool {
        let has_code =
            |it: Arc<Module>| it.has_terragrunt_file || !it.files.is_empty() || !it.gaps.is_empty();
        !self.loader.module(root).is_ok_and(has_code)
    }

    /// For each use of a reader in the base, whether its own edit ends it. The edited reader is
    /// given what the other roots publish now, since it is to be applied before them.
    fn ties_after_edit(
        &self,
        linker: &Linker,
        id: RootId,
        kinds: &Kinds,
        before: &Model,
        uses: &[Use],
    ) -> Option<Vec<Tie>> {
        let module = self.loader.module(&linker.root(id).dir).ok()?;
        let inputs = self.inputs(&module).into_iter().nth(linker.root(id).run)?;
        let tree = self.tree_with(module, &inputs);
        // Code that is gone or unread has not destroyed anything.
        let is_unread = tree.gaps.iter().any(|gap| gap.kind.is_failure())
            || tree.units.iter().any(|unit| unit.module.is_broken());
        if is_unread || tree.units[0].module.files.is_empty() {
            return None;
        }
        let old_holders: FxHashSet<_> = uses.iter().map(|it| before.address(it.holder)).collect();
        Some(linker.with_version(id, self, &tree, &inputs, |after| {
            let remaining = after.uses(id, |kind| kinds.has(kind));
            let tie = |used: &Use| {
                let address: &Address = &before.address(used.holder);
                let type_name = &address.resource.type_name;
                // A holder at a new address may be the old one, moved.
                let is_heir = |it: &Use| {
                    let other = after.address(it.holder);
                    *other == *address
                        || (other.resource.type_name == *type_name && !old_holders.contains(&other))
                };
                let mut kept =
                    after.instances(|entry| std::ptr::eq(entry, before.entry(used.holder)));
                kept.retain(|&it| *after.address(it) == *address);
                // What it names instead may be an output that only the other root's edit adds.
                let is_stuck = kept.iter().any(|&it| {
                    after.ignores_changes(it, &used.hold.path)
                        || after
                            .value(it, &used.hold.path)
                            .unread_source()
                            .is_some_and(is_description)
                });
                let is_held = remaining.iter().any(|it| it.target == used.target && is_heir(it));
                if is_held || is_stuck { Tie::Stays } else { Tie::LetsGo }
            };
            uses.iter().map(tie).collect()
        }))
    }
}

fn variable_files(inputs: &Inputs) -> BTreeSet<&Path> {
    inputs.places.values().map(|place| place.file.path.as_path()).collect()
}

impl Linker<'_> {
    /// The run of a directory that has these inputs.
    fn run_with(&self, dir: &Path, inputs: &Inputs) -> Option<RootId> {
        let runs = self.runs_in(dir);
        if let [only] = runs[..] {
            return Some(only);
        }
        runs.into_iter().find(|&id| {
            let own = self.inputs(id);
            own.workspace == inputs.workspace && variable_files(own) == variable_files(inputs)
        })
    }

    /// An edit is judged for each variables file of a root, such as `prod.tfvars`. A reader that
    /// is of another environment, by its directory or by what it asks for, does not use that run.
    fn may_use_run(&self, reader: &Path, producer: RootId, inputs: &Inputs) -> bool {
        let dir = &self.root(producer).dir;
        let files: PathBuf =
            variable_files(inputs).into_iter().map(|it| relative(it, dir)).collect();
        self.runs_in(reader).into_iter().any(|id| {
            let mut names = PathBuf::from(&self.root(id).name);
            // With files of its own, a reader asks for other names too.
            if self.inputs(id).unread.is_empty() {
                let asked = self.asked.borrow();
                names.extend(
                    asked.get(&(id, producer)).into_iter().flatten().map(|it| it.replace('/', "-")),
                );
            }
            !Neighbourhood::are_named_apart(&names, &files)
        })
    }
}
