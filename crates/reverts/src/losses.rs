//! What `audit` and the review of a landing both do with the losses that they found.

use sameworld_base::Result;

use crate::detect::Loss;
use crate::detect::declared::{self, Declaration};
use crate::detect::delta::Texts;
use crate::detect::timeline::{Commit, Timeline};
use crate::findings::{Kind, Place};
use crate::git::Log;

/// The `losses` that none of the messages of `authors` declares.
pub fn undeclared(
    log: &Log,
    timeline: &Timeline,
    authors: &[Commit],
    kind: Kind,
    losses: Vec<Loss>,
) -> Result<Vec<Loss>> {
    let declarations: Vec<_> = authors.iter().map(|commit| Declaration::read(&commit.message)).collect();
    let covered = declared::covered(&declarations, kind, &commits(log, timeline, &losses)?);
    let undeclared = losses.into_iter().zip(covered).filter(|(_, is_covered)| !is_covered);
    Ok(undeclared.map(|(loss, _)| loss).collect())
}

/// For each loss, its commit and those that this merged.
pub fn commits(log: &Log, timeline: &Timeline, losses: &[Loss]) -> Result<Vec<Vec<Commit>>> {
    losses.iter().map(|loss| log.with_merged(&timeline.steps[loss.step].commit)).collect()
}

pub fn places(timeline: &Timeline, loss: &Loss, texts: &dyn Texts) -> Vec<Place> {
    let hunks = loss.hunks.iter().map(|&id| timeline.hunk(loss.step, id, texts));
    let mut places: Vec<Place> = hunks.map(|(change, hunk)| change.place(hunk)).collect();
    places.dedup();
    places
}
