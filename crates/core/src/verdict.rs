//! What the gate answers.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::files::ReadMethod;
use crate::limits;
use crate::names::AgentId;
use crate::policy::Mode;
use crate::spelled_enum;
use crate::state::obligations::Notice;
use crate::state::views::Seen;

spelled_enum! {
    /// In order of precedence.
    pub enum Decision {
        Accept = "accept",
        /// A person must approve.
        Review = "review",
        /// It can pass after the stated fix.
        Repair = "repair",
        /// Retrying will not help.
        Reject = "reject",
    }
}

spelled_enum! {
    pub enum Layer {
        Scope = "scope",
        Freshness = "freshness",
        Budget = "budget",
        Rules = "rules",
        Coherence = "coherence",
        Contracts = "contracts",
        History = "history",
        Evidence = "evidence",
    }
}

spelled_enum! {
    pub enum Status {
        Verified = "verified",
        Failed = "failed",
        NotEstablished = "not_established",
    }
}

spelled_enum! {
    pub enum Code {
        /// A write is outside the agent's role or its node's `write`; or a quota or a handoff is another agent's.
        /// Next: leave it alone, or ask a person to widen the role.
        ScopeViolation = "SCOPE_VIOLATION",
        /// The work changes a file that a check protects, or the check itself.
        /// Next: put it back, or have a person run `sameworld approve`.
        ProtectedPath = "PROTECTED_PATH",
        /// Something in the view has changed since the agent read it.
        /// Next: read it again or run `sameworld brief`, and decide anew.
        StaleRead = "STALE_READ",
        /// The write replaces a fact or text that the agent never read.
        /// Next: read it first.
        BlindWrite = "BLIND_WRITE",
        /// The view holds a derived fact whose sources have changed.
        /// Next: write that fact anew from its sources with `--derived`, or `forget` it.
        StaleDerivation = "STALE_DERIVATION",
        /// An agent that kept losing the race for this resource goes first.
        /// Next: wait a moment, read it again and retry.
        PriorityHeld = "PRIORITY_HELD",
        /// Another agent's write of this file has passed its hook and not happened yet.
        /// Next: read the file again and retry.
        PathClaimed = "PATH_CLAIMED",
        /// Somebody else switched the folder's branch.
        /// Next: run `sameworld brief`, and decide whether the work belongs on that branch.
        BranchChanged = "BRANCH_CHANGED",
        /// The undo would lose a later change.
        /// Next: undo that change first, or write the value yourself.
        UndoConflict = "UNDO_CONFLICT",
        /// The spend does not fit the budget's limit.
        /// Next: spend less, wait for open holds, or ask a person to raise or reset the budget.
        BudgetExceeded = "BUDGET_EXCEEDED",
        /// The spend does not fit the agent's quota.
        /// Next: spend less, or ask another quota's holder for a `budget transfer`.
        QuotaExceeded = "QUOTA_EXCEEDED",
        /// A rule would be false afterwards.
        /// Next: propose values that keep it; the finding underlines the false part.
        RuleViolated = "RULE_VIOLATED",
        /// A rule cannot be evaluated on these values, or names an unset fact that is nearly the one written.
        /// Next: write the kind of value that it expects, or ask a person to mend the rule.
        RuleError = "RULE_ERROR",
        /// With this translation, a loop would not come back to where it began.
        /// Next: correct it, or another step of the witness.
        LoopOpen = "LOOP_OPEN",
        /// With this link, two entities of one source would be the same.
        /// Next: leave it out, or delete a wrong link of the witness.
        IdentityCollision = "IDENTITY_COLLISION",
        /// With this constraint, no state would fit them all.
        /// Next: relax it, or another one of the witness.
        NoGlobalState = "NO_GLOBAL_STATE",
        /// Two units of one quantity disagree, or the change does not come from its `source`.
        /// Next: write only one of them, which is the `source` if there is one.
        QuantityMismatch = "QUANTITY_MISMATCH",
        /// A value is not of the kind that `[coherence]` or `[quantities]` declares.
        /// Next: write it in the form that the finding gives.
        MalformedFact = "MALFORMED_FACT",
        /// The check reached its work limit.
        /// Next: simplify the statement, or ask a person to split the network.
        CoherenceUndecided = "COHERENCE_UNDECIDED",
        /// A use does not fit its contract, or code departs from the contract snapshot.
        /// Next: bring in the other side and change the use, or renew the snapshot.
        ContractBroken = "CONTRACT_BROKEN",
        /// The merged tree has a fault that neither side had: a name twice or undefined, a repeated key or migration number.
        /// Next: bring in the other side, and mend the places that the finding names.
        MergeBroken = "MERGE_BROKEN",
        /// The work adds conflict markers to a file.
        /// Next: settle the conflict and remove the markers.
        ConflictMarkers = "CONFLICT_MARKERS",
        /// The change undoes the newest commits under it, or drops lines of the target that had merged cleanly, and does not say so.
        /// Next: take the corrected commit, or declare it with a `Reverts: HASH` line.
        SilentRevert = "SILENT_REVERT",
        /// git cannot merge the text.
        /// Next: merge the target into the branch, settle the conflict and land again.
        MergeConflict = "MERGE_CONFLICT",
        /// The command or landing would discard, stash or commit another party's uncommitted work.
        /// Next: use the narrower command that the finding gives, or have the owner commit or `release` it.
        ForeignWork = "FOREIGN_WORK",
        /// A required check or a node's `accept` failed on this tree.
        /// Next: mend what its output shows.
        CheckFailed = "CHECK_FAILED",
        /// A required check has never run, or left no whole report.
        /// Next: run `sameworld check`, and see that the tool really scans or tests something.
        EvidenceMissing = "EVIDENCE_MISSING",
        /// A required check has run only on other files, or a run's derived output rests on files that have changed.
        /// Next: run `sameworld check`, or the `sameworld run` that the finding gives.
        EvidenceStale = "EVIDENCE_STALE",
        /// Tests that ran on the base are gone.
        /// Next: put them back, or have a person run `sameworld approve`.
        TestsLost = "TESTS_LOST",
        /// Tests that ran on the base are skipped.
        /// Next: let them run, or have a person run `sameworld approve`.
        TestsSkipped = "TESTS_SKIPPED",
        /// The work comes from a run that is not complete, or is only a part of one.
        /// Next: finish the run, or have a person run `sameworld approve`.
        RunIncomplete = "RUN_INCOMPLETE",
        /// The handoff fails one of its first seven layers.
        /// Next: see `sameworld handoff verify`, and have its producer mend and seal it.
        HandoffInvalid = "HANDOFF_INVALID",
        /// The commit, a file or a probe differs from what the handoff says.
        /// Next: check out what it describes, or have its producer draft it again.
        HandoffFalse = "HANDOFF_FALSE",
        /// Its checkpoint was accepted before.
        /// Next: ask for a new handoff.
        HandoffReplayed = "HANDOFF_REPLAYED",
        /// It does not follow the newest accepted handoff of its task.
        /// Next: ask for a new handoff.
        HandoffOutdated = "HANDOFF_OUTDATED",
        /// `handoff diff` refuses it after its predecessor.
        /// Next: have it drafted again, or have a person accept it with `--approve-for`.
        HandoffDeparts = "HANDOFF_DEPARTS",
        /// A constraint in force is not in the handoff.
        /// Next: have it drafted again, with the constraint.
        ConstraintLost = "CONSTRAINT_LOST",
        /// A constraint in force is reworded or weakened in the handoff.
        /// Next: have it drafted again, with the original words.
        ConstraintChanged = "CONSTRAINT_CHANGED",
        /// The handoff has a constraint that nobody declared.
        /// Next: have it taken out, or have a person accept it with `--approve-for`.
        ConstraintInvented = "CONSTRAINT_INVENTED",
        /// Only a note: the handoff brings in a constraint, which now binds.
        /// Next: keep to it.
        ConstraintAdopted = "CONSTRAINT_ADOPTED",
        /// `[gate] require` lists a layer that had nothing to check.
        /// Next: give it something to check, as the finding says.
        LayerRequired = "LAYER_REQUIRED",
        /// Only a note: the change undoes older work, which is usually meant.
        /// Next: check that it is, and say so with a `Reverts: HASH` line.
        UndeclaredRevert = "UNDECLARED_REVERT",
        /// Only a note: a file that was read has changed where the work does not touch it.
        /// Next: nothing, unless the work relies on it.
        FileChanged = "FILE_CHANGED",
        /// Only a note: a part of the layer could not be checked, so it is not `verified`.
        /// Next: check that part by other means.
        NotEstablished = "NOT_ESTABLISHED",
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(remote = "Finding")]
pub struct Finding {
    pub code: Code,
    /// A resource, or `budget:NAME`, `rule:NAME`, `check:NAME`, `commit:HASH`, `branch:NAME` or `layer:NAME`.
    pub subject: String,
    /// Whose change is in the way, and in which event.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub by: Option<AgentId>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub seq: Option<u64>,
    pub message: String,
    pub fix: String,
    /// Lines to show as they are: an underlined rule, or the end of a check's output.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
    /// What the fact holds now, if that is short.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub current: Option<Seen>,
}

impl Finding {
    pub fn new(code: Code, subject: impl ToString, message: String, fix: impl Into<String>) -> Self {
        let (subject, fix) = (subject.to_string(), fix.into());
        Self { code, subject, by: None, seq: None, message, fix, detail: None, current: None }
    }

    /// Whether a person's approval settles it.
    pub fn needs_review(&self) -> bool {
        matches!(self.code, Code::ProtectedPath | Code::TestsLost | Code::TestsSkipped)
    }

    pub fn caused_by(self, by: Option<AgentId>, seq: u64) -> Self {
        Self { by, seq: Some(seq), ..self }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct LayerResult {
    pub layer: Layer,
    pub status: Status,
    pub findings: Vec<Finding>,
    /// What is worth knowing and blocks nothing.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<Finding>,
    /// Findings and notes past the limit.
    #[serde(default, skip_serializing_if = "is_default")]
    pub omitted: usize,
    /// For the freshness of a node's landing.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reads: Option<ReadMethod>,
}

/// A layer's result, and what it alone would decide.
#[derive(Clone, Debug)]
pub struct Judgement {
    pub result: LayerResult,
    pub decision: Decision,
}

impl Judgement {
    pub fn not_established(layer: Layer) -> Self {
        let (status, findings, notes) = (Status::NotEstablished, Vec::new(), Vec::new());
        let result = LayerResult { layer, status, findings, notes, omitted: 0, reads: None };
        Self { result, decision: Decision::Accept }
    }

    /// A layer that was not run because the proposal fails without it. `require` has nothing to add.
    pub fn skipped(layer: Layer) -> Self {
        Self { decision: Decision::Repair, ..Self::not_established(layer) }
    }

    /// Verified without findings; else failed, with the decision `on_failure`.
    pub fn checked(layer: Layer, mut findings: Vec<Finding>, on_failure: Decision) -> Self {
        let omitted = findings.len().saturating_sub(limits::FINDINGS_PER_LAYER);
        findings.truncate(limits::FINDINGS_PER_LAYER);
        let status = if findings.is_empty() { Status::Verified } else { Status::Failed };
        let decision = if findings.is_empty() { Decision::Accept } else { on_failure };
        let result = LayerResult { status, findings, omitted, ..Self::not_established(layer).result };
        Self { result, decision }
    }

    /// Adds findings that a person can approve. Any other failure goes first.
    pub fn with_review(mut self, findings: Vec<Finding>) -> Self {
        if findings.is_empty() {
            return self;
        }
        let room = limits::FINDINGS_PER_LAYER.saturating_sub(self.result.findings.len());
        self.result.omitted += findings.len().saturating_sub(room);
        self.result.findings.extend(findings.into_iter().take(room));
        self.result.status = Status::Failed;
        self.decision = self.decision.max(Decision::Review);
        self
    }

    /// A layer that found no fault is not verified while a note says that part of it is not established.
    pub fn with_notes(mut self, mut notes: Vec<Finding>) -> Self {
        if self.result.status == Status::Verified
            && notes.iter().any(|note| note.code == Code::NotEstablished)
        {
            self.result.status = Status::NotEstablished;
        }
        self.result.omitted += notes.len().saturating_sub(limits::FINDINGS_PER_LAYER);
        notes.truncate(limits::FINDINGS_PER_LAYER);
        self.result.notes = notes;
        self
    }
}

/// The gate's answer to a request. No other code can make one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(description = "The gate's answer to a request.")]
#[non_exhaustive]
#[serde(remote = "Verdict")]
pub struct Verdict {
    pub verdict: Decision,
    /// What observe mode would have answered, had it been enforcing.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub would_be: Option<Decision>,
    /// The event that records this verdict.
    pub seq: u64,
    /// The writes wait for their node's landing.
    #[serde(default, skip_serializing_if = "is_default")]
    pub staged: bool,
    pub layers: Vec<LayerResult>,
    pub notices: Vec<Notice>,
}

impl Verdict {
    /// The strictest layer decides: layers are never averaged or outvoted.
    pub(crate) fn of(judgements: Vec<Judgement>, mode: Mode, seq: u64) -> Self {
        let decision =
            judgements.iter().map(|judgement| judgement.decision).max().unwrap_or(Decision::Accept);
        let is_excused = mode == Mode::Observe && decision != Decision::Accept;
        Self {
            verdict: if is_excused { Decision::Accept } else { decision },
            would_be: is_excused.then_some(decision),
            seq,
            staged: false,
            layers: judgements.into_iter().map(|judgement| judgement.result).collect(),
            notices: Vec::new(),
        }
    }

    /// As it is given when no event records it: it has no number, and delivers no notice.
    pub fn unrecorded(self) -> Self {
        Self { seq: 0, notices: Vec::new(), ..self }
    }

    pub fn is_accepted(&self) -> bool {
        self.verdict == Decision::Accept
    }

    pub fn has_checked(&self, layer: Layer) -> bool {
        self.layers.iter().any(|result| result.layer == layer && result.status != Status::NotEstablished)
    }

    pub fn findings(&self) -> impl Iterator<Item = &Finding> {
        self.layers.iter().flat_map(|layer| &layer.findings)
    }
}

pub fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
