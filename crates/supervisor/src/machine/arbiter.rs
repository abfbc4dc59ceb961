//! What sets an arbiter apart: it runs on whatever reports there are, and again when a finding's standing changes.

use std::collections::BTreeSet;

use sameworld_core::incident::{Class, Incident, Rung};
use sameworld_core::names::AgentId;
use sameworld_core::resource::Resource;
use sameworld_core::text::list;

use super::cascade::Reason;
use super::node::Phase;
use super::{Action, Machine};
use crate::plan::NodeId;

impl Machine<'_> {
    /// One reporter that fails must not hide the others.
    pub(super) fn is_ready(&self, node: NodeId, settled: &[bool]) -> bool {
        let spec = &self.plan.nodes[node];
        spec.after
            .iter()
            .all(|&needed| settled[needed] || (spec.is_arbiter && !self.nodes[needed].may_land()))
    }

    /// An arbiter that has yet to start will see the change by itself.
    pub(super) fn recall_arbiters(&mut self, by: &AgentId, finding: Option<String>) {
        for (spec, state) in self.plan.nodes.iter().zip(&mut self.nodes) {
            if spec.is_arbiter && (state.has_result() || state.is_in_attempt()) {
                let moved = finding.iter().cloned().map(Resource::Finding).collect();
                state.recall = Some(Reason { by: by.clone(), moved });
                self.needs_sweep = true;
            }
        }
    }

    /// Running it again would not mend the code.
    pub(super) fn arbitration_stopped(&mut self, node: NodeId, departures: &[String]) {
        let message = format!("the arbitration stopped: {}", list(departures, 1));
        self.abandon(node);
        self.actions.push(Action::Report(self.incident(node, Class::FalseCompletion, Rung::Fuse, message)));
        self.fuse(node);
        self.wants_fallback = !self.is_observing();
    }

    /// True once, after an arbitration has stopped. The runner asks when nothing else is left to do.
    pub fn take_fallback(&mut self) -> bool {
        std::mem::take(&mut self.wants_fallback)
    }

    pub(super) fn fell_back(&mut self, dropped: &BTreeSet<NodeId>, saved: &str) {
        let Some(arbiter) = (0..self.nodes.len()).find(|&node| self.plan.nodes[node].is_arbiter) else {
            return;
        };
        let message =
            format!("the run fell back to its last coherent snapshot; what came later is kept at {saved}");
        for node in dropped.iter().copied().chain(dropped.is_empty().then_some(arbiter)) {
            if self.nodes[node].phase != Phase::Failed {
                (self.nodes[node].phase, self.nodes[node].is_blocked) = (Phase::Due, true);
            }
            let incident =
                self.incident(node, Class::StaleCascade, Rung::DownstreamInvalidation, message.clone());
            self.actions.push(Action::Report(Incident { blamed: AgentId::supervisor(), ..incident }));
        }
        self.is_interrupted = true;
    }
}
