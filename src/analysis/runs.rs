//! The ways in which a root is run: with which variables files, and in which workspace.

use std::path::{Path, PathBuf};

use super::{Analysis, unit_at};
use crate::config::{Assignment, Inputs, Kind, Module, UnreadFiles};
use crate::files::normalize;
use crate::gap::{Gap, GapKind};
use crate::level::Lifespan;

/// One way in which Terraform is run in a directory.
struct Run<'a> {
    var_files: Vec<PathBuf>,
    workspace: Option<&'a str>,
    lifespan: Lifespan,
}

impl Analysis<'_> {
    /// One set of inputs for each way in which a root is run. There is at least one.
    pub fn inputs(&self, module: &Module) -> Vec<Inputs> {
        let unit = unit_at(self.loader, self.project, module.root_dir());
        let composed = unit.as_ref().map(|unit| self.loader.unit_module(unit));
        let module = composed.as_deref().unwrap_or(module);
        let mut runs = self.stated_runs(module);
        let use_defaults = !runs.is_empty()
            || (module.looks_like_root() && !self.project.settings.is_library(&module.dir));
        if runs.is_empty() {
            runs.push(Run { var_files: Vec::new(), workspace: None, lifespan: Lifespan::Lasting });
        }
        for run in &mut runs {
            run.var_files.splice(..0, unit.iter().flat_map(|unit| unit.variable_files.clone()));
        }
        // A library's inputs stay unknown, and so stand for the values in any file.
        let unread = if use_defaults { self.unread_paths(module, &runs) } else { Vec::new() };
        let unread = UnreadFiles::new(self.loader, module, &unread);
        let invocation = self.invocation;
        let read = |run: Run| {
            let files = run.var_files.into_iter().map(Assignment::File);
            let explicit: Vec<Assignment> = files.chain(invocation.explicit.clone()).collect();
            Inputs {
                use_defaults,
                workspace: invocation.workspace.as_deref().or(run.workspace).map(str::to_owned),
                lifespan: run.lifespan.max(self.selection.lifespan),
                unread: unread.clone(),
                unit: unit.as_ref().map(|unit| unit.dir.clone()),
                ..Inputs::read(self.loader, module, &invocation.environment, &explicit)
            }
        };
        runs.into_iter().map(read).collect()
    }

    /// Of a root whose run is not known, as for a plan. It is disposable only if every run is.
    pub fn lifespan(&self, root: &Path) -> Lifespan {
        let stated = self.project.settings.roots_at(root);
        let stated = stated.iter().map(|it| Lifespan::from_flag(it.disposable)).min();
        stated.unwrap_or_default().max(self.selection.lifespan)
    }

    /// The inputs before and after an edit, for each way in which a root is run. A variables file
    /// that no run uses is taken for an environment of its own, since its defaults may be nobody's.
    pub(super) fn inputs_of_edit(
        &self,
        base: &Analysis,
        old_root: &Module,
        root: &Module,
    ) -> Vec<[Inputs; 2]> {
        let mut invocation = self.invocation.clone();
        if root.looks_like_root() && !self.project.settings.is_library(&root.dir) {
            let unread = self.unread_paths(root, &self.stated_runs(root)).into_iter();
            // One that sets no variable of this root is for a backend, or for some other root.
            let sets_variable = |file: &PathBuf| {
                !UnreadFiles::new(self.loader, root, std::slice::from_ref(file)).is_empty()
            };
            invocation.named_variable_files.extend(unread.filter(sets_variable));
        }
        let [old, new] = [(base, old_root), (self, root)]
            .map(|(side, root)| Analysis { invocation: &invocation, ..*side }.inputs(root));
        let mut pairs = Vec::new();
        for (old, new) in old.into_iter().zip(new) {
            // An environment whose file is new has nothing applied.
            if !old.gaps.iter().any(|gap| is_missing(base, gap)) {
                pairs.push([Inputs { use_defaults: new.use_defaults, ..old }, new]);
            }
        }
        pairs
    }

    /// The runs in the settings, and one for each other variables file that was named as a path.
    fn stated_runs(&self, module: &Module) -> Vec<Run<'_>> {
        let mut runs = Vec::new();
        for root in self.project.settings.roots_at(module.root_dir()) {
            let var_files =
                root.var_files.iter().map(|file| module.root_dir().join(file)).collect();
            let lifespan = Lifespan::from_flag(root.disposable);
            runs.push(Run { var_files, workspace: root.workspace.as_deref(), lifespan });
        }
        for file in &self.invocation.named_variable_files {
            if self.belongs_to(file, module) && !self.is_used(file, module, &runs) {
                runs.push(Run {
                    var_files: vec![file.clone()],
                    workspace: None,
                    lifespan: Lifespan::Lasting,
                });
            }
        }
        runs
    }

    /// A gap for each `--var` that none of the roots declares. Terraform would refuse it, and
    /// the variable that was meant keeps its default.
    pub fn undeclared_variables(&self, roots: &[PathBuf]) -> Vec<Gap> {
        let declares = |root: &PathBuf, name: &str| {
            let module = match unit_at(self.loader, self.project, root) {
                Some(unit) => Some(self.loader.unit_module(&unit)),
                None => self.loader.module(root).ok(),
            };
            module.is_some_and(|module| module.find(Kind::Variable, "", name).is_some())
        };
        let mut gaps = Vec::new();
        for given in &self.invocation.explicit {
            if let Assignment::Text { name, .. } = given
                && !roots.iter().any(|root| declares(root, name))
            {
                let message =
                    format!("--var sets `{name}`, which no root that was checked declares");
                gaps.push(Gap::new(GapKind::UndeclaredReference, message));
            }
        }
        gaps
    }

    /// A variables file belongs to the nearest module at or above it.
    fn belongs_to(&self, file: &Path, module: &Module) -> bool {
        let mut between = file.ancestors().skip(1).take_while(|dir| *dir != module.root_dir());
        file.starts_with(module.root_dir())
            && !between.any(|dir| self.loader.module(dir).is_ok_and(|it| !it.files.is_empty()))
    }

    fn is_used(&self, file: &Path, module: &Module, runs: &[Run]) -> bool {
        // The base lacks a new file, and two of those are still two runs.
        let real =
            |path: &Path| self.loader.files().resolve(path).unwrap_or_else(|_| normalize(path));
        let file = real(file);
        let used = runs.iter().flat_map(|run| &run.var_files).chain(&module.variable_files);
        let of_unit = module.terragrunt.iter().flat_map(|unit| &unit.files);
        used.chain(of_unit).any(|other| real(other) == file)
    }

    fn unread_paths(&self, module: &Module, runs: &[Run]) -> Vec<PathBuf> {
        // With `--var-file` the user has chosen one environment.
        if self.invocation.explicit.iter().any(|given| matches!(given, Assignment::File(_))) {
            return Vec::new();
        }
        let mut files = self.loader.optional_variable_files(module);
        if module.dir.parent().is_some_and(|parent| parent.starts_with(&self.project.base)) {
            files.extend(self.loader.neighbouring_variable_files(module));
        }
        files.retain(|file| {
            !is_sample(file)
                && !self.project.settings.excludes(file)
                && !self.is_used(file, module, runs)
        });
        files
    }
}

/// Whether a gap is about a file that is not there.
fn is_missing(analysis: &Analysis, gap: &Gap) -> bool {
    gap.location.as_ref().is_some_and(|it| analysis.loader.files().resolve(&it.file.path).is_err())
}

/// A file such as `sample.tfvars` shows what to set, and is no environment.
fn is_sample(file: &Path) -> bool {
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    name.split(['.', '-', '_']).any(|word| matches!(word, "sample" | "example" | "template"))
}
