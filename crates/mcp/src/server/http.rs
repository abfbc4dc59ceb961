//! `/mcp`: streamable HTTP with plain JSON answers. The server never speaks first, so there is no stream.

use std::sync::Arc;

use http::{HeaderMap, StatusCode, Uri};
use percent_encoding::percent_decode_str;
use sameworld_core::names::Name;
use sameworld_core::{Error, Result};
use sameworld_engine::World;
use sameworld_server::{Answer, Request, Response, Route, in_time, json_response};
use sameworld_service::{Hub, find};

use super::{CURRENT, Endpoint, LEGACY, tools, unknown_version};
use crate::headers;
use crate::message::{HEADER_MISMATCH, INTERNAL_ERROR, INVALID_PARAMS, Object, UNKNOWN_METHOD, batch};

pub fn route() -> Route {
    Route::post("/mcp", handle)
}

async fn handle(mut outer: Request) -> Answer {
    let (world, caller) = (world_of(&outer.head.uri)?, outer.identity.caller.clone());
    caller.admit(&world, find("budgets")?)?;
    let (bytes, _room) = outer.body().await?;
    let text = sameworld_core::text::decode("the request", &bytes)?;
    let request = Object::parse(&text).unwrap_or_default();
    let reply = match check_headers(&outer.head.headers, &request) {
        Some(refusal) => Some(refusal.to_string()),
        None => {
            let is_slow = |part: &str| Object::parse(part).is_some_and(|it| tools::is_slow(&it));
            let is_slow =
                batch(&text).map_or(tools::is_slow(&request), |parts| parts.into_iter().any(is_slow));
            // `outer` holds its token's place until the work ends, also if the client hangs up.
            let work = move || Endpoint { hub: Arc::clone(outer.hub()), world, caller }.reply(&text);
            let reply = tokio::task::spawn_blocking(work);
            if is_slow { reply.await } else { in_time(reply).await? }.map_err(|_| Hub::lost())?
        }
    };
    let Some(reply) = reply else { return Ok(with_status(StatusCode::ACCEPTED, Response::default())) };
    let status = match Object::parse(&reply).and_then(|response| response.error_code()) {
        None | Some(INVALID_PARAMS | INTERNAL_ERROR) => StatusCode::OK,
        Some(UNKNOWN_METHOD) if request.version().is_some() => StatusCode::NOT_FOUND,
        // A legacy client takes 404 for the end of its session.
        Some(UNKNOWN_METHOD) => StatusCode::OK,
        Some(_) => StatusCode::BAD_REQUEST,
    };
    Ok(with_status(status, json_response(reply)))
}

fn with_status(status: StatusCode, mut response: Response) -> Response {
    *response.status_mut() = status;
    response
}

fn world_of(uri: &Uri) -> Result<Name> {
    match uri.query().filter(|query| !query.is_empty()).map(|query| query.strip_prefix("world=")) {
        None => World::DEFAULT.parse(),
        Some(Some(name)) => percent_decode_str(name).decode_utf8_lossy().parse(),
        Some(None) => Err(Error::input("the only parameter of /mcp is `world`")),
    }
}

/// Something between client and server may have acted on the headers, so they must say what the body says.
fn check_headers(given: &HeaderMap, request: &Object) -> Option<Object> {
    request.raw("id")?;
    let header = |name| headers::decode(given.get(name)?.to_str().ok()?);
    let mismatch = |name| request.fail(HEADER_MISMATCH, format!("the header {name} does not match the body"));
    match (request.version(), header(headers::VERSION)) {
        (None, Some(version)) if version == CURRENT => Some(mismatch(headers::VERSION)),
        (None, Some(version)) if !LEGACY.contains(&version.as_str()) => {
            Some(unknown_version(request, &version))
        }
        _ => {
            let mut wanted = headers::mirrored(request).into_iter();
            wanted.find(|(name, value)| header(name).as_ref() != Some(value)).map(|(name, _)| mismatch(name))
        }
    }
}
