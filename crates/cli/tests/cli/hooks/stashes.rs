//! Whose work comes back from the stash.

use serde_json::json;

use super::{Team, has};

#[test]
fn work_that_returns_after_many_stashes_or_merged_keeps_its_owner() {
    let team = Team::new();
    let a = team.agent("a");
    team.person("sed -i s/two/mine/ x; echo mine >new");
    a.run("make || true");
    team.person("git stash -qu");
    for word in ["1", "2", "3"] {
        a.change("x", "seven", word);
        a.run("git stash -q").passes();
    }
    a.change("x", "eight", "EIGHT");
    a.run("git commit -qam eight").passes();
    a.run("git stash pop -q 'stash@{3}' && echo own >>y").passes();
    has(&team.text("x"), &["mine", "EIGHT"]);
    a.run("git restore x").refused(&["a person in x"]);
    a.run("git clean -f").refused(&["a person in new"]);
    a.run("git restore y").silent();
}

#[test]
fn two_lines_that_stash_and_pop_do_not_run_at_once() {
    let scene = |team: &Team, line: &str| {
        let (c, d) = (team.in_worktree("c"), team.in_worktree("d"));
        c.change("x", "two", "by c");
        d.change("y", "two", "by d");
        let (_, call) = c.begin("Bash", json!({"command": "git stash; make; git stash pop"}));
        c.execute("git stash").unwrap();
        let said = d.run(line);
        c.finish(call, c.execute("git stash pop"));
        (said, team.person("cat ../c/x ../c/y"))
    };
    let (_, files) = scene(&Team::observed(), "git stash");
    assert!(files.contains("by d") && !files.contains("by c"));
    for line in ["git stash", "git stash; make; git stash pop"] {
        let team = Team::new();
        let (said, files) = scene(&team, line);
        said.refused(&["PATH_CLAIMED", "claude/c is running a command that uses git's stash"]);
        has(&files, &["by c"]);
        let mut d = team.agent("d");
        d.folder.set_file_name("d");
        d.run("git stash -q; git stash pop -q").passes();
    }
    scene(&Team::new(), "git stash list; git rebase -q --autostash main").0.passes();
}

#[test]
fn a_pop_must_bring_back_lines_that_a_person_has_only_in_the_index() {
    let scene = |team: &Team, line: &str| {
        team.person("sed -i s/two/staged/ x; git add x; sed -i s/staged/later/ x");
        (team.agent("a").run(line), team.person("git show :x").contains("staged"))
    };
    let line = "git stash -q; git stash pop -q";
    assert!(!scene(&Team::observed(), line).1);
    scene(&Team::new(), line).0.refused(&["only in git's index", "pop --index"]);
    let (said, is_kept) = scene(&Team::new(), &format!("{line} --index"));
    assert!(said.refusal.is_none() && is_kept);
}

#[test]
fn status_has_work_again_as_soon_as_a_person_has_popped_it() {
    let team = Team::new();
    let a = team.agent("a");
    a.change("x", "two", "2");
    team.person("git stash -q");
    a.run("python3 -c pass").passes();
    let files = || team.json("status")["workspaces"][0]["work"][0]["files"].to_string();
    assert_eq!(files(), "[]");
    team.person("git stash pop -q");
    assert_eq!(files(), "[\"x\"]");
}

#[test]
fn a_stash_takes_no_lines_that_a_person_has_only_in_the_index() {
    let team = Team::new();
    let a = team.agent("a");
    a.change("y", "one", "uno");
    team.person("echo mine >>x; git add x; git restore --source=HEAD --worktree x");
    a.run("git stash").refused(&["only in git's index, in x"]);
    team.person("git reset -q");
    a.run("git stash").passes();
}
