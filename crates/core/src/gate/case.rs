//! A proposal with all that the layers need to judge it.

use std::collections::{BTreeMap, BTreeSet};

use super::quantities;
use crate::amount::Amount;
use crate::error::{Error, ErrorCode, Result};
use crate::files::FileChange;
use crate::ledger::Ledger;
use crate::names::{AgentId, Key, Name};
use crate::policy::{Mode, Policy};
use crate::proposal::{Intent, Landing, Proposal, ToolReads};
use crate::resource::Resource;
use crate::state::State;
use crate::state::attempts::Attempt;
use crate::state::budgets::Charge;
use crate::state::facts::{Fact, Facts, Write};
use crate::state::lineage::descendants;
use crate::state::views::{Comparison, View, Viewer};
use crate::time::Timestamp;
use crate::value::Value;
use crate::verdict::{Decision, Finding, Layer, Verdict};

/// A proposal under judgement, with the rows that it needs.
pub struct Case<'a> {
    pub(super) state: &'a State<'a>,
    pub(super) policy: Policy,
    pub(super) viewer: &'a Viewer,
    pub(super) proposal: &'a Proposal,
    /// The event that will record the verdict, and its time.
    pub(super) seq: u64,
    pub(super) now: Timestamp,
    pub(super) attempt: Option<Attempt>,
    pub(super) facts: Facts<'a>,
    pub(super) view: View,
    pub(super) comparison: Comparison,
    pub(super) writes: Vec<Write>,
    quantity_findings: Vec<Finding>,
    pub(super) spends: Vec<Charge>,
    /// The derived facts that it replaces, and their descendants in the view. It is not built on these.
    pub(super) recomputed: BTreeSet<Key>,
}

pub enum Opening<'a> {
    New(Box<Case<'a>>),
    /// Its id was accepted before, with this verdict.
    Repeat(Verdict),
}

impl<'a> Case<'a> {
    pub fn open(ledger: &'a Ledger<'a>, viewer: &'a Viewer, proposal: &'a Proposal) -> Result<Opening<'a>> {
        let (state, agent, seq) = (ledger.state(), &viewer.agent, ledger.next_seq());
        let attempt = state.attempt_of(agent)?;
        let earlier = earlier_verdict(state, agent, proposal)?;
        if let Some(verdict) = &earlier {
            // Staged writes went with their attempt, so a later attempt stages them again. Spends stood.
            let was_lost =
                verdict.staged && attempt.as_ref().is_some_and(|attempt| attempt.seq > verdict.seq);
            if !was_lost {
                return Ok(Opening::Repeat(verdict.clone()));
            }
        }

        let (facts, mut view) = match &proposal.intent {
            Intent::Land(_) => (Facts::shared(state), state.attempt_view(agent)?),
            Intent::Undo { .. }
            | Intent::Transfer(_)
            | Intent::Hook(_)
            | Intent::FileUndo { .. }
            | Intent::ToolCall { reads: ToolReads::Nothing | ToolReads::Repeated(_), .. } => {
                (Facts::seen_by(state, agent)?, View::default())
            }
            _ => (Facts::seen_by(state, agent)?, state.view(viewer)?),
        };
        let mut comparison = view.compare(&facts)?;
        if proposal.call_view.is_some() {
            let call = state.view(&Viewer { agent: agent.clone(), view: proposal.call_view.clone() })?;
            // Apart, because a read in one view would hide a phantom of the other.
            let Comparison { moved, derived } = call.compare(&facts)?;
            comparison.moved.extend(moved);
            comparison.derived.extend(derived.into_iter().filter(|(key, _)| !view.seen.contains_key(key)));
            view.join(call);
        }
        let (policy, drafter) = (state.policy()?, Drafter { facts: &facts, agent, seq });
        let mut writes = drafter.writes(state, proposal)?;
        // A landing or an undo repeats writes that were spread when they were first made.
        let quantity_findings = match proposal.writes.is_empty() {
            true => Vec::new(),
            false => quantities::spread(&policy, &drafter, &mut writes)?,
        };
        let is_recomputed = |write: &&Write| write.after.derived_at != write.before.derived_at;
        let mut recomputed: BTreeSet<Key> =
            writes.iter().filter(is_recomputed).map(|write| write.key.clone()).collect();
        recomputed.extend(descendants(&facts, &recomputed, view.seen.keys())?);

        let mut case = Self {
            state,
            policy,
            viewer,
            proposal,
            seq,
            now: ledger.now(),
            attempt,
            comparison,
            facts,
            view,
            writes,
            quantity_findings,
            spends: Vec::new(),
            recomputed,
        };
        if earlier.is_none() {
            let spends = proposal.spends.iter().map(|(budget, amount)| case.charge(budget, *amount));
            case.spends = spends.collect::<Result<_>>()?;
        }
        case.require_kept_keys_exist()?;
        Ok(Opening::New(Box::new(case)))
    }

    /// Judges under `policy` instead of the one in force.
    pub fn use_policy(&mut self, policy: Policy) {
        self.policy = policy;
    }

    /// For what cannot be done at all, so that no observe mode excuses it.
    pub fn enforce(&mut self) {
        self.policy.gate.mode = Mode::Enforce;
    }

    pub fn policy(&self) -> &Policy {
        &self.policy
    }

    pub fn facts(&self) -> &Facts<'a> {
        &self.facts
    }

    /// In the order of their keys.
    pub fn writes(&self) -> &[Write] {
        &self.writes
    }

    pub fn quantity_findings(&self) -> &[Finding] {
        &self.quantity_findings
    }

    /// Values that were worked out from a stale view may well pass once they are worked out again.
    pub fn on_violation(&self) -> Decision {
        if self.comparison.moved.is_empty() { Decision::Reject } else { Decision::Repair }
    }

    /// Whether the write only follows, or undoes, one to the same quantity in another unit.
    fn is_conversion(&self, write: &Write) -> bool {
        let is_undo = matches!(self.proposal.intent, Intent::Undo { .. });
        !self.proposal.writes.contains_key(&write.key)
            && if is_undo { &write.before } else { &write.after }.converted.is_some()
    }

    pub(super) fn agent(&self) -> &AgentId {
        &self.viewer.agent
    }

    pub(super) fn landing(&self) -> Option<&Landing> {
        match &self.proposal.intent {
            Intent::Land(landing) => Some(landing),
            _ => None,
        }
    }

    pub(super) fn intent(&self) -> &Intent {
        &self.proposal.intent
    }

    /// Whether `layer` judges this kind of proposal.
    pub fn is_judged_by(&self, layer: Layer) -> bool {
        self.intent().kind().treatment().layers.contains(&layer)
    }

    /// Not the outputs of others that the landing withdraws.
    pub(super) fn own_files(&self) -> impl Iterator<Item = &FileChange> {
        self.landing()
            .into_iter()
            .flat_map(|landing| &landing.changes)
            .filter(|change| change.by == *self.agent())
    }

    pub(super) fn written(&self) -> Vec<Resource> {
        let facts = self
            .writes
            .iter()
            .filter(|write| !self.is_conversion(write))
            .map(|write| Resource::Fact(write.key.clone()));
        let files = self.own_files().map(|change| &change.path).chain(self.intent().live_files());
        facts.chain(files.cloned().map(Resource::File)).collect()
    }

    pub(super) fn changed_keys(&self) -> Vec<&Key> {
        self.writes.iter().filter(|write| write.is_change()).map(|write| &write.key).collect()
    }

    pub(super) fn charge(&self, budget: &Name, amount: Amount) -> Result<Charge> {
        let quota = self.policy.quota_of(self.agent(), self.policy.budget(budget)?);
        Ok(Charge { budget: budget.clone(), quota: quota.to_owned(), amount })
    }

    /// A mistyped `--keep` would otherwise watch nothing, in silence.
    fn require_kept_keys_exist(&self) -> Result<()> {
        for key in self.proposal.keep.iter().filter(|key| !self.proposal.writes.contains_key(*key)) {
            if self.facts.get(key)?.version == 0 {
                let error = Error::not_found(format!("cannot keep {key}: it has never been written"));
                return Err(error.hint("set it in the same proposal"));
            }
        }
        Ok(())
    }
}

fn earlier_verdict(state: &State, agent: &AgentId, proposal: &Proposal) -> Result<Option<Verdict>> {
    let Some(id) = &proposal.id else { return Ok(None) };
    match state.accepted(id)? {
        Some(earlier) if earlier.digest != proposal.digest(agent) => {
            let message = format!("the id `{id}` belongs to another proposal, event {}", earlier.verdict.seq);
            Err(Error::new(ErrorCode::IdReused, message).hint("give each proposal an id of its own"))
        }
        earlier => Ok(earlier.map(|earlier| earlier.verdict)),
    }
}

/// Works out what each written fact would become.
pub(super) struct Drafter<'a> {
    pub facts: &'a Facts<'a>,
    agent: &'a AgentId,
    pub seq: u64,
}

impl Drafter<'_> {
    fn writes(&self, state: &State, proposal: &Proposal) -> Result<Vec<Write>> {
        let own_sources = |derived: bool| derived.then_some(self.seq);
        match &proposal.intent {
            Intent::Undo { writes, .. } => {
                writes.iter().map(|write| self.restore(&write.key, &write.before)).collect()
            }
            Intent::Land(_) => {
                let staged: BTreeMap<Key, Fact> = state.staged_facts(self.agent)?;
                let land = |(key, fact): (&Key, &Fact)| {
                    // A staged fact keeps its sources, and so its version, by which other staged facts know it.
                    let mut write =
                        self.draft(key, fact.content(), own_sources(proposal.derived).or(fact.derived_at))?;
                    if write.is_change() {
                        write.after.converted.clone_from(&fact.converted);
                    }
                    if write.is_change() && !proposal.derived {
                        write.after.version = write.after.version.max(fact.version);
                    }
                    Ok(write)
                };
                staged.iter().map(land).collect()
            }
            _ => {
                let write = |(key, content): (&Key, &Option<Value>)| {
                    self.draft(key, content.as_ref(), own_sources(proposal.derived))
                };
                proposal.writes.iter().map(write).collect()
            }
        }
    }

    /// An old value comes back with its old sources, so it is stale if they have moved.
    fn restore(&self, key: &Key, old: &Fact) -> Result<Write> {
        let mut write = self.draft(key, old.content(), old.derived_at)?;
        write.after.outdated.clone_from(&old.outdated);
        write.after.converted.clone_from(&old.converted);
        Ok(write)
    }

    pub fn draft(&self, key: &Key, content: Option<&Value>, derived_at: Option<u64>) -> Result<Write> {
        let before = self.facts.get(key)?;
        let mut after = match before.content() == content {
            true => before.clone(),
            false => before.changed_to(content, self.agent, self.seq),
        };
        if derived_at.is_some() && after.exists {
            after = Fact { derived_at, outdated: None, ..after };
        }
        Ok(Write { key: key.clone(), before, after })
    }
}
