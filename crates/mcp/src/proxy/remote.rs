//! A server over streamable HTTP.

use std::io::{BufReader, Read};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use http::{HeaderName, HeaderValue, Method, Request, Response, StatusCode, Uri};
use sameworld_core::text::shorten;
use sameworld_core::{Error, Result};
use sameworld_engine::Url;
use ureq::Body;

use super::upstream::{Inbox, Outcome};
use crate::message::{INTERNAL_ERROR, Object};
use crate::stdio::{self, Calls};
use crate::{headers, limits, locked};

const RECONNECT: Duration = Duration::from_secs(1);
/// How often a broken stream is taken up again before its request counts as lost.
const RESUMPTIONS: usize = 5;

type Headers = Vec<(String, String)>;

pub struct Remote {
    uri: Uri,
    shown: Url,
    agent: ureq::Agent,
    fixed: Headers,
    /// The session and the version, in the era with a handshake.
    agreed: Mutex<Headers>,
    inbox: Arc<Inbox>,
    calls: Calls,
}

impl Remote {
    pub fn new(url: &str, fixed: Headers, inbox: Arc<Inbox>) -> Result<Self> {
        let is_web = |uri: &Uri| matches!(uri.scheme_str(), Some("http" | "https"));
        let uri = url.parse().ok().filter(is_web).ok_or_else(|| {
            Error::input("the server's URL must start with http:// or https://")
                .hint("for a command, write `sameworld proxy -- COMMAND`")
        })?;
        for (name, value) in &fixed {
            // A name that is none may be the secret, in the wrong place.
            name.parse::<HeaderName>()
                .map_err(|_| Error::input("--header-from starts with a header's name"))?;
            let unfit =
                |_| Error::input(format!("the value for the header {name} holds a control character"));
            value.parse::<HeaderValue>().map_err(unfit)?;
        }
        let (agent, shown) = (sameworld_server::http_agent(&uri), Url::new(url));
        Ok(Self { uri, shown, agent, fixed, agreed: Mutex::default(), inbox, calls: Calls::default() })
    }

    pub fn send(self: &Arc<Self>, text: String, message: Object, mut extra: Headers) {
        extra.extend(headers::mirrored(&message).into_iter().map(|(name, value)| (name.to_owned(), value)));
        let (remote, method) = (Arc::clone(self), message.text("method"));
        if method.is_some() && message.raw("id").is_some() {
            let request = message.clone();
            let exchange = move || {
                if let Err(cause) = remote.exchange(&request, text, &extra) {
                    let cause = format!("the server {} failed: {cause}", remote.shown);
                    remote.inbox.receive(&request.fail(INTERNAL_ERROR, cause).to_string());
                }
            };
            if let Err(refusal) = self.calls.start(&message, exchange) {
                self.inbox.receive(&refusal.to_string());
            }
            return;
        }
        // In turn, because the end of the handshake must arrive before the next request.
        if let Err(cause) = self.request(Method::POST, text, &extra) {
            stdio::warn(format!("the server {} failed: {cause}", self.shown));
        } else if method.is_some_and(|method| method == "notifications/initialized") {
            std::thread::spawn(move || remote.listen());
        }
    }

    fn request(&self, method: Method, body: String, extra: &[(String, String)]) -> Outcome<Response<Body>> {
        let mut request = Request::builder()
            .method(&method)
            .uri(&self.uri)
            .header("accept", "application/json, text/event-stream");
        for (name, value) in self.fixed.iter().chain(&*locked(&self.agreed)) {
            request = request.header(name, value);
        }
        let request =
            extra.iter().fold(request, |all, (name, value)| all.header(name, headers::encode(value)));
        let sent = match method {
            Method::POST => {
                request.header("content-type", "application/json").body(body).map(|it| self.agent.run(it))
            }
            _ => request.body(()).map(|request| self.agent.run(request)),
        };
        sent.map_err(|cause| cause.to_string())?.map_err(|cause| cause.to_string())
    }

    /// Fails unless the response to `request` was passed on.
    fn exchange(&self, request: &Object, text: String, extra: &Headers) -> Outcome<()> {
        let is_opening = request.text("method").is_some_and(|method| method == "initialize");
        if is_opening {
            locked(&self.agreed).clear();
        }
        let mut response = self.request(Method::POST, text, extra)?;
        let session =
            response.headers().get(headers::SESSION).and_then(|id| Some(id.to_str().ok()?.to_owned()));
        let (id, status, mut last_event) = (request.id("id"), response.status(), None);
        let (mut is_answered, mut remark) = (false, String::new());
        for _ in 0..RESUMPTIONS {
            each_message(response, &mut last_event, |text| {
                let message = Object::parse(text).unwrap_or_default();
                let is_response = message.raw("method").is_none();
                if is_response && message.id("id") != id {
                    // A refusal by the transport has no id, or one of the server's making.
                    remark = shorten(text, 300).into_owned();
                    if message.error_code().is_some() {
                        is_answered = true;
                        self.inbox.receive(&message.with("id", request.0.get("id")).to_string());
                    }
                    return;
                }
                if is_opening && let Some(version) = message.object("result").text("protocolVersion") {
                    let session = session.clone().map(|id| (headers::SESSION.to_owned(), id));
                    *locked(&self.agreed) =
                        session.into_iter().chain([(headers::VERSION.to_owned(), version)]).collect();
                }
                is_answered |= is_response;
                self.inbox.receive(text);
            });
            let Some(last) = last_event.clone().filter(|_| !is_answered) else { break };
            std::thread::sleep(RECONNECT);
            response = self.request(Method::GET, String::new(), &[("last-event-id".to_owned(), last)])?;
        }
        if is_answered { Ok(()) } else { Err(format!("it gave no response, with status {status} {remark}")) }
    }

    /// The stream on which a legacy server speaks first. It need not offer one.
    fn listen(&self) {
        let mut last_event: Option<String> = None;
        loop {
            let resume: Headers =
                last_event.iter().map(|id| ("last-event-id".to_owned(), id.clone())).collect();
            match self.request(Method::GET, String::new(), &resume) {
                Ok(stream) if stream.status() == StatusCode::OK && is_stream(&stream) => {
                    each_message(stream, &mut last_event, |text| self.inbox.receive(text));
                }
                _ => return,
            }
            std::thread::sleep(RECONNECT);
        }
    }

    pub fn close(self: &Arc<Self>, grace: Duration) -> bool {
        self.calls.wait(grace);
        if locked(&self.agreed).iter().any(|(name, _)| name == headers::SESSION) {
            let remote = Arc::clone(self);
            let ending = Calls::default();
            let _ = ending
                .start(&Object::default(), move || drop(remote.request(Method::DELETE, String::new(), &[])));
            ending.wait(RECONNECT);
        }
        true
    }
}

fn is_stream(response: &Response<Body>) -> bool {
    response.body().mime_type() == Some("text/event-stream")
}

/// Hands over each message of a body as it arrives.
fn each_message(response: Response<Body>, last_event: &mut Option<String>, mut take: impl FnMut(&str)) {
    let (is_stream, mut data) = (is_stream(&response), String::new());
    let body = response.into_body().into_reader();
    if !is_stream {
        if body.take(limits::MESSAGE_BYTES).read_to_string(&mut data).is_ok() {
            take(&data);
        }
        return;
    }
    stdio::each_line(BufReader::new(body), |line| match line.map(|line| line.split_once(':').ok_or(line)) {
        Ok(Ok(("data", more))) if (data.len() as u64) < limits::MESSAGE_BYTES => data += more,
        Ok(Ok(("id", id))) => *last_event = Some(id.trim().to_owned()),
        Ok(Err("")) if !data.trim().is_empty() => take(std::mem::take(&mut data).trim()),
        _ => {}
    });
}
