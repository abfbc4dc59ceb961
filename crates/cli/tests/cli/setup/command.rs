//! Who may run `init`, what it asks, and what it does besides writing hooks.

use serde_json::json;

use super::{ALL_HOSTS, CLAUDE, Home};
use crate::support::{PROGRAM, Project, Reply, column};

const RECORD: &str = "repo/.git/sameworld-install/record.json";

#[test]
fn init_keeps_the_status_clean_is_safe_to_repeat_and_leaves_no_trace() {
    let home = Home::new();
    let before = home.picture();
    assert_eq!(home.init(ALL_HOSTS)["applied"], true);
    assert_eq!(home.in_repo("git status --porcelain"), "");
    assert!(!home.read(CLAUDE).contains("WorktreeCreate"));

    let installed = home.picture();
    assert_eq!(home.init(ALL_HOSTS)["changes"], json!([]));
    assert_eq!(home.init("")["hosts"], json!(["claude", "codex", "gemini", "cursor"]));
    assert_eq!(home.picture(), installed);

    home.uninstall();
    assert_eq!(home.picture(), before);
    assert_eq!(home.uninstall()["changes"], json!([]));
}

#[test]
fn a_dry_run_shows_the_same_changes_and_makes_none() {
    let home = Home::new();
    for command in ["init --host claude", "uninstall"] {
        let before = home.picture();
        let shown = home.ok(&format!("-C repo {command} --dry-run"));
        assert_eq!((&shown["applied"], home.picture()), (&json!(false), before));
        assert_eq!(shown["changes"], home.ok(&format!("-C repo {command}"))["changes"]);
        assert!(column(&shown["changes"], "path").iter().any(|path| path.ends_with(CLAUDE)));
    }
}

#[test]
fn hosts_are_found_by_their_programs_and_folders() {
    let home = Home::new();
    home.shell("mkdir bin; ln -s \"$(command -v git)\" bin/git");
    let found = || {
        let mut init = home.command("-C repo init --dry-run --json");
        Reply::from(init.env("PATH", home.path("bin")).output().unwrap()).json()
    };
    assert!(found()["error"]["hint"].as_str().unwrap().contains("--host"));
    home.shell("mkdir .codex repo/.gemini; touch bin/claude; chmod +x bin/claude");
    assert_eq!(found()["hosts"], json!(["claude", "codex", "gemini"]));
}

#[test]
fn it_asks_only_at_a_terminal() {
    const AT_TERMINAL: &str = "
import os, pty, subprocess, sys
person, terminal = pty.openpty()
os.write(person, sys.argv[1].encode() + b'\\n')
sys.exit(subprocess.run(sys.argv[2:], stdin=terminal, stdout=terminal).returncode)";
    for (answer, flags, is_installed) in [("n", "", false), ("y", "", true), ("n", "--yes", true)] {
        let home = Home::new();
        let mut init = home.program("python3");
        init.args(["-c", AT_TERMINAL, answer, PROGRAM, "-C", "repo", "init", "--host=claude"]);
        assert_eq!(init.args(flags.split_whitespace()).status().unwrap().success(), is_installed);
        assert_eq!(home.path(CLAUDE).exists(), is_installed);
    }
    let reply = Home::new().call("-C repo init --host claude");
    assert!(
        reply.exit == 0 && reply.stdout.contains("create .claude/settings.local.json"),
        "{}",
        reply.stdout
    );
}

#[test]
fn an_agent_can_neither_install_nor_uninstall() {
    let home = Home::new();
    home.init("--host claude");
    home.start_session("a1");
    let before = home.picture();
    for line in ["init --observe", "uninstall"] {
        for variable in ["SAMEWORLD_AGENT", "CLAUDE_CODE_SESSION_ID"] {
            let output =
                home.command(&format!("-C repo --json {line}")).env(variable, "a1").output().unwrap();
            assert_eq!(Reply::from(output).json()["error"]["code"], "NOT_PERMITTED", "{line} {variable}");
        }
    }
    assert_eq!(home.picture(), before);
}

#[test]
fn a_person_can_uninstall_with_a_broken_store_and_a_broken_policy() {
    let home = Home::new();
    home.init("--host claude");
    home.start_session("a1");
    home.in_repo("echo '[' >sameworld.toml; rm .git/sameworld/store.db*; seq 2000 >.git/sameworld/store.db");
    assert_ne!(home.try_in_repo(&format!("CLAUDE_CODE_SESSION_ID=a1 '{PROGRAM}' uninstall")).exit, 0);
    home.uninstall();
    assert!(!home.path(CLAUDE).exists());
}

#[test]
fn init_adopts_the_policy_and_stops_at_a_broken_one() {
    let home = Home::new();
    home.write("repo/sameworld.toml", "[budgets.calls]\nlimt = 1\n");
    assert_eq!(home.expect(2, "-C repo init --host claude")["error"]["line"], 2);
    assert!(!home.path(CLAUDE).exists());
    for limit in [1, 2] {
        home.write("repo/sameworld.toml", format!("[budgets.calls]\nlimit = {limit}\n"));
        assert_eq!(home.init("--host claude")["policy"], "sameworld.toml");
        assert_eq!(home.ok("-C repo policy show")["differs"], false);
    }
}

#[test]
fn bad_requests_are_explained() {
    assert_eq!(Project::new().expect(2, "init --host claude")["error"]["code"], "NOT_FOUND");
    let home = Home::new();
    assert!(home.call("-C repo init --host claud").stderr.contains("claude"));
    assert!(home.call("-C repo init --host claude --world other").stderr.contains("SAMEWORLD_WORLD"));
}

#[test]
fn a_newer_record_is_refused_and_a_lost_one_is_not_needed() {
    let home = Home::new();
    let before = home.in_repo("ls .git/hooks; cat .git/info/exclude");
    home.init("--host claude");
    home.write(RECORD, r#"{"format": 2}"#);
    for command in ["init", "uninstall"] {
        assert_eq!(home.expect(2, &format!("-C repo {command}"))["error"]["code"], "STORE_TOO_NEW");
    }
    home.shell(&format!("rm {RECORD}"));
    home.uninstall();
    assert!(!home.path(CLAUDE).exists());
    assert_eq!(home.in_repo("ls .git/hooks; cat .git/info/exclude"), before);
}

#[test]
fn a_moved_repository_stays_guarded_and_can_be_restored() {
    let home = Home::new();
    home.write(CLAUDE, "{ }");
    let before = home.picture();
    home.shell("mv repo 'old place'");
    home.ok("-C 'old place' init --host claude,gemini");
    home.shell("mv 'old place' repo");
    home.assert_healthy();
    home.uninstall();
    assert_eq!(home.picture(), before);
}
