//! OpenAPI, JSON Schema and Protobuf, with YAML and `$ref`s between files.

use std::collections::BTreeMap;

use sameworld_schemas::{Schema, compare, detect, read};

use crate::check::{outcome, trees};

pub fn run(input: &[u8]) -> bool {
    let Ok(text) = str::from_utf8(input) else { return false };
    let [old, new] = trees(text);
    let Some(path) = old.keys().next() else { return false };
    let schema = |tree: &BTreeMap<String, String>| -> Option<Schema> {
        let format = detect(path, &tree[path])?;
        outcome(text, read(format, path, &tree[path], &|other| tree.get(other).cloned()))
    };
    let Some(before) = schema(&old) else { return false };
    assert_eq!(compare(&before, &before).unwrap_or_default(), []);
    if let Some(after) = schema(&new) {
        let (was, now) = (before.signatures(), after.signatures());
        for change in outcome(text, compare(&before, &after)).unwrap_or_default() {
            assert!(was.contains_key(&change.name) || now.contains_key(&change.name), "{change:?}");
        }
    }
    true
}
