//! A host's event in the guard's terms. Fields and events that are not known are passed over.

use std::path::{Path, PathBuf};

use sameworld_core::names::AgentId;
use sameworld_core::{Error, Result};
use sameworld_workspace::{Outcome, Tool, ToolCall};
use serde_json::{Value, json};

use crate::payload::{Payload, name_part};
use crate::{Host, salvage};

/// The tool with which `doctor` tries a hook out.
const PROBE_TOOL: &str = "SameworldProbe";
pub const PROBE_ANSWER: &str = "sameworld: the hook works";

/// One call of a hook.
pub struct Event {
    pub host: Host,
    pub name: String,
    pub agent: AgentId,
    pub folder: PathBuf,
    pub moment: Moment,
    /// Why only a part of it could be read.
    pub flaw: Option<Error>,
}

/// What an event tells of its agent.
pub enum Moment {
    Before(ToolCall),
    After(ToolCall, Outcome),
    /// Nothing that the agent started is still waited for.
    CallsEnded,
    /// The same, right after calls that edited these files.
    BatchEnded(Vec<PathBuf>),
    Prompt,
    Start,
    /// A session starts again, without all that it had read.
    Resumed,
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
        match serde_json::from_slice(bytes).or_else(|_| serde_json::from_str(&salvage::mended(bytes))) {
            Ok(payload) => Self::of(host, payload, named),
            Err(cause) => Self::salvage(host, bytes, named, Error::input(format!("it is not JSON: {cause}"))),
        }
    }

    /// From `bytes` that are only a part of an event, or not JSON. It fails with `flaw` if they tell nothing.
    pub fn salvage(host: Host, bytes: &[u8], named: Option<&str>, flaw: Error) -> Result<Self> {
        let Some(payload) = salvage::payload(bytes) else { return Err(flaw) };
        let mut event = Self { flaw: Some(flaw), ..Self::of(host, payload, named)? };
        if let Moment::After(_, outcome) = &mut event.moment {
            // Its output is lost, so it has shown nothing.
            outcome.output = Some(String::new());
        }
        Ok(event)
    }

    fn of(host: Host, mut json: Value, named: Option<&str>) -> Result<Self> {
        let host = Host::ALL.iter().copied().find(|other| other.recognises(&json)).unwrap_or(host);
        if json.is_object() {
            host.normalise(&mut json);
        }
        let given = [&json["tool_input"]["cwd"], &json["cwd"]].into_iter().filter_map(Value::as_str);
        let folder = given.map(PathBuf::from).find(|path| path.is_absolute());
        let folder = folder.or_else(|| std::env::current_dir().ok()).unwrap_or_default();
        let payload = Payload { host, json: &json, folder: &folder };
        let name = payload.event_name().to_owned();
        let moment = host.moment(&name.to_ascii_lowercase(), &payload);

        let family = named.or(payload.text("agent_type"));
        let family = family.and_then(|name| name_part(name).parse::<AgentId>().ok());
        let family = family.as_ref().map_or(host.as_str(), AgentId::as_str);
        let session = payload.text("session_id").unwrap_or("session");
        let parts = [family, session].into_iter().chain(payload.text("agent_id"));
        let agent = parts.map(name_part).collect::<Vec<_>>().join("/").parse()?;
        Ok(Self { host, name, agent, folder, moment, flaw: None })
    }

    /// The JSON of an event that the hook refuses with [`PROBE_ANSWER`], and does not log.
    pub fn probe(host: Host, folder: &Path) -> String {
        let mut payload = json!({
            "hook_event_name": host.profile().events[0].0,
            "session_id": "doctor",
            "cwd": folder.to_string_lossy(),
            "tool_name": PROBE_TOOL,
            "tool_input": {},
        });
        host.complete_probe(&mut payload);
        payload.to_string()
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
