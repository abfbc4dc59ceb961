//! `serve`.

use clap::Args;
use sameworld_core::Result;

use sameworld_engine::policy::load;
use sameworld_server::{Options, Server};
use sameworld_service::Hub;
use serde::Serialize;

use super::on_interrupt;
use crate::Exit;
use crate::context::Context;
use crate::screen::{Screen, warn};
use crate::show::event::summary;

#[derive(Args)]
#[command(after_help = "\
Examples:
  sameworld serve
  sameworld get beam.length --agent cost --store http://127.0.0.1:7463
  sameworld serve --listen 0.0.0.0:7463      # after `sameworld token create`")]
pub struct Serve {
    /// Port 0 picks a free one. Any address but loopback needs tokens
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:7463")]
    listen: String,
    /// Also answer for this name, as behind a reverse proxy; it needs tokens
    #[arg(long, value_name = "NAME")]
    allow_host: Vec<String>,
    /// How many operations may wait; one token may have half of them
    #[arg(long, value_name = "N", default_value_t = Hub::MOST_WAITING as u16, value_parser = clap::value_parser!(u16).range(1..))]
    queue: u16,
    /// Log only the requests that fail
    #[arg(long)]
    quiet: bool,
}

#[derive(Serialize)]
struct Listening<'a> {
    url: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    token: Option<&'a str>,
}

impl Serve {
    pub fn run(self, context: &Context, screen: &mut Screen) -> Result<Exit> {
        let adoption = context.site.policy_file.as_deref().map(load).transpose()?;
        let (agent, mut world) = (context.viewer()?.agent, context.site.open(context.world_name()?)?);
        let mut hub = Hub::start(context.site.clone(), &context.folder)?;
        hub.most_waiting = self.queue.into();
        let mut routes = sameworld_dashboard::routes(summary);
        routes.push(sameworld_mcp::server::route());
        let options = Options {
            address: self.listen,
            hosts: self.allow_host,
            is_quiet: self.quiet,
            is_silent: false,
            routes,
        };
        let server = Server::bind(hub, world.tokens()?, options)?;
        if let Some((file, adoption)) =
            context.site.policy_file.as_deref().zip(adoption).filter(|_| agent.is_person())
        {
            world.adopt_at_start(file, adoption)?.warning().into_iter().for_each(warn);
        }
        drop(world);
        let stop = server.stopper();
        on_interrupt(move || {
            // A second signal does not wait. All that was acknowledged is stored.
            if stop.ask() {
                std::process::exit(Exit::Undecided as i32);
            }
        })?;
        screen.answer(&Listening { url: server.url(), token: server.token() }, |screen, listening| {
            screen.line(&listening.url);
            listening.token.iter().for_each(|token| screen.line(format!("export SAMEWORLD_TOKEN={token}")));
        });
        screen.flush();
        server.run().map(|()| Exit::Clean)
    }
}
