//! `check`, and its receipts.

use serde_json::json;

use super::{TESTS, branch, layer, repository, runs, sarif};
use crate::support::{Project, findings};

#[test]
fn a_receipt_names_the_exact_files_and_is_reused_only_for_them() {
    let project = repository(TESTS);
    let first = project.ok("-C source check --agent a");
    let receipt = &first["receipts"][0];
    assert_eq!(receipt["tree"], project.shell("git -C source rev-parse HEAD^{tree}"));
    assert_eq!(
        [&receipt["agent"], &receipt["binding"], &receipt["command"][1]],
        ["a", "measured", "runner.sh"]
    );
    assert_eq!(project.ok("-C source check")["receipts"][0]["reused"], true);
    assert_eq!(runs(&project), 1);

    project.shell("cd source; sed -i /print/d app.py; echo x > new.txt; git init -q nested");
    let failed = project.refused("-C source check", "repair", &["CHECK_FAILED"]);
    assert!(findings(&failed)[0]["message"].as_str().unwrap().contains("the test prints fails"));
    assert_eq!(project.shell("git -C source status --porcelain"), "M app.py\n?? nested/\n?? new.txt");
    assert_eq!(project.ok("-C source evidence snapshot")["tree"], failed["tree"]);
    assert_eq!(project.shell(&format!("git -C source show {}:new.txt", failed["tree"])), "x");

    project.shell("cd source; git restore .; rm new.txt");
    assert_eq!(project.ok("-C source check")["seq"], first["seq"]);
    assert_eq!(project.ok("-C source check --fresh")["receipts"][0]["reused"], false);
    project.ok("-C source log verify");
}

#[test]
fn inputs_narrow_what_makes_a_receipt_stale_and_a_new_tool_or_rule_set_does() {
    let settings = "inputs = ['app.py', 'tests']\nruleset = 'runner.sh'\nversion = ['sh', '-c', 'cat $PROJECT/version']\n";
    let project = repository(&format!("{TESTS}{settings}"));
    project.write("version", "1.0\n");
    assert_eq!(
        project.ok("-C source check")["receipts"][0]["tools"],
        json!([{"name": "sh", "version": "1.0"}])
    );
    for (change, is_reused) in [
        ("echo >> source/lib.py", true),
        ("echo >> source/app.py", false),
        ("echo >> source/runner.sh", false),
        ("echo 2.0 > version", false),
        ("echo > source/sameworld-contracts.toml", false),
    ] {
        project.shell(change);
        assert_eq!(
            project.call("--json -C source check").json()["receipts"][0]["reused"],
            is_reused,
            "{change}"
        );
    }
}

#[test]
fn an_input_that_matches_no_file_stands_for_the_whole_tree() {
    let project = repository(&format!("{TESTS}inputs = ['scr/**', 'tests']"));
    project.ok("-C source check");
    project.write("source/app.py", "");
    project.refused("-C source check", "repair", &["CHECK_FAILED"]);
}

#[test]
fn a_pattern_that_matches_no_file_gets_a_warning() {
    let project = repository(&format!("{TESTS}inputs = ['scr/**', '*.py']\nprotect = ['test/**', 'tests']"));
    for command in ["check", "policy check", "policy adopt"] {
        let warned = project.call(&format!("-C source {command}")).stderr;
        let named =
            Vec::from_iter(warned.lines().filter_map(|line| line.split_once(" has ")?.1.split(',').next()));
        assert_eq!(named, ["scr/**", "test/**"], "{warned}");
    }
}

#[test]
fn land_runs_the_checks_in_sight_also_if_they_are_not_committed() {
    for script in ["git rm -q --cached sameworld.toml", "true"] {
        let project = repository(TESTS);
        project.shell(&format!(
            "cd source; echo sameworld.toml > .git/info/exclude; {script}; git commit -qm top --allow-empty"
        ));
        branch(&project, "work", "touch new");
        assert_eq!(layer(&project.ok("-C source land work"), "evidence")["status"], "verified", "{script}");
    }
}

#[test]
fn a_branch_does_not_land_on_itself_by_default() {
    let project = repository("");
    project.shell("cd source; git branch -m develop; git switch -qc work; git commit -qm work --allow-empty");
    project.shell("cd source; git branch -m develop stable");
    assert!(project.expect(2, "-C source land work").to_string().contains("--into"));
    project.shell("cd source; git branch -m stable develop");
    assert_eq!(project.ok("-C source land work --into develop")["landed"], true);
}

#[test]
fn arbitrate_begins_no_world() {
    let project = repository(TESTS);
    project.ok("-C source check");
    project.call("-C source arbitrate --world typo");
    assert!(!project.call("-C source status").stdout.contains("typo"));
}

#[test]
fn e4_a_tool_that_never_ran_establishes_nothing_whatever_report_is_shown() {
    let passing = "<testsuite><testcase name='a'/></testsuite>";
    let project = repository("[checks.tests]\nrun = ['sh', 'tool.sh']\nreport = 'out/junit.xml'\n");
    branch(
        &project,
        "invented",
        &format!(
            "mkdir out; echo \"{passing}\" | tee ../made.xml > out/junit.xml; echo 'echo 1 passed' > tool.sh"
        ),
    );
    assert_eq!(project.shell("git -C source show invented:tool.sh | sh"), "1 passed");
    project.ok("-C source evidence add ../made.xml --snapshot invented --agent model");
    let refusal = project.refused("-C source land invented", "repair", &["EVIDENCE_MISSING"]);
    assert_eq!(layer(&refusal, "evidence")["status"], "not_established");

    branch(&project, "real", &format!("echo \"echo \\\"{passing}\\\" > out/junit.xml\" > tool.sh"));
    assert_eq!(layer(&project.ok("-C source land real"), "evidence")["status"], "verified");
}

#[test]
fn only_a_recorded_run_on_this_tree_counts() {
    let project = repository(TESTS);
    project.refused("-C source check --no-run", "repair", &["EVIDENCE_MISSING"]);
    project.ok("-C source check");
    project.ok("-C source check --no-run");
    project.write("source/lib.py", "");
    project.refused("-C source check --no-run", "repair", &["EVIDENCE_STALE"]);
    assert_eq!(runs(&project), 1);
}

#[test]
fn an_exit_code_of_zero_is_no_pass_without_a_whole_report() {
    let unread = r#""invocations":[{"executionSuccessful":true,"toolConfigurationNotifications":[{"level":"error","message":{"text":"syntax"}}]}],"results""#;
    let project = Project::with_policy("[checks.it]\nrun = ['cp', 'given', '{report}']\n");
    for (report, code) in [
        ("<testsuite tests='7'/>", "EVIDENCE_MISSING"),
        ("<testsuite><testcase><skipped/></testcase></testsuite>", "EVIDENCE_MISSING"),
        ("<testsuite errors='1'><testcase/></testsuite>", "EVIDENCE_MISSING"),
        ("<testsuite><testcase/>", "EVIDENCE_MISSING"),
        ("<testsuite><testcase/><testcase><error/></testcase></testsuite>", "CHECK_FAILED"),
        (&sarif("t", &[]).replace("\"results\":[],", ""), "EVIDENCE_MISSING"),
        (&sarif("t", &[]).replace("\"results\"", unread), "EVIDENCE_MISSING"),
    ] {
        project.write("given", report);
        project.refused("check", "repair", &[code]);
        assert_eq!(
            project.expect(1, "arbitrate")["outcome"] == "incomplete",
            code == "EVIDENCE_MISSING",
            "{report}"
        );
    }
    project.write("given", sarif("t", &[]));
    project.ok("check");
    assert_eq!(project.ok("arbitrate")["outcome"], "clean");
}

#[test]
#[ignore = "needs bandit and pytest; scripts/test installs them and runs this"]
fn real_tools_that_checked_nothing_do_not_pass() {
    let bandit = "[checks.scan]\nrun = ['bandit', '-qr', '-fsarif', '-o{report}', 'src']\n";
    let project = Project::with_policy(&format!(
        "{bandit}[checks.tests]\nrun = ['sh', '-c', 'pytest --junitxml=$0 || true', '{{report}}']"
    ));
    project.refused("check", "repair", &["EVIDENCE_MISSING"; 2]);
    project.write("src/test_a.py", "def test_a(:\n");
    project.refused("check scan", "repair", &["EVIDENCE_MISSING"]);
    project.write("src/test_a.py", "def test_a():\n    pass\n");
    assert_eq!(project.ok("check")["receipts"][0]["tools"][0]["name"], "Bandit");
}

#[test]
fn a_receipt_exports_as_an_in_toto_statement_and_a_declared_one_does_not() {
    let project = repository(TESTS);
    let receipt = project.ok("-C source check")["receipts"][0].clone();
    project.write("scan.sarif", sarif("t", &[]));
    let declared = project.ok("-C source evidence add ../scan.sarif --snapshot HEAD")["receipt"].clone();
    assert_eq!(declared["report"]["sha256"], project.shell("sha256sum scan.sarif | cut -c1-64"));
    project.expect(2, &format!("-C source evidence export {}", declared["seq"]));

    let statement = project.call("-C source evidence export").json();
    assert_eq!(statement["_type"], "https://in-toto.io/Statement/v1");
    assert_eq!(statement["subject"][0]["digest"]["gitTree"], receipt["tree"]);
    assert_eq!(statement["predicate"]["result"], "PASSED");
    assert_eq!(statement["predicate"]["passedTests"], json!(["prints", "imports"]));
}

#[test]
fn a_wrong_check_is_refused_with_its_line() {
    for (settings, cause) in [
        ("format = 'junit'", "writes no report"),
        ("report = '../out.xml'", "outside the tree"),
        ("report = 'out/*.xml'", "one file"),
        ("inputs = []", "every tree"),
        ("protect = ['fact:x']", "only files"),
    ] {
        let error =
            Project::with_policy(&format!("[checks.it]\nrun = ['true']\n{settings}")).expect(2, "check");
        assert!(error.to_string().contains(cause) && error["error"]["line"] == 3, "{error}");
    }
    assert!(repository(TESTS).expect(2, "-C source check test").to_string().contains("did you mean `tests`"));
}

#[test]
fn only_the_checks_own_env_can_choose_its_tests() {
    let check = "[checks.it]\nrun = ['sh', '-c', 'test \"$PYTEST_ADDOPTS\" = -x']\n";
    for (env, exit) in [("", 1), ("env = { PYTEST_ADDOPTS = '-x' }", 0)] {
        let project = Project::with_policy(&format!("{check}{env}"));
        assert_eq!(
            project.command("check").env("PYTEST_ADDOPTS", "-x").output().unwrap().status.code(),
            Some(exit)
        );
    }
}

#[test]
fn an_editable_install_imports_the_tree_that_is_checked() {
    let project =
        repository("[checks.it]\nrun = ['.venv/bin/python', '-c', 'import shop']\nlink = ['.venv']");
    project.shell(
        "cd source; mkdir src; echo > src/shop.py; echo .venv > .gitignore; git add -A; git commit -qm shop
        python3 -m venv --without-pip .venv; echo $PWD/src > $(echo .venv/lib/*/site-packages)/shop.pth",
    );
    branch(&project, "broken", "echo 'raise SystemExit(1)' > src/shop.py");
    project
        .shell("git clone -qb broken source clone; cd clone; ../source/.venv/bin/python -Bc 'import shop'");
    project.refused("-C source land broken", "repair", &["CHECK_FAILED"]);
    project.ok("-C source check");
}

#[test]
fn so_does_one_that_is_only_on_the_path_or_in_the_command() {
    let project = Project::new();
    project.write("source/src/shop.py", "");
    project.commit_source();
    project.shell(
        "python3 -m venv --without-pip env; echo $PWD/source/src > $(echo env/lib/*/site-packages)/shop.pth",
    );
    let path = format!("{}:{}", project.path("env/bin").display(), std::env::var("PATH").unwrap());
    let sources = project.path("source/src").display().to_string();
    for (python, variable) in [
        ("{plan_dir}/env/bin/python", None),
        ("python3", Some(("PATH", &path))),
        ("python3", Some(("PYTHONPATH", &sources))),
    ] {
        for (code, exit) in [("raise SystemExit(1)", 1), ("pass", 0)] {
            let accept = format!("accept = ['{python}', '-Bc', 'import shop']");
            project.plan("", &[("a", &format!("echo '{code}' > src/shop.py"), &accept)]);
            let output = project.command("run plan.toml").envs(variable).output().unwrap();
            assert_eq!(output.status.code(), Some(exit), "{python} {variable:?}: {output:?}");
        }
    }
}
