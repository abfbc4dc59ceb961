//! `evidence add`, `arbitrate`, `dispute` and `resolve`.

use serde_json::{Value, json};

use super::{TESTS, opinion, outline, repository, sarif};
use crate::support::{Project, column, items};

/// Adds a report about `HEAD`.
#[track_caller]
fn add(project: &Project, name: &str, report: &str, flags: &str) -> Value {
    project.write(name, report);
    project.call(&format!("--json -C source evidence add ../{name} --snapshot HEAD {flags}")).json()
}

#[track_caller]
fn arbitrate(project: &Project, exit: i32) -> Value {
    project.expect(exit, "-C source arbitrate")
}

fn test_of(place: &str, result: &str) -> String {
    let property =
        format!("<properties><property name='sameworld.finding' value='{place} CWE-95'/></properties>");
    format!("<testsuite><testcase name='exploit'>{property}{result}</testcase></testsuite>")
}

#[test]
fn one_flaw_from_two_tools_is_one_finding_and_two_flaws_stay_two() {
    let project = repository("");
    add(
        &project,
        "a",
        &sarif("a", &[("a-eval", "app.py", 2, 2), ("a-eval", "app.py", 6, 6), ("style", "app.py", 2, 2)]),
        "",
    );
    add(&project, "b", &sarif("b", &[("b-eval", "app.py", 1, 3), ("b-eval", "lib.py", 1, 1)]), "");
    let expected = [
        "app.py:2 confirmed high 2",
        "app.py:2 confirmed medium 1",
        "app.py:6 confirmed medium 1",
        "lib.py:1 confirmed medium 1",
    ];
    assert_eq!(outline(&arbitrate(&project, 1)), expected);

    add(&project, "wide", &opinion("confirm", "app.py", "somewhere"), "--agent model");
    assert_eq!(outline(&arbitrate(&project, 1)).len(), 4);
}

#[test]
fn no_number_of_opinions_outvotes_an_execution() {
    let project = repository("");
    for agent in ["a", "b", "c", "d", "e"] {
        add(&project, agent, &opinion("refute", "app.py:2", agent), &format!("--agent {agent}"));
    }
    add(&project, "f", &opinion("confirm", "app.py:2", "it runs input"), "--agent f");
    assert_eq!(outline(&arbitrate(&project, 0)), ["app.py:2 refuted low 6"]);
    add(&project, "scan", &sarif("t", &[("t-eval", "app.py", 2, 2)]), "");
    assert_eq!(outline(&arbitrate(&project, 1)), ["app.py:2 confirmed high 7"]);

    // An agent's own "test run" is only its word.
    add(&project, "run", &test_of("app.py:2", ""), "--agent g");
    assert_eq!(outline(&arbitrate(&project, 1)), ["app.py:2 confirmed high 8"]);
    project.write(
        "source/sameworld.toml",
        "[checks.exploit]\nrun = ['sh', '-c', 'cp $PROJECT/ran $0', '{report}']",
    );
    project.write("ran", test_of("app.py:2", " "));
    project.ok("-C source policy adopt");
    // The reports are about the tree with the committed file.
    project.shell("git -C source checkout -q sameworld.toml");
    project.ok("-C source check");
    assert_eq!(outline(&arbitrate(&project, 0)), ["app.py:2 refuted high 9"]);
}

#[test]
fn sources_that_share_an_input_count_once_and_a_tie_stays_open() {
    let project = repository("");
    add(&project, "yes", &opinion("confirm", "app.py:2", "yes"), "--agent a");
    add(&project, "no", &opinion("refute", "app.py:2", "no"), "--agent b");
    assert_eq!(outline(&arbitrate(&project, 3)), ["app.py:2 open low 2"]);

    add(&project, "again", &opinion("confirm", "app.py:2", "truly"), "--agent a/sub");
    add(&project, "copy", &opinion("confirm", "app.py:2", "yes"), "--agent c");
    add(
        &project,
        "echo",
        &opinion("confirm", "app.py:2", "as a says").replacen('{', "{\"based_on\":[\"a\"],", 1),
        "--agent d",
    );
    assert_eq!(outline(&arbitrate(&project, 3)), ["app.py:2 open low 5"]);
    add(&project, "own", &opinion("confirm", "app.py:2", "I looked"), "--agent e");
    assert_eq!(outline(&arbitrate(&project, 1)), ["app.py:2 confirmed low 6"]);
}

#[test]
fn a_claim_that_a_test_fails_is_refuted_by_its_passing() {
    let project = repository(TESTS);
    project.ok("-C source check");
    add(&project, "claim", r#"{"findings": [{"rule": "prints", "claim": "this test fails"}]}"#, "--agent a");
    assert_eq!(outline(&arbitrate(&project, 0)), ["null:null refuted high 2"]);
}

#[test]
fn a_report_with_no_version_reaches_nobody() {
    let project = repository("");
    project.write("r.json", opinion("confirm", "app.py:2", "x"));
    assert!(project.expect(2, "-C source evidence add ../r.json").to_string().contains("no version"));
    assert_eq!(arbitrate(&project, 1)["reports"], json!([]));

    let first = project.shell("cd source; git rev-parse HEAD; echo >> lib.py; git commit -qam more");
    project.write("r.json", project.read("r.json").replacen('{', &format!("{{\"snapshot\":\"{first}\","), 1));
    project.expect(2, "-C source evidence add ../r.json --snapshot HEAD");
    assert_eq!(project.ok("-C source evidence add ../r.json")["receipt"]["binding"], "declared");
    assert_eq!(arbitrate(&project, 1)["reports"][0]["status"], "set_aside");
    assert_eq!(outline(&project.expect(1, "-C source arbitrate --snapshot HEAD~")).len(), 1);
}

#[test]
fn places_and_quotes_are_checked_and_a_bad_report_hides_no_other() {
    let project = repository("");
    for (place, reason) in [
        ("app.py:3", "is on line 2"),
        ("runner.sh:1", "nowhere"),
        ("tests:1", "a folder"),
        ("gone.py:1", "has no gone.py"),
        ("../source/app.py:2", "outside the tree"),
        ("/etc/passwd:1", "outside the tree"),
    ] {
        let added = add(&project, "bad", &opinion("confirm", place, "x"), "");
        assert!(added["unfounded"][0]["reason"].as_str().unwrap().contains(reason), "{added}");
        assert_eq!(arbitrate(&project, 1)["outcome"], "incomplete");
    }
    assert!(
        add(&project, "bad", &sarif("t", &[("r", "lib.py", 9, 9)]), "").to_string().contains("only 1 line")
    );
    for path in ["/ci/build/app.py", "file:///C:/ci/app.py", "C:\\ci\\app.py", ".\\app.py", "tests/../app.py"]
    {
        add(&project, "good", &sarif("t", &[("r", path, 2, 2)]), "");
        assert_eq!(outline(&arbitrate(&project, 1)), ["app.py:2 confirmed medium 1"], "{path}");
    }
    project.expect(2, "-C source evidence withdraw declared:person/bad --agent a");
    project.ok("-C source evidence withdraw declared:person/bad");
    assert_eq!(arbitrate(&project, 1)["outcome"], "findings");

    project.shell("for report in source/.git/sameworld/reports/*; do echo >> $report; done");
    assert!(arbitrate(&project, 1)["reports"][0]["reason"].as_str().unwrap().contains("altered"));
}

#[test]
fn findings_are_carried_over_only_from_a_check_that_works_file_by_file() {
    let scan = "run = ['sh', '-c', 'cp $PROJECT/scan $0', '{report}']\nruleset = 'runner.sh'";
    let project = repository(&format!("[checks.by-file]\n{scan}\nper_file = true\n[checks.whole]\n{scan}"));
    project.write("scan", sarif("t", &[("r", "app.py", 2, 2), ("r", "lib.py", 1, 1)]));
    project.ok("-C source check");
    assert_eq!(arbitrate(&project, 1)["consistency"]["share"], 1.0);

    project.write("source/app.py", "fixed = 1\n");
    let arbitration = arbitrate(&project, 1);
    assert_eq!(column(&arbitration["reports"], "status"), ["carried_over", "set_aside"]);
    assert_eq!(arbitration["reports"][1]["renew"], "sameworld check whole");
    assert_eq!(outline(&arbitration), ["lib.py:1 confirmed medium 1"]);
    assert_eq!(
        (&arbitration["outcome"], &arbitration["consistency"]["share"]),
        (&json!("incomplete"), &json!(0.0))
    );

    project.write("source/runner.sh", "");
    assert_eq!(column(&arbitrate(&project, 1)["reports"], "status"), ["set_aside"; 2]);
}

#[test]
fn another_contract_sets_a_report_aside_and_one_that_disagrees_with_the_code_stops_it_all() {
    let project = repository("");
    project.write("source/api.py", "def f(a): pass\n");
    project.ok("-C source contract snapshot");
    project.shell("cd source; git add -A; git commit -qm api");
    add(&project, "scan", &sarif("t", &[("r", "app.py", 2, 2)]), "--inputs app.py");
    project.write("source/api.py", "def f(a):\n    return a\n");
    assert_eq!(arbitrate(&project, 1)["outcome"], "findings");

    project.write("source/api.py", "def f(a, b): pass\n");
    let stopped = arbitrate(&project, 1);
    assert_eq!((&stopped["outcome"], &stopped["findings"]), (&json!("stopped"), &json!([])));
    project.ok("-C source contract snapshot");
    assert!(arbitrate(&project, 1)["reports"][0]["reason"].as_str().unwrap().contains("another contract"));
}

#[test]
fn saved_reports_keep_text_as_text_and_make_nothing_stale() {
    let project = repository("");
    project.write("source/mine.json", opinion("confirm", "app.py:2", "<b>|\u{1b}[2J"));
    project.ok("-C source evidence add mine.json --snapshot HEAD");
    let shown = project.call("-C source arbitrate --out all.md --out all.json --out all.sarif").stdout;
    assert!(shown.contains("1 of 1 report about this version (100%)") && !shown.contains('\u{1b}'));
    assert!(project.read("source/all.md").contains(r"\<b\>\|\u{1b}\[2J"));
    assert_eq!(project.ok("-C source evidence inspect all.sarif")["claims"][0]["place"]["line"], 2);
    assert_eq!(arbitrate(&project, 1)["outcome"], "findings");
    project.write("source/notes.md", "# Notes\n");
    assert_eq!(arbitrate(&project, 1)["outcome"], "incomplete");
}

#[test]
fn a_disputed_finding_is_not_settled_until_a_person_rules() {
    let project = repository("");
    let report = sarif("t", &[("r", "app.py", 2, 2), ("r", "app.py", 6, 6)]);
    add(&project, "scan", &report, "--agent scanner");
    let before = arbitrate(&project, 1);
    let ids = column(&before["findings"], "id");
    project.expect(2, &format!("-C source dispute {} --agent coder", ids[0]));
    let wordy = format!("-C source dispute {} --agent coder --reason {}", ids[0], "é".repeat(2001));
    assert!(project.expect(2, &wordy).to_string().contains("at most 2000 characters"));
    project.expect(2, "-C source dispute 000000000000 --agent coder --reason no");
    for _ in 0..2 {
        project.ok(&format!("-C source dispute {} --agent coder --reason 'text is a constant'", ids[0]));
    }
    let brief = project.ok("-C source brief --agent scanner");
    assert_eq!(column(&brief["notices"], "code"), ["FINDING_DISPUTED"]);
    assert!(brief.to_string().contains("text is a constant"));
    assert_eq!(outline(&arbitrate(&project, 1)), ["app.py:6 confirmed low 1", "app.py:2 disputed low 1"]);
    let log = project.call("-C source arbitrate --format sarif").json();
    assert_eq!(column(&log["runs"][0]["results"], "kind"), ["fail", "review"]);

    project.expect(2, &format!("-C source resolve {} --false-positive --agent coder", ids[0]));
    project.ok(&format!("-C source resolve {} --false-positive", ids[0]));
    project.ok(&format!("-C source resolve {} --real", ids[1]));
    assert!(
        project.expect(2, "-C source resolve lib.py:400 --missed").to_string().contains("has no line 400")
    );
    project.ok("-C source resolve lib.py:1 --missed");
    let status = project.ok("-C source status");
    assert_eq!(
        [&status["rulings"]["false_positive_rate"], &status["rulings"]["misses"]],
        [&json!(0.5), &json!(1)]
    );
    assert!(
        status["rulings"]["median_seconds_to_ruling"].is_f64() && items(&status["disputes"]).count() == 0
    );

    // A ruling follows its code down the file, and lapses when that code changes.
    project.shell("cd source; sed -i '4i # moved' app.py; sed -i s/text/input/ app.py; git commit -qam edit");
    add(&project, "scan", &sarif("t", &[("r", "app.py", 2, 2), ("r", "app.py", 7, 7)]), "--agent scanner");
    assert_eq!(outline(&arbitrate(&project, 1)), ["app.py:2 confirmed low 1", "app.py:7 confirmed high 1"]);
    project.ok("-C source log verify");
}

#[test]
fn a_dispute_can_bring_evidence_and_be_taken_back() {
    let project = repository("");
    add(&project, "scan", &sarif("t", &[("t-eval", "app.py", 2, 2)]), "");
    let id = arbitrate(&project, 1)["findings"][0]["id"].clone();
    project.write("counter", opinion("refute", "app.py:2", "constant"));
    project.ok(&format!("-C source dispute {id} --agent coder --evidence ../counter"));
    assert_eq!(outline(&arbitrate(&project, 3)), ["app.py:2 disputed low 2"]);
    project.expect(2, &format!("-C source dispute {id} --agent other --withdraw"));
    project.ok(&format!("-C source dispute {id} --agent coder --withdraw"));
    assert_eq!(outline(&arbitrate(&project, 1)), ["app.py:2 confirmed medium 1"]);
}

#[test]
fn a_ruling_on_a_failed_test_holds_only_for_that_version() {
    let project = repository(TESTS);
    project.write("source/app.py", "import os\n");
    project.expect(1, "-C source check");
    let id = arbitrate(&project, 1)["findings"][0]["id"].clone();
    project.ok(&format!("-C source resolve {id} --false-positive"));
    arbitrate(&project, 0);
    project.expect(2, &format!("-C source dispute {id} --agent a --reason no"));
    project.write("source/app.py", "import sys\n");
    project.expect(1, "-C source check");
    arbitrate(&project, 1);
}

#[test]
fn a_flaw_that_a_person_confirmed_does_not_vanish_with_its_report() {
    let project = repository("");
    add(&project, "r", &opinion("confirm", "app.py:2", "x"), "--agent a");
    project.ok(&format!("-C source resolve {} --real", arbitrate(&project, 1)["findings"][0]["id"]));
    add(&project, "r", r#"{"findings": []}"#, "--agent a");
    assert_eq!(outline(&arbitrate(&project, 1)), ["null:null confirmed high 0"]);
}

#[test]
fn a_claim_joins_ruff_by_either_name_of_its_rule_and_a_refutation_by_its_place_alone() {
    let project = repository("");
    add(&project, "ruff", &sarif("ruff", &[("S307", "app.py", 2, 2)]), "");
    for (agent, more) in
        [("a", r#""rule": "S307""#), ("b", r#""rule": "B307""#), ("c", r#""stance": "refute""#)]
    {
        let report = format!(r#"{{"findings": [{{"place": "app.py:2", "claim": "x", {more}}}]}}"#);
        add(&project, agent, &report, &format!("--agent {agent}"));
    }
    assert_eq!(outline(&arbitrate(&project, 1)), ["app.py:2 confirmed high 4"]);
}

#[test]
fn a_saved_arbitration_makes_no_check_run_again() {
    let project = repository("[checks.count]\nrun = ['sh', '-c', 'echo >> $PROJECT/runs']\n");
    project.ok("-C source check");
    project.ok("-C source arbitrate --out all.md --out all.json");
    project.ok("-C source check");
    assert_eq!(super::runs(&project), 1);
    project.write("source/notes.md", "# Notes\n");
    project.ok("-C source check");
    assert_eq!(super::runs(&project), 2);
}

#[test]
fn a_test_that_asserts_nothing_refutes_nothing() {
    let project = repository("");
    for (assertions, claims) in [(0, 0), (1, 1)] {
        let counted = format!("name='exploit' assertions='{assertions}'");
        project.write("ran.xml", test_of("app.py:2", "").replace("name='exploit'", &counted));
        assert_eq!(project.ok("evidence inspect ran.xml")["claims"].as_array().unwrap().len(), claims);
    }
}
