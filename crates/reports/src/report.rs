//! A report, whatever format it came in.

use std::fmt;
use std::str::FromStr;

use sameworld_core::state::receipts::{Format, Tool};
use sameworld_core::text::shorten;
use sameworld_core::{Error, Result, spelled_enum};
use serde::{Deserialize, Serialize};

use crate::limits;

/// What one tool or reviewer wrote about a tree.
#[derive(Clone, Debug, Serialize)]
pub struct Report {
    pub format: Format,
    #[serde(flatten)]
    pub counts: Counts,
    pub tools: Vec<Tool>,
    /// The version that it says it is about.
    pub label: Option<String>,
    /// Why it cannot vouch that there is nothing more to find.
    pub gaps: Vec<String>,
    #[serde(skip)]
    pub based_on: Vec<String>,
    pub claims: Vec<Claim>,
    /// The tests that failed and then passed.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub flaky: Vec<String>,
    #[serde(skip)]
    pub tests: Vec<Test>,
}

#[derive(Clone, Copy, Debug, Serialize)]
#[serde(untagged)]
pub enum Counts {
    /// `inactive` are suppressed, gone since a baseline, or no faults.
    Results {
        results: usize,
        inactive: usize,
    },
    Tests(TestCounts),
}

/// Tests by the elements of the try that decides them, so one may count as both failed and skipped.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct TestCounts {
    pub tests: usize,
    pub passed: usize,
    /// With a failure, an error or both.
    pub failed: usize,
    pub failures: usize,
    pub errors: usize,
    pub skipped: usize,
    pub disabled: usize,
}

#[derive(Clone, Debug)]
pub struct Test {
    pub id: String,
    pub outcome: Outcome,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Outcome {
    #[default]
    Passed,
    Skipped,
    Failed,
}

spelled_enum! {
    #[derive(Default)]
    pub enum Stance {
        /// The flaw is there.
        #[default]
        Confirm = "confirm",
        Refute = "refute",
    }
}

spelled_enum! {
    #[derive(Default)]
    pub enum Level {
        Note = "note",
        #[default]
        Warning = "warning",
        Error = "error",
    }
}

/// That a flaw is there, or that it is not.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Claim {
    pub place: Option<Place>,
    pub rule: Option<String>,
    pub cwes: Vec<u32>,
    pub level: Level,
    pub stance: Stance,
    pub message: String,
    #[serde(skip)]
    pub quote: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    pub path: String,
    /// The first and the last, from 1. `None` is the file as a whole.
    pub lines: Option<(u32, u32)>,
}

impl Report {
    pub(crate) fn new(format: Format) -> Self {
        let (tools, label, gaps, based_on, claims, flaky, tests) = Default::default();
        let counts = Counts::Results { results: 0, inactive: 0 };
        Self { format, counts, tools, label, gaps, based_on, claims, flaky, tests }
    }

    pub fn has_flaws(&self) -> bool {
        self.claims.iter().any(|claim| claim.stance == Stance::Confirm)
    }
}

impl Claim {
    pub(crate) fn saying(message: &str) -> Self {
        Self { message: shorten(message.trim(), limits::MESSAGE_CHARS).into_owned(), ..Self::default() }
    }

    /// A rule that is spelled like a CWE is one.
    pub(crate) fn with_rule(mut self, rule: Option<&str>) -> Self {
        match rule.map(str::trim).filter(|rule| !rule.is_empty()).map(|rule| (cwe_in(rule), rule)) {
            Some((Some(cwe), _)) => self.cwes.push(cwe),
            named => self.rule = named.map(|(_, rule)| rule.to_owned()),
        }
        self
    }
}

/// Reads `CWE-95`, `CWE-95: Eval Injection` and `external/cwe/cwe-095`.
pub(crate) fn cwe_in(tag: &str) -> Option<u32> {
    let tag = tag.strip_prefix("external/cwe/").unwrap_or(tag);
    let (_, rest) = tag.split_at_checked(4).filter(|(word, _)| word.eq_ignore_ascii_case("cwe-"))?;
    rest.split([':', ' ']).next()?.parse().ok()
}

impl Place {
    /// Some tools write line 0 for a whole file.
    pub(crate) fn new(path: String, first: Option<u32>, last: Option<u32>) -> Self {
        let lines = first.filter(|&first| first > 0).map(|first| (first, last.unwrap_or(first).max(first)));
        Self { path, lines }
    }
}

impl FromStr for Place {
    type Err = Error;

    /// `PATH`, `PATH:LINE`, `PATH:FIRST-LAST` or `PATH:LINE:COLUMN`.
    fn from_str(text: &str) -> Result<Self> {
        fn without_number(text: &str) -> Option<(&str, &str)> {
            let is_numeric = |tail: &str| tail.chars().all(|c| c.is_ascii_digit() || "-– ".contains(c));
            text.rsplit_once(':').filter(|(_, tail)| is_numeric(tail))
        }
        let wrong = || {
            Error::input(format!("`{}` is not a place", shorten(text, 80)))
                .hint("write PATH, PATH:LINE or PATH:FIRST-LAST, with lines from 1")
        };
        let (path, lines) = match without_number(text.trim()) {
            None => (text.trim(), None),
            Some((head, tail)) => {
                let (path, range) = without_number(head).unwrap_or((head, tail));
                let (first, last) = range.split_once(['-', '–']).unwrap_or((range, range));
                let lines = first.trim().parse().ok().zip(last.trim().parse().ok());
                (path, Some(lines.filter(|(first, last)| (1..=*last).contains(first)).ok_or_else(wrong)?))
            }
        };
        if path.is_empty() { Err(wrong()) } else { Ok(Self { path: path.to_owned(), lines }) }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.lines {
            None => f.write_str(&self.path),
            Some((first, last)) if first == last => write!(f, "{}:{first}", self.path),
            Some((first, last)) => write!(f, "{}:{first}-{last}", self.path),
        }
    }
}

#[derive(Serialize, Deserialize)]
struct Spelled {
    path: String,
    line: Option<u32>,
    end_line: Option<u32>,
}

impl<'de> Deserialize<'de> for Place {
    fn deserialize<D: serde::Deserializer<'de>>(source: D) -> std::result::Result<Self, D::Error> {
        Spelled::deserialize(source).map(|it| Self::new(it.path, it.line, it.end_line))
    }
}

impl Serialize for Place {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        let (line, end_line) = self.lines.unzip();
        Spelled { path: self.path.clone(), line, end_line }.serialize(serializer)
    }
}
