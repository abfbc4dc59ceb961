//! JSON as the format's digests see it: integers of any size, floats as doubles, members in order.
//!
//! `base::Value` will not do, because there `1` equals `1.0` and a number keeps its spelling.

mod parse;
mod write;

use std::borrow::Cow;

use sameworld_base::text::shorten;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};
use serde_json::value::RawValue;

pub use write::{Digest, write_string};

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Json<'a> {
    #[default]
    Null,
    Bool(bool),
    /// In its one canonical spelling.
    Number(Cow<'a, str>),
    String(Cow<'a, str>),
    Array(Vec<Json<'a>>),
    /// Sorted by name, with no name twice.
    Object(Vec<(Cow<'a, str>, Json<'a>)>),
}

impl<'a> Json<'a> {
    pub fn object(members: impl IntoIterator<Item = (&'a str, Self)>) -> Self {
        let mut members: Vec<_> = members.into_iter().map(|(name, value)| (Cow::from(name), value)).collect();
        sort_members(&mut members);
        Self::Object(members)
    }

    pub fn members(&self) -> &[(Cow<'a, str>, Self)] {
        if let Self::Object(members) = self { members } else { &[] }
    }

    pub fn items(&self) -> &[Self] {
        if let Self::Array(items) = self { items } else { &[] }
    }

    pub fn get(&self, name: &str) -> Option<&Self> {
        self.members().iter().find(|(own, _)| own == name).map(|(_, value)| value)
    }

    /// A member, or null.
    pub fn at(&self, name: &str) -> &Self {
        self.get(name).unwrap_or(&Json::Null)
    }

    pub fn text(&self) -> Option<&str> {
        if let Self::String(text) = self { Some(text) } else { None }
    }

    pub fn is_object(&self) -> bool {
        matches!(self, Self::Object(_))
    }

    /// Null, false, zero and all that is empty count as not given.
    pub fn is_given(&self) -> bool {
        match self {
            Self::Null => false,
            Self::Bool(truth) => *truth,
            Self::Number(number) => !matches!(&**number, "0" | "0.0" | "-0.0"),
            Self::String(text) => !text.is_empty(),
            Self::Array(items) => !items.is_empty(),
            Self::Object(members) => !members.is_empty(),
        }
    }

    /// Adds or replaces a member of an object.
    pub fn set(&mut self, name: &'a str, value: impl Into<Self>) {
        let Self::Object(members) = self else { return };
        match members.binary_search_by(|(own, _)| (**own).cmp(name)) {
            Ok(index) => members[index].1 = value.into(),
            Err(index) => members.insert(index, (name.into(), value.into())),
        }
    }

    /// Like [`Self::set`], on a copy.
    pub fn with(&self, name: &'a str, value: impl Into<Self>) -> Self {
        let mut copy = self.clone();
        copy.set(name, value);
        copy
    }

    pub fn into_owned(self) -> Json<'static> {
        let own = |text: Cow<str>| Cow::Owned(text.into_owned());
        match self {
            Self::Null => Json::Null,
            Self::Bool(truth) => Json::Bool(truth),
            Self::Number(number) => Json::Number(own(number)),
            Self::String(text) => Json::String(own(text)),
            Self::Array(items) => items.into_iter().map(Self::into_owned).collect(),
            Self::Object(members) => Json::Object(
                members.into_iter().map(|(name, value)| (own(name), value.into_owned())).collect(),
            ),
        }
    }

    /// Short enough for one line of a message.
    pub fn preview(&self) -> String {
        shorten(&serde_json::to_string(self).unwrap_or_default(), 80).into_owned()
    }
}

/// Not a closure in its generic caller, where it would be compiled again for each kind of iterator.
fn sort_members(members: &mut [(Cow<str>, Json)]) {
    members.sort_unstable_by(|left, right| left.0.cmp(&right.0));
}

impl<'a> From<&'a str> for Json<'a> {
    fn from(text: &'a str) -> Self {
        Self::String(text.into())
    }
}

impl From<String> for Json<'_> {
    fn from(text: String) -> Self {
        Self::String(text.into())
    }
}

impl From<Digest> for Json<'_> {
    fn from(digest: Digest) -> Self {
        digest.to_string().into()
    }
}

impl From<bool> for Json<'_> {
    fn from(truth: bool) -> Self {
        Self::Bool(truth)
    }
}

impl From<usize> for Json<'_> {
    fn from(number: usize) -> Self {
        Self::Number(number.to_string().into())
    }
}

impl<'a, T: Into<Json<'a>>> From<Option<T>> for Json<'a> {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}

impl<'a, T: Into<Json<'a>>> FromIterator<T> for Json<'a> {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        Self::Array(items.into_iter().map(Into::into).collect())
    }
}

impl Serialize for Json<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Null => serializer.serialize_unit(),
            Self::Bool(truth) => truth.serialize(serializer),
            Self::Number(number) => {
                serde_json::from_str::<&RawValue>(number).map_err(ser::Error::custom)?.serialize(serializer)
            }
            Self::String(text) => text.serialize(serializer),
            Self::Array(items) => items.serialize(serializer),
            Self::Object(members) => {
                serializer.collect_map(members.iter().map(|(name, value)| (name, value)))
            }
        }
    }
}

impl<'de> Deserialize<'de> for Json<'static> {
    fn deserialize<D: Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
        let text = Box::<RawValue>::deserialize(source)?;
        Json::parse("the answer", text.get()).map(Json::into_owned).map_err(de::Error::custom)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn canonical(text: &str) -> String {
        Json::parse("test", text).unwrap().canonical()
    }

    #[test]
    fn numbers_are_spelled_as_python_spells_them() {
        let written = "[1E0,-0,-0.0,1e15,1e16,0.0001,0.00001,1.5e300,1e-999,2.98023223876953125e-8,18446744073709551617]";
        let expected = "[1.0,0,-0.0,1000000000000000.0,1e+16,0.0001,1e-05,1.5e+300,0.0,2.9802322387695312e-08,18446744073709551617]";
        assert_eq!(canonical(written), expected);
    }

    #[test]
    fn names_sort_by_code_point_and_all_but_plain_ascii_is_escaped() {
        let written = r#"{"😀": "\/\u007f\b", "\uffff": "é"}"#;
        assert_eq!(canonical(written), r#"{"\uffff":"\u00e9","\ud83d\ude00":"/\u007f\b"}"#);
    }

    #[test]
    fn no_cut_or_damaged_text_is_read_otherwise_than_by_serde_json() {
        let text = r#" {"a": [1.5e-3, -20, true, null, {}], "é": "x\n\u00e9\"", "c": [[], false]} "#;
        for (at, _) in text.char_indices() {
            let (head, tail) = text.split_at(at);
            let inserted = "\\\",:0-.e}]é\n".chars().map(|c| format!("{head}{c}{tail}"));
            for damaged in inserted.chain([head.to_owned()]) {
                let ours =
                    Json::parse("test", &damaged).ok().map(|it| serde_json::from_str(&it.pretty()).unwrap());
                assert_eq!(ours, serde_json::from_str::<serde_json::Value>(&damaged).ok(), "{damaged}");
            }
        }
    }
}
