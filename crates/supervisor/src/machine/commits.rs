//! The commits of the run's branch, and how the work of others bears on them.

use std::collections::BTreeMap;

use sameworld_core::collections::Sort;
use sameworld_core::files::{FileChange, RepoPath};
use sameworld_core::ids::CommitId;
use sameworld_core::text::short_digest;

use super::cascade::Pending;
use super::node::Phase;
use super::{Head, Lander, Machine};
use crate::plan::NodeId;

/// A landing that moved the branch.
#[derive(Clone, Debug)]
pub struct RunCommit {
    pub head: Head,
    /// `None` is the supervisor.
    pub node: Option<NodeId>,
    pub mark: String,
    /// It took in commits from outside the run.
    pub is_merge: bool,
    /// The outputs of other nodes that left the tree with it.
    pub withdrawn: Vec<FileChange>,
}

/// Names a landing in its commit's message, by which a rebased copy is still known.
pub fn mark_of(parent: &CommitId, changes: &[FileChange]) -> String {
    let mut parts = vec![parent.as_str()];
    for change in changes {
        parts.extend([change.path.as_str(), change.after.as_ref().map_or("", |it| it.hash.as_str())]);
    }
    short_digest(&parts)
}

impl Machine {
    /// Oldest first.
    pub fn commits(&self) -> &[RunCommit] {
        &self.commits
    }

    /// How many commits there were when `node` had last landed.
    pub fn landed_after(&self, node: NodeId) -> usize {
        self.nodes[node].landed_after
    }

    /// The commit of others that the run has last taken in.
    pub fn merged(&self) -> Option<&Head> {
        self.merged.as_ref()
    }

    /// The commit that the landing under way takes in.
    pub fn merging(&self) -> Option<&Head> {
        self.landing.as_ref()?.merges.as_ref()
    }

    pub(super) fn merge(&mut self, other: Head, changes: Vec<FileChange>) {
        if self.landing.is_none() {
            self.landing = Some(self.with_consequences(Pending::merge(other, changes)));
        }
    }

    /// `landing` has made the head out of `parent`.
    pub(super) fn note_commit(&mut self, parent: &CommitId, landing: &Pending) {
        let node = landing.lander.node();
        if self.head.commit != *parent {
            let is_withdrawal = |it: &&FileChange| self.ids.get(&it.by).is_some_and(|&by| Some(by) != node);
            let withdrawn = landing.changes.iter().filter(is_withdrawal).cloned().collect();
            let mark = mark_of(parent, &landing.changes);
            self.commits.push(RunCommit {
                head: self.head.clone(),
                node,
                mark,
                is_merge: landing.merges.is_some(),
                withdrawn,
            });
        }
        if landing.merges.is_some() {
            self.merged.clone_from(&landing.merges);
            self.nodes.iter_mut().for_each(|state| state.breaches = 0);
        }
        if landing.lander != Lander::Supervisor || self.head.commit != *parent {
            self.promises.forget_breaches();
        }
    }

    /// The derived results that would be stale after these `changes` of others to the head: for each, the changed
    /// files that it rests on.
    pub fn outdated_after<'a>(&self, changes: &'a [FileChange]) -> BTreeMap<NodeId, Vec<&'a RepoPath>> {
        // An arbitration is about its sources. Of a required check with no report it says only that it passes, which
        // a landing tests anew.
        let checks = self.plan.policy.policy.checks.values();
        let sources = Vec::from_iter(checks.filter(|check| check.has_report() || !check.required));
        let is_checked = |path: &RepoPath| {
            sources.iter().any(|check| {
                check.inputs.as_ref().is_none_or(|it| it.covers_file(path)) || check.ruleset.covers_file(path)
            })
        };
        let mut outdated: BTreeMap<NodeId, Vec<&RepoPath>> = BTreeMap::new();
        for (node, (spec, state)) in self.plan.nodes.iter().zip(&self.nodes).enumerate() {
            let Some(output) = state.output.as_ref().filter(|_| spec.derived && state.phase == Phase::Landed)
            else {
                continue;
            };
            let is_read = |change: &&FileChange| match spec.is_arbiter {
                true => is_checked(&change.path),
                false => state.reads.includes(change),
            };
            let read = changes.iter().filter(is_read).map(|change| &change.path);
            let is_source =
                |it: &&NodeId| !spec.is_arbiter || self.plan.nodes[**it].reporting.report.is_some();
            let inherited = spec.edges.after.iter().filter(is_source).filter_map(|it| outdated.get(it));
            let mut moved = Vec::from_iter(read.chain(inherited.flatten().copied()));
            moved.retain(|path| !output.created.contains(*path));
            moved.sort_with(Ord::cmp);
            moved.dedup();
            outdated.extend((!moved.is_empty()).then_some((node, moved)));
        }
        outdated
    }

    /// The changes that are still the derived output of `node`.
    pub fn output_files(&self, node: NodeId) -> &[FileChange] {
        self.nodes[node].output_files()
    }
}
