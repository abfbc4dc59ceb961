//! The `history` layer of a landing: what it undoes, and the corrected commit.

use sameworld_core::Result;
use sameworld_core::ids::CommitId;
use sameworld_core::text::{list, shell_word, shorten};
use sameworld_core::verdict::{Code, Decision, Finding, Judgement, Layer};
use sameworld_git::Snapshot;
use sameworld_reverts::{Cause, Kind, Revert, Undone, corrected_tree, review_landing};

use super::examine::Examiner;

const IF_MEANT: &str = "; if you mean it";
const IF_NOT: &str = ". If not, ";

/// For work that passes the checks which `target` fails. What it undoes is then likely the cause, and without the
/// revert it would be refused for that failure.
pub(super) fn offer_declaration(history: &mut Judgement, target: &str) {
    let findings = &mut history.result.findings;
    let undone = Vec::from_iter(findings.iter().filter_map(|it| it.subject.strip_prefix("commit:")));
    let declare = declaration(&undone);
    for finding in findings {
        let mend = finding.fix.split(IF_MEANT).next().and_then(|fix| fix.rsplit(IF_NOT).next());
        finding.fix = format!(
            "{target} fails its checks, and this work passes them. If you undid that to mend it, {declare}{IF_NOT}{}",
            mend.unwrap_or_default()
        );
    }
}

fn declaration(undone: &[&str]) -> String {
    format!(
        "run `git commit --allow-empty --only -m 'Reverts: {}'` on your branch and land again",
        undone.join(", ")
    )
}

impl Examiner<'_> {
    pub(super) fn history(
        &self,
        head: &Snapshot,
        incoming: &Snapshot,
        merged: &Snapshot,
        messages: &str,
    ) -> Result<(Judgement, Option<CommitId>)> {
        let Self { repository, target, .. } = self;
        let review = review_landing(repository.git_dir(), &head.commit, &incoming.commit, &merged.tree)?;
        if let Some(gap) = review.obstacle {
            return Err(gap.into());
        }
        let (stale, deliberate): (Vec<Revert>, Vec<Revert>) =
            review.reverts.into_iter().partition(|revert| revert.kind == Kind::StaleBase);
        let corrected = self.corrected([head, incoming, merged], &stale, messages)?;
        let findings = |code, reverts: &[Revert]| -> Vec<Finding> {
            let finding = |revert: &Revert, undone: &Undone| {
                let (message, fix) =
                    (self.describe(revert, undone), self.advise(revert, undone, corrected.as_ref()));
                Finding {
                    by: undone.author.parse().ok(),
                    ..Finding::new(code, format!("commit:{}", undone.commit), message, fix)
                }
            };
            reverts
                .iter()
                .flat_map(|revert| revert.undone.iter().map(move |it| finding(revert, it)))
                .collect()
        };
        let mut notes = findings(Code::UndeclaredRevert, &deliberate);
        notes.extend(review.not_established.map(|why| {
            Finding::new(
                Code::NotEstablished,
                format!("branch:{target}"),
                why,
                "check that part by other means",
            )
        }));
        Ok((
            Judgement::checked(Layer::History, findings(Code::SilentRevert, &stale), Decision::Repair)
                .with_notes(notes),
            corrected,
        ))
    }

    /// A commit to land in place of the branch. None where it might lack the very fix that the branch is for.
    fn corrected(
        &self,
        [head, incoming, merged]: [&Snapshot; 3],
        stale: &[Revert],
        messages: &str,
    ) -> Result<Option<CommitId>> {
        let Self { repository, request, target, .. } = self;
        if stale.is_empty() || stale.iter().any(|revert| revert.cause == Cause::MaybeMeant) {
            return Ok(None);
        }
        let commit = |tree| {
            if stale.iter().any(|revert| revert.cause == Cause::OldTree) {
                return repository.commit_squash(
                    &tree,
                    &head.commit,
                    &incoming.commit,
                    request.agent,
                    messages,
                );
            }
            let message = format!("Restore the lines of {target} that were dropped in a conflict");
            repository.commit_merge(&tree, &[&merged.commit], request.agent, &message)
        };
        corrected_tree(repository.git_dir(), &merged.tree, stale)?.map(commit).transpose()
    }

    fn describe(&self, revert: &Revert, undone: &Undone) -> String {
        let (culprit, target) = (&revert.commit, self.target);
        let work =
            format!("{} ({}) at {}", undone.commit, shorten(&undone.subject, 60), list(&undone.places, 5));
        let how = match &revert.cause {
            Cause::Resolution { original: None, .. } => format!("the merge in commit {culprit}"),
            Cause::Resolution { original: Some(original), .. } => {
                format!("commit {culprit}, rebased or picked from {original},")
            }
            _ => return format!("commit {culprit} undoes {work}, and does not say so"),
        };
        format!("{how} dropped lines of {target} that were in no conflict: those of {work}")
    }

    fn advise(&self, revert: &Revert, undone: &Undone, corrected: Option<&CommitId>) -> String {
        let declare =
            format!("{IF_MEANT}, add the trailer `Reverts: {}` to a commit's message", undone.commit);
        if revert.kind != Kind::StaleBase {
            return declare.trim_start_matches("; ").to_owned();
        }
        let land =
            corrected.map(|commit| format!("`sameworld land {commit} --into {}`", shell_word(self.target)));
        let pick = |commit| format!("put that work back with `git cherry-pick {commit}`");
        match (&revert.cause, land) {
            (Cause::MaybeMeant, _) => {
                let all = Vec::from_iter(revert.undone.iter().map(|it| it.commit.as_str()));
                format!(
                    "if you took that back on purpose, {}{IF_NOT}{}",
                    declaration(&all),
                    pick(&undone.commit)
                )
            }
            (Cause::OldTree, Some(land)) => format!("your own work alone is one commit: {land}{declare}"),
            (Cause::OldTree, None) => format!("{}{declare}", pick(&undone.commit)),
            (Cause::Resolution { .. }, Some(land)) => {
                format!("land your work with those lines put back: {land}{declare}")
            }
            (Cause::Resolution { repair, .. }, None) => format!("{} on your branch{declare}", pick(repair)),
        }
    }
}
