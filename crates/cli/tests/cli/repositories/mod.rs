//! Every kind of git repository, and what git alone can tell about one.

mod base;
mod kinds;
mod snapshots;
mod trust;

use crate::hooks::{Team, has};
use crate::support::{Project, Reply};

#[test]
fn a_checkout_of_a_runs_branch_is_left_on_its_commit_so_that_it_cannot_undo_a_landing() {
    let project = Project::new();
    project.write("source/f", "old\n");
    project.commit_source();
    project.plan("", &[("a", "echo >$PROJECT/began; await_file go; echo new >f", "")]);
    let run = project.start_run("began");
    project.shell("git -C source switch -q sameworld/run-1; touch go");
    let reply = Reply::from(run.wait_with_output().unwrap());
    has(&reply.stderr, &["detached HEAD"]);
    assert_eq!(
        project.shell("cd source; git status --porcelain; cat f; git show sameworld/run-1:f"),
        "old\nnew"
    );
}

#[test]
fn a_hook_that_is_given_no_store_it_can_use_refuses_writes() {
    let team = Team::new();
    let event = serde_json::json!({
        "hook_event_name": "PreToolUse", "session_id": "a", "cwd": team.project.path("repo"),
        "tool_name": "Write", "tool_input": {"file_path": team.project.path("repo/new"), "content": ""},
    });
    team.project.write("event", event.to_string());
    let answer = |setting: &str| team.person(&format!("{setting} sameworld hook claude <../event"));
    for setting in
        ["SAMEWORLD_STORE=postgres://127.0.0.1:1/x", "SAMEWORLD_STORE=127.0.0.1:1", "SAMEWORLD_WORLD='a b'"]
    {
        has(&answer(setting), &["deny"]);
    }
    assert_eq!(answer(""), "");
}
