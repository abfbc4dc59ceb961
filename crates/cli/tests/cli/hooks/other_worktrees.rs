//! Loops and scripts that reach into the worktrees of others.

use super::{Team, has, offered};

/// In the worktree `b`, that agent has changed `x` and a person `y`.
fn team() -> Team {
    let team = Team::new();
    team.in_worktree("b").change("x", "one", "of b");
    team.person("echo mine >>../b/y");
    team
}

#[test]
fn a_removal_of_worktrees_that_are_not_spelled_out_is_judged_for_all() {
    for line in [
        r#"for w in ../b*; do git worktree remove --force "$w"; done"#,
        "echo ../b | xargs -n1 git worktree remove --force",
    ] {
        let team = team();
        team.agent("a").run(line).refused(&["FOREIGN_WORK"]);
        team.person("git -C ../b commit -qam done");
        team.agent("a").run(line).passes();
        assert!(!team.project.path("b").exists());
    }
}

#[test]
fn what_a_script_removes_with_a_worktree_is_kept_and_told() {
    let team = team();
    team.project.write("tidy.sh", "for w in ../b*; do git worktree remove --force $w; done");
    let said = team.agent("a").run("sh ../tidy.sh").passes();
    has(&said.context, &["Copies of x, y are in ", "/repo/.git/sameworld/rescued/"]);
    has(&team.person("cat .git/sameworld/rescued/*/*"), &["of b", "mine"]);
}

#[test]
fn a_reset_of_another_worktree_is_the_agents_and_can_be_undone() {
    for line in ["sh ../sync.sh", r#"for w in ../b*; do git -C "$w" reset -q --hard; done"#] {
        let team = team();
        team.project.write("sync.sh", "git -C ../b reset -q --hard");
        let said = team.agent("a").run(line).passes();
        team.person(&format!("cd ../b; {}", offered(&said.context, "")));
        has(&team.project.read("b/y"), &["mine"]);
        has(&team.person("cd ../b; sameworld blame x"), &["claude/a"]);
    }
}

#[test]
fn a_script_that_names_no_worktree_answers_for_none() {
    let team = team();
    team.project.write("build.sh", "rm -f out.log");
    let a = team.agent("a");
    let runs = || a.execute("sh ../build.sh").inspect(|_| drop(team.person("git -C ../b checkout -q y")));
    a.call("Bash", serde_json::json!({"command": "sh ../build.sh"}), runs).silent();
}

#[test]
fn the_main_checkouts_key_is_masked_in_a_worktree() {
    const KEY: &str = "q8Zr4Tn1Vx7Lm2Kd9Wb3Hs6";
    for file in [".env", "misc/.env"] {
        let team = Team::new();
        team.put(file, &format!("API_KEY={KEY}\n"));
        let b = team.in_worktree("b");
        b.change("x", "one", KEY);
        let said = team.agent("a").run("git -C ../b stash").refused(&["API_KEY"]);
        assert!(!said.contains(KEY) && !team.person("sameworld log export").contains(KEY), "{said}");
    }
}

#[test]
fn ignored_notes_keep_their_worktree_and_a_log_does_not() {
    let team = Team::with("", &[(".gitignore", "*.log\nplan.*\n")], "");
    let (b, a) = (team.in_worktree("b"), team.agent("a"));
    team.person("echo mine | tee ../b/build.log >../b/plan.md");
    a.run("git worktree remove ../b").refused(&["plan.md"]);
    team.person("cp ../b/plan.md .");
    b.write("plan.json", "[]\n").passes();
    a.run("git worktree remove ../b").refused(&["claude/b in plan.json"]);
    b.run("rm plan.json").passes();
    a.run("git worktree remove ../b").passes();
}
