//! Somebody who reworks the commit before has no stale base.

use sameworld_reverts::audit::audit;
use sameworld_reverts::{Cause, Kind};

use crate::support::Landing;

const FORGET: &str = "git reflog expire --expire=all --all";

/// Why `land` refuses, if it does.
fn refusal(landing: &Landing) -> Option<Cause> {
    landing.review().reverts.into_iter().find(|revert| revert.kind == Kind::StaleBase).map(|it| it.cause)
}

/// What `audit` makes of the last commit.
fn audited(script: &str) -> Option<Kind> {
    let landing = Landing::after(script);
    audit(landing.folder.path(), Some("HEAD^!"), &|_| ()).unwrap().findings.first().map(|it| it.kind)
}

#[test]
fn own_work_on_the_undone_lines_is_rework_and_elsewhere_it_is_not() {
    let script = |own: &str| format!("feature; take_out feature; {own}; save later");
    assert_eq!(audited(&script("edit 's/part(2)/part(2) - 1/' shop.py")), Some(Kind::Undeclared));
    assert_eq!(audited(&script("edit 's/part(5)/part(5) - 1/' shop.py")), Some(Kind::StaleBase));
}

#[test]
fn one_shared_line_does_not_excuse_the_loss_of_much_else() {
    let script = "feature; seq -f 'size_%g = 0' 40 >sizes.py; save sizes; git checkout -qb work start
                  edit 's/part(2)/part(2) - 1/' shop.py; git reset -q --soft main; save stale";
    assert_eq!(audited(script), Some(Kind::StaleBase));
}

#[test]
fn a_message_may_say_it_in_other_words() {
    let tweak = "edit 's/part(2)/part(20)/' shop.py; save tweak 'Raise the batch size (#9)'; take_out tweak; own_work";
    for (message, kind) in [
        ("Go back to the old batch size", Kind::Undeclared),
        ("Add hours\n\nIt also drops what #9 did.", Kind::Undeclared),
        ("Move the batch size\n\nA follow-up to #9.", Kind::Undeclared),
        ("Remove a typo", Kind::StaleBase),
        ("Document the batch size", Kind::StaleBase),
        ("Add hours\n\nA follow-up to #9.", Kind::StaleBase),
    ] {
        assert_eq!(audited(&format!("{tweak}; save later '{message}'")), Some(kind), "{message}");
    }
}

#[test]
fn the_reflog_tells_who_had_the_commit_in_their_files() {
    let tweak = "edit 's/part(2)/part(20)/' shop.py; save tweak 'Raise the limit'";
    let fix = |message: &str| {
        Landing::after(&format!(
            "{tweak}; git checkout -qb work; take_out tweak; own_work; save fix '{message}'"
        ))
    };
    let landing = fix("Fix the crash at 20");
    assert_eq!(refusal(&landing), None);
    landing.shell(FORGET);
    assert_eq!(refusal(&landing), Some(Cause::MaybeMeant));
    // An old index leaves the same reflog.
    assert_eq!(refusal(&fix("Add hours")), Some(Cause::MaybeMeant));
    let squashed = Landing::after(&format!("{tweak}; squash_onto_main start 'Fix the crash at 20'"));
    assert_eq!(refusal(&squashed), Some(Cause::OldTree));
}

#[test]
fn a_soft_reset_is_refused_even_where_the_content_looks_like_rework() {
    let rework = "edit 's/part(2)/part(2) - 1/' shop.py";
    let landing = Landing::after(&format!(
        "feature; git checkout -qb work start; {rework}; git reset -q --soft main; save stale"
    ));
    assert_eq!(refusal(&landing), Some(Cause::MaybeMeant));

    // The author's own branch has landed as a squash.
    let landing = Landing::after(&format!(
        "git checkout -qb work; feature; git checkout -q main; git merge -q --squash work; save landed
         git checkout -q work; git reset -q --hard main; take_out landed; {rework}; save later"
    ));
    assert_eq!(refusal(&landing), None);
}

#[test]
fn a_later_commit_of_a_branch_that_built_on_the_work_is_no_stale_base() {
    let start = "feature; git checkout -qb work; edit 's/part(5)/part(50)/' shop.py; save first";
    let landing = Landing::after(&format!("{start}; take_out feature; own_work; save second; {FORGET}"));
    assert_eq!(landing.reverts(), ["second undeclared feature"]);

    let old_tree = format!("{start}; git read-tree -u --reset start; own_work; save second");
    assert_eq!(Landing::after(&old_tree).reverts(), ["second stale_base feature"]);

    let split = "feature; git checkout -qb work start; own_work; git reset -q main; git commit -qm Hours README; save rest";
    let landing = Landing::after(split);
    assert_eq!(landing.reverts(), ["rest stale_base feature"]);
    landing.shell(FORGET);
    assert_eq!(landing.reverts(), ["rest stale_base feature"]);
}

#[test]
fn the_commits_of_a_run_are_never_flagged() {
    let node = "feature; squash_onto_main start 'Land tidy\n\nSameworld-Run: run-1 0123'";
    assert_eq!(audited(node), None);
    assert_eq!(refusal(&Landing::after(node)), None);
    let merge = "git checkout -q main; git merge -q --no-ff --no-edit work";
    assert_eq!(audited(&format!("{node}; {merge}")), None);
    assert_eq!(audited(&format!("feature; squash_onto_main start; {merge}")), Some(Kind::StaleBase));
}
