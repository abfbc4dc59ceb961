//! Canonical JSON, its digests, and the indented form that goes into files.

use std::fmt::{self, Write};

use sameworld_base::text::is_unprintable;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use sha2::{Digest as _, Sha256};

use super::Json;

const PREFIX: &str = "sha256:";
const TEXT_BYTES: usize = PREFIX.len() + 64;

/// Held as its text, which is how it is compared, sorted and hashed again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Digest([u8; TEXT_BYTES]);

impl Digest {
    pub fn finish(hasher: Sha256) -> Self {
        let mut text = [0; TEXT_BYTES];
        let (prefix, digits) = text.split_at_mut(PREFIX.len());
        prefix.copy_from_slice(PREFIX.as_bytes());
        for (pair, byte) in digits.as_chunks_mut().0.iter_mut().zip(hasher.finalize()) {
            *pair = [byte >> 4, byte & 15].map(|half| b"0123456789abcdef"[usize::from(half)]);
        }
        Self(text)
    }

    /// A hasher that has taken in the domain tag.
    pub fn hasher(tag: &str) -> Sha256 {
        Sha256::new().chain_update(tag).chain_update([0])
    }

    pub fn as_str(&self) -> &str {
        str::from_utf8(&self.0).unwrap_or_default()
    }

    pub fn is_well_formed(text: &str) -> bool {
        let is_digit = |byte: u8| matches!(byte, b'0'..=b'9' | b'a'..=b'f');
        text.len() == TEXT_BYTES && text.strip_prefix(PREFIX).is_some_and(|rest| rest.bytes().all(is_digit))
    }

    /// Stands where `seal` will put a digest.
    pub fn blank() -> String {
        format!("{PREFIX}{:064}", 0)
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl<'de> Deserialize<'de> for Digest {
    fn deserialize<D: Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
        let text = String::deserialize(source)?;
        let bytes = text.as_bytes().try_into().ok().filter(|_| Self::is_well_formed(&text));
        bytes.map(Self).ok_or_else(|| de::Error::custom("expected a digest"))
    }
}

impl Serialize for Digest {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.as_str().serialize(serializer)
    }
}

impl Json<'_> {
    pub fn digest(&self) -> Digest {
        Digest::finish(Sha256::new().chain_update(self.canonical()))
    }

    pub fn tagged_digest(&self, tag: &str) -> Digest {
        Digest::finish(Digest::hasher(tag).chain_update(self.canonical()))
    }

    pub fn canonical(&self) -> String {
        let mut out = String::with_capacity(64);
        self.write(&mut out, None);
        out
    }

    /// As a file: indented, with letters of all scripts as they are, and a final line end.
    pub fn pretty(&self) -> String {
        let mut out = String::new();
        self.write(&mut out, Some(0));
        out + "\n"
    }

    /// With no `indent` it is canonical.
    pub(crate) fn write(&self, out: &mut String, indent: Option<usize>) {
        let inner = indent.map(|indent| indent + 2);
        let break_line = |out: &mut String, indent: Option<usize>| {
            if let Some(indent) = indent {
                out.push('\n');
                out.extend(std::iter::repeat_n(' ', indent));
            }
        };
        let string = |out: &mut String, text: &str| write_string(out, text, indent.is_some());
        match self {
            Self::Null => out.push_str("null"),
            Self::Bool(truth) => out.push_str(if *truth { "true" } else { "false" }),
            Self::Number(number) => out.push_str(number),
            Self::String(text) => string(out, text),
            Self::Array(items) if items.is_empty() => out.push_str("[]"),
            Self::Object(members) if members.is_empty() => out.push_str("{}"),
            Self::Array(items) => {
                for (index, item) in items.iter().enumerate() {
                    out.push(if index == 0 { '[' } else { ',' });
                    break_line(out, inner);
                    item.write(out, inner);
                }
                break_line(out, indent);
                out.push(']');
            }
            Self::Object(members) => {
                for (index, (name, value)) in members.iter().enumerate() {
                    out.push(if index == 0 { '{' } else { ',' });
                    break_line(out, inner);
                    string(out, name);
                    out.push_str(if indent.is_some() { ": " } else { ":" });
                    value.write(out, inner);
                }
                break_line(out, indent);
                out.push('}');
            }
        }
    }
}

/// Without `keeps_letters` it is canonical.
pub fn write_string(out: &mut String, text: &str, keeps_letters: bool) {
    out.push('"');
    let plain = text.bytes().take_while(|byte| matches!(byte, b' '..=b'~') && !matches!(byte, b'"' | b'\\'));
    let (plain, rest) = text.split_at(plain.count());
    out.push_str(plain);
    for c in rest.chars() {
        match c {
            '"' | '\\' => out.extend(['\\', c]),
            '\n' => out.push_str("\\n"),
            '\r' => out.push_str("\\r"),
            '\t' => out.push_str("\\t"),
            '\u{8}' => out.push_str("\\b"),
            '\u{c}' => out.push_str("\\f"),
            ' '..='~' => out.push(c),
            // A file is also printed, so what could act on a terminal stays escaped.
            _ if keeps_letters && !is_unprintable(c) => out.push(c),
            _ => c.encode_utf16(&mut [0; 2]).iter().for_each(|unit| _ = write!(out, "\\u{unit:04x}")),
        }
    }
    out.push('"');
}

/// As Python prints a finite float.
pub(super) fn float_text(float: f64) -> String {
    // Between two shortest forms `serde_json` takes the even one, as Python does. `{:e}` rounds up.
    let shortest = serde_json::to_string(&float.abs()).unwrap_or_default();
    let (mantissa, power) = shortest.split_once('e').unwrap_or((&shortest, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let all = format!("{whole}{fraction}");
    let significant = all.trim_start_matches('0');
    // How many of the digits stand before the point.
    let point = significant.len() as i32 - fraction.len() as i32 + power.parse::<i32>().unwrap_or_default();
    let (digits, places) = (significant.trim_end_matches('0'), point.unsigned_abs() as usize);
    let size = match point {
        _ if digits.is_empty() => "0.0".to_owned(),
        -3..=0 => format!("0.{}{digits}", "0".repeat(places)),
        1..=16 if digits.len() <= places => format!("{digits:0<places$}.0"),
        1..=16 => format!("{}.{}", &digits[..places], &digits[places..]),
        _ => {
            let (first, rest) = digits.split_at(1);
            format!("{first}{}{rest}e{:+03}", if rest.is_empty() { "" } else { "." }, point - 1)
        }
    };
    if float.is_sign_negative() { format!("-{size}") } else { size }
}
