//! Moves a branch together with the files and the index of whoever has it checked out: all of that, or none.
//!
//! 1. All that can fail or take time is done aside: git writes the new files and the new index into drafts.
//! 2. The drafts are synced, and a journal says what is about to be swapped.
//! 3. Under git's locks for the index and the ref, the drafts are renamed into place, and the old files aside.
//! 4. The ref moves. That is the moment at which it has happened.
//! 5. The journal is settled: unless the ref moved, everything is renamed back. After a crash, the next command does so.

mod files;
mod follow;
mod journal;
mod locks;
mod update;

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use sameworld_core::ids::CommitId;
use sameworld_core::names::AgentId;
use sameworld_core::{Error, Result};

use crate::Repository;
use crate::checked_out::CheckedOut;
use crate::sync::sync_file_system;
pub use follow::Behind;
use journal::Entry;
pub use journal::Journal;
use locks::{IndexLock, RefTransaction, wait_briefly};
use update::Update;

/// How often a move is prepared anew because somebody used the working tree meanwhile.
const MOST_TRIES: usize = 5;
/// The start of the name of a folder for drafts.
const DRAFTS: &str = ".sameworld-landing-";

pub struct Advance<'a> {
    pub branch: &'a str,
    pub old: &'a CommitId,
    /// A descendant of `old`.
    pub new: &'a CommitId,
    /// The top of the caller's working tree.
    pub here: &'a Path,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Moved {
    Done,
    /// Somebody else moved the branch first.
    Overtaken,
    /// A working tree that has the branch checked out would lose something.
    Blocked(Obstacle),
}

#[derive(Debug, PartialEq, Eq)]
pub struct Obstacle {
    pub worktree: PathBuf,
    pub why: String,
}

impl Repository {
    /// `before_moving` is called when only quick steps are left. If it fails, nothing moves.
    pub fn advance(
        &self,
        advance: &Advance,
        journal: &Journal,
        before_moving: &mut dyn FnMut() -> Result<()>,
    ) -> Result<Moved> {
        let reference = self.reference_of(advance.branch)?;
        for _ in 0..MOST_TRIES {
            let tried = self.try_to_advance(advance, &reference, journal, before_moving);
            let settled = journal.settle(self, advance.here);
            return match tried {
                // What is left only takes room, and the next command removes it.
                Ok(Some(Moved::Done)) => Ok(Moved::Done),
                _ if self.contains(&reference, advance.new)? => {
                    self.sync_ref(&reference).map(|()| Moved::Done)
                }
                Err(error) if settled.is_err() => {
                    Err(error.hint("mend that; the next sameworld command then puts the files back"))
                }
                _ if settled.clone().and_then(|_| self.tip(&reference))?.as_ref() != Some(advance.old) => {
                    Ok(Moved::Overtaken)
                }
                Ok(None) => continue,
                Ok(Some(moved)) => Ok(moved),
                Err(error) => Err(error),
            };
        }
        Err(Error::system(
            format!("update the checkout of {}", advance.branch),
            "its files or its index keep changing",
        )
        .hint("land again when nothing is writing there"))
    }

    /// A branch may be another name for a second one.
    fn reference_of(&self, branch: &str) -> Result<String> {
        let named = format!("refs/heads/{branch}");
        Ok(self.target_of(&named)?.unwrap_or(named))
    }

    /// `None` if a working tree changed meanwhile. The journal must be settled afterwards, whatever the outcome.
    fn try_to_advance(
        &self,
        advance: &Advance,
        reference: &str,
        journal: &Journal,
        before_moving: &mut dyn FnMut() -> Result<()>,
    ) -> Result<Option<Moved>> {
        let Advance { old, new, here, .. } = *advance;
        if let Some(worktree) = self.place_of_rebase(reference)? {
            return Ok(Some(Moved::Blocked(Obstacle {
                worktree,
                why: "it is being rebased there".to_owned(),
            })));
        }
        // git may outlive a killed lander, and must not write into the drafts of the next one.
        let time = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_micros();
        let name = format!("{DRAFTS}{time:x}");
        let mut updates = Vec::new();
        for CheckedOut { repository, top } in self.checkouts_of(reference, Some(here))? {
            let top = top.ok_or_else(|| not_found(advance.branch, &repository))?;
            updates.push(Update::new(repository, top, &name));
        }
        // From the target's own checkout, git also writes the reflog of its `HEAD`.
        let mover = updates.first().map_or(self, |update| &update.repository).clone();
        let mut entry = Entry::new(reference, advance, &name, &mover, &updates);
        if !updates.is_empty() {
            journal.write(&entry)?;
            let changes = self.changes(old, new, &AgentId::supervisor())?;
            for update in &mut updates {
                if let Some(why) = update.prepare(old, new, &changes)? {
                    return Ok(Some(Moved::Blocked(Obstacle { worktree: update.top.clone(), why })));
                }
                sync_file_system(&update.top)?;
            }
        }
        self.sync_all()?;
        before_moving()?;
        entry.begin_moving(&updates);
        journal.write(&entry)?;

        updates.iter().try_for_each(Update::lock)?;
        let transaction = RefTransaction::prepare(&mover, reference, advance, !updates.is_empty(), journal)?;
        // Somebody may be switching to the branch. git locks no ref for that, but the index.
        wait_briefly(|| {
            self.git_dirs().iter().all(|git_dir| !IndexLock::of(&Self::at(git_dir.clone())).is_anothers())
        });
        if self.checkouts_of(reference, Some(here))?.len() != updates.len() {
            return Ok(None);
        }
        for update in &updates {
            if !update.is_as_prepared(reference)? {
                return Ok(None);
            }
        }
        for update in &updates {
            if !update.apply()? {
                return Ok(None);
            }
        }
        transaction.commit()?;
        self.sync_ref(reference).map(|()| Some(Moved::Done))
    }
}

fn not_found(branch: &str, checkout: &Repository) -> Error {
    let hint = if checkout.git_dir == checkout.common_dir() {
        "land from that working tree, or tell git where it is: `git config core.worktree FOLDER`"
    } else {
        "if it was moved, run `git worktree repair FOLDER`; if it is gone, `git worktree prune`"
    };
    let place = checkout.git_dir.display();
    Error::not_found(format!("{branch} is checked out in the working tree of {place}, which cannot be found"))
        .hint(hint)
}
