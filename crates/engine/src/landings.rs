//! What a supervisor needs: a world for its run, attempts, landings and incidents.

use std::collections::BTreeSet;

use sameworld_core::Result;
use sameworld_core::event::{Adoption, Body, Commit, RunState};
use sameworld_core::files::Opened;
use sameworld_core::incident::Incident;
use sameworld_core::ledger::Ledger;
use sameworld_core::names::{AgentId, Key};
use sameworld_core::proposal::Proposal;
use sameworld_core::state::attempts::{Assignment, FactUse};
use sameworld_core::state::facts::{Cause, Facts};
use sameworld_core::state::views::Viewer;
use sameworld_core::verdict::{Judgement, Layer, Verdict};
use sameworld_store::Durability;
use serde_json::value::RawValue;

use crate::probes::Due;
use crate::proposals::{decide, submit_with};
use crate::{PrecomputedLayers, World};

impl World {
    /// Takes this world for a run. Returns false, and changes nothing, if it is already in use.
    pub fn begin_run(&mut self, policy: &Adoption, run: &RunState, plan: &RawValue) -> Result<bool> {
        self.change(Durability::Synced, |ledger| {
            let is_unused = ledger.head().seq == 0;
            if is_unused {
                ledger.record(&AgentId::supervisor(), Body::Policy(policy.clone()))?;
                ledger.record(&AgentId::supervisor(), Body::Run(run.clone()))?;
                ledger.record(&AgentId::supervisor(), Body::Plan(plan.to_owned()))?;
            }
            Ok(is_unused)
        })
    }

    /// A run has ended, or goes on again.
    pub fn note_run(&mut self, run: RunState) -> Result<()> {
        self.record(&AgentId::supervisor(), Body::Run(run))
    }

    /// From here until it lands, the node's fact writes are staged.
    pub fn open_attempt(&mut self, node: &AgentId, assignment: Assignment) -> Result<()> {
        self.change(Durability::Deferred, |ledger| ledger.record(node, Body::Attempt(assignment)))
    }

    /// The node's landing is judged by what it was seen to read.
    pub fn narrow_attempt(&mut self, node: &AgentId, opened: Opened) -> Result<()> {
        self.change(Durability::Deferred, |ledger| ledger.record(node, Body::Opened(opened)))
    }

    /// Drops what the node staged. Its spends and effects stand.
    pub fn abandon_attempt(&mut self, node: &AgentId, saved: Option<String>) -> Result<()> {
        self.change(Durability::Deferred, |ledger| ledger.record(node, Body::Abandon { saved }))
    }

    /// What the node's open attempt has done with facts so far.
    pub fn attempt_facts(&mut self, node: &AgentId) -> Result<FactUse> {
        self.inspect(|ledger, _| ledger.state().fact_use(node))
    }

    /// Refuses a landing that cannot pass whatever its check says, so that the check need not run.
    pub fn screen_landing(
        &mut self,
        node: &AgentId,
        proposal: &Proposal,
        precomputed: &PrecomputedLayers,
    ) -> Result<Option<Verdict>> {
        let viewer = Viewer::standing(node.clone());
        self.change(Durability::Synced, |ledger| {
            let precomputed =
                PrecomputedLayers { evidence: Judgement::skipped(Layer::Evidence), ..precomputed.clone() };
            let (verdict, event) = decide(ledger, &viewer, proposal, &precomputed)?;
            if verdict.is_accepted() || verdict.findings().next().is_none() {
                return Ok(None);
            }
            event.into_iter().try_for_each(|body| ledger.record(node, body))?;
            Ok(Some(verdict))
        })
    }

    /// The verdict that a landing would get. Nothing is recorded.
    pub fn dry_run_landing(
        &mut self,
        agent: &AgentId,
        proposal: &Proposal,
        precomputed: &PrecomputedLayers,
    ) -> Result<Verdict> {
        let (verdict, _) = self
            .inspect(|ledger, _| decide(ledger, &Viewer::standing(agent.clone()), proposal, precomputed))?;
        Ok(verdict.unrecorded())
    }

    /// Records a refusal. The event of an acceptance is returned instead, since the branch moves before it is recorded.
    pub fn decide_landing(
        &mut self,
        agent: &AgentId,
        proposal: &Proposal,
        precomputed: &PrecomputedLayers,
    ) -> Result<(Verdict, Option<Commit>)> {
        let viewer = Viewer::standing(agent.clone());
        let due = |ledger: &Ledger| Due::for_landing(ledger, &viewer, proposal);
        self.change_after_probes(Durability::Synced, agent, due, |ledger, _| {
            match decide(ledger, &viewer, proposal, precomputed)? {
                (verdict, Some(Body::Commit(event))) => Ok((verdict.unrecorded(), Some(*event))),
                (verdict, refusal) => {
                    refusal.into_iter().try_for_each(|body| ledger.record(agent, body))?;
                    Ok((verdict, None))
                }
            }
        })
    }

    /// Decides a landing whose probes [`Self::decide_landing`] has run, and records the verdict.
    pub fn record_landing(
        &mut self,
        agent: &AgentId,
        proposal: &Proposal,
        precomputed: &PrecomputedLayers,
    ) -> Result<Verdict> {
        let viewer = Viewer::standing(agent.clone());
        self.change(Durability::Synced, |ledger| submit_with(ledger, &viewer, proposal, precomputed))
    }

    /// Marks those of `keys` that are still the derived output of `node` as stale.
    pub fn outdate(
        &mut self,
        node: &AgentId,
        keys: &BTreeSet<Key>,
        by: AgentId,
        reason: String,
    ) -> Result<()> {
        self.change(Durability::Synced, |ledger| {
            let mut own = BTreeSet::new();
            for key in keys {
                let fact = Facts::shared(ledger.state()).get(key)?;
                if fact.derived_at.is_some() && fact.by.as_ref() == Some(node) {
                    own.insert(key.clone());
                }
            }
            let cause = Cause { by: Some(by), seq: ledger.next_seq(), reason };
            if own.is_empty() {
                Ok(())
            } else {
                ledger.record(&AgentId::supervisor(), Body::Outdate { keys: own, cause })
            }
        })
    }

    /// A step and its incidents are stored together, so that a crash cannot part them.
    pub fn record_step(
        &mut self,
        step: Box<RawValue>,
        incidents: Vec<Incident>,
        durability: Durability,
    ) -> Result<()> {
        let mut events = std::iter::once(Body::Step(step)).chain(incidents.into_iter().map(Body::Incident));
        self.change(durability, |ledger| {
            events.try_for_each(|body| ledger.record(&AgentId::supervisor(), body))
        })
    }

    /// Returns its event.
    pub fn record_request(&mut self, agent: &AgentId, request: Box<RawValue>) -> Result<u64> {
        self.change(Durability::Synced, |ledger| {
            ledger.record(agent, Body::Request(request)).map(|()| ledger.head().seq)
        })
    }
}
