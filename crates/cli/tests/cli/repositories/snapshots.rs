//! What `check` takes of a working tree, and what it leaves behind.

use crate::hooks::has;
use crate::land::{git, repository};
use crate::support::{Project, items};

fn kilobytes(project: &Project, folder: &str) -> u64 {
    project.shell(&format!("du -sk {folder} | cut -f1")).parse().unwrap()
}

#[test]
fn a_file_that_git_was_told_to_pass_over_is_checked_as_it_is() {
    for flags in [
        "--assume-unchanged conf",
        "--skip-worktree conf",
        "--assume-unchanged conf; git update-index --skip-worktree conf",
    ] {
        let project = repository(&[
            ("sameworld.toml", "[checks.t]\nrun = ['grep', '-q', 'good', 'conf']"),
            ("conf", "good\n"),
        ]);
        let marks = git(&project, &format!("git update-index {flags}; git ls-files -v"));
        project.ok("check");
        assert_eq!(git(&project, "echo bad >conf; git status --porcelain"), "");
        project.refused("check", "repair", &["CHECK_FAILED"]);
        assert_eq!(git(&project, "git ls-files -v"), marks);
    }
}

#[test]
fn checks_leave_no_object_in_the_repository_and_one_copy_of_a_large_file() {
    let policy =
        "[checks.t]\nrun = ['test', '-s', 'dev.db']\n[checks.lint]\nrun = ['true']\ninputs = ['src']";
    let project = repository(&[("sameworld.toml", policy), ("src/app", "")]);
    let objects = || git(&project, "find .git/objects -type f | sort");
    let before = objects();
    git(&project, "head -c 2000000 /dev/urandom >dev.db; echo uncommitted >src/app");
    for round in 0..4 {
        git(&project, "echo more >>dev.db");
        assert_eq!(items(&project.ok("check")["receipts"]).any(|used| used["reused"] == true), round > 0);
    }
    assert_eq!(objects(), before);
    assert!((2000..3000).contains(&kilobytes(&project, ".git/sameworld-snapshots-*")));
    assert_eq!(project.shell("stat -c %a .git/sameworld-snapshots-*"), "700");
}

#[test]
fn earlier_snapshots_go_by_age_and_size_and_a_report_about_one_is_then_set_aside() {
    let project = repository(&[("sameworld.toml", "[checks.t]\nrun = ['true']"), ("src/app", "")]);
    project.write("ignored-report", r#"{"findings": [{"place": "src/app:1", "claim": "wrong"}]}"#);
    git(&project, "echo uncommitted >src/app");
    let tree = &project.ok("check")["tree"];
    project.ok(&format!("evidence add ignored-report --snapshot {tree} --inputs src"));
    let findings_after = |age: &str| {
        git(&project, &format!("touch -d '{age} ago' .git/sameworld-snapshots-*/??/*; echo {age} >other"));
        project.ok("check");
        items(&project.call("--json arbitrate").json()["findings"]).count()
    };
    assert_eq!([findings_after("13 days"), findings_after("15 days")], [1, 0]);

    git(
        &project,
        "cd .git/sameworld-snapshots-*; mkdir -p 00; for n in $(seq 50); do head -c 1000000 /dev/zero >00/$n; done",
    );
    findings_after("1 hour");
    assert!((30_000..34_000).contains(&kilobytes(&project, ".git/sameworld-snapshots-*")));
}

#[test]
fn an_object_that_a_power_cut_left_empty_is_written_again() {
    let project = repository(&[("sameworld.toml", "[checks.t]\nrun = ['grep', '-q', 'good', 'conf']")]);
    project.write("conf", "good\n");
    project.ok("check");
    git(&project, "chmod -R u+w .git/sameworld-snapshots-*; truncate -s 0 .git/sameworld-snapshots-*/??/*");
    project.ok("check --fresh");
}

#[test]
fn the_users_git_can_show_a_request_for_approval_and_a_named_snapshot() {
    let project = repository(&[
        ("sameworld.toml", "[checks.t]\nrun = ['true']\nprotect = ['test']"),
        ("test", "strict\n"),
    ]);
    git(&project, "echo loose >test; echo small >notes; head -c 2000000 /dev/urandom >dev.db");
    project.expect(3, "check");
    let listing = project.call("approve --list").stdout;
    let command = listing.lines().find(|line| line.contains("git diff")).unwrap();
    has(&git(&project, command), &["+loose", "+small"]);
    assert!(kilobytes(&project, ".git/objects") < 1000);

    let tree = project.ok("evidence snapshot")["tree"].as_str().unwrap().to_owned();
    assert_eq!(git(&project, &format!("git cat-file -s {tree}:dev.db")), "2000000");
}

#[test]
fn nothing_that_lands_depends_on_a_snapshot() {
    let project = repository(&[("sameworld.toml", "[checks.t]\nrun = ['true']"), ("f", "1\n2\n3\n4\n5\n")]);
    git(
        &project,
        "git switch -qc work; sed -i s/1/one/ f; commit work; git switch -q main; sed -i s/5/five/ f; commit main",
    );
    // The very tree that the merge will give.
    git(&project, "sed -i s/1/one/ f");
    project.ok("check");
    git(&project, "git checkout -q f");
    project.ok("land work");
    git(&project, "rm -rf .git/sameworld-snapshots-*; git fsck --no-dangling");
}

#[test]
fn a_checkout_is_closed_to_other_users() {
    let look = r#"cd ..; stat -c %a . .. >"$HOME/ignored-modes""#;
    let project = repository(&[("sameworld.toml", &format!("[checks.t]\nrun = ['sh', '-c', '{look}']"))]);
    project.shell(&format!("umask 022; '{}' check", crate::support::PROGRAM));
    assert_eq!(project.read("ignored-modes"), "700\n700\n");
}

#[test]
#[ignore = "needs git-lfs"]
fn checks_leave_no_file_with_git_lfs_either() {
    let project = repository(&[(
        "sameworld.toml",
        "[checks.t]\nrun = ['sh', '-c', 'grep -q kept old.bin && grep -q fresh new.bin']",
    )]);
    git(&project, "git lfs install --local; git lfs track '*.bin'; echo kept >old.bin; commit lfs");
    let stored = || git(&project, "find .git -path '*/lfs/objects/*' -type f");
    let before = stored();
    project.write("new.bin", "fresh\n");
    project.ok("check");
    assert_eq!(stored(), before);
}
