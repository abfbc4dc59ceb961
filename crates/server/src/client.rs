//! Runs an operation on a server.

use std::sync::Arc;
use std::time::Duration;

use http::{StatusCode, Uri};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use sameworld_core::names::{AgentId, Name};
use sameworld_core::{Error, ErrorCode, Result};
use sameworld_service::{Description, Operation};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use ureq::tls::{Certificate, RootCerts, TlsConfig};

use crate::access::is_loopback;
use crate::{AGENT_HEADER, Problem, WORLDS, limits};

const CONNECT: Duration = Duration::from_secs(10);
/// After an answer which says that nothing was done for lack of room.
const RETRIES: u32 = 3;
const RETRY_AFTER: Duration = Duration::from_secs(1);

pub struct Client {
    base: String,
    token: Option<String>,
    http: ureq::Agent,
}

/// It trusts the system's certificates, follows no redirect, and takes no proxy to this machine.
pub fn http_agent(url: &Uri) -> ureq::Agent {
    let mut config = ureq::Agent::config_builder()
        .http_status_as_error(false)
        .max_redirects(0)
        .timeout_connect(Some(CONNECT));
    if url.host().is_some_and(is_loopback) {
        config = config.proxy(None);
    }
    if url.scheme_str() == Some("https") {
        let roots = rustls_native_certs::load_native_certs().certs;
        let roots = RootCerts::from(roots.iter().map(|root| Certificate::from_der(root).to_owned()));
        #[allow(
            deprecated,
            reason = "ring has no post-quantum key exchange, but the other provider takes minutes to build"
        )]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        config = config.tls_config(
            TlsConfig::builder().root_certs(roots).unversioned_rustls_crypto_provider(provider).build(),
        );
    }
    config.build().into()
}

fn escape(text: &str) -> String {
    const KEPT: &percent_encoding::AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');
    utf8_percent_encode(text, KEPT).to_string()
}

/// A list repeats its parameter.
fn as_query(request: &str) -> serde_json::Result<String> {
    let mut pairs = Vec::new();
    for (name, value) in serde_json::from_str::<Map<String, Value>>(request)? {
        let values = match value {
            Value::Null => continue,
            Value::Array(items) => items,
            other => vec![other],
        };
        let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), escape);
        pairs.extend(values.iter().map(|value| format!("{name}={}", text(value))));
    }
    Ok(pairs.join("&"))
}

fn unencodable(cause: serde_json::Error) -> Error {
    Error::system("encode the request", cause)
}

impl Client {
    pub fn new(url: &str, token: Option<String>) -> Result<Self> {
        let is_plain =
            |uri: &Uri| uri.query().is_none() && uri.authority().is_some_and(|it| !it.as_str().contains('@'));
        let uri = url.parse().ok().filter(is_plain).ok_or_else(|| {
            Error::input("the store is not a server's URL")
                .hint("write it as `sameworld serve` prints it, and put a token in SAMEWORLD_TOKEN")
        })?;
        let token = token.map(|token| token.trim().to_owned());
        if token.as_ref().is_some_and(|token| !token.bytes().all(|byte| byte.is_ascii_graphic())) {
            return Err(Error::new(ErrorCode::BadToken, "SAMEWORLD_TOKEN does not hold a token"));
        }
        Ok(Self { base: url.trim_end_matches('/').to_owned(), token, http: http_agent(&uri) })
    }

    /// With no agent, the token's own or a person.
    pub fn ask<O: Operation<Answer: DeserializeOwned>>(
        &self,
        world: &Name,
        agent: Option<&AgentId>,
        operation: &O,
    ) -> Result<O::Answer> {
        let mut operation = operation.clone();
        operation.load_files()?;
        let request = serde_json::to_string(&operation).map_err(unencodable)?;
        self.decode(&self.ask_with_json(world, agent, O::DESCRIPTION, request)?)
    }

    /// Not generic, so that the program holds it once and not for each operation.
    fn ask_with_json(
        &self,
        world: &Name,
        agent: Option<&AgentId>,
        description: &Description,
        request: String,
    ) -> Result<String> {
        let mut url = format!("{}{WORLDS}/{}/{}", self.base, escape(world.as_str()), description.name);
        let mut body = None;
        if description.kind.records() {
            body = Some(request);
        } else {
            url = format!("{url}?{}", as_query(&request).map_err(unencodable)?);
        }
        if body.as_ref().is_some_and(|body| body.len() > limits::BODY_BYTES) {
            return Err(crate::request::too_large());
        }
        let patience = (!description.kind.is_slow()).then_some(limits::ANSWER + CONNECT);
        self.fetch(&url, agent, body.as_deref(), patience)
    }

    /// Those that the token may see.
    pub fn worlds(&self) -> Result<Vec<Name>> {
        #[derive(Deserialize)]
        struct Listed {
            worlds: Vec<Name>,
        }
        let listed =
            self.fetch(&format!("{}{WORLDS}", self.base), None, None, Some(limits::ANSWER + CONNECT))?;
        self.decode(&listed).map(|Listed { worlds }| worlds)
    }

    fn decode<T: DeserializeOwned>(&self, answer: &str) -> Result<T> {
        serde_json::from_str(answer).map_err(|cause| self.unexpected(&cause))
    }

    fn unexpected(&self, what: &dyn std::fmt::Display) -> Error {
        Error::new(ErrorCode::Unreachable, format!("{} did not answer as sameworld does: {what}", self.base))
            .hint("check the URL, and that both sides have the same version")
    }

    fn fetch(
        &self,
        url: &str,
        agent: Option<&AgentId>,
        body: Option<&str>,
        patience: Option<Duration>,
    ) -> Result<String> {
        let mut retries = 0..RETRIES;
        loop {
            let (status, text) = self.send(url, agent, body, patience).map_err(|cause| {
                let error =
                    Error::new(ErrorCode::Unreachable, format!("no answer from {}: {cause}", self.base));
                error.hint(
                    "check that it is served; if the request did arrive, a retry with the same --id is safe",
                )
            })?;
            if status == StatusCode::OK {
                return Ok(text);
            }
            match Problem::read(&text).unwrap_or_else(|| self.unexpected(&status)) {
                error if error.code == ErrorCode::Overloaded && retries.next().is_some() => {
                    std::thread::sleep(RETRY_AFTER)
                }
                error => return Err(error),
            }
        }
    }

    fn send(
        &self,
        url: &str,
        agent: Option<&AgentId>,
        body: Option<&str>,
        patience: Option<Duration>,
    ) -> std::result::Result<(StatusCode, String), ureq::Error> {
        let mut request = if body.is_some() { http::Request::post(url) } else { http::Request::get(url) };
        if let Some(token) = &self.token {
            request = request.header("authorization", format!("Bearer {token}"));
        }
        if let Some(agent) = agent {
            request = request.header(AGENT_HEADER, escape(agent.as_str()));
        }
        let mut response = match body {
            Some(body) => self.run(request.header("content-type", "application/json").body(body)?, patience),
            None => self.run(request.body(())?, patience),
        }?;
        Ok((
            response.status(),
            response.body_mut().with_config().limit(limits::ANSWER_BYTES).read_to_string()?,
        ))
    }

    fn run(
        &self,
        request: http::Request<impl ureq::AsSendBody>,
        patience: Option<Duration>,
    ) -> std::result::Result<http::Response<ureq::Body>, ureq::Error> {
        self.http.run(self.http.configure_request(request).timeout_global(patience).build())
    }
}
