//! `store clean`.

use std::fs;

use serde_json::json;

use super::failure;
use crate::hooks::{LINES, Team};
use crate::support::{Project, column, items, wait_until};

#[test]
fn an_old_session_loses_its_view_and_keeps_its_work() {
    let team = Team::new();
    let (a, b) = team.agents();
    a.change("x", "two", "TWO");
    b.read("x").silent();
    let cached = format!(".git/sameworld/contracts/{}", "0".repeat(64));
    [&*cached, ".git/sameworld/contracts/mine.proto"].iter().for_each(|file| team.put(file, ""));
    let nothing =
        json!({"applied": true, "views": [], "checkouts": [], "warm_checkouts": [], "cached_files": 0});
    assert_eq!(team.json("store clean"), nothing);
    failure(&team.project, "-C repo store clean --agent a", "NOT_PERMITTED");

    let foreseen = team.json("store clean --older-than 1ms --dry-run");
    let cleaned = team.json("store clean --older-than 1ms");
    assert_eq!(column(&cleaned["views"], "agent"), ["claude/a", "claude/b"]);
    assert_eq!((&foreseen["views"], &foreseen["cached_files"]), (&cleaned["views"], &json!(1)));
    assert_eq!(team.person("ls .git/sameworld/contracts"), "mine.proto");
    assert_eq!(team.json("log -n 1")["events"][0]["kind"], "expiry");
    assert_eq!(team.json("store clean --older-than 1ms"), nothing);

    b.write("x", LINES).refused(&["BLIND_WRITE"]);
    b.run("git restore x").refused(&["FOREIGN_WORK", "claude/a"]);
}

#[test]
fn the_checkouts_of_a_killed_run_go_into_git_and_those_of_a_live_one_stay() {
    let project = Project::new();
    project.plan(
        "",
        &[("a", "first || exit 0; echo unsaved >draft; echo $$ >$PROJECT/node; await_file never", "")],
    );
    let mut run = project.start_run("node");
    let temporary = fs::read_link(project.path(".sameworld/runs/run-1/.temporary")).unwrap();
    let clean = |flags: &str| project.ok(&format!("store clean {flags}"))["checkouts"].clone();
    assert_eq!(clean("--older-than 1ms"), json!([]));

    run.kill().unwrap();
    run.wait().unwrap();
    assert_eq!(clean(""), json!([]));
    // A process that it was just starting holds its lock for a moment longer.
    wait_until(|| items(&clean("--older-than 1ms --dry-run")).count() == 1);
    assert!(temporary.exists());
    let saved = clean("--older-than 1ms")[0]["saved"][0].as_str().unwrap().to_owned();
    assert!(!temporary.exists());
    assert_eq!(project.shell(&format!("git --git-dir .sameworld/sources.git show {saved}:draft")), "unsaved");
    project.await_end_of("node");
    project.ok("run plan.toml --resume");
}

#[test]
fn the_checkout_of_a_killed_check_goes_and_that_of_a_live_one_stays() {
    let project = Project::with_policy("[checks.slow]\nrun = ['sh', 'slow.sh']\ntimeout = '2m'\n");
    project.write(
        "slow.sh",
        "echo $$ >$HOME/check; until [ -e $HOME/go ] || [ ! -d $HOME ]; do sleep 0.02; done",
    );
    let mut check = project.command("check").spawn().unwrap();
    wait_until(|| fs::read(project.path("check")).is_ok_and(|id| !id.is_empty()));
    let clean = |flags: &str| project.ok(&format!("store clean {flags}"))["checkouts"].clone();
    assert_eq!(clean("--older-than 1ms"), json!([]));

    check.kill().unwrap();
    check.wait().unwrap();
    project.write("go", "");
    project.await_end_of("check");
    assert_eq!(clean(""), json!([]));
    let foreseen = clean("--older-than 1ms --dry-run");
    let folder = project.path(foreseen[0]["folder"].as_str().unwrap());
    assert!(folder.exists() && foreseen[0]["world"] == "default");
    assert_eq!(clean("--older-than 1ms"), foreseen);
    assert!(!folder.exists());

    project.ok("check");
    assert_eq!(project.shell("ls .sameworld/checkouts"), "");
}
