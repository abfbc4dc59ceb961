//! What a landing makes stale, worked out before the gate sees it and carried out once it has passed.

use std::collections::{BTreeMap, BTreeSet};

use sameworld_core::collections::Gather;
use sameworld_core::files::{Drift, FileChange, RepoPath};
use sameworld_core::incident::Link;
use sameworld_core::names::{AgentId, Key};
use sameworld_core::resource::Resource;
use sameworld_core::text::list;
use sameworld_core::verdict::Finding;

use super::incidents::{NAMED_RESOURCES, describe};
use super::node::{Output, Phase, Strikes};
use super::orders::{Order, Task};
use super::responses::extend_chain;
use super::taint::Wipe;
use super::{Head, Lander, Machine, Reading};
use crate::plan::NodeId;

/// A landing with all that would follow from it.
#[derive(Debug, Default)]
pub struct Pending {
    pub lander: Lander,
    /// The lander's own changes, then the withdrawals.
    pub changes: Vec<FileChange>,
    pub changed_facts: BTreeSet<Key>,
    /// False when a re-run gave what it gave before, which stops the cascade.
    pub is_new_output: bool,
    stale: BTreeMap<NodeId, Reason>,
    /// Derived from a stale node. They may yet turn out to hold.
    parked: BTreeSet<NodeId>,
    pub wipe: Option<Wipe>,
    /// A commit of others, whose changes these are.
    pub merges: Option<Head>,
    /// The runner has been asked to take it through the gate.
    pub is_asked: bool,
}

impl Pending {
    pub fn merge(other: Head, changes: Vec<FileChange>) -> Self {
        Self { changes, merges: Some(other), ..Self::default() }
    }

    pub fn has_consequences(&self) -> bool {
        !self.stale.is_empty()
    }

    pub fn without_changes(self) -> Self {
        Self { changes: Vec::new(), wipe: self.wipe.map(|wipe| wipe.without_changes()), ..self }
    }

    /// Whether it takes out all that `node` has landed, or leaves that alone although it is concerned.
    fn deals_with(&self, node: NodeId) -> bool {
        self.wipe.as_ref().is_some_and(|wipe| wipe.nodes.contains_key(&node) || wipe.spared.contains(&node))
    }
}

/// Why a result went stale.
#[derive(Clone, Debug)]
pub struct Reason {
    pub by: AgentId,
    /// What it read that has changed; empty when a node that it needs landed a different output.
    pub moved: Vec<Resource>,
    /// Where no landing is the cause.
    pub order: Option<Order>,
}

impl Reason {
    pub fn new(by: &AgentId, moved: Vec<Resource>) -> Self {
        Self { by: by.clone(), moved, order: None }
    }
}

impl Machine {
    pub(super) fn prepare(&self, lander: Lander) -> Pending {
        let (changes, changed_facts, is_new_output) = match lander {
            Lander::Fresh(node) => {
                let (files, facts) = (self.rebased_files(node), self.nodes[node].work.facts.changed.clone());
                let state = &self.nodes[node];
                let has_new_artifacts =
                    state.output.as_ref().is_some_and(|it| it.artifacts != state.work.artifacts);
                let is_new = !facts.is_empty() || has_new_artifacts || self.differs_from_output(node, &files);
                (files, facts, is_new)
            }
            Lander::Restored(node) => (self.nodes[node].output_files().to_vec(), BTreeSet::new(), false),
            Lander::Supervisor => (Vec::new(), self.outside_changes.keys().cloned().collect(), false),
        };
        self.with_consequences(Pending {
            lander,
            changes,
            changed_facts,
            is_new_output,
            ..Pending::default()
        })
    }

    pub(super) fn prepare_with(&self, wipe: Wipe) -> Pending {
        let changes = wipe.changes.clone();
        self.with_consequences(Pending {
            lander: Lander::Supervisor,
            changes,
            wipe: Some(wipe),
            ..Pending::default()
        })
    }

    pub(super) fn with_consequences(&self, mut landing: Pending) -> Pending {
        let (lander, mut withdrawals) = (landing.lander, Vec::new());
        let own_paths: BTreeSet<&RepoPath> = landing.changes.iter().map(|change| &change.path).collect();
        for (node, state) in self.nodes.iter().enumerate() {
            let is_exempt = || {
                // A streaming node is rewound instead.
                self.plan.nodes[node].edges.stream.is_some()
                    || landing.deals_with(node)
                    || lander
                        .node()
                        .is_some_and(|lander| lander == node || state.spared_from.contains(&lander))
            };
            if !state.has_result() || state.is_unverified || is_exempt() {
                continue;
            }
            let is_derived = self.plan.nodes[node].derived;
            let goes = |needed: &NodeId| {
                self.plan.nodes[*needed].derived
                    && (landing.stale.contains_key(needed) || landing.parked.contains(needed))
            };
            let is_parked = is_derived && self.plan.nodes[node].edges.after.iter().any(goes);
            match self.reason_to_rerun(node, &landing) {
                Some(reason) => landing.stale.extend([(node, reason)]),
                None if is_parked => landing.parked.extend([node]),
                None => continue,
            }
            if state.phase == Phase::Landed && !self.is_observing() {
                let still_own =
                    state.output_files().iter().filter(|change| !own_paths.contains(&change.path));
                withdrawals.extend(still_own.map(FileChange::reversed));
            }
        }
        landing.changes.extend(withdrawals);
        landing
    }

    /// The node's changes as they apply to the head, without those that another node has already made.
    fn rebased_files(&self, node: NodeId) -> Vec<FileChange> {
        let state = &self.nodes[node];
        let rebase = |own: &FileChange| match state.drift.change_of(&own.path) {
            Some(landed) => FileChange { before: landed.after.clone(), ..own.clone() },
            None => own.clone(),
        };
        state.work.files.iter().map(rebase).filter(|change| change.before != change.after).collect()
    }

    fn differs_from_output(&self, node: NodeId, files: &[FileChange]) -> bool {
        fn results(files: &[FileChange]) -> impl Iterator<Item = impl PartialEq> {
            files.iter().map(|change| (&change.path, &change.after))
        }
        // A node that is not derived runs on top of its earlier changes, so it has none to repeat.
        self.nodes[node]
            .output
            .as_ref()
            .is_none_or(|output| output.is_altered || !results(&output.files).eq(results(files)))
    }

    fn reason_to_rerun(&self, node: NodeId, landing: &Pending) -> Option<Reason> {
        let (spec, lander) = (&self.plan.nodes[node], landing.lander.node());
        if let Some(needed) =
            lander.filter(|lander| landing.is_new_output && spec.edges.after.contains(lander))
        {
            return Some(Reason::new(self.name(needed), Vec::new()));
        }
        if let Some(reason) = lander.and_then(|maker| self.overwritten_edits(node, maker, landing)) {
            return Some(reason);
        }
        let changed = self.changed_inputs(node, landing).or_else(|| self.changed_contracts(node, landing));
        changed.or_else(|| self.nodes[node].recall.clone())
    }

    /// A break makes any user stale. A derived user also describes behaviour, so any change does.
    fn changed_contracts(&self, node: NodeId, landing: &Pending) -> Option<Reason> {
        let Lander::Fresh(lander) = landing.lander else { return None };
        let used = &self.nodes[node].output.as_ref()?.contracts_used;
        let changed = self.nodes[lander].work.contracts.changed.iter();
        let felt = changed
            .filter(|(id, change)| used.contains(*id) && (change.breaking || self.plan.nodes[node].derived));
        let moved: Vec<Resource> = felt.map(|(id, _)| Resource::Contract(id.clone())).collect();
        (!moved.is_empty()).then(|| Reason::new(self.name(lander), moved))
    }

    fn changed_inputs(&self, node: NodeId, landing: &Pending) -> Option<Reason> {
        let (state, lander) = (&self.nodes[node], landing.lander.node());
        let output = state.output.as_ref().filter(|_| self.plan.nodes[node].derived)?;

        let mut drift = state.drift.clone();
        self.absorb_inputs(node, &mut drift, &landing.changes);
        let blocks_return = |change: &&FileChange| {
            state.phase == Phase::Parked && output.files.iter().any(|own| own.path == change.path)
        };
        let files = drift.read().filter(|change| !self.may_come_back(change, lander));
        let files = files.chain(landing.changes.iter().filter(blocks_return));
        let facts = landing
            .changed_facts
            .iter()
            .filter(|key| output.facts.has_read(key) && !output.facts.written.contains(*key));
        let is_own_descendant =
            || lander.is_some_and(|lander| self.plan.nodes[lander].derived && self.plan.needs(lander, node));
        let facts = facts.filter(|_| !is_own_descendant());
        let fact_writer =
            |key| lander.map(|lander| self.name(lander)).or_else(|| self.outside_changes.get(key));

        let mut moved: BTreeMap<Resource, &AgentId> =
            files.map(|change| (Resource::File(change.path.clone()), &change.by)).gather();
        moved.extend(facts.filter_map(|key| Some((Resource::Fact(key.clone()), fact_writer(key)?))));
        let by = *moved.values().next()?;
        Some(Reason::new(by, moved.into_keys().collect()))
    }

    /// The edits of `node` that `maker` loses by writing its own files anew.
    fn overwritten_edits(&self, node: NodeId, maker: NodeId, landing: &Pending) -> Option<Reason> {
        let editors = &self.nodes[maker].output.as_ref()?.editors;
        let lost = landing
            .changes
            .iter()
            .filter(|change| editors.get(&change.path).is_some_and(|nodes| nodes.contains(&node)));
        let moved: Vec<Resource> = lost.map(|change| Resource::File(change.path.clone())).collect();
        (!moved.is_empty()).then(|| Reason::new(self.name(maker), moved))
    }

    /// An output that is only withdrawn makes no reader stale yet: the same bytes may land again.
    fn may_come_back(&self, change: &FileChange, lander: Option<NodeId>) -> bool {
        self.ids.get(&change.by).is_some_and(|&maker| {
            let state = &self.nodes[maker];
            self.plan.nodes[maker].derived
                && lander != Some(maker)
                && state.phase != Phase::Landed
                && state.may_land()
        })
    }

    fn absorb_inputs(&self, node: NodeId, drift: &mut Drift, changes: &[FileChange]) {
        let (spec, output) = (&self.plan.nodes[node], self.nodes[node].output.as_ref());
        let is_own = |change: &FileChange| {
            change.by == spec.name || output.is_some_and(|output| output.created.contains(&change.path))
        };
        let reads = &self.nodes[node].reads;
        drift.absorb(reads, changes.iter().filter(|change| !is_own(change) && reads.includes(change)));
    }

    /// `excused` holds what observe mode let through.
    pub(super) fn landed(&mut self, mut landing: Pending, excused: &[Finding]) {
        let lander = landing.lander.node();
        if let Some(node) = lander {
            self.note_excused(node, excused);
            self.keep_result(node, &landing);
            self.needs_sweep |= self.nodes[node].recall.is_some();
        }
        let echoes = self.echoes_of(lander);
        for node in 0..self.nodes.len() {
            self.note_further_cause(node, &landing, &echoes);
            self.take_in(node, &landing);
        }
        let wiped = landing.wipe.as_ref().map_or(0, |wipe| wipe.changes.len());
        landing.wipe.take().into_iter().for_each(|wipe| self.wiped(wipe));
        for change in landing.changes.drain(wiped..) {
            self.layers.entry(change.path.clone()).or_default().push((self.step, change));
        }

        let mut rounds = lander.map(|node| self.nodes[node].rounds.clone()).unwrap_or_default();
        lander.into_iter().for_each(|node| *rounds.entry(node).or_default() += 1);
        let is_enforcing = !self.is_observing();
        for &node in landing.parked.iter().filter(|_| is_enforcing) {
            self.nodes[node].phase = Phase::Parked;
            self.recall_for(node, echoes.clone());
            self.nodes[node].rounds.clone_from(&rounds);
        }
        for (node, reason) in landing.stale {
            match (&reason.order, lander) {
                (Some(order), _) => self.nodes[node].rounds.clone_from(&order.rounds),
                (None, Some(_)) => self.nodes[node].rounds.clone_from(&rounds),
                (None, None) if landing.merges.is_some() => self.nodes[node].rounds.clear(),
                (None, None) => *self.nodes[node].rounds.entry(node).or_default() += 1,
            }
            let is_revision = reason.order.as_ref().is_some_and(|order| order.task == Task::Revise);
            self.recall_for(node, if is_revision { BTreeSet::from([node]) } else { echoes.clone() });
            self.invalidate(node, reason);
        }
        if let Lander::Fresh(node) = landing.lander {
            self.follow_up(node, landing.is_new_output);
        }
    }

    /// What a new result sets off besides making others stale.
    fn follow_up(&mut self, node: NodeId, is_new_output: bool) {
        let state = &self.nodes[node];
        if is_new_output
            && self.plan.nodes[node].watch.metrics.is_none()
            && self.followers(node).next().is_some()
        {
            let step = state.item_step().unwrap_or(state.items.len() as u64 + 1);
            self.publish(node, step, None, state.work.files.clone());
        }
        for request in std::mem::take(&mut self.nodes[node].work.requests) {
            self.requested(self.name(node).clone(), request);
        }
        self.supersede(node);
    }

    fn keep_result(&mut self, node: NodeId, landing: &Pending) {
        let state = &mut self.nodes[node];
        (state.phase, state.then, state.strikes, state.starved_at) =
            (Phase::Landed, None, Strikes::default(), None);
        if landing.lander == Lander::Restored(node) {
            return;
        }
        self.remember_output(node, true);
        let (reading, link) = (self.reading_of(node), self.landing_link(node));
        let (spec, state) = (&self.plan.nodes[node], &mut self.nodes[node]);
        state.landed_chain = std::mem::take(&mut state.chain);
        extend_chain(&mut state.landed_chain, link);
        (state.retracts, state.is_spared) = (BTreeSet::new(), false);
        if spec.edges.stream.is_some() {
            state.cursor += 1;
            state.history.start_over();
        }
        let own = landing.changes.iter().filter(|change| spec.derived && change.by == spec.name);
        let files: Vec<FileChange> = own.cloned().collect();
        let Output { created: earlier, mut editors, mut keys, mut artifacts, mut readings, .. } =
            state.output.take().unwrap_or_default();
        keys.extend(state.work.facts.written.iter().cloned());
        artifacts.extend(state.work.artifacts.clone());
        if spec.edges.stream.is_none() {
            readings.clear();
        }
        readings.extend(reading.map(|reading| (reading.step, reading)));
        editors.retain(|path, _| files.iter().all(|change| change.path != *path));
        let created = files.iter().filter(|change| change.before.is_none() || earlier.contains(&change.path));
        let created = created.map(|change| change.path.clone()).collect();
        state.output = Some(Output {
            files,
            created,
            facts: state.work.facts.clone(),
            contracts_used: state.work.contracts.used.clone(),
            editors,
            is_altered: false,
            keys,
            artifacts,
            readings,
            manifest: state.work.manifest.clone(),
        });
        state.drift = Drift::default();
    }

    fn reading_of(&self, node: NodeId) -> Option<Reading> {
        let (spec, state) = (&self.plan.nodes[node], &self.nodes[node]);
        let metric = &spec.watch.metric.name;
        let baseline = || self.nodes[spec.edges.baseline?].output.as_ref()?.manifest.as_ref()?.number(metric);
        let value = state.work.manifest.as_ref()?.number(metric)?;
        let checkpoint = state.given.item.as_ref().filter(|_| spec.edges.stream.is_some());
        let checkpoint =
            checkpoint.and_then(|item| Some(item.checkpoint.as_ref()?.path(self.name(item.source))));
        Some(Reading { step: state.item_step(), checkpoint, value, baseline: baseline() })
    }

    fn landing_link(&self, node: NodeId) -> Link {
        let (state, work) = (&self.nodes[node], &self.nodes[node].work);
        let files = work.files.iter().map(|change| change.path.as_str());
        let names = files
            .chain(work.artifacts.keys().map(String::as_str))
            .chain(work.facts.changed.iter().map(Key::as_str));
        let what = format!("landed {}", list(names, NAMED_RESOURCES)).trim_end().to_owned();
        Link { attempt: state.attempts, node: self.name(node).clone(), step: state.item_step(), what }
    }

    /// Brings one node's picture of the tree up to date.
    fn take_in(&mut self, node: NodeId, landing: &Pending) {
        let (spec, state) = (&self.plan.nodes[node], &mut self.nodes[node]);
        let lander = landing.lander.node().filter(|lander| !state.spared_from.remove(lander));
        let is_spared = landing.deals_with(node) || lander != landing.lander.node();
        let mut needed = lander.filter(|lander| landing.is_new_output && spec.edges.after.contains(lander));
        if let Some(by) = needed.take_if(|_| spec.edges.stream.is_some() && state.output.is_some()) {
            let reason = Reason::new(self.name(by), Vec::new());
            self.order(Task::Rewind, node, reason.by.clone(), describe(&reason, "it"));
        }
        let spec = &self.plan.nodes[node];
        let mut drift = std::mem::take(&mut self.nodes[node].drift);
        if self.nodes[node].is_in_attempt() {
            drift.absorb(&spec.reads, &landing.changes);
            self.nodes[node].outrun_by = needed.or(self.nodes[node].outrun_by);
        } else if spec.derived && self.nodes[node].has_result() && !is_spared {
            self.absorb_inputs(node, &mut drift, &landing.changes);
        }
        let state = &mut self.nodes[node];
        state.drift = drift;
        if spec.watch.metrics.is_some() && state.attempts > 0 && !state.has_result() && !is_spared {
            let others = landing.changes.iter().filter(|change| change.by != spec.name);
            state.curve.drift.absorb(&spec.reads, others);
        }

        // A file that another node writes is that node's from then on, so no withdrawal loses its work.
        if let Some(output) = state.output.as_mut().filter(|_| state.phase == Phase::Landed) {
            for change in landing.changes.iter().filter(|change| change.by != spec.name) {
                if output.created.contains(&change.path) {
                    output.editors.entry(change.path.clone()).or_default().extend(self.ids.get(&change.by));
                }
                if let Ok(index) = output.files.binary_search_by(|own| own.path.cmp(&change.path)) {
                    output.files.remove(index);
                    output.is_altered = true;
                }
            }
        }
        if state.is_given_up() {
            // It stays so. Its checkpoints are looked at if it is ever to go on.
            state.outrun_by = needed.or(state.outrun_by);
        } else if !state.is_in_attempt()
            && !state.has_result()
            && state.curve.latest.is_some()
            && !landing.deals_with(node)
        {
            // With only checkpoints to show, it has no result that could go stale, and yet they have.
            let changed = self.change_since_checkpoints(node).filter(|_| spec.reads.scope.is_some());
            let changed =
                changed.map(|change| Reason::new(&change.by, vec![Resource::File(change.path.clone())]));
            if let Some(reason) = needed.map(|by| Reason::new(self.name(by), Vec::new())).or(changed) {
                self.order(Task::Renew, node, reason.by.clone(), describe(&reason, "it"));
            }
        }
    }
}
