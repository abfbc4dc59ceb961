//! What lies in a repository: hosts' settings, hook scripts, commit messages, and git's output and deltas.

use sameworld_git::objects::apply_delta;
use sameworld_git::{entries, status_entry};
use sameworld_hosts::Host;
use sameworld_install::{Settings, block};
use sameworld_reverts::Kind;
use sameworld_reverts::parsers::{Commit, Declaration, covered, parse_raw};
use serde_json::Value;

use crate::check::{halves, outcome};

pub fn run(input: &[u8]) -> bool {
    let text = String::from_utf8_lossy(input);
    script(input) | settings(input, &text) | commit_message(&text) | git_output(input)
}

fn settings(input: &[u8], text: &str) -> bool {
    let host = Host::ALL[input.len() % Host::ALL.len()];
    let Ok(settings) = Settings::of(host, "input".to_owned(), input.to_vec()) else { return false };
    if outcome(text, settings.entries()).is_none() {
        return false;
    }
    let after = match settings.round_trip_of(text) {
        Ok(after) => after,
        Err(error) => {
            assert!(!error.message.starts_with("not valid JSON"), "an edit broke the file: {error}");
            return false;
        }
    };
    let users_part = |text: &str| {
        let mut members = serde_json::from_str::<Value>(text).ok()?.as_object()?.clone();
        members.retain(|name, _| name != "hooks" && name != "version");
        Some(members)
    };
    if let Some(before) = users_part(text) {
        assert_eq!(users_part(&after), Some(before));
    }
    true
}

fn script(input: &[u8]) -> bool {
    const BODY: &str = "true\n";
    let (with, had_block) = (block::with(input, BODY), block::body(input).is_some());
    assert_eq!(block::body(&with).as_deref(), Some(BODY));
    assert_eq!(block::without(&with), block::without(input));
    had_block
}

fn commit_message(text: &str) -> bool {
    let (message, undone) = halves(text);
    let commit = Commit {
        id: "abcdef0123".repeat(4),
        parents: Vec::new(),
        author: String::new(),
        message: undone.to_owned(),
    };
    covered(&[Declaration::read(message)], Kind::Undeclared, &[vec![commit]]) == [true]
}

fn git_output(input: &[u8]) -> bool {
    let changes = parse_raw(input).unwrap_or_default();
    let status = entries(input).filter_map(status_entry).map(|entry| entry.path.to_bytes());
    let paths =
        status.inspect(|path| assert!(path.is_empty() || input.windows(path.len()).any(|it| it == path)));
    (paths.count() > 0) | !changes.is_empty() | apply_delta(b"0123456789", input).is_some()
}
