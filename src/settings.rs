//! `.tfsnag.toml`. The file may come from a stranger, so no setting writes a file or turns on the
//! network.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use globset::{GlobBuilder, GlobMatcher};
use serde::Deserialize;
use toml::Spanned;

use crate::catalog::{Outline, at_line, parse_toml};
use crate::level::{Confidence, FailOn, Severity};
use crate::source::SourceFile;

pub(crate) const FILE_NAME: &str = ".tfsnag.toml";

pub(crate) type RuleName = Spanned<String>;

#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, default, rename_all = "kebab-case")]
pub(crate) struct Settings {
    pub select: Option<Vec<RuleName>>,
    pub extend_select: Vec<RuleName>,
    pub ignore: Vec<RuleName>,
    pub min_confidence: Option<Confidence>,
    pub fail_on: Option<FailOn>,
    pub strict: bool,
    /// The revision that `--base auto` stands for.
    pub base: Option<String>,
    /// Whether the language server judges the edit since that revision. It does unless told not to.
    pub compare_in_editor: Option<bool>,
    pub levels: BTreeMap<RuleName, Severity>,
    pub plan_levels: BTreeMap<RuleName, Severity>,
    exclude: Vec<Pattern>,
    per_path_ignores: Vec<PathIgnore>,
    roots: Vec<Root>,
    links: Vec<Link>,
    libraries: Vec<Pattern>,
    pub catalogs: Vec<PathBuf>,
    pub outlines: Vec<Outline>,
    #[serde(skip)]
    file: Option<Arc<SourceFile>>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct PathIgnore {
    path: Pattern,
    rules: Vec<RuleName>,
}

/// Directories in which Terraform is run. One that several entries match is checked for each.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct Root {
    path: Pattern,
    /// Relative to the root, as `-var-file` is.
    #[serde(default)]
    pub var_files: Vec<PathBuf>,
    pub workspace: Option<String>,
    #[serde(default)]
    pub disposable: bool,
}

/// Says which root a data source reads, where the code leaves that open.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Link {
    reader: Pattern,
    /// The data source's address, without instance keys.
    pub through: String,
    /// Relative to the settings file. Absent if it reads no root of this repository.
    pub producer: Option<PathBuf>,
}

/// A glob, relative to the settings file. `*` stays within one name and `**` does not.
#[derive(Debug, Deserialize)]
#[serde(try_from = "String")]
struct Pattern(GlobMatcher);

impl TryFrom<String> for Pattern {
    type Error = globset::Error;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let text = text.trim_start_matches("./").trim_matches('/');
        let glob = GlobBuilder::new(if text == "." { "" } else { text })
            .literal_separator(true)
            .build()?;
        Ok(Self(glob.compile_matcher()))
    }
}

impl Settings {
    pub fn read(file: Arc<SourceFile>) -> Result<Self, String> {
        let settings: Settings = parse_toml(&file)?;
        Ok(Self { file: Some(file), ..settings })
    }

    /// The directory that the settings' paths start from.
    pub fn dir(&self) -> Option<&Path> {
        self.file.as_ref()?.path.parent()
    }

    /// Checks that every rule that the file names exists. `complain` says why one does not.
    pub fn validate(&self, complain: impl Fn(&str) -> Option<String>) -> Result<(), String> {
        let lists = self
            .select
            .iter()
            .chain([&self.extend_select, &self.ignore])
            .chain(self.per_path_ignores.iter().map(|it| &it.rules));
        let mut names = lists.flatten().chain(self.levels.keys()).chain(self.plan_levels.keys());
        let fault = names.find_map(|name| {
            Some(at_line(self.file.as_ref()?, name.span().start, &complain(name.get_ref())?))
        });
        fault.map_or(Ok(()), Err)
    }

    fn matches(&self, pattern: &Pattern, path: &Path) -> bool {
        self.dir()
            .and_then(|dir| path.strip_prefix(dir).ok())
            .is_some_and(|path| pattern.0.is_match(path))
    }

    /// Whether a pattern matches the path or a directory above it.
    fn covers(&self, pattern: &Pattern, path: &Path) -> bool {
        path.ancestors().any(|path| self.matches(pattern, path))
    }

    pub fn has_excludes(&self) -> bool {
        !self.exclude.is_empty()
    }

    pub fn excludes(&self, path: &Path) -> bool {
        self.exclude.iter().any(|pattern| self.covers(pattern, path))
    }

    pub fn ignores(&self, rule: &str, path: &Path) -> bool {
        let names = |rules: &[RuleName]| {
            rules.iter().any(|name| name.get_ref() == rule || name.get_ref() == "all")
        };
        self.per_path_ignores.iter().any(|it| names(&it.rules) && self.covers(&it.path, path))
    }

    pub fn roots_at(&self, dir: &Path) -> Vec<&Root> {
        self.roots.iter().filter(|root| self.matches(&root.path, dir)).collect()
    }

    /// The paths under `roots` that match none of these directories.
    pub fn unmatched_roots<'s>(&'s self, dirs: &'s [PathBuf]) -> impl Iterator<Item = &'s str> {
        let unmatched =
            self.roots.iter().filter(|root| !dirs.iter().any(|dir| self.matches(&root.path, dir)));
        unmatched
            .map(|root| Some(root.path.0.glob().glob()).filter(|it| !it.is_empty()).unwrap_or("."))
    }

    pub fn links(&self) -> &[Link] {
        &self.links
    }

    /// The first entry that settles what a data source of a root reads.
    pub fn link(&self, reader: &Path, through: &str) -> Option<&Link> {
        self.links.iter().find(|link| link.through == through && self.matches(&link.reader, reader))
    }

    pub fn is_library(&self, dir: &Path) -> bool {
        self.libraries.iter().any(|pattern| self.matches(pattern, dir))
    }
}
