//! `handoff accept`.

use serde_json::json;

use super::{COMMIT, POLICY, repository};
use crate::support::{Reply, column};

#[test]
fn the_consumer_gets_the_view_and_any_later_change_makes_it_stale() {
    let project = repository(POLICY);
    project.write("notes.txt", "two\n");
    project.ok("propose --agent a --set mode=1");
    project.draft("h.json", "--agent a --consumer b");
    project.refused("handoff accept h.json --agent c", "reject", &["SCOPE_VIOLATION"]);
    let view = &project.ok("handoff accept h.json --agent b")["view"];
    assert_eq!(*view, json!(["mode", "outside:file:notes.txt", "outside:port"]));
    project.ok("propose --agent b --set own=1");

    project.change("a", "mode", "2");
    project.write("notes.txt", "three\n");
    project.write("app.toml", "[server]\nport = 81\n");
    project.refused("propose --agent b --set own=2", "repair", &["STALE_READ"; 3]);
    project.ok("propose --agent c --set other=2");
    project.ok("brief --agent b");
    project.ok("propose --agent b --set own=2");
    project.ok("log verify");
}

#[test]
fn in_a_worktree_the_view_is_of_that_worktree() {
    let project = repository(POLICY);
    project.shell("echo side >> .git/info/exclude; git worktree add -q side");
    project.write("side/app.toml", "[server]\nport = 81\n");
    project.write("side/h.json", project.ok("-C side handoff draft --agent a").to_string());
    project.refused("handoff accept side/h.json --agent b", "repair", &["HANDOFF_FALSE"; 2]);
    project.ok("-C side handoff accept h.json --agent b");
    project.write("app.toml", "[server]\nport = 82\n");
    project.ok("-C side propose --agent b --set own=1");
    project.write("side/app.toml", "[server]\nport = 83\n");
    project.refused("-C side propose --agent b --set own=2", "repair", &["STALE_READ"]);
}

#[test]
fn a_replayed_or_an_old_handoff_is_refused_although_it_verifies() {
    let project = repository(POLICY);
    project.draft("first.json", "--agent a");
    project.draft("rival.json", "--agent a --summary other --checkpoint rival");
    project.ok("handoff accept first.json --agent b");
    project.refused("handoff accept first.json --agent b", "reject", &["HANDOFF_REPLAYED"]);
    project.refused("handoff accept rival.json --agent b", "reject", &["HANDOFF_OUTDATED"]);
    project.draft("second.json", "--agent b");
    project.ok("handoff accept second.json --agent c");
    project.ok("handoff verify first.json --against .");
    project.refused("handoff accept first.json --agent d", "reject", &["HANDOFF_REPLAYED"]);
    project.draft("apart.json", "--agent a --task another");
    project.ok("handoff accept apart.json --agent d");
    project.reseal("first.json", |handoff| handoff["task"]["task_id"] = "copied".into());
    project.ok("handoff accept first.json --agent d");
}

#[test]
fn of_two_who_accept_at_once_only_one_takes_over() {
    let project = repository(POLICY);
    project.draft("h.json", "--agent a");
    let accept = |agent| {
        Reply::from(project.command(&format!("handoff accept h.json --agent {agent}")).output().unwrap()).exit
    };
    let mut exits = std::thread::scope(|scope| {
        ["b", "c"].map(|agent| scope.spawn(move || accept(agent))).map(|it| it.join().unwrap())
    });
    exits.sort_unstable();
    assert_eq!(exits, [0, 1]);
}

#[test]
fn a_successor_may_move_on_but_not_drop_a_decision_or_change_its_line_of_work() {
    let project = repository(POLICY);
    project.shell("git branch other");
    project.write("notes.txt", "two\n");
    project.shell(COMMIT);
    project.draft(".git/h.json", "--agent a --decision D1=Left --decision D2=Slowly");
    project.ok("handoff accept .git/h.json --agent b");

    project.write("app.toml", "[server]\nport = 81\n");
    project.shell(COMMIT);
    let draft = project.draft(".git/h.json", "--agent b --decision D1=Right");
    assert_eq!(column(&draft["decisions"], "choice"), ["Right", "Slowly"]);
    project.reseal(".git/h.json", |handoff| handoff["decisions"][1]["choice"] = json!("Fast"));
    project.refused("handoff accept .git/h.json --agent c", "repair", &["HANDOFF_DEPARTS"]);
    project.write(".git/h.json", draft.to_string());
    let notes = &project.ok("handoff accept .git/h.json --agent c")["layers"][2]["notes"];
    assert_eq!(column(notes, "subject"), ["decisions[D1]", "objects[port]"]);

    project.shell("git switch -q other");
    project.draft(".git/h.json", "--agent c");
    project.refused("handoff accept .git/h.json --agent d", "repair", &["HANDOFF_DEPARTS"]);
    project.expect(2, "handoff accept .git/h.json --approve-for d --agent d");
    project.ok("handoff accept .git/h.json --approve-for d");
}

#[test]
fn a_handoff_that_is_unsealed_malformed_or_from_a_stale_view_is_refused() {
    let project = repository(POLICY);
    project.change("x", "mode", "1");
    project.ok("get mode --agent a");
    project.change("x", "mode", "2");
    project.draft("h.json", "--agent a");
    project.refused("handoff accept h.json --agent b", "repair", &["HANDOFF_FALSE"]);
    project.edit("h.json", |handoff| handoff["objects"][0]["value"] = json!(2));
    project.refused("handoff accept h.json --agent b", "repair", &["HANDOFF_INVALID"]);
    project.write("empty.json", "{}");
    project.refused("handoff accept empty.json --agent b", "repair", &["HANDOFF_INVALID"]);
    project.reseal("h.json", |_| ());
    project.ok("handoff accept h.json --agent b");
    assert_eq!(column(&project.ok("status")["recent_refusals"], "agent"), ["b"; 3]);
}
