use std::fs;
use std::path::Path;

use walkdir::WalkDir;

use super::Given;
use crate::eval::{Evaluator, Value};
use crate::testing::{MemoryFiles, ROOT};

/// Calls `run` with an evaluator of the unit in a directory.
fn in_unit<T>(files: &MemoryFiles, unit: &str, run: impl FnOnce(&mut Evaluator) -> T) -> T {
    files.with(|analysis| {
        let module = analysis.loader.module(&Path::new(ROOT).join(unit)).unwrap();
        let inputs = analysis.inputs(&module).remove(0);
        let tree = analysis.tree(module, None);
        run(&mut Evaluator::new(&tree, analysis.environment(&inputs)))
    })
}

#[test]
fn inputs_are_those_that_terragrunt_renders() {
    let top = Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/terragrunt");
    let mut files = MemoryFiles::default();
    for entry in WalkDir::new(&top).into_iter().map(Result::unwrap) {
        if entry.file_type().is_file() {
            let path = Path::new(ROOT).join(entry.path().strip_prefix(&top).unwrap());
            files.0.insert(path, fs::read_to_string(entry.path()).unwrap());
        }
    }
    let recorded: Vec<_> = files.0.iter().filter(|(it, _)| it.ends_with("inputs.json")).collect();
    assert_eq!(recorded.len(), 5);
    for (path, text) in recorded {
        let real = Value::from(&serde_json::from_str::<serde_json::Value>(text).unwrap());
        let ours = in_unit(&files, path.parent().unwrap().to_str().unwrap(), |evaluator| {
            let unit = evaluator.unit_config().unwrap();
            evaluator.all_inputs(unit)
        });
        assert!(ours.same(&real), "{}: {ours:?}", path.display());
    }
}

#[test]
fn what_only_a_run_would_give_is_unknown_and_spoils_nothing_else() {
    let files = MemoryFiles::split(
        r#"
#- root.hcl
locals { made = jsondecode(run_cmd("./make-inputs")) }
inputs = merge(local.made, { after = "merged" })
#- app/main.tf
output "o" { value = 1 }
#- app/terragrunt.hcl
include { path = find_in_parent_folders("root.hcl") }
dependency "net" {
  config_path  = "../net"
  mock_outputs = { id = "subnet-0" }
}
inputs = {
  plain   = "known"
  mocked  = dependency.net.outputs.id
  home    = get_env("HOME", "default")
  account = get_aws_account_id()
  outside = file("/etc/hostname")
}
"#,
    );
    in_unit(&files, "app", |evaluator| {
        let mut known = |name| match evaluator.unit_input(name) {
            Given::Value(value) => value.as_str().map(str::to_owned),
            Given::Unknown => None,
            Given::Nothing => panic!("{name} was taken to be unset"),
        };
        assert_eq!(known("plain").as_deref(), Some("known"));
        assert_eq!(known("after").as_deref(), Some("merged"));
        for name in ["mocked", "home", "account", "outside", "perhaps_made"] {
            assert_eq!(known(name), None, "{name}");
        }
    });
}
