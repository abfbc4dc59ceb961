//! Loops of factors and offsets.

use super::forest::{Affine, Forest, Shift, relative_error};
use super::suspects::{Suspects, fewest};
use super::wide::Wide;
use super::{Loop, Rows, Step};
use crate::graph::{Component, Ends, Graph, Hop, Sets};
use crate::limits::Steps;

/// One connected group of units.
pub struct Units<'a> {
    rows: &'a Rows<String>,
    part: &'a Component,
    graph: Graph,
    maps: Vec<Affine>,
    tolerance: f64,
}

impl<'a> Units<'a> {
    pub fn new(rows: &'a Rows<String>, maps: &[Affine], part: &'a Component, tolerance: f64) -> Self {
        let maps = part.edges.iter().map(|&row| maps[row]).collect();
        Self { rows, part, graph: Graph::new(part.nodes.len(), &part.ends), maps, tolerance }
    }

    fn forest(&self, first: u32, is_usable: impl Fn(usize) -> bool) -> Forest<'_> {
        Forest::grow(&self.graph, &self.part.ends, &self.maps, first, is_usable)
    }

    fn failing(&self, forest: &Forest, is_usable: impl Fn(usize) -> bool) -> Vec<usize> {
        (0..self.maps.len()).filter(|&edge| is_usable(edge) && forest.error(edge) > self.tolerance).collect()
    }

    pub fn worst_error(&self) -> f64 {
        let forest = self.forest(0, |_| true);
        (0..self.maps.len()).map(|edge| forest.error(edge)).fold(0.0, f64::max)
    }

    fn failing_loop(&self, is_usable: impl Fn(usize) -> bool + Copy) -> Option<Vec<Hop>> {
        let forest = self.forest(0, is_usable);
        let edge = self.failing(&forest, is_usable).into_iter().min_by_key(|&edge| forest.depth_of(edge))?;
        Some(forest.closed_by(edge))
    }

    /// A few edges without which the usable ones agree. A wrong edge near a root spoils many loops, so several are tried.
    pub fn enough(&self, is_usable: impl Fn(usize) -> bool + Copy) -> Vec<usize> {
        const ROOTS: usize = 8;
        let size = self.graph.size();
        let from = |root: usize| self.failing(&self.forest(root as u32, is_usable), is_usable);
        (0..size).step_by(size.div_ceil(ROOTS)).map(from).min_by_key(Vec::len).unwrap_or_default()
    }

    pub fn suspects(&self, steps: &mut Steps) -> Suspects {
        let failing_loop = |is_removed: &[bool]| self.failing_loop(|edge| !is_removed[edge]);
        let (forest, mut enough) = (self.forest(0, |_| true), self.enough(|_| true));
        // Close to the tolerance, another forest can find nothing.
        if enough.is_empty() {
            enough = self.failing(&forest, |_| true);
        }
        fewest(&forest.series(), &failing_loop, enough, steps)
    }

    /// For each suspect, the shortest loop through it and no other suspect. Each starts with its earliest row.
    pub fn loops(&self, suspects: &[usize], most: usize) -> Vec<Loop> {
        let mut is_sound = vec![true; self.maps.len()];
        suspects.iter().for_each(|&edge| is_sound[edge] = false);
        let mut loops: Vec<_> =
            suspects.iter().take(most).filter_map(|&edge| self.shortest_through(edge, &is_sound)).collect();
        if loops.is_empty() && most > 0 {
            loops.extend(self.failing_loop(|_| true));
        }
        let from_earliest = |mut hops: Vec<Hop>| {
            let earliest = (0..hops.len()).min_by_key(|&index| hops[index].edge).unwrap_or(0);
            hops.rotate_left(earliest);
            self.compose(&hops)
        };
        loops.into_iter().map(from_earliest).collect()
    }

    fn shortest_through(&self, edge: usize, is_sound: &[bool]) -> Option<Vec<Hop>> {
        let [from, to]: Ends = self.part.ends[edge];
        let mut hops = vec![Hop { to, edge: edge as u32 }];
        hops.extend(self.graph.path([to, from], |edge| is_sound[edge])?);
        (self.compose(&hops).error > Some(self.tolerance)).then_some(hops)
    }

    /// The failing loops that the edges `is_new` close with each other and with the edges `is_sound`.
    pub fn opened(
        &self,
        is_sound: &[bool],
        is_new: impl Fn(usize) -> bool,
        most: usize,
    ) -> Vec<(usize, Loop)> {
        let (ends, old) = (&self.part.ends, self.forest(0, |edge| is_sound[edge]));
        let mut is_tree: Vec<bool> = (0..ends.len()).map(|edge| old.holds(edge)).collect();
        let mut sets = Sets::joined_where(self.graph.size(), ends, |edge| is_tree[edge]);
        (0..ends.len()).filter(|&edge| is_new(edge)).for_each(|edge| is_tree[edge] = sets.join(ends[edge]));
        let forest = self.forest(0, |edge| is_tree[edge]);
        let witness = |edge| {
            self.compose(&self.shortest_through(edge, is_sound).unwrap_or_else(|| forest.closed_by(edge)))
        };
        self.failing(&forest, is_new).into_iter().take(most).map(|edge| (edge, witness(edge))).collect()
    }

    /// Takes 1 around the loop.
    fn compose(&self, hops: &[Hop]) -> Loop {
        let name = |node: u32| &self.rows.names.items[self.part.nodes[node as usize] as usize];
        let mut at = hops.last().map_or(0, |hop| hop.to);
        let (start, mut path, mut steps) = (name(at), vec![name(at).clone()], Vec::new());
        let (mut factor, mut shift) = (Wide::ONE, Shift::default());
        for hop in hops {
            let edge = hop.edge as usize;
            let reversed = self.part.ends[edge][0] != at;
            let map = if reversed { self.maps[edge].inverse() } else { self.maps[edge] };
            factor = factor * map.factor;
            shift = shift.and(Shift::of(map.offset / factor));
            steps.push(Step { row: self.rows.row(self.part.edges[edge]), reversed });
            at = hop.to;
            path.push(name(at).clone());
        }
        let offset = shift.sum * factor;
        // An error of the factor and one of the offset can cancel at 1.
        let is_hidden = (factor + offset - Wide::ONE).abs().to_f64() <= self.tolerance && !offset.is_zero();
        let (sent, back) = if is_hidden { (0, offset) } else { (1, factor + offset) };
        Loop {
            message: format!("{sent} {start} comes back as {back} {start}"),
            factor: factor.to_string().parse().ok().filter(|number: &f64| number.is_finite()),
            offset: offset.to_string().parse().ok().filter(|number: &f64| number.is_finite()),
            error: Some(relative_error(factor, shift, hops.len())),
            path,
            steps,
        }
    }
}
