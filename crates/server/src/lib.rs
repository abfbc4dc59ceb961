//! The service over HTTP, and its client. Internal to sameworld. Nothing here runs unless it is called.

mod access;

mod client;
mod events;
mod front;
mod journal;
pub mod limits;
mod listen;
mod metrics;
mod openapi;

mod peer;
mod problem;
mod request;
mod routes;

use std::sync::Arc;

use sameworld_core::{Error, Result};
use sameworld_engine::World;
use sameworld_service::Hub;
use tokio::sync::{Semaphore, oneshot, watch};

pub use client::{Client, http_agent};
pub use front::Routine;
pub use listen::{Options, Server, Stop};
pub use problem::Problem;
pub use request::Request;
pub use routes::{Answer, Response, Route, json_response, response};

const AGENT_HEADER: &str = "sameworld-agent";
const WORLDS: &str = "/v1/worlds";

/// What every request shares.
struct App {
    hub: Arc<Hub>,
    routes: Vec<Route>,
    access: access::Access,
    peers: peer::Peers,
    metrics: metrics::Metrics,
    journal: journal::Journal,
    /// A permit for each byte of the bodies that are being read or decided.
    body_bytes: Arc<Semaphore>,
    streams: Arc<Semaphore>,
    /// Told when this server has recorded something.
    recorded: watch::Sender<()>,
    stop: Stop,
}

/// [`Hub::look`] for a task.
async fn look<T: Send + 'static>(hub: &Hub, look: fn(&mut World) -> Result<T>) -> Result<T> {
    let (sender, receiver) = oneshot::channel();
    hub.look(look, move |found| drop(sender.send(found)));
    receiver.await.map_err(|_| Hub::lost())?
}

/// For an answer that involves no files.
pub async fn in_time<T>(answer: impl Future<Output = T>) -> Result<T> {
    tokio::time::timeout(limits::ANSWER, answer).await.map_err(|_| {
        Error::store("the store did not answer in time")
            .hint("it may yet be done; a retry with the same id is safe")
    })
}
