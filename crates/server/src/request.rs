//! A request whose caller is known, and its body within the server's limits.

use std::sync::Arc;

use http::StatusCode;
use http::request::Parts;
use http_body_util::BodyExt;
use hyper::body::{Body, Incoming};
use percent_encoding::percent_decode_str;
use sameworld_core::names::Name;
use sameworld_core::{Error, ErrorCode, Result};
use sameworld_engine::World;
use sameworld_service::{Call, Hub, Reply};
use tokio::sync::{OwnedSemaphorePermit, oneshot};

use crate::access::{Identity, Slot};
use crate::peer::Peer;
use crate::{App, Problem, limits, look};

/// A request that has passed the checks of site and token. It holds one of its token's places until it is dropped.
pub struct Request {
    pub head: Parts,
    pub identity: Identity,
    pub(crate) body: Incoming,
    pub(crate) app: Arc<App>,
    pub(crate) peer: Peer,
    pub(crate) slot: Option<Slot>,
}

/// A body's share of the room that all large bodies have.
type Room = Option<OwnedSemaphorePermit>;

impl Request {
    pub fn hub(&self) -> &Arc<Hub> {
        &self.app.hub
    }

    /// The worlds that the caller may know of.
    pub async fn worlds(&self) -> Result<Vec<Name>> {
        let mut worlds = look(self.hub(), World::worlds).await?;
        worlds.retain(|world| self.identity.caller.may_see(world));
        Ok(worlds)
    }

    /// Runs an operation. That keeps the token's place until it ends, which it does also if its caller hangs up.
    pub async fn ask(self, world: Name, call: Box<dyn Call>) -> Result<Reply> {
        ask(&self.app.hub, world, self.identity, call, self.slot).await
    }

    /// The world in a path that starts with `/v1/worlds/`.
    pub(crate) fn world(&self) -> Result<Name> {
        let name = unescape(self.head.uri.path().split('/').nth(3).unwrap_or_default())?;
        name.parse().map_err(|error: Error| error.about("the world"))
    }

    pub fn query(&self) -> Result<Vec<(String, String)>> {
        let pair = |pair: &str| {
            let pair = pair.replace('+', " ");
            let (name, value) = pair.split_once('=').unwrap_or((&pair, "true"));
            Ok((unescape(name)?, unescape(value)?))
        };
        self.head
            .uri
            .query()
            .unwrap_or_default()
            .split('&')
            .filter(|pair| !pair.is_empty())
            .map(pair)
            .collect()
    }

    pub async fn body(&mut self) -> std::result::Result<(Vec<u8>, Room), Problem> {
        let too_slow =
            |_| Problem::new(StatusCode::REQUEST_TIMEOUT, Error::input("the body took too long to arrive"));
        tokio::time::timeout(limits::ARRIVAL, self.read_body()).await.map_err(too_slow)?
    }

    /// Small bodies need no room, so that large ones cannot keep them out.
    async fn read_body(&mut self) -> std::result::Result<(Vec<u8>, Room), Problem> {
        if self.body.size_hint().lower() > limits::BODY_BYTES as u64 {
            return Err(too_large().into());
        }
        let (mut bytes, mut room) = (Vec::new(), Room::None);
        while let Some(frame) = self.body.frame().await {
            let frame = frame.map_err(|cause| Error::input(format!("the body is broken: {cause}")))?;
            let Ok(chunk) = frame.into_data() else { continue };
            let length = bytes.len() + chunk.len();
            if length > limits::BODY_BYTES {
                return Err(too_large().into());
            }
            if length > limits::SMALL_BODY_BYTES {
                let more = Arc::clone(&self.app.body_bytes).try_acquire_many_owned(chunk.len() as u32);
                let more = more.map_err(|_| Problem::overloaded("too many large requests are under way"))?;
                match &mut room {
                    Some(room) => room.merge(more),
                    None => room = Some(more),
                }
            }
            bytes.extend_from_slice(&chunk);
        }
        Ok((bytes, room))
    }
}

/// [`Hub::call`] for a task. `slot` is held until the operation ends.
pub(crate) async fn ask(
    hub: &Hub,
    world: Name,
    identity: Identity,
    call: Box<dyn Call>,
    slot: Option<Slot>,
) -> Result<Reply> {
    let (sender, receiver) = oneshot::channel();
    hub.submit(world, identity.caller, call, move |reply| {
        drop(slot);
        drop(sender.send(reply));
    });
    receiver.await.map_err(|_| Hub::lost())?
}

pub(crate) fn too_large() -> Error {
    Error::new(ErrorCode::TooLarge, format!("a request has at most {} MiB", limits::BODY_BYTES >> 20))
        .hint("keep large data in a file, and its hash in a fact")
}

fn unescape(text: &str) -> Result<String> {
    let text = percent_decode_str(text).decode_utf8().map_err(|_| Error::input("the URL is not UTF-8"))?;
    Ok(text.into_owned())
}
