//! Tells the tries of one test from different tests that share a name.
//!
//! JUnit XML writes both alike. So cases are tries only where the report shows that their name is one test's.

use std::collections::BTreeMap;

use quick_xml::events::BytesStart;
use sameworld_core::Result;

use super::{Case, attribute};
use crate::report::Outcome;

/// vitest and Playwright name both suite and class after a file, in which titles may repeat.
const SCRIPT_ENDINGS: [&str; 8] = ["js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts"];

#[derive(Default)]
pub(super) struct Suite {
    name: String,
    tests: Option<usize>,
    /// Its totals of failures and of errors, and the tries of each kind that it lists.
    stated: [Option<usize>; 2],
    listed: [usize; 2],
    is_go: bool,
    /// As Gradle writes it. Surefire and TestNG, which give every row of data its method's name, do not.
    has_empty_properties: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Repeats {
    Namesakes,
    /// Each shows how it ended.
    Tries,
    /// pytest leaves the failure out of a try that it repeats.
    BlankTries,
}

impl Suite {
    pub(super) fn new(element: &BytesStart) -> Result<Self> {
        let total = |name| Ok(attribute(element, name)?.and_then(|number| number.parse().ok()));
        let [tests, failures, errors]: [Result<_>; 3] = ["tests", "failures", "errors"].map(total);
        let name = attribute(element, "name")?.unwrap_or_default();
        Ok(Self { name, tests: tests?, stated: [failures?, errors?], ..Self::default() })
    }

    /// An element outside its cases.
    pub(super) fn open(&mut self, name: &str, element: &BytesStart) -> Result<()> {
        self.has_empty_properties |= name == "properties";
        if name == "property" {
            self.has_empty_properties = false;
            self.is_go |= attribute(element, "name")?.as_deref() == Some("go.version");
        }
        Ok(())
    }

    /// An element inside one of its cases.
    pub(super) fn note_try(&mut self, name: &str) {
        self.listed[0] += usize::from(matches!(name, "failure" | "flakyfailure"));
        self.listed[1] += usize::from(matches!(name, "error" | "flakyerror"));
    }

    /// Totals may count the failed tries of a test that passed in the end, and nothing more.
    pub(super) fn has_unlisted_failure(&self) -> bool {
        self.stated.iter().zip(self.listed).any(|(stated, listed)| *stated > Some(listed))
    }

    /// Whether its total counts names rather than cases. pytest's also counts subtests, which have no case.
    fn counts_once(&self, cases: usize, names: usize) -> bool {
        self.tests.is_some_and(|tests| tests == names || (self.name == "pytest" && tests != cases))
    }

    fn repeats(&self, cases: &[&Case], counts_once: bool) -> Repeats {
        let Some(Case { class, name, .. }) = cases.first().filter(|case| !case.name.is_empty()) else {
            return Repeats::Namesakes;
        };
        let is_script = class.rsplit_once('.').is_some_and(|(_, ending)| SCRIPT_ENDINGS.contains(&ending));
        let is_own_class = *class == self.name && !class.is_empty() && !is_script;
        let is_go_function = (self.is_go || is_own_class)
            && ["Test", "Example", "Fuzz"].iter().any(|start| name.starts_with(start))
            && !name.contains(' ');
        // A display name may repeat. A method's has brackets in JUnit 5, and is in the stack trace in JUnit 4.
        let is_method = is_own_class
            && match name.ends_with("()") {
                true => !name.starts_with('['),
                false => self.has_empty_properties && cases.iter().any(|case| case.is_in_trace),
            };
        let denies_failures = self.stated[0] == Some(0) && self.stated[1] <= Some(0);
        let has_failure = cases.iter().any(|case| case.outcome() == Outcome::Failed);
        if is_go_function || is_method || (counts_once && has_failure && denies_failures) {
            Repeats::Tries
        } else if counts_once {
            Repeats::BlankTries
        } else {
            Repeats::Namesakes
        }
    }
}

/// One case for each test, in the order of their first tries.
pub(super) fn merge(cases: Vec<Case>, suites: &[Suite]) -> Vec<Case> {
    let mut groups = BTreeMap::<_, Vec<usize>>::new();
    for (at, case) in cases.iter().enumerate() {
        groups.entry((case.suite, &case.class, &case.name, &case.place)).or_default().push(at);
    }
    let mut sizes = vec![(0, 0); suites.len()];
    for ((suite, ..), group) in &groups {
        sizes[*suite] = (sizes[*suite].0 + group.len(), sizes[*suite].1 + 1);
    }
    let mut firsts = vec![None; cases.len()];
    for ((suite, ..), group) in groups.iter().filter(|(_, group)| group.len() > 1) {
        let (suite, (listed, names)) = (&suites[*suite], sizes[*suite]);
        let members = Vec::from_iter(group.iter().map(|at| &cases[*at]));
        let repeats = suite.repeats(&members, suite.counts_once(listed, names));
        if repeats != Repeats::Namesakes {
            group[1..].iter().for_each(|at| firsts[*at] = Some((group[0], repeats)));
        }
    }
    let mut tests = Vec::<Option<Case>>::with_capacity(cases.len());
    for (case, first) in cases.into_iter().zip(firsts) {
        let Some((at, repeats)) = first else {
            tests.push(Some(case));
            continue;
        };
        tests[at] = tests[at].take().map(|earlier| followed_by(earlier, case, repeats));
        tests.push(None);
    }
    tests.into_iter().flatten().collect()
}

fn followed_by(earlier: Case, later: Case, repeats: Repeats) -> Case {
    match (earlier.outcome(), later.outcome(), repeats) {
        (Outcome::Failed, Outcome::Passed, Repeats::Tries) => Case { has_failed_before: true, ..later },
        // Such as a failure and then an error in the teardown. Only a pass makes up for a failure.
        (Outcome::Failed, ..) => Case { has_error: earlier.has_error || later.has_error, ..earlier },
        (Outcome::Passed, Outcome::Passed, Repeats::BlankTries) => Case { has_failed_before: true, ..later },
        _ => Case { has_failed_before: earlier.has_failed_before || later.has_failed_before, ..later },
    }
}
