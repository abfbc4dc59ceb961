//! TypeScript and JavaScript: expressions and their uses.

mod declarations;
mod modules;
mod objects;
mod usage;

use super::{expected_errors, names};
use crate::extract::walker::{Local, Walker, awaiting, children, children_of, field, first};
use crate::model::{Argument, Call, Definition, Form, Reference, Step};
use crate::suite::outline::below;
use crate::tree::Node;

pub fn visit(walker: &mut Walker, node: Node) {
    match node.kind() {
        "program" => {
            walker.visit_children(node);
            for name in names::hoisted(node) {
                walker.module.definitions.entry(walker.text(name)).or_default();
            }
            modules::publish(walker, node);
            // These lines are not meant to fit.
            let expected = expected_errors(&walker.source);
            walker.module.uses.retain(|used| !expected.contains(&used.line));
        }
        "import_statement" => modules::import(walker, node),
        "export_statement" => modules::export(walker, node),
        "assignment_expression" if walker.is_top_level() && modules::export_commonjs(walker, node) => {}
        "assignment_expression" if walker.is_top_level() && objects::assign_member(walker, node) => {}
        "assignment_expression" => assignment(walker, node),
        "call_expression" if modules::assign_exports(walker, node) => {}
        "call_expression" | "new_expression" => call(walker, node),
        "identifier" | "type_identifier" | "shorthand_property_identifier" => {
            modules::watch_exports(walker, node);
            walker.mention_name(node);
        }
        "return_statement" => {
            walker.note_return(first(node));
            if let Some(value) = first(node) {
                let mut around = std::iter::successors(node.parent(), Node::parent);
                around
                    .find(|outer| field(*outer, "parameters").is_some() || declarations::is_function(*outer))
                    .into_iter()
                    .for_each(|own| returned(walker, own, value));
            }
            walker.visit_children(node);
        }
        "member_expression" => {
            modules::watch_exports(walker, node);
            walker.record(node, reference(walker, node), Form::Mention);
            walker.visit_field(node, "object");
        }
        "conditional_type" => walker.scoped(|walker| {
            let parts = field(node, "constraint").into_iter().flat_map(|pattern| pattern.descendants());
            let inferred = parts.filter(|part| part.kind() == "infer_type").filter_map(first);
            inferred.filter_map(|it| field(it, "name")).for_each(|name| walker.hide(name));
            walker.visit_children(node);
        }),
        "index_signature" => walker.scoped(|walker| {
            field(node, "name").or(field(node, "key")).into_iter().for_each(|name| walker.hide(name));
            walker.visit_children(node);
        }),
        "tuple_member" => walker.visit_field(node, "type"),
        "jsx_closing_element" => {}
        "throw_statement" => {
            let thrown = first(node).and_then(|thrown| field(thrown, "constructor"));
            walker.exits.raises.extend(thrown.map(|class| walker.spelling(class)));
            walker.visit_children(node);
        }
        "catch_clause" => walker.scoped(|walker| {
            field(node, "parameter").into_iter().for_each(|pattern| bind(walker, pattern));
            walker
                .visit_all(children(node).into_iter().filter(|part| part.field_name() != Some("parameter")));
        }),
        _ if let Some(statements) = names::statements(node) => walker.scoped(|walker| {
            // A name can be used above its declaration.
            statements.into_iter().flat_map(names::declared).for_each(|name| walker.hide(name));
            walker.visit_children(node);
        }),
        _ if declarations::declare(walker, node, None) => {}
        _ => walker.visit_children(node),
    }
}

/// Declares the names in a pattern, and visits what its keys and defaults use.
fn bind(walker: &mut Walker, pattern: Node) {
    for name in names::bound(pattern) {
        walker.declare(walker.text(name), Local::UNKNOWN, Definition::default());
    }
    let is_used = |part: Node| part.field_name() == Some("right") || part.field_name() == Some("key");
    walker.visit_all(below(pattern, is_used).into_iter().filter(|part| *part != pattern && is_used(*part)));
}

/// Visits the decorators of a declaration, and its name if that is computed.
fn visit_marks(walker: &mut Walker, node: Node) {
    let is_mark = |part: &Node| matches!(part.kind(), "decorator" | "computed_property_name");
    walker.visit_all(node.children().filter(is_mark));
}

fn reference(walker: &Walker, node: Node) -> Reference {
    let of = |inner: Option<Node>| inner.map_or(Reference::UNKNOWN, |inner| reference(walker, inner));
    match node.kind() {
        "identifier" | "type_identifier" | "shorthand_property_identifier" => walker.name(&walker.text(node)),
        "this" => walker.local("this").map_or(Reference::UNKNOWN, |this| this.reference.clone()),
        "super" => walker.own_instance().then(Step::Inherited("constructor".to_owned())),
        "member_expression" if field(node, "object").is_some_and(|object| object.kind() == "super") => {
            walker.own_instance().then(Step::Inherited(walker.field_text(node, "property")))
        }
        "member_expression" => of(field(node, "object")).member(&walker.field_text(node, "property")),
        "generic_type" => of(field(node, "name")),
        "call_expression" => {
            modules::required(walker, node).unwrap_or_else(|| of(field(node, "function")).then(Step::Call))
        }
        "new_expression" => of(field(node, "constructor")).then(Step::Instance),
        "await_expression" => of(first(node)).then(Step::Unwrap),
        "parenthesized_expression" | "non_null_expression" | "type_annotation" => of(first(node)),
        _ => Reference::UNKNOWN,
    }
}

/// A value of the annotated type.
fn instance(walker: &Walker, annotation: Node) -> Option<Reference> {
    let written = first(annotation).filter(|_| annotation.kind() == "type_annotation").unwrap_or(annotation);
    match walker.field_text(written, "name").as_str() {
        "Promise" => {
            Some(instance(walker, *children_of(written, "type_arguments").first()?)?.then(Step::Wrap))
        }
        _ => reference(walker, written).then(Step::Instance).known(),
    }
}

fn assignment(walker: &mut Walker, node: Node) {
    walker.visit_field(node, "right");
    let Some(left) = field(node, "left") else { return };
    match left.kind() {
        "identifier" if walker.local(&walker.text(left)).is_some() => {
            walker.assign(&walker.text(left), Local::UNKNOWN)
        }
        "member_expression" => {
            declarations::assigned_field(walker, left, field(node, "right"));
            walker.module.is_open |= modules::is_exports(walker, left)
                || first(left).is_some_and(|object| modules::is_exports(walker, object));
            walker.visit_field(left, "object");
        }
        _ => visit(walker, left),
    }
}

fn call(walker: &mut Walker, node: Node) {
    let Some(function) = field(node, "function").or(field(node, "constructor")) else { return };
    let list = field(node, "arguments");
    let callee = reference(walker, function);
    // Awaiting a plain value is harmless here, and so is dropping a promise.
    let is_awaited =
        awaiting(node).filter(|_| node.parent().is_some_and(|parent| parent.kind() == "binary_expression"));
    let is_spread = list.is_some_and(|list| list.kind() != "arguments");
    let mut call = Call { is_awaited, is_spread, ..Call::default() };
    for item in list.map(children).unwrap_or_default() {
        call.is_spread |= item.kind() == "spread_element";
        if !call.is_spread {
            build(walker, item, callee.clone().then(Step::Parameter(call.arguments.len())));
            call.arguments.push(walker.argument(item));
        }
    }
    match modules::required(walker, node) {
        Some(module) => walker.record(node, module, Form::Mention),
        None => walker.record(node, callee, Form::Call(call)),
    }
    walker.visit_callee(function, ["member_expression", "object"]);
    walker.visit_all(field(node, "type_arguments").into_iter().chain(list));
}

/// Records an object literal as a value of the type that `expected` leads to.
fn build(walker: &mut Walker, literal: Node, expected: Reference) {
    if literal.kind() != "object" {
        return;
    }
    let given = |entry: Node| {
        Some(walker.keyed(objects::key(walker, entry)?, field(entry, "value").unwrap_or(entry)))
    };
    let keys: Vec<Option<Argument>> = children(literal).into_iter().map(given).collect();
    let is_open = keys.contains(&None);
    walker.record(literal, expected, Form::Build { fields: keys.into_iter().flatten().collect(), is_open });
}

/// A literal that `function` returns builds the type that it declares.
fn returned(walker: &mut Walker, function: Node, mut value: Node) {
    while let Some(inner) = first(value).filter(|_| value.kind() == "parenthesized_expression") {
        value = inner;
    }
    if let Some(declared) = field(function, "return_type").and_then(|annotation| instance(walker, annotation))
    {
        let is_awaited = declared.steps.last() == Some(&Step::Wrap);
        build(walker, value, if is_awaited { declared.then(Step::Unwrap) } else { declared });
    }
}

fn unquoted(walker: &Walker, node: Node) -> String {
    walker.text(node).trim_matches(['"', '\'']).to_owned()
}
