//! The user's own git hooks, run by a command that itself changes no file.

use super::Team;

fn team(hook: &str) -> Team {
    let team = Team::new();
    team.person(&format!(
        "git init -q --bare ../remote; git remote add origin ../remote; mkdir -p ../hooks
         printf '#!/bin/sh\\necho hooked >>x\\n' >{hook}; chmod +x {hook}"
    ));
    team
}

#[test]
fn what_a_hook_writes_is_the_agents() {
    for (hook, setup, line) in [
        (".git/hooks/pre-push", "true", "git push -q origin main"),
        ("../hooks/pre-push", "git config core.hooksPath ../hooks", "git push -qn origin main"),
        (".git/hooks/reference-transaction", "true", "git tag v1"),
    ] {
        let team = team(hook);
        team.person(setup);
        let (a, b) = team.agents();
        a.run(line).silent();
        assert_eq!(team.last_change("x")["by"], "claude/a", "{line}");
        b.run("git restore .").refused(&["claude/a in x"]);
        a.run("git restore .").silent();
    }
}

#[test]
fn without_such_a_hook_a_change_during_a_push_is_a_persons() {
    let team = team(".git/hooks/post-merge");
    let (a, line) = (team.agent("a"), "git push -q origin main");
    let pushes = || a.execute(line).inspect(|_| team.put("x", "mine\n"));
    a.call("Bash", serde_json::json!({"command": line}), pushes).silent();
    a.run("git restore .").refused(&["person in x"]);
}
