//! A private checkout of one snapshot.
//!
//! It lies in the temporary folder, so that no tool finds the user's files by looking upwards. It has
//! a `.git` of its own that only borrows objects, so an agent may commit, stash or reset in it freely.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use sameworld_core::Result;
use sameworld_core::files::{FileChange, RepoPath};
use sameworld_core::names::AgentId;
use sameworld_core::pattern::Scope;
use tempfile::TempDir;

use crate::git::{Git, cannot, entries};
use crate::repository::{Snapshot, ignore_patterns, stage_everything, stage_files, write_file};
use crate::workshop::Workshop;

/// What a command left in its checkout.
#[derive(Clone, Debug, Default)]
pub struct Taken {
    pub tree: String,
    pub changes: Vec<FileChange>,
    /// Files among its outputs that do not count, because git ignores them.
    pub ignored: Vec<RepoPath>,
}

/// Removed when dropped.
pub struct Checkout<'a> {
    workshop: &'a Workshop,
    snapshot: Snapshot,
    home: TempDir,
}

pub fn temporary_folder() -> Result<TempDir> {
    let parent = std::path::absolute(std::env::temp_dir()).map_err(cannot("find", &std::env::temp_dir()))?;
    tempfile::Builder::new().prefix("sameworld-").tempdir_in(&parent).map_err(cannot("write in", &parent))
}

impl<'a> Checkout<'a> {
    pub(crate) fn new(workshop: &'a Workshop, snapshot: &Snapshot) -> Result<Self> {
        let checkout = Self { workshop, snapshot: snapshot.clone(), home: temporary_folder()? };
        workshop.repository.check_out(&snapshot.tree, &checkout.path(), &checkout.index())?;
        checkout.give_own_git()?;
        for link in &workshop.links {
            let path = checkout.path().join(link);
            let parent = path.parent().map_or(Ok(()), fs::create_dir_all);
            parent
                .and_then(|()| symlink(workshop.source.join(link), &path))
                .map_err(cannot("link", &path))?;
        }
        Ok(checkout)
    }

    pub fn path(&self) -> PathBuf {
        self.home.path().join("tree")
    }

    /// What differs from the snapshot now. Ignored files do not count, unless `outputs` names a place
    /// that is itself ignored: that output is wanted, where a `.so` under `src/**` is not.
    pub fn changes(&self, by: &AgentId, outputs: Option<&Scope>) -> Result<Taken> {
        stage_everything(|| self.git(), &self.workshop.links)?;
        let ignored = outputs.map(|outputs| self.stage_ignored(outputs)).transpose()?.unwrap_or_default();
        let tree = self.git().args(["write-tree"]).text()?;
        Ok(Taken {
            changes: self.workshop.repository.changes(&self.snapshot.tree, &tree, by)?,
            tree,
            ignored,
        })
    }

    /// Returns the ignored files that it left out although `outputs` covers them.
    fn stage_ignored(&self, outputs: &Scope) -> Result<Vec<RepoPath>> {
        let others = || self.git().args(["ls-files", "-z", "--others"]);
        let ignored = others().args(["--ignored", "--exclude-standard"]).args(["--directory"]).bytes()?;
        let is_named = |entry: &&[u8]| {
            let entry = RepoPath::from_bytes(entry);
            let place = entry.as_str().trim_end_matches('/');
            outputs.files().any(|pattern| {
                let is_file_match =
                    place == entry.as_str() && !pattern.as_str().ends_with('*') && pattern.matches(place);
                is_file_match || pattern.as_str() == place || RepoPath::from(pattern.prefix()).is_under(place)
            })
        };
        let places: Vec<&OsStr> = entries(&ignored).filter(is_named).map(OsStr::from_bytes).collect();
        let unnamed = entries(&ignored).filter(|entry| !is_named(entry) && !entry.ends_with(b"/"));
        let left_out = unnamed.map(RepoPath::from_bytes).filter(|file| outputs.covers_file(file)).collect();
        if places.is_empty() {
            return Ok(left_out);
        }
        let excludes =
            ignore_patterns(&self.workshop.links).into_iter().map(|pattern| format!("--exclude={pattern}"));
        let inside = others().args(excludes).args(["--"]).args(places).bytes()?;
        let wanted = entries(&inside).filter(|file| outputs.covers_file(&RepoPath::from_bytes(file)));
        stage_files(self.git(), &wanted.collect::<Vec<_>>()).map(|()| left_out)
    }

    /// Kept outside the tree, so that nothing an agent does with git can hide a change.
    fn index(&self) -> PathBuf {
        self.home.path().join("index")
    }

    fn git(&self) -> Git {
        self.workshop.repository.git().work_tree(&self.path()).index(&self.index())
    }

    fn give_own_git(&self) -> Result<()> {
        const SHA1_LENGTH: usize = 40;
        let (own, shared) = (self.path().join(".git"), self.workshop.repository.common_dir());
        let format = match self.snapshot.commit.len() {
            SHA1_LENGTH => "[core]\nrepositoryformatversion = 0\n",
            _ => "[core]\nrepositoryformatversion = 1\n[extensions]\nobjectformat = sha256\n",
        };
        let line = |text: &[u8]| [text, b"\n"].concat();
        write_file(&own.join("config"), format.as_bytes())?;
        write_file(&own.join("HEAD"), b"ref: refs/heads/snapshot\n")?;
        write_file(&own.join("refs/heads/snapshot"), &line(self.snapshot.commit.as_bytes()))?;
        write_file(
            &own.join("objects/info/alternates"),
            &line(shared.join("objects").as_os_str().as_bytes()),
        )?;
        write_file(
            &own.join("info/exclude"),
            &line(ignore_patterns(&self.workshop.links).join("\n").as_bytes()),
        )?;
        for name in ["shallow", "info/attributes"] {
            if let Ok(content) = fs::read(shared.join(name)) {
                write_file(&own.join(name), &content)?;
            }
        }
        // A link keeps the index's time, by which git knows which files it must read again.
        fs::hard_link(self.index(), own.join("index")).map_err(cannot("write in", &own))
    }
}

impl Drop for Checkout<'_> {
    fn drop(&mut self) {
        if fs::remove_dir_all(self.path()).is_err() {
            // Some tools leave read-only folders. `home` then tries again.
            make_removable(&self.path());
        }
    }
}

fn make_removable(folder: &Path) {
    let mut pending = vec![folder.to_owned()];
    while let Some(folder) = pending.pop() {
        if fs::symlink_metadata(&folder).is_ok_and(|found| found.is_dir()) {
            let _ = fs::set_permissions(&folder, fs::Permissions::from_mode(0o700));
            pending.extend(fs::read_dir(&folder).into_iter().flatten().flatten().map(|entry| entry.path()));
        }
    }
}
