//! `log import` and `replay`.

use std::io::Cursor;

use sameworld_core::event::Record;
use sameworld_core::names::AgentId;
use sameworld_engine::World;
use sameworld_engine::transfer::REPORT_LINE;
use sameworld_store::SqliteStore;
use sameworld_supervisor::replay::Replay;

use crate::check::{outcome, prints};

pub fn run(input: &[u8]) -> bool {
    let Ok(text) = str::from_utf8(input) else { return false };
    let file = chained(text);
    replay(&file) | import(&file)
}

/// No mutation would get past a hash, so each line that may be an event is given the right one.
fn chained(text: &str) -> String {
    let mut hash = String::new();
    let line = |line: &str| {
        if !line.ends_with('}') || line.starts_with(REPORT_LINE) {
            return format!("{line}\n");
        }
        hash = Record::chain(&hash, line);
        Record { seq: 0, text: line.to_owned(), hash: hash.clone() }.to_json() + "\n"
    };
    text.lines().map(line).collect()
}

fn import(file: &str) -> bool {
    let store = SqliteStore::in_memory().expect("a store");
    let mut world = World::new(Box::new(store), World::DEFAULT.parse().expect("a name"));
    let Some(imported) = outcome(file, world.import(&AgentId::person(), "input", Cursor::new(file))) else {
        return false;
    };
    let verified = world.verify().expect("a log that can be read");
    assert_eq!((verified.problem, verified.head), (None, imported.head));
    outcome(file, sameworld_workspace::status(&mut world)).iter().for_each(prints);
    true
}

fn replay(file: &str) -> bool {
    if !file.contains(r#""plan""#) {
        return false;
    }
    let folder = tempfile::tempdir().expect("a scratch folder");
    let path = folder.path().join("events.jsonl");
    std::fs::write(&path, file).expect("a scratch file");
    let Some(replay) = outcome(file, Replay::of(&path, None)) else { return false };
    replay.write(&folder.path().join("out")).expect("a report");
    true
}
