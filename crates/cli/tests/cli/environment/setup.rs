//! `setup` builds the dependencies from the tree under judgement, and only when it must.

use super::*;
use crate::support::nodes;

const SETUP: &str = "setup = ['sh', '-e', 'install.sh']";
const INSTALL: &str = r#"echo a >deps.lock; echo 1 >code; echo 1 >patch
    echo 'echo ran >>"$PROJECT/setups"; mkdir deps; for it in $(cat deps.lock); do cat patch >deps/$it; done' >install.sh"#;

#[test]
fn a_branch_that_adds_a_dependency_lands_and_others_pay_nothing() {
    let project = repository(
        SETUP,
        "for it in $(cat uses); do test -e deps/$it; done",
        &format!("{INSTALL}; echo a >uses"),
    );
    branch(&project, "plain", "echo 2 >code");
    branch(&project, "adds", "echo b >>deps.lock; echo b >>uses");
    branch(&project, "forgets", "echo b >>uses");
    expect(&project, 0, "sw check");
    expect(&project, 0, "sw land adds --dry-run");
    assert_eq!(lines(&project, "setups"), 2);

    expect(&project, 1, "sw land forgets");
    expect(&project, 0, "sw land plain");
    expect(&project, 0, "cd ../plain; sw land adds");
    assert_eq!(lines(&project, "setups"), 2);
    assert!(!project.path("source/deps").exists());
}

#[test]
fn a_setup_runs_again_when_anything_that_it_read_changes() {
    let project = repository(SETUP, "grep -q 1 deps/a", INSTALL);
    expect(&project, 0, "sw check");
    expect(&project, 1, "echo 2 >patch; sw check");
    expect(&project, 0, "echo 11 >patch; sw check");

    let project =
        repository("setup = ['sh', '-c', 'cp -r src deps']", "! grep -r bad deps", "mkdir src; touch src/a");
    expect(&project, 0, "sw check");
    expect(&project, 1, "echo bad >src/new; sw check");

    let project =
        repository("setup = ['sh', '-c', 'git show HEAD:code >deps']", "grep 1 deps", "echo 1 >code");
    expect(&project, 0, "sw check");
    expect(&project, 1, "echo 2 >code; sw check");
}

#[test]
fn a_package_that_a_setup_took_without_reading_it_or_from_a_cache_is_not_stale() {
    let cached = r#"key="$PROJECT/wheel$(stat -c %Z%y pyproject.toml)"; test -e "$key" || cp -r lib "$key"; cp -r "$key" deps"#;
    for install in ["mkdir deps; ln lib/* deps", cached] {
        let project = repository(
            SETUP,
            "! grep -r bad deps",
            &format!("mkdir lib; touch lib/a pyproject.toml; echo '{install}' >install.sh"),
        );
        for (change, exit) in
            [(":", 0), ("echo bad >lib/a", 1), ("echo good >lib/a", 0), ("echo bad >lib/b", 1)]
        {
            expect(
                &project,
                exit,
                &format!("{change}; git add -A; git commit -qm next --allow-empty; sw check"),
            );
        }
    }
}

#[test]
fn what_a_check_does_to_the_dependencies_does_not_last() {
    let project = repository(
        SETUP,
        "grep -q 1 deps/a; test ! -e deps/b; . ./spoil.sh",
        &format!("{INSTALL}; touch spoil.sh"),
    );
    for (spoil, setups) in
        [("touch deps/b", 1), ("echo 2 >deps/a", 1), ("rm deps/a", 2), (":", 3), ("true", 3)]
    {
        project.write("source/spoil.sh", spoil);
        expect(&project, 0, "sw check");
        assert_eq!(lines(&project, "setups"), setups, "{spoil}");
    }
}

#[test]
fn a_setup_cannot_change_the_tree_or_a_linked_folder_of_the_users() {
    let keys = "link = ['deps']\nsetup = ['sh', '-c', 'echo good >code; touch deps/new']";
    let project = repository(
        keys,
        "test -e deps/old; test -e deps/new; grep good code",
        "mkdir deps; touch deps/old; echo bad >code",
    );
    expect(&project, 1, "sw check");
    expect(&project, 0, "echo good >code; sw check");
    assert_eq!(project.shell("ls source/deps"), "old");
}

#[test]
fn a_failed_setup_is_named_and_tried_again() {
    let project =
        repository("setup = ['sh', '-c', 'echo no network; test -e \"$PROJECT/online\"']", ":", ":");
    let verdict = expect(&project, 1, "sw check");
    assert!(words(&verdict).contains("could not start: its `setup` exited with code 1"), "{verdict}");
    assert_eq!(
        (findings(&verdict)[0]["detail"].as_str(), lines(&project, "runs")),
        (Some("no network\n"), 0)
    );
    expect(&project, 0, "touch ../online; sw check");
}

#[test]
fn a_setup_does_not_find_the_users_active_environment() {
    let setup = "setup = ['sh', '-c', 'test -z \"$VIRTUAL_ENV\" && ! command -v mine']";
    let project =
        repository(setup, ":", "mkdir -p .venv/bin; touch .venv/pyvenv.cfg; ln -s /bin/true .venv/bin/mine");
    expect(&project, 0, "export VIRTUAL_ENV=$PWD/.venv PATH=$PWD/.venv/bin:$PATH; sw check");
}

#[test]
fn the_nodes_of_a_run_share_its_setup() {
    let project = repository("required = false", ":", &format!("{INSTALL}; rm sameworld.toml .gitignore"));
    project.plan(SETUP, &[("one", "cp deps/a one", ""), ("two", "cp deps/a two", "after = ['one']")]);
    assert_eq!(nodes(&project.run(0)), ["one verified 1", "two verified 1"]);
    assert_eq!(lines(&project, "setups"), 1);
    assert!(!project.path("out/tree/deps").exists());
}
