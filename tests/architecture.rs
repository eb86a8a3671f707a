//! Imports run one way, and only the outer layers reach the machine.

use std::fs;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

/// A module may import those that come before it.
const ORDER: &[&str] = &[
    "limits",
    "words",
    "files",
    "source",
    "level",
    "version",
    "address",
    "log",
    "gap",
    "syntax",
    "catalog",
    "settings",
    "config",
    "graph",
    "eval",
    "links",
    "plan",
    "model",
    "edit",
    "finding",
    "rules",
    "placing",
    "wording",
    "analysis",
    "fix",
    "workspace",
    "wrapper",
    "live",
    "diagnosis",
    "report",
    "lsp",
];

/// The code of a module, without its tests.
fn code(module: &str) -> Vec<(PathBuf, String)> {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("src").join(module);
    let top = if source.is_dir() { source } else { source.with_extension("rs") };
    let mut files = Vec::new();
    for entry in WalkDir::new(top) {
        let path = entry.unwrap().into_path();
        if path.is_dir() || path.ends_with("tests.rs") || path.parent().unwrap().ends_with("tests")
        {
            continue;
        }
        let text = fs::read_to_string(&path).unwrap();
        let lines = text.split("#[cfg(test)]\nmod tests").next().unwrap().lines();
        let code: Vec<&str> = lines.filter(|line| !line.trim_start().starts_with("//")).collect();
        files.push((path, code.join("\n")));
    }
    files
}

fn imports(text: &str) -> impl Iterator<Item = &str> {
    text.split("crate::")
        .skip(1)
        .map(|rest| rest.split(|it: char| !it.is_ascii_lowercase()).next().unwrap())
}

#[test]
fn imports_run_downward_only() {
    for (rank, module) in ORDER.iter().enumerate() {
        for (path, text) in code(module) {
            imports(&text).for_each(|import| {
                assert!(ORDER[..=rank].contains(&import), "{} imports {import}", path.display())
            });
        }
    }
}

#[test]
fn rules_see_only_the_model_and_name_no_resource_type() {
    for (path, text) in code("rules") {
        imports(&text).for_each(|import| {
            assert!(
                ["model", "finding", "catalog", "level", "rules", "words"].contains(&import),
                "{} imports {import}",
                path.display()
            )
        });
        assert!(!text.contains("\"aws_"), "{}", path.display());
    }
}

#[test]
fn the_core_touches_no_disk_and_no_environment() {
    for (path, text) in
        ORDER.iter().take_while(|module| **module != "workspace").flat_map(|module| code(module))
    {
        assert!(
            !["std::fs", "std::env", "std::process", "std::net::Tcp", ".exists()", ".is_dir()"]
                .iter()
                .any(|word| text.contains(word)),
            "{}",
            path.display()
        );
    }
}
