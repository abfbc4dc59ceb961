//! What other programs send: requests, hosts' events, MCP messages, metrics, and the URL of a store.

use sameworld_core::names::AgentId;
use sameworld_hosts::{Event, Host};
use sameworld_mcp::headers;
use sameworld_mcp::message::{self, Object};
use sameworld_store::{PostgresSettings, Url};
use sameworld_supervisor::runner::figures;
use sameworld_supervisor::runner::metrics::Follower;

use crate::check::{outcome, spelling};

pub fn run(input: &[u8]) -> bool {
    let text = String::from_utf8_lossy(input);
    hook_event(input, &text) | request(&text) | mcp(&text) | metrics(input, &text) | store_url(&text)
}

fn hook_event(input: &[u8], text: &str) -> bool {
    let event = Event::parse(Host::ALL[input.len() % Host::ALL.len()], input, None);
    // An event that is turned away goes unguarded.
    assert!(event.is_ok() || serde_json::from_slice::<serde_json::Value>(input).is_err());
    let Some(event) = outcome(text, event) else { return false };
    assert!(spelling::<AgentId>(event.agent.as_str()).is_some_and(|agent| agent.is_agent()));
    event.first_path();
    !event.name.is_empty()
}

/// The first line names the operation. It is not carried out.
fn request(text: &str) -> bool {
    let (name, body) = text.split_once('\n').unwrap_or_default();
    sameworld_service::find(name).is_ok_and(|operation| outcome(body, operation.parse(body)).is_some())
}

fn mcp(text: &str) -> bool {
    assert_eq!(headers::decode(&headers::encode(text)).as_deref(), Some(text));
    headers::decode(text);
    let messages = Vec::from_iter(message::messages(text).into_iter().filter_map(Object::parse));
    for message in &messages {
        headers::mirrored(message);
        headers::of_arguments(&message.object("inputSchema"), &message.object("params").object("arguments"));
        let answer = Object::parse(&message.answer(Object::default()).to_string()).expect("its own answer");
        assert_eq!(answer.id("id"), message.id("id"));
    }
    messages.iter().any(|message| message.text("method").is_some())
}

fn metrics(input: &[u8], text: &str) -> bool {
    if let Err(why) = figures::parse(text) {
        let is_object = serde_json::from_str::<serde_json::Value>(text).is_ok_and(|json| json.is_object());
        assert!(!is_object || why.contains("is over"), "{why}");
    }
    if !text.contains("step") {
        return false;
    }
    let file = tempfile::NamedTempFile::new().expect("a scratch file");
    let (mut follower, mut numbers) = (Follower::new(file.path().to_owned()), Vec::new());
    for (written, is_over) in [(&input[..input.len() / 2], false), (input, true)] {
        std::fs::write(file.path(), written).expect("a scratch file");
        numbers
            .extend(follower.read(is_over).expect("a scratch file").iter().flatten().map(|line| line.number));
    }
    assert!(numbers.is_sorted() && numbers.iter().all(|&number| number <= text.lines().count() as u64));
    !numbers.is_empty()
}

/// The URL is only read, and no connection is made.
fn store_url(text: &str) -> bool {
    const SECRET: &str = "hunter2";
    // `sslrootcert` would open whatever file the input names.
    let Some(rest) = text.strip_prefix("postgres://").filter(|_| !text.contains("sslrootcert")) else {
        return false;
    };
    if !rest.contains(SECRET) {
        let url = Url::new(&format!("postgres://user:{SECRET}{rest}{SECRET}@host/db"));
        let error = PostgresSettings::of(&url).err().map(|error| error.to_string()).unwrap_or_default();
        assert!(!format!("{url} {error}").contains(SECRET), "it shows the password: {url} {error}");
    }
    outcome(text, PostgresSettings::of(&Url::new(text))).is_some()
}
