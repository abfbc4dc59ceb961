//! What a later change did to each hunk of some earlier work: undid it, reworked it or kept it.

use std::cell::OnceCell;
use std::ops::Range;

use foldhash::{HashMap, HashSet};

use super::delta::{Extent, Hunk, Line, Sides, Texts, Version, hash, is_word_byte};
use super::timeline::{FileChange, FileId, HunkId};
use crate::limits;

/// The change that may be undoing something.
pub struct Suspect<'a> {
    pub changes: &'a [FileChange],
    pub texts: &'a dyn Texts,
    by_file: HashMap<FileId, &'a FileChange>,
    added_lines: OnceCell<HashSet<Line>>,
    words_of_new_files: OnceCell<Vec<(FileId, Words)>>,
}

/// Counted in lines.
#[derive(Default)]
pub struct Judgement {
    pub weight: usize,
    pub undone: usize,
    /// Still in place. What is neither undone nor kept was edited or moved.
    pub kept: usize,
    pub undone_hunks: Vec<HunkId>,
}

type Words = HashSet<u64>;

impl<'a> Suspect<'a> {
    pub fn new(changes: &'a [FileChange], texts: &'a dyn Texts) -> Self {
        let by_file = changes.iter().map(|change| (change.file, change)).collect();
        Self { changes, texts, by_file, added_lines: OnceCell::new(), words_of_new_files: OnceCell::new() }
    }

    pub fn change_to(&self, file: FileId) -> Option<&'a FileChange> {
        self.by_file.get(&file).copied()
    }

    pub fn judge(&self, work: &[FileChange]) -> Judgement {
        let mut judgement = Judgement::default();
        let all_hunks = work.iter().flat_map(|change| change.hunks(self.texts));
        let old_lines: HashSet<Line> = all_hunks.flat_map(|hunk| &hunk.removed).copied().collect();
        for (index, earlier) in work.iter().enumerate() {
            judgement.weight += earlier.weight(self.texts);
            let Some(later) = self.change_to(earlier.file) else {
                judgement.kept += earlier.weight(self.texts);
                continue;
            };
            let pair = Pair {
                suspect: self,
                work,
                earlier,
                later,
                old_lines: &old_lines,
                old_words: OnceCell::new(),
            };
            let mut sides = Sides::of(later.hunks(self.texts));
            for (number, hunk) in earlier.hunks(self.texts).iter().enumerate() {
                match pair.fate(hunk, &mut sides) {
                    Fate::Undone => {
                        judgement.undone += hunk.weight();
                        judgement.undone_hunks.push(HunkId { change: index, hunk: number });
                    }
                    Fate::Kept(lines) => judgement.kept += lines,
                    Fate::Reworked => {}
                }
            }
        }
        judgement
    }

    fn added_lines(&self) -> &HashSet<Line> {
        self.added_lines.get_or_init(|| {
            let hunks = self.changes.iter().flat_map(|change| change.hunks(self.texts));
            hunks.flat_map(|hunk| &hunk.added).copied().collect()
        })
    }

    fn words_of_new_files(&self) -> &[(FileId, Words)] {
        self.words_of_new_files.get_or_init(|| {
            let new_files = self.changes.iter().filter(|change| change.before.is_none());
            new_files.map(|change| (change.file, self.words(change.after.as_ref(), None))).collect()
        })
    }

    /// The words of a file, or of some of its bytes.
    fn words(&self, version: Option<&Version>, bytes: Option<&Range<u32>>) -> Words {
        let text = self.texts.text_or_empty(version).unwrap_or_default();
        let part = bytes.map_or(Some(&text[..]), |bytes| text.get(bytes.start as usize..bytes.end as usize));
        let words = part.unwrap_or_default().split(|&byte| !is_word_byte(byte));
        words.filter(|word| !word.is_empty()).map(hash).collect()
    }
}

enum Fate {
    Undone,
    /// So many of its lines.
    Kept(usize),
    Reworked,
}

/// An earlier and a later change to one file.
struct Pair<'a> {
    suspect: &'a Suspect<'a>,
    work: &'a [FileChange],
    earlier: &'a FileChange,
    later: &'a FileChange,
    /// What the earlier work removed, in any file.
    old_lines: &'a HashSet<Line>,
    /// The words of the file before the earlier change.
    old_words: OnceCell<Words>,
}

impl Pair<'_> {
    /// `sides` is what earlier calls left unexplained of the later change.
    fn fate(&self, hunk: &Hunk, sides: &mut Sides) -> Fate {
        let (gone, back) = (sides.removed.take_all(&hunk.added), sides.added.take_all(&hunk.removed));
        let blob = |version: &Option<Version>| version.as_ref().map(|version| version.blob);
        let is_as_before = blob(&self.later.after) == blob(&self.earlier.before);
        let bytes = match &hunk.extent {
            Extent::Lines { bytes, .. } => bytes,
            Extent::Content if is_as_before && !self.has_moved(hunk) => return Fate::Undone,
            Extent::Entry if gone + back == hunk.weight() => return Fate::Undone,
            Extent::Entry if gone == 0 => return Fate::Kept(hunk.weight()),
            Extent::Content | Extent::Entry => return Fate::Reworked,
        };
        if !limits::HUNK_UNDONE.is_reached(gone + back, hunk.weight()) {
            return match hunk.added.len() {
                // A licence header can make git take another new file for this one, renamed.
                _ if self.earlier.before.is_none() && self.is_renamed() => Fate::Reworked,
                0 => Fate::Kept(hunk.removed.len() - back),
                added => Fate::Kept(hunk.weight() * (added - gone) / added),
            };
        }
        if !is_as_before && self.is_still_in_place(bytes) {
            return Fate::Kept(hunk.weight());
        }
        let is_restored = back > 0 && limits::HUNK_RESTORED.is_reached(back, hunk.removed.len());
        let lives_on =
            || self.has_moved(hunk) || self.is_edited(hunk, bytes) || self.is_rewritten_elsewhere();
        if is_restored || !lives_on() { Fate::Undone } else { Fate::Reworked }
    }

    fn is_renamed(&self) -> bool {
        self.later
            .before
            .as_ref()
            .zip(self.later.after.as_ref())
            .is_some_and(|(old, new)| old.path != new.path)
    }

    /// The later change may have touched equal lines somewhere else in the file.
    fn is_still_in_place(&self, bytes: &Range<u32>) -> bool {
        let text = |change: &FileChange| self.suspect.texts.text(change.after.as_ref()?);
        let Some((then, now)) = text(self.earlier).zip(text(self.later)) else { return false };
        let (head, tail) = (&then[..bytes.start as usize], &then[bytes.end as usize..]);
        let start = memchr::memrchr_iter(b'\n', head).nth(limits::CONTEXT_LINES);
        let end =
            memchr::memchr_iter(b'\n', tail).nth(limits::CONTEXT_LINES).map(|end| bytes.end as usize + end);
        match (start, end) {
            (Some(start), Some(end)) => {
                let count = |text: &[u8]| memchr::memmem::find_iter(text, &then[start..=end]).count();
                count(&now) >= count(&then)
            }
            (Some(start), None) => now.ends_with(&then[start..]),
            (None, Some(end)) => now.starts_with(&then[..=end]),
            (None, None) => now == then,
        }
    }

    /// Lines that go back to where the earlier work took them from have not moved on.
    fn has_moved(&self, hunk: &Hunk) -> bool {
        let is_elsewhere =
            |line: &&Line| self.suspect.added_lines().contains(line) && !self.old_lines.contains(line);
        let moved = hunk.added.iter().filter(is_elsewhere).count();
        moved > 0 && limits::HUNK_MOVED.is_reached(moved, hunk.added.len())
    }

    /// Whether a new form of the hunk stands in its place. Unrelated text there is the mark of two
    /// authors who each added to the same spot.
    fn is_edited(&self, hunk: &Hunk, bytes: &Range<u32>) -> bool {
        let added: HashSet<Line> = hunk.added.iter().copied().collect();
        let mut replacement = Words::default();
        for later in self.later.hunks(self.suspect.texts) {
            if let Extent::Lines { bytes, .. } = &later.extent
                && later.added.iter().any(|line| !self.old_lines.contains(line))
                && later.removed.iter().any(|line| added.contains(line))
            {
                replacement.extend(self.suspect.words(self.later.after.as_ref(), Some(bytes)));
            }
        }
        if replacement.is_empty() {
            return false;
        }
        if hunk.added.len() < limits::REPLACED_LINES || self.earlier.before.is_none() {
            return true;
        }
        let old_words = self.old_words.get_or_init(|| self.suspect.words(self.earlier.before.as_ref(), None));
        let mut brought = self.suspect.words(self.earlier.after.as_ref(), Some(bytes));
        brought.retain(|word| !old_words.contains(word));
        limits::HUNK_EDITED.is_reached(brought.intersection(&replacement).count(), brought.len())
    }

    /// A file that was renamed and changed too much for git to pair its two names.
    fn is_rewritten_elsewhere(&self) -> bool {
        if self.later.after.is_some() {
            return false;
        }
        let words = self.suspect.words(self.later.before.as_ref(), None);
        let holds_it = |(file, new): &(FileId, Words)| {
            limits::FILE_REWRITTEN.is_reached(words.intersection(new).count(), words.len())
                && self.work.iter().all(|change| change.file != *file)
        };
        words.len() >= limits::FILE_REWRITTEN_WORDS && self.suspect.words_of_new_files().iter().any(holds_it)
    }
}
