//! Inputs and artifacts that stay outside git.

use super::run;
use crate::support::{Project, column, nodes};

fn pipeline(train: &str) -> Project {
    let project = Project::new();
    project.write("source/.gitignore", "big/\n");
    project.commit_source();
    project.write("source/big/data", "one\n");
    project.plan(
        "",
        &[
            (
                "train",
                train,
                "inputs = ['big/data']\nartifacts = ['weights']\naccept = ['test', '-s', 'weights/w']",
            ),
            ("score", "cat weights/w >score", "after = 'train'"),
            ("other", "test ! -e big", ""),
        ],
    );
    project
}

#[test]
fn they_are_tracked_by_hash_and_never_committed() {
    let project = pipeline("mkdir weights; head -c3 big/data >weights/w");
    let summary = run(&project, 0);
    assert_eq!(project.shell("ls out/tree; cat out/tree/score"), "score\none");
    assert_eq!(summary["nodes"]["train"]["artifacts"]["weights"].as_str().unwrap().len(), 64);
    for (content, expected) in [
        ("one\n", ["score verified 1", "train verified 1"]),
        ("one more\n", ["score verified 1", "train verified 2"]),
        ("two\n", ["score verified 2", "train verified 3"]),
    ] {
        project.write("source/big/data", content);
        assert_eq!(nodes(&project.ok("run plan.toml --resume"))[1..], expected);
    }
    assert_eq!(project.read("out/tree/score"), "two");
}

#[test]
fn an_input_that_changes_under_a_node_makes_it_run_again() {
    let project =
        pipeline("mkdir weights; cp big/data weights/w; ! first || echo two >$PROJECT/source/big/data");
    assert_eq!(column(&run(&project, 0)["incidents"], "message"), ["its input big/data has changed"]);
    assert_eq!(project.read("out/tree/score"), "two\n");
}

#[test]
fn a_node_that_keeps_writing_into_its_input_or_leaves_a_loop_of_links_is_given_up() {
    for (script, words) in [
        ("echo >>$PROJECT/source/big/data", "must not write into its inputs"),
        ("ln -s . weights/loop", "unusable"),
    ] {
        let summary = run(&pipeline(&format!("mkdir weights; echo >weights/w; {script}")), 1);
        assert_eq!(nodes(&summary), ["other verified 1", "score blocked 0", "train failed 3"]);
        assert!(column(&summary["incidents"], "message")[2].contains(words), "{summary}");
    }
}
