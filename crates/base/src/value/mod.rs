//! JSON values whose numbers are exact.
//!
//! `serde_json::Value` rounds to a float, and its `arbitrary_precision` feature would change every
//! other crate in the build. This type goes through `RawValue` instead, so it must be read straight
//! from JSON text: never inside an untagged, internally tagged or flattened type.

mod difference;
mod number;
mod parse;
mod ratio;

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};
use serde_json::value::RawValue;

pub use difference::describe_change;
pub use number::Number;
pub use parse::{Json, Members, unreadable};
pub use ratio::Ratio;

use crate::limits;
use crate::text::{join, shorten};

/// A JSON value whose numbers keep every digit.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Value {
    #[default]
    Null,
    Bool(bool),
    Number(Number),
    String(String),
    Array(Vec<Value>),
    Object(BTreeMap<String, Value>),
}

impl Value {
    /// Short enough for one line of a message.
    pub fn preview(&self) -> String {
        shorten(&self.to_string(), 80).into_owned()
    }

    pub fn as_text(&self) -> Option<&str> {
        if let Self::String(text) = self { Some(text) } else { None }
    }

    /// A string as it is, and anything else as JSON.
    pub fn to_plain(&self) -> String {
        self.as_text().map_or_else(|| self.to_string(), str::to_owned)
    }

    pub fn is_short(&self) -> bool {
        self.to_string().len() <= limits::SHOWN_VALUE_BYTES
    }

    /// A text that is the same exactly for equal values.
    pub fn canonical(&self) -> String {
        match self {
            Self::Number(number) => number.canonical(),
            Self::Array(items) => format!("[{}]", join(items.iter().map(Self::canonical), ",")),
            Self::Object(members) => {
                let member =
                    |(name, value): (&String, &Self)| format!("{}:{name}{}", name.len(), value.canonical());
                format!("{{{}}}", join(members.iter().map(member), ","))
            }
            other => other.to_string(),
        }
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&serde_json::to_string(self).map_err(|_| fmt::Error)?)
    }
}

impl Serialize for Value {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Null => serializer.serialize_unit(),
            Self::Bool(truth) => truth.serialize(serializer),
            Self::Number(number) => serde_json::from_str::<&RawValue>(number.as_str())
                .map_err(ser::Error::custom)?
                .serialize(serializer),
            Self::String(text) => text.serialize(serializer),
            Self::Array(items) => items.serialize(serializer),
            Self::Object(members) => members.serialize(serializer),
        }
    }
}

impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
        let raw = <&RawValue>::deserialize(source)?;
        Json::unchecked(raw.get()).value().map_err(de::Error::custom)
    }
}

/// Reads one object as two types: the way to read back a flattened type that holds a [`Value`].
pub fn both<'de, A: Deserialize<'de>, B: Deserialize<'de>, D: Deserializer<'de>>(
    source: D,
) -> Result<(A, B), D::Error> {
    let text = <&RawValue>::deserialize(source)?.get();
    serde_json::from_str(text)
        .and_then(|first| Ok((first, serde_json::from_str(text)?)))
        .map_err(de::Error::custom)
}

/// Implements `Deserialize` through [`both`], for a struct whose first field here is flattened.
#[macro_export]
macro_rules! read_flattened {
    ($name:ident { $flat:ident, $($field:ident: $type:ty),+ }) => {
        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(source: D) -> std::result::Result<Self, D::Error> {
                #[derive(serde::Deserialize)]
                struct Rest { $($field: $type),+ }
                let ($flat, Rest { $($field),+ }) = $crate::value::both(source)?;
                Ok(Self { $flat, $($field),+ })
            }
        }
    };
}

#[cfg(test)]
mod tests {
    use super::*;

    fn value(text: &str) -> Value {
        text.parse().unwrap()
    }

    #[test]
    fn numbers_keep_every_digit() {
        for text in ["1.0", "0.1000000000000000000000000001", "123456789012345678901234567890", "-2E+30"] {
            assert_eq!(value(text).to_string(), text);
        }
        assert_ne!(value("9007199254740993"), value("9007199254740992"));
    }

    #[test]
    fn equality_ignores_spelling_and_member_order() {
        let (left, right) =
            (value(r#"{"a":[1.50,-0],"b":100}"#), value(r#"{ "b": 1e2, "a": [15e-1, 0.0] }"#));
        assert_eq!(left, right);
        assert_eq!(left.canonical(), right.canonical());
        assert_ne!(value("1").canonical(), value("\"1\"").canonical());
    }

    #[test]
    fn bad_values_name_their_cause() {
        let cause = |text: &str| text.parse::<Value>().unwrap_err().to_string();
        assert!(cause(r#"{"a":1,"a":2}"#).contains("appears twice"));
        assert!(cause("1e999999999999").contains("out of range"));
        assert!(cause("NaN").contains("not valid JSON"));
        assert!(cause(r#""\ud800""#).contains("not valid JSON"));
        let nested = |depth: usize| "[".repeat(depth) + &"]".repeat(depth);
        assert!(cause(&nested(100_000)).contains("nested"));
        assert!(nested(limits::VALUE_DEPTH).parse::<Value>().is_ok());
    }

    #[test]
    fn a_change_names_only_the_parts_that_differ() {
        let change =
            describe_change(&value(r#"{"a":{"b":1},"c":2,"d":3}"#), &value(r#"{"a":{"b":5},"c":2}"#));
        assert_eq!(change, "at .a.b from 1 to 5, at .d from 3 to nothing");
        assert_eq!(describe_change(&value("1.0"), &value("1.2")), "from 1.0 to 1.2");
    }
}
