//! Roles, rules, and the policy in force.

use crate::support::{OBSERVE, Project, findings};

const ROLES: &str = r#"
[roles.tester]
agents = ["tester*"]
write = ["tests/**", "fact:tests.*"]
[roles.guest]
agents = []
write = []
"#;

const RULES: &str = r#"
[[rules]]
name = "within-cap"
require = 'sum(facts("alloc.*")) <= fact("cap")'
[[rules]]
name = "forward-only"
require = '!had("state") || fact("state") in {"draft": ["review"], "review": ["done"], "done": []}[old("state")]'
fix = "go through review"
"#;

#[test]
fn a_role_limits_its_agents_and_their_sessions() {
    let project = Project::with_policy(ROLES);
    project.ok("propose --agent tester-1/session --set tests.passed=3");
    project.refused("propose --agent tester-1/session --set price=0", "reject", &["SCOPE_VIOLATION"]);
    project.ok("propose --agent anybody --set price=0");

    let guarded = Project::with_policy(&format!("[gate]\ndefault_role = 'guest'\n{ROLES}"));
    guarded.refused("propose --agent anybody --set price=0", "reject", &["SCOPE_VIOLATION"]);
    guarded.ok("propose --set price=0");
}

#[test]
fn an_invariant_holds_exactly_across_many_facts() {
    let project = Project::with_policy(RULES);
    project.ok("propose --agent a --set cap=0.3 --set alloc.a=0.1");
    project.ok("propose --agent b --set alloc.b=0.2");
    let verdict = project.refused("propose --agent c --set alloc.c=1e-20", "reject", &["RULE_VIOLATED"]);
    let message = "the rule within-cap would not hold: 0.30000000000000000001 <= 0.3 is false";
    assert_eq!(findings(&verdict)[0]["message"], message);

    let unguarded = Project::with_policy(&format!("{OBSERVE}{RULES}"));
    assert_eq!(unguarded.ok("propose --agent a --set cap=1 --set alloc.a=2")["would_be"], "reject");
}

#[test]
fn only_legal_transitions_pass() {
    let project = Project::with_policy(RULES);
    project.change("a", "state", "\"draft\"");
    let verdict = project.refused("propose --agent a --set 'state=\"done\"'", "reject", &["RULE_VIOLATED"]);
    assert_eq!(findings(&verdict)[0]["fix"], "go through review");
    project.change("a", "state", "\"review\"");
    project.change("a", "state", "\"done\"");
}

#[test]
fn a_rule_that_cannot_be_evaluated_blocks_and_underlines_the_place() {
    let project = Project::with_policy(RULES);
    let verdict = project.refused("propose --agent a --set alloc.a=1", "reject", &["RULE_ERROR"]);
    let underlined = "sum(facts(\"alloc.*\")) <= fact(\"cap\")\n                         ^^^^^^^^^^^";
    assert_eq!(findings(&verdict)[0]["detail"], underlined);
    project.ok("propose --agent a --set unrelated=1");
}

#[test]
fn a_required_layer_blocks_when_it_has_nothing_to_check() {
    let project = Project::with_policy("[gate]\nrequire = ['budget']\n[budgets.calls]\nlimit = 1");
    let verdict = project.refused("propose --agent a --set x=1", "repair", &["LAYER_REQUIRED"]);
    assert_eq!(verdict["layers"][2]["status"], "not_established");
    project.ok("propose --agent a --set x=1 --spend calls=1");
}

#[test]
fn an_agent_cannot_loosen_its_own_gate() {
    let project = Project::with_policy("[budgets.calls]\nlimit = 1");
    let spend = "propose --agent a --spend calls=1";
    project.ok(spend);
    project.write("sameworld.toml", "# only a comment\n[budgets.calls]\nlimit = 1");
    assert_eq!(project.call(spend).stderr, "");

    for (edit, warning) in [("[budgets.calls]\nlimit = 9", "differs"), ("[budgets.calls", "last good policy")]
    {
        project.write("sameworld.toml", edit);
        let reply = project.call(spend);
        assert!(reply.exit == 1 && reply.stderr.contains(warning), "{}", reply.stderr);
    }
    project.write("sameworld.toml", "[budgets.calls]\nlimit = 9");
    assert_eq!(project.expect(2, "policy adopt --agent a")["error"]["code"], "NOT_PERMITTED");
    assert_eq!(
        project.command("policy adopt").env("SAMEWORLD_AGENT", "a").output().unwrap().status.code(),
        Some(2)
    );
    assert_eq!(project.ok("policy show")["differs"], true);
    assert_eq!(project.ok("policy adopt")["adopted"], true);
    project.ok(spend);
    assert_eq!(project.ok("budget show calls")["remaining"], "7");
}

#[test]
fn an_agent_cannot_switch_a_world_in_use_to_observe_mode() {
    let project = Project::new();
    project.change("b", "x", "1");
    project.write("sameworld.toml", OBSERVE);
    project.refused("propose --agent a --set x=2", "repair", &["BLIND_WRITE"]);
    project.ok("policy adopt");
    project.ok("propose --agent a --set x=2");
}

#[test]
fn files_as_people_save_them_read_like_clean_ones() {
    let clean = "[gate]\nmode = \"observe\"\n\n[budgets.money]\nlimit = \"12.50\"\n";
    let utf16 = [0xFEFF].into_iter().chain(clean.encode_utf16()).flat_map(u16::to_le_bytes).collect();
    let shouted = "[GATE]\nMode = 'Observe'\n[Budgets.money]\nLIMIT = 12.50";
    let expected = Project::with_policy(clean).ok("policy show");
    for content in [format!("\u{feff}{}", clean.replace('\n', "\r\n")).into_bytes(), utf16, shouted.into()] {
        let project = Project::new();
        project.write("sameworld.toml", content);
        assert_eq!(project.ok("policy show"), expected);
    }
}
