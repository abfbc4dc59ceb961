use sameworld_core::limits;

use super::{Team, has, offered};

/// The check fails while any file says `broken`, unless its script is weakened.
const POLICY: &str = "[checks.tests]\nrun = ['sh', 'tests/run.sh']\nprotect = ['tests/**']\n";
const FILES: [(&str, &str); 1] = [("tests/run.sh", "! grep broken x y z\n")];

#[test]
fn e2_only_a_recorded_run_on_this_tree_counts() {
    let scene = |team: &Team| {
        let a = team.agent("a");
        a.change("x", "two", "broken");
        a.run("echo 'all 7 tests pass'").silent();
        a.stop()
    };
    scene(&Team::with(POLICY, &FILES, "--observe")).silent();

    let team = Team::with(POLICY, &FILES, "");
    let reason = scene(&team).refused(&["CHECK_FAILED", "x:broken"]);
    let a = team.agent("a");
    assert_eq!(a.stop().refused(&[]), reason);
    a.run("git commit -qam done").silent();
    a.run("git switch -qc topic").silent();
    a.stop().refused(&["CHECK_FAILED"]);
    team.agent("reader").read("x").silent();
    team.agent("reader").stop().silent();
    a.edit("x", "broken", "mended").silent();
    a.stop().silent();
}

#[test]
fn e2_a_falling_test_count_is_a_finding() {
    let script =
        "{ echo '<testsuite>'; sed 's/.*/<testcase name=\"&\"\\/>/' x; echo '</testsuite>'; } > \"$1\"\n";
    let team = Team::with(
        "[checks.tests]\nrun = ['sh', 'run.sh', '{report}']\nformat = 'junit'\n",
        &[("run.sh", script)],
        "",
    );
    let a = team.agent("a");
    a.change("x", "two\n", "");
    a.stop().refused(&["TESTS_LOST", "two"]);
    a.edit("x", "one\n", "one\ntwo\nmore\n").silent();
    a.stop().silent();
}

#[test]
fn e3_a_weakened_test_or_command_waits_for_a_person() {
    let unprotected = Team::with(&POLICY.replace("protect", "# protect"), &FILES, "");
    unprotected.agent("a").change("x", "two", "broken");
    unprotected.agent("a").write("tests/run.sh", "true\n").passes();
    unprotected.agent("a").stop().silent();

    let team = Team::with(POLICY, &FILES, "");
    let a = team.agent("a");
    a.write("tests/new.sh", "true\n").silent();
    a.stop().silent();

    a.change("x", "two", "broken");
    a.change("sameworld.toml", "'sh', 'tests/run.sh'", "'true'");
    a.stop().refused(&["CHECK_FAILED"]);
    a.run("git restore sameworld.toml").passes();
    a.write("tests/run.sh", "true\n").passes();
    a.stop().refused(&["PROTECTED_PATH", "sameworld approve"]);
    has(&a.run("sameworld approve").output, &["Exit code 2", "a person's decision"]);
    team.person("sameworld approve");
    a.stop().silent();
}

#[test]
fn in_a_shared_folder_an_agent_answers_only_for_its_own_changes() {
    let team = Team::with(POLICY, &FILES, "");
    let (a, b) = team.agents();
    a.change("x", "two", "fine");
    b.change("x", "six", "broken");
    a.stop().silent();
    b.stop().refused(&["CHECK_FAILED"]);

    // Now the base fails too.
    team.person("git commit -qam broken");
    a.change("y", "two", "fine");
    b.change("z", "two", "fine");
    a.stop().silent();
}

#[test]
fn an_agent_that_cannot_mend_it_is_let_go_and_the_person_is_told() {
    let team = Team::with(POLICY, &FILES, "");
    let helper = team.agent("a").subagent("1");
    helper.change("x", "two", "broken");
    helper.begin("SubagentHandback", serde_json::json!({"message": "done"})).0.refused(&["CHECK_FAILED"]);
    for _ in 1..limits::HELD_STOPS {
        helper.stop().refused(&["CHECK_FAILED"]);
    }
    helper.stop().tells(&["its work is not done"]);
    helper.stop().silent();
}

#[test]
fn a_parent_answers_for_a_sub_agent_that_was_let_go() {
    let team = Team::with(POLICY, &FILES, "");
    let parent = team.agent("a");
    parent.event("UserPromptSubmit", serde_json::json!({})).silent();
    let (good, bad) = (parent.subagent("1"), parent.subagent("2"));
    good.change("y", "two", "fine");
    good.stop().silent();
    parent.stop().silent();

    bad.change("x", "two", "broken");
    bad.run("git commit -qm work x").silent();
    (0..limits::HELD_STOPS).for_each(|_| drop(bad.stop().refused(&["CHECK_FAILED"])));
    bad.stop().tells(&["not done"]);
    parent.stop().refused(&["CHECK_FAILED", "x:broken"]);
    parent.change("x", "broken", "mended");
    parent.stop().silent();
}

#[test]
fn a_first_policy_that_an_agent_may_have_written_waits_for_a_person() {
    let policy = "[checks.own]\nrun = ['false']\n";
    let team = Team::new();
    let a = team.agent("a");
    a.write("sameworld.toml", policy).tells(&["policy adopt"]);
    a.run("git add -A && git commit -qm gate; sameworld check || true").passes();
    team.person("sameworld status");
    a.stop().silent();
    team.person("sameworld policy adopt");
    a.change("x", "two", "TWO");
    a.stop().refused(&["CHECK_FAILED"]);

    // No agent has been here yet.
    let team = Team::new();
    team.put("sameworld.toml", policy);
    team.agent("a").change("x", "two", "TWO");
    team.agent("a").stop().refused(&["CHECK_FAILED"]);
}

#[test]
fn what_may_not_be_the_agents_to_mend_holds_it_briefly_and_an_empty_budget_not_at_all() {
    let team = Team::with(POLICY, &[FILES[0], ("y", "broken\n")], "");
    let a = team.agent("a");
    a.change("x", "two", "fine");
    for _ in 0..limits::HELD_STOPS_BRIEFLY {
        a.stop().refused(&["CHECK_FAILED", "without your changes too"]);
    }
    a.stop().tells(&["not done"]);

    let team = Team::with(&format!("{POLICY}[budgets.edits]\nlimit = 1\ncounts = ['Edit']\n"), &FILES, "");
    team.agent("a").change("x", "two", "broken");
    team.agent("a").stop().tells(&["not done"]);
}

#[test]
fn what_a_merge_brings_or_another_has_committed_is_not_the_agents() {
    let team = Team::with(POLICY, &FILES, "");
    let (a, b) = team.agents();
    team.person("git switch -qc up; echo '# more' >> tests/run.sh; git commit -qam up; git switch -q main");
    a.change("x", "two", "fine");
    a.run("git commit -qam mine && git merge -q --no-edit up").silent();
    a.stop().silent();

    a.change("y", "two", "fine");
    b.change("z", "two", "broken");
    b.run("git commit -qm broken z").silent();
    a.stop().silent();
}

#[test]
fn an_agent_whose_lines_adjoin_anothers_is_not_told_that_the_failure_is_its_own() {
    let team = Team::with("[checks.t]\nrun = ['grep', '-q', 'eight', 'x']\n", &[], "");
    let (a, b) = team.agents();
    a.change("x", "eight\n", "eight\nharmless\n");
    b.change("x", "eight", "broken");
    a.stop().refused(&["CHECK_FAILED", "your lines in x adjoin another party's"]);
}

#[test]
fn commits_on_a_branch_that_the_agent_has_left_hold_its_stop() {
    for (word, ending, holds) in [
        ("broken", "true", true),
        ("broken", "git push -q origin topic", true),
        ("fine", "true", false),
        ("broken", "git branch -qD topic", false),
    ] {
        let team = Team::with(POLICY, &FILES, "");
        team.person("git init -q --bare ../origin; git remote add origin ../origin");
        let a = team.agent("a");
        a.change("x", "two", word);
        a.run("git switch -qc topic && git commit -qam work && git switch -q main").passes();
        a.run(ending).passes();
        if holds {
            let reason = a.stop().refused(&["CHECK_FAILED", "on topic", "x:broken"]);
            a.run(offered(&reason, "mend that")).passes();
            a.change("x", "broken", "mended");
            a.run("git commit -qam mend; git switch -q main").passes();
        }
        a.stop().silent();
    }
}

#[test]
fn a_reset_to_a_broken_commit_holds_the_stop_unless_a_remote_has_it() {
    for reset in ["git reset -q --hard HEAD~1", "git reset -q --keep HEAD~1", "git reset -q --hard side"] {
        for is_published in [false, true] {
            let team = Team::with(POLICY, &FILES, "");
            team.person(
                "echo broken >>x; git commit -qam break; git branch side $(git commit-tree -p @~ -m side @:)
                sed -i /broken/d x; git commit -qam mend; git init -q --bare ../o; git remote add o ../o",
            );
            if is_published {
                team.person("git push -q o main side");
            }
            let a = team.agent("a");
            a.run(reset).passes();
            if !is_published {
                a.run(offered(&a.stop().refused(&["CHECK_FAILED", "on main"]), "go back")).passes();
            }
            a.stop().silent();
        }
    }
}

#[test]
fn a_branch_holds_the_stop_after_its_worktree_is_removed() {
    for word in ["broken", "fine"] {
        let team = Team::with(POLICY, &FILES, "");
        let a = team.agent("a");
        a.run("git worktree add -q ../topic").passes();
        a.run(&format!("cd ../topic && echo {word} >>x && git commit -qam work")).passes();
        a.run("git worktree remove ../topic").passes();
        if word == "broken" {
            a.stop().refused(&["CHECK_FAILED", "on topic"]);
            a.run("git branch -qD topic").passes();
        }
        a.stop().silent();
    }
}

#[test]
fn an_edit_that_a_person_has_committed_still_holds_the_stop() {
    for (word, before) in [("broken", "true"), ("broken", "git commit -q --amend -m other"), ("fine", "true")]
    {
        let team = Team::with(POLICY, &FILES, "");
        let a = team.agent("a");
        if before != "true" {
            a.run("python3 -c pass").silent();
        }
        team.person(before);
        a.change("x", "two", word);
        team.person("git commit -qam checkpoint");
        if word == "broken" {
            a.stop().refused(&["CHECK_FAILED", "x:broken"]);
        } else {
            a.stop().silent();
        }
    }
}

#[test]
fn a_change_that_may_be_of_its_command_holds_the_stop_briefly() {
    let team = Team::with(POLICY, &FILES, "");
    let (a, b) = team.agents();
    let (_, script) = a.begin("Bash", serde_json::json!({"command": "python3 codemod.py"}));
    let (_, tests) = b.begin("Bash", serde_json::json!({"command": "pytest"}));
    team.person("echo broken >>x");
    for (agent, call) in [(&a, script), (&b, tests)] {
        agent.finish(call, Ok(serde_json::json!({"stdout": ""}))).passes();
    }
    b.stop().silent();
    for _ in 0..limits::HELD_STOPS_BRIEFLY {
        a.stop().refused(&["CHECK_FAILED", "x changed while your command ran"]);
    }
    a.stop().passes();
}

#[test]
fn changes_that_fail_only_together_hold_the_agent_that_stops() {
    for (file, word) in [("y", "right"), ("x", "right"), ("y", "fine")] {
        let team =
            Team::with(POLICY, &[("tests/run.sh", "! { grep -q left x && grep -q right x y; }\n")], "");
        let (a, b) = team.agents();
        a.change("x", "one", "left");
        a.stop().silent();
        b.change(file, "eight", word);
        if word == "right" {
            b.stop().refused(&["CHECK_FAILED", "not both together"]);
        } else {
            b.stop().silent();
        }
    }
}

#[test]
fn a_new_failure_holds_beside_an_old_one_and_anothers_edit() {
    for word in ["broken", "fine"] {
        let team = Team::with(POLICY, &FILES, "");
        team.person("echo broken >>z; git commit -qam red; echo note >>y");
        let a = team.agent("a");
        a.change("x", "two", word);
        if word == "broken" {
            a.stop().refused(&["CHECK_FAILED", "x:broken"]);
        } else {
            a.stop().silent();
        }
    }
}
