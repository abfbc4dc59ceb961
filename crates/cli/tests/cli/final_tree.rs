//! `complete` and `verified` are about the final tree.

use rustix::process::{Pid, Signal, kill_process};

use crate::support::{Project, Reply, incidents, nodes};

const FITS: &str = "accept = ['sh', '-c', '[ $(cat size) -le $(cat limit) ] || { echo too big; exit 1; }']";

/// `grow` needs a limit of 5, which `tidy` then sets.
fn limits(grow: &str, tidy: &str, more: &[(&str, &str, &str)]) -> Project {
    let project = Project::new();
    project.write("source/size", "1");
    project.write("source/limit", "9");
    let settings = format!("{FITS}\n{grow}");
    let own = [("grow", "echo 5 >size", settings.as_str()), ("tidy", tidy, "after = ['grow']")];
    project.plan("", &[&own, more].concat());
    project
}

#[test]
fn the_node_that_breaks_an_earlier_accept_is_told_and_mends_it() {
    let later = [
        ("b", "touch b", "after = ['tidy']"),
        ("c", "touch c", "after = ['b']"),
        ("d", "touch d", "after = ['c']"),
    ];
    let project = limits("", "if told 'too big'; then echo 5; else echo 2; fi >limit", &later);
    let summary = project.run(0);
    assert_eq!(incidents(&summary)[0], "tidy FALSE_COMPLETION blame_routing");
    assert_eq!(
        summary["incidents"][0]["message"],
        "since tidy landed, the `accept` of grow exited with code 1"
    );
    assert_eq!(nodes(&summary)[3..], ["grow verified 1", "tidy verified 2"]);
    assert_eq!(project.read("out/tree/limit"), "5\n");
    assert!(project.ok("replay out/events.jsonl")["divergence"].is_null());

    let unguarded = project.ok("run plan.toml --out out --observe");
    assert_eq!(nodes(&unguarded)[3..], ["grow unverified 1", "tidy unverified 1"]);
    assert_eq!(project.read("out/tree/limit"), "2\n");
}

#[test]
fn one_that_does_not_is_given_up_and_can_be_reopened() {
    let project = limits(
        "",
        r#"if [ -e "$PROJECT/mended" ]; then echo 6; else echo 2; fi >limit"#,
        &[("use", "true", "after = ['tidy']")],
    );
    assert_eq!(nodes(&project.run(1)), ["grow stale 1", "tidy failed 3", "use stale 1"]);
    assert!(project.call("run plan.toml --resume").stdout.contains("give it `recheck = false`"));
    project.write("mended", "");
    project.ok("reopen tidy");
    assert_eq!(
        nodes(&project.ok("run plan.toml --resume")),
        ["grow verified 1", "tidy verified 4", "use verified 2"]
    );
}

#[test]
fn an_accept_of_one_moment_and_a_break_that_a_later_node_mends_cost_no_lap() {
    let once = limits("recheck = false", "echo 2 >limit", &[]);
    assert_eq!(nodes(&once.run(0)), ["grow verified 1", "tidy verified 1"]);
    let mended = limits("", "echo 2 >limit", &[("widen", "echo 7 >limit", "after = ['tidy']")]);
    assert_eq!(nodes(&mended.run(0)), ["grow verified 1", "tidy verified 1", "widen verified 1"]);

    once.plan("", &[("a", "true", "recheck = false")]);
    assert!(once.expect(2, "run plan.toml")["error"]["message"].as_str().unwrap().contains("has none"));
}

#[test]
fn a_withdrawn_output_draws_no_blame() {
    let project = Project::new();
    project.write("source/code", "1");
    project.plan(
        "",
        &[
            ("copy", "cat code >copy", "derived = true\nread = ['code']"),
            (
                "user",
                "await_landings copy; touch user",
                "read = []\naccept = ['sh', '-c', 'test -e copy -a ! -e bad']",
            ),
            ("edit", "await_landings user; echo 2 >code", "read = []"),
            ("spoil", "if first; then touch bad; else rm bad; fi", "after = ['edit']\nread = []"),
        ],
    );
    // `spoil` lands while the copy is out of the tree.
    project.shell("sed -i 's/^cat code/first || await_landings spoil; &/' copy.sh");
    let summary = project.run(0);
    assert_eq!(
        nodes(&summary),
        ["copy verified 2", "edit verified 1", "spoil verified 2", "user verified 1"]
    );
}

#[test]
fn a_derived_output_that_comes_back_broken_is_its_makers_fault() {
    let project = Project::new();
    project.write("source/code", "1");
    let copy = r#"test ! -e copy; if [ "$SAMEWORLD_ATTEMPT" = 2 ]; then echo bad; else cat code; fi >copy"#;
    project.plan(
        "",
        &[
            ("copy", copy, "derived = true\nread = ['code']"),
            (
                "user",
                "await_landings copy; touch user",
                "read = []\naccept = ['grep', '-q', '[0-9]', 'copy']",
            ),
            ("edit", "await_landings user; echo 2 >code", "read = []"),
        ],
    );
    assert_eq!(nodes(&project.run(0)), ["copy verified 3", "edit verified 1", "user verified 1"]);
}

/// How often `accept` runs in a chain of four nodes that each have it.
fn runs_of(accept: &str) -> usize {
    let project = Project::new();
    let settings = ["", "after = ['a']", "after = ['b']", "after = ['c']"]
        .map(|after| format!("{after}\naccept = ['sh', '-c', 'echo {accept} >>$PROJECT/runs']"));
    let chain = ["a", "b", "c", "d"].into_iter().zip(&settings);
    project.plan("", &Vec::from_iter(chain.map(|(name, it)| (name, "touch $SAMEWORLD_AGENT", it.as_str()))));
    project.run(0);
    project.ok("run plan.toml --resume");
    project.read("runs").lines().count()
}

#[test]
fn nothing_runs_twice_on_one_tree_unless_it_can_tell_the_nodes_apart() {
    assert_eq!([runs_of("same"), runs_of("$SAMEWORLD_AGENT")], [4, 7]);
}

#[test]
fn a_script_in_the_tree_that_asks_whose_it_is_runs_for_each() {
    let project = Project::new();
    project.write("source/check.sh", "test -e $SAMEWORLD_AGENT");
    let accept = "accept = ['sh', 'check.sh']";
    project.plan(
        "",
        &[("a", "touch a", accept), ("b", "rm -f a; touch b", &format!("{accept}\nafter = ['a']"))],
    );
    assert_eq!(nodes(&project.run(1)), ["a stale 1", "b failed 3"]);
}

#[test]
fn a_stream_is_held_to_its_last_step_with_its_artifacts() {
    let project = Project::new();
    let accept = "accept = ['sh', '-c', 'test -s big$SAMEWORLD_STEP -a -e seen$SAMEWORLD_STEP']";
    project.plan(
        "",
        &[
            ("train", "checkpoint 1 0.1; checkpoint 2 0.9", "metrics = 'm.jsonl'"),
            (
                "score",
                "echo x >big$SAMEWORLD_STEP; touch seen$SAMEWORLD_STEP",
                &format!("stream = 'train'\nartifacts = ['big{{step}}']\n{accept}"),
            ),
            ("sweep", "if first; then rm seen2; else touch seen2; rm seen1; fi", "after = ['score']"),
        ],
    );
    assert_eq!(nodes(&project.run(0)), ["score verified 2", "sweep verified 2", "train verified 1"]);
}

#[test]
fn a_report_that_breaks_a_required_check_leaves_the_run_incomplete() {
    let project = Project::new();
    let check = "[checks.clean]\nrun = ['sh', '-c', '! grep -rq findings --include=*.json .']";
    let scan = ("scan", r#"echo '{"findings": []}' >scan.json"#, "read = ['code']\nreport = 'scan.json'");
    project.write("source/code", "1");
    project.plan(check, &[scan]);
    assert_eq!(nodes(&project.run(0)), ["scan verified 1"], "reports alone promise nothing");
    project.plan(
        check,
        &[("edit", "echo 2 >code", ""), (scan.0, scan.1, &format!("{}\nafter = ['edit']", scan.2))],
    );
    assert_eq!(nodes(&project.run(1)), ["edit stale 1", "scan failed 3"]);
}

#[test]
fn a_run_that_is_stopped_in_its_last_check_is_not_complete() {
    for signal in [Signal::INT, Signal::KILL] {
        let project = Project::new();
        let accept = "accept = ['sh', '-c', 'if [ -e b -a ! -e $PROJECT/sign ]; then echo x >$PROJECT/sign; sleep 600; fi']";
        project.plan("", &[("a", "touch a", accept), ("b", "touch b", "after = ['a']")]);
        let run = project.start_run("sign");
        kill_process(Pid::from_child(&run), signal).unwrap();
        let reply = Reply::from(run.wait_with_output().unwrap());
        if signal == Signal::INT {
            assert_eq!(
                (reply.exit, nodes(&reply.json())),
                (1, vec!["a interrupted 1".into(), "b verified 1".into()])
            );
        }
        assert_eq!(nodes(&project.ok("run plan.toml --resume")), ["a verified 1", "b verified 1"]);
    }
}

#[test]
fn a_check_that_passed_with_the_last_report_does_not_run_again() {
    let project = Project::new();
    let scan = ("scan", r#"echo '{"findings": []}' >scan.json"#, "after = ['edit']\nreport = 'scan.json'");
    project.plan(
        "[checks.tests]\nrun = ['sh', '-c', 'echo >>$PROJECT/runs']",
        &[("edit", "touch code", ""), scan],
    );
    project.run(0);
    assert_eq!(project.read("runs").lines().count(), 2);
}
