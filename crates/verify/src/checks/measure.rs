//! One check on one snapshot: finds its receipt, or runs it and makes one.

use std::collections::BTreeMap;

use sameworld_contracts::snapshot::FILE_NAME as CONTRACTS;
use sameworld_core::Result;
use sameworld_core::files::{ReadSet, RepoPath};
use sameworld_core::ids::TreeId;
use sameworld_core::names::Name;
use sameworld_core::pattern::{Pattern, ResourcePattern, Scope};
use sameworld_core::policy::Check;
use sameworld_core::state::receipts::{Receipt, Tool};
use sameworld_core::text::{digest, list, shorten};
use sameworld_core::verdict::Status;
use sameworld_git::Snapshot;
use sameworld_reports::report::{Claim, Outcome, Report, Stance, Test};
use sameworld_sandbox::Origin;
use sameworld_sandbox::process::Ending;

use super::tries::{EDITS_ITS_TREE, Try};
use super::{Checker, NAMED_FAILURES, Reuse};
use crate::evidence::{self, InputChanges, definition_of};

/// A check may have run on the base, and on one agent's share, since it ran on the working tree.
const COMPARED_RECEIPTS: usize = 3;
const SEARCHED_COMMITS: &str = "--max-count=100";

pub struct Measured {
    pub receipt: Receipt,
    report: Option<Report>,
    pub is_reused: bool,
    pub origins: Vec<Origin>,
}

/// What a receipt is wanted for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Verdict,
    /// To compare with. The refs have always moved since the base was checked, so its history does not count.
    Base,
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

    /// In words, those that the report of `base` does not have too.
    pub fn flaws(&self, base: Option<&Self>) -> Vec<String> {
        let mut old = BTreeMap::<_, usize>::new();
        for (identity, _) in base.iter().flat_map(|base| base.identified_flaws()) {
            *old.entry(identity).or_default() += 1;
        }
        let mut is_old =
            |identity| old.get_mut(&identity).filter(|left| **left > 0).map(|left| *left -= 1).is_some();
        self.identified_flaws().into_iter().filter_map(|(it, words)| (!is_old(it)).then_some(words)).collect()
    }

    /// A flaw is known by its test or rule and its file, since lines move.
    fn identified_flaws(&self) -> Vec<(String, String)> {
        let root = self.receipt.report.as_ref().and_then(|report| report.root.as_ref());
        let root = root.map(|root| format!("{root}/")).unwrap_or_default();
        let local = |place: &str| place.rsplit(&root).next().unwrap_or_default().to_owned();
        let flaws =
            self.report.iter().flat_map(|it| &it.claims).filter(|claim| claim.stance == Stance::Confirm);
        let describe = |claim: &Claim| {
            let file = claim.place.as_ref().map(|place| local(&place.path)).unwrap_or_default();
            let place = claim.place.as_ref().map(|place| local(&format!("{place} "))).unwrap_or_default();
            let name = claim.rule.as_ref().unwrap_or(&claim.message);
            (format!("{file} {name}"), format!("{place}{}", shorten(&claim.message, 100)))
        };
        flaws.map(describe).collect()
    }
}

impl Checker<'_> {
    /// `None` if it was stopped, or if it may not run and has no receipt.
    pub(super) fn measure(
        &mut self,
        name: &Name,
        check: &Check,
        snapshot: &Snapshot,
        purpose: Purpose,
    ) -> Result<Option<Measured>> {
        let reuse =
            if purpose == Purpose::Base && self.reuse != Reuse::Only { Reuse::Any } else { self.reuse };
        let (command_runner, source) = (self.command_runner, Receipt::source_of_check(name));
        let needs = command_runner.needs(snapshot, &self.job(check, &check.run, snapshot, name.as_str()))?;
        let (environment, origins) = (Some(needs.digest()), needs.origins.clone());
        let mut tool = None;
        if let Some(program) = check.version.first() {
            let job = self.job(check, &check.version, snapshot, &format!("{name}.version"));
            let (finished, _checkout) =
                command_runner.run_with(Some(&needs), snapshot, &job, self.cancel_token)?;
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
        receipts.retain(|receipt| receipt.environment == environment);
        if purpose == Purpose::Verdict && receipts.iter().any(|receipt| receipt.history.is_some()) {
            let history = command_runner.history(snapshot)?;
            receipts.retain(|receipt| receipt.history.as_ref().is_none_or(|own| *own == history));
        }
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
            return Ok(Some(Measured { receipt, report, is_reused: true, origins }));
        }
        if reuse == Reuse::Only {
            return Ok(None);
        }

        let Some((tried, flaky)) = self.try_check(name, check, &needs, snapshot)? else { return Ok(None) };
        let Try { observed, has_read_history, edited } = tried;
        let mut receipt = Receipt {
            definition: Some(definition_of(check)),
            key,
            environment,
            history: has_read_history.then(|| command_runner.history(snapshot)).transpose()?,
            flaky,
            ruleset,
            inputs: ReadSet { scope, ..ReadSet::default() },
            command: check.run.clone(),
            ..observed.receipt(source, self.agent, &command_runner.repository, &snapshot.tree)?
        };
        if !edited.is_empty() {
            let problem = format!("{EDITS_ITS_TREE}: {}", list(&edited, NAMED_FAILURES));
            (receipt.status, receipt.problem) = (Status::NotEstablished, Some(problem));
        }
        receipt.tools.extend(tool);
        if !self.is_dry_run {
            receipt = self.world.keep_receipt(receipt, observed.bytes())?;
        }
        Ok(Some(Measured { receipt, report: observed.into_report(), is_reused: false, origins }))
    }

    /// If the check broke off on `base` before any test passed: the tests of its last pass in the history of `base`.
    pub(super) fn tests_before_breakage(
        &mut self,
        base: &Snapshot,
        there: &Measured,
    ) -> Result<Option<Vec<Test>>> {
        if there.receipt.status == Status::Verified
            || there.tests().iter().any(|it| it.outcome == Outcome::Passed)
        {
            return Ok(None);
        }
        let options = ["rev-list", "--first-parent", SEARCHED_COMMITS, "--no-commit-header", "--format=%T"];
        let trees = self.command_runner.repository.git().args(options).args([base.commit.as_str()]).text()?;
        let mut passes = self.world.receipts(&there.receipt.source)?;
        passes.retain(|it| it.status == Status::Verified && it.definition == there.receipt.definition);
        let Some(pass) = trees.lines().find_map(|tree| passes.iter().find(|it| it.tree.as_str() == tree))
        else {
            return Ok(None);
        };
        Ok(evidence::report_of(self.world, pass)?.ok().flatten().map(|report| report.tests))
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
