//! A receipt is reused only in the environment that it was made in.

use super::*;

#[test]
fn a_receipt_is_reused_only_while_the_variables_tools_and_links_are_the_same() {
    let project = repository(
        "link = ['deps']",
        ":",
        "mkdir -p deps ../near/in ../far/in; touch deps/a; ln -s ../../near deps",
    );
    project.shell("mkdir -p tools/bin tools/lib/python3.11/site-packages; echo 1 >tools/bin/tool; chmod +x tools/bin/tool");
    let is_reused = |change: &str| {
        let verdict = expect(
            &project,
            0,
            &format!("export PATH=$HOME/tools/bin:$PATH PYTHONPATH=$HOME/far; {change}; sw check"),
        );
        verdict["receipts"][0]["reused"].as_bool().unwrap()
    };
    assert!(!is_reused(":"));
    for same in
        [":", "export SHLVL=9 TMUX_PANE=%1 SSH_TTY=1", "mkdir deps/__pycache__; touch deps/__pycache__/a"]
    {
        assert!(is_reused(same), "{same}");
    }
    for other in [
        "export SKIP_DB=1",
        "echo 2 >deps/a",
        "touch deps/b",
        "touch ../near/in/new",
        "touch ../far/in/new.py",
        "echo 2 >../tools/bin/tool",
        "mkdir ../tools/lib/python3.11/site-packages/six-2.dist-info",
    ] {
        assert!(!is_reused(other), "{other}");
    }
    assert!(words(&expect(&project, 1, "sw check --no-run")).contains("this tree and environment"));
}

#[test]
fn land_does_not_trust_a_pass_from_another_environment() {
    let project = repository("", "test ! -e new || test \"$SKIP\" = 1", ":");
    branch(&project, "work", "touch new");
    expect(&project, 0, "cd ../work; export SKIP=1; sw check");
    expect(&project, 1, "sw land work");
    let runs = lines(&project, "runs");
    expect(&project, 0, "export SKIP=1; sw land work");
    assert_eq!(lines(&project, "runs"), runs);
}

#[test]
fn a_lock_file_counts_with_a_setup_though_inputs_leave_it_out() {
    let project =
        repository("inputs = ['test.sh']\nsetup = ['cp', 'a.lock', 'deps']", "grep 1 deps", "echo 1 >a.lock");
    expect(&project, 0, "sw check");
    expect(&project, 1, "echo 2 >a.lock; sw check");
}
