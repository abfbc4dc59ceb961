//! `--onto`: takes the commits of others into the run's branch.

use sameworld_core::names::AgentId;
use sameworld_core::text::list;
use sameworld_core::{Error, Result};
use sameworld_git::{Repository, Snapshot};

use super::{Run, Runner, head, snapshot};
use crate::machine::Observation;

const NAMED_FILES: usize = 5;

/// A revision, as it was named and as it stood then.
pub type Onto = (String, Snapshot);

impl Run {
    /// Has the run merge `revision` before any node starts.
    pub fn merge_first(&mut self, revision: &str) -> Result<()> {
        let Self { journal, stage, .. } = self;
        if journal.setup.is_private {
            let error =
                Error::input(format!("{} began from a plain folder, which has no commits", stage.world));
            return Err(error.hint("leave out --onto, or start a new run"));
        }
        let repository = &stage.source.repository;
        // git would take a tag of that name.
        let branch = repository.has_branch(revision)?.then(|| format!("refs/heads/{revision}"));
        let onto = (revision.to_owned(), repository.snapshot(branch.as_deref().unwrap_or(revision))?);
        // A conflict is told before anything has changed.
        merging(repository, &snapshot(journal.machine.head()), &onto)?;
        self.onto.push_back(onto);
        Ok(())
    }
}

/// `None` if `own` has it already.
fn merging(repository: &Repository, own: &Snapshot, (name, other): &Onto) -> Result<Option<Observation>> {
    if repository.merge_base(&own.commit, &other.commit)? == other.commit {
        return Ok(None);
    }
    let merge = repository.merge(&own.commit, &other.commit)?;
    if !merge.conflicts.is_empty() {
        let error =
            Error::input(format!("{name} and the run both changed {}", list(merge.conflicts, NAMED_FILES)));
        return Err(error.hint(format!("start a new run with {name} checked out")));
    }
    let changes = repository.changes(&own.tree, &merge.tree, &AgentId::unknown())?;
    Ok(Some(Observation::Merging { other: head(other), changes }))
}

impl Runner<'_, '_> {
    /// The supervisor's landings wait for no check, so it is done when this returns.
    pub(super) fn merge(&mut self, onto: &Onto) -> Result<()> {
        let Some(merging) = merging(&self.stage.source.repository, &self.head, onto)? else { return Ok(()) };
        self.step(merging)?;
        match self.observations.front() {
            Some((Observation::Judged(judged), _)) if judged.head == *self.journal.machine.head() => {
                let why = list(judged.findings.iter().map(|finding| &finding.message), 1);
                self.take_observations()?;
                Err(Error::input(format!("the run's gate refuses the commits of {}: {why}", onto.0)))
            }
            _ => {
                self.renew_receipts();
                Ok(())
            }
        }
    }

    /// What protected files and lost tests are told from.
    pub(super) fn base(&self) -> Snapshot {
        self.journal.machine.merged().map_or_else(|| self.stage.source.start.clone(), snapshot)
    }
}
