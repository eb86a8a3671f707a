//! The functions that read files. The checked code may be a stranger's, so they see nothing
//! outside the repository.

use std::io;
use std::path::{Path, PathBuf};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::frame::Frame;
use super::{Evaluator, Value, functions};
use crate::files::normalize;
use crate::syntax;

/// Each is the hash of that name without `file`, of the content of a file.
const HASHES: [&str; 6] =
    ["filebase64sha256", "filebase64sha512", "filemd5", "filesha1", "filesha256", "filesha512"];

/// The others that read a file. A template that is given as a string may call one of them.
const READERS: [&str; 5] = ["file", "filebase64", "fileexists", "templatefile", "templatestring"];

/// Whether source text may call a function that reads a file.
pub(crate) fn reads_files(text: &str) -> bool {
    let is_called = |name: &&str| {
        let mut places = memchr::memmem::find_iter(text.as_bytes(), name);
        places.any(|at| text[at + name.len()..].trim_start().starts_with('('))
    };
    READERS.iter().chain(&HASHES).any(is_called)
}

pub(super) fn is_file_function(name: &str) -> bool {
    name == "abspath" || READERS.contains(&name) || HASHES.contains(&name)
}

/// A function's package is large, is built anew each time, and is no text.
fn is_archive(path: &Path) -> bool {
    path.extension()
        .is_some_and(|it| ["gz", "jar", "tar", "tgz", "zip"].iter().any(|end| it == *end))
}

impl Evaluator<'_> {
    pub(super) fn file_function(&mut self, name: &str, arguments: &[Value], scope: usize) -> Value {
        let Some(first) = arguments.first().and_then(Value::as_str) else {
            return Value::call(name, arguments.to_vec());
        };
        let path = self.tree.units[0].module.dir.join(first);
        if HASHES.contains(&name) && is_archive(&path) {
            return Value::call(name, arguments.to_vec());
        }
        if !matches!(name, "abspath" | "templatestring") {
            self.files_asked_for.insert(path.clone());
        }
        let text = || self.file_text(&path).ok();
        // Parsing and opening cost far more than a step does.
        let (result, cost) = match (name, arguments) {
            ("abspath", _) => (Some(Value::string(normalize(&path).to_string_lossy())), 0),
            ("fileexists", _) => match self.confined(&path) {
                Err(error) if error.kind() != io::ErrorKind::NotFound => (None, 200),
                found => (Some(Value::Bool(found.is_ok())), 200),
            },
            ("file", _) => (text().map(Value::string), 200),
            ("filebase64", _) => {
                (text().map(|text| Value::string(BASE64_STANDARD.encode(text))), 200)
            }
            ("templatefile", [_, variables]) => {
                (text().and_then(|text| self.render(&text, variables, scope)), 200)
            }
            ("templatestring", [_, variables]) => (self.render(first, variables, scope), 0),
            _ if HASHES.contains(&name) => {
                // Bytes that are no text were replaced in reading, so the hash would be wrong.
                let text = text().filter(|text| !text.contains(char::REPLACEMENT_CHARACTER));
                let hash = match text {
                    Some(text) => functions::call(&name["file".len()..], &[Value::string(text)]),
                    None => Value::call(name, arguments.to_vec()),
                };
                (Some(hash), 200)
            }
            _ => (None, 0),
        };
        self.spend(cost);
        result.unwrap_or_else(|| self.unread(&format!("a file that {name}() could not read")))
    }

    pub fn file_text(&self, path: &Path) -> io::Result<String> {
        self.environment.loader.files().read(&self.confined(path)?)
    }

    pub(super) fn confined(&self, path: &Path) -> io::Result<PathBuf> {
        let inside = |path: PathBuf| {
            if path.starts_with(self.environment.boundary) {
                Ok(path)
            } else {
                Err(io::ErrorKind::PermissionDenied.into())
            }
        };
        // The first test keeps even the existence of an outside file unknown; the second, links.
        inside(normalize(path))?;
        inside(self.environment.loader.files().resolve(path)?)
    }

    fn render(&mut self, text: &str, variables: &Value, scope: usize) -> Option<Value> {
        let template = self.spend(text.len() / 4).then(|| syntax::parse_template(text))??;
        let bindings =
            variables.as_map()?.iter().map(|(name, value)| ((**name).into(), value.clone()));
        Some(Frame::new(scope).with(bindings, |frame| self.eval(&template, frame)))
    }
}
