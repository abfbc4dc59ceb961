//! Each fault is named, and its way forward works.

use serde_json::{Value, json};

use super::{CLAUDE, Home};
use crate::support::{Reply, items};

fn check_with(home: &Home, field: &str, value: &str) -> Option<Value> {
    let diagnosis = home.call("-C repo doctor --json").json();
    items(&diagnosis["checks"]).filter(|check| check[field] == value).last().cloned()
}

/// Runs Claude Code's installed hook for `event`.
fn fire(home: &Home, event: &str) -> Reply {
    fire_after(home, "", event)
}

fn fire_after(home: &Home, setup: &str, event: &str) -> Reply {
    let settings: Value = serde_json::from_str(&home.read(CLAUDE)).unwrap();
    let payload =
        json!({"hook_event_name": event, "session_id": "s", "source": "startup", "cwd": home.path("repo")});
    home.write("payload", payload.to_string());
    home.try_in_repo(&format!(
        "{setup} exec <../payload; {}",
        settings["hooks"][event][0]["hooks"][0]["command"].as_str().unwrap()
    ))
}

#[test]
fn it_proves_the_hooks_without_changing_anything_and_tells_a_probe_from_a_call() {
    let home = Home::new();
    assert_eq!(home.faults(), ["install NOT_INSTALLED"]);
    home.init("--host claude,gemini,cursor");
    home.in_repo("echo staged >>README; git add README; echo unstaged >>README");
    let state = || (home.picture(), home.in_repo("git diff --cached"), home.ok("-C repo log"));
    let before = state();
    home.assert_healthy();
    assert_eq!(state(), before);

    assert_eq!(check_with(&home, "subject", "claude").unwrap()["code"], "NEVER_CALLED");
    assert_eq!(fire(&home, "SessionStart").exit, 0);
    assert!(check_with(&home, "subject", "claude").unwrap()["last_call"].is_string());
}

#[test]
fn a_moved_program_traps_nobody_and_is_found() {
    let home = Home::new();
    home.install_program("it's here/sameworld");
    home.in_repo("\"../it's here/sameworld\" init --host claude");
    home.assert_healthy();
    home.shell("rm \"it's here/sameworld\"");
    let (tool, start) = (fire(&home, "PreToolUse"), fire(&home, "SessionStart"));
    assert_eq!((tool.exit, tool.stdout + &tool.stderr), (0, String::new()));
    assert!(start.exit == 1 && start.stderr.contains("sameworld init"));
    assert_eq!(home.faults(), ["install PROGRAM_MOVED"]);
    home.init("");
    home.assert_healthy();
    assert!(!home.read(CLAUDE).contains("s here"));
}

#[test]
fn hooks_fall_back_on_path_and_warn_only_where_init_ran() {
    for is_tracked in [false, true] {
        let home = Home::new();
        home.install_program("old/sameworld");
        if is_tracked {
            home.write(CLAUDE, "{}\n");
            home.in_repo("git add -Af; git commit -qm settings");
        }
        home.in_repo("../old/sameworld init --host claude; mv ../old ../new");
        for event in ["SessionStart", "Stop"] {
            let reply = fire(&home, event);
            assert!(reply.exit == 1 && reply.stderr.contains("nothing is guarded"), "{}", reply.stderr);
        }
        assert_eq!(fire(&home, "PreToolUse").exit, 0);
        let called = home.path("repo/.git/sameworld/hooks/claude");
        assert!(!called.exists());
        assert_eq!(fire_after(&home, "PATH=$HOME/new:$PATH;", "SessionStart").exit, 0);
        assert!(called.exists());
        // A team-mate's clone has the file and no more.
        home.in_repo("rm -r .git/sameworld-install");
        assert_eq!(fire(&home, "SessionStart").stderr.is_empty(), is_tracked);
    }
}

#[test]
fn entries_of_the_first_release_outlast_a_refresh_and_are_replaced_or_removed() {
    for old in
        ["test -x /a/sameworld && exec /a/sameworld", "command -v sameworld >/dev/null && exec sameworld"]
    {
        let home = Home::new();
        home.init("--host claude");
        let new = home.read(CLAUDE);
        let mut settings: Value = serde_json::from_str(&new).unwrap();
        for groups in settings["hooks"].as_object_mut().unwrap().values_mut() {
            groups[0]["hooks"][0]["command"] = json!(format!("{old} hook claude; exit 0"));
        }
        home.write(CLAUDE, settings.to_string());
        assert_eq!(home.init("--refresh")["changes"], json!([]));
        home.init("");
        assert_eq!(home.read(CLAUDE).parse::<Value>().unwrap(), new.parse::<Value>().unwrap());
        home.write(CLAUDE, settings.to_string());
        home.uninstall();
        assert_eq!(home.read(CLAUDE), "{}");
    }
}

#[test]
fn init_and_doctor_name_the_worktrees_that_codex_makes_until_the_fix_is_applied() {
    let home = Home::new();
    assert!(!home.init("--host claude")["notes"].to_string().contains("makes itself"));
    assert!(home.init("--host codex")["notes"].to_string().contains("makes itself"));
    let gap = check_with(&home, "code", "WORKTREE_UNCOVERED").unwrap();
    home.in_repo(gap["fix"].as_str().unwrap().split('`').nth(1).unwrap());
    home.in_repo("git commit -qm codex; git -c core.hooksPath=/dev/null worktree add -q ../own");
    assert!(home.path("own/.codex").is_dir());
    assert!(!home.call("-C repo doctor").stdout.contains("makes itself"));
    assert!(!home.init("")["notes"].to_string().contains("makes itself"));
}

#[test]
fn a_program_that_does_not_answer_is_no_proof() {
    let home = Home::new();
    home.install_program("bin/sameworld");
    home.in_repo("../bin/sameworld init --host claude");
    home.shell("rm bin/sameworld; echo '#!/bin/sh' >bin/sameworld; chmod +x bin/sameworld");
    assert_eq!(home.faults(), ["claude HOOK_FAILED", "git HOOK_FAILED"]);
}

#[test]
fn switches_that_turn_hooks_off_are_found() {
    let home = Home::new();
    home.init("--host claude,gemini");
    home.write(".claude/settings.json", r#"{"disableAllHooks": true}"#);
    home.write(".gemini/settings.json", r#"{"hooksConfig": {"enabled": false}}"#);
    home.in_repo("git config core.hooksPath /dev/null");
    assert_eq!(home.faults(), ["claude HOOKS_DISABLED", "gemini HOOKS_DISABLED", "git HOOKS_DISABLED"]);
    home.init("");

    home.write("repo/.claude/settings.json", r#"{"disableAllHooks": false}"#);
    home.in_repo("rm ../.gemini/settings.json; git config --unset core.hooksPath");
    home.assert_healthy();
}

#[test]
fn codex_must_trust_every_hook() {
    let home = Home::new();
    assert!(home.init("--host codex")["notes"].to_string().contains("/hooks"));
    let file = home.path("repo/.codex/hooks.json").canonicalize().unwrap();
    let mut config = String::new();
    for event in "pre_tool_use post_tool_use user_prompt_submit session_start session_end post_compact stop subagent_stop".split(' ') {
        assert_eq!(home.faults(), ["codex HOOKS_UNTRUSTED"]);
        config += &format!("[hooks.state.'{}:{event}:0:0']\ntrusted_hash = 'sha256:0'\n", file.display());
        home.write(".codex/config.toml", &config);
    }
    home.assert_healthy();
    home.shell("touch -t 202001010000 .codex/config.toml");
    assert_eq!(check_with(&home, "code", "HOOKS_UNTRUSTED").unwrap()["status"], "not_established");
    home.write(".codex/config.toml", config + "[features]\nhooks = false\n");
    assert_eq!(home.faults(), ["codex HOOKS_DISABLED"]);
}

#[test]
fn settings_that_the_host_ignores_or_that_lost_the_hooks_are_found() {
    let home = Home::new();
    home.init("--host claude");
    let installed = home.read(CLAUDE);
    for (text, fault) in [
        (format!("// mine\n{installed}"), "claude SETTINGS_BROKEN"),
        (installed.replace(']', ""), "claude SETTINGS_BROKEN"),
        (installed.replace("\"Stop\"", "\"Notification\""), "claude WORKTREE_UNCOVERED"),
    ] {
        home.write(CLAUDE, text);
        assert_eq!(home.faults(), [fault]);
    }
    home.in_repo("git clean -qfdx; git config core.hooksPath elsewhere");
    assert_eq!(home.faults(), ["claude WORKTREE_UNCOVERED", "git WORKTREE_UNCOVERED"]);
    home.init("");
    home.assert_healthy();
}

#[test]
fn a_broken_policy_and_a_broken_store_are_found() {
    let home = Home::new();
    home.init("--host claude");
    home.write("repo/sameworld.toml", "[gate]\nmood = 1\n");
    assert_eq!(home.faults(), ["policy POLICY_BROKEN"]);
    assert!(home.failures()[0]["message"].as_str().unwrap().contains("sameworld.toml:2:1"));

    home.in_repo("rm sameworld.toml .git/sameworld/store.db*; seq 2000 >.git/sameworld/store.db");
    assert!(home.faults().contains(&"store STORE_BROKEN".to_owned()));
    home.in_repo("mv .git/sameworld ../broken");
    home.init("");
    home.assert_healthy();
}

#[test]
fn a_first_policy_that_waits_for_a_person_is_no_pass() {
    let home = Home::new();
    home.init("--host claude");
    home.write("repo/sameworld.toml", "[checks.tests]\nrun = ['false']");
    assert_eq!(check_with(&home, "code", "POLICY_DIFFERS").unwrap()["fix"], "sameworld policy adopt");
    home.ok("-C repo policy adopt");
    assert_eq!(check_with(&home, "subject", "policy").unwrap()["status"], "verified");
}

#[test]
fn a_leftover_index_lock_is_named_and_never_deleted() {
    let home = Home::new();
    home.init("--host claude");
    home.in_repo("git worktree add -q ../other; touch .git/worktrees/other/index.lock");
    assert_eq!(check_with(&home, "code", "INDEX_LOCKED").unwrap()["status"], "not_established");
    home.in_repo("touch -t 202001010000 .git/worktrees/other/index.lock");
    assert_eq!(home.faults(), ["git INDEX_LOCKED"]);
    assert!(home.path("repo/.git/worktrees/other/index.lock").exists());
}

#[test]
fn observing_lasts_until_a_plain_init() {
    let home = Home::new();
    home.init("--host claude --observe");
    home.assert_healthy();
    home.in_repo("git worktree add -q ../later");
    assert!(check_with(&home, "code", "OBSERVING").is_some());
    home.init("");
    assert_eq!(check_with(&home, "code", "OBSERVING"), None);
}
