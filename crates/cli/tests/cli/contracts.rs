//! `contract`, the snapshot file, and contracts in a run.

use crate::land::{branch, git, repository};
use crate::support::{Project, column, incidents, nodes};

const LIBRARY: &str = "def area(w):\n    return w\n";
const CHANGED: &str = "def area(w, h):\n    return w * h\n";

#[test]
fn diff_takes_two_files_or_two_revisions() {
    let project = repository(&[("lib.py", LIBRARY), ("tests/test_lib.py", "def test_a(): pass\n")]);
    branch(&project, "breaks", &[("lib.py", CHANGED)]);
    branch(
        &project,
        "moves",
        &[("lib.py", "from geometry import area\n"), ("geometry.py", LIBRARY), ("tests/test_lib.py", "")],
    );
    let difference = project.expect(1, "contract diff main breaks");
    assert_eq!(
        (&difference["breaking"], column(&difference["changes"], "after")),
        (&true.into(), vec!["(w, h)"])
    );
    assert_eq!(column(&project.ok("contract diff main moves")["changes"], "kind"), ["added"]);

    project.write("new.py", CHANGED);
    project.write("notes.txt", "");
    project.write("broken.py", "def area(");
    project.expect(1, "contract diff lib.py new.py");
    assert_eq!(project.ok("contract diff lib.py lib.py")["changes"], serde_json::json!([]));
    for line in ["main nowhere", "lib.py gone.py", "notes.txt notes.txt", "lib.py broken.py"] {
        project.expect(2, &format!("contract diff {line}"));
    }
}

#[test]
fn a_change_behind_a_ref_counts_and_a_remote_ref_is_never_followed() {
    let api = "openapi: 3.0.3\npaths:\n  /a:\n    get:\n      responses:\n        200:\n          content:\n            \
               application/json:\n              schema: {$ref: 'REF'}\n";
    let project = repository(&[
        ("api.yaml", &api.replace("REF", "parts.yaml#/Id")),
        ("parts.yaml", "Id: {type: string}\n"),
    ]);
    branch(&project, "retyped", &[("parts.yaml", "Id: {type: integer}\n")]);
    assert_eq!(column(&project.expect(1, "contract diff main retyped")["changes"], "name"), ["GET /a"]);
    project.write("remote.yaml", api.replace("REF", "https://schemas.invalid/id.json"));
    assert!(
        project.ok("contract diff remote.yaml remote.yaml")["not_established"]
            .to_string()
            .contains("schemas.invalid")
    );
}

#[test]
fn code_keeps_to_its_snapshot_and_all_who_saw_a_contract_are_told_of_its_change() {
    let project = repository(&[("lib.py", LIBRARY), ("other.py", "def f(): pass\n")]);
    branch(&project, "unpinned", &[("lib.py", CHANGED)]);
    project.ok("land unpinned --dry-run");
    assert_eq!(project.ok("contract snapshot")["contracts"], 2);
    git(&project, "commit snapshot");
    project.ok("contract show lib.py --agent reader");
    project.ok("contract show other.py --agent bystander");
    branch(
        &project,
        "body",
        &[("other.py", "from lib import area\ndef f(): return area(*[1])\ndef new(): pass\n")],
    );
    project.ok("land body --agent caller");

    project.refused("land unpinned", "repair", &["CONTRACT_BROKEN"]);
    git(&project, "git switch -q unpinned; git merge -q main");
    project.ok("contract snapshot");
    git(&project, "commit pinned; git switch -q main");
    project.ok("land unpinned --agent changer");
    let told = |agent| column(&project.ok(&format!("brief --agent {agent}"))["notices"], "subject").join(" ");
    assert_eq!(
        ["reader", "caller", "bystander", "reader"].map(told),
        ["contract:lib.py#area", "contract:lib.py#area", "", ""]
    );
    project.ok("log verify");
}

#[test]
fn a_snapshot_keeps_the_entries_of_a_file_that_does_not_parse() {
    let project = repository(&[("lib.py", LIBRARY), ("gone.py", LIBRARY)]);
    project.ok("contract snapshot");
    git(&project, "rm gone.py; echo 'def area(' >lib.py");
    let written = project.ok("contract snapshot");
    assert!(
        written["contracts"] == 1 && written["not_established"].to_string().contains("lib.py"),
        "{written}"
    );
    assert!(project.read("sameworld-contracts.toml").contains("lib.py"));
}

#[test]
fn a_go_declaration_may_move_within_its_package_and_stays_pinned() {
    let (with, without) = ("package p\nfunc Area(w int) {}\n", "package p\n");
    let project = repository(&[("a.go", with), ("b.go", without)]);
    project.ok("contract snapshot");
    git(&project, "commit snapshot");
    branch(&project, "move", &[("a.go", without), ("b.go", with)]);
    assert_eq!(project.ok("contract diff main move")["changes"], serde_json::json!([]));
    project.ok("land move");
    branch(&project, "change", &[("b.go", &with.replace("w int", "w, h int"))]);
    project.refused("land change", "repair", &["CONTRACT_BROKEN"]);
}

/// `caller` writes a call that suits the library in its snapshot, and `changer` rewrites the library.
fn run_with(new_library: &str, first: &str, caller_settings: &str) -> (Project, serde_json::Value) {
    let project = Project::new();
    project.write("source/lib.py", LIBRARY);
    project.write("new.py", new_library);
    let after = |other: &str| if other == first { format!("await_landings {other}") } else { String::new() };
    let call = r#"if grep -q 'w, h)' lib.py; then n='1, 2'; else n=1; fi; printf 'from lib import area\narea(%s)\n' "$n" >use.py"#;
    project.plan(
        "[gate]\nfreshness = 'relevant'",
        &[
            ("caller", &format!("{}\n{call}", after("changer")), caller_settings),
            ("changer", &format!("{}\ncp \"$PROJECT/new.py\" lib.py", after("caller")), ""),
        ],
    );
    let summary = project.run(0);
    (project, summary)
}

#[test]
fn in_a_run_the_user_of_a_changed_contract_runs_again_in_either_order() {
    for first in ["caller", "changer"] {
        let (project, summary) = run_with(CHANGED, first, "");
        assert_eq!(nodes(&summary), ["caller verified 2", "changer verified 1"]);
        assert_eq!(column(&summary["incidents"], "blamed"), ["changer"]);
        assert!(project.node_file("caller/2-feedback.txt").contains("+def area(w, h)"));
        project.shell("python3 -B out/tree/use.py");
    }
}

#[test]
fn at_the_relevant_level_only_a_contract_matters_and_new_exceptions_only_to_derived_users() {
    let (body, raises) = ("def area(w):\n    return w * w\n", "def area(w):\n    raise ValueError(w)\n");
    for first in ["caller", "changer"] {
        for (library, settings, attempts) in
            [(body, "derived = true", 1), (raises, "", 1), (raises, "derived = true", 2)]
        {
            assert_eq!(
                nodes(&run_with(library, first, settings).1)[0],
                format!("caller verified {attempts}"),
                "{first} {library} {settings}"
            );
        }
    }
    assert_eq!(nodes(&run_with(body, "changer", "freshness = 'strict'").1)[0], "caller verified 2");
}

#[test]
fn a_node_that_leaves_its_broken_call_in_place_is_not_verified() {
    let project = Project::new();
    project.write("source/lib.py", LIBRARY);
    project.plan(
        "",
        &[
            ("caller", r"printf 'from lib import area\narea(1)\n' >use.py", "read = []"),
            ("changer", "await_landings caller; echo 'def area(w, h): pass' >lib.py", "read = []"),
        ],
    );
    assert_eq!(incidents(&project.run(1)).last().unwrap(), "caller FALSE_COMPLETION fuse");
}

#[test]
fn the_policys_checks_judge_each_landing_of_a_run() {
    let project = Project::new();
    project.plan(
        "[checks.tidy]\nrun = ['test', '!', '-e', 'mess']",
        &[("a", "if first; then touch mess; fi", "")],
    );
    assert_eq!(incidents(&project.run(0)), ["a FALSE_COMPLETION bounce"]);
}

#[test]
fn a_public_alias_of_a_private_go_type_keeps_its_methods() {
    let project = repository(&[("a.go", "package p\ntype T struct{}\nfunc (T) Lock() {}\n")]);
    for (method, exit) in [("Lock", 0), ("lock", 1)] {
        branch(
            &project,
            method,
            &[("a.go", &format!("package p\ntype T = t\ntype t struct{{}}\nfunc (t) {method}() {{}}\n"))],
        );
        project.expect(exit, &format!("contract diff main {method}"));
    }
}
