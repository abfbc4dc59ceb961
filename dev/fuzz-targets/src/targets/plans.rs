//! The TOML that people write: policies, plans, contract snapshots, and the files that probes read.

use sameworld_analysis::topology;
use sameworld_contracts::snapshot::Snapshot;
use sameworld_core::policy::{Policy, Syntax};
use sameworld_engine::value_at;
use sameworld_supervisor::plan::Plan;

use crate::check::{halves, outcome, prints, storage};

pub fn run(input: &[u8]) -> bool {
    let Ok(text) = str::from_utf8(input) else { return false };
    let (text, added) = halves(text);
    if let Ok(Some(value)) = value_at("input", text, Syntax::Toml, &[]) {
        assert_eq!(storage(&value), value);
    }
    policy(text) | plan(text, added) | snapshot(text)
}

fn policy(text: &str) -> bool {
    let Some(policy) = outcome(text, Policy::parse("input", text)) else { return false };
    assert_eq!(storage(&policy), policy);
    outcome(text, topology::check(topology::roles(&policy), &policy, false)).iter().for_each(prints);
    true
}

/// A plan is only read. None of its commands runs.
fn plan(text: &str, added: &str) -> bool {
    // Reading a plan takes a look at the folders that it names.
    let folder = tempfile::tempdir().expect("a scratch folder");
    std::fs::create_dir(folder.path().join("project")).expect("a source");
    let Some(mut plan) = outcome(text, Plan::parse("input", text, folder.path())) else { return false };
    assert!(storage(&plan).is_sound());
    if let Some(extension) = outcome(added, plan.read_extension("added", added)) {
        assert!(storage(&extension).is_sound());
        plan.extend(extension);
        assert!(plan.is_sound());
    }
    true
}

fn snapshot(text: &str) -> bool {
    let Some(mut snapshot) = outcome(text, Snapshot::parse(text)) else { return false };
    snapshot.0.retain(|_, signatures| !signatures.is_empty());
    assert_eq!(Snapshot::parse(&snapshot.to_text()).expect("its own text"), snapshot);
    true
}
