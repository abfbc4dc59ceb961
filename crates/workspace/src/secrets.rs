//! The lines of an ignored file are shown to the agent whose call is refused, and stay out of the log.

use sameworld_core::files::RepoPath;
use sameworld_core::verdict::{Finding, Verdict};
use sameworld_core::work::FileRecord;
use sameworld_git::WorkTree;
use sameworld_ownership::uncommitted::is_hand_kept;
use sameworld_sandbox::mask_dotenv;
use sameworld_sandbox::process::secrets;

use super::transaction::WorkspaceTxn;

/// It starts git, so ask only when there are lines to show. A `.env` counts before anybody has ignored it,
/// and so does any file of a repository inside this one, whose rules may be gone with it.
pub(crate) fn is_secret(tree: &WorkTree, path: &RepoPath) -> bool {
    let is_inner = || WorkTree::around(&tree.path_of(path)).is_some_and(|inner| inner.top != tree.top);
    is_hand_kept(path) || is_inner() || tree.ignores(path) != Some(false)
}

/// A new file that no edit tool wrote. It may be a copy of an ignored one, or its rule may be missing only for now.
pub(crate) fn is_of_unknown_origin(record: &FileRecord) -> bool {
    let lost = record.parked.iter().flat_map(|(_, marks)| marks).filter(|_| record.version.is_none());
    !record.is_typed && record.marks.iter().chain(lost).any(|mark| mark.is_open() && mark.lines.contains(&0))
}

impl WorkspaceTxn<'_, '_> {
    /// A diff to show or to store. Somebody may have pasted a key from `.env` into any file.
    pub fn masked(&self, diff: &str) -> String {
        self.lookups.ask("masks", |tree| mask_dotenv(&tree.top));
        secrets().mask(diff)
    }

    pub fn withholds(&self, path: &RepoPath) -> bool {
        let record = self.state().file(&self.checkout.id, path).ok().flatten().unwrap_or_default();
        is_of_unknown_origin(&record)
            || !(record.is_typed || self.lookups.tracks(path))
            || self.lookups.ask(("secret", path), |tree| is_secret(tree, path))
    }
}

/// The findings whose diffs are not to be stored.
pub struct Withheld(Vec<Finding>);

impl Withheld {
    pub fn from<'a>(txn: &WorkspaceTxn, findings: impl Iterator<Item = &'a mut Finding>) -> Self {
        let mut withheld = Vec::new();
        for finding in findings.filter(|finding| finding.detail.is_some()) {
            let is_private =
                finding.subject.strip_prefix("file:").is_some_and(|path| txn.withholds(&path.into()));
            finding.detail = finding.detail.as_ref().map(|diff| txn.masked(diff));
            if is_private {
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
