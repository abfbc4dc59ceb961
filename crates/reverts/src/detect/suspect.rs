//! The change that may be undoing something, and what is looked up in it.

use std::cell::OnceCell;
use std::hash::Hash;
use std::ops::Range;

use foldhash::{HashMap, HashSet};

use super::delta::{Extent, Hunk, Line, Texts, Version, hash, is_word_byte};
use super::timeline::{FileChange, FileId};

/// The hashes of names, numbers and keywords.
pub type Words = HashSet<u64>;

pub struct Suspect<'a> {
    pub changes: &'a [FileChange],
    pub texts: &'a dyn Texts,
    by_file: HashMap<FileId, &'a FileChange>,
    added_lines: OnceCell<HashSet<Line>>,
    additions: OnceCell<Vec<Addition<'a>>>,
    /// Places in `additions`, by each of their words.
    by_word: OnceCell<HashMap<u64, Vec<usize>>>,
    /// The same, by their file and each line that they remove.
    by_removed_line: OnceCell<HashMap<(FileId, Line), Vec<usize>>>,
}

/// A hunk that adds lines.
pub struct Addition<'a> {
    pub file: FileId,
    pub hunk: &'a Hunk,
    pub words: Words,
}

impl<'a> Suspect<'a> {
    pub fn new(changes: &'a [FileChange], texts: &'a dyn Texts) -> Self {
        let by_file = changes.iter().map(|change| (change.file, change)).collect();
        let (added_lines, additions, by_word, by_removed_line) = Default::default();
        Self { changes, texts, by_file, added_lines, additions, by_word, by_removed_line }
    }

    pub fn change_to(&self, file: FileId) -> Option<&'a FileChange> {
        self.by_file.get(&file).copied()
    }

    pub fn added_lines(&self) -> &HashSet<Line> {
        self.added_lines.get_or_init(|| {
            let hunks = self.changes.iter().flat_map(|change| change.hunks(self.texts));
            hunks.flat_map(|hunk| &hunk.added).copied().collect()
        })
    }

    pub fn additions(&self) -> &[Addition<'a>] {
        let additions = |change: &'a FileChange| {
            change.hunks(self.texts).iter().filter_map(move |hunk| match &hunk.extent {
                Extent::Lines { bytes, .. } if !hunk.added.is_empty() => {
                    Some(Addition { file: change.file, hunk, words: self.words(&change.after, Some(bytes)) })
                }
                _ => None,
            })
        };
        self.additions.get_or_init(|| self.changes.iter().flat_map(additions).collect())
    }

    /// The places in [`Self::additions`] of those that hold `word`.
    pub fn additions_with(&self, word: u64) -> &[usize] {
        let index = || places_by(self.additions().iter().map(|addition| addition.words.iter().copied()));
        self.by_word.get_or_init(index).get(&word).map_or(&[], Vec::as_slice)
    }

    /// The places of those that remove `line` from `file`.
    pub fn additions_replacing(&self, file: FileId, line: Line) -> &[usize] {
        let removed = |it: &Addition<'a>| {
            let file = it.file;
            it.hunk.removed.iter().map(move |&line| (file, line))
        };
        let index = || places_by(self.additions().iter().map(removed));
        self.by_removed_line.get_or_init(index).get(&(file, line)).map_or(&[], Vec::as_slice)
    }

    /// The words of a file, or of some of its bytes.
    pub fn words(&self, version: &Option<Version>, bytes: Option<&Range<u32>>) -> Words {
        let text = self.texts.text_or_empty(version.as_ref()).unwrap_or_default();
        let part = bytes.map_or(Some(&text[..]), |bytes| text.get(bytes.start as usize..bytes.end as usize));
        let words = part.unwrap_or_default().split(|&byte| !is_word_byte(byte));
        words.filter(|word| !word.is_empty()).map(hash).collect()
    }

    /// The lines of a file that are not comments.
    pub fn code_lines(&self, version: &Option<Version>) -> HashSet<Line> {
        let text = self.texts.text_or_empty(version.as_ref()).unwrap_or_default();
        let is_code = |line: &&[u8]| {
            line.iter().copied().any(is_word_byte) && !matches!(line, [b'#' | b'/' | b'*' | b'-' | b';', ..])
        };
        text.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii).filter(is_code).map(hash).collect()
    }
}

/// For each key, the places of the items that have it.
pub fn places_by<K: Hash + Eq>(
    items: impl Iterator<Item = impl Iterator<Item = K>>,
) -> HashMap<K, Vec<usize>> {
    let mut index = HashMap::<K, Vec<usize>>::default();
    for (place, keys) in items.enumerate() {
        for key in keys {
            let places = index.entry(key).or_default();
            places.extend((places.last() != Some(&place)).then_some(place));
        }
    }
    index
}
