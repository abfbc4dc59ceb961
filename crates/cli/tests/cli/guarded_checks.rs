//! Ways in which a check could come to test something else than the work.

use crate::hooks::{Team, has};

#[test]
fn a_variable_that_names_a_checkout_follows_the_check_into_its_own() {
    let policy = "[checks.t]\nrun = ['sh', '-c', 'grep -q two ${FLAGS#--root=}/x && test -d $HOME/repo && \
                  grep -q rows $DATA/set && echo spoilt >$DATA/set && echo 1 >$OUT']\n";
    let team =
        Team::with(policy, &[(".gitignore", "data\nout\n"), ("data/set", "rows\n"), ("out/old", "")], "");
    team.person("git worktree add -q ../bad; cd ../bad; sed -i /two/d x; git commit -qam bad");
    team.person("git worktree add -q ../good; cd ../good; echo more >>x; git commit -qam good");
    let with = "export FLAGS=--root=$PWD DATA=$PWD/data OUT=$PWD/out/new; sameworld land";
    has(&team.person(&format!("{with} bad 2>&1 || :")), &["CHECK_FAILED"]);
    team.person(&format!("{with} good"));
    assert_eq!(team.person("cat data/set; ls out"), "rows\nold");
}

#[test]
fn a_change_to_the_recipe_that_runs_the_tests_needs_a_person() {
    let policy = "[checks.t]\nrun = ['sh', '-c', 'true make test']\nprotect = ['tests/**']\n";
    let files = [("Makefile", "test:\n\tsh tests/a\ndocs:\n\techo one\n"), ("tests/a", "true\n")];
    let team = Team::with(policy, &files, "");
    let a = team.agent("a");
    a.change("Makefile", "echo one", "echo two");
    a.stop().passes();
    a.change("Makefile", "sh tests/a", "true");
    a.stop().refused(&["PROTECTED_PATH", "runs its tests through `test`"]);
}

#[test]
fn an_accept_gets_the_dependencies_of_the_checks() {
    let policy = "[checks.t]\nrun = ['true']\nlink = ['data']\nsetup = ['touch', 'installed']\n";
    let team = Team::with(policy, &[(".gitignore", "data\ninstalled\n"), ("data/set", "")], "");
    team.put(
        "plan.toml",
        "[nodes.a]\nrun = ['touch', 'new']\naccept = ['ls', 'new', 'data/set', 'installed']\n",
    );
    has(&team.person("git add -A; git commit -qm plan; sameworld run plan.toml 2>&1"), &["complete"]);
}

#[test]
fn a_failure_names_the_source_file_that_git_ignores() {
    let policy = "[checks.t]\nrun = ['python3', '-Bc', 'import settings']\n";
    let team = Team::with(policy, &[(".gitignore", "*.py\n"), ("other.py", ""), ("settings.py", "")], "");
    has(&team.person("sameworld check 2>&1 || :"), &["git ignores", "repo/settings.py"]);
}
