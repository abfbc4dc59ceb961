//! git runs with the store's write lock released. Debug builds also assert that in every other test.

use serde_json::json;

use super::{Team, has};

/// Sends `agent`'s line to its hook. Before each git process whose arguments hold `word`, `script` runs.
fn with_slow_git(team: &Team, line: &str, word: &str, script: &str) -> String {
    let payload = json!({
        "hook_event_name": "PreToolUse", "session_id": "a", "cwd": team.agent("a").folder,
        "tool_name": "Bash", "tool_input": {"command": line}, "tool_use_id": "1",
    });
    team.project.write("payload", payload.to_string());
    let git = team.person("command -v git");
    team.project.write(
        "bin/git",
        format!("#!/bin/sh\ncase \"$*\" in *{word}*) (cd ~/repo; {script}) >&2;; esac\nexec {git} \"$@\"\n"),
    );
    team.person("chmod +x ~/bin/git; PATH=~/bin:$PATH sameworld hook claude <~/payload")
}

fn with_shared_file() -> Team {
    let team = Team::new();
    let (a, b) = team.agents();
    a.change("x", "two", "TWO");
    b.change("x", "seven", "SEVEN");
    team.put("y", "a person's\n");
    team
}

#[test]
fn no_git_process_of_a_commit_holds_up_other_writers() {
    let team = with_shared_file();
    let probe = "flock -sn .git/sameworld/lock echo free >>~/seen || echo held >>~/seen";
    has(&with_slow_git(&team, "git commit -am all", "", probe), &["FOREIGN_WORK", "claude/b in x"]);
    let seen = team.project.read("seen");
    assert!(seen.lines().count() > 5 && !seen.contains("held"), "{seen}");
    team.person(&format!("flock .git/sameworld/lock sh -c '{probe}'"));
    has(&team.project.read("seen"), &["held"]);
}

#[test]
fn a_call_that_is_overtaken_is_judged_by_the_newer_state_and_asks_nothing_twice() {
    let team = with_shared_file();
    let release = "echo >>~/asked; PATH=${PATH#*:} sameworld release x y";
    let answer = with_slow_git(&team, "git commit -am all", "hash-object*--stdin*-w", release);
    assert_eq!((answer.as_str(), team.project.read("asked").as_str()), ("", "\n"));
}
