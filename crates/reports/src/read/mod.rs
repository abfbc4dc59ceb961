//! Tells the formats apart, and reads each into a [`Report`].

mod encoding;
mod findings;
mod junit;
mod rdjson;
mod sarif;

use std::collections::{BTreeMap, BTreeSet};

use sameworld_core::state::receipts::Format;
use sameworld_core::value::unreadable;
use sameworld_core::{Error, Result};
use serde::de::IgnoredAny;

pub use encoding::{mark_as_utf8, to_utf8};

use crate::limits;
use crate::report::Report;

/// With `expected`, a report in another format is an error.
pub fn read(file: &str, bytes: &[u8], expected: Option<Format>) -> Result<Report> {
    let text = without_fence(encoding::decode(file, bytes)?);
    if text.trim().is_empty() {
        let hint = "the tool may have stopped before it wrote";
        return Err(Error::input(format!("{file} is empty")).hint(hint));
    }
    let format = detect(file, &text)?;
    if let Some(expected) = expected.filter(|expected| *expected != format) {
        return Err(Error::input(format!("{file} is {format}, not {expected}"))
            .hint("make the command and `format` agree"));
    }
    let mut report = match format {
        Format::Sarif => sarif::read(file, &text),
        Format::Junit => junit::read(file, &text),
        Format::Rdjson => rdjson::read(file, &text),
        Format::Findings => findings::read(file, &text),
    }?;
    if report.claims.len().max(report.tests.len()) > limits::ENTRIES {
        return Err(Error::input(format!("{file} has over {} entries", limits::ENTRIES)).hint("split it"));
    }
    let mut tools = BTreeSet::new();
    report.tools.retain(|tool| tools.insert((tool.name.clone(), tool.version.clone())));
    Ok(report)
}

fn detect(file: &str, text: &str) -> Result<Format> {
    let unknown = || {
        Error::input(format!("{file} is in no known format"))
            .hint("a report is SARIF 2.1.0, JUnit XML, rdjson, or {\"findings\": […]}")
    };
    match text.trim_start().chars().next() {
        Some('<') => return Ok(Format::Junit),
        Some('{') => {}
        _ => return Err(unknown()),
    }
    let mut documents = serde_json::Deserializer::from_str(text).into_iter::<BTreeMap<String, IgnoredAny>>();
    let members =
        documents.next().ok_or_else(unknown)?.map_err(|cause| broken(file, text, "JSON", &cause))?;
    let has = |name: &str| members.keys().any(|key| key.eq_ignore_ascii_case(name));
    if has("runs") {
        Ok(Format::Sarif)
    } else if has("findings") {
        Ok(Format::Findings)
    } else if has("diagnostics") || has("source") || (has("message") && has("location")) {
        Ok(Format::Rdjson)
    } else {
        Err(unknown())
    }
}

/// Models like to wrap JSON in a Markdown fence. Its lines stay, so that errors name the right one.
fn without_fence(text: String) -> String {
    let fenced = || {
        let (before, rest) = text.split_once("```").filter(|(before, _)| before.trim().is_empty())?;
        Some(format!("{before}\n{}", rest.split_once('\n')?.1.trim_end().strip_suffix("```")?))
    };
    fenced().unwrap_or(text)
}

fn broken(file: &str, text: &str, format: &str, cause: &serde_json::Error) -> Error {
    let error = unreadable(file, text, format, cause);
    if cause.is_eof() { error.hint(CUT_OFF) } else { error }
}

const CUT_OFF: &str = "the file is cut off; run the tool again";

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn what_results_share_cannot_fill_the_memory() {
        let long = "a".repeat(100_000);
        let place = json!([{"physicalLocation": {"artifactLocation": {"index": 0}}}]);
        let driver =
            json!({"name": "t", "rules": [{"id": long}], "globalMessageStrings": {"m": {"text": long}}});
        for result in [
            json!({"message": {"text": "a"}, "ruleIndex": 0}),
            json!({"message": {"id": "m"}}),
            json!({"message": {"text": "a"}, "locations": place}),
        ] {
            let with = |count: usize| {
                let artifacts = json!([{"location": {"uri": long}}]);
                let run = json!({"tool": {"driver": driver}, "artifacts": artifacts, "results": vec![&result; count]});
                read("a.sarif", json!({"version": "2.1.0", "runs": [run]}).to_string().as_bytes(), None)
            };
            assert_eq!(with(10).unwrap().claims.len(), 10);
            assert!(with(300).map(drop).unwrap_err().message.contains("expand to more than"), "{result}");
        }
    }

    #[test]
    fn many_tools_are_each_listed_once_and_in_order() {
        let line = |number| format!("{{\"source\":{{\"name\":\"{}\"}},\"diagnostics\":[]}}\n", number / 2);
        let report = read("a.json", String::from_iter((0..40_000).map(line)).as_bytes(), None).unwrap();
        assert!(report.tools.iter().map(|tool| tool.name.parse::<i32>().unwrap()).eq(0..20_000));
    }
}
