//! Rust: expressions and their uses.

mod items;
mod macros;
mod marks;
mod matches;
mod terms;

use crate::extract::walker::{Local, Walker, awaiting, child, children, children_of, field, first};
use crate::model::{Call, Form, Reference, Step};
use crate::tree::Node;

pub fn visit(walker: &mut Walker, node: Node) {
    match node.kind() {
        "attribute_item" | "inner_attribute_item" | "extern_crate_declaration" | "lifetime" | "label" => {}
        "visibility_modifier" => {}
        "macro_definition" => macros::define(walker, node),
        "macro_invocation" => macros::invocation(walker, node),
        "parameter" if field(node, "pattern").is_some_and(|name| name.kind() == "identifier") => {
            walker.visit_field(node, "type")
        }
        "type_binding" => walker.visit_fields(node, &["type_arguments", "type"]),
        "call_expression" => call(walker, node),
        "struct_expression" => literal(walker, node),
        "identifier" | "type_identifier" if is_own_parameter(walker, node) => {}
        "identifier" | "type_identifier" => walker.mention_name(node),
        "scoped_identifier" | "scoped_type_identifier" | "field_expression" => {
            walker.record(node, reference(walker, node), Form::Mention);
            walker.visit_field(node, "value");
            visit_within_path(walker, node);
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
            for own in children(node).into_iter().filter(|item| item.kind() == "macro_definition") {
                walker.bind(format!("{}!", walker.field_text(own, "name")), Local::UNKNOWN);
            }
            walker.visit_children(node);
        }),
        "for_expression" => walker.scoped(|walker| {
            walker.visit_field(node, "value");
            field(node, "pattern").into_iter().for_each(|pattern| bind(walker, pattern));
            walker.visit_fields(node, &["pattern", "body"]);
        }),
        "if_expression" => {
            walker.scoped(|walker| walker.visit_fields(node, &["condition", "consequence"]));
            walker.visit_field(node, "alternative");
        }
        "closure_expression" | "match_arm" | "while_expression" => walker.scoped(|walker| {
            if let Some(pattern) = field(node, "pattern").or(field(node, "parameters")) {
                bind(walker, pattern);
            }
            walker.visit_children(node);
        }),
        kind if kind.ends_with("_item") || matches!(kind, "use_declaration" | "associated_type") => {
            items::declare(walker, node)
        }
        _ => walker.visit_children(node),
    }
}

/// Whether the name is `Self`, `_`, or a type parameter of an item around it.
fn is_own_parameter(walker: &Walker, name: Node) -> bool {
    let name = walker.text(name);
    name == "Self" || name == "_" || walker.generics.iter().any(|names| names.contains(&name))
}

/// Visits the types inside a path, as in `Vec::<A>::new` and `<A as B>::c`.
fn visit_within_path(walker: &mut Walker, path: Node) {
    match field(path, "path") {
        Some(inner) if inner.kind() == "bracketed_type" => walker.visit(inner),
        Some(inner) => {
            walker.visit_field(inner, "type_arguments");
            visit_within_path(walker, inner);
        }
        None => {}
    }
}

/// The start of a path.
fn module(walker: &Walker, name: &str) -> Reference {
    let imported = walker.local(&format!("{name}::"));
    imported.map_or_else(|| walker.here().member(name), |imported| imported.reference.clone())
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
        "identifier" | "type_identifier" if is_own_parameter(walker, node) => Reference::UNKNOWN,
        "identifier" | "type_identifier" | "crate" | "super" | "self" => walker.name(&walker.text(node)),
        "scoped_identifier" | "scoped_type_identifier" => {
            let base = match field(node, "path") {
                // A variable never hides a module, and `self::` is the module.
                Some(path)
                    if path.child_count() == 0 && walker.text(path).starts_with(char::is_lowercase) =>
                {
                    module(walker, &walker.text(path))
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
    walker.visit_field(function, "type_arguments");
    let function =
        field(function, "function").filter(|_| function.kind() == "generic_function").unwrap_or(function);
    visit_within_path(walker, function);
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
    field(node, "name").into_iter().for_each(|name| walker.visit_field(name, "type_arguments"));
    walker.visit_field(node, "body");
}
