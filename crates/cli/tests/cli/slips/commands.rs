//! A command runs as it was meant, or is an error.

use super::error;
use crate::support::Project;

#[test]
fn an_operator_that_no_shell_reads_is_an_error() {
    const STRAY: &str = "['true', '&&', 'test', '-e', 'a b']";
    let has_hint = |message: String| assert!(message.contains(r#"\"true && test -e 'a b'\""#), "{message}");
    for table in ["checks.t", "probes.p"] {
        has_hint(error(&Project::with_policy(&format!("[{table}]\nrun = {STRAY}")), "policy check"));
    }
    let project =
        Project::with_policy("[checks.t]\nrun = ['find', '.', '-exec', 'true', '{}', ';', '-print']");
    project.ok("policy check");
    for settings in [format!("run = {STRAY}"), format!("run = ['true']\naccept = {STRAY}")] {
        project.write("plan.toml", format!("[nodes.a]\n{settings}"));
        has_hint(error(&project, "run plan.toml"));
    }
}

#[test]
fn a_slip_in_the_reports_placeholder_is_an_error() {
    let with = |word: &str| Project::with_policy(&format!("[checks.t]\nrun = ['tool', '{word}']"));
    for word in [
        "{Report}",
        "--out={reprot}",
        "{report_path}",
        "{ report }",
        "t --report={report_file}",
        "--junitxml={out}",
    ] {
        let message = error(&with(word), "policy check");
        assert!(message.contains("write {report}"), "{message}");
    }
    for word in
        ["--out={report}", "{}", "{print}", "{export}", "t >${REPORT}", "reports = 1; print(f\"{reports}\")"]
    {
        with(word).ok("policy check");
    }
}
