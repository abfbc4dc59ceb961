//! The safe reading of a `read` that matches no file, and so could never make its node stale.

use std::collections::BTreeSet;
use std::path::Path;

use sameworld_core::Result;
use sameworld_core::files::{RepoPath, name_of};
use sameworld_core::pattern::{Pattern, ResourcePattern, Scope};
use sameworld_core::text::list;
use sameworld_git::Source;
use sameworld_verify::contracts::SNAPSHOT_FILE;

use super::{Node, NodeId, Plan};

impl Plan {
    /// Holds each `read` against the starting tree, and widens those that have a slip.
    pub fn settle_reads(&mut self, source: &Source) -> Result<()> {
        if self.nodes.iter().all(|node| node.awaited_reads.is_empty()) {
            return Ok(());
        }
        let files =
            Vec::from_iter(source.repository.files_of(&source.start.tree)?.into_iter().map(|(path, _)| path));
        for id in 0..self.nodes.len() {
            let written = std::mem::take(&mut self.nodes[id].awaited_reads);
            for pattern in self.idle_reads(id, &written, &files) {
                let meant = pattern.corrections(&files);
                let (reading, more) = if !meant.is_empty() {
                    (
                        format!("it also reads {}", list(&meant, 3)),
                        meant.into_iter().map(ResourcePattern::File).collect(),
                    )
                } else if self.nodes[id].reads_optional_file(&pattern, &files) {
                    continue;
                } else if is_variant(&pattern, &written, &files) {
                    let mut beside = files.clone();
                    beside.retain(|file| file.as_str().starts_with(pattern.folder()));
                    ("it also reads the files around it".to_owned(), self.all_but_derived(&beside))
                } else if self.may_be_made(id, &pattern) {
                    self.nodes[id].awaited_reads.push(pattern);
                    continue;
                } else {
                    ("it reads the whole starting tree".to_owned(), self.all_but_derived(&files))
                };
                let node = &mut self.nodes[id];
                self.warnings.push(format!(
                    "`read` of {} has {pattern}, which matches no file, so {reading}",
                    node.name
                ));
                node.reads.scope.get_or_insert_default().0.extend(more);
            }
        }
        Ok(())
    }

    /// The awaited reads of a node that still match none of `files`.
    pub fn unmet_reads(&self, id: NodeId, files: &[RepoPath]) -> Vec<Pattern> {
        let awaited = &self.nodes[id].awaited_reads;
        let mut idle = self.idle_reads(id, awaited, files);
        idle.retain(|pattern| !is_variant(pattern, awaited, files));
        idle
    }

    /// Those of `patterns`, or of their alternatives, that match none of `files`, and nothing that the plan keeps
    /// outside git or says that a node leaves.
    fn idle_reads(&self, id: NodeId, patterns: &[Pattern], files: &[RepoPath]) -> Vec<Pattern> {
        let is_declared = |pattern: &Pattern| {
            let leaves =
                self.others(id).flat_map(|(_, node)| node.outputs.iter().chain(&node.reporting.report));
            let artifacts = self.others(id).flat_map(|(_, node)| &node.artifacts);
            let mut untracked = self.linked().map(|link| &link.path).chain(artifacts);
            leaves.map(|path| RepoPath::from(path.as_str())).any(|path| pattern.covers_file(&path))
                || untracked.any(|path| {
                    Path::new(pattern.prefix()).starts_with(path)
                        || pattern.covers_file(&path.as_str().into())
                })
        };
        let Some(read) = &self.nodes[id].reads.scope else { return Vec::new() };
        patterns.iter().flat_map(|it| read.idle_parts_of(it, files)).filter(|it| !is_declared(it)).collect()
    }

    fn others(&self, id: NodeId) -> impl Iterator<Item = (NodeId, &Node)> {
        self.nodes.iter().enumerate().filter(move |(other, _)| *other != id)
    }

    /// By a node whose `write` names that place, or by an earlier one that may write anywhere.
    fn may_be_made(&self, id: NodeId, pattern: &Pattern) -> bool {
        let overlaps = |write: &Pattern| {
            let (ours, theirs) = (pattern.prefix(), write.prefix());
            ours.starts_with(theirs) || theirs.starts_with(ours)
        };
        self.others(id).any(|(other, node)| match &node.write {
            Some(write) => write.files().any(overlaps),
            None => self.nodes[id].edges.stream == Some(other) || self.needs(id, other),
        })
    }

    /// The folders and files of the tree. Derived outputs stay out, or two such readers would make each other
    /// stale for ever.
    fn all_but_derived(&self, files: &[RepoPath]) -> Vec<ResourcePattern> {
        let derived = self.nodes.iter().filter(|node| node.derived).flat_map(|node| &node.write);
        let outputs = Vec::from_iter(derived.flat_map(Scope::files));
        let holds_output = |folder: &str| outputs.iter().any(|it| Path::new(it.prefix()).starts_with(folder));
        let mut places = BTreeSet::new();
        for file in files.iter().filter(|file| !outputs.iter().any(|output| output.covers_file(file))) {
            let path = file.as_str();
            let mut folders = path.match_indices('/').map(|(end, _)| &path[..end]);
            places.insert(folders.find(|folder| !holds_output(folder)).unwrap_or(path));
        }
        places.into_iter().filter_map(|place| format!("file:./{place}").parse().ok()).collect()
    }
}

/// Such as `src/web_*` out of `src/{api,web}_*`: an alternative in a folder that exists, which may never match.
fn is_variant(idle: &Pattern, written: &[Pattern], files: &[RepoPath]) -> bool {
    !written.contains(idle) && files.iter().any(|file| file.as_str().starts_with(idle.folder()))
}

impl Node {
    /// Such as `setup.cfg` beside `src/**`, in a project that has none.
    fn reads_optional_file(&self, pattern: &Pattern, files: &[RepoPath]) -> bool {
        let name = name_of(pattern.as_str());
        let mut own =
            self.reads.scope.iter().flat_map(Scope::files).filter(|it| it.as_str() != SNAPSHOT_FILE);
        name.contains('.')
            && !name.contains('*')
            && own.any(|it| files.iter().any(|file| it.covers_file(file)))
    }
}
