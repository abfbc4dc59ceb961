//! Merges a branch into one state of its target, and runs the layers that need the files.

use std::collections::BTreeMap;
use std::path::PathBuf;

use sameworld_core::Result;
use sameworld_core::collections::Gather;
use sameworld_core::ids::CommitId;
use sameworld_core::names::Name;
use sameworld_core::policy::{Check, FILE_NAME, Mode, Policy};
use sameworld_core::proposal::Landing;
use sameworld_core::text::{decode, shell_word};
use sameworld_core::verdict::{Code, Finding, Status};
use sameworld_engine::storage::Scratch;
use sameworld_engine::{PrecomputedLayers, World};
use sameworld_git::{Repository, Snapshot};
use sameworld_sandbox::process::CancelToken;

use super::reverts::offer_declaration;
use super::runs::Arrival;
use super::{Candidate, Request, Step};
use crate::checks::{self, Checked, Checker, Reuse, Work, interrupted, loosened_policy, protected_changes};
use crate::contracts::ContractCache;

pub struct Examiner<'a> {
    pub repository: &'a Repository,
    pub contract_cache: &'a ContractCache,
    pub request: &'a Request<'a>,
    pub target: &'a str,
    /// The lander's working tree, and then the main one.
    pub homes: &'a [PathBuf],
}

impl Examiner<'_> {
    /// With the candidate comes, for a stale base, a commit with the branch's own work alone.
    pub fn examine(
        &self,
        world: &mut World,
        head: &Snapshot,
        incoming: &Snapshot,
        cancel_token: &CancelToken,
        tell: &mut dyn FnMut(Step),
    ) -> Result<(Candidate, Option<CommitId>)> {
        let Self { repository, request, target, .. } = self;
        // The target's own policy judges, so that no branch can loosen its own gate.
        let targets = self.policy_of(head, target);
        // A broken policy must not keep out the branch that mends it. A person approves that landing.
        let mut policy = targets.clone().or_else(|broken| {
            let mended = self.policy_of(incoming, request.branch);
            mended.map_err(|_| broken.hint(format!("land a branch that mends {FILE_NAME}")))
        })?;
        let adopted = self.uncommitted_policy(world, &policy)?;
        let further = adopted
            .as_ref()
            .map(|it| self.further_checks(it, &policy, incoming))
            .transpose()?
            .unwrap_or_default();
        if policy.checks.is_empty() {
            policy.checks = self.uncommitted_checks()?;
        }
        policy.checks.extend(further.clone());
        let base = repository.snapshot(&repository.merge_base(&head.commit, &incoming.commit)?)?;
        let mut precomputed =
            PrecomputedLayers { policy: Some(policy.clone()), ..PrecomputedLayers::default() };
        let mut landing = Landing {
            commit: head.commit.clone(),
            tree: head.tree.clone(),
            target: Some(target.to_string()),
            ..Landing::default()
        };
        let mut corrected = None;

        let merge = match self.merge(&base, head, incoming)? {
            Err(conflicts) => {
                precomputed.make_impossible(conflicts);
                None
            }
            // A run that has failed before its first commit is still not done.
            Ok(merged) if merged == *head => {
                let mut bare = Policy::default();
                bare.gate.mode = policy.gate.mode;
                precomputed.policy = Some(bare);
                Some((merged, String::new(), Vec::new()))
            }
            Ok(merged) => {
                let messages = repository.messages(&format!("{}..{}", head.commit, incoming.commit))?;
                landing.changes = repository.changes(&head.tree, &merged.tree, request.agent)?;
                (precomputed.contracts, landing.contracts) =
                    self.contracts([&base, head, incoming, &merged], &landing.changes, &messages, &policy)?;
                (precomputed.history, corrected) = self.history(head, incoming, &merged, &messages)?;
                // What the target lacks of its remote is not the branch's doing.
                let known = repository.base_of_landing([head, incoming], target, request.branch)?;
                let own = match known == *head {
                    true => landing.changes.clone(),
                    false => repository.changes(&known.tree, &merged.tree, request.agent)?,
                };
                let mut concerns = protected_changes(repository, &policy, [&known.tree, &merged.tree], &own)?;
                let landed = self.policy_of(&merged, request.branch);
                let loosened = loosened_policy(targets.as_ref().ok(), landed.as_ref().ok(), &own);
                // Otherwise a check that can no longer pass could never be mended.
                if let (Some(concern), Ok(landed)) = (&loosened, landed)
                    && checks::is_approved(world, concern)?
                {
                    policy.checks = further.into_iter().chain(landed.checks).gather();
                }
                concerns.extend(loosened);
                if !policy.checks.is_empty() {
                    tell(Step::RunsChecks);
                    let checked = self.check(world, &policy, &merged, Some(&known), cancel_token)?;
                    if !precomputed.history.result.findings.is_empty()
                        && checked.evidence.result.status == Status::Verified
                        && self.check(world, &policy, head, None, cancel_token)?.evidence.result.status
                            == Status::Failed
                    {
                        offer_declaration(&mut precomputed.history, target);
                    }
                    precomputed.evidence = checked.evidence;
                    concerns.extend(checked.concerns);
                }
                Some((merged, messages, concerns))
            }
        };
        if let Some((merged, messages, mut concerns)) = merge {
            let Request { agent, branch, site, is_dry_run, .. } = **request;
            let arrival = Arrival {
                repository,
                site,
                world: &world.name().clone(),
                top: &self.homes[0],
                branch,
                target,
                head,
                incoming,
                merged: &merged,
                messages: &messages,
                changes: &landing.changes,
            };
            let mut runs = self.runs(world, &arrival, &policy, cancel_token, tell)?;
            runs.add_to(&mut precomputed.evidence);
            concerns.append(&mut runs.concerns);
            if merged != *head || !concerns.is_empty() {
                let work = Work { agent, name: branch, base: &head.tree, tree: &merged.tree, is_dry_run };
                checks::review(world, &work, concerns, &mut precomputed)?;
            }
            runs.name_next_steps(&mut precomputed.evidence);
            (landing.commit, landing.tree) = (merged.commit, merged.tree);
        }
        let mut candidate =
            Candidate { agent: request.agent.clone(), landing, precomputed, is_derived: false };
        // Roles add up, so two policies cannot be merged: what the target's accepts, the adopted one judges again.
        if let Some(adopted) = adopted.filter(|it| it.gate.mode == Mode::Enforce)
            && candidate.landing.commit != head.commit
            && world
                .dry_run_landing(request.agent, &candidate.proposal(), &candidate.precomputed)?
                .is_accepted()
        {
            candidate.precomputed.policy = Some(adopted);
        }
        Ok((candidate, corrected))
    }

    pub(super) fn policy_of(&self, snapshot: &Snapshot, revision: &str) -> Result<Policy> {
        let name = format!("{revision}:{FILE_NAME}");
        self.contract_cache
            .top_file(&snapshot.tree, FILE_NAME)?
            .map_or(Ok(Policy::default()), |bytes| Policy::parse(&name, &decode(&name, &bytes)?))
    }

    /// The checks of the caller's policy file, unless they are committed at the top. Such a file is ignored, new or in
    /// a subfolder, and whoever wrote it does not expect work to land unchecked.
    fn uncommitted_checks(&self) -> Result<BTreeMap<Name, Check>> {
        let Some(file) = &self.request.site.policy_file else { return Ok(BTreeMap::new()) };
        let committed = match self.repository.snapshot("HEAD") {
            Ok(head) => self.policy_of(&head, "HEAD"),
            Err(_) => Ok(Policy::default()),
        };
        match (sameworld_engine::policy::load(file), committed) {
            (Ok(own), Ok(committed)) if own.policy.checks == committed.checks => Ok(BTreeMap::new()),
            (Err(_), Err(_)) => Ok(BTreeMap::new()),
            (own, _) => Ok(own?.policy.checks),
        }
    }

    fn merge(
        &self,
        base: &Snapshot,
        head: &Snapshot,
        incoming: &Snapshot,
    ) -> Result<std::result::Result<Snapshot, Vec<Finding>>> {
        let Self { repository, request, target, .. } = self;
        if base == incoming || base == head {
            return Ok(Ok(if base == incoming { head } else { incoming }.clone()));
        }
        let merge = repository.merge(&head.commit, &incoming.commit)?;
        if !merge.conflicts.is_empty() {
            let fix = format!(
                "run `git merge {}` on your branch, resolve the conflict, and land again",
                shell_word(target)
            );
            let conflict = |path| {
                Finding::new(
                    Code::MergeConflict,
                    format!("file:{path}"),
                    format!("{target} and {} both changed {path}", request.branch),
                    &fix,
                )
            };
            return Ok(Err(merge.conflicts.into_iter().map(conflict).collect()));
        }
        let message = format!("Merge branch '{}' into {target}", request.branch);
        let commit = repository.commit_merge(
            &merge.tree,
            &[&head.commit, &incoming.commit],
            request.agent,
            &message,
        )?;
        Ok(Ok(Snapshot { commit, tree: merge.tree }))
    }

    fn check(
        &self,
        world: &mut World,
        policy: &Policy,
        snapshot: &Snapshot,
        base: Option<&Snapshot>,
        cancel_token: &CancelToken,
    ) -> Result<Checked> {
        let Request { agent, site, is_dry_run, .. } = *self.request;
        let scratch = Scratch::new(&site.store, world.name())?;
        let command_runner = &scratch.command_runner(self.repository, self.homes[0].clone());
        let (environment, log, reuse) = (Vec::new(), scratch.log(), Reuse::Passes);
        Checker { world, command_runner, agent, policy, environment, log, reuse, is_dry_run, cancel_token }
            .judge(&[], snapshot, base, None)?
            .ok_or_else(interrupted)
    }
}
