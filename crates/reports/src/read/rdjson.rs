//! reviewdog's rdjson, and rdjsonl with one diagnostic a line.

use sameworld_core::state::receipts::{Format, Tool};
use sameworld_core::{Error, Result};
use serde::Deserialize;

use crate::report::{Claim, Counts, Level, Place, Report};

/// A whole result or one diagnostic: they share `source` and `severity`.
#[derive(Deserialize)]
struct Entry {
    source: Option<Source>,
    #[serde(default)]
    severity: Severity,
    diagnostics: Option<Vec<Entry>>,
    message: Option<String>,
    code: Option<Code>,
    location: Option<Location>,
}

/// Protobuf's JSON spells an enum by its name or by its number.
#[derive(Default, Deserialize)]
#[serde(try_from = "serde_json::Value")]
struct Severity(Option<Level>);

#[derive(Deserialize)]
struct Source {
    name: String,
}

#[derive(Deserialize)]
struct Code {
    value: Option<String>,
}

#[derive(Deserialize)]
struct Location {
    path: String,
    range: Option<Range>,
}

#[derive(Deserialize)]
struct Range {
    start: Option<Position>,
    end: Option<Position>,
}

#[derive(Deserialize)]
struct Position {
    line: Option<u32>,
    column: Option<u32>,
}

pub fn read(file: &str, text: &str) -> Result<Report> {
    let mut report = Report::new(Format::Rdjson);
    for entry in serde_json::Deserializer::from_str(text).into_iter::<Entry>() {
        let mut entry = entry.map_err(|cause| super::broken(file, text, "rdjson", &cause))?;
        let (usual_level, is_diagnostic) =
            (entry.severity.0, entry.message.is_some() || entry.location.is_some());
        if let Some(Source { name }) = entry.source.take() {
            report.tools.push(Tool { name, version: None });
        }
        let diagnostics = match entry.diagnostics.take() {
            Some(diagnostics) => diagnostics,
            None if is_diagnostic => vec![entry],
            None => {
                report.gaps.push("it has no `diagnostics`, not even an empty list".to_owned());
                continue;
            }
        };
        for diagnostic in diagnostics {
            let number = report.claims.len() + 1;
            let unsaid = || Error::input(format!("diagnostic {number} of {file} has no `message`"));
            report.claims.push(diagnostic.claim(usual_level).ok_or_else(unsaid)?);
        }
    }
    report.counts = Counts::Results { results: report.claims.len(), inactive: 0 };
    Ok(report)
}

impl TryFrom<serde_json::Value> for Severity {
    type Error = String;

    fn try_from(written: serde_json::Value) -> std::result::Result<Self, String> {
        match written.to_string().trim_matches(['"', ' ']).to_uppercase().as_str() {
            "ERROR" | "1" => Ok(Self(Some(Level::Error))),
            "WARNING" | "2" => Ok(Self(Some(Level::Warning))),
            "INFO" | "3" => Ok(Self(Some(Level::Note))),
            "UNKNOWN_SEVERITY" | "0" | "NULL" => Ok(Self(None)),
            _ => Err("a severity is ERROR, WARNING or INFO".to_owned()),
        }
    }
}

impl Entry {
    fn claim(self, usual_level: Option<Level>) -> Option<Claim> {
        let level = self.severity.0.or(usual_level).unwrap_or_default();
        let place = self.location.map(|Location { path, range }| {
            let (start, end) = range.map_or((None, None), |range| (range.start, range.end));
            // The end is exclusive, so one in the first column belongs to the line before.
            let last = end.and_then(|end| Some(end.line?.saturating_sub(u32::from(end.column == Some(1)))));
            Place::new(path, start.and_then(|start| start.line), last)
        });
        let rule = self.code.and_then(|code| code.value);
        Some(Claim { place, level, ..Claim::saying(&self.message?).with_rule(rule.as_deref()) })
    }
}
