//! What cannot be part of a move, and is brought along right after it.

use std::path::PathBuf;

use sameworld_core::Result;
use sameworld_core::files::FileChange;

use super::Advance;
use super::journal::path_of;
use crate::Repository;
use crate::checked_out::CheckedOut;
use crate::discover::git_dir_of;
use crate::git::Git;
use crate::trees::SUBMODULE;

/// A submodule that is still on its old commit, so that `git commit -a` would take the landing back.
#[derive(Debug)]
pub struct Behind {
    pub worktree: PathBuf,
    pub submodule: PathBuf,
}

impl Repository {
    /// Checks out the new commit in each submodule that was on its old one. It fetches nothing.
    pub fn follow_with_submodules(&self, advance: &Advance, changes: &[FileChange]) -> Result<Vec<Behind>> {
        let moved = changes.iter().filter_map(|change| {
            let (old, new) = change.before.as_ref().zip(change.after.as_ref())?;
            (old.mode == SUBMODULE && new.mode == SUBMODULE)
                .then(|| (path_of(&change.path), &old.hash, &new.hash))
        });
        let (moved, mut behind) = (Vec::from_iter(moved), Vec::new());
        if moved.is_empty() {
            return Ok(behind);
        }
        for CheckedOut { top, .. } in
            self.checkouts_of(&self.reference_of(advance.branch)?, Some(advance.here))?
        {
            let Some(worktree) = top else { continue };
            for (submodule, old, new) in &moved {
                let folder = worktree.join(submodule);
                let git = || Git::in_folder(&folder).settings(["core.hooksPath=/dev/null"]);
                let is_old = git_dir_of(&folder).is_some()
                    && git().args(["rev-parse", "HEAD"]).text().is_ok_and(|head| head == old.as_str());
                // git refuses to overwrite an edit.
                let checkout = ["checkout", "--quiet", "--detach", "--no-overwrite-ignore", new];
                if is_old && git().env("GIT_NO_LAZY_FETCH", "1").args(checkout).run().is_err() {
                    behind.push(Behind { worktree: worktree.clone(), submodule: submodule.clone() });
                }
            }
        }
        Ok(behind)
    }
}
