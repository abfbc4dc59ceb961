//! Budgets and holds.

use sameworld_core::amount::Amount;
use sameworld_core::names::{Label, Name};
use sameworld_core::proposal::Proposal;
use sameworld_core::state::budgets::{Hold, Statement};
use sameworld_core::verdict::Verdict;
use sameworld_core::{Result, limits};
use sameworld_engine::budgets::Reservation;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::operation::operations;
use crate::{Operation, Session, Ttl};

operations! {
    /// Show what is spent, held and remaining of every budget.
    ShowAll("budgets", Look) -> Budgets {}
    /// Show what is spent, held and remaining of one budget.
    Show("budget/show", Look) -> Statement {
        /// The budget.
        name: Name,
    }
    /// Hold an amount for work whose cost is not known yet.
    Reserve("budget/reserve", Decide) -> Reservation {
        /// The budget.
        name: Name,
        /// An exact decimal.
        amount: Amount,
        /// How long the hold lasts; by default 10m.
        ttl: Option<Ttl>,
        /// Makes a retry safe: it returns the same hold.
        id: Option<Label>,
        /// A private view, instead of the agent's standing one.
        view: Option<Label>,
        /// If it is accepted, the agent's notices wait for a later verdict or `brief`.
        hold_notices: bool,
    }
    /// Record what a hold's work cost, and free the rest.
    Settle("budget/settle", Decide) -> Hold {
        /// Its id, such as h12.
        hold: Label,
        /// By default, all of the hold.
        amount: Option<Amount>,
    }
    /// Free a hold whose work cost nothing.
    Release("budget/release", Decide) -> Hold {
        /// Its id, such as h12.
        hold: Label,
    }
    /// Move part of one quota to another.
    Transfer("budget/transfer", Decide) -> Verdict {
        /// The budget.
        name: Name,
        /// An exact decimal.
        amount: Amount,
        /// A quota, or `unassigned`.
        to: String,
        /// By default the agent's own; only a person may name another.
        from: Option<String>,
        /// The view that a refusal is recorded with.
        view: Option<Label>,
    }
    /// Forget what was spent and transferred. A person's decision.
    Reset("budget/reset", Decide) -> Statement {
        /// The budget.
        name: Name,
    }
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Budgets {
    pub budgets: Vec<Statement>,
}

impl Operation for ShowAll {
    fn run(self, session: &mut Session) -> Result<Budgets> {
        Ok(Budgets { budgets: session.world.budgets()? })
    }
}

impl Operation for Show {
    fn run(self, session: &mut Session) -> Result<Statement> {
        session.world.budget(&self.name)
    }
}

impl Operation for Reserve {
    fn run(self, session: &mut Session) -> Result<Reservation> {
        let (viewer, lease) =
            (session.viewer(self.view), self.ttl.map_or(limits::DEFAULT_LEASE, |ttl| ttl.0));
        let proposal = Proposal { id: self.id, holds_notices: self.hold_notices, ..Proposal::default() };
        let reservation = session.world.reserve(&viewer, self.name, self.amount, lease, proposal)?;
        session.note(&reservation.verdict);
        Ok(reservation)
    }
}

impl Operation for Settle {
    fn run(self, session: &mut Session) -> Result<Hold> {
        session.world.settle(session.agent(), self.hold.as_str(), self.amount)
    }
}

impl Operation for Release {
    fn run(self, session: &mut Session) -> Result<Hold> {
        session.world.release(session.agent(), self.hold.as_str())
    }
}

impl Operation for Transfer {
    fn run(self, session: &mut Session) -> Result<Verdict> {
        let verdict =
            session.world.transfer(&session.viewer(self.view), self.name, self.from, self.to, self.amount)?;
        Ok(session.decided(verdict))
    }
}

impl Operation for Reset {
    fn run(self, session: &mut Session) -> Result<Statement> {
        session.world.reset_budget(session.agent(), &self.name)
    }
}
