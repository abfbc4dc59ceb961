//! What a run watches, where there is too much of it.

use crate::support::{Project, column, nodes};

#[test]
fn an_input_that_cannot_be_hashed_is_still_watched() {
    let deep = format!("mkdir -p {}", "a/".repeat(33));
    for obstacle in [&*deep, "ln -s gone broken", "ln -s . loop"] {
        let project = Project::new();
        project.write("source/.gitignore", "big/\n");
        project.commit_source();
        project.write("source/big/data", "one");
        project.shell(&format!("cd source/big; {obstacle}"));
        project.plan("", &[("copy", "cp big/data copy", "inputs = ['big']")]);
        project.run(0);
        assert_eq!(nodes(&project.ok("run plan.toml --resume")), ["copy verified 1"], "{obstacle}");
        project.write("source/big/data", "other");
        assert_eq!(nodes(&project.ok("run plan.toml --resume")), ["copy verified 2"], "{obstacle}");
    }
}

#[test]
fn a_bad_metric_is_seen_behind_any_number_of_lines_that_cannot_be_read() {
    let project = Project::new();
    let script = r#"{ seq 50000; echo '{"step": 1, "score": NaN}'; } >lines; mv lines "$SAMEWORLD_METRICS""#;
    project.plan("", &[("train", script, "metrics = 'm.jsonl'\ntick = '1m'")]);
    assert!(column(&project.run(1)["incidents"], "message")[0].contains("no finite number"));
}

#[test]
fn more_checkpoints_without_the_metric_than_make_a_plateau_end_the_lap() {
    let settings = "metrics = 'm.jsonl'\ntick = '1m'\nmetric = { name = 'scroe', target = 0.9 }";
    let run = |checkpoints: usize, exit| {
        let project = Project::new();
        project.plan(
            "",
            &[("train", &format!("for n in $(seq {checkpoints}); do checkpoint $n 0.$n; done"), settings)],
        );
        project.run(exit)
    };
    assert!(column(&run(2, 1)["incidents"], "message")[0].contains("no line of its metrics had `scroe`"));
    assert!(column(&run(3, 1)["incidents"], "message")[0].contains("did you mean `score`"));
}

#[test]
#[cfg(target_os = "linux")]
fn a_node_that_opens_too_many_files_depends_on_the_whole_tree() {
    for (files, reads) in [(9_900, "observed"), (10_010, "whole_tree")] {
        let project = Project::new();
        project.write("source/.gitignore", "f*\n");
        project.commit_source();
        let script = format!("for n in $(seq {files}); do : >f$n; done; echo >out");
        project.plan("", &[("busy", &script, "")]);
        assert_eq!(project.run(0)["nodes"]["busy"]["reads"], reads);
    }
}

#[test]
fn a_long_line_of_metrics_is_read_or_ends_the_lap() {
    for (score, bytes, words) in [
        ("NaN", 4_000_000, Some("no finite number")),
        ("1", 4_000_000, None),
        ("1", 4_200_000, Some("over 4 MiB")),
    ] {
        let project = Project::new();
        project.write(
            "line",
            format!("{{\"note\": \"{}\", \"step\": 1, \"score\": {score}}}\n", "x".repeat(bytes)),
        );
        project.plan(
            "",
            &[("train", r#"cp "$PROJECT/line" "$SAMEWORLD_METRICS""#, "metrics = 'm.jsonl'\ntick = '1m'")],
        );
        let summary = project.run(i32::from(words.is_some()));
        assert!(
            words.is_none_or(|words| column(&summary["incidents"], "message")[0].contains(words)),
            "{summary}"
        );
    }
}
