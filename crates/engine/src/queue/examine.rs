//! Merges a branch into one state of its target, and runs the layers that need the files.

use std::path::PathBuf;

use sameworld_core::policy::{FILE_NAME, Policy};
use sameworld_core::proposal::{ContractUse, Intent, Landing, Proposal};
use sameworld_core::text::{decode, list, shell_word, shorten};
use sameworld_core::verdict::{Code, Decision, Finding, Judgement, Layer};
use sameworld_core::{Error, Result};
use sameworld_history::{Kind, Revert, Undone, corrected_tree, review_landing};
use sameworld_repo::process::Leash;
use sameworld_repo::{Repository, Snapshot, Workshop, temporary_folder};

use super::{Request, Step};
use crate::Examined;
use crate::checks::{self, Check};
use crate::contracts::{Examination, Library, Side};

/// In a commit's message, it vouches that the uses of a contract do fit.
const FITS_TRAILER: &str = "fits:";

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

    fn contracts(
        &self,
        [base, head, incoming, merged]: [&Snapshot; 4],
        messages: &str,
    ) -> Result<(Judgement, ContractUse)> {
        let library = self.library;
        let mut examination = Examination::new(library, &merged.tree);
        let theirs = library.added_uses(&base.tree, &incoming.tree)?;
        let others = format!("{}..{}", base.commit, head.commit);
        examination.check_side(&Side {
            tree: &incoming.tree,
            sites: &theirs,
            others: &others,
            is_incoming: true,
        })?;
        let others = format!("{}..{}", head.commit, incoming.commit);
        examination.check_side(&Side {
            tree: &head.tree,
            sites: &library.added_uses(&base.tree, &head.tree)?,
            others: &others,
            is_incoming: false,
        })?;
        examination.check_files(&head.tree, &incoming.tree)?;

        let trailers = messages.lines().filter_map(|line| line.split_at_checked(FITS_TRAILER.len()));
        let excused: Vec<&str> = trailers
            .filter(|(key, _)| key.eq_ignore_ascii_case(FITS_TRAILER))
            .map(|(_, name)| name.trim())
            .collect();
        Ok((examination.judgement(&excused), library.contract_use(&head.tree, &merged.tree, &theirs)?))
    }

    fn history(
        &self,
        head: &Snapshot,
        incoming: &Snapshot,
        merged: &Snapshot,
        messages: &str,
    ) -> Result<(Judgement, Option<String>)> {
        let Self { repository, request, target, .. } = self;
        let review = review_landing(repository.git_dir(), &head.commit, &incoming.commit, &merged.tree)?;
        let (stale, deliberate): (Vec<Revert>, Vec<Revert>) =
            review.reverts.into_iter().partition(|revert| revert.kind == Kind::StaleBase);
        let tree =
            if stale.is_empty() { None } else { corrected_tree(repository.git_dir(), &merged.tree, &stale)? };
        let corrected = tree
            .map(|tree| repository.commit(&tree, &[&head.commit], request.agent, messages))
            .transpose()?;

        let finding = |code, revert: &Revert, undone: &Undone| {
            let declare =
                format!("if you mean it, add the trailer `Reverts: {}` to a commit's message", undone.commit);
            let fix = match (&corrected, code) {
                (Some(commit), Code::SilentRevert) => format!(
                    "your own work alone is one commit: `sameworld land {commit} --into {}`; {declare}",
                    shell_word(target)
                ),
                (None, Code::SilentRevert) => {
                    format!("put that work back with `git cherry-pick {}`; {declare}", undone.commit)
                }
                _ => declare,
            };
            let Undone { commit, author, subject, places } = undone;
            let message = format!(
                "commit {} undoes {commit} ({}) at {}, and does not say so",
                revert.commit,
                shorten(subject, 60),
                list(places, 5)
            );
            Finding {
                by: author.parse().ok(),
                ..Finding::new(code, format!("commit:{commit}"), message, fix)
            }
        };
        let findings = |code, reverts: &[Revert]| -> Vec<Finding> {
            reverts
                .iter()
                .flat_map(|revert| revert.undone.iter().map(move |undone| finding(code, revert, undone)))
                .collect()
        };
        let mut notes = findings(Code::UndeclaredRevert, &deliberate);
        notes.extend(review.not_established.map(|why| {
            Finding::new(Code::NotEstablished, format!("branch:{target}"), why, "fetch the whole history")
        }));
        Ok((
            Judgement::checked(Layer::History, findings(Code::SilentRevert, &stale), Decision::Repair)
                .with_notes(notes),
            corrected,
        ))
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
