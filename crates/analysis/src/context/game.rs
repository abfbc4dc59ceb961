//! The best that an agent can guarantee among worlds that look alike: the value of a matrix game.
//!
//! Weights on the actions that give each world a total of 1 are a policy once they are divided by
//! their sum. So the value is 1 over the least such sum, which the simplex method finds from its dual.

use std::collections::BTreeMap;

use crate::graph::{Numbering, Sets};
use crate::limits::{self, Steps};

/// A world's valid actions, in rising order.
pub type Actions = [u32];

const NEGLIGIBLE: f64 = 1e-9;

/// A way to act among worlds that look alike, and what it guarantees.
pub struct Play {
    /// The chance of a valid action in the worst world.
    pub success: f64,
    /// The chance of each action. With a hint it depends on the hint, and is left empty.
    pub policy: BTreeMap<u32, f64>,
    /// No policy does better.
    pub is_best: bool,
}

pub fn common(worlds: &[&Actions]) -> Option<u32> {
    let is_everywhere = |action: &u32| worlds.iter().all(|valid| valid.binary_search(action).is_ok());
    worlds.first()?.iter().copied().find(is_everywhere)
}

/// The groups of worlds that share actions, directly or not.
fn groups<'a>(worlds: &[&'a Actions]) -> Vec<Vec<&'a Actions>> {
    let mut numbers = Numbering::default();
    let pairs = worlds.iter().flat_map(|valid| valid.iter().map(|&action| [valid[0], action]));
    let links: Vec<_> = pairs.map(|ends| ends.map(|action| numbers.of(action))).collect();
    let roots = Sets::joined(numbers.items.len(), links).into_roots();
    let mut groups = BTreeMap::<u32, Vec<_>>::new();
    for &valid in worlds {
        groups.entry(roots[numbers.of(valid[0]) as usize]).or_default().push(valid);
    }
    groups.into_values().collect()
}

pub fn play(worlds: &[&Actions], steps: &mut Steps) -> Play {
    let (mut weights, mut is_best) = (BTreeMap::new(), true);
    for group in groups(worlds) {
        let best = common(&group).map(|action| vec![(action, 1.0)]).or_else(|| simplex(&group, steps));
        is_best &= best.is_some();
        weights
            .extend(best.unwrap_or_else(|| cover(&group).into_iter().map(|action| (action, 1.0)).collect()));
    }
    let total: f64 = weights.values().sum();
    // The success is worked out from the policy, so that rounding in the simplex cannot overstate it.
    let weight = |valid: &&Actions| valid.iter().filter_map(|action| weights.get(action)).sum::<f64>();
    let success = worlds.iter().map(weight).fold(f64::INFINITY, f64::min) / total;
    weights.values_mut().for_each(|weight| *weight /= total);
    Play { success, policy: weights, is_best }
}

/// Actions among which every world has one, the most widely valid first.
fn cover(worlds: &[&Actions]) -> Vec<u32> {
    let mut counts = BTreeMap::<u32, usize>::new();
    worlds.iter().flat_map(|valid| valid.iter()).for_each(|&action| *counts.entry(action).or_default() += 1);
    let mut chosen = std::collections::BTreeSet::new();
    for valid in worlds {
        if !valid.iter().any(|action| chosen.contains(action)) {
            chosen.extend(valid.iter().copied().max_by_key(|action| counts[action]));
        }
    }
    chosen.into_iter().collect()
}

/// Maximises the sum of the worlds' weights, with at most 1 on each action's worlds.
fn simplex(worlds: &[&Actions], steps: &mut Steps) -> Option<Vec<(u32, f64)>> {
    let mut actions: Vec<u32> = worlds.concat();
    actions.sort_unstable();
    actions.dedup();
    let (rows, columns) = (actions.len(), worlds.len());
    let cells = Some((rows + 1) * (columns + 1)).filter(|&cells| cells <= limits::GAME_CELLS)?;
    steps.spend(cells)?;
    let row = |action: &u32| {
        worlds.iter().map(|valid| f64::from(valid.binary_search(action).is_ok())).chain([1.0]).collect()
    };
    let mut table: Vec<Vec<f64>> = actions.iter().map(row).collect();
    table.push(std::iter::repeat_n(-1.0, columns).chain([0.0]).collect());
    // The worlds are the variables below `columns`, and the actions' slacks those from there on.
    let (mut outside, mut inside): (Vec<usize>, Vec<usize>) =
        ((0..columns).collect(), (columns..columns + rows).collect());
    let mut stalled = 0;
    loop {
        let improving = (0..columns).filter(|&column| table[rows][column] < -NEGLIGIBLE);
        // The steepest column is quick, and Bland's rule cannot cycle.
        let entering = match stalled < rows {
            true => improving.min_by(|&a, &b| table[rows][a].total_cmp(&table[rows][b])),
            false => improving.min_by_key(|&column| outside[column]),
        };
        let Some(column) = entering else { break };
        steps.spend(cells)?;
        let ratio = |row: usize| table[row][columns] / table[row][column];
        let limiting = (0..rows).filter(|&row| table[row][column] > NEGLIGIBLE);
        let least = limiting.clone().map(ratio).min_by(f64::total_cmp)?;
        let row = limiting.filter(|&row| ratio(row) <= least + NEGLIGIBLE).min_by_key(|&row| inside[row])?;
        stalled = if least > NEGLIGIBLE { 0 } else { stalled + 1 };
        pivot(&mut table, row, column);
        std::mem::swap(&mut inside[row], &mut outside[column]);
    }
    let prices = outside.into_iter().zip(table.swap_remove(rows));
    let prices = prices.filter(|&(variable, price)| variable >= columns && price > NEGLIGIBLE);
    Some(prices.map(|(variable, price)| (actions[variable - columns], price)).collect())
}

fn pivot(table: &mut [Vec<f64>], row: usize, column: usize) {
    let mut own = std::mem::take(&mut table[row]);
    let size = std::mem::replace(&mut own[column], 1.0);
    own.iter_mut().for_each(|cell| *cell /= size);
    for other in table.iter_mut().filter(|other| other.get(column).is_some_and(|&cell| cell != 0.0)) {
        let times = std::mem::take(&mut other[column]);
        other.iter_mut().zip(&own).for_each(|(cell, own)| *cell -= times * own);
    }
    table[row] = own;
}

/// Somebody who sees the world may send one of `messages`, which parts the worlds into that many games.
pub fn play_with_hint(worlds: &[&Actions], messages: usize, steps: &mut Steps) -> Play {
    if messages == 1 {
        return play(worlds, steps);
    }
    let groups = groups(worlds);
    let is_disjoint = groups.iter().all(|group| common(group).is_some());
    let actions = if is_disjoint { groups.len() } else { cover(worlds).len() };
    let (success, is_best) = match actions.div_ceil(messages) {
        each if is_disjoint || each == 1 => (1.0 / each as f64, true),
        _ if worlds.len() <= limits::EXACT_HINT_WORLDS
            && let Some(success) = best_parting(worlds, messages, steps) =>
        {
            (success, true)
        }
        each => (play(worlds, steps).success.max(1.0 / each as f64), false),
    };
    Play { success, policy: BTreeMap::new(), is_best }
}

/// Goes through the subsets of the worlds, as bits.
fn best_parting(worlds: &[&Actions], messages: usize, steps: &mut Steps) -> Option<f64> {
    // Setting up a game takes about as long as 10,000 cells of a pivot, and 100 more for each action.
    let actions: usize = worlds.iter().map(|valid| valid.len()).sum();
    steps.spend((10_000 + 100 * actions) << worlds.len())?;
    let mut alone = vec![1.0];
    for subset in 1..1usize << worlds.len() {
        let members: Vec<_> =
            (0..worlds.len()).filter(|world| subset >> world & 1 == 1).map(|world| worlds[world]).collect();
        alone.push(Some(play(&members, steps)).filter(|play| play.is_best)?.success);
    }
    let mut best = alone.clone();
    for _ in 1..messages.min(worlds.len()) {
        let parted = |subset: usize| {
            let parts = std::iter::successors(Some(subset), |&part| (part > 0).then(|| (part - 1) & subset));
            parts.map(|part| f64::min(alone[part], best[subset ^ part])).fold(0.0, f64::max)
        };
        best = (0..best.len()).map(parted).collect();
    }
    best.last().copied()
}
