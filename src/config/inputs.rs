//! The values given to a root's variables, in Terraform's order of precedence.

use std::path::PathBuf;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Kind, Loader, Module};
use crate::files::relative;
use crate::gap::{Gap, GapKind};
use crate::level::Lifespan;
use crate::source::{Location, Name};
use crate::syntax::{Attribute, Expr};
use crate::words::few;

/// One `--var`, `TF_VAR_` variable or variables file.
#[derive(Clone, Debug)]
pub(crate) enum Assignment {
    Text { name: Name, text: String },
    File(PathBuf),
}

#[derive(Clone, Debug)]
pub(crate) enum Input {
    Expr(Expr),
    /// Whether this is a string or HCL depends on the variable's type.
    Text(String),
}

#[derive(Debug, Default)]
pub(crate) struct Inputs {
    pub values: FxHashMap<Name, Input>,
    /// Where those values are that come from a file.
    pub places: FxHashMap<Name, Location>,
    /// A root takes its defaults. A library's inputs stay symbolic, because defaults often switch
    /// its features off.
    pub use_defaults: bool,
    pub workspace: Option<String>,
    /// Of this run. One root may be both a preview and production.
    pub lifespan: Lifespan,
    /// The Terragrunt unit whose `inputs` set what `values` do not.
    pub unit: Option<PathBuf>,
    /// A variables file is unread, so no value is sure.
    pub is_doubtful: bool,
    pub unread: UnreadFiles,
    pub gaps: Vec<Gap>,
}

/// A root's variables files that no run of it uses.
#[derive(Clone, Debug, Default)]
pub(crate) struct UnreadFiles {
    /// Relative to the root, as the settings would name them.
    names: Vec<String>,
    variables: FxHashSet<Name>,
}

impl UnreadFiles {
    pub fn new(loader: &Loader, root: &Module, paths: &[PathBuf]) -> Self {
        let declared: Vec<&Name> = root.of_kind(Kind::Variable).map(|(_, it)| &it.name).collect();
        let mut unread = Self::default();
        for path in paths {
            let mut set = declared.clone();
            // A file that cannot be read may set any of them.
            if let Ok((_, parsed)) = loader.file(path, path)
                && parsed.error.is_none()
            {
                set.retain(|name| parsed.body.attribute(name).is_some());
            }
            if !set.is_empty() {
                unread.names.push(relative(path, &root.dir));
                unread.variables.extend(set.into_iter().cloned());
            }
        }
        unread
    }

    pub fn is_empty(&self) -> bool {
        self.names.is_empty()
    }

    pub fn sets(&self, variable: &str) -> bool {
        self.variables.contains(variable)
    }

    pub fn gap(&self) -> Gap {
        let message = format!(
            "the values in {} were not used; name each environment's files in `var-files` under \
             `[[roots]]` in .tfsnag.toml, or pass --var-file",
            few(self.names.clone())
        );
        Gap::new(GapKind::UnreadVariables, message)
    }
}

impl Inputs {
    /// `environment` ranks below the module's own variable files, and `explicit` above them.
    pub fn read(
        loader: &Loader,
        module: &Module,
        environment: &[Assignment],
        explicit: &[Assignment],
    ) -> Self {
        let mut inputs = Inputs::default();
        let automatic: Vec<Assignment> =
            module.variable_files.iter().cloned().map(Assignment::File).collect();
        for assignment in environment.iter().chain(&automatic).chain(explicit) {
            match assignment {
                Assignment::Text { name, text } => {
                    inputs.values.insert(name.clone(), Input::Text(text.clone()));
                    inputs.places.remove(name);
                }
                Assignment::File(path) => match loader.file(path, path) {
                    Ok((file, parsed)) => {
                        for Attribute { name, expr, span, .. } in &parsed.body.attributes {
                            inputs.values.insert(name.clone(), Input::Expr(expr.clone()));
                            inputs.places.insert(name.clone(), file.at(*span));
                        }
                        let errors = parsed.error.iter();
                        inputs.gaps.extend(errors.map(|error| {
                            Gap::new(GapKind::SyntaxError, &error.message).at(file.at(error.span))
                        }));
                    }
                    Err(gap) => inputs.gaps.push(gap),
                },
            }
        }
        inputs.is_doubtful = !inputs.gaps.is_empty();
        inputs
    }
}
