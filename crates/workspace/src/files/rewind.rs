//! What a reset has taken out of commits: lines that it left in their files, and work that it dropped.

use std::ops::Range;

use sameworld_core::Result;
use sameworld_core::files::FileVersion;
use sameworld_core::ids::CommitId;
use sameworld_core::work::{Mark, Note, Party};
use sameworld_git::Entry;
use sameworld_ownership::authors::Authorship;

use super::{ObservedFile, Scan};
use crate::transaction::WorkspaceTxn;

impl WorkspaceTxn<'_, '_> {
    /// Where `HEAD` was, if a reset has taken back committed lines that no agent wrote. Ask before the survey.
    pub fn reset_over_persons_lines(&self, scan: &Scan) -> Result<Option<CommitId>> {
        let mut has_persons = false;
        for (path, change) in &scan.moved {
            let record = self.state().file(&self.checkout.id, path)?.unwrap_or_default();
            // What a reset leaves in its file is not lost.
            let is_undone = !scan.entries.contains_key(path);
            has_persons = is_undone
                && (record.marks.is_empty() || {
                    let [before, after] = [&change.before, &change.after]
                        .map(|it| self.lookups.text_of(path, &record, it.as_ref()));
                    let (file, marks) =
                        (self.checkout.recorded_text(path, &record), Vec::from_iter(&record.marks));
                    Authorship::trace(&after, &before, &file, &marks)
                        .has_other_than(|party| party.agent().is_some())
                });
            if has_persons {
                break;
            }
        }
        Ok(scan.earlier.clone().filter(|_| has_persons))
    }

    /// They are their authors' again, but an agent that resets takes over those of agents, since it may be squashing.
    pub(super) fn own_uncommitted_again(&mut self, scan: &Scan, entry: &Entry) -> Result<()> {
        let ObservedFile { path, record, text, .. } = self.read(&entry.path)?;
        if record.version != text.version {
            return Ok(());
        }
        let (open, all) =
            (Vec::from_iter(record.marks.iter().filter(|it| it.is_open())), Vec::from_iter(&record.marks));
        let unmarked = |version: Option<&FileVersion>, marks: &[&Mark]| {
            Authorship::trace(&self.lookups.text_of(&path, &record, version), &text, &text, marks).unmarked()
        };
        let released = unmarked(scan.earlier_version(&path), &open);
        let mut lines = unmarked(entry.committed.as_ref(), &open);
        lines.retain(|range| !released.contains(range));

        let resetter = self.earlier_author(&path, &text.version);
        let mut shares = Vec::new();
        for mark in record.marks.iter().filter(|mark| !mark.is_open()) {
            let shared = Vec::from_iter(lines.iter().filter_map(|range| common(range, &mark.lines)));
            let is_taken_over = resetter != Party::person() && mark.by.agent().is_some();
            shares.push((if is_taken_over { &resetter } else { &mark.by }.clone(), shared));
        }
        let mut lines = unmarked(entry.committed.as_ref(), &all);
        lines.retain(|range| !released.contains(range));
        // Where agents' lines are known, the rest are a person's.
        let resetter = match resetter.agent() {
            Some(agent) if record.marks.is_empty() => Party::Unknown { among: vec![agent.clone()] },
            Some(_) => Party::person(),
            None => resetter,
        };
        for (by, lines) in
            shares.into_iter().chain([(resetter, lines)]).filter(|(_, lines)| !lines.is_empty())
        {
            self.note(Note::Listed { path: path.clone(), by, lines });
        }
        Ok(())
    }
}

/// An empty range stands for lines that were deleted there.
fn common(one: &Range<u32>, other: &Range<u32>) -> Option<Range<u32>> {
    let (start, end) = (one.start.max(other.start), one.end.min(other.end));
    (start < end || (start == end && (one.is_empty() || other.is_empty()))).then_some(start..end)
}
