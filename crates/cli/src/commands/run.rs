//! `run`.

use std::path::PathBuf;

use clap::Args;
use sameworld_core::event::RunOutcome;
use sameworld_core::policy::Mode;
use sameworld_core::{Error, Result};
use sameworld_supervisor::plan::Plan;
use sameworld_supervisor::runner::{self, Options};

use crate::Exit;
use crate::context::{Context, parse_flag};
use crate::screen::Screen;
use crate::show::run::{Narrator, summary};

/// Run a team of commands on a code base, and let only coherent work land
#[derive(Args)]
#[command(after_help = "\
Examples:
  sameworld run plan.toml --out result
  sameworld run plan.toml --observe      # what happens without the gate

A small plan:
  [nodes.fix]
  run = [\"ruff\", \"format\", \"src\"]
  write = [\"src/**\"]
  accept = [\"pytest\", \"-q\"]")]
pub struct Run {
    plan: PathBuf,
    /// Write tree/, report.md, events.jsonl and incidents.jsonl here
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Refuse nothing and re-run nothing stale; only note what the gate would have done
    #[arg(long)]
    observe: bool,
}

impl Run {
    pub fn run(self, context: &Context, screen: &mut Screen) -> Result<Exit> {
        let mut plan = Plan::load(&self.plan)?;
        if self.observe {
            plan.policy.policy.gate.mode = Mode::Observe;
        }
        let width = plan.nodes.iter().map(|node| node.name.as_str().chars().count()).max().unwrap_or(0);
        let options = Options {
            // Not SAMEWORLD_WORLD: that names a world in use, and each run is a world of its own.
            world: parse_flag(context.flags.world.as_deref(), "--world")?,
            out: self.out.clone(),
            executable: std::env::current_exe().map_err(|cause| Error::system("find this program", cause))?,
        };
        let run = runner::Run::prepare(plan, &context.site, options)?;

        let interrupter = run.interrupter();
        super::on_interrupt(move || interrupter.interrupt())?;

        let mut stderr = Screen::stderr();
        let mut narrator = Narrator::new(if screen.is_json { &mut stderr } else { screen }, width);
        let result = run.execute(&mut |progress| narrator.tell(progress))?;
        drop(narrator);
        screen.answer(&result, |screen, result| summary(screen, result, self.out.as_deref()));
        Ok(if result.outcome == RunOutcome::Complete { Exit::Clean } else { Exit::Refused })
    }
}
