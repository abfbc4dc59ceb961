//! Takes a landing through the gate: screen it, run its check, commit it, move the branch.

use std::collections::BTreeSet;

use sameworld_core::Result;
use sameworld_core::files::FileChange;
use sameworld_core::names::AgentId;
use sameworld_core::policy::Mode;
use sameworld_core::proposal::{Intent, Landing, Proposal};
use sameworld_core::text::list;
use sameworld_core::verdict::{Decision, Verdict};
use sameworld_engine::PrecomputedLayers;
use sameworld_git::Snapshot;
use sameworld_sandbox::process::{Ending, cancel_token};
use sameworld_verify::checks::{Checked, Checker, Reuse};
use sameworld_verify::landing::attempt;

use super::{Message, Progress, Runner, progress};
use crate::machine::{Failure, Judged, Lander, Observation};
use crate::plan::NodeId;

/// The head as it would be after a landing.
pub struct Candidate {
    lander: Lander,
    agent: AgentId,
    snapshot: Snapshot,
    landing: Landing,
    precomputed: PrecomputedLayers,
    is_new_output: bool,
    is_derived: bool,
}

impl Candidate {
    fn proposal(&self) -> Proposal {
        Proposal { derived: self.is_derived, ..Proposal::with_intent(Intent::Land(self.landing.clone())) }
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
        let plan = self.plan();
        let spec = lander.node().map(|node| &plan.nodes[node]);
        let agent = spec.map_or_else(AgentId::supervisor, |spec| spec.name.clone());
        let message = self.commit_message(lander, &agent, &changes);
        let snapshot = self.stage.source.repository.commit_changes(&self.head, &changes, &agent, &message)?;
        let is_derived = spec.is_some_and(|spec| spec.derived);
        let Snapshot { commit, tree } = snapshot.clone();
        let mut landing = Landing { commit, tree, changes, ..Landing::default() };
        let mut precomputed = PrecomputedLayers::default();
        if let Lander::Fresh(node) = lander {
            attempt::judge_contracts(
                &self.contract_cache,
                self.written_by(node),
                &mut landing,
                &mut precomputed,
            )?;
        }
        let candidate =
            Candidate { lander, agent, snapshot, landing, precomputed, is_new_output, is_derived };
        match lander.node().filter(|_| {
            !self.journal.machine.plan().policy.policy.checks.is_empty()
                || spec.is_some_and(|spec| spec.accept.is_some())
        }) {
            Some(node) => self.start_checks(node, candidate, needed),
            None => self.conclude(candidate),
        }
    }

    fn start_checks(&mut self, node: NodeId, candidate: Candidate, needed: &BTreeSet<AgentId>) -> Result<()> {
        if let Some(refusal) =
            self.world.screen_landing(&candidate.agent, &candidate.proposal(), &candidate.precomputed)?
        {
            self.observe_verdict(&refusal);
            return Ok(());
        }
        (self.tell)(Progress::Checking { node: candidate.agent.clone() });
        // Tests that a node was given through `after` must judge it, even as it makes them stale.
        let withdrawn = candidate.landing.changes.iter().filter(|change| needed.contains(&change.by));
        let kept: Vec<_> = withdrawn.map(FileChange::reversed).collect();
        let snapshot = self.stage.source.repository.commit_changes(
            &candidate.snapshot,
            &kept,
            &candidate.agent,
            "Check",
        )?;

        let spec = self.plan().nodes[node].clone();
        let job = self.job(node, spec.accept.as_ref().unwrap_or(&spec.run), "accept", &snapshot);
        let (stage, sender, (handle, cancel_token)) = (self.stage, self.sender, cancel_token());
        let policy = attempt::policy_for(
            &self.journal.machine.plan().policy.policy,
            &spec.name,
            spec.is_arbiter,
            spec.reporting.report.as_deref(),
            &candidate.landing.changes,
        );
        self.working.insert(node, Some(handle));
        self.candidate = Some(candidate);
        let check = move || {
            let mut checker = Checker {
                world: &mut stage.site.open(stage.world.clone())?,
                command_runner: &stage.command_runner,
                agent: &spec.name,
                policy: &policy,
                environment: job.environment.clone(),
                log: job.log.clone(),
                reuse: Reuse::Passes,
                is_dry_run: false,
                cancel_token: &cancel_token,
            };
            checker.judge(&[], &snapshot, Some(&stage.source.start), spec.accept.as_ref().map(|_| &job))
        };
        self.threads.spawn(move || sender.send(Message::Checked(node, check())).is_ok());
        Ok(())
    }

    pub(super) fn check_ended(&mut self, node: NodeId, checked: Option<Checked>) -> Result<()> {
        let Some((mut candidate, Checked { evidence, concerns, .. })) = self.candidate.take().zip(checked)
        else {
            let how = Ending::Stopped.to_string();
            self.observe(Observation::Failed { node, failure: Failure::Crash, how, output: String::new() });
            return Ok(());
        };
        let failed = evidence.result.findings.first();
        let output = failed.and_then(|finding| finding.detail.clone()).unwrap_or_default();
        (self.tell)(Progress::Checked { node: candidate.agent.clone(), passed: failed.is_none(), output });
        candidate.precomputed.evidence = evidence;
        let Candidate { agent, landing, precomputed, .. } = &mut candidate;
        let (policy, source) = (&self.journal.machine.plan().policy.policy, &self.stage.source);
        let concerns =
            [attempt::protected_since(&source.start, &source.repository, policy, agent, landing)?, concerns]
                .concat();
        self.review(agent, &landing.tree, concerns, precomputed)?;
        let has_request =
            !precomputed.protected.is_empty() || precomputed.evidence.decision == Decision::Review;
        let kept = has_request.then(|| self.saved_ref(node, self.attempt_number(node)));
        self.remarks.entry(node).or_default().unapproved =
            kept.filter(|_| self.journal.machine.plan().policy.policy.gate.mode == Mode::Enforce);
        self.conclude(candidate)
    }

    fn conclude(&mut self, candidate: Candidate) -> Result<()> {
        let facts = self.world.attempt_facts(&candidate.agent)?.changed.into_iter().collect();
        if candidate.snapshot != self.head {
            // The log must never name a commit that a power cut could take away.
            self.stage.source.repository.sync_commit(&candidate.snapshot.commit)?;
        }
        let verdict = self.world.land(&candidate.agent, &candidate.proposal(), &candidate.precomputed)?;
        if !verdict.is_accepted() {
            self.observe_verdict(&verdict);
            return Ok(());
        }
        let Candidate { lander, agent, snapshot, landing, is_new_output, .. } = candidate;
        if snapshot != self.head {
            self.move_branch(&snapshot.commit)?;
            self.landers.extend(lander.node().map(|node| (snapshot.commit.clone(), node)));
        }
        self.head = snapshot;
        self.observe_verdict(&verdict);
        if let Lander::Fresh(node) = lander
            && let Some(attempt) = self.attempts.get_mut(&node)
        {
            attempt.files.clear();
            self.landed_uses.insert(node, std::mem::take(&mut attempt.writing.sites));
            self.keep_report(node)?;
        }
        let (tree, is_restored) = (self.head.tree.clone(), matches!(lander, Lander::Restored(_)));
        (self.tell)(Progress::Landed(progress::Landing {
            node: agent,
            tree,
            files: landing.changes,
            facts,
            is_new_output,
            is_restored,
        }));
        Ok(())
    }

    pub(super) fn move_branch(&mut self, commit: &str) -> Result<()> {
        let (repository, branch) = (&self.stage.source.repository, self.journal.setup.branch());
        let reference = format!("refs/heads/{branch}");
        for worktree in repository.detach_from(&reference)? {
            (self.tell)(Progress::Detached { branch: branch.clone(), worktree });
        }
        repository.move_ref(&reference, commit, Some(&self.head.commit))
    }

    /// It goes before any other observation, since the head may have moved.
    fn observe_verdict(&mut self, verdict: &Verdict) {
        let findings = verdict.findings().cloned().collect();
        let judged = Judged { decision: verdict.verdict, findings, head: super::head(&self.head) };
        self.observations.push_front((Observation::Judged(judged), 0));
    }

    fn commit_message(&self, lander: Lander, agent: &AgentId, changes: &[FileChange]) -> String {
        let subject = match lander {
            Lander::Fresh(node) => format!("Land {agent}, attempt {}", self.attempt_number(node)),
            Lander::Restored(_) => format!("Restore the output of {agent}, whose inputs are unchanged"),
            Lander::Supervisor => "Withdraw outputs that no longer hold".to_owned(),
        };
        let others: BTreeSet<&AgentId> =
            changes.iter().map(|change| &change.by).filter(|by| *by != agent).collect();
        match others.is_empty() {
            true => subject,
            false => format!("{subject}\n\nWithdraws the output of {}.", list(others, 20)),
        }
    }
}
