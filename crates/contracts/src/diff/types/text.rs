//! The parts of a type's spelling.

use std::collections::BTreeMap;

pub fn is_word(c: char) -> bool {
    c.is_alphanumeric() || "_$#".contains(c)
}

/// Each character with its place, and whether it stands outside all brackets and quotes.
fn scan(text: &str) -> impl Iterator<Item = (usize, char, bool)> {
    let (mut depth, mut last, mut is_quoted) = (0, ' ', false);
    text.char_indices().map(move |(place, c)| {
        is_quoted ^= c == '"';
        let is_arrow = (c == '>' && matches!(last, '=' | '-')) || text[place..].starts_with("<-");
        last = c;
        if !is_quoted && !is_arrow {
            depth += i32::from("([{<".contains(c)) - i32::from(")]}>".contains(c));
        }
        (place, c, depth == 0 && !is_quoted)
    })
}

/// The parts of `text` between those of `signs` that stand in no brackets.
pub fn split_outside<'a>(text: &'a str, signs: &str) -> Vec<&'a str> {
    let ends = scan(text).filter(|(_, c, is_outside)| *is_outside && signs.contains(*c)).map(|(end, ..)| end);
    let mut start = 0;
    let parts = ends.chain([text.len()]).map(|end| text[std::mem::replace(&mut start, end + 1)..end].trim());
    parts.filter(|part| !part.is_empty()).collect()
}

/// What stands in the brackets with which `text` starts, and what follows them.
pub fn bracketed(text: &str, open: char) -> Option<(&str, &str)> {
    let (end, ..) = scan(text).find(|(.., is_outside)| *is_outside).filter(|_| text.starts_with(open))?;
    Some((text.get(1..end)?, text.get(end + 1..)?))
}

/// What stands in the brackets around all of `text`.
pub fn enclosed(text: &str, open: char) -> Option<&str> {
    bracketed(text, open).filter(|(_, rest)| rest.is_empty()).map(|(inside, _)| inside)
}

/// The name and the arguments of `A`, `A<B, C>`, `A[B, C]`, or of `B[]`, which is an `Array`.
pub fn applied(text: &str) -> Option<(&str, Vec<&str>)> {
    if let Some(element) = text.strip_suffix("[]").filter(|element| function(element).is_none()) {
        let fixed = element.strip_prefix("readonly").filter(|rest| rest.starts_with([' ', '(', '{', '[']));
        return Some(
            fixed.map_or(("Array", vec![element]), |element| ("ReadonlyArray", vec![element.trim()])),
        );
    }
    let (name, rest) = text.split_at(text.find(|c| !is_word(c) && !".:".contains(c)).unwrap_or(text.len()));
    let inside = if rest.is_empty() { rest } else { enclosed(rest, '<').or(enclosed(rest, '['))? };
    Some((name, split_outside(inside, ",")))
}

/// The parameters and the result of `(a: A) => B`.
pub fn function(text: &str) -> Option<(Vec<&str>, &str)> {
    let (parameters, rest) = bracketed(text, '(')?;
    Some((split_outside(parameters, ","), rest.strip_prefix("=>")?))
}

/// The name in `name?: Type`, whether it is optional, and the type.
pub fn labelled(member: &str) -> Option<(&str, bool, &str)> {
    let name = *split_outside(member, ":").first()?;
    let held = member.strip_prefix(name)?.trim_start_matches(':');
    Some((name.trim_end_matches('?').trim_start_matches("readonly "), name.ends_with('?'), held))
}

/// The members of an inline object type, each with whether it is optional and its type.
pub fn members(text: &str) -> Option<BTreeMap<&str, (bool, &str)>> {
    let mut members = BTreeMap::new();
    for member in split_outside(enclosed(text, '{')?, ",") {
        let (name, is_optional, held) = labelled(member)?;
        members.insert(name, (is_optional, held));
    }
    Some(members)
}

/// The members of a union, in any of its spellings.
pub fn alternatives(text: &str) -> Vec<&str> {
    let (mut found, mut pending) = (Vec::new(), vec![text]);
    while let Some(next) = pending.pop() {
        let parts = if function(next).is_some() { vec![next] } else { split_outside(next, "|") };
        match (applied(next), enclosed(next, '(')) {
            _ if parts.len() > 1 => pending.extend(parts),
            (_, Some(inside)) => pending.push(inside.trim()),
            (Some(("Optional", inside)), _) if !inside.is_empty() && next.ends_with(']') => {
                pending.extend(inside.into_iter().chain(["None"]))
            }
            (Some(("Union" | "Literal", inside)), _) if next.ends_with(']') => pending.extend(inside),
            (Some(("Annotated" | "Final" | "ClassVar", inside)), _) if next.ends_with(']') => {
                pending.extend(inside.first())
            }
            (Some(("boolean", _)), _) => found.extend(["true", "false"]),
            _ => found.push(next),
        }
    }
    found
}

/// `text`, with each word for which `replace` gives another replaced. A lifetime is one word.
pub fn with_words(text: &str, replace: &dyn Fn(&str) -> Option<String>) -> String {
    let (mut replaced, mut rest) = (String::new(), text);
    while let Some(start) = rest.find(|c| is_word(c) || c == '\'') {
        let is_end = |(place, c): &(usize, char)| *place > 0 && !is_word(*c);
        let end = rest[start..].char_indices().find(is_end).map_or(rest.len(), |(length, _)| start + length);
        replaced += &rest[..start];
        replaced += replace(&rest[start..end]).as_deref().unwrap_or(&rest[start..end]);
        rest = &rest[end..];
    }
    replaced + rest
}

/// Without its lifetimes; with `keeps_static`, without all others.
pub fn without_lifetimes(text: &str, keeps_static: bool) -> String {
    let is_dropped = |word: &str| word.starts_with('\'') && !(keeps_static && word == "'static");
    let mut marked = with_words(text, &|word| is_dropped(word).then(|| "'".to_owned()));
    for left_over in ["', ", "' ", "+'", "<'>", "'"].iter().filter(|_| text.contains('\'')) {
        marked = marked.replace("'static", "\0").replace(left_over, "").replace('\0', "'static");
    }
    marked
}
