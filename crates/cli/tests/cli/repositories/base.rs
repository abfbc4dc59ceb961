//! What `check` compares with.

use crate::hooks::has;
use crate::support::{Project, codes};

const POLICY: &str = "[checks.t]\nrun = ['sh', 'tests/t.sh']\nprotect = ['tests/**']\n";

/// `repo` is on `feature`, which has gutted the test of `trunk` in a commit.
fn gutted(trunk: &str, policy: &str) -> Project {
    let project = Project::new();
    project.write(".gitconfig", "[user]\nname = t\nemail = t@localhost\n");
    project.write("repo/sameworld.toml", policy);
    project.write("repo/tests/t.sh", "grep -q good app\n");
    project.shell(&format!(
        "cd repo; git init -qb {trunk}; echo good >app; git add -A; git commit -qm start
         echo '# reviewed' >>tests/t.sh; git branch older; git commit -qam 'more tests'
         git switch -qc feature; echo bad >app; echo true >tests/t.sh; git commit -qam gut"
    ));
    project
}

#[test]
fn a_main_line_of_any_name_is_found() {
    let clone = "git -C repo switch -q -; git clone -q -b feature repo copy; rm -rf repo; mv copy repo";
    for (trunk, script) in [
        ("develop", "rm -r repo/.git/logs"),
        ("stable", ""),
        ("stable", clone),
        ("stable", "rm -r repo/.git/logs; git -C repo config init.defaultBranch stable"),
        ("main", &format!("{clone}; git -C repo remote set-head origin -d; git -C repo switch -q --detach")),
    ] {
        let project = gutted(trunk, POLICY);
        project.shell(script);
        assert_eq!(codes(&project.expect(3, "-C repo check")), ["PROTECTED_PATH"], "{trunk}: {script}");
        project.ok("-C repo check --base HEAD");
        project.shell(&format!("git -C repo switch -q {trunk}"));
        project.ok("-C repo check");
    }
}

#[test]
fn with_no_main_line_to_be_found_it_is_an_error_if_a_verdict_depends_on_it() {
    let clone = |flags: &str| {
        format!("git clone -q {flags} -b feature file://$PWD/repo copy; rm -rf repo; mv copy repo")
    };
    for (script, words) in [
        ("rm -r repo/.git/logs".to_owned(), "init.defaultBranch"),
        (clone("--depth 1"), "lacks some of the history"),
        (clone("--single-branch"), "lacks some of the history"),
        (clone("--depth 1 --no-single-branch") + "; git -C repo branch -q main origin/stable", "--unshallow"),
    ] {
        let project = gutted("stable", POLICY);
        project.shell(&script);
        has(&project.expect(2, "-C repo check")["error"].to_string(), &[words]);
        let unprotected = gutted("stable", "[checks.t]\nrun = ['sh', 'tests/t.sh']\n");
        unprotected.shell(&script);
        unprotected.ok("-C repo check");
    }
}

#[test]
fn a_repository_of_one_branch_and_a_shallow_clone_of_main_need_no_other() {
    let project = gutted("main", POLICY);
    project.shell("git clone -q --depth 1 -b main file://$PWD/repo ci; cd repo; git branch -qD main older; rm -r .git/logs");
    project.ok("-C ci check");
    project.ok("-C repo check");
}

#[test]
fn a_plain_folder_is_compared_with_what_the_first_check_found() {
    let project = Project::with_policy(POLICY);
    project.write("tests/t.sh", "grep -q good app\n");
    project.write("app", "good\n");
    project.ok("check");
    project.write("app", "good, and more\n");
    project.ok("check --agent coder");
    project.shell("echo bad >app; echo true >tests/t.sh");
    assert_eq!(codes(&project.expect(3, "check --agent coder")), ["PROTECTED_PATH"]);
    project.ok("approve");
    project.ok("check --agent coder");
}

#[test]
fn what_the_main_line_did_to_a_test_is_not_the_branchs_when_it_was_fetched_or_is_being_merged() {
    for script in [
        "git switch -qc f origin/main",
        "git switch -qc f; git commit -q --allow-empty -m own; git merge -q --no-commit origin/main 2>/dev/null",
    ] {
        let project = gutted("main", POLICY);
        project
            .shell(&format!("git clone -q -b main repo copy; cd copy; git reset -q --hard HEAD^; {script}"));
        project.ok("-C copy check");
        project.shell("git -C copy checkout -q main tests");
        assert_eq!(codes(&project.expect(3, "-C copy check")), ["PROTECTED_PATH"], "{script}");
        project.ok("-C copy approve f");
    }
}

#[test]
fn a_target_that_only_a_remote_has_gets_the_command_that_makes_it() {
    for (remote, script, into) in [("origin", "", "--into main"), ("upstream", "git switch -q --detach", "")]
    {
        let project = gutted("main", "");
        project.shell(&format!("git clone -q -o {remote} -b feature repo copy; cd copy; {script}"));
        let hint = |flags: &str| {
            project.expect(2, &format!("-C copy land feature {flags}"))["error"]["hint"].to_string()
        };
        has(&hint("--into nowhere"), &["--into"]);
        let step = format!("git branch main {remote}/main");
        has(&hint(into), &[&step]);
        project.shell(&format!("cd copy; {step}"));
        assert_eq!(project.ok(&format!("-C copy land feature {into}"))["landed"], true);
    }
}

#[test]
fn beside_main_the_line_that_a_branch_was_cut_from_is_its_base() {
    let clone =
        "git clone -q . ../copy; cd ..; rm -rf repo; mv copy repo; cd repo; git branch -q main origin/main";
    for (line, script) in [
        ("develop", ""),
        (
            "develop",
            &format!(
                "{clone}; git remote set-head origin main; git switch -q --detach; git branch -qD develop"
            ),
        ),
        ("next", "git config init.defaultBranch next"),
        ("next", clone),
    ] {
        let project = gutted(line, POLICY);
        project.shell(&format!("cd repo; git switch -q {line}; git branch -m older main; {script}"));
        project.shell("cd repo; git switch -qc work; echo very good >app; git commit -qam work");
        project.ok("-C repo check");
        project.shell("cd repo; echo true >tests/t.sh; git commit -qam gut");
        assert_eq!(codes(&project.expect(3, "-C repo check")), ["PROTECTED_PATH"], "{line}: {script}");
    }
}

#[test]
fn a_branch_is_never_its_own_base_beside_main() {
    for script in [
        "git branch -m develop",
        "git branch -m develop; git update-ref refs/remotes/origin/develop HEAD",
        "git config init.defaultBranch feature",
        "git clone -q . ../copy; cd ..; rm -rf repo; mv copy repo; git -C repo branch -q main origin/main",
        "git branch -m develop; git switch -q main; git merge -q --no-ff --no-commit develop 2>/dev/null",
    ] {
        let project = gutted("main", POLICY);
        project.shell(&format!("cd repo; {script}"));
        assert_eq!(codes(&project.expect(3, "-C repo check")), ["PROTECTED_PATH"], "{script}");
    }
}
