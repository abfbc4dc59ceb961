//! Counts passages of several lines in a text, in about linear time however many are asked for.

use std::cell::{Cell, OnceCell};
use std::rc::Rc;

use foldhash::HashMap;

use super::delta::hash;
use crate::limits;

/// A passage has at least so many line ends: those of a hunk's context on both sides.
const LINE_ENDS: usize = 2 * (limits::CONTEXT_LINES + 1);
/// So many searches of the whole text cost less than an index of it.
const PLAIN_SEARCHES: usize = 32;

pub struct Passages {
    pub text: Rc<Vec<u8>>,
    searches: Cell<usize>,
    /// Where each run of `LINE_ENDS` line ends starts, by its hash.
    starts: OnceCell<HashMap<u64, Vec<usize>>>,
}

impl Passages {
    pub fn new(text: Rc<Vec<u8>>) -> Self {
        Self { text, searches: Cell::new(0), starts: OnceCell::new() }
    }

    /// How often `passage` occurs without overlap. It starts with a line end.
    pub fn count(&self, passage: &[u8]) -> usize {
        self.searches.update(|searches| searches + 1);
        let first_run = memchr::memchr_iter(b'\n', passage).nth(LINE_ENDS - 1).map(|end| &passage[..end]);
        let Some(first_run) = first_run.filter(|_| self.searches.get() > PLAIN_SEARCHES) else {
            return memchr::memmem::find_iter(&self.text, passage).count();
        };
        let (mut count, mut free_from) = (0, 0);
        for &start in self.starts.get_or_init(|| self.index()).get(&hash(first_run)).into_iter().flatten() {
            if start >= free_from && self.text[start..].starts_with(passage) {
                (count, free_from) = (count + 1, start + passage.len());
            }
        }
        count
    }

    fn index(&self) -> HashMap<u64, Vec<usize>> {
        let mut starts = HashMap::<u64, Vec<usize>>::default();
        for ends in Vec::from_iter(memchr::memchr_iter(b'\n', &self.text)).windows(LINE_ENDS) {
            starts.entry(hash(&self.text[ends[0]..ends[LINE_ENDS - 1]])).or_default().push(ends[0]);
        }
        starts
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_index_counts_as_a_search_does() {
        let text = Vec::from_iter((0..2000_u64).flat_map(|line| [b'a' + (hash(line) % 8 / 7) as u8, b'\n']));
        let passages = Passages::new(Rc::new(text.clone()));
        for first in 0..10 * PLAIN_SEARCHES {
            let passage = &text[2 * first + 1..][..2 * (LINE_ENDS + first % 5) - 1];
            assert_eq!(passages.count(passage), memchr::memmem::find_iter(&text, passage).count());
        }
        assert!(passages.starts.get().is_some());
    }
}
