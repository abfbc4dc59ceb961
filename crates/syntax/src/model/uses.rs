//! The uses in a file, and the ways from them to definitions.

use serde::{Deserialize, Serialize};

use super::{Plain, words};
use crate::extract::spelling::is_word;

/// A way from a file to a definition.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Reference {
    pub root: Root,
    pub steps: Vec<Step>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Root {
    /// The file itself, or the module of this name within it.
    Here(String),
    /// A module, as an import spells it.
    Import(String),
    /// Something whose type the text does not give.
    Unknown,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Step {
    Member(String),
    /// Rust keeps fields apart from methods. In Ruby, a member that is reached through `self`.
    Field(String),
    /// A member of one of its bases, as `super` finds it.
    Inherited(String),
    /// The result of calling it.
    Call,
    /// A value of this type.
    Instance,
    /// Inside a `Result`, an `Option` or a `Promise`, and out of it again.
    Wrap,
    Unwrap,
    /// The type of its parameter at this position.
    Parameter(usize),
}

impl Step {
    /// Without what Java, C# and Rust spell after it: `size{call}`, `Map<,>`, `info!`.
    fn name(&self) -> Option<&str> {
        match self {
            Self::Member(name) if name.ends_with(['}', '>']) && name.starts_with(is_word) => {
                name.split(['{', '<']).next()
            }
            Self::Member(name) | Self::Field(name) | Self::Inherited(name) => {
                Some(name.trim_end_matches('!'))
            }
            _ => None,
        }
    }
}

impl Reference {
    pub const UNKNOWN: Self = Self { root: Root::Unknown, steps: Vec::new() };
    /// The top of the file itself.
    pub const TOP: Self = Self { root: Root::Here(String::new()), steps: Vec::new() };

    pub fn import(specifier: &str) -> Self {
        Self { root: Root::Import(specifier.to_owned()), steps: Vec::new() }
    }

    pub fn then(mut self, step: Step) -> Self {
        const MOST_STEPS: usize = 24;
        if self.root == Root::Unknown || self.steps.len() == MOST_STEPS {
            self = Self::UNKNOWN;
        }
        self.steps.push(step);
        self
    }

    pub fn member(self, name: &str) -> Self {
        self.then(Step::Member(name.to_owned()))
    }

    /// Follows each part of a name such as `Type.field` or `module::f`.
    pub fn path(self, name: &str) -> Self {
        name.split([':', '.']).filter(|part| !part.is_empty()).fold(self, Self::member)
    }

    pub fn last_member(&self) -> Option<&str> {
        self.steps.last()?.name()
    }

    /// Every word along the way, with those in an import's spelling.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        let specifier = if let Root::Import(specifier) = &self.root { specifier.as_str() } else { "" };
        words(specifier).chain(self.steps.iter().filter_map(Step::name).flat_map(words))
    }

    pub fn known(self) -> Option<Self> {
        (self.root != Root::Unknown).then_some(self)
    }
}

/// One place where a file mentions, calls, builds or matches something.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Use {
    pub reference: Reference,
    pub form: Form,
    pub line: usize,
    /// Without comments or layout, and cut short. With `within`, it recognises the use in another version.
    pub text: String,
    pub within: String,
}

/// Recognises a use in another version of its file, whatever its line.
pub type Identity<'a> = (&'a str, &'a str, &'a Reference);

impl Use {
    pub fn identity(&self) -> Identity<'_> {
        (&self.within, &self.text, &self.reference)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Form {
    Mention,
    Call(Call),
    /// A struct or object literal. An open one takes its other fields from elsewhere.
    Build {
        fields: Vec<Argument>,
        is_open: bool,
    },
    /// A `match` with no arm for everything else. Its reference leads to one of the variants.
    Match {
        variants: Vec<String>,
        /// They stand inside other patterns, which may cover the rest.
        is_nested: bool,
    },
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Call {
    pub arguments: Vec<Argument>,
    /// It unpacks a list or a map, so that some arguments cannot be seen.
    pub is_spread: bool,
    /// `Some(false)` when its result is dropped, or kept as it is.
    pub is_awaited: Option<bool>,
    /// How many variables take its results, in Go.
    pub receivers: Option<usize>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Argument {
    pub keyword: Option<String>,
    /// The variable or field that is passed.
    pub name: Option<String>,
    pub plain: Option<Plain>,
}
