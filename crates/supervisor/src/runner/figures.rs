//! Reads the JSON in which nodes state figures: a line of metrics, or a manifest.

use std::borrow::Cow;
use std::collections::BTreeMap;

use sameworld_core::text::{short_digest, shorten};
use serde_json::Value;

use crate::machine::STATED;

/// Longer ones are cut, since they are stored in the log.
const TEXT_CHARS: usize = 1024;
const GROUP_NAME_BYTES: usize = 1024;
pub const MOST_FIELDS: usize = 1000;
/// Python and JavaScript write these, although JSON has no such numbers.
const NOT_NUMBERS: [&str; 6] = ["-Infinity", "Infinity", "NaN", "nan", "-inf", "inf"];

pub type Figures = BTreeMap<String, Value>;

/// The plain values of an object, by dotted path in lower case. Lists are left out, and NaN becomes text.
pub fn parse(text: &str) -> Result<Figures, String> {
    let Value::Object(object) =
        serde_json::from_str(&quote_not_numbers(text)).map_err(|it| it.to_string())?
    else {
        return Err("it is not a JSON object".to_owned());
    };
    let (mut figures, mut pending) = (Figures::new(), Vec::from_iter(object));
    while let Some((name, value)) = pending.pop() {
        match value {
            // These are compared whole.
            Value::Object(_) | Value::Array(_) if STATED.contains(&name.to_lowercase().as_str()) => {
                let mut whole = value;
                whole.sort_all_objects();
                figures.insert(name.to_lowercase(), whole.to_string().into());
            }
            // Each member repeats the name.
            Value::Object(_) if name.len() > GROUP_NAME_BYTES => {
                return Err(format!("the name of an object in it is over {GROUP_NAME_BYTES} bytes"));
            }
            Value::Object(inner) => {
                pending.extend(inner.into_iter().map(|(key, it)| (format!("{name}.{key}"), it)))
            }
            Value::Array(_) => {}
            Value::String(text) => figures.extend([(name.to_lowercase(), stored(text).into())]),
            plain => figures.extend([(name.to_lowercase(), plain)]),
        }
    }
    Ok(figures)
}

/// A text that is cut ends with its digest, so that two which differ late still differ.
fn stored(text: String) -> String {
    match shorten(&text, TEXT_CHARS) {
        Cow::Borrowed(_) => text,
        Cow::Owned(start) => start + &short_digest(&[&text]),
    }
}

fn quote_not_numbers(text: &str) -> String {
    let (mut quoted, mut rest) = (String::with_capacity(text.len()), text);
    let (mut is_in_string, mut is_escaped) = (false, false);
    while let Some(next) = rest.chars().next() {
        if let Some(word) = NOT_NUMBERS.iter().find(|word| !is_in_string && rest.starts_with(**word)) {
            quoted += &format!("\"{word}\"");
            rest = &rest[word.len()..];
            continue;
        }
        is_in_string ^= next == '"' && !is_escaped;
        is_escaped = is_in_string && next == '\\' && !is_escaped;
        quoted.push(next);
        rest = &rest[next.len_utf8()..];
    }
    quoted
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_name_is_not_copied_into_each_member() {
        let under = |bytes| parse(&format!(r#"{{"{}": {{"b": 1, "c": 2}}}}"#, "a".repeat(bytes)));
        assert_eq!(under(GROUP_NAME_BYTES).unwrap().len(), 2);
        assert!(under(GROUP_NAME_BYTES + 1).unwrap_err().contains("is over 1024 bytes"));
    }

    #[test]
    fn texts_that_differ_only_past_the_cut_still_differ() {
        let seed = |chars: usize, end: &str| {
            parse(&format!(r#"{{"seed": "{}{end}"}}"#, "é".repeat(chars))).unwrap()["seed"].clone()
        };
        assert_eq!(seed(TEXT_CHARS, ""), "é".repeat(TEXT_CHARS));
        assert_eq!(seed(TEXT_CHARS, "1"), seed(TEXT_CHARS, "1"));
        assert_ne!(seed(TEXT_CHARS, "1"), seed(TEXT_CHARS, "2"));
        assert!(seed(100 * TEXT_CHARS, "").to_string().len() < 3 * TEXT_CHARS);
    }
}
