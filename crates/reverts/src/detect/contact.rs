//! Where a change's own work lies, relative to the work that it undoes.
//!
//! Both are compared with the old tree. Its author never saw the undone work, so the two meet only by chance.

use super::delta::{self, lines_between};
use super::suspect::{Suspect, Words};
use super::timeline::FileChange;
use crate::limits;

/// Each number counts lines of the undone work.
#[derive(Default)]
pub struct Contact {
    pub lines: usize,
    /// The own work changes the same lines or the next ones, or keeps these.
    pub contested: usize,
    /// The own work only adds other text in the same spot, as two authors do at the end of a file.
    pub rivalled: usize,
    /// The own work is a few lines away.
    pub near: usize,
    /// The own work is in just the same files.
    pub is_confined: bool,
    /// The own work uses a word that the undone work took out of that file, as when an import is needed again.
    pub needs_removed: bool,
    /// The words that the undone work brought into a file that was there before, or took out of it.
    pub marks: Words,
}

impl Contact {
    pub fn of(work: &[FileChange], suspect: &Suspect) -> Self {
        let mut contact = Self { is_confined: work.len() == suspect.changes.len(), ..Self::default() };
        for earlier in work {
            contact.lines += earlier.weight(suspect.texts);
            let (old_words, words) =
                (suspect.words(&earlier.before, None), suspect.words(&earlier.after, None));
            if earlier.before.is_some() && earlier.after.is_some() {
                contact.marks.extend(old_words.symmetric_difference(&words));
            }
            // git takes one author's new file for the other's, renamed, if they are alike.
            let is_edited = |later: &&FileChange| {
                later.after != earlier.before && !(earlier.before.is_none() && later.is_rename())
            };
            match suspect.change_to(earlier.file).filter(is_edited) {
                Some(later) => {
                    contact.add(earlier, later, &(&words - &old_words), suspect);
                    let (removed, own) = (
                        &old_words - &words,
                        delta::hunks(earlier.before.as_ref(), later.after.as_ref(), suspect.texts),
                    );
                    let uses = |bytes| !suspect.words(&later.after, Some(&bytes)).is_disjoint(&removed);
                    contact.needs_removed |= own.iter().filter_map(delta::Hunk::bytes).any(uses);
                }
                None => contact.is_confined = false,
            }
        }
        contact
    }

    fn add(&mut self, earlier: &FileChange, later: &FileChange, brought: &Words, suspect: &Suspect) {
        let old = suspect.texts.text_or_empty(earlier.before.as_ref()).unwrap_or_default();
        // Backwards, so that the places of both are in the old text.
        let back_from = |change: &FileChange| {
            let hunks = delta::hunks(change.after.as_ref(), earlier.before.as_ref(), suspect.texts);
            Vec::from_iter(hunks.into_iter().filter_map(|hunk| Some((hunk.bytes()?, hunk))))
        };
        let own = back_from(later);
        let stay = brought.intersection(&suspect.words(&later.after, None)).count();
        let is_alike = limits::HUNK_EDITED.is_reached(stay, brought.len());
        for (bytes, hunk) in back_from(earlier) {
            let next = own.partition_point(|(other, _)| other.end < bytes.start);
            let neighbours = own[next.saturating_sub(1)..].iter().take(2);
            let gaps = neighbours.map(|(place, other)| (lines_between(&old, &bytes, place), other));
            match gaps.min_by_key(|(gap, _)| *gap) {
                Some((0, other)) if hunk.added.is_empty() && other.added.is_empty() && !is_alike => {
                    self.rivalled += hunk.weight();
                }
                Some((0, _)) => self.contested += hunk.weight(),
                Some((gap, _)) if gap <= limits::CONTEXT_LINES => self.near += hunk.weight(),
                _ => {}
            }
        }
    }
}
