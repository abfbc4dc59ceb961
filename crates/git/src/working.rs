//! The user's own working tree as a snapshot. Their index and files are not touched.

use std::fs::{self, File};
use std::io;
use std::path::Path;

use sameworld_core::files::{FileVersion, RepoPath};
use sameworld_core::ids::{CommitId, TreeId};
use sameworld_core::names::AgentId;
use sameworld_core::{Error, Result};

use crate::WorkTree;
use crate::git::{Git, cannot, despite_writers};
use crate::repository::{Repository, ScratchIndex, Snapshot, stage_files, stage_tracked};
use crate::worktree::hidden::NO_MONITOR;

/// A copy of the user's index must run none of their hooks, and leave no shared index in their repository.
pub(crate) const FOR_A_COPIED_INDEX: [&str; 3] =
    ["core.hooksPath=/dev/null", "core.splitIndex=false", "advice.sparseIndexExpanded=false"];

impl Repository {
    /// What `git add -A` would commit, without `leave_out` and without repositories inside the tree.
    pub fn working_snapshot(&self, top: &Path, leave_out: &[String]) -> Result<Snapshot> {
        let head = (!self.is_unborn()?).then(|| self.snapshot("HEAD")).transpose()?;
        if self.git_dir == top {
            return head.ok_or_else(|| Error::not_found("this bare repository has no commit"));
        }
        let tree = despite_writers(|| self.working_tree(top, leave_out, head.as_ref()))?;
        match head {
            Some(head) if head.tree == tree => Ok(head),
            _ => {
                let parents = Vec::from_iter(head.iter().map(|head| &head.commit));
                Ok(Snapshot {
                    commit: self.commit(&tree, &parents, &AgentId::supervisor(), "Working tree")?,
                    tree,
                })
            }
        }
    }

    fn working_tree(&self, top: &Path, leave_out: &[String], head: Option<&Snapshot>) -> Result<TreeId> {
        let (own, scratch) = (self.git_dir.join("index"), ScratchIndex::new()?);
        if own.exists() {
            copy_with_time(&own, &scratch.path()).map_err(cannot("copy", &own))?;
        }
        let checkout =
            WorkTree { top: top.to_owned(), git_dir: self.git_dir.clone(), common_dir: self.common_dir() };
        let marks = checkout.marks(head.map(|head| head.commit.len() / 2))?;
        let git = || {
            let git = self.with_objects(Git::with_users_settings(&self.git_dir)).settings(FOR_A_COPIED_INDEX);
            git.settings((!marks.is_empty()).then_some(NO_MONITOR)).work_tree(top).index(&scratch.path())
        };
        marks.clear(|| Ok(git()))?;
        let mut untracked = stage_tracked(git, leave_out)?;
        untracked.retain(|entry| !entry.ends_with(b"/"));
        stage_files(git(), &Vec::from_iter(untracked.iter().map(Vec::as_slice)))?;
        git().args(["write-tree"]).id()
    }

    /// The tree of a commit, or a tree itself.
    pub fn tree(&self, revision: &str) -> Result<TreeId> {
        let name = format!("{revision}^{{tree}}");
        self.reader().args(["rev-parse", "--verify", "--end-of-options", &name]).id().map_err(|_| {
            Error::not_found(format!("`{revision}` is no commit or tree of this repository"))
                .hint("`sameworld evidence snapshot` prints the tree of the files as they are now")
        })
    }

    /// Whether `tree` and all its folders are still there.
    pub fn has_tree(&self, tree: &TreeId) -> bool {
        self.reader().args(["ls-tree", "-rd", "--name-only", "--end-of-options", tree]).run().is_ok()
    }

    pub fn empty_tree(&self) -> Result<TreeId> {
        self.git().args(["mktree"]).id()
    }

    pub fn files_of(&self, tree: &str) -> Result<Vec<(RepoPath, FileVersion)>> {
        let all = self.changes(&self.empty_tree()?, tree, &AgentId::supervisor())?;
        Ok(all.into_iter().filter_map(|file| Some((file.path, file.after?))).collect())
    }

    /// The commits that lead to `commit` by first parents, newest first, back to and with `oldest`.
    pub fn line_of_descent(&self, commit: &CommitId, oldest: &CommitId) -> Result<Vec<CommitId>> {
        let later =
            self.git().args(["rev-list", "--first-parent", &format!("{oldest}..{commit}"), "--"]).text()?;
        Ok(later.lines().map(CommitId::from).chain([oldest.clone()]).collect())
    }
}

/// By the index's time, git knows which files it must read again. It is taken first, so it is never too new.
pub(crate) fn copy_with_time(from: &Path, to: &Path) -> io::Result<()> {
    let time = fs::metadata(from)?.modified()?;
    fs::copy(from, to)?;
    File::options().write(true).open(to)?.set_modified(time)
}
