//! The files of the commit that an edit starts from, at the paths that they have on disk.
//!
//! What git does not hold is taken to have been as it is now: ignored files, such as a private
//! `terraform.tfvars`, what `terraform init` downloaded, and all outside the repository.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use rustc_hash::FxHashMap;

use super::git::{EntryKind, Objects, Repository, TreeEntry, is_blob_of, paths_in};
use super::revision::{self, AUTO, Tips};
use super::{Disk, decode};
use crate::config::{is_configuration, is_variables};
use crate::files::{Entry, Files, relative};
use crate::gap::{Gap, GapKind};

/// As many symbolic links as Linux follows in one path.
const MOST_LINKS: usize = 40;

/// How git-crypt and Git LFS start what they store in place of a file.
const PLACEHOLDERS: [&[u8]; 2] = [b"\0GITCRYPT", b"version https://git-lfs."];

type Listing = Arc<BTreeMap<String, TreeEntry>>;

pub(crate) struct Base {
    repository: Repository,
    tips: Tips,
    /// `None` before the first commit.
    commit: Option<String>,
    /// Listed once, since an editor asks at every keystroke.
    files: OnceLock<Vec<PathBuf>>,
    disk: Disk,
    state: Mutex<State>,
}

struct State {
    objects: Objects,
    /// By directory. Those of a submodule are read from its own repository.
    listings: FxHashMap<PathBuf, Option<Listing>>,
    submodules: BTreeMap<PathBuf, Objects>,
    blobs: FxHashMap<String, Arc<[u8]>>,
    ignored: FxHashMap<PathBuf, bool>,
    /// What is in the commit but cannot be had from it, and so is taken from the disk.
    assumed: BTreeSet<PathBuf>,
    /// Why the base is not the one that `auto` stands for.
    fallback: Option<String>,
}

/// Where the content of a path is.
enum Found {
    Committed(TreeEntry),
    OnDisk,
    Nowhere,
}

enum Followed {
    /// The path has no link in it. This is its form without `.` and `..`.
    Plain(PathBuf),
    /// What its first link makes of it.
    Linked(PathBuf),
}

impl Base {
    /// The base for a revision or for `auto`, which the settings may have named one for.
    pub fn open(dir: &Path, wanted: &str, setting: Option<&str>) -> Result<Self, String> {
        let repository = Repository::around(dir).ok_or_else(|| {
            format!(
                "--base needs a git repository, and {} is in none; clone one, or make one with \
                 `git init`",
                dir.display()
            )
        })?;
        let mut objects = repository.objects()?;
        let named = if wanted == AUTO { setting.filter(|it| *it != AUTO) } else { Some(wanted) };
        let name = match named {
            Some(name) => name.to_owned(),
            None => revision::automatic(&repository, &mut objects),
        };
        let tips = Tips::read(&name, &mut objects);
        if tips.is_unborn()
            && let Some(complaint) = repository.complaint()
        {
            return Err(format!("git cannot read this repository: {complaint}"));
        }
        let mut fallback = None;
        let commit = match tips.merge_base(&repository) {
            Ok(commit) => Some(commit),
            Err(_) if tips.is_unborn() && (wanted == AUTO || wanted == "HEAD") => None,
            // A hook must not fail for a choice that the user did not make.
            Err(cause) if named.is_none() => {
                fallback = Some(cause);
                objects.commit("HEAD")
            }
            Err(cause) => return Err(cause),
        };
        let state = State {
            objects,
            listings: FxHashMap::default(),
            submodules: BTreeMap::new(),
            blobs: FxHashMap::default(),
            ignored: FxHashMap::default(),
            assumed: BTreeSet::new(),
            fallback,
        };
        Ok(Self {
            repository,
            tips,
            commit,
            files: OnceLock::new(),
            disk: Disk::default(),
            state: Mutex::new(state),
        })
    }

    /// False once a commit, a checkout or a fetch has moved what the base was worked out from.
    pub fn is_current(&self) -> bool {
        Tips::read(&self.tips.name, &mut self.state().objects) == self.tips
    }

    /// What was not compared as the user would expect, among the files that were asked for.
    pub fn gaps(&self) -> Vec<Gap> {
        let state = self.state();
        let mut messages = Vec::new();
        if let Some(cause) = &state.fallback {
            messages.push(format!("only the edit since HEAD was judged, because {cause}"));
        }
        for path in &state.assumed {
            let path = relative(path, &self.repository.top);
            messages
                .push(format!("git does not show the base of {path}, so it counts as unchanged"));
        }
        messages.into_iter().map(|message| Gap::new(GapKind::EditNotJudged, message)).collect()
    }

    /// The path of each file of the commit, without those of submodules.
    pub fn files(&self) -> &[PathBuf] {
        let Some(commit) = &self.commit else { return &[] };
        self.files.get_or_init(|| {
            let listing = self.repository.ask(&["ls-tree", "-r", "-z", "--name-only", commit]);
            paths_in(&listing.unwrap_or_default(), &self.repository.top)
        })
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The committed entries of a directory whose path has no links in it.
    fn listing(&self, state: &mut State, dir: &Path) -> io::Result<Option<Listing>> {
        if let Some(known) = state.listings.get(dir) {
            return Ok(known.clone());
        }
        let entry = if dir == self.repository.top {
            self.commit.clone().map(|id| TreeEntry { kind: EntryKind::Directory, id })
        } else {
            self.entry(state, dir)?
        };
        let mut tree = None;
        match entry {
            Some(TreeEntry { kind: EntryKind::Directory, id }) => {
                tree = state.objects_for(dir).read(&format!("{id}^{{tree}}"))?;
                tree.as_ref().ok_or_else(not_fetched)?;
            }
            Some(TreeEntry { kind: EntryKind::Submodule, id }) => {
                if let Ok(mut objects) = (Repository { top: dir.to_owned() }).objects() {
                    tree = objects.read(&format!("{id}^{{tree}}")).ok().flatten();
                    state.submodules.insert(dir.to_owned(), objects);
                }
                if tree.is_none() {
                    state.assumed.insert(dir.to_owned());
                }
            }
            _ => {}
        }
        let listing = tree.map(|tree| Arc::new(tree.entries().into_iter().collect()));
        state.listings.insert(dir.to_owned(), listing.clone());
        Ok(listing)
    }

    fn entry(&self, state: &mut State, path: &Path) -> io::Result<Option<TreeEntry>> {
        let (Some(dir), Some(name)) = (path.parent(), path.file_name()) else { return Ok(None) };
        if !dir.starts_with(&self.repository.top) {
            return Ok(None);
        }
        let listing = self.listing(state, dir)?;
        Ok(listing.and_then(|entries| entries.get(&*name.to_string_lossy()).cloned()))
    }

    /// The path with the links of the commit resolved, and where its content is.
    fn find(&self, state: &mut State, path: &Path) -> io::Result<(PathBuf, Found)> {
        let mut path = path.to_owned();
        for _ in 0..MOST_LINKS {
            match self.follow_first_link(state, &path)? {
                Followed::Plain(plain) => {
                    return Ok((plain.clone(), self.classify(state, &plain)?));
                }
                Followed::Linked(next) => path = next,
            }
        }
        Err(io::Error::other("too many levels of symbolic links"))
    }

    fn follow_first_link(&self, state: &mut State, path: &Path) -> io::Result<Followed> {
        let mut plain = PathBuf::new();
        let mut rest = path.components();
        while let Some(part) = rest.next() {
            match part {
                Component::CurDir => continue,
                Component::ParentDir => drop(plain.pop()),
                part => plain.push(part),
            }
            if let Some(TreeEntry { kind: EntryKind::Link, id }) = self.entry(state, &plain)? {
                let target = state.blob(&plain, &id)?;
                plain.pop();
                let target = plain.join(&*String::from_utf8_lossy(&target));
                return Ok(Followed::Linked(target.join(rest.as_path())));
            }
        }
        Ok(Followed::Plain(plain))
    }

    fn classify(&self, state: &mut State, path: &Path) -> io::Result<Found> {
        let Ok(inside) = path.strip_prefix(&self.repository.top) else { return Ok(Found::OnDisk) };
        if self.listing(state, path)?.is_some() {
            return Ok(Found::Committed(TreeEntry {
                kind: EntryKind::Directory,
                id: String::new(),
            }));
        }
        if state.assumed.iter().any(|assumed| path.starts_with(assumed)) {
            return Ok(Found::OnDisk);
        }
        if let Some(entry) = self.entry(state, path)? {
            return Ok(Found::Committed(entry));
        }
        // Terraform's own directory is often missing from `.gitignore`.
        if inside.iter().any(|name| name == ".terraform") {
            return Ok(Found::OnDisk);
        }
        let is_ignored = || path.exists() && self.repository.is_ignored(path);
        let is_ignored = *state.ignored.entry(path.to_owned()).or_insert_with(is_ignored);
        Ok(if is_ignored { Found::OnDisk } else { Found::Nowhere })
    }
}

impl State {
    fn objects_for(&mut self, path: &Path) -> &mut Objects {
        let submodule = self.submodules.iter_mut().rfind(|(dir, _)| path.starts_with(dir));
        submodule.map_or(&mut self.objects, |(_, objects)| objects)
    }

    fn blob(&mut self, path: &Path, id: &str) -> io::Result<Arc<[u8]>> {
        if let Some(known) = self.blobs.get(id) {
            return Ok(Arc::clone(known));
        }
        let blob = self.objects_for(path).read(id)?.ok_or_else(not_fetched)?;
        let content: Arc<[u8]> = blob.content.into();
        self.blobs.insert(id.to_owned(), Arc::clone(&content));
        Ok(content)
    }
}

/// Git converts every line of a file. A few that end the other way were typed or pasted.
fn is_mostly_crlf(text: &str) -> bool {
    2 * text.matches("\r\n").count() > text.matches('\n').count()
}

fn not_fetched() -> io::Error {
    io::Error::other("this partial clone lacks it; run `git fetch --refetch --no-filter`")
}

impl Files for Base {
    fn read(&self, path: &Path) -> io::Result<String> {
        let (path, found) = self.find(&mut self.state(), path)?;
        let id = match found {
            Found::Committed(TreeEntry { kind: EntryKind::File, id }) => id,
            Found::Committed(_) => return Err(io::Error::other("it is not a regular file")),
            Found::OnDisk => return self.disk.read(&path),
            Found::Nowhere => return Err(io::ErrorKind::NotFound.into()),
        };
        let now = self.disk.read(&path);
        // Most files are as they were, and git answers one thread at a time.
        let blob = match &now {
            Ok(now) if is_blob_of(&id, now.as_bytes()) => now.as_bytes().into(),
            _ => self.state().blob(&path, &id)?,
        };
        if PLACEHOLDERS.iter().any(|start| blob.starts_with(start)) {
            self.state().assumed.insert(path);
            return now;
        }
        // Terraform ran on a checkout, in which git may have turned each line end into CRLF.
        let text = decode(&blob).into_owned();
        let is_converted = !text.contains('\r') && now.is_ok_and(|now| is_mostly_crlf(&now));
        Ok(if is_converted { text.replace('\n', "\r\n") } else { text })
    }

    fn list(&self, dir: &Path) -> io::Result<Vec<Entry>> {
        let state = &mut *self.state();
        let (dir, found) = self.find(state, dir)?;
        let listing = match found {
            Found::Committed(_) => {
                self.listing(state, &dir)?.ok_or(io::ErrorKind::NotADirectory)?
            }
            Found::OnDisk => return self.disk.list(&dir),
            Found::Nowhere => return Err(io::ErrorKind::NotFound.into()),
        };
        let mut entries = Vec::new();
        for (name, entry) in listing.iter() {
            let own = dir.join(name);
            let path = match entry.kind {
                EntryKind::File => own,
                EntryKind::Directory | EntryKind::Submodule => continue,
                // A broken link stays in the list, so that reading it is reported.
                EntryKind::Link => match self.find(state, &own) {
                    Ok((_, Found::Committed(it))) if it.kind != EntryKind::File => continue,
                    Ok((target, _)) => target,
                    Err(_) => own,
                },
            };
            entries.push(Entry { name: name.clone(), path });
        }
        for entry in self.disk.list(&dir).unwrap_or_default() {
            // Asking git takes a process, so only the files that a module is read from are asked.
            let name = &entry.name;
            let is_read = is_configuration(name) || is_variables(name) || name.ends_with(".hcl");
            if is_read
                && !listing.contains_key(name)
                && matches!(self.classify(state, &dir.join(name))?, Found::OnDisk)
            {
                entries.push(entry);
            }
        }
        Ok(entries)
    }

    fn subdirectories(&self, dir: &Path) -> Vec<PathBuf> {
        let state = &mut *self.state();
        let listing = match self.find(state, dir) {
            Ok((real, Found::Committed(_))) => self.listing(state, &real).ok().flatten(),
            Ok((real, Found::OnDisk)) => return self.disk.subdirectories(&real),
            Ok((_, Found::Nowhere)) | Err(_) => None,
        };
        let mut dirs = Vec::new();
        for (name, entry) in listing.iter().flat_map(|entries| entries.iter()) {
            if matches!(entry.kind, EntryKind::Directory | EntryKind::Submodule) {
                dirs.push(dir.join(name));
            }
        }
        dirs
    }

    fn resolve(&self, path: &Path) -> io::Result<PathBuf> {
        match self.find(&mut self.state(), path)? {
            (path, Found::Committed(_)) => Ok(path),
            (path, Found::OnDisk) => self.disk.resolve(&path),
            (_, Found::Nowhere) => Err(io::ErrorKind::NotFound.into()),
        }
    }
}
