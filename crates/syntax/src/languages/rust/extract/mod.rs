//! Rust: expressions and their uses.

mod items;
mod marks;
mod matches;

use crate::extract::walker::{Local, Walker, awaiting, child, children, children_of, field, first};
use crate::model::{Call, Form, Reference, Step};
use crate::tree::Node;

/// Macros whose arguments are ordinary expressions. Any other may give its tokens a meaning of its own.
const EXPRESSION_MACROS: [&str; 16] = [
    "assert",
    "assert_eq",
    "assert_ne",
    "debug_assert",
    "debug_assert_eq",
    "dbg",
    "eprint",
    "eprintln",
    "format",
    "matches",
    "panic",
    "print",
    "println",
    "vec",
    "write",
    "writeln",
];

pub fn visit(walker: &mut Walker, node: Node) {
    match node.kind() {
        "attribute_item" | "inner_attribute_item" | "macro_definition" | "lifetime" | "label" => {}
        "macro_invocation" => macro_arguments(walker, node),
        "call_expression" => call(walker, node),
        "struct_expression" => literal(walker, node),
        "identifier" | "type_identifier" => walker.mention_name(node),
        "scoped_identifier" | "scoped_type_identifier" | "field_expression" => {
            walker.record(node, reference(walker, node), Form::Mention);
            walker.visit_field(node, "value");
        }
        "match_expression" => {
            matches::record(walker, node);
            walker.visit_children(node);
        }
        "source_file" => {
            let is_for_tests = child(node, "inner_attribute_item")
                .is_some_and(|mark| walker.text(mark).contains("cfg(test)"));
            walker.privately(is_for_tests, |walker| walker.visit_children(node));
            items::hide_members_of_private_types(walker);
        }
        "let_declaration" | "let_condition" => variable(walker, node),
        "block" => walker.scoped(|walker| {
            // An item can be used above its declaration.
            let items = children(node).into_iter().filter(|item| item.kind().ends_with("_item"));
            items.filter_map(|item| field(item, "name")).for_each(|name| walker.hide(name));
            walker.visit_children(node);
        }),
        "closure_expression" | "match_arm" | "for_expression" | "if_expression" | "while_expression" => {
            walker.scoped(|walker| {
                if let Some(pattern) = field(node, "pattern").or(field(node, "parameters")) {
                    bind(walker, pattern);
                }
                walker.visit_children(node);
            })
        }
        kind if kind.ends_with("_item") || kind == "use_declaration" => items::declare(walker, node),
        _ => walker.visit_children(node),
    }
}

/// Binds a pattern's variables, but not the types and variants that it names.
fn bind(walker: &mut Walker, pattern: Node) {
    match pattern.kind() {
        "identifier" | "shorthand_field_identifier" => {
            if !walker.text(pattern).starts_with(char::is_uppercase) {
                walker.hide(pattern);
            }
        }
        "scoped_identifier" | "scoped_type_identifier" => {}
        _ => {
            let guard = field(pattern, "condition");
            children(pattern).into_iter().filter(|it| Some(*it) != guard).for_each(|it| bind(walker, it));
        }
    }
}

fn reference(walker: &Walker, node: Node) -> Reference {
    let of = |inner: Option<Node>| inner.map_or(Reference::UNKNOWN, |inner| reference(walker, inner));
    match node.kind() {
        "identifier" | "type_identifier" if walker.text(node) == "Self" => walker.own_type(),
        "identifier" | "type_identifier" | "crate" | "super" | "self" => walker.name(&walker.text(node)),
        "scoped_identifier" | "scoped_type_identifier" => {
            let base = match field(node, "path") {
                // A variable never hides a module, and `self::` is the module.
                Some(path)
                    if path.child_count() == 0 && walker.text(path).starts_with(char::is_lowercase) =>
                {
                    let module = walker.text(path);
                    let used = walker.local(&format!("{module}::"));
                    used.map_or_else(|| walker.here().member(&module), |used| used.reference.clone())
                }
                path => of(path),
            };
            base.member(&walker.field_text(node, "name"))
        }
        "field_expression" => of(field(node, "value")).then(Step::Field(walker.field_text(node, "field"))),
        "call_expression" => match field(node, "function") {
            Some(method) if matches!(walker.field_text(method, "field").as_str(), "unwrap" | "expect") => {
                of(field(method, "value")).then(Step::Unwrap)
            }
            function => {
                function.map_or(Reference::UNKNOWN, |function| callee(walker, function)).then(Step::Call)
            }
        },
        "struct_expression" => of(field(node, "name")).then(Step::Instance),
        "try_expression" => of(first(node)).then(Step::Unwrap),
        "reference_expression" => of(field(node, "value")),
        "reference_type" | "generic_type" | "generic_type_with_turbofish" => of(field(node, "type")),
        "dynamic_type" | "abstract_type" => of(field(node, "trait")),
        "await_expression" | "parenthesized_expression" => of(first(node)),
        _ => Reference::UNKNOWN,
    }
}

fn callee(walker: &Walker, function: Node) -> Reference {
    match (function.kind(), field(function, "value").or(field(function, "function"))) {
        ("generic_function", Some(inner)) => callee(walker, inner),
        ("field_expression", Some(value)) => {
            reference(walker, value).member(&walker.field_text(function, "field"))
        }
        _ => reference(walker, function),
    }
}

/// A value of the written type.
fn instance(walker: &Walker, written: Node) -> Option<Reference> {
    let outer =
        field(written, "type").filter(|_| written.kind() == "generic_type").map(|outer| walker.text(outer));
    let inner = || instance(walker, *children_of(written, "type_arguments").first()?);
    match outer.as_deref().and_then(|outer| outer.rsplit("::").next()) {
        Some("Result" | "Option") => Some(inner()?.then(Step::Wrap)),
        Some("Box" | "Rc" | "Arc") => inner(),
        _ => reference(walker, written).then(Step::Instance).known(),
    }
}

fn variable(walker: &mut Walker, node: Node) {
    walker.visit_fields(node, &["type", "value", "alternative"]);
    let Some(pattern) = field(node, "pattern") else { return };
    let local = match (field(node, "type"), field(node, "value")) {
        (Some(written), _) => Local::typed(instance(walker, written), Some(&walker.spelling(written))),
        (None, Some(value)) => Local { reference: reference(walker, value), plain: walker.plain(value) },
        (None, None) => Local::UNKNOWN,
    };
    bind(walker, pattern);
    match pattern.kind() {
        "identifier" => walker.bind(walker.text(pattern), local),
        _ => visit(walker, pattern),
    }
}

fn call(walker: &mut Walker, node: Node) {
    let Some(function) = field(node, "function") else { return };
    let items = children_of(node, "arguments");
    let call = Call {
        arguments: items.iter().map(|item| walker.argument(*item)).collect(),
        is_spread: items.iter().any(|item| item.kind() == "attribute_item"),
        is_awaited: awaiting(node),
        receivers: None,
    };
    walker.record(node, callee(walker, function), Form::Call(call));
    let function =
        field(function, "function").filter(|_| function.kind() == "generic_function").unwrap_or(function);
    walker.visit_callee(function, ["field_expression", "value"]);
    walker.visit_field(node, "arguments");
}

fn literal(walker: &mut Walker, node: Node) {
    let entries = children_of(node, "body");
    let is_open = entries.iter().any(|entry| entry.kind() == "base_field_initializer");
    let named = entries.iter().filter(|entry| entry.kind() != "base_field_initializer");
    let given = |entry: &Node| {
        let name = field(*entry, "field").or(child(*entry, "identifier"))?;
        Some(walker.keyed(walker.text(name), field(*entry, "value").unwrap_or(name)))
    };
    let fields = named.filter_map(given).collect();
    walker.record(node, reference(walker, node), Form::Build { fields, is_open });
    walker.visit_field(node, "body");
}

/// A macro's arguments are mere tokens to the grammar, so they are parsed again as a list.
fn macro_arguments(walker: &mut Walker, node: Node) {
    walker.module.is_open |= walker.is_top_level();
    let Some(tokens) = child(node, "token_tree") else { return };
    let is_nested = walker.first_line > 1;
    if is_nested || !EXPRESSION_MACROS.contains(&walker.field_text(node, "macro").as_str()) {
        return;
    }
    let text = walker.text(tokens);
    let source = format!("fn f() {{ [{}] }}", text.get(1..text.len() - 1).unwrap_or_default());
    let Ok(tree) = crate::extract::parse(walker.language, &source) else { return };
    let outer = std::mem::replace(&mut walker.source, source);
    walker.first_line += tokens.start_position().row;
    tree.with_stack(|| first(tree.root_node()).map(|function| walker.visit_field(function, "body")));
    (walker.source, walker.first_line) = (outer, 1);
}
