//! Takes all that some nodes have landed out of the tree: for a taint, or for a stream that starts over.

use std::collections::{BTreeMap, BTreeSet};

use sameworld_core::files::FileChange;
use sameworld_core::incident::{Class, Evidence, Incident, Rung, Undo};
use sameworld_core::names::Key;
use sameworld_core::resource::Resource;

use super::cascade::Pending;
use super::node::{Phase, Strikes};
use super::orders::{Order, Task};
use super::oscillation::OutputHistory;
use super::progress::Curve;
use super::responses::undo;
use super::signal::Signal;
use super::{Action, Machine};
use crate::plan::NodeId;

#[derive(Debug)]
pub struct Wipe {
    order: Order,
    /// Each with how it was reached.
    pub nodes: BTreeMap<NodeId, String>,
    /// Training does not depend on how it is measured.
    pub spared: BTreeSet<NodeId>,
    pub changes: Vec<FileChange>,
}

impl Wipe {
    pub fn without_changes(self) -> Self {
        Self { changes: Vec::new(), ..self }
    }
}

impl Machine {
    pub(super) fn prepare_wipe(&self, order: Order) -> Pending {
        let (root, is_taint) = (order.node, order.task == Task::Taint);
        let mut nodes = BTreeMap::from([(root, order.why.clone())]);
        let (mut spared, mut pending) = (BTreeSet::new(), vec![root]);
        while let Some(source) = pending.pop() {
            let changes = self.changes_of(source);
            for node in 0..self.nodes.len() {
                let spec = &self.plan.nodes[node];
                let how = match is_taint {
                    _ if nodes.contains_key(&node) => None,
                    true => self.contact(node, source, &changes),
                    false => (spec.edges.stream == Some(source))
                        .then(|| format!("it streams from {}", self.name(source))),
                };
                let Some(how) = how else { continue };
                if is_taint && self.plan.nodes[root].is_protocol && spec.watch.metrics.is_some() {
                    spared.insert(node);
                }
                // One that states a result must measure it again, from its last checkpoint.
                if !spared.contains(&node) || spec.experiment.is_some() {
                    nodes.insert(node, how);
                    pending.push(node);
                }
            }
        }
        let is_wiped =
            |change: &FileChange| self.ids.get(&change.by).is_some_and(|by| nodes.contains_key(by));
        let withdrawal = |layers: &Vec<(u64, FileChange)>| {
            let (_, oldest) = layers.iter().rev().take_while(|(_, change)| is_wiped(change)).last()?;
            let change = FileChange { after: oldest.before.clone(), ..layers.last()?.1.reversed() };
            (change.before != change.after).then_some(change)
        };
        let changes = self.layers.values().filter_map(withdrawal).collect();
        self.prepare_with(Wipe { order, nodes, spared, changes })
    }

    /// Each with the step at which it landed.
    fn changes_of(&self, node: NodeId) -> Vec<&(u64, FileChange)> {
        self.layers.values().flatten().filter(|(_, change)| change.by == *self.name(node)).collect()
    }

    /// How the work of `node` rests on that of `source`, if it does.
    fn contact(&self, node: NodeId, source: NodeId, changes: &[&(u64, FileChange)]) -> Option<String> {
        let (spec, state, from) = (&self.plan.nodes[node], &self.nodes[node], self.name(source));
        let is_summoned = state.summons.as_ref().is_some_and(|item| item.source == source);
        if state.attempts == 0 && !is_summoned {
            return None;
        }
        if spec.edges.after.contains(&source) || spec.edges.stream == Some(source) || is_summoned {
            return Some(format!("it builds on {from}"));
        }
        let has_read = |(step, change): &&&(u64, FileChange)| {
            // A name in a listing carries no taint. The reads of work under way are not known yet: its landing judges them.
            let is_read = match &state.reads.opened {
                // What the attempts before its checkpoint read is not known.
                Some(opened) if state.given.checkpoint.is_none() => opened.files.contains(&change.path),
                Some(_) => spec.reads.covers(change),
                None => (state.reads.scope.is_some() || state.output.is_some()) && state.reads.covers(change),
            };
            let layers = self.layers.get(&change.path).into_iter().flatten();
            let mut later = layers.filter(|(other, _)| other > step);
            (is_read && *step <= state.started_at) || later.any(|(_, other)| other.by == spec.name)
        };
        let file = changes.iter().find(has_read).map(|(_, change)| change.path.to_string());
        let fact = || {
            let (own, theirs) = (state.output.as_ref()?, self.nodes[source].output.as_ref()?);
            theirs.keys.iter().find(|key| own.facts.has_read(key)).map(Key::to_string)
        };
        file.or_else(fact).map(|name| format!("it used {name}, from {from}"))
    }

    /// The gate has passed the withdrawal.
    pub(super) fn wiped(&mut self, Wipe { order, nodes, spared, changes }: Wipe) {
        let (root, name) = (order.node, self.name(order.node).clone());
        let keys = nodes.keys().filter_map(|&node| self.nodes[node].output.as_ref()).flat_map(|it| &it.keys);
        let files = changes.iter().map(|change| Resource::File(change.path.clone()));
        let resources = keys.cloned().map(Resource::Fact).chain(files).map(|resource| resource.to_string());
        let note = |code: Signal, node, message: &str| Evidence::new(code, self.subject(node), message);
        let tainted: BTreeSet<_> = nodes.keys().map(|&node| self.subject(node)).chain(resources).collect();
        let reached = nodes.iter().map(|(&node, how)| note(Signal::Withdrawn, node, how));
        let kept = spared
            .iter()
            .map(|&node| note(Signal::Spared, node, "its training does not depend on the protocol"));
        let (class, undo) = match order.task {
            Task::Taint => (
                Class::TaintInvalidation,
                undo("reopen", &name, format!("{name} may land the same output again")),
            ),
            _ => (Class::StaleCascade, Undo::default()),
        };
        let incident = Incident {
            evidence: reached.chain(kept).collect(),
            tainted: tainted.into_iter().collect(),
            undo,
            ..self.incident(root, class, Rung::DownstreamInvalidation, order.why.clone())
        };
        let mut incident = self.caused_by(&order.by, incident);
        if order.task == Task::Taint {
            // The fault is in what it landed, not with whoever found it.
            let found = incident.chain.pop();
            incident.chain = self.nodes[root].landed_chain.iter().cloned().chain(found).collect();
            incident.blamed = name;
        }
        let is_endless =
            order.rounds.values().any(|&rounds| rounds >= self.plan.nodes[root].watch.thresholds.rounds);
        if is_endless {
            incident.rung = Rung::Fuse;
        }
        self.report(root, incident, None);

        let is_wiped =
            |change: &FileChange| self.ids.get(&change.by).is_some_and(|by| nodes.contains_key(by));
        for layers in self.layers.values_mut() {
            while layers.pop_if(|(_, change)| is_wiped(change)).is_some() {}
        }
        let broken = self.nodes[root].history.landed.clone().filter(|_| order.task == Task::Taint);
        for &node in nodes.keys() {
            self.start_over(node, &order, &nodes, spared.contains(&node));
        }
        self.nodes[root].history.banned = broken;
        for (node, state) in self.nodes.iter_mut().enumerate() {
            if spared.contains(&node) {
                state.is_spared = true;
                state.spared_from.extend(nodes.keys().filter(|_| !nodes.contains_key(&node)));
            }
            if matches!(state.phase, Phase::Superseded { by } if nodes.contains_key(&by)) {
                state.phase = Phase::Due;
            }
        }
        if is_endless {
            self.set_aside(root, Phase::Failed);
        }
    }

    fn start_over(&mut self, node: NodeId, order: &Order, wiped: &BTreeMap<NodeId, String>, is_spared: bool) {
        let chain = self.nodes[order.node].chain.clone();
        let state = &mut self.nodes[node];
        let keys = state.output.take().map(|output| output.keys).unwrap_or_default();
        state.retracts.extend(keys.iter().cloned());
        (state.strikes, state.history, state.cursor, state.chain) =
            (Strikes::default(), OutputHistory::default(), 0, chain);
        (state.rounds, state.recall) = (order.rounds.clone(), None);
        state.feedback =
            format!("Your earlier work was withdrawn, because {}. Do it anew.\n{}", order.why, order.detail)
                .into();
        if !is_spared {
            (state.curve, state.items) = (Curve::default(), Vec::new());
        }
        let has_lost_its_call = state
            .summons
            .take_if(|item| order.task == Task::Dismiss || wiped.contains_key(&item.source))
            .is_some();
        if !keys.is_empty() {
            let (by, reason) = (order.by.clone(), order.why.clone());
            self.actions.push(Action::Outdate { node, keys, by, reason });
        }
        let is_dormant = has_lost_its_call || self.nodes[node].phase == Phase::Dormant;
        self.set_aside(node, if is_dormant { Phase::Dormant } else { Phase::Due });
    }
}
