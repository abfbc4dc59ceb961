//! Small pieces of wording and decoding that messages share.

use std::borrow::Cow;
use std::fmt::Display;

use encoding_rs::{Encoding, UTF_8};

use crate::error::{Error, Place, Result};
use crate::limits;

/// Decodes a file as editors save it: UTF-8 with or without a BOM, or UTF-16 with one.
pub fn decode(file: &str, bytes: &[u8]) -> Result<String> {
    decode_up_to(file, bytes, limits::DOCUMENT_BYTES)
}

pub fn decode_up_to(file: &str, bytes: &[u8], most_bytes: usize) -> Result<String> {
    decode_as(UTF_8, file, bytes, most_bytes)
}

/// A BOM overrides `encoding`. Every line end becomes `\n`.
pub fn decode_as(encoding: &'static Encoding, file: &str, bytes: &[u8], most_bytes: usize) -> Result<String> {
    if bytes.len() > most_bytes {
        return Err(Error::input(format!("{file} is larger than {} MiB", most_bytes >> 20)));
    }
    let (text, encoding, is_malformed) = encoding.decode(bytes);
    if is_malformed {
        let at = text.find(char::REPLACEMENT_CHARACTER).unwrap_or_default();
        let error = Error::input(format!("this is not valid {}", encoding.name()));
        return Err(error.hint("save the file as UTF-8").at(Place::new(file, &text, at..at + 1)));
    }
    Ok(with_plain_line_ends(text))
}

/// Like [`decode`], with U+FFFD in place of what is malformed.
pub fn decode_lossy(bytes: &[u8]) -> String {
    with_plain_line_ends(UTF_8.decode(bytes).0)
}

fn with_plain_line_ends(text: Cow<str>) -> String {
    if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n") } else { text.into_owned() }
}

/// The offset of a line, which is counted from 1.
pub fn line_start(text: &str, line: usize) -> usize {
    text.split_inclusive('\n').take(line.saturating_sub(1)).map(str::len).sum()
}

pub fn strip_bom(text: &str) -> &str {
    text.trim_start_matches('\u{feff}')
}

/// A hint for a name that is not among `known`: the nearest one, else all of them.
pub fn suggest<T: AsRef<str>>(wrong: &str, known: impl IntoIterator<Item = T>) -> String {
    suggest_among(wrong, &mut known.into_iter().map(|name| name.as_ref().to_owned()))
}

fn suggest_among(wrong: &str, known: &mut dyn Iterator<Item = String>) -> String {
    let known = Vec::from_iter(known);
    let wrong = shorten(wrong, limits::NAME_BYTES).to_lowercase();
    let nearest = known.iter().map(|name| (strsim::osa_distance(&wrong, &name.to_lowercase()), name)).min();
    match nearest {
        Some((distance, name)) if distance <= name.len().div_ceil(3) => format!("did you mean `{name}`?"),
        Some(_) => format!("expected one of: {}", list(&known, 50)),
        None => "none is declared".to_owned(),
    }
}

/// `a, b, c and 4 more`.
pub fn list<T: Display>(items: impl IntoIterator<Item = T>, most: usize) -> String {
    let mut items = items.into_iter();
    let shown = joined(&mut items.by_ref().take(most).map(|item| item.to_string()), ", ");
    and_more(shown, items.count())
}

fn and_more(shown: String, more: usize) -> String {
    if more == 0 { shown } else { format!("{shown} and {more} more") }
}

/// All of `items`, with `separator` between them.
pub fn join<T: Display>(items: impl IntoIterator<Item = T>, separator: &str) -> String {
    joined(&mut items.into_iter().map(|item| item.to_string()), separator)
}

fn joined(items: &mut dyn Iterator<Item = String>, separator: &str) -> String {
    Vec::from_iter(items).join(separator)
}

/// `1 file`, `2 files`.
pub fn count<N: Display + PartialEq + From<u8>>(number: N, noun: &str) -> String {
    let ending = if number == N::from(1) { "" } else { "s" };
    format!("{number} {noun}{ending}")
}

pub fn shorten(text: &str, most_chars: usize) -> Cow<'_, str> {
    if text.len() <= most_chars {
        return text.into();
    }
    match text.char_indices().nth(most_chars) {
        Some((end, _)) => format!("{}…", &text[..end]).into(),
        None => text.into(),
    }
}

/// One word of a command that a reader can paste into a shell.
pub fn shell_word(word: &str) -> Cow<'_, str> {
    // Only a NUL cannot be quoted, and no name may hold one.
    shlex::try_quote(word).unwrap_or(Cow::Borrowed("''"))
}

/// Like [`shell_word`], for the last argument of a command: a leading dash must not read as a flag.
pub fn shell_operand(word: &str) -> String {
    format!("{}{}", if word.starts_with('-') { "-- " } else { "" }, shell_word(word))
}

/// The BLAKE3 hash of `parts` joined together, in hexadecimal.
pub fn digest(parts: &[&str]) -> String {
    let mut hasher = blake3::Hasher::new();
    for part in parts {
        hasher.update(part.as_bytes());
    }
    hasher.finalize().to_hex().to_string()
}

/// An id that a person can type.
pub fn short_digest(parts: &[&str]) -> String {
    const DIGITS: usize = 12;
    digest(&[&parts.join("\0")])[..DIGITS].to_owned()
}

/// Names and messages come from agents, and must stay text in a Markdown page.
pub fn markdown(text: &str) -> String {
    let mut page = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            '\\' | '`' | '*' | '_' | '[' | ']' | '<' | '>' | '|' | '&' | '~' => page.extend(['\\', c]),
            _ if c.is_control() => page.extend(c.escape_default()),
            _ => page.push(c),
        }
    }
    page
}

/// Whether it is a control character, or a mark that reverses the direction of text.
pub fn is_unprintable(c: char) -> bool {
    c.is_control() || matches!(c, '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}')
}

/// Spells out control characters, and the marks that reverse the direction of text.
pub fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        if c != '\t' && is_unprintable(c) { shown.extend(c.escape_default()) } else { shown.push(c) }
    }
    shown
}
