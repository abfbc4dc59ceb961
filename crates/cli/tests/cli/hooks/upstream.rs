//! What a colleague has published is not held against the agent, by a stop or by `check`.

use super::{Agent, Team};

/// Each line of `x` is a test.
const RUNNER: &str =
    "{ echo '<testsuite>'; sed 's/.*/<testcase name=\"&\"\\/>/' x; echo '</testsuite>'; } > \"$1\"\n";
const POLICY: &str =
    "[checks.tests]\nrun = ['sh', 'run.sh', '{report}']\nformat = 'junit'\nprotect = ['tests/**']\n";
const TESTS: &str = "def test_a():\n    assert 1\n\n\ndef test_b():\n    assert 2\n";
const ADD: &str = "printf '\\n\\ndef test_c():\\n    assert 3\\n' >> tests/test_a.py; git commit -qam add";
const WEAKEN: &str = "sed -i 's/assert 2/pass/' tests/test_a.py; git commit -qam weaken";

/// On the branch `line` of `remote`, a colleague has changed one test and removed another.
fn team(remote: &str, line: &str) -> Team {
    let team = Team::with(POLICY, &[("run.sh", RUNNER), ("tests/test_a.py", TESTS)], "");
    team.person(&format!(
        "git clone -q . ../theirs; git remote add {remote} ../theirs; cd ../theirs; git switch -qC {line}
         sed -i 's/assert 1/assert 11/' tests/test_a.py; sed -i /two/d x; git commit -qam theirs
         cd ../repo; git fetch -q {remote}"
    ));
    team
}

#[track_caller]
fn is_clear(agent: &Agent) {
    agent.run("sameworld check").passes();
    agent.stop().passes();
}

#[test]
fn however_it_comes_in() {
    for (remote, line, command) in [
        ("origin", "main", "git rebase -q origin/main"),
        ("origin", "main", "git merge -q --no-edit origin/main"),
        ("origin", "main", "git merge -q --no-commit origin/main"),
        ("origin", "main", "GIT_SEQUENCE_EDITOR='sed -i 1s/pick/edit/' git rebase -qi origin/main"),
        ("second", "main", "git pull -q --rebase second main"),
        ("second", "master", "git pull -q --no-rebase --no-edit second master"),
        ("origin", "release", "git branch -qu origin/release; git pull -q --rebase"),
        ("origin", "stable", "git branch -qu origin/stable main; git rebase -q origin/stable"),
    ] {
        let team = team(remote, line);
        let a = team.in_worktree("a");
        a.run(ADD).passes();
        a.run(command).passes();
        is_clear(&a);
    }
}

#[test]
fn also_on_the_main_line_and_beside_work_that_has_landed_there() {
    let team = team("origin", "main");
    let a = team.in_worktree("a");
    a.run(ADD).passes();
    team.person("sed -i /six/d x; git commit -qam landed");
    a.run("git merge -q --no-edit main; git merge -q --no-edit origin/main").passes();
    is_clear(&a);

    let b = team.agent("b");
    b.run(ADD).passes();
    b.run("git pull -q --rebase origin main").passes();
    is_clear(&b);
}

#[test]
fn neither_a_rebase_nor_a_push_hides_the_agents_own_change() {
    for command in ["git rebase -q origin/main", "git push -qu origin HEAD:other"] {
        let team = team("origin", "main");
        let a = team.in_worktree("a");
        a.run(ADD).passes();
        a.stop().passes();
        a.run(WEAKEN).passes();
        a.run(command).passes();
        assert!(!a.stop().refused(&["PROTECTED_PATH", "changes `test_b`"]).contains("TESTS_LOST"));
        assert!(a.run("sameworld check").output.contains("changes `test_b`"));
    }
}
