//! What the guard does at and past its limits.

use sameworld_core::limits;
use serde_json::json;

use super::{LINES, Team, has};
use crate::support::items;

#[test]
fn a_view_holds_every_file_that_was_read() {
    let team = Team::new();
    let a = team.agent("a");
    team.person("mkdir d; for f in $(seq 600); do echo old $f >d/$f; done; git add d; git commit -qm many");
    a.run("cat d/*").silent();
    a.edit("x", "two", "TWO").silent();
    team.person("echo new | tee d/1 >d/99; git commit -qm new d");
    for first_or_last in ["d/1", "d/99"] {
        a.write(first_or_last, "mine\n").refused(&["STALE_READ"]);
    }
    a.write("d/2", "mine\n").passes();
}

#[test]
fn past_the_bytes_of_one_call_the_agent_is_told_what_counts_as_not_read() {
    let team = Team::with("", &[(".gitignore", "d/\n")], "");
    team.person("mkdir d; for f in $(seq 9); do truncate -s 8M d/$f; done");
    let run =
        |line: &str| team.agent("a").call("Bash", json!({"command": line}), || Ok(json!({"stdout": ""})));
    run("cat d/*").tells(&["count as not read: d/9."]);
}

#[test]
fn among_thousands_of_untracked_files_each_has_its_owner() {
    let team = Team::new();
    let (a, b) = team.agents();
    a.run("mkdir many; seq -f many/%g 2001 | xargs touch").passes();
    assert_eq!(items(&team.json("status")["workspaces"][0]["work"][0]["files"]).count(), 2001);
    team.put("src/new", "a person's\n");
    a.run("git clean -fd").refused(&["of a person in src/new\n"]);
    b.run("rm many/999").refused(&["claude/a"]);
    a.run("rm many/999").silent();
}

#[test]
fn past_the_bytes_of_a_survey_small_folders_are_copied_first_and_all_keep_their_owners() {
    let team = Team::with("", &[("data/tracked", LINES)], "");
    let a = team.agent("a");
    team.person(
        "for f in $(seq 8); do truncate -s $((8388608 - 4096)) data/$f; done; echo work >zz
         (cat x; yes filler | head -c 8388500) >data/tracked",
    );
    a.run_script("rm zz");
    team.undo_last_change("zz");
    assert_eq!(team.text("zz"), "work\n");
    // It was known only by its stamp, and now its lines are read.
    a.read_lines("data/tracked", 1, 2).passes();
    a.run("git restore data/tracked").refused(&["a person in data/tracked"]);
}

#[test]
fn a_file_too_large_to_keep_belongs_to_all_who_changed_it_and_comes_back_from_git() {
    let team = Team::new();
    let (a, size) = (team.agent("a"), limits::KEPT_FILE_BYTES + 1);
    team.person(&format!("truncate -s {size} big; git add big; git commit -qm big"));
    a.run("echo mine >>big").silent();
    team.undo_last_change("big");
    assert_eq!(team.person("git status --short"), "");
    a.run("echo mine >>big").silent();
    a.run("git restore big").silent();

    team.person("echo theirs >>big");
    a.run("echo mine >>big").silent();
    a.run("git restore big").refused(&["a person in big"]);
    a.call("Read", json!({"file_path": "big"}), || Ok(json!("the start"))).silent();
    a.write("big", "small\n").tells(&["work of a person", "too large to compare"]);
    team.undo_last_change("big");
    assert_eq!(team.person("tail -c 12 big"), "theirs\nmine");

    a.run(&format!("truncate -s {size} own")).silent();
    a.run("rm own").silent();
    team.undo_last_change("own");
    assert_eq!(team.person("wc -c <own"), size.to_string());

    team.person(&format!("truncate -s {} huge", limits::KEPT_LARGE_FILE_BYTES + 1));
    a.write("huge", "small\n").refused(&["BLIND_WRITE", "read huge first"]);
    a.call("Read", json!({"file_path": "huge"}), || Ok(json!("the start"))).silent();
    let reason = a.write("huge", "small\n").refused(&["BLIND_WRITE", "too large"]);
    team.person(super::offered(&reason, "ask a person"));
    a.write("huge", "small\n").passes();
}

#[test]
fn work_whose_copy_has_made_room_is_still_protected_and_is_copied_again() {
    let team = Team::new();
    let (a, b) = team.agents();
    b.change("x", "six", "SIX");
    b.change("y", "six", "SIX");
    let evict = || team.person("cd .git/sameworld/versions; rm -r young; mkdir -p old");
    evict();
    a.run("git restore x").refused(&["claude/b in x"]);
    a.run_script("rm x");
    team.undo_last_change("x");
    assert_eq!(team.text("x"), LINES.replace("six", "SIX"));

    evict();
    team.person("sed -i s/one/ONE/ y");
    a.run("git restore y").refused(&["claude/b in y", "a person"]);
}

#[test]
fn a_change_that_was_overwritten_unseen_is_owed_even_without_its_copy() {
    let team = Team::new();
    let (a, b) = team.agents();
    a.read("x").silent();
    b.change("x", "two", "TWO");
    a.run("sed -i 2d x").passes();
    team.person("rm -r .git/sameworld/versions");
    a.stop().refused(&["STALE_READ", "sameworld brief"]);
    a.run("sameworld brief").passes();
    a.stop().silent();
}

#[test]
fn past_the_marks_of_a_file_nobodys_lines_go_to_another() {
    for places in [limits::FILE_MARKS, 2 * limits::FILE_MARKS] {
        let text: String = (0..4 * places).map(|line| format!("{line} {}\n", line % 4)).collect();
        let team = Team::with("", &[("changed", &text), ("thinned", &text)], "");
        let a = team.agent("a");
        team.person("sed -i 's/^2 2$/theirs/' changed; sed -i '/ 1$/d' thinned");
        a.run("sed -i 's/ 0$/ mine/' changed").silent();
        a.run("git restore changed").refused(&["a person in changed"]);
        a.run("git restore thinned").refused(&["a person in thinned"]);
    }
}

#[test]
fn a_line_that_cannot_be_followed_may_not_discard_where_others_have_work() {
    let team = Team::new();
    let a = team.agent("a");
    let lines = [
        "git restore x{,{1..64}}".to_owned(),
        format!("for file in x {}; do git restore $file; done", "y ".repeat(64)),
        format!("{}git restore x", "true; ".repeat(1001)),
        format!("{}git restore x{}", "( ".repeat(50), " )".repeat(50)),
        format!("git restore x # {}", "x".repeat(1 << 20)),
    ];
    let ask = |line: &str| a.begin("Bash", json!({"command": line})).0;
    lines.iter().for_each(|line| drop(ask(line).silent()));
    a.stop().silent();
    team.person("echo mine >>x");
    for line in &lines {
        ask(line).refused(&["too long", "x holds uncommitted work"]);
        ask(&line.replace("git restore", "make")).silent();
    }
    ask("rm x{,{1..63}}").refused(&["`rm` would discard"]);
    ask("rm x{,{1..64}}").refused(&["too long"]);
    ask("for n in {1..100}; do rm -f /tmp/try$n; done").silent();
}

#[test]
fn a_write_whose_event_cannot_be_read_is_refused_and_all_else_goes_on() {
    let team = Team::new();
    let event = |name: &str, tool: &str, content: &str| {
        let (folder, input) = (team.agent("a").folder, json!({"content": "CONTENT", "file_path": "x"}));
        let event = json!({"hook_event_name": name, "cwd": folder, "session_id": "a", "tool_input": input, "tool_name": tool});
        team.hook("claude", event.to_string().replace("\"CONTENT\"", content).as_bytes()).stdout
    };
    let large = format!("\"{}\"", "x".repeat(limits::PAYLOAD_BYTES as usize));
    for (content, flaw) in [(large.as_str(), "larger than 64 MiB"), ("[[", "not JSON")] {
        has(&event("PreToolUse", "Write", content), &["deny", flaw, "smaller calls"]);
    }
    for (name, tool) in [("PreToolUse", "Read"), ("PostToolUse", "Write")] {
        let answer = event(name, tool, "[[");
        assert!(answer.contains("only a part") && !answer.contains("deny"), "{answer}");
    }
    team.put("sameworld.toml", "[gate]\non_error = 'allow'\n");
    team.person("sameworld policy adopt");
    has(&event("PreToolUse", "Write", "[["), &["unchecked"]);
}

#[test]
fn a_clean_copies_any_number_of_ignored_files_and_names_those_that_it_cannot() {
    let team = Team::with("", &[(".gitignore", "*.o\n*.txt\n")], "");
    team.person("seq -f %g.o 300 | xargs touch; echo notes >zz.txt; truncate -s 9M large.o");
    team.agent("a").run("git clean -fxq").tells(&["no room", ": large.o"]);
    team.person(&format!("sameworld undo {} zz.txt 99.o", team.last_change("zz.txt")["seq"]));
    assert_eq!([team.text("zz.txt"), team.text("99.o")], ["notes\n", ""]);
}

#[test]
fn checks_that_are_ended_at_the_time_limit_hold_the_agent() {
    let team = Team::with("[checks.tests]\nrun = ['true']\n", &[], "");
    let a = team.agent("a");
    a.change("x", "two", "TWO");
    let stop = || {
        let cancel_token = sameworld_sandbox::process::cancel_token().1;
        a.at(std::time::SystemTime::now(), |guard| guard.stop(true, &cancel_token))
    };
    for _ in 0..limits::HELD_STOPS_BRIEFLY {
        has(&stop().refusal.unwrap().findings().next().unwrap().fix, &["`sameworld check`"]);
    }
    has(&stop().warnings[0], &["not done", "did not run to their end"]);
}
