//! What Java and C# share: classes in namespaces, with declared types and overloads.
//!
//! A definition goes by its full name, `shop.Cart.add`, and a reference starts from the full name of the type or
//! the namespace in which it is written.

pub mod declared;
pub mod define;
pub mod members;
pub mod scope;
pub mod suite;
pub mod uses;

use std::rc::Rc;

use crate::tree::Node;
use sameworld_base::Result;

use crate::codebase::Codebase;
use crate::extract::walker::Walker;
use crate::language::{Feature, Language};
use crate::model::{Module, Plain, Reference, Visibility};
use crate::suite::outline::is_among;

pub const FEATURES: &[Feature] = &[
    Feature::ExactTypes,
    Feature::StrictPrivacy,
    Feature::FolderNamespace,
    Feature::Overloads,
    Feature::DeclaredTypes,
];
pub const CONSTRUCTOR: &str = "<init>";
/// The member of a class that stands for its base class.
pub const BASE: &str = "<base>";
/// The member of a class that stands for the class itself. A struct or an enum becomes another type with `?`.
pub const NULLABLE: &str = "<nullable>";
/// Ends the name of a Java field, which a method may share. It is never shown.
pub const FIELD: &str = "::";

/// Where the two languages differ in the shared code.
pub trait Dialect: Language {
    fn library(&self) -> &Library;

    /// What an expression stands for.
    fn value(&self, walker: &Walker, node: Node) -> Reference;

    /// The type that `node` names.
    fn named_type(&self, walker: &Walker, node: Node) -> Reference;

    /// Records the names in a type.
    fn visit_type(&self, walker: &mut Walker, node: Node);

    /// The type that `await` gives for a value of the type `written`.
    fn awaited<'t>(&self, _walker: &Walker, _written: Node<'t>) -> Option<Node<'t>> {
        None
    }

    /// Who may use a declaration that is neither `public` nor `protected`. `None` if it is private.
    fn lesser_access(&self, walker: &Walker, modifiers: &[String]) -> Option<Visibility>;

    /// The files that may declare the type `name`, which is not qualified, at the top of `namespace`.
    fn files_with(&self, code: &Codebase, from: &str, namespace: &str, name: &str) -> Result<Vec<String>>;

    /// A file in or below `namespace`.
    fn namespace_file(&self, code: &Codebase, namespace: &str) -> Result<Option<String>>;

    /// The imports that the file `from` has without spelling them.
    fn implicit_imports(&self, _code: &Codebase, _from: &str) -> Result<Rc<Module>> {
        Ok(Rc::default())
    }

    /// Whether code in `from` may be built against `path`.
    fn reaches(&self, _code: &Codebase, _from: &str, _path: &str) -> Result<bool> {
        Ok(true)
    }
}

/// What is known of a language and of its usual libraries. Each list has spaces between its words.
pub struct Library {
    /// A namespace sees what those around it hold.
    pub has_nested_namespaces: bool,
    /// A class has the members of its interfaces.
    pub inherits_from_interfaces: bool,
    /// Ends the name of a field's definition.
    pub field_ending: &'static str,
    /// Namespaces that belong to libraries, with all below them.
    pub roots: &'static str,
    /// Namespaces, each with its best known types.
    pub types: &'static [(&'static str, &'static str)],
    /// Base types, with all the members that any of them gives. `object` stands for the base of every type.
    pub bases: &'static [(&'static str, &'static str)],
    /// Methods that libraries supply through static imports or as extensions.
    pub methods: &'static str,
}

impl Library {
    fn owns(&self, namespace: &str) -> bool {
        self.roots.split(' ').any(|root| is_within(namespace, root))
    }

    fn members_of(&self, base: &str) -> Option<&'static str> {
        self.bases.iter().find(|(names, _)| is_among(names, base)).map(|(_, members)| *members)
    }

    fn is_universal(&self, member: &str) -> bool {
        self.members_of("object").is_some_and(|members| is_among(members, member))
    }
}

/// What a name must stand for in its place. A step of a reference spells it after the name: `size{call}`.
#[derive(Clone, Copy, PartialEq)]
pub enum Want {
    Any,
    /// Anything but a method.
    Value,
    Call,
    /// A type or a namespace.
    Type,
    /// A type whose name may lack the `Attribute` that is spelled here.
    Attribute,
    /// The first part of an import, which no other import can supply.
    Import,
    /// A constant of the enum that a `switch` is over, if it is over one.
    Label,
}

const MARKS: [(Want, &str); 6] = [
    (Want::Value, "{value}"),
    (Want::Call, "{call}"),
    (Want::Type, "{type}"),
    (Want::Attribute, "{attribute}"),
    (Want::Import, "{import}"),
    (Want::Label, "{label}"),
];

impl Want {
    pub fn mark(self, name: &str) -> String {
        [name, MARKS.iter().find(|(want, _)| *want == self).map_or("", |(_, mark)| mark)].concat()
    }

    pub fn of(marked: &str) -> (&str, Self) {
        let found = MARKS.iter().find_map(|(want, mark)| Some((marked.strip_suffix(mark)?, *want)));
        found.or(marked.strip_suffix(FIELD).map(|name| (name, Self::Value))).unwrap_or((marked, Self::Any))
    }

    fn is_type(self) -> bool {
        matches!(self, Self::Type | Self::Attribute | Self::Import)
    }
}

/// The way from `start` to a full name. `last` is what its last part must be.
pub fn imported(start: Reference, name: &str, last: Want) -> Reference {
    let count = name.split('.').count();
    name.split('.').enumerate().fold(start, |reference, (index, part)| {
        let want = if index + 1 == count { last } else { Want::Type };
        reference.member(&if index == 0 { Want::Import } else { want }.mark(part))
    })
}

/// What lies around a full name, and its last part.
pub fn split(name: &str) -> (&str, &str) {
    name.rsplit_once('.').unwrap_or(("", name))
}

/// `name` and the names around it, without the empty one.
pub fn outwards(name: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(name), |name| Some(split(name).0)).take_while(|name| !name.is_empty())
}

pub fn is_within(name: &str, outer: &str) -> bool {
    name.strip_prefix(outer).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}

/// A type's name without its type arguments.
pub fn bare(name: &str) -> &str {
    name.split_once('<').map_or(name, |(bare, _)| bare)
}

/// Whether `given` may be passed for `wanted`, if both are types of the language itself.
pub fn suits(given: &Plain, wanted: &str) -> Option<bool> {
    let own = match given {
        Plain::Integer => Basic::Whole(0),
        Plain::Fraction => Basic::Fraction,
        Plain::Text => Basic::Text,
        Plain::Truth => Basic::Truth,
        Plain::Typed(own) if own == wanted => return Some(true),
        Plain::Typed(own) => Basic::of(own)?,
    };
    match (own, Basic::of(wanted)?) {
        (Basic::Whole(own), Basic::Whole(wanted)) => Some(own <= wanted),
        (Basic::Whole(_), Basic::Fraction) => Some(true),
        (own, wanted) => Some(own == wanted),
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Basic {
    /// With a rank. A constant `int` may be passed for a narrower type, so those all have the same.
    Whole(u8),
    Fraction,
    Text,
    Truth,
}

impl Basic {
    pub fn of(text: &str) -> Option<Self> {
        Some(match text.trim_end_matches('?') {
            "byte" | "sbyte" | "short" | "ushort" | "char" | "int" | "uint" | "Byte" | "Short"
            | "Character" | "Integer" => Self::Whole(0),
            "long" | "ulong" | "Long" => Self::Whole(1),
            "float" | "double" | "decimal" | "Float" | "Double" => Self::Fraction,
            "string" | "String" => Self::Text,
            "bool" | "boolean" | "Boolean" => Self::Truth,
            _ => return None,
        })
    }
}

pub fn join(outer: &str, name: &str) -> String {
    if outer.is_empty() { name.to_owned() } else { format!("{outer}.{name}") }
}

/// The words that may name the types of a file, which are much cheaper to learn than its definitions.
pub fn type_names(text: &str) -> impl Iterator<Item = &str> {
    let mut last = "";
    crate::model::words(text).filter(move |word| {
        matches!(
            std::mem::replace(&mut last, word),
            "class" | "interface" | "enum" | "record" | "struct" | "union"
        )
    })
}

/// In C#, types of one name differ by the number of their type parameters: `Map<,>`.
pub fn with_arity(name: &str, arity: usize) -> String {
    if arity == 0 { name.to_owned() } else { format!("{name}<{}>", ",".repeat(arity - 1)) }
}
