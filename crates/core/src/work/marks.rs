//! Who wrote which lines of a file. This is part of the fold, so what it computes must never change.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::{FileRecord, FileStep, Party, Version, Via};
use crate::limits;
use crate::spelled_enum;
use crate::verdict::is_default;

/// Lines that a change replaced, counted in the file before it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Splice {
    pub at: u32,
    pub removed: u32,
    pub added: u32,
    /// Only the layout differs, as after a formatter. The lines stay their author's.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_layout: bool,
    /// Only some of the lines may have changed, and it is not known which. Their authors keep a share in all.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_coarse: bool,
}

spelled_enum! {
    pub enum MarkState {
        Uncommitted = "uncommitted",
        /// Uncommitted, and only a change of layout.
        Layout = "layout",
        /// Committed, released or ignored by git. It tells who wrote the lines, and protects nothing.
        Settled = "settled",
    }
}

/// No lines means that some were deleted there.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Mark {
    pub lines: Range<u32>,
    pub by: Party,
    pub state: MarkState,
}

impl Mark {
    pub fn is_persons_work(&self) -> bool {
        self.is_open() && self.by == Party::person()
    }

    pub fn is_open(&self) -> bool {
        self.state != MarkState::Settled
    }
}

impl Splice {
    pub fn replaces(&self, mark: &Mark) -> bool {
        self.at < mark.lines.end && mark.lines.start < self.end()
    }

    fn end(&self) -> u32 {
        self.at.saturating_add(self.removed)
    }
}

impl FileRecord {
    pub fn has_open_marks(&self) -> bool {
        self.marks.iter().any(Mark::is_open)
    }

    pub fn has_persons_work(&self) -> bool {
        self.marks.iter().any(Mark::is_persons_work)
    }

    pub fn is_made_by_agent(&self) -> bool {
        self.marks.iter().any(|mark| mark.lines.contains(&0) && mark.by.agent().is_some())
    }

    pub fn parked_at(&self, version: &Version) -> Option<&Vec<Mark>> {
        self.parked.iter().find(|(parked, _)| parked == version && version.is_some()).map(|(_, marks)| marks)
    }

    pub(crate) fn advance(&mut self, step: &FileStep, by: &Party, via: Via, seq: u64) {
        if !self.has_open_marks() {
            self.base.clone_from(&step.before);
        }
        if let Some(agent) = by.agent().filter(|_| via == Via::Tool || self.by.as_ref() != Some(by)) {
            self.origins.retain(|(author, _)| author != agent);
            self.origins.push((agent.clone(), step.before.clone()));
            self.origins.drain(..self.origins.len().saturating_sub(limits::FILE_ORIGINS));
        }
        let returned = self.parked_at(&step.after).filter(|_| !matches!(via, Via::Tool | Via::Git)).cloned();
        // A person gets no notice.
        let takes_a_persons = self
            .marks
            .iter()
            .any(|mark| mark.is_persons_work() && step.splices.iter().any(|it| it.replaces(mark)));
        if self.has_open_marks()
            && (via != Via::Tool || !step.notices.is_empty() || takes_a_persons || step.takes_lines)
        {
            self.parked.retain(|(version, _)| ![&step.before, &step.after].contains(&version));
            self.parked.push((step.before.clone(), self.marks.clone()));
            self.parked.drain(..self.parked.len().saturating_sub(limits::FILE_PARKED));
        }
        let author = step.credit.clone().map(Party::Known).or_else(|| (via != Via::Git).then(|| by.clone()));
        match returned {
            Some(marks) => self.marks = marks,
            // From the end, so that each splice's place is still as it was counted.
            None => {
                step.splices.iter().rev().for_each(|splice| self.splice(splice, author.as_ref()));
                step.carried.iter().for_each(|mark| self.unmark(&mark.lines));
                self.marks.extend(step.carried.iter().cloned());
            }
        }
        (self.scripts, self.is_typed) = (step.scripts.clone(), step.is_typed);
        self.tidy();
        (self.version, self.stamp, self.mode) = (step.after.clone(), step.stamp.clone(), step.mode_after);
        (self.by, self.seq, self.is_edited) = (Some(by.clone()), seq, via == Via::Tool);
    }

    pub(crate) fn mark(&mut self, lines: &[Range<u32>], by: &Party) {
        let state = MarkState::Uncommitted;
        self.marks.extend(lines.iter().map(|lines| Mark { lines: lines.clone(), by: by.clone(), state }));
        self.tidy();
    }

    pub(crate) fn settle(&mut self, is_chosen: impl Fn(&Party) -> bool) {
        for mark in self.marks.iter_mut().filter(|mark| is_chosen(&mark.by)) {
            mark.state = MarkState::Settled;
        }
        self.tidy();
    }

    fn unmark(&mut self, lines: &Range<u32>) {
        let count = lines.end - lines.start;
        let splice =
            Splice { at: lines.start, removed: count, added: count, is_layout: false, is_coarse: false };
        self.splice(&splice, None);
    }

    fn splice(&mut self, splice: &Splice, by: Option<&Party>) {
        let (at, end) = (splice.at, splice.end());
        let shifted = |line: u32| (line - splice.removed).saturating_add(splice.added);
        let mut authors: Vec<&Mark> = Vec::new();
        let mut kept = Vec::with_capacity(self.marks.len() + 2);
        for mark in &self.marks {
            let Range { start, end: stop } = mark.lines;
            let part = |lines| Mark { lines, ..mark.clone() };
            if stop <= at {
                kept.push(mark.clone());
            } else if start >= end {
                kept.push(part(shifted(start)..shifted(stop)));
            } else {
                kept.extend((start < at).then(|| part(start..at)));
                kept.extend((stop > end).then(|| part(shifted(end)..shifted(stop))));
                authors.extend((mark.state == MarkState::Uncommitted).then_some(mark));
            }
        }
        let lines = at..at.saturating_add(splice.added);
        let mark = |state| by.map(|by| Mark { lines: lines.clone(), by: by.clone(), state });
        if splice.is_layout || splice.is_coarse {
            kept.extend(authors.iter().map(|mark| Mark { lines: lines.clone(), ..(*mark).clone() }));
        }
        if !splice.is_layout {
            kept.extend(mark(MarkState::Uncommitted));
        } else if authors.is_empty() {
            kept.extend(mark(MarkState::Layout));
        }
        self.marks = kept;
    }

    /// Joins neighbours, and keeps the number of marks within its limit.
    fn tidy(&mut self) {
        self.join(0);
        if self.marks.len() > limits::FILE_MARKS {
            self.marks.retain(Mark::is_open);
        }
        // Wider marks protect too much, where fewer would protect too little.
        let mut gap = 1u32;
        while self.marks.len() > limits::FILE_MARKS && gap < u32::MAX {
            self.join(gap);
            gap = gap.saturating_mul(4);
        }
        self.marks.truncate(limits::FILE_MARKS);
    }

    fn join(&mut self, gap: u32) {
        let order = |mark: &Mark| (mark.state, mark.lines.is_empty(), mark.lines.start);
        self.marks.sort_by(|a, b| (&a.by, order(a)).cmp(&(&b.by, order(b))));
        self.marks.dedup_by(|next, last| {
            let joins = (&next.by, next.state) == (&last.by, last.state)
                && next.lines.is_empty() == last.lines.is_empty()
                && next.lines.start <= last.lines.end.saturating_add(gap);
            if joins {
                last.lines.end = last.lines.end.max(next.lines.end);
            }
            joins
        });
        self.marks.sort_by_key(|mark| mark.lines.start);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn change(record: &mut FileRecord, by: &str, (at, removed, added): (u32, u32, u32), is_layout: bool) {
        let splice = Splice { at, removed, added, is_layout, is_coarse: false };
        record.splice(&splice, Some(&Party::Known(by.parse().unwrap())));
        record.tidy();
    }

    fn marks(record: &FileRecord) -> Vec<String> {
        record.marks.iter().map(|mark| format!("{} {:?}", mark.by, mark.lines)).collect()
    }

    #[test]
    fn marks_follow_their_lines() {
        let mut record = FileRecord::default();
        change(&mut record, "a", (5, 0, 4), false);
        change(&mut record, "b", (6, 1, 2), false);
        assert_eq!(marks(&record), ["a 5..6", "b 6..8", "a 8..10"]);
        change(&mut record, "c", (1, 2, 0), false);
        assert_eq!(marks(&record), ["c 1..1", "a 3..4", "b 4..6", "a 6..8"]);
        change(&mut record, "a", (4, 2, 1), false);
        assert_eq!(marks(&record), ["c 1..1", "a 3..7"]);
    }

    #[test]
    fn a_formatter_takes_nobodys_lines() {
        let mut record = FileRecord::default();
        change(&mut record, "a", (5, 1, 1), false);
        change(&mut record, "b", (5, 1, 3), true);
        assert_eq!(marks(&record), ["a 5..8"]);
    }

    #[test]
    fn a_coarse_change_shares_its_lines_with_their_authors() {
        let mut record = FileRecord::default();
        change(&mut record, "a", (5, 1, 1), false);
        let splice = Splice { at: 2, removed: 8, added: 9, is_layout: false, is_coarse: true };
        record.splice(&splice, Some(&Party::Known("b".parse().unwrap())));
        assert_eq!(marks(&record), ["a 2..11", "b 2..11"]);
    }

    #[test]
    fn past_the_limit_marks_widen_and_no_author_is_lost() {
        let mut record = FileRecord::default();
        for line in 0..2 * limits::FILE_MARKS as u32 {
            change(&mut record, ["a", "b"][line as usize % 2], (line * 3, 1, 1), false);
        }
        assert!(record.marks.len() <= limits::FILE_MARKS);
        assert!(record.marks.iter().any(|mark| mark.by.to_string() == "b" && mark.lines.contains(&3)));
    }
}
