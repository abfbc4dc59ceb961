//! Calls and their answers, as the protocol spells them.

use std::collections::BTreeSet;

use sameworld_core::collections::Gather;
use sameworld_core::value::Value;
use sameworld_engine::tools::{self, Call, by_digest};

use crate::limits;
use crate::message::{CALL_TOOL, Object, READ_RESOURCE};

/// `None` for what is no JSON, or is too large or too deep.
fn parsed(json: &str) -> Option<Value> {
    if json.len() > limits::PARSED_BYTES { None } else { Value::parse_any_size(json).ok() }
}

fn exact(json: &str) -> Value {
    parsed(json).unwrap_or_else(|| by_digest(json))
}

/// `None` for any other message, and for one that the server will refuse as malformed.
pub fn call_in(request: &Object) -> Option<Call> {
    let params = || request.object("params");
    let (tool, arguments) = match request.text("method")?.as_str() {
        CALL_TOOL => {
            let params = params();
            (params.text("name")?, params.object("arguments"))
        }
        READ_RESOURCE => {
            (tools::READ_RESOURCE.to_owned(), Object::default().with("uri", params().text("uri")?))
        }
        _ => return None,
    };
    let arguments = arguments.0.into_iter().map(|(name, raw)| (name, exact(raw.get()))).gather();
    Some(Call { tool, arguments })
}

/// The parameters that every request of the proxy's own starts from.
pub fn params_with(meta: &Object) -> Object {
    if meta.0.is_empty() { Object::default() } else { Object::default().with("_meta", meta) }
}

pub fn request_for(call: &Call, meta: &Object) -> Object {
    let params = params_with(meta);
    match call.is_of_resource() {
        true => Object::request(READ_RESOURCE, params.with("uri", call.arguments.get("uri"))),
        false => {
            Object::request(CALL_TOOL, params.with("name", &call.tool).with("arguments", &call.arguments))
        }
    }
}

/// What a result says.
pub fn answer_in(result: &Object) -> Value {
    let blocks = || {
        let blocks: Vec<Object> =
            result.get("content").or_else(|| result.get("contents")).unwrap_or_default();
        let read = |mut block: Object| {
            block.0.retain(|name, _| name != "_meta" && name != "annotations");
            block.text("text").map_or_else(|| exact(&block.to_string()), Value::String)
        };
        let mut values: Vec<_> = blocks.into_iter().map(read).map(opened).collect();
        // The list adds a level, which may be one too many.
        if values.len() == 1 { values.swap_remove(0) } else { exact(&Value::Array(values).to_string()) }
    };
    match result.raw("structuredContent").map(exact) {
        // How the official Python SDK wraps what is no object.
        Some(Value::Object(mut members)) if members.len() == 1 && members.contains_key("result") => {
            opened(members.remove("result").unwrap_or_default())
        }
        Some(structured) => structured,
        None => blocks(),
    }
}

/// Many tools give JSON as text.
fn opened(value: Value) -> Value {
    match &value {
        Value::String(text) if text.trim_start().starts_with(['{', '[']) => parsed(text).unwrap_or(value),
        _ => value,
    }
}

/// The arguments that an entry of `tools/list` declares.
pub fn arguments_of(tool: &Object) -> BTreeSet<String> {
    tool.object("inputSchema").object("properties").0.into_keys().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn json_that_is_too_large_or_too_deep_is_stood_for_by_its_digest() {
        let padded = |bytes: usize| format!("[{}]", " ".repeat(bytes - 2));
        let nested = |depth: usize| "[".repeat(depth) + &"]".repeat(depth);
        for (at, past) in
            [(padded(limits::PARSED_BYTES), padded(limits::PARSED_BYTES + 1)), (nested(64), nested(65))]
        {
            assert!(matches!(exact(&at), Value::Array(_)));
            assert_eq!(exact(&past), by_digest(&past));
        }
        let block = Object::default().with("text", nested(64));
        let answer = answer_in(&Object::default().with("content", [&block, &block]));
        assert!(answer.to_string().parse::<Value>().is_ok());
    }
}
