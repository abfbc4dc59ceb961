//! What binds the users of a definition, or the implementers of an interface, and no signature shows.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::{Definition, Reference};

/// The facts beside a signature. Snapshots hold signatures, so a new kind of fact goes here.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Terms {
    /// What breaks users when it appears, such as `doc(hidden)`.
    pub demands: BTreeSet<String>,
    /// What breaks users when it goes, such as `repr(C)`.
    pub promises: BTreeSet<String>,
    /// What breaks users when it takes another value, by the words for it: `its ABI`.
    pub settings: BTreeMap<String, String>,
    /// Its fields or variants, where users can tell their order.
    pub order: Vec<String>,
    pub generics: Vec<Generic>,
    /// The patterns that a macro accepts.
    pub rules: BTreeSet<String>,
    /// The traits that a trait's implementers must implement too.
    pub supertraits: Vec<Reference>,
    /// The type for which it is only another name.
    pub stands_for: Option<String>,
    /// The overloads that are required where the definition is not, or the other way round, by their place.
    pub unlike_overloads: Vec<usize>,
    /// Only some builds have it, or only some values.
    pub is_conditional: bool,
    /// A macro may add to it, or rewrite it.
    pub is_expanded: bool,
    /// A type that need not supply what its bases require, or a property that subclasses must supply.
    pub is_abstract: bool,
    /// It is marked as taking the place of an inherited member.
    pub is_override: bool,
}

impl Terms {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

/// A parameter of a type or a function that stands in its angle brackets.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Generic {
    pub name: String,
    pub kind: GenericKind,
    pub has_default: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum GenericKind {
    Lifetime,
    Type,
    Constant,
}

/// A place that says that a type implements an interface: an `impl` block, a derive, or an assertion in Go.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Claim {
    pub line: usize,
    pub of: Reference,
    /// Without its path or arguments. Empty where it is about many types at once.
    pub type_name: String,
    /// It is about a reference or a pointer to the type.
    pub is_borrowed: bool,
    pub interface: Reference,
    /// The interface as it is written, with its arguments.
    pub spelled: String,
    /// By their own names, where they stand in a block. Otherwise the type's own members count.
    pub members: Option<BTreeMap<String, Definition>>,
    /// A macro supplies or rewrites the members.
    pub is_expanded: bool,
    /// Only tests compile it.
    pub is_for_tests: bool,
}

impl Claim {
    pub fn new(line: usize, of: Reference, interface: Reference) -> Self {
        Self {
            line,
            type_name: of.last_member().unwrap_or_default().to_owned(),
            of,
            is_borrowed: false,
            spelled: interface.last_member().unwrap_or_default().to_owned(),
            interface,
            members: None,
            is_expanded: false,
            is_for_tests: false,
        }
    }
}
