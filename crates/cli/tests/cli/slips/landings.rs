//! `land` moves the branch that is meant, under the policy that is in force.

use super::{error, repository};
use crate::support::Project;

fn branch(project: &Project, name: &str, from: &str, file: &str) {
    project.shell(&format!(
        "cd source; git worktree add -q ../{name} -b {name} {from}; cd ../{name}; touch {file}; git add -A; git commit -qm {name}"
    ));
}

#[test]
fn the_main_line_is_the_target_whatever_is_checked_out() {
    for (trunk, script) in [
        ("develop", ""),
        ("stable", "git config init.defaultBranch stable"),
        (
            "stable",
            "git update-ref refs/remotes/origin/stable HEAD; git symbolic-ref refs/remotes/origin/HEAD refs/remotes/origin/stable",
        ),
    ] {
        let project = repository("[checks.t]\nrun = ['test', '!', '-e', 'bug']");
        project.shell(&format!("cd source; git branch -m {trunk}; git switch -qc wip; {script}"));
        branch(&project, "work", trunk, "new");
        assert_eq!(project.ok("-C work land work")["target"], trunk);
        project.shell("cd source; touch bug; git add -A; git commit -qm bug");
        project.refused("-C source land HEAD --dry-run", "repair", &["CHECK_FAILED"]);
    }
    let project = repository("");
    project.shell("cd source; git branch -m stable; git switch -qc wip");
    branch(&project, "work", "stable", "new");
    assert!(error(&project, "-C work land work").contains("--into stable"));
    project.shell("cd source; git switch -q stable");
    assert_eq!(project.ok("-C work land work")["target"], "stable");
}

#[test]
fn a_branch_that_was_cut_from_develop_needs_its_target_named() {
    let project = repository("");
    branch(&project, "develop", "main", "unreleased");
    branch(&project, "feature", "develop", "new");
    branch(&project, "hotfix", "main", "fix");
    assert!(error(&project, "-C source land feature").contains("--into develop"));
    for name in ["hotfix", "develop", "feature"] {
        assert_eq!(project.ok(&format!("-C source land {name}"))["target"], "main");
    }
}

#[test]
fn no_name_of_the_target_lands_on_it() {
    let project = repository("[checks.t]\nrun = ['false']");
    for name in ["main", "HEAD", "@", "refs/heads/main"] {
        assert!(error(&project, &format!("-C source land {name} --dry-run")).contains("on itself"), "{name}");
    }
    let reply = project.call("-C source land HEAD --into main --dry-run");
    assert_eq!((reply.exit, reply.stderr.as_str()), (0, ""));
    assert!(reply.stdout.starts_with("nothing to land"), "{}", reply.stdout);
}

#[test]
fn a_policy_that_is_adopted_but_not_committed_judges_too() {
    const COMMITTED: &str = "[checks.t]\nrun = ['true']\n[roles.tester]\nwrite = []\n";
    let project = repository(COMMITTED);
    for name in ["bug", "docs", "code", "late"] {
        branch(&project, name, "main", name);
    }
    let further = "[roles.coder]\nwrite = ['code', 'bug']\n[checks.lint]\nrun = ['test', '!', '-e', 'bug']\n";
    project.write("source/sameworld.toml", COMMITTED.replace("[]", "['**']") + further);
    project.ok("-C docs land docs --agent coder --dry-run");
    project.ok("-C source policy adopt");
    project.refused("-C docs land docs --agent coder", "reject", &["SCOPE_VIOLATION"]);
    project.refused("-C docs land docs --agent tester", "reject", &["SCOPE_VIOLATION"]);
    project.refused("-C bug land bug --agent coder", "repair", &["CHECK_FAILED"]);
    project.ok("-C code land code --agent coder");

    project.write("source/sameworld.toml", COMMITTED.replace("true", "false"));
    project.ok("-C source policy adopt");
    assert!(error(&project, "-C late land late").contains("commit sameworld.toml"));
    // A policy in force that is only older than the target's has no say.
    project.write("source/sameworld.toml", COMMITTED.replace("'true'", "'ls'"));
    project.shell("cd source; git commit -qam newer");
    project.ok("-C late land late");
}
