//! What a node's checkout observes, forgets and confines.
#![cfg(target_os = "linux")]

use crate::support::{Project, nodes};

/// `reader` looks, then waits until `writer` has landed. Returns the reader's attempts.
fn attempts_of_reader(look: &str, settings: &str, write: &str) -> u64 {
    let project = Project::new();
    project.shell("mkdir -p source/src/deep; cd source; echo a > src/a; echo b > src/b; echo c > src/deep/c; ln -s src/a link");
    let reader = format!("{look}; touch $PROJECT/looked; await_landings writer; echo done > mine");
    let writer = format!("until [ -e $PROJECT/looked ]; do sleep 0.02; done; {write}");
    project.plan("", &[("reader", &reader, settings), ("writer", &writer, "")]);
    let summary = project.run(0);
    assert_eq!(summary["nodes"]["writer"]["attempts"], 1);
    summary["nodes"]["reader"]["attempts"].as_u64().unwrap()
}

#[test]
fn a_node_with_no_read_runs_again_only_for_what_it_opened_or_listed() {
    for (look, write, attempts) in [
        ("cat src/a", "echo 2 > src/b; echo > src/new", 1),
        ("cat src/a", "echo 2 > src/a", 2),
        ("cat link", "ln -sf src/b link", 2),
        ("ls src", "echo 2 > src/b; echo > src/deep/new", 1),
        ("ls src", "echo > src/new", 2),
        ("ls src", "mkdir src/new; echo > src/new/file", 2),
        ("ls src", "rm src/b", 2),
        ("git show HEAD:src/a", "echo 2 > src/b", 2),
    ] {
        assert_eq!(attempts_of_reader(look, "", write), attempts, "{look} beside {write}");
    }
    assert_eq!(attempts_of_reader("cat src/a", "read = ['**']", "echo 2 > src/b"), 2);
}

#[test]
fn a_derived_result_goes_stale_by_what_it_was_seen_to_read() {
    for (changed, attempts) in [("a", 2), ("b", 1)] {
        let project = Project::new();
        project.shell("mkdir source; echo 1 | tee source/a > source/b");
        let editor = format!("await_landings copy; echo 2 > {changed}");
        project.plan("", &[("copy", "cat a > out", "derived = true"), ("editor", &editor, "")]);
        assert_eq!(project.run(0)["nodes"]["copy"]["attempts"], attempts);
        assert_eq!(project.read("out/tree/out"), project.read("out/tree/a"));
    }
}

#[test]
fn a_reused_checkout_holds_nothing_of_its_last_command() {
    let project = Project::new();
    project.shell("mkdir -p source/src; cd source; echo 1 | tee src/a > src/b; echo cache > .gitignore");
    let mess = "pwd > $PROJECT/was; echo 2 > src/a; chmod +x src/b; mkdir cache src/empty; echo > cache/x; git init -q nested; git init -q src; git tag t; exit 1";
    let look = "pwd > $PROJECT/is; { find . -path ./.git -prune -o -print | sort; cat src/a; git tag; git status --short; } > $PROJECT/seen";
    project.plan("", &[("node", &format!("if first; then {mess}; fi; {look}"), "")]);
    assert_eq!(nodes(&project.run(0)), ["node verified 2"]);
    assert_eq!(project.read("seen"), ".\n./.gitignore\n./src\n./src/a\n./src/b\n1\n");
    assert!(!std::path::Path::new(project.read("is").trim()).exists());
}

#[test]
fn a_reused_checkout_undoes_files_that_became_folders_or_links() {
    let project = Project::new();
    project.shell("mkdir -p outside source/folder source/linked source/gone; cd source; echo 1 | tee file folder/a linked/a gone/a ../outside/a");
    let mess = "rm -r file folder linked gone; mkdir file; echo 2 | tee file/a folder new; ln -s $PROJECT/outside linked; exit 1";
    let look = "{ find . -path ./.git -prune -o ! -type d -print | sort; cat file */a; git status --short; } > $PROJECT/seen";
    project.plan("", &[("node", &format!("if first; then {mess}; fi; {look}"), "")]);
    assert_eq!(nodes(&project.run(0)), ["node verified 2"]);
    assert_eq!(project.read("seen"), "./file\n./folder/a\n./gone/a\n./linked/a\n1\n1\n1\n1\n");
    assert_eq!(project.read("outside/a"), "1\n");
}

/// Asks the kernel itself for its version of Landlock. That of Linux 6.2 is 3.
fn has_landlock(project: &Project) -> bool {
    let ask = "import ctypes, sys; print(sys.platform == 'linux' and ctypes.CDLL(None).syscall(444, None, 0, 1) >= 3)";
    project.shell(&format!("python3 -c \"{ask}\"")) == "True"
}

#[test]
fn a_confined_node_writes_only_where_it_may() {
    let project = Project::new();
    project.shell("mkdir allowed");
    let script = "echo | tee own $SAMEWORLD_SCRATCH/x $(mktemp) > /dev/null; sameworld propose --set k=1
        echo > $PROJECT/allowed/x || true; echo > $PROJECT/elsewhere || true";
    for (confine, written) in
        [("true", [false, false]), ("['allowed']", [true, false]), ("false", [true, true])]
    {
        project.plan("", &[("node", script, &format!("confine = {confine}"))]);
        let reply = project.call("run plan.toml --out out");
        if confine != "false" && !has_landlock(&project) {
            assert!(reply.exit != 0 && reply.stderr.contains("Landlock"), "{}", reply.stderr);
            continue;
        }
        assert_eq!(reply.exit, 0, "{}{}", reply.stdout, reply.stderr);
        assert_eq!(["allowed/x", "elsewhere"].map(|name| project.path(name).exists()), written, "{confine}");
    }
}
