//! One check on one snapshot: finds its receipt, or runs it and makes one.

use std::time::Duration;

use sameworld_contracts::snapshot::FILE_NAME as CONTRACTS;
use sameworld_core::Result;
use sameworld_core::files::{ReadSet, RepoPath};
use sameworld_core::ids::TreeId;
use sameworld_core::names::Name;
use sameworld_core::pattern::{Pattern, ResourcePattern, Scope};
use sameworld_core::policy::{Check, REPORT_PLACEHOLDER, Reporting};
use sameworld_core::state::receipts::{Receipt, Tool};
use sameworld_core::text::{digest, shorten};
use sameworld_core::verdict::Status;
use sameworld_git::{Snapshot, temporary_folder_in};
use sameworld_reports::report::{Claim, Report, Stance, Test};
use sameworld_sandbox::process::Ending;
use sameworld_sandbox::{CommandRunner, Job};

use super::{Checker, Reuse};
use crate::evidence::{self, InputChanges, Observed, Written, definition_of};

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

/// A check may have run on the base, and on one agent's share, since it ran on the working tree.
const COMPARED_RECEIPTS: usize = 3;

pub struct Measured {
    pub receipt: Receipt,
    report: Option<Report>,
    pub is_reused: bool,
}

/// What a check depends on in one tree.
struct Inputs {
    /// `None` is the whole tree.
    scope: Option<Scope>,
    version: String,
    ruleset: Option<String>,
}

impl Measured {
    pub fn tests(&self) -> &[Test] {
        self.report.as_ref().map_or(&[], |report| &report.tests)
    }

    /// A run that broke off has lost no tests: it has only not reached them.
    pub fn has_tests(&self) -> bool {
        !self.tests().is_empty() && self.receipt.status == Status::Verified
    }

    pub fn flaws(&self) -> Option<Vec<String>> {
        let root =
            self.receipt.report.as_ref()?.root.as_ref().map(|root| format!("{root}/")).unwrap_or_default();
        let flaws = self.report.as_ref()?.claims.iter().filter(|claim| claim.stance == Stance::Confirm);
        let describe = |claim: &Claim| {
            let place = claim.place.as_ref().map(|place| format!("{place} ")).unwrap_or_default();
            format!("{}{}", place.rsplit(&root).next().unwrap_or_default(), shorten(&claim.message, 100))
        };
        Some(flaws.map(describe).collect())
    }
}

impl Checker<'_> {
    /// `None` if it was stopped, or if it may not run and has no receipt.
    pub(super) fn measure(
        &mut self,
        name: &Name,
        check: &Check,
        snapshot: &Snapshot,
        reuse: Reuse,
    ) -> Result<Option<Measured>> {
        let command_runner = self.workshop_for(check, snapshot)?;
        let source = Receipt::source_of_check(name);
        let mut tool = None;
        if let Some(program) = check.version.first() {
            let job = self.job(check, &check.version, snapshot, &format!("{name}.version"));
            let (finished, _checkout) = command_runner.run(snapshot, &job, self.cancel_token)?;
            if finished.ending == Ending::Stopped {
                return Ok(None);
            }
            let said = finished.tail.lines().next().filter(|_| finished.succeeded());
            tool = Some(Tool {
                name: program.clone(),
                version: said.map(|line| shorten(line.trim(), 200).into()),
            });
        }
        let Inputs { scope, version: inputs, ruleset } = self.inputs(check, &snapshot.tree)?;
        let version = tool.as_ref().map(Tool::to_string).unwrap_or_default();
        let key_for = |inputs: &str| Some(digest(&[&definition_of(check), inputs, &version]));
        let key = key_for(&inputs);

        let may_stand_in = |receipt: &Receipt| match reuse {
            Reuse::Never => false,
            Reuse::Only => true,
            _ if tool.as_ref().is_some_and(|tool| tool.version.is_none()) => false,
            Reuse::Passes => receipt.status == Status::Verified,
            // 126 and 127 are a shell's words for a program that it could not start.
            Reuse::Any => {
                receipt.status != Status::NotEstablished && receipt.exit.is_some_and(|code| code < 126)
            }
        };
        let mut receipts = self.world.receipts(&source)?;
        let newest = match receipts.iter().position(|receipt| receipt.key == key) {
            Some(found) => Some(receipts.swap_remove(found)),
            // What lands is checked exactly as it is.
            None if scope.is_none() && matches!(reuse, Reuse::Any | Reuse::Only) => {
                receipts.retain(|it| it.key == key_for(&it.tree));
                self.but_for_arbitrations(receipts, &snapshot.tree)?
            }
            None => None,
        };
        if let Some(receipt) = newest.filter(may_stand_in)
            && let Ok(report) = evidence::report_of(self.world, &receipt)?
        {
            return Ok(Some(Measured { receipt, report, is_reused: true }));
        }
        if reuse == Reuse::Only {
            return Ok(None);
        }

        let Some(observed) = self.run(name, check, &command_runner, snapshot)? else { return Ok(None) };
        let mut receipt = Receipt {
            definition: Some(definition_of(check)),
            key,
            ruleset,
            inputs: ReadSet { scope, ..ReadSet::default() },
            command: check.run.clone(),
            ..observed.receipt(source, self.agent, &command_runner.repository, &snapshot.tree)?
        };
        receipt.tools.extend(tool);
        if !self.is_dry_run {
            receipt = self.world.keep_receipt(receipt, observed.bytes())?;
        }
        Ok(Some(Measured { receipt, report: observed.into_report(), is_reused: false }))
    }

    /// One of the newest `receipts` whose tree differs from `tree` only in saved arbitrations.
    fn but_for_arbitrations(&self, receipts: Vec<Receipt>, tree: &TreeId) -> Result<Option<Receipt>> {
        let mut input_changes =
            InputChanges::new(&self.command_runner.repository, tree, Default::default(), Default::default());
        for receipt in receipts.into_iter().take(COMPARED_RECEIPTS) {
            if input_changes.moved(&receipt)?.is_some_and(|moved| moved.is_empty()) {
                return Ok(Some(receipt));
            }
        }
        Ok(None)
    }

    fn run(
        &self,
        name: &Name,
        check: &Check,
        command_runner: &CommandRunner,
        snapshot: &Snapshot,
    ) -> Result<Option<Observed>> {
        let outside = temporary_folder_in(&command_runner.temporary)?;
        let fresh = outside.path().join("report");
        let fill = |word: &String| word.replace(REPORT_PLACEHOLDER, &fresh.to_string_lossy());
        let command = Vec::from_iter(check.run.iter().map(fill));
        let Reporting { report, .. } = &check.reporting;
        let job = Job {
            outputs: report.clone().into_iter().collect(),
            ..self.job(check, &command, snapshot, name.as_str())
        };
        let (finished, checkout) = command_runner.run(snapshot, &job, self.cancel_token)?;
        if finished.ending == Ending::Stopped {
            return Ok(None);
        }
        let file = report.as_ref().map_or(fresh, |path| checkout.path().join(path));
        let written = check.has_report().then(|| Written::take(&file, &checkout.path(), &check.reporting));
        Ok(Some(Observed::new(finished, written, &check.reporting)))
    }

    fn job(&self, check: &Check, command: &[String], snapshot: &Snapshot, log: &str) -> Job {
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
            ..Job::default()
        }
    }

    fn workshop_for(&self, check: &Check, snapshot: &Snapshot) -> Result<CommandRunner> {
        let mut command_runner = self.command_runner.clone();
        for link in &check.link {
            let is_free = !command_runner.links.contains(link)
                && command_runner.repository.mode_of(&snapshot.tree, link)?.is_none();
            command_runner
                .links
                .extend((is_free && command_runner.source.join(link).exists()).then(|| link.clone()));
        }
        Ok(command_runner)
    }

    fn inputs(&mut self, check: &Check, tree: &TreeId) -> Result<Inputs> {
        let (repository, has_ruleset) = (&self.command_runner.repository, !check.ruleset.0.is_empty());
        let files = match check.inputs.is_some() || has_ruleset {
            true => repository.files_of(tree)?,
            false => Vec::new(),
        };
        let version_of = |is_in: &dyn Fn(&RepoPath) -> bool| {
            let versions = files.iter().filter(|(path, _)| is_in(path));
            digest(&[&String::from_iter(
                versions.map(|(path, at)| format!("{} {} {path}\0", at.mode, at.hash)),
            )])
        };
        // A pattern that matches nothing may be a slip, and must not make one receipt do for changed code.
        let paths = || files.iter().map(|(path, _)| path);
        let is_slip = |pattern: &Pattern| {
            let mut meant =
                pattern.idle_parts(paths()).into_iter().flat_map(|part| part.corrections(paths()));
            meant.any(|it| paths().any(|path| it.covers_file(path) && !pattern.covers_file(path)))
        };
        let mut scope = check
            .inputs
            .as_ref()
            .filter(|own| own.idle_parts(paths()).is_empty() && !check.ruleset.files().any(is_slip))
            .map(|own| Scope([&own.0[..], &check.ruleset.0[..]].concat()));
        if let Some(scope) = &mut scope {
            let mut meant = self.in_own_folder(check, scope)?;
            meant.retain(|it| paths().any(|path| it.covers_file(path) && !scope.covers_file(path)));
            scope.0.extend(meant.into_iter().map(ResourcePattern::File));
        }
        Ok(Inputs {
            version: match &scope {
                Some(scope) => version_of(&|path| scope.covers_file(path) || path.as_str() == CONTRACTS),
                None => tree.to_string(),
            },
            ruleset: has_ruleset.then(|| version_of(&|path| check.ruleset.covers_file(path))),
            scope,
        })
    }
}
