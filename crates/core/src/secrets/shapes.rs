//! Secrets that their shape gives away, in any text. No pattern is compiled, since every hook looks for them.

use super::recognize::{PREFIXES, can_be_secret, is_known_key};
use super::spelling::Match;

/// How far back a shape looks, and the longest token or password.
pub const CONTEXT_BYTES: usize = 512;
/// The longest private key, or key after a lead.
const BLOCK_BYTES: usize = 16 << 10;
const DASHES: &str = "-----";
/// What stands before a key that has no start of its own.
const LEADS: [&str; 5] =
    ["secret_access_key", "secretaccesskey", "session_token", "sessiontoken", "hooks.slack.com/services/"];
/// These start ordinary names and hashes too.
const WEAK_PREFIXES: [&str; 4] = ["npm_", "pypi-", "hf_", "xai-"];

/// By the first byte of one of the prefixes, a bit for each second byte.
static PREFIX_PAIRS: [u128; 256] = {
    let (mut pairs, mut index) = ([0; 256], 0);
    while index < PREFIXES.len() {
        let prefix = PREFIXES[index].as_bytes();
        pairs[prefix[0] as usize] |= 1 << prefix[1];
        index += 1;
    }
    pairs
};

fn is_before_key(byte: u8) -> bool {
    matches!(byte, b' ' | b'"' | b'\'' | b'\\' | b':' | b'=' | b'>')
}

/// False for nearly every place in a text, and never where [`shape_at`] finds something.
#[inline]
pub fn may_start_shape(before: &[u8], rest: &[u8]) -> bool {
    let seconds = PREFIX_PAIRS[usize::from(rest[0])];
    let may_be_token = seconds != 0 && rest.get(1).is_none_or(|second| seconds >> (second & 127) & 1 == 1);
    let may_follow_lead = || {
        let last = before.iter().rev().take(8).find(|byte| !is_before_key(**byte));
        matches!(last, Some(b'y' | b'Y' | b'n' | b'N' | b'/'))
    };
    let (first, previous) = (rest[0], before.last().copied().unwrap_or_default());
    may_be_token
        || first == b'-'
        || (previous == b':' && !before.ends_with(b"\":"))
        || (first > b'"' && !previous.is_ascii_alphanumeric() && may_follow_lead())
}

/// The name for a secret that starts at `rest`, and its length. With `is_open`, more bytes may follow.
pub fn shape_at(before: &[u8], rest: &[u8], is_open: bool) -> (&'static str, Match) {
    // An escape such as `\n`, `%3D` or a terminal's colour ends in a letter too.
    let is_after_escape =
        matches!(before, [.., b'\\', _] | [.., b'%', _, _] | [.., b'0'..=b'9' | b'[', b'm']);
    let is_in_word = before.last().is_some_and(u8::is_ascii_alphanumeric) && !is_after_escape;
    if rest[0] != b'-' && (is_in_word || rest[0] <= b' ' || rest[0] == b'"') {
        return ("", Match::No);
    }
    let before = &before[before.len().saturating_sub(CONTEXT_BYTES)..];
    let shapes: [(_, Shape); 4] =
        [("PRIVATE_KEY", private_key), ("PASSWORD", password), ("TOKEN", token), ("KEY", key_after_lead)];
    for (name, shape) in shapes {
        match shape(before, rest) {
            Some((seen, _)) if is_open && seen >= rest.len() => return (name, Match::Undecided),
            Some((_, Some(length))) => return (name, Match::Length(length)),
            _ => {}
        }
    }
    ("", Match::No)
}

/// Unless it rules a secret out at once: how many bytes it went over, and the secret's length if there is one.
type Shape = fn(before: &[u8], rest: &[u8]) -> Option<(usize, Option<usize>)>;

/// The start of `bytes` that is letters, digits and `signs`.
fn run<'b>(bytes: &'b [u8], signs: &[u8], most: usize) -> &'b str {
    let inside = bytes.iter().take(most).take_while(|it| it.is_ascii_alphanumeric() || signs.contains(it));
    str::from_utf8(&bytes[..inside.count()]).unwrap_or_default()
}

fn may_start(bytes: &[u8], start: &str) -> bool {
    bytes.iter().zip(start.as_bytes()).all(|(own, wanted)| own == wanted)
}

fn token(_: &[u8], rest: &[u8]) -> Option<(usize, Option<usize>)> {
    let prefix = PREFIXES.into_iter().find(|prefix| may_start(rest, prefix))?;
    let word = run(rest, b"_-", CONTEXT_BYTES);
    let is_random = |part: &str| part.len() >= 30 && part.contains(char::is_uppercase);
    let is_token = match prefix {
        "AKIA" | "ASIA" => {
            word.len() == 20 && !word.contains(|c: char| c.is_lowercase() || c == '_' || c == '-')
        }
        _ if word.split(['_', '-']).any(is_random) => true,
        _ if WEAK_PREFIXES.contains(&prefix) => false,
        _ => word.len() >= 32 && word.contains(char::is_numeric) && is_known_key(word),
    };
    Some((word.len(), is_token.then_some(word.len())))
}

fn key_after_lead(before: &[u8], rest: &[u8]) -> Option<(usize, Option<usize>)> {
    let end = before.iter().rev().take(8).position(|byte| !is_before_key(*byte))?;
    let name = &before[..before.len() - end];
    let ends_with =
        |lead: &&str| name[name.len().saturating_sub(lead.len())..].eq_ignore_ascii_case(lead.as_bytes());
    let key = LEADS.iter().any(ends_with).then(|| run(rest, b"+/", BLOCK_BYTES))?;
    Some((key.len(), (key.len() >= 40).then_some(key.len())))
}

/// In `scheme://user:PASSWORD@host`.
fn password(before: &[u8], rest: &[u8]) -> Option<(usize, Option<usize>)> {
    let login = before.strip_suffix(b":")?;
    let user = login.iter().rposition(|byte| !byte.is_ascii_alphanumeric() && !b"_-.%+@".contains(byte))?;
    let address =
        login[..=user].ends_with(b"://").then(|| run(rest, b"_-.%+@/:!#$&*=?^~(),;", CONTEXT_BYTES))?;
    // People leave `@` and `/` unescaped in passwords.
    let end = address.split('/').next()?.rfind('@').or_else(|| address.find('@'));
    let is_port = address.split(['/', '?', '#', ',', ';']).next()?.parse::<u16>().is_ok();
    let is_stand_in = address.starts_with("***") || address.starts_with("%(") || {
        let name = address.strip_prefix('$').map(|name| run(name.as_bytes(), b"_", CONTEXT_BYTES));
        name.is_some_and(|name| Some(name.len() + 1) == end && !name.contains(char::is_lowercase))
    };
    Some((address.len(), end.filter(|&end| !is_port && !is_stand_in && can_be_secret(&address[..end]))))
}

/// From its first line to its last, or to its last whole line if it was cut. It stays inside one JSON or XML text.
fn private_key(_: &[u8], rest: &[u8]) -> Option<(usize, Option<usize>)> {
    let title = may_start(rest, "-----BEGIN ")
        .then(|| run(rest.get(DASHES.len()..).unwrap_or_default(), b" ", 64))?;
    let mut at = 2 * DASHES.len() + title.len();
    if !title.contains("PRIVATE KEY") {
        return Some((at, None));
    }
    let (footer, mut end, mut has_body) =
        (format!("{DASHES}END{}{DASHES}", &title["BEGIN".len()..]), None, false);
    while at < rest.len().min(BLOCK_BYTES) {
        match &rest[at..] {
            last if last.starts_with(footer.as_bytes()) => {
                return Some((at, has_body.then_some(at + footer.len())));
            }
            [b'<' | b'{' | b'}', ..] | [b'"', b']' | b':', ..] | [b'-', b'B', b'E', b'G', b'I', b'N', ..] => {
                break;
            }
            more => {
                let line = run(more, b"+/=", BLOCK_BYTES);
                at += line.len().max(1);
                has_body |= line.len() >= 16;
                end = Some(at).filter(|_| line.len() >= 44 && line.contains(char::is_uppercase)).or(end);
            }
        }
    }
    Some((at, end))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_quick_test_misses_no_shape() {
        let key = "aB3".repeat(14);
        let starts = PREFIXES.iter().chain(&LEADS).chain(&["db://u", "db://", "-----BEGIN PRIVATE KEY-----"]);
        let mut found = 0;
        for start in starts {
            for (lead, between) in [("", ""), ("\\n", ":"), ("\"", "\":\""), ("x ", " => "), ("%3D", "\":")] {
                let text = format!("{lead}{start}{between}{key}@host");
                for (before, rest) in (0..text.len()).map(|at| text.as_bytes().split_at(at)) {
                    let is_shape = matches!(shape_at(before, rest, false).1, Match::Length(_));
                    assert!(!is_shape || may_start_shape(before, rest), "{text} at {}", before.len());
                    found += usize::from(is_shape);
                }
            }
        }
        assert!(found > PREFIXES.len());
    }
}
