//! Which declarations an edit can reach, by their text, their references and the files that they
//! read. The others keep their values, and need not be compared. Most edits reach few.

use super::Edit;
use super::side::{same_node, same_unit};
use crate::config::{Item, Kind, Target};
use crate::eval::reads_files;
use crate::graph::{Node, Reached};
use crate::plan::Action;
use crate::source::Location;

/// The text of a local, or of a block and its overrides.
fn texts(item: &Item) -> impl Iterator<Item = &str> {
    item.declaration.layers().map(|layer| {
        let span = item.local().map_or(layer.block.span, |local| local.span);
        layer.file.as_ref().and_then(|file| file.text.get(span.range())).unwrap_or_default()
    })
}

impl Edit<'_> {
    /// Whether a declaration of the new configuration may have other values than it had.
    pub(super) fn reaches(&self, node: Node) -> bool {
        // A move or an import changes what a reference means without any change to its text.
        !self.refactorings.is_idle() || self.reached.get_or_init(|| self.spread()).has(node)
    }

    fn spread(&self) -> Reached {
        let (before, after) = (self.before.tree(), self.after.tree());
        let (mut edited, mut readers) = (Vec::new(), Vec::new());
        for (id, unit) in after.units.iter().enumerate() {
            let old = same_unit(after, id, before).map(|old| &before.units[old].module);
            let old = old.filter(|old| old.dir == unit.module.dir);
            for (position, item) in unit.module.items.iter().enumerate() {
                let old = old.and_then(|module| {
                    Some(&module.items[module.find(item.kind, &item.type_name, &item.name)?])
                });
                let is_input = id == 0 && item.kind == Kind::Variable;
                // What is undeclared may have been declared in the base.
                let mut targets = item.references.iter().map(|reference| &reference.target);
                if old.is_none_or(|old| !texts(old).eq(texts(item)))
                    || targets.any(|target| matches!(target, Target::Undeclared(_)))
                    || (is_input && self.may_be_given_anew(&item.name))
                {
                    edited.push((id, position));
                } else if item.kind != Kind::Variable && texts(item).any(reads_files) {
                    // A default can call no function, but a description may speak of "file(s)".
                    readers.push((id, position));
                }
            }
        }
        if self.may_read_edited_file(&readers) {
            edited.extend(readers);
        }
        self.after.ordering().dependents(edited)
    }

    fn may_be_given_anew(&self, variable: &str) -> bool {
        let (old, new) = (self.before.inputs, self.after.inputs);
        let text = |place: &Location| place.file.text.clone();
        new.unit.is_some()
            || old.is_doubtful != new.is_doubtful
            || old.places.get(variable).map(text) != new.places.get(variable).map(text)
    }

    /// Whether any object of a type that the catalog knows is deleted, replaced or forgotten.
    pub(super) fn removes_anything(&self) -> bool {
        let (before, after) = (self.before.tree(), self.after.tree());
        let is_reached =
            |&old: &Node| same_node(before, old, after).is_none_or(|new| self.reaches(new));
        let mut is_any_removed = false;
        for (type_name, blocks) in &self.before.blocks {
            if self.catalog.get(type_name).is_none() || !blocks.iter().any(is_reached) {
                continue;
            }
            // Each is predicted, since one that is in doubt is a gap.
            for &old in self.pairs(type_name).into_iter().flat_map(|pairs| pairs.old.keys()) {
                let action = self.prediction(old).map_or(Action::Keep, |it| it.change.action);
                is_any_removed |= !matches!(action, Action::Keep | Action::Update);
            }
        }
        is_any_removed
    }
}
