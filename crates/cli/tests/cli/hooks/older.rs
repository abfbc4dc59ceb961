//! A file that git lists for the first time need not be new.

use super::{Team, has};

/// A person's `settings.yml` is ignored, but not on the branch `old`.
fn team() -> Team {
    let team = Team::new();
    team.person(
        "git branch old; echo settings.yml >>.gitignore; git commit -qam rule; echo pw: zebra >settings.yml",
    );
    team.agent("a").run("touch first; rm first").silent();
    team
}

#[test]
fn a_file_whose_rule_is_dropped_is_not_the_agents_and_no_undo_deletes_it() {
    let scripts = [
        ": >.gitignore",
        "git checkout -q old",
        ": >.gitignore; echo more >>settings.yml",
        ": >.gitignore; git add -A",
    ];
    for script in scripts {
        let team = team();
        let a = team.agent("a");
        a.run_script(&format!("{script}; echo new >made"));
        assert_eq!(team.last_change("settings.yml")["by"], "unknown", "{script}");
        a.run("git stash -u").refused(&["settings.yml"]);
        a.run("git reset -q").passes();
        a.run("git add -A && git commit -qm all").refused(&["settings.yml"]);
        let event = &team.last_change("settings.yml")["seq"];
        has(&team.person(&format!("! sameworld undo {event} 2>&1")), &["settings.yml may be older"]);
        team.undo_last_change("made");
        team.person("test ! -e made; grep zebra settings.yml");
    }
}

#[test]
fn its_lines_stay_out_of_the_log_while_the_rule_is_missing() {
    let team = team();
    team.agent("a").run("git checkout -q old").silent();
    team.agent("b").run("git clean -fd").refused(&["+pw: zebra"]);
    team.person("sameworld log export >~/log; grep -q FOREIGN_WORK ~/log; test $(grep -c zebra ~/log) = 0");
}

#[test]
fn nor_does_an_edit_log_the_lines_of_an_untracked_file_that_no_survey_has_listed() {
    let team = Team::new();
    let a = team.agent("a");
    team.put("notes", "old\n");
    a.read("notes").passes();
    team.put("notes", "zebra\n");
    a.write("notes", "mine\n").refused(&["+zebra"]);
    team.person("sameworld log export >~/log; grep -q STALE_READ ~/log; test $(grep -c zebra ~/log) = 0");
}

#[test]
fn what_an_agent_moves_is_its_own_and_only_a_move_within_the_checkout_is_undone() {
    let team = team();
    let a = team.agent("a");
    team.person("mkdir ~/out; echo only copy >~/out/file");
    a.run("mkdir d; echo text >d/f").silent();
    a.run_script("mv d e; mv ~/out out");
    assert_eq!([&team.last_change("e/f")["by"], &team.last_change("out/file")["by"]], ["claude/a"; 2]);
    let undo = format!("! sameworld undo {} 2>&1", team.last_change("e/f")["seq"]);
    has(&team.person(&undo), &["out/file may be older", "the rest is undone"]);
    team.person("test -e d/f; test ! -e e/f; test -e out/file");
    a.run("rm -r out").silent();
}
