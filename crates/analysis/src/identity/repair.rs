//! The cheapest links to give up so that nothing collides: a minimum multicut, which is NP-hard.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use sameworld_core::text::shorten;
use serde::Serialize;

use super::{Classes, Link, Network, source_of};
use crate::graph::{Component, Ends, Graph, Numbering, components};
use crate::limits::{self, Steps};

/// Weights are whole numbers, in this many parts of 1.
const PARTS: f64 = 10_000.0;
/// Each part is split again to break ties, finely enough that all of a class's never add up to one.
const TIE_PARTS: u64 = 1 << 16;
const LIKENESS_PARTS: f64 = 16.0;

#[derive(Debug, Serialize)]
pub struct Repair {
    pub removed: Vec<Removed>,
    pub kept: usize,
    pub cost: f64,
    /// Every class was repaired at the least cost.
    pub exact: bool,
    pub exact_classes: usize,
    pub greedy_classes: usize,
    #[serde(skip)]
    pub(super) is_removed: Vec<bool>,
}

#[derive(Debug, Serialize)]
pub struct Removed {
    #[serde(flatten)]
    pub link: Link,
    pub triangles: usize,
    pub cost: f64,
    /// Whether its class was repaired at the least cost.
    pub exact: bool,
}

impl Network {
    /// A link costs its confidence, times one more than the triangles that it is in.
    /// Of two repairs that cost the same, the one that keeps names that are more alike wins.
    pub fn repair(&self) -> Repair {
        let (_, colliding) = self.classify();
        let (mut removed, mut exact_classes, mut greedy_classes) = (BTreeMap::new(), 0, 0);
        let mut shared = limits::ALL_REPAIR_STEPS;
        for class in components(colliding.entities.len(), &colliding.ends) {
            let mut numbers = Numbering::default();
            let sources: Vec<u32> =
                class.nodes.iter().map(|&node| numbers.of(colliding.sources[node as usize])).collect();
            let links: Vec<usize> = class.edges.iter().map(|&edge| colliding.links[edge]).collect();
            let triangles = triangles(&class);
            let weight = |(&link, &triangles): (&usize, &usize)| {
                let confidence =
                    (f64::from(self.confidence(link).min(100.0)) * PARTS).round().max(1.0) as u64;
                confidence * (1 + triangles as u64) * TIE_PARTS
                    + (self.likeness(link) * LIKENESS_PARTS) as u64
            };
            let weights: Vec<u64> = links.iter().zip(&triangles).map(weight).collect();

            // However many classes there are, each gets enough steps for a small one.
            let allowed = shared.clamp(limits::REPAIR_STEPS / 1000, limits::REPAIR_STEPS);
            let mut steps = Steps(allowed);
            let (is_cut, exact) = cheapest_cut(&sources, &class.ends, &weights, &mut steps);
            shared = shared.saturating_sub(allowed - steps.0);
            *(if exact { &mut exact_classes } else { &mut greedy_classes }) += 1;
            for edge in (0..links.len()).filter(|&edge| is_cut[edge]) {
                let (link, cost) = (self.link(links[edge]), (weights[edge] / TIE_PARTS) as f64 / PARTS);
                removed.insert(links[edge], Removed { link, triangles: triangles[edge], cost, exact });
            }
        }
        Repair {
            is_removed: (0..self.ends.len()).map(|link| removed.contains_key(&link)).collect(),
            kept: self.ends.len() - removed.len(),
            cost: removed.values().fold(0.0, |sum, link| sum + (link.cost * PARTS).round()) / PARTS,
            removed: removed.into_values().collect(),
            exact: greedy_classes == 0,
            exact_classes,
            greedy_classes,
        }
    }

    /// From 0 to 1, by the start of the two local names.
    fn likeness(&self, link: usize) -> f64 {
        let [a, b] = self.ends[link].map(|entity| {
            let name = self.name(entity);
            shorten(&name[source_of(name).map_or(0, str::len)..], 64).to_lowercase()
        });
        strsim::normalized_levenshtein(&a, &b)
    }
}

fn triangles(class: &Component) -> Vec<usize> {
    let mut neighbours = vec![BTreeSet::new(); class.nodes.len()];
    for &[a, b] in class.ends.iter().filter(|[a, b]| a != b) {
        neighbours[a as usize].insert(b);
        neighbours[b as usize].insert(a);
    }
    let shared = |&[a, b]: &Ends| neighbours[a as usize].intersection(&neighbours[b as usize]).count();
    class.ends.iter().map(shared).collect()
}

/// Which edges to cut, and whether no cheaper choice exists.
fn cheapest_cut(sources: &[u32], ends: &[Ends], weights: &[u64], steps: &mut Steps) -> (Vec<bool>, bool) {
    // Links that repeat each other stand or fall together.
    let pair = |edge: usize| [ends[edge][0].min(ends[edge][1]), ends[edge][0].max(ends[edge][1])];
    let mut totals = BTreeMap::<Ends, u64>::new();
    (0..ends.len()).for_each(|edge| *totals.entry(pair(edge)).or_default() += weights[edge]);
    let mut order: Vec<usize> = (0..ends.len()).collect();
    order.sort_by_cached_key(|&edge| Reverse(totals[&pair(edge)]));
    let (mut classes, mut is_cut) = (Classes::new(sources), vec![false; ends.len()]);
    order.into_iter().for_each(|edge| is_cut[edge] = classes.join(ends[edge]).is_err());
    if sources.len() > limits::EXACT_REPAIR_ENTITIES {
        return (is_cut, false);
    }

    let graph = Graph::new(sources.len(), ends);
    let mut search = Search {
        order: tightest_first(&graph, weights),
        graph: &graph,
        sources,
        weights,
        part_of: vec![None; sources.len()],
        parts: Vec::new(),
        least: (0..ends.len()).filter(|&edge| is_cut[edge]).map(|edge| weights[edge]).sum(),
        best: None,
    };
    let is_exact = search.place(0, 0, steps).is_some();
    if let Some(part_of) = search.best {
        is_cut = ends.iter().map(|&[a, b]| part_of[a as usize] != part_of[b as usize]).collect();
    }
    (is_cut, is_exact)
}

/// Each next entity is the one most heavily linked to those before it, so that costs show early.
fn tightest_first(graph: &Graph, weights: &[u64]) -> Vec<u32> {
    let mut pull: Vec<Option<u64>> = vec![Some(0); graph.size()];
    let mut order = Vec::new();
    while let Some(next) =
        (0..graph.size()).filter(|&node| pull[node].is_some()).max_by_key(|&node| pull[node])
    {
        pull[next] = None;
        order.push(next as u32);
        for hop in graph.around(next as u32) {
            pull[hop.to as usize] = pull[hop.to as usize].map(|pull| pull + weights[hop.edge as usize]);
        }
    }
    order
}

/// Branch and bound over the ways to part a class.
struct Search<'a> {
    graph: &'a Graph,
    order: Vec<u32>,
    sources: &'a [u32],
    weights: &'a [u64],
    part_of: Vec<Option<usize>>,
    /// The sources in each part, as bits.
    parts: Vec<u64>,
    least: u64,
    best: Option<Vec<Option<usize>>>,
}

impl Search<'_> {
    /// What `entity` would cut by joining each part that is open to it, a new one included.
    fn choices(&self, entity: u32) -> impl Iterator<Item = (u64, usize)> {
        let mut kept = vec![0; self.parts.len() + 1];
        for hop in self.graph.around(entity) {
            if let Some(part) = self.part_of[hop.to as usize] {
                kept[part] += self.weights[hop.edge as usize];
            }
        }
        let (all, source) = (kept.iter().sum::<u64>(), 1 << self.sources[entity as usize]);
        let is_open = move |part: &usize| self.parts.get(*part).is_none_or(|sources| sources & source == 0);
        (0..kept.len()).filter(is_open).map(move |part| (all - kept[part], part))
    }

    fn place(&mut self, placed: usize, cost: u64, steps: &mut Steps) -> Option<()> {
        let rest = &self.order[placed..];
        steps.spend(rest.len())?;
        let unavoidable: u64 =
            rest.iter().filter_map(|&entity| self.choices(entity).min()).map(|(cut, _)| cut).sum();
        if cost + unavoidable >= self.least {
            return Some(());
        }
        let Some(&entity) = rest.first() else {
            (self.least, self.best) = (cost, Some(self.part_of.clone()));
            return Some(());
        };
        let mut choices: Vec<_> = self.choices(entity).collect();
        choices.sort_unstable();
        let (source, count) = (1 << self.sources[entity as usize], self.parts.len());
        for (cut, part) in choices {
            self.parts.resize(count.max(part + 1), 0);
            self.parts[part] ^= source;
            self.part_of[entity as usize] = Some(part);
            self.place(placed + 1, cost + cut, steps)?;
            self.parts[part] ^= source;
        }
        self.parts.truncate(count);
        self.part_of[entity as usize] = None;
        Some(())
    }
}
