//! Whether one type serves for another, as far as their spelling shows.

use std::collections::{BTreeMap, BTreeSet};

use sameworld_base::collections::Gather;
use sameworld_syntax::language::{Feature, Language};
use sameworld_syntax::model::Callable;

/// Types are spelled by the files under judgement, and may nest without end.
const DEPTH: u32 = 16;

/// Whether a parameter of the type `new` takes whatever one of `old` did.
pub fn takes(old: Option<&str>, new: Option<&str>, language: &dyn Language) -> bool {
    serves(old, new, true, language)
}

/// Whether a result of the type `new` gives whatever one of `old` did.
pub fn gives(old: Option<&str>, new: Option<&str>, language: &dyn Language) -> bool {
    serves(old, new, false, language)
}

pub fn returns_as_before(old: &Callable, new: &Callable, language: &dyn Language) -> bool {
    let returned = |callable: &Callable| Some(callable.returns.join(", ")).filter(|text| !text.is_empty());
    matches!(returned(old).as_deref(), Some("None" | "void"))
        || gives(returned(old).as_deref(), returned(new).as_deref(), language)
}

/// A shared borrow asks less of a caller than any other receiver.
pub fn keeps_receiver(old: &Callable, new: &Callable) -> bool {
    old.receiver == new.receiver || (old.receiver.is_some() && new.receiver.as_deref() == Some("&self"))
}

/// Whether the constraint `new`, spelled `T: A|B`, allows whatever `old` did.
pub fn loosens(old: &str, new: &str) -> bool {
    let parts = old.split_once(": ").zip(new.split_once(": "));
    parts.is_some_and(|((was, narrow), (now, wide))| was == now && contains(wide, narrow, true, DEPTH))
}

fn serves(old: Option<&str>, new: Option<&str>, is_input: bool, language: &dyn Language) -> bool {
    match old.zip(new) {
        _ if language.has(Feature::ExactTypes) => old == new,
        Some((old, new)) if is_input => contains(new, old, is_input, DEPTH),
        Some((old, new)) => contains(old, new, is_input, DEPTH),
        None => true,
    }
}

/// Whether every value of `narrow` is one of `wide`. For an input, `wide` is the newer type.
fn contains(wide: &str, narrow: &str, is_input: bool, depth: u32) -> bool {
    if wide == narrow || ["Any", "any", "unknown", "object"].contains(&wide) {
        return true;
    }
    let offered = alternatives(wide);
    let holds =
        |other: &str, own: &str| other == own || (depth > 0 && contains_one(other, own, is_input, depth - 1));
    alternatives(narrow).iter().all(|own| offered.iter().any(|other| holds(other, own)))
}

fn contains_one(wide: &str, narrow: &str, is_input: bool, depth: u32) -> bool {
    for (start, end) in [("Promise<", ">"), ("Array<", ">"), ("", "[]"), ("(", ")")] {
        if let Some((wide, narrow)) = between(wide, start, end).zip(between(narrow, start, end)) {
            return contains(wide, narrow, is_input, depth);
        }
    }
    let Some((wanted, given)) = members(wide).zip(members(narrow)) else {
        return wide == "string" && narrow.starts_with('"') && narrow.ends_with('"');
    };
    // A member that is gone can no longer be written in a literal, nor read from a result.
    let (old, new) = if is_input { (&given, &wanted) } else { (&wanted, &given) };
    old.keys().all(|name| new.contains_key(name))
        && wanted.iter().all(|(name, (is_optional, wide))| match given.get(name) {
            Some((may_lack, narrow)) => {
                (*is_optional || !may_lack) && contains(wide, narrow, is_input, depth)
            }
            None => *is_optional,
        })
}

fn between<'a>(text: &'a str, start: &str, end: &str) -> Option<&'a str> {
    text.strip_prefix(start)?.strip_suffix(end).filter(|_| split_outside(text, "&=").len() == 1)
}

/// The members of an inline object type, each with whether it is optional and its type.
fn members(text: &str) -> Option<BTreeMap<&str, (bool, &str)>> {
    let mut members = BTreeMap::new();
    for member in split_outside(between(text, "{", "}")?, ",") {
        let name = *split_outside(member, ":").first()?;
        let held = member.strip_prefix(name)?.trim_start_matches(':');
        members.insert(name.trim_end_matches('?'), (name.ends_with('?'), held));
    }
    Some(members)
}

/// The members of a union, in any of its spellings.
fn alternatives(text: &str) -> BTreeSet<String> {
    let mut text = text.replace("typing.", "");
    for name in ["List[", "Dict[", "Set[", "Tuple["] {
        text = text.replace(name, &name.to_lowercase());
    }
    let inside =
        |name: &str| text.strip_prefix(name).and_then(|rest| rest.strip_suffix(']')).map(str::to_owned);
    let flat = inside("Optional[").map(|inner| inner + "|None").or(inside("Union[")).unwrap_or(text.clone());
    split_outside(&flat, "|,").into_iter().map(str::to_owned).gather()
}

/// The parts of `text` between those of `signs` that stand in no brackets.
fn split_outside<'a>(text: &'a str, signs: &str) -> Vec<&'a str> {
    let (mut depth, mut last, mut is_quoted) = (0, ' ', false);
    let parts = text.split(|c| {
        is_quoted ^= c == '"';
        let is_arrow = c == '>' && matches!(last, '=' | '-');
        last = c;
        if !is_quoted && !is_arrow {
            depth += i32::from("([{<".contains(c)) - i32::from(")]}>".contains(c));
        }
        depth == 0 && !is_quoted && signs.contains(c)
    });
    parts.map(str::trim).filter(|part| !part.is_empty()).collect()
}
