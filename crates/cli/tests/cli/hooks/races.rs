use std::process::Stdio;
use std::time::{Duration, SystemTime};

use sameworld_core::limits;
use sameworld_ownership::edit::Edit;
use sameworld_workspace::{FileEdit, Tool, ToolCall};
use serde_json::json;

use super::{Agent, Team, has};
use crate::support::wait_until;

fn begin_write(agent: &Agent, content: &str) -> (super::Said, serde_json::Value) {
    agent.begin("Write", json!({"file_path": agent.folder.join("x"), "content": content}))
}

#[test]
fn g11_of_two_that_have_not_written_yet_one_passes() {
    let scene = |team: &Team| {
        let (a, b) = team.agents();
        a.read("x").silent();
        b.read("x").silent();
        let (first, call) = begin_write(&a, "a\n");
        first.silent();
        (begin_write(&b, "b\n").0, call)
    };
    scene(&Team::observed()).0.passes();

    let team = Team::new();
    let (second, call) = scene(&team);
    second.refused(&["PATH_CLAIMED", "claude/a is about to write x"]);
    let (a, b) = team.agents();
    b.write("y", "another file\n").silent();
    a.finish(call, Err("denied".into())).silent();
    b.write("x", "b\n").silent();
}

#[test]
fn g11_a_claim_expires_if_no_write_follows() {
    let team = Team::new();
    let a = team.agent("a");
    begin_write(&a, "a\n").0.silent();
    let is_refused_after = |wait: Duration| {
        let edit = FileEdit { path: "x".into(), edit: Edit::Write("b\n".into()), move_to: None };
        let call = ToolCall {
            id: "1".into(),
            names: vec!["Write".into()],
            tool: Tool::Edit(vec![edit]),
            may_repeat: false,
        };
        team.agent("b").at(SystemTime::now() + wait, |guard| guard.before(&call)).refusal.is_some()
    };
    assert!(is_refused_after(Duration::ZERO));
    assert!(!is_refused_after(limits::CLAIM));
}

#[test]
fn g13_a_process_that_dies_with_the_lock_stops_nobody() {
    let team = Team::new();
    let hold = "import fcntl, sys; f = open('repo/.git/sameworld/lock'); fcntl.flock(f, fcntl.LOCK_EX); open('held', 'w'); sys.stdin.read()";
    let mut holder =
        team.project.program("python3").args(["-c", hold]).stdin(Stdio::piped()).spawn().unwrap();
    wait_until(|| team.project.path("held").exists());
    // While its holder lives, the lock does keep a writer out.
    let lock = std::fs::File::open(team.project.path("repo/.git/sameworld/lock")).unwrap();
    assert!(matches!(lock.try_lock(), Err(std::fs::TryLockError::WouldBlock)));
    std::thread::scope(|threads| {
        threads.spawn(|| team.agent("a").change("x", "two", "TWO"));
        holder.kill().unwrap();
        holder.wait().unwrap();
    });
}

#[test]
fn g13_gits_own_lock_is_diagnosed_and_left_alone() {
    let team = Team::new();
    let a = team.agent("a");
    team.put(".git/index.lock", "");
    a.change("x", "two", "TWO");
    // git alone says neither how old it is nor who is at work.
    has(&a.execute("git add x").unwrap_err(), &["index.lock': File exists"]);
    has(&a.run("git add x").context, &["index.lock is", "no other agent", "ask a person"]);
    team.person("rm .git/index.lock");
    a.run("git add x").silent();
}

#[test]
fn an_agent_that_keeps_losing_gets_its_turn() {
    let team = Team::new();
    let (slow, quick) = team.agents();
    for round in 0..limits::LOSSES_BEFORE_PRIORITY {
        slow.read("x").passes();
        quick.write("x", &format!("round {round}\n")).passes();
        slow.write("x", "slow\n").refused(&["STALE_READ"]);
    }
    // Its turn may run out on a busy machine, so the log is asked rather than the next edit.
    let refusals = team.json("log --refused -n 1");
    assert_eq!(refusals["events"][0]["data"]["streak"]["keys"], json!(["file:.:x"]));
    assert!(refusals["events"][0]["data"]["streak"]["turn"].is_object());
}

#[test]
fn agents_that_fight_over_two_files_lose_no_update() {
    const AGENTS: usize = 6;
    const ROUNDS: usize = 4;
    let team = Team::with("", &[("0", ""), ("1", "")], "");
    std::thread::scope(|threads| {
        for number in 0..AGENTS {
            let team = &team;
            threads.spawn(move || {
                let agent = team.agent(&number.to_string());
                for round in 0..ROUNDS {
                    let name = (round % 2).to_string();
                    wait_until(|| {
                        agent
                            .write(&name, &format!("{}{number} {round}\n", agent.read(&name).output))
                            .refusal
                            .is_none()
                    });
                }
            });
        }
    });
    assert_eq!((team.text("0") + &team.text("1")).lines().count(), AGENTS * ROUNDS);
}

#[test]
fn git_is_asked_again_when_a_save_kills_it_and_a_lasting_failure_names_the_signal() {
    let team = Team::with("[checks.tests]\nrun = ['true']\n", &[], "");
    let (a, b) = team.agents();
    b.change("x", "two", "TWO");
    let real = team.person("command -v git");
    // It dies as git does when a file that it has mapped shrinks, once for each line of `deaths`.
    let dies = r#"case " $* " in *" status "*|*" add "*) if [ -s ~/deaths ]; then
        tail -n +2 ~/deaths > ~/rest; mv ~/rest ~/deaths; ulimit -c 0; kill -BUS $$; fi; esac"#;
    team.project.write("frail/git", format!("#!/bin/sh\n{dies}\nexec {real} \"$@\"\n"));
    team.person("chmod +x ../frail/git");
    let input = json!({"command": "git restore x"});
    let payload =
        json!({"hook_event_name": "PreToolUse", "cwd": a.folder, "tool_name": "Bash", "tool_input": input});
    team.project.write("payload", payload.to_string());
    let after = |deaths: usize, command: &str| {
        team.project.write("deaths", "\n".repeat(deaths));
        let output = team.person(&format!("PATH=$HOME/frail:$PATH sameworld {command} < ../payload"));
        assert_eq!(team.project.read("deaths"), "");
        output
    };
    has(&after(limits::GIT_TRIES - 1, "hook claude"), &["FOREIGN_WORK"]);
    has(&after(limits::GIT_TRIES, "hook claude"), &["deny", "unchecked", "git status", "SIGBUS"]);
    has(&after(1, "check"), &["passed"]);
}
