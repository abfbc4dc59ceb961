//! The shape of a parsed rule.

use std::collections::BTreeSet;
use std::ops::Range;

use sameworld_base::pattern::Pattern;
use sameworld_base::spelled_enum;
use sameworld_base::value::Number;

use super::{Fault, Mention};

#[derive(Debug)]
pub struct Expr {
    pub kind: Kind,
    pub span: Range<usize>,
    /// The height of the tree, which bounds every recursion over it.
    pub depth: usize,
}

#[derive(Debug)]
pub enum Kind {
    Literal(Literal),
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

#[derive(Clone, Debug)]
pub enum Literal {
    Null,
    Bool(bool),
    Number(Number),
    Text(String),
}

impl Expr {
    /// The name that this spells, if it is only a variable: `x`, or `beam.length`.
    pub fn variable(&self) -> Option<String> {
        match &self.kind {
            Kind::Variable(name) => Some(name.clone()),
            Kind::Index(target, member) => match &member.kind {
                Kind::Literal(Literal::Text(member)) => Some(format!("{}.{member}", target.variable()?)),
                _ => None,
            },
            _ => None,
        }
    }

    /// The variables that it uses and does not bind itself.
    pub fn variables(&self) -> BTreeSet<String> {
        match (&self.kind, self.variable()) {
            (_, Some(name)) => BTreeSet::from([name]),
            (Kind::Each { range, variable, body, .. }, _) => body
                .variables()
                .into_iter()
                .filter(|name| name != variable)
                .chain(range.variables())
                .collect(),
            (kind, _) => kind.children().into_iter().flat_map(Self::variables).collect(),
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
        if self.takes_pattern() {
            return Pattern::for_facts(text)
                .map(Mention::Pattern)
                .map_err(|error| Fault::from_error(span, error));
        }
        text.parse().map(Mention::Key).map_err(|error| match text.contains('*') {
            true => Fault::new(span, format!("{self}() takes one key")).hint("facts() takes a pattern"),
            false => Fault::from_error(span, error),
        })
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
