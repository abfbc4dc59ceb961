//! Functions, classes, interfaces and variables.

use std::collections::BTreeSet;

use sameworld_base::collections::Gather;

use super::{bind, build, instance, names, objects, reference, returned, unquoted, usage, visit_marks};
use crate::extract::walker::{Local, Walker, child, children, children_of, field, fields, first};
use crate::language::Feature;
use crate::model::{Callable, Definition, Form, Kind, Parameter, Passing, Reference, Visibility};
use crate::tree::Node;

/// Handles a node that declares something, and returns false for any other.
/// `given` names a function or class that is assigned to a variable or exported.
pub fn declare(walker: &mut Walker, node: Node, given: Option<&str>) -> bool {
    let is_statement = node.kind().ends_with("_declaration") || node.kind() == "function_signature";
    let own_name = || field(node, "name").filter(|_| is_statement).map(|name| walker.text(name));
    let name = given.map(str::to_owned).or_else(own_name);
    match node.kind() {
        "function_declaration"
        | "function_signature"
        | "function_expression"
        | "arrow_function"
        | "method_definition"
        | "function_type"
        | "call_signature"
        | "method_signature" => {
            let definition = function(walker, node, name.as_deref().unwrap_or_default(), Reference::UNKNOWN);
            name.into_iter().for_each(|name| walker.declare(name, Local::UNKNOWN, definition.clone()));
        }
        "class_declaration"
        | "class"
        | "interface_declaration"
        | "type_alias_declaration"
        | "enum_declaration"
            if node.is_named() =>
        {
            shape(walker, node, name)
        }
        "variable_declarator" | "import_alias" => variable(walker, node),
        "namespace_declaration" => {
            walker.declare(walker.field_text(node, "name"), Local::UNKNOWN, Definition::default());
            walker.scoped(|walker| visit_body(walker, node));
        }
        _ if let Some(name) = given
            && walker.is_top_level()
            && let Some(object) = objects::literal(walker, node) =>
        {
            objects::define(walker, node, object, name, false)
        }
        _ => return false,
    }
    true
}

fn type_text(walker: &Walker, annotation: Node) -> String {
    walker.spelling(annotation).trim_start_matches(':').to_owned()
}

/// Walks a declaration in a scope with its type parameters, and returns their constraints.
fn generic(walker: &mut Walker, node: Node, walk: impl FnOnce(&mut Walker)) -> BTreeSet<String> {
    let declared = children_of(node, "type_parameters");
    let names: Vec<String> = declared.iter().map(|own| walker.field_text(*own, "name")).collect();
    walker.with_generics(names.clone(), |walker| {
        walker.scoped(|walker| {
            names.into_iter().for_each(|name| walker.bind(name, Local::UNKNOWN));
            walker.visit_field(node, "type_parameters");
            walk(walker);
        });
        let constraint = |own: &Node| {
            let bound = field(*own, "constraint")?;
            Some(format!("{}: {}", walker.spelling(field(*own, "name")?), walker.spelling(bound)))
        };
        declared.iter().filter_map(constraint).gather()
    })
}

pub fn is_function(node: Node) -> bool {
    matches!(node.kind(), "function_expression" | "arrow_function" | "method_definition")
}

/// A function, or the field that an accessor stands for.
pub fn function(walker: &mut Walker, node: Node, name: &str, this: Reference) -> Definition {
    let mut definition = Definition { kind: Kind::Function, ..Definition::default() };
    visit_marks(walker, node);
    definition.demands = generic(walker, node, |walker| {
        hide_own_name(walker, node, name);
        let exits = walker.in_function(name, |walker| {
            if node.kind() != "arrow_function" || this != Reference::UNKNOWN {
                walker.bind("this".to_owned(), Local::of(this));
            }
            definition.callables.push(callable(walker, node, !name.is_empty()));
            definition.target =
                field(node, "return_type").and_then(|annotation| instance(walker, annotation));
            if let Some(result) = field(node, "body").filter(|body| body.kind() != "statement_block") {
                walker.note_return(Some(result));
                returned(walker, node, result);
            }
            walker.visit_field(node, "return_type");
            visit_body(walker, node);
        });
        (definition.raises, definition.returned) = (exits.raises, exits.returned);
    });
    if child(node, "get").or(child(node, "set")).is_some() {
        let Callable { mut returns, mut parameters, .. } = definition.callables.pop().unwrap_or_default();
        definition.type_text = returns.pop().or(parameters.pop().and_then(|value| value.type_text));
        definition.kind = Kind::Field;
    }
    definition
}

/// The name of a function or class that is an expression holds only inside it.
fn hide_own_name(walker: &mut Walker, node: Node, given: &str) {
    let name = field(node, "name").filter(|_| matches!(node.kind(), "function_expression" | "class"));
    if let Some(name) = name.filter(|name| walker.text(*name) != given) {
        walker.hide(name);
    }
}

/// Visits the body of a function or a namespace, in the scope that its `var`s get.
fn visit_body(walker: &mut Walker, node: Node) {
    let Some(body) = field(node, "body") else { return };
    names::hoisted(body).into_iter().for_each(|name| walker.hide(name));
    walker.visit(body);
}

fn callable(walker: &mut Walker, node: Node, is_named: bool) -> Callable {
    let written = children_of(node, "parameters").into_iter();
    let mut parameters: Vec<Parameter> = written.map(|written| parameter(walker, written)).collect();
    parameters.retain(|parameter| parameter.name != "this");
    if walker.language.has(Feature::Untyped) && is_named {
        for parameter in parameters.iter_mut().filter(|own| !own.name.is_empty()) {
            parameter.usage = usage::of(walker, node, &parameter.name);
        }
    }
    if walker.field_text(node, "body").contains("arguments")
        && !parameters.iter().any(|own| own.passing == Passing::Rest)
        && uses_arguments(walker, node)
    {
        parameters.push(Parameter { passing: Passing::Rest, ..Parameter::default() });
    }
    let returns = field(node, "return_type").map(|annotation| type_text(walker, annotation));
    // Callers cannot tell `async` from a returned promise.
    let is_async =
        child(node, "async").is_some() || returns.as_ref().is_some_and(|text| text.starts_with("Promise<"));
    Callable { parameters, returns: returns.into_iter().collect(), is_async, receiver: None }
}

fn uses_arguments(walker: &Walker, node: Node) -> bool {
    (node.kind() == "identifier" && walker.text(node) == "arguments")
        || children(node).into_iter().any(|part| uses_arguments(walker, part))
}

/// Reads a parameter, and binds its names.
fn parameter(walker: &mut Walker, node: Node) -> Parameter {
    let pattern = field(node, "pattern").unwrap_or(node);
    let (annotation, default) = (field(node, "type"), field(node, "value"));
    visit_marks(walker, node);
    walker.visit_all(annotation.into_iter().chain(default));
    let is_rest = pattern.kind() == "rest_pattern";
    let is_named = is_rest || matches!(pattern.kind(), "identifier" | "this");
    let parameter = Parameter {
        name: if is_named { walker.text(pattern).trim_start_matches('.').to_owned() } else { String::new() },
        passing: if is_rest { Passing::Rest } else { Passing::Position },
        is_optional: default.is_some() || node.kind() == "optional_parameter",
        default: default.map(|default| walker.spelling(default)),
        type_text: annotation.map(|annotation| type_text(walker, annotation)),
        type_reference: annotation.and_then(|annotation| instance(walker, annotation)),
        ..Parameter::default()
    };
    bind(walker, pattern);
    if pattern.kind() == "identifier" {
        walker.bind(parameter.name.clone(), Local::of_parameter(&parameter));
    }
    parameter
}

fn variable(walker: &mut Walker, node: Node) {
    let Some(pattern) = field(node, "name") else { return };
    let (annotation, value) = (field(node, "type"), field(node, "value"));
    let name = walker.text(pattern);
    let is_plain = pattern.kind() == "identifier";
    if is_plain && annotation.is_none() && value.is_some_and(|value| declare(walker, value, Some(&name))) {
        return;
    }
    walker.visit_all(annotation.into_iter().chain(value));
    let held = value.map_or(Reference::UNKNOWN, |value| reference(walker, value));
    if !is_plain {
        return unpack(walker, pattern, &held);
    }
    let type_text = annotation.map(|annotation| type_text(walker, annotation));
    let local = match annotation {
        Some(annotation) => Local::typed(instance(walker, annotation), type_text.as_deref()),
        None => Local { reference: held, plain: value.and_then(|value| walker.plain(value)) },
    };
    if let (Some(_), Some(value)) = (annotation, value) {
        build(walker, value, local.reference.clone());
    }
    let definition =
        Definition { type_text, target: local.reference.clone().known(), ..Definition::default() };
    walker.declare(name, local, definition);
}

/// `const { a, b: c } = held`, which is also how `require` imports names.
fn unpack(walker: &mut Walker, pattern: Node, held: &Reference) {
    for entry in children(pattern) {
        let (key, name) = (field(entry, "key").unwrap_or(entry), field(entry, "value").unwrap_or(entry));
        if pattern.kind() == "object_pattern"
            && key.kind() != "computed_property_name"
            && matches!(name.kind(), "identifier" | "shorthand_property_identifier_pattern")
        {
            let target = held.clone().member(&unquoted(walker, key));
            walker.record(entry, target.clone(), Form::Mention);
            walker.import(walker.text(name), target, false);
        } else {
            bind(walker, entry);
        }
    }
}

/// A class, an interface, an enum or a type alias.
fn shape(walker: &mut Walker, node: Node, name: Option<String>) {
    let owner = name.clone().filter(|_| walker.is_top_level());
    let bases = fields(node, "base");
    let body = field(node, "body").or(field(node, "value"));
    let members = body.filter(|body| node.kind() != "type_alias_declaration" || body.kind() == "object_type");
    let is_interface = matches!(node.kind(), "interface_declaration" | "type_alias_declaration");
    let mut definition = Definition {
        kind: Kind::Type,
        bases: bases.iter().map(|base| reference(walker, *base)).collect(),
        is_open: members.is_none_or(|members| child(members, "index_signature").is_some()),
        is_interface,
        ..Definition::default()
    };
    if let Some((owner, word)) = owner.as_ref().zip(child(node, "implements")) {
        let listed =
            children(node).into_iter().filter(|it| it.start_byte() > word.start_byte() && Some(*it) != body);
        let implemented =
            Vec::from_iter(listed.map(|interface| (owner.clone(), reference(walker, interface))));
        walker.module.implementations.extend(implemented);
    }
    name.iter().for_each(|name| walker.bind(name.clone(), Local::UNKNOWN));
    walker.with_owner(owner, |walker| {
        definition.demands = generic(walker, node, |walker| {
            hide_own_name(walker, node, name.as_deref().unwrap_or_default());
            definition.type_text =
                body.filter(|_| members.is_none()).map(|aliased| type_text(walker, aliased));
            // Decorators, bases and interfaces.
            walker.visit_all(
                children(node).into_iter().filter(|it| matches!(it.field_name(), None | Some("base"))),
            );
            match members {
                Some(all) => children(all).into_iter().for_each(|item| member(walker, item, is_interface)),
                None => walker.visit_all(body),
            }
        });
    });
    definition.demands.extend(child(node, "abstract").map(|_| "abstract".to_owned()));
    name.into_iter().for_each(|name| walker.declare(name, Local::UNKNOWN, definition.clone()));
}

fn member(walker: &mut Walker, node: Node, is_interface: bool) {
    let Some(own_name) = field(node, "name") else { return walker.visit(node) };
    if node.kind() == "enum_member" {
        walker.hide(own_name);
    }
    let name = walker.member_name(&unquoted(walker, own_name));
    let this = if child(node, "static").is_some() { walker.own_type() } else { walker.own_instance() };
    let (annotation, value) = (field(node, "type"), field(node, "value"));
    let arrow = value.filter(|value| value.kind() == "arrow_function");
    let is_method = node.kind().contains("method");
    if !is_method {
        visit_marks(walker, node);
        walker.visit_fields(node, &["index_type", "type"]);
    }
    let definition = match if is_method { Some(node) } else { arrow } {
        Some(callable) => function(walker, callable, &name, this),
        None => {
            walker.visit_all(value);
            held_field(walker, annotation, value)
        }
    };
    let is_required = (is_interface && child(node, "?").is_none()) || child(node, "abstract").is_some();
    define_member(walker, node, name, Definition { is_required, line: walker.line_of(node), ..definition });

    for parameter in children_of(node, "parameters") {
        if names::is_field(parameter) {
            let name = format!(
                "{}.{}",
                walker.owner.clone().unwrap_or_default(),
                walker.field_text(parameter, "pattern")
            );
            define_member(walker, parameter, name, held_field(walker, field(parameter, "type"), None));
        }
    }
}

pub fn held_field(walker: &Walker, annotation: Option<Node>, value: Option<Node>) -> Definition {
    let target = match annotation {
        Some(annotation) => instance(walker, annotation),
        None => value.and_then(|value| reference(walker, value).known()),
    };
    let type_text = annotation.map(|annotation| type_text(walker, annotation));
    Definition { kind: Kind::Field, type_text, target, ..Definition::default() }
}

fn define_member(walker: &mut Walker, node: Node, name: String, mut definition: Definition) {
    let access = child(node, "accessibility_modifier").map(|word| walker.text(word)).unwrap_or_default();
    definition.is_public = access != "private" && !name.contains(".#");
    if !definition.is_public {
        definition.visibility = Visibility::Module(String::new());
    }
    definition.demands.extend(Some(access).filter(|access| access == "protected"));
    definition.terms.is_conditional = node.kind() == "index_signature";
    definition.terms.is_override = child(node, "override").is_some();
    if child(node, "static").is_some() {
        definition.make_static();
    }
    if walker.owner.is_some() {
        walker.define(name, definition);
    }
}

/// In JavaScript, `this.x = …` is all the declaration that a field has.
pub fn assigned_field(walker: &mut Walker, left: Node, value: Option<Node>) {
    let is_own = first(left)
        .is_some_and(|object| object.kind() == "this" && reference(walker, object) == walker.own_instance());
    let name = walker.member_name(&walker.field_text(left, "property"));
    if is_own && !walker.module.definitions.contains_key(&name) {
        // One that only other methods set is part of their bodies.
        let is_private = !walker.within.ends_with(".constructor");
        let definition = held_field(walker, None, value);
        walker.privately(is_private, |walker| define_member(walker, left, name, definition));
    }
}
