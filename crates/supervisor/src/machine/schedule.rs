//! Who starts and who lands next. No barrier spans the graph.

use std::collections::{BTreeMap, BTreeSet};

use sameworld_core::files::FileChange;
use sameworld_core::names::{AgentId, Key, Name};

use super::cascade::Pending;
use super::node::Phase;
use super::{Action, Lander, Machine};
use crate::plan::NodeId;

impl Machine<'_> {
    pub(super) fn schedule(&mut self) {
        for node in 0..self.nodes.len() {
            if let (Phase::Queued { .. }, Some(by)) = (self.nodes[node].phase, self.nodes[node].outrun_by) {
                self.outrun(node, by);
            }
        }
        let settled = self.settled();
        let ready: Vec<NodeId> =
            (0..self.nodes.len()).filter(|&node| !settled[node] && self.is_ready(node, &settled)).collect();

        // Starts come first among the actions, so that they get the head that the machine knows.
        self.start_due_nodes(&ready);
        if self.landing.is_none()
            && let Some(landing) = self.next_landing(&ready)
        {
            if let Some(node) = landing.lander.node() {
                self.nodes[node].phase = Phase::Landing;
            }
            let (lander, changes, is_new_output) =
                (landing.lander, landing.changes.clone(), landing.is_new_output);
            let makers: BTreeSet<_> = changes.iter().map(|change| &change.by).collect();
            let is_needed = |maker: &&AgentId| {
                lander
                    .node()
                    .zip(self.ids.get(maker))
                    .is_some_and(|(node, &maker)| self.plan.needs(node, maker))
            };
            let needed = makers.into_iter().filter(is_needed).cloned().collect();
            self.actions.push(Action::Land { lander, changes, is_new_output, needed });
            self.landing = Some(landing);
        }
    }

    fn start_due_nodes(&mut self, ready: &[NodeId]) {
        let mut free: BTreeMap<&Name, u32> =
            self.plan.slots.iter().map(|(name, count)| (name, *count)).collect();
        let plan = self.plan;
        let take = |free: &mut BTreeMap<&Name, u32>, node: NodeId| {
            for (name, count) in free.iter_mut() {
                *count = count.saturating_sub(plan.nodes[node].slots.get(*name).copied().unwrap_or(0));
            }
        };
        (0..self.nodes.len())
            .filter(|&node| self.holds_slots(node, ready))
            .for_each(|node| take(&mut free, node));

        let mut due: Vec<NodeId> =
            ready.iter().copied().filter(|&node| self.nodes[node].phase == Phase::Due).collect();
        due.sort_by_key(|&node| self.nodes[node].rank());
        for node in due {
            let fits = plan.nodes[node].slots.iter().all(|(name, count)| free.get(name) >= Some(count));
            if fits && !self.would_lose_again(node, ready) {
                take(&mut free, node);
                self.start(node);
            }
        }
    }

    /// A node keeps its slots until its landing is decided, so that the next one starts from the result.
    /// It gives them up while it waits for another node, which may need them.
    fn holds_slots(&self, node: NodeId, ready: &[NodeId]) -> bool {
        let state = &self.nodes[node];
        match state.phase {
            Phase::Running | Phase::Landing => true,
            Phase::Queued { .. } => {
                ready.contains(&node)
                    && !self.gives_way(node, &state.work.files, &state.work.facts.changed, ready)
            }
            _ => false,
        }
    }

    fn start(&mut self, node: NodeId) {
        let is_derived = self.plan.nodes[node].derived;
        let state = &mut self.nodes[node];
        state.phase = Phase::Running;
        state.attempts += 1;
        (state.outrun_by, state.recall) = (None, None);
        state.drift = Default::default();
        let earlier = state.output.as_ref().filter(|_| is_derived);
        let retracts = earlier.map(|output| output.facts.written.clone()).unwrap_or_default();
        let feedback = std::mem::take(&mut state.feedback);
        self.actions.push(Action::Start { node, attempt: state.attempts, feedback, retracts });
    }

    /// An attempt can cost real money, so a re-run waits for a landing that is known to spoil it.
    fn would_lose_again(&self, node: NodeId, ready: &[NodeId]) -> bool {
        let in_flight = self.landing.as_ref().filter(|_| self.nodes[node].attempts > 0);
        in_flight.is_some_and(|landing| self.spoils(&landing.changes, &landing.changed_facts, node))
            || (self.nodes[node].starved_at.is_some()
                && self
                    .ahead_of(node, ready)
                    .map(|first| &self.nodes[first].work)
                    .any(|expected| self.spoils(&expected.files, &expected.facts.changed, node)))
    }

    fn next_landing(&mut self, ready: &[NodeId]) -> Option<Pending> {
        if std::mem::take(&mut self.needs_sweep) {
            let sweep = self.prepare(Lander::Supervisor);
            self.outside_changes.clear();
            if sweep.has_consequences() {
                return Some(sweep);
            }
        }
        let candidate = |&node: &NodeId| match self.nodes[node].phase {
            Phase::Parked => Some((self.nodes[node].rank(), 0, Lander::Restored(node))),
            Phase::Queued { since } => Some((self.nodes[node].rank(), since, Lander::Fresh(node))),
            _ => None,
        };
        let mut queue: Vec<_> = ready.iter().filter_map(candidate).collect();
        let awaits_renewal =
            |lander: Lander| lander.node().is_some_and(|node| self.renewers_for(node).next().is_some());
        queue.sort_by_cached_key(|&(rank, since, lander)| (rank, awaits_renewal(lander), since));
        queue.into_iter().map(|(_, _, lander)| self.prepare(lander)).find(|landing| {
            landing
                .lander
                .node()
                .is_none_or(|node| !self.gives_way(node, &landing.changes, &landing.changed_facts, ready))
        })
    }

    fn gives_way(&self, node: NodeId, files: &[FileChange], facts: &BTreeSet<Key>, ready: &[NodeId]) -> bool {
        self.ahead_of(node, ready).any(|first| self.spoils(files, facts, first))
            || self.renewers_for(node).any(|maker| self.nodes[maker].phase == Phase::Running)
    }

    /// The nodes that are about to renew a derived fact that `node` has read.
    pub(super) fn renewers_for(&self, node: NodeId) -> impl Iterator<Item = NodeId> {
        let facts = &self.nodes[node].work.facts;
        let candidates = if facts.read.is_empty() { 0..0 } else { 0..self.nodes.len() };
        candidates.filter(move |&maker| {
            let state = &self.nodes[maker];
            let is_read =
                state.output.as_ref().is_some_and(|output| !output.facts.written.is_disjoint(&facts.read));
            maker != node
                && self.plan.nodes[maker].derived
                && is_read
                && !state.has_result()
                && state.may_land()
        })
    }

    /// The starved nodes that are at work and go before `node`. None of them waits for it in turn.
    fn ahead_of(&self, node: NodeId, ready: &[NodeId]) -> impl Iterator<Item = NodeId> {
        let rank = self.nodes[node].rank();
        ready
            .iter()
            .copied()
            .filter(move |&other| self.nodes[other].rank() < rank && self.nodes[other].is_in_attempt())
    }

    /// Whether these changes would make an attempt of `node` lose, going by its last one.
    fn spoils(&self, files: &[FileChange], facts: &BTreeSet<Key>, node: NodeId) -> bool {
        let last = &self.nodes[node].work;
        let is_written =
            |change: &FileChange| last.files.binary_search_by(|own| own.path.cmp(&change.path)).is_ok();
        // A starved node may read something else next time, and must not lose again.
        let state = &self.nodes[node];
        let reads = if state.starved_at.is_some() { &self.plan.nodes[node].reads } else { &state.reads };
        files.iter().any(|change| reads.includes(change) || is_written(change))
            || facts.iter().any(|key| last.facts.has_read(key) || last.facts.changed.contains(key))
    }
}
