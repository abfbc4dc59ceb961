//! Digests that depend on what a shape allows, not on how its cycles were cut or what else is in the file.

use std::collections::{HashMap, HashSet};

use sameworld_base::Result;

use super::{Graph, Shape, ShapeId};
use crate::limits::Work;

/// What hashing one shape costs, beyond its edges.
const STEPS_PER_HASH: usize = 4;

/// Each shape's edges, as a role and a target. Edges of one role have no order.
type Edges = Vec<Vec<(u128, ShapeId)>>;

pub fn graph(shapes: Vec<Shape>, work: &Work<'_>) -> Result<Graph> {
    let (mut outlines, mut weights) = (Vec::new(), Vec::new());
    for shape in &shapes {
        let text = outline(shape);
        work.spend_on(&text)?;
        outlines.push(hash(text.as_bytes()));
        weights.push(1 + text.len() / 32 + shape.alternatives.len() + shape.conditions.len());
    }
    let mut edges: Edges = shapes.iter().map(edges_of).collect();
    let mut digests = outlines.clone();
    let cyclic = digest_finite(&edges, &mut digests);

    // Shapes that nothing tells apart become one, which undoes any unrolling of a cycle.
    refine(&cyclic, &edges, &mut digests, work)?;
    let mut first_alike = HashMap::new();
    let mut stand_in: Vec<ShapeId> = (0..shapes.len()).collect();
    for &id in &cyclic {
        stand_in[id] = *first_alike.entry(digests[id]).or_insert(id);
    }
    edges.iter_mut().flatten().for_each(|(_, target)| *target = stand_in[*target]);

    // Each cycle is now hashed by itself, so the number of rounds owes nothing to the rest of the file.
    let kept: Vec<ShapeId> = cyclic.iter().copied().filter(|&id| stand_in[id] == id).collect();
    for group in cycles_from_last(&kept, &edges) {
        group.iter().for_each(|&id| digests[id] = outlines[id]);
        refine(&group, &edges, &mut digests, work)?;
        let mut all: Vec<u128> = group.iter().map(|&id| digests[id]).collect();
        all.sort_unstable();
        let whole = hash_all(all);
        group.iter().for_each(|&id| digests[id] = hash_all([digests[id], whole]));
    }
    cyclic.iter().for_each(|&id| digests[id] = digests[stand_in[id]]);
    Ok(Graph { shapes, outlines, digests, weights })
}

/// Spelled out by hand, since signatures are stored and must outlive changes to the types.
fn outline(shape: &Shape) -> String {
    let facts = &shape.facts;
    let bounds = facts.bounds.iter().map(|(measure, bound)| format!("{} {bound}", measure.keyword));
    serde_json::json!([
        facts.types.to_string(),
        facts.values.as_ref().map(|values| values.keys().collect::<Vec<_>>()),
        bounds.collect::<Vec<_>>(),
        [&facts.multiples, &facts.formats, &facts.required, &facts.unseen, &facts.remarks],
        facts.rules.iter().map(|(_, rule)| rule).collect::<Vec<_>>(),
        facts.discriminator,
        facts.exclusive,
        shape.links.keys().map(ToString::to_string).collect::<Vec<_>>(),
    ])
    .to_string()
}

fn edges_of(shape: &Shape) -> Vec<(u128, ShapeId)> {
    let alternatives = shape.alternatives.iter().map(|&id| (0, id));
    let conditions = shape.conditions.iter().map(|&id| (1, id));
    alternatives.chain(conditions).chain((2..).zip(shape.links.values().copied())).collect()
}

fn hash(bytes: &[u8]) -> u128 {
    u128::from_le_bytes(blake3::hash(bytes).as_bytes().first_chunk().copied().unwrap_or_default())
}

fn hash_all(parts: impl IntoIterator<Item = u128>) -> u128 {
    hash(parts.into_iter().map(u128::to_le_bytes).collect::<Vec<_>>().as_flattened())
}

/// A shape's digest so far, hashed with those of its neighbours.
fn deepen(id: ShapeId, edges: &Edges, digests: &[u128]) -> u128 {
    let mut around: Vec<[u128; 2]> =
        edges[id].iter().map(|&(role, target)| [role, digests[target]]).collect();
    around.sort_unstable();
    around.dedup();
    hash_all(around.into_iter().flatten().chain([digests[id]]))
}

fn sources(edges: &Edges) -> Vec<Vec<ShapeId>> {
    let mut sources = vec![Vec::new(); edges.len()];
    for (id, own) in edges.iter().enumerate() {
        own.iter().for_each(|&(_, target)| sources[target].push(id));
    }
    sources
}

/// Digests the shapes that lead to no cycle, from the leaves up, and returns the others.
fn digest_finite(edges: &Edges, digests: &mut [u128]) -> Vec<ShapeId> {
    let sources = sources(edges);
    let mut waiting: Vec<usize> = edges.iter().map(Vec::len).collect();
    let mut ready: Vec<ShapeId> = (0..edges.len()).filter(|&id| waiting[id] == 0).collect();
    while let Some(id) = ready.pop() {
        digests[id] = deepen(id, edges, digests);
        for &source in &sources[id] {
            waiting[source] -= 1;
            ready.extend((waiting[source] == 0).then_some(source));
        }
    }
    (0..edges.len()).filter(|&id| waiting[id] > 0).collect()
}

/// Deepens the digests of `group` until a round tells no more of its shapes apart.
fn refine(group: &[ShapeId], edges: &Edges, digests: &mut [u128], work: &Work<'_>) -> Result<()> {
    let mut distinct = 0;
    loop {
        let now = group.iter().map(|&id| digests[id]).collect::<HashSet<_>>().len();
        if now == distinct {
            return Ok(());
        }
        distinct = now;
        work.spend(group.iter().map(|&id| STEPS_PER_HASH + edges[id].len()).sum())?;
        let deeper: Vec<u128> = group.iter().map(|&id| deepen(id, edges, digests)).collect();
        group.iter().zip(deeper).for_each(|(&id, digest)| digests[id] = digest);
    }
}

/// The strongly connected groups among `ids`, each after all that it leads to (Kosaraju's method).
fn cycles_from_last(ids: &[ShapeId], edges: &Edges) -> Vec<Vec<ShapeId>> {
    let mut sources = sources(edges);
    let mut unvisited: HashSet<ShapeId> = ids.iter().copied().collect();
    let mut unplaced = unvisited.clone();
    let mut finished = Vec::new();
    for &start in ids {
        let mut path: Vec<ShapeId> = unvisited.take(&start).into_iter().collect();
        while let Some(&id) = path.last() {
            match sources[id].pop() {
                Some(source) => path.extend(unvisited.take(&source)),
                None => finished.extend(path.pop()),
            }
        }
    }
    let mut groups = Vec::new();
    for start in finished.into_iter().rev() {
        let (mut group, mut pending) = (Vec::new(), Vec::from_iter(unplaced.take(&start)));
        while let Some(id) = pending.pop() {
            group.push(id);
            pending.extend(edges[id].iter().filter_map(|(_, target)| unplaced.take(target)));
        }
        groups.extend((!group.is_empty()).then_some(group));
    }
    groups
}
