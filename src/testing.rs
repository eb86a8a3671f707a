//! Runs the analysis on files that exist only in memory.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Path, PathBuf};

use crate::analysis::{Analysis, Choice, Invocation, Project, Report, Selection};
use crate::config::{Loader, ParseCache};
use crate::files::{Entry, Files, normalize};
use crate::fix::{self, Repository, Texts};

pub(crate) const ROOT: &str = "/repo";

#[derive(Clone, Debug, Default)]
pub(crate) struct MemoryFiles(pub BTreeMap<PathBuf, String>);

impl MemoryFiles {
    /// Paths are relative to [`ROOT`].
    pub fn new(files: &[(&str, &str)]) -> Self {
        Self(
            files
                .iter()
                .map(|(path, text)| (Path::new(ROOT).join(path), (*text).to_owned()))
                .collect(),
        )
    }

    /// One text, in which a line `#- PATH` starts another file. The first is `main.tf`.
    pub fn split(text: &str) -> Self {
        let text = format!("\n#- main.tf\n{text}");
        Self::new(&text.split("\n#- ").filter_map(|file| file.split_once('\n')).collect::<Vec<_>>())
    }

    /// Calls `run` with an analysis in which every rule is on.
    pub fn with<T>(&self, run: impl FnOnce(&Analysis) -> T) -> T {
        let project = Project { base: ROOT.into(), ..Project::default() };
        let selection = Selection::new(
            &project,
            &Choice { extend_select: vec!["all".into()], ..Choice::default() },
        )
        .unwrap();
        let cache = ParseCache::default();
        run(&Analysis {
            project: &project,
            selection: &selection,
            invocation: &Invocation::default(),
            loader: &Loader::new(self, &cache),
            base: None,
        })
    }

    pub fn check(&self) -> Report {
        self.with(|analysis| analysis.check_roots(&[ROOT.into()]).finish(analysis))
    }
}

/// Calls `run` with an analysis of an edit. A line that starts with `-` is only in the base, and
/// one with `+` only in the working tree.
pub(crate) fn with_diff<T>(diff: &str, run: impl FnOnce(&Analysis) -> T) -> T {
    let side = |own: char, other: char| {
        let lines = diff.lines().filter(|line| !line.starts_with(other));
        let lines: Vec<&str> = lines.map(|line| line.strip_prefix(own).unwrap_or(line)).collect();
        MemoryFiles::split(&(lines.join("\n") + "\n"))
    };
    let (before, after) = (side('-', '+'), side('+', '-'));
    before.with(|base| after.with(|now| run(&Analysis { base: Some(base.loader), ..*now })))
}

/// Runs every rule on a text, split as [`MemoryFiles::split`] does. The findings must be exactly
/// those that comments such as `# expect: subnet-in-use` mark on their lines.
#[track_caller]
pub(crate) fn check(text: &str) -> Checked {
    let files = MemoryFiles::split(text);
    let mut marked = BTreeSet::new();
    for (path, text) in &files.0 {
        for (index, line) in text.lines().enumerate() {
            let Some((_, rules)) = line.split_once("# expect:") else { continue };
            for rule in rules.split(',') {
                marked.insert(format!("{}:{} {}", path.display(), index + 1, rule.trim()));
            }
        }
    }
    let report = files.check();
    assert!(report.gaps.is_empty(), "{:?}", report.gaps);
    let mut found = BTreeSet::new();
    for finding in &report.findings {
        let place = finding.location.as_ref().expect("a finding on source has a line");
        found.insert(format!("{}:{} {}", place.file.path.display(), place.line(), finding.rule));
    }
    assert_eq!(found, marked, "the findings, and the `# expect:` comments");
    Checked { files, report }
}

pub(crate) struct Checked {
    pub files: MemoryFiles,
    pub report: Report,
}

impl Checked {
    /// Applies the fixes, which a second analysis must bear out, and looks for a new text.
    #[track_caller]
    pub fn fix_adds(&self, wanted: &str) {
        let analyse = |texts: &Texts| edited(&self.files, texts).check();
        let outcome = fix::cure(&self.report, &self.files, |_, _| true, analyse);
        assert!(outcome.verdicts.refusals.is_empty(), "a fix did not cure");
        assert!(!self.files.0.values().any(|text| text.contains(wanted)), "it was there before");
        assert!(outcome.after.values().any(|text| text.contains(wanted)), "{:?}", outcome.after);
    }
}

impl Files for MemoryFiles {
    fn read(&self, path: &Path) -> io::Result<String> {
        self.0.get(path).cloned().ok_or_else(|| io::ErrorKind::NotFound.into())
    }

    fn list(&self, dir: &Path) -> io::Result<Vec<Entry>> {
        let paths = self.0.keys().filter(|path| path.parent() == Some(dir));
        Ok(paths
            .map(|path| Entry {
                name: path.file_name().unwrap().to_str().unwrap().to_owned(),
                path: path.clone(),
            })
            .collect())
    }

    fn subdirectories(&self, dir: &Path) -> Vec<PathBuf> {
        let dirs = self.0.keys().flat_map(|path| path.ancestors().skip(1));
        let own: BTreeSet<&Path> = dirs.filter(|it| it.parent() == Some(dir)).collect();
        own.into_iter().map(Path::to_owned).collect()
    }

    fn resolve(&self, path: &Path) -> io::Result<PathBuf> {
        let path = normalize(path);
        if self.0.keys().any(|known| known.starts_with(&path)) {
            Ok(path)
        } else {
            Err(io::ErrorKind::NotFound.into())
        }
    }
}

pub(crate) fn edited(files: &MemoryFiles, texts: &Texts) -> MemoryFiles {
    MemoryFiles(files.0.clone().into_iter().chain(texts.clone()).collect())
}

impl Repository for MemoryFiles {
    fn forbids(&self, _: &Path) -> Option<String> {
        None
    }

    fn readers(&self, _: &BTreeSet<PathBuf>) -> Vec<PathBuf> {
        vec![ROOT.into()]
    }

    fn analyse<T>(&self, texts: &Texts, run: impl FnOnce(&Analysis) -> T) -> T {
        edited(self, texts).with(run)
    }
}
