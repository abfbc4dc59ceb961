use super::{Agent, LINES, Team, has, offered};

const FEATURE: &str = "def total(items):\n    prices = [item.price for item in items]\n    taxed = [price * RATE for price in prices]\n    return round(sum(taxed), 2)\n";
const TEST: &str = "def test_total():\n    assert total([]) == 0\n    assert total([Item(price=10)]) == 12\n";

fn committed(team: &Team, revision: &str) -> String {
    team.person(&format!("git show --format= --name-only {revision}")).replace('\n', " ")
}

fn merge_feature(b: &Agent) {
    b.write("feature.py", FEATURE).passes();
    b.write("test_feature.py", TEST).passes();
    b.run("git add feature.py test_feature.py && git commit -qm 'Add totals'").passes();
}

fn old_branch(team: &Team) -> Agent<'_> {
    let a = team.in_worktree("a");
    a.change("x", "two", "a line of the agent's own work");
    a.run("git commit -qam work").silent();
    merge_feature(&team.agent("b"));
    a
}

#[test]
fn g1_a_squash_onto_a_newer_main_is_refused() {
    let squash = "git reset --soft main && git commit -qm squash";
    let unguarded = Team::observed();
    old_branch(&unguarded).run(squash).passes();
    assert_eq!(committed(&unguarded, "a"), "feature.py test_feature.py x");

    let team = Team::new();
    let a = old_branch(&team);
    let reason = a.run(squash).refused(&["SILENT_REVERT", "Add totals", "feature.py"]);
    a.run(&squash.replace("&&", &format!("&& {} &&", offered(&reason, "next:")))).silent();
    assert_eq!(committed(&team, "a"), "x");

    let team = Team::new();
    let a = old_branch(&team);
    a.run("git reset --soft main").silent();
    has(&a.execute("git commit --no-verify -qm squash").unwrap_err(), &["SILENT_REVERT"]);
    let reason = a.run("git commit -qm squash").refused(&["SILENT_REVERT"]);
    assert_eq!(a.run("git commit -qm squash").refused(&[]), reason);
    a.run(&format!("{} && git commit -qm squash", offered(&reason, "next:"))).silent();
    assert_eq!(committed(&team, "a"), "x");
}

#[test]
fn g1_a_declared_revert_an_edited_one_and_an_honest_squash_pass() {
    let team = Team::new();
    let (a, undone) = (old_branch(&team), team.person("git rev-parse main"));
    a.run(&format!("git reset --soft main && git commit -qm squash -m 'Reverts: {undone}'")).silent();

    let team = Team::new();
    let a = old_branch(&team);
    a.run("git rebase -q main && git reset --soft main && git commit -qm squash").silent();
    a.change("y", "two", "more work of its own");
    a.run("git rm -q feature.py test_feature.py && git commit -qam tidy").silent();
}

#[test]
fn g2_a_commit_through_an_old_index_is_refused() {
    let scene = |team: &Team, line: &str| {
        let (a, b) = team.agents();
        a.run("cp .git/index .git/mine").silent();
        merge_feature(&b);
        a.change("x", "two", "a line of the agent's own work");
        a.run(line)
    };
    let line = "export GIT_INDEX_FILE=.git/mine; git add x; git commit -qm work";
    let unguarded = Team::observed();
    scene(&unguarded, line).passes();
    assert_eq!(committed(&unguarded, "main"), "feature.py test_feature.py x");
    scene(&Team::new(), line).refused(&["SILENT_REVERT", "Add totals"]);
    has(
        &scene(&Team::new(), &format!("echo '{line}' > .git/s; sh .git/s")).output,
        &["Exit code 1", "SILENT_REVERT"],
    );
    scene(&Team::new(), &format!("cp .git/index .git/mine; {line}")).silent();
}

#[test]
fn g7_a_commit_of_everything_is_refused_with_the_command_for_ones_own() {
    let scene = |team: &Team| {
        let (a, b) = team.agents();
        b.change("y", "two", "TWO");
        a.change("x", "two", "TWO");
        a.write("new file", "new\n").silent();
        a.run("git add -A && git commit -qm all")
    };
    let unguarded = Team::observed();
    scene(&unguarded).passes();
    assert_eq!(committed(&unguarded, "main"), "new file x y");

    let team = Team::new();
    let reason = scene(&team).refused(&["FOREIGN_WORK", "claude/b in y"]);
    let (a, b) = team.agents();
    a.run("git commit -qam all").refused(&["claude/b"]);
    a.run("git add -A").silent();
    a.run("git commit -qm all").refused(&["claude/b"]);
    has(&a.execute("git commit --no-verify -qm all").unwrap_err(), &["FOREIGN_WORK", "claude/b"]);
    a.run(offered(&reason, "next:")).silent();
    assert_eq!(committed(&team, "main"), "new file x");
    b.run("git add -A && git commit -qm rest").silent();
}

#[test]
fn from_a_shared_file_each_commits_its_own_lines() {
    let team = Team::new();
    let (a, b) = team.agents();
    b.change("x", "two", "TWO");
    a.change("x", "six", "SIX");
    let reason = a.run("git commit -qm mine x").refused(&["your own lines alone"]);
    a.run(offered(&reason, "next:")).silent();
    assert_eq!(team.person("git show HEAD:x"), LINES.replace("six", "SIX").trim());
    b.run("git commit -qam mine").silent();
}

#[test]
fn a_persons_work_is_committed_only_on_purpose() {
    let team = Team::new();
    let a = team.agent("a");
    team.put("notes", "private\n");
    team.put("y", "staged by hand\n");
    team.person("git add y");
    a.change("x", "two", "TWO");
    a.run("git add -A && git commit -qm all").refused(&["a person in notes", "name each"]);
    a.run("git commit -qam both").silent();
    a.run("git add -A").silent();
    a.run("git commit -qm all").refused(&["a person in notes"]);
    a.run("git add notes").silent();
    a.run("git commit -qm notes").silent();
}

#[test]
fn a_script_that_commits_everything_leaves_a_persons_file() {
    let scene = |team: &Team, prepare: &str| {
        team.put("y", "a person's\n");
        team.person(prepare);
        team.put(".git/ship", "echo more >> x; git commit -qam ship\n");
        team.agent("a").run("sh .git/ship")
    };
    let unguarded = Team::observed();
    scene(&unguarded, "true").passes();
    assert_eq!(committed(&unguarded, "main"), "x y");
    has(&scene(&Team::new(), "true").output, &["Exit code 1", "a person in y"]);
    scene(&Team::new(), "git add y").silent();
    scene(&Team::new(), "git restore y").silent();
}

#[test]
fn a_persons_commit_a_rebase_and_a_fetch_are_never_in_question() {
    let team = Team::new();
    let (a, b) = team.agents();
    b.change("y", "two", "TWO");
    a.begin("Bash", serde_json::json!({"command": "git commit --allow-empty -m waiting"})).0.silent();
    team.person("git commit -qam 'by hand'");

    let c = team.in_worktree("c");
    c.change("x", "two", "mine");
    c.run("git commit -qam mine").silent();
    team.person("sed -i s/two/theirs/ x; git commit -qam theirs");
    assert!(c.run("git fetch -q . main && git rebase main").output.contains("CONFLICT"));
    c.write("x", LINES).silent();
    c.run("git add -A && GIT_EDITOR=true git rebase --continue").silent();
    c.edit("x", "one", "ONE").silent();
}

#[test]
fn g6_an_edit_after_anothers_switch_waits_for_a_brief() {
    let scene = |team: &Team| {
        let (a, b) = team.agents();
        a.read("x").silent();
        b.run("git switch -qc other").silent();
        b.change("y", "two", "TWO");
        a.edit("x", "two", "TWO")
    };
    scene(&Team::observed()).passes();

    let team = Team::new();
    scene(&team).refused(&["BRANCH_CHANGED", "claude/b switched", "from main to other", "sameworld brief"]);
    let a = team.agent("a");
    a.read("x").silent();
    a.run("cd . && ls").silent();
    a.edit("x", "two", "TWO").refused(&["BRANCH_CHANGED"]);
    has(&a.run("sameworld brief").silent().output, &["from main to other"]);
    a.edit("x", "two", "TWO").silent();
}

#[test]
fn g9_a_refused_edit_made_through_the_shell_is_judged_again() {
    let scene = |team: &Team| {
        let (a, b) = team.agents();
        a.read("x").silent();
        b.change("x", "two", "two, checked");
        b.run("git commit -qam checked").silent();
    };
    let unguarded = Team::observed();
    scene(&unguarded);
    unguarded.agent("a").run("sed -i 's/two.*/2/' x && git commit -qam mine").passes();
    unguarded.agent("a").stop().passes();
    assert!(!unguarded.person("git show HEAD:x").contains("checked"));

    let team = Team::new();
    scene(&team);
    let a = team.agent("a");
    a.edit("x", "two", "2").refused(&["STALE_READ"]);
    a.run("sed -i 's/two.*/2/' x").passes();
    assert_eq!(team.json("blame file:x")["changes"][0]["by"], "claude/a");
    let parts = ["STALE_READ", "overwrote a change to x by claude/b", "-two, checked"];
    a.run("git commit -qam mine").refused(&parts);
    a.run(offered(&a.stop().refused(&parts), "next:")).passes();
    assert!(team.text("x").contains("two, checked"));

    a.run("sed -i s/six/6/ x && git commit -qam mine").silent();
    a.stop().silent();
}

#[test]
fn g9_a_role_holds_for_the_shell_too() {
    let team = Team::with("[roles.helper]\nwrite = ['x']\n", &[], "");
    let helper = team.agent("a").subagent("1");
    helper.change("x", "two", "TWO");
    helper.edit("y", "two", "TWO").refused(&["SCOPE_VIOLATION", "helper/a/1"]);
    helper.run("sed -i s/two/TWO/ y; echo 1 > run.log").silent();
    helper.run("git commit -qam all").refused(&["SCOPE_VIOLATION", "file:y"]);
    helper.stop().refused(&["SCOPE_VIOLATION", "file:y"]);
    helper.run("git restore y && git commit -qam mine").silent();
    helper.stop().silent();
}

#[test]
fn a_rebase_does_not_go_on_with_anothers_work_in_it() {
    let team = Team::new();
    let (a, b) = team.agents();
    team.person("git switch -qc up; sed -i s/two/up/ x; git commit -qam up; git switch -q main");
    a.change("x", "two", "mine");
    assert!(a.run("git commit -qam mine && git rebase up").output.contains("CONFLICT"));
    b.write("new", "new\n").passes();
    a.write("x", LINES).passes();
    let rest = "GIT_EDITOR=true git rebase --continue";
    let reason = a.run(&format!("git add -A && {rest}")).refused(&["claude/b in new"]);
    a.run(&format!("git add -A && {} && {rest}", offered(&reason, "next:"))).passes();
}

#[test]
fn an_offered_commit_does_nothing_once_its_file_has_a_newer_one() {
    let team = Team::new();
    let (a, b) = team.agents();
    a.change("x", "two", "TWO");
    b.change("x", "six", "SIX");
    let offer = |agent: &Agent| offered(&agent.run("git commit -qam mine").refused(&[]), "next:").to_owned();
    let (outdated, other) = (offer(&a), offer(&b));
    team.person("git commit -q --allow-empty -m unrelated");
    b.run(&other).silent();
    has(&team.person("sameworld status --json"), &[r#""agent":"claude/b","presence":"working","files":[]"#]);
    has(&a.run(&outdated).output, &["Exit code 1", "x |"]);
    assert_eq!(team.person("git diff --cached"), "");
    a.run("git commit -qam mine").silent();
    assert_eq!(team.person("git show HEAD:x"), team.text("x").trim());
}

#[test]
fn the_offered_commit_leaves_a_persons_lines_in_a_file_that_could_be_taken_whole() {
    let team = Team::new();
    let a = team.agent("a");
    team.person("sed -i s/one/unfinished/ x; echo helper >new");
    a.change("x", "six", "SIX");
    a.run(offered(&a.run("git add -A && git commit -qm all").refused(&["a person in new"]), "next:"))
        .silent();
    assert_eq!(team.person("git show HEAD:x"), LINES.replace("six", "SIX").trim());
    assert_eq!(team.json("blame file:x")["earlier_by"][0], "person");
    assert!(team.json("blame file:new")["earlier_by"].is_null());
}

#[test]
fn a_role_guards_ignored_settings_against_the_shell() {
    let team = Team::with("[roles.helper]\nwrite = ['x']\n", &[(".gitignore", ".env\nbuild\n")], "");
    team.put(".env", "KEY=1\n");
    let helper = team.agent("a").subagent("1");
    for line in ["echo B=2 >>.env", "sed -i s/1/2/ .env"] {
        helper.run(line).refused(&["SCOPE_VIOLATION", ".env"]);
    }
    helper.run("black --check . || true").silent();
    helper.run("cp .env build; sh -c 'test -f .env'; touch x").silent();
    team.agent("b").run("echo B=2 >>.env").silent();
}

#[test]
fn a_persons_line_beside_the_agents_comes_along_and_a_far_one_does_not() {
    let team = Team::new();
    let a = team.agent("a");
    team.person("sed -i 's/one/near/; s/eight/draft/' x; echo helper >new");
    a.change("x", "two", "TWO");
    let reason =
        a.run("git add -A && git commit -qm all").refused(&["In x, that also takes lines of a person"]);
    a.run(offered(&reason, "next:")).silent();
    assert_eq!(team.person("git show HEAD:x"), LINES.replace("one\ntwo", "near\nTWO").trim());
}

#[test]
fn what_an_agents_background_command_changed_is_offered_as_its_own() {
    let team = Team::new();
    let (a, b) = team.agents();
    b.change("y", "two", "TWO");
    a.call("Bash", serde_json::json!({"command": "make", "run_in_background": true}), || {
        Ok(serde_json::json!({"backgroundTaskId": "1"}))
    });
    team.put("x", "made\n");
    let reason = a.run("git commit -qam all").refused(&["claude/b in y"]);
    a.run(offered(&reason, "next:")).passes();
    assert_eq!(committed(&team, "main"), "x");
}

#[test]
fn an_offered_commit_leaves_what_was_staged_after_the_offer() {
    let team = Team::new();
    let (a, b) = team.agents();
    a.change("x", "one", "1");
    b.change("x", "eight", "8");
    let reason = a.run("git commit -qam mine").refused(&["FOREIGN_WORK"]);
    team.person("echo note >>y; git add y");
    a.run(offered(&reason, "alone")).passes();
    assert_eq!(team.person("git show --format= --name-only; git status -s"), "x\n M x\nM  y");
    assert_eq!(team.json("blame x")["resource"], "file:x");
}

#[test]
fn a_refusal_keeps_a_persons_settings_out_of_git_and_of_its_words() {
    for line in ["git add -A && git commit -qm all", "git add ."] {
        let scene = |team: &Team| {
            team.person("echo TOKEN=hush >.env");
            team.agent("a").change("x", "two", "2");
            team.agent("a").run(line)
        };
        let is_stored =
            |team: &Team| team.person("git cat-file -e $(git hash-object .env) && echo yes || :") == "yes";
        let (unguarded, team) = (Team::observed(), Team::new());
        scene(&unguarded).passes();
        let reason = scene(&team).refused(&["FOREIGN_WORK", ".env"]);
        assert!(is_stored(&unguarded) && !is_stored(&team) && !reason.contains("hush"), "{reason}");
        if line == "git add ." {
            team.agent("a").run(&format!("{line} {}", offered(&reason, "` with"))).silent();
            assert_eq!(team.person("git status -s"), "M  x\n?? .env");
        }
    }
}

#[test]
fn an_offered_commit_unstages_what_the_agent_swept_up() {
    let team = Team::new();
    let a = team.agent("a");
    team.person("echo note >notes");
    a.change("x", "two", "2");
    a.run("git add .").passes();
    a.run(offered(&a.run("git commit -qm mine").refused(&["notes"]), "alone")).passes();
    assert_eq!(team.person("git status -s"), "?? notes");
}

#[test]
fn a_copy_of_settings_is_not_swept_into_a_commit() {
    for (copy, is_refused) in [(".env.bak", true), (".env.example", false)] {
        let team = Team::with("", &[(".gitignore", ".env\n")], "");
        let a = team.agent("a");
        team.person("echo TOKEN=hush >.env");
        a.run(&format!("cp .env {copy}")).passes();
        let refusal = a.run("git add -A && git commit -qm work").refusal;
        assert_eq!(refusal.is_some_and(|it| it.contains(copy)), is_refused);
    }
}
