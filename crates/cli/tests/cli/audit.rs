//! `audit`: silent reverts in real histories, and their harmless twins.

mod landing;

use serde_json::{Value, json};

use crate::support::{Project, column, items};

const STEPS: &str = include_str!("../../../reverts/tests/steps.sh");
const STOCK: &str = "printf 'apples = 3\\npears = 4\\n' >stock.py; save stock";
const STALE: [&str; 1] = ["stale stale_base feature"];
const CLEAN: [&str; 0] = [];

#[track_caller]
fn stage(project: &Project, script: &str) -> String {
    project.shell(&format!("{STEPS}{script}"))
}

#[track_caller]
fn history(script: &str) -> Project {
    let project = Project::new();
    stage(&project, &format!("start; {script}"));
    project
}

/// `commit kind undone...` for each finding, by the names of tags. It also checks the exit code.
#[track_caller]
fn findings(project: &Project, line: &str) -> Vec<String> {
    let reply = project.call(&format!("--json {line}"));
    let answer = reply.json();
    let is_stale = column(&answer["findings"], "kind").contains(&"stale_base");
    assert_eq!(reply.exit, i32::from(is_stale), "{}", reply.stderr);
    let tag = |commit: &Value| project.shell(&format!("git tag --points-at {commit}"));
    let line = |finding: &Value| {
        let undone: Vec<String> = items(&finding["undoes"]).map(tag).collect();
        format!("{} {} {}", tag(&finding["commit"]), finding["kind"].as_str().unwrap(), undone.join(" "))
    };
    items(&answer["findings"]).map(line).collect()
}

#[track_caller]
fn audit(script: &str) -> Vec<String> {
    findings(&history(script), "audit")
}

#[test]
fn a_soft_reset_onto_a_newer_base_is_reported_until_and_after_it_is_repaired() {
    let project = history(&format!("feature; {STOCK}; squash_onto_main start"));
    let hash = |tag: &str| project.shell(&format!("git rev-parse {tag}"));
    let finding =
        json!({"commit": hash("stale"), "kind": "stale_base", "undoes": [hash("stock"), hash("feature")]});
    assert_eq!(project.expect(1, "audit"), json!({"commits": 4, "findings": [finding]}));

    let reply = project.call("audit");
    assert_eq!(reply.stderr, "");
    for text in ["Add discounts (#7) (by Ada)", "shop.py:5", "still missing today", "4 commits: 1 stale base"]
    {
        assert!(reply.stdout.contains(text), "{}", reply.stdout);
    }
    stage(&project, reply.stdout.lines().find_map(|line| line.strip_prefix("  to restore: ")).unwrap());
    assert_eq!(project.shell("git diff --name-only main"), "README");
    for range in ["", "start..stale"] {
        let text = project.call(&format!("audit {range}")).stdout;
        assert!(
            text.contains("restored by") && !text.contains("missing") && !text.contains("to restore"),
            "{text}"
        );
    }
}

#[test]
fn a_commit_through_a_copied_index_is_a_stale_base() {
    let script = "cp .git/index .git/copy; echo 'from B' >b.txt; save theirs; echo 'from A' >a.txt";
    let commit = "git add a.txt; git commit -qm 'Add a'; git tag mine";
    assert_eq!(
        audit(&format!("{script}; export GIT_INDEX_FILE=.git/copy; {commit}")),
        ["mine stale_base theirs"]
    );
    assert_eq!(audit(&format!("{script}; {commit}")), CLEAN);
}

#[test]
fn commits_that_built_on_each_other_are_all_named() {
    let script = "feature; edit 's|// 10|// 5|' shop.py; save rate; git mv shop.py store.py; save renamed
                  edit 's/^    /\t/' store.py; save tabs; save nothing; squash_onto_main start";
    assert_eq!(audit(script), ["stale stale_base tabs renamed rate feature"]);
}

#[test]
fn similar_work_of_its_own_does_not_hide_a_stale_base() {
    let stale = |theirs: &str, mine: &str| {
        format!(
            "{theirs}; save feature; git checkout -qb work start; {mine}; git reset -q --soft main; save stale"
        )
    };
    let with_test = |name: &str, body: &str| {
        format!(
            "printf 'def {name}(total):\n    return {body}\n' >>shop.py
             printf 'import unittest\nimport shop\nclass Test(unittest.TestCase):\n  def test_{name}(self):
    self.assertTrue(shop.{name}(1))\nif __name__ == \"__main__\":\n  unittest.main()\n' >test_{name}.py"
        )
    };
    assert_eq!(audit(&stale(&with_test("tax", "total * VAT"), &with_test("tip", "round(total)"))), STALE);
    let licensed = |name: &str| {
        format!("seq -f '# Clause %g of the licence' 20 >{name}.py; seq -f '{name}_%g = 0' 3 >>{name}.py")
    };
    assert_eq!(audit(&stale(&licensed("tax"), &licensed("tip"))), STALE);
}

#[test]
fn a_revert_among_the_undone_commits_does_not_hide_the_older_ones() {
    let script = format!(
        "{STOCK}; feature; git revert --no-edit feature; git tag out; git cherry-pick -x feature; git tag again"
    );
    assert_eq!(
        audit(&format!("{script}; squash_onto_main start")),
        ["stale stale_base again out feature stock"]
    );
}

#[test]
fn a_move_in_two_commits_is_followed_back() {
    let script = "cp shop.py store.py; save copied; rm shop.py; save removed; squash_onto_main start";
    assert_eq!(audit(script), ["stale stale_base removed copied"]);
}

#[test]
fn a_stale_commit_that_also_renames_the_file_is_found() {
    let script =
        "feature; git checkout -qb work start; git mv shop.py store.py; git reset -q --soft main; save stale";
    assert_eq!(audit(script), STALE);
}

#[test]
fn an_older_revert_is_a_note_whatever_happened_to_the_file_since() {
    for between in [
        "edit '/part(7)/d' shop.py; save deletion",
        STOCK,
        "edit 's/part(5)/part(50)/' shop.py; save edit",
        "git mv shop.py store.py; save renamed",
    ] {
        let script = format!("feature; {between}; take_out feature; own_work; save later");
        assert_eq!(audit(&script), ["later undeclared feature"], "{between}");
    }
}

#[test]
fn a_revert_without_other_work_is_a_note() {
    assert_eq!(audit("feature; take_out feature; save later"), ["later undeclared feature"]);
}

#[test]
fn a_cleanup_that_leaves_some_files_of_the_commit_alone_is_a_note() {
    let script =
        "seq -f 'object %g' 99 >build.log; feature; rm build.log; echo build.log >.gitignore; save later";
    assert_eq!(audit(script), ["later undeclared feature"]);
}

#[test]
fn declared_reverts_pass() {
    assert_eq!(audit("feature; git revert --no-edit feature; git revert --no-edit HEAD"), CLEAN);
    for message in [
        "Add hours\n\nReverts: $(git rev-parse --short feature)",
        "Add hours\n\nReverts: #7",
        "Add hours\n\nThis reverts commit\n$(git rev-parse feature).",
        "Revert \\\"Add discounts\\\" and add hours",
        "Undo add discounts, and add hours",
        "Add hours\n\nThis is also a revert of #7.",
    ] {
        assert_eq!(audit(&format!("feature; squash_onto_main start \"{message}\"")), CLEAN, "{message}");
    }
}

#[test]
fn a_message_that_names_no_commit_excuses_a_plain_revert_but_no_stale_base() {
    for message in
        ["Add hours, and revert the discounts", "shop: roll back discounts", "shop revert discounts"]
    {
        assert_eq!(audit(&format!("feature; take_out feature; save later '{message}'")), CLEAN, "{message}");
        assert_eq!(audit(&format!("feature; squash_onto_main start '{message}'")), STALE, "{message}");
    }
}

#[test]
fn a_reverted_change_may_land_again_under_its_own_subject() {
    let script =
        "feature; git revert --no-edit feature; git tag out; git checkout feature -- .; own_work; save again";
    assert_eq!(audit(&format!("{script} 'Add discounts (#9)'")), CLEAN);
    assert_eq!(audit(script), ["again stale_base out"]);
}

#[test]
fn a_message_excuses_only_what_it_declares() {
    for message in [
        "Add an undo button",
        "Add a revert button",
        "Add a revert button for #7",
        "Describe what #7 left undocumented",
        "Add hours\n\n* Revert a typo",
        "Add hours\n\nReverts: 0123abcd",
        "Revert \"Other\"",
    ] {
        assert_eq!(audit(&format!("feature; squash_onto_main start '{message}'")), STALE, "{message}");
    }
    let script = format!("feature; {STOCK}; squash_onto_main start \"Revert $(git rev-parse stock)\"");
    assert_eq!(audit(&script), STALE);
}

#[test]
fn a_merge_is_one_change_with_the_messages_of_its_branch() {
    let merge = "git checkout -q main; git merge -q --no-ff --no-edit work; git tag merge";
    assert_eq!(audit(&format!("feature; squash_onto_main start; {merge}")), ["merge stale_base feature"]);
    let declared =
        format!("feature; git checkout -qb work; git revert --no-edit feature; own_work; save own; {merge}");
    assert_eq!(audit(&declared), CLEAN);
}

#[test]
fn follow_ups_that_move_or_edit_the_newest_work_are_clean() {
    for follow_up in [
        "git mv test_discount.py discount_test.py",
        "tail -n 3 shop.py >prices.py; edit '25,$d' shop.py; cat test_discount.py >>prices.py; rm test_discount.py",
        "edit 's/discount/reduction/g; s/rebate/cut/g' shop.py; edit 's/discount/reduction/g' test_discount.py",
        "edit 's|// 10|// 5|' shop.py; edit 's/90/80/' test_discount.py",
        "edit '/rebate = /d; s/- rebate/* 0.9/' shop.py",
        "edit 's/^/  /' shop.py; edit 's/^/  /' test_discount.py",
    ] {
        assert_eq!(audit(&format!("feature; {follow_up}; own_work; save later")), CLEAN, "{follow_up}");
    }
}

#[test]
fn deleting_a_file_that_was_just_rewritten_is_no_stale_base() {
    let redrawn = "seq -f '<path id=%g/>' 9 >logo.svg; save redrawn";
    let script = format!("echo '<svg/>' >logo.svg; save logo; {STOCK}; {redrawn}; own_work");
    assert_eq!(audit(&format!("{script}; rm logo.svg; save later")), CLEAN);
    assert_eq!(
        audit(&format!("{script}; git checkout logo logo.svg; save later")),
        ["later stale_base redrawn"]
    );
}

#[test]
fn a_new_value_or_an_equal_line_elsewhere_is_no_revert() {
    assert_eq!(
        audit(
            "echo 'timeout = 5' >>shop.py; save first; edit 's/timeout = 5/deadline = 9/' shop.py; own_work; save second"
        ),
        CLEAN
    );
    let script = "{ echo 'flush()'; cat shop.py; } >app.py; save app; echo 'flush()' >>app.py; save first
                  edit 1d app.py; own_work; save second";
    assert_eq!(audit(script), CLEAN);
}

#[test]
fn a_range_limits_the_suspects_but_not_what_they_undo() {
    let project = history(&format!("feature; squash_onto_main start; {STOCK}"));
    assert_eq!(findings(&project, "audit feature..stale"), STALE);
    assert_eq!(project.ok("audit stale.."), json!({"commits": 1, "findings": []}));
    assert_eq!(project.ok("audit main"), json!({"commits": 2, "findings": []}));
    assert!(project.expect(2, "audit work..main").to_string().contains("no commit to audit"));
}

#[test]
fn sarif_has_a_result_with_a_place_for_each_finding() {
    let project = history("echo 'x = 1' >'a b.py'; save feature; squash_onto_main start");
    project.expect(1, "audit --sarif out.sarif");
    let sarif: Value = serde_json::from_str(&project.read("out.sarif")).unwrap();
    assert_eq!(sarif["version"], "2.1.0");
    let results = &sarif["runs"][0]["results"];
    assert_eq!((column(results, "ruleId"), column(results, "level")), (vec!["stale_base"], vec!["error"]));
    assert_eq!(results[0]["locations"][0]["physicalLocation"]["artifactLocation"]["uri"], "a%20b.py");
    assert!(
        project.expect(2, "audit --sarif /dev/null/out").to_string().contains("cannot write /dev/null/out")
    );
}

#[test]
fn it_writes_nothing_and_works_in_bare_repositories_worktrees_and_subfolders() {
    let project = history(
        "feature; squash_onto_main start; git clone -q --bare --no-local . bare.git
         git -C bare.git repack -qadf; git worktree add -q linked main; mkdir folder",
    );
    let state = "find . -type f -exec cksum {} + | sort; find . -type d | sort";
    let before = project.shell(state);
    assert_eq!(findings(&project, "-C bare.git audit"), STALE);
    assert_eq!(findings(&project, "-C folder audit"), STALE);
    assert_eq!(findings(&project, "-C linked audit"), CLEAN);
    assert_eq!(project.shell(state), before);
}

#[test]
fn bad_revisions_and_folders_get_a_clear_message() {
    let project = history("feature; git checkout -qb work start; own_work; save own");
    for (range, message) in [
        ("nope", "unknown revision `nope`"),
        ("nope..main", "unknown revision `nope`"),
        ("main:README", "unknown revision"),
        ("-- --all", "unknown revision `--all`"),
        ("main...work", "not one line of commits"),
    ] {
        let reply = project.call(&format!("audit {range}"));
        assert!(reply.exit == 2 && reply.stderr.contains(message), "{range}: {}", reply.stderr);
    }
    let empty = Project::new();
    assert!(empty.expect(2, "audit").to_string().contains("not in a git repository"));
    empty.shell("git init -q");
    assert!(empty.expect(2, "audit").to_string().contains("no commit to audit"));
}

#[test]
fn shallow_and_partial_clones_say_what_they_cannot_see() {
    let project = history(&format!(
        "{STOCK}; feature; squash_onto_main stock; git config uploadpack.allowFilter true
         for depth in 1 3; do git clone -q --depth $depth \"file://$PWD\" depth-$depth; done
         git clone -q --bare --filter=blob:none \"file://$PWD\" partial.git
         git clone -q --bare --filter=tree:0 \"file://$PWD\" treeless.git"
    ));
    assert!(project.expect(2, "-C depth-1 audit").to_string().contains("git fetch --unshallow"));
    assert_eq!(findings(&project, "-C depth-3 audit"), STALE);
    assert!(project.call("-C depth-3 audit").stderr.contains("shallow"));
    assert!(project.expect(2, "-C treeless.git audit").to_string().contains("--filter=tree:0"));
    let packs = project.shell("ls partial.git/objects/pack");
    assert_eq!(findings(&project, "-C partial.git audit"), STALE);
    assert!(project.call("-C partial.git audit").stderr.contains("absent"));
    assert_eq!(project.shell("ls partial.git/objects/pack"), packs);
}

#[test]
fn a_clone_that_may_hide_a_stale_base_is_not_clean_until_the_advice_is_followed() {
    let project = history(&format!(
        "feature; {STOCK}; own_work; save hours; edit 's/part(5)/part(50)/' shop.py; save last
         git config uploadpack.allowFilter true
         git clone -q --depth 3 \"file://$PWD\" shallow; git clone -q --filter=blob:none \"file://$PWD\" partial"
    ));
    project.ok("-C shallow audit HEAD~..HEAD");
    for clone in ["shallow", "partial"] {
        let answer = project.expect(2, &format!("-C {clone} audit --sarif out.sarif"));
        assert!(project.call(&format!("-C {clone} audit")).stdout.contains("not established"));
        assert!(project.read(&format!("{clone}/out.sarif")).contains(r#""executionSuccessful": false"#));
        let advice = answer["not_established"][0].as_str().unwrap().split('`').nth(1).unwrap();
        project.shell(&format!("cd {clone}; {advice}"));
        assert_eq!(project.ok(&format!("-C {clone} audit")), json!({"commits": 5, "findings": []}));
    }
}

#[test]
fn a_stale_base_may_lag_by_more_commits_than_are_read_before_a_range() {
    let project = history("feature; many_commits 1000 entries.py; squash_onto_main start");
    let undone = &project.expect(1, "audit main..work")["findings"][0]["undoes"];
    assert_eq!(undone[1000], project.shell("git rev-parse feature"));
}

#[test]
fn files_without_lines_are_compared_as_a_whole() {
    for set in [
        "set_to() { printf 'a\\0%s' $1 >logo.png; }",
        "set_to() { { printf '\\0'; seq $1 800000; } >huge.bin; }",
        "set_to() { mkdir -p lib; git update-index --add --cacheinfo 160000,$(printf %040d $1),lib; }",
    ] {
        let project = history(&format!(
            "{set}; set_to 1; save old; set_to 2; save feature; set_to 1; own_work; save stale"
        ));
        assert_eq!(findings(&project, "audit"), STALE, "{set}");
        stage(&project, &format!("{set}; git reset -q --hard feature; set_to 3; own_work; save newer"));
        assert_eq!(findings(&project, "audit"), CLEAN, "{set}");
    }
}

#[test]
fn names_and_messages_may_be_any_bytes() {
    let project = history(
        r#"printf 'caf\351 = 1\n' >"$(printf 'caf\351\n.txt')"
           git config i18n.commitEncoding binary; save feature "$(printf 'Caf\351 {0} \033[2J')"
           squash_onto_main start"#,
    );
    assert_eq!(findings(&project, "audit --sarif out.sarif"), STALE);
    let sarif = project.read("out.sarif");
    assert!(sarif.contains("caf%E9%0A.txt") && sarif.contains(" {{0}} "), "{sarif}");
    let text = project.call("audit").stdout;
    assert!(text.contains("caf\u{FFFD}\\n.txt") && !text.contains('\u{1b}'), "{text}");
}

#[test]
fn sha256_repositories_work() {
    let project = Project::new();
    stage(&project, "start --object-format=sha256; feature; squash_onto_main start");
    assert_eq!(findings(&project, "audit"), STALE);
}
