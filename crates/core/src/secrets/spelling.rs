//! Finds a text however JSON, XML, a URL, a shell or a language's quoting has escaped it.

/// What an escape starts with.
pub const ESCAPES: [u8; 5] = *b"\\&%+'";
/// How a shell spells a quote inside quotes.
const QUOTED_QUOTES: [&[u8]; 2] = [br#"'"'"'"#, br"'\''"];
const LONGEST_ESCAPE: usize = 16;
/// The start of a text counts, if this much of it stands before an ellipsis.
const SHORTEST_START: usize = 12;
/// The same for a start that is no plain word.
const SHORTEST_ODD_START: usize = 4;
/// The same for its end after an ellipsis. Less will do, since an end has no well-known prefix.
const SHORTEST_END: usize = 8;
const ELLIPSES: [&[u8]; 2] = ["…".as_bytes(), b"..."];
const ELLIPSIS_BYTES: usize = 3;

#[derive(Debug, PartialEq)]
pub enum Match {
    No,
    /// What comes after the end of the bytes will decide.
    Undecided,
    Length(usize),
}

/// How much of the start of `bytes` spells `text`. With `is_open`, more bytes may follow.
pub fn spelled_at(text: &str, bytes: &[u8], is_open: bool) -> Match {
    // Most tries end here.
    let plain = bytes.iter().take(4).take_while(|byte| !ESCAPES.contains(byte) && **byte != b'\r');
    if plain.zip(text.bytes()).any(|(byte, wanted)| *byte != wanted) {
        return Match::No;
    }
    let is_odd = |pair: &[u8]| {
        pair[0].is_ascii_digit() || (pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase())
    };
    let first_odd = text.as_bytes().windows(2).take(SHORTEST_START).position(is_odd);
    let shortest = first_odd.map_or(SHORTEST_START, |at| (at + 2).clamp(SHORTEST_ODD_START, SHORTEST_START));
    let (mut ends, mut next, mut cut) = (vec![0], Vec::new(), Match::No);
    for (index, wanted) in text.char_indices() {
        let mut buffer = [0; 4];
        let own = wanted.encode_utf8(&mut buffer).as_bytes();
        let may_be_escaped = !wanted.is_ascii_alphanumeric();
        for &end in &ends {
            let rest = &bytes[end..];
            let is_unfinished = match may_be_escaped {
                true if rest.first().is_some_and(|byte| ESCAPES.contains(byte)) => {
                    rest.len() < LONGEST_ESCAPE && !rest.contains(&b'\n')
                }
                _ => rest.len() < own.len() && own.starts_with(rest),
            };
            let ellipses: &[&[u8]] = if index >= shortest { &ELLIPSES } else { &[] };
            if is_open && (is_unfinished || ellipses.iter().any(|it| it.starts_with(rest))) {
                return Match::Undecided;
            }
            if ellipses.iter().any(|it| rest.starts_with(it)) {
                cut = Match::Length(end);
            }
            // Each layer of quoting may add backslashes, and a terminal a carriage return.
            let is_added = |byte: &&u8| **byte == b'\\' || (**byte == b'\r' && wanted == '\n');
            let added =
                rest.iter().take(if may_be_escaped && index > 0 { 3 } else { 0 }).take_while(is_added);
            for start in end..=end + added.count() {
                let escaped = may_be_escaped.then(|| unescape(&bytes[start..])).flatten();
                next.extend(bytes[start..].starts_with(own).then_some(start + own.len()));
                next.extend(escaped.filter(|(meant, _)| *meant == wanted).map(|(_, length)| start + length));
            }
        }
        next.sort_unstable();
        next.dedup();
        if next.is_empty() {
            return cut;
        }
        std::mem::swap(&mut ends, &mut next);
        next.clear();
    }
    ends.last().map_or(Match::No, |end| Match::Length(*end))
}

/// Whether an ellipsis, or a longer row of dots, ends right before `at`.
#[inline]
pub fn follows_ellipsis(bytes: &[u8], at: usize) -> bool {
    // It is asked at every byte, so the last one decides first.
    at >= ELLIPSIS_BYTES
        && ELLIPSES.iter().any(|it| it[ELLIPSIS_BYTES - 1] == bytes[at - 1] && bytes[..at].ends_with(it))
        && bytes[at] != b'.'
}

/// Like [`spelled_at`], but the end of `text` counts too, as pytest leaves it in `start...end`.
pub fn end_spelled_at(text: &str, bytes: &[u8], is_open: bool) -> Match {
    let starts =
        text.char_indices().map(|(at, _)| at).take_while(|&at| at == 0 || text.len() - at >= SHORTEST_END);
    starts
        .map(|at| spelled_at(&text[at..], bytes, is_open))
        .find(|found| *found != Match::No)
        .unwrap_or(Match::No)
}

/// The character that an escape at the start of `bytes` stands for, and the escape's length.
pub fn unescape(bytes: &[u8]) -> Option<(char, usize)> {
    let number = |digits: &[u8], radix| u32::from_str_radix(str::from_utf8(digits).ok()?, radix).ok();
    let hex = |from: usize, to: usize| number(bytes.get(from..to)?, 16);
    // Each byte is `lead` and two digits.
    let in_utf8 = |lead: &[u8]| {
        let width = lead.len() + 2;
        let byte = |chunk: &[u8]| u8::try_from(number(chunk.strip_prefix(lead)?, 16)?).ok();
        let decoded = Vec::from_iter(bytes.chunks_exact(width).take(4).map_while(byte));
        let meant = decoded.utf8_chunks().next()?.valid().chars().next()?;
        Some((meant, width * meant.len_utf8()))
    };
    match bytes {
        [b'\\', b'n', ..] => Some(('\n', 2)),
        [b'\\', b'r', ..] => Some(('\r', 2)),
        [b'\\', b't', ..] => Some(('\t', 2)),
        [b'\\', b'x', ..] => in_utf8(b"\\x").or_else(|| Some((char::from_u32(hex(2, 4)?)?, 4))),
        [b'+', ..] => Some((' ', 1)),
        [b'\'', ..] => QUOTED_QUOTES.iter().find(|it| bytes.starts_with(it)).map(|it| ('\'', it.len())),
        [b'\\', b'u', ..] => {
            let units = [hex(2, 6), hex(8, 12)].into_iter().map_while(|unit| u16::try_from(unit?).ok());
            let meant = char::decode_utf16(units).next()?.ok()?;
            Some((meant, 6 * meant.len_utf16()))
        }
        [b'\\', byte, ..] if byte.is_ascii_punctuation() => Some((char::from(*byte), 2)),
        [b'%', ..] => in_utf8(b"%"),
        [b'&', rest @ ..] => {
            let name = &rest[..rest.iter().take(LONGEST_ESCAPE).position(|byte| *byte == b';')?];
            let meant = match name {
                b"amp" => '&',
                b"lt" => '<',
                b"gt" => '>',
                b"quot" => '"',
                b"apos" => '\'',
                [b'#', b'x' | b'X', digits @ ..] => char::from_u32(number(digits, 16)?)?,
                [b'#', digits @ ..] => char::from_u32(number(digits, 10)?)?,
                _ => return None,
            };
            Some((meant, name.len() + 2))
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_short_start_before_an_ellipsis_counts_unless_it_is_a_plain_word() {
        assert_eq!(spelled_at("zq8Xv41LmP0a", b"zq8Xv41Lm... at", false), Match::Length(9));
        assert_eq!(spelled_at("zq8Xv41LmP0a", b"zq8... at", false), Match::No);
        assert_eq!(spelled_at("loading8Xv41", b"loading... done", false), Match::No);
    }
}
