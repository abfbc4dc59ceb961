//! The supervisor's decisions: observations in, actions out. No I/O, clock or randomness.
//!
//! Landings pass one at a time, so the head cannot move under a check. A derived
//! output leaves the tree in the very landing that makes it stale, so no commit holds a stale one.

mod arbiter;
mod cascade;
mod commits;
mod comparability;
mod graph;
mod incidents;
mod node;
mod orders;
mod oscillation;
mod progress;
mod promises;
mod protected_outputs;
mod protocol;
mod responses;
mod schedule;
mod signal;
mod standing;
mod taint;

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use sameworld_core::files::{FileChange, ReadSet, RepoPath};
use sameworld_core::incident::Incident;
use sameworld_core::names::{AgentId, Key};
use sameworld_core::policy::Mode;
use sameworld_core::verdict::Decision;

pub use commits::{RunCommit, mark_of};
pub use comparability::STATED;
pub use promises::{Breach, Promise};
pub use protocol::{
    Action, Checkpoint, Failure, Feedback, Given, Head, Item, Judged, Lander, Manifest, Observation, Request,
    Work,
};
pub use standing::{NodeStatus, Reading, Standing};

use crate::plan::{NodeId, Plan};
use cascade::Pending;
use node::{NodeState, Phase};
use orders::Order;
use promises::Promises;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum RunPhase {
    Running,
    /// Requests are carried out, and no node starts.
    Paused,
    Interrupted,
    Ended,
}

/// The state of a run, which turns each observation into actions.
pub struct Machine {
    plan: Arc<Plan>,
    nodes: Vec<NodeState>,
    ids: BTreeMap<AgentId, NodeId>,
    head: Head,
    commits: Vec<RunCommit>,
    merged: Option<Head>,
    promises: Promises,
    /// Each file's landed changes, oldest first, with the step of each.
    layers: BTreeMap<RepoPath, Vec<(u64, FileChange)>>,
    /// The hash of each input, by path.
    inputs: BTreeMap<String, String>,
    /// The landing that the gate has not answered yet.
    landing: Option<Pending>,
    /// They wait until no landing is under way.
    orders: VecDeque<Order>,
    /// Facts that outsiders changed since the last landing, with who did.
    outside_changes: BTreeMap<Key, AgentId>,
    /// Something other than a landing may have made an output stale.
    needs_sweep: bool,
    wants_fallback: bool,
    has_fallen_back: bool,
    run_phase: RunPhase,
    /// Counts observations.
    step: u64,
    incidents: Vec<(NodeId, Incident)>,
    actions: Vec<Action>,
}

impl Machine {
    pub fn new(plan: Arc<Plan>, head: Head) -> Self {
        let mut machine = Self {
            plan,
            nodes: Vec::new(),
            ids: BTreeMap::new(),
            head,
            commits: Vec::new(),
            merged: None,
            promises: Promises::default(),
            layers: BTreeMap::new(),
            inputs: BTreeMap::new(),
            landing: None,
            orders: VecDeque::new(),
            outside_changes: BTreeMap::new(),
            needs_sweep: false,
            wants_fallback: false,
            has_fallen_back: false,
            run_phase: RunPhase::Paused,
            step: 0,
            incidents: Vec::new(),
            actions: Vec::new(),
        };
        machine.admit_nodes(None);
        machine
    }

    /// It decides as version 1 did, for which a node stayed verified whatever landed after it.
    pub fn waive_promises(&mut self) {
        self.promises.are_waived = true;
    }

    /// The run is over when no started command and no landing is left to observe.
    pub fn observe(&mut self, observation: Observation) -> Vec<Action> {
        self.step += 1;
        match observation {
            Observation::Began if self.run_phase == RunPhase::Paused => {
                self.run_phase = RunPhase::Running;
                self.promises.forget_breaches();
            }
            Observation::Began => {}
            Observation::Finished { node, .. }
            | Observation::Failed { node, .. }
            | Observation::Incoherent { node, .. }
                if self.nodes[node].then.is_some() =>
            {
                self.landing.take_if(|landing| landing.lander.node() == Some(node));
                self.close_attempt(node);
            }
            Observation::Finished { node, mut work } => {
                let state = &mut self.nodes[node];
                state.reads = ReadSet { opened: work.opened.take(), ..self.plan.nodes[node].reads.clone() };
                (state.work, state.is_vetted) = (*work, false);
                state.phase = Phase::Queued { since: self.step };
            }
            Observation::Failed { node, failure, how, output } => {
                self.landing.take_if(|landing| landing.lander.node() == Some(node));
                self.nodes[node].phase = Phase::Queued { since: self.step };
                self.command_failed(node, failure, &how, &output);
            }
            Observation::Judged(judged) => self.judged(judged),
            Observation::Tick { node, step, has_spent, has_changed } => {
                self.tick(node, step, has_spent, has_changed)
            }
            Observation::Checkpointed { node, checkpoint } => self.checkpointed(node, checkpoint),
            Observation::Faulted { node, step, why } => self.faulted(node, step, why),
            Observation::SpendRefused { node, budget } => self.spend_refused(node, budget),
            Observation::FactsChanged { by, keys } => {
                self.outside_changes.extend(keys.into_iter().map(|key| (key, by.clone())));
                self.needs_sweep = true;
            }
            Observation::FindingChanged { by, id } => self.recall_arbiters(&by, Some(id)),
            Observation::Inputs(hashes) => self.inputs_changed(hashes),
            Observation::Requested { by, request } => self.requested(by, request),
            Observation::Incoherent { node, departures } => self.arbitration_stopped(node, &departures),
            Observation::FellBack { nodes, head } => self.fell_back(&nodes, head),
            Observation::Rechecked { promises, tree, breach } => self.rechecked(promises, tree, breach),
            Observation::Merging { other, changes } => self.merge(other, changes),
            Observation::Interrupted => {
                self.run_phase = RunPhase::Interrupted;
                (0..self.nodes.len()).for_each(|node| self.suspend(node));
            }
            Observation::Resumed { judged } => self.resumed(judged),
            Observation::Ended => self.run_phase = RunPhase::Ended,
        }
        if matches!(self.run_phase, RunPhase::Running | RunPhase::Paused) {
            self.schedule();
        }
        std::mem::take(&mut self.actions)
    }

    /// It grows when nodes are added.
    pub fn plan(&self) -> &Arc<Plan> {
        &self.plan
    }

    pub fn id_of(&self, name: &str) -> Option<NodeId> {
        self.ids.get(name).copied()
    }

    pub fn head(&self) -> &Head {
        &self.head
    }

    pub fn steps(&self) -> u64 {
        self.step
    }

    pub fn has_ended(&self) -> bool {
        self.run_phase == RunPhase::Ended
    }

    fn judged(&mut self, Judged { decision, findings, head }: Judged) {
        let Some(landing) = self.landing.take() else { return };
        let parent = std::mem::replace(&mut self.head, head).commit;
        match (decision, landing.lander.node()) {
            (Decision::Accept, node) => {
                self.note_commit(&parent, &landing);
                let is_on_head = self.needed_by(&landing).is_empty();
                node.into_iter().for_each(|node| self.promise(node, is_on_head));
                self.landed(landing, &findings);
            }
            (_, Some(node)) => {
                self.nodes[node].phase = Phase::Queued { since: self.step };
                match self.nodes[node].then {
                    Some(_) => self.close_attempt(node),
                    None => self.refused(node, decision, &findings),
                }
            }
            // The files stay, but what was found broken must not count as verified.
            (_, None) if landing.wipe.is_some() => self.landed(landing.without_changes(), &[]),
            (_, None) => {}
        }
    }

    /// Finished work keeps its place. A report does not, since its receipt is made from what only memory held.
    fn resumed(&mut self, judged: Option<Judged>) {
        self.run_phase = RunPhase::Paused;
        let is_reporter = |plan: &Plan, node: NodeId| plan.nodes[node].reporting.report.is_some();
        if let Some(judged) = judged {
            if let Some(Lander::Fresh(node)) = self.landing.as_ref().map(|landing| landing.lander)
                && is_reporter(&self.plan, node)
            {
                let reason = Some("the supervisor stopped before it had recorded the report".to_owned());
                self.requested(AgentId::supervisor(), Request::Reopen { node, reason });
            }
            self.judged(judged);
        }
        for node in 0..self.nodes.len() {
            let state = &self.nodes[node];
            let is_lost =
                state.phase == Phase::Running || state.then.is_some() || is_reporter(&self.plan, node);
            if state.is_in_attempt() && is_lost {
                self.landing.take_if(|landing| landing.lander.node() == Some(node));
                self.suspend(node);
                if self.nodes[node].is_in_attempt() {
                    self.close_attempt(node);
                }
            }
        }
        self.actions.retain(|action| !matches!(action, Action::Stop { .. }));
        self.landing.iter_mut().for_each(|landing| landing.is_asked = false);
    }

    /// Ends its attempt for no fault of its own, so that it can go on later.
    fn suspend(&mut self, node: NodeId) {
        let state = &mut self.nodes[node];
        match state.then {
            _ if !state.is_in_attempt() => {}
            Some(next) => self.set_aside(node, next),
            None => {
                state.feedback.clone_from(&state.given.feedback);
                self.set_aside(node, Phase::Due);
                if self.has_stale_checkpoints(node) {
                    self.drop_progress(node);
                }
            }
        }
    }

    /// Ends its attempt, if it has one, and gives it the phase `next` once its command has ended.
    fn set_aside(&mut self, node: NodeId, next: Phase) {
        let state = &mut self.nodes[node];
        match state.phase {
            Phase::Running | Phase::Landing => {
                if state.then.replace(next).is_none() | std::mem::take(&mut state.stops_at_checkpoint) {
                    self.actions.push(Action::Stop { node });
                }
            }
            Phase::Queued { .. } => {
                state.then = Some(next);
                self.close_attempt(node);
            }
            _ => self.enter(node, next),
        }
    }

    fn close_attempt(&mut self, node: NodeId) {
        let state = &mut self.nodes[node];
        state.stops_at_checkpoint = false;
        let next = state.then.take().unwrap_or_default();
        self.actions.push(Action::Abandon { node });
        self.enter(node, next);
    }

    fn enter(&mut self, node: NodeId, phase: Phase) {
        self.nodes[node].phase = phase;
        if phase == Phase::Failed {
            let losers = self.nodes.iter_mut().filter(|state| state.phase == Phase::Superseded { by: node });
            losers.for_each(|state| state.phase = Phase::Due);
        }
        if !self.nodes[node].may_land() {
            self.needs_sweep = true;
            if self.plan.nodes[node].reporting.report.is_some() {
                self.recall_arbiters(&self.name(node).clone(), None);
            }
        }
    }

    fn is_observing(&self) -> bool {
        self.plan.policy.policy.gate.mode == Mode::Observe
    }

    fn name(&self, node: NodeId) -> &AgentId {
        &self.plan.nodes[node].name
    }
}
