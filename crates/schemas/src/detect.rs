//! Tells schemas from other files by their top-level keys, without needing valid syntax.

use std::collections::BTreeMap;

use sameworld_base::collections::Gather;

use crate::Format;

/// By the path's ending alone: could this file be a schema?
pub fn may_be_schema(path: &str) -> bool {
    let path = path.to_ascii_lowercase();
    [".json", ".yaml", ".yml", ".proto"].iter().any(|ending| path.ends_with(ending))
}

/// `None` for ordinary JSON or YAML. A schema with broken syntax is still detected.
pub fn detect(path: &str, text: &str) -> Option<Format> {
    let path = path.to_ascii_lowercase();
    if path.ends_with(".proto") {
        return Some(Format::Protobuf);
    }
    let named_schema = path.rsplit_once('.').is_some_and(|(stem, _)| stem.ends_with("schema"));
    let marks = ["openapi", "$schema", "properties", "$defs"];
    if !named_schema && !marks.iter().any(|mark| text.contains(mark)) {
        return None;
    }
    let text = sameworld_base::text::strip_bom(text);
    let top = if text.trim_start().starts_with('{') { braced_keys(text) } else { indented_keys(text) };
    let has = |keys: &[&str]| keys.iter().any(|key| top.contains_key(key));
    if let Some(version) = top.get("openapi") {
        let is_api = top.len() == 1 || has(&["info", "paths", "components", "webhooks"]);
        return (is_api && version.starts_with("3.")).then_some(Format::OpenApi);
    }
    let types = ["object", "array", "string", "number", "integer", "boolean"];
    let is_schema = match top.get("$schema") {
        Some(dialect) => dialect.contains("json-schema.org"),
        None if has(&["swagger", "asyncapi"]) => false,
        None if named_schema => {
            top.get("type").is_some_and(|name| types.contains(name))
                || has(&["properties", "$defs", "definitions", "$ref", "allOf", "anyOf", "oneOf", "enum"])
        }
        None => has(&["$defs"]) || (top.get("type") == Some(&"object") && has(&["properties"])),
    };
    is_schema.then_some(Format::JsonSchema)
}

fn first_word(text: &str) -> &str {
    let text = text.trim_start().trim_start_matches(['"', '\'']);
    text.split(|c: char| c.is_whitespace() || "\"',{}[]".contains(c)).next().unwrap_or_default()
}

/// The keys of the outermost braces, each with the first word of its value.
fn braced_keys(text: &str) -> BTreeMap<&str, &str> {
    let mut keys = BTreeMap::new();
    let (mut depth, mut quoted, mut escaped, mut key_start) = (0, false, false, None);
    for (at, byte) in text.bytes().enumerate() {
        match byte {
            _ if escaped => escaped = false,
            b'\\' => escaped = quoted,
            b'"' => quoted = !quoted,
            b'\n' => quoted = false,
            _ if quoted => {}
            b'{' | b'[' => {
                depth += 1;
                key_start = (depth == 1).then_some(at + 1);
            }
            b'}' | b']' => depth -= 1,
            b',' if depth == 1 => key_start = Some(at + 1),
            b':' if let Some(start) = key_start.take() => {
                keys.insert(first_word(&text[start..at]), first_word(&text[at + 1..]));
            }
            _ => {}
        }
    }
    keys
}

/// The keys that are indented like the first, each with the first word of its value.
fn indented_keys(text: &str) -> BTreeMap<&str, &str> {
    let is_content = |line: &&str| {
        !(line.trim().is_empty() || line.trim_start().starts_with(['#', '%']) || line.starts_with("---"))
    };
    let indent = |line: &str| line.len() - line.trim_start().len();
    let mut lines = text.split(['\n', '\r']).filter(is_content).peekable();
    let margin = lines.peek().map(|line| indent(line));
    let entries = lines.filter(|line| Some(indent(line)) == margin).filter_map(|line| line.split_once(':'));
    entries.map(|(key, value)| (first_word(key), first_word(value))).gather()
}
