//! Which working trees have a branch checked out.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use sameworld_core::Result;
use sameworld_core::files::RepoPath;

use crate::discover::git_dir_of;
use crate::git::entries;
use crate::{Repository, WorkTree, is_litter, real_path};

/// A working tree whose `HEAD` names the branch.
pub(crate) struct CheckedOut {
    pub repository: Repository,
    /// `None` if it was moved or deleted, or git keeps no record of its place.
    pub top: Option<PathBuf>,
}

/// What `git worktree list` says. For a submodule or a separate git folder, the first place is the git folder.
struct Listing(Vec<u8>);

impl Listing {
    fn places(&self) -> impl Iterator<Item = PathBuf> {
        let places = entries(&self.0).filter_map(|line| line.strip_prefix(b"worktree "));
        places.map(|path| PathBuf::from(OsStr::from_bytes(path)))
    }

    fn count(&self, line: &str) -> usize {
        entries(&self.0).filter(|entry| *entry == line.as_bytes()).count()
    }
}

impl Repository {
    fn listing(&self) -> Result<Listing> {
        // From a linked worktree, git may take a bare repository for a checkout.
        Self::at(self.common_dir()).git().args(["worktree", "list", "--porcelain", "-z"]).bytes().map(Listing)
    }

    /// The git folder of each working tree, the main one first.
    pub(crate) fn git_dirs(&self) -> Vec<PathBuf> {
        let common = real_path(&self.common_dir());
        let linked = fs::read_dir(common.join("worktrees")).into_iter().flatten().flatten();
        let linked = linked.map(|entry| entry.path()).filter(|git_dir| git_dir.join("HEAD").exists());
        std::iter::once(common).chain(linked).collect()
    }

    /// Whether `top` is the working tree of this very git folder. A copied repository lists those of its original.
    fn has_top(&self, top: &Path) -> bool {
        git_dir_of(top)
            .is_some_and(|git_dir| git_dir != top && real_path(&git_dir) == real_path(&self.git_dir))
    }

    fn top_among(&self, places: impl IntoIterator<Item = PathBuf>) -> Option<PathBuf> {
        places.into_iter().find(|place| self.has_top(place)).or_else(|| {
            // `core.worktree`, which a submodule has.
            let top = self.git().args(["rev-parse", "--show-toplevel"]).bytes().ok()?;
            Some(PathBuf::from(OsStr::from_bytes(top.strip_suffix(b"\n")?))).filter(|top| self.has_top(top))
        })
    }

    /// The top of this git folder's working tree, if it can be found. `likely` places are tried first.
    pub(crate) fn top_near(&self, likely: &[&Path]) -> Result<Option<PathBuf>> {
        if let Some(top) = likely.iter().find(|place| self.has_top(place)) {
            return Ok(Some(top.to_path_buf()));
        }
        if !self.git_dir.exists() {
            return Ok(None);
        }
        Ok(self.top_among(self.listing()?.places()))
    }

    /// The uncommitted files of each working tree that has the branch `reference` checked out, as far as git can tell.
    pub fn uncommitted_on(&self, reference: &str) -> Vec<(PathBuf, Vec<RepoPath>)> {
        let uncommitted = |CheckedOut { top, .. }| {
            let tree = WorkTree::around(&top?)?;
            let files = tree.status(false).ok()?.entries.into_iter().map(|entry| entry.path);
            Some((tree.top, Vec::from_iter(files.filter(|path| !is_litter(path)))))
                .filter(|(_, files)| !files.is_empty())
        };
        self.checkouts_of(reference, None).into_iter().flatten().filter_map(uncommitted).collect()
    }

    /// The top of the main working tree, if there is one and it can be found.
    pub fn main_top(&self) -> Result<Option<PathBuf>> {
        Self::at(self.common_dir()).top_near(&[])
    }

    /// `here` is the top of the caller's working tree, which git may not know of.
    pub(crate) fn checkouts_of(&self, reference: &str, here: Option<&Path>) -> Result<Vec<CheckedOut>> {
        let listing = self.listing()?;
        let (count, mut found) = (listing.count(&format!("branch {reference}")), Vec::new());
        for git_dir in self.git_dirs().into_iter().skip(listing.count("bare")) {
            if found.len() == count {
                break;
            }
            let repository = Self::at(git_dir);
            if repository.target_of("HEAD")?.is_some_and(|branch| branch == reference) {
                let top = repository.top_among(here.map(Path::to_owned).into_iter().chain(listing.places()));
                found.push(CheckedOut { repository, top });
            }
        }
        Ok(found)
    }

    /// The working tree, else the git folder, in which `reference` is being rebased. git has no command that tells.
    pub(crate) fn place_of_rebase(&self, reference: &str) -> Result<Option<PathBuf>> {
        let is_rebasing = |git_dir: &PathBuf| {
            let names = ["rebase-merge/head-name", "rebase-apply/head-name"];
            names
                .iter()
                .any(|file| fs::read_to_string(git_dir.join(file)).is_ok_and(|it| it.trim() == reference))
        };
        let Some(git_dir) = self.git_dirs().into_iter().find(is_rebasing) else { return Ok(None) };
        Ok(Some(Self::at(git_dir.clone()).top_near(&[])?.unwrap_or(git_dir)))
    }

    /// Leaves each working tree that has `reference` checked out on its commit, with a detached `HEAD`. If only the
    /// ref moved, the next commit there would undo that move. Returns their places.
    pub fn detach_from(&self, reference: &str) -> Result<Vec<PathBuf>> {
        let detach = |CheckedOut { repository, top }| {
            let reason = ["-m", "sameworld: a run moves this branch"];
            repository.update_ref().args(reason).args(["--no-deref", "HEAD", "HEAD"]).run()?;
            Ok(top.unwrap_or(repository.git_dir))
        };
        self.checkouts_of(reference, None)?.into_iter().map(detach).collect()
    }
}
