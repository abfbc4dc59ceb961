//! Ruby's names that a second declaration would silently replace, or that may not be repeated.

use crate::tree::Node;

use crate::declared::{Declared, text};
use crate::extract::walker::{children, children_of, field};
use crate::suite::outline::is_among;

/// After one of these has named it, a method or a constant is defined again on purpose.
const RELEASERS: &str = "alias_method remove_method undef_method remove_const instance_method silence_redefinition_of_method send";

pub fn declared_in(source: &str, scope: Node) -> Vec<Declared> {
    let space = match scope.kind() {
        "program" | "body_statement" | "block_body" | "then" | "else" => return body(source, scope),
        "method_parameters" | "block_parameters" | "lambda_parameters" => {
            let names = children(scope).into_iter().map(|own| field(own, "name").unwrap_or(own));
            let names =
                names.filter(|name| name.kind() == "identifier" && !text(source, *name).starts_with('_'));
            return names.map(|name| Declared::at(source, name, "parameter")).collect();
        }
        "argument_list" => "keyword argument",
        "hash" => "key",
        _ => return Vec::new(),
    };
    let keys = children(scope).into_iter().filter_map(|pair| field(pair, "key"));
    keys.filter_map(|key| Some(Declared::named(&key_name(source, key)?, key, space))).collect()
}

/// `a:`, `"a":` and `:a =>` are one key, and `"a" =>` is another.
fn key_name(source: &str, key: Node) -> Option<String> {
    let is_symbol =
        key.kind().ends_with("symbol") || key.next_sibling().is_some_and(|sign| sign.kind() == ":");
    match key.kind() {
        _ if children(key).iter().any(|part| part.kind() == "interpolation") => None,
        _ if is_symbol => Some(bare(source, key).to_owned()),
        "string" => Some(format!("\"{}\"", bare(source, key))),
        "integer" | "constant" | "scope_resolution" | "true" | "false" | "nil" => {
            Some(text(source, key).to_owned())
        }
        _ => None,
    }
}

/// A symbol or a text without its signs.
fn bare<'s>(source: &'s str, node: Node) -> &'s str {
    let written = text(source, node);
    let name = written.strip_prefix(':').unwrap_or(written);
    ['"', '\''].iter().find_map(|quote| name.strip_prefix(*quote)?.strip_suffix(*quote)).unwrap_or(name)
}

fn body(source: &str, scope: Node) -> Vec<Declared> {
    let mut declared: Vec<Declared> = Vec::new();
    for statement in children(scope) {
        for name in released(source, statement) {
            declared.retain(|own| own.name.trim_start_matches("self.") != name);
        }
        declared.extend(declarations(source, statement));
    }
    declared
}

fn released<'s>(source: &'s str, statement: Node) -> Vec<&'s str> {
    let names = match statement.kind() {
        "alias" | "undef" => children(statement),
        "call" if field(statement, "method").is_some_and(|it| is_among(RELEASERS, text(source, it))) => {
            children_of(statement, "arguments")
        }
        "assignment" | "if_modifier" | "unless_modifier" | "singleton_class" | "body_statement" => {
            return children(statement).into_iter().flat_map(|part| released(source, part)).collect();
        }
        _ => Vec::new(),
    };
    names.into_iter().map(|name| bare(source, name)).collect()
}

fn declarations(source: &str, statement: Node) -> Vec<Declared> {
    let part = |name: &str| field(statement, name).map_or("", |it| text(source, it));
    let named = |name: &str, space| Declared::named(name, statement, space);
    let arguments = children_of(statement, "arguments");
    let is_literal = |it: &&Node| matches!(it.kind(), "simple_symbol" | "string");
    let mut names = arguments.iter().take_while(is_literal).map(|it| bare(source, *it));
    match (statement.kind(), part("method")) {
        ("method", _) => vec![named(part("name"), "method")],
        ("singleton_method", _) => vec![named(&format!("{}.{}", part("object"), part("name")), "method")],
        ("assignment", _) if field(statement, "left").is_some_and(|left| left.kind() == "constant") => {
            vec![Declared { value: Some(part("right").to_owned()), ..named(part("left"), "constant") }]
        }
        ("call", _) if !part("receiver").is_empty() => Vec::new(),
        // With `attr_accessor`, one of the pair is often replaced on purpose.
        ("call", "attr_reader") => {
            names.map(|name| Declared { value: Some(String::new()), ..named(name, "method") }).collect()
        }
        ("call", "let" | "let!") => Vec::from_iter(names.next().map(|name| named(name, "method"))),
        ("call", "test") if !part("block").is_empty() => {
            Vec::from_iter(names.next().map(|name| named(name, "test")))
        }
        // As in `private def name`.
        ("call", _) => {
            let methods = arguments.iter().filter(|it| it.kind().ends_with("method"));
            methods.flat_map(|it| declarations(source, *it)).collect()
        }
        _ => Vec::new(),
    }
}
