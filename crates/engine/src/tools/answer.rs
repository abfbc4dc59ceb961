//! The parts of a tool's answer that are compared, and those that are kept.

use percent_encoding::percent_decode_str;
use sameworld_core::Result;
use sameworld_core::names::Key;
use sameworld_core::pattern::Pattern;
use sameworld_core::text::digest;
use sameworld_core::value::Value;
use sameworld_sandbox::process::secrets;

use super::call::escape_name;

/// A longer answer is compared by its digest.
const ANSWER_BYTES: usize = 256 << 10;
/// A write that changes more keeps the answer as a whole.
const KEPT_FIELDS: usize = 64;

/// Stands for JSON that is too large to be compared itself.
pub fn by_digest(json: &str) -> Value {
    Value::String(format!("blake3:{}", digest(&[json])))
}

/// `answer` without the fields that `ignore` names, and with secrets masked.
pub(super) fn compared(mut answer: Value, ignore: &[Pattern]) -> Value {
    if !ignore.is_empty() {
        strip(&mut answer, &mut Vec::new(), ignore);
    }
    let answer = secrets().mask_value(answer);
    let text = answer.to_string();
    if text.len() > ANSWER_BYTES { by_digest(&text) } else { answer }
}

fn is_named(path: &[String], patterns: &[Pattern]) -> bool {
    let whole = path.join(".");
    patterns
        .iter()
        .any(|pattern| pattern.matches(&whole) || path.last().is_some_and(|last| pattern.matches(last)))
}

fn strip(value: &mut Value, path: &mut Vec<String>, ignore: &[Pattern]) {
    let mut stays = |step: String, inner: &mut Value| {
        path.push(step);
        let stays = !is_named(path, ignore);
        strip(inner, path, ignore);
        path.pop();
        stays
    };
    match value {
        Value::Object(members) => members.retain(|name, inner| stays(name.clone(), inner)),
        Value::Array(items) => {
            let mut places = 0_usize..;
            items.retain_mut(|item| stays(places.next().unwrap_or_default().to_string(), item));
        }
        _ => {}
    }
}

fn has_field(value: &Value, path: &[String], pattern: &Pattern) -> bool {
    let Value::Object(members) = value else { return false };
    members.iter().any(|(name, inner)| {
        let path = [path, std::slice::from_ref(name)].concat();
        is_named(&path, std::slice::from_ref(pattern)) || has_field(inner, &path, pattern)
    })
}

/// A part of a read's answer. Obligations are on these, so that other fields are free to change.
pub struct Field {
    pub read: Key,
    path: Vec<String>,
}

impl Field {
    pub fn from_key(key: &Key) -> Option<Self> {
        let (read, path) = key.as_str().split_once('#').unwrap_or((key.as_str(), ""));
        let path =
            path.split('/').skip(1).map(|step| percent_decode_str(step).decode_utf8_lossy().into_owned());
        Some(Self { read: read.parse().ok()?, path: path.collect() })
    }

    pub fn key(&self) -> Result<Key> {
        let path: String = self.path.iter().map(|step| format!("/{}", escape_name(step))).collect();
        format!("{}#{path}", self.read).parse()
    }

    pub fn within(&self, answer: Option<&Value>) -> Option<Value> {
        let found = self.path.iter().try_fold(answer?, |value, step| match value {
            Value::Object(members) => members.get(step),
            _ => None,
        });
        found.cloned()
    }

    /// The innermost fields that differ, among those that `only` names if it names any. A list is one field.
    pub fn changed(read: &Key, before: Option<&Value>, after: Option<&Value>, only: &[Pattern]) -> Vec<Self> {
        // A name that neither answer has may be a slip, so all that changed is kept.
        let only = if Self::lacking(before, after, only).is_empty() { only } else { &[] };
        let whole = || Self { read: read.clone(), path: Vec::new() };
        let mut found = Vec::new();
        whole().collect(before, after, &mut found);
        let is_wanted =
            |field: &Self| (1..=field.path.len()).any(|depth| is_named(&field.path[..depth], only));
        found.retain(|field| only.is_empty() || field.path.is_empty() || is_wanted(field));
        let fits = found.len() <= KEPT_FIELDS && found.iter().all(|field| field.key().is_ok());
        if fits { found } else { vec![whole()] }
    }

    /// Those of `only` that name a field of neither answer.
    pub fn lacking<'a>(
        before: Option<&Value>,
        after: Option<&Value>,
        only: &'a [Pattern],
    ) -> Vec<&'a Pattern> {
        let is_met = |name| before.iter().chain(&after).any(|answer| has_field(answer, &[], name));
        only.iter().filter(|name| !is_met(*name)).collect()
    }

    fn collect(self, before: Option<&Value>, after: Option<&Value>, found: &mut Vec<Self>) {
        match (before, after) {
            _ if before == after => {}
            (Some(Value::Object(old)), Some(Value::Object(new))) => {
                for name in old.keys().chain(new.keys().filter(|name| !old.contains_key(*name))) {
                    let path = [&self.path[..], std::slice::from_ref(name)].concat();
                    Self { read: self.read.clone(), path }.collect(old.get(name), new.get(name), found);
                }
            }
            _ => found.push(self),
        }
    }
}
