//! What one source file defines and uses. It depends on the file's text alone, so it can be cached.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use sameworld_core::spelled_enum;
use serde::{Deserialize, Serialize};

spelled_enum! {
    pub enum Language {
        Python = "python",
        TypeScript = "typescript",
        /// Also JavaScript, which this grammar includes.
        Tsx = "tsx",
        Rust = "rust",
        Go = "go",
    }
}

impl Language {
    pub fn of(path: &str) -> Option<Self> {
        Some(match path.rsplit_once('.')?.1 {
            "py" | "pyi" => Self::Python,
            "ts" | "mts" | "cts" => Self::TypeScript,
            "tsx" | "js" | "jsx" | "mjs" | "cjs" => Self::Tsx,
            "rs" => Self::Rust,
            "go" => Self::Go,
            _ => return None,
        })
    }

    /// Whether a missing type means "nothing" rather than "not written down".
    pub(crate) fn spells_all_types(self) -> bool {
        matches!(self, Self::Rust | Self::Go)
    }

    /// The name of `member` within `owner`, which is empty at the top of a file.
    pub(crate) fn join(self, owner: &str, member: &str) -> String {
        match (owner, self) {
            ("", _) => member.to_owned(),
            (_, Self::Rust) => format!("{owner}::{member}"),
            _ => format!("{owner}.{member}"),
        }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Module {
    /// By name within the file: `f`, `Type`, `Type.field`, `Type::method`.
    pub definitions: BTreeMap<String, Definition>,
    /// Modules all of whose names are imported, by the scope that imports them.
    pub(crate) globs: Vec<(String, Reference)>,
    /// It may define names that its text does not show, through macros or `__getattr__`.
    pub(crate) is_open: bool,
    pub(crate) uses: Vec<Use>,
    /// Why nothing is known about this file.
    pub problem: Option<String>,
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
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Definition {
    pub kind: Kind,
    pub is_public: bool,
    /// One for each overload.
    pub(crate) callables: Vec<Callable>,
    /// Of a field, a value or a type alias, as written.
    pub(crate) type_text: Option<String>,
    /// What an alias names, what a function returns, or what a field or value holds.
    pub(crate) target: Option<Reference>,
    pub(crate) bases: Vec<Reference>,
    /// Whoever builds or implements its owner must supply it.
    pub(crate) is_required: bool,
    /// A type that may have members that its text does not show.
    pub(crate) is_open: bool,
    /// A decorator, a trait or a second definition decides what it really is.
    pub(crate) is_opaque: bool,
    /// The exceptions that its body raises by name.
    pub raises: BTreeSet<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Callable {
    pub parameters: Vec<Parameter>,
    /// Several only in Go.
    pub returns: Vec<String>,
    pub is_async: bool,
    /// It takes `self` before `parameters`.
    pub has_receiver: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Parameter {
    pub name: String,
    pub passing: Passing,
    pub is_optional: bool,
    pub default: Option<String>,
    pub type_text: Option<String>,
    pub type_reference: Option<Reference>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Passing {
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
        !self.is_optional && (self.takes_position() || self.takes_name())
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
        self.parameters
            .iter()
            .find(|own| !own.plain_name().is_empty() && own.plain_name() == parameter.plain_name())
    }
}

/// A way from a file to a definition.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Reference {
    pub root: Root,
    pub steps: Vec<Step>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Root {
    /// The file itself, or the module of this name within it.
    Here(String),
    /// A module, as an import spells it.
    Import(String),
    /// Something whose type the text does not give.
    Unknown,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Step {
    Member(String),
    /// Rust keeps fields apart from methods.
    Field(String),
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

impl Reference {
    pub const UNKNOWN: Self = Self { root: Root::Unknown, steps: Vec::new() };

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

    pub fn last_member(&self) -> Option<&str> {
        match self.steps.last()? {
            Step::Member(name) => Some(name),
            _ => None,
        }
    }

    pub fn known(self) -> Option<Self> {
        (self.root != Root::Unknown).then_some(self)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Use {
    pub reference: Reference,
    pub form: Form,
    pub line: usize,
    /// Without comments or layout, and cut short. With `within`, it recognises the use in another version.
    pub text: String,
    pub within: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Form {
    Mention,
    Call(Call),
    /// A struct or object literal. An open one takes its other fields from elsewhere.
    Build {
        fields: Vec<String>,
        is_open: bool,
    },
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Call {
    pub arguments: Vec<Argument>,
    /// It unpacks a list or a map, so that some arguments cannot be seen.
    pub is_spread: bool,
    /// `Some(false)` when its result is dropped, or kept as it is.
    pub is_awaited: Option<bool>,
    /// How many variables take its results, in Go.
    pub receivers: Option<usize>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Argument {
    pub keyword: Option<String>,
    /// The variable or field that is passed.
    pub name: Option<String>,
    pub category: Option<Category>,
}

spelled_enum! {
    /// The plain types, which no language here converts into each other.
    pub enum Category {
        Number = "a number",
        Text = "text",
        Truth = "a boolean",
    }
}

impl Category {
    pub(crate) fn of_type(text: &str) -> Option<Self> {
        let sized = |prefix| {
            text.strip_prefix(prefix)
                .is_some_and(|bits| ["8", "16", "32", "64", "128", "size"].contains(&bits))
        };
        match text.trim_start_matches('&') {
            "str" | "string" | "String" | "'static str" => Some(Self::Text),
            "bool" | "boolean" => Some(Self::Truth),
            "int" | "uint" | "float" | "number" => Some(Self::Number),
            _ => ["i", "u", "f", "int", "uint", "float"].into_iter().any(sized).then_some(Self::Number),
        }
    }
}

impl Module {
    /// The members of the type `owner`, with their own names.
    pub(crate) fn fields_of<'a>(&'a self, owner: &str) -> impl Iterator<Item = (&'a str, &'a Definition)> {
        let prefix = format!("{owner}.");
        self.definitions
            .range(prefix.clone()..)
            .map_while(move |(name, field)| Some((name.strip_prefix(&prefix)?, field)))
    }
}

impl Definition {
    /// The name in this same file that an alias stands for.
    pub(crate) fn local_target(&self) -> Option<String> {
        let target = self
            .target
            .as_ref()
            .filter(|target| matches!(target.root, Root::Here(_)) && target.steps.len() == 1)?;
        target.last_member().filter(|_| self.kind == Kind::Alias).map(str::to_owned)
    }

    /// One line that differs whenever its users could tell a difference from the outside.
    pub fn signature(&self) -> String {
        let typed = |word: &str, sign: &str| {
            self.type_text.as_ref().map_or(word.to_owned(), |text| format!("{word}{sign}{text}"))
        };
        match self.kind {
            _ if !self.callables.is_empty() => {
                self.callables.iter().map(Callable::to_string).collect::<Vec<_>>().join("; ")
            }
            Kind::Function => "function".to_owned(),
            Kind::Type => typed("type", " = "),
            Kind::Field if self.is_required => typed("required field", ": "),
            Kind::Field => typed("field", ": "),
            Kind::Value => typed("value", ": "),
            Kind::Alias => "re-export".to_owned(),
            Kind::Module => "module".to_owned(),
        }
    }
}

impl fmt::Display for Callable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut parts: Vec<String> = self.has_receiver.then(|| "self".to_owned()).into_iter().collect();
        let mut last = None;
        for parameter in &self.parameters {
            match (last, parameter.passing) {
                (Some(Passing::Position), Passing::PositionOrName) => parts.push("/".to_owned()),
                (None | Some(Passing::Position | Passing::PositionOrName), Passing::Name) => {
                    parts.push("*".to_owned())
                }
                _ => {}
            }
            parts.push(parameter.to_string());
            last = Some(parameter.passing);
        }
        write!(f, "{}({})", if self.is_async { "async " } else { "" }, parts.join(", "))?;
        if self.returns.is_empty() { Ok(()) } else { write!(f, " -> {}", self.returns.join(", ")) }
    }
}

impl fmt::Display for Parameter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let stars = match self.passing {
            Passing::Rest => "*",
            Passing::NamedRest => "**",
            _ => "",
        };
        let name = if self.name.is_empty() { "_" } else { &self.name };
        write!(f, "{stars}{name}{}", if self.is_optional && self.default.is_none() { "?" } else { "" })?;
        self.type_text.iter().try_for_each(|text| write!(f, ": {text}"))?;
        self.default.iter().try_for_each(|text| write!(f, " = {text}"))
    }
}
