//! What has to be known of a unit before its module can be loaded.

use std::collections::BTreeSet;
use std::path::Path;

use super::{ConfigId, Declared};
use crate::config::{TERRAGRUNT_FILE, Terragrunt, UnitSource, without_credentials};
use crate::eval::{Evaluator, Value};
use crate::gap::{Gap, GapKind};
use crate::source::{Name, SourceFile, Span};

impl Evaluator<'_> {
    /// Describes the unit in `dir`, which the environment's inputs name.
    pub fn describe_unit(mut self, dir: &Path) -> Terragrunt {
        let mut unit = Terragrunt { dir: dir.to_owned(), ..Terragrunt::default() };
        if let Some(config) = self.unit_config() {
            unit.source = self.unit_source(config);
            unit.generated = self.generated_files(config);
            self.add_dependencies(config, &mut unit);
            self.add_variable_files(config, &mut unit);
            for layer in self.merged(config).into_iter().rev() {
                let inputs =
                    self.config(layer).parsed.body.attribute("inputs").map(|it| it.value_span);
                unit.inputs.extend(inputs.map(|span| self.place_in(layer, span)));
            }
            // Only for the files that these read, an edit of which reaches the unit.
            self.all_inputs(config);
            self.remote_state_of(config);
        } else if self.configs.gaps.is_empty() {
            let file = SourceFile::new(dir.join(TERRAGRUNT_FILE), "".into());
            let message = "this was not read: it leads to no file in the repository";
            let gap = Gap::new(GapKind::ModuleNotFound, message).at(file.at(Span::default()));
            self.configs.gaps.push(gap);
            unit.source = UnitSource::Unread;
        }
        unit.files = self.configs.files;
        unit.files.extend(unit.variable_files.iter().cloned());
        unit.files.sort();
        unit.files.dedup();
        unit.gaps = self.configs.gaps;
        unit.gaps.append(&mut self.gaps);
        unit
    }

    fn unit_source(&mut self, config: ConfigId) -> UnitSource {
        let blocks = self.merged_blocks(config, "terraform");
        let written = blocks
            .iter()
            .rev()
            .find_map(|declared| Some((declared.config, declared.block.body.attribute("source")?)));
        let Some((owner, attribute)) = written else {
            // An include that was not read may name one.
            let is_whole = self.includes(config).iter().all(|it| it.config.is_some());
            return if is_whole { UnitSource::Own } else { UnitSource::Unread };
        };
        let source = self.in_config(owner, &attribute.expr);
        let mut dirs = BTreeSet::new();
        for (_, choice) in source.choices() {
            dirs.extend(self.path_in(config, &choice));
        }
        // Among several directories, the defaults of the environment's variables decide.
        let dir = if dirs.len() == 1 { dirs.pop_first() } else { self.path_in(config, &source) };
        let gap = match (dir, source.as_str()) {
            (Some(dir), Some(_)) => return UnitSource::Local(dir),
            (Some(dir), None) => return UnitSource::Chosen(dir),
            (None, _) if matches!(source, Value::Null) => return UnitSource::Own,
            (None, Some(text)) if text.contains(':') || text.contains(".com/") => Gap::new(
                GapKind::ModuleNotDownloaded,
                format!("{} is not downloaded", without_credentials(text)),
            ),
            (None, Some(_)) => {
                Gap::new(GapKind::ModuleNotFound, "this source is no directory in the repository")
            }
            (None, None) => Gap::new(GapKind::ModuleNotFound, "the source of this unit is unknown"),
        };
        self.configs.gaps.push(gap.at(self.place_in(owner, attribute.span)));
        UnitSource::Unread
    }

    fn add_dependencies(&mut self, config: ConfigId, unit: &mut Terragrunt) {
        let mut paths = Vec::new();
        let blocks = self.merged_blocks(config, "dependency");
        let names: BTreeSet<&Name> = blocks.iter().flat_map(|it| &it.block.labels).collect();
        for name in names {
            let blocks = self.dependency_blocks(config, name);
            if self.last_setting(&blocks, "enabled").to_bool() != Some(false) {
                paths.push(self.last_setting(&blocks, "config_path"));
            }
        }
        for declared in self.merged_blocks(config, "dependencies") {
            paths.push(self.setting(&declared, "paths"));
        }
        unit.has_unknown_dependencies = self.includes(config).iter().any(|it| it.config.is_none());
        for (_, path) in paths.iter().flat_map(Value::leaves) {
            match self.path_in(config, &path) {
                Some(dir) => unit.dependencies.push(dir),
                None => unit.has_unknown_dependencies = true,
            }
        }
        unit.dependencies.sort();
        unit.dependencies.dedup();
    }

    /// What `extra_arguments` passes outranks the inputs.
    fn add_variable_files(&mut self, config: ConfigId, unit: &mut Terragrunt) {
        for terraform in self.merged_blocks(config, "terraform") {
            for block in terraform.block.body.blocks("extra_arguments") {
                let extra = Declared { config: terraform.config, block: block.clone() };
                let mut files = Vec::new();
                for (_, argument) in self.setting(&extra, "arguments").leaves() {
                    let start = argument.parts()[0].as_str().unwrap_or_default();
                    match start.strip_prefix("-var-file=") {
                        Some(path) if argument.is_known() => files.push(Value::string(path)),
                        _ => unit.has_unknown_variables |= start.starts_with("-var"),
                    }
                }
                files.push(self.setting(&extra, "required_var_files"));
                let required = Value::list(files).leaves();
                let optional = self.setting(&extra, "optional_var_files").leaves();
                for (position, (guard, file)) in required.iter().chain(&optional).enumerate() {
                    let may_be_missing = position >= required.len() && file.is_known();
                    match self.path_in(config, file) {
                        Some(path) if guard.is_sure() && file.is_known() => {
                            unit.variable_files.push(path);
                        }
                        None if may_be_missing || matches!(file, Value::Null) => {}
                        _ => unit.has_unknown_variables = true,
                    }
                }
            }
        }
    }
}
