//! The lines of an ignored file are shown to the agent whose call is refused, and stay out of the log.

use sameworld_core::files::RepoPath;
use sameworld_core::verdict::{Finding, Verdict};
use sameworld_guard::stake::is_hand_kept;
use sameworld_repo::WorkTree;

use super::visit::Visit;

/// It starts git, so ask only when there are lines to show. A `.env` counts before anybody has ignored it,
/// and so does any file of a repository inside this one, whose rules may be gone with it.
pub(crate) fn is_secret(tree: &WorkTree, path: &RepoPath) -> bool {
    let is_inner = || WorkTree::around(&tree.path_of(path)).is_some_and(|inner| inner.top != tree.top);
    is_hand_kept(path) || is_inner() || tree.ignores(path) != Some(false)
}

impl Visit<'_, '_> {
    /// An untracked file that no agent made counts too: its rule may be missing only for now, as on an old branch.
    pub fn withholds(&self, path: &RepoPath) -> bool {
        let record = self.state().file(&self.place.id, path).ok().flatten().unwrap_or_default();
        let lost = record.parked.iter().flat_map(|(_, marks)| marks).filter(|_| record.version.is_none());
        let creation = record.marks.iter().chain(lost).find(|mark| mark.lines.contains(&0));
        let is_foreign = match creation {
            Some(mark) if mark.by.agent().is_some() => false,
            Some(mark) if mark.is_open() => true,
            _ => !self.place.tracks(path),
        };
        is_foreign || is_secret(&self.place.tree, path)
    }
}

/// The findings whose diffs are not to be stored, as they were.
pub struct Withheld(Vec<Finding>);

impl Withheld {
    pub fn from<'a>(visit: &Visit, findings: impl Iterator<Item = &'a mut Finding>) -> Self {
        let mut withheld = Vec::new();
        for finding in findings.filter(|finding| finding.detail.is_some()) {
            if finding.subject.strip_prefix("file:").is_some_and(|path| visit.withholds(&path.into())) {
                withheld.push(finding.clone());
                finding.detail = None;
            }
        }
        Self(withheld)
    }

    pub fn return_to(mut self, mut verdict: Verdict) -> Verdict {
        for finding in verdict.layers.iter_mut().flat_map(|layer| &mut layer.findings) {
            if let Some(at) =
                self.0.iter().position(|it| it.code == finding.code && it.subject == finding.subject)
            {
                finding.detail = self.0.remove(at).detail;
            }
        }
        verdict
    }
}
