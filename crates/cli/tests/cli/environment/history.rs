//! A check sees branches, tags and submodules.

use super::*;

#[test]
fn a_check_sees_tags_and_branches_and_cannot_move_them() {
    let test = "git describe | grep '^v1-1-'; git diff --name-only main... | grep -x new; git tag -d v1; git branch -D main";
    let project = repository("", test, ":");
    project.shell("cd source; git tag -am v1 v1; git branch snapshot/taken");
    branch(&project, "work", "touch new");
    expect(&project, 0, "sw land work");
    assert_eq!(project.shell("cd source; git tag; git log -1 --format=%s main"), "v1\nwork");
}

#[test]
fn a_check_that_asked_git_is_reused_only_with_the_same_history() {
    for (test, runs) in [("git log -1 --format=%s | grep -v wip", 3), (":", 1)] {
        let project = repository("", test, ":");
        let amend = "git commit -q --amend -m";
        expect(&project, 0, "sw check");
        expect(&project, 0, "sw check");
        expect(&project, 0, "git tag v1; sw check");
        expect(&project, i32::from(runs > 1), &format!("{amend} wip; sw check"));
        assert_eq!(lines(&project, "runs"), runs, "{test}");
    }
}

#[test]
fn a_submodule_has_the_files_of_the_commit_that_the_tree_names() {
    let project = repository("", "test ! -e part/left; touch part/left; grep good part/code", ":");
    project.shell(
        "git init -qb main part; cd part; echo good >code; git add -A; git commit -qm good; cd ../source
        git -c protocol.file.allow=always submodule add -q ../part; git commit -qm part",
    );
    expect(&project, 0, "sw check");
    branch(&project, "fresh", "touch new");
    expect(&project, 0, "cd ../fresh; sw check");
    expect(&project, 1, "cd part; echo bad >code; git commit -qam bad; cd ..; sw check");

    branch(&project, "lacks", &format!("git update-index --cacheinfo 160000,{},part", "1".repeat(40)));
    let lacking = reply(&project, "sw land lacks --dry-run");
    assert!(lacking.exit == 2 && lacking.stdout.contains("the submodule part lacks"), "{}", lacking.stdout);
}
