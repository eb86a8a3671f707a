//! The commit that each project's edit is judged against, kept open from one keystroke to the next.

use std::path::PathBuf;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::analysis::Project;
use crate::workspace::{AUTO, Base};

/// By a project's top and its `base` setting. `None` where git has no answer, as outside a
/// repository: an editor is used there too, so that is no error.
#[derive(Default)]
pub(super) struct Bases(FxHashMap<(PathBuf, Option<String>), Option<Arc<Base>>>);

impl Bases {
    pub fn of(&mut self, project: &Project) -> Option<Arc<Base>> {
        let Project { base: top, settings, .. } = project;
        if settings.compare_in_editor == Some(false) {
            return None;
        }
        let open = || Base::open(top, AUTO, settings.base.as_deref()).ok().map(Arc::new);
        self.0.entry((top.clone(), settings.base.clone())).or_insert_with(open).clone()
    }

    /// Whether a commit, a checkout or a fetch has outdated any of them.
    pub fn have_moved(&self) -> bool {
        self.0.values().flatten().any(|base| !base.is_current())
    }
}
