//! Keeps the values of secret-looking variables, and what has the shape of a key, out of what is stored.
//!
//! In output, a secret becomes `***NAME***`. In a value, which is compared, it becomes `***NAME:MARK***`, where the
//! mark is the start of its hash.

mod files;
mod recognize;
mod shapes;
mod spelling;
#[cfg(test)]
mod tests;
mod wording;

use std::cmp::Reverse;
use std::fmt;

pub use files::{is_file_of_secrets, variables_in, without_value};
pub use recognize::{SHORTEST, is_hard_to_guess};
pub use sameworld_base::masks::is_same;
use sameworld_base::masks::{FENCE, mark_of};
use shapes::{CONTEXT_BYTES, may_start_shape, shape_at};
use spelling::{ESCAPES, Match, end_spelled_at, follows_ellipsis, spelled_at};

use crate::limits;
use crate::text::digest;
use crate::value::Value;

#[derive(Clone, PartialEq)]
pub struct Secrets {
    /// Longest first, since one may hold another.
    all: Vec<Secret>,
    /// By byte: whether one of them can start with it.
    starts: [bool; 256],
    has_shapes: bool,
}

#[derive(Clone, PartialEq)]
struct Secret {
    text: String,
    name: String,
}

#[derive(Clone, Copy, PartialEq)]
enum Form {
    Output,
    Value,
}

impl Default for Secrets {
    fn default() -> Self {
        Self::of(Vec::new())
    }
}

impl fmt::Debug for Secrets {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.all.iter().map(|secret| &secret.name)).finish()
    }
}

impl Secrets {
    fn of(mut all: Vec<Secret>) -> Self {
        all.sort_by_cached_key(|secret| {
            (Reverse(secret.text.len()), secret.text.clone(), secret.name.clone())
        });
        all.dedup_by(|later, first| later.text == first.text);
        let mut starts = [false; 256];
        for first in all.iter().filter_map(|secret| secret.text.bytes().next()) {
            starts[usize::from(first)] = true;
            if !first.is_ascii_alphanumeric() {
                ESCAPES.into_iter().for_each(|byte| starts[usize::from(byte)] = true);
            }
        }
        Self { all, starts, has_shapes: false }
    }

    /// Those that need no variable to be known.
    pub fn by_shape() -> Self {
        Self { has_shapes: true, ..Self::default() }
    }

    /// These, and those among `variables`, which are names with their values.
    pub fn with(&self, variables: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<str>)>) -> Self {
        let mut all = self.all.clone();
        for (name, value) in variables {
            for text in recognize::secrets_in(name.as_ref(), value.as_ref()) {
                all.push(Secret {
                    text,
                    name: name.as_ref().replace(|c: char| !c.is_ascii_alphanumeric(), "_"),
                });
            }
        }
        Self { has_shapes: self.has_shapes, ..Self::of(all) }
    }

    /// The values of variables alone, which are far quicker to look for.
    pub fn without_shapes(&self) -> Self {
        Self { has_shapes: false, ..self.clone() }
    }

    pub fn is_empty(&self) -> bool {
        self.all.is_empty() && !self.has_shapes
    }

    /// Those that pass `test`, which gets each by itself.
    pub fn only(&self, test: impl Fn(&Self) -> bool) -> Self {
        let all = self.all.iter().filter(|&secret| test(&Self::of(vec![secret.clone()]))).cloned().collect();
        Self { has_shapes: self.has_shapes && test(&Self::by_shape()), ..Self::of(all) }
    }

    /// The name and the value of each that is known by its variable.
    pub fn variables(&self) -> impl Iterator<Item = (&str, &str)> {
        self.all.iter().map(|secret| (secret.name.as_str(), secret.text.as_str()))
    }

    /// The variable of the first one in `text`.
    pub fn found_in(&self, text: &str) -> Option<&str> {
        self.next_in(text.as_bytes(), 0, false).and_then(|(_, found)| Some(found?.0))
    }

    pub fn mask(&self, text: &str) -> String {
        self.mask_text(text, Form::Output)
    }

    pub fn mask_bytes(&self, bytes: &[u8]) -> Vec<u8> {
        self.replace(bytes, 0, Form::Output, false).0
    }

    /// For a text that will be compared: it differs if a secret in it does.
    pub fn mask_compared(&self, text: &str) -> String {
        self.mask_text(text, Form::Value)
    }

    /// Values that differ still do. One that its masks make too large to store is stood for by its digest.
    pub fn mask_value(&self, value: Value) -> Value {
        let masked = self.mask_within(&value);
        match (masked != value).then(|| masked.to_string()) {
            Some(json) if json.len() > limits::VALUE_BYTES => {
                Value::String(format!("blake3:{}", digest(&[&json])))
            }
            _ => masked,
        }
    }

    fn mask_within(&self, value: &Value) -> Value {
        let member = |(name, inner): (&String, &Value)| (self.mask_compared(name), self.mask_within(inner));
        match value {
            Value::String(text) => Value::String(self.mask_compared(text)),
            Value::Array(items) => Value::Array(items.iter().map(|item| self.mask_within(item)).collect()),
            Value::Object(members) => Value::Object(members.iter().map(member).collect()),
            // Only a very long one is a secret.
            Value::Number(number) if self.found_in(number.as_str()).is_some() => {
                Value::String(self.mask_compared(number.as_str()))
            }
            other => other.clone(),
        }
    }

    /// For output that comes in pieces.
    pub fn stream(&self) -> Stream<'_> {
        Stream { secrets: self, held: Vec::new(), given: 0 }
    }

    fn mask_text(&self, text: &str, form: Form) -> String {
        String::from_utf8_lossy(&self.replace(text.as_bytes(), 0, form, false).0).into_owned()
    }

    /// Begins at `from`, and also returns how far it got. With `is_open`, the rest may be the start of a secret.
    fn replace(&self, bytes: &[u8], from: usize, form: Form, is_open: bool) -> (Vec<u8>, usize) {
        let (mut masked, mut used) = (Vec::with_capacity(bytes.len()), from);
        while let Some((start, found)) = self.next_in(bytes, used, is_open) {
            masked.extend_from_slice(&bytes[used..start]);
            let Some((name, length)) = found else { return (masked, start) };
            used = start + length;
            let mark = (form == Form::Value).then(|| format!(":{}", mark_of(&bytes[start..used])));
            masked.extend(format!("{FENCE}{name}{}{FENCE}", mark.unwrap_or_default()).bytes());
        }
        masked.extend_from_slice(&bytes[used..]);
        (masked, bytes.len())
    }

    /// Where the next one starts, and unless later bytes must decide, its name and its length.
    fn next_in(&self, bytes: &[u8], from: usize, is_open: bool) -> Option<(usize, Option<(&str, usize)>)> {
        if self.is_empty() {
            return None;
        }
        for start in from..bytes.len() {
            let (before, rest) = bytes.split_at(start);
            let is_end = follows_ellipsis(bytes, start);
            let may_be_known = is_end || self.starts[usize::from(rest[0])];
            let may_be_shape = self.has_shapes && may_start_shape(before, rest);
            if !may_be_known && !may_be_shape {
                continue;
            }
            let find = if is_end { end_spelled_at } else { spelled_at };
            let known = if may_be_known { &self.all[..] } else { &[] };
            let mut tries = known.iter().map(|it| (it.name.as_str(), find(&it.text, rest, is_open)));
            let found = tries.find(|(_, found)| *found != Match::No);
            match found.or_else(|| may_be_shape.then(|| shape_at(before, rest, is_open))) {
                None | Some((_, Match::No)) => {}
                Some((_, Match::Undecided)) => return Some((start, None)),
                Some((name, Match::Length(length))) => return Some((start, Some((name, length)))),
            }
        }
        None
    }
}

pub struct Stream<'s> {
    secrets: &'s Secrets,
    /// It may be the start of a secret.
    held: Vec<u8>,
    /// So many bytes at the start of `held` were given out already. They may lead up to a secret.
    given: usize,
}

impl Stream<'_> {
    /// All that can be given out so far, masked.
    pub fn push(&mut self, piece: &[u8]) -> Vec<u8> {
        self.held.extend_from_slice(piece);
        let (masked, used) = self.secrets.replace(&self.held, self.given, Form::Output, true);
        self.given = used.min(CONTEXT_BYTES);
        self.held.drain(..used - self.given);
        masked
    }

    /// The rest.
    pub fn finish(self) -> Vec<u8> {
        self.secrets.replace(&self.held, self.given, Form::Output, false).0
    }
}
