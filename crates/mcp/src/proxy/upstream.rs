//! The server behind the proxy: sends to it, and sorts what comes back.

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::io::BufReader;
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use sameworld_core::collections::Gather;
use sameworld_core::{Error, Result};
use sameworld_engine::tools::{Offer, Offered};

use super::remote::Remote;
use super::wire::{arguments_of, params_with};
use crate::message::{CALL_TOOL, INTERNAL_ERROR, Object, UNKNOWN_METHOD, messages};
use crate::stdio::{self, Dropped, to_client};
use crate::{headers, limits, locked};

pub enum Target {
    Command(OsString, Vec<OsString>),
    Url { url: String, headers: Vec<(String, String)> },
}

/// The error is the cause, in words.
pub type Outcome<T> = std::result::Result<T, String>;

/// Takes the server's messages. Those that nobody here waits for go to the client as they are.
pub struct Inbox {
    /// `None` once the server has ended.
    waiting: Mutex<Option<HashMap<String, Sender<Object>>>>,
    /// What the ids of the proxy's own requests start with.
    own: String,
    tools: Mutex<Option<HashMap<String, Object>>>,
}

impl Inbox {
    pub fn receive(&self, text: &str) {
        for text in messages(text) {
            let message = Object::parse(text).unwrap_or_default();
            match (message.text("method"), message.id("id")) {
                (None, Some(id)) => match self.stop_waiting(&id) {
                    Some(waiter) => drop(waiter.send(message)),
                    None if id.contains(&self.own) => {}
                    None => to_client(text),
                },
                (method, _) => {
                    if method.is_some_and(|method| method == "notifications/tools/list_changed") {
                        *locked(&self.tools) = None;
                    }
                    to_client(text);
                }
            }
        }
    }

    /// A write that waited for ever for its response would keep its turn.
    fn miss(&self, Dropped { cause, envelope }: Dropped) {
        let cause = format!("a line of the server was dropped: {cause}");
        match envelope.raw("id").is_some() && envelope.raw("method").is_none() {
            true => self.receive(&envelope.fail(INTERNAL_ERROR, cause).to_string()),
            false => stdio::warn(cause),
        }
    }

    /// The receiver is cut off if the client cancels the request.
    pub fn expect(&self, request: &Object) -> Receiver<Object> {
        let (sender, receiver) = mpsc::channel();
        match &mut *locked(&self.waiting) {
            Some(waiting) => drop(waiting.insert(request.id("id").unwrap_or_default(), sender)),
            None => drop(sender.send(request.fail(INTERNAL_ERROR, ENDED))),
        }
        receiver
    }

    pub fn stop_waiting(&self, id: &str) -> Option<Sender<Object>> {
        locked(&self.waiting).as_mut()?.remove(id)
    }

    pub fn is_cancelled(&self, request: &Object) -> bool {
        let id = request.id("id").unwrap_or_default();
        locked(&self.waiting).as_ref().is_some_and(|waiting| !waiting.contains_key(&id))
    }

    fn close(&self) {
        for (id, waiter) in locked(&self.waiting).take().into_iter().flatten() {
            let request = Object::parse(&format!("{{\"id\":{id}}}")).unwrap_or_default();
            let _ = waiter.send(request.fail(INTERNAL_ERROR, ENDED));
        }
    }
}

const ENDED: &str = "the server behind the proxy has ended";

enum Link {
    Child { process: Mutex<Child>, input: Mutex<Option<ChildStdin>>, is_drained: Arc<AtomicBool> },
    Remote(Arc<Remote>),
}

pub struct Upstream {
    pub inbox: Arc<Inbox>,
    link: Link,
    requests: AtomicU64,
}

impl Upstream {
    /// Calls `on_end` if the server ends.
    pub fn start(target: Target, on_end: impl FnOnce() + Send + 'static) -> Result<Self> {
        let own = format!("sameworld-{:x}-", fastrand::u64(..));
        let inbox =
            Arc::new(Inbox { waiting: Mutex::new(Some(HashMap::new())), own, tools: Mutex::default() });
        let link = match target {
            Target::Url { url, headers } => {
                Link::Remote(Arc::new(Remote::new(&url, headers, Arc::clone(&inbox))?))
            }
            Target::Command(program, arguments) => {
                let mut process = Command::new(&program)
                    .args(arguments)
                    .stdin(Stdio::piped())
                    .stdout(Stdio::piped())
                    .spawn()
                    .map_err(|cause| Error::system(format!("start {}", program.display()), cause))?;
                let (output, inbox, is_drained) = (process.stdout.take(), Arc::clone(&inbox), Arc::default());
                let drained = Arc::<AtomicBool>::clone(&is_drained);
                std::thread::spawn(move || {
                    if let Some(output) = output {
                        stdio::each_line(BufReader::new(output), |line| match line {
                            Ok("") => {}
                            Ok(text) => inbox.receive(text),
                            Err(dropped) => inbox.miss(dropped),
                        });
                    }
                    inbox.close();
                    drained.store(true, Ordering::SeqCst);
                    on_end();
                });
                Link::Child {
                    input: Mutex::new(process.stdin.take()),
                    process: Mutex::new(process),
                    is_drained,
                }
            }
        };
        Ok(Self { inbox, link, requests: AtomicU64::new(0) })
    }

    pub fn send(&self, text: &str) {
        match &self.link {
            // If the server has ended, the reader of its output says so.
            Link::Child { input, .. } => {
                drop(locked(input).as_mut().map(|input| stdio::write_line(input, text)))
            }
            Link::Remote(remote) => {
                let message = Object::parse(text).unwrap_or_default();
                let (params, mut extra) = (message.object("params"), Vec::new());
                if message.version().is_some()
                    && message.text("method").is_some_and(|method| method == CALL_TOOL)
                    && let Some(tool) = params
                        .text("name")
                        .and_then(|name| self.tool(&name, &protocol_meta(&message)).ok()?)
                {
                    extra = headers::of_arguments(&tool.object("inputSchema"), &params.object("arguments"));
                }
                remote.send(text.to_owned(), message, extra);
            }
        }
    }

    /// A request of the proxy's own. Returns its result.
    pub fn ask(&self, request: Object) -> Outcome<Object> {
        result_of(&self.response_to(request)?)
    }

    fn response_to(&self, request: Object) -> Outcome<Object> {
        let id = format!("{}{}", self.inbox.own, self.requests.fetch_add(1, Ordering::Relaxed));
        let request = request.with("id", id);
        let response = self.inbox.expect(&request);
        self.send(&request.to_string());
        response.recv_timeout(limits::OWN_CALL).map_err(|_| {
            self.inbox.stop_waiting(&request.id("id").unwrap_or_default());
            format!("no answer in {} seconds", limits::OWN_CALL.as_secs())
        })
    }

    /// What the server says of a tool. `None` if its whole list lacks that tool, or it has no list.
    pub fn tool(&self, name: &str, meta: &Object) -> Outcome<Option<Object>> {
        if let Some(tool) = locked(&self.inbox.tools).as_ref().and_then(|tools| tools.get(name)) {
            return Ok(Some(tool.clone()));
        }
        let (mut params, mut tools, mut cursors) = (params_with(meta), HashMap::new(), HashSet::new());
        for _ in 0..limits::TOOL_PAGES {
            let response = self.response_to(Object::request("tools/list", params.clone()))?;
            if response.error_code() == Some(UNKNOWN_METHOD) {
                return Ok(None);
            }
            let page = result_of(&response)?;
            let listed = page.get::<Vec<Object>>("tools").unwrap_or_default();
            tools.extend(listed.into_iter().filter_map(|tool| Some((tool.text("name")?, tool))));
            match page.text("nextCursor") {
                Some(cursor) if cursors.insert(cursor.clone()) => params = params.with("cursor", cursor),
                _ => return Ok(locked(&self.inbox.tools).insert(tools).get(name).cloned()),
            }
        }
        Err(format!("it has more than {} pages", limits::TOOL_PAGES))
    }

    /// All its tools, listed anew if `tool` is not among them. `None` if it gives no list.
    pub fn offer(&self, tool: &str, meta: &Object) -> Option<Offer> {
        self.tool(tool, meta).ok()?;
        let tools = locked(&self.inbox.tools);
        let offered =
            |tool| Offered { arguments: arguments_of(tool), says_it_only_reads: says_it_only_reads(tool) };
        Some(tools.as_ref()?.iter().map(|(name, tool)| (name.clone(), offered(tool))).gather())
    }

    /// The client has asked for the list, and so may learn of changes that no notification announced.
    pub fn forget_tools(&self) {
        *locked(&self.inbox.tools) = None;
    }

    /// Gives the server `grace` to end by itself. Returns whether it ended well.
    pub fn close(&self, grace: Duration) -> bool {
        let (process, is_drained) = match &self.link {
            Link::Remote(remote) => return remote.close(grace),
            Link::Child { process, input, is_drained } => {
                // A write to a server that reads nothing holds this lock.
                drop(input.try_lock().map(|mut input| input.take()));
                (process, is_drained)
            }
        };
        let (mut process, start) = (locked(process), Instant::now());
        while start.elapsed() < grace
            && !(is_drained.load(Ordering::SeqCst) && matches!(process.try_wait(), Ok(Some(_))))
        {
            std::thread::sleep(Duration::from_millis(5));
        }
        let _ = process.kill();
        process.wait().is_ok_and(|status| status.success())
    }
}

pub fn says_it_only_reads(tool: &Object) -> bool {
    tool.object("annotations").get("readOnlyHint") == Some(true)
}

fn result_of(response: &Object) -> Outcome<Object> {
    response.get("result").ok_or_else(|| response.object("error").text("message").unwrap_or_default())
}

/// What the proxy's own requests take over from the client's. A progress token, for one, is not theirs.
pub fn protocol_meta(request: &Object) -> Object {
    let mut meta = request.object("params").object("_meta");
    let own = ["protocolVersion", "clientCapabilities", "clientInfo"];
    meta.0.retain(|name, _| name.strip_prefix(crate::message::META).is_some_and(|name| own.contains(&name)));
    meta
}
