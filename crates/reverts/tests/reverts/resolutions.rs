//! Work that is lost while a conflict is resolved.

use sameworld_reverts::Cause;

use crate::support::{CLEAN, Landing};

/// Both sides change step 2. `theirs` also adds a check to step 6, and more in another file.
const SIDES: &str = "
    check() { edit 's/^    return order.part(6)$/    verify_stock(order)\\n    reserve(order.items)\\n&/' shop.py; }
    git checkout -qb work; edit 's/part(2)/part(30)/' shop.py; save own
    git checkout -q main; edit 's/part(2)/part(20)/' shop.py; check; seq -f 'size_%g = 0' 20 >sizes.py; save theirs
    git checkout -q work";
const CHECK_IS_BACK: &str = "edit 's/part(20)/part(30)/' shop.py";

fn merged(resolve: &str) -> Landing {
    Landing::after(&format!("{SIDES}; ! git merge -q main; {resolve}; save merge"))
}

/// Takes our side of the conflict, keeps the rest, and then edits it.
fn by_hand(edit: &str) -> Landing {
    merged(&format!("edit '/^<<<<<<</d; /^=======/,/^>>>>>>>/d' shop.py; {edit}"))
}

#[test]
fn taking_our_file_drops_what_had_merged_cleanly() {
    for style in ["merge", "diff3", "zdiff3"] {
        let landing = merged("git checkout --ours shop.py");
        landing.shell(&format!("git config merge.conflictStyle {style}"));
        assert_eq!(landing.reverts(), ["merge stale_base theirs"]);
        assert_eq!(landing.review().reverts[0].undone[0].places, ["shop.py:17"]);
        landing.assert_corrected_to(CHECK_IS_BACK);
    }
}

#[test]
fn so_does_a_merge_by_hand_and_one_made_from_the_targets_side() {
    let landing = by_hand("edit 's/part(30)/part(50)/; /verify_stock/d; /reserve/d' shop.py");
    assert_eq!(landing.reverts(), ["merge stale_base theirs"]);
    landing.assert_corrected_to("edit 's/part(20)/part(50)/' shop.py");

    let landing = Landing::after(&format!(
        "{SIDES}; git checkout -qB work main; ! git merge -q own; git checkout --theirs shop.py; save merge"
    ));
    assert_eq!(landing.reverts(), ["merge stale_base theirs"]);
}

#[test]
fn a_deletion_or_an_edit_of_the_target_may_be_dropped_too() {
    for change in ["/part(7)/d", "s/part(7)/piece(7)/"] {
        let landing = Landing::after(&format!(
            "{SIDES}; git checkout -q main; edit '{change}' shop.py; save later; git checkout -q work
             ! git merge -q main; git checkout --ours shop.py; check; save merge"
        ));
        assert_eq!(landing.reverts(), ["merge stale_base later"], "{change}");
        landing.assert_corrected_to(CHECK_IS_BACK);
    }
}

#[test]
fn honest_resolutions_pass() {
    for strategy in ["ours", "theirs"] {
        assert_eq!(
            Landing::after(&format!("{SIDES}; git merge -q --no-edit -X {strategy} main")).reverts(),
            CLEAN
        );
    }
    assert_eq!(merged("git checkout --theirs shop.py").reverts(), CLEAN);
    for edit in [
        "true",
        "edit 's/verify_stock(order)/verify_stock( order )/; s/reserve(order.items)/reserve(\\n order.items)/' shop.py",
        "edit 's/order/purchase/g' shop.py",
        "grep -e verify_stock -e reserve shop.py >checks.py; edit '/verify_stock/d; /reserve/d' shop.py",
    ] {
        assert_eq!(by_hand(edit).reverts(), CLEAN, "{edit}");
    }
}

#[test]
fn the_lines_may_be_restored_declared_or_removed_from_the_target_too() {
    let declare = "save declared \"Reverts: $(git rev-parse theirs)\"";
    let removed = "git checkout -q main; edit '/verify_stock/d; /reserve/d' shop.py; save removed";
    for later in [
        "edit 's/^    return order.part(6)$/    verify_stock(order)\\n    reserve(order.items)\\n&/' shop.py; save back",
        declare,
        removed,
    ] {
        let landing = merged("git checkout --ours shop.py");
        landing.shell(later);
        assert_eq!(landing.reverts(), CLEAN, "{later}");
    }
}

#[test]
fn the_loss_is_followed_through_later_merges_and_renames() {
    let landing = merged("git checkout --ours shop.py");
    landing.shell("git checkout -q main; git mv shop.py store.py; save renamed");
    assert_eq!(landing.reverts(), ["merge stale_base theirs"]);
    landing.shell("git checkout -q work; git merge -q --no-edit main; own_work; save more");
    assert_eq!(landing.reverts(), ["merge stale_base theirs"]);
    landing.assert_corrected_to("edit 's/part(20)/part(30)/' store.py; own_work");

    let landing = Landing::after(&format!(
        "{SIDES}; git mv shop.py store.py; save renamed; ! git merge -q main; git checkout --ours store.py; save merge"
    ));
    assert_eq!(landing.reverts(), ["merge stale_base theirs"]);
}

#[test]
fn a_rebase_a_pick_and_a_squashed_merge_are_redone_from_the_reflog() {
    let resolve = "git checkout --theirs shop.py; git add -A; export GIT_EDITOR=true";
    for script in [
        format!("! git rebase -q main; {resolve}; git rebase --continue"),
        format!("git checkout -qB work main; ! git cherry-pick own; {resolve}; git cherry-pick --continue"),
        "! git merge -q main; git checkout --ours shop.py; save merge; git reset -q --soft main; git commit -qm Squash".to_owned(),
    ] {
        let landing = Landing::after(&format!("{SIDES}; {script}; git tag result"));
        assert_eq!(landing.reverts(), ["result stale_base theirs"], "{script}");
        assert!(matches!(landing.review().reverts[0].cause, Cause::Resolution { .. }));
        landing.assert_corrected_to(CHECK_IS_BACK);
    }
    assert_eq!(Landing::after(&format!("{SIDES}; git rebase -q -X theirs main")).reverts(), CLEAN);
}

#[test]
fn a_merge_of_an_unrelated_history_is_not_redone() {
    let landing = Landing::after(
        "feature; git checkout -q --orphan work; git rm -qrf .; echo 'x = 1' >vendored.py; save root
         git merge -q --no-edit --allow-unrelated-histories main",
    );
    assert_eq!(landing.reverts(), CLEAN);
}

/// The branch rewrites step 2. `theirs` is what the target does, there and elsewhere.
fn against(start: &str, own: &str, theirs: &str, resolve: &str) -> Vec<String> {
    let script = format!(
        "{start}; save old; git checkout -qb work; edit 's/order.part(2)/{own}/' shop.py; save own
         git checkout -q main; {theirs}; save theirs; git checkout -q work; ! git merge -q main; {resolve}; save merge"
    );
    Landing::after(&script).reverts()
}

#[test]
fn an_import_goes_with_the_side_of_the_conflict_that_uses_it() {
    let (import, ours) =
        ("{ echo 'import math'; cat shop.py; } >new; mv new shop.py", "git checkout --ours shop.py");
    let adds =
        |used_in| format!("{import}; edit 's/part(2)/part(20)/; s/part({used_in})/part(math.pi)/' shop.py");
    assert_eq!(against("true", "0", &adds(20), ours), CLEAN);
    assert_eq!(against("true", "0", &adds(7), ours), ["merge stale_base theirs"]);

    let both = format!(
        "{}; edit 's/^    return order.part(7)/    check(order)\\n    return math.tau/' shop.py",
        adds(20)
    );
    let landing = Landing::after(&format!(
        "git checkout -qb work; edit 's/part(2)/part(30)/' shop.py; save own; git checkout -q main; {both}; save theirs
         git checkout -q work; ! git merge -q main; {ours}; save merge"
    ));
    assert_eq!(landing.review().reverts[0].undone[0].places, ["shop.py:1", "shop.py:21"]);

    let removes = "edit '1d; s/part(2)/part(20)/' shop.py";
    assert_eq!(against(import, "math.pi", removes, ours), CLEAN);
    assert_eq!(against(import, "0", removes, ours), ["merge stale_base theirs"]);
}

#[test]
fn a_lock_file_may_be_made_anew_but_not_taken_as_it_was() {
    let script = "seq -f 'package_%g 1.0' 20 >deps.lock; save old; git checkout -qb work; edit '2s/1.0/3.0/' deps.lock; save own
                  git checkout -q main; edit '2s/1.0/2.0/; 9s/1.0/2.0/' deps.lock; save theirs; git checkout -q work
                  ! git merge -q main; git checkout --ours deps.lock";
    assert_eq!(Landing::after(&format!("{script}; save merge")).reverts(), ["merge stale_base theirs"]);
    let anew = Landing::after(&format!("{script}; edit '2s/3.0/3.1/' deps.lock; save merge"));
    assert_eq!(anew.reverts(), ["merge undeclared theirs"]);
}

#[test]
fn a_commit_that_only_added_in_the_same_spot_must_not_be_dropped_whole() {
    let theirs =
        "edit 's/part(2)/part(20)/' shop.py; save first; printf 'def tax(sum):\\n    yield VAT\\n' >>shop.py";
    let script = format!(
        "git checkout -qb work; printf 'class Tip:\\n    pass\\n' >>shop.py; edit 's/part(2)/part(30)/' shop.py; save own
         git checkout -q main; {theirs}; save theirs; git checkout -q work; ! git merge -q main"
    );
    let resolved = |how: &str| Landing::after(&format!("{script}; {how}; save merge")).reverts();
    assert_eq!(resolved("git checkout --ours shop.py"), ["merge stale_base theirs"]);
    assert_eq!(resolved("edit '/^[<=>]/d; /part(20)/d' shop.py"), CLEAN);
}

#[test]
fn a_merge_that_takes_nothing_has_no_excuse() {
    let landing = Landing::after(
        "git checkout -qb work; edit 's/part(2)/part(30)/' shop.py; save own; git checkout -q main; feature
         git checkout -q work; git merge -q --no-edit -s ours main",
    );
    assert_eq!(landing.review().reverts[0].undone[0].places, ["shop.py:25", "test_discount.py"]);
}
