//! A change to one file, as hunks of line hashes.

use std::hash::{BuildHasher, Hash};
use std::ops::Range;
use std::rc::Rc;

use foldhash::HashMap;
use foldhash::quality::FixedState;
use gix_hash::ObjectId;
use imara_diff::{Algorithm, Diff, InternedInput};
use sameworld_ownership::diff;
use sameworld_ownership::text::Hunk as Ranges;

use crate::limits;

/// The hash of a line without its indentation, or of a file's name, mode or whole content.
pub type Line = u64;

/// So many bytes are compared at once in the search for the first and the last difference.
const BLOCK_BYTES: usize = 64;
/// Myers' diff is the fastest for short texts, and takes quadratic time where lines repeat.
const MYERS_LINES: usize = 5000;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Version {
    pub path: Box<[u8]>,
    pub mode: u32,
    pub blob: ObjectId,
}

pub trait Texts {
    /// None for what has no lines to compare: a binary, huge or absent file, or a submodule.
    fn text(&self, version: &Version) -> Option<Rc<Vec<u8>>>;

    /// No file reads as an empty one.
    fn text_or_empty(&self, version: Option<&Version>) -> Option<Rc<Vec<u8>>> {
        version.map_or_else(|| Some(Rc::default()), |version| self.text(version))
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Extent {
    /// From `line`, over these `bytes` of the new text.
    Lines { line: u32, bytes: Range<u32> },
    /// All of a file that has no lines, or whose lines changed only in order or spacing.
    Content,
    /// The file's name or mode.
    Entry,
}

#[derive(Clone, Debug)]
pub struct Hunk {
    pub extent: Extent,
    pub removed: Box<[Line]>,
    pub added: Box<[Line]>,
}

impl Hunk {
    pub fn weight(&self) -> usize {
        self.removed.len() + self.added.len()
    }

    pub fn lines(&self) -> impl Iterator<Item = Line> {
        self.removed.iter().chain(&self.added).copied()
    }

    /// Where it is in the new text.
    pub fn bytes(&self) -> Option<Range<u32>> {
        match &self.extent {
            Extent::Lines { bytes, .. } => Some(bytes.clone()),
            Extent::Content | Extent::Entry => None,
        }
    }

    fn whole<T: Hash>(extent: Extent, before: Option<T>, after: Option<T>) -> Self {
        Self { extent, removed: before.iter().map(hash).collect(), added: after.iter().map(hash).collect() }
    }
}

pub fn hunks(before: Option<&Version>, after: Option<&Version>, texts: &dyn Texts) -> Vec<Hunk> {
    let (old_blob, new_blob) = (before.map(|version| version.blob), after.map(|version| version.blob));
    let mut hunks = Vec::new();
    if old_blob != new_blob {
        // The newer text first: git stores the older one as a delta on it.
        if let Some((new, old)) = texts.text_or_empty(after).zip(texts.text_or_empty(before)) {
            hunks = line_hunks(&old, &new);
        }
        if hunks.is_empty() {
            hunks.push(Hunk::whole(Extent::Content, old_blob, new_blob));
        }
    }
    if let Some((before, after)) = before.zip(after) {
        if before.path != after.path {
            hunks.push(Hunk::whole(Extent::Entry, Some(&before.path), Some(&after.path)));
        }
        if before.mode != after.mode {
            hunks.push(Hunk::whole(Extent::Entry, Some(before.mode), Some(after.mode)));
        }
    }
    hunks
}

pub fn hash(value: impl Hash) -> u64 {
    FixedState::default().hash_one(value)
}

pub fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || !byte.is_ascii()
}

/// How many lines that say something lie between two places of `text`. It counts to just past a hunk's context.
pub fn lines_between(text: &[u8], one: &Range<u32>, other: &Range<u32>) -> usize {
    let gap = text.get(one.end.min(other.end) as usize..one.start.max(other.start) as usize);
    let lines = gap.unwrap_or_default().split(|&byte| byte == b'\n');
    lines.filter(|line| line.iter().copied().any(is_word_byte)).take(limits::CONTEXT_LINES + 1).count()
}

/// The lines that say something. Blank lines and lone brackets are alike everywhere.
struct Lines {
    hashes: Vec<Line>,
    /// For each, how many lines come before it, and its bytes.
    places: Vec<(u32, Range<u32>)>,
}

impl Lines {
    fn new(text: &[u8]) -> Self {
        let mut lines = Self { hashes: Vec::new(), places: Vec::new() };
        let mut start = 0;
        for (number, end) in (0..).zip(memchr::memchr_iter(b'\n', text).chain([text.len()])) {
            let line = text[start..end].trim_ascii();
            if line.iter().copied().any(is_word_byte) {
                lines.hashes.push(hash(line));
                lines.places.push((number, start as u32..end as u32));
            }
            start = end + 1;
        }
        lines
    }

    /// The number and the bytes of some lines. Where there are none, of the gap that they would fill.
    fn place(&self, lines: &Range<usize>) -> (u32, Range<u32>) {
        match &self.places[..lines.end] {
            [] => (0, 0..0),
            [.., (number, last)] if lines.is_empty() => (number + 1, last.end..last.end),
            places @ [.., (_, last)] => {
                let (number, first) = &places[lines.start];
                (*number, first.start..last.end)
            }
        }
    }
}

fn line_hunks(old: &[u8], new: &[u8]) -> Vec<Hunk> {
    let (head, tail) = common_ends(old, new);
    let first_line = memchr::memchr_iter(b'\n', &new[..head]).count() as u32 + 1;
    let (old, new) = (Lines::new(&old[head..old.len() - tail]), Lines::new(&new[head..new.len() - tail]));
    let hunk = |ranges: Ranges| {
        let (number, bytes) = new.place(&ranges.new);
        let bytes = bytes.start + head as u32..bytes.end + head as u32;
        Hunk {
            extent: Extent::Lines { line: first_line + number, bytes },
            removed: old.hashes[ranges.old].into(),
            added: new.hashes[ranges.new].into(),
        }
    };
    let mut hunks: Vec<Hunk> = differences(&old.hashes, &new.hashes).into_iter().map(hunk).collect();
    drop_moved_lines(&mut hunks);
    hunks.retain(|hunk| hunk.weight() > 0);
    hunks
}

fn differences(old: &[Line], new: &[Line]) -> Vec<Ranges> {
    if old.is_empty() || new.is_empty() {
        return vec![Ranges { old: 0..old.len(), new: 0..new.len() }];
    }
    if old.len().max(new.len()) > MYERS_LINES {
        let [old, new] = [old, new].map(|lines| Vec::from_iter(lines.iter().map(|line| line.to_le_bytes())));
        return diff::between(old.iter().map(|line| &line[..]), new.iter().map(|line| &line[..]));
    }
    let mut input = InternedInput::default();
    input.reserve(old.len() as u32, new.len() as u32);
    input.update_before(old.iter().copied());
    input.update_after(new.iter().copied());
    let widen = |lines: Range<u32>| lines.start as usize..lines.end as usize;
    let ranges = |hunk: imara_diff::Hunk| Ranges { old: widen(hunk.before), new: widen(hunk.after) };
    Diff::compute(Algorithm::Myers, &input).hunks().map(ranges).collect()
}

/// How many bytes of whole lines two texts share at their start, and then at their end.
fn common_ends(old: &[u8], new: &[u8]) -> (usize, usize) {
    let equal = |(old, new): &(&[u8], &[u8])| old == new;
    let blocks = old.chunks_exact(BLOCK_BYTES).zip(new.chunks_exact(BLOCK_BYTES)).take_while(equal).count();
    let head = memchr::memrchr(b'\n', &new[..blocks * BLOCK_BYTES]).map_or(0, |end| end + 1);
    let (old, new) = (&old[head..], &new[head..]);
    let blocks = old.rchunks_exact(BLOCK_BYTES).zip(new.rchunks_exact(BLOCK_BYTES)).take_while(equal).count();
    let shared = &new[new.len() - blocks * BLOCK_BYTES..];
    (head, memchr::memchr(b'\n', shared).map_or(0, |end| shared.len() - end - 1))
}

/// A line that only moved within its file is no change. Without such lines, the result also does
/// not depend on which of several alignments the diff chose.
fn drop_moved_lines(hunks: &mut [Hunk]) {
    if hunks.len() < 2 {
        return;
    }
    let mut removed = Bag::of(hunks.iter().flat_map(|hunk| &hunk.removed));
    let mut added = Bag::of(hunks.iter().flat_map(|hunk| &hunk.added));
    for hunk in hunks {
        hunk.added = hunk.added.iter().copied().filter(|&line| !removed.take(line)).collect();
        hunk.removed = hunk.removed.iter().copied().filter(|&line| !added.take(line)).collect();
    }
}

/// Lines, each as often as it occurs.
#[derive(Clone, Default)]
pub struct Bag(HashMap<Line, u32>);

impl Bag {
    pub fn of<'a>(lines: impl IntoIterator<Item = &'a Line>) -> Self {
        let mut bag = Self::default();
        lines.into_iter().for_each(|&line| *bag.0.entry(line).or_default() += 1);
        bag
    }

    pub fn take(&mut self, line: Line) -> bool {
        self.0.get_mut(&line).filter(|count| **count > 0).map(|count| *count -= 1).is_some()
    }

    /// Takes out what it has of `lines`, and says how many that was.
    pub fn take_all(&mut self, lines: &[Line]) -> usize {
        if self.0.is_empty() { 0 } else { lines.iter().filter(|&&line| self.take(line)).count() }
    }
}

/// Both sides of a change to a file.
#[derive(Clone, Default)]
pub struct Sides {
    pub removed: Bag,
    pub added: Bag,
}

impl Sides {
    pub fn of(hunks: &[Hunk]) -> Self {
        Self {
            removed: Bag::of(hunks.iter().flat_map(|hunk| &hunk.removed)),
            added: Bag::of(hunks.iter().flat_map(|hunk| &hunk.added)),
        }
    }
}
