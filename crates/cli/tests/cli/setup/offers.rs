//! The check that `init` offers, and `--checks`, which takes it.

use std::path::Path;

use serde_json::json;

use super::Home;
use crate::support::{PROGRAM, Reply, codes, column};

const POLICY: &str = "repo/sameworld.toml";

fn with_crate() -> Home {
    let home = Home::new();
    home.write("repo/Cargo.toml", "[package]\nname = 'a'\nversion = '0.1.0'\nedition = '2021'\n");
    home.write("repo/Cargo.lock", "version = 4\n\n[[package]]\nname = \"a\"\nversion = \"0.1.0\"\n");
    home.write("repo/src/lib.rs", "pub const LIMIT: u8 = 10;\n");
    home.write("repo/tests/limit.rs", "#[test]\nfn is_small() { assert!(a::LIMIT < 20) }\n");
    home.in_repo("git add -A; git commit -qm crate");
    home
}

/// Lands what `script` changes, from a new worktree.
fn land(home: &Home, branch: &str, script: &str) -> Reply {
    home.in_repo(&format!("git worktree add -qb {branch} ../{branch} main; cd ../{branch}"));
    home.shell(&format!("cd {branch}; {script}; git add -A; git commit -qm {branch}"));
    // rustup's proxy finds no toolchain in a scratch home.
    let toolchain = Path::new(env!("CARGO")).parent().unwrap().display();
    let mut land = home.command(&format!("-C {branch} land {branch} --json"));
    land.env("PATH", format!("{toolchain}:{}", std::env::var("PATH").unwrap())).env("PIP_NO_INDEX", "1");
    land.output().unwrap().into()
}

#[track_caller]
fn assert_lands(reply: Reply) {
    assert_eq!(reply.exit, 0, "{}{}", reply.stdout, reply.stderr);
}

#[test]
fn plain_init_shows_the_offer_and_holds_nobody() {
    let home = with_crate();
    let said = home.call("-C repo init --host claude --observe").stdout;
    assert!(said.contains("run = [\"cargo\", \"test\", \"--workspace\", \"--locked\"]"), "{said}");
    assert!(said.ends_with("next: sameworld init --checks --observe\n"), "{said}");
    assert_eq!(home.init("")["offer"]["checks"], json!([{"name": "tests", "tool": "Cargo", "folder": "."}]));
    assert_eq!(home.in_repo("git status --porcelain"), "");
    assert_lands(land(&home, "bad", "echo 'pub const LIMIT: u8 = 30;' >src/lib.rs"));
}

#[test]
fn the_offer_for_a_crate_judges_branches_from_fresh_worktrees() {
    let home = with_crate();
    home.init("--host claude --checks");
    home.in_repo("git add sameworld.toml; git commit -qm checks");
    assert_lands(land(&home, "good", "echo 'pub const LIMIT: u8 = 11;' >src/lib.rs"));
    let bad = land(&home, "bad", "echo 'pub const LIMIT: u8 = 30;' >src/lib.rs");
    assert!(codes(&bad.json()).contains(&"CHECK_FAILED"), "{}", bad.stdout);
    let depend = "mkdir -p b/src; touch b/src/lib.rs; sed \"s/'a'/'b'/\" Cargo.toml >b/Cargo.toml
        printf '[dependencies]\\nb.path = \"b\"\\n' >>Cargo.toml";
    assert_eq!(land(&home, "unlocked", depend).exit, 1);
    let lock =
        r#"printf 'dependencies = ["b"]\n\n[[package]]\nname = "b"\nversion = "0.1.0"\n' >>Cargo.lock"#;
    assert_lands(land(&home, "locked", &format!("{depend}; {lock}")));
    assert_eq!(land(&home, "gutted", "echo >tests/limit.rs").exit, 3);
}

#[test]
fn the_offer_for_python_in_a_subfolder_builds_its_own_environment() {
    let home = Home::new();
    home.write("repo/my api/requirements.txt", "# none yet\n");
    home.write("repo/my api/app.py", "LIMIT = 10\n");
    let test =
        "import app, unittest\nclass A(unittest.TestCase):\n    def test(self): assert app.LIMIT < 20\n";
    home.write("repo/my api/tests/test_app.py", test);
    home.init("--host claude --checks");
    home.in_repo("git add -A; git commit -qm checks");
    assert_lands(land(&home, "good", "echo 'LIMIT = 11' >'my api/app.py'"));
    assert_eq!(land(&home, "bad", "echo 'LIMIT = 30' >'my api/app.py'").exit, 1);
    assert!(!home.path("repo/my api/.venv").exists() && !home.path("good/my api/.venv").exists());
}

#[test]
fn the_offer_for_maven_joins_the_reports_and_keeps_the_exit_code() {
    let home = Home::new();
    home.write("repo/pom.xml", "<project/>");
    home.write("repo/a/src/test/java/ATest.java", "class ATest {}\n");
    let wrapper = r#"for module in $(cat modules); do
        mkdir -p $module/target/surefire-reports
        printf '<?xml version="1.0"?>\n<testsuite><testcase classname="%s" name="t"/></testsuite>' $module \
            >$module/target/surefire-reports/TEST-A.xml
        done; test ! -e broken"#;
    home.write("repo/mvnw", wrapper);
    home.write("repo/modules", "a b");
    home.init("--host claude --checks");
    home.in_repo("git add -A; git commit -qm checks");
    assert_lands(land(&home, "more", "echo a b c >modules"));
    assert_eq!(land(&home, "broken", "touch broken").exit, 1);
    assert_eq!(codes(&land(&home, "fewer", "echo a b >modules").json()), ["TESTS_LOST"]);
}

#[test]
fn the_offer_joins_a_policy_without_checks_once() {
    let home = with_crate();
    let old = "# Ours.\n[budgets.calls]\nlimit = 1";
    home.write(POLICY, old);
    home.init("--host claude");
    let shown = home.init("--checks --dry-run");
    assert!(column(&shown["changes"], "path")[0].ends_with(POLICY) && home.read(POLICY) == old);
    let taken = home.init("--checks");
    let new = format!("{old}\n\n{}", taken["offer"]["toml"].as_str().unwrap());
    assert_eq!((&taken["changes"], &home.read(POLICY)), (&shown["changes"], &new));
    assert_eq!(home.ok("-C repo policy show")["differs"], false);
    assert_eq!((&home.init("--checks")["offer"], home.read(POLICY)), (&json!(null), new));
}

#[test]
fn checks_need_no_coding_agent() {
    let home = with_crate();
    home.shell("mkdir bin; ln -s \"$(command -v git)\" bin/git");
    let said =
        home.in_repo(&format!("cd src; PATH='{}' '{PROGRAM}' init --checks", home.path("bin").display()));
    assert!(said.contains("no hooks") && said.contains("`cargo` is not on PATH"), "{said}");
    home.in_repo(&format!("cd src; {}", said.split_once(" check && ").unwrap().1));
    assert_eq!(home.in_repo("git show --name-only --format=; git status --porcelain"), "sameworld.toml");
}

#[test]
fn nothing_is_written_where_there_is_no_offer_or_the_policy_is_elsewhere() {
    let refusal = |home: &Home, folder: &str| {
        let before = home.picture();
        let error = home.expect(2, &format!("-C {folder} init --host claude --checks"))["error"].to_string();
        assert_eq!(home.picture(), before);
        error
    };
    assert!(refusal(&Home::new(), "repo").contains("no check to offer"));
    let home = with_crate();
    home.write("repo/src/sameworld.toml", "");
    assert!(refusal(&home, "repo/src").contains("reads the one at the top"));
    home.in_repo("mv src/sameworld.toml .; git worktree add -q ../other");
    assert!(refusal(&home, "other").contains("not in this worktree"));
    home.in_repo("git add -A; git commit -qm policy; rm sameworld.toml");
    assert!(refusal(&home, "repo").contains("restore sameworld.toml"));
}

#[test]
fn a_submodule_is_noted_while_it_is_empty() {
    let home = with_crate();
    home.in_repo("git -c protocol.file.allow=always submodule -q add \"$PWD\" data; git commit -qm data");
    let is_noted =
        || home.init("--host claude --dry-run")["offer"]["notes"].to_string().contains("submodule");
    assert!(!is_noted());
    home.in_repo("git submodule -q deinit data");
    assert!(is_noted());
}
