//! The same detection behind `land`.

use super::{history, stage};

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
