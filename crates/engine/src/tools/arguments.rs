//! Slips in the `arguments` of a `keep` or a `depends_on`.

use std::collections::BTreeSet;

use sameworld_core::pattern::Likeness;

/// What is wrong with `text` as the value of a read's argument `name`. `known` are the write's arguments, and
/// `is_all` says that it has no others.
pub(super) fn slip_in_value(name: &str, text: &str, known: &BTreeSet<&str>, is_all: bool) -> Option<String> {
    let is_in_name = |c: char| c.is_alphanumeric() || c == '_';
    let bare = text.strip_suffix(")s").unwrap_or(text).trim_matches(|c| !is_in_name(c));
    let is_in_other_syntax = |argument: &&&str| {
        let placeholder = format!("{{{argument}}}");
        if text.contains(&placeholder) {
            return text.contains(&format!("${placeholder}")) || text.contains(&format!("{{{placeholder}}}"));
        }
        bare == **argument && text.contains(['{', '}', '$', '%', '<'])
    };
    if let Some(argument) = known.iter().find(is_in_other_syntax).copied().or((text == name).then_some(name))
    {
        return Some(format!("has \"{text}\" where \"{{{argument}}}\" would stand for the argument"));
    }
    let mut placeholders = text.split('{').skip(1).filter_map(|part| Some(part.split_once('}')?.0));
    // Inside a longer text, braces may belong to a query.
    let is_slip = |placeholder: &&str| {
        let is_whole = text.len() == placeholder.len() + 2 && !placeholder.is_empty();
        !known.contains(placeholder)
            && placeholder.chars().all(|c| is_in_name(c) || c == '-')
            && ((is_all && is_whole) || known.iter().any(|it| Likeness::Typo.holds(it, placeholder)))
    };
    placeholders
        .find(is_slip)
        .map(|placeholder| format!("has {{{placeholder}}}, which is no argument of the write"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_placeholder_must_name_an_argument_in_braces() {
        let is_slip = |text| slip_in_value("sku", text, &BTreeSet::from(["item", "item_id"]), true).is_some();
        for text in
            ["{itme}", "{ware}", "a/{itme}", "{item", "${item}", "{{item}}", "$item", "%(item)s", "sku"]
        {
            assert!(is_slip(text), "{text}");
        }
        for text in
            ["{item}", "{item_id}", "#{item}", "a/{item}/b", "item", "{}", "{tea{price}}", r#"{"a":1}"#]
        {
            assert!(!is_slip(text), "{text}");
        }
    }
}
