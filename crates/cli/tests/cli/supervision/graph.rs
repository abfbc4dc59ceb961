//! Streams, back edges, nodes that are called for, superseded or added, and handoffs on edges.

use super::{PATIENT, run};
use crate::support::{Project, column, incidents, nodes};

#[test]
fn a_stream_gets_every_checkpoint_in_order_and_never_holds_up_its_source() {
    let project = Project::new();
    let train = "checkpoint 1 0.1; await_landings plot; checkpoint 2 0.2; checkpoint 3 0.3; touch model";
    let score = "[ $SAMEWORLD_STEP = 1 ] || await_landings train; cat $SAMEWORLD_INPUT >>scores";
    project.plan(
        "",
        &[
            ("train", train, &format!("{PATIENT}\nread = ['**']")),
            ("score", score, "stream = 'train'"),
            ("plot", "echo $SAMEWORLD_SOURCE $SAMEWORLD_STEP >>plot", "stream = 'score'"),
            ("sum", "wc -l <scores >sum", "after = 'score'"),
        ],
    );
    let summary = run(&project, 0);
    assert_eq!(
        nodes(&summary),
        ["plot verified 3", "score verified 3", "sum verified 1", "train verified 1"]
    );
    assert_eq!(project.shell("cd out/tree; cat scores sum; tail -1 plot"), "1 0.1\n2 0.2\n3 0.3\n3\nscore 3");
    assert_eq!(
        [&summary["nodes"]["train"]["reads"], &summary["nodes"]["sum"]["reads"]],
        ["declared", "observed"]
    );
    let landing = &project.ok("log --world run-1 --kind commit --agent sum")["events"][0];
    assert_eq!(landing["data"]["verdict"]["layers"][1]["reads"], "observed");
}

#[test]
fn readings_of_checkpoints_that_no_longer_count_are_withdrawn() {
    let project = Project::new();
    let train =
        "if first; then checkpoint 9 0.9; await_landings score; touch stray; else checkpoint 1 0.1; fi";
    project.plan(
        "",
        &[
            ("train", train, &format!("{PATIENT}\nwrite = []")),
            ("score", "touch $SAMEWORLD_STEP", "stream = 'train'"),
        ],
    );
    let expected = ["train SCOPE_VIOLATION blame_routing", "score STALE_CASCADE downstream_invalidation"];
    assert_eq!(incidents(&run(&project, 0)), expected);
    assert_eq!(project.shell("ls out/tree"), "1");
}

#[test]
fn a_back_edge_sends_the_work_back_up_to_its_lap_limit() {
    let review = "[ $(cat draft) = 3 ] || { echo more please; exit 1; }";
    for (back, exit, expected) in [
        ("back = 'write'", 0, ["review verified 3", "write verified 3"]),
        ("back = { to = 'write', laps = 2 }", 1, ["review failed 2", "write verified 2"]),
        ("", 1, ["review failed 3", "write verified 1"]),
    ] {
        let project = Project::new();
        let write = "first || told 'more please'; echo $SAMEWORLD_ATTEMPT >draft";
        project.plan("", &[("write", write, ""), ("review", review, &format!("after = 'write'\n{back}"))]);
        let summary = run(&project, exit);
        assert_eq!(nodes(&summary), expected);
        assert_eq!(summary["incidents"][0]["blamed"], if back.is_empty() { "review" } else { "write" });
    }
}

#[test]
fn an_output_that_goes_a_b_a_is_an_oscillation() {
    for (outputs, last) in [
        ("A B A B", &["a OSCILLATION_TRIP bounce", "a OSCILLATION_TRIP fuse"][..]),
        ("A B C D", &["a FALSE_COMPLETION fuse"]),
        ("A A A A", &["a FALSE_COMPLETION fuse"]),
    ] {
        let project = Project::new();
        project.plan(
            "",
            &[("a", &format!("echo {outputs} | cut -d' ' -f$SAMEWORLD_ATTEMPT >out"), "accept = ['false']")],
        );
        assert_eq!(incidents(&run(&project, 1))[2..], *last);
    }
}

#[test]
fn a_node_runs_only_when_its_incident_calls_for_it() {
    for (script, expected) in [("true", "help skipped 0"), ("! first", "help verified 1")] {
        let project = Project::new();
        project.plan(
            "",
            &[
                ("work", script, ""),
                ("other", "! first", ""),
                (
                    "help",
                    "told 'FALSE_COMPLETION for work'; touch helped",
                    "on = { incident = 'false_completion', node = 'work' }",
                ),
                ("last", "ls >seen", "after = 'help'"),
            ],
        );
        let summary = run(&project, 0);
        assert_eq!(nodes(&summary)[..2], [expected, "last verified 1"]);
        assert_eq!(project.read("out/tree/seen").contains("helped"), script != "true");
        assert_eq!(
            incidents(&summary).contains(&"work FALSE_COMPLETION graph_surgery".into()),
            script != "true"
        );
    }
}

#[test]
fn a_superseded_node_stops_at_its_next_checkpoint() {
    let project = Project::new();
    let slow = "checkpoint 1 0.1; touch $PROJECT/began; await_step SUPERSEDED; checkpoint 2 0.2; sleep 600";
    project.plan(
        "",
        &[
            ("slow", slow, &format!("{PATIENT}\nsuperseded_by = 'fast'")),
            ("fast", "await_file began; await_step checkpointed; touch model", ""),
            ("either", "cat model", "after = ['slow', 'fast']"),
            ("only", "true", "after = 'slow'"),
        ],
    );
    let summary = run(&project, 0);
    assert_eq!(
        nodes(&summary),
        ["either verified 1", "fast verified 1", "only skipped 0", "slow superseded 1"]
    );
    assert_eq!(incidents(&summary), ["slow SUPERSEDED_KILL graph_surgery"]);
    assert_eq!(summary["nodes"]["slow"]["best_checkpoint"]["step"], 2);
}

#[test]
fn proposed_nodes_are_validated_and_join_with_their_proposers_landing() {
    let project = Project::new();
    let node = |name: &str, more: &str| {
        format!("printf '[nodes.{name}]\\nrun = [\"touch\", \"{name}\"]\\n{more}' | sameworld extend -")
    };
    let planner = format!(
        "if first; then {}; exit 1; fi\n{} 2>$PROJECT/why || {}",
        node("dropped", ""),
        node("wrong", "after = \"nobody\""),
        node("added", "after = \"planner\"")
    );
    let meddler = format!("{} 2>$PROJECT/refused || true", node("unwanted", ""));
    project.plan("", &[("planner", &planner, "proposes = 1"), ("meddler", &meddler, "")]);
    let summary = run(&project, 0);
    assert_eq!(nodes(&summary), ["added verified 1", "meddler verified 1", "planner verified 2"]);
    assert_eq!(summary["nodes"]["added"]["added_by"], "planner");
    assert!(
        project.read("why").contains("there is no node `nobody`")
            && project.read("refused").contains("proposes")
    );
}

#[test]
fn a_missing_output_is_a_false_completion() {
    let project = Project::new();
    project.plan("", &[("a", "first || touch result", "outputs = ['result']"), ("b", "true", "")]);
    assert_eq!(column(&run(&project, 0)["incidents"], "message"), ["its command did not leave result"]);
}

#[test]
fn an_edge_can_require_a_handoff_that_holds() {
    let draft =
        "echo 1 >work; sameworld handoff draft --summary done >$PROJECT/h.json; cp $PROJECT/h.json h.json";
    for (edge, script, expected) in [
        ("handoff = { a = 'h.json' }", draft.to_owned(), "a verified 1"),
        ("handoff = { a = 'h.json' }", format!("first || {{ {draft}; }}"), "a verified 2"),
        ("handoff = { a = 'h.json' }", format!("{draft}; ! first || echo 2 >work"), "a verified 2"),
        ("after = 'a'", format!("{draft}; ! first || echo 2 >work"), "a verified 1"),
    ] {
        let project = Project::new();
        project.plan("", &[("a", &script, ""), ("b", "cat work", edge)]);
        assert_eq!(nodes(&run(&project, 0)), [expected, "b verified 1"], "{script}");
    }
}

#[test]
fn a_handoff_that_another_node_has_made_false_goes_back_to_its_author() {
    let project = Project::new();
    let a = "echo $SAMEWORLD_ATTEMPT >work; sameworld handoff draft >h.json";
    let c = "! first || echo other >work";
    project.plan(
        "",
        &[("a", a, ""), ("c", c, "after = 'a'"), ("b", "true", "after = 'c'\nhandoff = { a = 'h.json' }")],
    );
    let summary = run(&project, 0);
    assert!(incidents(&summary).contains(&"b FALSE_COMPLETION blame_routing".into()), "{summary}");
    assert_eq!(project.read("out/tree/work"), "2\n");
}

#[test]
fn a_wrong_edge_or_threshold_is_named_with_its_line() {
    for (settings, words) in [
        ("stream = 'b'", "must name another node"),
        ("back = 'a'", "a back edge leads to a node that this one needs"),
        ("on = 'PLATEAU'", "unknown value"),
        ("stream = 'a'\nderived = true", "has no `derived`"),
        ("baseline = 'a'\nmanifest = 'm.json'", "a baseline needs a `manifest`"),
        ("data = 'd.csv'", "this node states none"),
        ("tick = '1ms'", "a tick is at least"),
        ("metric = { scale = 0 }", "must be above 0"),
        ("metric = { target = nan }", "cannot take this float"),
        ("thresholds = { hung_tick = 2 }", "unknown key"),
        ("metrics = '../m'", "outside the tree"),
    ] {
        let project = Project::new();
        project.plan("", &[("a", "true", ""), ("b", "true", settings)]);
        let error = &project.expect(2, "run plan.toml")["error"];
        assert!(
            error["message"].as_str().unwrap().contains(words) && error["line"].as_u64() >= Some(11),
            "{error}"
        );
    }
}

#[test]
fn a_stream_of_results_sees_each_as_it_landed() {
    let project = Project::new();
    project.plan(
        "",
        &[
            ("train", "checkpoint 1 0.1; checkpoint 2 0.2; checkpoint 3 0.3", PATIENT),
            ("score", "cp $SAMEWORLD_INPUT latest; chmod +w latest", "stream = 'train'"),
            ("plot", "await_landings score 3; cat latest >>plot", "stream = 'score'"),
        ],
    );
    assert_eq!(incidents(&run(&project, 0)), [""; 0]);
    assert_eq!(project.shell("cat out/tree/plot out/tree/latest"), "1 0.1\n2 0.2\n3 0.3\n3 0.3");
}

#[test]
fn what_a_plateau_called_for_goes_when_the_training_starts_anew() {
    let project = Project::new();
    let train =
        "if first; then checkpoint 1 0.1; checkpoint 2 0.1; checkpoint 3 0.1; sleep 600; fi; checkpoint 1 1";
    project.plan(
        "metric = { target = 1 }",
        &[
            ("data", "echo $SAMEWORLD_ATTEMPT >data", ""),
            ("train", train, &format!("{PATIENT}\nafter = 'data'")),
            ("ablation", "touch ablation", "on = 'PLATEAU_TRIP'"),
        ],
    );
    assert_eq!(nodes(&run(&project, 0))[0], "ablation verified 1");
    project.ok("reopen data");
    assert_eq!(
        nodes(&project.ok("run plan.toml --resume")),
        ["ablation skipped 1", "data verified 2", "train verified 2"]
    );
    assert_eq!(project.shell("ls out/tree"), "data");
}
