//! Encodings, JSON values, numbers, names, patterns, times, proposals and statements.

use std::collections::BTreeMap;

use sameworld_core::amount::Amount;
use sameworld_core::files::RepoPath;
use sameworld_core::names::{AgentId, Key, Label, Name};
use sameworld_core::pattern::{Pattern, ResourcePattern};
use sameworld_core::policy::NetworkKind;
use sameworld_core::resource::Resource;
use sameworld_core::statement::Statement;
use sameworld_core::text::decode;
use sameworld_core::time::{Timestamp, parse_duration};
use sameworld_core::value::{Json, Number, Ratio, Value, describe_change};
use sameworld_ownership::select::Operand;
use sameworld_service::operations::facts::read_proposal;

use crate::check::{outcome, spelling, storage};

pub fn run(input: &[u8]) -> bool {
    let path = RepoPath::from_bytes(input);
    assert_eq!(path.to_bytes(), input);
    let Ok(text) = decode("input", input) else { return false };
    assert!(!text.contains('\r'));
    outcome(&text, read_proposal("input", &text));
    json(&text) | numbers(&text) | names(&text) | patterns(&text)
}

fn json(text: &str) -> bool {
    let placed = outcome(text, Json::from_file("input", text).and_then(|json| json.value()));
    assert_eq!(placed, spelling::<Value>(text));
    let Some(value) = placed else { return false };
    assert_eq!(storage(&value).canonical(), value.canonical());
    assert!(serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok());
    if let Ok(theirs) = serde_json::from_str::<serde_json::Value>(text) {
        assert_eq!(serde_json::from_str(&value.to_string()).ok(), Some(theirs));
    }
    if let Value::Array(items) = &value
        && let [before, after, ..] = &items[..]
    {
        assert_eq!(before == after, before.canonical() == after.canonical());
        assert_eq!(before == after, describe_change(before, after).is_empty());
    }
    for &kind in NetworkKind::ALL {
        outcome(text, Statement::read(kind, &value));
    }
    true
}

fn numbers(text: &str) -> bool {
    let (number, ratio) = (spelling::<Number>(text), spelling::<Ratio>(text));
    if let Some(number) = &number {
        assert!(text.parse::<f64>().is_ok());
        assert_eq!(ratio.as_ref().map(Ratio::exact), Some(number.to_rational()));
    }
    if let Some(amount) = spelling::<Amount>(text) {
        assert_eq!(amount.to_string().parse::<Number>().ok(), text.trim().parse().ok());
    }
    ratio.is_some() | spelling::<Timestamp>(text).is_some() | parse_duration(text).is_ok()
}

fn names(text: &str) -> bool {
    spelling::<AgentId>(text);
    spelling::<Label>(text);
    spelling::<Name>(text);
    if let Some(key) = spelling::<Key>(text) {
        storage(&BTreeMap::from([(key.clone(), Resource::Fact(key))]));
    }
    spelling::<Resource>(text).is_some()
}

fn patterns(text: &str) -> bool {
    let (text, name) = text.split_once('\n').unwrap_or((text, text));
    if let Some(pattern) = spelling::<Pattern>(text) {
        // A listing reads only the keys under the prefix.
        assert!(pattern.matches(text) && (!pattern.matches(name) || name.starts_with(pattern.prefix())));
    }
    let operand = Operand::pattern(text.into(), true, true);
    assert!(operand.covers(&text.into()));
    operand.covers(&name.into());
    spelling::<ResourcePattern>(text).is_some()
}
