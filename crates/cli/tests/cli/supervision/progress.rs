//! Plateaus, hangs, budgets and bad metrics.

use super::{PATIENT, run};
use crate::support::{Project, column, incidents, nodes};

const QUICK: &str = "metrics = 'm.jsonl'\ntick = '100ms'\nthresholds = { startup_ticks = 600 }";
const BUDGET: &str = "[budgets.calls]\nlimit = 1000";

fn curve(scores: &str) -> String {
    format!("n=0; for score in {scores}; do n=$((n+1)); checkpoint $n $score; done")
}

#[test]
fn only_two_flat_checkpoints_short_of_the_target_are_a_plateau() {
    for (scores, metric, status) in [
        ("0.7 0.704 0.708", "target = 0.9", "negative"),
        ("0.7 0.705 0.71", "target = 0.9", "verified"),
        ("0.7 0.6 0.75 0.74 0.8", "target = 0.9", "verified"),
        ("0.9 0.9 0.9", "target = 0.9", "verified"),
        ("0.7 0.7 0.7", "name = 'score'", "verified"),
        ("3 2 1", "target = 0, direction = 'min'", "verified"),
        ("1 2 3", "target = 0, direction = 'min'", "negative"),
        ("70 70.4 70.8", "target = 90, scale = 100", "negative"),
    ] {
        let project = Project::new();
        project.plan("", &[("a", &curve(scores), &format!("{PATIENT}\nmetric = {{ {metric} }}"))]);
        assert_eq!(run(&project, 0)["nodes"]["a"]["status"], status, "{scores} with {metric}");
    }
    let (project, settings) =
        (Project::new(), format!("{PATIENT}\nthresholds = {{ plateau_checkpoints = 3 }}"));
    project.plan("metric = { target = 0.9 }", &[("a", &curve("0.7 0.7 0.7"), &settings)]);
    assert_eq!(nodes(&run(&project, 0)), ["a verified 1"]);
}

#[test]
fn a_plateau_frees_the_slot_and_keeps_the_best_checkpoint_until_it_is_reopened() {
    let project = Project::new();
    let train = format!(
        "if first; then {}; sleep 600; fi; cp $SAMEWORLD_CHECKPOINT model",
        curve("0.5 0.7 0.6 0.65")
    );
    let gpu = "slots = { gpu = 1 }";
    project.plan(
        "slots = { gpu = 1 }\nmetric = { target = 0.9 }",
        &[
            ("train", &train, &format!("{PATIENT}\n{gpu}")),
            ("other", "true", gpu),
            ("use", "cat model", "after = 'train'"),
        ],
    );
    let summary = run(&project, 0);
    assert_eq!(nodes(&summary), ["other verified 1", "train negative 1", "use skipped 0"]);
    assert_eq!(incidents(&summary), ["train PLATEAU_TRIP fuse"]);
    assert_eq!(project.shell("cd .sameworld/runs/run-1/train/kept; cat */*"), "2 0.7\n4 0.65");
    let report = project.read("out/report.md");
    assert!(report.contains("## Negative results") && !report.contains("## Verified results"), "{report}");

    project.ok("reopen train");
    assert_eq!(nodes(&project.ok("run plan.toml --resume"))[1..], ["train verified 2", "use verified 1"]);
    assert_eq!(project.read("out/tree/model"), "4 0.65\n");
}

#[test]
fn a_hung_node_restarts_once_from_its_best_checkpoint() {
    let project = Project::new();
    let script = r#"trap '' TERM
if first; then
  printf '{"step": 1, "score": 0.8, "checkpoint": "a"}\n{"step": 2, "score": 0.6, "checkpoint": "b"}\n' >lines
  (cd $SAMEWORLD_SCRATCH; echo best >a; echo worse >b); cat lines
else cp $SAMEWORLD_CHECKPOINT $PROJECT/from; echo '{"step": 2}'
fi >>$SAMEWORLD_METRICS; sleep 600"#;
    project.plan("", &[("a", script, QUICK)]);
    let summary = run(&project, 1);
    assert_eq!(incidents(&summary), ["a HUNG_RESTART bounce", "a HUNG_RESTART fuse"]);
    assert_eq!((project.read("from").as_str(), &summary["incidents"][0]["step"]), ("best\n", &2.into()));
}

#[test]
fn a_node_that_thinks_quietly_trips_nothing_unless_it_has_promised_steps() {
    let think = "sameworld propose --spend calls=1; sleep 1";
    for (settings, expected) in [
        ("", &[][..]),
        ("tick = '50ms'", &[]),
        (
            "metrics = 'm'\ntick = '50ms'\nthresholds = { startup_ticks = 3, hung_restarts = 0 }",
            &["a HUNG_RESTART fuse"],
        ),
    ] {
        let project = Project::new();
        let script = if expected.is_empty() { think } else { "sleep 600" };
        project.plan(&format!("tick = '50ms'\n{BUDGET}"), &[("a", script, settings)]);
        assert_eq!(incidents(&run(&project, expected.len() as i32)), expected, "{settings}");
    }
}

#[test]
fn spending_trips_only_while_no_file_changes() {
    let spend = |work: &str, rounds| {
        format!(
            "mkdir new; for n in $(seq {rounds}); do {work}; sameworld propose --spend calls=1; sleep 0.1; done"
        )
    };
    for read in ["", "read = []"] {
        for place in ["old", "new/file", "$SAMEWORLD_SCRATCH/file"] {
            let project = Project::new();
            project.write("source/old", "");
            project.plan(
                BUDGET,
                &[("a", &spend(&format!("echo $n >>{place}"), 8), &format!("tick = '50ms'\n{read}"))],
            );
            assert_eq!(nodes(&run(&project, 0)), ["a verified 1"], "{place} {read}");
        }
        let project = Project::new();
        project.plan(BUDGET, &[("a", &spend("true", 400), &format!("tick = '50ms'\n{read}"))]);
        assert_eq!(incidents(&run(&project, 1)), ["a BUDGET_TRIP bounce", "a BUDGET_TRIP fuse"]);
    }
}

#[test]
fn an_empty_budget_trips_a_node_that_fails_or_keeps_asking() {
    let ask = "sameworld propose --spend calls=2000";
    for (script, trips) in
        [(format!("{ask} || true"), 0), (ask.to_owned(), 2), (format!("until {ask}; do :; done"), 2)]
    {
        let project = Project::new();
        project.plan(BUDGET, &[("a", &script, "")]);
        assert_eq!(
            column(&run(&project, i32::from(trips > 0))["incidents"], "class"),
            vec!["BUDGET_TRIP"; trips]
        );
    }
}

#[test]
fn nan_and_a_vanished_checkpoint_bounce_to_the_last_good_one() {
    for (line, words) in [
        (r#"{"step": 2, "score": NaN}"#, "line 2 of its metrics gives its score as \"NaN\""),
        (r#"{"step": 2, "checkpoint": "gone.ckpt"}"#, "names the checkpoint gone.ckpt, which is not there"),
    ] {
        let project = Project::new();
        let script = format!(
            "if first; then checkpoint 1 0.5; echo '{line}' >>$SAMEWORLD_METRICS; else cp $SAMEWORLD_CHECKPOINT from; fi"
        );
        project.plan("", &[("a", &script, PATIENT)]);
        let summary = run(&project, 0);
        assert_eq!(incidents(&summary), ["a FALSE_COMPLETION bounce"]);
        assert!(column(&summary["incidents"], "message")[0].contains(words), "{summary}");
        assert_eq!(project.read("out/tree/from"), "1 0.5\n");
    }
}

#[test]
fn metrics_that_go_astray_get_a_warning() {
    for (script, warning) in
        [(r#"echo '{"step": 1}' >m.jsonl"#, "it wrote no step"), ("checkpoint 1 0.5", "")]
    {
        let project = Project::new();
        project.plan("", &[("a", script, "metrics = 'm.jsonl'")]);
        let told = project.call("run plan.toml").stdout;
        assert!(told.contains(warning) && told.contains("passed over") != warning.is_empty(), "{told}");
    }
}

#[test]
fn odd_metrics_and_a_flood_of_output_do_no_harm() {
    let project = Project::new();
    let script = r#"cd $SAMEWORLD_SCRATCH; touch c
printf '\357\273\277{"Step": 1, "SCORE": 0.1, "loss": NaN, "checkpoint": "c"}\r\n\nEpoch 1\n' >m.jsonl
head -c 200000 /dev/zero | tr '\0' x >>m.jsonl; printf '\n{"step": 2.0, "sco' >>m.jsonl
await_landings reader; printf 're": 0.2, "checkpoint": "c"}\n' >>m.jsonl
await_landings reader 2; printf '{"step": "3", "score": "0.3", "checkpoint": "c"}' >m.jsonl
await_landings reader 3; head -c 40000000 /dev/zero; printf '\n{"step": 4, "checkp' >>m.jsonl"#;
    project.plan("", &[("a", script, PATIENT), ("reader", "echo $SAMEWORLD_STEP >>steps", "stream = 'a'")]);
    let reply = project.call("run plan.toml --out out");
    assert!(
        reply.stdout.contains("passed over: line 3") && reply.stdout.contains("with 0 incidents"),
        "{}",
        reply.stdout
    );
    assert_eq!(project.read("out/tree/steps"), "1\n2\n3\n");
    assert!(project.node_file("a/1-run.log").len() < 17 << 20);
}

#[test]
#[cfg(target_os = "linux")]
fn a_child_that_left_its_process_group_is_ended_too() {
    let project = Project::new();
    let leave = |name: &str, folder: &str| {
        format!(
            "(cd {folder}; setsid sh -c 'echo $$ >$PROJECT/{name}; exec sleep 600' >/dev/null 2>&1 &); await_file {name}"
        )
    };
    let look = "! grep -qs SAMEWORLD /proc/$(cat $PROJECT/inside)/environ";
    project.plan(
        "",
        &[
            ("a", &format!("{}; {}", leave("inside", "."), leave("away", "/")), ""),
            ("b", look, "after = 'a'"),
        ],
    );
    run(&project, 0);
    project.await_end_of("away");
}

#[test]
fn a_checkpoint_counts_only_while_what_it_was_made_from_stands() {
    let train = r#"if first; then cat data >$SAMEWORLD_SCRATCH/c; echo '{"step": 1, "checkpoint": "c"}' >$SAMEWORLD_METRICS
touch $PROJECT/read; await_landings editor; exit 1; fi; cat data; cat ${SAMEWORLD_CHECKPOINT-data} >model"#;
    // The last one opens the data only before its checkpoint.
    for (read, train) in
        [("", train), ("read = ['data']", train), ("", &train.replace("fi; cat data;", "fi;"))]
    {
        for (edited, model) in [("data", "new\n"), ("other", "old\n")] {
            let project = Project::new();
            project.write("source/data", "old\n");
            let editor = format!("await_file read; echo new >{edited}");
            project.plan("", &[("train", train, &format!("{PATIENT}\n{read}")), ("editor", &editor, "")]);
            run(&project, 0);
            assert_eq!(project.read("out/tree/model"), model, "{read} {edited}");
        }
    }
}

#[test]
fn an_unrelated_new_file_does_not_cost_a_python_job_its_work() {
    let project = Project::new();
    project.write("source/helper.py", "");
    let train = "python3 -Bc 'import helper'; touch $PROJECT/imported; await_landings notes";
    project.plan("", &[("train", train, PATIENT), ("notes", "await_file imported; touch notes.md", "")]);
    assert_eq!(nodes(&run(&project, 0)), ["notes verified 1", "train verified 1"]);
}

#[test]
#[cfg(target_os = "linux")]
fn what_a_checkpoint_was_made_from_counts_after_a_kill_and_where_it_was_not_seen() {
    // The data is opened only before the checkpoint: by an attempt whose supervisor is killed, or through git.
    for (look, end, settings, edited, model, attempts) in [
        ("cat data", "sleep 600", "", "data", "new\n", 3),
        ("cat data", "sleep 600", "read = ['data']", "other", "old\n", 2),
        ("cat data", "sleep 600", "", "other", "old\n", 2),
        ("git show HEAD:data", "exit 1", "", "data", "new\n", 3),
        ("cat data", "exit 1", "", "other", "old\n", 2),
    ] {
        let project = Project::new();
        project.write("source/data", "old\n");
        let train = format!(
            r#"if first; then {look} >$SAMEWORLD_SCRATCH/c; echo '{{"step": 1, "checkpoint": "c"}}' >$SAMEWORLD_METRICS
await_step '[0-9]: checkpointed'; touch $PROJECT/read; await_landings editor; echo >$PROJECT/edited; {end}; fi
cat ${{SAMEWORLD_CHECKPOINT-data}} >model"#
        );
        let editor = format!("await_file read; echo new >{edited}");
        project.plan("", &[("train", &train, &format!("{PATIENT}\n{settings}")), ("editor", &editor, "")]);
        let summary = if end == "exit 1" {
            run(&project, 0)
        } else {
            let mut running = project.start_run("edited");
            running.kill().unwrap();
            running.wait().unwrap();
            project.ok("run plan.toml --resume")
        };
        assert_eq!(project.read("out/tree/model"), model, "{look}; {end}");
        assert_eq!(summary["nodes"]["train"]["attempts"], attempts, "{look}; {end}");
        super::assert_replays(&project);
    }
}
