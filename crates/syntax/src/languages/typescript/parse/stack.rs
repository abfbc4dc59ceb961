//! How much stack the parser may need, since it recurses with no limit.

use crate::tree::Unparsed;

/// With room to spare in a build without optimisation.
const BRACKET_BYTES: usize = 8 << 10;
const SIGN_BYTES: usize = 3 << 10;
const LEAST_BYTES: usize = 256 << 10;
/// Only the part that is used takes memory.
const MOST_BYTES: usize = 1 << 30;
/// Far above the limit of nesting, since the brackets may be in a text.
const MOST_OPEN: usize = 5000;

/// Enough for each sign and keyword to open a level that lasts until a bracket surely closes it.
pub fn bytes_for(source: &str) -> Result<usize, Unparsed> {
    let (mut bytes, mut most, mut previous) = (0, 0, b' ');
    // The bytes before each bracket that is open.
    let mut open = Vec::new();
    for byte in source.bytes() {
        // From here on a bracket may be part of a text, a comment or a pattern.
        if b"\"'`/<".contains(&byte) {
            open.clear();
        }
        match byte {
            b'(' | b'[' | b'{' => {
                open.push(bytes);
                bytes += BRACKET_BYTES;
            }
            b'<' => bytes += BRACKET_BYTES,
            b')' | b']' | b'}' => bytes = open.pop().map_or(bytes, |before| before + SIGN_BYTES),
            b',' | b';' | b'"' | b'\'' | b'_' => {}
            _ if byte.is_ascii_punctuation() => bytes += SIGN_BYTES,
            _ if previous.is_ascii_lowercase() && !byte.is_ascii_alphanumeric() => bytes += SIGN_BYTES,
            _ => {}
        }
        (most, previous) = (most.max(bytes), byte);
        if open.len() > MOST_OPEN || most > MOST_BYTES {
            return Err(Unparsed::Nesting);
        }
    }
    Ok(LEAST_BYTES + most)
}
