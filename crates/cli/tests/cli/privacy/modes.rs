//! The modes of the store, and of other files that hold a log.

use std::os::unix::fs::MetadataExt;

use super::shell;
use crate::support::Project;

const PLAN: &str = "[run]\nsource = 'source'\n[nodes.a]\nrun = ['sh', '-c', 'echo said; echo 1 >made']\n";

fn modes(project: &Project, names: &str) -> String {
    let mode = |name| format!("{:o}", project.path(name).metadata().unwrap().mode() & 0o7777);
    Vec::from_iter(names.split(' ').map(mode)).join(" ")
}

fn with_plan() -> Project {
    let project = Project::new();
    project.write("plan.toml", PLAN);
    project.write("source/file", "");
    project
}

#[test]
fn a_new_store_is_its_owners_alone_under_any_umask() {
    let project = with_plan();
    shell(
        &project,
        "umask 0; git init -q repo; (cd repo; sameworld propose --set a=1); sameworld run plan.toml
         sameworld propose --set a=1 --store deep/er/store; mkdir empty; sameworld propose --set a=1 --store empty",
    );
    assert_eq!(modes(&project, "repo/.git/sameworld .sameworld deep/er/store empty"), "700 700 700 700");
    assert_eq!(modes(&project, ".sameworld/store.db .sameworld/runs deep/er"), "600 700 777");
}

#[test]
fn an_open_store_is_closed_by_a_mere_look_and_git_is_asked_only_then() {
    let project = Project::new();
    shell(&project, "git init -q .; sameworld propose --set a=1; sameworld propose --set a=1 --store own");
    let look = "GIT_TRACE=$PROJECT/trace sameworld log >/dev/null; grep -sc sharedRepository trace || true";
    assert_eq!(shell(&project, look).trim_start_matches('0'), "");
    assert_eq!(shell(&project, &format!("chmod -R go+rX .git/sameworld; {look}")), "1");
    shell(&project, "chmod -R go+rX own; chmod -R a-w own; sameworld log --store own");
    assert_eq!(modes(&project, ".git/sameworld own"), "700 500");
    shell(&project, "chmod -R u+w own");
}

#[test]
fn a_folder_that_holds_other_things_keeps_its_mode_and_the_stores_files_are_closed() {
    let project = with_plan();
    let own = "lock store.db store.db-wal store.db-shm sources.git runs/run-1";
    shell(
        &project,
        "mkdir runs reports; mkdir -m 1777 tmp; sameworld run plan.toml --store .; sameworld get a --store tmp",
    );
    assert_eq!(modes(&project, own), "600 600 600 600 700 700");
    assert_eq!(modes(&project, ". runs reports plan.toml tmp tmp/store.db"), "755 755 755 644 1777 600");

    shell(&project, &format!("chmod go+rX {own}; sameworld log --store . --world run-1"));
    assert_eq!(modes(&project, own), "600 600 600 600 700 700");
    assert_eq!(modes(&project, "."), "755");
}

#[test]
fn a_store_that_is_shared_on_purpose_is_the_groups_and_nobody_elses() {
    let project = Project::new();
    for (name, sharing) in [
        ("new", "git config core.sharedRepository group"),
        ("all", "git init -q --shared=all"),
        ("old", "sameworld get a; chmod -R go+rX .git/sameworld; git config core.sharedRepository 0660"),
        ("later", "sameworld get a; chmod g+rwxs .git/sameworld"),
    ] {
        shell(
            &project,
            &format!("git init -q {name}; cd {name}; {sharing}; umask 077; sameworld propose --set b=1"),
        );
        let store = format!("{name}/.git/sameworld");
        assert_eq!(
            modes(&project, &format!("{store} {store}/store.db {store}/store.db-wal")),
            "2770 660 660",
            "{name}"
        );
    }
    shell(&project, "git init -q own; cd own; git config core.sharedRepository false; sameworld get a");
    assert_eq!(modes(&project, "own/.git/sameworld"), "700");
}

#[test]
#[ignore = "needs root, to act as other users"]
fn the_members_of_its_group_can_use_a_shared_store_and_others_cannot_read_it() {
    let project = with_plan();
    project.write("sameworld.toml", "");
    let said = shell(
        &project,
        r#"install -d -o 2001 -g 2001 store; export SAMEWORLD_STORE=$PROJECT/store
        as 2001 3000 sameworld run plan.toml >/dev/null 2>&1
        as 2002 3000 sameworld log 2>&1 | grep -o closed
        chgrp 3000 store; chmod 755 store; as 2001 3000 sameworld propose --set a=1 >/dev/null
        umask 077
        for user in 2002 2001; do
          as $user 3000 sh -ec 'sameworld propose --set by.$0=1; sameworld run plan.toml; sameworld log compact --keep 0' $user >/dev/null
        done
        as 2002 3000 sameworld log verify --archive >/dev/null
        as 2002 3000 cat store/runs/run-1/a/1-run.log store/runs/run-3/a/1-run.log
        as 2003 2003 cat store/store.db 2>/dev/null || echo closed
        sameworld log >/dev/null; stat -c '%a %u' store"#,
    );
    assert_eq!(said, "closed\nsaid\nsaid\nclosed\n2770 2001");
}

#[test]
fn files_that_hold_a_log_are_their_owners_and_a_runs_tree_follows_the_umask() {
    let project = with_plan();
    shell(
        &project,
        "sameworld run plan.toml --out out; touch old.jsonl; ln -s old.jsonl link
         sameworld log export link --world run-1; sameworld replay out/events.jsonl --out again --html pages/run.html",
    );
    let logs = "out/events.jsonl out/report.md out/incidents.jsonl old.jsonl again/report.md pages/run.html";
    assert_eq!(modes(&project, logs), "600 600 600 600 600 600");
    assert_eq!(modes(&project, "out out/tree/made pages"), "755 644 755");
    assert_eq!(project.read("old.jsonl"), project.read("out/events.jsonl"));
    let through_a_pipe = "sameworld replay out/events.jsonl --html /dev/fd/3 3>&1 >/dev/null | cat";
    assert_eq!(shell(&project, through_a_pipe), project.read("pages/run.html").trim());
}
