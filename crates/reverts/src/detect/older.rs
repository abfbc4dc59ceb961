//! Finds undone commits at any depth, whatever happened to their files since.

use std::collections::BTreeMap;
use std::ops::Range;

use super::Loss;
use super::delta::Sides;
use super::judge::{Ruling, judge, lost_hunks, weigh};
use super::suspect::Suspect;
use super::timeline::{FileChange, Timeline};
use crate::limits;

/// The commits among the first `steps` that `suspect` undoes, newest first.
pub fn losses(timeline: &Timeline, steps: usize, suspect: &Suspect) -> Vec<Loss> {
    let within = steps.saturating_sub(limits::OLDER_COMMITS)..steps;
    undone(timeline, trace(timeline, within, limits::OLDER_FILE_CHANGES, suspect), suspect)
}

/// The same among all of `steps`, however many they are and however often they changed a file.
pub fn losses_among(timeline: &Timeline, steps: Range<usize>, suspect: &Suspect) -> Vec<Loss> {
    undone(timeline, trace(timeline, steps, usize::MAX, suspect), suspect)
}

fn undone(timeline: &Timeline, taken_back: BTreeMap<usize, usize>, suspect: &Suspect) -> Vec<Loss> {
    let loss = |(step, taken_back): (usize, usize)| {
        let work = &timeline.steps[step].changes;
        let is_rolled_back = |earlier: &FileChange| {
            let later = suspect.change_to(earlier.file);
            earlier.before.is_some()
                && later.is_some_and(|later| later.after == earlier.before && later.before == earlier.after)
        };
        let mut weight = 0;
        let may_be_undone = work.iter().all(|change| {
            weight += change.weight(suspect.texts);
            limits::WORK_TRACED.is_reached(taken_back, weight)
        });
        if !may_be_undone && !work.iter().any(is_rolled_back) {
            return None;
        }
        let rulings = judge(suspect, work);
        let hunks = lost_hunks(&rulings);
        let is_undone = limits::WORK_UNDONE
            .is_reached(weigh(&rulings, Ruling::is_lost), weigh(&rulings, |_| true))
            || hunks.iter().any(|id| is_rolled_back(&work[id.change]));
        is_undone.then_some(Loss { step, hunks })
    };
    taken_back.into_iter().rev().filter_map(loss).collect()
}

/// How many lines of each step the suspect takes back. A line belongs to the newest commit that
/// added or removed it, so a change that was made twice is undone once.
fn trace(
    timeline: &Timeline,
    steps: Range<usize>,
    file_changes: usize,
    suspect: &Suspect,
) -> BTreeMap<usize, usize> {
    let mut taken_back = BTreeMap::new();
    for later in suspect.changes {
        let mut sides = None;
        for (step, earlier) in timeline.changes_to(later.file, steps.clone()).rev().take(file_changes) {
            // Deleting a file undoes its creation, but not every edit that it ever had.
            if later.after.is_none() && earlier.before.is_some() {
                continue;
            }
            let sides = sides.get_or_insert_with(|| Sides::of(later.hunks(suspect.texts)));
            let lines: usize = (earlier.hunks(suspect.texts).iter())
                .map(|hunk| sides.removed.take_all(&hunk.added) + sides.added.take_all(&hunk.removed))
                .sum();
            if lines > 0 {
                *taken_back.entry(step).or_default() += lines;
            }
        }
    }
    taken_back
}
