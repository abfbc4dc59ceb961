//! `budget`.

use clap::Subcommand;
use sameworld_core::Result;
use sameworld_service::operations::budgets::{Release, Reserve, Reset, Settle, Show, ShowAll, Transfer};

use super::Lease;
use crate::context::{Context, parse_flag};
use crate::screen::Screen;
use crate::{Exit, show};

/// Show, reserve, settle and transfer shared budgets
#[derive(Subcommand)]
#[command(
    defer = true,
    after_help = "\
Examples:
  sameworld budget show tokens
  sameworld budget reserve tokens 8000 --ttl 5m --agent writer     # prints a hold, such as h12
  sameworld budget settle h12 6420 --agent writer
  sameworld budget transfer tokens 1000 --to verifier --agent writer"
)]
pub enum Budget {
    /// Show what is spent, held and remaining
    Show {
        /// As the policy names it [default: all]
        #[arg(value_name = "BUDGET")]
        name: Option<String>,
    },
    /// Hold an amount for work whose cost is not known yet
    Reserve {
        /// As the policy names it
        #[arg(value_name = "BUDGET")]
        name: String,
        /// An exact decimal
        #[arg(allow_negative_numbers = true)]
        amount: String,
        #[command(flatten)]
        lease: Lease,
        /// Make a retry safe: it returns the same hold
        #[arg(long)]
        id: Option<String>,
    },
    /// Record what a hold's work cost, and free the rest
    Settle {
        /// Its id, such as h12
        hold: String,
        /// What it cost [default: all of the hold]
        #[arg(allow_negative_numbers = true)]
        amount: Option<String>,
    },
    /// Free a hold whose work cost nothing
    Release {
        /// Its id, such as h12
        hold: String,
    },
    /// Move part of one quota to another
    Transfer {
        /// As the policy names it
        #[arg(value_name = "BUDGET")]
        name: String,
        /// An exact decimal
        #[arg(allow_negative_numbers = true)]
        amount: String,
        /// A quota, or `unassigned`
        #[arg(long, value_name = "QUOTA")]
        to: String,
        /// Only a person may name another's [default: the agent's own]
        #[arg(long, value_name = "QUOTA")]
        from: Option<String>,
    },
    /// Forget what was spent and transferred (a person's decision)
    Reset {
        /// As the policy names it
        #[arg(value_name = "BUDGET")]
        name: String,
    },
}

impl Budget {
    pub fn run(self, context: &Context, screen: &mut Screen) -> Result<Exit> {
        match self {
            Self::Show { name: Some(name) } => {
                screen.answer(&context.ask(Show { name: name.parse()? })?, show::budget::one)
            }
            Self::Show { name: None } => {
                screen.answer(&context.ask(ShowAll {})?, |screen, all| {
                    show::budget::statements(screen, &all.budgets)
                });
            }
            Self::Reserve { name, amount, lease, id } => {
                let (amount, ttl, id) =
                    (amount.parse()?, lease.duration()?, parse_flag(id.as_deref(), "--id")?);
                let (name, view) = (name.parse()?, context.view()?);
                let reservation =
                    context.ask(Reserve { name, amount, ttl, id, view, hold_notices: false })?;
                screen.answer(&reservation, |screen, reservation| {
                    show::verdict::describe(screen, &reservation.verdict);
                    reservation.hold.iter().for_each(|hold| show::budget::hold(screen, hold));
                });
                return Ok(reservation.verdict.verdict.into());
            }
            Self::Settle { hold, amount } => {
                let amount = amount.as_deref().map(str::parse).transpose()?;
                screen.answer(&context.ask(Settle { hold: hold.parse()?, amount })?, show::budget::hold);
            }
            Self::Release { hold } => {
                screen.answer(&context.ask(Release { hold: hold.parse()? })?, show::budget::hold)
            }
            Self::Transfer { name, amount, to, from } => {
                let (name, amount, view) = (name.parse()?, amount.parse()?, context.view()?);
                let verdict = context.ask(Transfer { name, amount, to, from, view })?;
                screen.answer(&verdict, show::verdict::describe);
                return Ok(verdict.verdict.into());
            }
            Self::Reset { name } => {
                screen.answer(&context.ask(Reset { name: name.parse()? })?, show::budget::one)
            }
        }
        Ok(Exit::Clean)
    }
}
