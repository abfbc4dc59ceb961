//! The shape of a parsed rule.

use std::collections::BTreeSet;
use std::ops::Range;

use sameworld_base::collections::Gather;
use sameworld_base::pattern::Pattern;
use sameworld_base::spelled_enum;
use sameworld_base::value::Value;

use super::{Fault, Mention};

/// An expression, and where it stands in its rule.
#[derive(Debug)]
pub struct Expr {
    pub kind: Kind,
    pub span: Range<usize>,
    /// The height of the tree, which bounds every recursion over it.
    pub depth: usize,
}

#[derive(Debug)]
pub enum Kind {
    /// Never a list or an object.
    Literal(Value),
    Agent,
    Variable(String),
    List(Vec<Expr>),
    Map(Vec<(Expr, Expr)>),
    Not(Box<Expr>),
    Negate(Box<Expr>),
    Binary(Operator, Box<Expr>, Box<Expr>),
    Choice(Box<[Expr; 3]>),
    /// `a[b]`, and `a.b` with its name as a literal.
    Index(Box<Expr>, Box<Expr>),
    /// `has(a.b)`.
    HasMember(Box<Expr>, Box<Expr>),
    Read(Reader, Box<Expr>),
    Call(Function, Vec<Expr>),
    /// `range.all(variable, body)` and its kin.
    Each {
        kind: Quantifier,
        range: Box<Expr>,
        variable: String,
        body: Box<Expr>,
    },
}

impl Expr {
    /// The text, if this is one in quotes.
    pub fn as_text(&self) -> Option<&str> {
        if let Kind::Literal(value) = &self.kind { value.as_text() } else { None }
    }

    /// The name that this spells, if it is only a variable: `x`, or `beam.length`.
    pub fn variable(&self) -> Option<String> {
        match &self.kind {
            Kind::Variable(name) => Some(name.clone()),
            Kind::Index(target, member) => Some(format!("{}.{}", target.variable()?, member.as_text()?)),
            _ => None,
        }
    }

    /// The variables that it uses and does not bind itself.
    pub fn variables(&self) -> BTreeSet<String> {
        match (&self.kind, self.variable()) {
            (_, Some(name)) => BTreeSet::from([name]),
            (Kind::Each { range, variable, body, .. }, _) => {
                let free = body.variables().into_iter().filter(|name| name != variable);
                free.chain(range.variables()).gather()
            }
            (kind, _) => kind.children().into_iter().flat_map(Self::variables).gather(),
        }
    }
}

impl Kind {
    pub fn children(&self) -> Vec<&Expr> {
        match self {
            Self::Literal(_) | Self::Agent | Self::Variable(_) => Vec::new(),
            Self::List(items) | Self::Call(_, items) => items.iter().collect(),
            Self::Map(entries) => entries.iter().flat_map(|(key, value)| [key, value]).collect(),
            Self::Not(inner) | Self::Negate(inner) | Self::Read(_, inner) => vec![inner],
            Self::Binary(_, left, right)
            | Self::Index(left, right)
            | Self::HasMember(left, right)
            | Self::Each { range: left, body: right, .. } => vec![left, right],
            Self::Choice(parts) => parts.iter().collect(),
        }
    }
}

spelled_enum! {
    pub enum Operator {
        Or = "||",
        And = "&&",
        Equal = "==",
        Unequal = "!=",
        Less = "<",
        AtMost = "<=",
        Greater = ">",
        AtLeast = ">=",
        In = "in",
        Add = "+",
        Subtract = "-",
        Multiply = "*",
        Divide = "/",
        Remainder = "%",
    }
}

impl Operator {
    pub const COMPARISON: u8 = 3;

    pub fn precedence(self) -> u8 {
        match self {
            Self::Or => 1,
            Self::And => 2,
            Self::Add | Self::Subtract => 4,
            Self::Multiply | Self::Divide | Self::Remainder => 5,
            _ => Self::COMPARISON,
        }
    }
}

spelled_enum! {
    /// The functions that look at the world.
    pub enum Reader {
        Fact = "fact",
        Old = "old",
        Has = "has",
        Had = "had",
        Facts = "facts",
        OldFacts = "old_facts",
        Keys = "keys",
    }
}

impl Reader {
    pub fn takes_pattern(self) -> bool {
        matches!(self, Self::Facts | Self::OldFacts | Self::Keys)
    }

    pub(super) fn mention(self, text: &str, span: &Range<usize>) -> Result<Mention, Fault> {
        let mention = match self.takes_pattern() {
            true => Pattern::for_facts(text).map(Mention::Pattern),
            false if text.contains('*') => {
                return Err(
                    Fault::new(span, format!("{self}() takes one key")).hint("facts() takes a pattern")
                );
            }
            false => text.parse().map(Mention::Key),
        };
        mention.map_err(|error| Fault::from_error(span, error))
    }
}

spelled_enum! {
    pub enum Function {
        Sum = "sum",
        Min = "min",
        Max = "max",
        Size = "size",
        Abs = "abs",
        StartsWith = "startsWith",
        EndsWith = "endsWith",
        Contains = "contains",
    }
}

impl Function {
    /// What it asks of a text and a part, if it is such a function.
    pub fn text_test(self) -> Option<fn(&str, &str) -> bool> {
        match self {
            Self::StartsWith => Some(|text, part| text.starts_with(part)),
            Self::EndsWith => Some(|text, part| text.ends_with(part)),
            Self::Contains => Some(|text, part| text.contains(part)),
            _ => None,
        }
    }
    /// How many arguments it takes, counting what stands before the dot.
    pub fn arity(self) -> std::ops::RangeInclusive<usize> {
        match self {
            Self::Min | Self::Max => 1..=usize::MAX,
            Self::Sum | Self::Size | Self::Abs => 1..=1,
            Self::StartsWith | Self::EndsWith | Self::Contains => 2..=2,
        }
    }
}

spelled_enum! {
    pub enum Quantifier {
        All = "all",
        Exists = "exists",
        ExistsOne = "exists_one",
        Filter = "filter",
        Map = "map",
    }
}
