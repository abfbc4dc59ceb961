//! Outputs that come round again: one that a node had left behind, or one that was found broken.

use std::collections::{BTreeMap, BTreeSet};

use sameworld_core::files::{FileVersion, RepoPath};
use sameworld_core::incident::Class;
use sameworld_core::text::digest;

use super::Machine;
use super::cascade::Pending;
use super::node::{NodeState, Phase};
use super::signal::Signal;
use crate::plan::NodeId;

type Files = BTreeMap<RepoPath, Option<FileVersion>>;

/// The outputs of one node, as digests.
#[derive(Clone, Debug, Default)]
pub struct OutputHistory {
    /// What it made of each file, where its landings add up.
    files: Files,
    /// Its last two, with their attempts, since anything but its own work made it run again.
    recent: Vec<(u32, String)>,
    has_swung: bool,
    /// The nodes whose output has led to all that is new for its next attempt.
    echoes: BTreeSet<NodeId>,
    pub landed: Option<String>,
    /// What `taint` found broken.
    pub banned: Option<String>,
}

impl OutputHistory {
    /// With other inputs, an earlier output may well be right again.
    pub fn start_over(&mut self) {
        (self.recent, self.has_swung) = (Vec::new(), false);
    }

    fn push(&mut self, attempt: u32, output: String) {
        if self.recent.last().is_none_or(|(_, last)| *last != output) {
            self.recent.push((attempt, output));
            self.recent.drain(..self.recent.len().saturating_sub(2));
        }
    }
}

impl Machine {
    /// The nodes whose output has led to this landing.
    pub(super) fn echoes_of(&self, lander: Option<NodeId>) -> BTreeSet<NodeId> {
        lander
            .iter()
            .flat_map(|&node| self.nodes[node].history.echoes.iter().copied().chain([node]))
            .collect()
    }

    /// It is to run again for what `echoes` did.
    pub(super) fn recall_for(&mut self, node: NodeId, echoes: BTreeSet<NodeId>) {
        let history = &mut self.nodes[node].history;
        if !echoes.contains(&node) {
            history.start_over();
        }
        history.echoes = echoes;
    }

    /// A further landing that reaches it before it has run again is a cause of what it gives, too.
    pub(super) fn note_further_cause(&mut self, node: NodeId, landing: &Pending, echoes: &BTreeSet<NodeId>) {
        let (state, after) = (&self.nodes[node], &self.plan.nodes[node].edges.after);
        let is_felt = || {
            landing.lander.node().is_some_and(|lander| landing.is_new_output && after.contains(&lander))
                || landing.changes.iter().any(|change| state.reads.covers(change))
                || landing.changed_facts.iter().any(|key| state.work.facts.has_read(key))
        };
        if state.attempts > 0 && state.phase != Phase::Landed && is_felt() {
            self.recall_for(node, &state.history.echoes & echoes);
        }
    }

    /// `None` for work that leaves nothing.
    fn output_of(&self, node: NodeId) -> (Files, Option<String>) {
        let (spec, state) = (&self.plan.nodes[node], &self.nodes[node]);
        let adds_up = !spec.derived && spec.edges.stream.is_none();
        let mut files = if adds_up { state.history.files.clone() } else { Files::new() };
        files.extend(state.work.files.iter().map(|change| (change.path.clone(), change.after.clone())));
        let (facts, artifacts) = (&state.work.facts.digest, &state.work.artifacts);
        let is_empty = files.is_empty() && facts.is_empty() && artifacts.is_empty();
        let output = (!is_empty).then(|| digest(&[&format!("{files:?}{facts}{artifacts:?}")]));
        (files, output)
    }

    /// Its work was judged for what it is, and not only as late.
    pub(super) fn remember_output(&mut self, node: NodeId, has_landed: bool) {
        let (files, output) = self.output_of(node);
        // Made while an input was withdrawn, it only bridges the time until that is back.
        let is_missed = |(id, other): (NodeId, &NodeState)| {
            id != node
                && other.phase != Phase::Landed
                && other.output_files().iter().any(|it| self.nodes[node].reads.covers(it))
        };
        let is_stopgap = self.nodes.iter().enumerate().any(is_missed);
        let state = &mut self.nodes[node];
        if !is_stopgap && let Some(output) = &output {
            state.history.push(state.attempts, output.clone());
        }
        if has_landed {
            (state.history.files, state.history.landed, state.history.banned) = (files, output, None);
        }
    }

    /// Sends its queued work back if that is an output that must not return.
    pub(super) fn check_recurrence(&mut self, node: NodeId) {
        let (Some(output), state) = (self.output_of(node).1, &self.nodes[node]) else { return };
        let (history, subject) = (&state.history, self.subject(node));
        if history.banned.as_ref() == Some(&output) {
            let message = "it gave the very output that was found broken".to_owned();
            let feedback =
                format!("{}\nYour last attempt gave that very output again.\n", state.given.feedback.text);
            let incident = self.bounce(node, Class::FalseCompletion, Signal::TaintedOutput, subject, message);
            return self.withhold(node, incident, feedback);
        }
        let [(first, older), (second, newer)] = &history.recent[..] else { return };
        let is_stale = state.drift.all().any(|change| state.reads.includes(change));
        // Once it has been told, the other refused output is no way out either.
        let is_other = history.has_swung && *newer == output && history.landed.as_ref() != Some(newer);
        if is_stale || (*older != output && !is_other) {
            return;
        }
        let message = match is_other {
            true => {
                format!("it went back to its output of attempt {second}, and so keeps swinging between two")
            }
            false => format!(
                "it went back to its output of attempt {first}, which it had replaced in attempt {second}"
            ),
        };
        let feedback = format!(
            "You are going in circles: {}. Neither has held, so find a third way.\n\nBefore that you were told:\n{}",
            message.replace("it ", "you ").replace("its ", "your "),
            state.given.feedback.text
        );
        let incident = self.bounce(node, Class::OscillationTrip, Signal::OutputRepeated, subject, message);
        let is_last = std::mem::replace(&mut self.nodes[node].history.has_swung, true);
        self.send_back_unjudged(node, incident, feedback, is_last);
    }
}
