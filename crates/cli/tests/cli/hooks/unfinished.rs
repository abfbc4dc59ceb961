//! Stopping with a failing check, for a reason.

use serde_json::json;

use super::{Team, has, offered};

const POLICY: &str = "[checks.tests]\nrun = ['sh', 'tests/run.sh']\nprotect = ['tests/**']\n";
const FILES: [(&str, &str); 1] = [("tests/run.sh", "! grep broken x y z\n")];
const SAY: &str = "sameworld unfinished 'the test comes first'";

#[test]
fn a_reason_lets_one_stop_pass_is_shown_and_is_not_done() {
    let team = Team::with(POLICY, &FILES, "");
    let a = team.agent("a");
    a.change("x", "two", "broken");
    a.run("git commit -qam first").passes();
    let refusal = a.stop().refused(&["CHECK_FAILED"]);
    a.run(&offered(&refusal, "If you mean").replace("REASON", "the test comes first")).passes();
    a.stop().tells(&["not done", "`tests`", "the test comes first"]);
    has(
        &team.person("sameworld status"),
        &["not done", "stopped with a failing check: the test comes first"],
    );
    let log = team.person("sameworld log");
    assert!(log.contains("stopped with a failing check") && !log.contains("is done"), "{log}");

    a.stop().refused(&["CHECK_FAILED"]);
    a.change("x", "broken", "mended");
    a.stop().silent();
    assert_eq!(team.json("status")["unfinished"], json!([]));
    team.person("sameworld log verify");
}

#[test]
fn it_covers_no_other_agent_no_later_turn_and_nothing_but_failing_checks() {
    let team = Team::with(POLICY, &FILES, "");
    let (a, b) = team.agents();
    a.change("x", "two", "broken");
    b.run(SAY).passes();
    a.stop().refused(&["CHECK_FAILED"]);
    has(&a.run("sameworld unfinished ' '").output, &["Exit code 2", "the reason"]);

    a.run(SAY).passes();
    a.event("UserPromptSubmit", json!({})).passes();
    a.stop().refused(&["CHECK_FAILED"]);

    a.change("tests/run.sh", "x y z", "x y");
    a.run(SAY).passes();
    assert!(!a.stop().refused(&["PROTECTED_PATH"]).contains("sameworld unfinished"));
}

#[test]
fn a_parent_answers_for_what_its_sub_agent_left_unfinished() {
    let team = Team::with(POLICY, &FILES, "");
    let parent = team.agent("a");
    parent.event("UserPromptSubmit", json!({})).silent();
    let helper = parent.subagent("1");
    helper.change("x", "two", "broken");
    helper.run(SAY).passes();
    helper.begin("SubagentHandback", json!({"message": "not done"})).0.passes();
    helper.stop().tells(&["the test comes first"]);
    parent.stop().refused(&["CHECK_FAILED"]);
    parent.change("x", "broken", "mended");
    parent.stop().silent();
    assert_eq!(team.json("status")["unfinished"], json!([]));
}
