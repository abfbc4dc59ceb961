//! The eight layers. A failure of structure ends the run; after that, every layer reports.

mod external;
mod provenance;
mod report;

use std::collections::{BTreeMap, BTreeSet};

use sameworld_base::collections::Gather;
use sameworld_base::text::count;

pub use external::{Look, Outside};
pub use report::{Code, Finding, Layer, LayerResult, Outcome, Severity, Status, VerificationReport};

use crate::json::{Digest, Json};
use crate::model::summary_commitment;
use crate::world::Computed;
use crate::{Expectation, Handoff, VERSION, shape};

/// The handoff in a document that passes the structure layer, or else the report that says why it does not.
pub fn well_formed<'a>(source: &str, document: &'a Json<'a>) -> Result<Handoff<'a>, Box<VerificationReport>> {
    let mut findings = shape::check(document);
    if findings.is_empty() {
        match Handoff::read(document) {
            Ok(handoff) => return Ok(handoff),
            Err(error) => findings.push(Finding::at(Code::SchemaViolation, "$".to_owned(), &error.message)),
        }
    }
    let structure = LayerResult::checked(Layer::Structure, None, findings);
    Err(Box::new(VerificationReport::new(source, document, vec![structure], None)))
}

/// `handoff` comes from [`well_formed`].
pub fn verify(
    source: &str,
    handoff: &Handoff,
    expected: &Expectation,
    outside: Outside,
) -> VerificationReport {
    let computed = handoff.world();
    let size = format!("version {VERSION}, {}", count(handoff.objects.len(), "object"));
    let layers = vec![
        LayerResult::checked(Layer::Structure, Some(size), Vec::new()),
        identity(handoff, expected),
        checkpoint(handoff, expected),
        provenance::judge(handoff, expected),
        retained(handoff, expected, computed.world_digest),
        conflicts(handoff, expected),
        agreement(handoff, &computed),
        external::judge(handoff, computed.world_digest, outside),
    ];
    VerificationReport::new(source, handoff.document, layers, Some(computed))
}

fn mismatch(code: Code, what: &str, expected: Option<&str>, found: Json) -> Option<Finding> {
    let expected = expected.filter(|expected| found.text() != Some(expected))?;
    let detail = format!("its {what} is {}, where {expected:?} was expected", found.preview());
    Some(Finding::new(code, detail).compared(expected, found))
}

fn identity(handoff: &Handoff, expected: &Expectation) -> LayerResult {
    let findings = [
        mismatch(Code::TaskMismatch, "task", expected.task, handoff.task.into()),
        mismatch(Code::ProducerMismatch, "producer", expected.producer, handoff.producer().into()),
        mismatch(Code::ConsumerMismatch, "consumer", expected.consumer, handoff.consumer().into()),
    ];
    let parties = format!("from {} to {}", handoff.producer(), handoff.consumer().unwrap_or("anybody"));
    LayerResult::checked(Layer::Identity, Some(parties), findings.into_iter().flatten().collect())
}

fn wrong_digest(code: Code, detail: impl Into<String>, computed: Digest, declared: &Json) -> Option<Finding> {
    (declared.text() != Some(computed.as_str()))
        .then(|| Finding::new(code, detail).compared(computed, declared.clone()))
}

fn checkpoint(handoff: &Handoff, expected: &Expectation) -> LayerResult {
    let declared = handoff.document.at("checkpoint").at("state_digest");
    let detail = "it was never sealed, or its contents changed afterwards";
    let findings = [
        wrong_digest(Code::CheckpointMismatch, detail, handoff.state_digest(), declared),
        mismatch(Code::CheckpointReplay, "parent checkpoint", expected.parent, handoff.parent().clone()),
    ];
    let findings = findings.into_iter().flatten().collect();
    LayerResult::checked(Layer::Checkpoint, Some(handoff.checkpoint.to_owned()), findings)
}

fn absent(code: Code, what: &str, id: &str) -> Finding {
    Finding::new(code, format!("the {what} {id:?} is expected, and is gone")).compared(id, Json::Null)
}

fn retained(handoff: &Handoff, expected: &Expectation, world: Option<Digest>) -> LayerResult {
    let mut findings = Vec::new();
    let statements: BTreeMap<_, _> = handoff.constraints.iter().map(|it| (it.id, it.statement)).gather();
    for (id, pinned) in &expected.constraints {
        let Some(statement) = statements.get(id) else {
            findings.push(absent(Code::ConstraintMissing, "constraint", id));
            continue;
        };
        let commitment = Json::from(*statement).digest();
        if let Some(pinned) = pinned.filter(|pinned| *pinned != commitment.as_str()) {
            let detail = format!("the constraint {id:?} has other words now: {statement:?}");
            let finding = Finding::new(Code::ConstraintModified, detail).compared(pinned, commitment);
            findings.push(Finding { received_statement: Some((*statement).to_owned()), ..finding });
        }
    }
    let mut require = |code, what, wanted: &[&str], present: &mut dyn Iterator<Item = &str>| {
        let present: BTreeSet<_> = if wanted.is_empty() { BTreeSet::new() } else { present.gather() };
        findings.extend(wanted.iter().filter(|id| !present.contains(*id)).map(|id| absent(code, what, id)));
    };
    let mut named = handoff.objects.iter().map(|it| handoff.resolve(it.id));
    require(Code::ObjectMissing, "object", &expected.objects, &mut named);
    let mut decided = handoff.decisions.iter().map(|it| it.id).chain(handoff.superseded());
    require(Code::DecisionMissing, "decision", &expected.decisions, &mut decided);
    let mut declared = handoff.unresolved.iter().map(|it| it.id).chain(handoff.superseded());
    require(Code::IssueUndeclared, "open question", &expected.unresolved, &mut declared);

    let summary = handoff.document.at("summary");
    findings.extend(summary.at("text").text().zip(world).and_then(|(text, world)| {
        let detail = "the summary was not sealed with this world: one of the two changed afterwards";
        wrong_digest(Code::SummaryMismatch, detail, summary_commitment(text, world), summary.at("commitment"))
    }));
    let binding = handoff.constraints.iter().filter(|constraint| constraint.binding == "MUST").count();
    let detail = format!("{binding} MUST, {} SHOULD", handoff.constraints.len() - binding);
    LayerResult::checked(Layer::Retained, Some(detail), findings)
}

fn conflicts(handoff: &Handoff, expected: &Expectation) -> LayerResult {
    let mut findings = Vec::new();
    for group in handoff.contradictions().filter(|group| group.iter().all(|it| !it.supersedes)) {
        let values: BTreeSet<_> = group.iter().map(|object| object.commitment).gather();
        let detail =
            format!("the object {:?} has {} values, and none replaces another", group[0].id, values.len());
        findings.push(Finding::new(Code::DuplicateObject, detail).received(Json::from_iter(values)));
    }
    if expected.is_given {
        let own = handoff.decisions.iter().map(|it| it.id).chain(handoff.unresolved.iter().map(|it| it.id));
        let known: BTreeSet<_> =
            own.chain(expected.decisions.iter().chain(&expected.unresolved).copied()).gather();
        for decision in handoff.decisions.iter().filter(|decision| decision.supersedes.is_given()) {
            if !decision.supersedes.text().is_some_and(|id| known.contains(id)) {
                let (id, replaced) = (decision.id, decision.supersedes);
                let detail =
                    format!("the decision {id:?} replaces {}, which nobody knows", replaced.preview());
                let finding = Finding::new(Code::SupersedesMissing, detail);
                findings.push(finding.compared(replaced.clone(), Json::Null));
            }
        }
    }
    let questions = count(handoff.unresolved.len(), "open question");
    let detail = format!("{}, {questions}", count(findings.len(), "conflict"));
    if handoff.unresolved.is_empty() && expected.unresolved.is_empty() {
        findings
            .push(Finding::new(Code::SilenceUnattested, "only the producer says that no question is open"));
    }
    LayerResult::checked(Layer::Conflicts, Some(detail), findings)
}

fn agreement(handoff: &Handoff, computed: &Computed) -> LayerResult {
    let Some(world) = computed.world_digest else {
        let [walked, joined] =
            computed.encodings.each_ref().map(|it| format!("{} -> {}", it.encoding, it.world_digest));
        let detail = "it can be read as two worlds: look for an alias or an id that is given twice";
        let finding = Finding::new(Code::AuthorityDisagreement, detail).compared(walked, joined);
        return LayerResult::checked(Layer::Agreement, None, vec![finding]);
    };
    let declared = handoff.document.at("authorities").items();
    if declared.is_empty() {
        let note =
            Finding::new(Code::SingleEncoding, "the producer declared no world digest of its own to compare");
        return LayerResult::not_established(Layer::Agreement, Some(note));
    }
    let differs = |authority: &Json| {
        let detail =
            format!("the authority {} vouches for another world", authority.at("authority_id").preview());
        wrong_digest(Code::AuthorityMismatch, detail, world, authority.at("world_digest"))
    };
    let findings: Vec<_> = declared.iter().filter_map(differs).collect();
    let digests = declared.len() + computed.encodings.len();
    let detail = findings.is_empty().then(|| format!("{digests} digests are equal"));
    LayerResult::checked(Layer::Agreement, detail, findings)
}
