//! What sets an arbiter apart: it runs on whatever reports there are, and again when a finding's standing changes.

use std::collections::BTreeSet;

use sameworld_core::incident::{Class, Incident, Rung, Undo};
use sameworld_core::names::AgentId;
use sameworld_core::resource::Resource;
use sameworld_core::text::list;

use super::cascade::Reason;
use super::node::{Cut, Phase};
use super::{Feedback, Head, Machine, RunPhase};
use crate::plan::NodeId;

impl Machine {
    /// An arbiter that has yet to start will see the change by itself.
    pub(super) fn recall_arbiters(&mut self, by: &AgentId, finding: Option<String>) {
        for (spec, state) in self.plan.nodes.iter().zip(&mut self.nodes) {
            if spec.is_arbiter && (state.has_result() || state.is_in_attempt()) {
                let moved = finding.iter().cloned().map(Resource::Finding).collect();
                state.recall = Some(Reason::new(by, moved));
                self.needs_sweep = true;
            }
        }
    }

    /// Running it again would not mend the code.
    pub(super) fn arbitration_stopped(&mut self, node: NodeId, departures: &[String]) {
        let message = format!("the arbitration stopped: {}", list(departures, 1));
        self.nodes[node].phase = Phase::Queued { since: self.step };
        let incident = self.incident(node, Class::FalseCompletion, Rung::Fuse, message);
        self.respond(node, incident, Feedback::default(), true);
        self.wants_fallback = !self.is_observing();
    }

    /// True after an arbitration has stopped. The runner asks when nothing else is left to do.
    pub fn wants_fallback(&self) -> bool {
        self.wants_fallback
    }

    /// The machine's picture of the tree no longer holds then, so the run cannot go on.
    pub fn has_fallen_back(&self) -> bool {
        self.has_fallen_back
    }

    /// With the head unchanged, there was nothing coherent to go back to.
    pub(super) fn fell_back(&mut self, dropped: &BTreeSet<NodeId>, head: Head) {
        self.wants_fallback = false;
        let arbiter = self.plan.nodes.iter().position(|node| node.is_arbiter);
        let Some(arbiter) = arbiter.filter(|_| head != self.head) else { return };
        (self.head, self.has_fallen_back, self.run_phase) = (head, true, RunPhase::Interrupted);
        let undo = Undo {
            command: Some("git merge refs/sameworld/$SAMEWORLD_WORLD/incoherent".to_owned()),
            effect: "this brings what came later into your own branch".to_owned(),
        };
        for node in dropped.iter().copied().chain(dropped.is_empty().then_some(arbiter)) {
            if self.nodes[node].phase != Phase::Failed {
                (self.nodes[node].phase, self.nodes[node].cut) = (Phase::Due, Some(Cut::Blocked));
            }
            let message = "the run fell back to its last coherent snapshot".to_owned();
            let incident = Incident {
                blamed: AgentId::supervisor(),
                chain: self.nodes[arbiter].chain.clone(),
                undo: undo.clone(),
                ..self.incident(node, Class::StaleCascade, Rung::DownstreamInvalidation, message)
            };
            self.report(node, incident, None);
        }
    }
}
