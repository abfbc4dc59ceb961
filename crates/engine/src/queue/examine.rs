//! Merges a branch into one state of its target, and runs the layers that need the files.

use std::path::PathBuf;

use sameworld_core::policy::{FILE_NAME, Policy};
use sameworld_core::proposal::{Intent, Landing, Proposal};
use sameworld_core::text::{decode, shell_word};
use sameworld_core::verdict::{Code, Finding, Judgement, Layer};
use sameworld_core::{Error, Result};
use sameworld_repo::process::Leash;
use sameworld_repo::{Repository, Snapshot, Workshop, temporary_folder};

use super::{Request, Step};
use crate::Examined;
use crate::checks::{self, Check};
use crate::contracts::Library;

pub struct Examiner<'a> {
    pub repository: &'a Repository,
    pub library: &'a Library,
    pub request: &'a Request<'a>,
    pub target: &'a str,
    /// Where a check's linked folders are looked for.
    pub homes: &'a [PathBuf],
}

pub struct Candidate {
    pub proposal: Proposal,
    pub examined: Examined,
    /// What the target would become.
    pub commit: String,
    pub corrected: Option<String>,
}

impl Examiner<'_> {
    pub fn examine(
        &self,
        head: &Snapshot,
        incoming: &Snapshot,
        leash: &Leash,
        tell: &mut dyn FnMut(Step),
    ) -> Result<Candidate> {
        let Self { repository, request, target, .. } = self;
        let policy = self.policy_of(head)?;
        let base = repository.snapshot(&repository.merge_base(&head.commit, &incoming.commit)?)?;
        let mut examined = Examined { policy: Some(policy.clone()), ..Examined::default() };
        let mut landing = Landing {
            commit: head.commit.clone(),
            tree: head.tree.clone(),
            target: Some(target.to_string()),
            ..Landing::default()
        };
        let mut corrected = None;

        match self.merge(&base, head, incoming)? {
            Err(conflicts) => examined.make_impossible(conflicts),
            Ok(merged) if merged == *head => examined.policy = Some(Policy::default()),
            Ok(merged) => {
                let messages = repository.messages(&format!("{}..{}", head.commit, incoming.commit))?;
                (examined.contracts, landing.contracts) =
                    self.contracts([&base, head, incoming, &merged], &messages)?;
                (examined.history, corrected) = self.history(head, incoming, &merged, &messages)?;
                examined.evidence = self.evidence(&policy, &merged, leash, tell)?;
                landing.changes = repository.changes(&head.tree, &merged.tree, request.agent)?;
                (landing.commit, landing.tree) = (merged.commit, merged.tree);
            }
        }
        Ok(Candidate {
            commit: landing.commit.clone(),
            proposal: Proposal::with_intent(Intent::Land(landing)),
            examined,
            corrected,
        })
    }

    /// The target's own policy, so that no branch can loosen the gate that judges it.
    fn policy_of(&self, head: &Snapshot) -> Result<Policy> {
        let name = format!("{}:{FILE_NAME}", self.target);
        self.library
            .top_file(&head.tree, FILE_NAME)?
            .map_or(Ok(Policy::default()), |bytes| Policy::parse(&name, &decode(&name, &bytes)?))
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
        let commit =
            repository.commit(&merge.tree, &[&head.commit, &incoming.commit], request.agent, &message)?;
        Ok(Ok(Snapshot { commit, tree: merge.tree }))
    }

    fn evidence(
        &self,
        policy: &Policy,
        merged: &Snapshot,
        leash: &Leash,
        tell: &mut dyn FnMut(Step),
    ) -> Result<Judgement> {
        if policy.checks.is_empty() {
            return Ok(Judgement::not_established(Layer::Evidence));
        }
        tell(Step::RunsChecks);
        let logs = temporary_folder()?;
        let checks = Check::all_of(
            policy,
            &[("SAMEWORLD_SNAPSHOT", merged.tree.as_str().into())],
            &logs.path().join("check"),
        );
        let links = || checks.iter().flat_map(|check| &check.links);
        let home =
            self.homes.iter().min_by_key(|home| links().filter(|link| !home.join(link).exists()).count());
        let workshop = Workshop {
            repository: self.repository.clone(),
            source: home.cloned().unwrap_or_default(),
            links: Vec::new(),
        };
        checks::run(&checks, &workshop, merged, leash)?
            .ok_or_else(|| Error::system("finish the checks", "they were interrupted, and nothing landed"))
    }
}
