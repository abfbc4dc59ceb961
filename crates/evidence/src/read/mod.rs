//! Tells the formats apart, and reads each into a [`Report`].

mod findings;
mod junit;
mod rdjson;
mod sarif;

use std::collections::BTreeMap;

use sameworld_core::error::Place;
use sameworld_core::state::receipts::Format;
use sameworld_core::text::decode_up_to;
use sameworld_core::{Error, Result};
use serde::de::IgnoredAny;

use crate::limits;
use crate::report::Report;

/// With `expected`, a report in another format is an error.
pub fn read(file: &str, bytes: &[u8], expected: Option<Format>) -> Result<Report> {
    let text = decode_up_to(file, bytes, limits::REPORT_BYTES)
        .or_else(|error| junit::as_latin1(bytes).ok_or(error))?;
    let text = without_fence(text);
    if text.trim().is_empty() {
        return Err(
            Error::input(format!("{file} is empty")).hint("the tool may have stopped before it wrote")
        );
    }
    let format = detect(file, &text)?;
    if let Some(expected) = expected.filter(|expected| *expected != format) {
        return Err(Error::input(format!("{file} is {format}, not {expected}"))
            .hint("make the command and `format` agree"));
    }
    let report = match format {
        Format::Sarif => sarif::read(file, &text),
        Format::Junit => junit::read(file, &text),
        Format::Rdjson => rdjson::read(file, &text),
        Format::Findings => findings::read(file, &text),
    }?;
    if report.claims.len().max(report.tests.len()) > limits::ENTRIES {
        return Err(Error::input(format!("{file} has over {} entries", limits::ENTRIES)).hint("split it"));
    }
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
    let line_start: usize =
        text.split_inclusive('\n').take(cause.line().saturating_sub(1)).map(str::len).sum();
    let said = cause.to_string();
    let what = said.rsplit_once(" at line ").map_or(said.as_str(), |(what, _)| what);
    let at = line_start + cause.column().saturating_sub(1);
    let error = Error::input(format!("not valid {format}: {what}")).at(Place::new(file, text, at..at + 1));
    if cause.is_eof() { error.hint(CUT_OFF) } else { error }
}

const CUT_OFF: &str = "the file is cut off; run the tool again";
