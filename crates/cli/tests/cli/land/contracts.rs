//! `land` and the contracts layer.

use super::{branch, git, layer, refused, repository};
use crate::support::{OBSERVE, Project, findings};

/// Each language's other files, its library with `PARAMETERS`, and its caller with `ARGUMENTS`.
type Sample = (
    &'static [(&'static str, &'static str)],
    (&'static str, &'static str),
    [&'static str; 2],
    (&'static str, &'static str),
);
const SAMPLES: [Sample; 5] = [
    (
        &[],
        ("lib.py", "def area(PARAMETERS):\n    return 1\n"),
        ["w", "w, h"],
        ("use.py", "from lib import area\n\nprint(area(ARGUMENTS))\n"),
    ),
    (
        &[],
        ("lib.ts", "export function area(PARAMETERS) {}\n"),
        ["w: number", "w: number, h: number"],
        ("use.ts", "import { area } from './lib'\n\narea(ARGUMENTS)\n"),
    ),
    (
        &[],
        ("lib.js", "exports.area = function (PARAMETERS) {}\n"),
        ["w", "w, h"],
        ("use.js", "const lib = require('./lib')\n\nlib.area(ARGUMENTS)\n"),
    ),
    (
        &[("Cargo.toml", "[package]\nname = 'shapes'\n")],
        ("src/lib.rs", "pub fn area(PARAMETERS) {}\n"),
        ["w: u8", "w: u8, h: u8"],
        ("src/main.rs", "use shapes::area;\n\nfn main() { area(ARGUMENTS) }\n"),
    ),
    (
        &[("go.mod", "module shapes\n")],
        ("lib/lib.go", "package lib\nfunc Area(PARAMETERS) {}\n"),
        ["w int", "w, h int"],
        ("main.go", "package main\nimport \"shapes/lib\"\nfunc main() { lib.Area(ARGUMENTS) }\n"),
    ),
];

/// Returns the project with the branches `change`, `old-call` and `new-call`, and the commit of `change`.
fn g8(sample: &Sample, policy: &str) -> (Project, String) {
    let (others, (library, source), [old, new], (user, call)) = *sample;
    let project = repository(
        &[others, &[(library, &source.replace("PARAMETERS", old)), ("sameworld.toml", policy)]].concat(),
    );
    branch(&project, "old-call", &[(user, &call.replace("ARGUMENTS", "1"))]);
    branch(&project, "new-call", &[(user, &call.replace("ARGUMENTS", "1, 2"))]);
    let change = branch(&project, "change", &[(library, &source.replace("PARAMETERS", new))]);
    (project, change)
}

#[test]
fn g8_a_call_in_the_old_form_is_refused_in_either_order_in_every_language() {
    for sample in &SAMPLES {
        let (project, change) = g8(sample, "");
        for (first, second) in [("change", "old-call"), ("old-call", "change")] {
            git(&project, &format!("git branch after-{first} main"));
            project.ok(&format!("land {first} --into after-{first}"));
            let verdict =
                refused(&project, &format!("land {second} --into after-{first}"), "CONTRACT_BROKEN");
            let message = findings(&verdict)[0]["message"].as_str().unwrap();
            assert!(message.contains(&format!("{}:3", sample.3.0)) && message.contains(&change), "{message}");
            git(&project, &format!("git merge-tree {second} after-{first}"));
        }
        project.ok("land change");
        assert_eq!(layer(&project.ok("land new-call"), "contracts")["status"], "verified");
        assert!(project.read(sample.3.0).contains("1, 2"));
    }
}

#[test]
fn g8_survives_a_rebase_and_gives_way_to_a_trailer_or_observe_mode() {
    let (project, _) = g8(&SAMPLES[0], "");
    project.ok("land change");
    git(&project, "git rebase -q main old-call; git switch -q main");
    refused(&project, "land old-call", "CONTRACT_BROKEN");
    git(
        &project,
        "git switch -q old-call; git commit -q --allow-empty -m vouch -m 'Fits: area'; git switch -q main",
    );
    project.ok("land old-call");

    let (unguarded, _) = g8(&SAMPLES[0], OBSERVE);
    unguarded.ok("land change");
    assert_eq!(unguarded.ok("land old-call")["would_be"], "repair");
    assert!(unguarded.shell("python3 -B use.py 2>&1 || true").contains("TypeError"));
}

#[track_caller]
fn refused_for(project: &Project, line: &str, culprit: &str) {
    let verdict = refused(project, line, "CONTRACT_BROKEN");
    assert!(
        findings(&verdict).iter().all(|finding| finding["message"].to_string().contains(culprit)),
        "{verdict}"
    );
}

#[test]
fn a_changed_signature_must_mend_the_calls_that_it_has_merged_or_rebased_onto() {
    for sample in &SAMPLES {
        let (project, change) = g8(sample, "");
        let (user, call) = sample.3;
        project.ok("land old-call");
        git(&project, "git switch -qc merged change; git merge -q main");
        let rebased = git(&project, "git rebase -q main change; git rev-parse HEAD");
        refused_for(&project, "land merged", &change);
        refused_for(&project, "land change", &rebased);
        project.write(user, call.replace("ARGUMENTS", "1, 2"));
        git(&project, "commit mend; git switch -q main");
        assert_eq!(layer(&project.ok("land change"), "contracts")["status"], "verified");
    }
}

#[test]
fn moving_a_call_does_not_hide_that_its_own_branch_broke_it() {
    let (project, _) = g8(&SAMPLES[0], "");
    project.ok("land old-call");
    let change =
        git(&project, "git rebase -q main change; git rev-parse HEAD; git mv use.py moved.py; commit move");
    refused_for(&project, "land change", &change);
}

#[test]
fn a_use_of_a_moved_module_is_refused_after_a_rebase_in_either_order() {
    let moves = [
        "git mv lib.py geometry.py",
        "git mv lib.ts geometry.ts",
        "git rm -q lib.js",
        "git rm -q src/lib.rs",
        "git mv lib geometry",
    ];
    for (sample, script) in SAMPLES.iter().zip(moves) {
        for (first, second) in [("move", "old-call"), ("old-call", "move")] {
            let (project, _) = g8(sample, "");
            git(&project, &format!("git switch -qc move; {script}; commit move; git switch -q main"));
            project.ok(&format!("land {first}"));
            let culprit = git(&project, &format!("git rebase -q main {second}; git rev-parse move"));
            refused_for(&project, &format!("land {second}"), &culprit);
        }
    }
}

#[test]
fn a_change_is_traced_through_a_later_move_and_a_package_that_became_a_dependency_is_not_gone() {
    let project = repository(&[("lib.py", "def area(w): pass\n"), ("yaml.py", "def load(): pass\n")]);
    let change = branch(&project, "change", &[("lib.py", "def area(w, h): pass\n")]);
    project.ok("land change");
    git(&project, "git mv lib.py shapes.py; echo 'from shapes import area' >lib.py; commit move");
    git(&project, "git rm -q yaml.py; echo 'yaml>=1' >requirements.txt; commit unvendor");
    branch(&project, "old-call", &[("use.py", "from lib import area\narea(1)\n")]);
    branch(
        &project,
        "new-call",
        &[("use.py", "import yaml, never_here\nfrom lib import area\narea(1, yaml.load())\n")],
    );
    refused_for(&project, "land old-call", &change);
    project.ok("land new-call");
}

#[test]
fn a_member_of_an_unknown_value_is_not_established_when_its_namesake_breaks() {
    let library = "class A:\n    def grow(self): pass\n    def other(self): pass\n";
    let project = repository(&[("lib.py", library), ("use.py", "from x import y\ndef u(a): a.grow()\n")]);
    for (method, status) in [("grow", "not_established"), ("other", "verified")] {
        branch(
            &project,
            method,
            &[("lib.py", &library.replace(&format!("{method}(self"), &format!("{method}(self, n")))],
        );
        assert_eq!(layer(&project.ok(&format!("land {method} --dry-run")), "contracts")["status"], status);
    }
}

#[test]
fn a_call_of_what_became_a_property_is_refused_after_a_rebase() {
    let library = "class A:\n    def size(self): return self._n\n";
    let project = repository(&[("lib.py", library)]);
    let change =
        branch(&project, "change", &[("lib.py", &library.replace("    def", "    @property\n    def"))]);
    project.ok("land change");
    branch(&project, "calls", &[("use.py", "from lib import A\nA().size()\n")]);
    branch(&project, "reads", &[("use.py", "from lib import A\nA().size\n")]);
    refused_for(&project, "land calls", &change);
    project.ok("land reads");
}
