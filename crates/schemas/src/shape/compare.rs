//! Compares two graphs, each pair of shapes once and without recursion.
//!
//! A pair is compatible until something shows that it is not, which is the right answer for cycles.

use std::collections::{HashMap, HashSet, VecDeque};

use sameworld_base::Result;
use sameworld_base::collections::Sort;
use sameworld_base::text::shorten;

use super::pair::{Examined, Pair, examine};
use super::{Flow, Graph, ShapeId, Types};
use crate::change::Finding;
use crate::limits::{self, Work};

/// What keeping one pair costs.
const STEPS_PER_PAIR: usize = 8;

pub struct Comparison<'a> {
    old: &'a Graph,
    new: &'a Graph,
    work: &'a Work<'a>,
    examined: HashMap<Pair, Examined>,
    broken: HashSet<Pair>,
}

impl<'a> Comparison<'a> {
    pub fn new(old: &'a Graph, new: &'a Graph, work: &'a Work<'a>) -> Self {
        Self { old, new, work, examined: HashMap::new(), broken: HashSet::new() }
    }

    pub fn findings(&mut self, old: ShapeId, new: ShapeId, flow: Flow) -> Result<Vec<Finding>> {
        let root = Pair { old, new, flow, scope: Types::ALL };
        let fresh = self.explore(root)?;
        self.spread_breaks(&fresh);
        self.report(root)
    }

    /// Examines all that `root` leads to, and returns the pairs not met before.
    fn explore(&mut self, root: Pair) -> Result<Vec<Pair>> {
        let (mut fresh, mut pending) = (Vec::new(), vec![root]);
        while let Some(pair) = pending.pop() {
            if self.examined.contains_key(&pair) {
                continue;
            }
            self.work.spend(STEPS_PER_PAIR)?;
            let examined = examine(self.old, self.new, pair, self.work)?;
            pending.extend(examined.needs.iter().flat_map(|need| &need.options));
            self.examined.insert(pair, examined);
            fresh.push(pair);
        }
        Ok(fresh)
    }

    /// A pair is broken by a finding of its own, or by a need whose options are all broken.
    fn spread_breaks(&mut self, fresh: &[Pair]) {
        let mut needs: Vec<(Pair, usize)> = Vec::new();
        let mut needed_by: HashMap<Pair, Vec<usize>> = HashMap::new();
        let mut pending = Vec::new();
        for &pair in fresh {
            let examined = &self.examined[&pair];
            pending.extend(examined.findings.iter().any(|finding| finding.breaking).then_some(pair));
            for need in &examined.needs {
                let open: Vec<&Pair> =
                    need.options.iter().filter(|option| !self.broken.contains(option)).collect();
                open.iter().for_each(|option| needed_by.entry(**option).or_default().push(needs.len()));
                pending.extend(open.is_empty().then_some(pair));
                needs.push((pair, open.len()));
            }
        }
        while let Some(pair) = pending.pop() {
            self.broken.insert(pair);
            for index in needed_by.remove(&pair).unwrap_or_default() {
                let (owner, open) = &mut needs[index];
                *open -= 1;
                pending.extend((*open == 0).then_some(*owner));
            }
        }
    }

    /// Lists each finding once, by the shortest way to it.
    fn report(&self, root: Pair) -> Result<Vec<Finding>> {
        let (mut found, mut said) = (Vec::new(), HashSet::new());
        let (mut seen, mut pending) = (HashSet::from([root]), VecDeque::from([(root, String::new())]));
        while let Some((pair, path)) = pending.pop_front() {
            let examined = &self.examined[&pair];
            self.work.spend(1 + examined.findings.len() + examined.needs.len())?;
            let place = path.strip_prefix('.').unwrap_or(&path);
            found.extend(examined.findings.iter().map(|finding| finding.within(place)));
            for need in &examined.needs {
                let sound = need.options.iter().find(|option| !self.broken.contains(option));
                match (sound, &need.options[..]) {
                    (Some(next), _) | (None, [next]) => {
                        if seen.insert(*next) {
                            let path = format!("{path}{}", need.step);
                            pending.push_back((*next, shorten(&path, limits::MESSAGE_CHARS).into_owned()));
                        }
                    }
                    (None, _) => found.push(Finding::new(true, &need.otherwise).within(place)),
                }
            }
        }
        found.retain(|finding| said.insert((finding.breaking, finding.message.clone())));
        found.sort_on(|finding| !finding.breaking);
        if found.len() > limits::CHANGES_PER_SCHEMA {
            let rest = found.split_off(limits::CHANGES_PER_SCHEMA);
            found.push(Finding::new(rest[0].breaking, format!("{} more changes", rest.len())));
        }
        found.iter().try_for_each(|finding| self.work.spend_on(&finding.message))?;
        Ok(found)
    }
}
