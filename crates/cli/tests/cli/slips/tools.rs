//! `counts` and `[tools]` with names that are nearly right.

use serde_json::{Value, json};

use super::error;
use crate::hooks::Team;
use crate::support::{PROGRAM, Project, workspace};

/// Calls the server's `set` through a proxy of its own, and gives the result.
fn set(project: &Project, value: u32) -> String {
    call(project, json!({"name": "set", "arguments": {"key": "a", "value": value}}))
}

fn call(project: &Project, params: Value) -> String {
    let request = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params});
    project.write("request", format!("{request}\n"));
    let server = workspace().join("crates/cli/tests/cli/mcp/plain.py");
    project.shell(&format!("{PROGRAM} proxy --name shop --agent x -- python3 {} <request", server.display()))
}

fn project(policy: &str) -> Project {
    let project = Project::with_policy(policy);
    project.write("state", r#"{"a": 0}"#);
    project
}

#[test]
fn the_proxy_guards_the_tool_that_was_meant() {
    let counts = |name: &str| format!("[budgets.calls]\nlimit = 1\ncounts = ['{name}']");
    let effect = |name: &str| format!("[tools.'{name}']\neffect = true\n");
    for (policy, runs) in [
        (counts("Set"), 1),
        (counts("shpo/*"), 1),
        (counts("mcp__shop"), 1),
        (counts("shop.*"), 1),
        (counts("shop/"), 1),
        (counts("shop"), 1),
        (counts("shop_*"), 2),
        (effect("Set") + "[tools.'*']\nkind = 'pass'", 1),
        (effect("put") + "[tools.'*']\nkind = 'pass'", 2),
        (counts("get"), 2),
        (counts("bank/*"), 2),
        (effect("sett"), 1),
        (effect("Shop/set"), 1),
        (effect("set") + "[tools.'shop/set']", 1),
        (effect("bank/set"), 2),
        (effect("s*") + "[tools.set]", 2),
    ] {
        let project = project(&policy);
        set(&project, 1);
        set(&project, 1);
        assert_eq!(project.read("calls").lines().count(), runs, "{policy}");
    }
}

#[test]
fn a_misspelt_read_is_still_kept() {
    let project = project("[tools.set]\nkeep = 'gte'");
    set(&project, 1);
    project.write("state", r#"{"a": 0}"#);
    assert!(set(&project, 2).contains("OBLIGATION_UNDONE"));
}

#[test]
fn a_read_whose_table_is_misspelt_is_still_watched() {
    for (name, is_watched) in [("peke", true), ("poke", false)] {
        let project = project(&format!("[tools.{name}]\nkind = 'read'"));
        call(&project, json!({"name": "peek", "arguments": {"key": "a"}}));
        project.write("state", r#"{"a": 5}"#);
        assert_eq!(set(&project, 1).contains("STALE_READ"), is_watched, "{name}");
    }
}

#[test]
fn a_policy_that_names_a_server_needs_its_name() {
    for policy in ["[tools.'shop/set']", "[budgets.calls]\nlimit = 1\ncounts = ['shop/*']"] {
        assert!(error(&project(policy), "proxy -- cat").contains("--name shop"));
    }
}

#[test]
fn a_hook_counts_the_tool_that_was_meant() {
    for (name, is_counted) in [("bash", true), ("Bsah", true), ("Read", false)] {
        let team = Team::with(&format!("[budgets.commands]\nlimit = 0\ncounts = ['{name}']\n"), &[], "");
        let said = team.agent("a").run("ls");
        if is_counted { drop(said.refused(&["BUDGET_EXCEEDED"])) } else { drop(said.passes()) }
    }
}

#[test]
fn a_keep_with_a_slip_in_its_arguments_stops_the_write() {
    for (arguments, slip) in [
        ("key = '{kye}'", "no argument of the write"),
        ("kye = '{key}'", "does not take"),
        ("key = 'key'", "would stand for"),
        ("key = '{key}'", ""),
        ("key = 'a'", ""),
    ] {
        let project =
            project(&format!("[tools.set]\nkeep = {{ tool = 'get', arguments = {{ {arguments} }} }}"));
        assert!(set(&project, 1).contains(slip), "{arguments}");
        assert_eq!(project.read("state").contains('1'), slip.is_empty(), "{arguments}");
    }
}

#[test]
fn a_dependency_that_no_read_can_meet_gives_way_to_every_read() {
    let get = |key: &str| format!("{{ tool = 'get', arguments = {{ key = '{key}' }} }}");
    for (dependency, is_stale) in [
        (get("{key"), true),
        (get("${key}"), true),
        (get("{{key}}"), true),
        ("'set'".to_owned(), true),
        (get("b"), false),
        ("'cached'".to_owned(), false),
    ] {
        let project = project(&format!("[tools.set]\ndepends_on = [{dependency}]"));
        call(&project, json!({"name": "get", "arguments": {"key": "a"}}));
        project.write("state", r#"{"a": 5}"#);
        assert_eq!(set(&project, 1).contains("STALE_READ"), is_stale, "{dependency}");
    }
}
