//! The supervisor's decisions: observations in, actions out. No I/O, clock or randomness.
//!
//! Landings pass one at a time, so the head cannot move under a check. A derived
//! output leaves the tree in the very landing that makes it stale, so no commit holds a stale one.

mod arbiter;
mod cascade;
mod incidents;
mod node;
mod schedule;

use std::collections::{BTreeMap, BTreeSet};

use sameworld_core::files::{FileChange, Opened, ReadSet, RepoPath};
use sameworld_core::incident::Incident;
use sameworld_core::names::{AgentId, Key};
use sameworld_core::policy::Mode;
use sameworld_core::proposal::ContractUse;
use sameworld_core::spelled_enum;
use sameworld_core::state::attempts::FactUse;
use sameworld_core::verdict::{Decision, Finding};

use crate::plan::{NodeId, Plan};
use cascade::Pending;
use node::{NodeState, Phase};

/// Attempts in a row that a node may fail.
pub const LAPS: u32 = 3;
pub const RACES_BEFORE_PRIORITY: u32 = 2;
/// Only a party outside the run, which priority cannot hold back, makes a node lose this often.
pub const MOST_LOST_RACES: u32 = 20;
/// How often one node may appear in a chain of landings, each of which made the next one stale.
pub const MOST_ROUNDS: u32 = 8;

/// What a node's command left behind.
#[derive(Clone, Debug, Default)]
pub struct Work {
    pub files: Vec<FileChange>,
    /// `None` if its reads were not observed.
    pub opened: Option<Opened>,
    pub facts: FactUse,
    /// Its uses include those that earlier attempts landed and that are still there.
    pub contracts: ContractUse,
}

#[derive(Clone, Debug)]
pub enum Observation {
    Began,
    /// Its command exited with 0.
    Finished {
        node: NodeId,
        work: Work,
    },
    /// `how` completes a sentence about its command.
    Failed {
        node: NodeId,
        timed_out: bool,
        how: String,
        output: String,
    },
    /// The gate's answer to the last [`Action::Land`].
    Judged {
        decision: Decision,
        findings: Vec<Finding>,
    },
    /// Somebody outside the run changed facts in its world.
    FactsChanged {
        by: AgentId,
        keys: BTreeSet<Key>,
    },
    /// Somebody disputed a finding or ruled on it.
    FindingChanged {
        by: AgentId,
        id: String,
    },
    /// An arbiter found that the code departs from its contract snapshot.
    Incoherent {
        node: NodeId,
        departures: Vec<String>,
    },
    /// The branch went back to before the landings of `nodes`, which the ref `saved` keeps.
    FellBack {
        nodes: BTreeSet<NodeId>,
        saved: String,
    },
    Interrupted,
}

/// Why a node runs again.
#[derive(Clone, Debug, Default)]
pub struct Feedback {
    pub text: String,
    /// The files that moved under it.
    pub moved: Vec<RepoPath>,
}

#[derive(Clone, Debug)]
pub enum Action {
    /// Run the node on the current head, without the facts `retracts` of its earlier output.
    Start {
        node: NodeId,
        attempt: u32,
        feedback: Feedback,
        retracts: BTreeSet<Key>,
    },
    /// Put `changes` on the head and ask the gate. It is always the last action of a step.
    /// Its check still sees the outputs of `needed`, which these changes withdraw.
    Land {
        lander: Lander,
        changes: Vec<FileChange>,
        is_new_output: bool,
        needed: BTreeSet<AgentId>,
    },
    Stop {
        node: NodeId,
    },
    /// Close the node's attempt, and keep its files aside.
    Abandon {
        node: NodeId,
    },
    /// Mark facts of the node's output as stale.
    Outdate {
        node: NodeId,
        keys: BTreeSet<Key>,
        by: AgentId,
        reason: String,
    },
    Report(Incident),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lander {
    /// A node, with what its command just made.
    Fresh(NodeId),
    /// A node, with an output that was set aside and whose inputs turned out unchanged.
    Restored(NodeId),
    /// The supervisor, which only withdraws stale outputs.
    Supervisor,
}

impl Lander {
    pub fn node(self) -> Option<NodeId> {
        match self {
            Self::Fresh(node) | Self::Restored(node) => Some(node),
            Self::Supervisor => None,
        }
    }
}

spelled_enum! {
    pub enum NodeStatus {
        Verified = "verified",
        /// Observe mode let through what the gate would have refused or run again.
        Unverified = "unverified",
        Failed = "failed",
        /// It never landed, because a node that it needs failed.
        Blocked = "blocked",
        /// It landed, but what it was built on no longer stands.
        Stale = "stale",
        Interrupted = "interrupted",
    }
}

pub struct Machine<'a> {
    plan: &'a Plan,
    nodes: Vec<NodeState>,
    ids: BTreeMap<&'a AgentId, NodeId>,
    /// The landing that the gate has not answered yet.
    landing: Option<Pending>,
    /// Facts that outsiders changed since the last landing, with who did.
    outside_changes: BTreeMap<Key, AgentId>,
    /// Something other than a landing may have made an output stale.
    needs_sweep: bool,
    wants_fallback: bool,
    is_interrupted: bool,
    /// Counts observations, to order the queues.
    step: u64,
    actions: Vec<Action>,
}

impl<'a> Machine<'a> {
    pub fn new(plan: &'a Plan) -> Self {
        Self {
            plan,
            nodes: plan
                .nodes
                .iter()
                .map(|node| NodeState { reads: node.reads.clone(), ..NodeState::default() })
                .collect(),
            ids: plan.nodes.iter().map(|node| &node.name).zip(0..).collect(),
            landing: None,
            outside_changes: BTreeMap::new(),
            needs_sweep: false,
            wants_fallback: false,
            is_interrupted: false,
            step: 0,
            actions: Vec::new(),
        }
    }

    /// The run is over when no started command and no landing is left to observe.
    pub fn observe(&mut self, observation: Observation) -> Vec<Action> {
        self.step += 1;
        match observation {
            Observation::Began => {}
            Observation::Finished { node, .. } | Observation::Failed { node, .. }
                if self.is_called_off(node) =>
            {
                self.landing.take_if(|landing| landing.lander.node() == Some(node));
                self.abandon(node);
            }
            Observation::Finished { node, mut work } => {
                self.nodes[node].reads =
                    ReadSet { opened: work.opened.take(), ..self.plan.nodes[node].reads.clone() };
                self.nodes[node].work = work;
                self.nodes[node].phase = Phase::Queued { since: self.step };
            }
            Observation::Failed { node, timed_out, how, output } => {
                self.command_failed(node, timed_out, &how, &output)
            }
            Observation::Judged { decision, findings } => match self.landing.take() {
                Some(landing) if decision == Decision::Accept => self.landed(landing, &findings),
                Some(landing) => {
                    landing.lander.node().into_iter().for_each(|node| self.refused(node, decision, &findings))
                }
                None => {}
            },
            Observation::FactsChanged { by, keys } => {
                self.outside_changes.extend(keys.into_iter().map(|key| (key, by.clone())));
                self.needs_sweep = true;
            }
            Observation::FindingChanged { by, id } => self.recall_arbiters(&by, Some(id)),
            Observation::Incoherent { node, departures } => self.arbitration_stopped(node, &departures),
            Observation::FellBack { nodes, saved } => self.fell_back(&nodes, &saved),
            Observation::Interrupted => {
                self.is_interrupted = true;
                (0..self.nodes.len()).for_each(|node| self.call_off(node));
            }
        }
        if !self.is_interrupted {
            self.schedule();
        }
        std::mem::take(&mut self.actions)
    }

    /// Each node's status and number of attempts, once the run is over.
    pub fn results(&self) -> Vec<(NodeStatus, u32)> {
        let status = |(state, is_settled): (&NodeState, bool)| match state.phase {
            Phase::Failed => NodeStatus::Failed,
            _ if is_settled && state.is_unverified => NodeStatus::Unverified,
            _ if is_settled => NodeStatus::Verified,
            _ if state.output.is_some() => NodeStatus::Stale,
            _ if state.is_blocked => NodeStatus::Blocked,
            _ => NodeStatus::Interrupted,
        };
        self.nodes
            .iter()
            .zip(self.settled())
            .map(|(state, is_settled)| (status((state, is_settled)), state.attempts))
            .collect()
    }

    /// For each node: it has landed, and so has all that it needs.
    fn settled(&self) -> Vec<bool> {
        let mut settled: Vec<bool> = Vec::with_capacity(self.nodes.len());
        for (node, state) in self.nodes.iter().enumerate() {
            settled.push(state.phase == Phase::Landed && self.is_ready(node, &settled));
        }
        settled
    }

    fn is_observing(&self) -> bool {
        self.plan.policy.policy.gate.mode == Mode::Observe
    }

    fn name(&self, node: NodeId) -> &'a AgentId {
        &self.plan.nodes[node].name
    }

    fn is_called_off(&self, node: NodeId) -> bool {
        self.is_interrupted || self.nodes[node].is_blocked
    }

    fn call_off(&mut self, node: NodeId) {
        match self.nodes[node].phase {
            Phase::Running | Phase::Landing => self.actions.push(Action::Stop { node }),
            Phase::Queued { .. } => self.abandon(node),
            _ => {}
        }
    }

    fn abandon(&mut self, node: NodeId) {
        self.nodes[node].phase = Phase::Due;
        self.actions.push(Action::Abandon { node });
    }

    /// Gives a node up. Only its descendants stop with it.
    fn fuse(&mut self, failed: NodeId) {
        self.nodes[failed].phase = Phase::Failed;
        self.needs_sweep = true;
        if self.plan.nodes[failed].reporting.report.is_some() {
            self.recall_arbiters(self.name(failed), None);
        }
        for (node, spec) in self.plan.nodes.iter().enumerate().skip(failed + 1) {
            let is_cut_off =
                !spec.is_arbiter && spec.after.iter().any(|&needed| !self.nodes[needed].may_land());
            if is_cut_off && !std::mem::replace(&mut self.nodes[node].is_blocked, true) {
                self.call_off(node);
            }
        }
    }
}
