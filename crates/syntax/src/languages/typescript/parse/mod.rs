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
        match first_error(source, dialect, &parsed) {
            Some(line) => Err(Unparsed::Line(line)),
            None => marks::tree(source, &parsed),
        }
    })
}

/// The line of the first error that counts.
fn first_error(source: &str, dialect: SourceType, parsed: &ParserReturn) -> Option<usize> {
    if parsed.diagnostics.is_empty() {
        return None;
    }
    let expected = super::expected_errors(source);
    let breaks = Vec::from_iter(source.trim_end().match_indices('\n').map(|(offset, _)| offset));
    let lines = parsed.diagnostics.errors().filter_map(|error| {
        let label = error.labels.iter().find(|label| label.primary()).or(error.labels.first());
        let line = 1 + label.map_or(0, |label| breaks.partition_point(|at| *at < label.offset() as usize));
        // `declared_in` finds these, with both places.
        let is_clash =
            error.message.starts_with("Duplicated export") || error.code.number.as_deref() == Some("2528");
        // A code stands for a rule of TypeScript's checker. A comment can switch that off, and
        // most projects leave their declaration files unchecked.
        let is_excused =
            error.code.is_some() && (expected.contains(&line) || dialect.is_typescript_definition());
        (parsed.panicked || !(is_clash || is_excused)).then_some(line)
    });
    lines.min()
}
