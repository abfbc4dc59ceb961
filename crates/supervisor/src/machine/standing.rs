//! What can be said of a run at this moment.

use std::collections::BTreeMap;

use sameworld_core::collections::Sort;
use sameworld_core::event::RunOutcome;
use sameworld_core::files::{ReadMethod, RepoPath};
use sameworld_core::incident::Incident;
use sameworld_core::names::AgentId;
use sameworld_core::spelled_enum;
use serde::Serialize;

use super::node::{Cut, Phase};
use super::{Checkpoint, Machine, RunPhase};
use crate::plan::NodeId;

spelled_enum! {
    pub enum NodeStatus {
        Verified = "verified",
        /// Observe mode let through what the gate would have refused or run again.
        Unverified = "unverified",
        /// It was stopped at a plateau, short of its target.
        Negative = "negative",
        Superseded = "superseded",
        /// No incident called for it, or what it needs was not needed or came to nothing.
        Skipped = "skipped",
        Failed = "failed",
        /// It never landed, because a node that it needs failed.
        Blocked = "blocked",
        /// It landed, but what it was built on no longer stands, or its check no longer passes.
        Stale = "stale",
        Interrupted = "interrupted",
        /// These two only while the run goes on.
        Waiting = "waiting",
        Running = "running",
    }
}

impl NodeStatus {
    /// Whether a run may be complete with it.
    pub fn is_done(self) -> bool {
        self <= Self::Skipped
    }
}

/// A result that was found comparable, and landed.
#[derive(Clone, Debug, Serialize)]
pub struct Reading {
    /// Of its stream.
    pub step: Option<u64>,
    /// Where the run keeps the one that was measured.
    pub checkpoint: Option<String>,
    pub value: f64,
    pub baseline: Option<f64>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Standing {
    pub status: NodeStatus,
    pub attempts: u32,
    /// How the reads of its landed work are known.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reads: Option<ReadMethod>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub added_by: Option<AgentId>,
    /// Of the rest, only what is verified now.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub readings: Vec<Reading>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub artifacts: BTreeMap<String, String>,
    #[serde(rename = "best_checkpoint", skip_serializing_if = "Option::is_none")]
    pub best: Option<Checkpoint>,
}

impl Machine {
    /// In the plan's order.
    pub fn standings(&self) -> Vec<Standing> {
        let (settled, doubted) = (self.settled(), self.doubted());
        let standing = |node: NodeId| {
            let state = &self.nodes[node];
            let status = self.status(node, settled[node] && !doubted[node]);
            // Each landing of a streaming node is verified by itself.
            let is_streaming = self.plan.nodes[node].edges.stream.is_some() && !state.is_unverified;
            let holds = status == NodeStatus::Verified
                || (is_streaming && !doubted[node] && self.is_ready(node, &settled));
            let output = state.output.as_ref().filter(|_| holds);
            let is_doubted = doubted[node] || (state.is_given_up() && self.has_stale_checkpoints(node));
            let has_ended = status.is_done() || status == NodeStatus::Failed;
            Standing {
                status,
                attempts: state.attempts,
                reads: state.output.as_ref().map(|_| state.reads.method()),
                added_by: state.added_by.clone(),
                readings: output.into_iter().flat_map(|output| output.readings.values().cloned()).collect(),
                artifacts: output.map(|output| output.artifacts.clone()).unwrap_or_default(),
                best: state.curve.best.clone().filter(|_| has_ended && !is_doubted),
            }
        };
        let mut standings = Vec::from_iter((0..self.nodes.len()).map(standing));
        // All has landed, and the run was stopped before it had checked the final tree.
        if self.has_ended() && standings.iter().all(|it| it.status.is_done()) {
            self.unconfirmed().iter().for_each(|it| standings[it.node()].status = NodeStatus::Interrupted);
        }
        standings
    }

    /// The nodes that an order has yet to reach, and all below them.
    pub(super) fn doubted(&self) -> Vec<bool> {
        let mut doubted: Vec<bool> =
            self.nodes.iter().map(|it| it.has_result() && it.recall.is_some()).collect();
        let wiped =
            self.landing.iter().filter_map(|landing| landing.wipe.as_ref()).flat_map(|it| it.nodes.keys());
        self.orders.iter().map(|order| &order.node).chain(wiped).for_each(|&node| doubted[node] = true);
        for (node, spec) in self.plan.nodes.iter().enumerate() {
            doubted[node] |= spec.edges.above().any(|above| doubted[above]);
        }
        doubted
    }

    fn status(&self, node: NodeId, is_settled: bool) -> NodeStatus {
        let (state, is_over) =
            (&self.nodes[node], matches!(self.run_phase, RunPhase::Interrupted | RunPhase::Ended));
        match state.then.filter(|next| *next != Phase::Due).unwrap_or(state.phase) {
            Phase::Failed => NodeStatus::Failed,
            Phase::Negative => NodeStatus::Negative,
            Phase::Superseded { .. } => NodeStatus::Superseded,
            Phase::Dormant if is_over => NodeStatus::Skipped,
            Phase::Dormant => NodeStatus::Waiting,
            _ if is_settled && state.is_unverified => NodeStatus::Unverified,
            _ if is_settled => self.status_by_breach(node).unwrap_or(NodeStatus::Verified),
            _ if !is_over && state.is_in_attempt() => NodeStatus::Running,
            _ if !is_over && state.cut.is_none() => NodeStatus::Waiting,
            _ if !state.landed_chain.is_empty() => NodeStatus::Stale,
            _ if state.cut == Some(Cut::Blocked) => NodeStatus::Blocked,
            _ if state.cut == Some(Cut::Skipped) => NodeStatus::Skipped,
            _ => NodeStatus::Interrupted,
        }
    }

    /// For a node that is `blocked`, a node above it that was given up.
    pub fn blocked_by(&self, node: NodeId) -> Option<&AgentId> {
        if self.standings()[node].status != NodeStatus::Blocked {
            return None;
        }
        let has_failed = |other: NodeId| self.nodes[other].phase == Phase::Failed;
        let next = |&below: &NodeId| {
            let mut above = self.plan.nodes[below].edges.above();
            above.find(|&other| has_failed(other) || self.nodes[other].cut == Some(Cut::Blocked))
        };
        let cause = std::iter::successors(Some(node), next).find(|&other| has_failed(other))?;
        Some(&self.plan.nodes[cause].name)
    }

    /// `None` while the run goes on.
    pub fn outcome(&self, standings: &[Standing]) -> Option<RunOutcome> {
        let is_complete = standings.iter().all(|standing| standing.status.is_done());
        self.has_ended().then_some(if is_complete { RunOutcome::Complete } else { RunOutcome::Incomplete })
    }

    /// By the plan's order and then by each node's own, which no race between nodes can change.
    pub fn incidents(&self) -> Vec<&Incident> {
        let mut incidents = Vec::from_iter(&self.incidents);
        incidents.sort_on(|(node, _)| *node);
        incidents.into_iter().map(|(_, incident)| incident).collect()
    }

    /// The files of the tree that the run wrote, by their last writer.
    pub fn files_by_writer(&self) -> BTreeMap<&AgentId, Vec<&RepoPath>> {
        let mut files: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (_, last) in
            self.layers.values().filter_map(|layers| layers.last()).filter(|it| it.1.after.is_some())
        {
            files.entry(&last.by).or_default().push(&last.path);
        }
        files
    }

    /// The nodes whose finished work waits to land.
    pub fn queued(&self) -> impl Iterator<Item = NodeId> {
        (0..self.nodes.len())
            .filter(|&node| matches!(self.nodes[node].phase, Phase::Queued { .. } | Phase::Landing))
    }
}
