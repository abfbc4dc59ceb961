//! Reads JSON in one pass, and borrows its strings.
//!
//! The reader in `base` scans a value again at each level of nesting, and takes over four times the instructions here.

use std::borrow::Cow;

use sameworld_base::error::Place;
use sameworld_base::{Error, Result};

use super::Json;
use super::write::float_text;
use crate::limits;

impl<'a> Json<'a> {
    pub fn parse(file: &str, text: &'a str) -> Result<Self> {
        let mut reader = Reader { file, text, at: 0, values: 0, members: Vec::new() };
        let value = reader.value(0)?;
        match reader.peek() {
            None => Ok(value),
            Some(_) => Err(reader.invalid("there is more after the end of the document")),
        }
    }
}

struct Reader<'f, 'a> {
    file: &'f str,
    text: &'a str,
    at: usize,
    values: usize,
    /// Of the objects that are open, each with where its name stands.
    members: Vec<(Cow<'a, str>, usize, Json<'a>)>,
}

impl<'a> Reader<'_, 'a> {
    fn fault(&self, message: String) -> Error {
        Error::input(message).at(Place::new(self.file, self.text, self.at..self.at + 1))
    }

    fn invalid(&self, cause: &str) -> Error {
        self.fault(format!("not valid JSON: {cause}"))
    }

    fn rest(&self) -> &'a [u8] {
        &self.text.as_bytes()[self.at..]
    }

    fn skip(&mut self, is_skipped: impl Fn(u8) -> bool) -> usize {
        let length = self.rest().iter().take_while(|byte| is_skipped(**byte)).count();
        self.at += length;
        length
    }

    fn peek(&mut self) -> Option<u8> {
        self.skip(|byte| matches!(byte, b' ' | b'\n' | b'\r' | b'\t'));
        self.rest().first().copied()
    }

    fn take(&mut self, word: &str) -> bool {
        let is_there = self.rest().starts_with(word.as_bytes());
        self.at += if is_there { word.len() } else { 0 };
        is_there
    }

    fn value(&mut self, depth: usize) -> Result<Json<'a>> {
        self.values += 1;
        match self.peek() {
            _ if self.values > limits::VALUES => {
                Err(self.fault(format!("the file holds more than {} values", limits::VALUES)))
            }
            Some(b'[' | b'{') if depth == limits::DEPTH => {
                Err(self.fault(format!("this is nested more than {} deep", limits::DEPTH)))
            }
            Some(b'"') => self.string().map(Json::String),
            Some(b'{') => self.object(depth + 1),
            Some(b'[') => {
                let mut items = Vec::new();
                self.sequence(b']', |reader| reader.value(depth + 1).map(|item| items.push(item)))?;
                Ok(Json::Array(items))
            }
            _ if self.take("true") => Ok(Json::Bool(true)),
            _ if self.take("false") => Ok(Json::Bool(false)),
            _ if self.take("null") => Ok(Json::Null),
            _ if ["NaN", "Infinity", "-Infinity"].iter().any(|it| self.rest().starts_with(it.as_bytes())) => {
                let error = self.invalid("NaN and infinities have no digest");
                Err(error.hint("write null, or the value as text"))
            }
            Some(b'-' | b'0'..=b'9') => self.number().map(Json::Number),
            Some(_) => Err(self.invalid("expected a value")),
            None => Err(self.invalid("the file ends where a value should be")),
        }
    }

    fn sequence(&mut self, close: u8, mut element: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        self.at += 1;
        if self.peek() != Some(close) {
            element(self)?;
            while self.peek() == Some(b',') {
                self.at += 1;
                element(self)?;
            }
            if self.peek() != Some(close) {
                return Err(self.invalid(&format!("expected `,` or `{}`", char::from(close))));
            }
        }
        self.at += 1;
        Ok(())
    }

    fn object(&mut self, depth: usize) -> Result<Json<'a>> {
        let first = self.members.len();
        self.sequence(b'}', |reader| {
            if reader.peek() != Some(b'"') {
                return Err(reader.invalid("expected a name in double quotes"));
            }
            let (at, name) = (reader.at, reader.string()?);
            if reader.peek() != Some(b':') {
                return Err(reader.invalid("expected `:`"));
            }
            reader.at += 1;
            reader.value(depth).map(|value| reader.members.push((name, at, value)))
        })?;
        self.members[first..].sort_by(|left, right| left.0.cmp(&right.0));
        if let Some([_, (name, at, _)]) = self.members[first..].windows(2).find(|pair| pair[0].0 == pair[1].0)
        {
            let message = format!("the member {} appears twice", Json::from(&**name).preview());
            self.at = *at;
            return Err(self.fault(message).hint("keep one: readers differ on which of them counts"));
        }
        Ok(Json::Object(self.members.drain(first..).map(|(name, _, value)| (name, value)).collect()))
    }

    fn string(&mut self) -> Result<Cow<'a, str>> {
        let (start, mut has_escape) = (self.at, false);
        self.at += 1;
        loop {
            self.skip(|byte| byte >= b' ' && byte != b'"' && byte != b'\\');
            match self.rest() {
                [b'"', ..] => break,
                [b'\\', _, ..] => (self.at, has_escape) = (self.at + 2, true),
                [] | [b'\\'] => return Err(self.invalid("the file ends inside a string")),
                _ => {
                    return Err(self.invalid("a line end or a control character in a string needs an escape"));
                }
            }
        }
        self.at += 1;
        if !has_escape {
            return Ok(self.text[start + 1..self.at - 1].into());
        }
        serde_json::from_str::<String>(&self.text[start..self.at]).map(Cow::from).map_err(|error| {
            self.at = start + error.column().saturating_sub(1);
            self.invalid("this escape is unknown, or half of a surrogate pair")
        })
    }

    fn number(&mut self) -> Result<Cow<'a, str>> {
        let start = self.at;
        let digits = |reader: &mut Self| match reader.skip(|byte| byte.is_ascii_digit()) {
            0 => Err(reader.invalid("expected a digit")),
            _ => Ok(()),
        };
        self.take("-");
        if !self.take("0") {
            digits(self)?;
        }
        let whole_end = self.at;
        if self.take(".") {
            digits(self)?;
        }
        if self.take("e") || self.take("E") {
            let _ = self.take("+") || self.take("-");
            digits(self)?;
        }
        let written = &self.text[start..self.at];
        if self.at == whole_end {
            return Ok(if written == "-0" { "0" } else { written }.into());
        }
        let Some(float) = written.parse().ok().filter(|float: &f64| float.is_finite()) else {
            self.at = start;
            return Err(self.fault("this number is too large for a float".into()).hint("write it as text"));
        };
        Ok(float_text(float).into())
    }
}
