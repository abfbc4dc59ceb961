//! A tree from oxc's parser.

mod kinds;
mod marks;
mod stack;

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
    stacker::grow(stack::bytes_for(source)?, || {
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
