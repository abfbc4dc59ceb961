//! `protect` and `ruleset` with patterns that match no file.

use super::{error, repository};
use crate::hooks::Team;
use crate::support::{Project, codes};

const CHECK: &str = "[checks.t]\nrun = ['sh', 'tests/test_a.sh']\n";
const GUT: &str = "echo bad > app; echo true > tests/test_a.sh";
const WORK: &str = "echo very good > app";

fn on_branch(project: &Project, script: &str) {
    project.shell(&format!("cd source; git switch -qc work; {script}; git add -A; git commit -qm work"));
}

#[test]
fn check_and_land_protect_what_was_meant_and_no_more() {
    for (setting, script, waits) in [
        ("", GUT, false),
        ("protect = ['test_*.sh']", GUT, true),
        ("protect = ['test/**']", GUT, true),
        ("protect = ['Tests', 'app.toml']", GUT, true),
        ("protect = ['source/tests/**', 'sameworld.toml']", GUT, true),
        ("protect = ['spec/**']", GUT, true),
        ("protect = ['{sameworld.toml,tsets/**}']", GUT, true),
        ("protect = ['sameworld.toml', 'tests/*.shh']", GUT, true),
        ("protect = ['sameworld.toml', 'tests/*_spec.rb']", GUT, true),
        ("protect = ['sameworld.toml', 'tests/*_spec.rb']", WORK, false),
        ("protect = ['sameworld.toml', 'tests/fixtures/**', 'tests/conftest.py']", GUT, false),
        ("protect = ['{tests,spec}/*.{sh,py}']", WORK, false),
        ("ruleset = ['conftest.py']", "touch tests/conftest.py", true),
        ("ruleset = ['pytset.ini']", "touch pytest.ini", true),
        ("protect = ['test/**']", WORK, false),
        ("protect = ['test/**']", "touch tests/test_b.sh", false),
        ("protect = ['spec/**']", "mkdir spec; touch spec/a; echo very good > app", false),
        ("protect = ['tests/**', 'pyproject.toml']\nruleset = ['pytest.ini', '**/conftest.py']", WORK, false),
    ] {
        let project = repository(&format!("{CHECK}{setting}"));
        on_branch(&project, script);
        for command in ["check", "land work"] {
            let verdict = project.expect(if waits { 3 } else { 0 }, &format!("-C source {command}"));
            assert_eq!(codes(&verdict).contains(&"PROTECTED_PATH"), waits, "{setting}: {verdict}");
        }
    }
}

#[test]
fn an_idle_pattern_stands_for_its_folder_only_if_that_holds_tests() {
    for (folder, exit) in [("src", 0), ("latest", 0), ("src/__tests__", 3), ("spec/models", 3)] {
        let project = repository(&format!("{CHECK}protect = ['tests/**', '{folder}/**/*.snap']"));
        project.shell(&format!(
            "cd source; mkdir -p {folder}; touch {folder}/a.js; git add -A; git commit -qm a"
        ));
        on_branch(&project, &format!("echo new > {folder}/a.js"));
        project.expect(exit, "-C source land work");
    }
}

#[test]
fn a_policy_in_a_subfolder_protects_what_its_patterns_mean_from_there() {
    for protect in ["'checks/**'", "'./checks'", "'checks/*.sh'", "['checks/a.sh', 'app']", "'web/checks'"] {
        for (file, exit) in [("checks/a.sh", 3), ("page", 0)] {
            let project = repository("");
            let policy = format!("[checks.t]\nrun = ['test', '-d', 'web']\nprotect = {protect}");
            project.write("source/web/sameworld.toml", policy);
            project.write("source/web/checks/a.sh", "");
            project.write("source/web/page", "");
            project.shell("cd source; rm sameworld.toml; git add -A; git commit -qm web");
            on_branch(&project, &format!("echo new > web/{file}"));
            for command in ["check", "land work"] {
                project.expect(exit, &format!("-C source/web {command}"));
            }
        }
    }
}

#[test]
fn a_pattern_like_nothing_beside_a_live_one_stands_for_the_tests_that_none_protects() {
    for (protect, file, exit) in [
        ("'sameworld.toml'", "tests/test_a.sh", 0),
        ("'sameworld.toml', 'spec/**'", "tests/test_a.sh", 3),
        ("'sameworld.toml', 'checks'", "tests/test_a.sh", 3),
        ("'sameworld.toml', '**/*_spec.rb'", "src/a_test.go", 3),
        ("'tests/**', 'expected/**'", "src/golden/a", 3),
        ("'sameworld.toml', 'spec/**'", "src/spec.go", 0),
        ("'sameworld.toml', 'pytest.ini', 'Makefile', '**/conftest.py'", "tests/test_a.sh", 0),
        ("'{tests,e2e}/*.sh'", "tests/notes", 0),
    ] {
        let project = repository(&format!("{CHECK}protect = [{protect}]"));
        project.shell(&format!(
            "cd source; mkdir -p src/golden; touch {file}; git add -A; git commit -qm a --allow-empty"
        ));
        on_branch(&project, &format!("echo true > {file}"));
        for command in ["check", "land work"] {
            let reply = project.call(&format!("-C source {command}"));
            assert_eq!(reply.exit, exit, "{protect} on {file}: {}{}", reply.stdout, reply.stderr);
        }
    }
}

#[test]
fn a_pattern_in_a_subfolders_policy_also_covers_that_folder_if_it_matches_at_the_top() {
    let in_folder = |folder: &str, setting: &str, file: &str| {
        let project = repository("");
        project.shell("cd source; rm sameworld.toml; mkdir -p web/tests; touch web/tests/a web/page");
        let policy = format!("[checks.t]\nrun = ['test', '!', '-s', 'web/tests/a']\n{setting}");
        project.write(&format!("source/{folder}/sameworld.toml"), policy);
        project.shell("cd source; git add -A; git commit -qm web");
        project.ok("-C source/web check");
        on_branch(&project, &format!("echo new > web/{file}"));
        project
    };
    for (folder, file, exit) in [("web", "tests/a", 1), ("web", "page", 0), (".", "tests/a", 0)] {
        let verdict = in_folder(folder, "inputs = 'tests/**'", file).expect(exit, "-C source/web check");
        assert_eq!(verdict["receipts"][0]["reused"], exit == 0);
        let project = in_folder(folder, "required = false\nprotect = 'tests/**'", file);
        for command in ["check", "land work"] {
            project.expect(3 * exit, &format!("-C source/web {command}"));
        }
    }
}

#[test]
fn a_pattern_that_matches_a_file_is_taken_as_written() {
    let project = repository(&format!("{CHECK}protect = ['*.sh']"));
    project.shell("cd source; touch top.sh; git add -A; git commit -qm top");
    on_branch(&project, GUT);
    project.ok("-C source land work");
}

#[test]
fn the_branch_that_mends_a_pattern_lands_once_it_is_approved() {
    let project = repository(&format!("{CHECK}protect = ['spec/**']"));
    on_branch(&project, "sed -i s/spec/tests/ sameworld.toml");
    project.expect(3, "-C source land work");
    project.ok("-C source approve work");
    assert_eq!(project.ok("-C source land work")["landed"], true);
}

#[test]
fn a_run_protects_what_was_meant() {
    for (script, exit) in [(GUT, 1), (WORK, 0)] {
        let project = repository(&format!("{CHECK}protect = ['test/**']"));
        project.plan("", &[("a", script, "thresholds = { laps = 1 }")]);
        assert_eq!(project.run(exit).to_string().contains("is read as tests/**"), exit == 1);
    }
}

#[test]
fn a_misspelt_ruleset_lets_no_receipt_outlive_a_change_to_it() {
    let project =
        repository("[checks.t]\nrun = ['grep', 'on', 'lint.toml']\ninputs = 'app'\nruleset = 'lnit.toml'");
    project.shell("cd source; echo on > lint.toml; git add -A; git commit -qm lint");
    project.ok("-C source check");
    project.write("source/lint.toml", "off");
    assert!(codes(&project.expect(1, "-C source check")).contains(&"CHECK_FAILED"));
}

#[test]
fn each_input_of_a_declared_report_must_match() {
    let project = repository("");
    project.write("found.json", r#"{"findings": []}"#);
    let add = "-C source evidence add ../found.json --snapshot HEAD --inputs app --inputs";
    assert!(error(&project, &format!("{add} test")).contains("file:test matches no file"));
    assert!(error(&project, &format!("{add} **.toml")).contains("`**/*.toml`"));
    project.ok(&format!("{add} tests"));
}

#[test]
fn a_stop_hook_protects_what_was_meant() {
    let team =
        Team::with("[checks.t]\nrun = ['true']\nprotect = ['test/**']\n", &[("tests/a", "strict\n")], "");
    let agent = team.agent("a");
    agent.change("x", "two", "TWO");
    agent.stop().silent();
    agent.change("tests/a", "strict", "lax");
    agent.stop().refused(&["PROTECTED_PATH", "is read as tests/**"]);
}

#[test]
fn a_slip_inside_the_braces_of_inputs_lets_no_receipt_outlive_a_change() {
    for (inputs, exit) in [("{tests/*,pap}", 1), ("{tests/*,sameworld.toml}", 0), ("tests/*.{sh,bash}", 0)] {
        let project = repository(&format!("{CHECK}inputs = '{inputs}'"));
        project.ok("-C source check");
        project.write("source/app", "bad");
        project.expect(exit, "-C source check");
    }
}
