//! Undirected graphs on numbered nodes, as flat arrays.

use std::borrow::Borrow;
use std::collections::VecDeque;
use std::hash::Hash;

use foldhash::HashMap;

/// The two nodes of an edge.
pub type Ends = [u32; 2];

/// Numbers things in the order in which they first appear.
pub struct Numbering<T> {
    numbers: HashMap<T, u32>,
    pub items: Vec<T>,
}

impl<T> Default for Numbering<T> {
    fn default() -> Self {
        Self { numbers: HashMap::default(), items: Vec::new() }
    }
}

impl<T: Clone + Eq + Hash> Numbering<T> {
    pub fn of(&mut self, item: T) -> u32 {
        *self.numbers.entry(item).or_insert_with_key(|item| {
            self.items.push(item.clone());
            self.items.len() as u32 - 1
        })
    }

    /// It copies the text only if that is new.
    pub fn of_text(&mut self, text: &str) -> u32
    where
        T: Borrow<str> + for<'a> From<&'a str>,
    {
        self.numbers.get(text).copied().unwrap_or_else(|| self.of(text.into()))
    }
}

/// Union-find. A set's root is its lowest member.
pub struct Sets(Vec<u32>);

impl Sets {
    pub fn new(size: usize) -> Self {
        Self((0..size as u32).collect())
    }

    pub fn joined(size: usize, edges: impl IntoIterator<Item = Ends>) -> Self {
        let mut sets = Self::new(size);
        for ends in edges {
            sets.join(ends);
        }
        sets
    }

    /// Joined by the edges `is_usable`.
    pub fn joined_where(size: usize, ends: &[Ends], is_usable: impl Fn(usize) -> bool) -> Self {
        Self::joined(size, (0..ends.len()).filter(|&edge| is_usable(edge)).map(|edge| ends[edge]))
    }

    pub fn root(&mut self, mut node: u32) -> u32 {
        while self.0[node as usize] != node {
            let above = self.0[self.0[node as usize] as usize];
            self.0[node as usize] = above;
            node = above;
        }
        node
    }

    /// Returns whether they were apart.
    pub fn join(&mut self, ends: Ends) -> bool {
        let [a, b] = ends.map(|node| self.root(node));
        self.0[a.max(b) as usize] = a.min(b);
        a != b
    }

    pub fn into_roots(mut self) -> Vec<u32> {
        for node in 0..self.0.len() {
            self.0[node] = self.0[self.0[node] as usize];
        }
        self.0
    }
}

/// A connected part of a graph, with its nodes numbered afresh.
pub struct Component {
    /// The numbers that its nodes and edges have in the whole graph.
    pub nodes: Vec<u32>,
    pub edges: Vec<usize>,
    pub ends: Vec<Ends>,
}

/// The components that have edges, in the order of their lowest nodes.
pub fn components(size: usize, ends: &[Ends]) -> Vec<Component> {
    let roots = Sets::joined(size, ends.iter().copied()).into_roots();
    let mut edges: Vec<_> = (0..ends.len()).map(|edge| (roots[ends[edge][0] as usize], edge)).collect();
    edges.sort_unstable();
    let component = |edges: &[(u32, usize)]| {
        let mut nodes = Numbering::default();
        let ends = edges.iter().map(|&(_, edge)| ends[edge].map(|node| nodes.of(node))).collect();
        Component { nodes: nodes.items, edges: edges.iter().map(|&(_, edge)| edge).collect(), ends }
    };
    edges.chunk_by(|a, b| a.0 == b.0).map(component).collect()
}

/// An edge, crossed to reach the node `to`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Hop {
    pub to: u32,
    pub edge: u32,
}

pub struct Graph {
    starts: Vec<u32>,
    hops: Vec<Hop>,
}

impl Graph {
    pub fn new(size: usize, ends: &[Ends]) -> Self {
        let mut starts = vec![0; size + 2];
        ends.iter().flatten().for_each(|&node| starts[node as usize + 2] += 1);
        (2..starts.len()).for_each(|node| starts[node] += starts[node - 1]);
        let mut hops = vec![Hop::default(); 2 * ends.len()];
        for (edge, &[a, b]) in (0..).zip(ends) {
            for (from, to) in [(a, b), (b, a)] {
                let next = &mut starts[from as usize + 1];
                hops[*next as usize] = Hop { to, edge };
                *next += 1;
            }
        }
        starts.pop();
        Self { starts, hops }
    }

    pub fn size(&self) -> usize {
        self.starts.len() - 1
    }

    pub fn around(&self, node: u32) -> &[Hop] {
        &self.hops[self.starts[node as usize] as usize..self.starts[node as usize + 1] as usize]
    }

    /// Shortest paths from `start` to the nearest `most` other nodes that are goals.
    pub fn paths(
        &self,
        start: u32,
        is_usable: impl Fn(Hop) -> bool,
        is_goal: impl Fn(u32) -> bool,
        most: usize,
    ) -> Vec<Vec<Hop>> {
        let mut reached: HashMap<u32, (u32, Hop)> = HashMap::default();
        let (mut pending, mut paths) = (VecDeque::from([start]), Vec::new());
        while let Some(node) = pending.pop_front() {
            for &hop in self.around(node) {
                if paths.len() == most {
                    return paths;
                }
                if hop.to == start || reached.contains_key(&hop.to) || !is_usable(hop) {
                    continue;
                }
                reached.insert(hop.to, (node, hop));
                pending.push_back(hop.to);
                if is_goal(hop.to) {
                    let back = std::iter::successors(reached.get(&hop.to), |(from, _)| reached.get(from));
                    let mut path: Vec<Hop> = back.map(|&(_, hop)| hop).collect();
                    path.reverse();
                    paths.push(path);
                }
            }
        }
        paths
    }

    /// A shortest path over the usable edges.
    pub fn path(&self, [from, to]: Ends, is_usable: impl Fn(usize) -> bool) -> Option<Vec<Hop>> {
        if from == to {
            return Some(Vec::new());
        }
        self.paths(from, |hop| is_usable(hop.edge as usize), |node| node == to, 1).pop()
    }
}
