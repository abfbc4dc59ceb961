//! Cursor. It also runs the hooks in Claude Code's settings.

use std::path::Path;

use sameworld_ownership::edit::Edit;
use sameworld_workspace::Outcome;
use serde_json::{Value, json};

use super::{Adapter, Profile, claude};
use crate::payload::{KnownTool, Payload};
use crate::setup::Timing::{End, Finish, Start, Step};
use crate::setup::{Clue, HookEntry, Syntax, Worktrees};
use crate::{Moment, Reply};

pub struct Cursor;

impl Adapter for Cursor {
    fn profile(&self) -> &'static Profile {
        &Profile {
            title: "Cursor",
            programs: &["cursor", "cursor-agent"],
            folder: ".cursor",
            home_variable: None,
            project_variable: None,
            shell_variables: &[("CURSOR_AGENT", Clue::Presence)],
            settings_files: &[".cursor/hooks.json"],
            syntax: Syntax::WithComments,
            worktrees: Worktrees::Own,
            events: &[
                ("preToolUse", Step),
                ("postToolUse", Step),
                ("postToolUseFailure", Step),
                ("beforeSubmitPrompt", Step),
                ("sessionStart", Start),
                ("sessionEnd", End),
                ("preCompact", Step),
                ("stop", Finish),
            ],
        }
    }

    fn recognises(&self, payload: &Value) -> bool {
        payload.get("cursor_version").is_some()
    }

    fn normalise(&self, payload: &mut Value) {
        if payload["conversation_id"].as_str().is_some_and(|id| !id.is_empty()) {
            payload["session_id"] = payload["conversation_id"].take();
        }
        if !payload["cwd"].as_str().is_some_and(|folder| Path::new(folder).is_absolute()) {
            payload["cwd"] = json!(payload["workspace_roots"].get(0));
        }
        if let Some(text) = payload["tool_output"].as_str() {
            payload["tool_response"] = serde_json::from_str(text).unwrap_or_else(|_| text.into());
        }
    }

    fn salvaged_fields(&self) -> &'static [&'static str] {
        &["cursor_version", "conversation_id", "status"]
    }

    fn moment(&self, event: &str, payload: &Payload) -> Moment {
        match event {
            "beforesubmitprompt" => Moment::CallsEnded,
            "precompact" => Moment::Compacted,
            "stop" if payload.text("status").is_some_and(|status| status != "completed") => {
                Moment::CallsEnded
            }
            _ => claude::moment(event, payload),
        }
    }

    fn tool(&self, payload: &Payload) -> Option<KnownTool> {
        match payload.tool_name() {
            "Delete" => Some(payload.edit(Edit::Delete)),
            "Shell" => Some(claude::shell(payload)),
            _ => None,
        }
    }

    fn outcome(&self, payload: &Payload) -> Outcome {
        let mut outcome = claude::outcome(payload);
        // It may report only the length of what it read.
        if payload.tool_name() == "Read" && payload["tool_response"]["content"].is_null() {
            outcome.output = None;
        }
        outcome.is_in_background |= payload["tool_input"]["is_background"] == true;
        outcome
    }

    fn repeats_calls(&self) -> bool {
        true
    }

    fn reply(&self, reply: &Reply, _: &str, moment: &Moment) -> Option<Value> {
        Some(match (&reply.refusal, &reply.context) {
            (Some(reason), _) if matches!(moment, Moment::Stop) => json!({"followup_message": reason}),
            (Some(reason), _) => {
                json!({"permission": "deny", "user_message": reason, "agent_message": reason})
            }
            (None, Some(text)) => json!({"additional_context": text}),
            (None, None) => json!({}),
        })
    }

    fn hook_entry(&self, command: String, seconds: Option<u32>) -> HookEntry {
        HookEntry::Command { kind: None, command, timeout: seconds }
    }

    fn required_setting(&self) -> Option<(&'static str, Value)> {
        Some(("version", json!(1)))
    }

    fn complete_probe(&self, payload: &mut Value) {
        payload["conversation_id"] = payload["session_id"].clone();
        payload["cursor_version"] = json!("0");
        payload["workspace_roots"] = json!([payload["cwd"]]);
    }
}
