//! What the guard must learn from git, since git's files do not tell.

use super::{LINES, Team};

#[test]
fn a_change_that_git_is_told_to_overlook_is_still_somebodys_work() {
    for index in ["true", "git update-index --index-version 4", "git update-index --split-index"] {
        let team = Team::new();
        team.person(&format!("git update-index --assume-unchanged x; {index}; echo mine >>x"));
        let a = team.agent("a");
        for line in ["rm x", "git reset --hard", "git stash; make; git stash pop"] {
            a.run(line).refused(&["would discard", "a person in x"]);
        }
        a.change("z", "two", "TWO");
        a.run("git add -A; git commit -qam mine").silent();
        assert_eq!(team.person("git ls-files -v x"), "h x");
    }
}

#[test]
fn a_skipped_file_is_guarded_against_all_but_git_which_spares_it() {
    let team = Team::new();
    team.person("git update-index --skip-worktree x y; echo mine >>x");
    let a = team.agent("a");
    a.run("rm x").refused(&["a person in x"]);
    a.run("git reset -q --hard").silent();
    a.run_script("rm y");
    assert_eq!(team.last_change("y")["by"], "claude/a");
    team.undo_last_change("y");
    assert_eq!([team.text("x"), team.text("y")], [format!("{LINES}mine\n"), LINES.into()]);
}

#[test]
fn what_a_sparse_checkout_leaves_out_is_nobodys_deletion() {
    let team = Team::with("", &[("in/a", LINES), ("out/a", LINES)], "");
    team.person("git sparse-checkout set in");
    let a = team.agent("a");
    a.change("in/a", "two", "TWO");
    a.run("git reset -q --hard").silent();
    team.person("! sameworld blame file:out/a");
}

#[test]
#[ignore = "needs reftable"]
fn a_cherry_pick_is_known_as_one_with_either_format_of_refs() {
    for format in ["files", "reftable"] {
        let team = Team::new();
        team.person(&format!(
            "git init -qb main --ref-format={format} ../other; cd ../other; echo 1 >x; git add x; git commit -qm 1
             git switch -qc side; echo 2 >x; git commit -qam 2; git switch -q main; echo 3 >x; git commit -qam 3"
        ));
        let tree = sameworld_git::WorkTree::around(&team.project.path("other")).unwrap();
        assert!(!tree.is_integrating());
        for (start, end) in [("cherry-pick side", "cherry-pick"), ("revert side", "revert")] {
            team.person(&format!("cd ../other; ! git {start}"));
            assert!(tree.is_integrating() && tree.branch() == "main", "{format} {start}");
            team.person(&format!("git -C ../other {end} --abort"));
        }
    }
}

#[test]
fn the_folder_around_a_bare_repository_has_no_work_and_its_worktrees_are_guarded_from_it() {
    let team = Team::new();
    team.person(
        "git clone -q --bare . ../hub/.bare; cd ../hub; echo 'gitdir: .bare' >.git
         git worktree add -q main main; cd main; sameworld init --host claude; echo mine >>x",
    );
    let mut a = team.agent("a");
    a.folder = team.project.path("hub").canonicalize().unwrap();
    a.run("touch note; rm note").silent();
    a.run("git -C main restore x").refused(&["a person in x"]);
    team.person("cd ../hub; ! sameworld blame file:y");
}

#[test]
fn a_submodule_that_keeps_its_own_git_folder_is_checked_for_staleness() {
    let team = Team::new();
    team.person("git clone -q . lib; git submodule add -q ./lib lib; git commit -qm lib; test -d lib/.git");
    let a = team.agent("a");
    a.read("lib/x").silent();
    team.person("echo mine >>lib/x");
    a.write("lib/x", "new\n").refused(&["STALE_READ"]);
}

#[test]
fn a_persons_resolution_of_a_conflict_is_their_work_and_the_bare_conflict_is_not() {
    let scene = |team: &Team, start: &str, resolve: &str, line: &str| {
        team.person(&format!(
            "git switch -qc side; sed -i s/two/side/ x y; git commit -qam side; git switch -q main
             sed -i s/two/main/ x; git commit -qam main; git {start} side || {resolve}"
        ));
        team.agent("a").run(line)
    };
    for (start, resolve, line) in [
        ("merge", "echo resolved >x", "git checkout HEAD -- x"),
        ("merge", "echo resolved >>x", "git merge --abort"),
        ("merge", "{ echo resolved >x; git add x; }", "git merge --abort"),
        ("cherry-pick", "echo resolved >x", "git cherry-pick --abort"),
        ("rebase", "echo resolved >x", "git rebase --abort"),
    ] {
        let unguarded = Team::observed();
        scene(&unguarded, start, resolve, line).passes();
        assert!(!unguarded.text("x").contains("resolved"), "{line}");
        scene(&Team::new(), start, resolve, line).refused(&["a person in x", "FOREIGN_WORK"]);
        scene(&Team::new(), start, "true", line).passes();
    }
}

#[test]
fn a_refused_abort_offers_an_end_of_the_rebase_that_keeps_the_work() {
    let team = Team::new();
    team.person(
        "git switch -qc side; sed -i s/two/side/ x; git commit -qam side; git switch -q main
        sed -i s/two/main/ x; git commit -qam main",
    );
    let (a, before) = (team.agent("a"), team.person("git rev-parse HEAD"));
    a.run("git rebase side || true").passes();
    team.person("echo note >>z");
    let reason = a.run("git rebase --abort").refused(&["FOREIGN_WORK", "a person in z"]);
    a.run(super::offered(&reason, "to end the rebase")).passes();
    assert_eq!(team.person("git status -sb; git rev-parse HEAD"), format!("## main\n M z\n{before}"));
    team.person("test ! -e .git/rebase-merge");
}
