//! `run` and git: what survives a landing, and what is never touched.

use crate::support::{Project, nodes};

const AWKWARD_EDITS: &str = r#"
printf 'a\r\nb' >'with space.txt'; printf x >'naïve 日本.txt'; printf x >./-rf; printf x >':(glob)*'
printf x >"$(printf 'line\nbreak')"; printf '\000\001\377' >binary; : >empty
if [ "$(uname)" = Linux ]; then printf x >"$(printf 'latin-\351')"; fi
ln -s binary link; ln -s /nowhere dangling; chmod +x becomes-executable; chmod -x stops-executing
mv old-name 'new name'; rm doomed
rm file-to-folder; mkdir file-to-folder; printf x >file-to-folder/inner
rm -r folder-to-file; printf x >folder-to-file
rm file-to-link; ln -s empty file-to-link
"#;

const LISTING: &str = r#"find . -name .git -prune -o -type l -exec sh -c 'echo "$1 -> $(readlink "$1")"' _ {} \; \
  -o -type f -exec sh -c 'test -x "$1" && echo "$1 is executable"; cksum "$1"' _ {} \; | LC_ALL=C sort"#;

#[test]
fn awkward_files_survive_a_landing_from_a_repository_and_from_a_folder() {
    for is_repository in [true, false] {
        let project = Project::new();
        for name in [
            "becomes-executable",
            "stops-executing",
            "old-name",
            "doomed",
            "file-to-folder",
            "folder-to-file/x",
            "file-to-link",
        ] {
            project.write(&format!("source/{name}"), name);
        }
        project.shell("chmod +x source/stops-executing");
        match is_repository {
            true => project.commit_source(),
            false => project.write(".gitconfig", "[core]\nautocrlf = true\n"),
        }
        // The second node moves the head, so the first one's changes are put on another tree than its own.
        project.plan(
            "",
            &[("a", &format!("await_landings b\n{AWKWARD_EDITS}"), "read = []"), ("b", "touch b", "")],
        );
        assert_eq!(nodes(&project.run(0)), ["a verified 1", "b verified 1"]);
        let expected = project.shell(&format!("cd source; touch b\n{AWKWARD_EDITS}\n{LISTING}"));
        assert_eq!(project.shell(&format!("cd out/tree; {LISTING}")), expected);
    }
}

#[test]
fn the_users_branch_index_and_working_tree_are_never_touched() {
    let project = Project::new();
    project.write("source/file", "committed\n");
    project.commit_source();
    project.shell("cd source; echo staged >file; git add file; echo unstaged >file; touch untracked");
    let script = "grep -q committed file; echo agent >file; git status --short | grep -q 'M file'
git config user.name a; git config user.email a@localhost; git stash -q; git stash pop -q; git commit -qam mine; git branch stray";
    project.plan("", &[("a", script, "")]);
    let state = "cd source; cksum .git/index .git/HEAD .git/config file untracked; git rev-parse main; git stash list; ls -A";
    let before = project.shell(state);
    // As a git hook would call it.
    let mut run = project.command("run plan.toml");
    let output = run
        .env("GIT_DIR", project.path("source/.git"))
        .env("GIT_INDEX_FILE", project.path("source/.git/index"))
        .output()
        .unwrap();
    assert!(
        output.status.success() && String::from_utf8_lossy(&output.stdout).contains("uncommitted"),
        "{output:?}"
    );
    assert_eq!(project.shell(state), before);
    assert_eq!(project.shell("cd source; git branch --format='%(refname:short)'"), "main\nsameworld/run-1");
    assert_eq!(
        project.shell("cd source; git show sameworld/run-1:file; git log --format=%an main..sameworld/run-1"),
        "agent\na"
    );
    project.shell("git -C source fsck --strict");
}

#[test]
fn linked_folders_serve_nodes_and_checks_and_never_land() {
    let project = Project::new();
    project.write("source/.gitignore", ".venv/\n");
    project.write("source/.venv/bin/tool", "#!/bin/sh\ntouch made\n");
    project.shell("chmod +x source/.venv/bin/tool");
    project.commit_source();
    let node = [("a", ".venv/bin/tool", "write = ['made']\naccept = ['.venv/bin/tool']")];
    project.plan("", &node);
    project.expect(2, "run plan.toml");
    project.plan("link = ['.venv']", &node);
    project.run(0);
    assert_eq!(project.shell("ls -A out/tree; ls source/.venv/bin"), ".gitignore\nmade\ntool");
}

#[test]
fn ignored_files_land_only_where_write_names_them() {
    let project = Project::new();
    project.write("source/.gitignore", "reports/\n*.so\n*.log\n");
    let script =
        "mkdir -p reports src logs; touch reports/scan reports/extra src/a.c src/a.so logs/run.log debug.log";
    project.plan("", &[("a", script, "write = ['reports/scan', 'src/**', 'logs/*.log']")]);
    project.run(0);
    assert_eq!(project.shell("cd out/tree; find * -type f"), "logs/run.log\nreports/scan\nsrc/a.c");
}

#[test]
fn a_run_never_takes_in_its_own_store_or_results_and_replaces_nobody_elses() {
    let project = Project::new();
    project.write("plan.toml", "[nodes.a]\nrun = ['touch', 'made']");
    for _ in 0..2 {
        project.run(0);
        assert_eq!(project.shell("ls -A out/tree"), "made\nplan.toml");
    }
    project.write("mine/tree/precious", "");
    project.expect(2, "run plan.toml --out mine");
    project.expect(2, "run plan.toml --world run-1");
    assert!(project.path("mine/tree/precious").exists());
}

#[test]
fn a_folder_inside_a_repository_obeys_its_ignores_and_a_plain_one_nobody_elses() {
    let project = Project::new();
    project.write(".config/git/ignore", "*.csv\n");
    project.write("source/.env", "");
    project.write("source/data.csv", "");
    project.plan("", &[("a", "true", "")]);
    project.run(0);
    assert_eq!(project.shell("ls -A out/tree"), ".env\ndata.csv");

    project.shell("rm -r .config .sameworld; git init -q; echo .env >.gitignore");
    project.run(0);
    assert_eq!(project.shell("ls -A out/tree"), "data.csv");
}

#[test]
fn the_command_that_a_run_shows_merges_into_the_branch_that_it_started_from() {
    let project = Project::new();
    project.write("source/file", "");
    project.commit_source();
    project.shell(
        "cd source; git config user.name t; git config user.email t@localhost
        git switch -qc develop; git commit -q --allow-empty -m unfinished",
    );
    project.plan("", &[("a", "touch new", "")]);
    let told = project.call("run plan.toml").stdout;
    let land = told.lines().find_map(|line| line.strip_prefix("To merge it, run there: sameworld ")).unwrap();
    project.ok(&format!("-C source {land}"));
    assert_eq!(project.shell("cd source; git log --format=%s main; git ls-files"), "start\nfile\nnew");
}

#[test]
fn a_run_says_why_a_repository_with_no_commit_is_a_plain_folder() {
    let project = Project::new();
    project.plan("", &[("a", "touch new", "")]);
    assert!(!project.call("run plan.toml").stdout.contains("plain folder"));
    project.shell("git init -q source");
    assert!(
        project.call("run plan.toml").stdout.contains("plain folder, since its repository has no commit")
    );
}

#[test]
fn a_run_warns_of_a_read_that_matched_no_file() {
    let project = Project::new();
    for file in ["src/app.py", "old", "data/rows"] {
        project.write(&format!("source/{file}"), "");
    }
    let reader = "after = ['a']\nreport = 'found.json'\nread = ['scr/**', 'src', 'old', 'made/*', 'data/**']";
    let nodes = [
        ("a", "rm old; mkdir made; touch made/it", ""),
        ("b", r#"echo '{"findings":[]}' > found.json"#, reader),
    ];
    project.plan("link = ['data']", &nodes);
    let told = project.call("run plan.toml").stderr;
    assert_eq!(
        told.trim(),
        "warning: `read` of b has scr/**, which matches no file, so it also reads src/**"
    );
}

#[test]
fn blame_takes_a_path_from_the_current_folder() {
    let project = Project::new();
    project.write("source/src/app.py", "");
    project.commit_source();
    project.plan("", &[("a", "echo 1 > src/app.py; touch app.py", "")]);
    project.ok("-C source run ../plan.toml");
    let blamed = |folder: &str, name: &str| {
        project.ok(&format!("-C {folder} blame {name} --world run-1"))["resource"].clone()
    };
    assert_eq!(blamed("source/src", "app.py"), "file:src/app.py");
    assert_eq!(blamed("source/src", "src/app.py"), "file:src/app.py");
    assert_eq!(blamed("source/src", "file:app.py"), "file:app.py");
    assert_eq!(blamed("source", "app.py"), "file:app.py");
}
