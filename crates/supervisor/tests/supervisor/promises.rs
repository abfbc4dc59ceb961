//! What the machine asks to be checked on the final tree, by the version of its run.

use std::path::Path;

use sameworld_core::event::RunOutcome;
use sameworld_core::verdict::Decision;
use sameworld_supervisor::journal::{Journal, Setup, freeze};
use sameworld_supervisor::machine::{Breach, Head, Judged, Machine, Observation, Promise};
use sameworld_supervisor::plan::Plan;
use serde_json::value::RawValue;

const PLAN: &str = "[nodes.a]\nrun = ['true']\naccept = ['true']\n[nodes.b]\nrun = ['true']\nafter = ['a']";

/// `a` has landed as the tree `0`, and then `b` as `1`.
fn landed(version: u32) -> Machine {
    let plan = Plan::parse("plan.toml", PLAN, Path::new("/")).unwrap();
    let (plan_file, git_dir, start, out) = Default::default();
    let setup = Setup { world: "run-1".parse().unwrap(), plan_file, git_dir, is_private: false, start, out };
    let frozen = freeze(&setup, &plan).unwrap().get().replacen(
        r#""version":2"#,
        &format!(r#""version":{version}"#),
        1,
    );
    let mut machine = Journal::open(&RawValue::from_string(frozen).unwrap()).unwrap().machine;
    machine.observe(Observation::Began);
    for node in 0..2 {
        let head = Head { commit: node.to_string().into(), tree: node.to_string().into() };
        machine.observe(Observation::Finished { node, work: Box::default() });
        machine.observe(Observation::Judged(Judged {
            decision: Decision::Accept,
            findings: Vec::new(),
            head,
        }));
    }
    machine
}

fn outcome(mut machine: Machine) -> Option<RunOutcome> {
    machine.observe(Observation::Ended);
    machine.outcome(&machine.standings())
}

#[test]
fn a_run_of_version_1_ends_as_it_did() {
    assert_eq!(
        [landed(1).wants_rechecked(), landed(2).wants_rechecked()],
        [vec![], vec![Promise::Accept(0)]]
    );
    assert_eq!([1, 2].map(landed).map(outcome), [Some(RunOutcome::Complete), Some(RunOutcome::Incomplete)]);
}

#[test]
fn what_was_found_on_an_older_tree_does_not_count() {
    let mut machine = landed(2);
    let found = |tree: &str, breach| Observation::Rechecked {
        promises: vec![Promise::Accept(0)],
        tree: tree.into(),
        breach,
    };
    let breach = Breach { by: 1, message: String::new(), output: String::new() };
    assert!(machine.observe(found("0", Some(breach.clone()))).is_empty());
    machine.observe(found("0", None));
    assert_eq!(machine.wants_rechecked(), [Promise::Accept(0)]);
    machine.observe(found("1", None));
    assert_eq!(outcome(machine), Some(RunOutcome::Complete));
    assert!(!found("1", Some(Breach { by: 2, ..breach })).is_sound(2));
}
