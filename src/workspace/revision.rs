//! Which commit `--base` means.

use super::git::{Objects, Repository};
use crate::words::printable;

/// The word for a base that tfsnag chooses.
pub(crate) const AUTO: &str = "auto";

/// The commits that decide the base: the revision that was asked for, and what is checked out.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Tips {
    /// As the user, or the choice for `auto`, names it.
    pub name: String,
    commit: Option<String>,
    head: Option<String>,
    /// The branch that is being merged.
    merging: Option<String>,
}

impl Tips {
    pub fn read(name: &str, objects: &mut Objects) -> Self {
        Self {
            name: name.to_owned(),
            head: objects.commit("HEAD"),
            merging: objects.commit("MERGE_HEAD"),
            // Last, since git stops at some revisions that it cannot resolve.
            commit: objects.commit(name),
        }
    }

    /// Before the first commit, everything is new.
    pub fn is_unborn(&self) -> bool {
        self.head.is_none()
    }

    /// The newest commit that the revision shares with what is checked out.
    pub fn merge_base(&self, repository: &Repository) -> Result<String, String> {
        let name = printable(&self.name);
        let is_shallow =
            || repository.ask(&["rev-parse", "--is-shallow-repository"]).as_deref() == Some("true");
        let (Some(commit), Some(head)) = (&self.commit, &self.head) else {
            let cure = if is_shallow() { " --unshallow" } else { "" };
            return Err(match self.name.strip_prefix("origin/") {
                Some(branch) if is_plain(branch) && branch != "HEAD" => format!(
                    "there is no revision {name}; fetch it with \
                     `git fetch{cure} origin {branch}:refs/remotes/origin/{branch}`"
                ),
                _ => format!(
                    "there is no revision {name}; `git branch --all` lists the branches, and \
                     `git fetch{cure}` gets more"
                ),
            });
        };
        if commit == head {
            return Ok(head.clone());
        }
        // With a third commit, git answers for the merge of the last two.
        let mut question = vec!["merge-base", commit, head];
        question.extend(self.merging.as_deref());
        repository.ask(&question).ok_or_else(|| {
            if is_shallow() {
                format!(
                    "this clone is too shallow to show where HEAD left {name}; deepen it with \
                     `git fetch --unshallow`"
                )
            } else {
                format!("{name} and HEAD have no commit in common; name another revision")
            }
        })
    }
}

/// Whether a branch's name can stand in a command as it is.
fn is_plain(branch: &str) -> bool {
    let is_allowed = |it: char| it.is_ascii_alphanumeric() || "._-/".contains(it);
    !branch.starts_with('-') && branch.chars().all(is_allowed)
}

/// The remote's default branch, else the upstream, else `HEAD`.
pub(super) fn automatic(repository: &Repository, objects: &mut Objects) -> String {
    if objects.commit("refs/remotes/origin/HEAD").is_some() {
        return "origin/HEAD".into();
    }
    let Some(upstream) = repository.ask(&["rev-parse", "--symbolic-full-name", "@{upstream}"])
    else {
        return "HEAD".into();
    };
    let remote = upstream.strip_prefix("refs/remotes/").and_then(|name| name.split('/').next());
    let default_branch = remote.map(|remote| format!("refs/remotes/{remote}/HEAD"));
    let mut candidates = default_branch.into_iter().chain([upstream.clone()]);
    candidates.find(|name| objects.commit(name).is_some()).unwrap_or_else(|| "HEAD".into())
}
