//! Whose failure it is, and what counts as a pass.

use serde_json::json;

use super::*;
use crate::support::codes;

const JUNIT: &str = "report = 'report.xml'";
/// Each file in `tests/` is a test, which fails unless it is empty.
const RUNNER: &str = r#"{ echo '<testsuite>'; for it in tests/*; do
    echo "<testcase name='$it'>$(test ! -s $it || echo '<failure/>')</testcase>"; done; echo '</testsuite>'; } >report.xml
    ! grep -q failure report.xml"#;

#[test]
fn a_failure_of_the_target_is_not_blamed_on_the_branch() {
    let project = repository("", "test -e mended; test ! -e broken || exit 7", ":");
    branch(&project, "innocent", "touch note");
    branch(&project, "mends", "touch mended");
    branch(&project, "breaks", "touch broken");
    for line in ["sw land innocent", "cd ../innocent; sw check"] {
        let said = words(&expect(&project, 1, line));
        assert!(said.contains("already fails on") && !said.contains("change the work"), "{said}");
    }
    expect(&project, 0, "sw land mends");
    let said = words(&expect(&project, 1, "sw land breaks"));
    assert!(!said.contains("already") && said.contains("change the work"), "{said}");
    expect(&project, 0, "sw land innocent");
}

#[test]
fn a_new_failure_is_told_from_an_old_one() {
    let project = repository(JUNIT, RUNNER, "mkdir tests; echo >tests/old; touch tests/other");
    branch(&project, "innocent", "touch note");
    branch(&project, "breaks", "echo >tests/other");
    assert!(words(&expect(&project, 1, "sw land innocent")).contains("already fails on"));
    let said = words(&expect(&project, 1, "sw land breaks"));
    assert!(
        said.contains("tests/other") && !said.contains("tests/old") && said.contains("change the work"),
        "{said}"
    );
}

#[test]
fn a_pass_on_a_later_try_is_recorded_as_flaky() {
    let third = "mkdir tests; touch tests/steady tests/shaky; [ $(wc -l <\"$PROJECT/runs\") = 3 ] || echo >tests/shaky";
    for (keys, flaky) in [
        (JUNIT, json!(["tests/shaky"])),
        ("", json!(["try 1 exited with code 1", "try 2 exited with code 1"])),
    ] {
        let test = format!("{third}\n{RUNNER}");
        let project = repository(&format!("{keys}\nretries = 2"), &test, ":");
        assert_eq!(expect(&project, 0, "sw check")["receipts"][0]["flaky"], flaky);
        assert_eq!(expect(&project, 0, "sw status")["flaky"][0]["failed"], flaky);

        let project = repository(&format!("{keys}\nretries = 1"), &test, ":");
        assert_eq!(codes(&expect(&project, 1, "sw check")), ["CHECK_FAILED"]);
        assert_eq!(lines(&project, "runs"), 2);
    }
    let project = repository("retries = 2", ":", ":");
    assert_eq!(expect(&project, 0, "sw check")["receipts"][0]["flaky"], Value::Null);
    assert_eq!(lines(&project, "runs"), 1);
}

#[test]
fn a_check_that_mends_the_code_first_has_not_passed_on_it() {
    let test = "sed -i s/bad/good/ code.py; echo $$ >last.log; grep good code.py";
    let project = repository("", test, "echo bad >code.py; touch last.log");
    let verdict = expect(&project, 1, "sw check");
    assert_eq!(codes(&verdict), ["EVIDENCE_MISSING"]);
    assert!(words(&verdict).contains("changed the code that it was to check: code.py"), "{verdict}");
    expect(&project, 0, "echo good >code.py; sw check");
}

#[test]
fn a_module_that_failed_to_load_on_the_base_is_no_test_and_hides_no_loss() {
    // As pytest does, it then lists only that module.
    let runner = r#"{ echo '<testsuite>'; if [ -e broken -a ! -e mended ]; then echo '<testcase classname="" name="t.a"><error/></testcase>'
        else for it in $(cat names); do echo "<testcase classname='t.$it' name='$it'/>"; done; fi; echo '</testsuite>'; } >report.xml"#;
    for has_passed in [true, false] {
        let project = repository(JUNIT, runner, "echo a b >names");
        if has_passed {
            expect(&project, 0, "sw check");
        }
        project.shell("cd source; touch broken; git add -A; git commit -qm red");
        branch(
            &project,
            "hides",
            &format!("touch mended; echo {} >names", if has_passed { "a" } else { "b" }),
        );
        branch(&project, "mends", "touch mended");
        assert_eq!(codes(&expect(&project, 3, "sw land hides")), ["TESTS_LOST"]);
        expect(&project, 0, "sw land mends");
    }
}

#[test]
fn without_a_report_other_output_is_not_put_down_to_the_base_alone() {
    let project = repository("", "echo took $$ ms; cat faults; exit 1", "echo old >faults");
    branch(&project, "innocent", "touch note");
    branch(&project, "other", "echo new >faults");
    assert!(words(&expect(&project, 1, "sw land innocent")).contains("have it mended on the base"));
    assert!(
        words(&expect(&project, 1, "sw land other"))
            .contains("other output / have it mended on the base; if the output also")
    );
}

#[test]
fn settings_above_protected_tests_are_judged_though_they_are_not_protected() {
    let project = repository(
        "protect = ['**/*_test.go', 'py/tests/**']",
        ":",
        "mkdir -p pk py/tests; echo 'package pk' >pk/a_test.go; touch py/tests/test_a.py py/conftest.py py/pyproject.toml",
    );
    let hook = "echo 'def pytest_runtest_call(item): pass'";
    for (number, (change, exit)) in [
        ("echo 'module pk' >pk/go.mod".to_owned(), 3),
        (format!("{hook} >conftest.py"), 3),
        (format!("{hook} >>py/conftest.py"), 3),
        ("touch pytest.ini".to_owned(), 3),
        (format!("mkdir new; touch new/go.mod; {hook} >new/conftest.py"), 0),
        ("echo 'def helper(): pass' >>py/conftest.py; echo >>py/pyproject.toml".to_owned(), 0),
    ]
    .into_iter()
    .enumerate()
    {
        branch(&project, &format!("b{number}"), &change);
        expect(&project, exit, &format!("sw land b{number} --dry-run"));
    }
}

#[test]
fn a_formatted_test_needs_no_approval() {
    let project = repository(
        "protect = ['test_a.py']",
        ":",
        r#"printf "def test_a():\n    assert f('a', [1])\n" >test_a.py"#,
    );
    for (name, call, exit) in
        [("other", r#""a", (1,)"#, 3), ("joined", r#""a" [1]"#, 3), ("formatted", r#"\n"a",\n[1,],\n"#, 0)]
    {
        branch(&project, name, &format!(r"printf 'def test_a():\n    assert f({call})\n' >test_a.py"));
        expect(&project, exit, &format!("sw land {name}"));
    }
}

#[test]
fn colours_are_left_out_of_a_failure() {
    let project = repository("", r"printf '\033[1;31mbad\033[0m \033[2J'; false", ":");
    assert_eq!(findings(&expect(&project, 1, "sw check"))[0]["detail"], "bad \u{1b}[2J");
}

#[test]
fn work_that_mends_the_target_by_a_revert_is_told_to_declare_it() {
    for (file, lead) in [("broken.py", "to mend it, run"), ("fine.py", "on purpose, run")] {
        let project = repository("", "test ! -e broken.py", ":");
        let code =
            r"def total(order):\n    return sum(line.price for line in order)\nRATE = total([]) * 1.2\n";
        branch(&project, "last", &format!("printf '{code}' >{file}"));
        project.shell("cd source; git merge -q last");
        branch(&project, "undoes", &format!("rm {file}; echo 'the work of this branch' >note"));
        let said = words(&expect(&project, 1, "sw land undoes"));
        let command = crate::hooks::offered(&said, lead);
        assert_eq!(said.split('`').nth(1), Some(command));
        expect(&project, 0, &format!("(cd ../undoes; {command} -q); sw land undoes"));
        assert!(!project.path(&format!("source/{file}")).exists());
    }
}

#[test]
fn an_approval_does_not_cover_a_later_return_to_its_content() {
    let project = repository("protect = ['cases']", ":", "echo strict >cases");
    for (name, text) in [("loosen", "loose"), ("tighten", "stricter"), ("back", "loose")] {
        branch(&project, name, &format!("echo {text} >cases"));
        assert_eq!(codes(&expect(&project, 3, &format!("sw land {name}"))), ["PROTECTED_PATH"]);
        expect(&project, 0, &format!("sw approve {name} >/dev/null; sw land {name}"));
    }
}
