//! The `evidence` layer: commands that must pass on exactly the tree that is judged.

mod measure;
mod protection;
mod review;
mod slips;
mod working;

use std::ffi::OsString;
use std::path::PathBuf;

use sameworld_core::names::{AgentId, Name};
use sameworld_core::policy::{Check, Policy};
use sameworld_core::state::receipts::Receipt;
use sameworld_core::text::{list, shell_operand};
use sameworld_core::verdict::{Code, Decision, Finding, Judgement, Layer, Status};
use sameworld_core::{Error, Result};
use sameworld_engine::World;
use sameworld_git::Snapshot;
use sameworld_reports::losses::Losses;
use sameworld_sandbox::process::{CancelToken, Ending};
use sameworld_sandbox::{CommandRunner, Job};
use serde::{Deserialize, Serialize};

pub use protection::protected_changes;
pub use review::{Concern, Work, approve, review, review_to_approve, reviews};
pub(crate) use review::{is_approved, loosened_policy};
pub use slips::idle_patterns;
pub use working::{CheckRequest, Examination, check, policy_with_checks};

use measure::Measured;

const NAMED_FAILURES: usize = 5;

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
            let (finished, _checkout) = self.command_runner.run(snapshot, job, self.cancel_token)?;
            match &finished.ending {
                Ending::Stopped => return Ok(None),
                Ending::Exited(0) => tally.has_verified = true,
                ending => tally.findings.push(failure("accept", &ending.to_string(), &finished.tail)),
            }
        }
        for (name, check) in
            self.policy.checks.iter().filter(|(name, _)| names.is_empty() || names.contains(name))
        {
            let is_required = check.required || !names.is_empty();
            let measured = match self.measure(name, check, snapshot, self.reuse)? {
                Some(measured) => measured,
                None if self.reuse == Reuse::Only => {
                    tally.add(Some(self.unrecorded(name)?), is_required);
                    continue;
                }
                None => return Ok(None),
            };
            tally.add(finding_of(name, &measured), is_required);
            if let Some(base) =
                base.filter(|base| is_required && base.tree != snapshot.tree && measured.has_tests())
            {
                match self.losses(name, check, base, &measured)? {
                    Some(losses) => concerns.extend(Concern::of_losses(name, &losses)),
                    None if self.reuse == Reuse::Only => tally.notes.push(Finding::new(
                        Code::NotEstablished,
                        Receipt::source_of_check(name),
                        format!("`{name}` has no receipt on the base, so no lost test would be seen"),
                        command_for(name),
                    )),
                    None => return Ok(None),
                }
            }
            receipts.push(Used { receipt: measured.receipt, reused: measured.is_reused });
        }
        if let Some(base) = base {
            concerns.extend(self.meant_protections(base, snapshot)?);
        }
        Ok(Some(Checked { evidence: tally.judgement(), concerns, receipts }))
    }

    fn losses(
        &mut self,
        name: &Name,
        check: &Check,
        base: &Snapshot,
        now: &Measured,
    ) -> Result<Option<Losses>> {
        let reuse = if self.reuse == Reuse::Only { Reuse::Only } else { Reuse::Any };
        Ok(self.measure(name, check, base, reuse)?.map(|before| Losses::between(before.tests(), now.tests())))
    }

    fn unrecorded(&mut self, name: &Name) -> Result<Finding> {
        let source = Receipt::source_of_check(name);
        let (code, message) = match self.world.receipts(&source)?.first() {
            Some(_) => (
                Code::EvidenceStale,
                format!("the check `{name}` has no receipt for this tree, only for others"),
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
    let fix = match problem.starts_with("could not start") {
        true => "install its program, or `link` the ignored folder that holds it",
        false => "change the work, so that the check passes",
    };
    let finding = Finding::new(
        Code::CheckFailed,
        format!("check:{name}"),
        format!("the check `{name}` {problem}"),
        fix,
    );
    Finding { detail: Some(output.to_owned()).filter(|output| !output.is_empty()), ..finding }
}

fn finding_of(name: &Name, measured: &Measured) -> Option<Finding> {
    let Receipt { status, problem, output, .. } = &measured.receipt;
    let mut finding = failure(name.as_str(), problem.as_ref()?, output);
    if *status == Status::NotEstablished {
        finding.code = Code::EvidenceMissing;
        finding.fix = "make its tool really run and write a whole report; nothing else counts".to_owned();
    } else if let Some(flaws) = measured.flaws().filter(|flaws| !flaws.is_empty()) {
        finding.message += &format!(": {}", list(flaws, NAMED_FAILURES));
    }
    if measured.is_reused {
        finding.fix += &format!("; if the cause was outside the tree, `sameworld check --fresh {name}`");
    }
    Some(finding)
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
