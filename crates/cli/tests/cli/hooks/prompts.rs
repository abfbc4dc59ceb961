//! A person's edit while a call runs, or waits for permission.

use std::time::{Duration, SystemTime};

use sameworld_ownership::edit::{Edit, Replacement};
use sameworld_workspace::{FileEdit, Line, Outcome, Tool, ToolCall};
use serde_json::json;

use super::{Agent, LINES, Team, has, offered};

const MINUTE: Duration = Duration::from_secs(60);

fn call(tool: Tool) -> ToolCall {
    ToolCall { id: "slow".into(), names: vec!["Tool".into()], tool, may_repeat: false }
}

fn begin_edit(agent: &Agent, waited: Duration, edit: Edit) {
    let call = call(Tool::Edit(vec![FileEdit { path: "x".into(), edit, move_to: None }]));
    assert!(agent.at(SystemTime::now() - waited, |guard| guard.before(&call)).refusal.is_none());
}

#[test]
fn a_change_in_the_middle_of_a_long_command_is_unknown() {
    let author = |line: &str, ran: Duration, goes_on: Duration, duration: Option<Duration>| {
        let team = Team::with("", &[("a.py", "1\n")], "");
        let a = team.agent("a");
        let call = call(Tool::Shell { line: Line::new(line, &a.folder), timeout: None });
        a.at(SystemTime::now() - ran, |guard| guard.before(&call));
        team.put("a.py", "2\n");
        a.at(SystemTime::now() + goes_on, |guard| {
            guard.after(&call, &Outcome { duration, ..Outcome::default() })
        });
        team.json("blame file:a.py")["changes"][0]["by"].clone()
    };
    assert_eq!(author("./train", MINUTE, MINUTE, None), "unknown");
    assert_eq!(author("./train", MINUTE, MINUTE, Some(MINUTE / 2)), "person");
    assert_eq!(author("./train", Duration::ZERO, MINUTE, None), "claude/a");
    assert_eq!(author("./train", MINUTE, Duration::ZERO, None), "claude/a");
    assert_eq!(author("./train --into=a.py", MINUTE, MINUTE, None), "claude/a");
}

#[test]
fn what_a_person_saved_during_the_prompt_for_an_edit_is_not_the_agents() {
    let scene = |waited: Duration, tells_original: bool| {
        let team = Team::new();
        let a = team.agent("a");
        let edit = Replacement { old: "two".into(), new: "TWO".into(), is_everywhere: false };
        begin_edit(&a, waited, Edit::Replace(vec![edit]));
        let saved = LINES.replace("six", "SIX");
        team.put("x", &saved.replace("two", "TWO"));
        let input = json!({"file_path": "x", "old_string": "two", "new_string": "TWO"});
        let payload = json!({"tool_name": "Edit", "tool_use_id": "slow", "tool_input": input});
        a.finish(payload, Ok(json!({"originalFile": tells_original.then_some(saved)}))).silent();
        let changes = team.json("blame file:x")["changes"].clone();
        crate::support::column(&changes, "by").join(" ")
    };
    assert_eq!(scene(MINUTE, true), "claude/a person");
    assert_eq!(scene(MINUTE, false), "unknown claude/a");
    // With no prompt in between, the rest is what the host or another hook made of the edit.
    assert_eq!(scene(Duration::ZERO, false), "claude/a");
}

#[test]
fn what_a_write_overwrote_after_its_prompt_comes_back() {
    let scene = |team: &Team, original: &str| {
        let a = team.agent("a");
        begin_edit(&a, MINUTE, Edit::Write("new\n".into()));
        team.put("x", "new\n");
        let input = json!({"file_path": "x", "content": "new\n"});
        let payload = json!({"tool_name": "Write", "tool_use_id": "slow", "tool_input": input});
        a.finish(payload, Ok(json!({"originalFile": original})))
    };
    scene(&Team::new(), LINES).silent();

    let (team, saved) = (Team::new(), LINES.replace("six", "SIX"));
    let told = scene(&team, &saved).passes().context;
    has(&told, &["a person changed x while your write waited"]);
    team.agent("a").run(offered(&told, "next:")).passes();
    assert_eq!(team.text("x"), saved);
    team.agent("a").run("git restore .").refused(&["a person"]);
}
