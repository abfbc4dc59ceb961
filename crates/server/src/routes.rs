//! The routes: each operation of the service at `/v1/worlds/{world}/NAME`, and a table of the others.

use std::convert::Infallible;
use std::pin::Pin;
use std::time::Instant;

use http::HeaderValue;
use http::header::CONTENT_TYPE;
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full};
use hyper::body::Bytes;
use sameworld_core::Error;
use sameworld_core::text::decode;
use sameworld_service::{Description, Reply};
use serde_json::json;

use crate::{App, Problem, Request, WORLDS, events, in_time, metrics, openapi};

pub type Response = http::Response<UnsyncBoxBody<Bytes, Infallible>>;
pub type Answer = Result<Response, Problem>;
type Answering = Pin<Box<dyn Future<Output = Answer> + Send>>;

pub(crate) const GET: &str = "GET,HEAD";
pub(crate) const POST: &str = "POST";

/// A path that is no operation, with its handler. A `*` in the path stands for one segment.
pub struct Route {
    path: &'static str,
    /// As the header `Allow` lists them.
    pub(crate) methods: &'static str,
    pub(crate) handler: Handler,
}

pub(crate) enum Handler {
    Open(fn() -> Response),
    WithToken(Box<dyn Fn(Request) -> Answering + Send + Sync>),
}

impl Route {
    /// For what holds no data, and so needs no token.
    pub fn open(path: &'static str, handler: fn() -> Response) -> Self {
        Self { path, methods: GET, handler: Handler::Open(handler) }
    }

    pub fn get<F: Future<Output = Answer> + Send + 'static>(
        path: &'static str,
        handler: impl Fn(Request) -> F + Send + Sync + 'static,
    ) -> Self {
        Self {
            path,
            methods: GET,
            handler: Handler::WithToken(Box::new(move |request| Box::pin(handler(request)))),
        }
    }

    pub fn post<F: Future<Output = Answer> + Send + 'static>(
        path: &'static str,
        handler: fn(Request) -> F,
    ) -> Self {
        Self { methods: POST, ..Self::get(path, handler) }
    }

    pub(crate) fn matches(&self, path: &str) -> bool {
        let Some((start, end)) = self.path.split_once('*') else { return self.path == path };
        let segment = path.strip_prefix(start).and_then(|rest| rest.strip_suffix(end));
        segment.is_some_and(|segment| !segment.contains('/') && !path.ends_with('/'))
    }
}

pub(crate) fn built_in() -> Vec<Route> {
    vec![
        Route::get("/metrics", async |Request { app, .. }| {
            Ok(response(metrics::MEDIA_TYPE, app.metrics.render(&app)))
        }),
        Route::get(WORLDS, worlds),
        Route::get("/v1/worlds/*/events", events::stream),
        Route::open("/openapi.json", || json_response(openapi::document().to_string())),
    ]
}

pub fn response(media_type: &'static str, body: impl Into<Bytes>) -> Response {
    let mut response = Response::new(Full::new(body.into()).boxed_unsync());
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(media_type));
    response
}

pub fn json_response(json: String) -> Response {
    response("application/json", json)
}

pub(crate) async fn health(app: &App) -> Answer {
    app.access.recent_tokens(&app.hub, Instant::now()).await?;
    Ok(json_response(json!({"status": "ok", "version": env!("CARGO_PKG_VERSION")}).to_string()))
}

async fn worlds(request: Request) -> Answer {
    Ok(json_response(json!({"worlds": request.worlds().await?}).to_string()))
}

pub(crate) fn operation_at(path: &str) -> Option<&'static Description> {
    let (world, name) = path.strip_prefix(WORLDS)?.strip_prefix('/')?.split_once('/')?;
    sameworld_service::all().find(|operation| operation.name == name && !world.is_empty())
}

pub(crate) async fn operate(
    app: &App,
    operation: &'static Description,
    mut request: Request,
) -> Result<Reply, Problem> {
    let world = request.world()?;
    request.identity.caller.admit(&world, operation)?;
    let (call, _room) = match (operation.kind.records(), request.head.uri.query()) {
        (true, Some(_)) => return Err(Error::input("this route takes JSON, and no query").into()),
        (true, None) => {
            let (bytes, room) = request.body().await?;
            (operation.parse(&decode("request", &bytes)?)?, room)
        }
        (false, _) => (operation.parse_query(&request.query()?)?, None),
    };
    let reply = request.ask(world, call);
    let reply = if operation.kind.is_slow() { reply.await? } else { in_time(reply).await?? };
    if operation.kind.records() {
        app.recorded.send_replace(());
    }
    Ok(reply)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_star_stands_for_one_whole_segment() {
        let route = Route::open("/a/*/b", || json_response(String::new()));
        assert!(route.matches("/a/x/b"));
        assert!(!["/a/b", "/a/x/y/b", "/a/x/b/", "/a/x/bb"].iter().any(|path| route.matches(path)));
    }
}
