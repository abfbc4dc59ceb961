//! Formatters, import sorters and generators take nobody's work, and hold nobody.

use super::{Agent, Team, has, offered};

const CODE: &str = "import os\nimport sys\n\n\ndef first():\n    return os.sep\n\n\ndef second():\n    return sys.argv\n\n\ndef third():\n    return (3)\n";

fn team() -> Team {
    Team::with("", &[("m.py", CODE)], "")
}

/// Leaves `m.py` as a tool would, which no hook can tell from the line.
fn rewrite(team: &Team, agent: &Agent, changes: &[(&str, &str)]) {
    let text = changes.iter().fold(team.text("m.py"), |text, (old, new)| {
        assert!(text.contains(old), "no {old:?} in {text}");
        text.replace(old, new)
    });
    team.project.write("next", &text);
    agent.run_script("cat ~/next >m.py");
}

/// Runs the command that a refusal offers, and returns what it committed.
fn commit_own(team: &Team, agent: &Agent) -> String {
    agent.run(offered(&agent.run("git commit -qam mine").refused(&["FOREIGN_WORK"]), "next:")).silent();
    team.person("git show HEAD:m.py | python3 -c 'import ast, sys; ast.parse(sys.stdin.read())'");
    team.person("git show HEAD:m.py")
}

#[test]
fn sorted_imports_stay_with_those_who_added_them() {
    let team = team();
    let (a, b) = team.agents();
    a.change("m.py", "import sys\n", "import sys\nimport abc\n");
    a.change("m.py", "os.sep", "abc.ABC");
    b.change("m.py", "import abc\n", "import abc\nimport json\n");
    b.change("m.py", "sys.argv", "json.loads");
    rewrite(
        &team,
        &b,
        &[(
            "import os\nimport sys\nimport abc\nimport json\n",
            "import abc\nimport json\nimport os\nimport sys\n",
        )],
    );
    a.run("ls").silent();
    let committed = commit_own(&team, &a);
    assert!(committed.contains("import abc") && committed.contains("abc.ABC") && !committed.contains("json"));
    b.stop().silent();
}

#[test]
fn an_import_that_a_tool_drops_is_reported() {
    let team = team();
    let (a, b) = team.agents();
    a.change("m.py", "import sys\n", "import sys\nimport abc\n");
    rewrite(&team, &b, &[("import abc\n", "")]);
    a.run("ls").tells(&["OBLIGATION_UNDONE", "-import abc"]);
    b.stop().refused(&["STALE_READ"]);
}

#[test]
fn a_new_layout_holds_nobody_and_each_commits_working_code() {
    let layouts = [
        ("    x = 1\n    return max(x,\n               2)", "    x = 1\n\n    return max(x, 2)"),
        ("    if (os.sep):\n        return (\n            1\n        )", "    if os.sep:\n        return 1"),
        (
            "    return [(1),\n        2,\n        3]",
            "    return [\n        1,\n        2,\n        3,\n    ]",
        ),
    ];
    for (written, formatted) in layouts {
        let team = team();
        let (a, b) = team.agents();
        b.change("m.py", "sys.argv", "sys.path");
        a.change("m.py", "    return os.sep", written);
        rewrite(&team, &b, &[(written, formatted)]);
        a.run("ls").silent();
        assert_eq!(commit_own(&team, &a), CODE.replace("    return os.sep", formatted).trim());
        b.stop().silent();
    }
}

#[test]
fn brackets_that_a_script_takes_back_are_a_loss() {
    let team = team();
    let (a, b) = team.agents();
    team.person("echo 'n = 1 + 2 * 3' >>m.py; git commit -qam n");
    a.change("m.py", "1 + 2", "(1 + 2)");
    b.run_script("git checkout -q m.py");
    a.run("ls").tells(&["OBLIGATION_UNDONE", "-n = (1 + 2) * 3"]);
}

#[test]
fn no_commit_is_offered_that_would_lack_some_of_the_agents_lines() {
    let team = team();
    let (a, b) = team.agents();
    a.change("m.py", "import os", "import abc");
    a.change("m.py", "os.sep", "abc.ABC");
    b.change("m.py", "import sys", "import json");
    let reason =
        a.run("git commit -qam mine").refused(&["your lines in m.py cannot be committed without theirs"]);
    assert!(!reason.contains("update-index"));
}

#[test]
fn nor_one_that_would_not_parse() {
    let team = team();
    let (a, b) = team.agents();
    b.change("m.py", "def third():\n", "TABLE = {\n    1: 2,\n}\n\n\ndef third():\n");
    a.change("m.py", "    1: 2,\n", "    1: 2,\n    3: 4,\n");
    a.run("git commit -qam mine").refused(&["cannot be committed without theirs"]);
}

#[test]
fn formatting_a_persons_file_is_not_working_in_it() {
    for (line, has_read) in [("~/black .", true), ("sh ~/black", false)] {
        let team = team();
        let a = team.agent("a");
        team.project.write("black", "#!/bin/sh\nsed -i 's/(3)/3/' m.py\n");
        team.person("chmod +x ~/black; sed -i s/os.sep/os.unfinished/ m.py");
        if has_read {
            a.read("m.py").silent();
        }
        a.change("x", "two", "TWO");
        a.run(line).silent();
        assert!(!commit_own(&team, &a).contains("unfinished"), "{line}");
        a.change("m.py", "sys.argv", "sys.path");
        a.run("git commit -qam both").silent();
    }
}

#[test]
fn the_offered_commit_leaves_what_others_staged() {
    let team = Team::new();
    let (a, b) = team.agents();
    team.person("sed -i s/one/ONE/ x y; git add x y; sed -i s/ONE/later/ y");
    b.change("x", "four", "FOUR");
    a.change("x", "eight", "EIGHT");
    a.write("new", "new\n").silent();
    let reason = a.run("git add new && git commit -qm mine x new").refused(&["your own lines alone"]);
    a.run(offered(&reason, "next:")).silent();
    let added = |how: &str| team.person(&format!("git diff {how} | grep '^[+-][^+-]' | xargs"));
    assert_eq!(added("HEAD~ HEAD"), "+new -eight +EIGHT");
    assert_eq!(added("--cached"), "-one +ONE -one +ONE");
    assert_eq!(added(""), "-four +FOUR -ONE +later");
    assert_eq!(team.person("ls .git | grep -c index"), "1");
}

#[test]
fn a_generator_may_replace_its_own_output() {
    let scene = |output: &str, first: &str, second: &str| {
        let files =
            [("out.txt", "count 0\n"), ("deps.lock", "count 0\n"), ("api.py", "# @generated\ncount 0\n")];
        let team = Team::with("", &files, "");
        let (a, b) = team.agents();
        for name in ["generate", "other"] {
            team.project.write(name, format!("sed -i \"s/count .*/count $(cat x y | wc -l)/\" {output}\n"));
        }
        a.change("x", "two", "two\nmore");
        a.run(first).silent();
        b.change("y", "two", "two\nmore");
        b.run(second).silent();
        has(&team.text(output), &["count 18"]);
        (a.run("ls").context.is_empty(), b.stop().refusal.is_none())
    };
    assert_eq!(scene("out.txt", "sh ~/generate", "ls && sh ~/generate"), (true, true));
    assert_eq!(scene("deps.lock", "sh ~/generate", "sh ~/other"), (true, true));
    assert_eq!(scene("api.py", "sh ~/generate", "sh ~/other"), (true, true));
    assert_eq!(scene("out.txt", "sh ~/generate", "sh ~/other"), (false, false));
    assert_eq!(scene("out.txt", "sh <<E\n. ~/generate\nE", "sh <<E\n. ~/other\nE"), (false, false));
}

#[test]
fn a_formatter_is_known_by_its_task_or_by_changing_only_signs() {
    for (line, new, is_quiet) in [
        ("~/npm run format", "+ A LIST", true),
        ("sh ~/npm", "- a list", true),
        ("sh ~/npm", "- a LIST", false),
    ] {
        let team = Team::with("", &[("notes.md", "# Notes\n")], "");
        let (a, b) = team.agents();
        a.change("notes.md", "Notes\n", "Notes\n* a list\n");
        team.project.write("npm", format!("#!/bin/sh\nsed -i 's/. a list/{new}/' notes.md\n"));
        team.person("chmod +x ~/npm");
        b.run(line).silent();
        assert_eq!([a.run("ls").context.is_empty(), b.stop().refusal.is_none()], [is_quiet; 2], "{new}");
        assert_eq!(b.run("git checkout .").refusal.is_some(), is_quiet);
    }
}

#[test]
fn no_commit_is_offered_of_lines_inside_anothers_block_or_of_half_a_move() {
    let team = Team::with("", &[("p.json", "[\n  1\n]\n"), ("list.txt", "a\n")], "");
    let (a, b) = team.agents();
    let refused = |file: &str| {
        a.run("git commit -qam mine").refused(&[&format!("your lines in {file} cannot be committed")]);
        team.person("git commit -qam all");
    };
    b.change("p.json", "[\n", "[\n  0,\n");
    b.change("p.json", "  1\n", "  1,\n  2\n");
    a.change("p.json", "  2\n", "  2\n  ,3,\n  4\n");
    refused("p.json");
    b.change("list.txt", "a\n", "a\nblock {\n}\n");
    a.change("list.txt", "{\n", "{\n  inside\n");
    refused("list.txt");
    b.change("x", "two", "TWO");
    a.run("git mv x w").silent();
    refused("w");
}

#[test]
fn status_calls_nobody_stale_after_a_change_of_layout() {
    let team = team();
    team.agent("a").read("m.py").silent();
    let stale = || team.json("status")["workspaces"][0]["work"][0]["stale"].to_string();
    team.person("sed -i 's/first():/first( ):/' m.py");
    assert_eq!(stale(), "[]");
    team.person("sed -i s/first/other/ m.py");
    assert_eq!(stale(), r#"["m.py"]"#);
}
