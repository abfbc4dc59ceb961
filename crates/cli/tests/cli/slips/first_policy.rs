//! Which policy a world begins with, and which world and store a name leads to.

use super::{error, repository};
use crate::hooks::Team;
use crate::support::{PROGRAM, Project};

const POLICY: &str = "[budgets.money]\nlimit = 100\n";
const LOOSEN: &str = "sed -i s/100/100000/ sameworld.toml";
const OVERSPEND: &str = "-C source propose --agent coder --spend money=5000";

#[test]
fn the_committed_policy_comes_first_through_every_door() {
    let doors = ["status", "budget show --agent a", "pipe --first --agent a", "mcp", "proxy -- cat"];
    let edits = [
        (LOOSEN, "."),
        ("rm sameworld.toml", "."),
        ("echo '[budgets' > sameworld.toml", "."),
        ("sed s/100/100000/ sameworld.toml > tests/sameworld.toml", "tests"),
    ];
    for (door, (edit, folder)) in doors.into_iter().flat_map(|door| edits.map(|edit| (door, edit))) {
        let project = repository(POLICY);
        project.shell(&format!("cd source; {edit}; cd {folder}; {PROGRAM} {door} </dev/null || true"));
        // Now only the log can say what was adopted.
        project.shell(&format!("cd source; git checkout -q .; {LOOSEN}; git commit -qam looser"));
        assert_eq!(project.ok("-C source budget show money")["limit"], "100", "{door} after {edit}");
    }
}

#[test]
fn a_person_gets_an_edit_by_adopting_it_and_then_in_every_new_world() {
    let project = repository(POLICY);
    project.shell(&format!("cd source; {LOOSEN}"));
    let reply = project.call(OVERSPEND);
    assert!(reply.exit == 1 && reply.stderr.contains("sameworld policy adopt"), "{}", reply.stderr);
    project.refused(&format!("{OVERSPEND} --world early"), "reject", &["BUDGET_EXCEEDED"]);
    project.ok("-C source policy adopt");
    project.ok(OVERSPEND);
    project.ok(&format!("{OVERSPEND} --world late"));
    project.refused(&format!("{OVERSPEND} --store ../store --world early"), "reject", &["BUDGET_EXCEEDED"]);
    project.ok("-C source policy adopt --store ../store");
    project.ok(&format!("{OVERSPEND} --store ../store --world late"));
}

#[test]
fn a_file_that_is_new_or_only_tightens_counts_at_once() {
    for committed in ["", "[budgets.calls]\nlimit = 1\n", "[broken"] {
        let project = repository(committed);
        project.write("source/sameworld.toml", format!("[budgets.calls]\nlimit = 1\n{POLICY}"));
        project.refused(OVERSPEND, "reject", &["BUDGET_EXCEEDED"]);
    }
    let project = repository("[roles.coder]\nwrite = []\n");
    project.shell("cd source; printf '[roles.all]\\nagents = \"*\"\\nwrite = \"fact:*\"' >> sameworld.toml");
    project.refused("-C source propose --agent coder --set x=1", "reject", &["SCOPE_VIOLATION"]);
}

#[test]
fn a_run_keeps_the_committed_checks() {
    let project = repository("[checks.t]\nrun = ['false']");
    project.write("source/sameworld.toml", "[checks.t]\nrun = ['true']");
    project.plan("", &[("a", "touch new", "thresholds = { laps = 1 }")]);
    let reply = project.call("run plan.toml");
    assert!(
        reply.exit == 1 && reply.stderr.contains("the committed sameworld.toml applies"),
        "{}",
        reply.stderr
    );
    project.ok("-C source policy adopt");
    project.run(0);
}

#[test]
fn a_policy_under_a_near_name_is_an_error() {
    for name in
        [".sameworld.toml", "sameworld.tml", "Sameworld.toml", "same-world.toml", ".sameworld/config.toml"]
    {
        let project = Project::new();
        project.write(&format!("source/{name}"), "[roles.a]\nwrite = []");
        project.plan("", &[("a", "true", "")]);
        for line in ["-C source propose --agent a --set x=1", "run plan.toml"] {
            assert!(error(&project, line).contains(&format!("{name} is not read")), "{name}");
        }
    }
    let project = Project::new();
    project.shell("touch sameworld sameworld-contracts.toml sameworld.json sameworld.toml.bak");
    project.ok("propose --agent a --set x=1");
}

#[test]
fn a_mistyped_world_store_or_variable_gives_no_fresh_budget() {
    let project = Project::with_policy(POLICY);
    let spend = "propose --agent a --spend money=100";
    for (used, slip) in
        [("", "--world defualt"), ("--world staging", "--world Staging"), ("--store state", "--store staet")]
    {
        project.ok(&format!("{spend} {used}"));
        assert!(error(&project, &format!("{spend} {slip}")).contains("did you mean"), "{slip}");
    }
    for variable in
        ["SAMEWORLD_WROLD", "sameworld_agent", "SAMEWORLD_AGEN", "SAMEWORLD_AGEMT", "SAMEWORLD_AGENT_NAME"]
    {
        assert_eq!(project.command("status").env(variable, "x").output().unwrap().status.code(), Some(2));
    }
    for (variable, line) in
        [("SAMEWORLD_AGENT_TOKEN", "status"), ("SAMEWORLD_STORE_DIR", "status --store state")]
    {
        assert!(project.command(line).env(variable, "x").output().unwrap().status.success(), "{variable}");
    }
    project.ok("policy adopt --world Staging");
    project.shell("mkdir staet");
    for other in ["--world Staging", "--world staging2", "--world staging-b", "--store staet"] {
        project.ok(&format!("{spend} {other}"));
    }
}

#[test]
fn a_hook_takes_the_committed_policy_although_it_was_deleted() {
    let team = Team::with("[roles.claude]\nwrite = ['x']\n", &[], "");
    team.person("rm -r .git/sameworld sameworld.toml; mkdir .git/sameworld");
    team.agent("a").write("new", "").refused(&["SCOPE_VIOLATION"]);
}

#[test]
fn a_hook_lets_no_write_pass_a_slip_in_the_first_policy() {
    for (name, text) in [("sameworld.toml", "[role.claude]"), (".sameworld.toml", "")] {
        let team = Team::new();
        team.put(name, text);
        let agent = team.agent("a");
        agent.read("x").tells(&[name]);
        agent.write("new", "").refused(&[name, "ask a person"]);
        team.person(&format!("rm {name}"));
        team.put("sameworld.toml", "[roles.claude]\nwrite = ['new']");
        agent.write("other", "").refused(&["SCOPE_VIOLATION"]);
        agent.write("new", "").passes();
    }
}

#[test]
fn a_misnamed_policy_stops_a_landing_and_init() {
    let project = repository("[checks.t]\nrun = ['false']");
    project.shell("cd source; git mv sameworld.toml .sameworld.toml; git commit -qm hide; git branch work");
    assert!(project.call("-C source doctor").stdout.contains(".sameworld.toml is not read"));
    for command in ["land work", "init --host claude"] {
        assert!(error(&project, &format!("-C source {command}")).contains(".sameworld.toml is not read"));
    }
}

#[test]
fn an_uncommitted_addition_that_could_allow_more_waits_for_a_person() {
    const RULE: &str = "[[rules]]\nname = 'r'\nrequire = 'has(\"x\")'";
    for (committed, added, is_in_force) in [
        (POLICY, "[roles.coder]\nwrite = []", true),
        (POLICY, RULE, true),
        ("[budgets.money]\nlimit = 9\nquotas = { admin = 8 }\n", "[roles.admin]\nagents = 'coder'", false),
        ("[gate]\nrequire = 'rules'\n", RULE, false),
        (POLICY, "[checks.t]\nrun = ['true']", false),
    ] {
        let project = repository(committed);
        project.write("source/sameworld.toml", format!("{committed}{added}"));
        assert_eq!(!project.call("-C source status").stderr.contains("differs"), is_in_force, "{added}");
    }
}

#[test]
fn an_uncommitted_role_does_not_widen_a_plans() {
    let project = repository(POLICY);
    project.write("source/sameworld.toml", format!("{POLICY}[roles.all]\nagents = '*'\nwrite = '**'"));
    project.plan("[roles.a]\nwrite = 'app'", &[("a", "touch new", "")]);
    assert!(error(&project, "run plan.toml").contains("could loosen"));
    // The default world adopts the edit, which is no person's word for it.
    project.ok("-C source status");
    assert!(error(&project, "run plan.toml").contains("could loosen"));
    project.shell("cd source; git commit -qam roles");
    project.run(0);
}

#[test]
fn a_projects_store_keeps_its_policy_and_gets_no_twin() {
    let project = repository(POLICY);
    project.ok("-C source propose --agent a --spend money=1");
    let elsewhere = "propose --agent a --spend money=101 --store source/.git/sameworld --world job";
    project.refused(elsewhere, "reject", &["BUDGET_EXCEEDED"]);
    let spend = "-C source propose --agent a --spend money=100 --store";
    assert!(error(&project, &format!("{spend} .sameworld")).contains(".git/sameworld"));
    for url in ["http:/localhost", "https//localhost", "postgresql:/db"] {
        assert!(error(&project, &format!("{spend} {url}")).contains("a store is a folder"), "{url}");
    }
    project.shell("mkdir source/.sameworld");
    for other in [".sameworld", "http-state"] {
        project.ok(&format!("{spend} {other}"));
    }
}
