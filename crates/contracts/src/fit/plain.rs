//! Whether a number, a text or a boolean is of a written type.

use crate::model::{Argument, Language, Plain};

/// No language here converts one of these into another.
#[derive(Clone, Copy, PartialEq)]
enum Category {
    Number,
    Text,
    Truth,
}

/// A type without Rust's `&`, `&mut` and lifetime.
fn referent(text: &str) -> &str {
    text.strip_prefix('&').map_or(text, |rest| rest.rsplit(' ').next().unwrap_or(rest))
}

fn category(text: &str) -> Option<Category> {
    let bare = referent(text);
    let sized = |prefix: &str| {
        bare.strip_prefix(prefix).is_some_and(|bits| ["8", "16", "32", "64", "128", "size"].contains(&bits))
    };
    match bare {
        "str" | "string" | "String" => Some(Category::Text),
        "bool" | "boolean" => Some(Category::Truth),
        "int" | "uint" | "float" | "number" => Some(Category::Number),
        _ => ["i", "u", "f", "int", "uint", "float"].into_iter().any(sized).then_some(Category::Number),
    }
}

/// `None` where the text does not settle it.
pub fn suits(argument: &Argument, wanted: Option<&str>, language: Language) -> Option<bool> {
    let (given, wanted) = argument.plain.as_ref().zip(wanted)?;
    let passed = match given {
        Plain::Integer | Plain::Fraction => Category::Number,
        Plain::Text => Category::Text,
        Plain::Truth => Category::Truth,
        Plain::Typed(own) => category(own)?,
    };
    let is_container =
        language == Language::Rust && ["Option<", "Vec<"].iter().any(|name| wanted.starts_with(name));
    match (passed, category(wanted), language) {
        _ if is_container => Some(false),
        (_, None, _) => None,
        (Category::Truth, Some(Category::Number), Language::Python) => Some(true),
        (passed, Some(taken), _) if passed != taken => Some(false),
        (.., Language::Rust) => suits_in_rust(given, wanted),
        (.., Language::Go) => match given {
            Plain::Typed(own) => Some(own == wanted),
            Plain::Fraction => wanted.starts_with('f').then_some(true),
            _ => Some(true),
        },
        _ => (*given != Plain::Fraction || wanted != "int").then_some(true),
    }
}

fn suits_in_rust(given: &Plain, wanted: &str) -> Option<bool> {
    let is_borrowed = wanted.starts_with('&');
    match given {
        Plain::Text => Some(is_borrowed && referent(wanted) == "str"),
        Plain::Integer => Some(wanted.starts_with(['i', 'u'])),
        Plain::Fraction => Some(wanted.starts_with('f')),
        Plain::Truth => Some(!is_borrowed),
        Plain::Typed(own) if own == wanted => Some(true),
        // One reference may be coerced to another.
        Plain::Typed(own) => (!is_borrowed || !own.starts_with('&')).then_some(false),
    }
}

/// The fault of passing `argument` for `place`, if its type certainly is not the one wanted.
pub fn fault(argument: &Argument, place: &str, wanted: Option<&str>, language: Language) -> Option<String> {
    let passed = match argument.plain.as_ref()? {
        Plain::Integer | Plain::Fraction => "a number",
        Plain::Text => "literal text",
        Plain::Truth => "a boolean",
        Plain::Typed(own) => own,
    };
    let wanted_text = wanted?;
    (!suits(argument, wanted, language)?)
        .then(|| format!("it passes {passed} for {place}, which takes {wanted_text}"))
}
