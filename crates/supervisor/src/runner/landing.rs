//! Takes a landing through the gate: screen it, run its check, commit it, move the branch.

use std::collections::BTreeSet;

use sameworld_core::Result;
use sameworld_core::files::FileChange;
use sameworld_core::names::AgentId;
use sameworld_core::proposal::{Intent, Landing, Proposal};
use sameworld_core::text::list;
use sameworld_core::verdict::{Code, Decision, Finding, Judgement, Layer, Verdict};
use sameworld_repo::Snapshot;
use sameworld_repo::process::{Ending, Finished, leash};

use super::nodes::failure;
use super::{Message, Progress, Runner, progress};
use crate::machine::{Lander, Observation};
use crate::plan::NodeId;

/// The head as it would be after a landing.
pub struct Candidate {
    lander: Lander,
    agent: AgentId,
    snapshot: Snapshot,
    changes: Vec<FileChange>,
    is_new_output: bool,
    is_derived: bool,
}

impl Candidate {
    fn proposal(&self) -> Proposal {
        let Snapshot { commit, tree } = self.snapshot.clone();
        let landing = Landing { commit, tree, changes: self.changes.clone() };
        Proposal { derived: self.is_derived, ..Proposal::with_intent(Intent::Land(landing)) }
    }
}

impl Runner<'_, '_> {
    pub(super) fn land(
        &mut self,
        lander: Lander,
        changes: Vec<FileChange>,
        is_new_output: bool,
        needed: &BTreeSet<AgentId>,
    ) -> Result<()> {
        if let Lander::Restored(node) = lander {
            self.open_attempt(node, self.attempt_number(node), BTreeSet::new())?;
        }
        let spec = lander.node().map(|node| &self.plan.nodes[node]);
        let agent = spec.map_or_else(AgentId::supervisor, |spec| spec.name.clone());
        let message = self.commit_message(lander, &agent, &changes);
        let snapshot = self.stage.source.repository.commit_changes(&self.head, &changes, &agent, &message)?;
        let is_derived = spec.is_some_and(|spec| spec.derived);
        let candidate = Candidate { lander, agent, snapshot, changes, is_new_output, is_derived };

        let Some((node, accept)) = lander.node().zip(spec.and_then(|spec| spec.accept.as_ref())) else {
            return self.conclude(candidate, Judgement::not_established(Layer::Evidence));
        };
        if let Some(refusal) = self.world.screen_landing(&candidate.agent, &candidate.proposal())? {
            self.observe_verdict(&refusal);
            return Ok(());
        }
        (self.tell)(Progress::Checking { node: candidate.agent.clone() });
        let (workshop, sender) = (&self.stage.workshop, self.sender);
        // Tests that a node was given through `after` must judge it, even as it makes them stale.
        let kept: Vec<_> = candidate
            .changes
            .iter()
            .filter(|change| needed.contains(&change.by))
            .map(FileChange::reversed)
            .collect();
        let snapshot = self.stage.source.repository.commit_changes(
            &candidate.snapshot,
            &kept,
            &candidate.agent,
            "Check",
        )?;
        let job = self.job(node, accept, "accept", &snapshot);
        let (handle, leash) = leash();
        self.working.insert(node, Some(handle));
        self.candidate = Some(candidate);
        self.threads.spawn(move || {
            let finished = workshop.run(&snapshot, &job, leash).map(|(finished, _checkout)| finished);
            sender.send(Message::Checked(node, finished)).is_ok()
        });
        Ok(())
    }

    pub(super) fn check_ended(&mut self, node: NodeId, finished: Finished) -> Result<()> {
        let Some(candidate) = self.candidate.take().filter(|_| finished.ending != Ending::Stopped) else {
            self.observations.push_back(failure(node, finished));
            return Ok(());
        };
        let passed = finished.succeeded();
        (self.tell)(Progress::Checked {
            node: candidate.agent.clone(),
            passed,
            output: finished.tail.clone(),
        });
        let failed = (!passed).then(|| {
            let message = format!("its `accept` {} on the tree as it would land", finished.ending);
            let finding = Finding::new(
                Code::CheckFailed,
                "check:accept",
                message,
                "do the work again, so that the check passes",
            );
            Finding { detail: Some(finished.tail).filter(|tail| !tail.is_empty()), ..finding }
        });
        self.conclude(
            candidate,
            Judgement::checked(Layer::Evidence, failed.into_iter().collect(), Decision::Repair),
        )
    }

    fn conclude(&mut self, candidate: Candidate, evidence: Judgement) -> Result<()> {
        let facts = self.world.attempt_facts(&candidate.agent)?.changed.into_iter().collect();
        let verdict = self.world.land(&candidate.agent, &candidate.proposal(), evidence)?;
        self.observe_verdict(&verdict);
        if !verdict.is_accepted() {
            return Ok(());
        }
        let Candidate { lander, agent, snapshot, changes, is_new_output, .. } = candidate;
        if snapshot != self.head {
            let branch = format!("refs/heads/{}", self.stage.run.branch);
            self.stage.source.repository.move_ref(&branch, &snapshot.commit, Some(&self.head.commit))?;
        }
        self.head = snapshot;
        if let Some(attempt) = lander.node().and_then(|node| self.attempts.get_mut(&node)) {
            attempt.files.clear();
        }
        let (tree, is_restored) = (self.head.tree.clone(), matches!(lander, Lander::Restored(_)));
        (self.tell)(Progress::Landed(progress::Landing {
            node: agent,
            tree,
            files: changes,
            facts,
            is_new_output,
            is_restored,
        }));
        Ok(())
    }

    /// It goes before any other observation, since the head may have moved.
    fn observe_verdict(&mut self, verdict: &Verdict) {
        let findings = verdict.findings().cloned().collect();
        self.observations.push_front(Observation::Judged { decision: verdict.verdict, findings });
    }

    fn commit_message(&self, lander: Lander, agent: &AgentId, changes: &[FileChange]) -> String {
        let subject = match lander {
            Lander::Fresh(node) => format!("Land {agent}, attempt {}", self.attempt_number(node)),
            Lander::Restored(_) => format!("Restore the output of {agent}, whose inputs are unchanged"),
            Lander::Supervisor => "Withdraw stale outputs".to_owned(),
        };
        let others: BTreeSet<&AgentId> =
            changes.iter().map(|change| &change.by).filter(|by| *by != agent).collect();
        match others.is_empty() {
            true => subject,
            false => format!("{subject}\n\nWithdraws the derived output of {}.", list(others, 20)),
        }
    }
}
