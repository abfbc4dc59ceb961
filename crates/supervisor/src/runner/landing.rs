//! Gives a node's work to the landing pipeline, and runs its checks on a thread.

use std::collections::BTreeSet;

use sameworld_core::files::FileChange;
use sameworld_core::names::AgentId;
use sameworld_core::policy::Mode;
use sameworld_core::proposal::Landing;
use sameworld_core::text::list;
use sameworld_core::verdict::{Decision, Verdict};
use sameworld_core::{Error, Result};
use sameworld_engine::{PrecomputedLayers, World};
use sameworld_git::Snapshot;
use sameworld_sandbox::process::{Ending, cancel_token};
use sameworld_verify::checks::{Checked, Checker, Reuse};
use sameworld_verify::landing::{Candidate, Landed, RunBranch, attempt};

use super::{Message, Progress, Runner, progress};
use crate::machine::{Failure, Judged, Lander, Observation, mark_of};
use crate::origins::TRAILER;
use crate::plan::NodeId;

/// A landing that the machine has asked for, and of whose verdict it has not heard.
pub struct OpenLanding {
    lander: Lander,
    candidate: Candidate,
    is_new_output: bool,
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
        let plan = self.journal.machine.plan();
        let spec = lander.node().map(|node| &plan.nodes[node]);
        let agent = spec.map_or_else(AgentId::supervisor, |spec| spec.name.clone());
        let message = self.commit_message(lander, &agent, &changes);
        let repository = &self.stage.source.repository;
        let mut snapshot = repository.commit_changes(&self.head, &changes, &agent, &message)?;
        if let Some(other) = self.journal.machine.merging() {
            let parents = [&self.head.commit, &other.commit];
            snapshot.commit = repository.commit(&snapshot.tree, &parents, &agent, &message)?;
        }
        let is_derived = spec.is_some_and(|spec| spec.derived);
        let Snapshot { commit, tree } = snapshot;
        let mut landing = Landing { commit, tree, changes, ..Landing::default() };
        let mut precomputed = PrecomputedLayers::default();
        if let Lander::Fresh(node) = lander {
            attempt::judge_contracts(
                &self.contract_cache,
                &plan.policy.policy,
                self.written_by(node),
                &mut landing,
                &mut precomputed,
            )?;
        }
        let candidate = Candidate { agent, landing, precomputed, is_derived };
        let open = OpenLanding { lander, candidate, is_new_output };
        let has_checks =
            !plan.policy.policy.checks.is_empty() || spec.is_some_and(|spec| spec.accept.is_some());
        match lander.node().filter(|_| has_checks) {
            Some(node) => self.start_checks(node, open, needed),
            None => self.conclude(open),
        }
    }

    fn start_checks(&mut self, node: NodeId, open: OpenLanding, needed: &BTreeSet<AgentId>) -> Result<()> {
        let candidate = &open.candidate;
        if let Some(refusal) =
            self.world.screen_landing(&candidate.agent, &candidate.proposal(), &candidate.precomputed)?
        {
            self.observe_verdict(&refusal);
            return Ok(());
        }
        (self.tell)(Progress::Checking { node: candidate.agent.clone() });
        let snapshot = attempt::tree_to_check(&self.stage.source.repository, candidate, needed)?;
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
        self.landing = Some(open);
        let base = self.base();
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
            checker.judge(&[], &snapshot, Some(&base), spec.accept.as_ref().map(|_| &job))
        };
        self.threads.spawn(move || sender.send(Message::Checked(node, check())).is_ok());
        Ok(())
    }

    pub(super) fn check_ended(&mut self, node: NodeId, checked: Option<Checked>) -> Result<()> {
        let Some((mut open, Checked { evidence, concerns, .. })) = self.landing.take().zip(checked) else {
            let how = Ending::Stopped.to_string();
            self.observe(Observation::Failed { node, failure: Failure::Crash, how, output: String::new() });
            return Ok(());
        };
        let Candidate { agent, landing, precomputed, .. } = &mut open.candidate;
        let failed = evidence.result.findings.first();
        let output = failed.and_then(|finding| finding.detail.clone()).unwrap_or_default();
        (self.tell)(Progress::Checked { node: agent.clone(), passed: failed.is_none(), output });
        precomputed.evidence = evidence;
        let (policy, source) = (&self.journal.machine.plan().policy.policy, &self.stage.source);
        let concerns =
            [attempt::protected_since(&self.base(), &source.repository, policy, agent, landing)?, concerns]
                .concat();
        self.review(agent, &landing.tree, concerns, precomputed)?;
        let has_request =
            !precomputed.protected.is_empty() || precomputed.evidence.decision == Decision::Review;
        let kept = has_request.then(|| self.saved_ref(node, self.attempt_number(node)));
        self.remarks.entry(node).or_default().unapproved =
            kept.filter(|_| self.journal.machine.plan().policy.policy.gate.mode == Mode::Enforce);
        self.conclude(open)
    }

    fn conclude(&mut self, OpenLanding { lander, mut candidate, is_new_output }: OpenLanding) -> Result<()> {
        let facts = self.world.attempt_facts(&candidate.agent)?.changed.into_iter().collect();
        let verdict = match self.on_branch(|branch, world| candidate.land(world, branch))? {
            Landed::Yes(verdict) => verdict,
            Landed::Refused(verdict) => {
                self.observe_verdict(&verdict);
                return Ok(());
            }
            Landed::Overtaken => return Err(Error::system("move the run's branch", "somebody else has")),
        };
        let (snapshot, Candidate { agent, landing, .. }) = (Snapshot::of(&candidate.landing), candidate);
        if snapshot != self.head {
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
            is_merge: self.journal.machine.merging().is_some(),
        }));
        Ok(())
    }

    /// Lets `work` move the run's branch, and tells of the worktrees that this leaves behind.
    pub(super) fn on_branch<T>(
        &mut self,
        work: impl FnOnce(&mut RunBranch, &mut World) -> Result<T>,
    ) -> Result<T> {
        let (repository, name) = (&self.stage.source.repository, self.journal.setup.branch());
        let mut branch = RunBranch { repository, name, head: &self.head.commit, detached: Vec::new() };
        let outcome = work(&mut branch, self.world);
        for worktree in branch.detached {
            (self.tell)(Progress::Detached { branch: branch.name.clone(), worktree });
        }
        outcome
    }

    /// It goes before any other observation, since the head may have moved.
    fn observe_verdict(&mut self, verdict: &Verdict) {
        let findings = verdict.findings().cloned().collect();
        let judged = Judged { decision: verdict.verdict, findings, head: super::head(&self.head) };
        self.observations.push_front((Observation::Judged(judged), 0));
    }

    fn commit_message(&self, lander: Lander, agent: &AgentId, changes: &[FileChange]) -> String {
        let machine = &self.journal.machine;
        let subject = match lander {
            Lander::Fresh(node) => format!("Land {agent}, attempt {}", self.attempt_number(node)),
            Lander::Restored(_) => format!("Restore the output of {agent}, whose inputs are unchanged"),
            Lander::Supervisor => match machine.merging() {
                Some(other) => format!("Merge {} into the run", other.commit),
                None => "Withdraw outputs that no longer hold".to_owned(),
            },
        };
        let run = format!("{TRAILER}{} {}", self.stage.world, mark_of(&self.head.commit, changes));
        let is_other = |by: &&AgentId| *by != agent && machine.id_of(by.as_str()).is_some();
        let others: BTreeSet<&AgentId> = changes.iter().map(|change| &change.by).filter(is_other).collect();
        if others.is_empty() {
            return format!("{subject}\n\n{run}");
        }
        // So that `audit` does not take it for an accident.
        let withdrawn = self
            .landers
            .iter()
            .filter(|(_, node)| others.contains(&self.journal.machine.plan().nodes[**node].name));
        let trailers = String::from_iter(withdrawn.map(|(commit, _)| format!("\nReverts: {commit}")));
        format!("{subject}\n\nWithdraws the output of {}.\n{trailers}\n{run}", list(&others, 20))
    }
}
