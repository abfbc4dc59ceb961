//! Faults that a merge has and neither side had, wherever the two sides were put together.

use serde_json::Value;

use super::{branch, git, layer, refused, repository};
use crate::support::{Project, findings};

const MIDDLE: &str = "x = 1\ny = 2\nz = 3\n";

fn message(verdict: &Value) -> &str {
    assert_eq!(findings(verdict).len(), 1, "{verdict}");
    findings(verdict)[0]["message"].as_str().unwrap()
}

/// `first` has landed, and `second` is next. With it come their commits.
fn sides(base: &[(&str, &str)], first: &[(&str, &str)], second: &[(&str, &str)]) -> (Project, [String; 2]) {
    let project = repository(base);
    let commits = [branch(&project, "first", first), branch(&project, "second", second)];
    project.ok("land first");
    (project, commits)
}

fn two_helpers(name: &str) -> (Project, [String; 2]) {
    let (first, second) = (format!("def helper(): pass\n{MIDDLE}"), format!("{MIDDLE}def {name}(x): pass\n"));
    sides(&[("m.py", MIDDLE)], &[("m.py", &first)], &[("m.py", &second)])
}

#[test]
fn a_refusal_names_both_commits_and_lines() {
    let (project, [first, second]) = two_helpers("helper");
    assert_eq!(
        message(&refused(&project, "land second", "MERGE_BROKEN")),
        format!(
            "the name `helper` is there twice: m.py:1, from commit {first} (first); m.py:5, from commit {second} (second)"
        )
    );
    git(&project, "git switch -q second; git commit -q --allow-empty -m 'Fits: helper'; git switch -q main");
    project.ok("land second");
    assert_eq!(layer(&two_helpers("other").0.ok("land second"), "contracts")["status"], "verified");

    let (old, new) =
        (format!("import json\n{MIDDLE}"), format!("import json\n{MIDDLE}print(json.dumps(x))\n"));
    let (project, [first, second]) = sides(&[("m.py", &old)], &[("m.py", MIDDLE)], &[("m.py", &new)]);
    let verdict = refused(&project, "land second", "MERGE_BROKEN");
    let expected =
        format!("m.py:4, from commit {second} (second); commit {first} (first) removed it from m.py:1");
    assert!(message(&verdict).ends_with(&expected), "{verdict}");
}

#[test]
fn bringing_in_the_target_does_not_hide_a_flaw() {
    for way in [
        "git merge -q --no-edit main",
        "git rebase -q main",
        "git merge -q --no-edit main; echo 1 >more.txt; commit more; git reset -q --soft main; commit squash",
        "old=$(git rev-parse HEAD); git reset -q --hard main; git cherry-pick $old",
    ] {
        let (project, _) = two_helpers("helper");
        git(
            &project,
            &format!("git switch -q second; {way}; echo 1 >later.txt; commit later; git switch -q main"),
        );
        assert!(message(&refused(&project, "land second", "MERGE_BROKEN")).contains("`helper`"), "{way}");
        git(
            &project,
            "git switch -q second; sed -i 's/helper(x)/other(x)/' m.py; commit mend; git switch -q main",
        );
        project.ok("land second");
    }
}

#[test]
fn a_new_name_does_not_hide_a_migration_that_clashes() {
    let (project, _) = sides(&[], &[("db/migration/V2__a.sql", "a")], &[("db/migration/V2__b.sql", "b")]);
    git(
        &project,
        "git switch -q second; git merge -q --no-edit main; git mv db/migration/V2__b.sql db/migration/V2__c.sql; commit name",
    );
    refused(&project, "land second --into main", "MERGE_BROKEN");
    git(&project, "git mv db/migration/V2__c.sql db/migration/V3__c.sql; commit number");
    project.ok("land second --into main");
}

#[test]
fn an_import_that_is_brought_back_as_advised_is_no_silent_revert() {
    let rest: String = (1..40).map(|number| format!("v{number} = 1\n")).collect();
    let (old, new) = (format!("import os\n{rest}"), format!("import os\n{rest}y = os.sep\n"));
    let (project, _) = sides(&[("m.py", &old)], &[("m.py", &rest)], &[("m.py", &new)]);
    git(&project, "git rebase -q main second");
    refused(&project, "land second --into main", "MERGE_BROKEN");
    git(&project, "sed -i '1i import os' m.py; git commit -qa --amend --no-edit");
    project.ok("land second --into main");
}

#[test]
fn a_returned_literal_must_have_the_new_member_of_its_type() {
    for code in ["function m(): S { return { a: 1 } }", "const m = async (): Promise<S> => ({ a: 1 })"] {
        for (member, exit) in [("b: number", 1), ("b?: number", 0)] {
            let (new, user) = (
                format!("export interface S {{ a: number; {member} }}"),
                format!("import {{ S }} from './s'\n{code}"),
            );
            let (project, _) =
                sides(&[("s.ts", "export interface S { a: number }")], &[("s.ts", &new)], &[("m.ts", &user)]);
            project.expect(exit, "land second");
        }
    }
}

#[test]
fn a_definition_that_a_merge_commit_lost_counts() {
    for (lib, is_refused) in [("x = 3\n", true), ("x = 3\ndef body(): pass\n", false)] {
        let (project, _) = sides(
            &[("lib.py", "x = 0\n")],
            &[("lib.py", "x = 1\ndef body(): pass\n")],
            &[("lib.py", "x = 2\n")],
        );
        git(&project, "git switch -q second; git merge main || true");
        project.write("lib.py", lib);
        git(
            &project,
            "commit merge; printf 'from lib import body\nbody()\n' >use.py; commit use; git switch -q main",
        );
        let verdict = project.expect(i32::from(is_refused), "land second");
        assert_eq!(
            verdict.to_string().contains("does not fit lib.py#body, which the merge"),
            is_refused,
            "{verdict}"
        );
    }
}

#[test]
fn a_sequence_of_the_policy_holds_even_with_a_slip_in_its_pattern() {
    for (policy, exit) in
        [("", 0), ("[land]\nsequences = ['docs/adr']", 1), ("[land]\nsequences = ['doc/adr/*.md']", 1)]
    {
        let (project, [first, _]) =
            sides(&[("sameworld.toml", policy)], &[("docs/adr/7-a.md", "a")], &[("docs/adr/7-b.md", "b")]);
        let verdict = project.expect(exit, "land second");
        assert!(
            exit == 0 || message(&verdict).contains(&format!("7-a.md, from commit {first}")),
            "{verdict}"
        );
    }
}

#[test]
fn conflict_markers_do_not_land_but_a_moved_fixture_does() {
    let (project, _) = sides(&[("notes.md", "0\n")], &[("notes.md", "1\n")], &[("notes.md", "2\n")]);
    git(&project, "git switch -q second; git merge main || commit merge; git switch -q main");
    assert_eq!(
        message(&refused(&project, "land second", "CONFLICT_MARKERS")),
        "conflict markers are left at notes.md:1"
    );
    git(
        &project,
        "git switch -q second; mkdir fixtures; cp notes.md fixtures; echo 3 >notes.md; commit mend; git switch -q main",
    );
    project.ok("land second");
    git(&project, "git switch -qc third; git mv fixtures samples; commit move; git switch -q main");
    project.ok("land third");
}

#[test]
fn a_language_that_is_not_read_is_never_verified() {
    let (project, _) = sides(&[("m.py", MIDDLE)], &[("a.txt", "")], &[("m.py", ""), ("main.c", "int x;")]);
    let verdict = project.ok("land second");
    let contracts = layer(&verdict, "contracts");
    assert!(contracts["status"] == "not_established" && verdict.to_string().contains("main.c"), "{verdict}");
}

#[test]
fn a_use_of_a_file_that_does_not_parse_is_never_verified() {
    for (rest, status) in [("def (\n", "not_established"), ("", "verified")] {
        let lib = format!("def f(): pass\n{rest}");
        let (project, _) = sides(&[("lib.py", &lib)], &[("a.txt", "")], &[("use.py", "from lib import f\n")]);
        assert_eq!(layer(&project.ok("land second"), "contracts")["status"], status);
    }
}

#[test]
fn a_node_whose_number_was_taken_meanwhile_runs_again() {
    let project = Project::new();
    project.write("source/migrations/1_start.sql", "");
    let add = |name: &str| format!("echo x >migrations/$((n + 1))_{name}.sql");
    let count = "n=$(ls migrations | wc -l)";
    project.plan(
        "",
        &[
            ("early", &format!("{count}; {}", add("early")), "read = []"),
            ("late", &format!("{count}; await_landings early; {}", add("late")), "read = []"),
        ],
    );
    let summary = project.run(0);
    assert!(summary.to_string().contains("the number 2"), "{summary}");
    assert_eq!(project.shell("ls out/tree/migrations"), "1_start.sql\n2_early.sql\n3_late.sql");
}
