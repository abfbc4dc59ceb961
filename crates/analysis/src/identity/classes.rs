//! Classes of entities that grow link by link, and notice when two of one source would meet.

use std::collections::BTreeMap;
use std::iter::once;

use sameworld_core::collections::Gather;

use crate::graph::{Ends, Graph, Hop, Sets};

pub(crate) struct Classes {
    sets: Sets,
    /// At each root: an entity of the class for each source.
    members: Vec<BTreeMap<u32, u32>>,
}

impl Classes {
    pub fn new(sources: &[u32]) -> Self {
        let members = (0..).zip(sources).map(|(entity, &source)| once((source, entity)).gather()).collect();
        Self { sets: Sets::new(sources.len()), members }
    }

    /// Joins two classes, unless that would merge the two entities that are returned.
    pub fn join(&mut self, ends: Ends) -> Result<(), Ends> {
        let mut roots = ends.map(|entity| self.sets.root(entity) as usize);
        if self.members[roots[0]].len() > self.members[roots[1]].len() {
            roots.reverse();
        }
        let [small, large] = roots.map(|root| &self.members[root]);
        if roots[0] != roots[1]
            && let Some(pair) = small.iter().find_map(|(source, &own)| Some([own, *large.get(source)?]))
        {
            return Err(pair);
        }
        self.force(ends);
        Ok(())
    }

    fn force(&mut self, ends: Ends) {
        let roots = ends.map(|entity| self.sets.root(entity) as usize);
        if self.sets.join(ends) {
            let [a, b] = roots.map(|root| std::mem::take(&mut self.members[root]));
            let (small, mut large) = if a.len() < b.len() { (a, b) } else { (b, a) };
            large.extend(small);
            self.members[self.sets.root(ends[0]) as usize] = large;
        }
    }

    /// The new edges that merge what the old ones keep apart, each with the start and the hops of a chain.
    pub fn merged_by(
        mut self,
        graph: &Graph,
        ends: &[Ends],
        is_new: &dyn Fn(usize) -> bool,
        most: usize,
    ) -> Vec<(usize, u32, Vec<Hop>)> {
        let mut is_in: Vec<bool> = (0..ends.len()).map(|edge| !is_new(edge)).collect();
        (0..ends.len()).filter(|&edge| is_in[edge]).for_each(|edge| self.force(ends[edge]));
        let mut merged = Vec::new();
        for edge in (0..ends.len()).filter(|&edge| is_new(edge)) {
            match self.join(ends[edge]) {
                Ok(()) => is_in[edge] = true,
                Err(_) if merged.len() == most => break,
                Err(pair) => {
                    let hops = graph.path(pair, |other| is_in[other] || other == edge);
                    merged.push((edge, pair[0], hops.unwrap_or_default()));
                }
            }
        }
        merged
    }
}
