//! Looks at one old and one new shape: what differs here, and which pairs inside must be compatible too.

use std::collections::HashSet;

use sameworld_base::Result;

use super::rules::{self, verb};
use super::{ANY, Flow, Graph, Link, NEVER, Shape, ShapeId, Types};
use crate::change::{Finding, side_by_side};
use crate::limits::Work;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Pair {
    pub old: ShapeId,
    pub new: ShapeId,
    pub flow: Flow,
    /// The types of value in question. A shape of several types may be covered by several alternatives.
    pub scope: Types,
}

/// At least one of `options` must be compatible.
pub struct Need {
    pub options: Vec<Pair>,
    /// The way there, for paths in messages.
    pub step: String,
    /// What to say when none is, and no single option can be blamed.
    pub otherwise: String,
}

/// What differs in one pair, and the pairs inside on which its compatibility rests.
#[derive(Default)]
pub struct Examined {
    pub findings: Vec<Finding>,
    pub needs: Vec<Need>,
}

pub fn examine(old: &Graph, new: &Graph, pair: Pair, work: &Work<'_>) -> Result<Examined> {
    if old.digests[pair.old] == new.digests[pair.new] {
        return Ok(Examined::default());
    }
    work.spend(old.weights[pair.old] + new.weights[pair.new])?;
    let (before, after) = (Side::new(old, pair.old, work)?, Side::new(new, pair.new, work)?);
    let mut look = Look { old: &before, new: &after, pair, work, result: Examined::default() };
    let (was, is) = (before.shape(), after.shape());
    if was.alternatives.is_empty() && is.alternatives.is_empty() {
        // Multiples are checked each against each.
        work.spend(was.facts.multiples.len() * is.facts.multiples.len())?;
        look.result.findings = rules::findings(&was.facts, &is.facts, pair.flow, pair.scope);
        let shared = was.facts.types & is.facts.types & pair.scope;
        if shared != Types::NONE && was.facts.unseen == is.facts.unseen {
            look.discriminator();
            look.links(shared);
            look.conditions()?;
        }
    } else {
        look.discriminator();
        look.alternatives()?;
    }
    Ok(look.result)
}

/// One version of the shape, with nested lists of alternatives flattened.
struct Side<'a> {
    graph: &'a Graph,
    id: ShapeId,
    /// The shape itself, if it has no alternatives.
    leaves: Vec<ShapeId>,
    discriminating: Option<&'a Shape>,
}

impl<'a> Side<'a> {
    fn new(graph: &'a Graph, id: ShapeId, work: &Work<'_>) -> Result<Self> {
        let mut side = Self { graph, id, leaves: Vec::new(), discriminating: None };
        let (mut seen, mut pending) = (HashSet::new(), vec![id]);
        while let Some(next) = pending.pop() {
            work.spend(1)?;
            let shape = &graph.shapes[next];
            if !seen.insert(graph.digests[next]) {
                continue;
            }
            if shape.facts.discriminator.is_some() {
                side.discriminating.get_or_insert(shape);
            }
            pending.extend(shape.alternatives.iter().rev());
            side.leaves.extend(shape.alternatives.is_empty().then_some(next));
        }
        Ok(side)
    }

    fn shape(&self) -> &'a Shape {
        &self.graph.shapes[self.id]
    }

    fn digests(&self, ids: &[ShapeId]) -> HashSet<u128> {
        ids.iter().map(|&id| self.graph.digests[id]).collect()
    }

    fn types(&self, id: ShapeId) -> Types {
        self.graph.shapes[id].facts.types
    }

    /// Whether one value might fit two alternatives, as far as their types tell.
    fn is_ambiguous(&self) -> bool {
        let mut seen = Types::NONE;
        self.leaves.iter().filter(|&&id| self.graph.shapes[id].facts.values.is_none()).any(|&id| {
            let clash = seen.overlaps(self.types(id));
            seen = seen | self.types(id);
            clash
        })
    }
}

struct Look<'a> {
    old: &'a Side<'a>,
    new: &'a Side<'a>,
    pair: Pair,
    work: &'a Work<'a>,
    result: Examined,
}

impl Look<'_> {
    fn find(&mut self, breaking: bool, message: impl AsRef<str>) {
        self.result.findings.push(Finding::new(breaking, message));
    }

    fn descend(&mut self, link: &Link, old: ShapeId, new: ShapeId) {
        if self.old.graph.digests[old] == self.new.graph.digests[new] {
            return;
        }
        let flow = if *link == Link::Not { self.pair.flow.reversed() } else { self.pair.flow };
        let options = vec![Pair { old, new, flow, scope: Types::ALL }];
        self.result.needs.push(Need { options, step: link.to_string(), otherwise: String::new() });
    }

    /// Needs one of the `options`, in which an inner shape must fit within an outer one.
    fn need_one(
        &mut self,
        options: impl Iterator<Item = (ShapeId, ShapeId)>,
        scope: Types,
        otherwise: String,
    ) {
        let flow = self.pair.flow;
        let versions = options.map(|(inner, outer)| flow.inner_outer(inner, outer));
        let options = versions.map(|(old, new)| Pair { old, new, flow, scope }).collect();
        self.result.needs.push(Need { options, step: String::new(), otherwise });
    }

    fn discriminator(&mut self) {
        let name = |side: &Side<'_>| side.discriminating.and_then(|shape| shape.facts.discriminator.clone());
        let (old, new) = (name(self.old), name(self.new));
        if old != new {
            let spell = |name: Option<String>| name.map_or("none".to_owned(), |name| format!("`{name}`"));
            return self
                .find(true, format!("the discriminator changed from {} to {}", spell(old), spell(new)));
        }
        let Some((old, new)) = self.old.discriminating.zip(self.new.discriminating) else { return };
        for (link, old, new) in side_by_side(&old.links, &new.links) {
            match (link, old, new) {
                (Link::Variant(_), Some(&old), Some(&new)) => self.descend(link, old, new),
                (Link::Variant(tag), _, new) => {
                    let message = format!("the variant `{tag}` was {}", verb(new.is_some()));
                    self.find(self.pair.flow.breaks(new.is_none()), message);
                }
                _ => {}
            }
        }
    }

    fn links(&mut self, shared: Types) {
        let (was, is) = (self.old.shape(), self.new.shape());
        for (link, old, new) in side_by_side(&was.links, &is.links) {
            let fallback = match link {
                Link::Position(_) => &Link::Items,
                Link::PropertiesMatching(_) => &Link::OtherProperties,
                _ => link,
            };
            let before = old.copied().unwrap_or_else(|| was.link(fallback));
            let after = new.copied().unwrap_or_else(|| is.link(fallback));
            match link {
                _ if !link.types().overlaps(shared) => {}
                Link::Variant(_) => {}
                Link::Property(name) => self.property(link, name, old.copied(), new.copied()),
                Link::OtherProperties if (before == NEVER) != (after == NEVER) => {
                    let when = if after == NEVER { "no longer" } else { "now" };
                    // Readers are expected to pass over properties that they do not know.
                    let breaking = after == NEVER && self.pair.flow != Flow::Emitted;
                    self.find(breaking, format!("other properties are {when} allowed"));
                }
                Link::If if self.old.graph.digests[before] != self.new.graph.digests[after] => {
                    self.find(true, "an `if` changed, which cannot be shown to be compatible");
                }
                _ => self.descend(link, before, after),
            }
        }
    }

    fn property(&mut self, link: &Link, name: &str, old: Option<ShapeId>, new: Option<ShapeId>) {
        let flow = self.pair.flow;
        let others = |side: &Side<'_>| side.shape().link(&Link::OtherProperties);
        let (old_others, new_others) = (others(self.old), others(self.new));
        match (old, new) {
            (None | Some(NEVER), None | Some(NEVER)) => {}
            (Some(_), Some(NEVER)) => {
                self.find(flow != Flow::Emitted, format!("property `{name}` is no longer allowed"))
            }
            (None | Some(NEVER), Some(new)) => {
                self.find(false, format!("property `{name}` was added"));
                if old.is_none() && !matches!(old_others, ANY | NEVER) {
                    self.descend(link, old_others, new);
                }
            }
            (Some(old), None) => {
                let breaking = match flow {
                    Flow::Accepted => new_others == NEVER,
                    Flow::Emitted => self.old.shape().facts.required.contains(name),
                    Flow::Standalone => true,
                };
                self.find(breaking, format!("property `{name}` was removed"));
                if !matches!(new_others, ANY | NEVER) {
                    self.descend(link, old, new_others);
                }
            }
            (Some(old), Some(new)) => self.descend(link, old, new),
        }
    }

    /// Each condition of the outer version must follow from one of the inner version's.
    fn conditions(&mut self) -> Result<()> {
        let flow = self.pair.flow;
        let (inner, outer) = flow.inner_outer(self.old, self.new);
        let known = inner.digests(&inner.shape().conditions);
        let kind = |shape: &Shape| shape.links.keys().next().cloned();
        for &id in outer.shape().conditions.iter().filter(|&&id| !known.contains(&outer.graph.digests[id])) {
            self.work.spend(inner.shape().conditions.len())?;
            let wanted = kind(&outer.graph.shapes[id]);
            let mut alike = inner.shape().conditions.clone();
            alike.retain(|&own| kind(&inner.graph.shapes[own]) == wanted);
            let what = wanted.as_ref().map_or("(alternatives)".to_owned(), Link::to_string);
            let otherwise = format!("a condition {what} was {} or changed", verb(flow != Flow::Emitted));
            self.need_one(alike.into_iter().map(|own| (own, id)), self.pair.scope, otherwise);
        }
        Ok(())
    }

    /// Each alternative of the inner version must fit within one of the outer version's.
    fn alternatives(&mut self) -> Result<()> {
        let flow = self.pair.flow;
        let (inner, outer) = flow.inner_outer(self.old, self.new);
        let was_inclusive = !inner.shape().facts.exclusive && inner.is_ambiguous();
        let is_exclusive = outer.shape().facts.exclusive && outer.is_ambiguous();
        if was_inclusive && is_exclusive && outer.discriminating.is_none() {
            self.find(true, "`anyOf` and `oneOf` were swapped, and a value may fit several alternatives");
        }
        let (inner_digests, outer_digests) = (inner.digests(&inner.leaves), outer.digests(&outer.leaves));
        let mut listed = HashSet::new();
        for &id in &outer.leaves {
            let values = outer.graph.shapes[id].facts.values.iter().flat_map(|values| values.keys());
            self.work.spend(values.clone().count())?;
            listed.extend(values);
        }
        for &id in inner.leaves.iter().filter(|&&id| !outer_digests.contains(&inner.graph.digests[id])) {
            let shape = &inner.graph.shapes[id];
            self.work.spend(inner.graph.weights[id])?;
            if shape.facts.values.as_ref().is_some_and(|all| all.keys().all(|json| listed.contains(json))) {
                continue;
            }
            let what = format!("the alternative {}", inner.graph.sketch(id));
            let otherwise = match flow {
                Flow::Emitted => format!("{what} is new, or allows more than before"),
                _ => format!("{what} is gone, or allows less than before"),
            };
            let is_record = shape.properties().next().is_some();
            let whole = shape.facts.types & self.pair.scope;
            // A schema that has properties but names no type is meant for objects.
            let whole = if is_record && whole == Types::ALL { Types::OBJECT } else { whole };
            for scope in whole.each() {
                self.work.spend(outer.leaves.len())?;
                // Records that differ only in optional properties would all fit one another, so one
                // that is still there unchanged does not stand in for another.
                let is_taken = |other: ShapeId| {
                    is_record && scope == Types::OBJECT && inner_digests.contains(&outer.graph.digests[other])
                };
                let mut options = outer.leaves.clone();
                options.retain(|&other| outer.types(other).overlaps(scope) && !is_taken(other));
                let is_alike = |other: &ShapeId| outer.graph.outlines[*other] == inner.graph.outlines[id];
                if is_record && options.iter().any(is_alike) {
                    options.retain(is_alike);
                }
                self.need_one(options.into_iter().map(|other| (id, other)), scope, otherwise.clone());
            }
        }
        Ok(())
    }
}
