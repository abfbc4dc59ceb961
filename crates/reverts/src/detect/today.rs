//! What became of undone work afterwards.

use std::collections::BTreeMap;

use super::Loss;
use super::delta::{Hunk, Sides, Texts};
use super::timeline::{FileChange, FileId, Timeline};
use crate::findings::Today;
use crate::limits;

pub struct Aftermath {
    pub today: Today,
    /// The step that put most of the work back. Later commits may have changed it again.
    pub restored_by: Option<usize>,
}

/// Follows the work that the step `undoing` lost to the end of the timeline.
pub fn aftermath(timeline: &Timeline, undoing: usize, loss: &Loss, texts: &dyn Texts) -> Aftermath {
    let mut lost = BTreeMap::<FileId, Vec<&Hunk>>::new();
    for &id in &loss.hunks {
        let (change, hunk) = timeline.hunk(loss.step, id, texts);
        lost.entry(change.file).or_default().push(hunk);
    }
    let weight = lost.values().flatten().map(|hunk| hunk.weight()).sum();
    let (mut present, mut by_step) = (0, BTreeMap::<usize, usize>::new());
    for (&file, hunks) in &lost {
        let redone = |change: &FileChange| {
            let mut sides = Sides::of(change.hunks(texts));
            let lines =
                |hunk: &&Hunk| sides.added.take_all(&hunk.added) + sides.removed.take_all(&hunk.removed);
            if change.after.is_none() && hunks.iter().any(|hunk| !hunk.added.is_empty()) {
                return 0;
            }
            hunks.iter().map(lines).sum::<usize>()
        };
        let since: Vec<_> = timeline.changes_to(file, undoing + 1..timeline.steps.len()).collect();
        for (step, change) in since.iter().take(limits::OLDER_FILE_CHANGES) {
            *by_step.entry(*step).or_default() += redone(change);
        }
        if let Some(((_, first), (_, last))) = since.first().zip(since.last()) {
            present += redone(&FileChange::new(first.before.clone(), last.after.clone()));
        }
    }
    let today = if limits::WORK_PRESENT.is_reached(present, weight) {
        Today::Present
    } else if limits::WORK_MISSING.is_exceeded(present, weight) {
        Today::PartlyPresent
    } else {
        Today::Missing
    };
    let restoring = by_step.into_iter().find(|(_, lines)| limits::WORK_PRESENT.is_reached(*lines, weight));
    Aftermath { today, restored_by: restoring.map(|(step, _)| step) }
}
