//! What is open, and what checking it gave.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use gen_lsp_types::{self as lsp, Uri};
use lsp_server::Notification;
use rustc_hash::FxHashMap;
use serde_json::json;

use super::bases::Bases;
use super::checked::Checked;
use super::diagnostics::Publisher;
use super::documents::{Documents, Encoding};
use crate::analysis::{Analysis, Choice, Invocation, Project, Selection, entry_points};
use crate::config::{Loader, ParseCache, is_variables};
use crate::files::Files;
use crate::workspace::{self, Callers, Checkout, Discovery, Disk, open_project};

pub(super) struct Session {
    pub documents: Documents,
    pub disk: Disk,
    pub checked: Vec<Checked>,
    folders: Vec<Uri>,
    invocation: Invocation,
    cache: ParseCache,
    /// By the top of a repository. It is scanned again only when something on disk has changed.
    callers: FxHashMap<PathBuf, Callers>,
    bases: Bases,
    /// Why some settings could not be used, and which of those reasons the user has been shown.
    errors: [BTreeSet<String>; 2],
    publisher: Publisher,
    is_stale: bool,
    /// Only a text has changed, which may leave the checked ones alone.
    is_edited: bool,
    is_published: bool,
}

impl Session {
    pub fn new(encoding: Encoding, folders: Vec<Uri>) -> Self {
        Self {
            documents: Documents::new(encoding),
            disk: Disk::default(),
            checked: Vec::new(),
            folders,
            invocation: workspace::invocation(Vec::new()),
            cache: ParseCache::default(),
            callers: FxHashMap::default(),
            bases: Bases::default(),
            errors: Default::default(),
            publisher: Publisher::default(),
            is_stale: false,
            is_edited: false,
            is_published: true,
        }
    }

    pub fn open(&mut self, item: lsp::TextDocumentItem) {
        self.documents.open(item);
        self.reload();
    }

    pub fn change(&mut self, params: lsp::DidChangeTextDocumentParams) {
        self.documents.change(params);
        self.is_edited = true;
    }

    pub fn close(&mut self, uri: &Uri) {
        self.documents.open.retain(|_, document| document.uri != *uri);
        self.is_stale = true;
    }

    pub fn change_folders(&mut self, event: lsp::WorkspaceFoldersChangeEvent) {
        self.folders.retain(|uri| event.removed.iter().all(|folder| folder.uri != *uri));
        self.folders.extend(event.added.into_iter().map(|folder| folder.uri));
        self.reload();
    }

    /// Something on disk may have changed.
    pub fn reload(&mut self) {
        self.callers.clear();
        self.bases = Bases::default();
        self.is_stale = true;
    }

    /// No editor tells of a commit, or of a checkout that leaves the open files as they are.
    pub fn follow_branch(&mut self) {
        if self.bases.have_moved() {
            self.reload();
        }
    }

    /// Runs an analysis of a project on these files.
    pub fn analyse<T>(
        &self,
        checked: &Checked,
        disk: &Disk,
        run: impl FnOnce(&Analysis) -> T,
    ) -> T {
        let base = checked.base.as_deref().map(|files| Loader::new(files, &self.cache));
        run(&Analysis {
            project: &checked.project,
            selection: &checked.selection,
            invocation: &self.invocation,
            loader: &Loader::new(disk, &self.cache),
            base: base.as_ref(),
        })
    }

    /// The whole repository around a project's open files.
    pub fn checkout<'s>(&'s self, checked: &'s Checked) -> Option<Checkout<'s>> {
        let Checked { project, roots, .. } = checked;
        Checkout::new(project, &self.invocation, &self.disk, &self.cache, roots).ok()
    }

    /// Checks again, if anything has changed.
    pub fn refresh(&mut self) {
        let (is_stale, is_edited) =
            (std::mem::take(&mut self.is_stale), std::mem::take(&mut self.is_edited));
        if !is_stale && !is_edited {
            return;
        }
        self.is_published = false;
        let before = std::mem::replace(&mut self.disk, self.documents.disk(&self.cache));
        // A half-typed edit leaves the checked texts as they were.
        if !is_stale && before.overlay == self.disk.overlay {
            return;
        }
        self.checked.clear();
        let open = self.documents.open.values().map(|document| document.place.clone());
        self.invocation.named_variable_files =
            open.filter(|place| is_variables(&place.to_string_lossy())).collect();
        let projects = self.projects();
        let loader = Loader::new(&self.disk, &self.cache);
        let bases: Vec<_> = projects.iter().map(|(project, ..)| self.bases.of(project)).collect();
        let base_loaders: Vec<Option<Loader>> =
            bases.iter().map(|base| Some(Loader::new(base.as_deref()?, &self.cache))).collect();
        for (position, (project, selection, files)) in projects.into_iter().enumerate() {
            let discovery = Discovery::new(&project, &loader);
            let included = files.iter().filter(|file| {
                !project.settings.excludes(file) && !file.iter().any(|part| part == ".terraform")
            });
            let included: Vec<&PathBuf> = included.collect();
            let mut dirs: BTreeSet<PathBuf> =
                included.iter().filter_map(|file| discovery.module_of(file)).collect();
            let needs_callers = dirs.iter().any(|dir| discovery.may_be_called(dir))
                || included.iter().any(|file| discovery.may_be_included(file));
            dirs.extend(included.into_iter().cloned());
            let mut none = Callers::default();
            let callers = match needs_callers {
                true => {
                    self.callers.entry(project.base.clone()).or_insert_with(|| discovery.callers())
                }
                false => &mut none,
            };
            for (callee, caller) in files
                .iter()
                .flat_map(|file| discovery.calls_in(file))
                .filter(|(callee, _)| callee.is_dir())
            {
                callers.entry(callee).or_default().insert(caller);
            }
            let roots = entry_points(
                &loader,
                &project,
                &Vec::from_iter(discovery.with_callers(dirs, callers)),
            );
            let analysis = Analysis {
                project: &project,
                selection: &selection,
                invocation: &self.invocation,
                loader: &loader,
                base: base_loaders[position].as_ref(),
            };
            let collector = analysis.check_roots(&roots);
            let report = analysis
                .add_holders_of_edits(collector, || {
                    discovery.all_modules(bases[position].as_deref())
                })
                .finish(&analysis);
            let base = bases[position].clone();
            self.checked.push(Checked { project, selection, base, roots, report });
        }
        // The loaders' modules are what keeps the texts in use from being swept.
        self.cache.sweep();
    }

    /// The projects that the open files are in, each with its files.
    fn projects(&mut self) -> Vec<(Project, Selection, Vec<PathBuf>)> {
        let folders: Vec<PathBuf> = self
            .folders
            .iter()
            .filter_map(|uri| self.disk.resolve(&uri.to_file_path().ok()?).ok())
            .collect();
        let mut projects = BTreeMap::new();
        self.errors[0].clear();
        for document in self.documents.open.values() {
            let dir = document.place.parent().unwrap_or(&document.place);
            let folder = folders
                .iter()
                .filter(|folder| dir.starts_with(folder))
                .max()
                .map_or(dir, PathBuf::as_path);
            match open_project(&self.disk, dir, folder, None)
                .and_then(|project| Ok((Selection::new(&project, &Choice::default())?, project)))
            {
                Ok((selection, project)) => {
                    let key = (project.base.clone(), project.settings.dir().map(Path::to_owned));
                    projects
                        .entry(key)
                        .or_insert((project, selection, Vec::new()))
                        .2
                        .push(document.place.clone());
                }
                Err(message) => _ = self.errors[0].insert(message),
            }
        }
        projects.into_values().collect()
    }

    /// What the client has not been told yet.
    pub fn notifications(&mut self) -> Vec<Notification> {
        self.refresh();
        if std::mem::replace(&mut self.is_published, true) {
            return Vec::new();
        }
        let [errors, shown] = &mut self.errors;
        let show = |error: &String| {
            Notification::new(
                "window/showMessage".into(),
                json!({ "type": 1, "message": format!("tfsnag checks nothing here: {error}") }),
            )
        };
        let mut notifications: Vec<Notification> = errors.difference(shown).map(show).collect();
        shown.clone_from(errors);
        let changes = self.publisher.changes(&self.documents, &self.checked).into_iter();
        notifications.extend(
            changes
                .map(|params| Notification::new("textDocument/publishDiagnostics".into(), params)),
        );
        notifications
    }
}
