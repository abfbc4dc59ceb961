//! What `verified` promises of the final tree, and what follows when a later landing has broken that.
//!
//! Promises are checked again only when nothing else is left to do. Before that, a failure may be one that a later
//! node mends, or that of an output which is withdrawn for a while.

use std::collections::BTreeMap;

use sameworld_core::ids::TreeId;
use sameworld_core::incident::{Class, Evidence, Incident, Rung};
use sameworld_core::verdict::Code;
use serde::{Deserialize, Serialize};

use super::node::Phase;
use super::orders::{Order, Task};
use super::{Machine, NodeStatus, RunPhase};
use crate::plan::NodeId;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Promise {
    Accept(NodeId),
    /// The required checks, for which the last node that had to pass them stands.
    Checks(NodeId),
}

impl Promise {
    pub fn node(self) -> NodeId {
        let (Self::Accept(node) | Self::Checks(node)) = self;
        node
    }
}

/// A promise does not hold on the head.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Breach {
    /// The node with whose landing it began to fail, or else the one that made it.
    pub by: NodeId,
    /// A sentence.
    pub message: String,
    pub output: String,
}

#[derive(Debug, Default)]
pub struct Promises {
    /// A run of version 1 checks nothing again.
    pub are_waived: bool,
    /// The tree on which each last held.
    held: BTreeMap<Promise, TreeId>,
    /// Since the last landing, each with the node that had its last lap for it.
    broken: BTreeMap<Promise, Option<NodeId>>,
}

impl Promises {
    /// A new tree or a new supervisor gives them another try.
    pub fn forget_breaches(&mut self) {
        self.broken.clear();
    }
}

impl Machine {
    /// Those of the nodes whose work stands.
    pub fn promises(&self) -> Vec<Promise> {
        let (settled, doubted) = (self.settled(), self.doubted());
        let standing =
            || (0..self.nodes.len()).filter(|&it| settled[it] && !doubted[it] && self.nodes[it].has_result());
        let accepts = standing().filter(|&node| self.plan.nodes[node].lasting_accept().is_some());
        let bound = standing().filter(|&node| self.is_bound_by_checks(node));
        let last = bound.max_by_key(|&node| self.nodes[node].landed_after);
        accepts.map(Promise::Accept).chain(last.map(Promise::Checks)).collect()
    }

    /// A report gets out whatever the checks say, so it promises nothing about them.
    fn is_bound_by_checks(&self, node: NodeId) -> bool {
        let (spec, files) = (&self.plan.nodes[node], &self.nodes[node].work.files);
        let is_only = |report: &String| files.iter().all(|change| change.path.as_str() == report);
        self.plan.policy.policy.checks.values().any(|check| check.required)
            && !spec.is_arbiter
            && !spec.reporting.report.as_ref().is_some_and(is_only)
    }

    pub fn has_held(&self, promise: Promise) -> bool {
        self.promises.held.get(&promise) == Some(&self.head.tree)
    }

    pub fn is_broken(&self, promise: Promise) -> bool {
        self.promises.broken.contains_key(&promise)
    }

    /// The promises of which it is not known whether they hold on the head.
    pub(super) fn unconfirmed(&self) -> Vec<Promise> {
        let mut open = if self.promises.are_waived { Vec::new() } else { self.promises() };
        open.retain(|&it| !self.nodes[it.node()].is_unverified && !self.has_held(it) && !self.is_broken(it));
        open
    }

    /// What must be checked before the run ends. The runner asks when nothing else is left to do.
    pub fn wants_rechecked(&self) -> Vec<Promise> {
        if self.run_phase == RunPhase::Running { self.unconfirmed() } else { Vec::new() }
    }

    /// `is_on_head`: its checks saw the very tree that has landed.
    pub(super) fn promise(&mut self, node: NodeId, is_on_head: bool) {
        self.nodes[node].landed_after = self.commits.len();
        for promise in [Promise::Accept(node), Promise::Checks(node)] {
            match is_on_head {
                true => self.promises.held.insert(promise, self.head.tree.clone()),
                false => self.promises.held.remove(&promise),
            };
        }
    }

    /// `promises` share one command. A request may have overtaken them meanwhile.
    pub(super) fn rechecked(&mut self, mut promises: Vec<Promise>, tree: TreeId, breach: Option<Breach>) {
        promises.retain(|it| tree == self.head.tree && self.nodes[it.node()].phase == Phase::Landed);
        let Some((Breach { by, message, output }, first)) = breach.zip(promises.first().copied()) else {
            return self.promises.held.extend(promises.into_iter().map(|it| (it, tree.clone())));
        };
        let evidence = vec![Evidence::new(Code::CheckFailed, self.subject(first.node()), &message)];
        let detail = format!("{message}.\n{}\nChange your work so that this passes too.", output.trim_end());
        let incident = self.incident(by, Class::FalseCompletion, Rung::BlameRouting, message.clone());
        let incident = self.caused_by(&self.name(by).clone(), Incident { evidence, ..incident });
        if self.is_observing() {
            promises.iter().for_each(|it| self.nodes[it.node()].is_unverified = true);
            return self.note_only(by, incident);
        }

        let (spec, state) = (&self.plan.nodes[by], &mut self.nodes[by]);
        state.breaches += 1;
        // An arbiter would only write the same again.
        let can_mend = state.phase == Phase::Landed && state.may_land() && !spec.is_arbiter;
        let is_last = !can_mend || state.breaches >= spec.watch.thresholds.laps;
        self.promises.broken.extend(promises.into_iter().map(|it| (it, is_last.then_some(by))));
        if is_last {
            return self.report(by, Incident { rung: Rung::Fuse, ..incident }, Some(Phase::Failed));
        }
        self.report(by, incident, Some(Phase::Due));
        let judge = self.name(first.node()).clone();
        let rounds = BTreeMap::new();
        self.orders.push_back(Order {
            task: Task::Revise,
            node: by,
            by: judge,
            why: message,
            detail,
            rounds,
        });
    }

    /// What a breach makes of a node that would be verified.
    pub(super) fn status_by_breach(&self, node: NodeId) -> Option<NodeStatus> {
        let broken = &self.promises.broken;
        if broken.values().any(|given_up| *given_up == Some(node)) {
            return Some(NodeStatus::Failed);
        }
        let needs = |&other: &NodeId| !self.plan.nodes[node].is_arbiter && self.plan.needs(node, other);
        let is_stale = broken.keys().any(|it| it.node() == node) || broken.values().flatten().any(needs);
        is_stale.then_some(NodeStatus::Stale)
    }
}
