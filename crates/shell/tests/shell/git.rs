use crate::notation::check;
use sameworld_shell::{Action, Git, analyze};

/// The debug form of the line's git commands, without punctuation and without the fields that are not set.
fn describe(line: &str, debug: impl Fn(&Git) -> String) -> String {
    let compact = |git: &Git| {
        let text = debug(git).replace("Word { text: ", "").replace(", kind: Literal, home: false }", "");
        let text =
            text.replace(", kind: Unknown, home: false }", "?").replace(": ", "=").replace("Some(", "");
        let is_set = |field: &&str| !["=false", "=None", "=[]"].iter().any(|unset| field.ends_with(unset));
        let text = text.replace(['"', ',', '{', '}', ')'], "").replace('(', " ");
        let mut fields: Vec<_> = text.split_whitespace().filter(is_set).collect();
        fields.dedup();
        fields.join(" ").replace("=true", "")
    };
    let steps = analyze(line).steps;
    let commands =
        steps.iter().filter_map(|step| if let Action::Git(git) = &step.action { Some(git) } else { None });
    commands.map(compact).collect::<Vec<_>>().join("; ")
}

#[test]
fn commands() {
    let table = r#"
        git restore .                                 ==> Restore paths=[.] worktree
        git restore --staged a                        ==> Restore paths=[a] staged
        git restore -SWs HEAD~ -- -a                  ==> Restore paths=[-a] staged worktree source=HEAD~
        git restore --pathspec-from-file=list         ==> Restore paths=[…?] worktree
        git checkout -- x; git checkout main -- x     ==> CheckoutPaths paths=[x]; CheckoutPaths source=main paths=[x]
        git checkout -f main                          ==> CheckoutAmbiguous first=main force
        git checkout HEAD a b                         ==> CheckoutAmbiguous first=HEAD rest=[a b]
        git checkout -qb new main; git checkout -     ==> Switch; Switch
        git checkout -f; git checkout --theirs a      ==> Switch discard; CheckoutPaths paths=[a]
        git switch --discard-changes x                ==> Switch discard
        git --no-pager -c a.b=c reset --har origin/x  ==> Reset mode=Hard target=origin/x
        git reset a; git reset -- a                   ==> Reset mode=Mixed target=a target_may_be_path; Reset mode=Mixed paths=[a]
        git reset HEAD~1 --soft                       ==> Reset mode=Soft target=HEAD~1
        git clean -ffdx -e keep src                   ==> Clean paths=[src] force=2 folders ignored_too excludes=[keep]
        git stash; git stash -ukm wip -- a            ==> Stash Push; Stash Push paths=[a] untracked
        git stash save -a my work                     ==> Stash Push untracked ignored
        git stash push --staged; git stash clear      ==> Stash Push staged; Stash Clear
        git stash pop --index stash@{1}               ==> Stash Pop entry=stash@1
        git stash branch b 2; git stash drop          ==> Stash Branch entry=2; Stash Drop
        git add -A; git add -un src                   ==> Add all; Add paths=[src] update dry_run
        git commit -anm one --message=two --amend     ==> Commit all amend messages=[one two]
        git commit -m -a -i a                         ==> Commit paths=[a] include messages=[-a]
        git commit -m "$(cat <<'E'⏎It's⏎⏎done⏎E⏎)"    ==> Commit messages=[It's\n\ndone]
        git commit -F - <<E⏎text⏎E                    ==> Commit messages=[text\n]
        git rm -rf --cached a                         ==> Remove paths=[a] cached force
        git mv -f a b                                 ==> Move sources=[a] destination=b force
        git pull --rebase --autostash origin          ==> Integrate kind=Pull phase=Start autostash
        git merge --abort                             ==> Integrate kind=Merge phase=Abort
        git revert -m 1 abc                           ==> Integrate kind=Revert phase=Start
        git worktree remove --force ../w              ==> WorktreeRemove path=../w force
        git submodule -q update --init -f -j 2 a      ==> SubmoduleDiscard paths=[a]
        git submodule deinit --force --all            ==> SubmoduleDiscard removes recursive
        git submodule foreach --recursive make        ==> SubmoduleForeach line=make recursive
        git apply -R p.diff                           ==> Apply
        git checkout-index -af                        ==> CheckoutIndex all force
        git read-tree -u --reset HEAD                 ==> ReadTree update reset
        git push -u origin x                          ==> Bookkeeping subcommand=push
        git stash list; git stash --help; git apply --check p ==>
    "#;
    check(table, |line| describe(line, |git| format!("{:?}", git.command)));
}

#[test]
fn overrides() {
    let table = r#"
        GIT_INDEX_FILE=i git add a; git add a             ==> GitOverrides index_file=i; GitOverrides
        export GIT_INDEX_FILE=$(mktemp); git commit       ==> GitOverrides index_file=$GIT_INDEX_FILE?
        export GIT_DIR=d; unset GIT_DIR; git commit       ==> GitOverrides
        env GIT_DIR=d sh -c 'git --work-tree=w add .'     ==> GitOverrides git_dir=d work_tree=w
    "#;
    check(table, |line| describe(line, |git| format!("{:?}", git.overrides)));
}
