//! Lines that a reset has taken out of their commit, and left in the file.

use std::ops::Range;

use sameworld_core::Result;
use sameworld_core::files::FileVersion;
use sameworld_core::work::{Mark, Note, Party};
use sameworld_git::Entry;
use sameworld_ownership::authors::Authorship;

use super::{ObservedFile, Scan};
use crate::transaction::WorkspaceTxn;

impl WorkspaceTxn<'_, '_> {
    /// They belong to the agent that reset, which may be squashing them. After a person's reset they are their
    /// authors' again, and the person's where no author is known.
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
        if resetter == Party::person() {
            for mark in record.marks.iter().filter(|mark| !mark.is_open()) {
                let shared = Vec::from_iter(lines.iter().filter_map(|range| common(range, &mark.lines)));
                shares.push((mark.by.clone(), shared));
            }
            lines = unmarked(entry.committed.as_ref(), &all);
        }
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
