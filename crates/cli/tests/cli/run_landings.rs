//! `land` of a run's work.

use std::path::Path;

use serde_json::Value;

use crate::support::{PROGRAM, Project, codes, findings};

const LAND: &str = "-C source land sameworld/run-1 --into main";
const SCAN: (&str, &str, &str) = (
    "scan",
    r#"echo "{\"findings\": [{\"place\": \"src/b:1\", \"claim\": \"is $(cat src/b)\"}]}" >scan.json"#,
    "read = ['src/**']\nreport = 'scan.json'",
);
const SUM: &str = "['sh', '-c', '[ $(($(cat src/a) + $(cat src/b))) -le 5 ] || { echo too much; exit 1; }']";

fn repository(head: &str, nodes: &[(&str, &str, &str)]) -> Project {
    let project = Project::new();
    project.shell("git config --global user.name t; git config --global user.email t@localhost");
    for (file, text) in [("src/a", "1\n"), ("src/b", "1\n"), ("notes", ""), (".gitignore", "tools\ndata\n")] {
        project.write(&format!("source/{file}"), text);
    }
    project.commit_source();
    project.plan(head, nodes);
    project
}

fn run(project: &Project, exit: i32) -> Value {
    project.expect(exit, "-C source run ../plan.toml")
}

fn commit(project: &Project, script: &str) {
    project.shell(&format!("cd source; {script}; git add -A; git commit -qm colleague"));
}

/// The refusal of `line`, which a dry run gives too.
#[track_caller]
fn refusal(project: &Project, line: &str, exit: i32, expected: &[&str]) -> Value {
    let dry = project.expect(exit, &format!("{line} --dry-run"));
    let verdict = project.expect(exit, line);
    assert_eq!([codes(&dry), codes(&verdict)], [expected; 2], "{verdict}");
    findings(&verdict)[0].clone()
}

/// Runs the commands that the next step names, up to an alternative.
#[track_caller]
fn paste(project: &Project, finding: &Value) {
    let step = finding["fix"].as_str().unwrap().split("; or").next().unwrap();
    let commands = Vec::from_iter(step.split('`').skip(1).step_by(2)).join("\n");
    project.shell(&format!(
        "cd source; PATH={}:$PATH\n{commands}",
        Path::new(PROGRAM).parent().unwrap().display()
    ));
}

#[test]
fn accept_judges_the_merged_tree_and_the_run_can_mend_it() {
    let script = "if told 'too much'; then echo 2; else echo 4; fi >src/a";
    let project = repository("", &[("fix", script, &format!("accept = {SUM}"))]);
    run(&project, 0);
    commit(&project, "echo other >notes");
    project.ok(&format!("{LAND} --dry-run"));
    commit(&project, "echo 3 >src/b");
    project.shell(
        "cd source; git branch copy sameworld/run-1; git checkout -qb more copy; touch c; git add c; git commit -qm c
         git checkout -qb rebased copy; git rebase -q main
         git checkout -qb squashed main; git merge -q --squash copy; git commit -q --no-edit; git checkout -q main",
    );
    for name in [&project.shell("git -C source rev-parse copy"), "copy", "more", "rebased", "squashed"] {
        refusal(&project, &format!("-C source land {name} --into main"), 1, &["CHECK_FAILED"]);
    }
    let finding = refusal(&project, LAND, 1, &["CHECK_FAILED"]);
    assert_eq!(finding["message"], "run-1: the `accept` of fix exited with code 1");
    paste(&project, &finding);
    assert_eq!(project.shell("cat source/src/a source/src/b"), "2\n3");
    project.ok("-C source log verify --world run-1");
}

#[test]
fn a_check_of_the_policy_file_sends_the_work_back_to_the_run_too() {
    let project = repository("", &[("fix", "if told 'too much'; then echo 2; else echo 4; fi >src/a", "")]);
    project.write("source/sameworld.toml", format!("[checks.sum]\nrun = {SUM}"));
    commit(&project, "true");
    run(&project, 0);
    commit(&project, "echo 3 >src/b");
    paste(&project, &refusal(&project, LAND, 1, &["CHECK_FAILED"]));
    assert_eq!(project.shell("cat source/src/a source/src/b"), "2\n3");
}

#[test]
fn a_node_that_takes_back_the_last_commit_has_no_stale_base() {
    let project = repository("", &[("tidy", "rm src/c; echo 'the work of this node' >notes", "")]);
    commit(
        &project,
        r"printf 'def total(order):\n    return sum(line.price for line in order)\nRATE = total([])\n' >src/c",
    );
    run(&project, 0);
    project.shell("cd source; git branch copy $(git commit-tree -p main -m copy sameworld/run-1:)");
    refusal(&project, "-C source land copy --into main", 1, &["SILENT_REVERT"]);
    assert_eq!(project.ok(LAND)["landed"], true);
}

#[test]
fn the_plans_checks_run_and_an_accept_of_one_moment_does_not() {
    let nodes = [("fix", "echo 4 >src/a", "accept = ['test', '!', '-s', 'notes']\nrecheck = false")];
    let project = repository(&format!("[checks.sum]\nrun = {SUM}"), &nodes);
    run(&project, 0);
    commit(&project, "echo other >notes");
    project.ok(&format!("{LAND} --dry-run"));
    commit(&project, "echo 3 >src/b");
    assert_eq!(refusal(&project, LAND, 1, &["CHECK_FAILED"])["subject"], "check:sum");
}

#[test]
fn a_check_of_the_policy_file_runs_once_and_as_the_target_has_it_now() {
    let project = repository("", &[("fix", "echo 4 >src/a", "")]);
    let policy = |word| format!("[checks.tests]\nrun = ['sh', '-c', 'echo {word} >>$PROJECT/ran']");
    project.write("source/sameworld.toml", policy("old"));
    commit(&project, "true");
    run(&project, 0);
    project.write("source/sameworld.toml", policy("new"));
    commit(&project, "rm ../ran");
    project.ok(LAND);
    assert_eq!(project.read("ran"), "new\n");
}

#[test]
fn accept_has_its_links_inputs_artifacts_and_variables_also_from_another_store() {
    let accept = "accept = ['sh', '-c', 'cat tools/t data model && test -e $SAMEWORLD_SCRATCH/own -a $SAMEWORLD_AGENT = fit -a ! -s notes']";
    let script = "echo 2 >src/a; echo m >model; touch $SAMEWORLD_SCRATCH/own";
    let project = repository(
        "link = ['tools']",
        &[("fit", script, &format!("inputs = ['data']\nartifacts = ['model']\n{accept}"))],
    );
    project.shell("cd source; mkdir tools; touch tools/t data");
    project.run(0);
    commit(&project, "echo other >notes");
    refusal(&project, LAND, 1, &["CHECK_FAILED"]);
    commit(&project, ": >notes; echo 2 >src/b");
    project.ok(&format!("{LAND} --dry-run"));

    project.shell("rm -r .sameworld");
    refusal(&project, LAND, 3, &["RUN_INCOMPLETE"]);
    // A clone has only the commits.
    project.shell("git clone -q source clone");
    let elsewhere = project.ok("-C clone land origin/sameworld/run-1 --dry-run");
    assert!(elsewhere.to_string().contains("run-1 has no log in this store"), "{elsewhere}");
}

#[test]
fn a_stale_report_is_refused_with_the_command_that_renews_it_alone() {
    for is_outside in [false, true] {
        let roles = "[gate]\ndefault_role = 'own'\n[roles.own]\nwrite = ['docs', 'scan.json', 'review.md']";
        let project = repository(roles, &[("docs", "echo x >>docs", "read = []"), SCAN]);
        project.write("plan.toml", project.read("plan.toml") + "[nodes.arbiter]\narbitrate = 'review.md'");
        drop(if is_outside { project.run(0) } else { run(&project, 0) });
        commit(&project, "echo other >notes");
        project.ok(&format!("{LAND} --dry-run"));
        commit(&project, "echo evil >src/b");
        let finding = refusal(&project, LAND, 1, &["EVIDENCE_STALE"; 2]);
        assert_eq!(finding["message"], "scan.json, which scan made in run-1, rests on src/b, changed since");
        paste(&project, &finding);
        assert!(project.read("source/review.md").contains("is evil"));
        assert_eq!(project.read("source/docs"), "x\n", "the other node did not run again");
    }
}

#[test]
fn a_commit_on_top_of_the_run_makes_its_output_stale_too() {
    for branch in ["mine", "sameworld/run-1"] {
        let project = repository("", &[("copy", "cat src/b >copy", "derived = true")]);
        run(&project, 0);
        commit(&project, &format!("git checkout -qB {branch} sameworld/run-1; echo 7 >src/b"));
        project.shell("git -C source checkout -q main");
        paste(&project, &refusal(&project, &format!("-C source land {branch}"), 1, &["EVIDENCE_STALE"]));
        assert_eq!(project.read("source/copy"), "7\n");
    }
}

#[test]
fn a_later_run_or_an_earlier_landing_answers_for_it_instead() {
    let project = repository("", &[SCAN]);
    run(&project, 0);
    commit(&project, "git checkout -qb mine sameworld/run-1; echo 7 >src/a");
    refusal(&project, "-C source land mine --into main", 1, &["EVIDENCE_STALE"]);
    // It finds the same, and so has no commit of its own.
    run(&project, 0);
    project.ok("-C source land sameworld/run-2 --into main --dry-run");

    project.shell("git -C source checkout -qb develop main");
    project.ok("-C source land sameworld/run-1 --into develop");
    commit(&project, "echo 8 >src/b");
    project.ok("-C source land develop --into main --dry-run");
    commit(&project, "git checkout -q main; echo 9 >src/b");
    refusal(&project, LAND, 1, &["EVIDENCE_STALE"]);
}

#[test]
fn onto_refuses_what_it_cannot_merge_and_changes_nothing() {
    let project = repository("", &[("fix", "echo 2 >src/a", "")]);
    let onto =
        |name| project.expect(2, &format!("-C source run ../plan.toml --resume --onto {name}")).to_string();
    assert!(onto("main").contains("no run to resume"));
    run(&project, 0);
    assert!(onto("mian").contains("`mian` is no commit"));
    commit(&project, "echo 3 >src/a");
    assert!(onto("main").contains("main and the run both changed src/a"));
    commit(&project, "echo 1 >src/a");
    project.ok(LAND);
}

#[test]
fn an_incomplete_run_lands_once_it_is_finished_or_approved() {
    for is_approved in [false, true] {
        let gate = ("gate", r#"test -e "$PROJECT/mended""#, "after = ['edit']");
        let project = repository("", &[("edit", "echo 2 >src/a", ""), gate]);
        run(&project, 1);
        let finding = refusal(&project, LAND, 3, &["RUN_INCOMPLETE"]);
        assert_eq!(finding["message"], "run-1 is incomplete: gate (failed)");
        if is_approved {
            project.ok("-C source approve sameworld/run-1");
        } else {
            project.write("mended", "");
            paste(&project, &finding);
        }
        assert_eq!(project.ok(LAND)["landed"], true);
        assert_eq!(project.ok(LAND)["landed"], false);
    }
}

#[test]
fn a_run_that_failed_before_its_first_commit_is_refused_too() {
    let project = repository("", &[("gate", r#"test -e "$PROJECT/mended""#, "")]);
    run(&project, 1);
    let finding = refusal(&project, LAND, 3, &["RUN_INCOMPLETE"]);
    project.write("mended", "");
    paste(&project, &finding);
    assert_eq!(project.ok(LAND)["landed"], false);
}

#[test]
fn a_run_under_way_a_killed_one_and_a_part_of_one_need_a_person() {
    let slow = r#"echo x >"$PROJECT/sign"; await_file go; touch late"#;
    let project = repository("", &[("edit", "echo 2 >src/a", ""), ("slow", slow, "after = ['edit']")]);
    let mut running = project.start_run("sign");
    let why = |line| refusal(&project, line, 3, &["RUN_INCOMPLETE"]);
    assert_eq!(why(LAND)["message"], "run-1 is still running");
    running.kill().unwrap();
    running.wait().unwrap();
    let finding = why(LAND);
    assert_eq!(finding["message"], "run-1 was cut off before its end");
    project.write("go", "");
    paste(&project, &finding);
    paste(&project, &why("-C source land sameworld/run-1~1 --into main"));
    assert!(project.path("source/late").exists());
}

#[test]
fn what_observe_mode_let_through_needs_a_person() {
    let project = repository("", &[("edit", "echo 2 >src/a", "write = ['notes']")]);
    project.ok("-C source run ../plan.toml --observe");
    assert_eq!(
        refusal(&project, LAND, 3, &["RUN_INCOMPLETE"])["message"],
        "run-1 only observed: edit (unverified)"
    );
}

#[test]
fn an_attempt_that_was_kept_for_approval_lands_with_that_alone() {
    let project = repository(
        "[checks.tests]\nrun = ['true']\nprotect = ['src/b']",
        &[
            ("edit", "echo 2 >src/a", ""),
            ("bold", "echo 1$SAMEWORLD_ATTEMPT >src/b", "after = ['edit']"),
            ("bad", "touch half; false", "after = ['edit']"),
        ],
    );
    run(&project, 1);
    refusal(&project, "-C source land refs/sameworld/run-1/bad-3", 3, &["RUN_INCOMPLETE"]);
    let kept = "-C source land refs/sameworld/run-1/bold-3";
    assert_eq!(codes(&project.expect(3, &format!("{kept} --dry-run"))), ["PROTECTED_PATH"]);
    project.ok("-C source approve bold");
    project.ok(kept);
    assert_eq!(project.shell("cat source/src/a source/src/b"), "2\n13");
}

#[test]
fn a_merge_that_was_cut_off_after_the_branch_had_moved_is_made_again() {
    let project = repository("", &[SCAN]);
    run(&project, 0);
    commit(&project, "echo evil >src/b");
    // This git kills the supervisor that called it, once it has moved the run's branch.
    let git = project.shell("command -v git");
    let wrapper = format!(
        "#!/bin/sh\n{git} \"$@\"; code=$?\ncase \"$*\" in *update-ref*heads/sameworld*) kill -9 $PPID;; esac\nexit $code"
    );
    project.write("bin/git", wrapper);
    project.shell(&format!(
        "chmod +x bin/git; cd source; PATH=$PROJECT/bin:$PATH {PROGRAM} run ../plan.toml --resume --onto main || true
         git merge-base --is-ancestor main sameworld/run-1"
    ));
    paste(&project, &refusal(&project, LAND, 3, &["RUN_INCOMPLETE"]));
    project.ok(LAND);
    assert!(project.read("source/scan.json").contains("is evil"));
}
