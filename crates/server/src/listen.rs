//! The socket, its connections, and draining them.

use std::convert::Infallible;
use std::io::ErrorKind;
use std::net::{SocketAddr, TcpListener, ToSocketAddrs};
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::{Either, select};
use http::HeaderValue;
use http::header::CONNECTION;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use sameworld_core::{Error, Result};
use sameworld_engine::tokens::Tokens;
use sameworld_service::Hub;
use serde_json::json;
use tokio::net::TcpStream;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, watch};
use tokio::time::{sleep, timeout};

use crate::access::Access;
use crate::front::attend;
use crate::journal::Journal;
use crate::peer::{Peer, Peers};
use crate::{App, Problem, Route, limits, routes};

const AFTER_FAILED_ACCEPT: Duration = Duration::from_millis(100);
/// For a connection past the limit, which is only told so, and for the silence of one that was refused.
const REFUSAL: Duration = Duration::from_secs(1);

pub struct Options {
    /// `HOST:PORT`, or a port of the loopback address.
    pub address: String,
    /// Other names that it answers for.
    pub hosts: Vec<String>,
    /// Log only the requests that fail.
    pub is_quiet: bool,
    /// Log nothing, for a server whose terminal is another command's.
    pub is_silent: bool,
    /// Beside its own, and behind the same checks.
    pub routes: Vec<Route>,
}

/// Asks a server to drain and end.
#[derive(Clone, Default)]
pub struct Stop(watch::Sender<bool>);

impl Stop {
    /// Returns whether that was asked before.
    pub fn ask(&self) -> bool {
        self.0.send_replace(true)
    }

    pub(crate) fn is_asked(&self) -> bool {
        *self.0.borrow()
    }

    async fn asked(&self) {
        let _ = self.0.subscribe().wait_for(|is_asked| *is_asked).await;
    }
}

pub struct Server {
    listener: TcpListener,
    address: SocketAddr,
    app: Arc<App>,
}

fn resolve(address: &str) -> Result<SocketAddr> {
    let whole = if address.parse::<u16>().is_ok() { &format!("127.0.0.1:{address}") } else { address };
    whole.to_socket_addrs().ok().and_then(|mut all| all.next()).ok_or_else(|| {
        Error::input(format!("`{address}` is no address to listen on"))
            .hint("write HOST:PORT or PORT; port 0 picks a free one")
    })
}

/// Under the usual limit of 1,024 files, connections would leave none for the store.
fn make_room_for_connections() {
    let (Rlimit { current, maximum }, wanted) = (getrlimit(Resource::Nofile), 2 * limits::CONNECTIONS as u64);
    if current.is_some_and(|current| current < wanted) {
        let current = Some(maximum.map_or(wanted, |maximum| maximum.min(wanted)));
        let _ = setrlimit(Resource::Nofile, Rlimit { current, maximum });
    }
}

impl Server {
    /// `tokens` are those of the hub's store.
    pub fn bind(hub: Hub, tokens: Tokens, options: Options) -> Result<Self> {
        let address = resolve(&options.address)?;
        if let Some(host) =
            options.hosts.iter().find(|host| host.is_empty() || host.contains(['/', ':', '*']))
        {
            return Err(Error::input(format!("`{host}` is not a host's name"))
                .hint("write it with no scheme or port"));
        }
        let has_tokens = !tokens.is_empty();
        let mut access = Access::new(address.ip().is_loopback(), options.hosts, tokens);
        if !access.is_private() && !has_tokens {
            let error = Error::not_permitted(
                "a server that other machines can reach needs tokens, and the store has none",
            );
            return Err(error.hint("run `sameworld token create NAME` first"));
        }
        let failed =
            |cause| Error::system(format!("listen on {address}"), cause).hint("choose another with --listen");
        let listener = TcpListener::bind(address).map_err(failed)?;
        listener.set_nonblocking(true).map_err(failed)?;
        make_room_for_connections();
        let address = listener.local_addr().map_err(failed)?;
        let peers = Peers::of(address);
        if !has_tokens && !peers.are_all_known() {
            access.make_own_token()?;
        }
        let needs_token = has_tokens || access.own_token().is_some();
        let app = App {
            hub: Arc::new(hub),
            routes: routes::built_in().into_iter().chain(options.routes).collect(),
            access,
            peers,
            metrics: Default::default(),
            journal: Journal::start(options.is_quiet, options.is_silent),
            body_bytes: Arc::new(Semaphore::new(limits::BODIES_BYTES)),
            streams: Arc::new(Semaphore::new(limits::STREAMS)),
            recorded: Default::default(),
            stop: Stop::default(),
        };
        app.journal.note("info", "listening", &json!({"address": address, "needs_token": needs_token}));
        Ok(Self { address, listener, app: Arc::new(app) })
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// The token that its owner must send, where the system cannot tell who calls.
    pub fn token(&self) -> Option<&str> {
        self.app.access.own_token()
    }

    pub fn stopper(&self) -> Stop {
        self.app.stop.clone()
    }

    /// Serves until it is asked to stop.
    pub fn run(self) -> Result<()> {
        let Self { listener, app, .. } = self;
        let failed = |cause| Error::system("start the server", cause);
        // One thread: it only moves bytes, and the hub's threads decide.
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(failed)?;
        let is_drained = runtime.block_on(async {
            let listener = tokio::net::TcpListener::from_std(listener).map_err(failed)?;
            let places = Arc::new(Semaphore::new(limits::CONNECTIONS));
            select(pin!(app.stop.asked()), pin!(accept(&listener, &app, &places))).await;
            drop(listener);
            app.journal.note("info", "draining", &json!({}));
            Ok::<_, Error>(
                timeout(limits::DRAIN, places.acquire_many(limits::CONNECTIONS as u32)).await.is_ok(),
            )
        })?;
        runtime.shutdown_background();
        app.journal.note(
            if is_drained { "info" } else { "warning" },
            "stopped",
            &json!({"drained": is_drained}),
        );
        app.journal.flush();
        Ok(())
    }
}

async fn accept(listener: &tokio::net::TcpListener, app: &Arc<App>, places: &Arc<Semaphore>) {
    loop {
        let (accepted, app) = (listener.accept().await, Arc::clone(app));
        match (accepted, Arc::clone(places).try_acquire_owned()) {
            (Ok((socket, _)), Ok(place)) => drop(tokio::spawn(converse(socket, app, place))),
            (Ok((mut socket, _)), Err(_)) => {
                tokio::spawn(async move { timeout(REFUSAL, answer_requests(&mut socket, &app, None)).await });
            }
            (Err(cause), _) => {
                app.journal.note("error", "accept", &json!({"error": cause.to_string()}));
                sleep(AFTER_FAILED_ACCEPT).await;
            }
        }
    }
}

async fn converse(mut socket: TcpStream, app: Arc<App>, _place: OwnedSemaphorePermit) {
    let _ = socket.set_nodelay(true);
    #[cfg(target_os = "linux")]
    let _ = socket2::SockRef::from(&socket).set_tcp_user_timeout(Some(limits::STALL));
    let peer = match (socket.peer_addr(), socket.local_addr()) {
        (Ok(caller), Ok(server)) if app.access.is_private() => app.peers.at(caller, server),
        _ => Peer::Stranger,
    };
    if answer_requests(&mut socket, &app, Some(peer)).await {
        let _ = timeout(limits::ARRIVAL, discard_rest(&socket)).await;
    }
}

/// With no `peer`, the connection is past the limit and is only told so. Returns false after a stop, on which the
/// request under way is answered first.
async fn answer_requests(socket: &mut TcpStream, app: &Arc<App>, peer: Option<Peer>) -> bool {
    let service = service_fn(|request| async move {
        if let Some(peer) = peer {
            return Ok::<_, Infallible>(attend(app, peer, request).await);
        }
        let mut refusal =
            Problem::overloaded(format!("{} connections are open already", limits::CONNECTIONS)).response();
        refusal.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
        Ok(refusal)
    });
    let mut protocol = http1::Builder::new();
    protocol.timer(TokioTimer::new()).header_read_timeout(limits::ARRIVAL).max_buf_size(limits::HEAD_BYTES);
    let connection = pin!(protocol.serve_connection(TokioIo::new(socket), service));
    let stop = pin!(app.stop.asked());
    let Either::Right(((), mut connection)) = select(connection, stop).await else { return true };
    connection.as_mut().graceful_shutdown();
    let _ = connection.await;
    false
}

/// A client that is refused in the middle of its body reads why only after it has sent the rest.
async fn discard_rest(socket: &TcpStream) {
    let mut bytes = vec![0; limits::HEAD_BYTES];
    while let Ok(Ok(())) = timeout(REFUSAL, socket.readable()).await {
        match socket.try_read(&mut bytes) {
            Ok(1..) => tokio::task::yield_now().await,
            Err(cause) if cause.kind() == ErrorKind::WouldBlock => {}
            _ => break,
        }
    }
}
