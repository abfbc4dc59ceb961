use super::{LINES, Team, has, offered};

#[test]
fn an_edit_that_is_undone_by_any_means_gives_one_notice_and_can_be_brought_back() {
    let team = Team::new();
    let (a, b) = team.agents();
    let means: [(&dyn Fn(), &str); 3] = [
        (&|| b.change("x", "TWO", "two"), "claude/b"),
        (&|| drop(b.run("python3 -c \"import os; os.system('git restore x')\"")), "claude/b"),
        (&|| drop(team.person("git restore x")), "a person"),
    ];
    a.change("x", "two", "TWO");
    for (undo, who) in means {
        undo();
        let notice = a.run("ls").passes().context;
        has(&notice, &["OBLIGATION_UNDONE", &format!("{who} undid your edit to x"), "-TWO"]);
        a.run("ls").silent();
        a.run(offered(&notice, "+two")).silent();
        assert!(team.text("x").contains("TWO"));
    }
    b.change("x", "TWO", "TWO, refined");
    a.run("ls").silent();
}

#[test]
fn an_agent_does_not_stop_without_hearing_that_its_edit_is_gone() {
    let team = Team::new();
    let a = team.agent("a");
    a.change("x", "two", "TWO");
    team.person("git restore x");
    a.stop().refused(&["a person undid your edit"]);
    a.stop().silent();
}

#[test]
fn undo_keeps_later_changes_and_refuses_to_lose_one() {
    let team = Team::new();
    let (a, b) = team.agents();
    let last_event = |name: &str| team.json(&format!("blame file:{name}"))["changes"][0]["seq"].clone();
    a.change("x", "two", "TWO");
    let first = last_event("x");
    assert_eq!(team.json("log --resource x --kind change -n 1")["events"][0]["seq"], first);
    b.change("x", "six", "SIX");
    let second = last_event("x");
    a.change("x", "SIX", "6");
    has(&team.person(&format!("sameworld undo {second} || true")), &["UNDO_CONFLICT", "claude/a"]);
    team.person(&format!("sameworld undo {first}"));
    assert_eq!(team.text("x"), LINES.replace("six", "6"));

    a.write("new/file", "untracked\n").passes();
    a.run("rm -r new y").passes();
    team.person(&format!("sameworld undo {}", last_event("y")));
    assert_eq!([team.text("new/file"), team.text("y")], ["untracked\n", LINES]);
}

#[test]
fn an_undo_of_files_that_is_sent_again_with_its_id_changes_nothing() {
    let team = Team::new();
    let (a, _) = team.agents();
    a.run("sed -i s/two/TWO/ x y").passes();
    let undo = format!("undo {}", team.json("blame file:x")["changes"][0]["seq"]);
    let first = team.json(&format!("{undo} x --id once"));
    team.person("sed -i s/two/TWO/ x");
    assert_eq!(team.json(&format!("{undo} x --id once"))["seq"], first["seq"]);
    assert_eq!(team.text("x"), LINES.replace("two", "TWO"));
    has(&team.person(&format!("sameworld {undo} y --id once 2>&1 || true")), &["belongs to another"]);
    team.json(&format!("{undo} x --id twice"));
    assert_eq!(team.text("x"), LINES);
}

#[test]
fn a_session_hears_when_the_edit_of_its_finished_sub_agent_is_undone() {
    let team = Team::new();
    let (a, b) = team.agents();
    a.read("y").silent();
    a.subagent("1").change("x", "two", "TWO");
    a.subagent("1").stop().silent();
    b.change("x", "TWO", "two");
    a.run("ls").tells(&["claude/b undid"]);
}

#[test]
fn work_that_comes_back_is_its_authors_again() {
    let team = Team::new();
    let (a, b) = team.agents();
    a.change("x", "two", "TWO");
    team.person("git stash -q");
    a.run("true; make --version || true").tells(&["a person undid"]);
    a.edit("y", "two", "TWO").silent();
    a.run("git stash pop -q 0").silent();
    a.stop().silent();
    for later in ["true", "sed -i s/six/SIX/ x"] {
        b.run("echo 'git restore x' > .git/s; sh .git/s").passes();
        let event = team.json("blame file:x")["changes"][0]["seq"].clone();
        b.run(&format!("{later}; sameworld undo {event} x")).passes();
        b.run("git restore x").refused(&["claude/a"]);
    }
}

#[test]
fn an_undo_of_the_new_name_moves_a_file_back() {
    for (line, old, new) in [("mv notes ideas", "notes", "ideas"), ("git mv x w", "x", "w")] {
        let team = Team::new();
        let a = team.agent("a");
        a.write("notes", "TWO\n").silent();
        a.change("x", "two", "TWO");
        a.run(&format!("{line}; echo other >>y")).silent();
        team.person(&format!("sameworld undo {} {new}", team.last_change(new)["seq"]));
        team.person(&format!("test ! -e {new}; grep TWO {old}; grep other y"));
    }
}

#[test]
fn lines_that_an_edit_replaced_are_their_authors_again_after_an_undo() {
    let team = Team::new();
    let (a, b) = team.agents();
    a.change("x", "two", "TWO");
    b.read("x").silent();
    b.write("x", "all new\n").silent();
    team.undo_last_change("x");
    b.run("git commit -qam all").refused(&["claude/a in x"]);
    a.run("git commit -qam mine").passes();
}

#[test]
fn an_agent_is_not_told_of_a_loss_that_was_undone_before_it_heard_of_it() {
    let team = Team::new();
    let (a, b) = team.agents();
    a.change("x", "two", "TWO");
    b.run_script("git checkout .");
    team.undo_last_change("x");
    a.read("y").silent();
    has(&team.text("x"), &["TWO"]);
}
