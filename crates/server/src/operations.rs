//! The service's operations, each at `/v1/worlds/{world}/NAME`.

use axum::extract::Request;
use axum::http::Method;
use axum::http::header::ALLOW;
use axum::response::{IntoResponse, Response};
use sameworld_core::Error;
use sameworld_core::text::decode;
use sameworld_service::{ALL, Caller, Description, Kind, Reply};

use crate::access::Slot;
use crate::body::read_in_time;
use crate::routes::{query, world_in, wrong_method};
use crate::{App, Problem, WORLDS, ask_holding, in_time};

pub(crate) fn at(path: &str) -> Option<&'static Description> {
    let (world, name) = path.strip_prefix(WORLDS)?.strip_prefix('/')?.split_once('/')?;
    ALL.iter().copied().find(|operation| operation.name == name && !world.is_empty())
}

pub(crate) fn refuse_method(operation: &Description, method: &Method) -> Option<Response> {
    let allowed = if operation.kind.records() { "POST" } else { "GET,HEAD" };
    let is_allowed = allowed.split(',').any(|name| name == method);
    (!is_allowed).then(|| ([(ALLOW, allowed)], wrong_method(method)).into_response())
}

/// The operation keeps `slot` also after its caller has hung up.
pub(crate) async fn run(
    app: &App,
    operation: &'static Description,
    caller: Caller,
    slot: Option<Slot>,
    request: Request,
) -> Result<Reply, Problem> {
    let (head, body) = request.into_parts();
    let world = world_in(&head.uri)?;
    caller.admit(&world, operation)?;
    let (call, _room) = match (operation.kind.records(), head.uri.query()) {
        (true, Some(_)) => return Err(Error::input("this route takes JSON, and no query").into()),
        (true, None) => {
            let (bytes, room) = read_in_time(app, body).await?;
            (operation.parse(&decode("request", &bytes)?)?, room)
        }
        (false, _) => (operation.parse_query(&query(&head.uri)?)?, None),
    };
    let reply = ask_holding(&app.hub, world, caller, call, slot);
    let reply = match operation.kind {
        Kind::Work | Kind::Examine => reply.await?,
        _ => in_time(reply).await??,
    };
    if operation.kind.records() {
        app.recorded.send_replace(());
    }
    Ok(reply)
}
