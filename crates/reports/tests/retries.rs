//! Reports that list retries, as each runner writes them.
#![cfg(test)]

use sameworld_reports::losses::Losses;
use sameworld_reports::report::{Counts, Report};

const FAIL: &str = "<failure message='no'/>";
const PASS: &str = "";
const SKIP: &str = "<skipped/>";

fn cases(class: &str, name: &str, tries: &[&str]) -> String {
    tries.iter().map(|it| format!("<testcase classname='{class}' name='{name}'>{it}</testcase>")).collect()
}

fn suite(attributes: &str, body: &str) -> String {
    format!("<testsuite {attributes}>{body}</testsuite>")
}

fn read(suites: &str) -> Report {
    sameworld_reports::read("r.xml", format!("<testsuites>{suites}</testsuites>").as_bytes(), None).unwrap()
}

/// The numbers of tests, of failed ones and of flaky ones, in a report that is whole.
#[track_caller]
fn counts(suites: &str) -> [usize; 3] {
    let report = read(suites);
    let Counts::Tests(counts) = report.counts else { panic!("no tests") };
    assert_eq!((report.has_flaws(), &report.gaps[..]), (counts.failed > 0, &[][..]));
    [counts.tests, counts.failed, report.flaky.len()]
}

fn go(tries: &[&str]) -> String {
    let failures = tries.iter().filter(|it| **it == FAIL).count();
    let head = format!("name='x.test/net' tests='{}' failures='{failures}'", tries.len() + 1);
    suite(&head, &(cases("x.test/net", "TestDial/a_b", tries) + &cases("x.test/net", "TestParse", &[PASS])))
}

#[test]
fn the_last_try_of_a_go_test_decides() {
    assert_eq!(counts(&go(&[FAIL, FAIL, PASS])), [2, 0, 1]);
    assert_eq!(counts(&go(&[FAIL, PASS, PASS])), [2, 0, 1]);
    assert_eq!(counts(&go(&[PASS, PASS])), [2, 0, 0]);
    for tries in [&[FAIL, FAIL][..], &[PASS, FAIL], &[FAIL, SKIP], &[FAIL, PASS, FAIL]] {
        assert_eq!(counts(&go(tries)), [2, 1, 0], "{tries:?}");
    }
    let version = "<properties><property name='go.version' value='1'/></properties>";
    let short_class = cases("net", "TestDial", &[FAIL, PASS]);
    assert_eq!(counts(&suite("name='x.test/net'", &format!("{version}{short_class}"))), [1, 0, 1]);
}

#[test]
fn flaky_tests_are_in_the_json_only_if_there_are_any() {
    let json = |tries| serde_json::to_value(read(&go(tries))).unwrap();
    assert_eq!(json(&[FAIL, PASS])["flaky"], serde_json::json!(["x.test/net::TestDial/a_b"]));
    assert_eq!(json(&[PASS]).get("flaky"), None);
}

#[test]
fn surefire_nextest_and_playwright_keep_the_tries_inside_one_case() {
    let of = |totals, body| counts(&suite(totals, &cases("a.B", "c", &[body])));
    let flaky = "<flakyFailure><stackTrace>x</stackTrace></flakyFailure><flakyError/>";
    assert_eq!(of("failures='0'", flaky), [1, 0, 1]);
    assert_eq!(of("failures='1' errors='1'", flaky), [1, 0, 1]);
    for body in
        ["<failure/><rerunFailure/>", "<rerunError/>", "<failure/><flakyFailure/>", "<flakyError/><skipped/>"]
    {
        assert_eq!(of("", body), [1, 1, 0], "{body}");
    }
}

#[test]
fn pytest_lists_blank_tries_and_leaves_them_out_of_its_total() {
    let of = |totals: &str, tries| counts(&suite(totals, &cases("test_a", "test_b", tries)));
    assert_eq!(of("name='mine' tests='1' failures='0'", &[PASS, PASS, PASS]), [1, 0, 1]);
    assert_eq!(of("name='pytest' tests='9' failures='0'", &[PASS, PASS]), [1, 0, 1]);
    assert_eq!(of("name='pytest' tests='1' failures='1'", &[PASS, PASS, FAIL]), [1, 1, 0]);
    assert_eq!(of("name='pytest' tests='1' failures='1' errors='1'", &[FAIL, "<error/>"]), [1, 1, 0]);
    assert_eq!(of("name='pytest' tests='1' failures='1'", &[FAIL, PASS]), [1, 1, 0]);
    assert_eq!(of("name='pytest' tests='1' failures='0'", &[FAIL, PASS]), [1, 0, 1]);
    assert_eq!(of("name='pytest' tests='2' failures='0'", &[PASS, PASS]), [2, 0, 0]);
}

#[test]
fn gradle_repeats_a_method_but_display_names_and_rows_of_data_only_look_alike() {
    let traced = "<failure message='no'>Error\n\tat app//a.BTest.dials(BTest.java:9)</failure>";
    let of = |properties: &str, name, first| {
        counts(&suite(
            "name='a.BTest' tests='2'",
            &(properties.to_owned() + &cases("a.BTest", name, &[first, PASS])),
        ))
    };
    assert_eq!(of("<properties/>", "dials()", FAIL), [1, 0, 1]);
    assert_eq!(of("<properties/>", "dials", traced), [1, 0, 1]);
    assert_eq!(of("<properties/>", "works", traced), [2, 1, 0]);
    assert_eq!(of("<properties/>", "[1] f()", FAIL), [2, 1, 0]);
    assert_eq!(of("<properties><property name='java.version'/></properties>", "dials", traced), [2, 1, 0]);
    assert_eq!(of("", "dials", traced), [2, 1, 0]);
}

#[test]
fn a_namesake_that_passes_hides_no_failure() {
    let pair = |name: &str, class, title| {
        suite(&format!("name='{name}' tests='2' failures='1'"), &cases(class, title, &[FAIL, PASS]))
    };
    let at = |line, body| format!("<testcase classname='p' name='TestA' line='{line}'>{body}</testcase>");
    for suites in [
        pair("cart", "cart adds", "cart adds"),
        pair("cart.test.ts", "cart.test.ts", "Tests"),
        pair("cart.test.ts", "cart.test.ts", "total()"),
        pair("pytest", "test_a", "test_b"),
        pair("", "", "TestA"),
        suite("tests='1' failures='0'", &cases("", "", &[FAIL, PASS])),
        suite("name='p'", &(at(1, FAIL) + &at(2, PASS))),
        // One title in two browsers, or one package on two platforms.
        [FAIL, PASS].map(|it| suite("name='p'", &cases("p", "TestA", &[it]))).concat(),
    ] {
        assert_eq!(counts(&suites), [2, 1, 0], "{suites}");
    }
}

#[test]
fn a_flake_does_not_explain_another_failure_in_the_totals() {
    let flake = cases("p", "TestA", &[FAIL, PASS]);
    for suites in [
        suite("name='p' failures='2'", &flake),
        suite("name='p' failures='1' errors='1'", &flake),
        suite("name='p' failures='1'", &flake) + &suite("name='q' failures='1'", ""),
    ] {
        assert_eq!(read(&suites).gaps, ["a suite in it failed, but none of its cases"], "{suites}");
    }
    assert_eq!(counts(&suite("failures='1'", &suite("name='p' failures='1'", &flake))), [1, 0, 1]);
}

#[test]
fn tries_are_no_lost_tests_and_hide_none() {
    let lost =
        |before: &str, after: &str| Losses::between(&read(before).tests, &read(after).tests).gone.len();
    assert_eq!(lost(&go(&[FAIL, FAIL, PASS]), &go(&[PASS])), 0);
    let only_the_flake = suite("name='x.test/net'", &cases("x.test/net", "TestDial/a_b", &[FAIL, PASS]));
    assert_eq!(lost(&go(&[PASS]), &only_the_flake), 1);
    let jest = |tries: &[&str]| suite(&format!("tests='{}'", tries.len()), &cases("a b", "a b", tries));
    assert_eq!(lost(&jest(&[PASS, PASS]), &jest(&[PASS])), 1);
}

#[test]
fn a_flaky_test_refutes_no_flaw() {
    let flaw = "<properties><property name='sameworld.finding' value='a.py:1 CWE-95'/></properties>";
    let claims = |more: &str| read(&suite("", &cases("a", "b", &[&format!("{flaw}{more}")]))).claims.len();
    assert_eq!((claims(""), claims("<flakyFailure/>")), (1, 0));
}
