//! `run --watch`: the server of `serve`, beside a run.

use std::sync::mpsc::{self, Receiver};

use sameworld_core::Result;
use sameworld_core::names::Name;

use sameworld_engine::World;
use sameworld_server::{Options, Server};
use sameworld_service::Hub;

use super::on_interrupt;
use crate::context::Context;
use crate::screen::{Screen, warn};
use crate::show::event::summary;

pub struct Watch(Server);

pub struct Watching {
    url: String,
    interrupted: Receiver<()>,
}

impl Watch {
    pub fn bind(context: &Context, address: String) -> Result<Self> {
        context.site.require_folder("a run")?;
        let tokens = context.site.open_without_creating(World::DEFAULT.parse()?)?.tokens()?;
        let hub = Hub::start(context.site.clone(), &context.folder)?;
        let routes = sameworld_dashboard::routes(summary);
        let options = Options { address, hosts: Vec::new(), is_quiet: true, is_silent: true, routes };
        let server = Server::bind(hub, tokens, options).map_err(|mut error| {
            error.hint = error.hint.take().map(|hint| hint.replace("--listen", "--watch=ADDR"));
            error
        });
        server.map(Self)
    }

    pub fn start(self, world: &Name) -> Result<Watching> {
        let (url, (sender, interrupted)) = (format!("{}/#/{world}/run", self.0.url()), mpsc::sync_channel(1));
        on_interrupt(move || sender.try_send(()).unwrap_or_default())?;
        let sign_in = self.0.token().map(|token| format!("sign in there with the token {token}"));
        std::thread::spawn(move || {
            self.0
                .run()
                .unwrap_or_else(|error| warn(format!("the dashboard has stopped: {}", error.message)));
        });
        say(&format!("watch it at {url}"));
        sign_in.iter().for_each(|text| say(text));
        Ok(Watching { url, interrupted })
    }
}

impl Watching {
    /// A run that is over is what one most wants to look at. The Ctrl-C that ended it counts here too.
    pub fn linger(self, screen: &mut Screen) {
        screen.flush();
        if self.interrupted.try_recv().is_err() {
            say(&format!("the dashboard stays at {} until Ctrl-C", self.url));
            let _ = self.interrupted.recv();
        }
    }
}

fn say(text: &str) {
    let mut stderr = Screen::stderr();
    stderr.line(text);
    stderr.flush();
}
