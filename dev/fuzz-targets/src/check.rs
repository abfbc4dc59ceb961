//! The promises that many parsers share.

use std::collections::BTreeMap;
use std::fmt::{Debug, Display};
use std::str::FromStr;

use sameworld_core::Result;
use serde::Serialize;
use serde::de::DeserializeOwned;

/// An error has words, and a place that is in `text` and can be drawn.
#[track_caller]
pub fn outcome<T>(text: &str, result: Result<T>) -> Option<T> {
    let error = match result {
        Ok(parsed) => return Some(parsed),
        Err(error) => error,
    };
    assert!(!error.message.trim().is_empty(), "an error without words");
    if let Some(place) = &error.place {
        assert!((1..=text.matches(['\n', '\r']).count() + 1).contains(&place.line), "no such line: {error}");
        assert!(place.line_text.get(place.span.clone()).is_some(), "a span outside its line: {error}");
        assert!(place.underlined().ends_with('^'));
    }
    None
}

/// What is printed reads back as the same.
#[track_caller]
pub fn spelling<T: FromStr<Err: Debug> + Display + PartialEq + Debug>(text: &str) -> Option<T> {
    let parsed: T = text.parse().ok()?;
    assert_eq!(parsed.to_string().parse::<T>().expect("its own spelling"), parsed);
    Some(parsed)
}

/// What goes into a log comes out of it unchanged. Otherwise the world could never be opened again.
#[track_caller]
pub fn storage<T: Serialize + DeserializeOwned>(value: &T) -> T {
    let stored = serde_json::to_string(value).expect("it can be stored");
    let loaded: T = serde_json::from_str(&stored).expect("it can be loaded");
    assert_eq!(serde_json::to_string(&loaded).expect("it can be stored again"), stored);
    loaded
}

#[track_caller]
pub fn prints(value: &impl Serialize) {
    serde_json::to_string(value).expect("it can be printed");
}

/// Two versions of a tree. Each file starts with a line `--- PATH`; its first text is the old, and its last the new.
pub fn trees(text: &str) -> [BTreeMap<String, String>; 2] {
    let files =
        text.strip_prefix("--- ").unwrap_or(text).split("\n--- ").filter_map(|it| it.split_once('\n'));
    let files = Vec::from_iter(files.map(|(path, text)| (path.to_owned(), text.to_owned())));
    [files.iter().rev().cloned().collect(), files.into_iter().collect()]
}

/// What stands before and after a line `---`.
pub fn halves(text: &str) -> (&str, &str) {
    text.split_once("\n---\n").unwrap_or((text, ""))
}
