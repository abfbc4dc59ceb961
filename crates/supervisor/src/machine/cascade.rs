//! What a landing makes stale, worked out before the gate sees it and carried out once it has passed.

use std::collections::{BTreeMap, BTreeSet};

use sameworld_core::files::{Drift, FileChange, RepoPath};
use sameworld_core::names::{AgentId, Key};
use sameworld_core::resource::Resource;
use sameworld_core::verdict::Finding;

use super::node::{Output, Phase};
use super::{Lander, Machine};
use crate::plan::NodeId;

/// A landing with all that would follow from it.
#[derive(Debug)]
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
}

impl Pending {
    pub fn has_consequences(&self) -> bool {
        !self.stale.is_empty()
    }
}

/// Why a result went stale.
#[derive(Clone, Debug)]
pub struct Reason {
    pub by: AgentId,
    /// What it read that has changed; empty when a node that it needs landed a different output.
    pub moved: Vec<Resource>,
}

impl Machine<'_> {
    pub(super) fn prepare(&self, lander: Lander) -> Pending {
        let (changes, changed_facts, is_new_output) = match lander {
            Lander::Fresh(node) => {
                let (files, facts) = (self.rebased_files(node), self.nodes[node].work.facts.changed.clone());
                let is_new = !facts.is_empty() || self.differs_from_output(node, &files);
                (files, facts, is_new)
            }
            Lander::Restored(node) => (self.nodes[node].output_files().to_vec(), BTreeSet::new(), false),
            Lander::Supervisor => (Vec::new(), self.outside_changes.keys().cloned().collect(), false),
        };
        let (stale, parked) = Default::default();
        let mut landing = Pending { lander, changes, changed_facts, is_new_output, stale, parked };

        let mut withdrawals = Vec::new();
        let own_paths: BTreeSet<&RepoPath> = landing.changes.iter().map(|change| &change.path).collect();
        for (node, state) in self.nodes.iter().enumerate() {
            if !state.has_result() || state.is_unverified || lander.node() == Some(node) {
                continue;
            }
            let is_derived = self.plan.nodes[node].derived;
            let goes = |needed: &NodeId| {
                self.plan.nodes[*needed].derived
                    && (landing.stale.contains_key(needed) || landing.parked.contains(needed))
            };
            let is_parked = is_derived && self.plan.nodes[node].after.iter().any(goes);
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
        if let Some(needed) = lander.filter(|lander| landing.is_new_output && spec.after.contains(lander)) {
            return Some(Reason { by: self.name(needed).clone(), moved: Vec::new() });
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
        (!moved.is_empty()).then(|| Reason { by: self.name(lander).clone(), moved })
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
            files.map(|change| (Resource::File(change.path.clone()), &change.by)).collect();
        moved.extend(facts.filter_map(|key| Some((Resource::Fact(key.clone()), fact_writer(key)?))));
        Some(Reason { by: (*moved.values().next()?).clone(), moved: moved.into_keys().collect() })
    }

    /// The edits of `node` that `maker` loses by writing its own files anew.
    fn overwritten_edits(&self, node: NodeId, maker: NodeId, landing: &Pending) -> Option<Reason> {
        let editors = &self.nodes[maker].output.as_ref()?.editors;
        let lost = landing
            .changes
            .iter()
            .filter(|change| editors.get(&change.path).is_some_and(|nodes| nodes.contains(&node)));
        let moved: Vec<Resource> = lost.map(|change| Resource::File(change.path.clone())).collect();
        (!moved.is_empty()).then(|| Reason { by: self.name(maker).clone(), moved })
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
    pub(super) fn landed(&mut self, landing: Pending, excused: &[Finding]) {
        let lander = landing.lander.node();
        if let Some(node) = lander {
            self.keep_result(node, &landing);
            self.note_excused(node, excused);
            self.needs_sweep |= self.nodes[node].recall.is_some();
        }
        for node in 0..self.nodes.len() {
            self.take_in(node, &landing);
        }

        let mut rounds = lander.map(|node| self.nodes[node].rounds.clone()).unwrap_or_default();
        lander.into_iter().for_each(|node| *rounds.entry(node).or_default() += 1);
        let is_enforcing = !self.is_observing();
        for &node in landing.parked.iter().filter(|_| is_enforcing) {
            self.nodes[node].phase = Phase::Parked;
            self.nodes[node].rounds.clone_from(&rounds);
        }
        for (node, reason) in landing.stale {
            match lander {
                Some(_) => self.nodes[node].rounds.clone_from(&rounds),
                None => *self.nodes[node].rounds.entry(node).or_default() += 1,
            }
            self.invalidate(node, reason);
        }
    }

    fn keep_result(&mut self, node: NodeId, landing: &Pending) {
        let spec = &self.plan.nodes[node];
        let state = &mut self.nodes[node];
        (state.phase, state.laps, state.lost_races, state.starved_at) = (Phase::Landed, 0, 0, None);
        if landing.lander == Lander::Restored(node) {
            return;
        }
        let own = landing.changes.iter().filter(|change| spec.derived && change.by == spec.name);
        let files: Vec<FileChange> = own.cloned().collect();
        let Output { created: earlier, mut editors, .. } = state.output.take().unwrap_or_default();
        editors.retain(|path, _| files.iter().all(|change| change.path != *path));
        let created = files.iter().filter(|change| change.before.is_none() || earlier.contains(&change.path));
        let created = created.map(|change| change.path.clone()).collect();
        state.output = Some(Output {
            files,
            created,
            facts: state.work.facts.clone(),
            contracts_used: state.work.contracts.used.clone(),
            editors,
            ..Output::default()
        });
        state.drift = Drift::default();
    }

    /// Brings one node's picture of the tree up to date.
    fn take_in(&mut self, node: NodeId, landing: &Pending) {
        let spec = &self.plan.nodes[node];
        let mut drift = std::mem::take(&mut self.nodes[node].drift);
        if self.nodes[node].is_in_attempt() {
            drift.absorb(&spec.reads, &landing.changes);
            let needed =
                landing.lander.node().filter(|lander| landing.is_new_output && spec.after.contains(lander));
            self.nodes[node].outrun_by = needed.or(self.nodes[node].outrun_by);
        } else if spec.derived && self.nodes[node].has_result() {
            self.absorb_inputs(node, &mut drift, &landing.changes);
        }
        let state = &mut self.nodes[node];
        state.drift = drift;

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
    }
}
