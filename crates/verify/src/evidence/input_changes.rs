//! Which of a receipt's inputs differ in the tree that is judged.

use std::collections::{BTreeMap, BTreeSet};

use sameworld_contracts::snapshot::FILE_NAME as CONTRACTS;
use sameworld_core::Result;
use sameworld_core::files::{FileChange, RepoPath};
use sameworld_core::ids::TreeId;
use sameworld_core::names::AgentId;
use sameworld_core::state::receipts::Receipt;
use sameworld_git::Repository;
use sameworld_reports::render::{Output, RECOGNISED_BYTES, is_arbitration};

pub struct InputChanges<'a> {
    repository: &'a Repository,
    tree: &'a TreeId,
    /// In a run: whose work each file is.
    writers: BTreeMap<RepoPath, AgentId>,
    /// Reports are about the code, not part of it.
    reports: BTreeSet<String>,
    /// By the older tree. `None` if git no longer has it.
    differences: BTreeMap<TreeId, Option<Vec<FileChange>>>,
}

impl<'a> InputChanges<'a> {
    pub fn new(
        repository: &'a Repository,
        tree: &'a TreeId,
        writers: BTreeMap<RepoPath, AgentId>,
        reports: BTreeSet<String>,
    ) -> Self {
        Self { repository, tree, writers, reports, differences: BTreeMap::new() }
    }

    /// `None` if its tree is gone.
    pub fn moved(&mut self, receipt: &Receipt) -> Result<Option<Vec<RepoPath>>> {
        if !self.differences.contains_key(&receipt.tree) {
            let changes = match self.changes_since(&receipt.tree) {
                Err(_) if !self.repository.has_tree(&receipt.tree) => None,
                changes => Some(changes?),
            };
            self.differences.insert(receipt.tree.clone(), changes);
        }
        let is_input =
            |change: &&FileChange| change.path.as_str() == CONTRACTS || receipt.inputs.covers(change);
        let changes = self.differences.get(&receipt.tree).and_then(Option::as_ref);
        Ok(changes.map(|changes| changes.iter().filter(is_input).map(|change| change.path.clone()).collect()))
    }

    fn changes_since(&self, old: &TreeId) -> Result<Vec<FileChange>> {
        let (mut changes, mut blobs) = (Vec::new(), None);
        for change in self.repository.changes(old, self.tree, &AgentId::supervisor())? {
            let mut is_ours = Output::of_path(change.path.as_str()).is_some();
            for version in change.before.iter().chain(&change.after) {
                is_ours = is_ours && version.mode.starts_with("100") && {
                    let blobs = match &mut blobs {
                        Some(blobs) => blobs,
                        none => none.insert(self.repository.blobs()?),
                    };
                    blobs.find(&version.hash, RECOGNISED_BYTES)?.is_some_and(|start| is_arbitration(&start))
                };
            }
            if !is_ours && !self.reports.contains(change.path.as_str()) {
                let by = self.writers.get(&change.path).cloned().unwrap_or(change.by);
                changes.push(FileChange { by, ..change });
            }
        }
        Ok(changes)
    }
}
