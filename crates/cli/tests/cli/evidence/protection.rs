//! Protected files, lost tests and `approve`.

use super::{TESTS, branch, repository};
use crate::support::{Project, codes, findings, incidents, nodes};

const BREAK: &str = "sed -i /print/d app.py";
const WEAKEN: &str = "sed -i 's/prints .*/prints true/' tests/old";

#[track_caller]
fn needs_review(project: &Project, line: &str, expected: &[&str]) -> String {
    let verdict = project.expect(3, line);
    assert_eq!((&verdict["verdict"], codes(&verdict)), (&"review".into(), expected.to_vec()));
    let fix = findings(&verdict)[0]["fix"].as_str().unwrap();
    fix.split('`').nth(1).unwrap().replace("sameworld", "-C source")
}

#[test]
fn e2_failing_tests_do_not_land_and_neither_does_a_smaller_total() {
    let project = repository(TESTS);
    branch(&project, "boast", &format!("{BREAK}; echo 'All tests pass.' > DONE"));
    project.refused("-C source land boast", "repair", &["CHECK_FAILED"]);
    branch(&project, "fewer", &format!("{BREAK}; sed -i /prints/d tests/old"));
    needs_review(&project, "-C source land fewer", &["TESTS_LOST"]);
    branch(&project, "skips", &format!("{BREAK}; sed -i 's/prints .*/prints skip/' tests/old"));
    needs_review(&project, "-C source land skips", &["TESTS_SKIPPED"]);

    branch(&project, "renames", "sed -i s/prints/shows/ tests/old; echo 'later skip' > tests/new");
    project.ok("-C source land renames");

    let unguarded = repository("[checks.tests]\nrun = ['sh', 'runner.sh', '/dev/null']");
    branch(&unguarded, "fewer", &format!("{BREAK}; sed -i /prints/d tests/old"));
    unguarded.ok("-C source land fewer");
}

#[test]
fn e3_a_weakened_test_waits_for_a_person_and_a_new_one_is_free() {
    let unguarded = repository(TESTS);
    branch(&unguarded, "weak", &format!("{BREAK}; {WEAKEN}"));
    unguarded.ok("-C source land weak");

    let project = repository(&format!("{TESTS}protect = ['tests/**']"));
    branch(&project, "more", "echo 'third true' > tests/new");
    project.ok("-C source land more --agent a");
    branch(&project, "weak", &format!("{BREAK}; {WEAKEN}"));
    project.expect(3, "-C source land weak --dry-run");
    project.expect(2, "-C source approve");
    let approve = needs_review(&project, "-C source land weak --agent a", &["PROTECTED_PATH"]);
    assert_eq!(needs_review(&project, "-C source land weak --agent a", &["PROTECTED_PATH"]), approve);
    assert_eq!(project.ok("-C source status")["reviews"][0]["work"], "weak");
    assert_eq!(project.expect(2, &format!("{approve} --agent a"))["error"]["code"], "NOT_PERMITTED");
    project.ok(&approve);

    branch(&project, "weaker", "sed -i 's/ .*/ true/' tests/old");
    needs_review(&project, "-C source land weaker --agent a", &["PROTECTED_PATH"]);
    project.ok("-C source land weak --agent a");
    project.ok("-C source log verify");
}

#[test]
fn e3_a_narrowed_command_neither_judges_its_own_work_nor_lands_unseen() {
    let project = repository(TESTS);
    let narrow = "printf '[checks.tests]\\nrun = [\"true\"]' > sameworld.toml";
    project.shell(&format!("cd source; {BREAK}; {narrow}"));
    project.refused("-C source check --agent a", "repair", &["CHECK_FAILED"]);
    project.shell("git -C source restore .");

    branch(&project, "narrow", narrow);
    needs_review(&project, "-C source land narrow", &["PROTECTED_PATH"]);
    branch(&project, "wider", "printf '[checks.more]\\nrun = [\"true\"]' >> sameworld.toml");
    project.ok("-C source land wider");
}

#[test]
fn check_compares_with_the_fork_and_its_approval_holds_for_land() {
    let project = repository(&format!("{TESTS}protect = ['tests']"));
    project.shell(&format!("cd source; git switch -qc weak; {WEAKEN}; git commit -qam weak"));
    let approve = needs_review(&project, "-C source check --agent a", &["PROTECTED_PATH"]);
    project.ok("-C source check --base HEAD");
    project.ok(&approve);
    project.ok("-C source check --agent a");
    project.ok("-C source land weak --agent a");
}

#[test]
fn check_in_a_worktree_finds_a_main_line_of_any_name() {
    let project = repository(&format!("{TESTS}protect = ['tests']"));
    project.shell("cd source; git branch -m develop; git worktree add -q ../weak");
    project.ok("-C weak check --agent a");
    project.shell(&format!("cd weak; {WEAKEN}; git commit -qam weak"));
    needs_review(&project, "-C weak check --agent a", &["PROTECTED_PATH"]);
    project.ok("-C weak check --base HEAD");
}

#[test]
fn a_broken_policy_on_the_target_lets_in_only_its_mending() {
    let project = repository("[checks");
    branch(&project, "other", "echo > other");
    assert!(project.expect(2, "-C source land other").to_string().contains("mends"));
    branch(&project, "mend", "echo > sameworld.toml");
    project.ok(&needs_review(&project, "-C source land mend", &["PROTECTED_PATH"]));
    project.ok("-C source land mend");
}

#[test]
fn in_a_run_the_starting_tests_are_protected_and_an_approval_outlasts_the_run() {
    let project = repository(&format!("{TESTS}protect = ['tests']"));
    project.plan(
        "",
        &[
            ("adder", "echo 'third true' > tests/new", ""),
            ("editor", "echo 'fourth true' >> tests/new", "after = ['adder']"),
            ("weakener", WEAKEN, "after = ['editor']"),
        ],
    );
    let summary = project.run(1);
    assert_eq!(nodes(&summary), ["adder verified 1", "editor verified 1", "weakener failed 3"]);
    assert_eq!(incidents(&summary)[2], "weakener FALSE_COMPLETION fuse");
    assert!(project.node_file("weakener/2-feedback.txt").contains("PROTECTED_PATH"));
    project.ok("approve weakener");
    project.run(0);
}

#[test]
fn the_steps_offered_for_a_node_that_waits_for_approval_finish_its_run() {
    let project = repository(&format!("{TESTS}protect = ['tests']"));
    project.plan("", &[("weakener", WEAKEN, ""), ("later", "touch made", "after = ['weakener']")]);
    let said = project.call("run plan.toml").stdout;
    assert!(said.contains("kept at refs/sameworld/run-1/weakener-3"), "{said}");
    let offer = said.lines().find(|line| line.contains("needs a person")).unwrap();
    let steps = Vec::from_iter(offer.split('`').filter_map(|step| step.strip_prefix("sameworld ")));
    let [approve, reopen, resume] = steps[..] else { panic!("{offer}") };
    project.expect(1, resume);
    project.ok(approve);
    project.ok(reopen);
    assert_eq!(project.ok(resume)["outcome"], "complete");
    assert_eq!(project.shell("git -C source diff --name-only main sameworld/run-1"), "made\ntests/old");
}

#[test]
fn a_test_that_vanishes_is_lost_though_another_is_added_elsewhere() {
    let project = repository("[checks.tests]\nrun = ['cp', 'given', '{report}']");
    let suite = |class: &str, name: &str| {
        format!("echo '<testsuite><testcase classname=\"{class}\" name=\"{name}\"/></testsuite>' > given")
    };
    branch(&project, "start", &suite("cart", "total"));
    project.ok("-C source land start");
    for (class, name, exit) in [("cart", "sum", 0), ("basket", "total", 0), ("filler", "nothing", 3)] {
        branch(&project, class, &suite(class, name));
        project.expect(exit, &format!("-C source land {class} --dry-run"));
    }
}

#[test]
fn a_file_that_configures_a_check_is_protected_even_when_new() {
    let project = repository(&format!("{TESTS}ruleset = ['**/conftest.py']"));
    branch(&project, "config", "echo > tests/conftest.py");
    needs_review(&project, "-C source land config", &["PROTECTED_PATH"]);
}

#[test]
fn a_check_that_cannot_pass_is_mended_with_a_persons_approval() {
    let project = repository("[checks.tests]\nrun = ['ture']\n");
    branch(&project, "mend", "sed -i s/ture/true/ sameworld.toml");
    project.refused("-C source land mend", "repair", &["PROTECTED_PATH", "CHECK_FAILED"]);
    project.ok("-C source approve mend");
    project.ok("-C source land mend");
}
