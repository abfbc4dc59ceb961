//! Reports, requests for approval, and what cannot be decided.

use serde_json::json;

use crate::land::{git, repository};
use crate::support::{Project, column, findings, items};

const PROTECT: &str = "[checks.tests]\nrun = ['true']\nprotect = ['tests/**']\n";

#[test]
fn a_quote_in_a_file_that_is_too_large_to_check_is_unfounded() {
    let most = 16 << 20;
    let padded = |bytes: usize| format!("eval(x)\n{}", "a".repeat(bytes - 8));
    let project = repository(&[("at", &padded(most)), ("past", &padded(most + 1))]);
    for (finding, reason) in [
        (json!({"place": "at:1", "quote": "eval(x)", "claim": "c"}), None),
        (json!({"place": "past:1", "quote": "exec(x)", "claim": "c"}), Some("over 16 MiB")),
        (json!({"place": "past", "claim": "c"}), None),
    ] {
        project.write("ignored.json", json!({"findings": [finding]}).to_string());
        let added = project.expect(reason.is_some().into(), "evidence add ignored.json --snapshot HEAD");
        assert!(column(&added["unfounded"], "reason").concat().contains(reason.unwrap_or("")), "{added}");
    }
}

#[test]
fn a_report_past_a_limit_is_an_error() {
    let project = Project::new();
    let nested = |depth: usize| {
        let [open, close] = ["<testsuite>", "</testsuite>"].map(|tag| tag.repeat(depth - 1));
        format!("{open}<testcase name='a'></testcase>{close}")
    };
    project.write("report", nested(64));
    assert_eq!(project.ok("evidence inspect report")["tests"], 1);
    project.write("report", nested(65));
    assert!(project.expect(2, "evidence inspect report").to_string().contains("over 64 deep"));
    std::fs::File::create(project.path("report")).unwrap().set_len((128 << 20) + 1).unwrap();
    assert!(project.expect(2, "evidence inspect report").to_string().contains("larger than 128 MiB"));
}

#[test]
fn a_request_lists_and_binds_the_changes_that_its_verdict_has_no_room_for() {
    let project = repository(&[("sameworld.toml", PROTECT)]);
    let write_all = |text| format!("for n in $(seq 10 60); do echo {text} >tests/$n; done; commit {text}");
    git(&project, &format!("mkdir tests; {}; git switch -qc work; {}", write_all("old"), write_all("new")));
    git(&project, "git switch -qc more; echo other >tests/60; commit more; git switch -q main");
    let verdict = project.expect(3, "land work --agent a");
    assert!(findings(&verdict).len() == 50 && !verdict["layers"].to_string().contains("tests/60"));
    assert!(project.call("approve --list").stdout.contains("tests/60 is changed"));
    assert_eq!(items(&project.ok("status")["reviews"]).count(), 1);

    project.ok("approve work");
    assert_eq!(findings(&project.expect(3, "land more --agent a"))[0]["subject"], "file:tests/60");
    project.ok("land work --agent a");
}

#[test]
fn a_constraint_that_is_too_hard_to_decide_is_refused() {
    for (pigeons, code) in [(4, "NO_GLOBAL_STATE"), (13, "COHERENCE_UNDECIDED")] {
        let variables = (0..pigeons).map(|n| format!("p{n} = {{ min = 2, max = {pigeons} }}\n"));
        let project = Project::with_policy(&format!(
            "[coherence.holes]\nkind = 'constraints'\nprefix = 'needs.'\n[coherence.holes.variables]\n{}",
            String::from_iter(variables)
        ));
        let apart = (0..pigeons).flat_map(|one| (0..one).map(move |other| format!("p{one} != p{other}")));
        project.write("p.json", json!({"set": {"needs.all": Vec::from_iter(apart)}}).to_string());
        project.refused("propose --agent a --file p.json", "reject", &[code]);
    }
}
