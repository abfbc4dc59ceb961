//! The values that a rule computes with.

use std::collections::BTreeMap;
use std::fmt;
use std::rc::Rc;

use num_rational::BigRational;
use num_traits::Signed;
use sameworld_base::collections::Gather;
use sameworld_base::masks::is_same_text;
use sameworld_base::text::{list, shorten};
use sameworld_base::value::Value;

/// Cheap to clone, so that a variable or a member costs the same whatever its size.
#[derive(Clone, Debug)]
pub enum Datum {
    Null,
    Bool(bool),
    Number(Rc<BigRational>),
    Text(Rc<str>),
    List(Rc<[Datum]>),
    Map(Rc<BTreeMap<String, Datum>>),
}

/// A probe's answer equals what it did before a secret in it was masked.
impl PartialEq for Datum {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Null, Self::Null) => true,
            (Self::Bool(left), Self::Bool(right)) => left == right,
            (Self::Number(left), Self::Number(right)) => left == right,
            (Self::Text(left), Self::Text(right)) => is_same_text(left, right),
            (Self::List(left), Self::List(right)) => left == right,
            (Self::Map(left), Self::Map(right)) => left == right,
            _ => false,
        }
    }
}

impl Datum {
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Null => "null",
            Self::Bool(_) => "true or false",
            Self::Number(_) => "a number",
            Self::Text(_) => "text",
            Self::List(_) => "a list",
            Self::Map(_) => "an object",
        }
    }

    /// The steps that it takes to build, compare or copy this.
    pub fn weight(&self) -> u64 {
        1 + match self {
            Self::Null | Self::Bool(_) => 0,
            // Reducing a fraction takes time quadratic in its length.
            Self::Number(number) => ((number.numer().bits() + number.denom().bits()) / 64).pow(2),
            Self::Text(text) => text.len() as u64 / 32,
            Self::List(items) => items.iter().map(Self::weight).sum(),
            Self::Map(members) => {
                members.iter().map(|(name, value)| name.len() as u64 / 32 + value.weight()).sum()
            }
        }
    }
}

impl From<Value> for Datum {
    fn from(value: Value) -> Self {
        match value {
            Value::Null => Self::Null,
            Value::Bool(truth) => Self::Bool(truth),
            Value::Number(number) => Self::Number(number.to_rational().into()),
            Value::String(text) => Self::Text(text.into()),
            Value::Array(items) => Self::List(items.into_iter().map(Self::from).collect()),
            Value::Object(members) => {
                Self::Map(Rc::new(members.into_iter().map(|(name, value)| (name, value.into())).gather()))
            }
        }
    }
}

impl fmt::Display for Datum {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = match self {
            Self::Null => "null".to_owned(),
            Self::Bool(truth) => truth.to_string(),
            Self::Number(number) => decimal(number),
            Self::Text(text) => format!("{:?}", shorten(text, 60)),
            Self::List(items) => format!("[{}]", list(items.iter(), 8)),
            Self::Map(members) => {
                format!("{{{}}}", list(members.iter().map(|(name, value)| format!("{name:?}: {value}")), 4))
            }
        };
        f.write_str(&shorten(&text, 120))
    }
}

/// Decimal digits where they end soon, else the exact fraction.
fn decimal(number: &BigRational) -> String {
    let mut scaled = number.abs();
    for places in 0..=40 {
        if scaled.is_integer() {
            let digits = format!("{:0>width$}", scaled.to_integer().to_string(), width = places + 1);
            let (whole, fraction) = digits.split_at(digits.len() - places);
            let (sign, point) =
                (if number.is_negative() { "-" } else { "" }, if places > 0 { "." } else { "" });
            return format!("{sign}{whole}{point}{fraction}");
        }
        scaled *= BigRational::from_integer(10.into());
    }
    number.to_string()
}
