//! What is asked of the run from outside its landings: `reopen`, `taint`, and changed inputs.

use std::collections::BTreeMap;

use sameworld_core::incident::{Class, Rung};
use sameworld_core::names::AgentId;

use super::cascade::{Pending, Reason};
use super::node::{Phase, Strikes};
use super::{Machine, Request};
use crate::plan::NodeId;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Task {
    /// Somebody wants it to run again.
    Reopen,
    /// One of its inputs has changed.
    Renew,
    /// A back edge leads to it.
    Revise,
    /// A streaming node starts over, without what it has landed.
    Rewind,
    /// What an incident called for is no longer called for.
    Dismiss,
    Taint,
}

#[derive(Clone, Debug)]
pub struct Order {
    pub task: Task,
    pub node: NodeId,
    pub by: AgentId,
    pub why: String,
    /// For the node alone, since it may hold anything.
    pub detail: String,
    /// Those of `by`, so that nodes cannot recall each other for ever.
    pub rounds: BTreeMap<NodeId, u32>,
}

impl Order {
    pub fn reason(&self) -> Reason {
        Reason { by: self.by.clone(), moved: Vec::new(), order: Some(self.clone()) }
    }
}

impl Machine {
    pub(super) fn requested(&mut self, by: AgentId, request: Request) {
        let (task, verb, node, reason) = match request {
            Request::Extend(extension) => return self.extend(by, extension),
            Request::Reopen { node, reason } => (Task::Reopen, "reopened", node, reason),
            Request::Taint { node, reason } => (Task::Taint, "tainted", node, reason),
        };
        let reason = reason.map(|words| format!(": {words}")).unwrap_or_default();
        let why = format!("{by} {verb} {}{reason}", self.name(node));
        self.order(task, node, by, why);
    }

    pub(super) fn inputs_changed(&mut self, hashes: BTreeMap<String, String>) {
        for (path, hash) in hashes {
            if self.inputs.insert(path.clone(), hash.clone()).is_none_or(|known| known == hash) {
                continue;
            }
            for node in 0..self.nodes.len() {
                if self.nodes[node].attempts > 0
                    && self.plan.nodes[node].inputs.iter().any(|it| it.path == path)
                {
                    let why = format!("its input {path} has changed");
                    self.order(Task::Renew, node, AgentId::unknown(), why);
                }
            }
        }
    }

    pub(super) fn order(&mut self, task: Task, node: NodeId, by: AgentId, why: String) {
        let mut rounds = BTreeMap::new();
        if let Some(&other) = self.ids.get(&by) {
            rounds.clone_from(&self.nodes[other].rounds);
            *rounds.entry(other).or_default() += 1;
        }
        self.orders.push_back(Order { task, node, by, why, detail: String::new(), rounds });
    }

    /// Carries out orders up to the first one that takes files out of the tree, which is a landing.
    pub(super) fn carry_out_orders(&mut self) -> Option<Pending> {
        while let Some(order) = self.orders.pop_front() {
            let (node, state) = (order.node, &mut self.nodes[order.node]);
            if order.task == Task::Reopen {
                (state.history.banned, state.strikes, state.breaches) = (None, Strikes::default(), 0);
            }
            state.strikes.renewals += u32::from(order.task == Task::Renew && state.is_at_work());
            let has_begun = state.output.is_some() || state.is_in_attempt() || state.curve.latest.is_some();
            let has_streamed = self.plan.nodes[node].edges.stream.is_some() && has_begun;
            match order.task {
                _ if self.is_observing() => self.note_order(order),
                Task::Taint | Task::Dismiss => return Some(self.prepare_wipe(order)),
                Task::Reopen if !self.nodes[node].is_in_attempt() && !self.nodes[node].has_result() => {
                    self.revive(&order)
                }
                _ if has_streamed => return Some(self.prepare_wipe(order)),
                Task::Rewind => {}
                _ if self.nodes[node].has_result() => {
                    self.nodes[node].recall = Some(order.reason());
                    self.needs_sweep = true;
                }
                _ if has_begun => self.invalidate(node, order.reason()),
                _ => {}
            }
        }
        None
    }

    /// What observe mode does instead of carrying it out.
    fn note_order(&mut self, order: Order) {
        let (node, why) = (order.node, order.why.clone());
        if order.task != Task::Taint {
            return self.note_only(node, self.outdated_by(&order.by, node, why));
        }
        let incident = self.incident(node, Class::TaintInvalidation, Rung::DownstreamInvalidation, why);
        let mut incident = self.caused_by(&order.by, incident);
        incident.blamed = incident.node.clone();
        for other in self.prepare_wipe(order).wipe.into_iter().flat_map(|wipe| wipe.nodes.into_keys()) {
            self.nodes[other].is_unverified = true;
        }
        self.note_only(node, incident);
    }

    /// A node that was given up, stopped or never called for gets to run.
    fn revive(&mut self, order: &Order) {
        let (node, state) = (order.node, &mut self.nodes[order.node]);
        if state.phase == Phase::Due {
            return;
        }
        state.curve.is_excused |= state.phase == Phase::Negative;
        state.history.start_over();
        state.rounds.clone_from(&order.rounds);
        state.feedback.text += &format!("\n{}.\n", order.why);
        state.phase = Phase::Due;
        self.report(node, self.outdated_by(&order.by, node, order.why.clone()), Some(Phase::Due));
    }
}
