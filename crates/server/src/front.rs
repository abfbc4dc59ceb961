//! What every request passes: the site's check, its token, the log and the metrics.

use std::sync::Arc;
use std::time::Instant;

use http::header::{CACHE_CONTROL, X_CONTENT_TYPE_OPTIONS};
use http::{HeaderValue, Method, StatusCode};
use hyper::body::Incoming;
use sameworld_core::Error;
use sameworld_core::names::AgentId;
use sameworld_core::text::shorten;
use sameworld_core::verdict::Decision;
use sameworld_service::Description;

use crate::journal::Served;
use crate::peer::Peer;
use crate::routes::{self, Answer, GET, Handler, POST, Response, json_response};
use crate::{App, Problem, Request};

type Unchecked = http::Request<Incoming>;

/// An extension of a response to a request that a page repeats by itself. It gets no line in the log.
#[derive(Clone, Copy)]
pub struct Routine;

/// For the log and the metrics.
#[derive(Default)]
struct Notes {
    agent: Option<AgentId>,
    token: Option<String>,
    verdict: Option<Decision>,
}

pub(crate) async fn attend(app: &Arc<App>, peer: Peer, request: Unchecked) -> Response {
    let (start, method, uri) = (Instant::now(), request.method().clone(), request.uri().clone());
    let (operation, mut notes) = (routes::operation_at(uri.path()), Notes::default());
    let (mut response, problem) = match answer(app, operation, peer, request, &mut notes).await {
        Ok(response) => (response, None),
        Err(problem) => (problem.response(), Some(problem)),
    };
    let headers = response.headers_mut();
    headers.entry(CACHE_CONTROL).or_insert(HeaderValue::from_static("no-store"));
    headers.insert(X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    let (status, time) = (response.status().as_u16(), start.elapsed());
    let problem = problem.as_ref();
    let served = Served {
        method: method.as_str(),
        path: &shorten(uri.path(), 400),
        status,
        micros: time.as_micros(),
        agent: notes.agent.as_ref(),
        token: notes.token.as_deref(),
        verdict: notes.verdict,
        code: problem.map(|problem| problem.error.code),
        // What a caller got wrong may quote its data.
        error: problem.filter(|problem| problem.status.is_server_error()).map(|it| it.error.message.as_str()),
    };
    app.metrics.count(operation.map_or("other", |it| it.name), status, served.verdict, time);
    if response.extensions().get::<Routine>().is_none() {
        app.journal.request(&served);
    }
    response
}

async fn answer(
    app: &Arc<App>,
    operation: Option<&'static Description>,
    peer: Peer,
    request: Unchecked,
    notes: &mut Notes,
) -> Answer {
    app.access.check_site(request.headers())?;
    let (method, path) = (request.method(), request.uri().path());
    if let Some(operation) = operation {
        require_method(method, if operation.kind.records() { POST } else { GET })?;
        let reply = routes::operate(app, operation, identify(app, peer, request, notes).await?).await?;
        notes.verdict = reply.decision;
        return Ok(json_response(reply.json));
    }
    if path == "/healthz" {
        require_method(method, GET)?;
        return routes::health(app).await;
    }
    app.access.check_peer(&app.hub, peer, request.headers()).await?;
    let Some(route) = app.routes.iter().find(|route| route.matches(path)) else {
        let error = Error::not_found(format!("there is no route {}", shorten(path, 200)));
        return Err(error.hint("/openapi.json lists the routes").into());
    };
    require_method(method, route.methods)?;
    match &route.handler {
        Handler::Open(handler) => Ok(handler()),
        Handler::WithToken(handler) => handler(identify(app, peer, request, notes).await?).await,
    }
}

fn require_method(method: &Method, allowed: &'static str) -> Result<(), Problem> {
    if allowed.split(',').any(|name| name == method) {
        return Ok(());
    }
    let error =
        Error::input(format!("this route does not take {method}")).hint("/openapi.json lists the routes");
    Err(Problem { allowed: Some(allowed), ..Problem::new(StatusCode::METHOD_NOT_ALLOWED, error) })
}

async fn identify(
    app: &Arc<App>,
    peer: Peer,
    request: Unchecked,
    notes: &mut Notes,
) -> Result<Request, Problem> {
    let (head, body) = request.into_parts();
    let identity = app.access.identify(&app.hub, peer, &head.headers).await?;
    notes.agent = Some(identity.caller.agent().clone());
    notes.token.clone_from(&identity.token);
    let slot = app.access.take_slot(&identity, "requests", app.hub.most_waiting.div_ceil(2))?;
    Ok(Request { head, identity, body, app: Arc::clone(app), peer, slot })
}
