//! sameworld's own tools, in both eras of the protocol. A connection holds no state.

mod http;
mod tools;

use std::sync::Arc;
use std::time::Duration;

use sameworld_core::Result;
use sameworld_core::names::Name;
use sameworld_core::text::{shorten, suggest};
use sameworld_service::{Caller, Hub};
use serde_json::json;

use crate::limits;
use crate::message::{
    CALL_TOOL, INTERNAL_ERROR, INVALID_PARAMS, INVALID_REQUEST, META, Object, PARSE_ERROR, UNKNOWN_METHOD,
    UNKNOWN_VERSION, batch,
};
use crate::stdio::{self, Calls};

pub use self::http::route;

const CURRENT: &str = "2026-07-28";
/// Those with a handshake, newest first.
const LEGACY: [&str; 4] = ["2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"];

#[derive(Clone)]
pub struct Endpoint {
    pub hub: Arc<Hub>,
    pub world: Name,
    pub caller: Caller,
}

impl Endpoint {
    /// Answers on standard output until standard input ends.
    pub fn serve_stdio(&self) {
        let calls = Calls::default();
        stdio::each_message(|text| {
            let (endpoint, own) = (self.clone(), text.to_owned());
            let reply = move || endpoint.reply(&own).into_iter().for_each(stdio::to_client);
            // A check may run for minutes. All else keeps its order.
            match Object::parse(text).filter(tools::is_slow) {
                Some(request) => calls.start(&request, reply).unwrap_or_else(stdio::to_client),
                None => reply(),
            }
        });
        calls.wait(Duration::MAX);
    }

    /// `None` for what gets no response.
    fn reply(&self, text: &str) -> Option<String> {
        let Some(parts) = batch(text) else { return self.respond(text).map(|response| response.to_string()) };
        if parts.len() > limits::OPEN_CALLS {
            let cause = format!("a batch has at most {} messages", limits::OPEN_CALLS);
            return Some(Object::default().fail(INVALID_REQUEST, cause).to_string());
        }
        let responses: Vec<_> = parts.into_iter().filter_map(|part| self.respond(part)).collect();
        serde_json::to_string(&responses).ok().filter(|_| !responses.is_empty())
    }

    fn respond(&self, text: &str) -> Option<Object> {
        let Some(request) = Object::parse(text) else {
            return Some(match serde_json::from_str::<serde::de::IgnoredAny>(text) {
                Ok(_) => Object::default().fail(INVALID_REQUEST, "a message is a JSON object"),
                Err(cause) => Object::default().fail(PARSE_ERROR, format!("not valid JSON: {cause}")),
            });
        };
        match request.text("method") {
            Some(method) => request.raw("id").map(|_| self.serve(&request, &method)),
            None if request.0.contains_key("result") || request.0.contains_key("error") => None,
            None => Some(request.fail(INVALID_REQUEST, "the request has no `method`")),
        }
    }

    fn serve(&self, request: &Object, method: &str) -> Object {
        let (params, version) = (request.object("params"), request.version());
        if let Some(version) = version.as_deref().filter(|version| *version != CURRENT) {
            return unknown_version(request, version);
        }
        let identity = json!({"name": "sameworld", "version": env!("CARGO_PKG_VERSION")});
        let offer = Object::default()
            .with("capabilities", json!({"tools": {}}))
            .with("instructions", tools::INSTRUCTIONS);
        let uncached = |result: Object| result.with("ttlMs", 0).with("cacheScope", "private");
        request.answer(match (method, version.is_some()) {
            ("initialize", false) => {
                let asked = params.text("protocolVersion");
                let version = LEGACY.into_iter().find(|known| asked.as_deref() == Some(known));
                offer.with("protocolVersion", version.unwrap_or(LEGACY[0])).with("serverInfo", identity)
            }
            ("server/discover", _) => uncached(offer)
                .with("resultType", "complete")
                .with("supportedVersions", [CURRENT])
                .with_meta(&format!("{META}serverInfo"), identity),
            ("ping", _) => Object::default(),
            ("tools/list", is_current) => {
                match tools::ALL.iter().map(tools::Tool::describe).collect::<Result<Vec<_>>>() {
                    Ok(all) if is_current => uncached(Object::default().with("tools", all)),
                    Ok(all) => Object::default().with("tools", all),
                    Err(error) => return request.fail(INTERNAL_ERROR, error),
                }
            }
            (CALL_TOOL, _) => {
                let name = params.text("name").unwrap_or_default();
                let Some(tool) = tools::ALL.iter().find(|tool| tool.name == name) else {
                    let hint = suggest(&name, tools::ALL.iter().map(|tool| tool.name));
                    return request
                        .fail(INVALID_PARAMS, format!("there is no tool `{}`; {hint}", shorten(&name, 80)));
                };
                tool.call(self, params.raw("arguments"))
            }
            _ => {
                return request.fail(UNKNOWN_METHOD, format!("there is no method `{}`", shorten(method, 80)));
            }
        })
    }
}

fn unknown_version(request: &Object, version: &str) -> Object {
    let response = request.fail(UNKNOWN_VERSION, "this version of the protocol is not supported");
    let error = response.object("error").with("data", json!({"supported": [CURRENT], "requested": version}));
    response.with("error", error)
}
