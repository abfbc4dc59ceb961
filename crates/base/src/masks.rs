//! Whether two values were the same before they were masked. Processes need not know the same secrets.

use crate::value::Value;

/// What stands on each side of a mask. No format needs it escaped.
pub const FENCE: &str = "***";
const MARK_DIGITS: usize = 8;
/// How many places to try for the end of a secret that only one side has masked, and how far. Past that, they differ.
const TRIES: usize = 256;
const FARTHEST: usize = 16 << 10;

/// The start of a secret's hash, by which two masks are compared.
pub fn mark_of(secret: &[u8]) -> String {
    blake3::hash(secret).to_hex()[..MARK_DIGITS].to_owned()
}

pub fn is_same(left: &Value, right: &Value) -> bool {
    match (left, right) {
        _ if left == right => true,
        (Value::String(left), Value::String(right)) => is_same_text(left, right),
        (Value::Array(left), Value::Array(right)) => {
            left.len() == right.len() && left.iter().zip(right).all(|(left, right)| is_same(left, right))
        }
        (Value::Object(left), Value::Object(right)) => {
            let has_twin = |(name, own): (&String, &Value)| match right.get(name) {
                Some(other) => is_same(own, other),
                None => right.iter().any(|(twin, other)| is_same_text(name, twin) && is_same(own, other)),
            };
            left.len() == right.len() && left.iter().all(has_twin)
        }
        _ => false,
    }
}

pub fn is_same_text(mut left: &str, mut right: &str) -> bool {
    if left == right || !(left.contains(FENCE) || right.contains(FENCE)) {
        return left == right;
    }
    loop {
        let rests = match (mask_at(left), mask_at(right)) {
            (Some((own, left)), Some((other, right))) => (own == other).then_some((left, right)),
            (Some((mark, left)), None) => past_secret(right, mark, left).map(|right| (left, right)),
            (None, Some((mark, right))) => past_secret(left, mark, right).map(|left| (left, right)),
            (None, None) => match left.chars().next() {
                Some(next) => left.strip_prefix(next).zip(right.strip_prefix(next)),
                None => return right.is_empty(),
            },
        };
        let Some(rests) = rests else { return false };
        (left, right) = rests;
    }
}

/// The mark of the mask that `text` starts with, and what follows that mask.
fn mask_at(text: &str) -> Option<(&str, &str)> {
    let named = text.strip_prefix(FENCE)?.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '_');
    let (mark, rest) = named.strip_prefix(':')?.split_at_checked(MARK_DIGITS)?;
    Some((mark, rest.strip_prefix(FENCE)?))
}

/// What follows the secret that `text` starts with, if that has this `mark`. It starts as `sequel` does.
fn past_secret<'t>(text: &'t str, mark: &str, sequel: &str) -> Option<&'t str> {
    let ends = text.char_indices().map(|(end, _)| end).chain([text.len()]).take_while(|end| *end <= FARTHEST);
    let fits =
        |end: &usize| sequel.starts_with(FENCE) || text[*end..].chars().next() == sequel.chars().next();
    let end = ends.filter(fits).take(TRIES).find(|end| mark_of(&text.as_bytes()[..*end]) == mark)?;
    Some(&text[end..])
}
