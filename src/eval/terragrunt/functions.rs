//! Terragrunt's own functions. Those that run something or ask AWS, such as `run_cmd`,
//! `sops_decrypt_file` and `get_aws_account_id`, are left out, and so give unknown values.

use std::path::{Path, PathBuf};

use super::ConfigId;
use crate::config::TERRAGRUNT_FILE;
use crate::eval::frame::Frame;
use crate::eval::{Evaluator, Value, functions};
use crate::files::{normalize, relative};

impl Evaluator<'_> {
    /// `None` for a function that Terragrunt takes from Terraform unchanged.
    pub(in crate::eval) fn config_function(
        &mut self,
        config: ConfigId,
        name: &str,
        arguments: &[Value],
    ) -> Option<Value> {
        let (dir, top) = (self.config(config).dir.clone(), self.environment.boundary);
        let label = arguments.first().and_then(Value::as_str);
        Some(match name {
            "get_terragrunt_dir" => path_value(&dir),
            "get_original_terragrunt_dir" => path_value(self.environment.inputs.unit.as_ref()?),
            "get_parent_terragrunt_dir" => path_value(&self.include_dir(config, label)?),
            "path_relative_to_include" => {
                Value::string(relative(&dir, &self.include_dir(config, label)?))
            }
            "path_relative_from_include" => {
                Value::string(relative(&self.include_dir(config, label)?, &dir))
            }
            "get_repo_root" => path_value(top),
            "get_path_from_repo_root" => Value::string(relative(&dir, top)),
            "get_path_to_repo_root" => Value::string(relative(top, &dir)),
            // The environment may hold secrets, and is rarely that of the apply.
            "get_env" => {
                Value::input(&format!("get_env(\"{}\")", label?), arguments.get(1).cloned())
            }
            "find_in_parent_folders"
            | "read_terragrunt_config"
            | "read_tfvars_file"
            | "file"
            | "fileexists"
            | "filebase64"
            | "templatefile"
            | "abspath" => Value::for_combinations(arguments, |arguments| {
                self.path_function(config, name, arguments)
            }),
            _ => return None,
        })
    }

    /// The directory of the include that is meant: in an included file, that file's own.
    fn include_dir(&mut self, config: ConfigId, label: Option<&str>) -> Option<PathBuf> {
        let own = self.config(config);
        let included = match (own.includer, &*self.includes(config)) {
            (Some(_), _) => config,
            (None, []) => return Some(own.dir.clone()),
            (None, [only]) => only.config?,
            (None, all) => all.iter().find(|it| Some(it.label.as_str()) == label)?.config?,
        };
        Some(self.config(included).file.path.parent()?.to_owned())
    }

    fn path_function(&mut self, config: ConfigId, name: &str, arguments: &[Value]) -> Value {
        let own = self.config(config);
        let path = match arguments.first() {
            None if name == "find_in_parent_folders" => TERRAGRUNT_FILE,
            Some(Value::String(path)) => path,
            _ => return Value::call(name, arguments.to_vec()),
        };
        let fallback = || arguments.get(1).cloned().unwrap_or(Value::Invalid);
        // Opening a file costs far more than a step does.
        if !self.spend(200) {
            return self.unread("a value past a limit");
        }
        match name {
            "find_in_parent_folders" => {
                let top = self.environment.boundary;
                let parents = own.dir.ancestors().skip(1).take_while(|dir| dir.starts_with(top));
                let mut candidates = parents.map(|dir| normalize(&dir.join(path)));
                let found = candidates.find(|candidate| self.confined(candidate).is_ok());
                found.map_or_else(fallback, |found| path_value(&found))
            }
            "read_terragrunt_config" => match self.open_config(&own.dir.join(path), None) {
                Some(other) => self.whole_config(other),
                None => fallback(),
            },
            "read_tfvars_file" => self.tfvars_as_json(&own.dir.join(path)),
            // Terraform's own functions start from the file that calls them, even an included one.
            _ => {
                let path = normalize(&own.file.path.parent().unwrap_or(&own.dir).join(path));
                let mut arguments = arguments.to_vec();
                arguments[0] = path_value(&path);
                self.configs.files.push(path);
                self.file_function(name, &arguments, 0)
            }
        }
    }

    fn tfvars_as_json(&mut self, path: &Path) -> Value {
        let parsed = self.parse_data(path).filter(|(_, parsed)| parsed.error.is_none());
        // Such a file often holds secrets, and is written only where Terragrunt runs.
        let Some((_, parsed)) = parsed else {
            let name = relative(path, self.environment.boundary);
            return Value::call("read_tfvars_file", [Value::string(name)]);
        };
        let mut values = Vec::new();
        for attribute in &parsed.body.attributes {
            let value = self.eval(&attribute.expr, &mut Frame::new(0));
            values.push((attribute.name.as_str().into(), value));
        }
        functions::call("jsonencode", &[Value::map(values)])
    }
}

fn path_value(path: &Path) -> Value {
    Value::string(path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/"))
}
