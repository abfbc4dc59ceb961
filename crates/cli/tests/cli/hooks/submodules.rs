//! Work in a submodule of a repository in which alone `init` ran.

use super::{Agent, LINES, Team, has, offered};

/// `lib` has `x`, `y` and `z`, and ignores `local`. `other` is a second submodule.
fn team(policy: &str, flags: &str) -> Team {
    let team = Team::with(policy, &[], flags);
    team.person(
        "git config --global protocol.file.allow always; git init -qb main ../lib; cp x y z ../lib
         (cd ../lib; echo local >.gitignore; git add -A; git commit -qm lib)
         git submodule add -q ../lib; git submodule add -q ../lib other; git commit -qm libs",
    );
    team
}

fn in_lib<'t>(team: &'t Team, session: &str) -> Agent<'t> {
    let mut agent = team.agent(session);
    agent.folder.push("lib");
    agent
}

const DISCARDS: [&str; 14] = [
    "git -C lib restore .",
    "cd lib && git reset --hard",
    "git -C lib checkout -- :/x",
    "git -C lib stash",
    "rm lib/x",
    "rm -rf lib",
    "rm */x",
    "git rm -qf lib",
    "git submodule update --force",
    "git submodule deinit -f lib",
    "git submodule foreach git reset --hard",
    "git submodule foreach --recursive 'git checkout .'",
    "git reset --hard --recurse-submodules",
    "git -c submodule.recurse=true restore .",
];

#[test]
fn a_discard_is_refused_over_anothers_work() {
    let team = team("", "");
    let (a, b) = team.agents();
    a.change("lib/x", "two", "TWO");
    for line in DISCARDS {
        b.run(line).refused(&["FOREIGN_WORK", "claude/a in lib/x", "+TWO"]);
    }
    in_lib(&team, "b").run("git restore x").refused(&["claude/a in lib/x"]);
    team.person("git config submodule.recurse true");
    b.run("git reset --hard").refused(&["claude/a in lib/x"]);
    b.run("git reset --hard --no-recurse-submodules").silent();
    has(&team.text("lib/x"), &["TWO"]);
}

#[test]
fn each_of_those_loses_the_work_without_the_guard() {
    let team = team("", "");
    team.person("cp -a . ../start");
    for line in DISCARDS {
        team.person(&format!("cp -a ../start ../try; cd ../try; echo TWO >>lib/x; {line}"));
        assert_eq!(team.person("grep -s TWO ../try/lib/x || true; rm -rf ../try"), "", "{line}");
    }
}

#[test]
fn what_leaves_that_work_alone_passes() {
    let team = team("", "");
    let (a, b) = team.agents();
    a.change("lib/x", "two", "TWO");
    for line in [
        "git restore .",
        "git reset --hard; git clean -fd",
        "echo more >>y; git stash; git stash pop",
        "git commit -qam outer",
        "git submodule update",
        "git submodule update -f other",
        "git submodule foreach git status",
        "git -C other reset --hard",
        "rm lib/y; git -C lib restore y",
        "git submodule deinit -f other",
    ] {
        b.run(line).silent();
    }
    has(&team.text("lib/x"), &["TWO"]);
    a.run("git -C lib restore .").silent();
}

#[test]
fn a_lone_agent_is_never_refused() {
    let team = team("", "");
    let a = team.agent("a");
    for line in [
        "sed -i s/two/TWO/ lib/x",
        "cd lib && sh -c 'date >x; date >new'",
        "perl -e 'truncate shift, 3' lib/x",
    ] {
        a.run(line).silent();
        assert_eq!(team.last_change("lib/x")["by"], "claude/a", "{line}");
        a.run("cd lib; git reset -q --hard; git clean -qf").silent();
    }
    a.read("lib/y").silent();
    a.run_script("date >lib/y");
    a.run("git -C lib checkout -qb topic; git -C lib commit -qam work; git commit -qam lib").silent();
    a.run("git submodule deinit -f --all; git submodule update --init").silent();
    a.change("lib/z", "two", "TWO");
    a.run("git submodule update -f").silent();
    a.stop().silent();
}

#[test]
fn a_persons_work_is_kept_until_it_is_released() {
    let team = team("", "");
    let a = team.agent("a");
    team.person("echo mine >>lib/x; echo new >lib/new");
    a.write("lib/x", "new\n").refused(&["BLIND_WRITE", "lib/x"]);
    a.run("git -C lib clean -f").refused(&["person in lib/new"]);
    let reason = a.run("git -C lib restore .").refused(&["person in lib/x"]);
    team.person(offered(&reason, "ask a person"));
    a.run("git -C lib restore .").silent();
    team.person(&format!("sameworld undo {} lib/x", team.last_change("lib/x")["seq"]));
    assert_eq!(team.text("lib/x"), format!("{LINES}mine\n"));
}

#[test]
fn a_persons_lines_stay_theirs_under_an_agents_command() {
    let team = team("", "");
    let a = team.agent("a");
    team.person("echo mine >>lib/x; echo mine >>other/x");
    a.read("other/x").silent();
    a.run("sed -i s/two/TWO/ lib/x").silent();
    a.run_script("sed -i s/two/TWO/ other/x");
    for name in ["lib", "other"] {
        a.run(&format!("git -C {name} restore .")).refused(&[&format!("person in {name}/x")]);
    }
}

#[test]
fn a_folder_that_an_agent_moves_is_its_own_work() {
    let team = team("", "");
    team.person("cd lib; mkdir old; git mv x y old; git commit -qm folder");
    let a = team.agent("a");
    a.run("git -C lib mv old new").silent();
    assert_eq!(team.last_change("lib/new/x")["by"], "claude/a");
    a.run("git -C lib reset -q --hard").silent();
}

#[test]
fn a_refusal_offers_the_command_for_the_agents_own_lines() {
    let team = team("", "");
    let (a, b) = team.agents();
    a.change("lib/x", "two", "TWO");
    b.change("lib/x", "seven", "SEVEN");
    b.change("lib/y", "one", "ONE");
    has(&team.json("status")["workspaces"][0]["work"].to_string(), &[r#""files":["lib/x","lib/y"]"#]);
    let reason = b.run("git -C lib commit -qam work").refused(&["would commit", "claude/a in lib/x"]);
    b.run(offered(&reason, "alone")).silent();
    assert_eq!(team.person("git -C lib show --format= -U0 | grep '^+[A-Z]'"), "+SEVEN\n+ONE");

    b.change("lib/z", "one", "ONE");
    let reason = b.run("git -C lib reset --hard").refused(&["claude/a in lib/x"]);
    b.run(offered(&reason, "only your own")).silent();
    assert_eq!(team.person("git -C lib status --porcelain"), "M x");
    a.run("git -C lib commit -qam rest").silent();
}

#[test]
fn a_scripts_change_is_undone_from_the_submodules_commit() {
    let team = team("", "");
    team.person("chmod 600 lib/y");
    in_lib(&team, "a").run_script("rm y");
    team.undo_last_change("lib/y");
    assert_eq!((team.text("lib/y").as_str(), team.person("stat -c %a lib/y").as_str()), (LINES, "600"));
}

#[test]
fn a_submodule_that_nobody_works_in_is_not_surveyed_yet_its_changes_get_their_owners() {
    let team = team("", "");
    let (a, b) = team.agents();
    a.run_script("date >other/x; date >other/new; rm other/y; date >other/z");
    b.run("true >y").silent();
    assert!(!team.person("sameworld log export").contains("other/x"));
    a.read("other/z").silent();
    team.person("echo mine >>lib/x");
    b.run("git -C other stash -u").refused(&["claude/a in other/new, other/x, other/y, other/z"]);
    a.run("cd other; git restore .; git clean -qf").silent();
    a.run("git -C lib commit -qam all").refused(&["person in lib/x"]);
}

#[test]
fn the_stop_is_held_by_the_outer_repositorys_checks() {
    let team = team("[checks.two]\nrun = ['grep', '-q', 'two', 'x']\n", "");
    let a = in_lib(&team, "a");
    a.change("x", "two", "TWO");
    a.stop().silent();
    a.change("../x", "two", "TWO");
    a.stop().refused(&["CHECK_FAILED"]);
}

#[test]
fn a_nested_submodule_is_reached_only_by_what_recurses() {
    let team = team("", "");
    team.person("cd lib; git submodule add -q ../lib deep; git commit -qm deep; cd ..; git commit -qam lib");
    let (a, b) = team.agents();
    a.change("lib/deep/x", "two", "TWO");
    for line in ["git submodule update -f --recursive", "git -C lib submodule update -f", "rm -r lib"] {
        b.run(line).refused(&["claude/a in lib/deep/x"]);
    }
    b.run("git submodule update -f; git -C lib reset --hard").silent();
    has(&team.text("lib/deep/x"), &["TWO"]);
}

#[test]
fn an_ignored_file_has_no_owner_and_its_lines_stay_out_of_the_log() {
    let team = team("", "");
    let (a, b) = team.agents();
    a.write("lib/local", "first-secret\n").silent();
    team.put("lib/local", "second-secret\n");
    a.write("lib/local", "third\n").refused(&["STALE_READ", "+second-secret"]);
    b.run("git -C lib clean -fd; rm lib/local").passes();
    assert!(!team.person("sameworld log export").contains("-secret"));
}

#[test]
fn a_submodule_in_which_init_ran_keeps_its_own_store() {
    let team = team("", "");
    team.person("cd lib; sameworld init --host claude");
    in_lib(&team, "a").change("x", "two", "TWO");
    in_lib(&team, "b").run("git restore x").refused(&["claude/a in x"]);
    team.agent("c").run("git submodule update -f other; ls lib | xargs true").silent();
    assert!(!team.person("sameworld log export").contains("lib/x"));
}

#[test]
fn a_roles_patterns_are_from_the_outer_top() {
    let team = team("[roles.claude]\nwrite = ['lib/x']\n", "");
    let a = in_lib(&team, "a");
    a.change("x", "two", "TWO");
    a.run("git commit -qam inside").silent();
    a.edit("y", "two", "TWO").refused(&["SCOPE_VIOLATION", "lib/y"]);
    a.run("sed -i s/two/TWO/ y").passes();
    a.run("git commit -qam outside").refused(&["SCOPE_VIOLATION", "lib/y"]);
}

#[test]
fn its_stash_is_its_own_and_each_entry_has_its_owner() {
    let scene = |team: &Team| {
        let (a, b) = team.agents();
        a.change("lib/x", "two", "TWO");
        a.run("git -C lib stash -q").passes();
        b.change("x", "two", "TWO");
        b.run("git stash -q").passes();
        b.run("git -C lib stash drop -q")
    };
    let unguarded = team("", "--observe");
    scene(&unguarded).passes();
    assert_eq!(unguarded.person("git -C lib stash list"), "");

    let team = team("", "");
    scene(&team).refused(&["FOREIGN_WORK", "which claude/a made"]);
    team.agent("b").run("git stash drop -q").silent();
    in_lib(&team, "a").run("git stash pop -q").passes();
    has(&team.text("lib/x"), &["TWO"]);
}

#[test]
fn a_silent_revert_in_it_is_refused_with_the_way_to_mend_it() {
    let scene = |team: &Team| {
        team.person(
            "cd lib; git checkout -qb newer; seq -f 'total = price * %g + tax' 9 >feature.py
             git add -A; git commit -qm 'Add totals'; git checkout -qb own HEAD~",
        );
        let a = in_lib(team, "a");
        a.change("x", "two", "a line of the agent's own work");
        a.run("git commit -qam work").passes();
        a.run(SQUASH)
    };
    const SQUASH: &str = "git reset --soft newer && git commit -qm squash";
    let committed = |team: &Team| team.person("git -C lib show --format= --name-only");
    let unguarded = team("", "--observe");
    scene(&unguarded).passes();
    assert_eq!(committed(&unguarded), "feature.py\nx");

    let team = team("", "");
    let reason = scene(&team).refused(&["SILENT_REVERT", "Add totals"]);
    in_lib(&team, "a").run(&SQUASH.replace("&&", &format!("&& {} &&", offered(&reason, "next:")))).passes();
    assert_eq!(committed(&team), "x");
}
