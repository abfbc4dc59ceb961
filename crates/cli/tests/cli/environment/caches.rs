//! Warm checkouts keep what is safe to keep, and nothing that could make a broken tree pass.

use std::collections::BTreeSet;

use super::*;
use crate::support::wait_until;

fn places(project: &Project) -> usize {
    BTreeSet::from_iter(project.read("runs").lines()).len()
}

#[test]
fn a_check_keeps_its_path_and_nothing_that_it_left() {
    let test = "test ! -e build; test ! -e stray; test ! -e in/.git; grep 1 in/text
        mkdir build; touch build/a stray; git init -q in; echo 2 >in/text";
    let project = repository("", test, "mkdir in; echo 1 >in/text");
    expect(&project, 0, "sw check");
    expect(&project, 0, "touch new; sw check");
    assert_eq!((lines(&project, "runs"), places(&project)), (2, 1));
    assert_eq!(
        project.shell("stat -c %a .cache/sameworld/checkouts .cache/sameworld/checkouts/*"),
        "700\n700"
    );
}

#[test]
fn a_named_cache_is_kept_until_a_file_is_deleted_or_the_environment_changes() {
    let test = "mkdir -p build; cp src/* build; echo >>build/count; wc -l <build/count >\"$PROJECT/count\"; test -e build/b";
    let project = repository("cache = ['build']", test, "mkdir src; touch src/a src/b");
    for (line, exit, count) in [
        (":", 0, "1\n"),
        ("echo 1 >src/a; touch src/c", 0, "2\n"),
        ("export CFLAGS=-g", 0, "1\n"),
        ("export CFLAGS=-g; rm src/b", 1, "1\n"),
    ] {
        // With no base, a failure runs nothing more.
        expect(&project, exit, &format!("{line}; git add -A; git commit -qm next --allow-empty; sw check"));
        assert_eq!(project.read("count"), count, "{line}");
    }
}

#[test]
fn bytecode_is_kept_but_not_for_a_file_that_changed_or_is_gone() {
    let test = "ls pkg/__pycache__ >\"$PROJECT/kept\" || :; touch -d @1 pkg/a.py; python3 -c 'import pkg, pkg.b, pkg.a'";
    let project = repository("", test, "mkdir pkg; echo 'assert 1' >pkg/a.py; touch pkg/b.py");
    expect(&project, 0, "sw check");
    expect(&project, 1, "echo 'assert 0' >pkg/a.py; git commit -qam same-size; sw check");
    assert_eq!(project.shell("cut -d. -f1 kept"), "b");

    let project = repository("", "python3 -c 'import pkg'", "mkdir pkg; touch pkg/__init__.py");
    expect(&project, 0, "sw check");
    expect(&project, 1, "rm -r pkg; sw check");
}

#[test]
fn cargo_builds_only_what_changed_and_keeps_nothing_of_a_lost_source() {
    let test = r#"cargo build --offline 2>&1 | tee "$PROJECT/said"; target/debug/tool"#;
    let project = repository(
        "",
        test,
        r#"mkdir -p src/bin ../dep/src; echo 'pub fn f() {}' >../dep/src/lib.rs; touch made.txt
        printf '[package]\nname = "dep"\nedition = "2021"\n' >../dep/Cargo.toml
        printf '[package]\nname = "own"\nedition = "2021"\n[dependencies]\ndep.path = "%s"\n' "$PROJECT/dep" >Cargo.toml
        echo 'fn main() { println!("cargo::rerun-if-changed=build.rs"); let out = std::env::var("OUT_DIR").unwrap();
            let _ = std::fs::copy("made.txt", out + "/made"); }' >build.rs
        echo 'pub const MADE: &str = include_str!(concat!(env!("OUT_DIR"), "/made"));' >src/lib.rs
        echo 'fn main() { dep::f() }' >src/bin/tool.rs"#,
    );
    let home = std::env::var("RUSTUP_HOME").unwrap_or_else(|_| std::env::var("HOME").unwrap() + "/.rustup");
    let check = |exit, change: &str| {
        let commit = "git add -A; git commit -qm next --allow-empty";
        expect(
            &project,
            exit,
            &format!("{change}; {commit}; export RUSTUP_HOME={home} CARGO_TARGET_DIR=$PWD/target; sw check"),
        );
        ["Compiling dep", "Compiling own"].map(|words| project.read("said").contains(words))
    };
    assert_eq!(check(0, ":"), [true, true]);
    assert_eq!(check(0, "echo >>src/bin/tool.rs"), [false, true]);
    assert_eq!(check(1, "mv src/bin/tool.rs src/bin/other.rs"), [false, true]);
    assert_eq!(check(0, "cp src/bin/other.rs src/bin/tool.rs"), [false, true]);
    assert_eq!(check(1, "rm made.txt"), [false, true]);
    assert!(!project.path("source/target").exists());
}

#[test]
fn a_checkout_in_use_or_cut_off_is_not_given_to_another_check() {
    let test = "if [ -e hang ]; then echo $$ >\"$PROJECT/pid\"; exec sleep 600; fi";
    let project = repository("", test, ":");
    branch(&project, "hangs", "touch hang");
    let mut hanging = project.command("check").current_dir(project.path("hangs")).spawn().unwrap();
    wait_until(|| std::fs::read(project.path("pid")).is_ok_and(|pid| !pid.is_empty()));
    expect(&project, 0, "sw check");
    assert_eq!(places(&project), 2);

    hanging.kill().unwrap();
    hanging.wait().unwrap();
    expect(&project, 0, "sw check --fresh");
    project.shell("kill $(cat pid)");
    assert_eq!(project.shell("sed -n 2p runs"), project.shell("sed -n 3p runs"));
    assert_eq!(expect(&project, 0, "sw store clean")["warm_checkouts"].as_array().unwrap().len(), 1);
    expect(&project, 0, "sw store clean --older-than 1ms");
    assert_eq!(project.shell("ls .cache/sameworld/checkouts"), "");
}

#[test]
fn a_repository_keeps_at_most_nine_idle_checkouts() {
    let project = repository("setup = ['true']", ":", ":");
    for number in 0..12 {
        expect(&project, 0, &format!("echo {number} >deps.lock; sw check"));
    }
    assert_eq!(project.shell("ls .cache/sameworld/checkouts | wc -l"), "9");
}

#[test]
fn warm_checkouts_lie_where_the_user_has_chosen_but_never_behind_a_strangers_link() {
    let project = repository("", ":", ":");
    let place = |variables: &str| {
        expect(&project, 0, &format!("export {variables}; sw check --fresh"));
        project.shell("tail -n 1 runs")
    };
    project.shell("mkdir -p disk trap mine/kept; ln -s ../mine trap/sameworld.$(id -u)");
    assert!(place("TMPDIR=$HOME/disk").contains("/disk/sameworld."));
    assert!(place("TMPDIR=$HOME/disk XDG_CACHE_HOME=$HOME/cache").contains("/cache/sameworld/checkouts/"));
    assert!(place("TMPDIR=$HOME/trap").contains("/trap/sameworld-"));
    assert_eq!(project.shell("ls mine"), "kept");
}
