//! Changes that no survey saw in time are never a person's, and with no survey nothing is discarded.

use std::time::{Duration, SystemTime};

use sameworld_core::limits;
use sameworld_workspace::{Line, Outcome, Tool, ToolCall};
use serde_json::json;

use super::{Agent, Team, offered};

fn make(agent: &Agent) -> ToolCall {
    let tool = Tool::Shell { line: Line::new("make", &agent.folder), timeout: None };
    ToolCall { id: "make".into(), names: vec!["Bash".into()], tool, may_repeat: false }
}

/// Who is blamed for a change to `name` that is made now.
fn blamed(team: &Team, name: &str) -> String {
    team.person(&format!("echo more >>{name}"));
    team.agent("b").run("make || true").passes();
    team.last_change(name)["by"].as_str().unwrap().to_owned()
}

#[test]
fn what_a_call_that_never_reported_may_have_changed_is_no_persons() {
    let team = Team::new();
    let a = team.agent("a");
    a.at(SystemTime::now() - 2 * limits::CALL, |guard| guard.before(&make(&a)));
    team.agent("b").change("z", "two", "TWO");
    assert_eq!([blamed(&team, "x"), blamed(&team, "y")], ["unknown", "person"]);
    a.run("git restore x").refused(&["an unknown party in x"]);
}

#[test]
fn a_background_command_casts_doubt_until_its_session_ends() {
    let team = Team::new();
    let a = team.agent("a");
    a.at(SystemTime::now() - limits::BACKGROUND_CALL - Duration::from_secs(1), |guard| {
        guard.before(&make(&a))?;
        guard.after(&make(&a), &Outcome { is_in_background: true, ..Outcome::default() })
    });
    assert_eq!([blamed(&team, "x"), blamed(&team, "x")], ["unknown"; 2]);
    a.run("git restore x").refused(&["an unknown party in x"]);
    a.event("SessionEnd", json!({}));
    assert_eq!([blamed(&team, "y"), blamed(&team, "z")], ["unknown", "person"]);
}

#[test]
fn what_a_command_changed_before_its_session_ended_is_no_persons() {
    let team = Team::new();
    let a = team.agent("a");
    a.begin("Bash", json!({"command": "make"}));
    team.put("x", "made\n");
    a.event("SessionEnd", json!({}));
    team.agent("b").run("git restore x").refused(&["while claude/a ran"]);
}

#[test]
fn while_git_cannot_read_the_repository_nothing_is_discarded() {
    let team = Team::new();
    let a = team.agent("a");
    team.person("echo mine >>x; echo damaged >.git/index");
    for line in ["rm x", "cp y x", "git reset --hard"] {
        a.run(line).refused(&["FOREIGN_WORK", "not known whose", "index"]);
    }
    a.run("echo new >new; rm -f absent").tells(&["unchecked"]);
    a.change("y", "two", "TWO");
    a.run("rm .git/index && git reset -q; make || true").passes();
    assert_eq!([&team.last_change("x")["by"], &team.last_change("new")["by"]], ["unknown"; 2]);
    a.run("rm x").refused(&["an unknown party in x"]);
    a.run("git restore y").silent();
}

#[test]
fn past_the_files_of_a_survey_nothing_is_discarded_until_their_folder_is_ignored() {
    let team = Team::new();
    let a = team.agent("a");
    team.person("echo mine >>x; mkdir data");
    // Links are the fastest files to make.
    for number in 0..limits::SURVEYED_FILES {
        let source = team.project.path(["repo/y", "repo/z"][number % 2]);
        std::fs::hard_link(source, team.project.path(&format!("repo/data/{number}"))).unwrap();
    }
    let reason = a.run("rm x").refused(&["100001 files are uncommitted"]);
    a.run(offered(&reason, "ignore them")).silent();
    a.run("rm x").refused(&["uncommitted work of"]);
    a.run("touch new; rm new").silent();
}

#[test]
#[ignore = "needs root, to give a folder away"]
fn in_a_repository_that_git_does_not_trust_no_filter_runs_and_nothing_is_discarded() {
    let team = Team::new();
    let a = team.agent("a");
    a.run("make || true").passes();
    team.person(
        "git config filter.f.clean 'touch ~/ran; cat'; git config filter.f.smudge 'touch ~/ran; cat'
         echo '* filter=f' >.git/info/attributes; echo mine >>x; chown 65534 .",
    );
    a.run("rm x").refused(&["dubious ownership", "safe.directory"]);
    a.write("x", "new\n").refused(&["BLIND_WRITE"]);
    assert!(!team.project.path("ran").exists());
    a.run("git config --global --add safe.directory \"$PWD\"").passes();
    a.run("rm x").refused(&["uncommitted work of"]);
    a.run("rm y").silent();
}

#[test]
fn work_that_no_survey_saw_does_not_pass_for_checked() {
    let team = Team::with("[checks.tests]\nrun = ['sh', '-c', '! grep broken x']\n", &[], "");
    let a = team.agent("a");
    team.person("echo damaged >.git/index");
    a.run("sed -i s/two/broken/ x").tells(&["unchecked"]);
    a.stop().refused(&["CHECK_FAILED", "did not run", "git status"]);
    team.person("rm .git/index; git reset -q");
    a.stop().refused(&["CHECK_FAILED", "broken"]);
}
