use sameworld_ownership::edit::Edit;
use sameworld_shell::Lines;
use sameworld_workspace::{Outcome, Tool};
use serde_json::{Value, json};

use crate::payload::lines;
use crate::{Event, Host, Moment, Reply};

fn parse(host: Host, name: &str, mut payload: Value) -> Event {
    payload["hook_event_name"] = json!(name);
    Event::parse(host, payload.to_string().as_bytes(), None).unwrap()
}

fn outcome(event: Event) -> Outcome {
    let Moment::After(_, outcome) = event.moment else { panic!("not after a call") };
    outcome
}

#[test]
fn every_host_reads_what_is_installed_for_it_and_survives_any_json() {
    for &host in Host::ALL {
        for (name, _) in host.profile().events {
            let event = parse(host, name, json!({"agent_id": "a", "trigger": "manual"}));
            assert!(!matches!(event.moment, Moment::Other), "{host} ignores {name}");
        }
        let probe = Event::parse(host, Event::probe(host, "/a".as_ref()).as_bytes(), None).unwrap();
        assert!(probe.is_probe() && probe.host == host && probe.folder.as_os_str() == "/a", "{host}");
        for text in ["[]", "7", r#"{"tool_input":1,"workspace_roots":"x","cwd":[],"tool_output":{}}"#] {
            assert!(matches!(Event::parse(host, text.as_bytes(), None).unwrap().moment, Moment::Other));
        }
    }
}

#[test]
fn every_host_passes_on_a_refusal_and_a_notice() {
    let notice = Reply { context: Some("TEXT".to_owned()), ..Reply::default() };
    for &host in Host::ALL {
        for moment in [Moment::Stop, Moment::Report] {
            assert!(Reply::refusal("TEXT".to_owned()).to_json(host, "", &moment).contains("TEXT"), "{host}");
        }
        assert!(notice.to_json(host, "", &Moment::Prompt).contains("TEXT"), "{host}");
        assert!(["", "{}\n"].contains(&&*Reply::default().to_json(host, "", &Moment::Stop)), "{host}");
    }
}

#[test]
fn a_compaction_counts_only_once_it_is_certain() {
    let counts = |host, name, trigger| {
        matches!(parse(host, name, json!({"trigger": trigger})).moment, Moment::Compacted)
    };
    assert!(counts(Host::Gemini, "PreCompress", "manual") && !counts(Host::Gemini, "PreCompress", "auto"));
    assert!(counts(Host::Cursor, "preCompact", "auto") && !counts(Host::Claude, "PreCompact", "auto"));
}

#[test]
fn a_broken_event_keeps_its_host_its_agent_and_its_file_and_shows_nothing() {
    let cut = br#"{"hook_event_name":"postToolUse","cursor_version":"3","conversation_id":"a/b c","cwd":"/r",
        "tool_name":"Read","tool_input":{"file_path":"x"},"tool_output":"half"#;
    let event = Event::parse(Host::Claude, cut, None).unwrap();
    assert_eq!((event.agent.as_str(), event.first_path()), ("cursor/a-b-c", Some("/r/x".into())));
    assert_eq!(outcome(event).output.unwrap(), "");
    assert!(Event::parse(Host::Claude, br#"{"tool_name":"Read""#, None).is_err());
}

#[test]
fn half_a_character_does_not_hide_a_write() {
    let text = br#"{"hook_event_name":"PreToolUse","tool_name":"Write","tool_input":{"path":"x","content":"\ud83d"}}"#;
    let Moment::Before(call) = Event::parse(Host::Claude, text, None).unwrap().moment else { panic!() };
    let Tool::Edit(edits) = call.tool else { panic!("not an edit") };
    assert!(matches!(&edits[0].edit, Edit::Write(content) if content == "\u{FFFD}"));
}

#[test]
fn geminis_shell_starts_in_its_own_folder_and_its_output_has_a_label() {
    let call = json!({"cwd": "/r", "tool_name": "run_shell_command", "tool_input": {"command": "ls", "dir_path": "a"},
        "tool_response": {"llmContent": "Output: x"}});
    let event = parse(Host::Gemini, "AfterTool", call);
    assert_eq!(event.folder.as_os_str(), "/r/a");
    assert_eq!(outcome(event).output.unwrap(), "x");
}

#[test]
fn an_output_that_was_moved_to_a_file_counts_only_as_far_as_its_preview() {
    let response = json!({"stdout": "€".repeat(1000), "persistedOutputPath": "/out"});
    let event = parse(Host::Claude, "PostToolUse", json!({"tool_name": "Bash", "tool_response": response}));
    assert_eq!(outcome(event).output.unwrap(), "€".repeat(666));
}

#[test]
fn a_range_of_lines_does_not_overflow() {
    assert_eq!(lines(Some(0), None, None), Lines::Whole);
    assert_eq!(lines(Some(5), Some(u64::MAX), Some(6)), Lines::Ranges(vec![5..=u64::MAX - 1]));
}
