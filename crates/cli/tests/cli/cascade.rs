//! `run`: what goes stale, and where the cascade stops.

use crate::support::{Project, column, incidents, nodes};

const DERIVED_FROM_CODE: &str = "derived = true\nread = ['code']";

/// `count` is derived from `code`, `page` from `count`, and `editor` appends to `code` once both have landed.
fn chain(edit: &str) -> Project {
    let project = Project::new();
    project.write("source/code", "one\n");
    project.plan(
        "",
        &[
            ("count", "test ! -e count; grep -c '' code >count", DERIVED_FROM_CODE),
            (
                "page",
                "test ! -e page; echo \"lines: $(cat count)\" >page",
                "derived = true\nafter = ['count']\nread = ['count']",
            ),
            (
                "editor",
                &format!("await_landings page; {edit}"),
                "read = ['code']\naccept = ['sh', '-c', 'test ! -e count && test ! -e page']\nrecheck = false",
            ),
        ],
    );
    project
}

#[test]
fn a_change_runs_down_the_derived_nodes() {
    let project = chain("echo two >>code");
    let summary = project.run(0);
    assert_eq!(nodes(&summary), ["count verified 2", "editor verified 1", "page verified 2"]);
    assert_eq!(column(&summary["incidents"], "blamed"), ["editor", "count"]);
    assert_eq!(project.read("out/tree/page"), "lines: 2\n");
    assert!(project.node_file("count/2-feedback.txt").contains("+two"));
    assert_eq!(
        column(&project.ok("blame count --world run-1")["changes"], "by"),
        ["count", "editor", "count"]
    );

    project.ok("run plan.toml --out out --observe");
    assert_eq!(project.read("out/tree/page"), "lines: 1\n");
}

#[test]
fn a_rerun_with_the_same_output_stops_the_cascade() {
    let project = chain("echo uno >code");
    let summary = project.run(0);
    assert_eq!(nodes(&summary), ["count verified 2", "editor verified 1", "page verified 1"]);
    assert_eq!(incidents(&summary), ["count STALE_CASCADE downstream_invalidation"]);
    assert_eq!(project.read("out/tree/page"), "lines: 1\n");
}

#[test]
fn a_stale_output_stays_out_when_its_node_cannot_renew_it() {
    let project = chain("rm code");
    assert_eq!(nodes(&project.run(1)), ["count failed 4", "editor verified 1", "page stale 1"]);
    assert_eq!(project.shell("ls out/tree"), "");
}

#[test]
fn a_change_to_something_else_makes_nobody_stale() {
    let project = Project::new();
    project.write("source/code", "");
    project.plan(
        "",
        &[
            ("report", "touch report", DERIVED_FROM_CODE),
            ("summary", "await_landings report; await_landings docs; touch summary", DERIVED_FROM_CODE),
            ("docs", "await_landings report; touch docs", ""),
        ],
    );
    assert_eq!(incidents(&project.run(0)), [""; 0]);
}

#[test]
fn two_writers_of_one_file_never_overwrite_each_other_even_with_no_reads() {
    let project = Project::new();
    project.plan(
        "",
        &[("a", "echo a >>list", "read = []"), ("b", "await_landings a; echo b >>list", "read = []")],
    );
    assert_eq!(nodes(&project.run(0)), ["a verified 1", "b verified 2"]);
    assert_eq!(project.read("out/tree/list"), "a\nb\n");
}

#[test]
fn lost_races_use_no_laps_and_after_two_the_others_wait() {
    let project = Project::new();
    let after_start = |attempt| {
        format!("until [ -e \"$PROJECT/started-{attempt}\" ]; do sleep 0.02; done; echo {attempt} >>code")
    };
    let slow = r#"touch "$PROJECT/started-$SAMEWORLD_ATTEMPT"
case $SAMEWORLD_ATTEMPT in
  1) await_landings e1 ;;
  2) await_landings e2 ;;
  3) until grep -q ended "$SAMEWORLD_SCRATCH/../../e3/1-run.log"; do sleep 0.02; done; sleep 0.3 ;;
esac
cp code copy"#;
    project.write("source/code", "");
    project.plan(
        "",
        &[
            ("slow", slow, "read = ['code']"),
            ("e1", &after_start(1), "read = []"),
            ("e2", &after_start(2), "read = []\nafter = ['e1']"),
            ("e3", &format!("{}; echo ended", after_start(3)), "read = []\nafter = ['e2']"),
        ],
    );
    assert_eq!(
        nodes(&project.run(0)),
        ["e1 verified 1", "e2 verified 1", "e3 verified 1", "slow verified 3"]
    );
    assert_eq!(project.shell("cat out/tree/copy out/tree/code"), "1\n2\n1\n2\n3");
}

#[test]
fn a_fixer_and_the_scanner_that_it_follows_settle_or_are_stopped() {
    for (fix, exit) in [("sed s/flaw/fine/ code >new; mv new code", 0), ("echo flaw >>code", 1)] {
        let project = Project::new();
        project.write("source/code", "flaw\n");
        project.plan(
            "",
            &[
                ("scan", "grep flaw code >report || true", DERIVED_FROM_CODE),
                ("fix", fix, "after = ['scan']"),
            ],
        );
        let summary = project.run(exit);
        match exit {
            0 => assert_eq!(project.shell("cat out/tree/code out/tree/report"), "fine"),
            _ => {
                let trips = incidents(&summary).into_iter().filter(|line| line.contains("OSCILLATION_TRIP"));
                let rungs = trips.map(|line| line.rsplit(' ').next().unwrap().to_owned());
                assert_eq!(
                    rungs.collect::<std::collections::BTreeSet<_>>(),
                    ["bounce".into(), "fuse".into()].into()
                );
            }
        }
    }
}

#[test]
fn an_edit_to_a_derived_file_is_made_again_after_that_file_is_renewed() {
    let project = Project::new();
    project.write("source/code", "old\n");
    project.plan(
        "",
        &[
            ("generate", "echo body >page", DERIVED_FROM_CODE),
            ("sign", "await_landings generate; grep -q signed page || echo signed >>page", "read = ['page']"),
            ("editor", "await_landings sign; echo new >code", "read = []"),
        ],
    );
    project.run(0);
    assert_eq!(project.read("out/tree/page"), "body\nsigned\n");
}

#[test]
fn derived_nodes_follow_facts_too_and_drop_those_that_they_no_longer_write() {
    let project = Project::new();
    let report = r#"sameworld get "old" | grep -q 'does not exist'
if sameworld get rate | grep -q 'rate = 2'; then sameworld propose --set new=1; else sameworld propose --set old=1; fi"#;
    for setter in ["sameworld propose --set rate=2", "sameworld propose --set rate=2 --agent outsider"] {
        project.plan(
            "",
            &[
                ("report", report, "derived = true"),
                ("setter", &format!("await_landings report; {setter}"), ""),
            ],
        );
        let summary = project.run(0);
        assert_eq!(nodes(&summary), ["report verified 2", "setter verified 1"]);
        let facts = &project.ok(&format!("list --world {}", summary["world"]))["facts"];
        assert_eq!(column(facts, "key"), ["new", "rate"]);
        assert!(facts[0].get("stale").is_none());
    }
}

#[test]
fn tests_that_a_node_needs_still_judge_it_while_it_makes_them_stale() {
    let project = Project::new();
    project.write("source/code", "");
    project.plan(
        "",
        &[
            ("spec", "echo 'grep -q right code' >test.sh", DERIVED_FROM_CODE),
            (
                "work",
                "if first; then echo wrong; else echo right; fi >code",
                "after = ['spec']\naccept = ['sh', 'test.sh']",
            ),
        ],
    );
    assert_eq!(nodes(&project.run(0)), ["spec verified 2", "work verified 2"]);
    project.shell("cd out/tree; sh test.sh");
}

#[test]
fn a_node_does_not_depend_on_what_is_derived_from_it() {
    let project = Project::new();
    project.plan(
        "",
        &[
            (
                "a",
                "touch a; sameworld list 'calc.*'; sameworld propose --set calc.a=1",
                "derived = true\nread = ['**']",
            ),
            (
                "b",
                "touch b; sameworld get calc.a; sameworld propose --set calc.b=1",
                "derived = true\nafter = ['a']",
            ),
            ("c", "touch c", "derived = true\nafter = ['a']"),
        ],
    );
    assert_eq!(incidents(&project.run(0)), [""; 0]);
    assert_eq!(project.ok("status --world run-1")["stale_derivations"], serde_json::json!([]));
}

#[test]
fn a_reader_of_a_stale_fact_waits_for_its_renewal() {
    let project = Project::new();
    project.write("source/code", "");
    let slow_renewal =
        r#"first || until [ -e "$PROJECT/read" ]; do sleep 0.02; done; sameworld propose --set n=1"#;
    let reader = r#"until sameworld get n | grep -q stale || ! first; do sleep 0.02; done; touch "$PROJECT/read" used"#;
    project.plan(
        "",
        &[
            ("make", slow_renewal, DERIVED_FROM_CODE),
            ("editor", "await_landings make; echo new >code", "read = []"),
            ("use", reader, "read = []"),
        ],
    );
    assert_eq!(nodes(&project.run(0)), ["editor verified 1", "make verified 2", "use verified 1"]);
}
