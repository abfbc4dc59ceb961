//! The cheapest fields that are enough to act on.
//!
//! Where some worlds look alike and share no action, any sufficient set has a field that tells them apart.

use sameworld_core::collections::Sort;

use super::Worlds;
use crate::limits::{self, Steps};

struct Search<'a> {
    worlds: &'a Worlds,
    /// `None` for a field that cannot be chosen.
    costs: Vec<Option<f64>>,
    chosen: Vec<usize>,
    best: (f64, Vec<usize>),
    steps: Steps,
}

/// The fields to add to `given`, and whether none are cheaper. `None` if not even all are enough.
pub fn cheapest(worlds: &Worlds, given: &[usize], mut costs: Vec<Option<f64>>) -> Option<(Vec<usize>, bool)> {
    given.iter().for_each(|&field| costs[field] = None);
    let open: Vec<usize> = (0..costs.len()).filter(|&field| costs[field].is_some()).collect();
    let aliased = worlds.aliased(given);
    let cost = |field: usize| costs[field].unwrap_or_default();
    let greedy = greedy(worlds, &aliased, open, cost, &mut Steps(limits::GREEDY_FIELD_STEPS))?;
    let best = (greedy.iter().map(|&field| cost(field)).sum(), greedy);
    let mut search = Search { worlds, costs, chosen: Vec::new(), best, steps: Steps(limits::FIELD_STEPS) };
    let is_exact = search.extend(&aliased, 0.0).is_some();
    search.best.1.sort_unstable();
    Some((search.best.1, is_exact))
}

/// Some of the fields `open` that are enough. Once `steps` run out, it takes any that helps, the cheapest first.
fn greedy(
    worlds: &Worlds,
    aliased: &[Vec<usize>],
    mut open: Vec<usize>,
    cost: impl Fn(usize) -> f64,
    steps: &mut Steps,
) -> Option<Vec<usize>> {
    let is_enough = |fields: &[usize]| worlds.refined_by(aliased.to_vec(), fields).is_empty();
    if !is_enough(&open) {
        return None;
    }
    let confusion =
        |classes: &[Vec<usize>]| classes.iter().map(|class| class.len().pow(2) as f64).sum::<f64>();
    let (mut chosen, mut left) = (Vec::new(), aliased.to_vec());
    while !left.is_empty() && steps.spend(open.len() * size(&left)).is_some() {
        let gain = |&field: &usize| (field, confusion(&left) - confusion(&worlds.refined(&left, field)));
        let gains = open.iter().map(gain).filter(|(_, gain)| *gain > 0.0);
        let (field, _) = gains.min_by(|a, b| (cost(a.0) / a.1).total_cmp(&(cost(b.0) / b.1)))?;
        left = worlds.refined(&left, field);
        chosen.push(field);
    }
    open.sort_with(|&a, &b| cost(a).total_cmp(&cost(b)));
    for field in open {
        let refined = worlds.refined(&left, field);
        chosen.extend((refined != left).then_some(field));
        left = refined;
    }
    for field in chosen.clone() {
        let others: Vec<usize> = chosen.iter().copied().filter(|&other| other != field).collect();
        if steps.spend(others.len() * size(aliased)).is_some() && is_enough(&others) {
            chosen = others;
        }
    }
    Some(chosen)
}

fn size(classes: &[Vec<usize>]) -> usize {
    classes.iter().map(Vec::len).sum()
}

impl Search<'_> {
    /// Among equal costs, fewer fields win.
    fn is_better(&self, cost: f64, size: usize) -> bool {
        let margin = self.best.0 * 1e-12;
        cost < self.best.0 - margin || (cost <= self.best.0 + margin && size < self.best.1.len())
    }

    fn extend(&mut self, aliased: &[Vec<usize>], cost: f64) -> Option<()> {
        let Some(class) = aliased.iter().min_by_key(|class| class.len()) else {
            self.best = (cost, self.chosen.clone());
            return Some(());
        };
        let (clash, size) = (self.worlds.clash(class), size(aliased));
        self.steps.spend(self.costs.len() * clash.len())?;
        let tells_apart = |field: &usize| {
            clash.iter().any(|&world| self.worlds.cell(world, *field) != self.worlds.cell(clash[0], *field))
        };
        let branches: Vec<(usize, f64)> = (0..self.costs.len())
            .filter(tells_apart)
            .filter_map(|field| Some((field, self.costs[field]?)))
            .collect();
        for &(field, own) in &branches {
            // Later branches do without it, since this one covers every set that has it.
            self.costs[field] = None;
            if self.is_better(cost + own, self.chosen.len() + 1) {
                self.steps.spend(size)?;
                self.chosen.push(field);
                self.extend(&self.worlds.refined(aliased, field), cost + own)?;
                self.chosen.pop();
            }
        }
        branches.into_iter().for_each(|(field, own)| self.costs[field] = Some(own));
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn past_its_limit_the_greedy_choice_is_still_enough() {
        let table = "same,first,second,all,actions\n0,1,0,1,a\n0,0,1,2,b\n0,0,0,3,c";
        let worlds = crate::read::worlds("w.csv", table, "actions").unwrap();
        let within =
            |steps| greedy(&worlds, &worlds.aliased(&[]), vec![0, 1, 2, 3], |_| 1.0, &mut Steps(steps));
        assert_eq!((within(1000), within(0)), (Some(vec![3]), Some(vec![1, 2])));
    }
}
