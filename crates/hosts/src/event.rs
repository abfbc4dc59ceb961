//! The hosts' events. Fields and events that are not known are passed over.

use std::path::PathBuf;

use sameworld_core::names::AgentId;
use sameworld_core::text::shorten;
use sameworld_core::{Error, Result};
use sameworld_install::Host;
use sameworld_workspace::{Outcome, Tool, ToolCall};
use serde_json::Value;

use crate::{salvage, tools};

/// The tool with which `doctor` tries a hook out.
const PROBE_TOOL: &str = "SameworldProbe";
/// Three such parts fit an agent's name, whatever their characters.
const NAME_PART_BYTES: usize = 80;

pub struct Event {
    pub host: Host,
    pub name: String,
    pub agent: AgentId,
    pub folder: PathBuf,
    pub moment: Moment,
    /// Why only a part of it could be read.
    pub flaw: Option<Error>,
}

pub enum Moment {
    Before(ToolCall),
    After(ToolCall, Outcome),
    /// Nothing that the agent started is still waited for.
    CallsEnded,
    /// The same, right after calls that edited these files.
    BatchEnded(Vec<PathBuf>),
    Prompt,
    Start {
        has_lost_context: bool,
    },
    Compacted,
    /// A sub-agent hands its result to its parent, before it stops.
    Report,
    Stop,
    End,
    Other,
}

impl Event {
    /// `named` is the agent's name in the hook's environment.
    pub fn parse(host: Host, bytes: &[u8], named: Option<&str>) -> Result<Self> {
        match serde_json::from_slice(bytes).or_else(|_| serde_json::from_str(&mended(bytes))) {
            Ok(payload) => Self::of(host, payload, named),
            Err(cause) => Self::salvage(host, bytes, named, Error::input(format!("it is not JSON: {cause}"))),
        }
    }

    /// From `bytes` that are only a part of an event, or not JSON. It fails with `flaw` if they tell nothing.
    pub fn salvage(host: Host, bytes: &[u8], named: Option<&str>, flaw: Error) -> Result<Self> {
        let Some(payload) = salvage::payload(bytes) else { return Err(flaw) };
        Ok(Self { flaw: Some(flaw), ..Self::of(host, payload, named)? })
    }

    fn of(host: Host, payload: Value, named: Option<&str>) -> Result<Self> {
        // Cursor also runs the hooks in Claude Code's settings.
        let host = if payload.get("cursor_version").is_some() { Host::Cursor } else { host };
        let text = |field: &str| payload[field].as_str().filter(|text| !text.is_empty());
        let name = text("hook_event_name").unwrap_or_default().to_owned();
        let folder = [&payload["tool_input"]["cwd"], &payload["cwd"], &payload["workspace_roots"][0]];
        let folder =
            folder.into_iter().filter_map(Value::as_str).map(PathBuf::from).find(|path| path.is_absolute());
        let mut folder = folder.or_else(|| std::env::current_dir().ok()).unwrap_or_default();
        if payload["tool_name"] == "run_shell_command" {
            folder.extend(payload["tool_input"]["dir_path"].as_str());
        }
        let moment = match name.to_ascii_lowercase().as_str() {
            // Nothing will run, and no event will follow.
            _ if payload["review_only"] == true => Moment::Other,
            "pretooluse" if payload["tool_name"] == "SubagentHandback" => Moment::Report,
            "pretooluse" | "beforetool" => Moment::Before(tools::call(host, &payload, &folder)),
            "posttooluse" | "posttoolusefailure" | "aftertool" => {
                Moment::After(tools::call(host, &payload, &folder), tools::outcome(host, &name, &payload))
            }
            "posttoolbatch" => Moment::BatchEnded(tools::edited(&payload["tool_calls"])),
            "beforesubmitprompt" => Moment::CallsEnded,
            "userpromptsubmit" | "beforeagent" => Moment::Prompt,
            "sessionstart" => {
                Moment::Start { has_lost_context: matches!(text("source"), Some("compact" | "resume")) }
            }
            "subagentstart" => Moment::Start { has_lost_context: false },
            "postcompact" => Moment::Compacted,
            "precompact" if host == Host::Cursor => Moment::Compacted,
            // Gemini also sends this when it only considers compressing.
            "precompress" if text("trigger") == Some("manual") => Moment::Compacted,
            "stop" if text("status").is_some_and(|status| status != "completed") => Moment::CallsEnded,
            "stop" | "afteragent" => Moment::Stop,
            "subagentstop" if text("agent_id").is_some() => Moment::Stop,
            "sessionend" => Moment::End,
            _ => Moment::Other,
        };
        let family = named.or(text("agent_type")).and_then(|name| part(name).parse::<AgentId>().ok());
        let session = text("conversation_id").or(text("session_id")).unwrap_or("session");
        let parts = [family.as_ref().map_or(host.as_str(), AgentId::as_str), session]
            .into_iter()
            .chain(text("agent_id"));
        let agent = parts.map(part).collect::<Vec<_>>().join("/").parse()?;
        Ok(Self { host, name, agent, folder, moment, flaw: None })
    }

    pub fn is_probe(&self) -> bool {
        matches!(&self.moment, Moment::Before(call) if call.names.iter().any(|name| name == PROBE_TOOL))
    }

    /// Whether it asks for a call that may write, and what that would write could not be read.
    pub fn is_unread_write(&self) -> bool {
        let Moment::Before(call) = &self.moment else { return false };
        let is_writing = |name: &String| ["", "Write", "Edit", "Bash"].contains(&name.as_str());
        self.flaw.is_some() && (call.tool.may_write() || call.names.iter().any(is_writing))
    }

    pub fn first_path(&self) -> Option<PathBuf> {
        let (Moment::Before(call) | Moment::After(call, _)) = &self.moment else { return None };
        match &call.tool {
            Tool::Read(files) => files.first().map(|(path, _)| self.folder.join(path)),
            Tool::Edit(edits) => edits.first().map(|edit| self.folder.join(&edit.path)),
            _ => None,
        }
    }
}

/// One part of an agent's name, or a call's id, made of whatever the host sent.
pub fn part(text: &str) -> String {
    let plain = shorten(text, NAME_PART_BYTES)
        .replace(|c: char| c == '/' || c == char::MAX || c.is_control() || c.is_whitespace(), "-");
    plain[..plain.floor_char_boundary(NAME_PART_BYTES)].to_owned()
}

/// JavaScript hosts may cut a text in the middle of a character, and then write half of it as an escape.
fn mended(bytes: &[u8]) -> String {
    let text = String::from_utf8_lossy(bytes);
    let unit = |at: &str| u16::from_str_radix(at.strip_prefix("\\u")?.get(..4)?, 16).ok();
    let (mut whole, mut rest) = (String::with_capacity(text.len()), text.trim_start_matches('\u{feff}'));
    while let Some((before, escape)) = rest.find('\\').map(|at| rest.split_at(at)) {
        whole.push_str(before);
        let (kept, length) = match (unit(escape), escape.get(6..).and_then(unit)) {
            (Some(0xD800..0xDC00), Some(0xDC00..0xE000)) => (&escape[..12], 12),
            (Some(0xD800..0xE000), _) => ("\u{FFFD}", 6),
            _ => (&escape[..escape.ceil_char_boundary(2)], escape.ceil_char_boundary(2)),
        };
        whole.push_str(kept);
        rest = &escape[length..];
    }
    whole + rest
}
