//! What a later change did to each hunk of some earlier work: undid it, reworked it or kept it.

use std::cell::OnceCell;
use std::ops::Range;

use foldhash::{HashMap, HashSet};

use super::delta::{Extent, Hunk, Line, Sides, Version};
use super::passages::Passages;
use super::suspect::{Suspect, Words, places_by};
use super::timeline::{FileChange, HunkId};
use crate::limits;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    Undone,
    /// Deleted with more code around it, which an old tree would still have.
    Swept,
    /// Edited or moved.
    Reworked,
    /// So many of its lines are still in place.
    Kept(usize),
}

pub struct Ruling {
    pub id: HunkId,
    /// In lines.
    pub weight: usize,
    pub fate: Fate,
}

impl Ruling {
    pub fn is_kept(&self) -> bool {
        matches!(self.fate, Fate::Kept(lines) if limits::HUNK_KEPT.is_exceeded(lines, self.weight))
    }

    pub fn is_lost(&self) -> bool {
        matches!(self.fate, Fate::Undone | Fate::Swept)
    }
}

/// The weight of the `rulings` that pass `test`.
pub fn weigh(rulings: &[Ruling], test: impl Fn(&Ruling) -> bool) -> usize {
    rulings.iter().filter(|ruling| test(ruling)).map(|ruling| ruling.weight).sum()
}

pub fn lost_hunks(rulings: &[Ruling]) -> Vec<HunkId> {
    rulings.iter().filter(|ruling| ruling.is_lost()).map(|ruling| ruling.id).collect()
}

/// One ruling for each hunk of `work`, in order.
pub fn judge(suspect: &Suspect, work: &[FileChange]) -> Vec<Ruling> {
    let all_hunks = work.iter().flat_map(|change| change.hunks(suspect.texts));
    let old_lines = &all_hunks.flat_map(|hunk| &hunk.removed).copied().collect();
    let pairs = work.iter().map(|earlier| {
        let later = suspect.change_to(earlier.file)?;
        Some(Pair { suspect, earlier, later, old_lines, known: Known::default() })
    });
    let pairs: Vec<Option<Pair>> = pairs.collect();
    let mut rulings = Vec::new();
    for (change, pair) in pairs.iter().enumerate() {
        let mut sides =
            pair.as_ref().map(|pair| Sides::of(pair.later.hunks(suspect.texts))).unwrap_or_default();
        for (number, hunk) in work[change].hunks(suspect.texts).iter().enumerate() {
            let fate = pair.as_ref().map_or(Fate::Kept(hunk.weight()), |pair| pair.fate(hunk, &mut sides));
            rulings.push(Ruling { id: HunkId { change, hunk: number }, weight: hunk.weight(), fate });
        }
    }
    recheck_lookalikes(suspect, &pairs, &mut rulings);
    rulings
}

/// Two authors' new functions or test files can be so alike that one seems to have become the
/// other. It has not if it uses a name which an undone hunk brought in, and which the suspect lacks.
fn recheck_lookalikes(suspect: &Suspect, pairs: &[Option<Pair>], rulings: &mut [Ruling]) {
    if rulings.iter().all(|ruling| ruling.fate != Fate::Reworked) {
        return;
    }
    let words = |ruling: &Ruling| {
        let pair = pairs[ruling.id.change].as_ref()?;
        let hunk = &pair.earlier.hunks(suspect.texts)[ruling.id.hunk];
        let Extent::Lines { bytes, .. } = &hunk.extent else { return None };
        let mut words = pair.words_brought(bytes);
        if ruling.fate == Fate::Reworked {
            let is_only_edited = hunk.added.len() < limits::REPLACED_LINES || pair.has_moved(hunk);
            if is_only_edited && !pair.loses_new_file() {
                return None;
            }
            words = &words - pair.known.new_words.get_or_init(|| suspect.words(&pair.later.after, None));
        }
        Some(words)
    };
    let undone = rulings.iter().filter(|ruling| ruling.fate == Fate::Undone);
    let mut lost: Words = undone.filter_map(words).flatten().collect();
    for addition in suspect.additions() {
        addition.words.iter().for_each(|word| _ = lost.remove(word));
    }
    for ruling in rulings.iter_mut().filter(|ruling| ruling.fate == Fate::Reworked && !lost.is_empty()) {
        if words(ruling).is_some_and(|words| !words.is_disjoint(&lost)) {
            ruling.fate = Fate::Undone;
        }
    }
}

/// An earlier and a later change to one file.
struct Pair<'a, 'change> {
    suspect: &'a Suspect<'change>,
    earlier: &'a FileChange,
    later: &'a FileChange,
    /// What the earlier work removed, in any file.
    old_lines: &'a HashSet<Line>,
    known: Known,
}

/// What is worked out once for all hunks of a pair, so that its cost stays about linear in them.
#[derive(Default)]
struct Known {
    /// The words of the file before the earlier change, and after the later one.
    old_words: OnceCell<Words>,
    new_words: OnceCell<Words>,
    /// Its text after each of the two.
    texts: OnceCell<Option<(Passages, Passages)>>,
    /// The later change's hunks, by each line that they remove.
    takers: OnceCell<HashMap<Line, Vec<usize>>>,
    /// For each of those hunks, how many of the lines that it removes the earlier change had added.
    taken_new_lines: OnceCell<Vec<usize>>,
}

impl Pair<'_, '_> {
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
        if self.earlier.before.is_none() && self.later.is_rename() {
            return if self.shares_only_comments() { Fate::Undone } else { Fate::Reworked };
        }
        if !limits::HUNK_UNDONE.is_reached(gone + back, hunk.weight()) {
            return match hunk.added.len() {
                _ if self.loses_new_file() => Fate::Reworked,
                0 => Fate::Kept(hunk.removed.len() - back),
                added => Fate::Kept(hunk.weight() * (added - gone) / added),
            };
        }
        if !is_as_before && self.is_still_in_place(bytes) {
            Fate::Kept(hunk.weight())
        } else if back > 0 && limits::HUNK_RESTORED.is_reached(back, hunk.removed.len()) {
            Fate::Undone
        } else if self.has_moved(hunk) || self.is_reworded(hunk, bytes) {
            Fate::Reworked
        } else if self.is_swept(hunk) {
            Fate::Swept
        } else {
            Fate::Undone
        }
    }

    /// The earlier change created the file, and the later one leaves none of that name.
    fn loses_new_file(&self) -> bool {
        self.earlier.before.is_none() && (self.later.after.is_none() || self.later.is_rename())
    }

    /// A licence header is enough for git to take one new file for another, renamed.
    fn shares_only_comments(&self) -> bool {
        let (then, now) =
            (self.suspect.code_lines(&self.earlier.after), self.suspect.code_lines(&self.later.after));
        then.len() >= limits::REPLACED_LINES
            && limits::HUNK_UNDONE.is_reached(then.difference(&now).count(), then.len())
            && then.is_disjoint(self.suspect.added_lines())
    }

    /// The later change may have touched equal lines somewhere else in the file.
    fn is_still_in_place(&self, bytes: &Range<u32>) -> bool {
        let text =
            |change: &FileChange| Some(Passages::new(self.suspect.texts.text(change.after.as_ref()?)?));
        let Some((in_then, in_now)) =
            self.known.texts.get_or_init(|| text(self.earlier).zip(text(self.later)))
        else {
            return false;
        };
        let (then, now) = (&in_then.text, &in_now.text);
        let (head, tail) = (&then[..bytes.start as usize], &then[bytes.end as usize..]);
        let start = memchr::memrchr_iter(b'\n', head).nth(limits::CONTEXT_LINES);
        let end =
            memchr::memchr_iter(b'\n', tail).nth(limits::CONTEXT_LINES).map(|end| bytes.end as usize + end);
        match (start, end) {
            (Some(start), Some(end)) => in_now.count(&then[start..=end]) >= in_then.count(&then[start..=end]),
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

    /// Whether a new form of the hunk stands in its place or elsewhere. Unrelated text in its place
    /// is the mark of two authors who each added to the same spot.
    fn is_reworded(&self, hunk: &Hunk, bytes: &Range<u32>) -> bool {
        let (suspect, additions) = (self.suspect, self.suspect.additions());
        let is_own =
            |place: &usize| additions[*place].hunk.added.iter().any(|line| !self.old_lines.contains(line));
        let mut in_place = places_of(hunk, |line| suspect.additions_replacing(self.later.file, line));
        in_place.retain(is_own);
        if !in_place.is_empty()
            && (hunk.added.len() < limits::REPLACED_LINES || self.earlier.before.is_none())
        {
            return true;
        }
        let brought = self.words_brought(bytes);
        let stays = |word: &&u64| in_place.iter().any(|&place| additions[place].words.contains(word));
        let holds_it = |place: &usize| {
            let addition = &additions[*place];
            addition.hunk.added.len() <= hunk.added.len() * limits::REWORDED_GROWTH
                && limits::HUNK_REWORDED
                    .is_reached(brought.intersection(&addition.words).count(), brought.len())
        };
        let is_elsewhere = || {
            // Whatever has more than half of the words has one from their rarer half.
            let mut holders = Vec::from_iter(brought.iter().map(|&word| suspect.additions_with(word)));
            holders.sort_by_key(|places| places.len());
            let mut places = holders[..holders.len().div_ceil(2)].iter().copied().flatten();
            places.any(|place| !in_place.contains(place) && holds_it(place) && is_own(place))
        };
        let fewest_words =
            if self.earlier.before.is_some() { limits::REWORDED_WORDS } else { limits::REWORDED_FILE_WORDS };
        (!in_place.is_empty()
            && limits::HUNK_EDITED.is_reached(brought.iter().filter(stays).count(), brought.len()))
            || (brought.len() >= fewest_words && is_elsewhere())
    }

    fn is_swept(&self, hunk: &Hunk) -> bool {
        // However little was left of the old file, an old tree would have it.
        if self.earlier.before.is_some() && self.later.after.is_none() {
            return true;
        }
        let (earlier, later) = (self.earlier.hunks(self.suspect.texts), self.later.hunks(self.suspect.texts));
        let takers =
            self.known.takers.get_or_init(|| places_by(later.iter().map(|it| it.removed.iter().copied())));
        let taken_new_lines = self.known.taken_new_lines.get_or_init(|| {
            let new_lines: HashSet<&Line> = earlier.iter().flat_map(|hunk| &hunk.added).collect();
            later.iter().map(|it| it.removed.iter().filter(|line| new_lines.contains(line)).count()).collect()
        });
        let places = places_of(hunk, |line| takers.get(&line).map_or(&[], Vec::as_slice));
        let own: usize = places.iter().map(|&place| taken_new_lines[place]).sum();
        let older = places.iter().map(|&place| later[place].removed.len()).sum::<usize>() - own;
        older >= limits::SWEPT_LINES && limits::HUNK_SWEPT.is_reached(older, own)
    }

    /// The words of a hunk that its file did not have before.
    fn words_brought(&self, bytes: &Range<u32>) -> Words {
        let old_words = self.known.old_words.get_or_init(|| self.suspect.words(&self.earlier.before, None));
        let mut words = self.suspect.words(&self.earlier.after, Some(bytes));
        words.retain(|word| !old_words.contains(word));
        words
    }
}

/// All the places that `index` has for the lines that `hunk` added.
fn places_of<'a>(hunk: &Hunk, index: impl Fn(Line) -> &'a [usize]) -> HashSet<usize> {
    let added: HashSet<Line> = hunk.added.iter().copied().collect();
    added.into_iter().flat_map(index).copied().collect()
}
