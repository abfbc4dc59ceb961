//! `check` and `approve`.

use std::io::{IsTerminal, stdin};

use clap::Args;
use sameworld_core::Result;
use sameworld_core::state::approvals::Review;
use sameworld_git::Repository;
use sameworld_service::operations::evidence;
use sameworld_service::operations::policy::{self, Approved, ListReviews, Reviews};
use sameworld_service::{Caller, Operation};
use sameworld_verify::checks::{Examination, idle_patterns};

use super::{interruptible, parse_all};
use crate::context::Context;
use crate::screen::{Screen, Tone, warn};
use crate::{Exit, show};

#[derive(Args)]
#[command(after_help = "\
Examples:
  sameworld check
  sameworld check tests --fresh
  sameworld check --no-run      # has a recorded run passed on exactly these files?")]
pub struct Check {
    /// The checks to run [default: all]
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    /// Run even where there is a receipt for these files
    #[arg(long)]
    fresh: bool,
    /// Run nothing: only receipts count
    #[arg(long, conflicts_with = "fresh")]
    no_run: bool,
    /// What protected files and test counts are compared with [default: the fork from the main line]
    #[arg(long, value_name = "REVISION")]
    base: Option<String>,
}

impl Check {
    pub fn run(self, context: &Context, screen: &mut Screen) -> Result<Exit> {
        let (names, tree) = (parse_all(&self.names)?, context.tree_for_server(&context.folder)?);
        let check = evidence::Check { names, fresh: self.fresh, no_run: self.no_run, base: self.base, tree };
        let examination = match context.server()? {
            Some(_) => {
                let own = |name: &str| Repository::around(&context.folder).ok()?.0.snapshot(name).ok();
                let base =
                    check.base.as_deref().and_then(own).map(|base| base.commit.to_string()).or(check.base);
                context.ask(evidence::Check { base, ..check })?
            }
            None => check_here(check, context)?,
        };
        screen.answer(&examination, show::evidence::examination);
        Ok(examination.verdict.verdict.into())
    }
}

fn check_here(check: evidence::Check, context: &Context) -> Result<Examination> {
    let agent = context.viewer()?.agent;
    let (mut world, caller) = (context.look()?, Caller::trusted(Some(agent)));
    idle_patterns(&world.policy_in_force()?, &context.folder)?.into_iter().for_each(warn);
    let cancel_token = interruptible()?;
    let mut session = context.session(&mut world, &caller);
    session.cancel_token = Some(&cancel_token);
    check.run(&mut session)
}

#[derive(Args)]
#[command(after_help = "\
Examples:
  sameworld approve --list
  sameworld approve 5d41402abc4b")]
pub struct Approve {
    /// A request's id, or its branch or node [default: the only one that waits]
    request: Option<String>,
    /// Show what waits, and approve nothing
    #[arg(long, conflicts_with = "request")]
    list: bool,
}

impl Approve {
    pub fn run(self, context: &Context, screen: &mut Screen) -> Result<Exit> {
        if self.list {
            screen.answer(&context.ask(ListReviews {})?, |screen, Reviews { reviews }| {
                reviews.iter().for_each(|review| show::evidence::review(screen, review));
                if reviews.is_empty() {
                    screen.line("Nothing waits for approval.");
                }
            });
            return Ok(Exit::Clean);
        }
        let mut request = self.request;
        if request.is_none()
            && stdin().is_terminal()
            && context.viewer()?.agent.is_person()
            && let [review] = &context.ask(ListReviews {})?.reviews[..]
        {
            if !is_confirmed(review) {
                return Ok(Exit::Refused);
            }
            request = Some(review.id.clone());
        }
        screen.answer(&context.ask(policy::Approve { request })?, |screen, Approved { approved: review }| {
            screen.labelled(Tone::Good, "approved", format!(" {}, for exactly this:", review.id));
            review.items.iter().for_each(|item| screen.line(format!("  {}", item.message)));
        });
        Ok(Exit::Clean)
    }
}

/// Whoever names no request may not have seen it yet.
fn is_confirmed(review: &Review) -> bool {
    let mut screen = Screen::stderr();
    show::evidence::review(&mut screen, review);
    screen.confirm("Approve it?", false)
}
