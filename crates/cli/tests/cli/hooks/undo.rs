//! `undo` gives back all that a file was, wherever the repository is now.

use super::{LINES, Team, has};

/// The kind, mode, target and content of each file.
const STATE: &str =
    "find . -name .git -prune -o ! -type d -printf '%p %y %m %l\\n' -type f -exec cksum {} ';' | sort";

#[test]
fn modes_and_links_come_back() {
    let team = Team::with("", &[(".gitignore", ".env\n"), ("keys/one", "key\n"), ("run", "#!/bin/sh\n")], "");
    team.person(
        "umask 022; echo KEY=1 >.env; chmod 600 .env keys/one y; chmod 755 run; ln -s x link; ln -s nowhere dangling
         git add -A; git commit -qm modes; git cat-file -e HEAD:link",
    );
    let (a, before) = (team.agent("a"), team.person(STATE));
    let lines = [
        ("rm -r keys", "keys/one"),
        ("rm .env run link dangling", "run"),
        ("chmod 644 y", "y"),
        ("chmod 644 .env", ".env"),
        ("sh -c 'eval \"$0\"' \"$(echo chmod +x z)\"", "z"),
        ("ln -sf z link", "link"),
        ("rm link; echo text >link", "link"),
        ("ln -sf x run", "run"),
        ("rm y; mkdir -p y/deep; echo new >y/deep/file", "y"),
    ];
    for (line, changed) in lines {
        a.run(line).passes();
        assert_ne!(team.person(STATE), before, "{line}");
        team.undo_last_change(changed);
        assert_eq!(team.person(STATE), before, "{line}");
    }
}

#[test]
fn of_files_that_were_never_seen_git_tells_the_kind_and_the_disk_the_permissions() {
    let team = Team::new();
    team.person("chmod 600 x; chmod +x y; ln -s x link; git add -A; git commit -qm modes");
    let before = team.person(STATE);
    team.agent("a").run_script("echo more >>x; rm y link; chmod +x z");
    let event = &team.last_change("x")["seq"];
    team.person(&format!("sameworld undo {event} link; test ! -e y; sameworld undo {event}"));
    assert_eq!(team.person(STATE), before);
}

#[test]
fn a_later_change_of_mode_stays_and_a_link_is_named_by_its_own_name() {
    let team = Team::new();
    let a = team.agent("a");
    a.run("sed -i s/two/TWO/ x; ln -s x link").passes();
    let event = &team.last_change("x")["seq"];
    team.person(&format!("sameworld undo {event} link; test ! -L link; grep TWO x"));
    team.person(&format!("chmod 640 x; sameworld undo {event} x"));
    assert_eq!((team.text("x"), team.person("stat -c %a x")), (LINES.into(), "640".into()));
}

#[test]
fn undo_writes_through_no_link_that_has_taken_a_folders_place() {
    let team = Team::with("", &[("dir/file", LINES)], "");
    team.agent("a").run("rm -r dir").passes();
    let event = &team.last_change("dir/file")["seq"];
    has(
        &team.person(&format!("mkdir ../out; ln -s ../out dir; ! sameworld undo {event} 2>&1")),
        &["symbolic link"],
    );
    assert_eq!(team.person("ls -A ../out"), "");
}

#[test]
fn undo_works_in_a_copy_and_after_a_move_and_leaves_the_old_place_alone() {
    let team = Team::new();
    team.agent("a").change("x", "two", "TWO");
    let in_main = team.last_change("x")["seq"].clone();
    team.in_worktree("w").change("y", "two", "TWO");
    let in_worktree = team.last_change("y")["seq"].clone();

    team.person(&format!("cp -a . ../copy; cd ../copy; sameworld undo {in_main}"));
    has(
        &team.person(&format!("cd ../copy; ! sameworld undo {in_worktree} 2>&1")),
        &["is gone", "worktree repair"],
    );
    assert_eq!(team.project.read("copy/x"), LINES);
    assert!(team.text("x").contains("TWO") && team.project.read("w/y").contains("TWO"));

    team.person(&format!("git worktree move ../w ../w2; sameworld undo {in_worktree}; test ! -e ../w"));
    assert_eq!(team.project.read("w2/y"), LINES);
    let mut w = team.agent("w");
    w.folder = team.project.path("w2");
    team.project.shell("mv repo moved");
    w.edit("z", "two", "TWO").tells(&["unchecked", "git worktree repair"]);
    has(&team.project.ok("-C moved status")["workspaces"][0].to_string(), &["/moved", "claude/a"]);
    team.project.shell("git -C moved worktree repair");
    team.project.ok(&format!("-C w2 undo {in_main}"));
    assert!(!team.project.path("repo").exists());
    assert_eq!(team.project.read("moved/x"), LINES);
}

#[test]
fn a_lost_or_damaged_copy_is_taken_from_git_or_reported() {
    let team = Team::new();
    let a = team.agent("a");
    a.change("x", "two", "TWO");
    let first = team.last_change("x")["seq"].clone();
    a.change("x", "six", "SIX");
    let second = team.last_change("x")["seq"].clone();
    let damage = "for file in .git/sameworld/versions/young/*; do size=$(wc -c <$file); head -c $size /dev/zero >$file; done";
    has(&team.person(&format!("{damage}; ! sameworld undo {second} 2>&1")), &["is not kept"]);
    team.person(&format!("sed -i s/SIX/six/ x; sameworld undo {first}"));
    assert_eq!(team.text("x"), LINES);
}

#[test]
fn a_private_file_that_a_script_replaced_or_deleted_stays_private() {
    let team = Team::new();
    team.agent("a").run_script("true");
    team.person("chmod 600 x; chmod 640 y");
    let before = team.person(STATE);
    team.agent("a").run_script("echo new >new; mv new x; rm y");
    team.undo_last_change("x");
    assert_eq!(team.person(STATE), before);
}

#[test]
fn a_file_comes_back_under_the_attributes_of_its_time() {
    let team = Team::with("", &[(".gitattributes", "*.bat text eol=crlf\n"), ("a.bat", "a\r\n")], "");
    team.person("yes $'a line\\r' | head -n 1100000 >large.bat; git add -A; git commit -qm large");
    let before = team.person("cksum *.bat");
    team.agent("a").run_script("rm .gitattributes *.bat");
    team.person(&format!("sameworld undo {} a.bat large.bat", team.last_change("a.bat")["seq"]));
    assert_eq!(team.person("cksum *.bat"), before);
}

#[test]
fn a_large_file_is_copied_before_it_is_edited_in_place() {
    let team = Team::new();
    let (a, b) = team.agents();
    a.run("truncate -s 9M large; printf '\\nwork\\n' >>large").silent();
    b.run("sed -i /work/d larg*").passes();
    a.run("ls").tells(&["OBLIGATION_UNDONE"]);
    team.undo_last_change("large");
    assert_eq!(team.person("tail -n 1 large"), "work");
}

#[test]
fn undo_restores_what_it_can_and_names_the_rest() {
    let team = Team::new();
    team.person("truncate -s 9M large other");
    team.agent("a").run_script("rm x large; mv other moved");
    let said = team.person(&format!("! sameworld undo {} 2>&1", team.last_change("x")["seq"]));
    has(&said, &["large", "is not kept", "the rest is undone: x"]);
    assert_eq!([team.text("x"), team.person("wc -c <moved")], [LINES, "9437184"]);
}

#[test]
fn a_file_that_comes_back_after_git_mv_or_git_rm_is_in_the_index_again() {
    for (line, name) in [("git mv x moved", "moved"), ("git rm -q y", "y")] {
        let team = Team::new();
        team.person("echo staged >>x; git add x; echo later >>x; git rm -q --cached z");
        let before = team.person("git status --porcelain; git ls-files -s");
        team.agent("a").run(line).passes();
        team.undo_last_change(name);
        assert_eq!(team.person("git status --porcelain; git ls-files -s"), before);
    }
}
