//! Claude Code.

use std::path::{Path, PathBuf};
use std::time::Duration;

use sameworld_ownership::edit::Edit;
use sameworld_shell::{Search, Word};
use sameworld_workspace::{Line, Outcome, Tool};
use serde_json::{Value, json};

use super::{Adapter, Profile};
use crate::payload::{KnownTool, Payload, lines, name_part, opaque_tool, replacements};
use crate::setup::Timing::{End, Finish, Start, Step};
use crate::setup::{Clue, Switch, Syntax, Worktrees};
use crate::{Moment, Reply};

/// Of an output that is moved to a file, the model gets this much.
const PREVIEW_BYTES: usize = 2000;
const MANAGED_SETTINGS: &str = if cfg!(target_os = "macos") {
    "/Library/Application Support/ClaudeCode/managed-settings.json"
} else {
    "/etc/claude-code/managed-settings.json"
};

pub struct Claude;

impl Adapter for Claude {
    fn profile(&self) -> &'static Profile {
        &Profile {
            title: "Claude Code",
            programs: &["claude"],
            folder: ".claude",
            home_variable: Some("CLAUDE_CONFIG_DIR"),
            project_variable: Some("CLAUDE_PROJECT_DIR"),
            shell_variables: &[("CLAUDE_CODE_SESSION_ID", Clue::Session)],
            settings_files: &[".claude/settings.local.json", ".claude/settings.json"],
            syntax: Syntax::Plain,
            worktrees: Worktrees::OwnAndMain,
            events: &[
                // A sub-agent may hand its result back through a tool.
                ("PreToolUse", Finish),
                ("PostToolUse", Step),
                ("PostToolUseFailure", Step),
                ("PostToolBatch", Step),
                ("UserPromptSubmit", Step),
                ("SessionStart", Start),
                ("SessionEnd", End),
                ("Stop", Finish),
                ("SubagentStart", Step),
                ("SubagentStop", Finish),
            ],
        }
    }

    fn salvaged_fields(&self) -> &'static [&'static str] {
        &["notebook_path"]
    }

    fn tool(&self, payload: &Payload) -> Option<KnownTool> {
        let input = &payload["tool_input"];
        let replace = |edits: &[Value]| payload.edit(replacements(edits, "replace_all"));
        Some(match payload.tool_name() {
            "Read" => {
                // What it says that it gave, else what was asked for.
                let file = &payload["tool_response"]["file"];
                let first = file["startLine"].as_u64().or(input["offset"].as_u64());
                payload.read(lines(first, file["numLines"].as_u64().or(input["limit"].as_u64()), None))
            }
            "Grep" => {
                // It names files from the session's folder, and leaves out the name of a single one.
                let file = input["path"].as_str().filter(|path| Path::new(path).extension().is_some());
                let search = Search {
                    paths: file.map(Word::literal).into_iter().collect(),
                    file_names: Some(file.is_none_or(|path| Path::new(path).is_dir())),
                    ..search(input)
                };
                ("Grep", Some(Tool::Search(search)))
            }
            "Write" => payload.write(),
            "Edit" => replace(std::slice::from_ref(input)),
            "MultiEdit" => {
                input["edits"].as_array().map_or_else(|| payload.edit(Edit::Unknown), |it| replace(it))
            }
            "NotebookEdit" if input["edit_mode"] == "insert" => payload.edit(Edit::Cell(None)),
            "NotebookEdit" => payload.edit(Edit::Cell(input["cell_id"].as_str().map(str::to_owned))),
            "Bash" | "Monitor" => shell(payload),
            "PowerShell" => ("Bash", Some(opaque_tool())),
            "Agent" | "Task" => ("Agent", None),
            _ => return None,
        })
    }

    fn switches(&self, worktree: &Path, main_worktree: Option<&Path>) -> Vec<Switch> {
        let profile = self.profile();
        let mut files = vec![PathBuf::from(MANAGED_SETTINGS)];
        files.extend(main_worktree.map(|top| profile.settings_in(top)));
        files.extend(profile.settings_files.iter().map(|file| worktree.join(file)));
        files.extend(profile.user_file("settings.json"));
        vec![
            Switch { keys: &["disableAllHooks"], off: true, files },
            Switch { keys: &["allowManagedHooksOnly"], off: true, files: vec![MANAGED_SETTINGS.into()] },
        ]
    }
}

pub fn moment(event: &str, payload: &Payload) -> Moment {
    match event {
        // Nothing will run, and no event will follow.
        _ if payload["review_only"] == true => Moment::Other,
        "pretooluse" if payload.tool_name() == "SubagentHandback" => Moment::Report,
        "pretooluse" => payload.before(),
        "posttooluse" | "posttoolusefailure" => payload.after(),
        "posttoolbatch" => Moment::BatchEnded(edited_files(&payload["tool_calls"])),
        "userpromptsubmit" => Moment::Prompt,
        "sessionstart" if matches!(payload.text("source"), Some("compact" | "resume")) => Moment::Resumed,
        "sessionstart" | "subagentstart" => Moment::Start,
        "postcompact" => Moment::Compacted,
        "stop" => Moment::Stop,
        "subagentstop" if payload.text("agent_id").is_some() => Moment::Stop,
        "sessionend" => Moment::End,
        _ => Moment::Other,
    }
}

fn edited_files(calls: &Value) -> Vec<PathBuf> {
    let is_edit = |call: &&Value| matches!(call["tool_name"].as_str(), Some("Edit" | "Write" | "MultiEdit"));
    let edits = calls.as_array().into_iter().flatten().filter(is_edit);
    edits.filter_map(|call| call["tool_input"]["file_path"].as_str()).map(PathBuf::from).collect()
}

/// A search whose output names each file.
pub fn search(input: &Value) -> Search {
    Search {
        paths: Vec::new(),
        file_names: Some(true),
        line_numbers: input["-n"] != false,
        headings: false,
        context: ["-A", "-B", "-C", "context"].iter().any(|field| input[field].is_u64()),
    }
}

pub fn shell(payload: &Payload) -> KnownTool {
    let input = &payload["tool_input"];
    let tool = input["command"].as_str().map(|text| Tool::Shell {
        line: Line::in_project(text, payload.folder, Claude.profile().project_variable),
        timeout: input["timeout"].as_u64().map(Duration::from_millis),
    });
    ("Bash", tool)
}

pub fn outcome(payload: &Payload) -> Outcome {
    let response = &payload["tool_response"];
    let output = match (payload.tool_name(), response["type"].as_str()) {
        ("Read", Some(kind)) if kind != "text" => None,
        _ => Some(shown(response) + payload.text("error").unwrap_or_default()),
    };
    Outcome {
        output,
        has_failed: payload.event_name().ends_with("Failure")
            || !response["error"].is_null()
            || response["staged"] == true,
        is_in_background: payload.tool_name() == "Monitor"
            || response["backgroundTaskId"].is_string()
            || payload["tool_input"]["run_in_background"] == true,
        duration: payload["duration_ms"].as_u64().map(Duration::from_millis),
        original: response["originalFile"].as_str().map(str::to_owned),
        parent: payload["parent_tool_use_id"].as_str().map(name_part),
    }
}

/// The text of a response that reaches the model.
pub fn shown(response: &Value) -> String {
    match response {
        Value::String(text) => text.clone(),
        Value::Array(parts) => parts.iter().map(shown).collect::<Vec<_>>().join("\n"),
        Value::Object(fields) => {
            let names = ["stdout", "stderr", "output", "content", "file", "text"];
            let parts = names.iter().filter_map(|name| fields.get(*name));
            let mut text = parts.map(shown).collect::<Vec<_>>().join("\n");
            if fields.contains_key("persistedOutputPath") {
                text.truncate(text.floor_char_boundary(PREVIEW_BYTES));
            }
            text
        }
        _ => String::new(),
    }
}

pub fn reply(reply: &Reply, event: &str, moment: &Moment) -> Option<Value> {
    let mut json = match (&reply.refusal, &reply.context) {
        (Some(reason), _) if matches!(moment, Moment::Stop) => json!({"decision": "block", "reason": reason}),
        (Some(reason), _) => json!({"hookSpecificOutput": {
            "hookEventName": event, "permissionDecision": "deny", "permissionDecisionReason": reason,
        }}),
        (None, Some(text)) => {
            json!({"hookSpecificOutput": {"hookEventName": event, "additionalContext": text}})
        }
        (None, None) if reply.warning.is_none() => return None,
        (None, None) => json!({}),
    };
    if let Some(warning) = &reply.warning {
        json["systemMessage"] = json!(warning);
    }
    Some(json)
}
