//! `protect` by test, through each way in. The rules themselves are tested in `sameworld-syntax`.

use super::{branch, repository};
use crate::support::{Project, codes, findings};

const ADD: &str =
    "sed -i '1s/$/, sub/' tests/test_a.py; printf 'def test_b():\\n    assert sub\\n' >> tests/test_a.py";
const SKIP: &str = "printf 'pytestmark = pytest.mark.skip\\n' >> tests/test_a.py";

fn project(pattern: &str) -> Project {
    let project = repository(&format!("[checks.tests]\nrun = ['true']\nprotect = ['{pattern}']"));
    project.write("source/tests/test_a.py", "from calc import add\ndef test_a():\n    assert add\n");
    project.shell("cd source; git add -A; git commit -qm tests");
    project
}

#[track_caller]
fn waits(project: &Project, line: &str, why: &str) {
    let verdict = project.expect(3, line);
    assert_eq!(codes(&verdict), ["PROTECTED_PATH"]);
    let message = findings(&verdict)[0]["message"].as_str().unwrap();
    assert!(message.contains(why), "{message}");
}

#[test]
fn an_added_test_lands_and_what_switches_one_off_waits() {
    // The second pattern is a slip, which is read as the first.
    for pattern in ["tests/**", "test/**"] {
        let project = project(pattern);
        for (name, script, why) in [
            ("skip", SKIP, "line 4 defines `pytestmark`"),
            ("mode", "chmod +x tests/test_a.py", "its mode changes"),
            ("bytes", "printf '# \\377\\n' >> tests/test_a.py", "cannot be read as text"),
            ("conftest", "echo 'collect_ignore = [1]' > tests/conftest.py", "`collect_ignore`"),
            ("link", "ln -s ../app.py tests/conftest.py", "it is a link"),
        ] {
            branch(&project, name, script);
            waits(&project, &format!("-C source land {name}"), why);
        }
        branch(&project, "more", ADD);
        project.ok("-C source land more");
    }
}

#[test]
fn check_judges_uncommitted_additions() {
    let project = project("tests/**");
    project.shell(&format!("cd source; {ADD}"));
    project.ok("-C source check");
    project.shell(&format!("cd source; {SKIP}"));
    waits(&project, "-C source check", "line 6");
}

#[test]
fn a_node_adds_a_test_freely_and_cannot_switch_one_off() {
    for (script, is_free) in [(ADD, true), (SKIP, false)] {
        let project = project("tests/**");
        project.plan("", &[("tester", script, "")]);
        project.run(if is_free { 0 } else { 3 });
        let waiting = project.ok("status --world run-1")["reviews"].to_string();
        assert_eq!(waiting.contains("pytestmark"), !is_free, "{waiting}");
    }
}
