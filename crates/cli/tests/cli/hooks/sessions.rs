use serde_json::json;

use super::{Team, has};

#[test]
fn g14_one_budget_counts_the_starts_of_a_whole_tree() {
    let starts = |flags| {
        let team = Team::with("[budgets.starts]\nlimit = 3\ncounts = ['Agent']\n", &[], flags);
        let root = team.agent("a");
        let start = |agent: &super::Agent, tool| agent.begin(tool, json!({"prompt": "go"})).0;
        start(&root, "Agent").silent();
        start(&root.subagent("1"), "Agent").silent();
        start(&team.agent("b"), "spawn_agent").silent();
        root.read("x").silent();
        start(&root.subagent("2"), "Agent")
    };
    starts("--observe").passes();
    starts("").refused(&["BUDGET_EXCEEDED", "0 of 3"]);
}

#[test]
fn sub_agents_are_agents_of_their_own_until_they_finish() {
    let team = Team::new();
    let parent = team.agent("a");
    let (first, second) = (parent.subagent("1"), parent.subagent("2"));
    parent.change("z", "two", "TWO");
    second.read("x").silent();
    first.change("x", "two", "TWO");
    second.write("x", "new\n").refused(&["helper/a/1"]);
    assert!(parent.run("sameworld brief").silent().output.starts_with("Nothing"));
    has(&second.run("sameworld brief").silent().output, &["helper/a/1 changed x"]);

    parent.run("git commit -qam all").refused(&["helper/a/1"]);
    second.run("git restore z").refused(&["claude/a"]);
    first.stop().silent();
    parent.run("git commit -qam all").silent();
}

#[test]
fn the_work_of_an_ended_session_can_be_committed_but_is_not_wiped_by_accident() {
    let team = Team::new();
    let (old, new) = team.agents();
    old.change("x", "two", "TWO");
    old.change("y", "two", "TWO");
    old.event("SessionEnd", json!({"reason": "clear"})).silent();
    new.run("git commit -qm yesterday x").silent();
    new.run(super::offered(&new.run("git restore .").refused(&["has ended"]), "has ended")).silent();
    new.run("git restore .").silent();
}

#[test]
fn after_compaction_a_view_vouches_for_no_text() {
    let team = Team::with("[budgets.calls]\nlimit = 9\n", &[], "");
    let (a, b) = team.agents();
    b.change("x", "two", "TWO");
    a.read("x").silent();
    a.change("y", "two", "TWO");
    a.event("SessionStart", json!({"source": "compact"})).tells(&[
        "Your uncommitted work: y",
        "claude/b: x",
        "9 of 9",
    ]);
    a.write("x", "from memory\n").refused(&["BLIND_WRITE", "claude/b"]);
    a.write("y", "its own\n").silent();
    a.read("x").silent();
    a.write("x", "after reading\n").silent();

    let quiet = Team::new();
    quiet.agent("a").event("SessionStart", json!({"source": "resume"})).silent();
}

#[test]
fn a_new_prompt_tells_of_a_persons_switch() {
    let team = Team::new();
    let a = team.agent("a");
    a.change("x", "two", "TWO");
    a.run("git switch -qc work && git commit -qam work").silent();
    team.person("git switch -q main");
    let said = a.event("UserPromptSubmit", json!({})).passes().context;
    assert!(said.contains("a person switched") && !said.contains("undid"), "{said}");
    a.edit("y", "two", "TWO").passes();
}

#[test]
fn an_agents_shell_cannot_make_a_persons_decision() {
    let team = Team::with("[budgets.calls]\nlimit = 9\n", &[], "");
    let a = team.agent("a");
    has(&a.run("sameworld budget reset calls").output, &["Exit code 2", "the agent claude/a"]);
    has(&a.run("echo 'sameworld policy adopt' | sh").output, &["Exit code 2", "the agent claude/a"]);
    team.person("sameworld budget reset calls");
}

#[test]
fn status_shows_who_works_on_what_and_who_is_stale() {
    let team = Team::new();
    let (a, b) = team.agents();
    a.read("x").silent();
    b.change("x", "two", "TWO");
    let work = json!([
        {"agent": "claude/a", "presence": "working", "files": [], "stale": ["x"]},
        {"agent": "claude/b", "presence": "working", "files": ["x"], "stale": []},
    ]);
    assert_eq!(team.json("status")["workspaces"][0]["work"], work);
}

#[test]
fn an_agent_alone_hears_nothing() {
    let team = Team::new();
    let a = team.agent("a");
    for line in [
        "date > run.log",
        "cat run.log x y",
        "python3 -c \"open('run.log', 'a').write('more')\"",
        "git switch -qc work",
    ] {
        a.run(line).silent();
    }
    a.edit("x", "two", "TWO").silent();
    a.write("run.log", "").silent();
    for line in [
        "git stash && git stash pop",
        "date > new && git add -A && git commit -qm one",
        "git mv y w && git commit -qm two",
        "git reset -q HEAD~2",
        "git add -A && git commit -qm both && git commit -q --amend -m again",
        "git switch -q main && git merge -q --squash work && git commit -qm squash",
        "git revert --no-edit HEAD",
        "git reset -q --hard HEAD~1",
    ] {
        a.run(line).silent();
        a.write("x", &format!("{}{line}\n", team.text("x"))).silent();
        a.run("git checkout -- x").silent();
    }
    a.stop().silent();
}
