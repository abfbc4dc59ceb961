//! The fold: how each event changes the state. It is the only code that writes rows.
//!
//! Stored logs are folded again by `log verify`, so what an event of a released format does here
//! must never change.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::facts::{Facts, write_of};
use super::views::{Listing, Viewer};
use super::{State, Table};
use crate::error::Result;
use crate::event::{Adoption, Body, Commit, Event, Reading, RunState};
use crate::names::{AgentId, Label, Name};
use crate::policy::{Network, Policy};
use crate::verdict::{Decision, Layer, Verdict};

const POLICY: Table<Adoption> = Table::new("policy");
const OUTLINE: Table<Outline> = Table::new("policy");
const RUN: Table<RunState> = Table::new("run");
const AGENTS: Table<AgentId> = Table::new("agent");
const ACCEPTED: Table<Accepted> = Table::new("id");

/// The parts of an [`Adoption`] that every command needs. Decoding all of it compiles each pattern and rule.
#[derive(Deserialize)]
struct Outline {
    digest: String,
    policy: Networks,
}

#[derive(Deserialize)]
struct Networks {
    #[serde(default)]
    coherence: BTreeMap<Name, Network>,
}

/// What is remembered of an accepted proposal that had an id.
#[derive(Serialize, Deserialize)]
pub(crate) struct Accepted {
    pub digest: String,
    pub verdict: Verdict,
}

impl State<'_> {
    pub fn adoption(&self) -> Result<Option<Adoption>> {
        self.get(&POLICY, &[])
    }

    /// The policy in force.
    pub fn policy(&self) -> Result<Policy> {
        Ok(self.adoption()?.map(|adoption| adoption.policy).unwrap_or_default())
    }

    /// Of the text that the policy in force came from.
    pub fn policy_digest(&self) -> Result<Option<String>> {
        Ok(self.get(&OUTLINE, &[])?.map(|outline| outline.digest))
    }

    pub(super) fn networks(&self) -> Result<BTreeMap<Name, Network>> {
        Ok(self.get(&OUTLINE, &[])?.map(|outline| outline.policy.coherence).unwrap_or_default())
    }

    /// The run that this world belongs to.
    pub fn run(&self) -> Result<Option<RunState>> {
        self.get(&RUN, &[])
    }

    /// Everybody who has read or proposed.
    pub fn agents(&self) -> Result<Vec<AgentId>> {
        self.values(&AGENTS, &[""])
    }

    pub fn knows(&self, agent: &AgentId) -> Result<bool> {
        Ok(self.get(&AGENTS, &[agent.as_str()])?.is_some())
    }

    pub(crate) fn accepted(&self, id: &Label) -> Result<Option<Accepted>> {
        self.get(&ACCEPTED, &[id.as_str()])
    }

    pub(crate) fn apply(&mut self, event: &Event) -> Result<()> {
        let Event { seq, agent, .. } = event;
        if matches!(event.body, Body::Read(_) | Body::Commit(_) | Body::Refusal(_))
            && self.get(&AGENTS, &[agent.as_str()])?.is_none()
        {
            self.put(&AGENTS, &[agent.as_str()], agent)?;
        }
        match &event.body {
            Body::Policy(adoption) => {
                self.drop_outdated_transfers(&adoption.policy)?;
                self.note_probes(&adoption.policy)?;
                self.index_networks(&adoption.policy)?;
                self.put(&POLICY, &[], adoption)
            }
            Body::Read(reading) => self.apply_reading(event, reading),
            Body::Forget { view, keys } => {
                self.forget(Viewer { agent: agent.clone(), view: view.clone() }.id(), keys)
            }
            Body::Waiver { keys } if keys.is_empty() => self.dismiss(agent),
            Body::Waiver { keys } => {
                keys.iter().for_each(|key| self.waive(key, agent));
                Ok(())
            }
            Body::Commit(commit) => self.apply_commit(event, commit),
            Body::Refusal(refusal) => {
                self.mark_delivered(agent, &refusal.verdict.notices);
                match &refusal.streak {
                    _ if refusal.verdict.verdict == Decision::Reject => self.end_streak(agent),
                    Some(streak) => self.put_streak(streak, event.time),
                    None => Ok(()),
                }
            }
            Body::Hold(hold) => self.put_hold(hold),
            Body::BudgetReset { budget } => {
                self.reset_budget(budget);
                Ok(())
            }
            Body::Effect(effect) => self.put_effect(effect),
            Body::Run(run) => self.put(&RUN, &[], run),
            Body::Attempt(assignment) => self.open_attempt(agent, assignment, *seq),
            Body::Abandon { .. } => self.close_attempt(agent),
            Body::Outdate { keys, cause } => keys.iter().try_for_each(|key| self.outdate_fact(key, cause)),
            Body::Probe(writes) => self.apply_probed(event, writes),
            Body::Handoff(step) => self.apply_step(event, step),
            Body::Opened(opened) => self.narrow_attempt(agent, opened),
            Body::Plan(_) | Body::Step(_) | Body::Request(_) | Body::Incident(_) => Ok(()),
            Body::Receipt(receipt) => self.put_receipt(receipt),
            Body::Withdrawal { source } => self.withdraw_source(source),
            Body::Review(review) => self.request_review(review),
            Body::Approval(review) => self.approve(review, *seq),
            Body::Dispute(dispute) => self.put_dispute(dispute, *seq),
            Body::Retraction(dispute) => {
                self.drop_dispute(dispute);
                Ok(())
            }
            Body::Ruling(ruling) => self.put_ruling(ruling),
            Body::Change(change) => self.apply_change(change, event),
            Body::Observation(seen) => self.apply_observation(event, seen),
            Body::Observing(is_on) => self.set_observing(*is_on),
            Body::Unfinished(pause) => self.apply_pause(event, pause),
            Body::Compaction(_) => Ok(()),
            Body::Expiry(views) => views.iter().try_for_each(|view| self.expire(view)),
        }
    }

    fn dismiss(&mut self, agent: &AgentId) -> Result<()> {
        self.kept_under(agent, "")?.iter().for_each(|key| self.waive(key, agent));
        self.mark_delivered(agent, &self.notices(agent)?);
        self.remove(&AGENTS, &[agent.as_str()]);
        self.end_streak(agent)?;
        self.forget_under(&[agent.as_str(), ""])
    }

    fn apply_reading(&mut self, event: &Event, reading: &Reading) -> Result<()> {
        let viewer = Viewer { agent: event.agent.clone(), view: reading.view.clone() };
        if reading.call_view.is_some() {
            let call = Viewer { agent: event.agent.clone(), view: reading.call_view.clone() };
            return self.merge_view(call.id(), viewer.id());
        }
        let facts = Facts::seen_by(self, &viewer.agent)?;
        let seen = reading.facts.keys().map(|key| Ok((key, facts.get(key)?))).collect::<Result<Vec<_>>>()?;
        for (key, fact) in &seen {
            self.see(viewer.id(), key, fact)?;
        }
        let listing = reading.pattern.clone().map(|pattern| Listing { pattern, seq: event.seq });
        if let Some(listing) = &listing {
            self.see_listing(viewer.id(), listing)?;
        }
        self.watch(&viewer.agent, &reading.contracts)?;
        self.mark_delivered(&viewer.agent, &reading.notices);
        self.note_for_landing(&viewer.agent, reading.facts.keys(), listing.as_ref())
    }

    fn apply_commit(&mut self, event: &Event, commit: &Commit) -> Result<()> {
        let Event { seq, agent, .. } = event;
        self.mark_delivered(agent, &commit.verdict.notices);
        if let Some(derivation) = &commit.derivation {
            self.put_derivation(*seq, derivation)?;
        }
        if commit.verdict.staged {
            self.stage(agent, &commit.writes, &commit.keep)?;
        } else {
            self.apply_writes(event, commit)?;
        }
        let viewer = Viewer { agent: agent.clone(), view: commit.view.clone() };
        for write in &commit.writes {
            // A quantity's other units stay out of the view, or one change would make it stale in each.
            let source = write.after.converted.as_ref().map(|conversion| &conversion.from);
            let is_conversion = source.is_some_and(|source| write_of(&commit.writes, source).is_some());
            if !is_conversion || self.has_in_sight(viewer.id(), &write.key)? {
                self.see(viewer.id(), &write.key, &write.after)?;
            }
        }
        // A starved agent keeps its turn through the commands that it runs before it tries again.
        if commit.act.is_none() || commit.verdict.has_checked(Layer::Freshness) {
            self.end_streak(agent)?;
        }

        commit.spends.iter().try_for_each(|charge| self.charge(charge))?;
        commit.hold.iter().try_for_each(|hold| self.put_hold(hold))?;
        commit.transfer.iter().try_for_each(|transfer| self.transfer(transfer))?;
        commit.effect.iter().try_for_each(|effect| self.put_effect(effect))?;
        if let Some(landing) = &commit.landing {
            self.put_landing(*seq, &landing.changes)?;
            self.land_contracts(&landing.contracts, agent, *seq)?;
            self.close_attempt(agent)?;
        }
        if let Some(ticket) = &commit.ticket {
            let accepted = Accepted { digest: ticket.digest.clone(), verdict: commit.verdict.clone() };
            self.put(&ACCEPTED, &[ticket.id.as_str()], &accepted)?;
        }
        Ok(())
    }

    fn apply_writes(&mut self, event: &Event, commit: &Commit) -> Result<()> {
        for key in &commit.keep {
            self.keep(key, &event.agent, &self.replaced_by_keeping(key)?, event.seq)?;
        }
        for write in &commit.writes {
            self.put_fact(write)?;
            if write.is_change() {
                self.settle_obligations(write, &event.agent, event.seq)?;
            }
        }
        self.index_writes(&commit.writes)
    }
}
