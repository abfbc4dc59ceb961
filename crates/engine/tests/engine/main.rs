//! The engine on a real store, with a clock that the tests move.
#![cfg(test)]

mod compaction;
mod limits;
mod simulation;
mod time;
mod tools;
mod trace;

use std::sync::{Arc, Mutex};
use std::time::Duration;

use sameworld_core::names::AgentId;
use sameworld_core::state::views::Viewer;
use sameworld_core::time::Timestamp;
use sameworld_core::verdict::{Code, Verdict};
use sameworld_engine::{Site, World};

pub struct Bench {
    pub world: World,
    clock: Arc<Mutex<Timestamp>>,
    _folder: tempfile::TempDir,
}

impl Bench {
    pub fn new(policy: &str) -> Self {
        Self::in_store("store", "test", policy)
    }

    pub fn in_store(store: &str, world: &str, policy: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("sameworld.toml"), policy).unwrap();
        let site = Site::find(folder.path(), Some(store.as_ref())).unwrap();
        let clock = Arc::new(Mutex::new(Timestamp::default()));
        let shared = Arc::clone(&clock);
        let mut world =
            site.open(world.parse().unwrap()).unwrap().with_clock(move || *shared.lock().unwrap());
        world.sync_policy_file(site.policy_file.as_deref(), &AgentId::person()).unwrap();
        Self { world, clock, _folder: folder }
    }

    pub fn set_clock(&self, seconds: u64) {
        *self.clock.lock().unwrap() = Timestamp::default().after(Duration::from_secs(seconds));
    }
}

pub fn agent(name: &str) -> Viewer {
    Viewer::standing(name.parse().unwrap())
}

pub fn codes(verdict: &Verdict) -> Vec<Code> {
    let mut codes: Vec<Code> = verdict.findings().map(|finding| finding.code).collect();
    codes.sort();
    codes.dedup();
    codes
}
