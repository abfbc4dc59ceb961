//! Types that are written as one string, in JSON, in files and in messages alike.

use std::fmt;

use serde::Deserializer;
use serde::de::{self, EnumAccess, VariantAccess, Visitor};

use crate::error::{Error, Result};
use crate::text::suggest;

/// Gives a field-less enum its spelling.
#[macro_export]
macro_rules! spelled_enum {
    ($(#[$meta:meta])* pub enum $name:ident { $($(#[$doc:meta])* $variant:ident = $word:literal,)+ }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum $name { $($(#[$doc])* $variant,)+ }

        impl $name {
            pub const ALL: &[Self] = &[$(Self::$variant),+];
            pub const WORDS: &[&str] = &[$($word),+];

            pub fn as_str(self) -> &'static str {
                Self::WORDS[self as usize]
            }
        }

        $crate::inline_schema!($name, |_| $crate::schema::one_of(Self::WORDS));

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.as_str())
            }
        }

        impl std::str::FromStr for $name {
            type Err = $crate::Error;

            fn from_str(word: &str) -> $crate::Result<Self> {
                $crate::spelling::parse(word, Self::WORDS).map(|index| Self::ALL[index])
            }
        }

        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
                serializer.serialize_str(self.as_str())
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(source: D) -> std::result::Result<Self, D::Error> {
                $crate::spelling::deserialize(source, Self::WORDS).map(|index| Self::ALL[index])
            }
        }
    };
}

/// The place among `words` of one that a person wrote.
pub fn parse(word: &str, words: &[&str]) -> Result<usize> {
    let index = words.iter().position(|known| known.eq_ignore_ascii_case(word.trim()));
    index.ok_or_else(|| Error::input(format!("unknown value `{word}`")).hint(suggest(word, words)))
}

/// The place among `words` of a stored one. All enums share this, where a derive would be compiled for each.
pub fn deserialize<'de, D: Deserializer<'de>>(
    source: D,
    words: &'static [&'static str],
) -> std::result::Result<usize, D::Error> {
    source.deserialize_enum("word", words, OneOf(words))
}

struct OneOf(&'static [&'static str]);

impl<'de> Visitor<'de> for OneOf {
    type Value = usize;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a word")
    }

    fn visit_enum<A: EnumAccess<'de>>(self, source: A) -> std::result::Result<usize, A::Error> {
        let (index, rest) = source.variant_seed(self)?;
        rest.unit_variant().map(|()| index)
    }

    fn visit_str<E: de::Error>(self, word: &str) -> std::result::Result<usize, E> {
        self.0.iter().position(|known| *known == word).ok_or_else(|| E::unknown_variant(word, self.0))
    }
}

impl<'de> de::DeserializeSeed<'de> for OneOf {
    type Value = usize;

    fn deserialize<D: Deserializer<'de>>(self, source: D) -> std::result::Result<usize, D::Error> {
        source.deserialize_identifier(self)
    }
}

/// Stores a type as the string that its `Display` writes and its `FromStr` reads.
macro_rules! serde_as_string {
    ($name:ty) => {
        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(source: D) -> std::result::Result<Self, D::Error> {
                <String as serde::Deserialize>::deserialize(source)?.parse().map_err(serde::de::Error::custom)
            }
        }
    };
}
pub(crate) use serde_as_string;
