//! The way through the gate.

use sameworld_analysis::coherence;
use sameworld_core::event::Body;
use sameworld_core::gate::{Case, Opening, budget, freshness, rules, scope};
use sameworld_core::ledger::Ledger;
use sameworld_core::names::Label;
use sameworld_core::policy::Policy;
use sameworld_core::proposal::{Intent, Proposal};
use sameworld_core::state::views::Viewer;
use sameworld_core::verdict::{Code, Decision, Finding, Judgement, Layer, Verdict};
use sameworld_core::{Error, Result};
use sameworld_store::Durability;

use crate::budgets::expire_holds;
use crate::probes::Due;
use crate::{World, WriteLock};

/// The results of the layers that need files or time, which run before the transaction.
#[derive(Clone, Debug)]
pub struct PrecomputedLayers {
    /// Changes that wait for a person, for the `scope` layer.
    pub protected: Vec<Finding>,
    pub contracts: Judgement,
    pub history: Judgement,
    pub evidence: Judgement,
    /// The policy to judge by, if not the one in force.
    pub policy: Option<Policy>,
    pub is_impossible: bool,
}

impl Default for PrecomputedLayers {
    fn default() -> Self {
        let [contracts, history, evidence] =
            [Layer::Contracts, Layer::History, Layer::Evidence].map(Judgement::not_established);
        Self { protected: Vec::new(), contracts, history, evidence, policy: None, is_impossible: false }
    }
}

impl PrecomputedLayers {
    /// After checks whose verdict this is.
    pub fn after_checks(verdict: &Verdict) -> Self {
        let protected = verdict.findings().filter(|finding| finding.code == Code::ProtectedPath);
        let mut precomputed = Self { protected: protected.cloned().collect(), ..Self::default() };
        if let Some(result) = verdict.layers.iter().find(|result| result.layer == Layer::Evidence) {
            let decision =
                |found: &Finding| if found.needs_review() { Decision::Review } else { Decision::Repair };
            let decision = result.findings.iter().map(decision).max().unwrap_or(Decision::Accept);
            precomputed.evidence = Judgement { result: result.clone(), decision };
        }
        precomputed
    }

    /// A conflict or the like. No observe mode can accept what cannot be done.
    pub fn make_impossible(&mut self, findings: Vec<Finding>) {
        self.history = Judgement::checked(Layer::History, findings, Decision::Repair);
        self.is_impossible = true;
    }
}

impl World {
    /// Runs `decide` as the only writer, once the probes that `proposal` rests on have answered.
    pub fn at_gate<T>(
        &mut self,
        viewer: &Viewer,
        proposal: &Proposal,
        decide: impl Fn(&mut Ledger, &WriteLock) -> Result<T>,
    ) -> Result<T> {
        let due = |ledger: &Ledger| Due::for_proposal(ledger, viewer, proposal);
        self.change_after_probes(Durability::Synced, &viewer.agent, due, decide)
    }

    pub fn propose(&mut self, viewer: &Viewer, proposal: &Proposal) -> Result<Verdict> {
        self.at_gate(viewer, proposal, |ledger, _| submit(ledger, viewer, proposal))
    }

    /// Ends a transaction: if the proposal commits, its view goes with it. A refused view stays, so that a
    /// blind retry is refused again.
    pub fn propose_and_forget(&mut self, viewer: &Viewer, proposal: &Proposal) -> Result<Verdict> {
        self.at_gate(viewer, proposal, |ledger, _| {
            let (earlier, verdict) = (ledger.head().seq, submit(ledger, viewer, proposal)?);
            if verdict.is_accepted() && verdict.seq > earlier {
                ledger.record(&viewer.agent, Body::Forget { view: viewer.view.clone(), keys: [].into() })?;
            }
            Ok(verdict)
        })
    }

    /// Proposes to put back the facts that `event` changed. Its spends and effects stand.
    pub fn undo(&mut self, viewer: &Viewer, event: u64, id: Option<Label>) -> Result<Verdict> {
        let cannot = |why: &str| Error::input(format!("event {event} cannot be undone: {why}"));
        let commit = match self.event(event)?.body {
            Body::Commit(commit) => commit,
            other => {
                let error = cannot(&format!("its kind is {}, not a commit", other.kind()));
                return Err(error.hint("`sameworld blame` gives the events that changed a fact or a file"));
            }
        };
        if let Some(landing) = commit.landing.filter(|landing| !landing.changes.is_empty()) {
            let hint = format!("use `git revert {}` on the branch where it landed", landing.commit);
            return Err(cannot("it landed files").hint(hint));
        }
        if commit.verdict.staged {
            return Err(cannot("its writes were only staged").hint("undo its node's landing"));
        }
        let writes: Vec<_> = commit.writes.into_iter().filter(|write| write.is_change()).collect();
        if writes.is_empty() {
            return Err(cannot("it changed no fact").hint("spends and effects have happened, and stand"));
        }
        self.propose(viewer, &Proposal { id, ..Proposal::with_intent(Intent::Undo { event, writes }) })
    }
}

/// Decides a proposal that comes with no evidence, and records the verdict.
pub fn submit(ledger: &mut Ledger, viewer: &Viewer, proposal: &Proposal) -> Result<Verdict> {
    let reserved = match &proposal.intent {
        Intent::Reserve { budget, .. } => Some(budget),
        Intent::Transfer(transfer) => Some(&transfer.budget),
        _ => None,
    };
    proposal.spends.keys().chain(reserved).try_for_each(|budget| expire_holds(ledger, budget))?;
    submit_with(ledger, viewer, proposal, &PrecomputedLayers::default())
}

pub fn submit_with(
    ledger: &mut Ledger,
    viewer: &Viewer,
    proposal: &Proposal,
    precomputed: &PrecomputedLayers,
) -> Result<Verdict> {
    let (verdict, body) = decide(ledger, viewer, proposal, precomputed)?;
    body.into_iter().try_for_each(|body| ledger.record(&viewer.agent, body))?;
    Ok(verdict)
}

/// Runs every layer, in order. There is no event to record for an id that was accepted before.
pub(crate) fn decide(
    ledger: &Ledger,
    viewer: &Viewer,
    proposal: &Proposal,
    precomputed: &PrecomputedLayers,
) -> Result<(Verdict, Option<Body>)> {
    let mut case = match Case::open(ledger, viewer, proposal)? {
        Opening::New(case) => case,
        Opening::Repeat(verdict) => return Ok((verdict, None)),
    };
    let PrecomputedLayers { protected, contracts, history, evidence, policy, is_impossible } = precomputed;
    if let Some(policy) = policy {
        case.use_policy(policy.clone());
    }
    if *is_impossible {
        case.enforce();
    }
    let judge = |&layer: &Layer| match layer {
        _ if !case.is_judged_by(layer) => Ok(Judgement::not_established(layer)),
        Layer::Scope => Ok(scope::judge(&case)?.with_review(protected.clone())),
        Layer::Freshness => freshness::judge(&case),
        Layer::Budget => budget::judge(&case),
        Layer::Rules => rules::judge(&case),
        Layer::Coherence => coherence::judge(&case),
        Layer::Contracts => Ok(contracts.clone()),
        Layer::History => Ok(history.clone()),
        Layer::Evidence => Ok(evidence.clone()),
    };
    let layers = Layer::ALL.iter().map(judge).collect::<Result<_>>()?;
    case.conclude(layers).map(|(verdict, body)| (verdict, Some(body)))
}
