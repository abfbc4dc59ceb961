//! The shape of a hypergraph whose edges are parties and whose vertices are resources.

use std::collections::{BTreeMap, BTreeSet};

use sameworld_core::collections::Gather;

use crate::graph::{Ends, Graph, components};
use crate::limits::{self, Steps};

pub type Edges = BTreeMap<usize, BTreeSet<usize>>;

/// The GYO reduction: drop what only one party has, and a party whose rest another has too.
///
/// Returns who was folded into whom, and what is left. The hypergraph is acyclic exactly when nothing is.
pub fn reduce(mut edges: Edges) -> (Vec<[usize; 2]>, Edges) {
    let mut holders = Edges::new();
    for (&party, resources) in &edges {
        for &resource in resources {
            holders.entry(resource).or_default().insert(party);
        }
    }
    let mut folded = Vec::new();
    loop {
        let before = edges.len();
        for party in edges.keys().copied().collect::<Vec<_>>() {
            let mut own = edges.remove(&party).unwrap_or_default();
            own.retain(|resource| holders[resource].len() > 1);
            let rarest = own.iter().map(|resource| &holders[resource]).min_by_key(|holders| holders.len());
            let host =
                rarest.into_iter().flatten().find(|&&other| other != party && own.is_subset(&edges[&other]));
            if let Some(&host) = host {
                folded.push([party, host]);
                for &resource in &own {
                    holders.entry(resource).or_default().remove(&party);
                }
            } else if !own.is_empty() {
                edges.insert(party, own);
            }
        }
        if edges.len() == before {
            return (folded, edges);
        }
    }
}

/// Parties are the nodes below `parties`, and resources those from there on.
fn incidence(edges: &Edges) -> (usize, usize, Vec<Ends>) {
    let parties = edges.keys().last().map_or(0, |last| last + 1);
    let pairs = edges.iter().flat_map(|(&party, resources)| {
        resources.iter().map(move |resource| [party as u32, (parties + resource) as u32])
    });
    let ends: Vec<Ends> = pairs.collect();
    (parties, ends.iter().map(|ends| ends[1] as usize + 1).max().unwrap_or(0), ends)
}

pub fn connected(edges: &Edges) -> Vec<Edges> {
    let (parties, size, ends) = incidence(edges);
    let own = |nodes: Vec<u32>| {
        let own = nodes.into_iter().map(|node| node as usize).filter(|&node| node < parties);
        own.map(|party| (party, edges[&party].clone())).gather()
    };
    components(size, &ends).into_iter().map(|part| own(part.nodes)).collect()
}

/// A short ring of three or more parties, each with the resource that it shares with the next.
pub fn ring(edges: &Edges) -> Vec<(usize, usize)> {
    const COMPARED: usize = 32;
    let (parties, size, ends) = incidence(edges);
    let graph = &Graph::new(size, &ends);
    let ends = &ends;
    let from = move |(party, first): (usize, usize)| {
        // It leaves by `first`, and comes back by a resource that the party it left for does not have.
        let others =
            edges.iter().filter(move |(other, resources)| **other != party && resources.contains(&first));
        let lasts = others.flat_map(move |(_, resources)| edges[&party].difference(resources).take(1));
        lasts.filter_map(move |&last| {
            let has_both =
                |node: usize| edges.get(&node).is_some_and(|own| own.contains(&first) && own.contains(&last));
            let hops = graph.path([first, last].map(|resource| (parties + resource) as u32), |edge| {
                !has_both(ends[edge][0] as usize)
            })?;
            let onward =
                hops.chunks_exact(2).map(|pair| (pair[0].to as usize, pair[1].to as usize - parties));
            Some(std::iter::once((party, first)).chain(onward).collect::<Vec<_>>())
        })
    };
    let starts =
        edges.iter().flat_map(|(&party, resources)| resources.iter().map(move |&first| (party, first)));
    starts.flat_map(from).take(COMPARED).min_by_key(Vec::len).unwrap_or_default()
}

/// How many parties must be looked at together, at most: an upper bound on the generalised hypertree width.
pub fn width(edges: &Edges) -> usize {
    let mut neighbours = Edges::new();
    for resources in edges.values() {
        resources.iter().for_each(|&resource| neighbours.entry(resource).or_default().extend(resources));
    }
    let (mut width, mut steps) = (1, Steps(limits::WIDTH_STEPS));
    while let Some((&next, bag)) = neighbours.iter().min_by_key(|(_, around)| around.len()) {
        // Taking all the rest together is always a bound.
        if bag.len() == neighbours.len() || steps.spend(bag.len() * (bag.len() + edges.len())).is_none() {
            return width.max(covering(edges, neighbours.into_keys().collect()));
        }
        let bag = neighbours.remove(&next).unwrap_or_default();
        for other in bag.iter().filter(|&&other| other != next) {
            let around = neighbours.entry(*other).or_default();
            around.extend(&bag);
            around.remove(&next);
        }
        width = width.max(covering(edges, bag));
    }
    width
}

/// How many parties it takes to hold all of `bag`, choosing greedily.
fn covering(edges: &Edges, mut bag: BTreeSet<usize>) -> usize {
    let (mut useful, mut count): (Vec<_>, _) = (edges.values().collect(), 0);
    loop {
        useful.retain(|own| !own.is_disjoint(&bag));
        let Some(widest) = useful.iter().max_by_key(|own| own.intersection(&bag).count()) else {
            return count;
        };
        bag.retain(|resource| !widest.contains(resource));
        count += 1;
    }
}
