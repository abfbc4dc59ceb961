//! What `verify` answers.

use sameworld_base::{Error, spelled_enum};
use serde::{Deserialize, Deserializer, Serialize};

use crate::json::Json;
use crate::world::Computed;

spelled_enum! {
    pub enum Layer {
        Structure = "structure",
        Identity = "identity",
        Checkpoint = "checkpoint",
        Provenance = "provenance",
        Retained = "retained constraints",
        Conflicts = "conflicts",
        Agreement = "authority agreement",
        External = "external truth",
    }
}

spelled_enum! {
    pub enum Status {
        Verified = "verified",
        Failed = "failed",
        NotEstablished = "not established",
    }
}

spelled_enum! {
    pub enum Outcome {
        Pass = "PASS",
        Fail = "FAIL",
    }
}

spelled_enum! {
    pub enum Severity {
        Fail = "fail",
        Note = "note",
    }
}

spelled_enum! {
    pub enum Code {
        /// It is not a Babel handoff of version 0.1.
        /// Next: write it in that format.
        ContractVersionMismatch = "CONTRACT_VERSION_MISMATCH",
        /// A field is missing, unknown or of the wrong type.
        /// Next: compare it with `sameworld handoff schema`.
        SchemaViolation = "SCHEMA_VIOLATION",
        /// A digest is not `sha256:` and 64 lower-case hex digits.
        /// Next: correct it; `handoff seal` works out the handoff's own.
        MalformedDigest = "MALFORMED_DIGEST",
        /// It is about another task than the expected one.
        /// Next: ask for that task's handoff.
        TaskMismatch = "TASK_IDENTITY_MISMATCH",
        /// It comes from another agent than the expected one.
        /// Next: ask that agent for its own.
        ProducerMismatch = "PRODUCER_IDENTITY_MISMATCH",
        /// It is for another agent than the expected one.
        /// Next: ask for one that names this agent.
        ConsumerMismatch = "CONSUMER_IDENTITY_MISMATCH",
        /// It was never sealed, or changed afterwards.
        /// Next: if the change is meant, run `handoff seal`.
        CheckpointMismatch = "CHECKPOINT_COMMITMENT_MISMATCH",
        /// Its parent checkpoint is not the expected one.
        /// Next: ask for a successor of that checkpoint.
        CheckpointReplay = "CHECKPOINT_REPLAY",
        /// No edge leads to the authority root.
        /// Next: add the edge from the first source to the root.
        RootUndeclared = "PROVENANCE_ROOT_UNDECLARED",
        /// Its authority root is not the expected one.
        /// Next: have it drafted from the expected commit.
        RootMismatch = "PROVENANCE_ROOT_MISMATCH",
        /// An edge ends at something that has no source and is not the root.
        /// Next: add that source's edge.
        EdgeDangling = "PROVENANCE_EDGE_DANGLING",
        /// No edges lead from an object's source to the root.
        /// Next: add them, or correct the source.
        ChainBroken = "PROVENANCE_CHAIN_BROKEN",
        /// An object's sources run in a circle.
        /// Next: remove the edge that closes it.
        Cycle = "PROVENANCE_CYCLE",
        /// Several aliases stand for one name.
        /// Next: keep one.
        AliasNotBijective = "ALIAS_NOT_BIJECTIVE",
        /// An alias stands for no object and no source.
        /// Next: correct or remove it.
        AliasTargetMissing = "ALIAS_TARGET_MISSING",
        /// An expected constraint is gone.
        /// Next: put it back.
        ConstraintMissing = "RETAINED_CONSTRAINT_MISSING",
        /// An expected constraint is reworded.
        /// Next: restore its words.
        ConstraintModified = "RETAINED_CONSTRAINT_MODIFIED",
        /// An expected object is gone.
        /// Next: put it back.
        ObjectMissing = "REQUIRED_OBJECT_MISSING",
        /// An expected decision is gone, and none replaces it.
        /// Next: put it back, or name it in a decision that supersedes it.
        DecisionMissing = "REQUIRED_DECISION_MISSING",
        /// An expected open question is gone, and no decision settles it.
        /// Next: put it back, or name it in a decision that supersedes it.
        IssueUndeclared = "UNRESOLVED_ISSUE_UNDECLARED",
        /// The summary or the world changed after they were sealed together.
        /// Next: check the summary, and run `handoff seal`.
        SummaryMismatch = "SUMMARY_COMMITMENT_MISMATCH",
        /// An object has two values.
        /// Next: keep the true one.
        DuplicateObject = "DUPLICATE_OBJECT_CONFLICT",
        /// A decision replaces something that nobody knows.
        /// Next: correct the id.
        SupersedesMissing = "DECISION_SUPERSEDES_MISSING",
        /// The two encoders read it as different worlds.
        /// Next: look for an alias or an id that is given twice.
        AuthorityDisagreement = "AUTHORITY_DISAGREEMENT",
        /// A declared authority vouches for another world.
        /// Next: have that authority declare it anew.
        AuthorityMismatch = "AUTHORITY_COMMITMENT_MISMATCH",
        /// Its receipt, or a fresh look, finds that the real world differs.
        /// Next: have it drafted again from the right checkout.
        ReceiptRejected = "EXTERNAL_RECEIPT_REJECTED",
        /// It changed after its receipt was issued.
        /// Next: run `handoff receipt` again.
        ReceiptWorldMismatch = "EXTERNAL_RECEIPT_WORLD_MISMATCH",
        // From here on they are notes.
        /// Only a note: nobody but the producer says that no question is open.
        /// Next: list the known ones in `--expect`.
        SilenceUnattested = "SILENCE_UNATTESTED",
        /// Only a note: the producer declared no world digest to compare.
        /// Next: seal it with `--declare-authority`.
        SingleEncoding = "AUTHORITY_SINGLE_ENCODING",
        /// Only a note: nothing held it against the real world.
        /// Next: use `--against DIR`, or `handoff receipt`.
        ReceiptAbsent = "EXTERNAL_RECEIPT_ABSENT",
        /// Only a note: a fresh look could not check these claims.
        /// Next: declare probes for them.
        NotEstablished = "EXTERNAL_NOT_ESTABLISHED",
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Finding {
    pub code: Code,
    pub severity: Severity,
    /// Given where findings of all layers are listed together.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub layer: Option<Layer>,
    pub detail: String,
    #[serde(rename = "where", skip_serializing_if = "Option::is_none")]
    pub place: Option<String>,
    #[serde(default, deserialize_with = "even_null", skip_serializing_if = "Option::is_none")]
    pub expected: Option<Json<'static>>,
    #[serde(default, deserialize_with = "even_null", skip_serializing_if = "Option::is_none")]
    pub received: Option<Json<'static>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub received_statement: Option<String>,
}

fn even_null<'de, D: Deserializer<'de>>(source: D) -> Result<Option<Json<'static>>, D::Error> {
    Json::deserialize(source).map(Some)
}

impl Finding {
    pub(crate) fn new(code: Code, detail: impl Into<String>) -> Self {
        let severity = if code >= Code::SilenceUnattested { Severity::Note } else { Severity::Fail };
        let (layer, place, expected, received, received_statement) = Default::default();
        Self { code, severity, layer, detail: detail.into(), place, expected, received, received_statement }
    }

    pub(crate) fn at(code: Code, place: String, problem: &str) -> Self {
        let detail = format!("{place}: {problem}");
        Self { place: Some(place), ..Self::new(code, detail) }
    }

    pub(crate) fn received<'a>(self, received: impl Into<Json<'a>>) -> Self {
        Self { received: Some(received.into().into_owned()), ..self }
    }

    pub(crate) fn compared<'a>(self, expected: impl Into<Json<'a>>, received: impl Into<Json<'a>>) -> Self {
        Self { expected: Some(expected.into().into_owned()), ..self.received(received) }
    }

    /// What a receipt or a look at the world listed under this finding.
    pub fn listed(&self) -> impl Iterator<Item = &str> {
        let has_list = matches!(self.code, Code::ReceiptRejected | Code::NotEstablished);
        self.received.iter().filter(move |_| has_list).flat_map(Json::items).filter_map(Json::text)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LayerResult {
    pub layer: Layer,
    pub status: Status,
    pub detail: Option<String>,
    pub findings: Vec<Finding>,
}

impl LayerResult {
    pub(crate) fn checked(layer: Layer, detail: Option<String>, findings: Vec<Finding>) -> Self {
        let has_failed = findings.iter().any(|finding| finding.severity == Severity::Fail);
        Self { layer, status: if has_failed { Status::Failed } else { Status::Verified }, detail, findings }
    }

    pub(crate) fn not_established(layer: Layer, note: Option<Finding>) -> Self {
        Self { layer, status: Status::NotEstablished, detail: None, findings: Vec::from_iter(note) }
    }
}

/// The answer of `handoff verify`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct VerificationReport {
    pub schema: String,
    pub verdict: Outcome,
    pub source: String,
    pub handoff_id: Json<'static>,
    pub task_id: Json<'static>,
    pub layers: Vec<LayerResult>,
    pub findings: Vec<Finding>,
    /// `None` after a failure of structure.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub computed: Option<Computed>,
}

impl VerificationReport {
    pub(crate) fn new(
        source: &str,
        document: &Json,
        layers: Vec<LayerResult>,
        computed: Option<Computed>,
    ) -> Self {
        let has_failed = layers.iter().any(|result| result.status == Status::Failed);
        let findings = layers.iter().flat_map(|result| {
            result.findings.iter().map(|finding| Finding { layer: Some(result.layer), ..finding.clone() })
        });
        Self {
            schema: "babel-verify/0.1".into(),
            verdict: if has_failed { Outcome::Fail } else { Outcome::Pass },
            source: source.to_owned(),
            handoff_id: document.at("handoff_id").clone().into_owned(),
            task_id: document.at("task").at("task_id").clone().into_owned(),
            findings: findings.collect(),
            layers,
            computed,
        }
    }

    /// For work that needs a handoff which is well formed.
    pub fn as_error(&self) -> Error {
        let cause = self.failures().next().map(|finding| finding.detail.as_str()).unwrap_or_default();
        Error::input(cause).about(&self.source).hint("`sameworld handoff verify` lists all that is wrong")
    }

    pub fn failures(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(|finding| finding.severity == Severity::Fail)
    }
}

impl Layer {
    /// What a pass establishes, and what it does not.
    pub fn meaning(self) -> [&'static str; 2] {
        match self {
            Self::Structure => [
                "The file has the format's fields, in their types, and no others.",
                "That anything in those fields is right.",
            ],
            Self::Identity => [
                "Its task, producer and consumer are those that --expect names.",
                "Who really wrote it: nothing is signed. Without --expect, nothing was compared.",
            ],
            Self::Checkpoint => [
                "Its contents match their seal, and its parent is the one that --expect names.",
                "That it is the newest, or unaltered: anybody can seal again. `handoff accept` knows the order.",
            ],
            Self::Provenance => [
                "Each object's sources lead to the authority root with no circle, and each alias has a target of its own.",
                "That those sources exist, or were ever consulted.",
            ],
            Self::Retained => [
                "All that --expect requires is still there, and the summary was sealed with this world.",
                "That the summary is fair, or that anybody obeyed the constraints. Without --expect, no loss is seen.",
            ],
            Self::Conflicts => [
                "No object has two values, unless one declares what it replaces.",
                "That statements in prose agree, or that no question was left out.",
            ],
            Self::Agreement => [
                "Two separate encoders and each declared authority arrive at one world digest.",
                "That this world is the real one: all of them read the same file.",
            ],
            Self::External => [
                "A receipt accepts exactly this world. With --against, the commit, the files and the probes agree now.",
                "Anything about an object that has no probe. A receipt that is not in the log is the producer's own claim.",
            ],
        }
    }
}
