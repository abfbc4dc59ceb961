//! A tree from oxc's parser.

mod kinds;
mod marks;

use oxc_allocator::Allocator;
use oxc_parser::config::TokensParserConfig;
use oxc_parser::{ParseOptions, Parser, ParserReturn};
use oxc_span::SourceType;

use crate::tree::{Tree, Unparsed};

pub fn javascript(source: &str) -> Result<Tree, Unparsed> {
    match parse(source, SourceType::jsx()) {
        // Most of Flow's annotations are also TypeScript's.
        Err(Unparsed::Line(_)) if source.contains("@flow") => parse(source, SourceType::tsx()),
        result => result,
    }
}

pub fn parse(source: &str, dialect: SourceType) -> Result<Tree, Unparsed> {
    stacker::grow(stack_bytes(source)?, || {
        let allocator = Allocator::default();
        // CommonJS runs a file as the body of a function.
        let options =
            ParseOptions { allow_return_outside_function: dialect.is_javascript(), ..Default::default() };
        let parser = Parser::new(&allocator, source, dialect.with_unambiguous(true));
        let parsed = parser.with_options(options).with_config(TokensParserConfig).parse();
        match first_error(source, &parsed) {
            Some(line) => Err(Unparsed::Line(line)),
            None => marks::tree(source, &parsed),
        }
    })
}

/// The parser recurses with no limit, so it gets a stack on which each word and sign could open a level.
/// Only the part that it uses takes memory.
fn stack_bytes(source: &str) -> Result<usize, Unparsed> {
    const BRACKET_BYTES: usize = 4 << 10;
    const OTHER_BYTES: usize = 1 << 10;
    // Far above the limit of nesting, since brackets in texts and comments count here too.
    const MOST_OPEN: usize = 5000;
    let (mut bytes, mut open, mut is_in_word) = (256 << 10, 0_usize, false);
    for byte in source.bytes() {
        let is_word = byte.is_ascii_alphanumeric();
        bytes += match byte {
            b'(' | b'[' | b'{' | b'<' => BRACKET_BYTES,
            b')' | b']' | b'}' | b',' | b';' | b'"' | b'\'' | b'_' => 0,
            _ if byte.is_ascii_punctuation() || (byte.is_ascii_lowercase() && !is_in_word) => OTHER_BYTES,
            _ => 0,
        };
        match byte {
            b'(' | b'[' | b'{' if open == MOST_OPEN => return Err(Unparsed::Nesting),
            b'(' | b'[' | b'{' => open += 1,
            b')' | b']' | b'}' => open = open.saturating_sub(1),
            _ => {}
        }
        is_in_word = is_word;
    }
    Ok(bytes)
}

/// The line of the first error that counts.
fn first_error(source: &str, parsed: &ParserReturn) -> Option<usize> {
    let expected = super::expected_errors(source);
    let mut places = Vec::new();
    for error in parsed.diagnostics.errors() {
        // `declared_in` finds these, with both places.
        if error.message.starts_with("Duplicated export") || error.code.number.as_deref() == Some("2528") {
            continue;
        }
        let label = error.labels.iter().find(|label| label.primary()).or(error.labels.first());
        let offset = label.map_or(0, |label| label.offset() as usize).min(source.trim_end().len());
        places.push((offset, error.code.is_some()));
    }
    places.sort();
    // One with a code breaks a rule of TypeScript's checker, which a comment can switch off.
    let lines = places.into_iter().map(|(offset, has_code)| {
        (source.bytes().take(offset).filter(|byte| *byte == b'\n').count() + 1, has_code)
    });
    let mut counted =
        lines.filter(|(line, has_code)| parsed.panicked || !has_code || !expected.contains(line));
    counted.next().map(|(line, _)| line).or(parsed.panicked.then_some(1))
}
