//! The members of a request: how each type is read, written and described.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use sameworld_core::amount::Amount;
use sameworld_core::event::Kind;
use sameworld_core::names::{AgentId, Key, Label, Name};
use sameworld_core::pattern::Pattern;
use sameworld_core::proposal::parse_text;
use sameworld_core::resource::Resource;
use sameworld_core::secrets::Secrets;
use sameworld_core::state::receipts::Format;
use sameworld_core::state::rulings::Judged;
use sameworld_core::time::parse_duration;
use sameworld_core::value::{Json, Value};
use sameworld_core::{Error, Result, limits};
use sameworld_engine::storage::secrets;
use sameworld_evidence::{mark_as_utf8, to_utf8};
use sameworld_verify::evidence::{Output, read_report, without_secrets};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Value as Schema, json};

/// Not serde: names must be checked, numbers kept exact, and errors pointed at their place.
pub trait Field: Sized {
    fn schema() -> Schema;
    fn read(json: &Json) -> Result<Self>;
    /// As JSON text.
    fn write(&self) -> Result<String>;
    /// What a missing or null member means. `None` makes it required.
    fn absent() -> Option<Self> {
        None
    }
}

fn quoted(text: impl Display) -> String {
    Value::String(text.to_string()).to_string()
}

fn text_up_to(bytes: usize) -> Schema {
    json!({"type": "string", "minLength": 1, "maxLength": bytes})
}

macro_rules! text_fields {
    ($($type:ty => $schema:expr,)+) => {$(
        impl Field for $type {
            fn schema() -> Schema {
                $schema
            }

            fn read(json: &Json) -> Result<Self> {
                parse_text(json)
            }

            fn write(&self) -> Result<String> {
                Ok(quoted(self))
            }
        }
    )+};
}

text_fields! {
    AgentId => text_up_to(limits::AGENT_BYTES),
    Key => text_up_to(limits::KEY_BYTES),
    Label => text_up_to(limits::KEY_BYTES),
    Name => text_up_to(limits::NAME_BYTES),
    Pattern => text_up_to(limits::PATTERN_BYTES),
    Resource => json!({"type": "string", "minLength": 1}),
    Amount => json!({"type": ["string", "number"], "minimum": 0, "examples": ["12.50"]}),
    Kind => json!({"type": "string", "enum": Kind::ALL}),
    Format => json!({"type": "string", "enum": Format::ALL}),
    Judged => json!({"type": "string", "enum": Judged::ALL}),
    Output => json!({"type": "string", "enum": Output::ALL}),
}

macro_rules! plain_fields {
    ($($type:ty => $schema:tt, $expected:literal, $absent:expr;)+) => {$(
        impl Field for $type {
            fn schema() -> Schema {
                json!($schema)
            }

            fn read(json: &Json) -> Result<Self> {
                serde_json::from_str(json.text()).map_err(|_| json.blame(Error::input(concat!("expected ", $expected))))
            }

            fn write(&self) -> Result<String> {
                Ok(json!(self).to_string())
            }

            fn absent() -> Option<Self> {
                $absent
            }
        }
    )+};
}

plain_fields! {
    String => {"type": "string"}, "text", None;
    bool => {"type": "boolean"}, "true or false", Some(false);
    u64 => {"type": "integer", "minimum": 0}, "a whole number from 0", None;
    usize => {"type": "integer", "minimum": 0}, "a whole number from 0", None;
}

impl Field for Duration {
    fn schema() -> Schema {
        json!({"type": "string", "examples": ["90s", "10m"]})
    }

    fn read(json: &Json) -> Result<Self> {
        parse_duration(&String::read(json)?).map_err(|error| json.blame(error))
    }

    fn write(&self) -> Result<String> {
        Ok(format!("\"{}ms\"", self.as_millis()))
    }
}

impl Field for Value {
    fn schema() -> Schema {
        json!({})
    }

    fn read(json: &Json) -> Result<Self> {
        json.value()
    }

    fn write(&self) -> Result<String> {
        Ok(self.to_string())
    }

    fn absent() -> Option<Self> {
        Some(Self::Null)
    }
}

impl<T: Field> Field for Option<T> {
    fn schema() -> Schema {
        T::schema()
    }

    fn read(json: &Json) -> Result<Self> {
        T::read(json).map(Some)
    }

    fn write(&self) -> Result<String> {
        self.as_ref().map_or(Ok("null".to_owned()), T::write)
    }

    fn absent() -> Option<Self> {
        Some(None)
    }
}

impl<T: Field> Field for Vec<T> {
    fn schema() -> Schema {
        json!({"type": "array", "items": T::schema()})
    }

    fn read(json: &Json) -> Result<Self> {
        json.items()?.iter().map(T::read).collect()
    }

    fn write(&self) -> Result<String> {
        Ok(format!("[{}]", self.iter().map(T::write).collect::<Result<Vec<_>>>()?.join(",")))
    }

    fn absent() -> Option<Self> {
        Some(Self::new())
    }
}

/// A list that a request must have.
#[derive(Clone, Debug)]
pub struct OneOrMore<T>(pub Vec<T>);

impl<T: Field> Field for OneOrMore<T> {
    fn schema() -> Schema {
        json!({"type": "array", "items": T::schema(), "minItems": 1})
    }

    fn read(json: &Json) -> Result<Self> {
        Vec::read(json).map(Self)
    }

    fn write(&self) -> Result<String> {
        self.0.write()
    }
}

impl<K: FromStr<Err = Error> + Display + Ord, T: Field> Field for BTreeMap<K, T> {
    fn schema() -> Schema {
        json!({"type": "object", "additionalProperties": T::schema()})
    }

    fn read(json: &Json) -> Result<Self> {
        let mut map = Self::new();
        for (name, member) in json.members()? {
            if map.insert(name.parse().map_err(|error| member.blame(error))?, T::read(&member)?).is_some() {
                return Err(member.blame(Error::input(format!("{name} appears twice, in two spellings"))));
            }
        }
        Ok(map)
    }

    fn write(&self) -> Result<String> {
        let members = self.iter().map(|(name, member)| Ok(format!("{}:{}", quoted(name), member.write()?)));
        Ok(format!("{{{}}}", members.collect::<Result<Vec<_>>>()?.join(",")))
    }

    fn absent() -> Option<Self> {
        Some(Self::new())
    }
}

/// A SARIF, JUnit, rdjson or findings file. JSON can only carry its text, so no caller can name a server's file.
#[derive(Clone, Debug)]
pub enum Report {
    File(PathBuf),
    Sent { file: PathBuf, text: String },
}

impl Report {
    pub(crate) fn parts(&self) -> (&std::path::Path, Option<&[u8]>) {
        match self {
            Self::File(file) => (file, None),
            Self::Sent { file, text } => (file, Some(text.as_bytes())),
        }
    }
}

/// Environment variables of a caller, by name.
pub(crate) type Variables = BTreeMap<Label, String>;

pub(crate) fn secrets_among(variables: &Variables) -> Secrets {
    Secrets::default().with(variables.iter().map(|(name, value)| (name.as_str(), value)))
}

impl Field for Report {
    fn schema() -> Schema {
        json!({
            "type": "object",
            "properties": {"file": {"type": "string"}, "text": {"type": "string"}, "variables": Variables::schema()},
            "required": ["file", "text"],
            "additionalProperties": false,
        })
    }

    fn read(json: &Json) -> Result<Self> {
        let mut members = BTreeMap::from_iter(json.members()?);
        let variables = members.remove("variables").map(|it| Variables::read(&it)).transpose()?;
        match (members.remove("file"), members.remove("text")) {
            (Some(file), Some(text)) if members.is_empty() => {
                let text = without_secrets(
                    &secrets_among(&variables.unwrap_or_default()),
                    mark_as_utf8(String::read(&text)?).into(),
                );
                Ok(Self::Sent {
                    file: String::read(&file)?.into(),
                    text: String::from_utf8_lossy(&text).into_owned(),
                })
            }
            _ => Err(json.blame(Error::input("a report has a `file`, which is its name, and a `text`"))),
        }
    }

    fn write(&self) -> Result<String> {
        let (file, text) = match self {
            Self::Sent { file, text } => (file, text.clone()),
            Self::File(file) => {
                let bytes = read_report(file)
                    .map(|bytes| without_secrets(secrets(), bytes))
                    .map_err(|cause| Error::input(format!("cannot read {}: {cause}", file.display())))?;
                (file, to_utf8(&file.to_string_lossy(), &bytes)?)
            }
        };
        Ok(json!({"file": file.to_string_lossy(), "text": text}).to_string())
    }
}

/// A JSON object in a format of its own, exactly as it was written.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Document(pub Box<RawValue>);

impl Field for Document {
    fn schema() -> Schema {
        json!({"type": "object"})
    }

    fn read(json: &Json) -> Result<Self> {
        let document = serde_json::from_str(json.text()).ok().filter(|_| json.is_object());
        document.ok_or_else(|| json.blame(Error::input("expected an object")))
    }

    fn write(&self) -> Result<String> {
        Ok(self.0.get().to_owned())
    }
}
