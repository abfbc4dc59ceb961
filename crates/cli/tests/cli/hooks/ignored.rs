//! Files that git's status does not list.

use super::{Team, has, offered};

fn team(flags: &str) -> Team {
    let team = Team::with("", &[(".gitignore", ".env\n*.o\n*.txt\nbuild/\n")], flags);
    team.put("main.o", "built\n");
    team.put("build/out", "built\n");
    team
}

fn exists(team: &Team, name: &str) -> bool {
    team.project.path(&format!("repo/{name}")).exists()
}

fn bring_back(team: &Team, name: &str) {
    let event = &team.json(&format!("blame file:{name}"))["changes"][0];
    assert_eq!(event["by"], "claude/a");
    team.person(&format!("sameworld undo {} {name}", event["seq"]));
}

#[test]
fn a_clean_spares_a_persons_secrets_and_anothers_notes() {
    let scene = |team: &Team, line: &str| {
        team.put(".env", "KEY=1\n");
        team.agent("b").write("build/plan.md", "plan\n").silent();
        team.agent("a").run(line)
    };
    let unguarded = team("--observe");
    scene(&unguarded, "git clean -fdx").passes();
    assert!(!exists(&unguarded, ".env") && !exists(&unguarded, "build/plan.md"));

    let team = team("");
    let a = team.agent("a");
    let reason = scene(&team, "git clean -fdx").refused(&["a person in .env", "claude/b in build/plan.md"]);
    a.run("git clean -fX").refused(&[".env", "-e '!/.env'"]);
    a.run("git clean -fX -e '!/.env'").silent();
    a.run("git clean -ndx; git clean -fd").silent();
    a.run(&format!("git clean -fdx {}", offered(&reason, "or add"))).silent();
    assert!(exists(&team, ".env") && exists(&team, "build/plan.md") && !exists(&team, "build/out"));
    a.run("git clean -fx .env").tells(&["deleted .env, which git ignores", "sameworld undo"]);
    bring_back(&team, ".env");
    assert_eq!(team.text(".env"), "KEY=1\n");
}

#[test]
fn a_clean_of_builds_and_ones_own_files_passes_and_leaves_copies_and_the_hooks() {
    let team = team("");
    let (a, b) = team.agents();
    team.put("notes.txt", "a person's\n");
    b.run("cat build/out; echo again > build/out").silent();
    a.run("cp x .env").silent();
    a.write("own.txt", "own\n").silent();
    a.run("git clean -fdx").tells(&["deleted notes.txt, which git ignores"]);
    assert!(!exists(&team, "build") && !exists(&team, ".env") && !exists(&team, "notes.txt"));
    has(&team.text(".claude/settings.local.json"), &["hook claude"]);
    a.stop().silent();
    bring_back(&team, "notes.txt");
    assert_eq!(team.text("notes.txt"), "a person's\n");
}

#[test]
fn secrets_that_a_command_names_are_copied_first() {
    let team = team("");
    for line in ["rm .env", "cp x .env"] {
        team.put(".env", line);
        team.agent("a").read(".env").passes();
        team.agent("a").run(line).passes();
        bring_back(&team, ".env");
        assert_eq!(team.text(".env"), line);
    }
}

#[test]
fn a_submodules_files_are_checked_for_staleness() {
    let scene = |flags| {
        let team = Team::with("", &[], flags);
        team.person("git clone -q . ../lib; git -c protocol.file.allow=always submodule add -q ../lib; git commit -qm lib");
        team.agent("a").read("lib/x").silent();
        let mut b = team.agent("b");
        b.folder.push("lib");
        b.change("x", "two", "TWO");
        let said = team.agent("a").write("lib/x", "new\n");
        (team, said)
    };
    let (unguarded, said) = scene("--observe");
    said.passes();
    assert_eq!(unguarded.text("lib/x"), "new\n");

    let (team, said) = scene("");
    said.refused(&["STALE_READ", "claude/b changed lib/x"]);
    let a = team.agent("a");
    a.read("lib/x").silent();
    a.write("lib/y", "never read\n").silent();
    for line in [
        "git -C lib commit -qm work y",
        "sed -i s/n/N/ lib/y",
        "cd lib && git checkout -q y",
        "cd lib; sh -c 'date > y'",
    ] {
        a.run(line).silent();
        a.write("lib/y", "next\n").silent();
    }
    a.run("git commit -qam lib").silent();
    a.stop().silent();
    assert!(!exists(&team, ".git/modules/lib/sameworld"));
}
