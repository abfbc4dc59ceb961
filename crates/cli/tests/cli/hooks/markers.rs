//! Conflict markers at an agent's commit and stop.

use super::{Agent, Team, has};

const EXAMPLE: &str = "<<<<<<< ours\n1\n=======\n2\n>>>>>>> theirs\n";

/// The agent's branch and `main` have each rewritten `x`.
fn diverged(team: &Team) -> Agent<'_> {
    let a = team.in_worktree("a");
    a.run("echo mine >x; git commit -qam mine").passes();
    team.person("echo theirs >x; git commit -qam theirs");
    a
}

#[test]
fn a_conflict_is_committed_only_once_it_is_settled() {
    for (start, finish) in [
        ("git merge main", "git commit -qam merge"),
        ("git rebase main", "git add -A && GIT_EDITOR=true git rebase --continue"),
    ] {
        let team = Team::new();
        let a = diverged(&team);
        a.run(&format!("{start} || true")).passes();
        a.run(finish).refused(&["CONFLICT_MARKERS", "x:1"]);
        a.run("echo both >x").passes();
        a.run(finish).passes();
        a.stop().passes();
    }
    let team = Team::observed();
    let a = diverged(&team);
    a.run("git merge main || true").passes();
    a.run("git commit -qam merge").passes();
    assert!(team.person("git show a:x").contains("<<<<<<<"));
}

#[test]
fn markers_that_one_line_makes_and_commits_meet_gits_hook_or_else_the_stop() {
    let team = Team::new();
    let a = diverged(&team);
    let line =
        "git rebase main || true; git add -A; GIT_EDITOR=true git rebase --continue 2>&1 || echo failed";
    has(&a.run(line).passes().output, &["CONFLICT_MARKERS", "failed"]);
    a.run("git rebase --abort").passes();
    team.person("rm .git/hooks/prepare-commit-msg");
    a.run(line).passes();
    a.stop().refused(&["CONFLICT_MARKERS", "x:1"]);
    a.run("echo both >x; git commit -qam mend").passes();
    a.stop().passes();
}

#[test]
fn an_example_and_markers_that_others_brought_pass() {
    let team = Team::new();
    let a = team.in_worktree("a");
    team.put("theirs.txt", EXAMPLE);
    team.person("git add -A; git commit -qm theirs");
    a.run("git merge -q main; mkdir fixtures").passes();
    a.write("fixtures/one.txt", EXAMPLE).passes();
    a.run("git add -A; git commit -qm example").passes();
    a.stop().passes();
    a.write("notes.txt", EXAMPLE).passes();
    a.stop().refused(&["notes.txt:1"]);
    a.run("git add -A; git commit -qm notes").refused(&["notes.txt:1"]);
    a.run("git add -A; git commit -qm notes -m 'Fits: notes.txt'").passes();
    a.stop().passes();
}
