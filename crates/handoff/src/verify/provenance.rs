//! The provenance layer. It follows every parent, in time linear in the graph and with no recursion.

use std::collections::BTreeSet;

use foldhash::{HashMap, HashMapExt, HashSet};
use sameworld_base::collections::Gather;
use sameworld_base::text::{count, list};

use super::{Code, Finding, Layer, LayerResult, mismatch};
use crate::json::Json;
use crate::model::Pair;
use crate::{Expectation, Handoff};

const ROOT: usize = 0;

pub(super) fn judge(handoff: &Handoff, expected: &Expectation) -> LayerResult {
    let (root, graph) = (handoff.root, Graph::new(handoff));
    let mut findings =
        Vec::from_iter(mismatch(Code::RootMismatch, "authority root", expected.root, root.into()));
    findings.extend(alias_faults(handoff, &graph));
    if !handoff.edges.is_empty() && handoff.edges.iter().all(|(_, parent)| *parent != root) {
        let detail = format!("no edge leads to the authority root {root:?}");
        findings.push(Finding::new(Code::RootUndeclared, detail).compared(root, Json::Null));
    }
    for (child, parent) in graph.dangling() {
        let detail =
            format!("the edge from {child:?} ends at {parent:?}, which has no source and is not the root");
        findings.push(Finding::new(Code::EdgeDangling, detail).compared(root, parent));
    }

    let (is_grounded, circles) = (graph.grounded(), graph.circles());
    for object in &handoff.objects {
        let (id, source) = (object.id, object.provenance);
        let node = graph.numbers.get(handoff.resolve(source)).copied();
        if let Some(name) = node.and_then(|node| circles[node]).map(|entry| graph.names[entry]) {
            let detail = format!("the sources of {id:?} run in a circle through {name:?}");
            findings.push(Finding::new(Code::Cycle, detail).received(name));
        } else if !node.is_some_and(|node| is_grounded[node]) {
            let detail = format!("{id:?} comes from {source:?}, and no edges lead from there to {root:?}");
            findings.push(Finding::new(Code::ChainBroken, detail).compared(root, source));
        }
    }

    let detail = format!("{} under {root}", count(handoff.objects.len(), "object"));
    LayerResult::checked(Layer::Provenance, Some(detail), findings)
}

fn alias_faults(handoff: &Handoff, graph: &Graph) -> Vec<Finding> {
    let mut findings = Vec::new();
    let mut targets = HashSet::default();
    let shared: BTreeSet<_> =
        handoff.aliases.iter().map(|it| it.1).filter(|it| !targets.insert(*it)).gather();
    if !shared.is_empty() {
        let detail = format!("more than one alias stands for {}", list(&shared, 10));
        findings.push(Finding::new(Code::AliasNotBijective, detail).received(Json::from_iter(shared)));
    }
    // Those that are left name nothing.
    targets.retain(|target| !graph.numbers.contains_key(target));
    targets.retain(|target| handoff.objects.binary_search_by_key(target, |object| object.id).is_err());
    for (alias, target) in handoff.aliases.iter().filter(|(_, target)| targets.contains(target)) {
        let detail = format!("the alias {alias:?} stands for {target:?}, which is no object and no source");
        findings.push(Finding::new(Code::AliasTargetMissing, detail).compared(*target, Json::Null));
    }
    findings
}

struct Graph<'a> {
    numbers: HashMap<&'a str, usize>,
    names: Vec<&'a str>,
    /// Child and parent, as they are written.
    edges: Vec<(usize, usize)>,
    /// Here a parent's alias is resolved.
    parents: Vec<Vec<usize>>,
    children: Vec<Vec<usize>>,
}

impl<'a> Graph<'a> {
    fn new(handoff: &Handoff<'a>) -> Self {
        let (root, pairs) = (handoff.root, &handoff.edges);
        let (mut numbers, mut names) = (HashMap::with_capacity(pairs.len() + 1), Vec::new());
        let mut number = |name: &'a str| {
            *numbers.entry(name).or_insert_with(|| {
                names.push(name);
                names.len() - 1
            })
        };
        number(root);
        let edges: Vec<_> = pairs.iter().map(|(child, parent)| (number(child), number(parent))).collect();
        let (mut parents, mut children) = (vec![Vec::new(); names.len()], vec![Vec::new(); names.len()]);
        // A chain ends at the root, whatever the root's own sources are.
        for &(child, parent) in edges.iter().filter(|(child, _)| *child != ROOT) {
            let meant = handoff.resolve(names[parent]);
            let meant = if meant == names[parent] { Some(parent) } else { numbers.get(meant).copied() };
            if let Some(parent) = meant {
                parents[child].push(parent);
                children[parent].push(child);
            }
        }
        Self { numbers, names, edges, parents, children }
    }

    fn dangling(&self) -> BTreeSet<Pair<'a>> {
        let mut has_source = vec![false; self.names.len()];
        self.edges.iter().for_each(|(child, _)| has_source[*child] = true);
        let loose = self.edges.iter().filter(|(_, parent)| *parent != ROOT && !has_source[*parent]);
        loose.map(|(child, parent)| (self.names[*child], self.names[*parent])).gather()
    }

    /// For each node, whether some route leads from it to the root.
    fn grounded(&self) -> Vec<bool> {
        let (mut is_grounded, mut pending) = (vec![false; self.names.len()], vec![ROOT]);
        while let Some(node) = pending.pop() {
            if !std::mem::replace(&mut is_grounded[node], true) {
                pending.extend(&self.children[node]);
            }
        }
        is_grounded
    }

    /// For each node from which some route leads into a circle, where that route enters it.
    fn circles(&self) -> Vec<Option<usize>> {
        // Nodes whose parents are all peeled off go too. What remains leads into a circle.
        let mut left: Vec<_> = self.parents.iter().map(Vec::len).collect();
        let mut peeled: Vec<_> = (0..left.len()).filter(|node| left[*node] == 0).collect();
        while let Some(node) = peeled.pop() {
            for &child in &self.children[node] {
                left[child] -= 1;
                peeled.extend((left[child] == 0).then_some(child));
            }
        }
        let (mut entries, mut is_visited) = (vec![None; left.len()], vec![false; left.len()]);
        for start in (0..left.len()).filter(|node| left[*node] > 0) {
            let (mut path, mut node) = (Vec::new(), start);
            while !std::mem::replace(&mut is_visited[node], true) {
                path.push(node);
                node = self.parents[node].iter().copied().find(|parent| left[*parent] > 0).unwrap_or(node);
            }
            let (entry, mut is_on_circle) = (entries[node].unwrap_or(node), false);
            for step in path {
                is_on_circle |= step == node;
                entries[step] = Some(if is_on_circle { step } else { entry });
            }
        }
        entries
    }
}
