//! Reads the members of a request. serde writes them, and schemars describes them.
//!
//! `Deserialize` cannot read them: for names it trusts the store and checks nothing, and its errors have no hint.

use std::collections::BTreeMap;
use std::str::FromStr;
use std::time::Duration;

use sameworld_core::amount::Amount;
use sameworld_core::event::Kind;
use sameworld_core::ids::TreeId;
use sameworld_core::names::{AgentId, Key, Label, Name};
use sameworld_core::pattern::Pattern;

use sameworld_core::resource::Resource;
use sameworld_core::state::receipts::Format;
use sameworld_core::state::rulings::Judged;
use sameworld_core::time::parse_duration;
use sameworld_core::value::{Json, Value};
use sameworld_core::{Error, Result, inline_schema};
use sameworld_verify::evidence::Output;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize, Serializer};
use serde_json::value::RawValue;

/// One member of a request, as it arrived.
pub(crate) enum Input<'a> {
    Json(Json<'a>),
    /// The values of one parameter of a URL. A list repeats its parameter.
    Query(Vec<&'a str>),
}

impl<'a> Input<'a> {
    pub fn blame(&self, error: Error) -> Error {
        match self {
            Self::Json(json) => json.blame(error),
            Self::Query(_) => error,
        }
    }

    pub fn is_null(&self) -> bool {
        matches!(self, Self::Json(json) if json.is_null())
    }

    pub fn deserialize<T: DeserializeOwned>(&self, expected: &str) -> Result<T> {
        serde_json::from_str(self.text()?)
            .map_err(|_| self.blame(Error::input(format!("expected {expected}"))))
    }

    fn text(&self) -> Result<&'a str> {
        match self {
            Self::Json(json) => Ok(json.text()),
            Self::Query(values) if values.len() == 1 => Ok(values[0]),
            Self::Query(_) => Err(Error::input("it appears twice")),
        }
    }

    fn json(&self) -> Result<&Json<'a>> {
        match self {
            Self::Json(json) => Ok(json),
            Self::Query(_) => Err(Error::input("a URL cannot hold it")),
        }
    }
}

/// A type that a member of a request can have.
pub(crate) trait Field: Serialize + JsonSchema + Sized {
    /// What a missing or null member means. `None` makes it required.
    fn absent() -> Option<Self> {
        None
    }

    fn schema(generator: &mut SchemaGenerator) -> Schema {
        generator.subschema_for::<Self>()
    }

    fn read(input: &Input) -> Result<Self>;
}

macro_rules! parsed_fields {
    ($($type:ty),+) => {$(
        impl Field for $type {
            fn read(input: &Input) -> Result<Self> {
                match input {
                    Input::Json(json) => json.word()?.parse().map_err(|error| json.blame(error)),
                    Input::Query(_) => input.text()?.parse(),
                }
            }
        }
    )+};
}

parsed_fields!(AgentId, Key, Label, Name, Pattern, Resource, Amount, Kind, Format, Judged, Output);

impl Field for String {
    fn read(input: &Input) -> Result<Self> {
        match input {
            Input::Json(_) => input.deserialize("text"),
            Input::Query(_) => input.text().map(str::to_owned),
        }
    }
}

impl Field for TreeId {
    fn read(input: &Input) -> Result<Self> {
        String::read(input).map(Self::from)
    }
}

impl Field for bool {
    fn absent() -> Option<Self> {
        Some(false)
    }

    fn read(input: &Input) -> Result<Self> {
        input.deserialize("true or false")
    }
}

impl Field for u64 {
    fn read(input: &Input) -> Result<Self> {
        input.deserialize("a whole number from 0")
    }
}

impl Field for usize {
    fn read(input: &Input) -> Result<Self> {
        input.deserialize("a whole number from 0")
    }
}

impl Field for Value {
    fn absent() -> Option<Self> {
        Some(Self::Null)
    }

    fn read(input: &Input) -> Result<Self> {
        input.json()?.value()
    }
}

impl<T: Field> Field for Option<T> {
    fn absent() -> Option<Self> {
        Some(None)
    }

    /// Without `null`, so that clients and models leave the member out.
    fn schema(generator: &mut SchemaGenerator) -> Schema {
        T::schema(generator)
    }

    fn read(input: &Input) -> Result<Self> {
        T::read(input).map(Some)
    }
}

impl<T: Field> Field for Vec<T> {
    fn absent() -> Option<Self> {
        Some(Self::new())
    }

    fn read(input: &Input) -> Result<Self> {
        match input {
            Input::Json(json) => json.items()?.into_iter().map(|item| T::read(&Input::Json(item))).collect(),
            Input::Query(values) => values.iter().map(|value| T::read(&Input::Query(vec![value]))).collect(),
        }
    }
}

impl<K: Field + FromStr<Err = Error> + Ord, T: Field> Field for BTreeMap<K, T> {
    fn absent() -> Option<Self> {
        Some(Self::new())
    }

    fn read(input: &Input) -> Result<Self> {
        let mut map = Self::new();
        for (name, member) in input.json()?.members()? {
            let key = name.parse().map_err(|error| member.blame(error))?;
            if map.insert(key, T::read(&Input::Json(member))?).is_some() {
                return Err(member.blame(Error::input(format!("{name} appears twice, in two spellings"))));
            }
        }
        Ok(map)
    }
}

/// A list that a request must have.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct OneOrMore<T>(#[schemars(length(min = 1))] pub Vec<T>);

impl<T: Field> Field for OneOrMore<T> {
    fn read(input: &Input) -> Result<Self> {
        Vec::read(input).map(Self)
    }
}

/// How long a hold or a claim lasts.
#[derive(Clone, Copy, Debug)]
pub struct Ttl(pub Duration);

inline_schema!(Ttl, |_| json_schema!({"type": "string", "examples": ["90s", "10m"]}));

impl Serialize for Ttl {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        serializer.collect_str(&format_args!("{}ms", self.0.as_millis()))
    }
}

impl Field for Ttl {
    fn read(input: &Input) -> Result<Self> {
        parse_duration(&String::read(input)?).map(Self).map_err(|error| input.blame(error))
    }
}

/// A JSON object in a format of its own, exactly as it was written.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Document(pub Box<RawValue>);

inline_schema!(Document, |_| json_schema!({"type": "object"}));

impl Field for Document {
    fn read(input: &Input) -> Result<Self> {
        if !input.json()?.is_object() {
            return Err(input.blame(Error::input("expected an object")));
        }
        input.deserialize("an object")
    }
}
