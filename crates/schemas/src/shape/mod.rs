//! Schemas as a graph of shapes, in which `$ref`, `allOf` and the dialects' spellings are gone.

mod build;
mod compare;
mod digest;
mod keywords;
mod pair;
mod rules;
mod types;

use std::collections::{BTreeMap, BTreeSet};

use sameworld_base::collections::Gather;
use sameworld_base::text::{list, shorten};
use serde_json::Value;

pub use build::Builder;
pub use compare::Comparison;
use types::{Bound, Measure, Types};

use crate::limits;

/// An index into a [`Graph`].
pub type ShapeId = usize;

/// The shape that allows every value.
pub const ANY: ShapeId = 0;
/// The shape that allows none.
const NEVER: ShapeId = 1;

/// Which way a value travels, as seen by the schema's owner.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Flow {
    /// Others send it, so allowing less breaks them.
    Accepted,
    /// Others read it, so allowing more breaks them.
    Emitted,
    /// Like `Accepted`, and others also rely on each declared property.
    Standalone,
}

impl Flow {
    pub fn reversed(self) -> Self {
        if self == Self::Emitted { Self::Accepted } else { Self::Emitted }
    }

    /// Orders two versions so that the first must fit within the second.
    pub fn inner_outer<T>(self, old: T, new: T) -> (T, T) {
        if self == Self::Emitted { (new, old) } else { (old, new) }
    }

    /// Whether it breaks others that the schema became stricter, or else that it became looser.
    pub fn breaks(self, stricter: bool) -> bool {
        stricter != (self == Self::Emitted)
    }
}

/// What a shape says by itself. Sets and maps keep it free of the order in which it was written.
#[derive(Clone, Debug, Default, PartialEq)]
struct Facts {
    types: Types,
    /// The only values allowed, by their JSON.
    values: Option<BTreeMap<String, Value>>,
    bounds: BTreeMap<Measure, Bound>,
    multiples: BTreeSet<String>,
    formats: BTreeSet<String>,
    required: BTreeSet<String>,
    /// Constraints that are either there or not, such as a pattern, each with the types that it is about.
    rules: BTreeSet<(Types, String)>,
    /// References whose targets are out of sight.
    unseen: BTreeSet<String>,
    /// What belongs to the contract but rejects nothing, such as a default.
    remarks: BTreeSet<String>,
    discriminator: Option<String>,
    /// Only one of the alternatives may match.
    exclusive: bool,
}

/// The way from a shape to one inside it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Link {
    Property(String),
    PropertiesMatching(String),
    OtherProperties,
    PropertyNames,
    WhenPresent(String),
    Position(usize),
    Items,
    /// What a value of the discriminator selects.
    Variant(String),
    Not,
    Contains,
    If,
    Then,
    Else,
}

#[derive(Debug, Default)]
struct Shape {
    facts: Facts,
    links: BTreeMap<Link, ShapeId>,
    /// If there are any, a value must fit one. Each includes what was written beside the list.
    alternatives: Vec<ShapeId>,
    /// Further shapes that a value must fit, and that cannot be merged into this one.
    conditions: Vec<ShapeId>,
}

impl Shape {
    fn never() -> Self {
        Self { facts: Facts { types: Types::NONE, ..Facts::default() }, ..Self::default() }
    }

    fn link(&self, link: &Link) -> ShapeId {
        self.links.get(link).copied().unwrap_or(ANY)
    }

    fn properties(&self) -> impl Iterator<Item = (&String, ShapeId)> {
        self.links.iter().filter_map(|(link, id)| match link {
            Link::Property(name) => Some((name, *id)),
            _ => None,
        })
    }
}

/// The shapes of one version of a schema, which refer to each other by index.
#[derive(Debug)]
pub struct Graph {
    shapes: Vec<Shape>,
    /// Of each shape alone, with the names of its links.
    outlines: Vec<u128>,
    /// Of each shape and all that it leads to.
    digests: Vec<u128>,
    /// About how many steps it takes to look at each shape.
    weights: Vec<usize>,
}

impl Graph {
    pub fn digest(&self, id: ShapeId) -> u128 {
        self.digests[id]
    }

    pub fn digests(&self) -> BTreeSet<u128> {
        self.digests.iter().copied().gather()
    }

    /// A few words for a person, and a digest unless they say everything.
    pub fn describe(&self, id: ShapeId) -> String {
        let shape = &self.shapes[id];
        let words = self.sketch(id);
        let is_leaf = shape.links.is_empty() && shape.alternatives.is_empty() && shape.conditions.is_empty();
        if is_leaf && shape.facts == (Facts { types: shape.facts.types, ..Facts::default() }) {
            return words;
        }
        format!("{words} #{}", &format!("{:032x}", self.digests[id])[..limits::DIGEST_CHARS])
    }

    fn sketch(&self, id: ShapeId) -> String {
        let Shape { facts, alternatives, .. } = &self.shapes[id];
        let mark = |name: &String| if facts.required.contains(name) { "" } else { "?" };
        let properties = self.shapes[id].properties().filter(|(_, id)| *id != NEVER);
        let names = list(properties.map(|(name, _)| format!("{}{}", shorten(name, 40), mark(name))), 6);
        match &facts.values {
            _ if !alternatives.is_empty() => format!("one of {}", alternatives.len()),
            Some(values) => format!("enum({})", list(values.keys().map(|value| shorten(value, 40)), 4)),
            None if names.is_empty() => facts.types.to_string(),
            None => format!("{{{names}}}"),
        }
    }
}
