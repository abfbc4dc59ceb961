//! A spanning forest of factors. It gives each unit a size, against which every other edge is checked.

use std::cmp::Ordering;
use std::collections::VecDeque;

use super::wide::Wide;
use crate::graph::{Ends, Graph, Hop};

/// to = from × `factor` + `offset`.
#[derive(Clone, Copy, Debug)]
pub struct Affine {
    pub factor: Wide,
    pub offset: Wide,
}

impl Affine {
    pub fn inverse(self) -> Self {
        Self { factor: Wide::ONE / self.factor, offset: -self.offset / self.factor }
    }
}

/// Offsets along a path, all in one unit.
#[derive(Clone, Copy, Default)]
pub struct Shift {
    pub sum: Wide,
    /// The sum of their sizes, to which an error is relative.
    size: Wide,
}

impl Shift {
    pub fn of(offset: Wide) -> Self {
        Self { sum: offset, size: offset.abs() }
    }

    pub fn and(self, other: Self) -> Self {
        Self { sum: self.sum + other.sum, size: self.size + other.size }
    }

    fn reversed(self) -> Self {
        Self { sum: -self.sum, ..self }
    }
}

/// How far a loop of at most `length` edges is from the identity, beyond what rounding explains.
pub fn relative_error(factor: Wide, shift: Shift, length: usize) -> f64 {
    let of_offsets = if shift.size.is_zero() { 0.0 } else { (shift.sum / shift.size).abs().to_f64() };
    let error = (factor - Wide::ONE).abs().to_f64().max(of_offsets);
    if error <= 4.0 * f64::EPSILON * length as f64 { 0.0 } else { error }
}

#[derive(Clone, Copy)]
struct Node {
    depth: u32,
    /// How many of the root's unit make one of this.
    size: Wide,
    /// To its parent. A root has none.
    up: Option<Hop>,
    shift: Shift,
    /// A higher ancestor, placed as in a skew-binary list, and the offsets on the way to it.
    jump: (u32, Shift),
}

pub struct Forest<'a> {
    ends: &'a [Ends],
    maps: &'a [Affine],
    nodes: Vec<Node>,
    has_offsets: bool,
}

impl<'a> Forest<'a> {
    /// Grows breadth first from `first`, which keeps the loops short.
    pub fn grow(
        graph: &Graph,
        ends: &'a [Ends],
        maps: &'a [Affine],
        first: u32,
        is_usable: impl Fn(usize) -> bool,
    ) -> Self {
        let shift = Shift::default();
        let root = |node| Node { depth: 0, size: Wide::ONE, up: None, shift, jump: (node, shift) };
        let size = graph.size() as u32;
        let mut nodes: Vec<Node> = (0..size).map(root).collect();
        let (mut is_reached, mut pending) = (vec![false; graph.size()], VecDeque::new());
        for start in (first..size).chain(0..first) {
            if !std::mem::replace(&mut is_reached[start as usize], true) {
                pending.push_back(start);
            }
            while let Some(parent) = pending.pop_front() {
                for &Hop { to, edge } in graph.around(parent) {
                    if !is_usable(edge as usize) || std::mem::replace(&mut is_reached[to as usize], true) {
                        continue;
                    }
                    let (map, above) = (maps[edge as usize], nodes[parent as usize]);
                    let upwards = if ends[edge as usize][0] == to { map } else { map.inverse() };
                    let shift = Shift::of(upwards.offset * above.size);
                    let next = nodes[above.jump.0 as usize];
                    let jump =
                        match above.depth - next.depth == next.depth - nodes[next.jump.0 as usize].depth {
                            true => (next.jump.0, shift.and(above.jump.1).and(next.jump.1)),
                            false => (parent, shift),
                        };
                    let (depth, size) = (above.depth + 1, above.size * upwards.factor);
                    nodes[to as usize] =
                        Node { depth, size, up: Some(Hop { to: parent, edge }), shift, jump };
                    pending.push_back(to);
                }
            }
        }
        Self { ends, maps, nodes, has_offsets: maps.iter().any(|map| !map.offset.is_zero()) }
    }

    pub fn holds(&self, edge: usize) -> bool {
        let leads_up = |&end: &u32| self.nodes[end as usize].up.is_some_and(|up| up.edge as usize == edge);
        self.ends[edge].iter().any(leads_up)
    }

    pub fn depth_of(&self, edge: usize) -> usize {
        self.ends[edge].iter().map(|&end| self.nodes[end as usize].depth as usize).sum()
    }

    /// The error of the loop that `edge` closes. Both its ends must lie in one tree.
    pub fn error(&self, edge: usize) -> f64 {
        if self.holds(edge) {
            return 0.0;
        }
        let ([from, to], map) = (self.ends[edge], self.maps[edge]);
        let (start, end) = (self.nodes[from as usize].size, self.nodes[to as usize].size);
        let shift = match self.has_offsets {
            true => Shift::of(map.offset * end).and(self.shift_between(to, from)),
            false => Shift::default(),
        };
        relative_error(map.factor * end / start, shift, self.depth_of(edge) + 1)
    }

    /// Sums only the offsets on the path, since larger ones nearer the root would drown them.
    fn shift_between(&self, mut from: u32, mut to: u32) -> Shift {
        let mut total = Shift::default();
        let depth = |node: u32| self.nodes[node as usize].depth;
        while from != to {
            let [a, b] = [from, to].map(|node| self.nodes[node as usize]);
            // A node that is higher than the other stays.
            let climb = |node: u32, own: Node, other: Node| {
                let is_safe = match own.depth.cmp(&other.depth) {
                    Ordering::Less => return Some((node, Shift::default())),
                    Ordering::Equal => own.jump.0 != other.jump.0,
                    Ordering::Greater => depth(own.jump.0) >= other.depth,
                };
                own.up.map(|up| if is_safe { own.jump } else { (up.to, own.shift) })
            };
            let (Some(left), Some(right)) = (climb(from, a, b), climb(to, b, a)) else { break };
            (from, to, total) = (left.0, right.0, total.and(left.1).and(right.1.reversed()));
        }
        total
    }

    /// The loop that `edge` closes, from its first end.
    pub fn closed_by(&self, edge: usize) -> Vec<Hop> {
        let [mut back, mut ahead] = self.ends[edge];
        let (mut hops, mut last) = (vec![Hop { to: ahead, edge: edge as u32 }], Vec::new());
        while ahead != back {
            let [a, b] = [ahead, back].map(|node| self.nodes[node as usize]);
            match (a.up, b.up) {
                (Some(up), _) if a.depth >= b.depth => {
                    hops.push(up);
                    ahead = up.to;
                }
                (_, Some(up)) => {
                    last.push(Hop { to: back, edge: up.edge });
                    back = up.to;
                }
                _ => break,
            }
        }
        hops.extend(last.into_iter().rev());
        hops
    }

    /// A mark for each edge, equal for those that lie on exactly the same loops.
    pub fn series(&self) -> Vec<u64> {
        let mut marks = vec![0; self.ends.len()];
        let mut below = vec![0; self.nodes.len()];
        for edge in (0..marks.len()).filter(|&edge| !self.holds(edge)) {
            marks[edge] = scramble(edge as u64);
            self.ends[edge].iter().for_each(|&end| below[end as usize] ^= marks[edge]);
        }
        let mut order: Vec<usize> = (0..self.nodes.len()).collect();
        order.sort_unstable_by_key(|&node| std::cmp::Reverse(self.nodes[node].depth));
        for node in order {
            if let Some(up) = self.nodes[node].up {
                marks[up.edge as usize] = below[node];
                below[up.to as usize] ^= below[node];
            }
        }
        marks
    }
}

fn scramble(number: u64) -> u64 {
    std::hash::BuildHasher::hash_one(&foldhash::quality::FixedState::default(), number)
}
