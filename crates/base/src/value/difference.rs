//! The short diff in a refusal.

use std::collections::BTreeSet;

use super::Value;
use crate::collections::Gather;
use crate::text::{list, shorten};

const SHOWN_DIFFERENCES: usize = 3;
/// How much of a common start of two strings stays in sight.
const CONTEXT_BYTES: usize = 20;

/// Completes "KEY changed …": `from 1 to 2`, or `at .size from 1 to 2` inside an object or a list.
pub fn describe_change(before: &Value, after: &Value) -> String {
    let mut differences = Vec::new();
    collect("", Some(before), Some(after), &mut differences);
    list(differences, SHOWN_DIFFERENCES)
}

fn collect(path: &str, before: Option<&Value>, after: Option<&Value>, differences: &mut Vec<String>) {
    match (before, after) {
        _ if before == after => {}
        (Some(Value::Object(old)), Some(Value::Object(new))) => {
            for name in old.keys().chain(new.keys()).gather::<BTreeSet<_>>() {
                collect(&format!("{path}.{}", shorten(name, 40)), old.get(name), new.get(name), differences);
            }
        }
        (Some(Value::Array(old)), Some(Value::Array(new))) => {
            for index in 0..old.len().max(new.len()) {
                collect(&format!("{path}[{index}]"), old.get(index), new.get(index), differences);
            }
        }
        _ => {
            let place = if path.is_empty() { String::new() } else { format!("at {path} ") };
            let (old, new) = previews(before, after);
            differences.push(format!("{place}from {old} to {new}"));
        }
    }
}

fn previews(before: Option<&Value>, after: Option<&Value>) -> (String, String) {
    if let (Some(Value::String(old)), Some(Value::String(new))) = (before, after) {
        // Two long texts that differ late would otherwise look the same.
        let common = old.bytes().zip(new.bytes()).take_while(|(left, right)| left == right).count();
        if common > 3 * CONTEXT_BYTES {
            let start = old.floor_char_boundary(common - CONTEXT_BYTES);
            let tail = |text: &str| Value::String(format!("…{}", &text[start..])).preview();
            return (tail(old), tail(new));
        }
    }
    let show = |value: Option<&Value>| value.map_or("nothing".to_owned(), Value::preview);
    (show(before), show(after))
}
