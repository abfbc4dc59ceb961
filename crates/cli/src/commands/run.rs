//! `run`.

use std::path::PathBuf;

use clap::Args;
use sameworld_core::event::RunOutcome;
use sameworld_core::policy::Mode;
use sameworld_core::text::digest;
use sameworld_core::{Error, Result};
use sameworld_engine::read_document;
use sameworld_supervisor::control;
use sameworld_supervisor::plan::Plan;
use sameworld_supervisor::runner::{self, Options, Summary};

use super::watch::Watch;
use crate::Exit;
use crate::context::{Context, parse_flag};
use crate::screen::{Screen, warn};
use crate::show::run::{Narrator, summary};

#[derive(Args)]
#[command(after_help = "\
Examples:
  sameworld run plan.toml --out result
  sameworld run plan.toml --watch        # follow it in a browser
  sameworld run plan.toml --observe      # what happens without the gate
  sameworld run plan.toml --resume       # after a crash, Ctrl-C, `reopen` or `taint`

A small plan:
  [nodes.fix]
  run = [\"ruff\", \"format\", \"src\"]
  write = [\"src/**\"]
  accept = [\"pytest\", \"-q\"]")]
pub struct Run {
    /// The plan's TOML file
    plan: PathBuf,
    /// Write tree/, report.md, events.jsonl and incidents.jsonl here
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Refuse nothing and re-run nothing stale; only note what the gate would have done
    #[arg(long)]
    observe: bool,
    /// Go on with the latest run of this plan, or with --world, and keep what it has verified
    #[arg(long, conflicts_with = "observe")]
    resume: bool,
    /// With --resume: first merge this branch or commit into the run, and renew what that makes stale
    #[arg(long, value_name = "BRANCH", requires = "resume")]
    onto: Vec<String>,
    /// Serve its dashboard, on a free port unless one is named, until Ctrl-C
    #[arg(long, value_name = "ADDR", num_args = 0..=1, require_equals = true, default_missing_value = "0")]
    watch: Option<String>,
}

impl Run {
    pub fn run(self, context: &Context, screen: &mut Screen) -> Result<Exit> {
        let (site, file) = (&context.site, self.plan.canonicalize().unwrap_or_else(|_| self.plan.clone()));
        // Not SAMEWORLD_WORLD: that names a world in use, and each run is a world of its own.
        let world = parse_flag(context.flags.world.as_deref(), "--world")?;
        let options = options(self.out.as_ref().map(|out| context.folder.join(out)))?;
        let earlier = match &world {
            _ if !self.resume => None,
            Some(_) => world.clone(),
            None => control::latest_run(site, Some(&file))?,
        };
        // Before the run's world is made, since the port may be taken.
        let watch = self.watch.map(|address| Watch::bind(context, address)).transpose()?;
        let run = match earlier {
            Some(world) => {
                let run = runner::Run::resume(world, site, Options { onto: self.onto, ..options })?;
                if read_document(&self.plan).is_ok_and(|text| digest(&[&text]) != run.plan().policy.digest) {
                    warn("the plan file has changed; the run goes on with the plan that it began with");
                }
                run
            }
            None if !self.onto.is_empty() => {
                return Err(Error::not_found("this plan has no run to resume").hint("leave out --onto"));
            }
            None => {
                let mut plan = Plan::load(&self.plan)?;
                if self.observe {
                    plan.policy.policy.gate.mode = Mode::Observe;
                }
                if self.resume {
                    warn("this plan has no run to resume, so a new one begins");
                }
                runner::Run::prepare(plan, file, world, site, options)?
            }
        };
        run.plan().warnings.iter().for_each(warn);
        let watching = watch.map(|watch| watch.start(run.world())).transpose()?;
        let result = supervise(run, screen)?;
        screen.answer(&result, |screen, result| summary(screen, result, self.out.as_deref()));
        watching.into_iter().for_each(|watching| watching.linger(screen));
        Ok(if result.outcome == RunOutcome::Complete { Exit::Clean } else { Exit::Refused })
    }
}

pub fn options(out: Option<PathBuf>) -> Result<Options> {
    let executable = std::env::current_exe().map_err(|cause| Error::system("find this program", cause))?;
    Ok(Options { out, executable, onto: Vec::new() })
}

/// Narrates the run until it ends, by itself or by Ctrl-C.
pub fn supervise(run: runner::Run, screen: &mut Screen) -> Result<Summary> {
    let width = run.plan().nodes.iter().map(|node| node.name.as_str().chars().count()).max().unwrap_or(0);
    let interrupter = run.interrupter();
    super::on_interrupt(move || interrupter.interrupt())?;
    let mut stderr = Screen::stderr();
    let mut narrator = Narrator::new(if screen.is_json { &mut stderr } else { screen }, width);
    run.execute(&mut |progress| narrator.tell(progress))
}
