//! Lists the catalog files and module outlines, so that adding one needs no change to the code.
//! TOML is embedded as JSON, which takes a tenth of the time to read. Each type is embedded on its
//! own, so that a run reads only those that it meets.

use std::collections::BTreeMap;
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

fn table(path: &Path) -> Result<toml::Table, Box<dyn Error>> {
    let text = fs::read_to_string(path)?;
    Ok(text.parse().map_err(|error| format!("{}: {error}", path.display()))?)
}

fn content(path: &Path) -> Result<String, Box<dyn Error>> {
    if path.extension().is_some_and(|it| it == "tf") {
        return Ok(fs::read_to_string(path)?);
    }
    Ok(serde_json::to_string(&table(path)?)?)
}

/// Writes `TYPES`, sorted by name with a row for each alias, and `CATALOG` with all else.
fn write_catalog(folder: &Path, code: &mut String) -> Result<(), Box<dyn Error>> {
    let mut rows = BTreeMap::new();
    code.push_str("pub(super) static CATALOG: &[(&str, &str)] = &[\n");
    for path in files(folder)? {
        let mut file = table(&path)?;
        let types = file.remove("types");
        for (name, entry) in types.iter().filter_map(toml::Value::as_table).flatten() {
            let kind = entry.get("kind").and_then(toml::Value::as_str);
            let json = serde_json::to_string(entry)?;
            let aliases = entry.get("aliases").and_then(toml::Value::as_array);
            let aliases = aliases.into_iter().flatten().filter_map(toml::Value::as_str);
            for name in aliases.chain([name.as_str()]) {
                let row = format!("TypeRow {{ name: {name:?}, kind: {kind:?}, json: {json:?} }}");
                if rows.insert(name.to_owned(), row).is_some() {
                    return Err(
                        format!("{}: {name} is in the catalog twice", path.display()).into()
                    );
                }
            }
        }
        // Most files have nothing left but their version.
        if file.keys().any(|key| key != "version") {
            let name = path.strip_prefix(folder)?;
            writeln!(code, "    ({name:?}, {:?}),", serde_json::to_string(&file)?)?;
        }
    }
    writeln!(code, "];\npub(super) const TYPE_COUNT: usize = {};", rows.len())?;
    code.push_str("pub(super) static TYPES: [TypeRow; TYPE_COUNT] = [\n");
    for row in rows.values() {
        writeln!(code, "    {row},")?;
    }
    code.push_str("];\n");
    Ok(())
}

fn write_outlines(folder: &Path, code: &mut String) -> Result<(), Box<dyn Error>> {
    code.push_str("pub(super) static OUTLINES: &[(&str, &str)] = &[\n");
    for path in files(folder)? {
        let name = path.strip_prefix(folder)?.to_string_lossy().replace('\\', "/");
        writeln!(code, "    ({name:?}, {:?}),", content(&path)?)?;
    }
    code.push_str("];\n");
    Ok(())
}

fn main() -> Result<(), Box<dyn Error>> {
    let rules = Path::new(&env::var("CARGO_MANIFEST_DIR")?).join("rules");
    let mut code = format!(
        "pub(super) static POLICIES: &str = {:?};\n",
        content(&rules.join("managed-policies.toml"))?
    );
    for input in ["managed-policies.toml", "catalog", "modules"] {
        println!("cargo::rerun-if-changed=rules/{input}");
    }
    write_catalog(&rules.join("catalog"), &mut code)?;
    write_outlines(&rules.join("modules"), &mut code)?;
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("bundled.rs"), code)?)
}
