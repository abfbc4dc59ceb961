//! The lines of ignored files reach the agent that is refused, and nothing that is stored or shared.

use serde_json::Value;

use super::{Team, has};
use crate::server::Served;
use crate::support::items;

/// Takes `name` through a refusal, both notices and a debt. Returns all that is stored or shared.
fn stored_after_races(team: &Team, name: &str) -> String {
    let (a, b) = team.agents();
    team.put(name, "first=1\nkey=old-secret\n");
    a.read(name).passes();
    team.put(name, "first=1\nkey=rotated-secret\n");
    a.write(name, "key=old-secret\n").refused(&["STALE_READ", "+key=rotated-secret"]);
    a.edit("z", "two", "TWO").tells(&["FILE_CHANGED", name]);

    b.change(name, "first=1", "first=edited-secret");
    a.run(&format!(
        "sed -i 's/=edited-secret/=1/' {name}; sameworld blame shell-secret || echo shell-secret.sh"
    ))
    .passes();
    b.run("ls").tells(&["OBLIGATION_UNDONE", name]);
    a.stop().refused(&["STALE_READ", "-first=edited-secret"]);
    team.person("sameworld log export; sameworld log --json; sameworld status") + &incident_pages(team)
}

fn incident_pages(team: &Team) -> String {
    let served = Served::start(&team.project, "-C repo");
    let page =
        |event: &Value| served.ask(&format!("GET /dashboard/incident?at={}", event["seq"]), &[], "").body;
    let pages: String = items(&team.json("log --kind refusal")["events"]).map(page).collect();
    has(&pages, &["in_the_way"]);
    pages
}

#[test]
fn no_line_of_an_ignored_file_is_stored_or_shared() {
    let ways = [
        ("settings", "echo settings >>.gitignore"),
        ("settings", "echo settings >>.git/info/exclude"),
        ("settings", "mkdir -p ~/.config/git; echo settings >~/.config/git/ignore"),
        ("lib/settings", "git clone -q . ../lib; git -c protocol.file.allow=always submodule add -q ../lib"),
    ];
    for (name, setup) in ways {
        let team = Team::new();
        team.person(&format!("{setup}; git commit -qam setup --allow-empty"));
        let stored = stored_after_races(&team, name);
        has(&stored, &["STALE_READ", name]);
        assert_eq!(stored.lines().find(|line| line.contains("-secret")), None, "{setup}");
    }
}

#[test]
fn the_diffs_of_other_files_stay_in_the_log() {
    let team = Team::new();
    let a = team.agent("a");
    a.read("x").passes();
    team.person("echo visible >>x");
    a.write("x", "new\n").refused(&["+visible"]);
    has(&team.person("sameworld log export"), &["+visible"]);
    has(&incident_pages(&team), &["\"patch\":\"@@ line 9\\n+visible"]);
}

#[test]
fn nor_is_a_copy_of_one_but_a_file_that_an_agent_wrote_is() {
    for line in ["cp private copy", "sed -i.bak s/x/y/ private && mv private.bak copy", "cat private >copy"] {
        let team = Team::new();
        let (a, b) = team.agents();
        team.person("echo private >>.git/info/exclude; echo key=copied-secret >private");
        a.run(line).passes();
        a.write("typed", "visible\n").passes();
        b.run("rm copy").refused(&["+key=copied-secret"]);
        b.run("rm typed").refused(&["+visible"]);
        b.run_script("rm copy");
        a.run("ls").tells(&["OBLIGATION_UNDONE"]);
        b.stop().refused(&["-key=copied-secret"]);
        let stored = team.person("sameworld log export") + &incident_pages(&team);
        assert!(stored.contains("+visible") && !stored.contains("copied-secret"), "{line}");
    }
}

#[test]
fn a_key_that_is_pasted_from_dotenv_into_a_tracked_file_stays_out_of_the_log() {
    let team = Team::with("", &[(".gitignore", ".env\n"), (".env", "API_KEY=zq81mm40kd77pp12\n")], "");
    let (a, b) = team.agents();
    b.read("x").passes();
    a.change("x", "two", "key = zq81mm40kd77pp12");
    b.run("git stash").refused(&["+key = "]);
    b.edit("x", "eight", "8").passes();
    team.person("git checkout x");
    a.read("y").tells(&["undid your edit"]);
    let log = team.person("sameworld log --json");
    assert!(log.contains("key = ***API_KEY***") && !log.contains("zq81"), "{log}");
}

#[test]
fn a_commits_message_holds_no_key() {
    let team = Team::with("", &[(".gitignore", ".env\n")], "");
    team.put(".env", "API_KEY=q8Zr4Tn1Vx7Lm2Kd9Wb3Hs6\n");
    let a = team.agent("a");
    a.change("x", "one", "uno");
    a.run("git commit -qam 'Use q8Zr4Tn1Vx7Lm2Kd9Wb3Hs6'").refused(&["message", "API_KEY"]);
    a.run("git commit -qam 'Use API_KEY'").passes();
}
