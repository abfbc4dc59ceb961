//! Sets of JSON types, and bounds on numbers and sizes.

use std::fmt;
use std::ops::{BitAnd, BitOr};

use serde_json::Value;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Types(pub u8);

impl Types {
    pub const NONE: Self = Self(0);
    pub const OBJECT: Self = Self(1);
    pub const ARRAY: Self = Self(2);
    pub const STRING: Self = Self(4);
    pub const INTEGER: Self = Self(8);
    /// The integers, and a bit for all other numbers.
    pub const NUMBER: Self = Self(8 | 16);
    pub const BOOLEAN: Self = Self(32);
    pub const NULL: Self = Self(64);
    pub const ALL: Self = Self(127);

    const NAMES: [(&str, Self); 7] = [
        ("object", Self::OBJECT),
        ("array", Self::ARRAY),
        ("string", Self::STRING),
        ("number", Self::NUMBER),
        ("integer", Self::INTEGER),
        ("boolean", Self::BOOLEAN),
        ("null", Self::NULL),
    ];

    pub fn named(name: &Value) -> Option<Self> {
        // An unquoted `null` in YAML can only mean the type.
        let name = if name.is_null() { "null" } else { name.as_str()? };
        Self::NAMES.iter().find(|(known, _)| *known == name).map(|(_, types)| *types)
    }

    pub fn of(value: &Value) -> Self {
        match value {
            Value::Object(_) => Self::OBJECT,
            Value::Array(_) => Self::ARRAY,
            Value::String(_) => Self::STRING,
            Value::Number(number) if number.is_f64() => Self::NUMBER,
            Value::Number(_) => Self::INTEGER,
            Value::Bool(_) => Self::BOOLEAN,
            Value::Null => Self::NULL,
        }
    }

    pub fn overlaps(self, other: Self) -> bool {
        self & other != Self::NONE
    }

    pub fn includes(self, other: Self) -> bool {
        self & other == other
    }

    /// The fewest named types that make up this set.
    fn split(self) -> impl Iterator<Item = (&'static str, Self)> {
        let is_implied = move |part| part == Self::INTEGER && self.includes(Self::NUMBER);
        Self::NAMES.into_iter().filter(move |(_, part)| self.includes(*part) && !is_implied(*part))
    }

    pub fn each(self) -> impl Iterator<Item = Self> {
        self.split().map(|(_, part)| part)
    }
}

impl Default for Types {
    fn default() -> Self {
        Self::ALL
    }
}

impl BitAnd for Types {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl BitOr for Types {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl fmt::Display for Types {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::ALL => f.write_str("any"),
            Self::NONE => f.write_str("nothing"),
            _ => f.write_str(&self.split().map(|(name, _)| name).collect::<Vec<_>>().join(" or ")),
        }
    }
}

/// What a bound limits, named by its keyword.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Measure {
    pub keyword: &'static str,
    pub types: Types,
}

impl Measure {
    pub fn named(keyword: &str) -> Option<Self> {
        let (keyword, types) = match keyword {
            "minimum" | "exclusiveMinimum" => ("minimum", Types::NUMBER),
            "maximum" | "exclusiveMaximum" => ("maximum", Types::NUMBER),
            "minLength" => ("minLength", Types::STRING),
            "maxLength" => ("maxLength", Types::STRING),
            "minItems" => ("minItems", Types::ARRAY),
            "maxItems" => ("maxItems", Types::ARRAY),
            "minProperties" => ("minProperties", Types::OBJECT),
            "maxProperties" => ("maxProperties", Types::OBJECT),
            _ => return None,
        };
        Some(Self { keyword, types })
    }

    pub fn is_lower(self) -> bool {
        self.keyword.starts_with("min")
    }

    /// Grows as the bound allows less.
    pub fn strictness(self, bound: Bound) -> (f64, bool) {
        (if self.is_lower() { bound.limit } else { -bound.limit }, bound.exclusive)
    }

    /// The same bound over whole numbers, in the one spelling that is not exclusive.
    pub fn rounded(self, bound: Bound) -> Bound {
        let (limit, exclusive) = self.strictness(bound);
        let limit = if exclusive { limit.floor() + 1.0 } else { limit.ceil() };
        // Adding zero turns a negative zero into the plain one.
        Bound { limit: if self.is_lower() { limit } else { -limit } + 0.0, exclusive: false }
    }

    pub fn allows(self, bound: Bound, value: &Value) -> bool {
        let limit = match value {
            _ if !self.types.overlaps(Types::of(value)) => return true,
            Value::String(text) => text.chars().count() as f64,
            Value::Array(items) => items.len() as f64,
            Value::Object(entries) => entries.len() as f64,
            _ => value.as_f64().unwrap_or_default(),
        };
        self.strictness(Bound { limit, exclusive: false }) >= self.strictness(bound)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bound {
    pub limit: f64,
    pub exclusive: bool,
}

impl fmt::Display for Bound {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.limit, if self.exclusive { " (exclusive)" } else { "" })
    }
}
