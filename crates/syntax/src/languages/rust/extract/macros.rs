//! Macros: their definitions, and the uses in their arguments.

use super::{marks, reference, terms};
use crate::extract::spelling::is_word;
use crate::extract::walker::{Walker, child, children, field, first};
use crate::model::{Definition, Form, Kind, Step, words};
use crate::tree::Node;
use sameworld_base::collections::Gather;

/// The macros, derives and attributes that need no import.
const STANDARD: &str = "assert assert_eq assert_ne cfg column compile_error concat dbg debug_assert debug_assert_eq \
    debug_assert_ne env eprint eprintln file format format_args include include_bytes include_str line matches \
    module_path option_env panic print println stringify thread_local todo unimplemented unreachable vec write \
    writeln Clone Copy Debug Default Eq Hash Ord PartialEq PartialOrd allow automatically_derived bench cfg_attr \
    clippy cold deny deprecated derive diagnostic doc expect export_name forbid global_allocator ignore inline \
    link link_name link_section macro_export macro_use must_use no_mangle non_exhaustive path proc_macro \
    proc_macro_attribute proc_macro_derive repr rustfmt should_panic target_feature test track_caller unsafe \
    used warn";
/// Their arguments are not evaluated where they stand.
const QUOTING: &str =
    "cfg stringify concat_idents paste quote quote_spanned parse_quote parse_quote_spanned Token";
/// The macros whose format string is their first, second and third argument.
const FORMATTING: [&str; 3] = [
    "format format_args print println eprint eprintln panic todo unimplemented unreachable anyhow bail eyre \
     trace debug info warn error",
    "write writeln assert debug_assert ensure",
    "assert_eq assert_ne debug_assert_eq debug_assert_ne",
];
/// Each macro in another's arguments is parsed once more.
const MOST_NESTED: usize = 4;

fn is_among(names: &str, name: &str) -> bool {
    names.split(' ').any(|own| own == name)
}

pub fn is_standard(name: &str) -> bool {
    is_among(STANDARD, name)
}

/// A macro goes by `name!`, since a function or a module may have its name.
pub fn define(walker: &mut Walker, node: Node) {
    let name = format!("{}!", walker.field_text(node, "name"));
    if walker.text(node).contains("impl") {
        note_names(walker, node);
    }
    let mut terms = terms::of(walker, node);
    let patterns = children(node).into_iter().filter_map(|rule| field(rule, "left"));
    // By custom, a rule that starts with `@` is only for the macro itself.
    terms.rules = patterns.map(|it| rule(&walker.spelling(it))).filter(|it| !it.starts_with('@')).gather();
    let is_public =
        marks::has_attribute(walker, node, &["macro_export"]) && !marks::is_for_tests(walker, node);
    if is_public || walker.is_top_level() {
        walker.define(name, Definition { kind: Kind::Macro, is_public, terms, ..Definition::default() });
    }
}

/// A pattern without its outer brackets and the names of its variables.
fn rule(spelled: &str) -> String {
    let inside = spelled.get(1..spelled.len().saturating_sub(1)).unwrap_or_default();
    let mut parts = inside.split('$');
    let start = parts.next().unwrap_or_default().to_owned();
    parts.fold(start, |rule, part| rule + "$" + part.trim_start_matches(is_word))
}

fn note_names(walker: &mut Walker, node: Node) {
    let text = walker.text(node);
    let types = words(&text).filter(|word| word.starts_with(char::is_uppercase));
    walker.module.handed_to_macros.extend(types.map(str::to_owned));
}

/// Records the use of the macro, derive or attribute that is written as `path`.
pub fn mention(walker: &mut Walker, node: Node, path: &str) {
    let (module, name) = path.rsplit_once("::").unwrap_or(("", path));
    let mut used = match module.split_once("::").unwrap_or((module, "")) {
        _ if is_standard(name) || path.starts_with("::") => return,
        _ if module.is_empty() && walker.local(&format!("{name}!")).is_some() => return,
        ("", _) => walker.local(&format!("{name}::")).map(|imported| imported.reference.clone()),
        (root, rest) => Some(super::module(walker, root).path(rest).member(name)),
    }
    .unwrap_or_else(|| walker.here().member(name));
    if let Some(Step::Member(last)) = used.steps.last_mut() {
        last.push('!');
    }
    walker.record(node, used, Form::Mention);
}

/// A macro's arguments are mere tokens to the grammar, so they are parsed again, as expressions.
pub fn invocation(walker: &mut Walker, node: Node) {
    let (Some(path), Some(tokens)) = (field(node, "macro"), child(node, "token_tree")) else { return };
    if walker.is_top_level() {
        walker.module.is_open = true;
        note_names(walker, tokens);
    }
    mention(walker, path, &walker.excerpt(path));
    let name = reference(walker, path).last_member().unwrap_or_default().to_owned();
    if walker.macro_depth == MOST_NESTED || is_among(QUOTING, &name) || walker.is_top_level() {
        return;
    }
    let arguments = arguments(tokens);
    captures(walker, &name, &arguments);
    let (Some(start), Some(last)) = (arguments.first(), arguments.last()) else { return };
    let (Some(&start), Some(&last)) = (start.first(), last.last()) else { return };
    let between = |walker: &Walker, from: usize, to: Node| {
        walker.source.get(from..to.end_byte()).unwrap_or_default().to_owned()
    };
    let all = between(walker, start.start_byte(), last);
    let code = match arguments.first().and_then(|value| value.last()?.next_sibling()) {
        Some(comma) if name.ends_with("matches") && comma.kind() == "," && arguments.len() > 1 => {
            let value = between(walker, start.start_byte(), comma);
            let pattern = between(walker, comma.end_byte(), last);
            format!("match ({value}) {{ {pattern} => (), _ => () }}")
        }
        _ => format!("[{all}]"),
    };
    if visit_code(walker, start, &code) {
        return;
    }
    // Some arguments may still be expressions, as in `info!(target: "a", "{}", b)` or `map! { a => b }`.
    for argument in arguments.iter().filter(|tokens| tokens.iter().any(|token| token.is_named())) {
        if let Some((&start, &last)) = argument.first().zip(argument.last()) {
            let code = between(walker, start.start_byte(), last);
            visit_code(walker, start, &format!("[{}]", code.trim_start_matches(['?', '%'])));
        }
    }
}

/// The tokens between the commas and arrows.
fn arguments(tokens: Node) -> Vec<Vec<Node>> {
    let all: Vec<Node> = tokens.children().filter(|token| !token.is_extra()).collect();
    let inside = all.get(1..all.len().saturating_sub(1)).unwrap_or_default();
    let parts = inside.split(|token| matches!(token.kind(), "," | "=>"));
    parts.filter(|part| !part.is_empty()).map(<[Node]>::to_vec).collect()
}

/// Visits an expression that is written at `start`, and returns false if it is none.
fn visit_code(walker: &mut Walker, start: Node, code: &str) -> bool {
    let source = format!("fn f() {{ {code} }}");
    let Ok(tree) = crate::extract::parse(walker.language, &source) else { return false };
    let line = walker.line_of(start);
    let outer = (std::mem::replace(&mut walker.source, source), walker.first_line);
    walker.first_line = line;
    walker.macro_depth += 1;
    let body = first(tree.root_node()).and_then(|function| field(function, "body"));
    tree.with_stack(|| match body.and_then(first).filter(|list| list.kind() == "array_expression") {
        // In `name = value`, the name is the macro's own.
        Some(list) => walker.visit_all(children(list).into_iter().map(|argument| {
            field(argument, "right")
                .filter(|_| argument.kind() == "assignment_expression")
                .unwrap_or(argument)
        })),
        None => walker.visit_all(body),
    });
    walker.macro_depth -= 1;
    (walker.source, walker.first_line) = outer;
    true
}

/// Records `{name}` and `{:name$}` in a format string, unless an argument has that name.
fn captures(walker: &mut Walker, name: &str, arguments: &[Vec<Node>]) {
    let place = FORMATTING.iter().position(|names| is_among(names, name));
    let Some(&[literal]) = place.and_then(|place| arguments.get(place)).map(Vec::as_slice) else { return };
    if !literal.kind().ends_with("string_literal") {
        return;
    }
    let named = arguments.iter().filter_map(|tokens| match tokens[..] {
        [name, sign, ..] if sign.kind() == "=" => Some(walker.text(name)),
        _ => None,
    });
    let named: Vec<String> = named.collect();
    let text = walker.text(literal).replace("{{", "").replace("\\u{", "");
    for (inside, _) in text.split('{').skip(1).filter_map(|rest| rest.split_once('}')) {
        let (value, form) = inside.split_once(':').unwrap_or((inside, ""));
        let counts = words(form).filter_map(|word| Some(word.split_once('$')?.0));
        for name in counts.chain([value]) {
            let is_name = name.chars().all(is_word) && name.starts_with(|c: char| !c.is_numeric());
            if is_name && walker.local(name).is_none() && !named.iter().any(|own| own == name) {
                walker.record(literal, walker.name(name), Form::Mention);
            }
        }
    }
}
