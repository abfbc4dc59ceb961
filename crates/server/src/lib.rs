//! The service over HTTP, and its client. Internal to sameworld. Nothing here runs unless it is called.

mod access;
mod body;
mod client;
mod events;
mod front;
mod journal;
pub mod limits;
mod listen;
mod metrics;
mod openapi;
mod operations;
mod peer;
mod problem;
mod routes;

use std::sync::Arc;

use sameworld_core::names::Name;
use sameworld_core::{Error, Result};
use sameworld_service::{Call, Caller, Hub, Reply};
use tokio::sync::{Semaphore, oneshot, watch};

pub use axum::Router;
pub use body::BodyReader;
pub use client::{Client, http_agent};
pub use front::Routine;
pub use listen::{Options, Server, Stop};
pub use problem::Problem;
pub use routes::query;

const AGENT_HEADER: &str = "sameworld-agent";
const WORLDS: &str = "/v1/worlds";

/// What every request shares.
struct App {
    hub: Arc<Hub>,
    access: access::Access,
    peers: peer::Peers,
    metrics: metrics::Metrics,
    journal: journal::Journal,
    /// A permit for each byte of the bodies that are being read or decided.
    body_bytes: Semaphore,
    streams: Arc<Semaphore>,
    /// Told when this server has recorded something.
    recorded: watch::Sender<()>,
    stop: Stop,
}

/// [`Hub::call`] for a task.
pub async fn ask(hub: &Hub, world: Name, caller: Caller, call: Box<dyn Call>) -> Result<Reply> {
    ask_holding(hub, world, caller, call, ()).await
}

/// Keeps `held` until the operation ends, which it does also if its caller hangs up.
async fn ask_holding(
    hub: &Hub,
    world: Name,
    caller: Caller,
    call: Box<dyn Call>,
    held: impl Send + 'static,
) -> Result<Reply> {
    let (sender, receiver) = oneshot::channel();
    hub.submit(world, caller, call, move |reply| {
        drop(held);
        drop(sender.send(reply));
    });
    receiver.await.unwrap_or_else(|_| Err(Hub::lost()))
}

/// For an answer that involves no files.
pub async fn in_time<T>(answer: impl Future<Output = T>) -> Result<T> {
    tokio::time::timeout(limits::ANSWER, answer).await.map_err(|_| {
        Error::store("the store did not answer in time")
            .hint("it may yet be done; a retry with the same id is safe")
    })
}
