//! What git does to files as it moves `HEAD` or removes a worktree.

use super::{Team, offered};

#[test]
fn lines_that_a_person_takes_out_of_a_commit_are_protected_again() {
    for reset in ["git reset -q HEAD~1", "git reset -q --soft HEAD~1", "git reset -q HEAD~1; echo more >>z"] {
        let team = Team::new();
        let (a, b) = team.agents();
        a.change("x", "two", "2");
        team.person("echo note >>y; echo new >new; git add -A; git commit -qm wip");
        b.run("python3 -c pass").passes();
        team.person(reset);
        b.run("git checkout HEAD -- x").refused(&["FOREIGN_WORK", "claude/a in x"]);
        b.run("git checkout HEAD -- y").refused(&["FOREIGN_WORK", "person in y"]);
        b.run("rm new").refused(&["FOREIGN_WORK", "person in new"]);
        a.run("git commit -qm mine x").passes();
    }
}

#[test]
fn an_agent_owns_what_it_takes_out_of_commits_and_may_squash_it() {
    let team = Team::new();
    let (a, b) = team.agents();
    team.person("echo note >>y; git commit -qam first");
    a.change("x", "two", "2");
    a.run("git commit -qam second").passes();
    a.run("git reset -q --soft HEAD~2").passes();
    b.run("git commit -qam theirs").refused(&["FOREIGN_WORK", "claude/a in x"]);
    a.run("git commit -qm squashed").passes();
    b.run("git reset -q --hard").passes();
}

const IGNORES: [(&str, &str); 2] = [(".gitignore", ".env\nbuild\n"), ("web/page", "")];

#[test]
fn a_persons_settings_that_git_overwrites_are_kept_and_both_are_told() {
    for command in ["git checkout -q old", "git merge -q old", "git cherry-pick old"] {
        for file in [".env", "web/.env"] {
            let team = Team::with("", &IGNORES, "");
            team.person(&format!(
                "git switch -qc old; echo A=0 >{file}; git add -f {file}; git commit -qm oops; git switch -q main
                echo KEY=mine >{file}"
            ));
            let said = team.agent("a").run(command).passes();
            assert_eq!(team.text(file), "A=0\n");
            team.person(offered(&said.context, &format!("of a person in {file}")));
            assert_eq!(team.text(file), "KEY=mine\n", "{command}");
        }
    }
}

#[test]
fn settings_that_git_has_may_come_and_go_with_a_branch() {
    let team = Team::with("", &IGNORES, "");
    team.person(
        "git switch -qc old; echo A=0 >.env; git add -f .env; git commit -qm oops; git switch -qc older",
    );
    team.person("echo B=1 >.env; git commit -qam other");
    let a = team.agent("a");
    for branch in ["old", "main", "older"] {
        a.run("python3 -c pass").silent();
        a.run(&format!("git switch -q {branch}")).silent();
    }
}

#[test]
fn a_worktree_is_not_removed_with_the_only_copy_of_anothers_settings() {
    for command in
        ["git worktree remove ../in/w", "git worktree remove -f w", "rm -rf ../in/w", "rm -rf ../in"]
    {
        let setup =
            "echo KEY=1 >.env; git worktree add -q ../in/w; cp .env ../in/w; echo KEY=2 >../in/w/web/.env";
        let team = Team::with("", &IGNORES, "");
        team.person(setup);
        let a = team.agent("a");
        let reason = a.run(command).refused(&["FOREIGN_WORK", "person in web/.env"]);
        a.run(offered(&reason, "first run")).passes();
        a.run(command).passes();

        let team = Team::with("", &IGNORES, "--observe");
        team.person(setup);
        team.agent("a").run(command).passes();
        assert!(!team.project.path("in/w").exists());
    }
}

#[test]
fn a_stop_is_judged_for_what_the_agent_merged_picked_or_reverted() {
    for (command, breaks) in [
        ("git merge --squash bad", true),
        ("git merge --no-ff --no-edit bad", true),
        ("git cherry-pick bad", true),
        ("git revert --no-edit HEAD", true),
        ("git merge --no-edit fine", false),
    ] {
        let team = Team::with("[checks.t]\nrun = ['grep', '-q', 'good', 'x']\n", &[], "");
        team.person(
            "echo good >>x; git commit -qam mend; git switch -qc bad; echo bad >x; git commit -qam bad
            git switch -qc fine main; echo more >>x; git commit -qam fine; git switch -q main",
        );
        let a = team.agent("a");
        a.run(command).passes();
        assert_eq!(a.stop().refusal.is_some_and(|it| it.contains("CHECK_FAILED")), breaks, "{command}");
    }
}

#[test]
fn settings_that_lose_their_ignore_rule_with_a_switch_are_not_the_agents() {
    for command in ["git checkout -q old", "git reset -q --hard old"] {
        let team = Team::new();
        team.person(
            "git branch old; echo .env >>.gitignore; git commit -qam rule; echo KEY=1 >.env; sleep 0.05",
        );
        let a = team.agent("a");
        a.run(command).passes();
        a.run("git add -A && git commit -qm all").refused(&["FOREIGN_WORK", ".env"]);
        a.run("git clean -fd").refused(&["FOREIGN_WORK", ".env"]);
    }
}

#[test]
fn a_merge_on_the_same_line_does_not_let_a_commit_take_others_work() {
    for merge in ["git merge -q --squash up", "git merge -q --no-ff --no-commit up", "git revert -n HEAD"] {
        let team = Team::new();
        team.person("echo 1 >>z; git commit -qam z; git switch -qc up; touch c; git add c; git commit -qm c; git switch -q main");
        let a = team.agent("a");
        team.person("echo note >>y");
        a.run(&format!("{merge} && git commit -qam all")).refused(&["FOREIGN_WORK", "person in y"]);
        a.run(merge).passes();
        a.run("git commit -qam all").refused(&["FOREIGN_WORK", "person in y"]);
        a.run("git commit -qm merged").passes();
    }
}

#[test]
fn an_autostash_that_met_a_conflict_stays_with_whoever_wrote_its_lines() {
    for is_persons in [true, false] {
        let team = Team::new();
        team.person("git switch -qc up; echo theirs >>x; git commit -qam up; git switch -q main");
        let a = team.agent("a");
        drop(if is_persons { team.person("echo mine >>x") } else { a.run("echo mine >>x").output });
        a.run("git merge --autostash up").passes();
        let said = a.run("git checkout --ours x && git add x && git stash drop");
        assert_eq!(said.refusal.is_some_and(|it| it.contains("FOREIGN_WORK")), is_persons);
    }
}

#[test]
fn lines_in_the_index_alone_are_guarded_though_the_file_is_as_committed() {
    let team = Team::new();
    team.person("echo staged >>x; git add x; git restore --source=HEAD x");
    let a = team.agent("a");
    for command in ["git reset", "git add -A", "git reset --hard", "git commit -qam all"] {
        a.run(command).refused(&["FOREIGN_WORK", "only in git's index"]);
    }
    a.run("git reset -q -- x").passes();
}

#[test]
fn what_follows_a_cd_that_fails_is_judged_where_the_shell_stays() {
    let team = Team::new();
    let a = team.agent("a");
    team.person("echo note >>x");
    for line in [
        "cd ../gone; git reset --hard",
        "cd sub\ngit checkout -- .",
        "git fetch -q .; cd a; cd b; true && rm x",
    ] {
        a.run(line).refused(&["FOREIGN_WORK", "person in x"]);
    }
    for line in ["cd ../gone && git reset --hard", "git worktree add -q ../new; cd ../new; git reset --hard"]
    {
        assert_eq!(a.run(line).refusal, None);
    }
    assert!(team.text("x").ends_with("note\n"));
    a.run("set +e; python3 -c pass; cd ../gone; git reset --hard").tells(&["of a person in x"]);
}

#[test]
fn a_persons_work_that_a_pop_did_not_bring_back_stays_theirs() {
    let team = Team::new();
    team.person("git switch -qc up; echo theirs >>x; git commit -qam up; git switch -q main; echo ours >>x; git commit -qam ours");
    team.person("echo precious >>y");
    let a = team.agent("a");
    let said = a.run("set +e; git stash; git rebase up; git stash pop; true");
    a.run("git rebase --abort").passes();
    a.run("git stash drop").refused(&["FOREIGN_WORK", "person"]);
    a.run(offered(&said.context, "have it already")).passes();
    assert!(team.text("y").ends_with("precious\n"));
}

#[test]
fn a_persons_lines_in_a_conflict_with_the_stash_are_not_discarded() {
    let team = Team::new();
    team.person(
        "git switch -qc up; echo theirs >>x; git commit -qam up; git switch -q main; echo precious >>x",
    );
    let a = team.agent("a");
    a.run("git merge --autostash up").passes();
    for command in ["git reset --hard", "git checkout --ours x", "git restore --staged --worktree x"] {
        a.run(command).refused(&["FOREIGN_WORK", "person in x"]);
    }
}

#[test]
fn an_autostash_from_gits_settings_is_judged_and_told_like_one_on_the_line() {
    for (setting, command) in [
        ("rebase.autoStash", "git rebase up"),
        ("rebase.autoStash", "git pull --rebase . up"),
        ("merge.autoStash", "git merge up"),
        ("other.setting", "git -c rebase.autoStash=true rebase up"),
    ] {
        let team = Team::new();
        team.person(&format!(
            "git config {setting} true; git switch -qc up; echo theirs >>x; git commit -qam up
            git switch -q main; echo ours >>x; git commit -qam ours"
        ));
        let (a, b) = team.agents();
        a.change("y", "two", "2");
        b.run(command).refused(&["FOREIGN_WORK", "claude/a in y"]);
        a.run("git commit -qam mine").passes();
        team.person("echo precious >>z");
        b.run(&format!("{command} || true")).tells(&["a person's uncommitted work in git's stash: z"]);
    }
}

#[test]
fn the_reason_for_an_unfinished_stop_keeps_no_secret_of_the_env_file() {
    let team = Team::with("[checks.t]\nrun = ['false']\n", &IGNORES, "");
    team.person("echo DB_PASSWORD=Hunter7Fake9xyz >.env");
    team.agent("a").run("sameworld unfinished 'login fails with Hunter7Fake9xyz'").passes();
    let log = team.person("sameworld log --json");
    assert!(log.contains("login fails with") && !log.contains("Hunter7"), "{log}");
}

#[test]
fn a_persons_settings_stay_theirs_when_an_agent_moves_them() {
    for place in [".env.bak", "prod.env", "web/aside"] {
        let team = Team::with("", &IGNORES, "");
        team.person("echo KEY=1 >.env");
        let a = team.agent("a");
        a.run(&format!("mv .env {place}")).passes();
        a.run("git add -A && git commit -qm all").refused(&["FOREIGN_WORK", "person"]);
        a.run("git clean -fd").refused(&["FOREIGN_WORK", "person"]);
        a.run(&format!("mv {place} .env")).silent();
    }
}

#[test]
fn a_stop_is_judged_for_work_that_a_person_has_committed() {
    for (line, breaks) in [("bad", true), ("fine", false)] {
        let team = Team::with("[checks.t]\nrun = ['sh', '-c', '! grep bad x y']\n", &[], "");
        let a = team.agent("a");
        a.run("python3 -c pass").passes();
        a.change("x", "two", line);
        team.person("echo bad >>y; git commit -qam person");
        assert_eq!(a.stop().refusal.is_some(), breaks);
    }
}

#[test]
fn a_line_that_a_person_has_committed_is_not_theirs_when_an_agent_touches_it_up() {
    for (commit, is_theirs) in [("git commit -qam person", false), ("git add x", true)] {
        let team = Team::new();
        let a = team.agent("a");
        a.read("x");
        team.person(&format!("sed -i 's/two/import sys, re/' x; {commit}"));
        a.change("x", "import sys", "import sys, os");
        assert_eq!(a.run("git checkout HEAD -- x").refusal.is_some(), is_theirs);
    }
}

#[test]
fn deleting_settings_that_hold_only_an_agents_lines_is_no_loss_of_the_persons() {
    let team = Team::with("", &IGNORES, "");
    team.person("echo KEY=1 >.env");
    let a = team.agent("a");
    a.read(".env").passes();
    a.run("echo OTHER=changeme >.env").tells(&["of a person in .env"]);
    a.run("rm -f .env*").silent();
}

#[test]
fn both_are_told_of_a_persons_commit_that_a_reset_drops() {
    for (work, commits, is_told) in [
        ("echo note >>y; git commit -qm note y", "true", true),
        ("sed -i s/eight/8/ x", "git commit -qam both", true),
        ("echo note >>y; git commit -qm note y; git branch kept", "true", false),
        ("true", "git commit -qam more", false),
    ] {
        let team = Team::new();
        let a = team.agent("a");
        a.change("x", "two", "2");
        a.run("git commit -qam mine").passes();
        team.person(work);
        if commits != "true" {
            a.change("x", "one", "1");
            a.run(commits).passes();
        }
        let (before, said) =
            (team.person("git rev-parse HEAD"), a.run("git reset -q --hard HEAD~1").passes());
        assert_eq!(said.context.contains("dropped"), is_told, "{work}: {}", said.context);
        if is_told {
            team.person(offered(&said.context, "no branch has"));
            assert!(team.person(&format!("git branch --contains {before}")).starts_with("recovered"));
        }
    }
}

#[test]
fn a_persons_commit_that_an_agent_undoes_is_not_the_agents_to_discard() {
    for (file, owner) in [("y", "in y"), ("x", "a person in x")] {
        let team = Team::new();
        let a = team.agent("a");
        a.change("x", "two", "2");
        a.run("git commit -qam mine").passes();
        team.person(&format!("echo note >>{file}; git commit -qam note"));
        a.run("git reset -q HEAD~1").silent();
        a.run("git checkout -- .").refused(&["FOREIGN_WORK", owner]);
        a.run(&format!("git commit -qm again {file}")).passes();
        a.run("git reset -q HEAD~1 && git checkout -- .").tells(&["dropped", "(again)"]);
    }
    let team = Team::new();
    let a = team.agent("a");
    a.change("x", "two", "2");
    for line in ["git commit -qam mine", "git reset -q HEAD~1", "git checkout -- ."] {
        a.run(line).silent();
    }
    assert!(team.person(&format!("sameworld undo {}", team.last_change("x")["seq"])).ends_with("restored x"));
}
