//! A world's log as server-sent events. An event's id is its number, so a client resumes with no gap and no repeat.

use std::sync::Arc;
use std::time::Instant;

use futures_util::StreamExt;
use http::HeaderValue;
use http_body_util::{BodyExt, StreamBody};
use hyper::body::{Bytes, Frame};
use sameworld_core::names::Name;
use sameworld_core::{Error, ErrorCode, Result};
use sameworld_service::Request as _;
use sameworld_service::operations::history::{Events, Log};
use serde::Deserialize;
use tokio::sync::{OwnedSemaphorePermit, watch};
use tokio::time::{sleep, timeout};

use crate::access::Slot;
use crate::request::ask;
use crate::routes::{Answer, response};
use crate::{Problem, Request, limits};

pub const MEDIA_TYPE: &str = "text/event-stream";

struct Follower {
    /// Its token is checked again for each page, so that a revoked token's stream ends.
    request: Request,
    world: Name,
    after: u64,
    recorded: watch::Receiver<()>,
    _places: (OwnedSemaphorePermit, Option<Slot>),
}

pub(crate) async fn stream(request: Request) -> Answer {
    let Request { app, identity, .. } = &request;
    let (world, after) = (request.world()?, start(&request)?);
    identity.caller.admit(&world, Log::DESCRIPTION)?;
    let full = |_| Problem::overloaded(format!("{} streams are open already", limits::STREAMS));
    let share = app.access.take_slot(identity, "streams", limits::STREAMS / 2)?;
    let _places = (Arc::clone(&app.streams).try_acquire_owned().map_err(full)?, share);
    let follower = Follower { recorded: app.recorded.subscribe(), request, world, after, _places };
    let pages = futures_util::stream::unfold(Some(follower), async |follower| {
        let mut follower = follower?;
        Some(match follower.next().await.transpose()? {
            Ok(text) => (text, Some(follower)),
            Err(error) => (format!("event: problem\ndata: {}\n\n", Problem::from(error).to_json()), None),
        })
    });
    let text = futures_util::stream::iter(["retry: 1000\n\n".to_owned()]).chain(pages);
    let body = StreamBody::new(text.map(|text| Ok(Frame::data(Bytes::from(text)))));
    let mut response = response(MEDIA_TYPE, "").map(|_| body.boxed_unsync());
    response.headers_mut().insert("x-accel-buffering", HeaderValue::from_static("no"));
    Ok(response)
}

/// The header wins, since a browser that reconnects repeats its first URL.
fn start(request: &Request) -> Result<u64> {
    let mut given = None;
    for (name, value) in request.query()? {
        if name != "after" {
            return Err(
                Error::input(format!("unknown parameter `{name}`")).hint("a stream takes only `after`")
            );
        }
        given = Some(value);
    }
    let resumed = request
        .head
        .headers
        .get("last-event-id")
        .map(|id| String::from_utf8_lossy(id.as_bytes()).into_owned());
    resumed.or(given).map_or(Ok(0), |text| {
        text.parse().map_err(|_| Error::input("`after` and Last-Event-ID are the number of an event"))
    })
}

impl Follower {
    /// The next events, or a comment after a long silence. `None` when the server stops.
    async fn next(&mut self) -> Result<Option<String>> {
        let start = Instant::now();
        while !self.request.app.stop.is_asked() {
            self.recorded.mark_unchanged();
            match self.page().await {
                // The world may be yet to begin, and a full queue empties.
                Err(error) if matches!(error.code, ErrorCode::NotFound | ErrorCode::Overloaded) => {}
                Ok(text) if text.is_empty() => {}
                outcome => return outcome.map(Some),
            }
            if start.elapsed() > limits::STREAM_HEARTBEAT {
                return Ok(Some(":\n\n".to_owned()));
            }
            sleep(limits::STREAM_PAUSE).await;
            let _ = timeout(limits::STREAM_POLL, self.recorded.changed()).await;
        }
        Ok(None)
    }

    async fn page(&mut self) -> Result<String> {
        #[derive(Deserialize)]
        struct Numbered {
            seq: u64,
        }
        let Request { app, peer, head, .. } = &self.request;
        let identity = app.access.identify(&app.hub, *peer, &head.headers).await?;
        let reply =
            ask(&app.hub, self.world.clone(), identity, Box::new(Log::after(self.after)), None).await?;
        let unreadable = |cause| Error::system("read the log", cause);
        let mut text = String::new();
        for event in serde_json::from_str::<Events>(&reply.json).map_err(unreadable)?.events {
            self.after = serde_json::from_str::<Numbered>(event.get()).map_err(unreadable)?.seq;
            text += &format!("id: {}\ndata: {event}\n\n", self.after);
        }
        Ok(text)
    }
}
