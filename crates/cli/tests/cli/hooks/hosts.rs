//! Codex's payloads follow captured ones. Gemini's and Cursor's follow their published contracts.

use serde_json::{Value, json};

use super::{LINES, Team, has};

fn send(team: &Team, host: &str, event: &str, mut payload: Value) -> Value {
    let folder = team.project.path("repo");
    payload["hook_event_name"] = json!(event);
    match payload.get("cursor_version") {
        Some(_) => (payload["conversation_id"], payload["workspace_roots"]) = (json!("s"), json!([folder])),
        None => (payload["session_id"], payload["cwd"]) = (json!("s"), json!(folder)),
    }
    let reply = team.hook(host, payload.to_string().as_bytes());
    if reply.stdout.is_empty() { Value::Null } else { reply.json() }
}

#[test]
fn codex() {
    let team = Team::new();
    let shell = |command: &str, output: &str| {
        let call = json!({"tool_name": "Bash", "tool_use_id": "1", "tool_input": {"command": command}, "tool_response": output});
        assert_eq!(send(&team, "codex", "PreToolUse", call.clone()), Value::Null);
        send(&team, "codex", "PostToolUse", call)
    };
    let patch = |body: &str| {
        let input = json!({"command": format!("*** Begin Patch\n{body}\n*** End Patch\n")});
        send(
            &team,
            "codex",
            "PreToolUse",
            json!({"tool_name": "apply_patch", "tool_use_id": "2", "tool_input": input}),
        )
    };
    shell("cat x", LINES);
    team.agent("b").change("x", "two", "TWO");
    for body in [
        "*** Update File: x\n@@\n one\n-two\n+2",
        "*** Add File: x\n+over",
        "*** Add File: new\n+1\n*** Delete File: x",
    ] {
        let answer = &patch(body)["hookSpecificOutput"];
        assert_eq!(answer["permissionDecision"], "deny");
        has(answer["permissionDecisionReason"].as_str().unwrap(), &["STALE_READ", "claude/b"]);
    }
    // In its sandbox the command cannot reach the store, so the hook gives the brief.
    has(&shell("sameworld brief", "read-only file system").to_string(), &["additionalContext", "+TWO"]);
    assert_eq!(patch("*** Add File: x\n+over"), Value::Null);
}

#[test]
fn gemini() {
    let team = Team::new();
    let read = |text: &str| {
        let call = json!({"tool_name": "read_file", "tool_input": {"file_path": "x"}, "tool_response": {"llmContent": text}});
        assert_eq!(send(&team, "gemini", "AfterTool", call), json!({}));
    };
    let write = || {
        send(
            &team,
            "gemini",
            "BeforeTool",
            json!({"tool_name": "write_file", "tool_input": {"file_path": "x", "content": "1"}}),
        )
    };
    read(LINES);
    team.agent("b").change("x", "two", "TWO");
    assert_eq!(write()["decision"], "deny");
    let found = json!({"llmContent": "Found 1 match\n---\nFile: x\nL2: TWO\n---"});
    send(
        &team,
        "gemini",
        "AfterTool",
        json!({"tool_name": "grep_search", "tool_input": {"pattern": "T"}, "tool_response": found}),
    );
    assert_eq!(write(), json!({}));
}

#[test]
fn cursor_is_answered_in_its_own_form_and_charged_once_through_either_file() {
    let team = Team::with(
        "[budgets.commands]\nlimit = 5\ncounts = ['Bash']\n[checks.t]\nrun = ['false']\n",
        &[],
        "",
    );
    let call = |host, event, tool, input: Value| {
        send(
            &team,
            host,
            event,
            json!({"cursor_version": "3", "tool_name": tool, "tool_use_id": tool, "tool_input": input, "tool_output": "{}"}),
        )
    };
    for host in ["cursor", "claude"] {
        assert_eq!(call(host, "preToolUse", "Shell", json!({"command": "ls"})), json!({}));
    }
    assert_eq!(team.json("status")["budgets"][0]["spent"], "1");

    call("cursor", "postToolUse", "Read", json!({"file_path": "x"}));
    team.put("x", "changed\n");
    let answer = call("claude", "preToolUse", "Delete", json!({"file_path": "x"}));
    assert_eq!((&answer["permission"], &answer["user_message"]), (&json!("deny"), &answer["agent_message"]));

    team.person("git restore x");
    call("cursor", "preToolUse", "Write", json!({"file_path": "new", "content": "1"}));
    team.put("new", "1");
    call("cursor", "postToolUse", "Write", json!({"file_path": "new", "content": "1"}));
    let stop = |status| send(&team, "cursor", "stop", json!({"cursor_version": "3", "status": status}));
    assert_eq!(stop("aborted"), json!({}));
    has(stop("completed")["followup_message"].as_str().unwrap(), &["CHECK_FAILED"]);
}
