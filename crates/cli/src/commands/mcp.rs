//! `mcp` and `proxy`. Standard output belongs to the protocol.

use std::ffi::OsString;
use std::sync::Arc;

use clap::Args;
use sameworld_core::names::Name;
use sameworld_core::policy::{Counted, Policy};
use sameworld_core::state::views::Viewer;
use sameworld_core::text::short_digest;
use sameworld_core::{Error, Result};
use sameworld_engine::tools::READ_RESOURCE;
use sameworld_engine::{Location, Url, World};
use sameworld_mcp::proxy::{self, Options, Target};
use sameworld_mcp::server::Endpoint;
use sameworld_service::{Caller, Hub};

use super::on_interrupt;
use crate::Exit;
use crate::context::{Context, parse_flag, variable};
use crate::screen::warn;

/// How the name of a server starts that was given none.
const UNNAMED: &str = "server-";

/// An agent's client starts these commands, so they adopt a first policy and never a later one.
fn open(context: &Context, instead: &str) -> Result<(World, Viewer)> {
    match &context.site.location {
        Location::Server(url) => {
            Err(Error::input(format!("this command cannot work through the server {url}")).hint(instead))
        }
        _ => context.open(),
    }
}

pub fn serve(context: &Context) -> Result<Exit> {
    let (world, viewer) = open(context, "give the client that URL with /mcp after it")?;
    if viewer.view.is_some() {
        return Err(Error::input("`mcp` takes no --view").hint("each call of a tool can name a `view`"));
    }
    let hub = Arc::new(Hub::start(context.site.clone(), &context.folder)?);
    Endpoint { hub, world: world.name().clone(), caller: Caller::trusted(Some(viewer.agent)) }.serve_stdio();
    Ok(Exit::Clean)
}

/// What the policy says of `SERVER/TOOL` could not hold for a server with no name.
fn require_no_named_server(policy: &Policy) -> Result<()> {
    let counted = policy.budgets.values().flat_map(|budget| &budget.counts).map(Counted::as_str);
    let names = counted.chain(policy.tools.iter().map(|table| table.name.as_str()));
    let mut servers = names.filter(|name| *name != READ_RESOURCE).filter_map(|name| name.split_once('/'));
    match servers.find(|(server, _)| server.parse::<Name>().is_ok() && !server.starts_with(UNNAMED)) {
        Some((server, tool)) => {
            Err(Error::input(format!("the policy names {server}/{tool}, and this server has no name"))
                .hint(format!("add `--name {server}`, or another name if it is another server")))
        }
        None => Ok(()),
    }
}

#[derive(Args)]
#[command(after_help = "\
Examples:
  sameworld proxy --name shop --agent buyer -- python3 shop_server.py
  sameworld proxy --name shop https://shop.example/mcp --header-from Authorization=SHOP_AUTHORIZATION")]
pub struct Proxy {
    /// A server over streamable HTTP
    #[arg(required_unless_present = "command", conflicts_with = "command")]
    url: Option<String>,
    /// The server's name, the same for all its proxies [default: made from the command or the URL]
    #[arg(long)]
    name: Option<String>,
    /// Send the value of an environment variable as a header
    #[arg(long, value_name = "HEADER=VARIABLE", conflicts_with = "command")]
    header_from: Vec<String>,
    /// A server on stdio
    #[arg(last = true)]
    command: Vec<OsString>,
}

impl Proxy {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let server = parse_flag(self.name.as_deref(), "--name")?.map_or_else(|| self.usual_name(), Ok)?;
        let mut headers = Vec::new();
        for pair in &self.header_from {
            // The argument is not repeated, in case somebody has put the secret itself there.
            let header = pair.split_once('=').and_then(|(name, source)| Some((name, variable(source)?)));
            let (name, value) = header.ok_or_else(|| {
                Error::input("--header-from takes HEADER=VARIABLE, and that variable must be set")
            })?;
            headers.push((name.to_owned(), value.to_string_lossy().trim().to_owned()));
        }
        let target = match self.command.split_first() {
            Some((program, arguments)) => Target::Command(program.clone(), arguments.to_vec()),
            None => Target::Url { url: self.url.unwrap_or_default(), headers },
        };
        let (mut world, mut viewer) = open(context, "name a folder or a postgres:// URL with --store")?;
        // The client chooses the folder, and it is often not the project's.
        if world.policy()?.is_none() {
            let folder = context.folder.display();
            warn(format!(
                "no policy is in force; if there should be one, {folder} is the wrong folder: name it with -C"
            ));
        }
        if self.name.is_none() {
            require_no_named_server(&world.policy_in_force()?)?;
        }
        let is_agent_fixed = !viewer.agent.is_person();
        if !is_agent_fixed {
            let start = format!("{} {:?}", std::process::id(), std::time::SystemTime::now());
            viewer.agent = format!("mcp/{}", short_digest(&[&start])).parse()?;
        }
        let (site, is_server_named) = (context.site.clone(), self.name.is_some());
        let options = Options { site, server, is_server_named, viewer, is_agent_fixed };
        let has_ended_well = proxy::Proxy::run(world, options, target, on_interrupt)?;
        Ok(if has_ended_well { Exit::Clean } else { Exit::Undecided })
    }

    /// A digest, because arguments and URLs can hold secrets.
    fn usual_name(&self) -> Result<Name> {
        let words: Vec<_> = self.command.iter().map(|word| word.to_string_lossy()).collect();
        let identity = self.url.as_ref().map_or(words.join(" "), |url| Url::new(url).to_string());
        format!("{UNNAMED}{}", short_digest(&[&identity])).parse()
    }
}
