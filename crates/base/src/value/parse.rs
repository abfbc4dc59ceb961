//! Reads JSON text and remembers where each part stands, so that errors can point at it.

use std::collections::BTreeSet;
use std::fmt;
use std::str::FromStr;

use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::Value;
use crate::collections::Gather;
use crate::error::{Error, Place, Result};
use crate::limits;

/// One well-formed JSON value inside a text.
#[derive(Clone, Copy)]
pub struct Json<'a> {
    /// The file's name and whole text, where there is a file.
    file: Option<(&'a str, &'a str)>,
    text: &'a str,
}

pub type Members<'a> = Vec<(String, Json<'a>)>;

impl<'a> Json<'a> {
    pub(super) fn unchecked(text: &'a str) -> Self {
        Self { file: None, text }
    }

    fn checked(text: &'a str) -> Result<Self> {
        Ok(Self::unchecked(Self::unchecked(text).read::<&RawValue>()?.get()))
    }

    pub fn from_file(file: &'a str, text: &'a str) -> Result<Self> {
        let whole = Self { file: Some((file, text)), text };
        let raw: &RawValue =
            serde_json::from_str(text).map_err(|error| unreadable(file, text, "JSON", &error))?;
        Ok(whole.part(raw))
    }

    /// Points `error` at this value.
    pub fn blame(&self, error: Error) -> Error {
        let Some((file, whole)) = self.file else { return error };
        let start = self.offset();
        error.at(Place::new(file, whole, start..start + self.text.len()))
    }

    pub fn text(&self) -> &'a str {
        self.text
    }

    /// Where it starts in its file.
    pub fn offset(&self) -> usize {
        self.file.map_or(0, |(_, whole)| self.text.as_ptr().addr() - whole.as_ptr().addr())
    }

    pub fn is_null(&self) -> bool {
        self.text == "null"
    }

    pub fn is_object(&self) -> bool {
        self.text.starts_with('{')
    }

    pub fn is_list(&self) -> bool {
        self.text.starts_with('[')
    }

    pub fn members(&self) -> Result<Members<'a>> {
        if !self.is_object() {
            return Err(self.blame(Error::input("expected an object")));
        }
        let RawMembers(raw) = self.read()?;
        let mut names = BTreeSet::new();
        if let Some((name, value)) = raw.iter().find(|(name, _)| !names.insert(name)) {
            return Err(self.part(value).blame(Error::input(format!("the member {name:?} appears twice"))));
        }
        Ok(raw.into_iter().map(|(name, value)| (name, self.part(value))).collect())
    }

    pub fn items(&self) -> Result<Vec<Self>> {
        if !self.is_list() {
            return Err(self.blame(Error::input("expected a list")));
        }
        Ok(self.read::<Vec<&RawValue>>()?.into_iter().map(|item| self.part(item)).collect())
    }

    pub fn value(&self) -> Result<Value> {
        if self.text.len() > limits::VALUE_BYTES {
            let error = Error::input(format!("a value has at most {} MiB", limits::VALUE_BYTES >> 20));
            return Err(self.blame(error.hint("keep large data in a file, and its hash in a fact")));
        }
        self.value_within(limits::VALUE_DEPTH)
    }

    /// A string, or a number as it is written.
    pub fn word(&self) -> Result<String> {
        match self.value()? {
            Value::String(text) => Ok(text),
            Value::Number(number) => Ok(number.to_string()),
            other => {
                Err(self.blame(Error::input(format!("expected text or a number, found {}", other.preview()))))
            }
        }
    }

    fn value_within(&self, depth: usize) -> Result<Value> {
        Ok(match self.text.as_bytes().first() {
            Some(b'{' | b'[') if depth == 0 => {
                let message = format!("a value is nested at most {} deep", limits::VALUE_DEPTH);
                return Err(self.blame(Error::input(message)));
            }
            Some(b'{') => {
                let member = |(name, json): (String, Self)| Ok((name, json.value_within(depth - 1)?));
                Value::Object(self.members()?.into_iter().map(member).try_gather()?)
            }
            Some(b'[') => Value::Array(
                self.items()?.iter().map(|item| item.value_within(depth - 1)).collect::<Result<_>>()?,
            ),
            Some(b'"') => Value::String(self.read()?),
            Some(b't' | b'f') => Value::Bool(self.read()?),
            Some(b'n') => Value::Null,
            _ => Value::Number(self.text.parse().map_err(|error| self.blame(error))?),
        })
    }

    fn read<T: Deserialize<'a>>(&self) -> Result<T> {
        serde_json::from_str(self.text).map_err(|error| self.blame(not_valid("JSON", &error)))
    }

    fn part(&self, raw: &'a RawValue) -> Self {
        Self { file: self.file, text: raw.get() }
    }
}

impl FromStr for Value {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Json::checked(text)?.value()
    }
}

impl Value {
    /// For JSON that is only looked at: it may be too large to store.
    pub fn parse_any_size(text: &str) -> Result<Self> {
        Json::checked(text)?.value_within(limits::VALUE_DEPTH)
    }
}

/// What `serde_json` found wrong with a file in `format`, at its place.
pub fn unreadable(file: &str, text: &str, format: &str, error: &serde_json::Error) -> Error {
    not_valid(format, error).at(Place::of_json_error(file, text, error))
}

fn not_valid(format: &str, error: &serde_json::Error) -> Error {
    let text = error.to_string();
    let cause = text.rsplit_once(" at line ").map_or(text.as_str(), |(cause, _)| cause);
    Error::input(format!("not valid {format}: {cause}"))
}

/// An object's members in order, repeated names included.
struct RawMembers<'a>(Vec<(String, &'a RawValue)>);

impl<'de> Deserialize<'de> for RawMembers<'de> {
    fn deserialize<D: Deserializer<'de>>(source: D) -> std::result::Result<Self, D::Error> {
        source.deserialize_map(Self(Vec::new()))
    }
}

impl<'de> Visitor<'de> for RawMembers<'de> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> std::result::Result<Self, A::Error> {
        while let Some(member) = map.next_entry()? {
            self.0.push(member);
        }
        Ok(self)
    }
}
