//! Branches and other refs. A ref that was moved, and what it leads to, survive a power cut.

use std::fs;
use std::path::{Path, PathBuf};

use sameworld_core::Result;
use sameworld_core::ids::CommitId;

use crate::Repository;
use crate::git::{Git, entries};
use crate::sync::{sync_each, sync_file_system};

/// git syncs no ref by default. It waits a tenth of a second for another's lock, which a busy machine can exceed.
const FOR_REFS: [&str; 3] =
    ["core.fsync=reference", "core.filesRefLockTimeout=1000", "reftable.lockTimeout=1000"];

impl Repository {
    pub fn has_ref(&self, name: &str) -> Result<bool> {
        Ok(!self.git().args(["for-each-ref", "--count=1", name]).bytes()?.is_empty())
    }

    pub fn has_branch(&self, name: &str) -> Result<bool> {
        let git = self.git().args(["show-ref", "--verify", "--quiet", &format!("refs/heads/{name}")]);
        Ok(git.text_if_found()?.is_some())
    }

    /// The branch that is checked out, here and not in another worktree.
    pub fn current_branch(&self) -> Option<String> {
        self.target_of("HEAD").ok()??.strip_prefix("refs/heads/").map(str::to_owned)
    }

    /// The branch that the repository's own `HEAD` names.
    pub fn main_branch(&self) -> Option<String> {
        Self::at(self.common_dir()).current_branch()
    }

    /// The ref that the symbolic ref `name` leads to.
    pub(crate) fn target_of(&self, name: &str) -> Result<Option<String>> {
        self.git().args(["symbolic-ref", "-q", name]).text_if_found()
    }

    /// The commit at `reference`, if there is such a ref.
    pub(crate) fn tip(&self, reference: &str) -> Result<Option<CommitId>> {
        self.git()
            .args(["rev-parse", "--quiet", "--verify", reference])
            .text_if_found()
            .map(|tip| tip.map(CommitId::from))
    }

    /// Whether `commit` is in the history of `reference`. Neither has to exist.
    pub fn contains(&self, reference: &str, commit: &CommitId) -> Result<bool> {
        let (Some(tip), Some(commit)) = (self.tip(reference)?, self.tip(&format!("{commit}^{{commit}}"))?)
        else {
            return Ok(false);
        };
        Ok(self.git().args(["merge-base", "--is-ancestor", &commit, &tip]).text_if_found()?.is_some())
    }

    /// Syncs what `commit` adds to its parent first.
    pub fn set_ref(&self, name: &str, commit: &CommitId) -> Result<()> {
        self.sync_commit(commit)?;
        self.update_ref().args([name, commit]).run()?;
        self.sync_ref(name)
    }

    /// Moves a ref only if it is still at `expected`; `None` expects it not to exist. `commit` must be synced.
    pub fn move_ref(&self, name: &str, commit: &CommitId, expected: Option<&CommitId>) -> Result<()> {
        self.update_ref().args([name, commit, expected.map_or("", CommitId::as_str)]).run()?;
        self.sync_ref(name)
    }

    pub(crate) fn update_ref(&self) -> Git {
        self.git().settings(FOR_REFS).args(["update-ref"])
    }

    /// git syncs a ref's content, but not the folders that give it its name.
    pub(crate) fn sync_ref(&self, name: &str) -> Result<()> {
        let common = self.common_dir();
        let folders = Path::new(name).ancestors().skip(1).chain([Path::new("reftable")]);
        sync_each(&Vec::from_iter(folders.map(|folder| common.join(folder))))
    }

    /// Syncs the objects that `commit` adds to its parent. git syncs only packed ones by default.
    pub fn sync_commit(&self, commit: &CommitId) -> Result<()> {
        let options = ["-r", "-t", "-z", "--root", "--always", "--no-renames", "--format=%H %T"];
        let output = self.git().args(["diff-tree"]).args(options).args([commit.as_str()]).bytes()?;
        let mut parts = entries(&output).map(String::from_utf8_lossy);
        let header = parts.next().unwrap_or_default();
        // A change is `:MODE MODE OLD NEW STATUS` and then its path.
        let changes = Vec::from_iter(parts.step_by(2));
        let hashes = changes.iter().filter_map(|change| change.split_whitespace().nth(3));
        let objects = self.objects();
        let mut paths = vec![objects.clone()];
        for (folder, file) in
            header.split_whitespace().chain(hashes).filter_map(|hash| hash.split_at_checked(2))
        {
            paths.extend([objects.join(folder).join(file), objects.join(folder)]);
        }
        sync_each(&paths)
    }

    /// Syncs every object, also those of the user's latest commits and those that git-lfs keeps.
    pub fn sync_all(&self) -> Result<()> {
        sync_file_system(&self.objects())
    }

    /// The lock files that git takes to move `name` from this checkout.
    pub(crate) fn locks_of_ref(&self, name: &str) -> Vec<PathBuf> {
        let (common, own) = (self.common_dir(), &self.git_dir);
        let files = [(&common, name), (own, "HEAD"), (own, "ORIG_HEAD")];
        // Under reftable it locks the list of tables, and then those that it compacts.
        let tables = [&common, own].into_iter().flat_map(|folder| fs::read_dir(folder.join("reftable")));
        let tables = tables.flatten().flatten().map(|entry| entry.path());
        let tables = tables.filter(|file| file.extension().is_some_and(|ending| ending == "lock"));
        files.into_iter().map(|(folder, file)| folder.join(format!("{file}.lock"))).chain(tables).collect()
    }
}
