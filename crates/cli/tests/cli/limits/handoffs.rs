//! Handoffs with many files, or with files that no view can hold.

use serde_json::Value;

use super::standing;
use crate::land::repository;
use crate::support::{Project, items};

/// A handoff in `ignored.json` with these new files as its artifacts.
fn handoff_of(paths: &[String]) -> Project {
    let project = repository(&[("README", "")]);
    paths.iter().for_each(|path| project.write(path, path));
    project.write("ignored.json", project.ok("handoff draft --agent a").to_string());
    project
}

fn numbered(count: usize) -> Vec<String> {
    (0..count).map(|n| format!("files/{n:03}")).collect()
}

#[test]
fn a_change_to_the_last_of_many_files_makes_the_consumer_stale() {
    let project = handoff_of(&numbered(513));
    assert_eq!(items(&project.ok("handoff accept ignored.json --agent b")["view"]).count(), 513);
    project.ok("propose --agent b --set x=1");
    project.write("files/512", "changed");
    project.refused("propose --agent b --set x=2", "repair", &["STALE_READ"]);
}

#[test]
fn a_file_that_cannot_enter_the_view_is_not_established() {
    let longest = 512 - "outside:file:".len();
    let path = |bytes: usize| format!("{0}/{0}/{1}", "a".repeat(200), "b".repeat(bytes - 402));
    for (path, status) in [
        (path(longest), "verified"),
        (path(longest + 1), "not_established"),
        ("year=2024/data".to_owned(), "not_established"),
    ] {
        let verdict = handoff_of(std::slice::from_ref(&path)).ok("handoff accept ignored.json --agent b");
        let (found, notes) = standing(&verdict, "evidence");
        assert_eq!((&*found, notes.contains(&path)), (status, status != "verified"), "{notes}");
    }
}

#[test]
fn failures_past_those_that_a_receipt_lists_are_counted() {
    for (count, last) in [(200, "files/199: there is no such file"), (201, "and 1 more")] {
        let project = handoff_of(&numbered(count));
        project.shell("rm -r files");
        project.expect(1, "handoff receipt ignored.json --in-place");
        let handoff: Value = serde_json::from_str(&project.read("ignored.json")).unwrap();
        let receipt = &handoff["external_receipt"];
        assert_eq!((&receipt["accepted"], &receipt["findings"][count - 1]), (&false.into(), &last.into()));
    }
}

#[test]
fn a_handoff_that_is_too_large_for_the_log_is_not_accepted() {
    let project = handoff_of(&[]);
    for (bytes, exit) in [(16 << 20, 1), ((16 << 20) + 1, 2)] {
        project.write("ignored.json", format!("\"{}\"", "a".repeat(bytes - 2)));
        let answer = project.expect(exit, "handoff accept ignored.json --agent b").to_string();
        assert!(answer.contains(if exit == 1 { "HANDOFF_INVALID" } else { "too large" }), "{answer:.300}");
    }
}

#[test]
fn a_deleted_file_that_comes_back_makes_the_consumer_stale() {
    let project = repository(&[("old", "")]);
    project.shell("rm old");
    project.write("ignored.json", project.ok("handoff draft --agent a").to_string());
    project.ok("handoff accept ignored.json --agent b");
    project.ok("propose --agent b --set x=1");
    project.write("old", "");
    project.refused("propose --agent b --set x=2", "repair", &["STALE_READ"]);
}
