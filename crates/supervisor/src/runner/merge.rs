//! `--onto`: takes the commits of others into the run's branch.

use std::collections::VecDeque;

use sameworld_core::names::AgentId;
use sameworld_core::text::list;
use sameworld_core::{Error, Result};
use sameworld_git::{Repository, Snapshot};
use sameworld_verify::landing::RunBranch;

use super::{Runner, head, snapshot};
use crate::journal::Journal;
use crate::machine::Observation;

const NAMED_FILES: usize = 5;

/// A revision, as it was named and as it stood then.
pub type Onto = (String, Snapshot);

/// A wrong name and a conflict are told before anything has changed.
pub fn resolve(journal: &Journal, revisions: &[String]) -> Result<VecDeque<Onto>> {
    let Journal { setup, machine, .. } = journal;
    let repository = Repository::at(setup.git_dir.clone());
    let find = |revision: &String| {
        if setup.is_private {
            let error =
                Error::input(format!("{} began from a plain folder, which has no commits", setup.world));
            return Err(error.hint("leave out --onto, or start a new run"));
        }
        // git would take a tag of that name.
        let branch = repository.has_branch(revision)?.then(|| format!("refs/heads/{revision}"));
        let onto = (revision.clone(), repository.snapshot(branch.as_deref().unwrap_or(revision))?);
        merging(&repository, &snapshot(machine.head()), &onto).map(|_| onto)
    };
    revisions.iter().map(find).collect()
}

/// If somebody has committed on the run's own branch, and that is to be merged, the branch goes back for it.
pub fn make_way(journal: &Journal, onto: &VecDeque<Onto>) -> Result<()> {
    let Journal { setup, machine, .. } = journal;
    let (repository, own) = (&Repository::at(setup.git_dir.clone()), &machine.head().commit);
    for (_, Snapshot { commit, .. }) in onto.iter().filter(|(_, it)| it.commit != *own) {
        if repository
            .snapshot(&format!("refs/heads/{}", setup.branch()))
            .is_ok_and(|tip| tip.commit == *commit)
        {
            repository.set_ref(&format!("refs/sameworld/{}/added", setup.world), commit)?;
            RunBranch { repository, name: setup.branch(), head: commit, detached: Vec::new() }
                .move_to(own)?;
        }
    }
    Ok(())
}

/// Before the name of what is merged in, as the author of its changes.
const OUTSIDE: &str = "commits/";

/// Whether `by` stands for commits that a run has taken in.
pub fn is_from_outside(by: &AgentId) -> bool {
    by.as_str().starts_with(OUTSIDE) || *by == AgentId::unknown()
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
    let by = format!("{OUTSIDE}{name}").parse().unwrap_or_else(|_| AgentId::unknown());
    let changes = repository.changes(&own.tree, &merge.tree, &by)?;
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
