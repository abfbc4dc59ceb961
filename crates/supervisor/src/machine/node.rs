//! What the machine knows of one node.

use std::collections::{BTreeMap, BTreeSet};

use sameworld_core::files::{Drift, FileChange, ReadSet, RepoPath};
use sameworld_core::state::attempts::FactUse;

use super::cascade::Reason;
use super::{Feedback, Work};
use crate::plan::NodeId;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Phase {
    /// Its command has to run.
    #[default]
    Due,
    Running,
    /// Its work waits for its turn to land.
    Queued {
        since: u64,
    },
    Landing,
    Landed,
    /// Its derived output is out of the tree while a node that it needs runs again.
    Parked,
    Failed,
}

/// A landed result.
#[derive(Clone, Debug, Default)]
pub struct Output {
    /// Of a derived node: the changes that are still its own, and so can be withdrawn.
    pub files: Vec<FileChange>,
    /// The files that exist only because of it. They are never among its inputs.
    pub created: BTreeSet<RepoPath>,
    /// Another node has written over part of it, so the same bytes again would undo that work.
    pub is_altered: bool,
    /// The nodes that edited a file that it created.
    pub editors: BTreeMap<RepoPath, BTreeSet<NodeId>>,
    pub facts: FactUse,
    pub contracts_used: BTreeSet<String>,
}

#[derive(Debug, Default)]
pub struct NodeState {
    pub phase: Phase,
    pub attempts: u32,
    /// Both since its last landing.
    pub laps: u32,
    pub lost_races: u32,
    /// The step at which it got priority.
    pub starved_at: Option<u64>,
    /// How often each node appears in the chain of landings that made it run again.
    pub rounds: BTreeMap<NodeId, u32>,
    /// A node in its `after` that landed a different output during this attempt.
    pub outrun_by: Option<NodeId>,
    /// Of an arbiter: what has changed about the findings since its attempt began.
    pub recall: Option<Reason>,
    pub is_blocked: bool,
    pub is_unverified: bool,
    pub feedback: Feedback,
    /// As planned, and then as observed in its last finished attempt.
    pub reads: ReadSet,
    /// What has landed since its snapshot.
    pub drift: Drift,
    /// Of its last finished attempt, which is also the best guess at its next.
    pub work: Work,
    pub output: Option<Output>,
}

impl NodeState {
    pub fn may_land(&self) -> bool {
        self.phase != Phase::Failed && !self.is_blocked
    }

    pub fn is_in_attempt(&self) -> bool {
        matches!(self.phase, Phase::Running | Phase::Queued { .. } | Phase::Landing)
    }

    pub fn has_result(&self) -> bool {
        matches!(self.phase, Phase::Landed | Phase::Parked)
    }

    /// Lower goes first.
    pub fn rank(&self) -> u64 {
        self.starved_at.unwrap_or(u64::MAX)
    }

    pub fn output_files(&self) -> &[FileChange] {
        self.output.as_ref().map_or(&[], |output| &output.files)
    }
}
