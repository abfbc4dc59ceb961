//! `init`, `uninstall` and `doctor`.

use std::io::{IsTerminal, stdin, stdout};
use std::path::Path;

use clap::{Args, Subcommand};
use sameworld_core::policy::FILE_NAME;
use sameworld_core::{Error, Result};
use sameworld_engine::{policy, require_person};
use sameworld_hosts::Host;
use sameworld_install::{Offer, Plan, doctor};
use serde::Serialize;

use super::parse_all;
use crate::context::{Context, clues};
use crate::screen::Screen;
use crate::{Exit, show};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Setup {
    /// Guard the coding agents in this repository with hooks, and offer a check for its tests
    Init(Init),
    /// Remove the hooks, and restore what was there. The log stays
    #[command(after_help = "Example:\n  sameworld uninstall --dry-run")]
    Uninstall(Consent),
    /// Try the hooks out, and say what keeps them from working
    #[command(after_help = "Example:\n  sameworld doctor")]
    Doctor,
}

#[derive(Args)]
#[command(after_help = "\
Examples:
  sameworld init
  sameworld init --checks
  sameworld init --host claude,codex --observe")]
pub struct Init {
    #[arg(long = "host", value_name = "HOST", value_delimiter = ',')]
    #[arg(help = format!("{} [default: those of the last init, else those in use]", Host::choices()))]
    hosts: Vec<String>,
    /// Refuse nothing, and log what would have been refused
    #[arg(long)]
    observe: bool,
    /// Also write the offered checks into sameworld.toml, if it has none, and put them in force
    #[arg(long)]
    checks: bool,
    /// Only give this worktree what it lacks of the last init; for scripts
    #[arg(long, conflicts_with_all = ["hosts", "observe", "checks", "dry_run"])]
    refresh: bool,
    #[command(flatten)]
    consent: Consent,
}

#[derive(Args)]
pub struct Consent {
    /// Show the changes, and make none
    #[arg(long)]
    dry_run: bool,
    /// Do not ask first; without a terminal, nothing is asked anyway
    #[arg(long, short)]
    yes: bool,
}

#[derive(Serialize)]
pub struct Outcome {
    pub applied: bool,
    #[serde(flatten)]
    pub plan: Plan,
}

#[derive(Serialize)]
pub struct Installed {
    #[serde(flatten)]
    pub outcome: Outcome,
    pub observe: bool,
    /// The file that is adopted; null when there is none.
    pub policy: Option<String>,
    /// Null when the policy has checks already.
    pub offer: Option<Offer>,
    /// Whether the offer was asked to go into the policy file.
    #[serde(skip)]
    pub takes_offer: bool,
}

impl Setup {
    pub fn run(self, context: &Context, screen: &mut Screen) -> Result<Exit> {
        match self {
            Self::Init(init) if init.refresh => {
                let outcome = Outcome { applied: true, plan: sameworld_install::refresh(&context.folder)? };
                screen.answer(&outcome, |screen, outcome| show::setup::plan(screen, &outcome.plan));
                Ok(Exit::Clean)
            }
            Self::Init(init) => init.run(context, screen),
            Self::Uninstall(consent) => {
                match context.viewer() {
                    // A broken store must not keep a person from leaving.
                    Err(_) if context.flags.agent.is_none() && clues()?.is_empty() => {}
                    viewer => require_person(&viewer?.agent, "uninstall")?,
                }
                let uninstall = sameworld_install::Uninstall::new(&context.folder)?;
                let outcome = consent.obtain(screen, uninstall.plan()?, || uninstall.apply())?;
                screen.answer(&outcome, |screen, outcome| {
                    show::setup::uninstalled(screen, outcome, &context.site)
                });
                Ok(consent.exit(&outcome))
            }
            Self::Doctor => {
                let diagnosis = doctor::examine(&context.folder, &context.site, context.world_name()?)?;
                screen.answer(&diagnosis, show::setup::diagnosis);
                Ok(if diagnosis.ok { Exit::Clean } else { Exit::Refused })
            }
        }
    }
}

impl Init {
    fn run(self, context: &Context, screen: &mut Screen) -> Result<Exit> {
        let person = context.viewer()?.agent;
        require_person(&person, "init")?;
        if context.flags.store.is_some() || context.flags.world.is_some() {
            return Err(Error::input("the hooks would not know of --store or --world")
                .hint("set SAMEWORLD_STORE or SAMEWORLD_WORLD, here and for the agents"));
        }
        let hosts = parse_all(&self.hosts).map_err(|error| error.about("--host"))?;
        // Checks serve `land` too, so they need no coding agent.
        let init = match sameworld_install::Init::new(&context.folder, hosts)? {
            None if !self.checks => {
                let offer =
                    Offer::find(&context.folder, None).ok().filter(|_| context.site.policy_file.is_none());
                return Err(sameworld_install::Init::no_host(offer.filter(Offer::can_be_taken).as_ref()));
            }
            init => init,
        };
        let in_sight = context.site.policy_file.as_deref();
        if in_sight.is_none() {
            policy::require_no_misnamed_policy(&context.folder)?;
        }
        let mut adoption = in_sight.map(policy::load).transpose()?;
        let lacks_checks = adoption.as_ref().is_none_or(|it| it.policy.checks.is_empty());
        let offer = match lacks_checks.then(|| Offer::find(&context.folder, in_sight)).transpose() {
            // A bare repository gets its hooks all the same.
            Err(_) if !self.checks => None,
            offer => offer?,
        };
        let taken = offer.as_ref().filter(|_| self.checks);
        let file = taken.map(Offer::policy_file).or(in_sight.map(Path::to_owned));
        let mut policy = file.as_ref().map(|_| FILE_NAME.to_owned());
        let hooks = init.as_ref().map(|init| init.plan()).transpose()?;
        let plan = Plan::joined(taken.map(Offer::plan).transpose()?, hooks);
        let outcome = self.consent.obtain(screen, plan, || {
            let mut world = context.site.open(context.world_name()?)?;
            let written = taken.map(Offer::apply).transpose()?;
            if written.is_some() {
                adoption = file.as_deref().map(policy::load).transpose()?;
            }
            if let Some((file, adoption)) = file.as_deref().zip(adoption)
                && let Some(warning) = world.adopt_at_start(file, adoption)?.warning()
            {
                crate::screen::warn(warning);
                policy = None;
            }
            sameworld_workspace::set_observing(&mut world, &person, self.observe)?;
            Ok(Plan::joined(written, init.map(|init| init.apply()).transpose()?))
        })?;
        let installed = Installed { outcome, observe: self.observe, policy, offer, takes_offer: self.checks };
        screen.answer(&installed, show::setup::installed);
        Ok(self.consent.exit(&installed.outcome))
    }
}

impl Consent {
    /// Shows `plan`, and runs `apply` if it may.
    fn obtain(
        &self,
        screen: &mut Screen,
        plan: Plan,
        apply: impl FnOnce() -> Result<Plan>,
    ) -> Result<Outcome> {
        if !screen.is_json {
            show::setup::plan(screen, &plan);
            screen.flush();
        }
        let can_ask = !screen.is_json && stdin().is_terminal() && stdout().is_terminal();
        let must_ask = can_ask && !self.yes && !plan.changes.is_empty();
        match self.dry_run || (must_ask && !screen.confirm("Make these changes?", true)) {
            true => Ok(Outcome { applied: false, plan }),
            false => Ok(Outcome { applied: true, plan: apply()? }),
        }
    }

    fn exit(&self, outcome: &Outcome) -> Exit {
        if outcome.applied || self.dry_run { Exit::Clean } else { Exit::Refused }
    }
}
