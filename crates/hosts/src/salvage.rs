//! What can still be told of an event that is too large, or is not JSON.

use serde_json::Value;

use crate::Host;

/// What says on every host whose event it is, and which.
const FIELDS: &str =
    "hook_event_name cwd session_id agent_id agent_type tool_name tool_use_id file_path command";

/// A payload of the short texts that are whole in `bytes`. `None` if even the event's name is not.
pub fn payload(bytes: &[u8]) -> Option<Value> {
    let text = String::from_utf8_lossy(bytes);
    // Inside a string, quotes are escaped, so this finds only keys.
    let find = |field: &str| -> Option<(String, Value)> {
        let rest = text.split_once(&format!("\"{field}\""))?.1.trim_start().strip_prefix(':')?;
        let value: String = serde_json::Deserializer::from_str(rest).into_iter().next()?.ok()?;
        Some((field.to_owned(), value.into()))
    };
    find("hook_event_name")?;
    let own = Host::ALL.iter().flat_map(|host| host.salvaged_fields()).copied();
    let mut payload = Value::Object(FIELDS.split(' ').chain(own).filter_map(find).collect());
    // How deep a field lay is not known.
    payload["tool_input"] = payload.clone();
    Some(payload)
}

/// JavaScript hosts may cut a text in the middle of a character, and then write half of it as an escape.
pub fn mended(bytes: &[u8]) -> String {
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
