//! What a run tells its front end.

use std::collections::BTreeMap;

use sameworld_core::event::RunOutcome;
use sameworld_core::files::{FileChange, RepoPath};
use sameworld_core::incident::Incident;
use sameworld_core::names::{AgentId, Key, Name};
use sameworld_core::policy::Mode;
pub use sameworld_repo::Caveat;
use serde::Serialize;

use crate::machine::NodeStatus;

#[derive(Clone, Debug)]
pub enum Progress {
    Began {
        world: Name,
        nodes: usize,
        mode: Mode,
        tree: String,
        caveat: Option<Caveat>,
    },
    Started {
        node: AgentId,
        attempt: u32,
        tree: String,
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
    /// Its `accept` began.
    Checking {
        node: AgentId,
    },
    Checked {
        node: AgentId,
        passed: bool,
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
    Incident(Incident),
}

#[derive(Clone, Debug)]
pub struct Landing {
    pub node: AgentId,
    pub tree: String,
    /// With the withdrawals of others' outputs.
    pub files: Vec<FileChange>,
    pub facts: Vec<Key>,
    pub is_new_output: bool,
    pub is_restored: bool,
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
    pub commit: String,
    pub tree: String,
    /// The folder with each node's output and scratch files.
    pub logs: String,
}

#[derive(Clone, Debug, Serialize)]
pub struct NodeSummary {
    pub status: NodeStatus,
    pub attempts: u32,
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
}
