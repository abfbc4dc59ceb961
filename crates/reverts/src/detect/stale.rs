//! Finds the old tree that a change was made on.
//!
//! Going back from the parent, a tree made on an old base gets nearer with every commit that it
//! undoes, and is nearest to that base. The commits since are then judged as one piece of work, so
//! that it does not matter how they built on each other.

use std::collections::BTreeMap;
use std::ops::Range;

use foldhash::{HashMap, HashSet};

use super::Loss;
use super::contact::Contact;
use super::delta::{Extent, Hunk, Line, Sides, Texts};
use super::judge::{Fate, Ruling, judge, weigh};
use super::suspect::Suspect;
use super::timeline::{FileChange, FileId, HunkId, Timeline};
use crate::limits;

#[derive(Default)]
pub struct Rollback {
    /// Newest first.
    pub losses: Vec<Loss>,
    pub has_own_work: bool,
    pub contact: Contact,
}

/// The run of commits that `suspect` undoes and that ends with the last of the first `steps`.
pub fn rollback(timeline: &Timeline, steps: usize, suspect: &Suspect) -> Option<Rollback> {
    let bases = nearer_bases(timeline, steps, suspect).into_iter().rev().enumerate();
    let mut tried =
        bases.filter(|(rank, base)| *rank < limits::FAR_BASES || steps - base <= limits::STALE_COMMITS);
    tried.find_map(|(_, base)| {
        let work = combine(timeline, base..steps);
        if !is_touched_throughout(&work, suspect) {
            return None;
        }
        let rulings = judge(suspect, &work);
        let is_old_tree = is_mostly_undone(&work, &rulings);
        let losses = is_old_tree.then(|| share_out(timeline, base..steps, &work, &rulings, suspect))??;
        Some(Rollback {
            losses,
            has_own_work: has_own_work(&work, suspect),
            contact: Contact::of(&work, suspect),
        })
    })
}

/// An old tree lacks all of the work, in every file. A cleanup takes out the bulk of it, such as a
/// generated file, and leaves the rest alone.
fn is_touched_throughout(work: &[FileChange], suspect: &Suspect) -> bool {
    // Both sides may well add the same empty file.
    let untouched = work
        .iter()
        .filter(|change| suspect.change_to(change.file).is_none() && change.weight(suspect.texts) > 1);
    !(1..).zip(untouched).any(|(count, _)| limits::FILES_UNTOUCHED.is_exceeded(count, work.len()))
}

/// By lines and by files alike, the work is mostly undone, and little of it is left in place.
fn is_mostly_undone(work: &[FileChange], rulings: &[Ruling]) -> bool {
    let is_undone = |rulings: &&[Ruling]| {
        let undone = weigh(rulings, |ruling| ruling.fate == Fate::Undone);
        undone > 0 && limits::WORK_UNDONE.is_reached(undone, weigh(rulings, |_| true))
    };
    let kept = rulings.iter().map(|ruling| if let Fate::Kept(lines) = ruling.fate { lines } else { 0 }).sum();
    let undone_files = rulings.chunk_by(|a, b| a.id.change == b.id.change).filter(is_undone).count();
    is_undone(&rulings)
        && !limits::WORK_KEPT.is_exceeded(kept, weigh(rulings, |_| true))
        && limits::FILES_UNDONE.is_reached(undone_files, work.len())
}

/// For each line of the files that the suspect changes, how many more of it the suspect's tree has
/// than the tree that the walk is at.
#[derive(Default)]
struct Difference {
    surplus: HashMap<(FileId, Line), i32>,
    distance: usize,
}

impl Difference {
    fn apply(&mut self, file: FileId, hunk: &Hunk) {
        hunk.removed.iter().for_each(|&line| self.shift(file, line, -1));
        hunk.added.iter().for_each(|&line| self.shift(file, line, 1));
    }

    fn shift(&mut self, file: FileId, line: Line, by: i32) {
        let surplus = self.surplus.entry((file, line)).or_default();
        self.distance = if *surplus * by < 0 { self.distance - 1 } else { self.distance + 1 };
        *surplus += by;
    }

    /// Goes back over `earlier`. The suspect changes the same file with `later`.
    fn go_back(&mut self, earlier: &FileChange, later: &FileChange, texts: &dyn Texts) {
        // Whether a new file was renamed, or lost beside a similar one, is for the judge to say.
        if earlier.before.is_none() && later.is_rename() {
            return self.forget(later.file);
        }
        // A change of spacing leaves no trace in a later change of lines.
        let is_whole = |hunk: &Hunk| hunk.extent == Extent::Content;
        let shows_whole = later.hunks(texts).iter().any(is_whole);
        for hunk in earlier.hunks(texts).iter().filter(|hunk| shows_whole || !is_whole(hunk)) {
            self.apply(later.file, hunk);
        }
    }

    fn forget(&mut self, file: FileId) {
        let of_file = self.surplus.extract_if(|(other, _), _| *other == file);
        self.distance -= of_file.map(|(_, surplus)| surplus.unsigned_abs() as usize).sum::<usize>();
    }

    fn of(suspect: &Suspect) -> Self {
        let mut difference = Self::default();
        for change in suspect.changes {
            change.hunks(suspect.texts).iter().for_each(|hunk| difference.apply(change.file, hunk));
        }
        difference
    }
}

/// The steps before which the tree was nearer to the suspect's than ever since, newest first.
fn nearer_bases(timeline: &Timeline, steps: usize, suspect: &Suspect) -> Vec<usize> {
    let mut difference: Option<Difference> = None;
    let (mut bases, mut nearest) = (Vec::new(), usize::MAX);
    let (mut detour, mut unrelated, mut level) = (0, 0, 0);
    let is_undone_anyway = |change: &FileChange, step| {
        suspect.change_to(change.file).is_none() && is_back(timeline, change.file, step, steps)
    };
    for step in (0..steps).rev() {
        let changes = &timeline.steps[step].changes;
        if changes.iter().all(|change| is_undone_anyway(change, step)) {
            continue;
        }
        (detour, unrelated) = (detour + 1, unrelated + 1);
        let mut last_distance = difference.as_ref().map(|difference| difference.distance);
        for (earlier, later) in
            changes.iter().filter_map(|change| Some((change, suspect.change_to(change.file)?)))
        {
            let difference = difference.get_or_insert_with(|| {
                let difference = Difference::of(suspect);
                nearest = difference.distance;
                last_distance = Some(nearest);
                difference
            });
            difference.go_back(earlier, later, suspect.texts);
            unrelated = 0;
        }
        if let Some(nearer) = difference.as_ref().filter(|difference| difference.distance < nearest) {
            (nearest, detour, level) = (nearer.distance, 0, 0);
            bases.push(step);
        } else if unrelated == 0
            && level < limits::LEVEL_COMMITS
            && difference.as_ref().map(|difference| difference.distance) == last_distance
        {
            (detour, level) = (detour - 1, level + 1);
        } else if detour > limits::DETOUR_COMMITS || unrelated > limits::UNRELATED_COMMITS {
            return bases;
        }
    }
    if detour == 0 || !bases.is_empty() {
        timeline.note_too_short();
    }
    bases
}

/// Whether the first `steps` commits leave `file` as it was before `step`, or before a commit shortly under it.
fn is_back(timeline: &Timeline, file: FileId, step: usize, steps: usize) -> bool {
    let Some((_, last)) = timeline.changes_to(file, step..steps).next_back() else { return false };
    let mut earlier = timeline.changes_to(file, steps.saturating_sub(limits::LEVEL_COMMITS)..step + 1);
    earlier.any(|(_, change)| change.before == last.after)
}

/// Several commits as one, in the order of their files.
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
/// still in place, since an old tree cannot skip a commit, or if half of them were only reworked.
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
    let (mut losses, mut reworked_commits) = (Vec::new(), 0);
    for step in steps.rev() {
        let (mut hunks, mut lost, mut kept) = (Vec::new(), 0, 0);
        for (index, change) in timeline.steps[step].changes.iter().enumerate() {
            for (number, hunk) in change.hunks(suspect.texts).iter().enumerate() {
                let is_mostly = |test: &dyn Fn(Option<&&Ruling>) -> bool| {
                    let lines = hunk.lines().filter(|&line| test(by_line.get(&(change.file, line))));
                    limits::WORK_UNDONE.is_exceeded(lines.count(), hunk.weight())
                };
                if is_mostly(&|ruling| ruling.is_some_and(|ruling| ruling.is_kept())) {
                    kept += hunk.weight();
                }
                // A line that the combined work lacks was replaced within the run, and is lost with it.
                if files_with_losses.contains(&change.file)
                    && is_mostly(&|ruling| ruling.is_none_or(|ruling| ruling.is_lost()))
                {
                    hunks.push(HunkId { change: index, hunk: number });
                    lost += hunk.weight();
                }
            }
        }
        if kept > lost {
            return None;
        }
        // A commit that only moved or spaced lines leaves none to follow.
        let is_in_work = |change: &FileChange| {
            work.binary_search_by_key(&change.file, |it| it.file).is_ok()
                && change.hunks(suspect.texts).iter().any(|hunk| hunk.extent != Extent::Content)
        };
        reworked_commits += usize::from(lost == 0 && timeline.steps[step].changes.iter().any(is_in_work));
        losses.extend((lost > 0).then_some(Loss { step, hunks }));
    }
    (losses.len() > reworked_commits).then_some(losses)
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
