//! Budgets: reserve, then settle, release or expire; transfer; reset.

use std::time::Duration;

use sameworld_core::amount::Amount;
use sameworld_core::event::Body;
use sameworld_core::ledger::Ledger;
use sameworld_core::names::{AgentId, Name};
use sameworld_core::proposal::{Intent, Proposal};
use sameworld_core::state::budgets::{Hold, HoldStatus, Statement, Transfer};
use sameworld_core::state::views::Viewer;
use sameworld_core::verdict::Verdict;
use sameworld_core::{Error, ErrorCode, Result, read_flattened};
use sameworld_store::Durability;
use schemars::JsonSchema;
use serde::Serialize;

use crate::World;
use crate::proposals::submit;
use crate::world::{require_owner, require_person};

/// A verdict, with the hold that it made.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Reservation {
    #[serde(flatten)]
    pub verdict: Verdict,
    pub hold: Option<Hold>,
}

read_flattened!(Reservation { verdict, hold: Option<Hold> });

impl World {
    pub fn budget(&mut self, name: &Name) -> Result<Statement> {
        self.inspect(|ledger, _| ledger.state().statement(&ledger.state().policy()?, name, ledger.now()))
    }

    pub fn budgets(&mut self) -> Result<Vec<Statement>> {
        self.inspect(|ledger, _| statements(ledger))
    }

    pub fn reserve(
        &mut self,
        viewer: &Viewer,
        budget: Name,
        amount: Amount,
        lease: Duration,
        proposal: Proposal,
    ) -> Result<Reservation> {
        let proposal = Proposal { intent: Intent::Reserve { budget, amount, lease }, ..proposal };
        self.at_gate(viewer, &proposal, |ledger, _| {
            let verdict = submit(ledger, viewer, &proposal)?;
            let hold =
                verdict.is_accepted().then(|| ledger.state().hold(&Hold::id_at(verdict.seq))).transpose()?;
            // A retry must not pass for a reservation that no longer holds anything.
            if let Some(gone) =
                hold.as_ref().filter(|hold| matches!(hold.status, HoldStatus::Expired | HoldStatus::Released))
            {
                let message = format!("the hold {} that this id made is {}", gone.id, gone.status);
                return Err(Error::new(ErrorCode::IdReused, message).hint("reserve again with a new id"));
            }
            Ok(Reservation { verdict, hold })
        })
    }

    /// Records what a hold's work really cost; by default all of the hold. It is never refused for
    /// being late or too large, because that money is gone whatever the ledger says.
    pub fn settle(&mut self, agent: &AgentId, id: &str, amount: Option<Amount>) -> Result<Hold> {
        self.end_hold(agent, id, |hold| (HoldStatus::Settled, Some(amount.unwrap_or(hold.reserved.amount))))
    }

    pub fn release(&mut self, agent: &AgentId, id: &str) -> Result<Hold> {
        self.end_hold(agent, id, |_| (HoldStatus::Released, None))
    }

    fn end_hold(
        &mut self,
        agent: &AgentId,
        id: &str,
        end: impl FnOnce(&Hold) -> (HoldStatus, Option<Amount>),
    ) -> Result<Hold> {
        self.change(Durability::Synced, |ledger| {
            let hold = ledger.state().hold(id)?;
            require_owner(agent, &hold.agent, &format!("the hold {id}"))?;
            let (status, settled) = end(&hold);
            let ended = Hold { status, settled, ..hold.clone() };
            match hold.settled {
                _ if ended == hold => {}
                Some(earlier) => {
                    return Err(Error::input(format!("the hold {id} was already settled at {earlier}"))
                        .hint("record a further cost with `sameworld propose --spend`"));
                }
                None => ledger.record(agent, Body::Hold(ended.clone()))?,
            }
            Ok(ended)
        })
    }

    /// Moves part of a quota. Without `from`, it is the agent's own.
    pub fn transfer(
        &mut self,
        viewer: &Viewer,
        budget: Name,
        from: Option<String>,
        to: String,
        amount: Amount,
    ) -> Result<Verdict> {
        self.change(Durability::Synced, |ledger| {
            let policy = ledger.state().policy()?;
            let own = policy.quota_of(&viewer.agent, policy.budget(&budget)?);
            let from = from.unwrap_or_else(|| own.to_owned());
            let transfer = Intent::Transfer(Transfer { budget, from, to, amount });
            submit(ledger, viewer, &Proposal::with_intent(transfer))
        })
    }

    pub fn reset_budget(&mut self, agent: &AgentId, budget: &Name) -> Result<Statement> {
        require_person(agent, &format!("budget reset {budget}"))?;
        self.change(Durability::Synced, |ledger| {
            ledger.record(agent, Body::BudgetReset { budget: budget.clone() })?;
            ledger.state().statement(&ledger.state().policy()?, budget, ledger.now())
        })
    }
}

pub fn statements(ledger: &Ledger) -> Result<Vec<Statement>> {
    let policy = ledger.state().policy()?;
    policy.budgets.keys().map(|name| ledger.state().statement(&policy, name, ledger.now())).collect()
}

/// Logs each expiry before anybody uses what it freed, so a clock that is set back cannot revive it.
pub fn expire_holds(ledger: &mut Ledger, budget: &Name) -> Result<()> {
    for hold in ledger.state().open_holds(budget)? {
        if hold.expires <= ledger.now() {
            ledger
                .record(&AgentId::supervisor(), Body::Hold(Hold { status: HoldStatus::Expired, ..hold }))?;
        }
    }
    Ok(())
}
