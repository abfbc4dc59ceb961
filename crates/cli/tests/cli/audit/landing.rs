//! The same detection behind `land`.

use serde_json::Value;

use super::{history, stage};
use crate::support::findings;

const LAND: &str = "land work --dry-run";

#[test]
fn a_message_that_names_no_commit_excuses_no_stale_base() {
    for message in ["Add a revert button", "Revert button for orders", "Add hours, and revert a typo"] {
        let project = history(&format!("feature; squash_onto_main start '{message}'"));
        project.refused(LAND, "repair", &["SILENT_REVERT"]);
        stage(&project, &format!("git reset -q --hard main; own_work; save honest '{message}'"));
        project.ok(LAND);
    }
}

#[test]
fn a_branch_that_reverts_something_of_its_own_is_still_stale() {
    let project = history(
        "feature; squash_onto_main start; echo 'print(1)' >debug.py; save debug
         rm debug.py; save tidy 'Revert the debugging'",
    );
    project.refused(LAND, "repair", &["SILENT_REVERT"]);
    stage(&project, "save declared 'Explain\n\nReverts: #7'");
    project.ok(LAND);
}

#[test]
fn the_corrected_commit_keeps_its_authors_and_is_the_same_on_a_retry() {
    let project = history(
        "feature; git config user.name Lander; git config user.email lander@shop
         export GIT_AUTHOR_DATE='1000000000 +0200' GIT_COMMITTER_DATE='1000000009 +0200'
         GIT_AUTHOR_NAME=Bo; squash_onto_main start
         GIT_AUTHOR_NAME=Cy; echo 'Call us.' >contact; save more 'Add a contact'",
    );
    let corrected = &project.expect(1, &format!("{LAND} --agent queue"))["corrected"];
    assert_eq!(
        project.shell(&format!("git log -1 --format='%an <%ae> %at, %cn <%ce> %ct%n%B' {corrected}")),
        "Bo <ada@localhost> 1000000000, Lander <lander@shop> 1000000009\n\
         Add the opening hours\n\nAdd a contact\n\nCo-authored-by: Cy <ada@localhost>"
    );
    assert_eq!(&project.expect(1, LAND)["corrected"], corrected);
}

/// The first command of the first finding's advice.
fn first_step(verdict: &Value) -> &str {
    findings(verdict)[0]["fix"].as_str().unwrap().split('`').nth(1).unwrap()
}

#[test]
fn lines_dropped_in_a_conflict_are_named_and_the_advice_lands_them() {
    let sides = "git checkout -qb work; edit 's/part(2)/part(30)/' shop.py; save own
                 git checkout -q main; seq -f 'size_%g = 0' 20 >sizes.py; feature; git checkout -q work";
    let project = history(&format!("{sides}; git merge -q --no-edit -X ours main"));
    project.ok(LAND);

    stage(&project, "git reset -q --hard own; ! git merge -q main; git checkout --ours shop.py; save merge");
    assert!(!project.read("shop.py").contains("def discount"));
    let verdict = project.expect(1, LAND);
    let finding = *findings(&verdict).iter().find(|it| it["code"] == "SILENT_REVERT").unwrap();
    for part in project.shell("git rev-parse merge feature; echo shop.py:25").lines() {
        assert!(finding["message"].as_str().unwrap().contains(part), "{finding}");
    }
    project.ok(finding["fix"].as_str().unwrap().split('`').nth(1).unwrap().trim_start_matches("sameworld "));
    let shop = project.shell("git merge-base --is-ancestor work main; git show main:shop.py");
    assert!(shop.contains("def discount") && shop.contains("part(30)"), "{shop}");
}

#[test]
fn the_first_advice_keeps_what_may_be_a_fix() {
    let project = history(
        "edit 's/part(2)/part(20)/' shop.py; save tweak; git checkout -qb work; take_out tweak; own_work; save fix 'Fix a crash'",
    );
    let verdict = project.expect(1, LAND);
    assert!(verdict["corrected"].is_null(), "{verdict}");
    stage(&project, first_step(&verdict));
    project.ok("land work");
    assert!(project.shell("git show main:shop.py").contains("part(2)"));
}
