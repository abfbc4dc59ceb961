//! The `evidence` layer: commands that must pass on exactly the tree that is judged.

mod failures;
mod ignored;
mod measure;
mod protection;
mod review;
mod scripts;
mod slips;
mod tries;
mod working;

use std::ffi::OsString;
use std::path::PathBuf;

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
use sameworld_sandbox::{CommandRunner, Job, Origin};
use serde::{Deserialize, Serialize};

pub(crate) use failures::CHANGE_THE_WORK;
pub use failures::is_failure_of_base;
pub use protection::protected_changes;
pub use review::{Concern, Work, approve, review, review_to_approve, reviews};
pub(crate) use review::{is_approved, loosened_policy};
pub use slips::idle_patterns;
pub use working::{CheckRequest, Examination, check, policy_with_checks};

use failures::{failure, finding_of, outdated_link};
use measure::{Measured, Purpose};
use tries::{EDITS_ITS_TREE, edited_code};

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
            let has_no_work = base.is_some_and(|base| base.tree == snapshot.tree);
            let base = base.filter(|base| is_required && base.tree != snapshot.tree);
            let is_compared = measured.has_tests() || measured.receipt.status == Status::Failed;
            let before = match base.filter(|_| is_compared) {
                Some(base) => match self.measure(name, check, base, Purpose::Base)? {
                    None if self.reuse != Reuse::Only => return Ok(None),
                    before => before,
                },
                None => None,
            };
            let mut finding = match (finding_of(name, &measured, base.zip(before.as_ref())), base) {
                (None, Some(base)) => self.uninstalled(name, &check.run, &measured, [base, snapshot])?,
                (finding, _) => finding,
            };
            finding = finding.or_else(|| outdated_link(name, &check.run, &measured));
            if let Some(Finding { fix, .. }) = finding.as_mut().filter(|_| has_no_work) {
                *fix = fix.replace(CHANGE_THE_WORK, "this is the base itself, so mend it or its environment");
            }
            if let Some(Finding { fix, detail: Some(output), .. }) = &mut finding
                && let Some(path) = ignored::missed_code(&self.command_runner.source, output)
            {
                *fix += &format!(
                    "; git ignores {}, so the check lacks it: commit it with `git add -f`, or have a `setup` make it",
                    path.display()
                );
            }
            tally.add(finding, is_required);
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

    /// A pass with the old dependencies says nothing of work that changes them.
    fn uninstalled(
        &self,
        name: &Name,
        command: &[String],
        measured: &Measured,
        snapshots: [&Snapshot; 2],
    ) -> Result<Option<Finding>> {
        for origin @ Origin { link, home, .. } in &measured.origins {
            if let Some(manifest) = self.command_runner.uninstalled_change(origin, command, snapshots)? {
                let message = format!(
                    "this work changes what is installed from {manifest}, and the check `{name}` ran with `{link}` from {}, \
                     which lacks that change",
                    home.display()
                );
                let fix = "install in a worktree that has this work and the target's commits, or give the check a `setup`";
                return Ok(Some(Finding::new(
                    Code::EvidenceMissing,
                    Receipt::source_of_check(name),
                    message,
                    fix,
                )));
            }
        }
        Ok(None)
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
