//! JUnit XML. It has no single schema and its totals often lie, so the tests are counted.

mod tries;

use std::collections::BTreeSet;

use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion};
use sameworld_core::collections::Sort;
use sameworld_core::error::Place as FilePlace;
use sameworld_core::state::receipts::Format;
use sameworld_core::{Error, Result};

use crate::limits;
use crate::report::{Claim, Counts, Level, Outcome, Report, Stance, Test, TestCounts};
use tries::Suite;

/// A case's property that names the flaw that it tests for, as `PLACE RULE`.
const FLAW_PROPERTY: &str = "sameworld.finding";

#[derive(Default)]
struct Case {
    id: String,
    class: String,
    name: String,
    /// Its `file` and `line`, which tell namesakes apart.
    place: [Option<String>; 2],
    /// The index of the suite that holds it.
    suite: usize,
    depth: usize,
    has_failure: bool,
    has_error: bool,
    is_skipped: bool,
    is_disabled: bool,
    /// Its runner counted its assertions, and there were none.
    is_empty: bool,
    /// A try before its last one failed.
    has_failed_before: bool,
    /// Its failure's stack trace has a method of its class and name.
    is_in_trace: bool,
    message: String,
    is_in_failure: bool,
    /// Inside a failure that has no `message`.
    wants_text: bool,
    flaws: Vec<Claim>,
}

struct Walk {
    report: Report,
    counts: TestCounts,
    depth: usize,
    suites: Vec<Suite>,
    /// The index and depth of each suite that has not ended.
    open_suites: Vec<(usize, usize)>,
    cases: Vec<Case>,
    case: Option<Case>,
    /// A suite has a failure of its own.
    suite_failed: bool,
}

pub fn read(file: &str, text: &str) -> Result<Report> {
    let (counts, depth, suites, open_suites, cases, case, suite_failed) = Default::default();
    let report = Report::new(Format::Junit);
    let mut walk = Walk { report, counts, depth, suites, open_suites, cases, case, suite_failed };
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
            Event::Eof if self.depth > 0 || self.suites.is_empty() => {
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
        self.depth += 1;
        if self.depth > limits::XML_DEPTH {
            return Err(Error::input(format!("elements nest over {} deep", limits::XML_DEPTH)));
        }
        if self.cases.len().max(self.suites.len()) > limits::ENTRIES {
            return Err(Error::input(format!("it has over {} entries", limits::ENTRIES)).hint("split it"));
        }
        let suite = self.open_suites.last().map_or(0, |(index, _)| *index);
        match (&mut self.case, name.as_str()) {
            (Some(_), "testcase") => return Err(Error::input("a <testcase> is inside another")),
            (Some(case), _) => {
                case.open(&name, element)?;
                self.open_suites.iter().for_each(|(index, _)| self.suites[*index].note_try(&name));
            }
            (None, "testcase") => self.case = Some(Case::new(element, suite, self.depth)?),
            (None, "failure" | "error") => self.suite_failed = true,
            (None, _) if is_suite => {
                self.open_suites.push((self.suites.len(), self.depth));
                self.suites.push(Suite::new(element)?);
            }
            (None, _) => self.suites[suite].open(&name, element)?,
        }
        Ok(())
    }

    fn add_text(&mut self, text: &str) {
        let Some(case) = self.case.as_mut().filter(|it| it.is_in_failure) else { return };
        let is_own_frame = |line: &str| {
            let method = line.trim_start().strip_prefix("at ")?.split_once('(')?.0.rsplit('/').next()?;
            Some(method.rsplit_once('.')? == (&case.class, &case.name))
        };
        case.is_in_trace |= text.lines().any(|line| is_own_frame(line) == Some(true));
        if case.wants_text && case.message.len() < limits::MESSAGE_CHARS {
            case.message += text;
        }
    }

    fn close(&mut self) {
        self.case.iter_mut().for_each(|case| (case.is_in_failure, case.wants_text) = (false, false));
        self.cases.extend(self.case.take_if(|case| case.depth == self.depth));
        self.open_suites.pop_if(|(_, depth)| *depth == self.depth);
        self.depth = self.depth.saturating_sub(1);
    }

    fn count(&mut self, case: Case) {
        let (outcome, counts) = (case.outcome(), &mut self.counts);
        counts.tests += 1;
        counts.passed += usize::from(outcome == Outcome::Passed);
        counts.failed += usize::from(outcome == Outcome::Failed);
        counts.failures += usize::from(case.has_failure || (outcome == Outcome::Failed && !case.has_error));
        counts.errors += usize::from(case.has_error);
        counts.skipped += usize::from(case.is_skipped);
        counts.disabled += usize::from(case.is_disabled);

        let cause = case.message.lines().map(str::trim).find(|line| !line.is_empty());
        let failure =
            format!("the test {} fails{}", case.id, cause.map(|c| format!(": {c}")).unwrap_or_default());
        let Case { id, mut flaws, .. } = case;
        if outcome == Outcome::Passed && case.has_failed_before {
            self.report.flaky.push(id.clone());
        }
        if outcome == Outcome::Failed && flaws.is_empty() {
            flaws.push(Claim { rule: Some(id.clone()), ..Claim::default() });
        }
        for flaw in flaws {
            let (stance, said) = match outcome {
                Outcome::Failed => (Stance::Confirm, Claim::saying(&failure)),
                Outcome::Passed if !case.is_empty && !case.has_failed_before => {
                    (Stance::Refute, Claim::saying(&format!("the test {id} passes")))
                }
                _ => break,
            };
            self.report.claims.push(Claim { stance, level: Level::Error, message: said.message, ..flaw });
        }
        self.report.tests.push(Test { id, outcome });
    }

    fn finish(mut self) -> Report {
        for test in tries::merge(std::mem::take(&mut self.cases), &self.suites) {
            self.count(test);
        }
        self.suite_failed |= self.suites.iter().any(Suite::has_unlisted_failure);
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
    fn new(element: &BytesStart, suite: usize, depth: usize) -> Result<Self> {
        let (class, name) = (attribute(element, "classname")?, attribute(element, "name")?);
        let status = attribute(element, "status")?.unwrap_or_default().to_lowercase();
        Ok(Self {
            id: Vec::from_iter(class.iter().chain(&name).map(String::as_str)).join("::"),
            class: class.unwrap_or_default(),
            name: name.unwrap_or_default(),
            place: [attribute(element, "file")?, attribute(element, "line")?],
            suite,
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
        // Surefire's elements: `rerun…` are the tries of a test that never passed, `flaky…` of one that did.
        self.has_failure |= name == "failure" || (name == "rerunfailure" && !self.has_error);
        self.has_error |= name == "error" || (name == "rerunerror" && !self.has_failure);
        self.has_failed_before |= matches!(name, "flakyfailure" | "flakyerror");
        self.is_in_failure = matches!(name, "failure" | "error");
        if self.is_in_failure && self.message.is_empty() {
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
            (false, true) if self.has_failed_before => Outcome::Failed,
            (false, true) => Outcome::Skipped,
            (false, false) => Outcome::Passed,
        }
    }
}
