//! The standard streams and the working directory.

use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};

use clap::ColorChoice;

use crate::files::relative;
use crate::words::printable;

pub(super) struct Terminal {
    pub cwd: PathBuf,
    color: ColorChoice,
}

impl Terminal {
    pub fn new(color: ColorChoice) -> Result<Self, String> {
        let cwd = dunce::canonicalize(".")
            .map_err(|error| format!("cannot find the working directory: {error}"))?;
        Ok(Self { cwd, color })
    }

    pub fn has_color(&self, stream: &impl IsTerminal) -> bool {
        let variable = |name| std::env::var_os(name).unwrap_or_default();
        match self.color {
            ColorChoice::Auto => {
                stream.is_terminal()
                    && variable("NO_COLOR").is_empty()
                    && variable("TERM") != "dumb"
            }
            choice => choice == ColorChoice::Always,
        }
    }

    /// A reader that has seen enough, as `head` has, is no error.
    pub fn print(&self, text: &str) -> Result<(), String> {
        let mut stdout = io::stdout().lock();
        match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
                Err(format!("cannot write to standard output: {error}"))
            }
            _ => Ok(()),
        }
    }

    /// The absolute path of something that must exist.
    pub fn resolve(&self, path: &Path) -> Result<PathBuf, String> {
        dunce::canonicalize(path)
            .map_err(|error| format!("cannot read {}: {error}", path.display()))
    }

    pub fn name(&self, path: &Path) -> String {
        if path == Path::new("-") {
            "<stdin>".to_owned()
        } else {
            relative(&self.cwd.join(path), &self.cwd)
        }
    }
}

/// Writes one line to standard error.
pub(super) fn say(line: &str) {
    show(&(printable(line) + "\n"));
}

/// Writes text that is already safe to standard error. If that fails, there is nobody to tell.
pub(super) fn show(text: &str) {
    let _ = io::stderr().write_all(text.as_bytes());
}
