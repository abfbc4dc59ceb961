//! Merges away from any working tree, and advances a branch without losing anything.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use sameworld_core::files::RepoPath;
use sameworld_core::{Error, Result};

use crate::Repository;
use crate::discover::git_dir_of;
use crate::git::{Git, entries};

pub struct Merge {
    /// It holds conflict markers where there are conflicts.
    pub tree: String,
    pub conflicts: Vec<RepoPath>,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Moved {
    Done,
    /// Somebody else moved the branch first.
    Overtaken,
    /// The working tree that has the branch checked out would lose something.
    Blocked {
        worktree: PathBuf,
        why: String,
    },
}

impl Repository {
    pub fn merge_base(&self, left: &str, right: &str) -> Result<String> {
        match self.git().args(["merge-base", left, right]).answer(&[0, 1])? {
            (0, output) => Ok(String::from_utf8_lossy(&output).trim().to_owned()),
            _ => Err(Error::input("the two branches have no commit in common").hint(
                match self.common_dir().join("shallow").exists() {
                    true => "this clone is shallow: run `git fetch --unshallow`",
                    false => "check both names; unrelated histories are merged with git itself",
                },
            )),
        }
    }

    pub fn merge(&self, ours: &str, theirs: &str) -> Result<Merge> {
        let git = self.git().args([
            "merge-tree",
            "--write-tree",
            "--name-only",
            "--no-messages",
            "-z",
            ours,
            theirs,
        ]);
        let (code, output) =
            git.answer(&[0, 1]).map_err(|error| error.hint("merging needs git 2.38 or later"))?;
        let mut parts = entries(&output).map(RepoPath::from_bytes);
        let tree =
            parts.next().ok_or_else(|| Error::system("run git merge-tree", "it gave no tree"))?.to_string();
        let mut conflicts: Vec<RepoPath> = parts.collect();
        // Some conflicts, such as a folder renamed two ways, name no file.
        conflicts.extend((code == 1 && conflicts.is_empty()).then(|| RepoPath::from(".")));
        Ok(Merge { tree, conflicts })
    }

    pub fn has_branch(&self, name: &str) -> Result<bool> {
        Ok(self
            .git()
            .args(["show-ref", "--verify", "--quiet", &format!("refs/heads/{name}")])
            .answer(&[0, 1])?
            .0
            == 0)
    }

    /// The branch that the repository's own `HEAD` names.
    pub fn main_branch(&self) -> Option<String> {
        let head = fs::read_to_string(self.common_dir().join("HEAD")).ok()?;
        head.trim().strip_prefix("ref: refs/heads/").map(str::to_owned)
    }

    /// The messages of the commits in `range`, oldest first.
    pub fn messages(&self, range: &str) -> Result<String> {
        self.git().args(["rev-list", "--reverse", "--no-commit-header", "--format=%B", range, "--"]).text()
    }

    /// Each working tree that exists, with its own git folder. The main one comes first.
    pub fn worktrees(&self) -> Result<Vec<(PathBuf, PathBuf)>> {
        let listing = self.git().args(["worktree", "list", "--porcelain", "-z"]).bytes()?;
        let folders = entries(&listing)
            .filter_map(|line| line.strip_prefix(b"worktree "))
            .map(|path| PathBuf::from(OsStr::from_bytes(path)));
        Ok(folders
            .filter_map(|top| {
                git_dir_of(&top).filter(|git_dir| *git_dir != top).map(|git_dir| (top, git_dir))
            })
            .collect())
    }

    /// Moves `branch` from `old` to its descendant `new`, with the files of whoever has it checked out.
    pub fn advance(&self, branch: &str, old: &str, new: &str) -> Result<Moved> {
        let reference = format!("refs/heads/{branch}");
        let has_moved = || self.snapshot(&reference).map(|now| now.commit != old);
        for (worktree, git_dir) in self.worktrees()? {
            let names_it = |file: &str| {
                fs::read_to_string(git_dir.join(file))
                    .is_ok_and(|text| text.trim().trim_start_matches("ref: ") == reference)
            };
            if ["rebase-merge/head-name", "rebase-apply/head-name"].into_iter().any(names_it) {
                return Ok(Moved::Blocked { worktree, why: "it is being rebased there".to_owned() });
            }
            if !names_it("HEAD") {
                continue;
            }
            if has_moved()? {
                return Ok(Moved::Overtaken);
            }
            // git itself refuses to overwrite an edit or an untracked file, and with this flag an ignored one.
            let git = Git::with_users_settings(&git_dir)
                .work_tree(&worktree)
                .env("GIT_REFLOG_ACTION", "sameworld land");
            let settings = [
                "core.hooksPath=/dev/null",
                "maintenance.auto=false",
                &format!("branch.{branch}.mergeOptions="),
            ];
            let merge = [
                "merge",
                "--quiet",
                "--ff-only",
                "--no-autostash",
                "--no-overwrite-ignore",
                "--no-verify-signatures",
                new,
            ];
            return match git.args(settings.iter().flat_map(|setting| ["-c", setting])).args(merge).run() {
                Ok(()) => Ok(Moved::Done),
                Err(_) if has_moved()? => Ok(Moved::Overtaken),
                Err(error) => Ok(Moved::Blocked {
                    worktree,
                    why: error.message.split_once(": ").map_or("", |(_, why)| why).to_owned(),
                }),
            };
        }
        match self.move_ref(&reference, new, Some(old)) {
            Ok(()) => Ok(Moved::Done),
            Err(_) if has_moved()? => Ok(Moved::Overtaken),
            Err(error) => Err(error),
        }
    }
}
