//! The lines of an ignored file are shown to the agent whose call is refused, and stay out of the log.

use sameworld_core::files::RepoPath;
use sameworld_core::verdict::{Finding, Verdict};
use sameworld_guard::stake::is_hand_kept;
use sameworld_repo::WorkTree;

use super::place::Place;

/// It starts git, so ask only when there are lines to show. A `.env` counts before anybody has ignored it.
pub(crate) fn is_secret(tree: &WorkTree, path: &RepoPath) -> bool {
    is_hand_kept(path) || tree.ignores(path) != Some(false)
}

/// The findings whose diffs are not to be stored, as they were.
pub struct Withheld(Vec<Finding>);

impl Withheld {
    pub fn from<'a>(place: &Place, findings: impl Iterator<Item = &'a mut Finding>) -> Self {
        let mut withheld = Vec::new();
        for finding in findings.filter(|finding| finding.detail.is_some()) {
            if finding.subject.strip_prefix("file:").is_some_and(|path| is_secret(&place.tree, &path.into()))
            {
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
