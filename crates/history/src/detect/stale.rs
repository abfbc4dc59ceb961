//! Finds the old tree that a change was made on.
//!
//! Going back from the parent, a tree made on an old base gets nearer with every commit that it
//! undoes, and is nearest to that base. The commits since are then judged as one piece of work, so
//! that it does not matter how they built on each other.

use std::collections::BTreeMap;
use std::ops::Range;

use foldhash::{HashMap, HashSet};

use super::Loss;
use super::delta::{Extent, Hunk, Line, Sides};
use super::judge::{Fate, Ruling, judge, weigh};
use super::suspect::Suspect;
use super::timeline::{FileChange, FileId, HunkId, Timeline};
use crate::limits;

#[derive(Default)]
pub struct Rollback {
    /// Newest first.
    pub losses: Vec<Loss>,
    pub has_own_work: bool,
}

/// The run of commits that `suspect` undoes and that ends with the last of the first `steps`.
pub fn rollback(timeline: &Timeline, steps: usize, suspect: &Suspect) -> Option<Rollback> {
    nearer_bases(timeline, steps, suspect).into_iter().rev().find_map(|base| {
        let work = combine(timeline, base..steps);
        let rulings = judge(suspect, &work);
        let is_old_tree = is_old_tree(&work, &rulings, suspect);
        let losses = is_old_tree.then(|| share_out(timeline, base..steps, &work, &rulings, suspect))??;
        (!losses.is_empty()).then(|| Rollback { losses, has_own_work: has_own_work(&work, suspect) })
    })
}

/// An old tree lacks all of the work, in every file. A cleanup takes out the bulk of it, such as a
/// generated file, and leaves the rest alone.
fn is_old_tree(work: &[FileChange], rulings: &[Ruling], suspect: &Suspect) -> bool {
    let is_undone = |rulings: &&[Ruling]| {
        let undone = weigh(rulings, |ruling| ruling.fate == Fate::Undone);
        undone > 0 && limits::WORK_UNDONE.is_reached(undone, weigh(rulings, |_| true))
    };
    let kept = rulings.iter().map(|ruling| if let Fate::Kept(lines) = ruling.fate { lines } else { 0 }).sum();
    let undone_files = rulings.chunk_by(|a, b| a.id.change == b.id.change).filter(is_undone).count();
    // Both sides may well add the same empty file.
    let is_untouched =
        |change: &&FileChange| suspect.change_to(change.file).is_none() && change.weight(suspect.texts) > 1;
    is_undone(&rulings)
        && !limits::WORK_KEPT.is_exceeded(kept, weigh(rulings, |_| true))
        && limits::FILES_UNDONE.is_reached(undone_files, work.len())
        && !limits::FILES_UNTOUCHED.is_exceeded(work.iter().filter(is_untouched).count(), work.len())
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

    fn forget(&mut self, file: FileId) {
        let of_file = self.surplus.extract_if(|(other, _), _| *other == file);
        self.distance -= of_file.map(|(_, surplus)| surplus.unsigned_abs() as usize).sum::<usize>();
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
            // Whether a new file was renamed, or lost beside a similar one, is for the judge to say.
            if let Some(later) = later.filter(|later| change.before.is_none() && later.is_rename()) {
                difference.forget(later.file);
                continue;
            }
            // A change of spacing leaves no trace in a later change of lines.
            let is_whole = |hunk: &Hunk| hunk.extent == Extent::Content;
            let hides_whole = later.is_some_and(|later| !later.hunks(suspect.texts).iter().any(is_whole));
            for hunk in change.hunks(suspect.texts).iter().filter(|hunk| !(hides_whole && is_whole(hunk))) {
                weight += hunk.weight();
                kept += difference.go_back(change.file, hunk);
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

/// Gives each commit its part of what was lost of their combined `work`. None if one of them is
/// still in place: an old tree cannot skip a commit.
fn share_out(
    timeline: &Timeline,
    steps: Range<usize>,
    work: &[FileChange],
    rulings: &[Ruling],
    suspect: &Suspect,
) -> Option<Vec<Loss>> {
    let mut by_line = HashMap::<(FileId, Line), &Ruling>::default();
    let mut files_with_losses = HashSet::default();
    for ruling in rulings {
        let change = &work[ruling.id.change];
        let hunk = &change.hunks(suspect.texts)[ruling.id.hunk];
        by_line.extend(hunk.lines().map(|line| ((change.file, line), ruling)));
        files_with_losses.extend(ruling.is_lost().then_some(change.file));
    }
    let mut losses = Vec::new();
    for step in steps.rev() {
        let (mut hunks, mut has_kept_hunk) = (Vec::new(), false);
        for (index, change) in timeline.steps[step].changes.iter().enumerate() {
            for (number, hunk) in change.hunks(suspect.texts).iter().enumerate() {
                let is_mostly = |test: &dyn Fn(Option<&&Ruling>) -> bool| {
                    let lines = hunk.lines().filter(|&line| test(by_line.get(&(change.file, line))));
                    limits::WORK_UNDONE.is_exceeded(lines.count(), hunk.weight())
                };
                has_kept_hunk |=
                    is_mostly(&|ruling| ruling.is_some_and(|ruling| matches!(ruling.fate, Fate::Kept(1..))));
                // A line that the combined work lacks was replaced within the run, and is lost with it.
                if files_with_losses.contains(&change.file)
                    && is_mostly(&|ruling| ruling.is_none_or(|ruling| ruling.is_lost()))
                {
                    hunks.push(HunkId { change: index, hunk: number });
                }
            }
        }
        if !hunks.is_empty() {
            losses.push(Loss { step, hunks });
        } else if has_kept_hunk {
            return None;
        }
    }
    Some(losses)
}

fn has_own_work(work: &[FileChange], suspect: &Suspect) -> bool {
    let undoing: HashMap<FileId, &FileChange> = work.iter().map(|change| (change.file, change)).collect();
    suspect.changes.iter().any(|later| {
        let Some(earlier) = undoing.get(&later.file) else { return true };
        let mut sides = Sides::of(earlier.hunks(suspect.texts));
        let is_own = |hunk: &Hunk| {
            sides.added.take_all(&hunk.removed) + sides.removed.take_all(&hunk.added) < hunk.weight()
        };
        later.after != earlier.before && later.hunks(suspect.texts).iter().any(is_own)
    })
}
