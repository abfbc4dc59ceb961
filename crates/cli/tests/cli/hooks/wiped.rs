//! What a command overwrites is reported to its owner, and nothing else is.

use serde_json::json;

use super::{Team, has, offered};

#[test]
fn a_script_that_overwrites_lines_is_reported_and_holds_its_agent() {
    for script in ["echo generated >x", ": >x", "sed -i /TWO/d x", "sed -i s/TWO/2/ x"] {
        let team = Team::new();
        let (a, b) = team.agents();
        a.change("x", "two", "TWO");
        b.run_script(script);
        b.stop().refused(&["STALE_READ", "claude/a"]);
        let notice = a.run("ls").passes().context;
        has(&notice, &["OBLIGATION_UNDONE", "claude/b", "-TWO"]);
        a.run(offered(&notice, "-TWO")).silent();
        assert!(team.text("x").contains("TWO"));
    }
}

#[test]
fn other_lines_a_new_layout_and_a_knowing_edit_are_no_loss() {
    let team = Team::new();
    let (a, b) = team.agents();
    a.change("x", "two", "TWO");
    b.run_script("sed -i 's/six/SIX/; s/TWO/TWO;/' x");
    b.read("x").passes();
    b.run("sed -i s/TWO/TWO_REFINED/ x").silent();
    a.run("ls").silent();
    b.stop().silent();
}

#[test]
fn what_an_agent_discarded_itself_cannot_be_undone() {
    for between in ["true", "sed -i s/one/ONE/ x; git commit -qam one"] {
        let team = Team::new();
        let (a, b) = team.agents();
        a.run("echo more >>x").silent();
        a.run("git checkout .").silent();
        team.person(between);
        b.run("git rm -q x").silent();
        a.run("touch new").silent();
    }
}

#[test]
fn past_the_limits_of_a_line_an_overwrite_is_refused_or_told_at_once() {
    let team = Team::new();
    let (a, b) = team.agents();
    a.run("echo work >>x; echo work >f3").silent();
    let lines = [
        format!("for file in NAME {}; do echo new >$file; done", "y ".repeat(64)),
        format!("{}cp y NAME", "true; ".repeat(1001)),
        format!("cat >NAME <<'E'\n{}E\n", "data line\n".repeat(110_000)),
    ];
    let ask = |line: String| b.begin("Bash", json!({"command": line})).0;
    for line in lines {
        ask(line.replace("NAME", "x")).refused(&["BLIND_WRITE", "claude/a"]);
        ask(line.replace("NAME", "z")).silent();
    }
    b.run("for n in {1..65}; do echo new >f$n; done").tells(&["overwrote a change to f3", "sameworld undo"]);
    a.run("ls").tells(&["OBLIGATION_UNDONE", "f3"]);
}

#[test]
fn the_offered_commands_work_for_a_name_that_starts_with_a_dash() {
    let team = Team::with("", &[("-n", "1\n"), ("-m", "1\n")], "");
    let (a, b) = team.agents();
    a.change("-n", "1", "2");
    b.change("-m", "1", "2");
    let reason = b.run("git checkout .").refused(&["claude/a"]);
    b.run(offered(&reason, "only your own")).silent();
    team.person(offered(&reason, "ask a person"));
    b.run("git checkout .").passes();
}

#[test]
fn a_command_that_overwrites_a_persons_work_is_reported_to_both_and_holds_its_agent() {
    let lines = ["sh ~/wipe", "sh ~/remove", "sh ~/empty", "sed -i '/mine/d' x", "sed -i s/mine/ours/ x"];
    for line in lines {
        let team = Team::new();
        let a = team.agent("a");
        team.project.write("wipe", "git checkout -q .\n");
        team.project.write("remove", "rm notes\n");
        team.project.write("empty", ": >notes\n");
        team.person("echo all mine here >>x; echo mine >notes");
        let told = a.run(line).passes().context;
        has(&told, &["your command overwrote uncommitted work of a person", "claude/a overwrote your"]);
        a.stop().refused(&["by a person that you had not seen"]);
        a.run(offered(&told, "of a person")).silent();
        team.person("grep mine x; grep mine notes");
        a.stop().silent();
        a.run("git checkout . && git clean -f").refused(&["a person in x"]);
    }
}

#[test]
fn a_knowing_edit_and_a_persons_own_typing_are_not_reported() {
    let team = Team::new();
    let a = team.agent("a");
    team.person("echo limit = 1 >>x; echo mine >>y");
    let (_, call) = a.begin("Bash", json!({"command": "sh ~/work"}));
    team.person("sed -i s/1/2/ x");
    a.finish(call, Ok(json!({}))).silent();
    a.read("y").silent();
    a.run("sed -i s/mine/ours/ y").silent();
    a.stop().silent();
}

#[test]
fn a_line_that_is_touched_up_stays_a_persons_and_an_unseen_one_an_agents() {
    let is_kept = |is_persons: bool, change: &dyn Fn(&super::Agent)| {
        let team = Team::new();
        let (a, b) = team.agents();
        let line = "echo 'mine = check(old)' >>x";
        if is_persons {
            team.person(line);
        } else {
            b.run(line).silent();
        }
        change(&a);
        a.run("git checkout -- .").refusal.is_some()
    };
    let rename = |a: &super::Agent| drop(a.run("sed -i s/old/new/ [xy]").passes());
    let edit = |a: &super::Agent| a.change("x", "old", "new");
    assert!(is_kept(true, &rename) && is_kept(true, &edit) && is_kept(false, &rename));
    assert!(!is_kept(false, &edit) && !is_kept(true, &|a| a.change("x", "mine = check(old)", "other()")));
}

#[test]
fn a_persons_ignored_settings_come_back_after_any_command_that_overwrites_them() {
    let scene = |line: &str| {
        let team = Team::with("", &[(".gitignore", ".env*\n"), ("example", "KEY=\n")], "");
        team.put(".env.local", "KEY=precious\n");
        team.project.write("setup", "cp example .env.local\n");
        let told = team.agent("a").run(line).passes().context;
        (team, told)
    };
    for line in ["rm -f .env.*", "sh ~/setup"] {
        let (team, told) = scene(line);
        assert!(!team.agent("a").stop().refusal.unwrap_or_default().contains("precious"));
        team.agent("a").run(offered(&told, "of a person in .env.local")).silent();
        assert_eq!(team.text(".env.local"), "KEY=precious\n");
    }
    assert!(scene("rm .env.local").1.starts_with("A command of claude/a deleted .env.local"));
    for line in ["echo MORE=1 >>.env.local", "cp example .env; sh -c 'echo 1 >.env'"] {
        assert_eq!(scene(line).1, "", "{line}");
    }
}

#[test]
fn a_stash_takes_no_ignored_settings_unless_the_line_brings_them_back() {
    let team = Team::new();
    let a = team.agent("a");
    a.run("git stash -a").refused(&[".claude/settings.local.json", "git stash -u"]);
    a.run("git stash -u").silent();
    a.run("git stash -a; git stash pop").silent();
}

#[test]
fn what_a_person_has_only_in_the_index_is_not_swept_away() {
    let team = Team::new();
    let a = team.agent("a");
    team.person("echo good >>x; git add x; sed -i s/good/experiment/ x; echo 1 >>y; git add y; echo 2 >>y");
    for line in ["git reset", "git restore --staged .", "git add -A"] {
        let reason = a.run(line).refused(&["only in git's index, in x"]);
        assert!(!reason.contains("x, y"));
    }
    a.run("git reset -q -- y; git add x").silent();
    a.run("git reset").silent();
}

#[test]
fn a_script_that_resets_a_persons_small_edit_is_told_of_and_one_that_touches_it_up_is_not() {
    let scene = |edit: &str, script: &str| {
        let team = Team::with("", &[("a.py", "if count == 1 and all(items):\n    go()\n")], "");
        team.person(&format!("sed -i '{edit}' a.py"));
        team.project.write("script.sh", script);
        team.agent("a").run("sh ~/script.sh")
    };
    for edit in ["s/==/>=/", "s/all/any/"] {
        scene(edit, "git checkout -- .").tells(&["overwrote uncommitted work of a person in a.py"]);
        scene(edit, "sed -i s/items/parts/ a.py").silent();
    }
}

#[test]
fn the_copy_of_a_folder_is_judged_like_a_write_of_each_file() {
    let scene = |team: &Team, line: &str| {
        team.person("mkdir -p lib ../new/lib; echo old >lib/f; git add lib; git commit -qm lib");
        team.person("echo new >../new/lib/f; echo new >../new/lib/g; echo mine >>lib/f");
        team.agent("a").run(line)
    };
    for line in [
        "cp -r ../new/lib .",
        "cp -a ../new/. .",
        "cp -rT ../new/lib lib",
        "cp ../new/lib/* lib/",
        "cp -r ../new/* .",
    ] {
        let unguarded = Team::observed();
        scene(&unguarded, line).passes();
        assert_eq!(unguarded.text("lib/f"), "new\n", "{line}");
        scene(&Team::new(), line).refused(&["BLIND_WRITE", "lib/f"]);
    }
    for line in ["cp -rn ../new/lib .", "cp ../new/lib/g* lib", "cp -r ../new/lib lib", "cp -r ../new ."] {
        scene(&Team::new(), line).silent();
    }
    let team = Team::new();
    scene(&team, "cp -r lib ../new").silent();
    team.agent("a").run("cp -r ../new/lib .").silent();
}

#[test]
fn a_persons_ignored_settings_are_not_replaced_in_silence() {
    let team = Team::with("", &[(".gitignore", ".env\n"), ("example", "TOKEN=\n")], "");
    let a = team.agent("a");
    team.person("echo TOKEN=hush >.env");
    assert!(!a.write(".env", "DEBUG=1\n").refused(&["BLIND_WRITE"]).contains("hush"));
    for line in ["cp example .env", "echo A=1 >.env"] {
        assert!(!a.run(line).refused(&["BLIND_WRITE"]).contains("hush"));
    }
    a.run("python3 -c pass").silent();
    team.person("mv .gitignore ..");
    a.run("git clean -fq").refused(&["FOREIGN_WORK", ".env"]);
    team.person("mv ../.gitignore .");
    a.run("cat .env").passes();
    let told = a.run("cp example .env").passes().context;
    team.person(super::offered(&told, "of a person in .env"));
    assert_eq!(team.text(".env"), "TOKEN=hush\n");
    a.read(".env").passes();
    a.run("sed -i s/hush/new/ .env").silent();
    a.write(".env", "TOKEN=new\nDEBUG=1\n").silent();
}
