//! `budget`.

use clap::Subcommand;
use sameworld_core::Result;
use sameworld_core::state::budgets::Statement;
use serde::Serialize;

use super::Lease;
use crate::context::{Context, parse_flag};
use crate::screen::Screen;
use crate::{Exit, show};

/// Show, reserve, settle and transfer shared budgets
#[derive(Subcommand)]
#[command(after_help = "\
Examples:
  sameworld budget show tokens
  sameworld budget reserve tokens 8000 --ttl 5m --agent writer     # prints a hold, such as h12
  sameworld budget settle h12 6420 --agent writer
  sameworld budget transfer tokens 1000 --to verifier --agent writer")]
pub enum Budget {
    /// Show what is spent, held and remaining
    Show { name: Option<String> },
    /// Hold an amount for work whose cost is not known yet
    Reserve {
        name: String,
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
        hold: String,
        /// By default, all of the hold
        #[arg(allow_negative_numbers = true)]
        amount: Option<String>,
    },
    /// Free a hold whose work cost nothing
    Release { hold: String },
    /// Move part of one quota to another
    Transfer {
        name: String,
        #[arg(allow_negative_numbers = true)]
        amount: String,
        /// A quota, or `unassigned`
        #[arg(long, value_name = "QUOTA")]
        to: String,
        /// By default the agent's own; only a person may name another
        #[arg(long, value_name = "QUOTA")]
        from: Option<String>,
    },
    /// Forget what was spent and transferred (a person's decision)
    Reset { name: String },
}

#[derive(Serialize)]
struct Budgets {
    budgets: Vec<Statement>,
}

impl Budget {
    pub fn run(self, context: &Context, screen: &mut Screen) -> Result<Exit> {
        match self {
            Self::Show { name: Some(name) } => {
                screen.answer(&context.look()?.budget(&name.parse()?)?, show::budget::one)
            }
            Self::Show { name: None } => {
                let all = Budgets { budgets: context.look()?.budgets()? };
                screen.answer(&all, |screen, all| show::budget::statements(screen, &all.budgets));
            }
            Self::Reserve { name, amount, lease, id } => {
                let (amount, lease, id) =
                    (amount.parse()?, lease.duration()?, parse_flag(id.as_deref(), "--id")?);
                let (mut world, viewer) = context.open()?;
                let reservation = world.reserve(&viewer, name.parse()?, amount, lease, id)?;
                screen.answer(&reservation, |screen, reservation| {
                    show::verdict::describe(screen, &reservation.verdict);
                    reservation.hold.iter().for_each(|hold| show::budget::hold(screen, hold));
                });
                return Ok(reservation.verdict.verdict.into());
            }
            Self::Settle { hold, amount } => {
                let amount = amount.as_deref().map(str::parse).transpose()?;
                let (mut world, viewer) = context.open()?;
                screen.answer(&world.settle(&viewer.agent, &hold, amount)?, show::budget::hold);
            }
            Self::Release { hold } => {
                let (mut world, viewer) = context.open()?;
                screen.answer(&world.release(&viewer.agent, &hold)?, show::budget::hold);
            }
            Self::Transfer { name, amount, to, from } => {
                let (mut world, viewer) = context.open()?;
                let verdict = world.transfer(&viewer, name.parse()?, from, to, amount.parse()?)?;
                screen.answer(&verdict, show::verdict::describe);
                return Ok(verdict.verdict.into());
            }
            Self::Reset { name } => {
                let (mut world, viewer) = context.open()?;
                screen.answer(&world.reset_budget(&viewer.agent, &name.parse()?)?, show::budget::one);
            }
        }
        Ok(Exit::Clean)
    }
}
