//! Asks the `git` program for commits and objects.
//!
//! Only commands that read are run, and none that looks at the working tree's content, so no
//! filter, hook or monitor of the repository's configuration runs, and nothing is written.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Output, Stdio};

use sha1::Sha1;
use sha2::{Digest, Sha256};

use super::repository_of;
use crate::limits;

/// The working tree of a repository.
#[derive(Clone, Debug)]
pub(super) struct Repository {
    pub top: PathBuf,
}

impl Repository {
    pub fn around(dir: &Path) -> Option<Self> {
        Some(Self { top: repository_of(dir)?.to_owned() })
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut git = Command::new("git");
        git.current_dir(&self.top)
            // A partial clone would otherwise fetch, and store, the objects that it lacks.
            .args(["-c", "core.fsmonitor=false", "-c", "protocol.allow=never"])
            .env("GIT_NO_LAZY_FETCH", "1")
            .env("GIT_OPTIONAL_LOCKS", "0")
            .args(arguments)
            .stdin(Stdio::null());
        // A hook is given these for its own repository, which a submodule is not.
        for name in ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR"] {
            git.env_remove(name);
        }
        // A `.git` that is broken must not stand for some repository further up.
        if let Some(parent) = self.top.parent() {
            git.env("GIT_CEILING_DIRECTORIES", parent);
        }
        git
    }

    fn run(&self, arguments: &[&str]) -> Result<Output, String> {
        self.command(arguments).output().map_err(cannot_run)
    }

    /// The line that a command prints, if it succeeds.
    pub fn ask(&self, arguments: &[&str]) -> Option<String> {
        let output = self.run(arguments).ok().filter(|output| output.status.success())?;
        Some(String::from_utf8_lossy(&output.stdout).trim().to_owned())
    }

    /// Why git will not work here, as when the repository is another user's.
    pub fn complaint(&self) -> Option<String> {
        let output = self.run(&["rev-parse", "--git-dir"]).ok()?;
        let words = String::from_utf8_lossy(&output.stderr);
        (!output.status.success()).then(|| words.split_whitespace().collect::<Vec<_>>().join(" "))
    }

    pub fn is_ignored(&self, path: &Path) -> bool {
        let mut git = self.command(&["check-ignore", "--quiet", "--"]);
        git.arg(path).stderr(Stdio::null()).status().is_ok_and(|status| status.success())
    }

    pub fn objects(&self) -> Result<Objects, String> {
        let mut git = self.command(&["cat-file", "--batch"]);
        git.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut process = git.spawn().map_err(cannot_run)?;
        let answers = process.stdout.take().ok_or("git has no output")?;
        Ok(Objects { process, answers: BufReader::new(answers) })
    }
}

/// The paths in a listing that git has written with `-z`.
pub(super) fn paths_in(listing: &str, top: &Path) -> Vec<PathBuf> {
    // Git writes `/` on every system, and a walk of the disk does not.
    let in_top = |name: &str| top.join(name.split('/').collect::<PathBuf>());
    listing.split_terminator('\0').map(in_top).collect()
}

fn cannot_run(error: io::Error) -> String {
    format!("cannot run git, which --base needs: {error}")
}

pub(super) struct Object {
    /// In hexadecimal.
    pub id: String,
    pub content: Vec<u8>,
}

/// Whether a blob has this content. Its id is a hash of that, by SHA-1 or by SHA-256:
/// <https://git-scm.com/docs/hash-function-transition#_object_names>.
pub(super) fn is_blob_of(id: &str, content: &[u8]) -> bool {
    fn id_of<Hash: Digest>(content: &[u8]) -> String {
        let header = format!("blob {}\0", content.len());
        hex::encode(Hash::new().chain_update(header).chain_update(content).finalize())
    }
    if id.len() == 2 * Sha1::output_size() {
        id == id_of::<Sha1>(content)
    } else {
        id == id_of::<Sha256>(content)
    }
}

/// A running `git cat-file --batch`.
pub(super) struct Objects {
    process: Child,
    answers: BufReader<ChildStdout>,
}

impl Objects {
    /// The object that an id or a revision names, or `None` if there is none.
    pub fn read(&mut self, name: &str) -> io::Result<Option<Object>> {
        if name.contains(['\n', '\r']) {
            return Ok(None);
        }
        let questions = self.process.stdin.as_mut().ok_or(io::ErrorKind::BrokenPipe)?;
        questions.write_all(format!("{name}\n").as_bytes())?;
        let mut header = String::new();
        if self.answers.read_line(&mut header)? == 0 {
            return Err(io::Error::other("git has stopped"));
        }
        // Any other answer is the name, and then `missing` or `ambiguous`.
        let [id, _, size] = header.split_ascii_whitespace().collect::<Vec<_>>()[..] else {
            return Ok(None);
        };
        let Ok(size) = size.parse::<u64>() else { return Ok(None) };
        let mut with_newline = self.answers.by_ref().take(size + 1);
        if size > limits::FILE_BYTES {
            io::copy(&mut with_newline, &mut io::sink())?;
            let limit = limits::FILE_BYTES >> 20;
            return Err(io::Error::other(format!("it is larger than the limit of {limit} MiB")));
        }
        let mut content = Vec::with_capacity(size as usize + 1);
        with_newline.read_to_end(&mut content)?;
        content.pop();
        Ok(Some(Object { id: id.to_owned(), content }))
    }

    pub fn commit(&mut self, revision: &str) -> Option<String> {
        Some(self.read(&format!("{revision}^{{commit}}")).ok()??.id)
    }
}

impl Drop for Objects {
    fn drop(&mut self) {
        // Waiting closes its input, at the end of which it stops.
        let _ = self.process.wait();
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum EntryKind {
    File,
    Link,
    Directory,
    Submodule,
}

#[derive(Clone, Debug)]
pub(super) struct TreeEntry {
    pub kind: EntryKind,
    pub id: String,
}

impl Object {
    /// The entries of a tree. Each is `MODE NAME`, a zero byte, and an id in binary.
    pub fn entries(&self) -> Vec<(String, TreeEntry)> {
        let mut entries = Vec::new();
        let mut rest = &self.content[..];
        while let Some(end) = rest.iter().position(|&byte| byte == 0)
            && let Some((id, next)) = rest[end + 1..].split_at_checked(self.id.len() / 2)
        {
            let header = String::from_utf8_lossy(&rest[..end]);
            let (mode, name) = header.split_once(' ').unwrap_or_default();
            let kind = match mode {
                "40000" | "040000" => EntryKind::Directory,
                "120000" => EntryKind::Link,
                "160000" => EntryKind::Submodule,
                _ => EntryKind::File,
            };
            entries.push((name.to_owned(), TreeEntry { kind, id: hex::encode(id) }));
            rest = next;
        }
        entries
    }
}

#[cfg(test)]
mod tests {
    use super::is_blob_of;

    /// The ids are those of `git hash-object`, in a repository of each format.
    #[test]
    fn a_blob_is_known_by_its_content() {
        for id in [
            "1337a530cbc1bd7d20aee2d80f1f174a9182417d",
            "3d43ed980a235fa53d4865c66f36e9e7b6f9cf7265748edbf2954c112561e907",
        ] {
            assert!(is_blob_of(id, b"a = 1\n"));
            assert!(!is_blob_of(id, b"a = 1\r\n"));
        }
    }
}
