//! Runs a check's command, and again after a failure if it has `retries`.

use std::collections::BTreeSet;
use std::time::Duration;

use sameworld_core::Result;
use sameworld_core::files::RepoPath;
use sameworld_core::names::Name;
use sameworld_core::policy::{Check, REPORT_PLACEHOLDER, Reporting};
use sameworld_core::text::shorten;
use sameworld_core::verdict::Status;
use sameworld_git::{Snapshot, temporary_folder_in};
use sameworld_reports::report::Outcome;
use sameworld_sandbox::process::Ending;
use sameworld_sandbox::{Checkout, Job, Needs};

use super::Checker;
use crate::evidence::{Observed, Written};

/// Through these, a caller's shell would choose which tests run. Only a check's own `env` may set them.
const NOT_INHERITED: [&str; 11] = [
    "PYTEST_ADDOPTS",
    "PYTEST_PLUGINS",
    "PYTHONOPTIMIZE",
    "TOXENV",
    "GOFLAGS",
    "GTEST_FILTER",
    "MAVEN_ARGS",
    "MOCHA_OPTIONS",
    "NEXTEST_PROFILE",
    "SPEC_OPTS",
    "TESTBRIDGE_TEST_ONLY",
];

/// The endings of code, and of what tests expect. Tests may well write to other tracked files, such as a database.
const CODE: &str = "c cc cjs cpp cs cts dart ex exs go h hpp java js jsx kt lua mjs mts php proto py pyi rb rs scala sh \
    svelte swift ts tsx vue zig ambr golden snap";
const MOST_FLAKY: usize = 100;

pub const EDITS_ITS_TREE: &str = "passed only as it changed the code that it was to check";

pub struct Try {
    pub observed: Observed,
    pub has_read_history: bool,
    /// If it passed: the code that it changed, so that the pass is about another tree.
    pub edited: Vec<RepoPath>,
}

/// The code that a command has changed in its checkout.
pub(super) fn edited_code(checkout: &Checkout) -> Result<Vec<RepoPath>> {
    Ok(checkout.edited()?.into_iter().filter(|path| is_code(path.as_str())).collect())
}

pub(super) fn is_code(path: &str) -> bool {
    path.rsplit_once('.').is_some_and(|(_, own)| CODE.split_whitespace().any(|it| it == own))
}

impl Checker<'_> {
    /// The last try, and, if that passed, what had failed before. `None` if it was stopped.
    pub(super) fn try_check(
        &self,
        name: &Name,
        check: &Check,
        needs: &Needs,
        snapshot: &Snapshot,
    ) -> Result<Option<(Try, Vec<String>)>> {
        let (mut failed, mut number) = (BTreeSet::new(), 0);
        loop {
            number += 1;
            let Some(tried) = self.try_once(name, check, needs, snapshot)? else { return Ok(None) };
            let (status, problem) = tried.observed.result();
            if status == Status::Verified {
                failed.extend(tried.observed.report().into_iter().flat_map(|report| report.flaky.clone()));
                let flaky = failed.iter().take(MOST_FLAKY).map(|it: &String| shorten(it, 200).into());
                return Ok(Some((tried, flaky.collect())));
            }
            if status != Status::Failed || number > check.retries {
                return Ok(Some((tried, Vec::new())));
            }
            let tests = tried.observed.report().into_iter().flat_map(|report| &report.tests);
            let tests =
                Vec::from_iter(tests.filter(|it| it.outcome == Outcome::Failed).map(|it| it.id.clone()));
            failed.extend(tests.is_empty().then(|| format!("try {number} {}", problem.unwrap_or_default())));
            failed.extend(tests);
        }
    }

    fn try_once(
        &self,
        name: &Name,
        check: &Check,
        needs: &Needs,
        snapshot: &Snapshot,
    ) -> Result<Option<Try>> {
        let outside = temporary_folder_in(&self.command_runner.temporary)?;
        let fresh = outside.path().join("report");
        let fill = |word: &String| word.replace(REPORT_PLACEHOLDER, &fresh.to_string_lossy());
        let command = Vec::from_iter(check.run.iter().map(fill));
        let Reporting { report, .. } = &check.reporting;
        let job = Job {
            outputs: report.clone().into_iter().collect(),
            ..self.job(check, &command, snapshot, name.as_str())
        };
        let (finished, checkout) =
            self.command_runner.run_with(Some(needs), snapshot, &job, self.cancel_token)?;
        if finished.ending == Ending::Stopped {
            return Ok(None);
        }
        let file = report.as_ref().map_or(fresh, |path| checkout.path().join(path));
        let written = check.has_report().then(|| Written::take(&file, &checkout.path(), &check.reporting));
        let observed = Observed::new(finished, written, &check.reporting);
        let edited =
            if observed.result().0 == Status::Verified { edited_code(&checkout)? } else { Vec::new() };
        Ok(Some(Try { observed, has_read_history: checkout.has_read_history(), edited }))
    }

    pub(super) fn job(&self, check: &Check, command: &[String], snapshot: &Snapshot, log: &str) -> Job {
        let version = ("SAMEWORLD_SNAPSHOT", snapshot.tree.as_str().into());
        let dropped = NOT_INHERITED.map(|name| (name.to_owned(), None));
        let own = check.env.iter().map(|(name, value)| (name.clone(), Some(value.clone())));
        Job {
            program: command.first().cloned().unwrap_or_default(),
            arguments: command.iter().skip(1).cloned().collect(),
            environment: self.environment.iter().cloned().chain([version]).collect(),
            overrides: dropped.into_iter().chain(own).collect(),
            timeout: check.timeout_ms.map(Duration::from_millis),
            log: self.log.with_extension(format!("{log}.log")),
            links: check.link.clone(),
            setup: check.setup.clone(),
            caches: Some(check.cache.clone()),
            ..Job::default()
        }
    }
}
