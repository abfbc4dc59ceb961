//! Handoffs, held against the files and probes where the service runs.

use std::collections::BTreeMap;

use sameworld_core::collections::Gather;
use sameworld_core::ids::TreeId;
use sameworld_core::names::{AgentId, Label};
use sameworld_core::policy::Constraints;
use sameworld_core::state::views::Viewer;
use sameworld_core::{Error, Result};
use sameworld_handoff::verify::{self, Outside, VerificationReport};
use sameworld_handoff::{Expectation, Json};
use sameworld_verify::evidence::CheckedSource;
use sameworld_verify::handoff::{self, Admission, DraftRequest, HandoffRoot, Issued};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::value::to_raw_value;

use crate::operation::{AnyObject, operations};
use crate::{Document, Operation, Session};

const NAME: &str = "handoff";

operations! {
    /// Check a handoff in eight layers.
    Verify("handoff/verify", Work) -> VerificationReport as AnyObject {
        /// The handoff.
        handoff: Document,
        /// What to call it in the answer.
        file: Option<String>,
        /// What it must hold.
        expect: Option<Document>,
        /// Look at the files and probes now, and ignore the receipt in it.
        look: bool,
        /// The tree of your own files. It is an error if the server's differ.
        tree: Option<TreeId>,
    }
    /// Look at the files and probes, and record a receipt that accepts or rejects a handoff.
    Attest("handoff/receipt", Work) -> Issued as AnyObject {
        /// The handoff.
        handoff: Document,
        /// The tree of your own files. It is an error if the server's differ.
        tree: Option<TreeId>,
    }
    /// Give a sealed handoff with all that the log and the probes know.
    Draft("handoff/draft", Work) -> Drafted {
        /// By default that of the handoff which the agent accepted last, else the agent's name.
        task: Option<String>,
        /// By default, made from the contents.
        checkpoint: Option<String>,
        /// The only agent that may accept it.
        consumer: Option<String>,
        /// What was decided, by id. An id that is in use replaces that decision or open question.
        decisions: BTreeMap<Label, String>,
        /// What the next agent should read first.
        summary: Option<String>,
        /// More files, by their paths from the top of the checkout.
        artifacts: Vec<String>,
        /// The tree of your own files. It is an error if the server's differ.
        tree: Option<TreeId>,
        /// A private view, instead of the agent's standing one.
        view: Option<Label>,
    }
    /// Take over from a handoff, if it is true, new and loses nothing.
    Accept("handoff/accept", Work) -> Admission as AnyObject {
        /// The handoff.
        handoff: Document,
        /// What to call it in the answer.
        file: Option<String>,
        /// The tree of your own files. It is an error if the server's differ.
        tree: Option<TreeId>,
        /// As a person: accept it for this agent, although it departs from its predecessor.
        approve_for: Option<AgentId>,
        /// A private view, instead of the agent's standing one.
        view: Option<Label>,
    }
    /// Show the constraints that bind the agent.
    Recite("handoff/constraints", Look) -> Binding as AnyObject {}
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Drafted {
    pub handoff: Document,
    /// What had to be left out.
    pub warnings: Vec<String>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Binding {
    pub constraints: Constraints,
}

fn handoff_root(session: &mut Session, tree: Option<&TreeId>) -> Result<HandoffRoot> {
    let folder = session.folder()?;
    if tree.is_some() {
        let policy = session.world.policy_in_force()?;
        CheckedSource::around(folder, session.site, &policy)?.snapshot_like(&policy, tree)?;
    }
    HandoffRoot::around(folder)
}

impl Operation for Verify {
    fn run(self, session: &mut Session) -> Result<VerificationReport> {
        let name = self.file.as_deref().unwrap_or(NAME);
        let given = Json::parse(name, self.handoff.0.get())?;
        let wishes = self.expect.as_ref().map(|expect| Json::parse("expect", expect.0.get())).transpose()?;
        let expected = wishes.as_ref().map(Expectation::read).transpose()?.unwrap_or_default();
        let handoff = match verify::well_formed(name, &given) {
            Ok(handoff) => handoff,
            Err(report) => return Ok(*report),
        };
        let look = || {
            let root = handoff_root(session, self.tree.as_ref())?;
            handoff::look_at(session.world, &handoff, &root, session.agent())
        };
        let look = self.look.then(look).transpose()?;
        let outside = match (&look, handoff.receipt()) {
            (Some(look), _) => Outside::Look(look),
            (None, Some(receipt)) => handoff::standing_of(session.world, receipt)?,
            (None, None) => Outside::Receipt { event: None },
        };
        Ok(verify::verify(name, &handoff, &expected, outside))
    }
}

impl Operation for Attest {
    fn run(self, session: &mut Session) -> Result<Issued> {
        let given = Json::parse(NAME, self.handoff.0.get())?;
        let handoff = verify::well_formed(NAME, &given).map_err(|report| report.as_error())?;
        let root = handoff_root(session, self.tree.as_ref())?;
        handoff::issue_receipt(session.world, &handoff, &root, session.agent())
    }
}

impl Operation for Draft {
    fn run(self, session: &mut Session) -> Result<Drafted> {
        if let Some((id, _)) = self.decisions.iter().find(|(_, choice)| choice.trim().is_empty()) {
            return Err(Error::input(format!("the decision {id} has no text")));
        }
        let draft_request = DraftRequest {
            task: self.task.as_deref(),
            checkpoint: self.checkpoint.as_deref(),
            consumer: self.consumer.as_deref(),
            summary: self.summary.as_deref(),
            decisions: self.decisions.into_iter().map(|(id, choice)| (id.to_string(), choice)).gather(),
            artifacts: &self.artifacts,
        };
        let root = handoff_root(session, self.tree.as_ref())?;
        let drafted =
            handoff::draft_handoff(session.world, &session.viewer(self.view), &root, &draft_request)?;
        let text =
            to_raw_value(&drafted.document).map_err(|cause| Error::system("encode the answer", cause))?;
        Ok(Drafted { handoff: Document(text), warnings: drafted.warnings })
    }
}

impl Operation for Accept {
    fn run(self, session: &mut Session) -> Result<Admission> {
        let approver = self.approve_for.is_some().then(|| session.agent());
        let viewer = Viewer { agent: self.approve_for.unwrap_or(session.agent().clone()), view: self.view };
        let (name, root) = (self.file.as_deref().unwrap_or(NAME), handoff_root(session, self.tree.as_ref())?);
        let admission = handoff::admit(session.world, name, self.handoff.0.get(), &root, &viewer, approver)?;
        session.note(&admission.verdict);
        Ok(admission)
    }
}

impl Operation for Recite {
    fn run(self, session: &mut Session) -> Result<Binding> {
        Ok(Binding { constraints: handoff::constraints(session.world, session.agent())? })
    }
}
