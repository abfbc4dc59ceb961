//! The fewest rows without which every loop closes.
//!
//! Any such set takes a row from each failing loop, so the search branches on one loop at a time.

use std::collections::BTreeSet;

use sameworld_core::collections::Gather;

use crate::graph::Hop;
use crate::limits::Steps;

pub struct Suspects {
    /// One smallest set.
    pub chosen: Vec<usize>,
    /// The rows that are in any smallest set.
    pub possible: Vec<usize>,
    pub is_exact: bool,
}

/// A loop that fails although the marked rows are removed.
type FailingLoop<'a> = &'a dyn Fn(&[bool]) -> Option<Vec<Hop>>;

struct Search<'a> {
    series: &'a [u64],
    failing_loop: FailingLoop<'a>,
    is_removed: Vec<bool>,
    removed: Vec<usize>,
    /// Series whose sets an earlier branch has covered.
    tried: BTreeSet<u64>,
    found: Vec<Vec<usize>>,
    steps: &'a mut Steps,
}

/// `enough` is a set that is known to do. Rows with the same mark in `series` can stand for each other.
pub fn fewest(series: &[u64], failing_loop: FailingLoop, enough: Vec<usize>, steps: &mut Steps) -> Suspects {
    let (is_removed, (removed, tried, found)) = (vec![false; series.len()], Default::default());
    let mut search = Search { series, failing_loop, is_removed, removed, tried, found, steps };
    let mut is_exact = true;
    for size in 1..=enough.len() {
        is_exact = search.extend(size).is_some();
        if !is_exact || !search.found.is_empty() {
            break;
        }
    }
    if search.found.is_empty() {
        (search.found, is_exact) = (vec![enough], false);
    }
    let marks: BTreeSet<u64> = search.found.iter().flatten().map(|&row| series[row]).gather();
    let possible = (0..series.len()).filter(|&row| marks.contains(&series[row])).collect();
    Suspects { chosen: search.found.swap_remove(0), possible, is_exact }
}

impl Search<'_> {
    fn extend(&mut self, size: usize) -> Option<()> {
        self.steps.spend(self.series.len())?;
        let Some(hops) = (self.failing_loop)(&self.is_removed) else {
            self.found.push(self.removed.clone());
            return Some(());
        };
        if self.removed.len() == size {
            return Some(());
        }
        let mut branches = Vec::new();
        for row in hops.iter().map(|hop| hop.edge as usize) {
            if self.tried.insert(self.series[row]) {
                branches.push(self.series[row]);
                self.is_removed[row] = true;
                self.removed.push(row);
                self.extend(size)?;
                self.removed.pop();
                self.is_removed[row] = false;
            }
        }
        for mark in branches {
            self.tried.remove(&mark);
        }
        Some(())
    }
}
