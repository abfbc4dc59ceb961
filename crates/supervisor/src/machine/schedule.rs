//! Who starts and who lands next. No barrier spans the graph.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use sameworld_core::collections::{Gather, Sort};
use sameworld_core::files::FileChange;
use sameworld_core::names::{AgentId, Key, Name};

use super::cascade::Pending;
use super::node::{NodeState, Phase};
use super::{Action, Given, Lander, Machine, RunPhase};
use crate::plan::NodeId;

impl Machine {
    pub(super) fn schedule(&mut self) {
        let ready = loop {
            if self.landing.is_none() {
                self.landing = self.carry_out_orders().or_else(|| self.sweep());
            }
            let ready = self.ready_nodes();
            if !self.vet_queued_work(&ready) && (self.orders.is_empty() || self.landing.is_some()) {
                break ready;
            }
        };
        // What the supervisor is about to withdraw may be just what a node would start from.
        let is_withdrawing =
            self.landing.as_ref().is_some_and(|landing| landing.lander == Lander::Supervisor);
        if self.run_phase == RunPhase::Running && !is_withdrawing {
            // Starts come first among the actions, so that they get the head that the machine knows.
            self.start_due_nodes(&ready);
            if self.landing.is_none() {
                self.landing = self.sweep().or_else(|| self.next_landing(&ready));
            }
        }
        if let Some(mut landing) = self.landing.take() {
            if !std::mem::replace(&mut landing.is_asked, true) {
                self.ask_gate(&landing);
            }
            self.landing = Some(landing);
        }
    }

    fn ready_nodes(&mut self) -> Vec<NodeId> {
        for node in 0..self.nodes.len() {
            let state = &self.nodes[node];
            // Stopping it now spares what the rest of the attempt would cost.
            let is_doomed =
                matches!(state.phase, Phase::Queued { .. }) || (state.is_at_work() && !self.is_observing());
            state.outrun_by.filter(|_| is_doomed).into_iter().for_each(|by| self.outrun(node, by));
            // A landing may have spoilt its checkpoints while it was being stopped, or after it was given up.
            let state = &self.nodes[node];
            if state.phase == Phase::Due
                && state.curve.latest.is_some()
                && !state.is_spared
                && self.has_stale_checkpoints(node)
            {
                self.drop_progress(node);
            }
        }
        let settled = self.survey();
        let is_ready =
            |&node: &NodeId| !settled[node] && self.nodes[node].may_land() && self.is_ready(node, &settled);
        (0..self.nodes.len()).filter(is_ready).collect()
    }

    /// The machine's own checks, which need no gate. Returns whether they sent any work back.
    fn vet_queued_work(&mut self, ready: &[NodeId]) -> bool {
        let is_queued = |state: &NodeState| matches!(state.phase, Phase::Queued { .. });
        let checks = [
            Self::check_checkpoints,
            Self::check_comparability,
            Self::check_protected_outputs,
            Self::check_recurrence,
        ];
        let mut has_refused = false;
        for &node in ready {
            if is_queued(&self.nodes[node]) && !std::mem::replace(&mut self.nodes[node].is_vetted, true) {
                for check in checks {
                    if is_queued(&self.nodes[node]) {
                        check(self, node);
                    }
                }
                has_refused |= !is_queued(&self.nodes[node]);
            }
        }
        has_refused
    }

    fn ask_gate(&mut self, landing: &Pending) {
        let (lander, changes, is_new_output) =
            (landing.lander, landing.changes.clone(), landing.is_new_output);
        lander.node().into_iter().for_each(|node| self.nodes[node].phase = Phase::Landing);
        self.actions.push(Action::Land { lander, changes, is_new_output, needed: self.needed_by(landing) });
    }

    /// The nodes whose outputs `landing` withdraws although its own check needs them.
    pub(super) fn needed_by(&self, Pending { lander, changes, .. }: &Pending) -> BTreeSet<AgentId> {
        let makers: BTreeSet<_> = changes.iter().map(|change| &change.by).collect();
        let is_needed = |maker: &&AgentId| {
            let pair = lander.node().zip(self.ids.get(*maker));
            pair.is_some_and(|(node, &maker)| node != maker && self.plan.needs(node, maker))
        };
        makers.into_iter().filter(is_needed).cloned().collect()
    }

    fn sweep(&mut self) -> Option<Pending> {
        let sweep = std::mem::take(&mut self.needs_sweep).then(|| self.prepare(Lander::Supervisor))?;
        self.outside_changes.clear();
        sweep.has_consequences().then_some(sweep)
    }

    fn start_due_nodes(&mut self, ready: &[NodeId]) {
        let plan = Arc::clone(&self.plan);
        let mut free: BTreeMap<&Name, u32> = plan.slots.iter().map(|(name, count)| (name, *count)).gather();
        let take = |free: &mut BTreeMap<&Name, u32>, node: NodeId| {
            for (name, count) in free.iter_mut() {
                *count = count.saturating_sub(plan.nodes[node].slots.get(*name).copied().unwrap_or(0));
            }
        };
        (0..self.nodes.len())
            .filter(|&node| self.holds_slots(node, ready))
            .for_each(|node| take(&mut free, node));

        let has_work =
            |node: NodeId| plan.nodes[node].edges.stream.is_none() || self.next_item(node).is_some();
        // An order that waits for a landing would only stop it again.
        let is_ordered =
            |node| self.orders.iter().any(|order| order.node == node || plan.needs(node, order.node));
        let is_due =
            |&node: &NodeId| self.nodes[node].phase == Phase::Due && has_work(node) && !is_ordered(node);
        let mut due: Vec<NodeId> = ready.iter().copied().filter(is_due).collect();
        due.sort_on(|&node| self.nodes[node].rank());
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
        let spec = &self.plan.nodes[node];
        let item = self.next_item(node).or(self.nodes[node].summons.as_ref()).cloned();
        let outputs =
            spec.edges.after.iter().filter_map(|&from| Some((from, self.nodes[from].output.as_ref()?)));
        let artifacts = outputs
            .flat_map(|(from, output)| {
                output.artifacts.iter().map(move |(path, hash)| (from, path.clone(), hash.clone()))
            })
            .collect();
        let state = &mut self.nodes[node];
        (state.phase, state.started_at, state.liveness) = (Phase::Running, self.step, Default::default());
        state.attempts += 1;
        (state.outrun_by, state.recall) = (None, None);
        state.drift = Default::default();
        if state.curve.latest.is_none() {
            state.curve.drift = Default::default();
        }
        let earlier = state.output.iter().filter(|_| spec.derived).flat_map(|output| &output.facts.written);
        state.given = Given {
            retracts: earlier.chain(&state.retracts).cloned().collect(),
            feedback: std::mem::take(&mut state.feedback),
            checkpoint: state.curve.latest.clone(),
            item,
            artifacts,
        };
        let given = Box::new(state.given.clone());
        self.actions.push(Action::Start { node, attempt: state.attempts, given });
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

    fn next_landing(&self, ready: &[NodeId]) -> Option<Pending> {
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
            let Pending { lander, changes, changed_facts, .. } = landing;
            lander.node().is_none_or(|node| !self.gives_way(node, changes, changed_facts, ready))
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
