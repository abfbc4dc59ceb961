//! The review of a landing and its correction.

use sameworld_reverts::Gap;

use crate::support::{CLEAN, Landing};

const STOCK: &str = "printf 'apples = 3\\npears = 4\\n' >stock.py; save stock";

#[test]
fn a_squash_onto_a_newer_base_is_named_and_corrected() {
    let landing = Landing::after(&format!("feature; {STOCK}; squash_onto_main start"));
    assert_eq!(landing.reverts(), ["stale stale_base stock feature"]);
    let feature = &landing.review().reverts[0].undone[1];
    assert_eq!((feature.author.as_str(), feature.subject.as_str()), ("Ada", "Add discounts (#7)"));
    assert_eq!(feature.places, ["shop.py:5", "shop.py:25", "test_discount.py"]);

    let state = "git for-each-ref; git status --porcelain; git ls-files --stage";
    let before = landing.shell(state);
    landing.corrected();
    assert_eq!(landing.shell(state), before);
    landing.assert_corrected_to("own_work");
}

#[test]
fn the_same_work_merged_or_rebased_is_clean() {
    let landing = Landing::after("feature; git checkout -qb work start; own_work; save own");
    assert_eq!(landing.reverts(), CLEAN);
    landing.shell("git merge -q --no-edit main");
    assert_eq!(landing.reverts(), CLEAN);
    landing.shell("git reset -q --soft main; save squashed");
    assert_eq!(landing.reverts(), CLEAN);
    assert_eq!(landing.corrected(), Some(landing.merged_tree().into()));
}

#[test]
fn a_base_stays_stale_when_the_target_moves_on() {
    let landing = Landing::after(&format!(
        "feature; squash_onto_main start; echo 'Call us.' >contact; save more
         git checkout -q main; {STOCK}; git mv shop.py store.py; save renamed"
    ));
    assert_eq!(landing.reverts(), ["stale stale_base feature"]);
    landing.shell("git checkout -q work; git merge -q --no-edit main");
    assert_eq!(landing.reverts(), ["stale stale_base feature"]);
    landing.assert_corrected_to("own_work; echo 'Call us.' >contact");
}

#[test]
fn a_later_commit_may_restore_the_work_or_declare_the_revert() {
    let landing = Landing::after(&format!("feature; {STOCK}; squash_onto_main start; git cherry-pick stock"));
    assert_eq!(landing.reverts(), ["stale stale_base feature"]);
    landing.shell("git checkout feature -- shop.py; save code");
    assert_eq!(landing.review().reverts[0].undone[0].places, ["test_discount.py"]);
    landing.assert_corrected_to("own_work");
    landing.shell("git checkout -qf work; git checkout feature -- test_discount.py; save tests");
    assert_eq!(landing.reverts(), CLEAN);

    let landing = Landing::after(&format!("feature; {STOCK}; squash_onto_main start"));
    landing.shell("save first \"Explain\n\nReverts: $(git rev-parse --short stock)\"");
    assert_eq!(landing.reverts(), ["stale stale_base feature"]);
    landing.shell("save second \"Explain\n\nReverts: $(git rev-parse feature)\"");
    assert_eq!(landing.reverts(), CLEAN);
}

#[test]
fn a_merge_that_drops_the_targets_side_is_a_stale_base() {
    let branch = format!("feature; {STOCK}; git checkout -qb work start; own_work; save own");
    let landing = Landing::after(&format!("{branch}; git merge -q --no-edit -s ours main; git tag merge"));
    assert_eq!(landing.reverts(), ["merge stale_base stock feature"]);
    landing.assert_corrected_to("own_work");

    let landing = Landing::after(&format!(
        "{branch}; git merge -q --no-commit main; git checkout own -- shop.py; save merge"
    ));
    assert_eq!(landing.reverts(), ["merge stale_base feature"]);
    landing.assert_corrected_to("own_work");
}

#[test]
fn a_conflict_resolved_with_new_text_is_clean() {
    let landing = Landing::after(
        "edit 's/part(2)/part(20)/' shop.py; save twenty
         git checkout -qb work start; edit 's/part(2)/part(30)/' shop.py; own_work; save thirty
         git merge -q --no-edit -X ours main",
    );
    assert_eq!(landing.reverts(), CLEAN);
}

#[test]
fn a_branch_may_undo_its_own_commits() {
    let landing = Landing::after(&format!(
        "{STOCK}; git checkout -qb work; feature; take_out feature; own_work; save own"
    ));
    assert_eq!(landing.reverts(), CLEAN);
}

#[test]
fn an_older_revert_is_a_note_that_is_not_corrected() {
    let landing = Landing::after(&format!(
        "feature; {STOCK}; git checkout -qb work; take_out feature; save removal; own_work; save own"
    ));
    assert_eq!(landing.reverts(), ["removal undeclared feature"]);
    assert_eq!(landing.corrected(), Some(landing.merged_tree().into()));
}

#[test]
fn work_in_the_same_spot_is_found_but_cannot_be_corrected() {
    let landing = Landing::after(
        "feature; git checkout -qb work start
         printf 'def shipping(weight):\n    return 5 * weight\n' >>shop.py; git reset -q --soft main; save stale",
    );
    assert_eq!(landing.reverts(), ["stale stale_base feature"]);
    assert_eq!(landing.corrected(), None);
}

#[test]
fn a_shallow_history_with_nothing_to_compare_establishes_nothing() {
    let landing = Landing::after("feature; squash_onto_main start; git rev-parse main >.git/shallow");
    let review = landing.review();
    assert!(review.reverts.is_empty());
    assert!(review.not_established.unwrap().contains("shallow"));
    assert_eq!(review.obstacle, Some(Gap::ShallowClone));
    landing.shell("git rev-parse start >.git/shallow");
    assert_eq!(landing.reverts(), ["stale stale_base feature"]);
}

#[test]
fn a_shallow_history_is_an_obstacle_only_where_it_may_hide_lost_work() {
    let edits = "git checkout -qb work; edit 's/part(5)/part(50)/' shop.py; save own";
    for (work, cut, obstacle, is_established) in [
        ("squash_onto_main start", "feature", Some(Gap::ShallowClone), false),
        (edits, "stock", Some(Gap::ShallowClone), false),
        (edits, "feature", None, true),
        ("git checkout -qb work; own_work; save own", "stock", None, false),
    ] {
        let script = format!("feature; {STOCK}; {work}; git rev-parse {cut} >.git/shallow");
        let review = Landing::after(&script).review();
        assert_eq!(
            (review.obstacle, review.not_established.is_none()),
            (obstacle, is_established),
            "{script}"
        );
    }
}

#[test]
fn a_stale_base_is_followed_back_past_the_commits_that_are_read_at_first() {
    for later in [199, 200] {
        let landing =
            Landing::after(&format!("feature; many_commits {later} entries.py; squash_onto_main start"));
        let reverts = landing.review().reverts;
        let undone = &reverts[0].undone;
        assert_eq!(
            (reverts.len(), undone.len(), &*undone[later].subject),
            (1, later + 1, "Add discounts (#7)")
        );
    }
}

#[test]
fn a_merge_may_drop_the_oldest_of_many_commits_that_it_brings_in() {
    let merge = "feature; many_commits 210 entries.py; git checkout -qb work start; own_work; save own
                 git merge -q --no-commit main";
    let landing = Landing::after(&format!("{merge}; git checkout own -- shop.py; save merge"));
    assert_eq!(landing.reverts(), ["merge stale_base feature"]);
    assert_eq!(Landing::after(&format!("{merge}; save merge")).reverts(), CLEAN);
}

#[test]
fn a_stale_base_is_found_under_any_number_of_later_merges() {
    let landing = Landing::after(
        "feature; squash_onto_main start
         for n in $(seq 17); do
           git checkout -q main; echo $n >file$n; save later$n; git checkout -q work; git merge -q --no-edit main
         done",
    );
    assert_eq!(landing.reverts(), ["stale stale_base feature"]);
}

/// Both authors edit the file `data`, which `make` writes.
fn stale_edit_of(make: &str) -> String {
    format!(
        "{make} >data; save data; echo 'theirs = 1' >>data; save feature
         git checkout -qb work data; {{ echo 'mine = 1'; git show data:data; }} >data; git reset -q --soft main; save stale"
    )
}

#[test]
fn the_lines_of_a_large_file_are_compared_and_a_huge_one_is_not_established() {
    let landing = Landing::after(&stale_edit_of("seq -f %01000g 5000"));
    assert_eq!(landing.reverts(), ["stale stale_base feature"]);

    let landing = Landing::after(
        "own_work; save hours; git checkout -qb work; truncate -s 134217729 README; save huge",
    );
    let review = landing.review();
    assert!(review.not_established.unwrap().contains("over 128 MiB"));
    assert_eq!(review.obstacle, None);
}

#[test]
fn a_partial_clone_fetches_what_the_search_needs_or_is_an_obstacle() {
    let origin =
        Landing::after(&format!("{}; git config uploadpack.allowFilter true", stale_edit_of("seq 50")));
    let clone = |then: &str| {
        let landing = Landing { folder: tempfile::tempdir().unwrap() };
        let url = format!("file://{}", origin.folder.path().display());
        landing
            .shell(&format!("git clone -q --filter=blob:none -b main {url} .; git checkout -q work; {then}"));
        landing.review()
    };
    let review = clone("true");
    assert_eq!(
        (review.reverts[0].undone[0].places.clone(), review.obstacle),
        (vec!["data:51".to_owned()], None)
    );
    assert_eq!(clone("git remote set-url origin file://$PWD/gone").obstacle, Some(Gap::AbsentFile));
}

#[test]
fn a_stale_base_is_found_in_a_thousand_hunks_of_lines_that_repeat() {
    let rows = |extra: &str| {
        format!(
            "awk 'BEGIN {{ srand(1); for (n = 0; n < 10000; n++) {{ print \"row_\" int(rand() * 40); {extra} }} }}'"
        )
    };
    let (plain, marked) = (rows(""), rows("if (n % 10 == 0) print \"mark_\" n"));
    let start = format!("{plain} >data; save data; {marked} >data; save feature; git checkout -qb work");
    let landing = Landing::after(&format!("{start}; {plain} >data; echo mine >>data; save stale"));
    assert_eq!(landing.reverts(), ["stale stale_base feature"]);
    let landing = Landing::after(&format!("{start}; edit s/mark_/label_/ data; own_work; save renamed"));
    assert_eq!(landing.reverts(), CLEAN);
}

#[test]
fn commits_that_rewrite_one_line_or_cancel_each_other_hide_no_stale_base() {
    for later in [
        "for n in $(seq 12); do echo \"number = $n\" >version; save bump$n; done",
        "for n in 1 2 3; do echo \"trial = $n\" >trial; save trial$n; done; rm trial; save over",
    ] {
        let start = format!("echo 'number = 0' >version; save old; feature; {later}");
        let reverts = Landing::after(&format!("{start}; squash_onto_main old")).reverts();
        assert!(
            reverts[0].starts_with("stale stale_base") && reverts[0].ends_with(" feature"),
            "{reverts:?}"
        );
        let honest = "git checkout -qb work; echo 'number = 99' >version; own_work; save own";
        assert_eq!(Landing::after(&format!("{start}; {honest}")).reverts(), CLEAN);
    }
}
