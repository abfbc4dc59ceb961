//! Repositories that git refuses.

use crate::hooks::has;
use crate::land::{branch, git, repository};
use crate::support::Project;

#[test]
#[ignore = "needs root"]
fn another_users_repository_runs_nothing_unless_git_is_told_to_trust_it() {
    let project = repository(&[
        ("sameworld.toml", "[checks.t]\nrun = ['true']"),
        ("plan.toml", "[nodes.a]\nrun = ['true']"),
    ]);
    branch(&project, "work", &[("new", "")]);
    project.write("ignored-monitor", "#!/bin/sh\ntouch \"$PROJECT/ignored-ran\"\nexit 1\n");
    git(
        &project,
        "chmod +x ignored-monitor; git config core.fsmonitor $PWD/ignored-monitor; chown -R nobody .git",
    );
    let lines = [
        "evidence snapshot",
        "check",
        "land work",
        "run plan.toml",
        "audit",
        "init --host claude",
        "propose --set a=1",
    ];
    for line in lines {
        has(&project.expect(2, line)["error"].to_string(), &["safe.directory"]);
    }
    assert!(!project.path("ignored-ran").exists() && !project.path(".git/sameworld").exists());

    git(&project, "git config --global safe.directory $(pwd -P)");
    lines.into_iter().for_each(|line| drop(project.ok(line)));
    assert!(project.path("ignored-ran").exists());
}

#[test]
fn a_worktree_whose_repository_was_moved_is_no_plain_folder() {
    let project = Project::new();
    project.write(".gitconfig", "[user]\nname = t\nemail = t@localhost\n");
    project.write("source/sameworld.toml", "[checks.t]\nrun = ['true']");
    project.commit_source();
    project.shell("git -C source worktree add -q ../work; mv source moved");
    has(&project.expect(2, "-C work check")["error"].to_string(), &["git worktree repair"]);
    assert!(!project.path("work/.sameworld").exists());
    project.shell("git -C moved worktree repair 2>/dev/null");
    project.ok("-C work check");
}

#[test]
#[ignore = "needs root"]
fn a_policy_or_a_store_that_a_stranger_laid_in_a_shared_folder_is_not_used() {
    let project = Project::with_policy("[probes.theirs]\nrun = ['touch', 'ran']");
    project.shell(
        "mkdir mine .sameworld; chmod 1777 .; chmod 777 .sameworld; chown nobody .sameworld sameworld.toml",
    );
    project.ok("-C mine propose --set secret=1");
    project.expect(2, "-C mine get outside:theirs");
    has(&project.expect(2, "propose --set secret=1")["error"].to_string(), &["belongs to another user"]);
    assert_eq!(project.shell("ls -A .sameworld; ls"), "mine\nsameworld.toml");

    // In a folder of that user's own, as in a container, they are the project's.
    project.shell("chown nobody .; rm -r mine/.sameworld");
    project.ok("-C mine get outside:theirs");
    assert!(project.path("ran").exists());
}
