//! The `history` layer of a landing: what it undoes, and the corrected commit.

use sameworld_core::Result;
use sameworld_core::ids::CommitId;
use sameworld_core::text::{list, shell_word, shorten};
use sameworld_core::verdict::{Code, Decision, Finding, Judgement, Layer};
use sameworld_git::Snapshot;
use sameworld_reverts::{Kind, Revert, Undone, corrected_tree, review_landing};

use super::examine::Examiner;
use super::runs::TRAILER;

/// For work that passes the checks which `target` fails. What it undoes is then likely the cause, and without the
/// revert it would be refused for that failure.
pub(super) fn offer_declaration(history: &mut Judgement, target: &str) {
    let findings = &mut history.result.findings;
    let undone =
        Vec::from_iter(findings.iter().filter_map(|it| it.subject.strip_prefix("commit:"))).join(", ");
    for finding in findings {
        finding.fix = format!(
            "{target} fails its checks, and this work passes them. If you undid that to mend it, run \
             `git commit --allow-empty --only -m 'Reverts: {undone}'` on your branch and land again. If not, {}",
            finding.fix.split("; if you mean it").next().unwrap_or_default()
        );
    }
}

impl Examiner<'_> {
    pub(super) fn history(
        &self,
        head: &Snapshot,
        incoming: &Snapshot,
        merged: &Snapshot,
        messages: &str,
    ) -> Result<(Judgement, Option<CommitId>)> {
        let Self { repository, request, target, .. } = self;
        let review = review_landing(repository.git_dir(), &head.commit, &incoming.commit, &merged.tree)?;
        if let Some(gap) = review.obstacle {
            return Err(gap.into());
        }
        // A node works on the very tree that its commit follows.
        let is_of_run = |revert: &Revert| {
            let message = repository.messages(&format!("{}^!", revert.commit)).unwrap_or_default();
            message.lines().any(|line| line.starts_with(TRAILER))
        };
        let (stale, deliberate): (Vec<Revert>, Vec<Revert>) = review
            .reverts
            .into_iter()
            .partition(|revert| revert.kind == Kind::StaleBase && !is_of_run(revert));
        let tree =
            if stale.is_empty() { None } else { corrected_tree(repository.git_dir(), &merged.tree, &stale)? };
        let corrected = tree
            .map(|tree| {
                repository.commit_squash(&tree, &head.commit, &incoming.commit, request.agent, messages)
            })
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
}
