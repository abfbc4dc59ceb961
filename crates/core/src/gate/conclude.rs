//! From the layers' results to the verdict, and the event that records it.

use super::treatment::Observed;
use super::{Case, Kind, budget};
use crate::error::Result;
use crate::event::{Body, Commit, Refusal, Ticket};
use crate::names::AgentId;
use crate::policy::Mode;
use crate::proposal::{HookCall, Intent};
use crate::state::budgets::{Hold, HoldStatus, Transfer};
use crate::state::effects::{Effect, EffectStatus};
use crate::state::lineage::Derivation;
use crate::state::priority::Streak;
use crate::value::Value;
use crate::verdict::{Code, Decision, Finding, Judgement, Layer, Status, Verdict};

/// The verdict of a check or a handoff, which comes with no proposal.
pub fn verdict_without_proposal(kind: Kind, mut judgements: Vec<Judgement>, mode: Mode, seq: u64) -> Verdict {
    judgements.retain(|judgement| kind.treatment().layers.contains(&judgement.result.layer));
    Verdict::of(judgements, mode, seq)
}

impl Case<'_> {
    pub fn conclude(self, mut judgements: Vec<Judgement>) -> Result<(Verdict, Body)> {
        judgements.iter_mut().for_each(|judgement| self.block_if_required(judgement));
        let treatment = self.intent().kind().treatment();
        let is_on_trial = treatment.observed == Observed::ByPolicyOrInit && self.state.is_observing()?;
        let mode = if is_on_trial { Mode::Observe } else { self.policy.gate.mode };
        let verdict = Verdict::of(judgements, mode, self.seq);
        let is_accepted = verdict.is_accepted();
        let is_landing = self.landing().is_some();
        let has_facts = !self.writes.is_empty() || !self.proposal.keep.is_empty();
        let verdict = Verdict {
            staged: is_accepted && has_facts && self.attempt.is_some() && !is_landing,
            // A node's verdict goes to the supervisor, so its notices wait.
            notices: if (is_landing && self.attempt.is_some())
                || !treatment.has_notices
                || (is_accepted && self.proposal.holds_notices)
            {
                Vec::new()
            } else {
                self.state.notices(self.agent())?
            },
            ..verdict
        };
        let body = match is_accepted {
            true => Body::Commit(Box::new(self.commit(verdict.clone())?)),
            false => Body::Refusal(Box::new(self.refusal(verdict.clone())?)),
        };
        Ok((verdict, body))
    }

    fn block_if_required(&self, judgement: &mut Judgement) {
        let layer = judgement.result.layer;
        let passes_unchecked =
            judgement.result.status == Status::NotEstablished && judgement.decision == Decision::Accept;
        // The supervisor only ever withdraws stale outputs, and nothing may stand in the way of that.
        if !passes_unchecked
            || !self.policy.gate.require.contains(&layer)
            || *self.agent() == AgentId::supervisor()
            || (layer == Layer::Scope && self.agent().is_person())
            || !self.intent().kind().treatment().required.contains(&layer)
            || matches!(self.intent(), Intent::Hook(call) if call.files.is_empty())
        {
            return;
        }
        let (decision, fix) = match layer {
            Layer::Scope => (Decision::Reject, "ask a person to give this agent a role with a `write` list"),
            Layer::Freshness => (Decision::Repair, "read the facts that this depends on first"),
            Layer::Budget => (Decision::Repair, "add --spend BUDGET=AMOUNT"),
            Layer::Rules => (Decision::Reject, "ask a person for a rule that mentions what this writes"),
            Layer::Coherence => {
                (Decision::Reject, "ask a person for a [coherence] table that covers what this writes")
            }
            Layer::Contracts | Layer::History => {
                (Decision::Reject, "see this layer's notes, and land the work through `sameworld land`")
            }
            Layer::Evidence if self.intent().kind() == Kind::Facts => (
                Decision::Reject,
                "checks judge only landings and `done`; ask a person to take `evidence` out of `require`",
            ),
            Layer::Evidence => {
                (Decision::Reject, "ask a person to add a check to the policy, or `accept` to the node")
            }
        };
        let message = format!("the policy requires the {layer} layer, and it had nothing to check");
        judgement.result.findings.push(Finding::new(
            Code::LayerRequired,
            format!("layer:{layer}"),
            message,
            fix,
        ));
        judgement.decision = decision;
    }

    fn refusal(&self, verdict: Verdict) -> Result<Refusal> {
        let agent = self.agent();
        let mut streak = self.state.streak(agent)?.unwrap_or_else(|| Streak::new(agent));
        let streak = if verdict.verdict != Decision::Repair || self.attempt.is_some() {
            None
        } else if !self.comparison.moved.is_empty() {
            streak.after_loss(&self.view, self.comparison.moved.values(), self.seq, self.now)
        } else if let Intent::Hook(HookCall { race: Some(race), stale, .. }) = self.intent()
            && !stale.is_empty()
        {
            streak.keys.extend(self.intent().contested_files().into_iter().map(|(key, _)| key));
            streak.after_loss_of(race.clone(), self.seq, self.now)
        } else if verdict.findings().any(|finding| finding.code == Code::PriorityHeld) {
            streak.after_waiting(self.now)
        } else {
            None
        };
        Ok(Refusal { view: self.viewer.view.clone(), writes: self.written(), streak, verdict })
    }

    fn commit(&self, verdict: Verdict) -> Result<Commit> {
        let (proposal, agent, seq) = (self.proposal, self.agent().clone(), self.seq);
        let is_derived = self.writes.iter().any(|write| write.after.derived_at == Some(seq));
        let excluded =
            || self.writes.iter().map(|write| &write.key).chain(&self.recomputed).cloned().collect();
        let mut commit = Commit {
            ticket: proposal.id.clone().map(|id| Ticket { id, digest: proposal.digest(&agent) }),
            view: self.viewer.view.clone(),
            writes: self.writes.clone(),
            derivation: is_derived.then(|| Derivation::from_view(&self.view, excluded())),
            keep: proposal.keep.clone(),
            spends: self.spends.clone(),
            hold: None,
            transfer: None,
            effect: None,
            undoes: None,
            landing: None,
            act: proposal.intent.step_name(),
            verdict,
        };
        match &proposal.intent {
            Intent::Plain
            | Intent::Hook(_)
            | Intent::FileUndo { .. }
            | Intent::FileWrite { .. }
            | Intent::ToolCall { .. }
            | Intent::Done => {}
            Intent::Reserve { budget, amount, lease } => {
                let (id, reserved, expires) =
                    (Hold::id_at(seq), self.charge(budget, *amount)?, self.now.after(*lease));
                commit.hold =
                    Some(Hold { id, agent, reserved, expires, status: HoldStatus::Open, settled: None });
            }
            Intent::Transfer(transfer) => {
                // Observe mode accepts too large a transfer, but the quotas must still fit the limit.
                let amount = transfer.amount.min(budget::source_of(self, transfer)?.remaining);
                commit.transfer = Some(Transfer { amount, ..transfer.clone() });
            }
            Intent::Effect { key, lease } => {
                let (key, status, expires) = (key.clone(), EffectStatus::InFlight, self.now.after(*lease));
                commit.effect = Some(Effect { key, status, agent, seq, expires, result: Value::Null });
            }
            Intent::Undo { event, .. } => commit.undoes = Some(*event),
            Intent::Land(landing) => {
                commit.landing = Some(landing.clone());
                commit.keep.extend(self.attempt.iter().flat_map(|attempt| attempt.keep.clone()));
            }
        }
        Ok(commit)
    }
}
