//! Same-as links. Two different entities of one source must never end up as one.

mod classes;
mod network;
mod pairwise;
mod repair;
mod write;

use serde::Serialize;

pub(crate) use classes::Classes;
pub use network::{Link, Links, Network, source_of};
pub use repair::{Removed, Repair};
pub use write::Format;

use crate::graph::{Ends, Graph, Hop, Sets};
use crate::{Origin, lookalikes};
use pairwise::Blocks;

/// The answer of `analyze identity`.
#[derive(Debug, Default, Serialize)]
pub struct IdentityReport {
    pub links: usize,
    /// Rows that state another relation.
    pub skipped: usize,
    pub entities: usize,
    pub sources: usize,
    pub classes: usize,
    pub largest_class: usize,
    pub collision_classes: usize,
    pub collision_pairs: u64,
    pub pairwise_pairs: u64,
    pub hidden_pairs: u64,
    pub witness_limit: usize,
    /// Hidden pairs come first.
    pub witnesses: Vec<Witness>,
    /// Sources that may be one, spelled in two ways.
    pub lookalikes: Vec<[String; 2]>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Witness {
    pub source: String,
    pub hidden: bool,
    /// A shortest one. Its first and last entities are the pair.
    pub chain: Vec<String>,
    pub links: Vec<Link>,
}

/// The classes that hold a collision, with their entities numbered afresh.
#[derive(Default)]
struct Colliding {
    entities: Vec<u32>,
    sources: Vec<u32>,
    /// For each entity, how many others of its source are in its class.
    rivals: Vec<u32>,
    links: Vec<usize>,
    ends: Vec<Ends>,
}

impl Network {
    pub fn check(&self, witness_limit: usize) -> IdentityReport {
        let (mut report, colliding) = self.classify();
        let blocks = Blocks::new(&colliding.sources, &colliding.ends);
        let partners = blocks.partners(colliding.entities.len());
        report.pairwise_pairs = partners.iter().map(|&count| u64::from(count)).sum::<u64>() / 2;
        report.hidden_pairs = report.collision_pairs - report.pairwise_pairs;
        report.witness_limit = witness_limit;
        report.lookalikes = lookalikes::among(&self.source_names);

        let graph = Graph::new(colliding.entities.len(), &colliding.ends);
        for hidden in [true, false] {
            // How many pairs of this kind each entity has that are not shown yet.
            let of_kind =
                |(&rivals, &partners): (&u32, &u32)| if hidden { rivals - partners } else { partners };
            let mut unshown: Vec<u32> = colliding.rivals.iter().zip(&partners).map(of_kind).collect();
            for start in 0..unshown.len() {
                let wanted = (unshown[start] as usize).min(witness_limit - report.witnesses.len());
                if wanted == 0 {
                    continue;
                }
                let is_goal = |end: u32| {
                    end as usize > start
                        && colliding.sources[end as usize] == colliding.sources[start]
                        && blocks.are_shared(start as u32, end) != hidden
                };
                for hops in graph.paths(start as u32, |_| true, is_goal, wanted) {
                    hops.last().into_iter().for_each(|last| unshown[last.to as usize] -= 1);
                    let outer = |hop: &Hop| Hop {
                        to: colliding.entities[hop.to as usize],
                        edge: colliding.links[hop.edge as usize] as u32,
                    };
                    let hops: Vec<Hop> = hops.iter().map(outer).collect();
                    report.witnesses.push(self.witness(colliding.entities[start], &hops, hidden));
                }
            }
        }
        report
    }

    /// The collisions that the links `is_new` add, each with its new link.
    pub fn merged_by(&self, is_new: impl Fn(&Origin) -> bool, most: usize) -> Vec<(Origin, Witness)> {
        let graph = Graph::new(self.sources.len(), &self.ends);
        let is_new = |link| is_new(&self.link(link).at);
        let merged = Classes::new(&self.sources).merged_by(&graph, &self.ends, &is_new, most);
        let blocks = Blocks::new(&self.sources, &self.ends);
        let describe = |(link, start, hops): (usize, u32, Vec<Hop>)| {
            let hidden = hops.last().is_some_and(|last| !blocks.are_shared(start, last.to));
            (self.link(link).at, self.witness(start, &hops, hidden))
        };
        merged.into_iter().map(describe).collect()
    }

    fn witness(&self, start: u32, hops: &[Hop], hidden: bool) -> Witness {
        let chain = std::iter::once(start).chain(hops.iter().map(|hop| hop.to));
        Witness {
            source: source_of(self.name(start)).unwrap_or_default().to_owned(),
            hidden,
            chain: chain.map(|entity| self.name(entity).to_owned()).collect(),
            links: hops.iter().map(|hop| self.link(hop.edge as usize)).collect(),
        }
    }

    /// Counts the classes and their collisions: n entities of one source in a class make n(n − 1)/2.
    fn classify(&self) -> (IdentityReport, Colliding) {
        const OUTSIDE: u32 = u32::MAX;
        let size = self.sources.len();
        let roots = Sets::joined(size, self.ends.iter().copied()).into_roots();
        let mut members: Vec<u64> =
            (0..).zip(roots).map(|(entity, root)| u64::from(root) << 32 | entity).collect();
        members.sort_unstable();
        let mut report = IdentityReport {
            links: self.ends.len(),
            skipped: self.links.skipped,
            entities: size,
            sources: self.source_names.len(),
            ..IdentityReport::default()
        };
        let (mut colliding, mut inner) = (Colliding::default(), vec![OUTSIDE; size]);
        let mut counts = vec![0u32; self.source_names.len()];
        for class in members.chunk_by(|a, b| a >> 32 == b >> 32) {
            let entities = class.iter().map(|&member| (member as u32, self.sources[member as u32 as usize]));
            let mut pairs = 0;
            for (_, source) in entities.clone() {
                pairs += u64::from(counts[source as usize]);
                counts[source as usize] += 1;
            }
            for (entity, source) in entities.clone().filter(|_| pairs > 0) {
                inner[entity as usize] = colliding.entities.len() as u32;
                colliding.entities.push(entity);
                colliding.sources.push(source);
                colliding.rivals.push(counts[source as usize] - 1);
            }
            entities.for_each(|(_, source)| counts[source as usize] = 0);
            report.classes += 1;
            report.largest_class = report.largest_class.max(class.len());
            report.collision_classes += usize::from(pairs > 0);
            report.collision_pairs += pairs;
        }
        for (link, ends) in
            self.ends.iter().enumerate().filter(|(_, ends)| inner[ends[0] as usize] != OUTSIDE)
        {
            colliding.links.push(link);
            colliding.ends.push(ends.map(|entity| inner[entity as usize]));
        }
        (report, colliding)
    }
}

impl Witness {
    /// Each link in the direction of the chain.
    pub fn lines(&self) -> impl Iterator<Item = (String, &Link)> {
        self.chain.windows(2).zip(&self.links).map(|(ends, link)| (ends.join(" = "), link))
    }

    pub fn pair(&self) -> String {
        let [first, last] = [self.chain.first(), self.chain.last()].map(|end| end.map_or("", String::as_str));
        format!("{first} and {last}")
    }
}
