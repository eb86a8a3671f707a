//! Whether an edit has changed a file that the configuration reads with `file()` or its kin.

use super::Edit;
use super::side::arguments;
use super::sources::text_of;
use crate::config::Kind;
use crate::eval::reads_files;
use crate::graph::Node;

impl Edit<'_> {
    /// Paths are computed, and a template may read further files, so the declarations are evaluated
    /// to see which they ask for. The new side is enough: the base asks for other paths only where
    /// something else has changed.
    pub(super) fn may_read_edited_file(&self, readers: &[Node]) -> bool {
        if readers.is_empty() {
            return false;
        }
        for &reader in readers {
            self.evaluate_reads(reader);
        }
        let paths = self.after.files_asked_for();
        paths.iter().any(|path| self.before.file_text(path) != self.after.file_text(path))
    }

    fn evaluate_reads(&self, node @ (unit, position): Node) {
        let tree = self.after.tree();
        let item = tree.item(unit, position);
        // That is all of a local or an output, and the `count` or `for_each` of a block.
        self.after.values(node);
        for argument in arguments(item) {
            if !reads_files(&text_of(item, argument)) {
                continue;
            }
            if let Kind::Resource(_) = item.kind {
                for instance in self.after.instances_of(node) {
                    self.after.value(instance, argument);
                }
            } else if let Some(&callee) = tree.units[unit].children.get(&position)
                && let Some(variable) = tree.units[callee].module.find(Kind::Variable, "", argument)
            {
                self.after.values((callee, variable));
            }
        }
    }
}
