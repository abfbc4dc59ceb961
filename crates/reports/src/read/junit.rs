//! JUnit XML. It has no single schema and its totals often lie, so the cases are counted.

use std::collections::BTreeSet;

use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion};
use sameworld_core::collections::Sort;
use sameworld_core::error::Place as FilePlace;
use sameworld_core::state::receipts::Format;
use sameworld_core::{Error, Result};

use crate::limits;
use crate::report::{Claim, Counts, Level, Outcome, Report, Stance, Test, TestCounts};

/// A case's property that names the flaw that it tests for, as `PLACE RULE`.
const FLAW_PROPERTY: &str = "sameworld.finding";

#[derive(Default)]
struct Case {
    id: String,
    depth: usize,
    has_failure: bool,
    has_error: bool,
    is_skipped: bool,
    is_disabled: bool,
    /// Its runner counted its assertions, and there were none.
    is_empty: bool,
    message: String,
    /// Inside a failure that has no `message`.
    wants_text: bool,
    flaws: Vec<Claim>,
}

struct Walk {
    report: Report,
    counts: TestCounts,
    depth: usize,
    has_root: bool,
    case: Option<Case>,
    /// A suite's own totals or elements say that something failed.
    suite_failed: bool,
}

pub fn read(file: &str, text: &str) -> Result<Report> {
    let (counts, depth, has_root, case, suite_failed) = Default::default();
    let mut walk = Walk { report: Report::new(Format::Junit), counts, depth, has_root, case, suite_failed };
    let mut reader = Reader::from_str(text);
    reader.config_mut().expand_empty_elements = true;
    loop {
        let at = usize::try_from(reader.buffer_position()).unwrap_or(text.len());
        match reader.read_event().map_err(not_xml).and_then(|event| walk.take(event)) {
            Ok(true) => return Ok(walk.finish()),
            Ok(false) => {}
            Err(error) => return Err(error.at(FilePlace::new(file, text, at..at + 1))),
        }
    }
}

fn not_xml(cause: impl std::fmt::Display) -> Error {
    Error::input(format!("not valid XML: {cause}"))
}

fn attribute(element: &BytesStart, name: &str) -> Result<Option<String>> {
    for found in element.attributes() {
        let found = found.map_err(not_xml)?;
        if found.key.local_name().into_inner().eq_ignore_ascii_case(name) {
            let value = found.normalized_value(XmlVersion::Implicit1_0).map_err(not_xml)?;
            return Ok(Some(value.trim().to_owned()).filter(|value| !value.is_empty()));
        }
    }
    Ok(None)
}

impl Walk {
    /// Returns whether the document has ended.
    fn take(&mut self, event: Event) -> Result<bool> {
        match event {
            Event::Start(element) => self.open(&element)?,
            Event::End(_) => self.close(),
            Event::Text(text) => self.add_text(&text.xml10_content()),
            Event::CData(text) => self.add_text(&text.xml10_content()),
            Event::GeneralRef(name) => {
                let written = format!("&{};", name.xml10_content());
                self.add_text(&quick_xml::escape::unescape(&written).unwrap_or("?".into()));
            }
            Event::DocType(declared) if declared.xml10_content().contains("<!ENTITY") => {
                return Err(Error::input("this file declares entities, which are never expanded")
                    .hint("remove its DOCTYPE; a test report needs none"));
            }
            Event::Eof if self.depth > 0 || !self.has_root => {
                return Err(not_xml("it ends before its last element does").hint(super::CUT_OFF));
            }
            Event::Eof => return Ok(true),
            _ => {}
        }
        Ok(false)
    }

    fn open(&mut self, element: &BytesStart) -> Result<()> {
        let name = element.local_name().into_inner().to_lowercase();
        let is_suite = matches!(name.as_str(), "testsuites" | "testsuite");
        if self.depth == 0 && !is_suite {
            return Err(Error::input(format!("this is not JUnit XML: it starts with <{name}>"))
                .hint("a test report starts with <testsuites> or <testsuite>"));
        }
        (self.depth, self.has_root) = (self.depth + 1, true);
        if self.depth > limits::XML_DEPTH {
            return Err(Error::input(format!("elements nest over {} deep", limits::XML_DEPTH)));
        }
        match (&mut self.case, name.as_str()) {
            (Some(_), "testcase") => return Err(Error::input("a <testcase> is inside another")),
            (Some(case), _) => case.open(&name, element)?,
            (None, "testcase") => self.case = Some(Case::new(element, self.depth)?),
            (None, "failure" | "error") => self.suite_failed = true,
            (None, _) if is_suite => {
                for total in ["failures", "errors"] {
                    let number = attribute(element, total)?.and_then(|number| number.parse::<u64>().ok());
                    self.suite_failed |= number > Some(0);
                }
            }
            (None, _) => {}
        }
        Ok(())
    }

    fn add_text(&mut self, text: &str) {
        if let Some(case) =
            self.case.as_mut().filter(|it| it.wants_text && it.message.len() < limits::MESSAGE_CHARS)
        {
            case.message += text;
        }
    }

    fn close(&mut self) {
        self.case.iter_mut().for_each(|case| case.wants_text = false);
        if let Some(case) = self.case.take_if(|case| case.depth == self.depth) {
            self.count(case);
        }
        self.depth = self.depth.saturating_sub(1);
    }

    fn count(&mut self, case: Case) {
        let (outcome, counts) = (case.outcome(), &mut self.counts);
        counts.tests += 1;
        counts.passed += usize::from(outcome == Outcome::Passed);
        counts.failed += usize::from(outcome == Outcome::Failed);
        counts.failures += usize::from(case.has_failure);
        counts.errors += usize::from(case.has_error);
        counts.skipped += usize::from(case.is_skipped);
        counts.disabled += usize::from(case.is_disabled);

        let cause = case.message.lines().map(str::trim).find(|line| !line.is_empty());
        let failure =
            format!("the test {} fails{}", case.id, cause.map(|c| format!(": {c}")).unwrap_or_default());
        let Case { id, mut flaws, .. } = case;
        if outcome == Outcome::Failed && flaws.is_empty() {
            flaws.push(Claim { rule: Some(id.clone()), ..Claim::default() });
        }
        for flaw in flaws {
            let (stance, said) = match outcome {
                Outcome::Failed => (Stance::Confirm, Claim::saying(&failure)),
                Outcome::Passed if !case.is_empty => {
                    (Stance::Refute, Claim::saying(&format!("the test {id} passes")))
                }
                _ => break,
            };
            self.report.claims.push(Claim { stance, level: Level::Error, message: said.message, ..flaw });
        }
        self.report.tests.push(Test { id, outcome });
    }

    fn finish(mut self) -> Report {
        // Of several tests for one flaw, one that fails shows it, whatever the others say.
        let mut flaws = BTreeSet::new();
        self.report.claims.sort_on(|claim| claim.stance);
        self.report.claims.retain(|it| flaws.insert((it.place.clone(), it.rule.clone(), it.cwes.clone())));
        let TestCounts { tests, passed, failed, .. } = self.counts;
        let gaps = [
            (tests == 0, "it holds no test"),
            (tests > 0 && passed + failed == 0, "every test in it was skipped"),
            (self.suite_failed && failed == 0, "a suite in it failed, but none of its cases"),
        ];
        self.report.gaps.extend(gaps.iter().filter(|(holds, _)| *holds).map(|(_, gap)| gap.to_string()));
        Report { counts: Counts::Tests(self.counts), ..self.report }
    }
}

impl Case {
    fn new(element: &BytesStart, depth: usize) -> Result<Self> {
        let names = [attribute(element, "classname")?, attribute(element, "name")?];
        let status = attribute(element, "status")?.unwrap_or_default().to_lowercase();
        Ok(Self {
            id: Vec::from_iter(names.into_iter().flatten()).join("::"),
            depth,
            is_disabled: matches!(status.as_str(), "disabled" | "notrun" | "skipped"),
            has_failure: matches!(status.as_str(), "fail" | "failed" | "failure"),
            has_error: status == "error",
            is_empty: attribute(element, "assertions")?.is_some_and(|count| count == "0"),
            ..Self::default()
        })
    }

    fn open(&mut self, name: &str, element: &BytesStart) -> Result<()> {
        self.is_skipped |= name == "skipped";
        self.has_failure |= name == "failure";
        self.has_error |= name == "error";
        if matches!(name, "failure" | "error") && self.message.is_empty() {
            self.message = attribute(element, "message")?.unwrap_or_default();
            self.wants_text = self.message.is_empty();
        }
        if name == "property" && attribute(element, "name")?.as_deref() == Some(FLAW_PROPERTY) {
            let value = attribute(element, "value")?.unwrap_or_default();
            let (place, rule) = value.rsplit_once(' ').ok_or_else(|| {
                Error::input(format!("{FLAW_PROPERTY} needs a place and a rule"))
                    .hint("write a value like \"src/app.py:12 CWE-95\"")
            })?;
            self.flaws.push(Claim { place: Some(place.parse()?), ..Claim::default() }.with_rule(Some(rule)));
        }
        Ok(())
    }

    fn outcome(&self) -> Outcome {
        match (self.has_failure || self.has_error, self.is_skipped || self.is_disabled) {
            (true, _) => Outcome::Failed,
            (false, true) => Outcome::Skipped,
            (false, false) => Outcome::Passed,
        }
    }
}
