//! `reopen`, `taint` and `extend`, and `blame` for a run.

use std::path::PathBuf;

use clap::{Args, Subcommand};
use sameworld_core::event::Kind;
use sameworld_core::incident::Incident;
use sameworld_core::names::Name;
use sameworld_core::{Error, Result};
use sameworld_engine::{World, read_document};
use sameworld_server::Client;
use sameworld_service::operations::history::{Events, Log};
use sameworld_supervisor::control::{self, Delivery};
use sameworld_supervisor::journal::Journal;
use sameworld_supervisor::machine::Request;
use sameworld_supervisor::runner::Run;
use serde::Serialize;

use super::history::each_event;
use crate::context::{Context, variable};
use crate::screen::Screen;
use crate::{Exit, show};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Steer {
    /// Run a node again, and then whatever its new output makes stale
    #[command(after_help = "\
Examples:
  sameworld reopen baseline --reason 'its script had a bug'
  sameworld reopen train --world run-3")]
    Reopen(Target),
    /// Declare a node's output broken: withdraw all that rests on it, and have it made anew
    #[command(after_help = "Example:\n  sameworld taint protocol --reason 'it scores on the training set'")]
    Taint(Target),
    /// Add the nodes of a file to a run
    #[command(after_help = "Example:\n  sameworld extend more.toml")]
    Extend {
        /// [nodes.NAME] tables, as in a plan; `-` is standard input
        file: PathBuf,
    },
}

#[derive(Args)]
pub struct Target {
    /// A node of the latest run, or of --world
    node: String,
    /// For the record, and for the nodes that run again
    #[arg(long, value_name = "TEXT")]
    reason: Option<String>,
}

#[derive(Serialize)]
struct Asked {
    world: Name,
    /// `staged`, `delivered` or `carried_out`.
    status: &'static str,
    /// The command that runs what is left to do, where no supervisor is at work.
    next: Option<String>,
}

impl Steer {
    pub fn run(self, context: &Context, screen: &mut Screen) -> Result<Exit> {
        let (mut world, journal) = open_run(context)?;
        let plan = journal.machine.plan();
        let read =
            |Target { node, reason }| plan.find(node.trim_start_matches("node:")).map(|node| (node, reason));
        let request = match self {
            Self::Reopen(target) => read(target).map(|(node, reason)| Request::Reopen { node, reason })?,
            Self::Taint(target) => read(target).map(|(node, reason)| Request::Taint { node, reason })?,
            Self::Extend { file } => {
                Request::Extend(plan.read_extension(&file.to_string_lossy(), &read_document(&file)?)?)
            }
        };
        let name = world.name().clone();
        let (status, words) =
            match control::ask(&context.site, &mut world, &journal, &context.viewer()?.agent, &request)? {
                Delivery::Staged => ("staged", "This takes effect when your node lands.".to_owned()),
                Delivery::Live => ("delivered", format!("{name} is running, and sees to it.")),
                Delivery::Unattended(run_control) => {
                    super::run::supervise(
                        Run::attend(world, run_control, &context.site, super::run::options(None)?)?,
                        screen,
                    )?;
                    ("carried_out", "No node has run. To go on:".to_owned())
                }
            };
        let resume = journal.setup.resume_command();
        let asked = Asked { world: name, status, next: (status == "carried_out").then_some(resume) };
        screen.answer(&asked, |screen, asked| {
            screen.line(format!("{words} {}", asked.next.as_deref().unwrap_or_default()).trim_end());
        });
        Ok(Exit::Clean)
    }
}

/// The run that is named, else the latest.
fn run_name(context: &Context) -> Result<Name> {
    if context.flags.world.is_some() || variable("SAMEWORLD_WORLD").is_some() {
        return context.world_name();
    }
    let latest = match context.server()? {
        Some(server) => latest_run_of(&server)?,
        None => control::latest_run(&context.site, None)?,
    };
    latest.ok_or_else(|| Error::not_found("this store holds no run").hint("check the folder and --store"))
}

fn latest_run_of(server: &Client) -> Result<Option<Name>> {
    let mut latest = None;
    for name in server.worlds()? {
        let page = server.ask(&name, None, &Log::after(control::PLAN_EVENT - 1))?;
        let first = page.events.first().map(|event| Events::parse(event)).transpose()?;
        latest =
            latest.max(first.filter(|event| event.body.kind() == Kind::Plan).map(|plan| (plan.time, name)));
    }
    Ok(latest.map(|(_, name)| name))
}

fn open_run(context: &Context) -> Result<(World, Journal)> {
    if context.server()?.is_some() {
        context.site.require_folder("steering a run")?;
    }
    let mut world = context.site.open_without_creating(run_name(context)?)?;
    world.require_used()?;
    Journal::load(&mut world).map(|journal| (world, journal))
}

#[derive(Serialize)]
struct Explained<'a> {
    world: &'a Name,
    incidents: Vec<&'a Incident>,
}

/// The incidents of a run, or those that a node had, caused or was tainted by.
pub fn explain(context: &Context, node: Option<&str>, screen: &mut Screen) -> Result<Exit> {
    let (world, steps) = (run_name(context)?, Log { kind: vec![Kind::Plan, Kind::Step], ..Log::after(0) });
    let Journal { setup, machine, .. } =
        Journal::of_events(&world, |take| each_event(context, &world, steps, |_, event| take(event)))?;
    let mut incidents = machine.incidents();
    if let Some(name) = node {
        machine.plan().find(name)?;
        let subject = format!("node:{name}");
        incidents.retain(|it| {
            it.node.as_str() == name || it.blamed.as_str() == name || it.tainted.contains(&subject)
        });
    }
    screen.answer(&Explained { world: &setup.world, incidents }, |screen, found| {
        for (index, incident) in found.incidents.iter().enumerate() {
            if index > 0 {
                screen.line("");
            }
            show::incident::explain(screen, incident, found.world);
        }
        if found.incidents.is_empty() {
            screen.line(format!("{} has had no incident.", node.unwrap_or(found.world.as_str())));
        }
    });
    Ok(Exit::Clean)
}
