//! Sorting and collecting with little machine code, for where speed matters less.
//!
//! The standard library compiles a whole sort, about 6 KB, for each call of `sort_by` and for each `collect`
//! into a `BTreeMap`. These methods share one.

use std::cmp::Ordering;

/// Stable sorts of a slice.
pub trait Sort<T> {
    fn sort_with(&mut self, compare: impl Fn(&T, &T) -> Ordering);

    fn sort_on<K: Ord>(&mut self, key: impl Fn(&T) -> K) {
        self.sort_with(|a, b| key(a).cmp(&key(b)));
    }
}

impl<T> Sort<T> for [T] {
    fn sort_with(&mut self, compare: impl Fn(&T, &T) -> Ordering) {
        for (a, b) in sorting_swaps(self.len(), &|a, b| compare(&self[a], &self[b])).into_iter().enumerate() {
            self.swap(a, b);
        }
    }
}

/// For each place in turn, the place to swap it with.
fn sorting_swaps(length: usize, compare: &dyn Fn(usize, usize) -> Ordering) -> Vec<usize> {
    let mut order = Vec::from_iter(0..length);
    order.sort_by(|a, b| compare(*a, *b));
    // Where each item is now, and which item is at each place.
    let (mut places, mut items) = (Vec::from_iter(0..length), Vec::from_iter(0..length));
    for (place, wanted) in order.iter_mut().enumerate() {
        let (from, displaced) = (places[*wanted], items[place]);
        (places[displaced], items[from], *wanted) = (from, displaced, from);
    }
    order
}

/// `collect` into a map or a set, by inserting one item at a time.
pub trait Gather: Iterator + Sized {
    fn gather<C: Default + Extend<Self::Item>>(self) -> C {
        let mut all = C::default();
        all.extend(self);
        all
    }

    /// Stops at the first error.
    fn try_gather<C: Default + Extend<T>, T, E>(self) -> Result<C, E>
    where
        Self: Iterator<Item = Result<T, E>>,
    {
        let mut all = C::default();
        for item in self {
            all.extend([item?]);
        }
        Ok(all)
    }
}

impl<I: Iterator> Gather for I {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_sorts_as_the_standard_library_does() {
        for length in 0..200 {
            let mut ours = Vec::from_iter((0..length).map(|place| ((place * place + length) % 13, place)));
            let mut theirs = ours.clone();
            ours.sort_on(|(key, _)| *key);
            theirs.sort_by_key(|(key, _)| *key);
            assert_eq!(ours, theirs);
        }
    }
}
