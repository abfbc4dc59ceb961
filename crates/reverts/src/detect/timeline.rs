//! A line of commits, in which a file keeps its identity through renames and deletions.

use std::collections::BTreeMap;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use foldhash::HashMap;

use super::delta::{self, Extent, Hunk, Texts, Version};
use crate::findings::Place;
use crate::limits;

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

    pub fn is_of_run(&self) -> bool {
        self.message.lines().any(|line| line.starts_with(crate::RUN_TRAILER))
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

    pub fn is_rename(&self) -> bool {
        self.before.as_ref().zip(self.after.as_ref()).is_some_and(|(old, new)| old.path != new.path)
    }

    pub fn place(&self, hunk: &Hunk) -> Place {
        let path = self.after.as_ref().or(self.before.as_ref()).map_or(&[][..], |version| &version.path);
        let line = match hunk.extent {
            Extent::Lines { line, .. } if self.before.is_some() && self.after.is_some() => Some(line),
            _ => None,
        };
        Place { path: path.into(), line }
    }

    fn old_path(&self) -> &[u8] {
        self.before.as_ref().or(self.after.as_ref()).map_or(&[], |version| &version.path)
    }
}

/// A hunk among the file changes of one commit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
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
    /// The names that renames left behind.
    former_paths: HashMap<Box<[u8]>, FileId>,
    is_too_short: AtomicBool,
}

impl Timeline {
    /// Whether some change may have been made on a tree from before the first step.
    pub fn is_too_short(&self) -> bool {
        self.is_too_short.load(Ordering::Relaxed)
    }

    pub fn note_too_short(&self) {
        self.is_too_short.store(true, Ordering::Relaxed);
    }

    pub fn push(&mut self, commit: Commit, changes: Vec<FileChange>) {
        let changes = self.identify(changes);
        for (index, change) in changes.iter().enumerate() {
            if let Some(before) = &change.before {
                self.by_path.remove(&before.path);
                // A deleted file keeps its name, so that it is known when it comes back.
                let names = if change.after.is_some() { &mut self.former_paths } else { &mut self.by_path };
                if change.after.is_none() || change.is_rename() {
                    names.insert(before.path.clone(), change.file);
                }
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
    pub fn identify(&self, changes: Vec<FileChange>) -> Vec<FileChange> {
        let mut changes = self.mirror_earlier_renames(changes);
        let mut unused = self.files.len();
        for change in &mut changes {
            change.file = self.by_path.get(change.old_path()).copied().unwrap_or_else(|| {
                unused += 1;
                unused - 1
            });
        }
        changes
    }

    /// git pairs names by likeness, so it may see a rename on the way there and none on the way
    /// back, or the reverse. This makes the way back agree.
    fn mirror_earlier_renames(&self, changes: Vec<FileChange>) -> Vec<FileChange> {
        let was_just_deleted = |version: &Version| {
            let last = self.by_path.get(&version.path).and_then(|&file| self.files[file].last());
            last.is_some_and(|&(step, index)| {
                self.steps.len() - step <= limits::STALE_COMMITS
                    && self.steps[step].changes[index].after.is_none()
            })
        };
        let (mut result, mut deleted) = (Vec::new(), BTreeMap::new());
        for change in changes {
            if change.is_rename() && change.after.as_ref().is_some_and(was_just_deleted) {
                result.extend([FileChange::new(change.before, None), FileChange::new(None, change.after)]);
            } else if let Some(&file) = self.by_path.get(change.old_path()).filter(|_| change.after.is_none())
            {
                deleted.insert(file, change);
            } else {
                result.push(change);
            }
        }
        for added in result.iter_mut().filter(|change| change.before.is_none()) {
            if let Some(gone) = self.former_paths.get(added.old_path()).and_then(|file| deleted.remove(file))
            {
                *added = FileChange::new(gone.before, added.after.take());
            }
        }
        result.extend(deleted.into_values());
        result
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
