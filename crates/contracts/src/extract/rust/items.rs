//! Rust's items: functions, types, modules and imports.

use tree_sitter::Node;

use super::{bind, instance, reference, visit};
use crate::extract::walker::{Local, Walker, child, children, children_of, field, fields, first};
use crate::model::{Callable, Definition, Form, Kind, Parameter, Reference};

/// Handles a node that is an item, and returns false for any other.
pub fn declare(walker: &mut Walker, node: Node) -> bool {
    let name = walker
        .language
        .join(walker.owner.as_ref().unwrap_or(&walker.namespace), &walker.field_text(node, "name"));
    let written = field(node, "type");
    let definition = match node.kind() {
        "function_item" | "function_signature_item" => function(walker, node, &name),
        "struct_item" | "union_item" | "enum_item" | "trait_item" => shape(walker, node, &name),
        "const_item" | "static_item" | "type_item" => {
            walker.scoped(|walker| {
                ["type", "value"].into_iter().for_each(|part| walker.visit_field(node, part))
            });
            let (type_text, is_open) =
                (written.map(|written| walker.spelling(written)), node.kind() == "type_item");
            let target = written.filter(|_| !is_open).and_then(|written| instance(walker, written));
            Definition {
                kind: if is_open { Kind::Type } else { Kind::Value },
                type_text,
                target,
                is_open,
                ..Definition::default()
            }
        }
        "mod_item" => return module(walker, node),
        "impl_item" => return implementation(walker, node),
        "use_declaration" => {
            field(node, "argument")
                .into_iter()
                .for_each(|tree| import(walker, tree, walker.here(), is_public(node)));
            return true;
        }
        _ => return false,
    };
    let container = node.parent().and_then(|list| list.parent());
    let in_trait = container.filter(|container| container.kind() == "trait_item");
    // What a trait's implementation defines is the trait's contract, and a derive could replace it.
    let is_opaque = container.is_some_and(|container| field(container, "trait").is_some());
    let is_required = in_trait.is_some() && node.kind() == "function_signature_item";
    if walker.is_top_level() {
        walker.define(
            name,
            Definition {
                is_public: is_public(in_trait.unwrap_or(node)),
                is_opaque,
                is_required,
                ..definition
            },
        );
    }
    true
}

fn is_public(node: Node) -> bool {
    child(node, "visibility_modifier").is_some()
}

fn attributes(walker: &Walker, node: Node) -> String {
    let earlier = std::iter::successors(node.prev_named_sibling(), Node::prev_named_sibling);
    let attributes = earlier
        .filter(|sibling| !sibling.is_extra())
        .take_while(|sibling| sibling.kind() == "attribute_item");
    attributes.map(|attribute| walker.text(attribute)).collect()
}

fn bind_generics(walker: &mut Walker, node: Node) {
    for generic in children_of(node, "type_parameters") {
        walker
            .bind(walker.text(field(generic, "name").or(first(generic)).unwrap_or(generic)), Local::UNKNOWN);
    }
}

fn function(walker: &mut Walker, node: Node, name: &str) -> Definition {
    let is_async =
        child(node, "function_modifiers").is_some_and(|modifiers| child(modifiers, "async").is_some());
    let mut callable = Callable { is_async, ..Callable::default() };
    let mut target = None;
    walker.in_function(name, |walker| {
        node.parent()
            .and_then(|list| list.parent())
            .into_iter()
            .chain([node])
            .for_each(|generic| bind_generics(walker, generic));
        for written in children_of(node, "parameters") {
            if written.kind() == "self_parameter" || walker.field_text(written, "pattern") == "self" {
                callable.has_receiver = true;
                walker.bind("self".to_owned(), Local::of(walker.own_instance()));
            } else {
                callable.parameters.extend(parameter(walker, written));
            }
        }
        let returned = field(node, "return_type");
        callable
            .returns
            .extend(returned.map(|returned| walker.spelling(returned)).filter(|text| text != "()"));
        target = returned.and_then(|returned| instance(walker, returned));
        ["return_type", "body"].into_iter().for_each(|part| walker.visit_field(node, part));
    });
    Definition { kind: Kind::Function, callables: vec![callable], target, ..Definition::default() }
}

/// Reads a parameter, and binds its names.
fn parameter(walker: &mut Walker, node: Node) -> Option<Parameter> {
    let (pattern, written) = (field(node, "pattern")?, field(node, "type")?);
    visit(walker, written);
    let name = if pattern.kind() == "identifier" { walker.text(pattern) } else { String::new() };
    let type_text = walker.spelling(written);
    let local = Local::typed(instance(walker, written), Some(&type_text));
    bind(walker, pattern);
    walker.bind(name.clone(), local);
    Some(Parameter { name, type_text: Some(type_text), ..Parameter::default() })
}

/// A struct, an enum, one of its variants, or a trait.
fn shape(walker: &mut Walker, node: Node, name: &str) -> Definition {
    let mut definition = Definition {
        kind: Kind::Type,
        is_open: child(node, "trait_bounds").is_some(),
        ..Definition::default()
    };
    let Some(body) = field(node, "body") else { return definition };
    let owner = walker.is_top_level().then(|| name.to_owned());
    let is_variant = node.kind() == "enum_variant";
    let is_shown =
        is_public(node.parent().and_then(|list| list.parent()).filter(|_| is_variant).unwrap_or(node));
    match body.kind() {
        "declaration_list" => walker.with_owner(owner, |walker| walker.visit_children(body)),
        "enum_variant_list" => {
            for variant in children(body).into_iter().filter(|variant| variant.kind() == "enum_variant") {
                let name = format!("{name}::{}", walker.field_text(variant, "name"));
                let own = Definition { is_public: is_shown, ..shape(walker, variant, &name) };
                owner.iter().for_each(|_| walker.define(name.clone(), own.clone()));
            }
        }
        "ordered_field_declaration_list" => {
            let typed =
                |written| Parameter { type_text: Some(walker.spelling(written)), ..Parameter::default() };
            definition.callables.push(Callable {
                parameters: fields(body, "type").into_iter().map(typed).collect(),
                ..Callable::default()
            });
            definition.is_open = true;
            walker.visit_children(body);
        }
        _ => {
            for member in children(body).into_iter().filter(|_| owner.is_some()) {
                let Some(written) = field(member, "type") else { continue };
                visit(walker, written);
                let own = Definition {
                    kind: Kind::Field,
                    is_public: is_shown && (is_variant || is_public(member)),
                    is_required: node.kind() != "union_item" && !attributes(walker, member).contains("cfg("),
                    type_text: Some(walker.spelling(written)),
                    target: instance(walker, written),
                    ..Definition::default()
                };
                walker.define(format!("{name}.{}", walker.field_text(member, "name")), own);
            }
        }
    }
    definition
}

fn implementation(walker: &mut Walker, node: Node) -> bool {
    ["trait", "type"].into_iter().for_each(|part| walker.visit_field(node, part));
    let written = field(node, "type").map(|written| field(written, "type").unwrap_or(written));
    let own_name =
        written.map(|written| walker.text(field(written, "name").unwrap_or(written))).unwrap_or_default();
    if let Some(path) = written.filter(|written| written.kind() == "scoped_type_identifier") {
        walker.import(own_name.clone(), reference(walker, path), false);
    }
    let owner = walker.is_top_level().then(|| walker.language.join(&walker.namespace, &own_name));
    walker.with_owner(owner, |walker| walker.visit_field(node, "body"));
    true
}

fn module(walker: &mut Walker, node: Node) -> bool {
    let name = walker.language.join(&walker.namespace, &walker.field_text(node, "name"));
    let is_opaque = attributes(walker, node).contains("path");
    // `is_open` marks a module whose body is a file. Modules have a namespace of their own.
    let definition = Definition {
        kind: Kind::Module,
        is_public: is_public(node),
        is_open: field(node, "body").is_none(),
        is_opaque,
        ..Definition::default()
    };
    walker.define(format!("{name}::"), definition);
    let outer = std::mem::replace(&mut walker.namespace, name);
    walker.visit_field(node, "body");
    walker.namespace = outer;
    true
}

fn import(walker: &mut Walker, tree: Node, base: Reference, is_public: bool) {
    let extend = |path: Option<Node>| {
        let text = path.map(|path| walker.spelling(path)).unwrap_or_default();
        text.split("::").filter(|part| !matches!(*part, "" | "self")).fold(base.clone(), Reference::member)
    };
    let (target, alias) = match tree.kind() {
        "use_list" => {
            return children(tree)
                .into_iter()
                .for_each(|inner| import(walker, inner, base.clone(), is_public));
        }
        "scoped_use_list" => {
            let base = extend(field(tree, "path"));
            return field(tree, "list")
                .into_iter()
                .for_each(|list| import(walker, list, base.clone(), is_public));
        }
        "use_wildcard" => {
            let module = extend(first(tree));
            return walker.import_all(module);
        }
        "use_as_clause" => (extend(field(tree, "path")), Some(walker.field_text(tree, "alias"))),
        _ => (extend(Some(tree)), None),
    };
    let Some(name) = alias.or(target.last_member().map(str::to_owned)) else { return };
    walker.record(tree, target.clone(), Form::Mention);
    walker.bind(format!("{name}::"), Local::of(target.clone()));
    // `use serde;` names a crate, and must not lead to itself.
    if target != walker.here().member(&name) {
        walker.import(name, target, is_public);
    }
}
