//! What one source file defines and uses. It depends on the file's text alone, so it can be cached.

mod overloads;
mod plain;
mod signature;
mod terms;
mod uses;

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};

use sameworld_base::collections::Gather;
use serde::{Deserialize, Serialize};

pub use plain::{Category, Plain};
pub use terms::{Claim, Generic, GenericKind, Terms};
pub use uses::{Argument, Call, Form, Identity, Reference, Root, Step, Use};

/// The demand of a Rust type that is `non_exhaustive` or has a field that is not `pub`.
pub(crate) const SEALED: &str = "non-exhaustive";

/// The definitions and uses of one source file.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Module {
    /// By name within the file: `f`, `Type`, `Type.field`, `Type::method`.
    pub definitions: BTreeMap<String, Definition>,
    pub globs: Vec<Glob>,
    /// Rust's types by name, each with a trait that it implements or derives. A blanket `impl` has no name.
    pub implementations: Vec<(String, Reference)>,
    pub claims: Vec<Claim>,
    /// The types that it names in macros, which may implement anything for them.
    pub handed_to_macros: BTreeSet<String>,
    /// It may define names that its text does not show, through macros or `__getattr__`.
    pub is_open: bool,
    /// Its default import is the module itself.
    pub is_commonjs: bool,
    pub uses: Vec<Use>,
    /// The indices of `uses`, by identity and then by line.
    #[serde(skip)]
    pub(crate) use_order: OnceCell<Vec<usize>>,
    /// Why nothing is known about this file.
    pub problem: Option<String>,
}

/// An import of all of a module's names.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Glob {
    /// The inline module that imports them.
    pub scope: String,
    pub module: Reference,
    /// It passes them on to the users of this file.
    pub is_public: bool,
    pub visibility: Visibility,
}

/// Who may name a definition, from the fewest to the most. A module is an inline one, or empty for the file.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Visibility {
    Module(String),
    ParentOf(String),
    Crate,
    #[default]
    Everywhere,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Kind {
    Function,
    Type,
    Field,
    #[default]
    Value,
    /// An import or a re-export of `target`.
    Alias,
    Module,
    /// A variable that holds an object literal, whose entries are its members.
    Object,
    /// It goes by `name!`.
    Macro,
}

/// A function, type, field, value, import or module, as its users see it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Definition {
    pub kind: Kind,
    /// For messages. It is no part of the contract.
    pub line: usize,
    #[serde(default, skip_serializing_if = "Terms::is_empty")]
    pub terms: Terms,
    pub is_public: bool,
    pub visibility: Visibility,
    /// One for each overload.
    pub callables: Vec<Callable>,
    /// In Java and C#, each of several overloads as if it stood alone.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub overloads: Vec<Definition>,
    /// A C# type that may have parts in other files.
    pub is_partial: bool,
    /// Of a field, a value or a type alias, as written.
    pub type_text: Option<String>,
    /// What an alias names, what a function returns, or what a field or value holds.
    pub target: Option<Reference>,
    pub bases: Vec<Reference>,
    /// What breaks users when it appears, such as `unsafe` or a bound.
    pub demands: BTreeSet<String>,
    /// What breaks users when it goes, such as `const`.
    pub promises: BTreeSet<String>,
    /// A Rust enum's variants or a Go struct's fields, in order.
    pub listed: Vec<String>,
    /// Whatever has its members is of this type.
    pub is_interface: bool,
    /// A Rust module that only tests compile.
    pub is_for_tests: bool,
    /// The start of each expression that its body returns.
    pub returned: BTreeSet<String>,
    /// It returns the value that it was called on, which may be of a subclass.
    pub returns_receiver: bool,
    /// Whoever builds or implements its owner must supply it.
    pub is_required: bool,
    /// A type that may have members that its text does not show, or a method that may have such overloads.
    pub is_open: bool,
    /// A decorator, a trait or a second definition decides what it really is.
    pub is_opaque: bool,
    /// The exceptions that its body raises by name.
    pub raises: BTreeSet<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Callable {
    pub parameters: Vec<Parameter>,
    /// Several only in Go.
    pub returns: Vec<String>,
    pub is_async: bool,
    /// How it takes `self` before `parameters`.
    pub receiver: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Parameter {
    pub name: String,
    pub passing: Passing,
    pub is_optional: bool,
    pub default: Option<String>,
    pub type_text: Option<String>,
    pub type_reference: Option<Reference>,
    pub usage: Usage,
}

/// What a body does with a parameter. JavaScript has no other way to say that one is optional.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Usage {
    Unused,
    /// Only handed on, stored, or used under a condition.
    Unclear,
    #[default]
    Needed,
    /// It checks whether it was given.
    Tested,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Passing {
    #[default]
    Position,
    PositionOrName,
    Name,
    Rest,
    NamedRest,
}

impl Parameter {
    pub fn takes_position(&self) -> bool {
        matches!(self.passing, Passing::Position | Passing::PositionOrName)
    }

    pub fn takes_name(&self) -> bool {
        matches!(self.passing, Passing::Name | Passing::PositionOrName)
    }

    pub fn is_required(&self) -> bool {
        !self.is_optional && self.usage != Usage::Tested && (self.takes_position() || self.takes_name())
    }

    /// How a message names the parameter at `index`.
    pub fn label(&self, index: usize) -> String {
        if self.name.is_empty() { format!("parameter {}", index + 1) } else { format!("`{}`", self.name) }
    }

    /// `_x` is the usual way to mark `x` as unused.
    pub fn plain_name(&self) -> &str {
        self.name.trim_start_matches('_')
    }
}

impl Callable {
    pub fn positional(&self) -> Vec<&Parameter> {
        self.parameters.iter().filter(|parameter| parameter.takes_position()).collect()
    }

    pub fn has(&self, passing: Passing) -> bool {
        self.parameters.iter().any(|parameter| parameter.passing == passing)
    }

    pub fn find(&self, parameter: &Parameter) -> Option<&Parameter> {
        let name = Some(parameter.plain_name()).filter(|name| !name.is_empty())?;
        self.parameters.iter().find(|own| own.plain_name() == name)
    }
}

impl Module {
    /// The use that is `wanted` in this version of the file. Of several, the nearest.
    pub fn use_like(&self, wanted: &Use) -> Option<&Use> {
        let key = |index: &usize| (self.uses[*index].identity(), self.uses[*index].line);
        let order = self.use_order.get_or_init(|| {
            let mut order = Vec::from_iter(0..self.uses.len());
            order.sort_by_key(key);
            order
        });
        let first_from = |line| order.partition_point(|index| key(index) < (wanted.identity(), line));
        let same = |at: usize| {
            order.get(at).map(|&index| &self.uses[index]).filter(|used| used.identity() == wanted.identity())
        };
        let next = first_from(wanted.line);
        let above = next.checked_sub(1).and_then(same).and_then(|last| same(first_from(last.line)));
        above.into_iter().chain(same(next)).min_by_key(|used| used.line.abs_diff(wanted.line))
    }

    /// The members of the type `owner`, with their own names.
    pub fn fields_of<'a>(&'a self, owner: &str) -> impl Iterator<Item = (&'a str, &'a Definition)> {
        let prefix = format!("{owner}.");
        self.definitions
            .range(prefix.clone()..)
            .map_while(move |(name, field)| Some((name.strip_prefix(&prefix)?, field)))
    }
}

impl Definition {
    pub fn function(callable: Callable) -> Self {
        Self { kind: Kind::Function, callables: vec![callable], ..Self::default() }
    }
    /// The name in this same file that an alias stands for.
    pub fn local_target(&self) -> Option<String> {
        match &self.target {
            Some(target @ Reference { root: Root::Here(_), steps })
                if self.kind == Kind::Alias && steps.len() == 1 =>
            {
                target.last_member().map(str::to_owned)
            }
            _ => None,
        }
    }

    /// Code outside its crate can neither build it nor match it in full.
    pub fn is_sealed(&self) -> bool {
        self.demands.contains(SEALED)
    }

    /// Gaining the mark breaks users, and so does losing it.
    pub fn make_static(&mut self) {
        self.demands.insert("static".to_owned());
        self.promises.insert("static".to_owned());
    }

    pub fn is_async(&self) -> bool {
        self.callables.iter().any(|callable| callable.is_async)
    }

    pub fn is_data(&self) -> bool {
        matches!(self.kind, Kind::Field | Kind::Value | Kind::Alias | Kind::Object)
    }

    pub fn base_names(&self) -> BTreeSet<&str> {
        self.bases.iter().filter_map(Reference::last_member).gather()
    }

    /// It has no written result type, and returns something that may be a promise or a coroutine.
    pub fn may_return_future(&self) -> bool {
        let is_computed = |text: &String| {
            text.starts_with(|c: char| c.is_alphabetic() || c == '_')
                && !["None", "True", "False", "null", "true", "false"].contains(&text.as_str())
        };
        self.callables.iter().all(|callable| callable.returns.is_empty())
            && self.returned.iter().any(is_computed)
    }
}

/// The owner and the own name of a member.
pub fn split_member(name: &str) -> Option<(&str, &str)> {
    name.trim_end_matches("::").rsplit_once(['.', ':']).map(|(owner, own)| (owner.trim_end_matches(':'), own))
}

pub fn own_name(name: &str) -> &str {
    split_member(name).map_or(name.trim_end_matches("::"), |(_, own)| own)
}

/// The identifiers in a text.
pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_' && c != '$').filter(|word| !word.is_empty())
}
