use serde_json::json;

use super::{LINES, Team, has, offered};

const WIPES: [&str; 13] = [
    "git restore .",
    "git checkout -- x",
    "git checkout x",
    "git checkout HEAD -- .",
    "git reset --hard",
    "git checkout -f main",
    "git clean -fd",
    "git rm -f x",
    "rm -rf new",
    "rm x*",
    "find . -name '*.txt' -delete",
    "cp z x",
    "cd new && git -C .. restore ':!y'",
];

fn work(agent: &super::Agent) {
    agent.change("x", "two", "TWO");
    agent.write("new/file.txt", "new\n").passes();
}

#[test]
fn g3_nobody_wipes_anothers_work() {
    let team = Team::new();
    let (a, b) = team.agents();
    work(&b);
    for wipe in WIPES {
        let reason = a.run(wipe).refused(&["claude/b", "next: "]);
        assert_eq!(a.run(wipe).refused(&[]), reason);
    }
    for harmless in [
        "git restore y",
        "git clean -nd",
        "git reset",
        "git restore . ':!x'",
        "git clean -f",
        "rm -f out.log",
        "git checkout -qb other",
    ] {
        a.run(harmless).silent();
    }
    a.change("y", "one", "ONE");
    a.run(offered(&a.run("git reset --hard").refused(&["+TWO"]), "next:")).silent();
    assert_eq!((team.text("x").contains("TWO"), team.text("y").as_str()), (true, LINES));
}

#[test]
fn g3_without_the_guard_the_work_is_lost_and_ones_own_may_go() {
    let team = Team::observed();
    let (a, b) = team.agents();
    work(&b);
    a.run("git reset --hard").passes();
    assert_eq!(team.text("x"), LINES);

    let team = Team::new();
    let a = team.agent("a");
    for wipe in WIPES {
        work(&a);
        a.run(wipe).silent();
        a.run("git reset -q --hard && git clean -fdq").silent();
    }
}

#[test]
fn a_persons_work_is_not_wiped_until_it_is_released() {
    let team = Team::new();
    team.put("x", &LINES.replace("one", "ONE"));
    let a = team.agent("a");
    a.change("x", "six", "SIX");
    a.run("git restore x").refused(&["FOREIGN_WORK", "a person in x", "take back your own lines"]);
    assert!(a.run("sameworld release y").output.starts_with("Exit code 1"));
    a.run("sameworld release x").passes();
    a.run("git restore x").refused(&["a person"]);
    team.person("sameworld release x");
    a.run("git restore x").passes();
}

#[test]
fn work_that_was_committed_or_taken_back_protects_nothing() {
    let team = Team::new();
    let (a, b) = team.agents();
    b.change("x", "two", "TWO");
    b.change("y", "two", "TWO");
    team.person("git commit -qm by-hand x");
    b.edit("y", "TWO", "two").silent();
    for name in ["x", "y"] {
        a.change(name, "three", "THREE");
    }
    a.run("git reset --hard").silent();
}

#[test]
fn work_keeps_its_owner_when_another_formats_or_moves_it() {
    let team = Team::new();
    let (a, b) = team.agents();
    b.write("f.js", "call(a,b)\n").silent();
    a.run("sed -i 's/,/, /' f.js").silent();
    a.run("mv f.js g.js").silent();
    a.run("rm g.js").refused(&["claude/b"]);
    b.run("git add g.js && git commit -qm mine").silent();
}

#[test]
fn g4_a_stash_for_a_clean_baseline_is_refused() {
    let scene = |team: &Team| {
        for name in ["x", "y", "z"] {
            team.agent(name).change(name, "two", "TWO");
        }
        team.agent("x").run("git stash")
    };
    let unguarded = Team::observed();
    scene(&unguarded).passes();
    assert_eq!(unguarded.text("y"), LINES);

    let team = Team::new();
    let reason = scene(&team).refused(&["would stash", "claude/y in y", "claude/z in z", "scratch checkout"]);
    let x = team.agent("x");
    x.run(&format!("export TMPDIR=$HOME; {}", offered(&reason, "scratch checkout"))).silent();
    x.run(offered(&reason, "only your own")).silent();
    x.run("git stash pop").silent();
    x.run("git stash push x && true && git stash pop").silent();
}

#[test]
fn g5_a_pop_takes_only_ones_own_entry() {
    let scene = |team: &Team| {
        let (a, b) = (team.in_worktree("a"), team.in_worktree("b"));
        for (agent, name) in [(&a, "x"), (&b, "y")] {
            agent.change(name, "two", "TWO");
            agent.run("git stash").silent();
        }
        a.run("git stash pop")
    };
    let unguarded = Team::observed();
    scene(&unguarded).passes();
    assert!(unguarded.project.read("a/y").contains("TWO"));

    let team = Team::new();
    let reason = scene(&team).refused(&["claude/b", "your own entry is stash@{1}"]);
    let mut a = team.agent("a");
    a.folder = team.project.path("a");
    // With nothing to stash, the pop would reach the other's entry.
    for line in ["git stash; git stash pop", "git stash drop", "git stash clear"] {
        a.run(line).refused(&["claude/b"]);
    }
    a.run(offered(&reason, "your own entry")).silent();
    assert!(team.project.read("a/x").contains("TWO"));
}

#[test]
fn worktrees_keep_their_files_apart_and_are_not_removed_with_work_in_them() {
    let team = Team::new();
    let (a, b) = (team.agent("a"), team.in_worktree("b"));
    a.read("x").silent();
    b.change("x", "two", "TWO");
    a.write("x", "new\n").silent();
    a.run("git reset --hard").silent();
    for line in ["git worktree remove --force ../b", "rm -rf ../b", "git -C ../b restore x"] {
        a.run(line).refused(&["claude/b"]);
    }
    b.run("git commit -qam mine").silent();
    a.run("git worktree remove --force ../b").silent();
}

#[test]
fn a_change_during_two_commands_is_unknown_unless_one_names_the_file() {
    let team = Team::new();
    let (a, b) = team.agents();
    let (_, long) = b.begin("Bash", json!({"command": "make"}));
    a.run("python3 -c \"open('made', 'w').write('1')\"; sed -i s/two/TWO/ x").silent();
    b.finish(long, Ok(json!({}))).silent();
    let by = |name| team.json(&format!("blame file:{name}"))["changes"][0]["by"].clone();
    assert_eq!([by("made"), by("x")], ["unknown", "claude/a"]);
    has(&b.run("git clean -f").refused(&["an unknown party"]), &["name each"]);
    a.run("rm made").silent();
}

#[test]
fn a_denied_command_does_not_take_a_persons_later_edit() {
    let team = Team::new();
    let a = team.agent("a");
    a.begin("Bash", json!({"command": "make"})).0.silent();
    a.event("PostToolBatch", json!({})).silent();
    team.put("x", "mine\n");
    a.run("git restore .").refused(&["a person"]);
}

#[test]
fn what_a_background_command_writes_can_be_committed() {
    let team = Team::new();
    let a = team.agent("a");
    a.call("Bash", json!({"command": "make", "run_in_background": true}), || {
        Ok(json!({"backgroundTaskId": "1"}))
    })
    .silent();
    team.put("built", "1\n");
    a.run("git add -A && git commit -qm built").silent();
}

#[test]
fn files_past_what_a_survey_reads_are_still_their_owners() {
    let team = Team::new();
    team.person("for n in 1 2 3 4 5 6 7 8 9; do truncate -s 8M data-$n; done; echo mine > notes");
    let a = team.agent("a");
    a.run("rm notes").refused(&["a person"]);
    a.run("cat notes").silent();
    a.run("rm notes").refused(&["a person"]);
    a.write("notes", "ours\n").silent();
}
