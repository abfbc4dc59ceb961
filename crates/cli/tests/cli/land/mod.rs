//! `land`: merges that git finds clean, and the queue.

mod atomic;
mod checkouts;
mod contracts;
mod flaws;

use serde_json::Value;

use crate::races::in_parallel;
use crate::support::{OBSERVE, Project, codes, findings, items};

const COMMIT: &str = r#"commit() { git add -A; git commit -qm "$1"; }"#;

/// A repository at the top of the project, with `main` checked out.
pub fn repository(files: &[(&str, &str)]) -> Project {
    let project = Project::new();
    project.write(".gitconfig", "[user]\nname = t\nemail = t@localhost\n");
    project.write(".gitignore", ".gitconfig\nignored*\n");
    files.iter().for_each(|(path, text)| project.write(path, text));
    git(&project, "git init -qb main; commit start");
    project
}

#[track_caller]
pub fn git(project: &Project, script: &str) -> String {
    project.shell(&format!("{COMMIT}\n{script}"))
}

/// Commits `files` on a new branch from `main`, and returns the commit.
pub fn branch(project: &Project, name: &str, files: &[(&str, &str)]) -> String {
    git(project, &format!("git switch -qc {name} main"));
    files.iter().for_each(|(path, text)| project.write(path, text));
    git(project, &format!("commit {name}; git rev-parse HEAD; git switch -q main"))
}

fn state(project: &Project) -> String {
    git(project, "git for-each-ref; git status --porcelain; git diff HEAD")
}

#[track_caller]
fn refused(project: &Project, line: &str, code: &str) -> Value {
    let before = state(project);
    let verdict = project.expect(1, line);
    assert!(codes(&verdict).iter().all(|found| *found == code) && verdict["landed"] == false, "{verdict}");
    assert_eq!(state(project), before);
    verdict
}

fn layer<'a>(verdict: &'a Value, name: &str) -> &'a Value {
    items(&verdict["layers"]).find(|layer| layer["layer"] == name).unwrap()
}

/// B's feature lands while A works on the older tree. Returns B's commit.
fn feature_lands(project: &Project) -> String {
    let feature = "def feature(order):\n    total = sum(line.price for line in order)\n    return round(total * 1.2, 2)\n";
    let test = "from feature import feature\n\ndef test_feature():\n    assert feature([]) == 0\n";
    let commit = branch(project, "b", &[("feature.py", feature), ("test_feature.py", test)]);
    project.ok("land b");
    commit
}

#[test]
fn g1_a_squash_onto_a_newer_base_is_refused_and_the_corrected_commit_lands() {
    let project = repository(&[("base.txt", "base\n")]);
    branch(&project, "a", &[("mine.txt", "the work of a\n")]);
    let undone = feature_lands(&project);
    git(
        &project,
        "git branch honest a; git switch -q a; git reset -q --soft main; git commit -qm squash; git switch -q main",
    );
    project.ok("land honest --dry-run");
    let verdict = refused(&project, "land a", "SILENT_REVERT");
    let message = findings(&verdict)[0]["message"].as_str().unwrap();
    assert!(message.contains(&undone) && message.contains("feature.py"), "{message}");

    git(
        &project,
        &format!(
            "git switch -qc declared a; git commit -q --amend -m squash -m 'Reverts: {undone}'; git switch -q main"
        ),
    );
    project.ok("land declared --dry-run");
    project.ok(&format!("land {}", verdict["corrected"]));
    assert_eq!(project.shell("ls"), "base.txt\nfeature.py\nmine.txt\ntest_feature.py");
}

#[test]
fn g2_a_commit_from_an_old_index_is_refused() {
    let project = repository(&[("base.txt", "base\n")]);
    git(&project, "cp .git/index .git/old");
    feature_lands(&project);
    git(&project, "cp .git/index .git/fresh");
    for index in ["old", "fresh"] {
        git(
            &project,
            &format!(
                "export GIT_INDEX_FILE=.git/{index}; echo mine >mine.txt; git add mine.txt; rm mine.txt\n\
                                git branch {index} $(git commit-tree -p main -m mine $(git write-tree))"
            ),
        );
    }
    refused(&project, "land old", "SILENT_REVERT");
    project.ok("land fresh");
}

#[test]
fn the_targets_checks_run_on_the_merged_tree_and_no_branch_can_drop_them() {
    let policy = "[checks.apart]\nrun = ['sh', '-c', 'test -e ignored-tool && ! ls a b']\nlink = ['ignored-tool']\n\
                  [checks.advice]\nrun = ['false']\nrequired = false\n";
    let project = repository(&[("sameworld.toml", policy), ("ignored-tool", "")]);
    branch(&project, "a", &[("a", "")]);
    branch(&project, "b", &[("b", ""), ("sameworld.toml", "")]);
    let evidence = layer(&project.ok("land a"), "evidence").clone();
    assert_eq!([&evidence["status"], &evidence["notes"][0]["subject"]], ["verified", "check:advice"]);
    project.refused("land b", "repair", &["PROTECTED_PATH", "CHECK_FAILED"]);
}

#[test]
fn a_role_limits_what_its_agent_lands() {
    let project = repository(&[("sameworld.toml", "[roles.tester]\nwrite = ['tests']")]);
    branch(&project, "a", &[("code", "")]);
    refused(&project, "land a --agent tester", "SCOPE_VIOLATION");
    project.ok("land a --agent coder");
    assert_eq!(project.ok("blame file:code")["changes"][0]["by"], "coder");
}

#[test]
fn a_checked_out_target_is_updated_only_when_that_loses_nothing() {
    let project = repository(&[("one", "1\n"), ("two", "2\n")]);
    branch(&project, "edits", &[("one", "landed\n")]);
    branch(&project, "adds", &[("new", "landed\n")]);
    git(
        &project,
        "git switch -qc forces; echo landed >ignored-file; git add -f ignored-file; commit forces; git switch -q main",
    );
    for (name, file) in [("edits", "one"), ("adds", "new"), ("forces", "ignored-file")] {
        project.write(file, "mine\n");
        refused(&project, &format!("land {name}"), "FOREIGN_WORK");
        assert_eq!(project.read(file), "mine\n");
    }
    git(&project, "git checkout -q one; echo mine >two");
    project.ok("land edits");
    assert_eq!(project.shell("cat one two"), "landed\nmine");
}

#[test]
fn a_target_that_moves_during_the_checks_is_merged_again() {
    let sneak = "git -C $HOME update-ref refs/heads/target sneaky; echo ran >>$HOME/ignored-runs";
    let project = repository(&[("sameworld.toml", &format!("[checks.slow]\nrun = ['sh', '-c', '{sneak}']"))]);
    branch(&project, "sneaky", &[("sneaky", "")]);
    branch(&project, "a", &[("a", "")]);
    git(&project, "git branch target");
    project.ok("land a --into target");
    assert_eq!(
        git(&project, "git ls-tree --name-only target a sneaky; cat ignored-runs"),
        "a\nsneaky\nran\nran"
    );
}

#[test]
fn of_eight_landings_at_once_each_lands_or_is_refused_and_none_is_lost() {
    let project = repository(&[("shared", "base\n")]);
    for n in 0..8 {
        let file = if n < 6 { format!("file-{n}") } else { "shared".to_owned() };
        branch(&project, &format!("b{n}"), &[(&file, &format!("work of {n}\n"))]);
    }
    let exits = in_parallel(8, |n| project.call(&format!("land b{n} --agent a{n}")).exit);
    assert_eq!((&exits[..6], exits[6] + exits[7]), (&[0; 6][..], 1), "{exits:?}");
    for (n, exit) in exits.iter().enumerate() {
        assert_eq!(
            git(&project, &format!("git merge-base --is-ancestor b{n} main && echo 0 || echo 1")),
            exit.to_string()
        );
    }
    assert_eq!(git(&project, "git status --porcelain; ls file-* | wc -l"), "6");
    project.ok("log verify");
}

#[test]
fn a_dry_run_leaves_nothing_behind_and_a_second_landing_is_none() {
    let project = repository(&[]);
    branch(&project, "a", &[("a", "")]);
    let before = state(&project);
    assert_eq!(project.ok("land a --into HEAD --dry-run")["landed"], false);
    assert!(state(&project) == before && !project.path(".git/sameworld").exists());
    assert_eq!([&project.ok("land a")["landed"], &project.ok("land a")["landed"]], [true, false]);
}

#[test]
fn odd_repositories_get_a_right_result_or_a_clear_message() {
    let project = repository(&[("shared", "base\n"), ("sameworld.toml", OBSERVE)]);
    branch(&project, "left", &[("shared", "left\n")]);
    branch(&project, "right", &[("shared", "right\n")]);
    git(
        &project,
        r#"git switch -qc odd; printf '\000\377' >binary.py; head -c 2000000 /dev/zero | tr '\0' '#' >huge.py
        if [ "$(uname)" = Linux ]; then echo 'def f(): pass' >"$(printf 'caf\351.py')"; fi
        git add -A; git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),module
        git commit -qm "$(printf 'caf\351')" 2>/dev/null; git switch -q main"#,
    );
    project.ok("land left");
    refused(&project, "land right", "MERGE_CONFLICT");
    let contracts = layer(&project.ok("land odd"), "contracts").clone();
    assert_eq!(
        (contracts["status"].as_str(), items(&contracts["notes"]).count()),
        (Some("not_established"), 2)
    );

    git(
        &project,
        "git init -q ignored-empty; git clone -q --depth 1 --no-single-branch file://$PWD ignored-shallow",
    );
    for (line, cause) in [
        ("land nowhere", "no commit"),
        ("land left --into nowhere", "no local branch"),
        ("-C ignored-empty land main", "no commit"),
        ("-C ignored-shallow land origin/right", "shallow"),
    ] {
        assert!(project.expect(2, line)["error"].to_string().contains(cause), "{line}");
    }
}

#[test]
fn checks_that_the_target_lacks_run_if_they_were_only_never_committed_at_its_top() {
    let policy = "[checks.t]\nrun = ['test', '!', '-e', 'bad']\n";
    for (folder, script) in
        [(".", "echo sameworld.toml >>.git/info/exclude"), (".", ""), ("app", "commit policy")]
    {
        let project = repository(&[]);
        branch(&project, "bad", &[("bad", "")]);
        branch(&project, "good", &[("good", "")]);
        project.ok("land bad --dry-run");
        project.write(&format!("{folder}/sameworld.toml"), policy);
        git(&project, script);
        refused(&project, &format!("-C {folder} land bad"), "CHECK_FAILED");
        assert_eq!(layer(&project.ok(&format!("-C {folder} land good")), "evidence")["status"], "verified");
    }
}

#[test]
fn a_clone_that_is_too_shallow_to_show_lost_work_lands_only_what_adds() {
    let project = repository(&[("f", "one\n")]);
    git(&project, "echo two >>f; commit more; git clone -q --depth 1 file://$PWD ignored-clone; cd ignored-clone
        git switch -qc adds; echo new >new; commit adds; git switch -qc edits main; echo other >f; commit edits; git switch -q main");
    project.ok("-C ignored-clone land adds --dry-run");
    assert!(
        project.expect(2, "-C ignored-clone land edits")["error"]
            .to_string()
            .contains("git fetch --unshallow")
    );
    git(&project, "git -C ignored-clone fetch -q --unshallow");
    project.ok("-C ignored-clone land edits");
}
