//! What every request passes: the site's check, its token, the log and the metrics.

use std::sync::Arc;
use std::time::Instant;

use axum::extract::{Request, State};
use axum::http::HeaderValue;
use axum::http::header::{CACHE_CONTROL, X_CONTENT_TYPE_OPTIONS};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use axum::{Extension, Router};
use sameworld_core::names::AgentId;
use sameworld_core::text::shorten;
use sameworld_core::verdict::Decision;
use sameworld_service::Description;
use tower_service::Service;

use crate::access::{Identity, Slot};
use crate::body::BodyReader;
use crate::journal::Served;
use crate::peer::Peer;
use crate::routes::{Answer, json_response};
use crate::{App, Problem, operations};

/// An extension of a response to a request that a page repeats by itself. It gets no line in the log.
#[derive(Clone, Copy)]
pub struct Routine;

/// For the log and the metrics.
#[derive(Clone, Default)]
struct Notes {
    agent: Option<AgentId>,
    token: Option<String>,
    verdict: Option<Decision>,
}

impl Notes {
    fn of(identity: &Identity) -> Self {
        Self { agent: Some(identity.caller.agent().clone()), token: identity.token.clone(), verdict: None }
    }
}

/// Operations go past `router`, whose layers would cost them a quarter of this thread's time.
pub(crate) async fn attend(app: &App, router: &Router, peer: Peer, request: Request) -> Response {
    let (start, method, uri) = (Instant::now(), request.method().clone(), request.uri().clone());
    let (operation, mut notes) = (operations::at(uri.path()), Notes::default());
    let mut response = match (app.access.check_site(request.headers()), operation) {
        (Err(error), _) => Problem::from(error).into_response(),
        (Ok(()), Some(operation)) => operate(app, operation, peer, request, &mut notes).await.into_response(),
        (Ok(()), None) => {
            let mut response = route(app, router, peer, request).await.into_response();
            notes = response.extensions_mut().remove().unwrap_or_default();
            response
        }
    };
    let headers = response.headers_mut();
    headers.entry(CACHE_CONTROL).or_insert(HeaderValue::from_static("no-store"));
    headers.insert(X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    let (status, time) = (response.status().as_u16(), start.elapsed());
    let problem = response.extensions().get::<Problem>();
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

async fn route(app: &App, router: &Router, peer: Peer, mut request: Request) -> Answer {
    if request.uri().path() != "/healthz" {
        app.access.check_peer(&app.hub, peer, request.headers()).await?;
    }
    request.extensions_mut().insert(peer);
    let Ok(response) = router.clone().call(request).await;
    Ok(response)
}

async fn operate(
    app: &App,
    operation: &'static Description,
    peer: Peer,
    request: Request,
    notes: &mut Notes,
) -> Answer {
    if let Some(refusal) = operations::refuse_method(operation, request.method()) {
        return Ok(refusal);
    }
    let identity = app.access.identify(&app.hub, peer, request.headers()).await?;
    *notes = Notes::of(&identity);
    let slot = take_slot(app, &identity)?;
    let reply = operations::run(app, operation, identity.caller, slot, request).await?;
    notes.verdict = reply.decision;
    Ok(json_response(reply.json))
}

/// Before each route of the router that needs a token.
pub(crate) async fn authenticate(
    State(app): State<Arc<App>>,
    Extension(peer): Extension<Peer>,
    mut request: Request,
    next: Next,
) -> Answer {
    let identity = app.access.identify(&app.hub, peer, request.headers()).await?;
    let (notes, slot) = (Notes::of(&identity), take_slot(&app, &identity)?.map(Arc::new));
    let extensions = request.extensions_mut();
    extensions.insert(identity.caller.clone());
    extensions.insert(Arc::clone(&app.hub));
    extensions.insert(BodyReader(Arc::clone(&app)));
    extensions.insert(identity);
    // A stream keeps it after its head is sent.
    extensions.insert(slot.clone());
    Ok((Extension(notes), next.run(request).await).into_response())
}

fn take_slot(app: &App, identity: &Identity) -> Result<Option<Slot>, Problem> {
    app.access.take_slot(identity, "requests", app.hub.most_waiting.div_ceil(2))
}
