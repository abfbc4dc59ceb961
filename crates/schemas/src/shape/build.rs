//! Builds the graph. A shape stands for a set of schemas that apply together, so cycles close by themselves.

use std::collections::{HashMap, HashSet};

use sameworld_base::collections::Sort;
use sameworld_base::{Error, Result};

use super::keywords::{Merged, says_something};
use super::{ANY, Flow, Graph, Link, NEVER, Shape, ShapeId, Types, digest};
use crate::files::{Files, Node, Target};
use crate::limits;

/// Schemas that apply together, with all that their `$ref`s and `allOf`s bring in.
#[derive(Default)]
struct Together<'a> {
    schemas: Vec<Node<'a>>,
    remote: Vec<&'a str>,
}

/// A `oneOf` or an `anyOf`.
struct Choice<'a> {
    list: Node<'a>,
    exclusive: bool,
}

pub struct Builder<'a, 'f> {
    files: &'f Files<'a>,
    shapes: Vec<Shape>,
    known: HashMap<(Vec<usize>, Vec<&'a str>, Flow), ShapeId>,
    pending: Vec<(ShapeId, Together<'a>, Flow)>,
}

impl<'a, 'f> Builder<'a, 'f> {
    pub fn new(files: &'f Files<'a>) -> Self {
        let shapes = vec![Shape::default(), Shape::never()];
        Self { files, shapes, known: HashMap::new(), pending: Vec::new() }
    }

    pub fn add(&mut self, schema: Node<'a>, flow: Flow) -> Result<ShapeId> {
        let id = self.shape_of(vec![schema], flow)?;
        while let Some((id, together, flow)) = self.pending.pop() {
            self.shapes[id] = self.build(&together, flow)?;
        }
        Ok(id)
    }

    pub fn finish(self) -> Result<Graph> {
        digest::graph(self.shapes, &self.files.work)
    }

    fn expand(&self, mut pending: Vec<Node<'a>>) -> Result<Together<'a>> {
        let (mut together, mut seen) = (Together::default(), HashSet::new());
        while let Some(node) = pending.pop() {
            self.files.work.spend(4 + node.entries().count())?;
            if !seen.insert(node.identity()) {
                continue;
            }
            if let Some(reference) = node.text("$ref") {
                // Refuses references that lead only to one another.
                self.files.follow(node)?;
                match self.files.resolve(node, reference)? {
                    Target::Local(target) => pending.push(target),
                    Target::Remote(address) => together.remote.push(address),
                }
            }
            pending.extend(node.items_of("allOf"));
            for list in ["oneOf", "anyOf"].into_iter().filter_map(|keyword| node.get(keyword)) {
                // A choice of one is no choice.
                pending.extend(list.items().next().filter(|_| list.items().nth(1).is_none()));
            }
            together.schemas.extend(says_something(node).then_some(node));
        }
        Ok(together)
    }

    fn shape_of(&mut self, schemas: Vec<Node<'a>>, flow: Flow) -> Result<ShapeId> {
        let together = self.expand(schemas)?;
        self.intern(together, flow)
    }

    fn intern(&mut self, together: Together<'a>, flow: Flow) -> Result<ShapeId> {
        if together.schemas.is_empty() && together.remote.is_empty() {
            return Ok(ANY);
        }
        if together.schemas.iter().any(|schema| schema.value.as_bool() == Some(false)) {
            return Ok(NEVER);
        }
        let mut identities: Vec<usize> = together.schemas.iter().map(|schema| schema.identity()).collect();
        identities.sort_unstable();
        let key = (identities, together.remote.clone(), flow);
        if let Some(id) = self.known.get(&key) {
            return Ok(*id);
        }
        let id = self.push(Shape::default())?;
        self.known.insert(key, id);
        self.pending.push((id, together, flow));
        Ok(id)
    }

    fn push(&mut self, shape: Shape) -> Result<ShapeId> {
        if self.shapes.len() >= limits::SHAPES {
            let (file, most) = (self.files.work.file, limits::SHAPES);
            return Err(Error::input(format!("{file} is too intricate: it has more than {most} schemas"))
                .hint("split it, or nest fewer alternatives"));
        }
        self.shapes.push(shape);
        Ok(self.shapes.len() - 1)
    }

    fn build(&mut self, together: &Together<'a>, flow: Flow) -> Result<Shape> {
        let present: HashSet<usize> = together.schemas.iter().map(|schema| schema.identity()).collect();
        let mut choices = Vec::new();
        let mut shape = Shape::default();
        let mut discriminators = Vec::new();
        for &schema in &together.schemas {
            let mut is_decided = false;
            for (keyword, exclusive) in [("oneOf", true), ("anyOf", false)] {
                let Some(list) = schema.get(keyword).filter(|list| list.items().nth(1).is_some()) else {
                    continue;
                };
                if self.is_decided(list, &present)? {
                    is_decided = true;
                } else {
                    choices.push(Choice { list, exclusive });
                }
            }
            discriminators.extend(schema.get("discriminator").filter(|_| !is_decided));
        }
        if let [choice] = &choices[..] {
            shape = self.union(choice, &together.schemas, &together.remote, flow)?;
        } else {
            self.merge(&mut shape, together, flow)?;
            // Multiplying several lists out would take exponential room.
            for choice in &choices {
                let union = self.union(choice, &[], &[], flow)?;
                shape.conditions.push(self.push(union)?);
            }
        }
        if let Some(discriminator) = discriminators.into_iter().min_by_key(|node| node.text("propertyName")) {
            self.discriminate(&mut shape, discriminator, &present, flow)?;
        }
        Ok(if shape.facts.types == Types::NONE { Shape::never() } else { shape })
    }

    /// Whether one of the alternatives applies already, as when a subtype includes the parent that lists it.
    fn is_decided(&self, list: Node<'a>, present: &HashSet<usize>) -> Result<bool> {
        for alternative in list.items() {
            let own = self.expand(vec![alternative])?;
            let is_chosen = present.contains(&alternative.identity());
            let is_included =
                own.remote.is_empty() && own.schemas.iter().all(|s| present.contains(&s.identity()));
            if is_chosen || (is_included && !own.schemas.is_empty()) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn union(
        &mut self,
        choice: &Choice<'a>,
        beside: &[Node<'a>],
        remote: &[&'a str],
        flow: Flow,
    ) -> Result<Shape> {
        let mut shape = Shape::default();
        shape.facts.exclusive = choice.exclusive;
        for alternative in choice.list.items() {
            let mut together = self.expand(beside.iter().copied().chain([alternative]).collect())?;
            together.remote.extend(remote);
            together.remote.sort_with(Ord::cmp);
            together.remote.dedup();
            // Even an alternative with nothing to say must be on record as the chosen one.
            if !says_something(alternative) {
                together.schemas.push(alternative);
            }
            shape.alternatives.push(self.intern(together, flow)?);
        }
        Ok(shape)
    }

    fn merge(&mut self, shape: &mut Shape, together: &Together<'a>, flow: Flow) -> Result<()> {
        let Merged { facts, links, .. } = Merged::of(self.files, &together.schemas)?;
        shape.facts = facts;
        shape.facts.unseen.extend(together.remote.iter().map(|address| format!("$ref {address}")));
        let forbidding = match flow {
            Flow::Accepted => Some("readOnly"),
            Flow::Emitted => Some("writeOnly"),
            Flow::Standalone => None,
        };
        for (link, schemas) in links {
            let inner = self.expand(schemas)?;
            if let Link::Property(name) = &link {
                self.files.work.spend_on(name)?;
                if forbidding.is_some_and(|flag| inner.schemas.iter().any(|schema| schema.is_set(flag))) {
                    shape.facts.required.remove(name);
                    shape.links.insert(link, NEVER);
                    continue;
                }
            }
            let id = self.intern(inner, flow)?;
            let is_named =
                matches!(link, Link::Property(_) | Link::PropertiesMatching(_) | Link::Position(_));
            if id != ANY || is_named {
                shape.links.insert(link, id);
            }
        }
        for &schema in &together.schemas {
            self.add_conditions(shape, schema, flow)?;
        }
        Ok(())
    }

    fn add_conditions(&mut self, shape: &mut Shape, schema: Node<'a>, flow: Flow) -> Result<()> {
        let conditional = [("if", Link::If), ("then", Link::Then), ("else", Link::Else)];
        for keywords in [&[("not", Link::Not)][..], &[("contains", Link::Contains)], &conditional] {
            if schema.get(keywords[0].0).is_none() {
                continue;
            }
            let mut condition = Shape::default();
            for (keyword, link) in keywords {
                let id = self.shape_of(schema.get(keyword).into_iter().collect(), flow)?;
                condition.links.insert(link.clone(), id);
            }
            for keyword in ["minContains", "maxContains"] {
                if let (Some(count), Link::Contains) = (schema.value[keyword].as_u64(), &keywords[0].1) {
                    condition.facts.rules.insert((Types::ARRAY, format!("{keyword} {count}")));
                }
            }
            shape.conditions.push(self.push(condition)?);
        }
        Ok(())
    }

    fn discriminate(
        &mut self,
        shape: &mut Shape,
        discriminator: Node<'a>,
        present: &HashSet<usize>,
        flow: Flow,
    ) -> Result<()> {
        shape.facts.discriminator = discriminator.text("propertyName").map(str::to_owned);
        self.files.work.spend_on(shape.facts.discriminator.as_deref().unwrap_or_default())?;
        let mut variants = Vec::new();
        for (tag, target) in discriminator.entries_of("mapping") {
            let reference = target.value.as_str().unwrap_or_default();
            self.files.work.spend_on(tag)?;
            let target = match target.component("schemas", reference) {
                Some(component) => Target::Local(component),
                None => self.files.resolve(target, reference)?,
            };
            let together = match target {
                Target::Local(node) => {
                    let is_parent =
                        node.get("discriminator").map(Node::identity) == Some(discriminator.identity());
                    // A subtype inherits the mapping, but does not depend on its siblings.
                    if !is_parent && present.contains(&node.identity()) {
                        return Ok(());
                    }
                    self.expand(vec![node])?
                }
                Target::Remote(address) => Together { schemas: Vec::new(), remote: vec![address] },
            };
            variants.push((Link::Variant(tag.to_owned()), together));
        }
        for (link, together) in variants {
            shape.links.insert(link, self.intern(together, flow)?);
        }
        Ok(())
    }
}
