//! A line of commits, in which a file keeps its identity through renames and deletions.

use std::sync::OnceLock;

use foldhash::HashMap;

use super::delta::{self, Extent, Hunk, Texts, Version};
use crate::findings::Place;

pub type FileId = usize;

#[derive(Clone, Debug, Default)]
pub struct Commit {
    pub id: String,
    pub parents: Vec<String>,
    pub author: String,
    pub message: String,
}

impl Commit {
    pub fn subject(&self) -> &str {
        self.message.lines().next().unwrap_or_default()
    }
}

#[derive(Clone, Debug)]
pub struct FileChange {
    /// Given by the timeline.
    pub file: FileId,
    pub before: Option<Version>,
    pub after: Option<Version>,
    hunks: OnceLock<Vec<Hunk>>,
}

impl FileChange {
    pub fn new(before: Option<Version>, after: Option<Version>) -> Self {
        Self::of(0, before, after)
    }

    pub fn of(file: FileId, before: Option<Version>, after: Option<Version>) -> Self {
        Self { file, before, after, hunks: OnceLock::new() }
    }

    /// Computed when first asked for.
    pub fn hunks(&self, texts: &dyn Texts) -> &[Hunk] {
        self.hunks.get_or_init(|| delta::hunks(self.before.as_ref(), self.after.as_ref(), texts))
    }

    pub fn weight(&self, texts: &dyn Texts) -> usize {
        self.hunks(texts).iter().map(Hunk::weight).sum()
    }

    pub fn place(&self, hunk: &Hunk) -> Place {
        let path = self.after.as_ref().or(self.before.as_ref()).map_or(&[][..], |version| &version.path);
        let line = match hunk.extent {
            Extent::Lines { line, .. } if self.before.is_some() && self.after.is_some() => Some(line),
            _ => None,
        };
        Place { path: String::from_utf8_lossy(path).into_owned(), line }
    }

    fn old_path(&self) -> &[u8] {
        self.before.as_ref().or(self.after.as_ref()).map_or(&[], |version| &version.path)
    }
}

/// A hunk among the file changes of one commit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct HunkId {
    pub change: usize,
    pub hunk: usize,
}

pub struct Step {
    pub commit: Commit,
    pub changes: Vec<FileChange>,
}

#[derive(Default)]
pub struct Timeline {
    /// Oldest first.
    pub steps: Vec<Step>,
    /// For each file, the step and the index there of each of its changes, oldest first.
    files: Vec<Vec<(usize, usize)>>,
    by_path: HashMap<Box<[u8]>, FileId>,
}

impl Timeline {
    pub fn push(&mut self, commit: Commit, changes: Vec<FileChange>) {
        let changes = self.identify(changes);
        for (index, change) in changes.iter().enumerate() {
            if let Some(before) = change.before.as_ref() {
                // A deleted file keeps its name, so that it is known when it comes back.
                match change.after {
                    Some(_) => self.by_path.remove(&before.path),
                    None => self.by_path.insert(before.path.clone(), change.file),
                };
            }
            self.files.resize_with(self.files.len().max(change.file + 1), Vec::new);
            self.files[change.file].push((self.steps.len(), index));
        }
        let names =
            changes.iter().filter_map(|change| Some((change.after.as_ref()?.path.clone(), change.file)));
        self.by_path.extend(names);
        self.steps.push(Step { commit, changes });
    }

    /// Says which files `changes` would touch as the next commit.
    pub fn identify(&self, mut changes: Vec<FileChange>) -> Vec<FileChange> {
        let mut unused = self.files.len();
        for change in &mut changes {
            change.file = self.by_path.get(change.old_path()).copied().unwrap_or_else(|| {
                unused += 1;
                unused - 1
            });
        }
        changes
    }

    pub fn file_count(&self) -> usize {
        self.files.len()
    }

    /// The changes to `file` in some steps, oldest first, each with its step.
    pub fn changes_to(
        &self,
        file: FileId,
        steps: std::ops::Range<usize>,
    ) -> impl DoubleEndedIterator<Item = (usize, &FileChange)> {
        let all = self.files.get(file).map_or(&[][..], Vec::as_slice);
        let before = |step: usize| all.partition_point(|change| change.0 < step);
        let within = all.get(before(steps.start)..before(steps.end)).unwrap_or_default();
        within.iter().map(|&(step, index)| (step, &self.steps[step].changes[index]))
    }

    pub fn hunk(&self, step: usize, id: HunkId, texts: &dyn Texts) -> (&FileChange, &Hunk) {
        let change = &self.steps[step].changes[id.change];
        (change, &change.hunks(texts)[id.hunk])
    }
}
