//! The fields that all hosts' events share, and the tools that can be built from them.

use std::ops::Deref;
use std::path::{Path, PathBuf};

use sameworld_core::text::{digest, shorten};
use sameworld_ownership::edit::{Edit, Replacement};
use sameworld_shell::Lines;
use sameworld_workspace::{FileEdit, Line, Tool, ToolCall};
use serde_json::Value;

use crate::{Host, Moment};

/// Three such parts fit an agent's name, whatever their characters.
const NAME_PART_BYTES: usize = 80;
/// An MCP tool with one of these in its name may change files, so the files are compared around it.
const WRITING_WORDS: [&str; 9] =
    ["write", "edit", "replace", "insert", "patch", "rename", "move", "create_file", "delete_file"];

/// An event's JSON, with the shared fields: `hook_event_name`, `cwd`, `session_id`, `agent_id`, `agent_type`,
/// `tool_name`, `tool_use_id`, `tool_input` and `tool_response`. Any of them may be missing.
pub struct Payload<'a> {
    pub host: Host,
    pub json: &'a Value,
    pub folder: &'a Path,
}

/// The name that a budget can count on every host, and the tool if its input makes sense.
pub type KnownTool = (&'static str, Option<Tool>);

impl Deref for Payload<'_> {
    type Target = Value;

    fn deref(&self) -> &Value {
        self.json
    }
}

impl Payload<'_> {
    pub fn text(&self, field: &str) -> Option<&str> {
        self[field].as_str().filter(|text| !text.is_empty())
    }

    pub fn event_name(&self) -> &str {
        self.text("hook_event_name").unwrap_or_default()
    }

    pub fn tool_name(&self) -> &str {
        self.text("tool_name").unwrap_or_default()
    }

    pub fn before(&self) -> Moment {
        Moment::Before(self.call())
    }

    pub fn after(&self) -> Moment {
        Moment::After(self.call(), self.host.outcome(self))
    }

    pub fn read(&self, lines: Lines) -> KnownTool {
        ("Read", self.path().map(|path| Tool::Read(vec![(path, lines)])))
    }

    pub fn edit(&self, edit: Edit) -> KnownTool {
        ("Edit", self.path().map(|path| Tool::Edit(vec![FileEdit { path, edit, move_to: None }])))
    }

    pub fn write(&self) -> KnownTool {
        let content = self["tool_input"]["content"].as_str().map(str::to_owned);
        ("Write", self.edit(content.map_or(Edit::Unknown, Edit::Write)).1)
    }

    fn path(&self) -> Option<PathBuf> {
        let fields = ["file_path", "notebook_path", "absolute_path", "path"];
        fields.iter().find_map(|field| self["tool_input"][field].as_str()).map(PathBuf::from)
    }

    fn call(&self) -> ToolCall {
        let name = self.tool_name();
        let mut names = vec![name_part(name)];
        // Hosts copy each other's tools.
        let tool = match [self.host].iter().chain(Host::ALL).find_map(|host| host.tool(self)) {
            Some((kind, tool)) => {
                names.push(kind.to_owned());
                tool
            }
            None => is_writing_mcp_tool(&name.to_ascii_lowercase()).then(opaque_tool),
        };
        let id = self["tool_use_id"].as_str();
        ToolCall {
            // A call with no id has the same input before and after it.
            id: id.map_or_else(|| digest(&[name, &self["tool_input"].to_string()]), name_part),
            names,
            tool: match tool {
                Some(tool) if self["tool_target_is_remote"] != true => tool,
                _ => Tool::Other,
            },
            may_repeat: id.is_some() && self.host.repeats_calls(),
        }
    }
}

fn is_writing_mcp_tool(name: &str) -> bool {
    name.starts_with("mcp") && WRITING_WORDS.iter().any(|word| name.contains(word))
}

/// A tool that may change any file without saying which.
pub fn opaque_tool() -> Tool {
    Tool::Shell { line: Line::opaque(), timeout: None }
}

/// `everywhere` is the field that asks for every match to be replaced.
pub fn replacements(edits: &[Value], everywhere: &str) -> Edit {
    let replacement = |input: &Value| {
        Some(Replacement {
            old: input["old_string"].as_str()?.to_owned(),
            new: input["new_string"].as_str()?.to_owned(),
            is_everywhere: input[everywhere] == true,
        })
    };
    edits.iter().map(replacement).collect::<Option<_>>().map_or(Edit::Unknown, Edit::Replace)
}

/// `count` lines from `first`, or else those up to `last`.
pub fn lines(first: Option<u64>, count: Option<u64>, last: Option<u64>) -> Lines {
    let first = first.unwrap_or(1).max(1);
    match count.map(|count| first.saturating_add(count) - 1).or(last) {
        None if first == 1 => Lines::Whole,
        last => Lines::Ranges(vec![first..=last.unwrap_or(u64::MAX)]),
    }
}

/// One part of an agent's name, or a call's id, made of whatever the host sent.
pub fn name_part(text: &str) -> String {
    let plain = shorten(text, NAME_PART_BYTES)
        .replace(|c: char| c == '/' || c == char::MAX || c.is_control() || c.is_whitespace(), "-");
    plain[..plain.floor_char_boundary(NAME_PART_BYTES)].to_owned()
}
