//! Finds the old tree that a change was made on.
//!
//! Going back from the parent, a tree made on an old base gets nearer with every commit that it
//! undoes, and is nearest to that base. The commits since are then judged as one piece of work, so
//! that it does not matter how they built on each other.

use std::collections::BTreeMap;
use std::ops::Range;

use foldhash::{HashMap, HashSet};

use super::Loss;
use super::delta::{Extent, Hunk, Line};
use super::judge::{Judgement, Suspect};
use super::timeline::{FileChange, FileId, HunkId, Timeline};
use crate::limits;

pub struct Rollback {
    /// Newest first.
    pub losses: Vec<Loss>,
    pub has_own_work: bool,
}

/// The run of commits that `suspect` undoes and that ends with the last of the first `steps`.
pub fn rollback(timeline: &Timeline, steps: usize, suspect: &Suspect) -> Option<Rollback> {
    nearer_bases(timeline, steps, suspect).into_iter().rev().find_map(|base| {
        let work = combine(timeline, base..steps);
        let judgement = suspect.judge(&work);
        let is_undone = judgement.undone > 0
            && limits::WORK_UNDONE.is_reached(judgement.undone, judgement.weight)
            && !limits::WORK_KEPT.is_exceeded(judgement.kept, judgement.weight);
        let losses = is_undone.then(|| share_out(timeline, base..steps, &work, &judgement, suspect))?;
        (!losses.is_empty()).then(|| Rollback { losses, has_own_work: has_own_work(&work, suspect) })
    })
}

/// For each line, how many more of it the suspect's tree has than the tree that the walk is at.
#[derive(Default)]
struct Difference {
    surplus: HashMap<(FileId, Line), i32>,
    distance: usize,
}

impl Difference {
    /// Goes back over a hunk. Returns how many of the lines that it added are in the suspect's tree.
    fn go_back(&mut self, file: FileId, hunk: &Hunk) -> usize {
        hunk.removed.iter().for_each(|&line| _ = self.shift(file, line, -1));
        hunk.added.iter().filter(|&&line| !self.shift(file, line, 1)).count()
    }

    /// Whether that brought the trees nearer.
    fn shift(&mut self, file: FileId, line: Line, by: i32) -> bool {
        let surplus = self.surplus.entry((file, line)).or_default();
        let is_nearer = *surplus * by < 0;
        *surplus += by;
        self.distance = if is_nearer { self.distance - 1 } else { self.distance + 1 };
        is_nearer
    }

    fn of(suspect: &Suspect) -> Self {
        let mut difference = Self::default();
        for change in suspect.changes {
            change.hunks(suspect.texts).iter().for_each(|hunk| _ = difference.go_back(change.file, hunk));
        }
        difference
    }
}

/// The steps before which the tree was nearer to the suspect's than ever since, newest first.
fn nearer_bases(timeline: &Timeline, steps: usize, suspect: &Suspect) -> Vec<usize> {
    let mut difference = Difference::of(suspect);
    let (mut bases, mut nearest) = (Vec::new(), difference.distance);
    for step in (steps.saturating_sub(limits::STALE_COMMITS)..steps).rev() {
        let (mut weight, mut kept) = (0, 0);
        for change in &timeline.steps[step].changes {
            let later = suspect.change_to(change.file);
            for hunk in change.hunks(suspect.texts) {
                // A change of spacing leaves no trace in a later change of lines.
                let has_lines = |later: &FileChange| {
                    later.hunks(suspect.texts).iter().all(|hunk| hunk.extent != Extent::Content)
                };
                if hunk.extent != Extent::Content || !later.is_some_and(has_lines) {
                    weight += hunk.weight();
                    kept += difference.go_back(change.file, hunk);
                }
            }
        }
        // One line may be in both by chance, as an import often is.
        let touches = |change: &FileChange| suspect.change_to(change.file).is_some();
        let by_chance = usize::from(timeline.steps[step].changes.iter().all(touches));
        if limits::WORK_KEPT.is_exceeded(kept.saturating_sub(by_chance), weight) {
            break;
        }
        if difference.distance < nearest {
            nearest = difference.distance;
            bases.push(step);
        }
    }
    bases
}

/// Several commits as one.
fn combine(timeline: &Timeline, steps: Range<usize>) -> Vec<FileChange> {
    let mut files = BTreeMap::<FileId, FileChange>::new();
    for change in timeline.steps[steps].iter().flat_map(|step| &step.changes) {
        let combined = match files.remove(&change.file) {
            Some(first) => FileChange::of(change.file, first.before, change.after.clone()),
            None => change.clone(),
        };
        files.insert(change.file, combined);
    }
    files.into_values().filter(|change| change.before != change.after).collect()
}

/// Gives each commit its part of what was undone of their combined `work`.
fn share_out(
    timeline: &Timeline,
    steps: Range<usize>,
    work: &[FileChange],
    judgement: &Judgement,
    suspect: &Suspect,
) -> Vec<Loss> {
    let lines = |hunk: &Hunk| [&hunk.removed[..], &hunk.added[..]].concat();
    let mut is_undone = HashMap::<(FileId, Line), bool>::default();
    for change in work {
        let all = change.hunks(suspect.texts).iter().flat_map(lines);
        is_undone.extend(all.map(|line| ((change.file, line), false)));
    }
    let mut files = HashSet::default();
    for id in &judgement.undone_hunks {
        let change = &work[id.change];
        files.insert(change.file);
        let undone = lines(&change.hunks(suspect.texts)[id.hunk]);
        is_undone.extend(undone.into_iter().map(|line| ((change.file, line), true)));
    }
    let loss = |step: usize| {
        let mut hunks = Vec::new();
        for (index, change) in timeline.steps[step].changes.iter().enumerate() {
            // A line that the combined work lacks was replaced within the run, and is lost with it.
            let is_lost = |line: &Line| is_undone.get(&(change.file, *line)).copied().unwrap_or(true);
            for (number, hunk) in change.hunks(suspect.texts).iter().enumerate() {
                let lost = lines(hunk).into_iter().filter(is_lost).count();
                if files.contains(&change.file) && limits::WORK_UNDONE.is_exceeded(lost, hunk.weight()) {
                    hunks.push(HunkId { change: index, hunk: number });
                }
            }
        }
        (!hunks.is_empty()).then_some(Loss { step, hunks })
    };
    steps.rev().filter_map(loss).collect()
}

fn has_own_work(work: &[FileChange], suspect: &Suspect) -> bool {
    let undoing: HashMap<FileId, &FileChange> = work.iter().map(|change| (change.file, change)).collect();
    suspect.changes.iter().any(|later| {
        let Some(earlier) = undoing.get(&later.file) else { return true };
        let mut sides = super::delta::Sides::of(earlier.hunks(suspect.texts));
        let is_own = |hunk: &Hunk| {
            sides.added.take_all(&hunk.removed) + sides.removed.take_all(&hunk.added) < hunk.weight()
        };
        later.after != earlier.before && later.hunks(suspect.texts).iter().any(is_own)
    })
}
