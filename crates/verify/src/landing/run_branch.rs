//! The branch of a run. Only its supervisor moves it, and no checkout follows it.

use std::path::PathBuf;

use sameworld_core::event::Commit;
use sameworld_core::ids::CommitId;
use sameworld_core::verdict::Verdict;
use sameworld_core::{Error, Result};
use sameworld_engine::World;
use sameworld_git::{Moved, Repository};

use super::{Branch, Candidate};

pub struct RunBranch<'a> {
    pub repository: &'a Repository,
    pub name: String,
    /// Where the log has it.
    pub head: &'a CommitId,
    /// The worktrees that had it checked out, and now stay on their commit.
    pub detached: Vec<PathBuf>,
}

impl RunBranch<'_> {
    fn reference(&self) -> String {
        format!("refs/heads/{}", self.name)
    }

    pub fn move_to(&mut self, commit: &CommitId) -> Result<()> {
        self.detached.extend(self.repository.detach_from(&self.reference())?);
        self.repository.move_ref(&self.reference(), commit, Some(self.head))
    }

    /// After a crash, puts it where the log has it. It may be at `earlier`, or ahead by a landing that was under way.
    pub fn settle(&self, earlier: Option<&CommitId>, was_landing: bool) -> Result<()> {
        let Self { repository, name, head, .. } = self;
        repository
            .snapshot(head)
            .map_err(|error| error.hint("the run's repository has lost it; start a new run"))?;
        match repository.snapshot(&self.reference()).map(|found| found.commit) {
            Ok(found) if found == **head => return Ok(()),
            Ok(found)
                if earlier != Some(&found) && !(was_landing && repository.is_own_child(&found, head)?) =>
            {
                let error = Error::input(format!("the branch {name} has moved since the run"));
                return Err(
                    error.hint(format!("keep what was added on another branch, and put it back at {head}"))
                );
            }
            _ => {}
        }
        repository.detach_from(&self.reference())?;
        repository.set_ref(&self.reference(), head)
    }
}

impl Branch for RunBranch<'_> {
    fn advance(&mut self, _: &World, event: Commit) -> Result<Moved> {
        if let Some(landing) = event.landing.filter(|landing| landing.commit != *self.head) {
            // No ref and no event may name a commit that a power cut could take away.
            self.repository.sync_commit(&landing.commit)?;
            self.move_to(&landing.commit)?;
        }
        Ok(Moved::Done)
    }

    /// A node's facts land with its files, and others may have written facts meanwhile. So the gate decides again.
    fn record(&mut self, world: &mut World, candidate: &Candidate) -> Result<Option<Verdict>> {
        let (verdict, commit) = (candidate.record(world)?, &candidate.landing.commit);
        if !verdict.is_accepted() && commit != self.head {
            self.repository.move_ref(&self.reference(), self.head, Some(commit))?;
        }
        Ok(Some(verdict))
    }
}
