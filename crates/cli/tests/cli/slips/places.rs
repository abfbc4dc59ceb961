//! Worktrees, subfolders and `git init` change neither the policy in force nor the store.

use super::{error, repository};
use crate::support::Project;

fn budget(limit: u32) -> String {
    format!("[budgets.money]\nlimit = {limit}\n")
}

/// As a person's Python program does. Returns the warnings.
#[track_caller]
fn start(project: &Project, folder: &str) -> String {
    let reply = project.call(&format!("-C {folder} pipe --first"));
    assert_eq!(reply.exit, 0, "{}", reply.stderr);
    reply.stderr
}

fn limit(project: &Project, flags: &str) -> String {
    project.ok(&format!("-C source budget show money {flags}"))["limit"].as_str().unwrap().to_owned()
}

#[test]
fn a_start_follows_only_the_checkout_that_the_policy_came_from() {
    let project = repository(&budget(100));
    project.shell("cd source; git worktree add -q ../old");
    start(&project, "old");
    project.write("source/sameworld.toml", budget(10));
    assert_eq!(start(&project, "source"), "");
    assert!(start(&project, "old").contains("differs from the policy in force"));
    assert_eq!(limit(&project, ""), "10");

    project.ok("-C old policy adopt");
    project.write("old/sameworld.toml", budget(5));
    start(&project, "old");
    start(&project, "source");
    assert_eq!(limit(&project, ""), "5");
    project.shell("cd source; git worktree remove -f ../old");
    start(&project, "source");
    assert_eq!(limit(&project, ""), "10");
    project.ok("-C source log verify");
}

#[test]
fn a_program_does_not_replace_the_policy_of_another_folder() {
    // The second leaves no origin in the log, as the first release did.
    for first in ["-C source/a pipe --first", "-C source policy adopt a/sameworld.toml"] {
        let project = repository("");
        for (folder, limit) in [("a", 1), ("b", 2), ("twin", 1)] {
            project.write(&format!("source/{folder}/sameworld.toml"), budget(limit));
        }
        project.shell("cd source; git rm -q sameworld.toml; git add -A; git commit -qm apps");
        assert_eq!(project.call(first).exit, 0);
        let message = error(&project, "-C source/b pipe --first");
        assert!(message.contains("a/sameworld.toml") && message.contains("SAMEWORLD_WORLD"), "{message}");
        start(&project, "source/twin");
        start(&project, "source/b --world b");
        assert_eq!([limit(&project, ""), limit(&project, "--world b")], ["1", "2"]);
        project.shell("cd source; git rm -qr a twin");
        start(&project, "source/b");
        assert_eq!(limit(&project, ""), "2");
    }
}

#[test]
fn a_program_does_not_replace_the_policy_of_another_project_on_its_store() {
    for (script, store) in
        [("", "../shared"), ("", "../a/.sameworld"), ("git init -q a; git init -q b", "../shared")]
    {
        let project = Project::new();
        let [a, b] = ["a", "b"].map(|folder| format!("{folder} --store {store}"));
        let limit = || project.ok(&format!("-C {a} budget show money"))["limit"].clone();
        project.write("a/sameworld.toml", budget(1));
        project.write("b/sameworld.toml", budget(100));
        project.shell(script);
        start(&project, if store == "../shared" { &a } else { "a" });
        let message = error(&project, &format!("-C {b} pipe --first"));
        assert!(message.contains("a/sameworld.toml") && message.contains("SAMEWORLD_WORLD"), "{message}");
        start(&project, &format!("{b} --world b"));
        assert_eq!(limit(), "1");
        project.write("a/sameworld.toml", budget(2));
        start(&project, &a);
        assert_eq!(limit(), "2");
        project.ok(&format!("-C {b} policy adopt"));
        error(&project, &format!("-C {a} pipe --first"));
        assert_eq!(limit(), "100");
        project.shell("rm b/sameworld.toml");
        start(&project, &a);
        assert_eq!(limit(), "2");
    }
}

#[test]
fn an_old_worktree_does_not_bring_back_its_older_policy() {
    for command in ["init --host claude", "pipe --first", "propose --agent a --set x=1"] {
        // A worktree that has changed the file is no older, and may begin the world.
        for (is_begun, own, wanted) in [(true, 100, "10"), (false, 100, "10"), (false, 5, "5")] {
            let project = repository(&budget(100));
            project.shell("cd source; git worktree add -q ../old");
            for (folder, limit) in [("source", 10), ("old", own)] {
                project.write(&format!("{folder}/sameworld.toml"), budget(limit));
                project.shell(&format!("cd {folder}; git commit -qam limit --allow-empty"));
            }
            if is_begun {
                start(&project, "source");
            }
            let reply = project.call(&format!("-C old {command}"));
            assert_eq!((reply.exit, reply.stderr.contains("differs")), (0, own == 100), "{command}");
            assert_eq!(limit(&project, ""), wanted, "{command}");
        }
    }
}

#[test]
fn git_init_does_not_begin_a_second_store() {
    for (folder, script) in [(".", ""), (".", "mkdir -p .git/sameworld/queues"), ("app", "")] {
        let project = Project::new();
        project.write(&format!("{folder}/sameworld.toml"), budget(10));
        let spend = format!("-C {folder} propose --agent a --spend money=10");
        project.ok(&spend);
        project.shell(&format!("git init -q; {script}"));
        let hint = error(&project, &spend);
        assert_eq!(error(&project, &format!("-C {folder} log")), hint);
        project.shell(hint.split('`').nth(1).unwrap());
        project.refused(&spend, "reject", &["BUDGET_EXCEEDED"]);
    }
    let project = Project::new();
    project.write("app/sameworld.toml", budget(10));
    project.ok("-C app status");
    project.shell("git init -q; mkdir .sameworld");
    project.ok("propose --agent a --set x=1");
    assert!(error(&project, "-C app status").contains("SAMEWORLD_STORE"));
    project.ok("-C app status --store .sameworld");
}

#[test]
fn a_run_in_a_subfolder_takes_no_paths_that_start_at_the_top() {
    let check = |path: &str| format!("[checks.t]\nrun = ['sh', '-c', 'ls {path}; true']");
    let role = |path: &str| format!("[roles.fix]\nwrite = '{path}'");
    for (folder, policy, runs) in [
        ("web", role("web/src/**"), false),
        ("web", check("web/src"), false),
        (".", role("src/**"), false),
        (".", check("src"), false),
        ("web", role("src/**"), true),
        ("web", check("src"), true),
        (".", role("**/a") + "\n[roles.other]\nwrite = 'src'", true),
    ] {
        let project = repository("");
        project.write("source/web/src/a", "");
        project.write(&format!("source/{folder}/sameworld.toml"), &policy);
        let plan = "[nodes.fix]\nrun = ['sh', '-c', 'test -d web || echo 2 >src/a']";
        project.write("source/web/plan.toml", plan);
        project.shell("cd source; git add -A; git commit -qm web");
        if !runs {
            assert!(
                error(&project, "-C source run web/plan.toml").contains(r#"source = \"..\""#),
                "{policy}"
            );
            project.write("source/web/plan.toml", format!("[run]\nsource = '..'\n{plan}"));
        }
        project.ok("-C source run web/plan.toml");
    }
}
