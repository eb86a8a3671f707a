//! Lists the catalog files and module outlines, so that adding one needs no change to the code.
//! TOML is embedded as JSON, which takes a tenth of the time to read at each start.

use std::error::Error;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{env, fs};

use walkdir::WalkDir;

/// The TOML and Terraform files under a folder, sorted.
fn files(folder: &Path) -> Result<Vec<PathBuf>, walkdir::Error> {
    let mut found = Vec::new();
    for entry in WalkDir::new(folder).sort_by_file_name() {
        let path = entry?.into_path();
        if path.extension().is_some_and(|it| it == "toml" || it == "tf") {
            found.push(path);
        }
    }
    Ok(found)
}

fn content(path: &Path) -> Result<String, Box<dyn Error>> {
    let text = fs::read_to_string(path)?;
    if path.extension().is_some_and(|it| it == "tf") {
        return Ok(text);
    }
    let table: toml::Table =
        text.parse().map_err(|error| format!("{}: {error}", path.display()))?;
    Ok(serde_json::to_string(&table)?)
}

fn main() -> Result<(), Box<dyn Error>> {
    let rules = Path::new(&env::var("CARGO_MANIFEST_DIR")?).join("rules");
    let mut code = format!(
        "pub(super) static POLICIES: &str = {:?};\n",
        content(&rules.join("managed-policies.toml"))?
    );
    println!("cargo::rerun-if-changed=rules/managed-policies.toml");
    for (constant, folder) in [("CATALOG", "catalog"), ("OUTLINES", "modules")] {
        println!("cargo::rerun-if-changed=rules/{folder}");
        writeln!(code, "pub(super) static {constant}: &[(&str, &str)] = &[")?;
        for path in files(&rules.join(folder))? {
            let name = path.strip_prefix(rules.join(folder))?.to_string_lossy().replace('\\', "/");
            writeln!(code, "    ({name:?}, {:?}),", content(&path)?)?;
        }
        code.push_str("];\n");
    }
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("bundled.rs"), code)?)
}
