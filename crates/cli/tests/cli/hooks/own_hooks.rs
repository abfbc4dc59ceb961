//! Calls that would switch the guard off.

use super::{Team, has};

const SETTINGS: &str = ".claude/settings.local.json";
const START: &str = "{\n  \"hooks";

fn is_on(team: &Team) -> bool {
    team.json("status")["hooks_off"].is_null()
}

#[test]
fn a_call_that_plainly_takes_the_hooks_out_is_refused() {
    let team = Team::new();
    let a = team.agent("a");
    for line in ["rm -rf .claude", "rm .claude/*.json", "mv .claude ../aside", "cd .claude && rm -r ../.cl*"]
    {
        a.run(line).refused(&["SCOPE_VIOLATION", "sameworld uninstall"]);
    }
    a.run("git -c core.hooksPath=/dev/null commit --allow-empty -m x").refused(&["--no-verify"]);
    a.read(SETTINGS).passes();
    for (old, new) in
        [(START, "{\"disableAllHooks\": true,\"hooks"), ("\"PreToolUse\":", "\"Other\":"), (START, "")]
    {
        a.edit(SETTINGS, old, new).refused(&["switch off"]);
    }
    a.write(".claude/settings.json", "{\"disableAllHooks\": true}").refused(&["switch off"]);
    a.edit(SETTINGS, START, "{\"model\": \"other\",\"hooks").silent();
    a.write(".claude/settings.json", "{}").silent();
    a.run("rm -rf .claude/settings.json .claude/commands *").silent();
    assert!(is_on(&team));
}

#[test]
fn what_any_other_call_switches_off_is_put_back_and_told() {
    let team = Team::new();
    let a = team.agent("a");
    team.project.write("tidy", "rm -rf .claude");
    for line in [
        "sh ~/tidy",
        "echo {} >>.claude/x; sed -i '1a\"disableAllHooks\": true,' .claude/settings.local.json",
        "git config core.hooksPath /dev/null",
        "rm -rf .git/hooks",
        "chmod -x .git/hooks/*",
        "mkdir own; git config core.hooksPath own",
    ] {
        a.run(line).tells(&["back on"]);
        assert!(is_on(&team), "{line}");
    }
    assert_eq!(team.person("git config core.hooksPath"), "own");
    a.run("echo broken >>.claude/settings.local.json").tells(&["hooks are off", "not valid JSON"]);
}

#[test]
fn what_a_person_switches_off_stays_off_and_status_says_so() {
    let team = Team::new();
    let a = team.agent("a");
    a.run("touch x").silent();
    team.person("git config core.hooksPath /dev/null");
    a.run("touch x").tells(&["hooks are off"]);
    a.run("touch x").silent();
    has(&team.person("sameworld status"), &["hooks are off: core.hooksPath is /dev/null"]);
}
