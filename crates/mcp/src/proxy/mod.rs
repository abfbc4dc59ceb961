//! Stands between a client on stdio and any MCP server. It steps in on calls of tools and reads of resources.

mod gate;
mod reads;
mod remote;
mod turn;
mod unfinished;
mod upstream;
mod wire;

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::atomic::AtomicU64;
use std::sync::mpsc::{self, Sender};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use sameworld_core::names::{AgentId, Key, Name};
use sameworld_core::policy::Policy;
use sameworld_core::state::views::Viewer;
use sameworld_core::text::suggest;
use sameworld_core::{Error, Result};
use sameworld_engine::tools::{Answer, Call};
use sameworld_engine::{Site, World};

use crate::message::{INVALID_REQUEST, Object, PARSE_ERROR, messages};
use crate::stdio::{self, Calls, to_client};
use crate::{limits, locked};
use gate::GatedCall;
use unfinished::Unfinished;
pub use upstream::Target;
use upstream::Upstream;

/// Whom a proxy acts for, and where.
pub struct Options {
    pub site: Site,
    /// Proxies that give a server the same name take it to be the same server.
    pub server: Name,
    /// Whether a person chose that name.
    pub is_server_named: bool,
    pub viewer: Viewer,
    /// Whether a call may name another agent.
    pub is_agent_fixed: bool,
}

/// The gate in front of one MCP server, for one client.
pub struct Proxy {
    options: Options,
    world: Mutex<World>,
    /// The last that was read, for when the store fails.
    policy: Mutex<Policy>,
    upstream: Upstream,
    /// The reads made here whose keys do not spell them out.
    long_reads: Mutex<BTreeMap<Key, Call>>,
    /// Reads whose answers the agent has and the store has not, oldest first. No write runs before it has them.
    unrecorded: Mutex<VecDeque<(Viewer, Call, Answer)>>,
    warned: Mutex<BTreeSet<String>>,
    unfinished: Unfinished,
    finished_writes: AtomicU64,
    calls: Calls,
    end: Sender<End>,
}

enum End {
    OfClient,
    OfServer,
    Signal,
}

impl Proxy {
    /// Runs until the client or the server ends. `on_start` gets a way to stop it. Returns whether all ended well.
    pub fn run(
        mut world: World,
        options: Options,
        target: Target,
        on_start: impl FnOnce(Box<dyn FnMut() + Send>) -> Result<()>,
    ) -> Result<bool> {
        let (end, ended) = mpsc::channel();
        let (by_signal, by_server) = (end.clone(), end.clone());
        on_start(Box::new(move || drop(by_signal.send(End::Signal))))?;
        let proxy = Arc::new(Self {
            options,
            policy: Mutex::new(world.policy_in_force()?),
            world: Mutex::new(world),
            upstream: Upstream::start(target, move || drop(by_server.send(End::OfServer)))?,
            long_reads: Mutex::default(),
            unrecorded: Mutex::default(),
            warned: Mutex::default(),
            unfinished: Unfinished::default(),
            finished_writes: AtomicU64::new(0),
            calls: Calls::default(),
            end,
        });
        let reader = Arc::clone(&proxy);
        std::thread::spawn(move || {
            stdio::each_message(|text| messages(text).into_iter().for_each(|text| reader.take(text)));
            reader.calls.wait(limits::CLOSING);
            reader.end.send(End::OfClient)
        });
        let grace = match ended.recv() {
            Ok(End::Signal) => Duration::from_secs(1),
            _ => limits::CLOSING,
        };
        // A name that was made for this process ends with it.
        let leave = || match proxy.options.is_agent_fixed {
            true => Ok(()),
            false => proxy.with_world(|world| world.dismiss(&proxy.options.viewer.agent)),
        };
        // First now, because a client kills a proxy whose server is slow to exit.
        if proxy.calls.are_over() {
            leave().unwrap_or_else(stdio::warn);
        }
        let has_ended_well = proxy.upstream.close(grace);
        proxy.calls.wait(grace);
        leave().map(|()| has_ended_well)
    }

    fn take(self: &Arc<Self>, text: &str) {
        // What cannot be read here might still be a call to a more lenient server.
        let Some(message) = Object::parse(text) else {
            return to_client(Object::default().fail(PARSE_ERROR, "a message is a JSON object"));
        };
        let (method, call) = (message.text("method").unwrap_or_default(), wire::call_in(&message));
        let task = message.object("params").text("taskId").filter(|task| self.unfinished.has_task(task));
        match method.as_str() {
            "notifications/cancelled" => {
                let id = message.object("params").id("requestId").unwrap_or_default();
                // First, so that the server hears of it before the reads that follow a write.
                self.upstream.send(text);
                return drop(self.upstream.inbox.stop_waiting(&id));
            }
            "tools/list" => self.upstream.forget_tools(),
            _ => {}
        }
        if call.is_none() && task.is_none() {
            return self.upstream.send(text);
        }
        if message.raw("id").is_none() {
            return to_client(message.fail(INVALID_REQUEST, "a call needs an `id`"));
        }
        let (proxy, request, text) = (Arc::clone(self), message.clone(), text.to_owned());
        let response = self.upstream.inbox.expect(&request);
        let serve = move || {
            let forward = || {
                if !proxy.upstream.inbox.is_cancelled(&request) {
                    proxy.upstream.send(&text);
                }
                response.recv().ok()
            };
            let reply = match call {
                Some(call) => GatedCall::serve(&proxy, &request, call, &forward),
                None => forward().inspect(|response| GatedCall::follow_task(&proxy, &request, response)),
            };
            proxy.upstream.inbox.stop_waiting(&request.id("id").unwrap_or_default());
            reply.into_iter().for_each(to_client);
        };
        if let Err(refusal) = self.calls.start(&message, serve) {
            self.upstream.inbox.stop_waiting(&message.id("id").unwrap_or_default());
            to_client(refusal);
        }
    }

    /// A connection is not an agent: each call may say whose it is.
    fn viewer_of(&self, request: &Object) -> Result<Viewer> {
        let meta = request.object("params").object("_meta");
        let known = ["sameworld/agent", "sameworld/view"];
        let is_slip = |name: &&String| name.starts_with("sameworld") && !known.contains(&name.as_str());
        if let Some(name) = meta.0.keys().find(is_slip) {
            return Err(
                Error::input(format!("`_meta` has the unknown key `{name}`")).hint(suggest(name, known))
            );
        }
        let view = meta.text("sameworld/view").map(|view| view.parse()).transpose()?.or(self
            .options
            .viewer
            .view
            .clone());
        let own = &self.options.viewer.agent;
        match meta.text("sameworld/agent").map(|name| name.parse::<AgentId>()).transpose()? {
            Some(other) if self.options.is_agent_fixed && other.family() != own.family() => {
                Err(Error::not_permitted(format!("this proxy acts for {own}, not for {other}")))
            }
            agent => Ok(Viewer { agent: agent.unwrap_or(own.clone()), view }),
        }
    }

    fn with_world<T>(&self, work: impl FnOnce(&mut World) -> Result<T>) -> Result<T> {
        work(&mut locked(&self.world))
    }
}
