//! Handoffs: the receipts that were issued, the line of accepted ones for each task, and who holds which.

use serde::{Deserialize, Serialize};

use super::{State, Table};
use crate::error::Result;
use crate::event::Event;
use crate::ids::{CommitId, TreeId};
use crate::names::AgentId;
use crate::policy::Constraints;
use crate::text::digest;
use crate::verdict::Verdict;

/// The event that issued a receipt, by the receipt's digest.
const ISSUED: Table<u64> = Table::new("issued");
/// By the digests of task and checkpoint, which may hold any character.
const ACCEPTED: Table<Acceptance> = Table::new("handoff");
/// The newest accepted checkpoint, by the digest of its task.
const NEWEST: Table<String> = Table::new("newest-handoff");
/// By agent, and again by `/SESSION`, which a sub-agent of another name shares with its parent.
/// One for each task, the newest first.
const HELD: Table<Vec<Held>> = Table::new("held-handoffs");
/// The task of the last accepted handoff that an agent produced or took over, under the same names.
const LAST_TASK: Table<String> = Table::new("last-task");
/// The digest of the constraints that a hook last gave an agent.
const TOLD: Table<String> = Table::new("told");

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Step {
    Issued(Issue),
    Accepted(Acceptance),
    /// A hook gave the agent the constraints with this digest.
    Told(String),
}

/// A receipt with all its provenance.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Issue {
    pub receipt_id: String,
    /// Of the receipt as it stands in the file.
    pub digest: String,
    pub handoff_id: String,
    pub world_digest: String,
    pub commit: Option<CommitId>,
    pub tree: Option<TreeId>,
    pub probes: Vec<String>,
    pub checked: usize,
    pub failed: usize,
    pub not_established: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Acceptance {
    pub holder: AgentId,
    /// As the handoff names it.
    pub producer: Option<AgentId>,
    pub held: Held,
    /// In canonical form, to compare its successor with.
    pub document: String,
    pub verdict: Verdict,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Held {
    pub task: String,
    pub checkpoint: String,
    /// The task's own, beside the policy's.
    pub constraints: Constraints,
}

impl State<'_> {
    pub fn issue_of(&self, receipt_digest: &str) -> Result<Option<u64>> {
        self.get(&ISSUED, &[receipt_digest])
    }

    pub fn acceptance(&self, task: &str, checkpoint: &str) -> Result<Option<Acceptance>> {
        self.get(&ACCEPTED, &[&digest(&[task]), &digest(&[checkpoint])])
    }

    pub fn newest_acceptance(&self, task: &str) -> Result<Option<Acceptance>> {
        self.get(&NEWEST, &[&digest(&[task])])?
            .map_or(Ok(None), |checkpoint| self.acceptance(task, &checkpoint))
    }

    /// A handoff for each task: those that `agent` accepted, newest first, then its session's, then its name's.
    pub fn held(&self, agent: &AgentId) -> Result<Vec<Held>> {
        let mut all: Vec<Held> = Vec::new();
        for name in names_read_by(agent) {
            let mut more = self.get(&HELD, &[&name])?.unwrap_or_default();
            more.retain(|held| all.iter().all(|known| known.task != held.task));
            all.append(&mut more);
        }
        Ok(all)
    }

    pub fn last_task(&self, agent: &AgentId) -> Result<Option<String>> {
        names_read_by(agent).find_map(|name| self.get(&LAST_TASK, &[&name]).transpose()).transpose()
    }

    /// Those of the policy, and those of every task that the agent holds.
    pub fn constraints(&self, agent: &AgentId) -> Result<Constraints> {
        let mut all = Constraints::new();
        for Held { task, constraints, .. } in self.held(agent)?.into_iter().rev() {
            for (id, constraint) in constraints {
                // Two tasks may use one id for different words.
                let is_taken = all.get(&id).is_some_and(|other| *other != constraint);
                all.insert(if is_taken { format!("{id} of {task}") } else { id }, constraint);
            }
        }
        all.extend(self.policy()?.constraints);
        Ok(all)
    }

    pub fn told(&self, agent: &AgentId) -> Result<Option<String>> {
        self.get(&TOLD, &[agent.as_str()])
    }

    pub(super) fn apply_step(&mut self, event: &Event, step: &Step) -> Result<()> {
        match step {
            Step::Issued(issue) => self.put(&ISSUED, &[&issue.digest], &event.seq),
            Step::Told(digest) => self.put(&TOLD, &[event.agent.as_str()], digest),
            Step::Accepted(acceptance) => {
                let Acceptance { holder, producer, held, .. } = acceptance;
                let task = digest(&[&held.task]);
                self.put(&ACCEPTED, &[&task, &digest(&[&held.checkpoint])], acceptance)?;
                self.put(&NEWEST, &[&task], &held.checkpoint)?;
                for name in names_written_by(holder) {
                    let mut all = self.get(&HELD, &[&name])?.unwrap_or_default();
                    all.retain(|other| other.task != held.task);
                    all.insert(0, held.clone());
                    self.put(&HELD, &[&name], &all)?;
                }
                let mut names = producer.iter().chain([holder]).flat_map(names_written_by);
                names.try_for_each(|name| self.put(&LAST_TASK, &[&name], &held.task))
            }
        }
    }
}

/// The closest first.
fn names_read_by(agent: &AgentId) -> impl Iterator<Item = String> {
    let session = agent.session().map(|session| format!("/{session}"));
    [Some(agent.to_string()), session, Some(agent.family().to_owned())].into_iter().flatten()
}

fn names_written_by(agent: &AgentId) -> impl Iterator<Item = String> {
    let session = agent.session().filter(|_| agent.subagent().is_none());
    [Some(agent.to_string()), session.map(|session| format!("/{session}"))].into_iter().flatten()
}
