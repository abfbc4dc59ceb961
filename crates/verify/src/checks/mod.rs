//! The `evidence` layer: commands that must pass on exactly the tree that is judged.

mod measure;
mod protection;
mod review;
mod slips;
mod tries;
mod working;

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::PathBuf;

use sameworld_core::collections::Gather;
use sameworld_core::names::{AgentId, Name};
use sameworld_core::policy::Policy;
use sameworld_core::state::receipts::Receipt;
use sameworld_core::text::{list, shell_operand};
use sameworld_core::verdict::{Code, Decision, Finding, Judgement, Layer, Status};
use sameworld_core::{Error, Result};
use sameworld_engine::World;
use sameworld_git::Snapshot;
use sameworld_reports::losses::Losses;
use sameworld_sandbox::process::{CancelToken, Ending};
use sameworld_sandbox::{CommandRunner, Job, Origin, SETUP_FAILED};
use serde::{Deserialize, Serialize};

pub use protection::protected_changes;
pub use review::{Concern, Work, approve, review, review_to_approve, reviews};
pub(crate) use review::{is_approved, loosened_policy};
pub use slips::idle_patterns;
pub use working::{CheckRequest, Examination, check, policy_with_checks};

use measure::{Measured, Purpose};
use tries::{EDITS_ITS_TREE, edited_code};

const NAMED_FAILURES: usize = 5;
const NOT_STARTED: &str = "could not start: ";
/// The next step where neither the tools nor the base are at fault.
pub(crate) const CHANGE_THE_WORK: &str = "change the work, so that the check passes";
const FAILS_ON_BASE: &str = "It already fails on the base";

/// Which earlier receipts stand in for a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reuse {
    Never,
    /// So that a flaky failure cannot block a tree for good.
    Passes,
    Any,
    /// Nothing runs.
    Only,
}

pub struct Checker<'a> {
    pub world: &'a mut World,
    pub command_runner: &'a CommandRunner,
    pub agent: &'a AgentId,
    pub policy: &'a Policy,
    pub environment: Vec<(&'static str, OsString)>,
    /// Each check's output goes here, with its name as the ending.
    pub log: PathBuf,
    pub reuse: Reuse,
    pub is_dry_run: bool,
    pub cancel_token: &'a CancelToken,
}

pub struct Checked {
    pub evidence: Judgement,
    /// Tests that were lost, and files that a slip left unprotected. [`World::review`] turns them into findings.
    pub concerns: Vec<Concern>,
    pub receipts: Vec<Used>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Used {
    #[serde(flatten)]
    pub receipt: Receipt,
    pub reused: bool,
}

/// Why a check gave no pass.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Cause {
    SetupFailed,
    NotStarted,
    EditsItsTree,
    Failed,
}

/// What the checks have found so far.
#[derive(Default)]
struct Tally {
    findings: Vec<Finding>,
    notes: Vec<Finding>,
    has_verified: bool,
}

impl Checker<'_> {
    /// Judges `snapshot` by the checks `names`, each of which then counts as required, or by all. Its tests
    /// are compared with those of `base`. `accept` is one more command, which leaves no receipt.
    /// `None` if they were stopped.
    pub fn judge(
        &mut self,
        names: &[Name],
        snapshot: &Snapshot,
        base: Option<&Snapshot>,
        accept: Option<&Job>,
    ) -> Result<Option<Checked>> {
        let (mut tally, mut concerns, mut receipts) = (Tally::default(), Vec::new(), Vec::new());
        if let Some(job) = accept {
            let job = Job { caches: Some(Vec::new()), ..job.clone() };
            let (finished, checkout) = self.command_runner.run(snapshot, &job, self.cancel_token)?;
            match &finished.ending {
                Ending::Stopped => return Ok(None),
                Ending::Exited(0) => {
                    let edited = edited_code(&checkout)?;
                    let problem = format!("{EDITS_ITS_TREE}: {}", list(&edited, NAMED_FAILURES));
                    tally.add((!edited.is_empty()).then(|| failure("accept", &problem, "")), true);
                }
                ending => tally.findings.push(failure("accept", &ending.to_string(), &finished.tail)),
            }
        }
        for (name, check) in
            self.policy.checks.iter().filter(|(name, _)| names.is_empty() || names.contains(name))
        {
            let is_required = check.required || !names.is_empty();
            let measured = match self.measure(name, check, snapshot, Purpose::Verdict)? {
                Some(measured) => measured,
                None if self.reuse == Reuse::Only => {
                    tally.add(Some(self.unrecorded(name)?), is_required);
                    continue;
                }
                None => return Ok(None),
            };
            let base = base.filter(|base| is_required && base.tree != snapshot.tree);
            let is_compared = measured.has_tests() || measured.receipt.status == Status::Failed;
            let before = match base.filter(|_| is_compared) {
                Some(base) => match self.measure(name, check, base, Purpose::Base)? {
                    None if self.reuse != Reuse::Only => return Ok(None),
                    before => before,
                },
                None => None,
            };
            tally.add(finding_of(name, &measured, base.zip(before.as_ref())), is_required);
            if let Some(base) = base.filter(|_| measured.has_tests()) {
                match before {
                    Some(before) => {
                        let earlier = self.tests_before_breakage(base, &before)?;
                        let tests = earlier.as_deref().unwrap_or(before.tests());
                        concerns.extend(Concern::of_losses(name, &Losses::between(tests, measured.tests())));
                    }
                    None => tally.notes.push(Finding::new(
                        Code::NotEstablished,
                        Receipt::source_of_check(name),
                        format!("`{name}` has no receipt on the base, so no lost test would be seen"),
                        command_for(name),
                    )),
                }
            }
            receipts.push(Used { receipt: measured.receipt, reused: measured.is_reused });
        }
        if let Some(base) = base {
            concerns.extend(self.meant_protections(base, snapshot)?);
        }
        Ok(Some(Checked { evidence: tally.judgement(), concerns, receipts }))
    }

    fn unrecorded(&mut self, name: &Name) -> Result<Finding> {
        let source = Receipt::source_of_check(name);
        let (code, message) = match self.world.receipts(&source)?.first() {
            Some(_) => (
                Code::EvidenceStale,
                format!("the check `{name}` has no receipt for this tree and environment, only for others"),
            ),
            None => (Code::EvidenceMissing, format!("the check `{name}` has never run")),
        };
        Ok(Finding::new(code, source, message, command_for(name)))
    }
}

pub(crate) fn command_for(name: &Name) -> String {
    format!("sameworld check {}", shell_operand(name.as_str()))
}

pub fn interrupted() -> Error {
    Error::system("finish the checks", "they were interrupted")
}

fn failure(name: &str, problem: &str, output: &str) -> Finding {
    let fix = match Cause::of(problem) {
        Cause::SetupFailed => "make the dependencies install: the output says what is amiss",
        Cause::NotStarted => "install its program, or give the check a `setup` or a `link` that provides it",
        Cause::EditsItsTree => "run its command yourself and commit what it changes, or have it only report",
        Cause::Failed => CHANGE_THE_WORK,
    };
    let finding = Finding::new(
        Code::CheckFailed,
        format!("check:{name}"),
        format!("the check `{name}` {problem}"),
        fix,
    );
    Finding { detail: Some(without_colours(output)).filter(|output| !output.is_empty()), ..finding }
}

/// Some tools colour their output also when it goes to no terminal.
fn without_colours(output: &str) -> String {
    let mut parts = output.split("\u{1b}[");
    let first = parts.next().unwrap_or_default().to_owned();
    parts.fold(first, |text, part| {
        match part.trim_start_matches(|it: char| it.is_ascii_digit() || it == ';').strip_prefix('m') {
            Some(rest) => text + rest,
            None => text + "\u{1b}[" + part,
        }
    })
}

/// Numbers do not count, since times and counts always differ.
fn has_new_lines(output: &str, earlier: &str) -> bool {
    let words = |line: &str| line.replace(|it: char| !it.is_alphabetic(), "");
    let known = earlier.lines().chain([""]).map(words).gather::<BTreeSet<_>>();
    output.lines().any(|line| !known.contains(&words(line)))
}

/// `base` is what the same check gave there.
fn finding_of(name: &Name, measured: &Measured, base: Option<(&Snapshot, &Measured)>) -> Option<Finding> {
    let Receipt { status, problem, output, .. } = &measured.receipt;
    let problem = problem.as_ref()?;
    let mut finding = failure(name.as_str(), problem, output);
    if *status == Status::NotEstablished {
        finding.code = Code::EvidenceMissing;
        if Cause::of(problem) != Cause::EditsItsTree {
            finding.fix = "make its tool really run and write a whole report; nothing else counts".to_owned();
        }
    } else {
        let red = base.filter(|(_, before)| before.receipt.status == Status::Failed);
        compare_with_base(&mut finding, measured, red);
        if let Some(origin) = &measured.origin {
            name_origin(&mut finding, origin, red.is_some());
        }
    }
    if measured.is_reused {
        finding.fix += &format!("; if the cause was outside the tree, `sameworld check --fresh {name}`");
    }
    Some(finding)
}

/// Names what has failed. `red` is the base, if the check fails there too.
fn compare_with_base(finding: &mut Finding, measured: &Measured, red: Option<(&Snapshot, &Measured)>) {
    let (all, new) = (measured.flaws(None), measured.flaws(red.map(|(_, before)| before)));
    let named = if new.is_empty() { &all } else { &new };
    if !named.is_empty() {
        finding.message += &format!(": {}", list(named, NAMED_FAILURES));
    }
    let Some((Snapshot { commit, .. }, before)) = red else { return };
    let Receipt { problem, output, .. } = &measured.receipt;
    // With no report, only the way in which it ended can tell one failure from another.
    let is_same = new.is_empty() && all.is_empty() == before.flaws(None).is_empty();
    if !is_same || before.receipt.problem != *problem {
        finding.message += &format!(". The base, commit {commit:.7}, fails it too, but in another way");
        return;
    }
    finding.message += &format!(". {FAILS_ON_BASE}, commit {commit:.7}, without this work");
    if all.is_empty() && has_new_lines(output, &before.receipt.output) {
        finding.message += ", though with other output";
        finding.fix =
            "mend what the output shows of this work; the rest must be mended on the base".to_owned();
    } else if matches!(problem.as_deref().map(Cause::of), Some(Cause::Failed | Cause::EditsItsTree)) {
        finding.fix =
            "have it mended on the base and try again, unless mending it is the task of this work".to_owned();
    }
}

/// Says where the dependencies came from, if they may be the cause.
fn name_origin(finding: &mut Finding, Origin { link, home, other_manifest }: &Origin, is_base_red: bool) {
    let (origin, remedy) =
        (format!("`{link}` is linked from {}", home.display()), "give the check a `setup`");
    if let Some(manifest) = other_manifest {
        finding.fix += &format!("; {origin}, which has another {manifest}, so install there, or {remedy}");
    } else if is_base_red {
        finding.fix =
            format!("{origin}: if it is out of date, install there or {remedy}. If not, {}", finding.fix);
    }
}

impl Cause {
    /// A receipt stores it as words.
    fn of(problem: &str) -> Self {
        match problem.strip_prefix(NOT_STARTED) {
            Some(cause) if cause.starts_with(SETUP_FAILED) => Self::SetupFailed,
            Some(_) => Self::NotStarted,
            None if problem.starts_with(EDITS_ITS_TREE) => Self::EditsItsTree,
            None => Self::Failed,
        }
    }
}

impl Tally {
    fn add(&mut self, finding: Option<Finding>, is_required: bool) {
        self.has_verified |= finding.is_none();
        if is_required { &mut self.findings } else { &mut self.notes }.extend(finding);
    }

    fn judgement(self) -> Judgement {
        judgement_of(self.findings, self.has_verified).with_notes(self.notes)
    }
}

/// A required check that did not really run blocks, without being said to have failed.
pub fn judgement_of(findings: Vec<Finding>, has_verified: bool) -> Judgement {
    let has_failed = findings.iter().any(|finding| finding.code == Code::CheckFailed);
    let is_known = has_failed || (findings.is_empty() && has_verified);
    let mut judgement = Judgement::checked(Layer::Evidence, findings, Decision::Repair);
    if !is_known {
        judgement.result.status = Status::NotEstablished;
    }
    judgement
}
