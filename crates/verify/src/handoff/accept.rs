//! The gate for handoffs.

use sameworld_core::collections::Gather;
use sameworld_core::event::{Body, Reading, Refusal};
use sameworld_core::gate::{Kind, verdict_without_proposal};
use sameworld_core::ledger::Ledger;
use sameworld_core::names::{AgentId, Key};
use sameworld_core::policy::{Constraints, Mode};
use sameworld_core::state::facts::Facts;
use sameworld_core::state::handoffs::{Acceptance, Held, Step};
use sameworld_core::state::views::Viewer;
use sameworld_core::text::list;
use sameworld_core::verdict::{Code, Decision, Finding, Judgement, Layer, Verdict};
use sameworld_core::{Error, ErrorCode, Result, limits};
use sameworld_engine::probes::record_answers;
use sameworld_engine::{World, require_person};
use sameworld_handoff::verify::{self, Outside, VerificationReport};
use sameworld_handoff::{Expectation, Handoff, Json};
use sameworld_sandbox::process::secrets;
use sameworld_store::Durability;
use serde::Serialize;

use super::continuity::{Continuity, descends};
use super::look::Examination;
use super::{HandoffRoot, decode, examine};

#[derive(Debug, Serialize)]
pub struct Admission {
    #[serde(flatten)]
    pub verdict: Verdict,
    /// What entered the agent's view.
    pub view: Vec<Key>,
    /// All that bind the agent once it has accepted.
    pub constraints: Constraints,
    pub verification: VerificationReport,
}

sameworld_core::read_flattened!(Admission {
    verdict, view: Vec<Key>, constraints: Constraints, verification: VerificationReport
});

impl Admission {
    /// Why it was refused, a sentence each. Empty if it was accepted.
    pub fn failures(&self) -> Vec<String> {
        if self.verdict.is_accepted() { Vec::new() } else { sentences(&self.verdict) }
    }
}

fn sentences(verdict: &Verdict) -> Vec<String> {
    verdict.findings().map(|it| format!("{}: {}; {}", it.code, it.message, it.fix)).collect()
}

/// A handoff that has been looked at, on its way through the gate.
struct Candidate<'a> {
    handoff: Handoff<'a>,
    descends: bool,
    found: Examination,
    report: VerificationReport,
}

/// What would stop anybody from accepting this handoff in `root`, a sentence each. Nothing is recorded.
pub fn verify_handoff(
    world: &mut World,
    file: &str,
    bytes: &[u8],
    root: &HandoffRoot,
    producer: &AgentId,
) -> Result<Vec<String>> {
    let mut judge = || {
        let text = decode(file, bytes)?;
        let document = Json::parse(file, &text)?;
        let layers = match candidate(world, file, &document, root, producer)? {
            Ok(candidate) => world.inspect(|ledger, _| candidate.layers(ledger, producer, false))?.0,
            Err(report) => vec![evidence(&report, Vec::new(), Vec::new())],
        };
        Ok(sentences(&verdict_without_proposal(Kind::Handoff, layers, Mode::Enforce, 0)))
    };
    judge().or_else(|error: Error| match error.code {
        ErrorCode::BadInput => Ok(vec![error.to_string()]),
        _ => Err(error),
    })
}

/// Verifies a handoff afresh, compares it with its predecessor, and gives `viewer` its view.
pub fn accept_handoff(
    world: &mut World,
    file: &str,
    bytes: &[u8],
    root: &HandoffRoot,
    viewer: &Viewer,
) -> Result<Admission> {
    admit(world, file, &decode(file, bytes)?, root, viewer, None)
}

/// With `approver`, it may depart from its predecessor.
pub fn admit(
    world: &mut World,
    file: &str,
    text: &str,
    root: &HandoffRoot,
    viewer: &Viewer,
    approver: Option<&AgentId>,
) -> Result<Admission> {
    approver.iter().try_for_each(|person| require_person(person, "handoff accept --approve-for"))?;
    let (agent, document) = (&viewer.agent, Json::parse(file, text)?);
    let candidate = candidate(world, file, &document, root, agent)?;
    world.change(Durability::Synced, |ledger| {
        let seq = ledger.next_seq();
        let candidate = match candidate {
            Ok(candidate) => candidate,
            // Not even observe mode can take in what cannot be read.
            Err(report) => {
                let layers = vec![evidence(&report, Vec::new(), Vec::new())];
                let verdict = verdict_without_proposal(Kind::Handoff, layers, Mode::Enforce, seq);
                return refuse(ledger, viewer, verdict, *report);
            }
        };
        let (mut layers, constraints) = candidate.layers(ledger, agent, approver.is_some())?;
        layers.insert(0, addressee(&candidate.handoff, agent));
        let verdict =
            verdict_without_proposal(Kind::Handoff, layers, ledger.state().policy()?.gate.mode, seq);
        if !verdict.is_accepted() {
            return refuse(ledger, viewer, verdict, candidate.report);
        }
        let Candidate { handoff, found, report, .. } = candidate;
        let held =
            Held { task: handoff.task.to_owned(), checkpoint: handoff.checkpoint.to_owned(), constraints };
        let acceptance = Acceptance {
            holder: agent.clone(),
            producer: handoff.producer().parse().ok(),
            held,
            document: secrets().mask(&document.canonical()),
            verdict: verdict.clone(),
        };
        ledger.record(approver.unwrap_or(agent), Body::Handoff(Box::new(Step::Accepted(acceptance))))?;
        let view = give_view(ledger, viewer, found)?;
        Ok(Admission { verdict, view, constraints: ledger.state().constraints(agent)?, verification: report })
    })
}

fn candidate<'a>(
    world: &mut World,
    file: &str,
    document: &'a Json<'a>,
    root: &'a HandoffRoot,
    agent: &AgentId,
) -> Result<std::result::Result<Candidate<'a>, Box<VerificationReport>>> {
    if document.canonical().len() > limits::DOCUMENT_BYTES {
        let hint =
            format!("move large values into artifacts: it may have {} MiB", limits::DOCUMENT_BYTES >> 20);
        return Err(Error::input(format!("{file} is too large to be kept in the log")).hint(hint));
    }
    let handoff = match verify::well_formed(file, document) {
        Ok(handoff) => handoff,
        Err(report) => return Ok(Err(report)),
    };
    let found = examine(world, &handoff, root, agent)?;
    let report = verify::verify(file, &handoff, &Expectation::default(), Outside::Look(&found.look));
    let descends = descends(world, &handoff, root)?;
    Ok(Ok(Candidate { handoff, descends, found, report }))
}

impl Candidate<'_> {
    fn layers(
        &self,
        ledger: &Ledger,
        agent: &AgentId,
        is_approved: bool,
    ) -> Result<(Vec<Judgement>, Constraints)> {
        let Self { handoff, descends, found, report } = self;
        let (state, has_true_root) = (ledger.state(), found.has_true_root);
        let (layers, constraints) =
            Continuity { state, handoff, has_true_root, descends: *descends, is_approved }.judge()?;
        // The look came before this transaction, and the view must hold nothing newer than what it saw.
        let (facts, mut moved) = (Facts::seen_by(state, agent)?, Vec::new());
        for (key, seen) in found.seen.iter().filter(|(key, _)| !key.is_outside()) {
            if facts.get(key)?.content() != seen.as_ref() {
                let message = format!("{key} changed while the handoff was checked");
                moved.push(Finding::new(Code::HandoffFalse, format!("fact:{key}"), message, "try again"));
            }
        }
        let unwatched = found.unwatched.iter().map(|path| {
            let message =
                format!("the name of {path} cannot enter a view, so a later change to it is not seen");
            let fix = "read it again before you use it";
            Finding::new(Code::NotEstablished, format!("file:{path}"), message, fix)
        });
        Ok((layers.into_iter().chain([evidence(report, moved, unwatched.collect())]).collect(), constraints))
    }
}

fn addressee(handoff: &Handoff, agent: &AgentId) -> Judgement {
    let Some(consumer) = handoff.consumer() else { return Judgement::not_established(Layer::Scope) };
    let is_own =
        agent.as_str().strip_prefix(consumer).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'));
    let finding = (!is_own).then(|| {
        let (message, fix) =
            (format!("it is for {consumer}, not for {agent}"), format!("leave it to {consumer}"));
        Finding::new(Code::ScopeViolation, format!("handoff:{}", handoff.checkpoint), message, fix)
    });
    Judgement::checked(Layer::Scope, Vec::from_iter(finding), Decision::Reject)
}

/// The eight layers of a report as the gate's one.
fn evidence(report: &VerificationReport, mut findings: Vec<Finding>, mut notes: Vec<Finding>) -> Judgement {
    let subject = format!("file:{}", report.source);
    for found in &report.findings {
        match found.code {
            verify::Code::ReceiptRejected => findings.extend(found.listed().map(|line| {
                let fix = "check out what it describes, or have its producer draft it again from these files";
                Finding::new(Code::HandoffFalse, &subject, line.to_owned(), fix)
            })),
            verify::Code::NotEstablished => {
                let fix = "ask a person to declare probes for what matters";
                notes.push(Finding::new(Code::NotEstablished, &subject, list(found.listed(), 10), fix));
            }
            code if found.severity == verify::Severity::Fail => {
                let fix = "have its producer mend it, then: sameworld handoff seal --in-place FILE";
                let message = format!("{} ({code})", found.detail);
                findings.push(Finding::new(Code::HandoffInvalid, &subject, message, fix));
            }
            _ => {}
        }
    }
    Judgement::checked(Layer::Evidence, findings, Decision::Repair).with_notes(notes)
}

fn refuse(
    ledger: &mut Ledger,
    viewer: &Viewer,
    verdict: Verdict,
    verification: VerificationReport,
) -> Result<Admission> {
    let refusal =
        Refusal { view: viewer.view.clone(), writes: Vec::new(), streak: None, verdict: verdict.clone() };
    ledger.record(&viewer.agent, Body::Refusal(Box::new(refusal)))?;
    Ok(Admission { verdict, view: Vec::new(), constraints: Constraints::new(), verification })
}

fn give_view(ledger: &mut Ledger, viewer: &Viewer, found: Examination) -> Result<Vec<Key>> {
    let mut seen = found.seen;
    let keys: Vec<Key> = seen.keys().cloned().collect();
    seen.retain(|key, _| key.is_outside());
    record_answers(ledger, &viewer.agent, &seen)?;
    let facts = Facts::seen_by(ledger.state(), &viewer.agent)?;
    let facts = keys.iter().map(|key| Result::Ok((key.clone(), facts.get(key)?.version))).try_gather()?;
    if !keys.is_empty() {
        let reading = Reading { view: viewer.view.clone(), facts, ..Reading::default() };
        ledger.record(&viewer.agent, Body::Read(reading))?;
    }
    Ok(keys)
}
