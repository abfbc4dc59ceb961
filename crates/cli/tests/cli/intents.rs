//! Each kind of request is treated as the gate's table says, whichever front end makes it.

use sameworld_core::state::views::Viewer;
use sameworld_engine::{Site, World};
use sameworld_testing::disk::{Crash, Disk};
use sameworld_workspace::file_tools::{self, Change};
use serde_json::{Value, json};

use crate::hooks::{LINES, Team, has};
use crate::support::{Project, codes, column, items};

/// One operation of a Python program that runs in the team's repository.
fn ask(team: &Team, agent: &str, operation: &str, request: Value) -> Value {
    let envelope = json!({"operation": operation, "agent": agent, "request": request});
    team.project.write("request", format!("{envelope}\n"));
    let response: Value =
        serde_json::from_str(&team.person("sameworld pipe --first <~/request | tail -n1")).unwrap();
    assert_eq!(response["error"], Value::Null);
    response["answer"].clone()
}

fn layer<'v>(verdict: &'v Value, name: &str) -> &'v Value {
    items(&verdict["layers"]).find(|layer| layer["layer"] == name).unwrap()
}

#[test]
fn init_observe_reaches_the_hooks_alone() {
    let team = Team::with("[budgets.usd]\nlimit = 1\n[roles.py]\nwrite = ['x']\n", &[], "--observe");
    let spend = |amount: u32| ask(&team, "py", "call/admit", json!({"spend": {"usd": amount}}));
    assert_eq!(codes(&spend(500)), ["BUDGET_EXCEEDED"]);
    assert_eq!([&spend(500)["verdict"], &spend(1)["verdict"]], ["reject", "accept"]);
    assert_eq!(ask(&team, "py", "file/write", json!({"path": "new", "text": ""}))["verdict"], "reject");

    team.put("y", "mine\n");
    team.agent("a").run("git checkout y").passes();
}

#[test]
fn require_binds_done_for_evidence_and_no_tool_call() {
    let policy = "[gate]\nrequire = ['evidence', 'budget']\n";
    let team = Team::with(policy, &[], "");
    assert_eq!(codes(&ask(&team, "py", "done", json!({}))), ["LAYER_REQUIRED"]);
    assert_eq!(ask(&team, "py", "call/admit", json!({"fresh": true}))["verdict"], "accept");

    for policy in [format!("{policy}[checks.unit]\nrun = ['true']\n"), String::new()] {
        assert_eq!(ask(&Team::with(&policy, &[], ""), "py", "done", json!({}))["verdict"], "accept");
    }
}

#[test]
fn done_says_of_a_check_what_check_says() {
    for (run, status) in [("true", "not_established"), ("false", "failed")] {
        let report = if run == "true" { "report = 'junit.xml'" } else { "" };
        let team = Team::with(&format!("[checks.unit]\nrun = ['{run}']\n{report}\n"), &[], "");
        for verdict in [team.project.expect(1, "-C repo check"), ask(&team, "py", "done", json!({}))] {
            assert_eq!([&verdict["verdict"], &layer(&verdict, "evidence")["status"]], ["repair", status]);
        }
    }
}

#[test]
fn a_rule_sees_the_present_answer_of_each_probe_that_it_reads() {
    let rules = [
        r#"fact("outside:" + "cap")"#,
        r#"fact("outside:" + fact("outside:which"))"#,
        r#"sum(facts("out" + "side:c*"))"#,
    ];
    for cap in rules {
        let project = Project::with_policy(&format!(
            "[probes]\ncap = {{ file = 'c.json', path = 'cap' }}\nold = {{ file = 'c.json', path = 'old' }}\n\
             which = {{ file = 'c.json', path = 'which' }}\nbroken = {{ run = ['false'] }}\n\
             [[rules]]\nname = 'cap'\nrequire = 'fact(\"total\") <= {cap}'\n"
        ));
        project.write("c.json", r#"{"cap": 100, "old": 100, "which": "old"}"#);
        project.ok("get outside:cap outside:old outside:which --agent other");
        project.write("c.json", r#"{"cap": 5, "old": 100, "which": "cap"}"#);
        project.refused("propose --agent a --set total=50", "reject", &["RULE_VIOLATED"]);
        project.ok("propose --agent a --set total=5");
    }
}

#[test]
fn a_file_tool_leaves_a_persons_earlier_lines_theirs() {
    let team = Team::new();
    team.person("sed -i s/one/ONE/ x");
    for path in ["x", "y"] {
        ask(&team, "scribe", "file/edit", json!({"path": path, "old": "six", "new": "SIX"}));
    }
    assert_eq!(team.json("blame file:x")["earlier_by"], json!(["person"]));
    assert_eq!(team.json("blame file:y")["earlier_by"], Value::Null);
}

#[test]
fn file_tools_and_hooks_share_authors_claims_and_undo() {
    let team = Team::new();
    let a = team.agent("a");
    let edit = |path: &str, old: &str, new: &str| {
        ask(&team, "scribe", "file/edit", json!({"path": path, "old": old, "new": new}))
    };
    a.read("x").silent();
    assert_eq!(edit("x", "two", "TWO")["verdict"], "accept");
    a.write("x", LINES).refused(&["STALE_READ", "scribe changed x", "+TWO"]);
    for line in ["git checkout x", "git stash"] {
        a.run(line).refused(&["FOREIGN_WORK", "scribe", "ask a person"]);
    }
    team.undo_last_change("x");
    assert_eq!(team.text("x"), LINES);

    a.read("y").silent();
    let (_, call) = a.begin("Write", json!({"file_path": a.folder.join("y"), "content": "new\n"}));
    assert_eq!(codes(&edit("y", "two", "TWO")), ["PATH_CLAIMED"]);
    team.put("y", "new\n");
    a.finish(call, Ok(json!({}))).passes();

    ask(&team, "reader", "file/read", json!({"path": "z"}));
    a.change("z", "two", "TWO");
    let refusal = ask(&team, "reader", "file/write", json!({"path": "z", "text": LINES}));
    assert_eq!(column(&layer(&refusal, "freshness")["findings"], "by"), ["claude/a"]);
    has(&team.person("sameworld blame outside:file:z"), &["claude/a"]);
}

#[test]
fn outside_git_a_file_tools_write_has_its_author_and_can_be_undone() {
    let team = Team { project: Project::new() };
    team.put("sameworld.toml", "");
    team.put("notes/x", LINES);
    ask(&team, "scribe", "file/edit", json!({"path": "notes/x", "old": "two", "new": "TWO"}));
    team.person("echo later >>notes/x; mv ../repo ../moved; ln -s moved ../repo");
    let change = team.last_change("notes/x");
    assert_eq!(change["by"], "scribe");
    team.person(&format!("cd notes; sameworld undo {}", change["seq"]));
    assert_eq!(team.text("notes/x"), format!("{LINES}later\n"));
}

#[test]
fn a_write_that_the_store_does_not_take_leaves_its_file_as_it_was() {
    let team = Team::new();
    let folder = team.agent("a").folder;
    let site = Site::find(&folder, None).unwrap();
    let disk = Disk::in_memory();
    for name in ["x", "new"] {
        let mut world = World::new(disk.open(), "default".parse().unwrap());
        let viewer = Viewer::standing("scribe".parse().unwrap());
        let target = file_tools::target(&mut world, &site, &folder, name).unwrap();
        file_tools::read_file(&mut world, &viewer, &target).unwrap();
        disk.arm(0, Crash::BeforeCommit);
        file_tools::change_file(&mut world, &viewer, &target, &Change::Whole("lost\n".into())).unwrap_err();
        assert!(disk.disarm());
    }
    assert_eq!(team.person("git status --porcelain"), "");
}

#[test]
fn a_run_that_dies_between_moving_its_branch_and_recording_that_lands_the_node_once() {
    let scene = |after_the_crash: &str| {
        let plan = "[nodes.a]\nrun = ['sh', '-c', 'echo a >>x']\nwrite = ['x']\n";
        let team = Team::with("", &[("plan.toml", plan)], "");
        let git = team.person("command -v git");
        let is_moved = format!("[ \"$({git} -C ~/repo rev-list --count sameworld/run-1 2>&-)\" = 2 ]");
        team.project
            .write("bin/git", format!("#!/bin/sh\n{git} \"$@\" || exit\n! {is_moved} || kill -9 $PPID\n"));
        team.person("chmod +x ~/bin/git; ! PATH=~/bin:$PATH sameworld run plan.toml");
        assert_eq!(team.person("git rev-list --count sameworld/run-1"), "2");
        assert!(!team.person("sameworld --world run-1 log --json").contains("\"landing\""));
        team.person(after_the_crash);
        team.agent("a").read("x");
        (team.person("sameworld run plan.toml --resume 2>&1 || true"), team)
    };
    let (output, team) = scene("true");
    has(&output, &["complete"]);
    assert_eq!(team.person("git show sameworld/run-1:x"), format!("{LINES}a"));
    assert_eq!(team.person("git rev-list --count sameworld/run-1"), "2");

    let (output, _) = scene("git branch -f sameworld/run-1 $(git commit-tree -p main -m mine main^{tree})");
    has(&output, &["has moved since the run"]);
}

#[test]
fn done_is_not_held_by_another_agents_protected_change_unless_it_needs_it() {
    let policy = "[checks.t]\nrun = ['sh', 'tests/t']\nprotect = ['tests/**']\n";
    let team = Team::with(policy, &[("tests/t", "grep -q one x\n")], "");
    let edit =
        |agent, path, old, new| ask(&team, agent, "file/edit", json!({"path": path, "old": old, "new": new}));
    let done = |agent| ask(&team, agent, "done", json!({}));
    edit("tester", "tests/t", "one", "two");
    edit("coder", "x", "three", "3");
    assert_eq!(codes(&done("tester")), ["PROTECTED_PATH"]);
    assert_eq!(done("coder")["verdict"], "accept");

    edit("coder", "x", "one", "1");
    assert_eq!(codes(&done("coder")), ["PROTECTED_PATH"]);
    edit("coder", "x", "1", "one");
    team.person("echo true >>tests/t");
    assert_eq!(codes(&done("coder")), ["PROTECTED_PATH"]);
}

#[test]
fn a_brief_does_not_stand_in_for_reading_a_file_again() {
    let team = Team::new();
    ask(&team, "coder", "file/read", json!({"path": "x"}));
    team.person("sameworld get outside:file:x --agent watcher");
    team.agent("a").change("x", "two", "TWO");
    team.person("sameworld brief --agent coder; sameworld brief --agent watcher");
    assert_eq!(
        codes(&ask(&team, "coder", "file/write", json!({"path": "x", "text": LINES}))),
        ["STALE_READ"]
    );
    team.person("sameworld propose --agent watcher --set k=1; sameworld get outside:file:x --agent coder");
    let write = || ask(&team, "coder", "file/write", json!({"path": "x", "text": LINES}));
    assert_eq!(codes(&write()), ["BLIND_WRITE"]);
    ask(&team, "coder", "file/read", json!({"path": "x"}));
    assert_eq!(write()["verdict"], "accept");
    assert_eq!(team.json("blame outside:file:x")["changes"][0]["by"], "coder");
}

#[test]
fn undo_takes_the_number_that_a_write_or_an_undo_gave() {
    let team = Team::new();
    let write = ask(&team, "scribe", "file/edit", json!({"path": "x", "old": "two", "new": "TWO"}));
    let undo = team.json(&format!("undo {}", write["seq"]));
    assert_eq!(team.text("x"), LINES);
    team.person(&format!("sameworld undo {}", undo["seq"]));
    has(&team.text("x"), &["TWO"]);
}

#[test]
fn audit_takes_a_runs_withdrawal_of_stale_output_as_meant() {
    let plan = r#"
[nodes.api]
run = ["sh", "-c", "sed 's/.*/the function & takes one item and returns its price/' x >api.md"]
read = ["x"]
write = ["api.md"]
derived = true
[nodes.code]
run = ["sh", "-c", "echo nine >x"]
after = ["api"]
write = ["x"]
"#;
    let team = Team::with("", &[("plan.toml", plan)], "");
    team.agent("a").read("x");
    team.person("sameworld run plan.toml");
    has(&team.person("git log sameworld/run-1"), &["Withdraws the output of api", "Reverts: "]);
    team.person("sameworld audit main..sameworld/run-1");
}
