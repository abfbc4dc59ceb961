use serde_json::json;

use super::{Team, has};

#[test]
fn an_empty_budget_blocks_only_what_it_counts() {
    let team = Team::with("[budgets.commands]\nlimit = 1\ncounts = ['Bash']\n", &[], "");
    let a = team.agent("a");
    a.run("ls").silent();
    for line in ["ls", "sameworld status; cat x", "touch new"] {
        a.run(line).refused(&["BUDGET_EXCEEDED"]);
    }
    for line in ["sameworld brief", "cd . && sameworld --json status | head", "sameworld doctor || true"] {
        a.run(line).silent();
    }
    a.change("x", "two", "TWO");
    a.stop().silent();
}

#[test]
fn a_broken_policy_leaves_the_last_good_one_in_force() {
    let team = Team::with("[roles.claude]\nwrite = ['x']\n[gate]\nrequire = ['evidence']\n", &[], "");
    let a = team.agent("a");
    team.put("sameworld.toml", "[roles\n");
    a.read("x").tells(&["the last good policy stays in force"]);
    a.edit("x", "two", "TWO").silent();
    a.edit("y", "two", "TWO").refused(&["SCOPE_VIOLATION"]);
}

#[test]
fn with_a_failed_store_reads_pass_and_writes_are_refused_unless_allowed() {
    let team = Team::new();
    let a = team.agent("a");
    team.person("rm .git/sameworld/store.db*; mkdir .git/sameworld/store.db");
    a.read("x").tells(&["unchecked", "the store"]);
    a.run("cat x; sameworld doctor || true").passes();
    a.edit("x", "two", "TWO").refused(&["the store", "sameworld doctor", "on_error"]);
    a.run("rm x").refused(&["the store"]);
    a.stop().passes();
    team.put("sameworld.toml", "[gate]\non_error = 'allow'\n");
    a.edit("x", "two", "TWO").tells(&["unchecked"]);
    a.run("git commit -qam mine").passes();
}

#[test]
fn a_repository_that_git_cannot_read_can_be_mended() {
    let team = Team::new();
    team.put(".git/index", "damaged");
    team.agent("a").run("rm .git/index && git reset -q").tells(&["unchecked"]);
}

#[test]
fn what_is_not_known_passes_in_silence() {
    let team = Team::new();
    let a = team.agent("a");
    let outside = team.project.path("elsewhere");
    let inputs = [
        json!(null),
        json!([1]),
        json!({"file_path": 7, "command": []}),
        json!({"file_path": "\0", "command": "'"}),
    ];
    for tool in ["Read", "Edit", "Write", "Bash", "Grep", "apply_patch", "NotebookEdit", "mcp__x__y", ""] {
        for input in inputs.iter().chain([
            &json!({"file_path": outside, "content": "1"}),
            &json!({"file_path": ".git/x", "content": "1"}),
        ]) {
            a.call(tool, input.clone(), || Ok(input.clone())).silent();
        }
    }
    a.event("SomethingNew", json!({"extra": 1})).silent();
    for payload in
        [&b""[..], b"{", b"[]", b"\xff", "[".repeat(100_000).as_bytes(), b"{\"hook_event_name\":\"Stop\"}"]
    {
        assert_eq!(team.hook("claude", payload).stdout, "");
    }
    has(&team.hook("claude", &vec![b' '; 65 << 20]).stderr, &["larger than 64 MiB"]);
    let usage = team.project.call("hook clod");
    assert_eq!(usage.exit, 1);
    has(&usage.stderr, &["claude"]);
}

#[test]
fn half_a_character_in_a_payload_does_not_hide_the_event() {
    let team = Team::new();
    let (a, b) = team.agents();
    b.change("x", "two", "TWO");
    let payload = json!({"hook_event_name": "PreToolUse", "cwd": a.folder, "tool_name": "Bash", "tool_input": {"command": "rm x # HALF \\ 😀"}});
    has(
        &team.hook("claude", payload.to_string().replace("HALF", "\\ud83d").as_bytes()).stdout,
        &["FOREIGN_WORK"],
    );
}

#[test]
fn reads_edits_and_read_only_commands_start_no_git_and_others_scan_twice() {
    let team = Team::new();
    let a = team.agent("a");
    a.change("x", "two", "TWO");
    let real = team.person("command -v git");
    team.project.write("spy/git", format!("#!/bin/sh\necho \"$*\" >> \"$HOME/calls\"\nexec {real} \"$@\"\n"));
    team.person("chmod +x ../spy/git");
    let calls = |tool: &str, input: serde_json::Value| {
        team.project.write("calls", "");
        for event in ["PreToolUse", "PostToolUse"] {
            let payload = json!({"hook_event_name": event, "session_id": "a", "cwd": a.folder, "tool_name": tool, "tool_input": input});
            team.project.write("payload", payload.to_string());
            team.person("PATH=$HOME/spy:$PATH sameworld hook claude < ../payload");
        }
        team.project
            .read("calls")
            .lines()
            .map(|line| line.split(' ').next().unwrap().to_owned())
            .collect::<Vec<_>>()
    };
    assert_eq!(calls("Read", json!({"file_path": "y"})), [""; 0]);
    assert_eq!(calls("Edit", json!({"file_path": "y", "old_string": "two", "new_string": "2"})), [""; 0]);
    assert_eq!(calls("Bash", json!({"command": "git log | head; grep -rn two .; cat x"})), [""; 0]);
    // The first command also looks at how the hooks are set up.
    a.run("true >>y").passes();
    assert_eq!(calls("Bash", json!({"command": "make test"})), ["status"; 2]);
    let mut side_by_side = calls("Bash", json!({"command": "make"}));
    side_by_side.sort();
    assert_eq!(side_by_side, ["show-ref", "show-ref", "status", "status"]);
}

#[test]
fn a_hook_leaves_no_store_where_nobody_asked_for_it() {
    let team = Team::new();
    team.person("git clone -q . ../other");
    let mut a = team.agent("a");
    a.folder = team.project.path("other");
    let has_store = |name: &str| team.project.path(&format!("{name}/.git/sameworld")).exists();
    a.change("x", "two", "TWO");
    a.run("date > new; sameworld hook git prepare-commit-msg message").silent();
    assert!(!has_store("other"));

    // Hooks that a team has committed work in each clone, and a store that was deleted starts anew.
    team.person(
        "cd ../other; mkdir .codex; echo {} > .codex/hooks.json; git add -f .codex; git commit -qm empty",
    );
    team.person("cd ../other; sameworld init --host codex; git commit -qam hooks; git clone -q . ../clone");
    team.person("rm -r .git/sameworld");
    for name in ["clone", "repo"] {
        a.folder = team.project.path(name);
        a.read("x").silent();
        assert!(has_store(name), "{name}");
    }
}
