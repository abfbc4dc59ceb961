//! A landing that brings the work of a run: the run must be complete, its derived outputs current, and its checks
//! must pass on the merged tree.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use sameworld_core::Result;
use sameworld_core::collections::Gather;
use sameworld_core::files::{FileChange, RepoPath};
use sameworld_core::names::{AgentId, Name};
use sameworld_core::policy::Policy;
use sameworld_core::state::approvals::ReviewItem;
use sameworld_core::text::{digest, list};
use sameworld_core::verdict::{Code, Finding, Judgement, Layer, Status};
use sameworld_engine::{Site, World};
use sameworld_git::{Repository, Snapshot};
use sameworld_sandbox::process::CancelToken;
use sameworld_sandbox::{CommandRunner, Job};

use super::Step;
use super::examine::Examiner;
use crate::checks::{self, Checker, Concern, Reuse, interrupted, judgement_of, protected_changes};

const NAMED: usize = 3;

/// A line of each commit of a run, before its world and the landing's mark.
pub const TRAILER: &str = sameworld_reverts::RUN_TRAILER;

/// Finds the runs behind a landing. Only the supervisor can read their logs.
pub type FindRuns<'a> = &'a dyn Fn(&Arrival) -> Result<Vec<RunWork>>;

/// A branch, merged into its target.
pub struct Arrival<'a> {
    pub repository: &'a Repository,
    pub site: &'a Site,
    /// The one that records the landing.
    pub world: &'a Name,
    /// Of the lander's working tree.
    pub top: &'a Path,
    pub branch: &'a str,
    pub target: &'a str,
    pub head: &'a Snapshot,
    pub incoming: &'a Snapshot,
    pub merged: &'a Snapshot,
    /// Of the commits that the target lacks.
    pub messages: &'a str,
    /// From the target to the merged tree.
    pub changes: &'a [FileChange],
}

pub struct RunWork {
    pub name: Name,
    pub unfinished: Option<Unfinished>,
    pub stale: Vec<Stale>,
    /// The step that has the run work on the merged tree.
    pub renewal: String,
    /// `None` if its log is not at hand.
    pub checks: Option<RunChecks>,
}

pub struct Unfinished {
    /// Tells the part of the run that lands from any other.
    pub work: String,
    /// Completes a sentence about the run.
    pub why: String,
    pub next: String,
}

/// A derived output that the landing brings, and the files that have changed under it.
pub struct Stale {
    pub node: AgentId,
    pub files: Vec<RepoPath>,
    pub moved: Vec<RepoPath>,
}

/// A plan's checks, with all that the run gave them.
pub struct RunChecks {
    pub world: World,
    pub policy: Policy,
    /// False for reports alone, which its checks do not hold up.
    pub is_bound: bool,
    pub start: Snapshot,
    /// What the run's own changes are told from.
    pub base: Snapshot,
    /// Each with the nodes whose `accept` it is.
    pub accepts: Vec<(Vec<AgentId>, Job)>,
    pub environment: Vec<(&'static str, OsString)>,
    pub log: PathBuf,
    /// It also holds the folders that the commands need.
    pub stage: Box<dyn AsRef<CommandRunner>>,
}

impl RunWork {
    pub fn unknown(name: Name) -> Self {
        Self { name, unfinished: None, stale: Vec::new(), renewal: String::new(), checks: None }
    }
}

/// What the runs behind a landing add to its `evidence` layer.
#[derive(Default)]
pub(super) struct RunFindings {
    findings: Vec<Finding>,
    notes: Vec<Finding>,
    has_verified: bool,
    pub concerns: Vec<Concern>,
    /// For each run that is not complete, its subject and how to complete it.
    next_steps: Vec<(String, String)>,
    /// The step that gives a failed check to the nodes of the last run.
    renewal: Option<String>,
}

impl RunFindings {
    pub fn add_to(&mut self, evidence: &mut Judgement) {
        let own = judgement_of(std::mem::take(&mut self.findings), self.has_verified);
        let has_run_none = evidence.result == Judgement::not_established(Layer::Evidence).result;
        if has_run_none || (!own.result.findings.is_empty() && evidence.result.status != Status::Failed) {
            evidence.result.status = own.result.status;
        }
        evidence.decision = evidence.decision.max(own.decision);
        evidence.result.findings.extend(own.result.findings);
        evidence.result.omitted += own.result.omitted;
        evidence.result.notes.append(&mut self.notes);
        let Some(renewal) = &self.renewal else { return };
        // Any other next step is about the tools or the target, which the run's nodes cannot mend.
        for finding in
            evidence.result.findings.iter_mut().filter(|it| it.fix.starts_with(checks::CHANGE_THE_WORK))
        {
            finding.fix = format!("have its nodes mend that: {renewal}");
        }
    }

    /// A request for approval says to put the change back. A run is finished instead.
    pub fn name_next_steps(&self, evidence: &mut Judgement) {
        for finding in evidence.result.findings.iter_mut().filter(|it| it.code == Code::RunIncomplete) {
            let next = self.next_steps.iter().find(|(subject, _)| *subject == finding.subject);
            if let Some(((_, next), (_, ask))) = next.zip(finding.fix.rsplit_once(", or ")) {
                finding.fix = format!("{next}; or, to take it as it is, {ask}");
            }
        }
    }
}

impl Examiner<'_> {
    /// `checked` is the policy whose checks the landing runs anyway.
    pub(super) fn runs(
        &self,
        world: &mut World,
        arrival: &Arrival,
        checked: &Policy,
        cancel_token: &CancelToken,
        tell: &mut dyn FnMut(Step),
    ) -> Result<RunFindings> {
        let mut found = RunFindings::default();
        for RunWork { name, mut unfinished, stale, renewal, checks } in (self.request.find_runs)(arrival)? {
            let subject = format!("branch:sameworld/{name}");
            if checks.is_none() {
                let why = "has no log in this store, so its end and its checks are not known".to_owned();
                let next = "land with the --store that it ran with".to_owned();
                // Without its branch it ran elsewhere, and its work is here like any other.
                match self.is_branch_of(&name, arrival)? {
                    true => {
                        unfinished = Some(Unfinished { work: arrival.incoming.commit.to_string(), why, next })
                    }
                    false => found.notes.push(Finding::new(
                        Code::NotEstablished,
                        &subject,
                        format!("{name} {why}"),
                        next,
                    )),
                }
            }
            let mut is_refused = !stale.is_empty();
            if let Some(Unfinished { work, why, next }) = unfinished {
                let (id, message) = (digest(&[&subject, &work]), format!("{name} {why}"));
                let concern = Concern::new(
                    Code::RunIncomplete,
                    ReviewItem { id, subject: subject.clone(), message, from: None },
                );
                is_refused |= !checks::is_approved(world, &concern)?;
                found.concerns.push(concern);
                found.next_steps.push((subject, next));
            }
            found.findings.extend(stale.iter().map(|Stale { node, files, moved }| {
                let (own, moved) = (list(files, NAMED), list(moved, NAMED));
                let message = format!("{own}, which {node} made in {name}, rests on {moved}, changed since");
                Finding::new(Code::EvidenceStale, format!("file:{}", files[0]), message, &renewal)
            }));
            if let Some(checks) = checks.filter(|_| !is_refused && arrival.merged != arrival.head) {
                self.run_checks(&name, checks, arrival, checked, &mut found, (cancel_token, tell))?;
                found.renewal = Some(renewal);
            }
        }
        Ok(found)
    }

    fn is_branch_of(&self, run: &Name, arrival: &Arrival) -> Result<bool> {
        let Ok(tip) = self.repository.snapshot(&format!("refs/heads/sameworld/{run}")) else {
            return Ok(false);
        };
        let shared = self.repository.merge_base(&tip.commit, &arrival.incoming.commit);
        shared.map_or(Ok(false), |shared| Ok(!self.repository.contains(&arrival.head.commit, &shared)?))
    }

    fn run_checks(
        &self,
        name: &Name,
        mut run: RunChecks,
        Arrival { head, merged, changes, branch, .. }: &Arrival,
        checked: &Policy,
        found: &mut RunFindings,
        (cancel_token, tell): (&CancelToken, &mut dyn FnMut(Step)),
    ) -> Result<()> {
        // A check that the plan only inherited follows the policy file, which may have changed it since.
        let [inherited, landed] =
            [&run.start, merged].map(|it| self.policy_of(it, branch).unwrap_or_default());
        run.policy.checks.retain(|name, check| {
            let is_in = |policy: &Policy| policy.checks.get(name) == Some(check);
            !is_in(checked) && (!is_in(&inherited) || is_in(&landed))
        });
        run.policy.checks.values_mut().for_each(|check| check.required &= run.is_bound);
        if run.policy.checks.is_empty() && run.accepts.is_empty() {
            return Ok(());
        }
        tell(Step::RunsChecks);
        let RunChecks { world, stage, policy, environment, log, accepts, base, .. } = &mut run;
        let (command_runner, agent, none) = ((**stage).as_ref(), self.request.agent, Policy::default());
        let accepts = accepts
            .iter()
            .map(|(nodes, job)| (&none, Some((nodes, Job { log: log.clone(), ..job.clone() }))));
        for (policy, accept) in accepts.chain([(&*policy, None)]) {
            let (environment, log, reuse) = (environment.clone(), log.clone(), Reuse::Passes);
            // The run's log gets no receipt for a tree that is not the run's.
            let is_dry_run = true;
            let checked = Checker {
                world,
                command_runner,
                agent,
                policy,
                environment,
                log,
                reuse,
                is_dry_run,
                cancel_token,
            }
            .judge(&[], merged, accept.is_none().then_some(head), accept.as_ref().map(|(_, job)| job))?
            .ok_or_else(interrupted)?;
            let mut result = checked.evidence.result;
            for finding in result.findings.iter_mut().chain(&mut result.notes) {
                if let Some((nodes, _)) = &accept {
                    let whose = format!("the `accept` of {}", list(*nodes, NAMED));
                    finding.message = finding.message.replacen("the check `accept`", &whose, 1);
                }
                finding.message = format!("{name}: {}", finding.message);
            }
            found.has_verified |= result.status == Status::Verified;
            found.findings.extend(result.findings);
            found.notes.extend(result.notes);
            found.concerns.extend(checked.concerns);
        }
        let since = self.repository.changes(&base.tree, &merged.tree, agent)?;
        let since = since.iter().map(|change| &change.path).gather::<BTreeSet<_>>();
        let own = Vec::from_iter(changes.iter().filter(|change| since.contains(&change.path)).cloned());
        found.concerns.extend(protected_changes(self.repository, policy, [&head.tree, &merged.tree], &own)?);
        Ok(())
    }
}
