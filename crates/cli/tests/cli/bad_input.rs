//! Wrong policies, plans and arguments: exit 2, the place and a hint, and nothing runs.

use crate::support::Project;

#[track_caller]
fn assert_error(project: &Project, command: &str, line: Option<u64>, cause: &str) {
    let error = &project.expect(2, command)["error"];
    assert!(error["message"].as_str().unwrap().contains(cause), "{error}");
    assert_eq!(error["line"].as_u64(), line, "{error}");
    assert!(line.is_none() || error["hint"].is_string(), "{error}");
}

#[test]
fn a_wrong_policy_is_refused_at_its_line() {
    for (policy, line, cause) in [
        ("[gate]\nmod = 'observe'", 2, "unknown key `mod`"),
        ("[gate]\nmode = 'warn'", 2, "unknown value"),
        ("[gate]\ndefault_role = 'guest'", 2, "no role"),
        ("\n[budgets.x]", 2, "has no `limit`"),
        ("[budgets.x]\nlimit = -1", 2, "negative"),
        ("[budgets.x]\nlimit = inf", 2, "not a finite"),
        ("[budgets.x]\nlimit = '1e30'", 2, "overflows"),
        ("[budgets.x]\nlimit = 5\nquotas = { a = 3, b = 3 }", 3, "past the limit"),
        ("[roles.r]\nwrite = [\n'ok',\n'src/[']", 4, "bad pattern"),
        ("[roles.r]\nwrite = ['../up']", 2, "outside the tree"),
        ("[[rules]]\nname = 'r'\nrequire = '''\nfact('a') > 1 &&\nfcat('b') > 1'''", 5, "unknown function"),
        ("[[rules]]\nname = 'r'\nrequire = '1 < 2'", 3, "never run"),
        ("[gate]\nmode = observe", 2, "not valid TOML"),
    ] {
        let project = Project::with_policy(policy);
        assert_error(&project, "propose --agent a --set x=1", Some(line), cause);
        assert_eq!(project.ok("log")["events"].as_array().unwrap().len(), 0);
    }
}

#[test]
fn an_error_underlines_its_place() {
    let project = Project::with_policy("[[rules]]\nname = 'r'\nrequire = 'summ(facts(\"a.*\")) < 1'\n");
    let expected = "\
error: unknown function `summ`
 --> sameworld.toml:3:12
  |
3 | require = 'summ(facts(\"a.*\")) < 1'
  |            ^^^^
hint: did you mean `sum`?
";
    assert_eq!(project.call("policy check sameworld.toml").stderr, expected);
}

#[test]
fn a_wrong_plan_is_refused_before_anything_runs() {
    for (rest, line, cause) in [
        ("run = ['true']\nwrites = []", 5, "unknown key"),
        ("after = []", 3, "has no `run`"),
        ("run = 'make all'", 4, "a list"),
        ("run = []", 4, "a list"),
        ("run = ['no-such-program']", 4, "no program"),
        ("run = ['./tool.sh']", 4, "no program"),
        ("run = ['sh', '{plan_dir}/gone.sh']", 4, "no script"),
        ("run = ['true']\naccept = ['no-such-check']", 5, "no program"),
        ("run = ['true']\nafter = ['frist']", 5, "no node"),
        (
            "run = ['true']\nafter = ['c']\n[nodes.c]\nrun = ['true']\nafter = ['first', 'b']",
            5,
            "b needs c needs b",
        ),
        ("run = ['true']\nafter = ['b']", 5, "cycle"),
        ("run = ['true']\nread = ['{a']", 5, "bad pattern"),
        ("run = ['true']\nwrite = ['/etc/**']", 5, "outside the tree"),
        ("run = ['true']\ntimeout = 'soon'", 5, "not a duration"),
        ("run = ['true']\nslots = { gpu = 1 }", 5, "no slot"),
        ("run = ['true']\n[run]\nslots = { cpu = 0 }", 6, "out of range"),
        ("run = ['true']\n[run]\nsource = 'nowhere'", 6, "not a folder"),
        ("run = ['true']\n[run]\nlink = ['.venv']", 6, "to link"),
        ("run = ['true']\n[budgets.x]\nlimit = 1\nquotas = { b = 2 }", 7, "past the limit"),
    ] {
        let project = Project::new();
        project.write(
            "plan.toml",
            format!("[nodes.first]\nrun = ['touch', '{{plan_dir}}/ran']\n[nodes.b]\n{rest}"),
        );
        assert_error(&project, "run plan.toml", Some(line), cause);
        assert!(!project.path("ran").exists());
    }
}

#[test]
fn wrong_arguments_commit_nothing() {
    let project = Project::with_policy("[budgets.money]\nlimit = 5");
    project.write("twice.json", "{\"set\": {\n\"a\": 1,\n\"a\": 2}}");
    project.write("typo.json", "{\n\"sets\": {}}");
    for (arguments, cause) in [
        ("--spend money=-1", "negative"),
        ("--spend money=NaN", "not a finite"),
        ("--spend money=inf", "not a finite"),
        ("--spend money=1e40", "overflows"),
        ("--spend money=9e17 --spend money=9e17", "overflows"),
        ("--spend mony=1", "no budget"),
        ("--set name=bob", "not valid JSON"),
        ("--set name", "no `=`"),
        ("--set =1", "empty"),
        ("--delete ok", "twice"),
        ("--keep typo", "never been written"),
        ("--agent person", "reserved"),
        ("--world ../up", "not a valid name"),
        ("--file gone.json", "gone.json"),
        ("--bogus", "unexpected argument"),
    ] {
        assert_error(&project, &format!("propose --set ok=1 {arguments}"), None, cause);
    }
    assert_error(&project, "propose --file typo.json", Some(2), "unknown field");
    assert_eq!(project.expect(2, "propose --file twice.json")["error"]["line"], 3);
    project.write("both.json", "{\"set\": {\"a\": 1},\n\"delete\": [\"a\"]}");
    assert_error(&project, "propose --file both.json", Some(2), "written twice");
    project.write("view.json", "{\"set\": {\"a\": 1},\n\"view\": \"v\"}");
    assert_error(&project, "propose --file view.json", Some(2), "unknown field");
    assert_error(&project, "budget reserve money -1", None, "negative");
    assert_eq!(project.fact("ok")["exists"], false);
}

#[test]
fn an_agents_text_cannot_act_on_the_terminal() {
    let project = Project::new();
    project.plan("", &[("a", r#"printf '\033[2Jhello'; touch "$(printf 'x\033[31m')""#, "")]);
    for line in ["run plan.toml", "log --world run-1"] {
        let stdout = project.call(line).stdout;
        assert!(stdout.contains("x\\u{1b}[31m") && !stdout.contains('\x1b'), "{stdout}");
    }
}

#[test]
fn all_commands_give_one_code_for_one_mistake() {
    let project = Project::new();
    project.write("source/file", "");
    project.commit_source();
    let unreadable = "propose --file, policy check, policy adopt, run, replay, evidence inspect, handoff verify, \
                      handoff accept, analyze glue, analyze identity, analyze context, log import, contract diff file";
    let unknown = "land, audit, check, check --base, arbitrate --snapshot, budget show, budget settle, \
                   effect show, blame, approve, resolve --real, evidence withdraw, token revoke, reopen";
    for (commands, code) in [(unreadable, "BAD_INPUT"), (unknown, "NOT_FOUND")] {
        for command in commands.split(", ") {
            let error = &project.expect(2, &format!("-C source {command} gone"))["error"];
            assert_eq!(error["code"], code, "{command}: {error}");
        }
    }
}

#[test]
fn a_filter_is_never_ignored() {
    let project = Project::new();
    project.change("a", "x", "1");
    assert_error(&project, "log --after 1 export part.jsonl", None, "filters");
    assert!(!project.path("part.jsonl").exists());
    assert_eq!(project.ok("log export whole.jsonl")["events"], project.ok("log verify")["events"]);
}
