//! Loops of label maps. One fails when it leads from a label to another of the same vocabulary.

use foldhash::HashSet;

use super::suspects::{Suspects, fewest};
use super::{Label, Loop, Rows, Step};
use crate::graph::{Component, Graph, Hop, Numbering, Sets};
use crate::identity::Classes;
use crate::limits::Steps;

/// The labels that the maps make one.
pub struct Labels<'a> {
    rows: &'a Rows<Label>,
    part: &'a Component,
    graph: Graph,
    vocabularies: Vec<u32>,
}

impl<'a> Labels<'a> {
    pub fn new(rows: &'a Rows<Label>, part: &'a Component) -> Self {
        let mut numbers = Numbering::default();
        let vocabularies =
            part.nodes.iter().map(|&node| numbers.of(&rows.names.items[node as usize].vocabulary)).collect();
        Self { rows, part, graph: Graph::new(part.nodes.len(), &part.ends), vocabularies }
    }

    fn chain(&self, is_usable: impl Fn(usize) -> bool) -> Option<(u32, Vec<Hop>)> {
        let size = self.graph.size();
        let roots = Sets::joined_where(size, &self.part.ends, &is_usable).into_roots();
        let mut seen = HashSet::default();
        let start = (0..size).find(|&node| !seen.insert((roots[node], self.vocabularies[node])))?;
        let is_sibling = |node: u32| self.vocabularies[node as usize] == self.vocabularies[start];
        let hops = self.graph.paths(start as u32, |hop| is_usable(hop.edge as usize), is_sibling, 1).pop()?;
        Some((start as u32, hops))
    }

    pub fn failing_loop(&self) -> Option<Loop> {
        self.chain(|_| true).map(|(start, hops)| self.describe(start, &hops))
    }

    pub fn suspects(&self, steps: &mut Steps) -> Suspects {
        let (ends, mut classes) = (&self.part.ends, Classes::new(&self.vocabularies));
        let enough = (0..ends.len()).filter(|&edge| classes.join(ends[edge]).is_err()).collect();
        let failing_loop = |is_removed: &[bool]| Some(self.chain(|edge| !is_removed[edge])?.1);
        fewest(&Vec::from_iter(0..ends.len() as u64), &failing_loop, enough, steps)
    }

    /// The failing loops that the edges `is_new` add.
    pub fn opened(&self, is_new: &dyn Fn(usize) -> bool, most: usize) -> Vec<(usize, Loop)> {
        let chains = Classes::new(&self.vocabularies).merged_by(&self.graph, &self.part.ends, is_new, most);
        chains.into_iter().map(|(edge, start, hops)| (edge, self.describe(start, &hops))).collect()
    }

    fn describe(&self, start: u32, hops: &[Hop]) -> Loop {
        let name = |node: u32| self.rows.names.items[self.part.nodes[node as usize] as usize].to_string();
        let step = |hop: &Hop| Step {
            row: self.rows.row(self.part.edges[hop.edge as usize]),
            reversed: self.part.ends[hop.edge as usize][1] != hop.to,
        };
        let end = hops.last().map_or(start, |hop| hop.to);
        let message = format!("{} comes back as {}", name(start), name(end));
        let path = std::iter::once(start).chain(hops.iter().map(|hop| hop.to)).map(name).collect();
        Loop {
            message,
            path,
            steps: hops.iter().map(step).collect(),
            factor: None,
            offset: None,
            error: None,
        }
    }
}
