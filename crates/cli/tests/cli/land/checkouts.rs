//! The working tree that has the target checked out, and what decides a merge.

use super::{branch, git, refused, repository};
use crate::hooks::has;
use crate::support::{Project, findings};

/// What git itself would check out of `HEAD`, beside what is there.
#[track_caller]
fn assert_as_git_checks_out(project: &Project) {
    let list = "find . -name .git -prune -o -name 'ignored*' -prune -o -name .gitconfig -o -printf '%p %y %m %l\\n' | grep -v '^\\. ' | sort";
    let fresh =
        git(project, &format!("git worktree add -q --detach ignored-fresh; cd ignored-fresh; {list}"));
    assert_eq!(git(project, list), fresh);
    git(
        project,
        "git diff-files --exit-code; git ls-files -s | grep -v ^160000 | cut -f2 | while read -r f; do [ -L \"$f\" ] || cmp \"$f\" \"ignored-fresh/$f\"; done",
    );
    assert_eq!(git(project, "git status --porcelain"), "");
}

#[test]
fn files_folders_links_modes_and_submodules_may_take_each_others_places() {
    let project = repository(&[
        ("to-folder", "1"),
        ("to-file/deep/a", "2"),
        ("to-link", "3"),
        ("mode", "4"),
        ("emptied/deep/b", "5"),
    ]);
    git(
        &project,
        "ln -s mode from-link; mkdir old-module; git add -A; git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),old-module
         git commit -q --amend -m start; git switch -qc work; git rm -rq to-folder to-file to-link emptied from-link old-module
         mkdir -p to-folder/deep from-link new-module; echo 1 >to-folder/deep/a; echo 2 >to-file; ln -s mode to-link; chmod +x mode
         echo 3 >from-link/c; git add -A; git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),new-module
         git commit -qm work; git switch -q main; mkdir -p to-file/empty",
    );
    let old = git(&project, "git rev-parse HEAD");
    project.ok("land work");
    assert_as_git_checks_out(&project);
    assert_eq!(git(&project, "git rev-parse ORIG_HEAD HEAD@{1}"), format!("{old}\n{old}"));
}

#[test]
fn nothing_that_is_in_the_way_is_lost() {
    for (script, named) in [
        ("echo mine >to-file/ignored-notes", "to-file/ignored-notes"),
        ("echo mine >folder", "folder"),
        ("mkdir ignored-real; ln -s ignored-real folder", "folder"),
        ("git update-index --assume-unchanged edited; echo mine >edited", "edited"),
        ("git update-index --skip-worktree edited; echo mine >edited", "edited"),
        ("echo mine >edited; git add edited; git show HEAD:edited >edited", "edited"),
        ("echo mine >to-file/a", "to-file/a"),
        ("echo mine >folder; git add folder; rm folder", "staged file folder"),
        ("git merge -q --no-ff --no-commit other 2>/dev/null", "not finished"),
        (
            "git commit -q --allow-empty -m more; GIT_SEQUENCE_EDITOR='echo break >' git rebase -qi HEAD 2>/dev/null",
            "rebased",
        ),
    ] {
        let project = repository(&[("to-file/a", "1\n"), ("edited", "1\n")]);
        branch(&project, "other", &[("other", "")]);
        git(
            &project,
            "git switch -qc work; git rm -rq to-file; mkdir folder; echo 2 | tee to-file edited >folder/new; commit work; git switch -q main",
        );
        git(&project, script);
        let mine = || git(&project, "grep -r mine . --exclude-dir=.git || true");
        let before = mine();
        has(
            findings(&refused(&project, "land work", "FOREIGN_WORK"))[0]["detail"].as_str().unwrap(),
            &[named],
        );
        assert_eq!(mine(), before, "{script}");
    }
}

#[test]
fn other_work_stays_as_it_is_staged_or_not() {
    let project = repository(&[("touched", "1\n"), ("same", "1\n"), ("staged", "1\n"), ("deleted", "1\n")]);
    branch(&project, "work", &[("touched", "2\n"), ("same", "2\n"), ("deleted", "2\n")]);
    git(
        &project,
        "touch -d yesterday touched; rm deleted; echo 2 | tee same >staged; git add same staged; echo 3 | tee same >staged",
    );
    project.ok("land work");
    assert_eq!(
        git(&project, "cat touched deleted same staged; git status --porcelain"),
        "2\n2\n3\n3\n M same\nMM staged"
    );
}

#[test]
fn files_are_written_under_the_attributes_that_land_with_them() {
    let project = repository(&[(".gitattributes", "*.md text\n"), ("tools/code", "tr a-zA-Z A-Za-z\n")]);
    git(
        &project,
        r"git config filter.code.clean 'sh tools/code'; git config filter.code.smudge 'sh tools/code'; git config filter.code.required true
        git switch -qc work; printf '*.dat filter=code\n*.bat eol=crlf\n' >>.gitattributes; echo plain >z.dat; printf 'run\r\n' >z.bat
        commit work; git switch -q main",
    );
    project.ok("land work");
    assert_eq!(
        [project.read("z.dat"), project.read("z.bat"), git(&project, "git show HEAD:z.dat")],
        ["plain\n", "run\r\n", "PLAIN"]
    );
}

#[test]
fn every_checkout_of_the_target_follows_under_any_of_its_names() {
    let project = repository(&[("f", "1\n")]);
    branch(&project, "work", &[("f", "2\n")]);
    git(
        &project,
        "git worktree add -qf ignored-second main; git symbolic-ref refs/heads/master refs/heads/main",
    );
    project.write("ignored-second/f", "mine\n");
    refused(&project, "land work --into master", "FOREIGN_WORK");
    git(&project, "git -C ignored-second checkout -q f");
    project.ok("land work --into master");
    assert_eq!(
        git(&project, "cat f ignored-second/f; git status -s; git -C ignored-second status -s"),
        "2\n2"
    );
}

#[test]
fn a_checkout_that_cannot_be_found_stops_the_landing_and_a_copy_never_writes_to_its_original() {
    let project = repository(&[("f", "1\n")]);
    branch(&project, "work", &[("f", "2\n")]);
    git(
        &project,
        "git switch -q --detach; git worktree add -q ignored-main main; mkdir ignored-copy; cp -a .git ignored-copy",
    );
    has(&project.expect(2, "-C ignored-copy land work")["error"].to_string(), &["cannot be found"]);
    git(&project, "mv ignored-main ignored-moved");
    has(&project.expect(2, "land work")["error"].to_string(), &["git worktree repair"]);
    assert_eq!(
        git(&project, "git show main:f; cat ignored-moved/f; git worktree repair ignored-moved 2>/dev/null"),
        "1\n1"
    );
    project.ok("land work");
    assert_eq!(project.read("ignored-moved/f"), "2\n");
}

#[test]
fn the_targets_attributes_decide_a_merge_from_any_folder() {
    let lines = "1\n2\n3\n4\n5\n6\n7\n";
    let project = repository(&[
        (".gitattributes", "lock merge=binary\ndriven merge=own\n"),
        ("docs/.gitattributes", "CHANGES merge=union\n"),
        ("tools/merge", "echo by the driver >\"$1\"\n"),
        ("docs/CHANGES", "start\n"),
        ("lock", lines),
        ("driven", lines),
    ]);
    branch(&project, "notes", &[("docs/CHANGES", "start\nnotes\n")]);
    branch(&project, "deps", &[("lock", &lines.replace('1', "one")), (".gitattributes", "")]);
    branch(&project, "driven", &[("driven", "theirs\n")]);
    git(
        &project,
        "git config merge.own.driver 'sh tools/merge %A'; echo main >>docs/CHANGES; sed -i s/7/seven/ lock driven; commit main
         git worktree add -q ignored-deps deps; echo '* merge=union' >.gitattributes",
    );
    for folder in [".", "docs", "ignored-deps"] {
        project.ok(&format!("-C {folder} land notes --dry-run"));
        refused(&project, &format!("-C {folder} land deps --dry-run"), "MERGE_CONFLICT");
    }
    project.ok("-C docs land driven");
    assert_eq!(project.read("driven"), "by the driver\n");
}

#[test]
fn a_folder_that_becomes_a_submodule_stays_and_a_submodule_follows_its_commit() {
    let project = repository(&[("vendor/lib/a", "1\n")]);
    git(
        &project,
        "git config --global protocol.file.allow always; git init -qb main ignored-lib; (cd ignored-lib; echo 1 >f; commit 1; echo 2 >f; commit 2)
         git worktree add -q ignored-work -b work; cd ignored-work; git rm -rq vendor; git submodule add -q $PROJECT/ignored-lib vendor
         git -C vendor checkout -q HEAD^; commit add",
    );
    let land = |script: &str| {
        git(&project, &format!("cd ignored-work; {script}"));
        let reply = project.call("land work");
        assert_eq!(reply.exit, 0, "{}{}", reply.stdout, reply.stderr);
        reply.stderr
    };
    land("");
    assert_eq!(git(&project, "git status --porcelain; git submodule update -q --init; cat vendor/f"), "1");
    assert_eq!(land("git -C vendor checkout -q main; commit known"), "");
    assert_eq!(git(&project, "git status --porcelain; cat vendor/f"), "2");
    let warning = land("(cd ../ignored-lib; echo 3 >f; commit 3); git -C vendor pull -q; commit unknown");
    git(&project, warning.split_once("run: ").unwrap().1);
    assert_eq!(git(&project, "git status --porcelain; cat vendor/f"), "3");
}

#[test]
fn a_branch_goes_before_a_tag_of_its_name() {
    let project = repository(&[]);
    branch(&project, "v2", &[("new", "")]);
    git(&project, "git tag v2");
    assert_eq!(project.ok("land v2")["landed"], true);
}

#[test]
#[ignore = "needs root"]
fn a_new_file_gets_the_group_of_a_shared_folder() {
    let project = repository(&[("team/a", "1\n")]);
    branch(&project, "work", &[("team/a", "2\n"), ("team/new/b", ""), ("own", "")]);
    git(&project, "chgrp 1234 team; chmod g+s team");
    project.ok("land work");
    assert_eq!(git(&project, "stat -c %g team/a team/new/b own"), "1234\n1234\n0");
}

#[test]
fn what_the_branchs_worktree_has_not_committed_is_named() {
    let project = repository(&[("a", "1\n")]);
    branch(&project, "work", &[("a", "2\n")]);
    git(&project, "git worktree add -q ignored-tree work");
    assert_eq!(project.call("land work --dry-run").stderr, "");
    project.write("ignored-tree/forgotten.py", "");
    has(&project.call("land work").stderr, &["no part of this landing: forgotten.py"]);
}
