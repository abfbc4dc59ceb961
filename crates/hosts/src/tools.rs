//! The hosts' tools, and what they returned.

use std::path::{Path, PathBuf};
use std::time::Duration;

use sameworld_core::text::digest;
use sameworld_guard::edit::{Edit, Replacement};
use sameworld_guard::patch;
use sameworld_install::Host;
use sameworld_shell::{Lines, Search, Word};
use sameworld_workspace::{FileEdit, Line, Outcome, Tool, ToolCall};
use serde_json::Value;

use crate::event::part;

/// Of an output that Claude Code moves to a file, the model gets this much.
const PREVIEW_BYTES: usize = 2000;
/// An MCP tool with one of these in its name may change files, so stock is taken around it.
const WRITING_WORDS: [&str; 9] =
    ["write", "edit", "replace", "insert", "patch", "rename", "move", "create_file", "delete_file"];

pub fn call(host: Host, payload: &Value, folder: &Path) -> ToolCall {
    let (name, input) = (payload["tool_name"].as_str().unwrap_or_default(), &payload["tool_input"]);
    let (kind, tool) = tool(name, input, &payload["tool_response"], folder);
    // Gemini gives a call no id, but the same input before and after it.
    let id = payload["tool_use_id"].as_str().map_or_else(|| digest(&[name, &input.to_string()]), part);
    ToolCall {
        id,
        names: [Some(part(name)), kind.map(str::to_owned)].into_iter().flatten().collect(),
        tool: tool.filter(|_| payload["tool_target_is_remote"] != true).unwrap_or(Tool::Other),
        may_repeat: host == Host::Cursor && payload["tool_use_id"].is_string(),
    }
}

/// The name that a budget can count on every host, and the tool if its input makes sense.
fn tool(name: &str, input: &Value, response: &Value, folder: &Path) -> (Option<&'static str>, Option<Tool>) {
    let text = |field: &str| input[field].as_str().map(str::to_owned);
    let path = || {
        ["file_path", "notebook_path", "absolute_path", "path"].into_iter().find_map(text).map(PathBuf::from)
    };
    let edit = |edit| Some(Tool::Edit(vec![FileEdit { path: path()?, edit, move_to: None }]));
    let replace = |edits: &[Value]| {
        edits.iter().map(replacement).collect::<Option<_>>().map_or(Edit::Unknown, Edit::Replace)
    };
    let (kind, tool) = match name {
        "Read" | "read_file" => ("Read", path().map(|path| Tool::Read(vec![(path, lines(input, response))]))),
        "read_many_files" => {
            let paths = input["include"].as_array().into_iter().flatten().filter_map(Value::as_str);
            ("Read", Some(Tool::Read(paths.map(|path| (path.into(), Lines::Some)).collect())))
        }
        "Grep" | "grep_search" | "search_file_content" => ("Grep", Some(Tool::Search(search(name, input)))),
        "Write" | "write_file" => ("Write", edit(text("content").map_or(Edit::Unknown, Edit::Write))),
        "Edit" | "replace" => ("Edit", edit(replace(std::slice::from_ref(input)))),
        "MultiEdit" => {
            ("Edit", edit(input["edits"].as_array().map_or(Edit::Unknown, |edits| replace(edits))))
        }
        "NotebookEdit" => {
            ("Edit", edit(Edit::Cell(text("cell_id").filter(|_| input["edit_mode"] != "insert"))))
        }
        "Delete" => ("Edit", edit(Edit::Delete)),
        "apply_patch" => {
            let file = |patch::FilePatch { path, edit, move_to }| FileEdit {
                path: path.into(),
                edit,
                move_to: move_to.map(PathBuf::from),
            };
            (
                "Edit",
                text("command").map(|patch| Tool::Edit(patch::parse(&patch).into_iter().map(file).collect())),
            )
        }
        "Bash" | "Shell" | "Monitor" | "run_shell_command" => {
            let timeout = input["timeout"].as_u64().map(Duration::from_millis);
            (
                "Bash",
                text("command").map(|command| Tool::Shell { line: Line::new(&command, folder), timeout }),
            )
        }
        "PowerShell" => ("Bash", Some(Tool::Shell { line: Line::opaque(), timeout: None })),
        "Agent" | "Task" | "spawn_agent" | "invoke_agent" => ("Agent", None),
        _ => {
            let name = name.to_ascii_lowercase();
            let may_write = name.starts_with("mcp") && WRITING_WORDS.iter().any(|word| name.contains(word));
            return (None, may_write.then(|| Tool::Shell { line: Line::opaque(), timeout: None }));
        }
    };
    (Some(kind), tool)
}

pub fn edited(calls: &Value) -> Vec<PathBuf> {
    let is_edit = |call: &&Value| matches!(call["tool_name"].as_str(), Some("Edit" | "Write" | "MultiEdit"));
    let edits = calls.as_array().into_iter().flatten().filter(is_edit);
    edits.filter_map(|call| call["tool_input"]["file_path"].as_str()).map(PathBuf::from).collect()
}

fn replacement(input: &Value) -> Option<Replacement> {
    Some(Replacement {
        old: input["old_string"].as_str()?.to_owned(),
        new: input["new_string"].as_str()?.to_owned(),
        is_everywhere: input["replace_all"] == true || input["allow_multiple"] == true,
    })
}

/// What the host says that it gave, else what was asked for.
fn lines(input: &Value, response: &Value) -> Lines {
    let file = &response["file"];
    let first = [&file["startLine"], &input["start_line"], &input["offset"]]
        .into_iter()
        .find_map(Value::as_u64)
        .unwrap_or(1)
        .max(1);
    let count = file["numLines"].as_u64().or(input["limit"].as_u64());
    match count.map(|count| first.saturating_add(count) - 1).or(input["end_line"].as_u64()) {
        None if first == 1 => Lines::Whole,
        last => Lines::Ranges(vec![first..=last.unwrap_or(u64::MAX)]),
    }
}

fn search(name: &str, input: &Value) -> Search {
    // Claude Code names files from the session's folder, and leaves out the name of a single one.
    let file = input["path"].as_str().filter(|path| name == "Grep" && Path::new(path).extension().is_some());
    Search {
        paths: file.map(Word::literal).into_iter().collect(),
        file_names: Some(file.is_none_or(|path| Path::new(path).is_dir())),
        line_numbers: input["-n"] != false,
        headings: false,
        context: ["-A", "-B", "-C", "context"].iter().any(|field| input[field].is_u64()),
    }
}

pub fn outcome(host: Host, event: &str, payload: &Value) -> Outcome {
    let (name, input) = (payload["tool_name"].as_str().unwrap_or_default(), &payload["tool_input"]);
    let inner = payload["tool_output"]
        .as_str()
        .map(|text| serde_json::from_str(text).unwrap_or_else(|_| text.into()));
    let response = inner.as_ref().unwrap_or(&payload["tool_response"]);
    let has_failed = event.ends_with("Failure") || !response["error"].is_null() || response["staged"] == true;
    let output = match name {
        // Cursor may report only the length of what it read.
        "Read" if host == Host::Cursor && response["content"].is_null() => None,
        "Read" if response["type"].as_str().is_some_and(|kind| kind != "text") => None,
        "read_file" if !response["llmContent"].is_string() => None,
        "grep_search" | "search_file_content" => {
            Some(as_grep(&shown(response), input["dir_path"].as_str().unwrap_or(".")))
        }
        _ => Some(shown(response) + payload["error"].as_str().unwrap_or_default()),
    };
    Outcome {
        output,
        has_failed,
        is_in_background: name == "Monitor"
            || response["backgroundTaskId"].is_string()
            || [&input["run_in_background"], &input["is_background"]].contains(&&Value::Bool(true)),
        duration: payload["duration_ms"].as_u64().map(Duration::from_millis),
        original: response["originalFile"].as_str().map(str::to_owned),
        parent: payload["parent_tool_use_id"].as_str().map(part),
    }
}

/// The text of a response that reaches the model.
fn shown(response: &Value) -> String {
    match response {
        Value::String(text) if text.starts_with("Output: ") => text["Output: ".len()..].to_owned(),
        Value::String(text) => text.clone(),
        Value::Array(parts) => parts.iter().map(shown).collect::<Vec<_>>().join("\n"),
        Value::Object(fields) => {
            let parts = ["stdout", "stderr", "output", "content", "file", "llmContent", "text"]
                .iter()
                .filter_map(|field| fields.get(*field));
            let mut text = parts.map(shown).collect::<Vec<_>>().join("\n");
            if fields.contains_key("persistedOutputPath") {
                text.truncate(text.floor_char_boundary(PREVIEW_BYTES));
            }
            text
        }
        _ => String::new(),
    }
}

/// Gemini prints `File: NAME` and then `L12: TEXT` for each match.
fn as_grep(output: &str, folder: &str) -> String {
    let mut file = "";
    let hit = |line| {
        file = str::strip_prefix(line, "File: ").unwrap_or(file);
        let (number, text) = line.strip_prefix('L')?.split_once(':')?;
        Some(format!("{folder}/{file}:{number}:{text}\n"))
    };
    output.lines().filter_map(hit).collect()
}
