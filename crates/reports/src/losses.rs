//! The tests that ran on a base and no longer run.

use std::collections::{BTreeMap, BTreeSet};

use crate::report::{Outcome, Test};

#[derive(Debug, Default, PartialEq)]
pub struct Losses {
    /// The numbers of tests before and after.
    pub counts: (usize, usize),
    /// A test that was renamed within its class, or moved under its name, is no loss unless the count fell.
    pub gone: BTreeSet<String>,
    pub skipped: BTreeSet<String>,
}

impl Losses {
    pub fn between(before: &[Test], after: &[Test]) -> Self {
        let (mut before, after) = (by_id(before), by_id(after));
        before.retain(|id, old| old.passed > 0 || after.contains_key(id) || !stood_for_module(id, &after));
        let [was, is] = [&before, &after].map(|tests| tests.values().map(|it| it.count()).sum());
        let mut losses = Self { counts: (was, is), ..Self::default() };
        let added = after.keys().filter(|id| !before.contains_key(*id));
        let (classes, names): (BTreeSet<&str>, BTreeSet<&str>) = added.map(|id| class_and_name(id)).unzip();
        for (id, old) in before {
            let (class, name) = class_and_name(id);
            let has_successor = classes.contains(class) || names.contains(name);
            let new = after.get(id).copied().unwrap_or_default();
            if new.skipped > old.skipped && new.ran() < old.ran() {
                losses.skipped.insert(id.to_owned());
            }
            if (is < was || !has_successor) && new.count() < old.count() {
                losses.gone.insert(id.to_owned());
            }
        }
        losses
    }
}

/// pytest lists a module that failed to load or was skipped whole as one test, and Go a package that did not build.
fn stood_for_module(id: &str, now: &BTreeMap<&str, Namesakes>) -> bool {
    let is_inside = |other: &&str| other.strip_prefix(id).is_some_and(|rest| rest.starts_with(['.', ':']));
    class_and_name(id).1 == "TestMain" || (!id.contains("::") && now.keys().any(is_inside))
}

fn class_and_name(id: &str) -> (&str, &str) {
    id.split_once("::").unwrap_or(("", id))
}

/// Tests may share a name.
#[derive(Clone, Copy, Default)]
struct Namesakes {
    passed: usize,
    skipped: usize,
    has_failed: bool,
}

fn by_id(tests: &[Test]) -> BTreeMap<&str, Namesakes> {
    let mut by_id = BTreeMap::<_, Namesakes>::new();
    for test in tests {
        let namesakes = by_id.entry(test.id.as_str()).or_default();
        match test.outcome {
            Outcome::Passed => namesakes.passed += 1,
            Outcome::Skipped => namesakes.skipped += 1,
            // pytest lists a test twice if it fails and its teardown does too.
            Outcome::Failed => namesakes.has_failed = true,
        }
    }
    by_id
}

impl Namesakes {
    fn ran(self) -> usize {
        self.passed + usize::from(self.has_failed)
    }

    fn count(self) -> usize {
        self.ran() + self.skipped
    }
}
