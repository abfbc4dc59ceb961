//! `hook`, `release` and `unfinished`.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::Args;
use sameworld_core::text::list;
use sameworld_core::{Error, Result};
use sameworld_hosts::Host;
use sameworld_service::operations::steps;
use sameworld_workspace::{Released, Share};

use crate::Exit;
use crate::context::Context;
use crate::screen::Screen;

#[derive(Args)]
#[command(after_help = "Example:\n  sameworld hook claude < event.json")]
pub struct Hook {
    #[arg(help = format!("{}; or git, with a hook's name and arguments", Host::choices()))]
    #[arg(value_name = "HOST", required = true, trailing_var_arg = true)]
    pub arguments: Vec<OsString>,
}

#[derive(Args)]
#[command(after_help = "\
A person releases anybody's work. An agent releases its own, and that of agents that have left.

Examples:
  sameworld release src/draft.py
  sameworld release .")]
pub struct Release {
    /// Files or folders
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,
}

#[derive(Args)]
#[command(after_help = "\
It holds for your next stop only. The reason is logged and shown to the person, and the work does not count as done.

Example:
  sameworld unfinished \"test_refund is written first, as asked; the code comes next\"")]
pub struct Unfinished {
    /// Which check fails, and why that is meant
    reason: String,
}

impl Unfinished {
    pub fn run(self, context: &Context, screen: &mut Screen) -> Result<Exit> {
        screen.answer(&context.ask(steps::Unfinished { reason: self.reason })?, |screen, _| {
            screen.line("Recorded. You may stop once with a failing check; say that the work is not done.");
        });
        Ok(Exit::Clean)
    }
}

impl Release {
    pub fn run(self, context: &Context, screen: &mut Screen) -> Result<Exit> {
        let (mut world, viewer) = context.open()?;
        let guard = context.guard(&mut world, &viewer.agent);
        let released =
            guard.ok_or_else(|| Error::input("this is not a git checkout"))?.release(&self.paths)?;
        screen.answer(&released, |screen, Released { released, kept }| {
            let shares =
                |shares: &[Share]| list(shares.iter().map(|it| format!("{} in {}", it.owner, it.path)), 20);
            if !released.is_empty() {
                screen.line(format!("Released the work of {}.", shares(released)));
            }
            if !kept.is_empty() {
                screen.line(format!("Only its owner or a person can release the work of {}.", shares(kept)));
            } else if released.is_empty() {
                screen.line("Nobody has uncommitted work there.");
            }
        });
        Ok(if released.kept.is_empty() { Exit::Clean } else { Exit::Refused })
    }
}
