//! What a Terragrunt unit adds to the module that it runs. `eval` works this out from
//! `terragrunt.hcl`; here it is plain data.

use std::path::PathBuf;

use crate::gap::Gap;

/// The file that makes a directory a unit.
pub(crate) const TERRAGRUNT_FILE: &str = "terragrunt.hcl";

#[derive(Debug, Default)]
pub(crate) struct Terragrunt {
    /// The unit's directory, by which reports name the root.
    pub dir: PathBuf,
    pub source: UnitSource,
    pub generated: Vec<Generated>,
    /// The units that `run --all` orders this one after.
    pub dependencies: Vec<PathBuf>,
    /// Some dependency's path is unknown, so there may be more.
    pub has_unknown_dependencies: bool,
    /// The variables files that `extra_arguments` passes.
    pub variable_files: Vec<PathBuf>,
    /// `extra_arguments` sets variables in a way that was not followed.
    pub has_unknown_variables: bool,
    /// Every file that was read for it, its own included.
    pub files: Vec<PathBuf>,
    pub gaps: Vec<Gap>,
}

/// Where a unit's module is.
#[derive(Debug, Default, PartialEq)]
pub(crate) enum UnitSource {
    /// In the unit's own directory.
    #[default]
    Own,
    Local(PathBuf),
    /// The one local directory among the sources that the environment chooses from.
    Chosen(PathBuf),
    /// Remote or unknown. A gap says which.
    Unread,
}

impl UnitSource {
    pub fn dir(&self) -> Option<&PathBuf> {
        match self {
            Self::Local(dir) | Self::Chosen(dir) => Some(dir),
            Self::Own | Self::Unread => None,
        }
    }
}

/// A file that a `generate` block writes beside the module's.
#[derive(Debug)]
pub(crate) struct Generated {
    pub name: String,
    pub text: String,
    /// Whether it takes the place of a file of the same name, rather than giving way to it.
    pub overwrites: bool,
}

/// Whether Terragrunt may read a file of this name as configuration.
pub(crate) fn is_hcl(name: &str) -> bool {
    name.ends_with(".hcl")
}
