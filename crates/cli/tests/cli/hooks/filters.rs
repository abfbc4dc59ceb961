//! Repositories in which a file on disk is not its blob.

use std::fs;
use std::time::SystemTime;

use sameworld_core::event::Body;
use sameworld_engine::Site;

use super::{LINES, Team, offered};

/// Each sets up a conversion of `f`.
const CONVERSIONS: [&str; 5] = [
    "git config filter.f.clean base64; git config filter.f.smudge 'base64 -d'; echo 'f filter=f' >.gitattributes",
    "echo 'f text eol=crlf' >.gitattributes",
    "git config core.autocrlf true",
    "echo 'f ident' >.gitattributes; echo '$Id$' >>f",
    "echo 'f working-tree-encoding=ISO-8859-1' >.gitattributes; printf 'caf\\351\\n' >>f",
];
const LFS: &str = "git lfs install --local --skip-repo; git lfs track f";

fn team(conversion: &str) -> Team {
    let team = Team::new();
    team.put("f", LINES);
    team.person(&format!("{conversion}; git add -A; git commit -qm f; rm f; git restore f"));
    team
}

fn bytes(team: &Team) -> Vec<u8> {
    fs::read(team.project.path("repo/f")).unwrap()
}

fn undo_gives_back_the_file(conversion: &str) {
    for script in ["echo more >>f", "rm f"] {
        let team = team(conversion);
        let before = bytes(&team);
        assert_ne!(team.person("git rev-parse HEAD:f"), team.person("git hash-object --no-filters f"));
        team.agent("a").run_script(script);
        team.undo_last_change("f");
        assert_eq!(bytes(&team), before, "{conversion}");
    }
}

fn each_line_has_its_true_owner(conversion: &str) {
    let team = team(conversion);
    let (a, b) = team.agents();
    a.run("grep -a two f; sed -i s/two/TWO/ f").silent();
    b.run("git restore f").refused(&["of claude/a in f\n"]);
    a.run("git restore f").silent();

    a.run("sed -i s/two/TWO/ f").silent();
    b.run("sed -i s/six/SIX/ f").silent();
    let reason = a.run("git commit -qam mine").refused(&["of claude/b in f\n"]);
    a.run(offered(&reason, "own lines alone")).passes();
    assert_eq!(
        team.person("git cat-file --filters HEAD:f | grep -aoE 'TWO|SIX|six'"),
        "TWO\nsix",
        "{conversion}"
    );
    b.run("git restore f").passes();
}

#[test]
fn undo_gives_back_the_file_and_not_its_blob() {
    CONVERSIONS.into_iter().for_each(undo_gives_back_the_file);
}

#[test]
fn a_conversion_is_nobodys_work() {
    CONVERSIONS.into_iter().for_each(each_line_has_its_true_owner);
}

#[test]
#[ignore = "needs git-lfs"]
fn the_same_holds_with_git_lfs() {
    undo_gives_back_the_file(LFS);
    each_line_has_its_true_owner(LFS);
}

#[test]
fn what_a_filter_drops_is_no_persons_work_and_comes_back_with_a_file_that_was_named() {
    let team = team("git config filter.f.clean 'grep -v output'; echo 'f filter=f' >.gitattributes");
    team.person("echo output >>f; git add f");
    let (a, before) = (team.agent("a"), bytes(&team));
    a.run("sed -i s/two/TWO/ f").silent();
    a.run("git restore f").silent();
    team.undo_last_change("f");
    assert_eq!(bytes(&team), String::from_utf8(before).unwrap().replace("two", "TWO").into_bytes());
}

#[test]
fn with_a_failing_filter_work_is_still_protected_and_undo_waits_for_the_filter() {
    let team = team(CONVERSIONS[0]);
    team.person("git config filter.f.required true; git config filter.f.smudge false");
    let (a, b) = team.agents();
    a.run_script("echo more >>f");
    b.run("rm f").refused(&["claude/a"]);
    let undo = format!("sameworld undo {}", team.last_change("f")["seq"]);
    super::has(&team.person(&format!("! {undo} 2>&1")), &["filter failed"]);
    team.person(&format!("git config filter.f.smudge 'base64 -d'; {undo}"));
    assert_eq!(team.text("f"), LINES);
}

#[test]
fn an_event_that_names_a_blob_and_no_mode_is_undone_to_the_file() {
    let team = team(&format!("{}; chmod +x f", CONVERSIONS[0]));
    let a = team.agent("a");
    a.run("rm f").silent();
    let event = team.last_change("f")["seq"].as_u64().unwrap();
    let mut world = Site::find(&a.folder, None).unwrap().open("default".parse().unwrap()).unwrap();
    let Body::Change(mut change) = world.event(event).unwrap().body else { panic!("no change") };
    (change.files[0].before, change.files[0].mode_before) = (Some(team.person("git rev-parse HEAD:f")), None);
    assert!(a.at(SystemTime::now(), |guard| guard.undo(event, &change, &[], None)).is_accepted());
    assert_eq!([team.text("f"), team.person("git status --short")], [LINES, ""]);
}
