//! Nodes that report, and the arbiter.

use serde_json::Value;

use super::{opinion, outline, repository, sarif};
use crate::support::{OBSERVE, Project, column, incidents, nodes};

const ARBITER: &str = "[nodes.arbiter]\narbitrate = 'review.json'\n";

fn review(project: &Project) -> Value {
    serde_json::from_str(&project.read("out/tree/review.json")).unwrap()
}

/// The reviewer reads the old tree, but labels its findings with the fixer's commit.
fn mislabelled_review(policy: &str) -> Project {
    let project = repository(policy);
    let reviewer = r#"
        found=$(grep -n eval app.py | sed 's/\(.*\):.*/{"place":"app.py:\1","claim":"eval"}/' | paste -sd,)
        await_landings fixer
        label=$(git -C "$PROJECT/source" rev-parse sameworld/run-1)
        echo "{\"snapshot\":\"$label\",\"findings\":[$found]}" > found.json"#;
    project.plan(
        ARBITER,
        &[
            ("fixer", "sed -i s/eval.text/int\\(text/ app.py", ""),
            ("reviewer", reviewer, "report = 'found.json'\nread = ['app.py']"),
        ],
    );
    project.run(0);
    project
}

#[test]
fn e1_findings_are_bound_to_the_tree_that_was_read_whatever_their_label() {
    let ungated = mislabelled_review(OBSERVE);
    assert!(ungated.read("out/tree/found.json").contains("app.py:2"));
    let (arbitration, start) = (review(&ungated), ungated.shell("git -C source rev-parse main^{tree}"));
    let report = &arbitration["reports"][0];
    assert_eq!([&report["status"], &report["receipt"]["tree"]], ["set_aside", &start]);
    assert!(outline(&arbitration).is_empty() && arbitration["outcome"] == "incomplete");

    let gated = mislabelled_review("");
    assert_eq!(outline(&review(&gated)), ["app.py:6 confirmed low 1"]);
    assert_eq!(gated.expect(1, "arbitrate --world run-1")["consistency"]["share"], 1.0);
}

#[test]
fn a_reporter_that_fails_hides_no_other_and_an_old_report_is_not_its_own() {
    let project = repository("");
    project.write("source/old.sarif", sarif("old", &[]));
    project.shell("cd source; git add -A; git commit -qm old");
    project.write("scan", sarif("t", &[("r", "app.py", 2, 2)]));
    project.plan(
        ARBITER,
        &[
            ("idle", "true", "report = 'old.sarif'"),
            ("scanner", "cp $PROJECT/scan reports/scan.sarif; exit 1", "report = 'reports/scan.sarif'"),
        ],
    );
    let summary = project.run(1);
    assert_eq!(nodes(&summary), ["arbiter verified 1", "idle failed 3", "scanner verified 1"]);
    assert_eq!(summary["incidents"][0]["message"], "its command did not write old.sarif");
    let arbitration = review(&project);
    assert_eq!(column(&arbitration["reports"], "status"), ["set_aside", "current"]);
    assert_eq!(outline(&arbitration), ["app.py:2 confirmed medium 1"]);
    assert_eq!(arbitration["outcome"], "incomplete");
}

#[test]
fn a_models_miscounted_line_is_mended_and_its_echo_counts_once() {
    let project = repository("");
    project.write("first", opinion("confirm", "lib.py:4", "first"));
    project.write("second", opinion("confirm", "lib.py:1", "second"));
    for (after, expected) in
        [("", "lib.py:1 confirmed medium 2"), ("after = ['a']", "lib.py:1 confirmed low 2")]
    {
        let second = format!("report = 'b.json'\n{after}");
        project.plan(
            ARBITER,
            &[
                ("a", "cp $PROJECT/first a.json", "report = 'a.json'"),
                ("b", "cp $PROJECT/second b.json", &second),
            ],
        );
        project.run(0);
        assert_eq!(outline(&review(&project)), [expected]);
    }
}

#[test]
fn a_dispute_from_downstream_renews_the_arbitrated_report() {
    let project = repository("");
    project.write("scan", sarif("t", &[("r", "app.py", 2, 2)]));
    let coder =
        r#"sameworld dispute "$(sed 's/.*"id":"\([0-9a-f]*\)".*/\1/' review.json)" --reason constant"#;
    project.plan(
        ARBITER,
        &[
            ("scanner", "cp $PROJECT/scan scan.sarif", "report = 'scan.sarif'"),
            ("coder", coder, "after = ['arbiter']"),
        ],
    );
    assert_eq!(project.run(0)["nodes"]["arbiter"]["attempts"], 2);
    assert_eq!(outline(&review(&project)), ["app.py:2 disputed low 1"]);
    assert_eq!(project.ok("brief --world run-1 --agent scanner")["notices"][0]["by"], "coder");
}

#[test]
fn a_run_whose_code_departs_from_its_contracts_falls_back_to_its_last_coherent_snapshot() {
    let project = repository("");
    // The generated file is withdrawn once its fact changes, and its maker then fails.
    project.plan(ARBITER, &[
        ("maker", "first; sameworld get shape; echo 'def f(a): pass' > made.py", "derived = true\nread = ['app.py']"),
        ("lister", "sameworld contract snapshot", "after = ['maker']"),
        ("late", "await_landings lister; sameworld propose --agent outsider --set shape=2; until [ -e $SAMEWORLD_SCRATCH/../../maker/2-run.log ]; do sleep 0.02; done; echo > late", "read = ['app.py']"),
    ]);
    let summary = project.run(1);
    assert_eq!(nodes(&summary), ["arbiter failed 1", "late stale 1", "lister stale 1", "maker failed 4"]);
    assert!(incidents(&summary).contains(&"arbiter FALSE_COMPLETION fuse".to_owned()));
    assert!(project.path("out/tree/made.py").exists() && !project.path("out/tree/late").exists());
    assert_eq!(summary["commit"], project.shell("git -C source rev-parse sameworld/run-1"));
    project.shell("git -C source show refs/sameworld/run-1/incoherent:late");
}

#[test]
fn a_wrong_reporter_or_arbiter_is_refused_before_anything_runs() {
    for (plan, cause) in [
        ("[nodes.a]\narbitrate = 'r.md'\nrun = ['true']", "has no `run`"),
        ("[nodes.a]\narbitrate = 'src/app.py'", ".md, .json or .sarif"),
        ("[nodes.a]\narbitrate = true", ".md, .json or .sarif"),
        ("[nodes.a]\nrun = ['true']\nstrength = 'static'", "has none"),
        ("[nodes.a]\nrun = ['true']\nreport = '/tmp/r.xml'", "outside the tree"),
        (
            "[nodes.a]\narbitrate = 'r.md'\n[nodes.b]\nrun = ['true']\nreport = 'r'\nafter = ['a']",
            "cannot come after",
        ),
    ] {
        let project = Project::new();
        project.write("plan.toml", plan);
        let error = project.run(2);
        assert!(error.to_string().contains(cause) && error["error"]["line"].is_u64(), "{error}");
    }
}

#[test]
fn a_failing_check_is_a_finding_and_blocks_no_report_and_a_ruling_outlasts_the_run() {
    let project = repository("[checks.red]\nrun = ['false']");
    project.write("scan", sarif("t", &[("r", "app.py", 2, 2)]));
    project.plan(ARBITER, &[("scanner", "cp $PROJECT/scan scan.sarif", "report = 'scan.sarif'")]);
    project.run(0);
    let first = review(&project);
    assert_eq!(outline(&first), ["null:null confirmed high 1", "app.py:2 confirmed medium 1"]);
    project.ok(&format!("resolve {} --false-positive --world run-1", first["findings"][1]["id"]));
    project.run(0);
    assert_eq!(outline(&review(&project))[1], "app.py:2 refuted high 1");
    assert_eq!(project.ok("status")["rulings"]["false_positives"], 1);
}

#[test]
fn a_read_that_matches_nothing_does_not_keep_a_report_current() {
    let project = repository("");
    project.write("scan", sarif("t", &[]));
    let scanner = ("scanner", "cp $PROJECT/scan scan.sarif", "report = 'scan.sarif'\nread = ['ap.py']");
    project.plan(ARBITER, &[scanner, ("coder", "echo >> app.py", "after = ['scanner']")]);
    assert_eq!(project.run(0)["nodes"]["scanner"]["attempts"], 2);
    assert_eq!(review(&project)["outcome"], "clean");
}
