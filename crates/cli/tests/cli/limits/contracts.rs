//! Code that is too large, too old or too far away to judge is never `verified`.

use super::standing;
use crate::land::{branch, git, repository};

const STEPS: &str = include_str!("../../../../reverts/tests/steps.sh");
const OLD: &str = "def area(w):\n    pass\n";
const NEW: &str = "def area(w, h):\n    pass\n";

#[test]
fn an_old_call_is_traced_through_300_commits_and_then_not_established() {
    let project = repository(&[("lib.py", OLD)]);
    project.write("lib.py", NEW);
    git(&project, &format!("commit change\n{STEPS}many_commits 299 entries.txt"));
    let call = |name, arguments| {
        branch(&project, name, &[("use.py", &format!("from lib import area\narea({arguments})\n"))])
    };
    call("at", "1");
    project.refused("land at --dry-run", "repair", &["CONTRACT_BROKEN"]);

    git(&project, "touch more; commit more");
    call("past", "1");
    let (status, notes) = standing(&project.ok("land past --dry-run"), "contracts");
    assert!(status == "not_established" && notes.contains("use.py:2") && notes.contains("300"), "{notes}");
    branch(&project, "installed", &[("celery/app.py", "from celery import Celery\nCelery()\n")]);
    assert_eq!(standing(&project.ok("land installed --dry-run"), "contracts").0, "verified");
    call("fitting", "1, 2");
    assert_eq!(standing(&project.ok("land fitting --dry-run"), "contracts").0, "verified");
}

#[test]
fn a_change_in_a_file_that_is_too_large_is_never_compatible() {
    let schema = |kind: &str| format!("$schema: json-schema.org\ntype: {kind}\n");
    for (path, old, new, most) in [
        ("lib.py", OLD.to_owned(), NEW.to_owned(), 1 << 20),
        ("pet.yaml", schema("string"), schema("integer"), 16 << 20),
    ] {
        let padded = |text: &str, bytes: usize| format!("{text}{}", "#".repeat(bytes - text.len()));
        let project = repository(&[(path, &old)]);
        branch(&project, "past", &[(path, &padded(&new, most + 1))]);
        let difference = project.expect(2, "contract diff main past");
        assert!(difference["not_established"].to_string().contains("larger than"), "{difference}");
        let (status, notes) = standing(&project.ok("land past --dry-run"), "contracts");
        assert!(status == "not_established" && notes.contains("larger than"), "{notes}");

        branch(&project, "within", &[(path, &padded(&new, 1 << 20))]);
        project.expect(1, "contract diff main within");
    }
}

#[test]
fn a_call_behind_too_many_imports_is_not_established_once_a_contract_breaks() {
    let project = repository(&[("m0.py", OLD)]);
    (1..=60).for_each(|n| project.write(&format!("m{n}.py"), format!("from m{} import area\n", n - 1)));
    git(&project, "commit chain");
    branch(&project, "call", &[("use.py", "from m60 import area\narea(1)\n")]);
    project.write("m0.py", NEW);
    git(&project, "commit change");
    let (status, notes) = standing(&project.ok("land call --dry-run"), "contracts");
    assert!(status == "not_established" && notes.contains("use.py:2: it leads through too many"), "{notes}");
}
