//! What a run tells its front end.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use sameworld_core::Result;
use sameworld_core::collections::Gather;
use sameworld_core::event::RunOutcome;
use sameworld_core::files::{FileChange, RepoPath};
use sameworld_core::ids::{CommitId, TreeId};
use sameworld_core::incident::Incident;
use sameworld_core::names::{AgentId, Key, Name};
use sameworld_core::pattern::Pattern;
use sameworld_core::policy::Mode;
pub use sameworld_git::Caveat;
use sameworld_git::{Repository, Source};
use serde::Serialize;

use crate::journal::Journal;
use crate::machine::{NodeStatus, Promise, Standing};
use crate::plan::{NodeId, Plan};

#[derive(Clone, Debug)]
pub enum Progress {
    Began {
        world: Name,
        nodes: usize,
        mode: Mode,
        tree: TreeId,
        caveat: Option<Caveat>,
        /// For a run that goes on: how many processes its last supervisor had left.
        orphans: Option<usize>,
    },
    Started {
        node: AgentId,
        attempt: u32,
        tree: TreeId,
        /// The step of the checkpoint that it goes on from.
        from: Option<u64>,
        /// Whose step it reacts to.
        item: Option<(AgentId, u64)>,
    },
    Checkpointed {
        node: AgentId,
        step: u64,
        value: Option<f64>,
    },
    /// A line of its metrics was passed over.
    Unreadable {
        node: AgentId,
        why: String,
    },
    Added {
        by: AgentId,
        nodes: Vec<AgentId>,
    },
    /// Its command ended. `output` is the end of what it printed.
    Ended {
        node: AgentId,
        succeeded: bool,
        output: String,
    },
    /// It wrote files that `write` allows and git ignores, which do not land.
    Ignored {
        node: AgentId,
        files: Vec<RepoPath>,
    },
    /// Somebody had the run's branch checked out. That working tree stays on its commit.
    Detached {
        branch: String,
        worktree: PathBuf,
    },
    /// Its `accept` began.
    Checking {
        node: AgentId,
    },
    Checked {
        node: AgentId,
        passed: bool,
        output: String,
    },
    /// All has landed, and what passed on earlier trees is run on this one.
    Rechecking {
        tree: TreeId,
    },
    /// What these nodes promised does not hold on it.
    Broken {
        nodes: Vec<AgentId>,
        output: String,
    },
    /// Its reads could not be observed, so the whole tree counts.
    Unobserved {
        node: AgentId,
        why: String,
    },
    Stopped {
        node: AgentId,
    },
    Landed(Landing),
    Incident(Box<Incident>),
}

#[derive(Clone, Debug)]
pub struct Landing {
    pub node: AgentId,
    pub tree: TreeId,
    /// With the withdrawals of others' outputs.
    pub files: Vec<FileChange>,
    pub facts: Vec<Key>,
    pub is_new_output: bool,
    pub is_restored: bool,
    /// It takes in the commits of others.
    pub is_merge: bool,
}

#[derive(Clone, Debug, Serialize)]
pub struct Summary {
    pub world: Name,
    pub outcome: RunOutcome,
    pub nodes: BTreeMap<AgentId, NodeSummary>,
    pub incidents: Vec<Incident>,
    /// The git folder that holds the run's branch.
    pub repository: String,
    #[serde(skip)]
    pub is_private_repository: bool,
    pub branch: String,
    /// The branch that is checked out in the source.
    #[serde(skip)]
    pub source_branch: Option<String>,
    pub commit: CommitId,
    pub tree: TreeId,
    /// The folder with each node's output and scratch files.
    pub logs: String,
    #[serde(skip)]
    pub resume_command: String,
}

impl Summary {
    pub(super) fn of(
        journal: &Journal,
        repository: &Repository,
        folder: &Path,
        mut remarks: BTreeMap<NodeId, Remarks>,
    ) -> Self {
        let Journal { setup, machine, .. } = journal;
        let standings = machine.standings();
        let outcome = machine.outcome(&standings).unwrap_or(RunOutcome::Incomplete);
        let nodes = machine.plan().nodes.iter().zip(standings).enumerate().map(|(id, (node, standing))| {
            let has_broken_accept = machine.is_broken(Promise::Accept(id));
            let remarks = Remarks { has_broken_accept, ..remarks.remove(&id).unwrap_or_default() };
            (node.name.clone(), NodeSummary { standing, remarks })
        });
        Self {
            world: setup.world.clone(),
            outcome,
            nodes: nodes.gather(),
            incidents: machine.incidents().into_iter().cloned().collect(),
            repository: repository.common_dir().to_string_lossy().into_owned(),
            is_private_repository: setup.is_private,
            branch: setup.branch(),
            source_branch: repository.current_branch().filter(|name| *name != setup.branch()),
            commit: machine.head().commit.clone(),
            tree: machine.head().tree.clone(),
            logs: folder.to_string_lossy().into_owned(),
            resume_command: setup.resume_command(),
        }
    }

    /// Only the end can tell a mistyped pattern from one for files that a node has yet to write. A run is not
    /// complete if another node may then have made the reader stale unseen.
    pub(super) fn note_idle_reads(&mut self, plan: &Plan, source: &Source) -> Result<()> {
        if self.outcome != RunOutcome::Complete || plan.nodes.iter().all(|node| node.awaited_reads.is_empty())
        {
            return Ok(());
        }
        let mut files = source.repository.files_of(&self.tree)?;
        files.extend(source.repository.files_of(&source.start.tree)?);
        let files = Vec::from_iter(files.into_iter().map(|(path, _)| path));
        for (id, node) in plan.nodes.iter().enumerate() {
            let idle = plan.unmet_reads(id, &files);
            let is_later = |other: NodeId| other != id && !plan.needs(id, other);
            if let Some(summary) = self.nodes.get_mut(&node.name)
                && summary.standing.status == NodeStatus::Verified
                && !idle.is_empty()
            {
                summary.remarks.idle_reads = idle.iter().map(Pattern::to_string).collect();
                if (0..plan.nodes.len()).any(is_later) {
                    self.outcome = RunOutcome::Incomplete;
                }
            }
        }
        Ok(())
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct NodeSummary {
    #[serde(flatten)]
    pub standing: Standing,
    #[serde(skip)]
    pub remarks: Remarks,
}

/// What a person should hear about a node at the end.
#[derive(Clone, Debug, Default)]
pub struct Remarks {
    /// The ref of its last attempt, if that waits for approval.
    pub unapproved: Option<String>,
    /// An arbiter's last word.
    pub arbitration: Option<String>,
    /// The patterns of its `read` that matched no file, and so could never make it stale.
    pub idle_reads: Vec<String>,
    /// It fails on the final tree.
    pub has_broken_accept: bool,
}
