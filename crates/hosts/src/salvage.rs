//! What can still be told of an event that is too large, or is not JSON.

use serde_json::{Value, json};

/// What says whose event it is, and which.
const FIELDS: [&str; 10] = [
    "hook_event_name",
    "cursor_version",
    "cwd",
    "session_id",
    "conversation_id",
    "agent_id",
    "agent_type",
    "tool_name",
    "tool_use_id",
    "status",
];
const INPUT_FIELDS: [&str; 3] = ["file_path", "notebook_path", "command"];

/// A payload of the short texts that are whole in `bytes`. `None` if even the event's name is not.
pub fn payload(bytes: &[u8]) -> Option<Value> {
    let text = String::from_utf8_lossy(bytes);
    // Inside a string, quotes are escaped, so this finds only keys.
    let find = |field: &str| -> Option<(String, Value)> {
        let rest = text.split_once(&format!("\"{field}\""))?.1.trim_start().strip_prefix(':')?;
        let value: String = serde_json::Deserializer::from_str(rest).into_iter().next()?.ok()?;
        Some((field.to_owned(), value.into()))
    };
    find(FIELDS[0])?;
    let mut payload = Value::Object(FIELDS.into_iter().filter_map(find).collect());
    payload["tool_input"] = Value::Object(INPUT_FIELDS.into_iter().filter_map(find).collect());
    // Its output is lost, so it has shown nothing.
    payload["tool_response"] = json!({"content": "", "llmContent": ""});
    Some(payload)
}
