//! What `contract diff` shows, in which order, and what it does not claim.

use crate::land::{branch, repository};
use crate::support::column;

#[test]
fn breaking_changes_come_first_and_can_be_shown_alone() {
    let project = repository(&[("lib.py", "def a(): pass\ndef z(): pass\n")]);
    branch(&project, "both", &[("lib.py", "def a(x=1): pass\ndef z(y): pass\n")]);
    branch(&project, "harmless", &[("lib.py", "def a(x=1): pass\ndef z(): pass\n")]);
    assert_eq!(column(&project.expect(1, "contract diff main both")["changes"], "name"), ["z", "a"]);
    assert_eq!(column(&project.expect(1, "contract diff main both --breaking")["changes"], "name"), ["z"]);
    assert_eq!(project.ok("contract diff main harmless --breaking")["changes"], serde_json::json!([]));
}

#[test]
fn source_code_that_is_not_read_is_never_unchanged() {
    let project = repository(&[("lib.py", ""), ("lib.swift", ""), ("notes.txt", "")]);
    for (name, file, code) in [("swift", "lib.swift", 2), ("broken", "lib.py", 2), ("notes", "notes.txt", 0)]
    {
        branch(&project, name, &[(file, "func area(")]);
        let difference = project.expect(code, &format!("contract diff main {name}"));
        assert_eq!(difference["not_established"].to_string().contains(file), code == 2, "{difference}");
    }
    project.write("new.swift", "func area() {}");
    assert!(project.expect(2, "contract diff lib.swift new.swift")["not_established"][0].is_string());
}

#[test]
fn a_feature_of_a_crate_is_a_contract() {
    let project = repository(&[("Cargo.toml", "[features]\nfast = []\n")]);
    branch(&project, "dropped", &[("Cargo.toml", "[features]\n")]);
    assert_eq!(
        column(&project.expect(1, "contract diff main dropped")["changes"], "name"),
        ["features.fast"]
    );
}
