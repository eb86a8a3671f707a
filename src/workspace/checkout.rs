//! The repository on disk as a fix must see it: whole, whatever the run was asked to check.

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::discovery::sources_in;
use super::walk::{configuration_under, is_copy};
use super::{Callers, Discovery, Disk, repository_of};
use crate::analysis::{
    Analysis, Choice, Invocation, Project, Selection, entry_points, reached_from,
};
use crate::config::{Kind, Loader, ParseCache};
use crate::files::{Files, relative};
use crate::fix::{Repository, Texts};

pub(crate) struct Checkout<'a> {
    project: &'a Project,
    invocation: &'a Invocation,
    disk: &'a Disk,
    cache: &'a ParseCache,
    /// The run's own roots, which a walk of the repository may not find.
    checked: &'a [PathBuf],
    every_rule: Selection,
    index: OnceCell<Index>,
}

/// Who may read what, from a scan that parses next to nothing.
#[derive(Default)]
struct Index {
    callers: Callers,
    /// Each configuration file that is a link: its target, and the directory that the link is in.
    links: Vec<(PathBuf, PathBuf)>,
    /// The modules with a `source` that is an expression, which may lead anywhere.
    computing: BTreeSet<PathBuf>,
}

impl<'a> Checkout<'a> {
    pub fn new(
        project: &'a Project,
        invocation: &'a Invocation,
        disk: &'a Disk,
        cache: &'a ParseCache,
        checked: &'a [PathBuf],
    ) -> Result<Self, String> {
        let all = Choice { extend_select: vec!["all".into()], ..Choice::default() };
        let every_rule = Selection::new(project, &all)?;
        Ok(Self { project, invocation, disk, cache, checked, every_rule, index: OnceCell::new() })
    }

    fn scan(&self, discovery: &Discovery) -> Index {
        // A root that is excluded from checks is still run by someone.
        let whole = Project { base: self.project.base.clone(), ..Project::default() };
        let (files, _) = configuration_under(&whole, &whole.base);
        let disk = self.disk;
        let of_file = |file: &PathBuf| {
            let mut index = Index::default();
            let dir = file.parent().unwrap_or(file);
            for (callee, caller) in discovery.calls_in(file) {
                index.callers.entry(callee).or_default().insert(caller);
            }
            if file.is_symlink() {
                index.links.extend(disk.resolve(file).ok().map(|target| (target, dir.to_owned())));
            }
            if may_compute_source(&disk.read(file).unwrap_or_default())
                && let Ok(module) = discovery.loader.module(dir)
                && module.of_kind(Kind::Call).any(|(_, call)| call.source().is_none())
            {
                index.computing.insert(dir.to_owned());
            }
            index
        };
        files.par_iter().map(of_file).reduce(Index::default, Index::join)
    }
}

impl Index {
    fn join(mut self, other: Index) -> Index {
        for (callee, callers) in other.callers {
            self.callers.entry(callee).or_default().extend(callers);
        }
        self.links.extend(other.links);
        self.computing.extend(other.computing);
        self
    }
}

/// Whether a text has a `module` block, and a `source` that is not plain text.
fn may_compute_source(text: &str) -> bool {
    let is_computed = |value: &str| {
        let line = value.lines().next().unwrap_or_default();
        !line.starts_with('"') || line.contains("${")
    };
    text.contains("module") && sources_in(text).any(is_computed)
}

impl Repository for Checkout<'_> {
    fn forbids(&self, file: &Path) -> Option<String> {
        let base = &self.project.base;
        let repository = repository_of(base);
        let place = match file.strip_prefix(base) {
            Err(_) if repository.is_none() => "outside the directory that is checked",
            Err(_) => "outside the repository",
            // Those who use a submodule elsewhere cannot be seen from here.
            Ok(_) if repository.is_some() && repository_of(file) != repository => {
                "in another repository"
            }
            Ok(inside) if is_copy(inside) => "a downloaded copy",
            Ok(_) if self.project.settings.excludes(file) => "under `exclude` in the settings",
            Ok(_) => return None,
        };
        Some(format!("{} is {place}", relative(file, base)))
    }

    fn readers(&self, files: &BTreeSet<PathBuf>) -> Vec<PathBuf> {
        let loader = Loader::new(self.disk, self.cache);
        let discovery = Discovery::new(self.project, &loader);
        let index = self.index.get_or_init(|| self.scan(&discovery));
        let mut dirs = index.computing.clone();
        dirs.extend(files.iter().filter_map(|file| Some(file.parent()?.to_owned())));
        let linking = index.links.iter().filter(|(target, _)| files.contains(target));
        dirs.extend(linking.map(|(_, dir)| dir.clone()));
        let dirs = Vec::from_iter(discovery.with_callers(dirs, &index.callers));
        let mut roots = entry_points(&loader, self.project, &dirs);
        roots.extend(self.checked.iter().filter(|root| reaches(&discovery, root, files)).cloned());
        roots.sort();
        roots.dedup();
        roots
    }

    fn analyse<T>(&self, texts: &Texts, run: impl FnOnce(&Analysis) -> T) -> T {
        let mut disk = self.disk.clone();
        disk.overlay.extend(texts.clone());
        let result = run(&Analysis {
            project: self.project,
            selection: &self.every_rule,
            invocation: self.invocation,
            loader: &Loader::new(&disk, self.cache),
            base: None,
        });
        // Each trial has texts of its own, whose trees would otherwise pile up.
        self.cache.forget_all(texts.values().map(String::as_str));
        result
    }
}

/// Whether a module has one of the files, or calls one that has.
fn reaches(discovery: &Discovery, root: &Path, files: &BTreeSet<PathBuf>) -> bool {
    let Discovery { loader, project, .. } = discovery;
    let mut seen = BTreeSet::from([root.to_owned()]);
    let mut pending = vec![root.to_owned()];
    while let Some(dir) = pending.pop() {
        let Ok(module) = loader.module(&dir) else { continue };
        if module.files.iter().any(|file| files.contains(&file.path)) {
            return true;
        }
        let callees = reached_from(loader, project, &dir).into_iter();
        pending.extend(callees.filter(|callee| seen.insert(callee.clone())));
    }
    false
}
