//! Rust's items: functions, types, modules and imports.

use sameworld_base::collections::Gather;

use super::marks::{self, has_attribute, has_modifier, shown_as_written};
use super::{bind, instance, reference, terms, visit};
use crate::extract::walker::{Local, Walker, child, children, children_of, field, first};
use crate::model::{
    Callable, Claim, Definition, Form, Kind, Parameter, Reference, SEALED, Visibility, split_member,
};
use crate::tree::Node;

pub fn declare(walker: &mut Walker, node: Node) {
    walker.privately(marks::is_for_tests(walker, node), |walker| {
        walker.with_generics(marks::generic_names(walker, node), |walker| {
            marks::record(walker, node);
            let bounded = ["type_parameters", "bounds"].map(|name| field(node, name));
            walker.visit_all(bounded.into_iter().chain([child(node, "where_clause")]).flatten());
            match node.kind() {
                "mod_item" => module(walker, node),
                "impl_item" => implementation(walker, node),
                "use_declaration" => {
                    let shown = shown_as_written(walker, node);
                    import(walker, field(node, "argument"), walker.here(), &shown);
                }
                _ => named_item(walker, node),
            }
        })
    });
}

fn named_item(walker: &mut Walker, node: Node) {
    let name = walker
        .language
        .join(walker.owner.as_ref().unwrap_or(&walker.namespace), &walker.field_text(node, "name"));
    let written = field(node, "type");
    let container = node.parent().and_then(|list| list.parent());
    let in_trait = container.filter(|container| container.kind() == "trait_item");
    let shown = shown_as_written(walker, in_trait.unwrap_or(node));
    let mut definition = match node.kind() {
        "function_item" | "function_signature_item" => function(walker, node, &name),
        "struct_item" | "union_item" | "enum_item" | "trait_item" | "associated_type" => {
            shape(walker, node, &name, &shown)
        }
        "const_item" | "static_item" | "type_item" => {
            walker.scoped(|walker| walker.visit_fields(node, &["type", "value"]));
            let type_text = written.map(|written| walker.spelling(written));
            if node.kind() == "type_item" {
                Definition { kind: Kind::Type, type_text, is_open: true, ..Definition::default() }
            } else {
                Definition {
                    type_text,
                    target: written.and_then(|it| instance(walker, it)),
                    ..Definition::default()
                }
            }
        }
        _ => return walker.visit_children(node),
    };
    let in_impl = container.filter(|container| container.kind() == "impl_item");
    for bound in in_impl.into_iter().chain([node]).flat_map(|generic| marks::bounds(walker, generic)) {
        // `?Sized` lifts a bound.
        if bound.contains(": ?") { &mut definition.promises } else { &mut definition.demands }.insert(bound);
    }
    definition.demands.extend(has_modifier(node, "unsafe").then(|| "unsafe".to_owned()));
    // What a trait's implementation defines is the trait's contract, and a derive could replace it.
    let is_opaque = in_impl.is_some_and(|container| field(container, "trait").is_some());
    let is_required = in_trait.is_some()
        && (matches!(node.kind(), "function_signature_item" | "associated_type")
            || (node.kind() == "const_item" && field(node, "value").is_none()));
    let visibility = if is_opaque { Visibility::Everywhere } else { shown.visibility };
    let (is_public, line, terms) = (shown.is_public, walker.line_of(node), terms::of(walker, node));
    let definition = Definition { line, terms, is_public, visibility, is_opaque, is_required, ..definition };
    let own_name = walker.field_text(node, "name");
    if let Some(members) = walker.module.claims.first_mut().and_then(|block| block.members.as_mut())
        && is_opaque
    {
        members.insert(own_name, definition.clone());
    }
    if walker.is_top_level() {
        walker.define(name, definition);
    }
}

/// A `pub fn` of a type that is not `pub` reaches nobody outside.
pub fn hide_members_of_private_types(walker: &mut Walker) {
    let definitions = &mut walker.module.definitions;
    let is_hidden =
        |owner: &str| definitions.get(owner).is_some_and(|own| own.kind == Kind::Type && !own.is_public);
    let members =
        definitions.keys().filter(|name| split_member(name).is_some_and(|(owner, _)| is_hidden(owner)));
    for name in members.cloned().collect::<Vec<_>>() {
        definitions.entry(name).and_modify(|member| member.is_public = false);
    }
}

fn function(walker: &mut Walker, node: Node, name: &str) -> Definition {
    let mut callable = Callable { is_async: has_modifier(node, "async"), ..Callable::default() };
    let mut target = None;
    walker.in_function(name, |walker| {
        for written in children_of(node, "parameters") {
            if written.kind() == "self_parameter" || walker.field_text(written, "pattern") == "self" {
                callable.receiver = Some(receiver(walker, written));
                walker.bind("self".to_owned(), Local::of(walker.own_instance()));
            } else {
                callable.parameters.extend(parameter(walker, written));
            }
        }
        let returned = field(node, "return_type");
        callable.returns.extend(returned.map(|it| walker.spelling(it)).filter(|text| text != "()"));
        target = returned.and_then(|returned| instance(walker, returned));
        walker.visit_fields(node, &["return_type", "body"]);
    });
    let promises = has_modifier(node, "const").then(|| "const".to_owned()).into_iter().gather();
    Definition { target, promises, ..Definition::function(callable) }
}

fn receiver(walker: &Walker, written: Node) -> String {
    match (field(written, "type"), child(written, "&"), child(written, "mutable_specifier")) {
        (Some(own), ..) => match walker.spelling(own) {
            plain if ["Self", "&Self", "&mut Self"].contains(&plain.as_str()) => plain.to_lowercase(),
            wrapped => format!("self: {wrapped}"),
        },
        (None, Some(_), Some(_)) => "&mut self".to_owned(),
        (None, Some(_), None) => "&self".to_owned(),
        (None, None, _) => "self".to_owned(),
    }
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
    visit(walker, pattern);
    Some(Parameter { name, type_text: Some(type_text), ..Parameter::default() })
}

/// A struct, an enum, one of its variants, or a trait. `shown` says who may use it.
fn shape(walker: &mut Walker, node: Node, name: &str, shown: &Definition) -> Definition {
    let supertraits =
        children_of(node, "bounds").into_iter().map(|bound| format!("Self: {}", walker.spelling(bound)));
    let mut definition = Definition { kind: Kind::Type, promises: supertraits.gather(), ..shown.clone() };
    definition.is_open = !definition.promises.is_empty() || node.kind() == "associated_type";
    definition.is_interface = node.kind() == "trait_item";
    definition.demands = definition.promises.clone();
    definition.demands.extend(has_attribute(walker, node, &["non_exhaustive"]).then(|| SEALED.to_owned()));
    let Some(body) = field(node, "body") else { return definition };
    let owner = walker.is_top_level().then(|| name.to_owned());
    match body.kind() {
        "declaration_list" => walker.with_owner(owner, |walker| walker.visit_children(body)),
        "enum_variant_list" => {
            for variant in children(body).into_iter().filter(|variant| variant.kind() == "enum_variant") {
                let own_name = walker.field_text(variant, "name");
                let name = format!("{name}::{own_name}");
                definition.listed.extend((!has_attribute(walker, variant, &["cfg("])).then_some(own_name));
                let own = shape(walker, variant, &name, shown);
                let own =
                    Definition { line: walker.line_of(variant), terms: terms::of(walker, variant), ..own };
                walker.visit_field(variant, "value");
                owner.iter().for_each(|_| walker.define(name.clone(), own.clone()));
            }
        }
        _ if owner.is_some() => fields(walker, node, name, &mut definition),
        _ => walker.visit_children(body),
    }
    definition
}

/// Defines the fields of `node`, which a tuple numbers and also takes as parameters.
fn fields(walker: &mut Walker, node: Node, name: &str, owner: &mut Definition) {
    let is_tuple = field(node, "body").is_some_and(|body| body.kind() == "ordered_field_declaration_list");
    let (mut parameters, mut modifier) = (Vec::new(), None);
    for member in children_of(node, "body").into_iter().filter(|member| member.kind() != "attribute_item") {
        if member.kind() == "visibility_modifier" {
            modifier = Some(member);
            continue;
        }
        let Some(written) = (if is_tuple { Some(member) } else { field(member, "type") }) else { continue };
        visit(walker, written);
        let terms = terms::of(walker, modifier.unwrap_or(member));
        let shown = match node.kind() {
            "enum_variant" => Definition { is_public: true, ..Definition::default() },
            _ => marks::shown(walker, modifier.take().or(child(member, "visibility_modifier"))),
        };
        owner.demands.extend((!shown.is_public).then(|| SEALED.to_owned()));
        let own_name =
            if is_tuple { parameters.len().to_string() } else { walker.field_text(member, "name") };
        let type_text = Some(walker.spelling(written));
        parameters.push(Parameter { type_text: type_text.clone(), ..Parameter::default() });
        let own = Definition {
            kind: Kind::Field,
            line: walker.line_of(member),
            terms,
            is_public: owner.is_public && shown.is_public,
            is_required: node.kind() != "union_item" && !has_attribute(walker, member, &["cfg("]),
            type_text,
            target: instance(walker, written),
            ..shown
        };
        walker.define(format!("{name}.{own_name}"), own);
    }
    owner.callables.extend(is_tuple.then(|| Callable { parameters, ..Callable::default() }));
}

fn implementation(walker: &mut Walker, node: Node) {
    walker.visit_fields(node, &["trait", "type"]);
    let written = field(node, "type").map(|written| field(written, "type").unwrap_or(written));
    let own_name =
        written.map(|written| walker.text(field(written, "name").unwrap_or(written))).unwrap_or_default();
    if let Some(path) = written.filter(|written| written.kind() == "scoped_type_identifier") {
        walker.import(own_name.clone(), reference(walker, path), false);
    }
    if let Some(implemented) = field(node, "trait").map(|implemented| reference(walker, implemented)) {
        let is_blanket = marks::generic_names(walker, node).contains(&own_name);
        walker
            .module
            .implementations
            .push((if is_blanket { String::new() } else { own_name.clone() }, implemented));
    }
    let owner = walker.is_top_level().then(|| walker.language.join(&walker.namespace, &own_name));
    let outer = std::mem::take(&mut walker.self_type);
    walker.self_type = field(node, "type").map(|written| walker.spelling(written)).unwrap_or_default();
    // While its body is walked, the block is the first claim.
    let own = Vec::from_iter(claim(walker, node, &own_name));
    let earlier = std::mem::replace(&mut walker.module.claims, own);
    walker.with_owner(owner, |walker| walker.visit_field(node, "body"));
    let inside = std::mem::replace(&mut walker.module.claims, earlier);
    walker.module.claims.extend(inside);
    walker.self_type = outer;
}

fn claim(walker: &Walker, block: Node, type_name: &str) -> Option<Claim> {
    let (implemented, written) = (field(block, "trait")?, field(block, "type")?);
    let claim = Claim::new(walker.line_of(block), reference(walker, written), reference(walker, implemented));
    let is_blanket = marks::generic_names(walker, block).iter().any(|generic| generic == type_name);
    let mut around = std::iter::successors(Some(block), Node::parent);
    Some(Claim {
        type_name: match claim.type_name.is_empty() {
            _ if is_blanket => String::new(),
            true => walker.excerpt(written),
            false => claim.type_name.clone(),
        },
        is_borrowed: written.kind() == "reference_type",
        spelled: walker.spelling(implemented),
        members: Some(Default::default()),
        // `impl !Trait` has no members.
        is_expanded: terms::is_expanded(walker, block) || child(block, "!").is_some(),
        is_for_tests: around.any(|item| marks::is_for_tests(walker, item)),
        ..claim
    })
}

fn module(walker: &mut Walker, node: Node) {
    let name = walker.language.join(&walker.namespace, &walker.field_text(node, "name"));
    // `is_open` marks a module whose body is a file. Modules have a namespace of their own.
    let definition = Definition {
        kind: Kind::Module,
        is_open: field(node, "body").is_none(),
        is_opaque: marks::attributes(walker, node).iter().any(|attribute| attribute.contains("path=")),
        is_for_tests: marks::is_for_tests(walker, node),
        terms: terms::of(walker, node),
        ..shown_as_written(walker, node)
    };
    walker.define(format!("{name}::"), definition);
    let outer = std::mem::replace(&mut walker.namespace, name);
    walker.visit_field(node, "body");
    walker.namespace = outer;
}

fn import(walker: &mut Walker, tree: Option<Node>, base: Reference, shown: &Definition) {
    let Some(tree) = tree else { return };
    let extend = |path: Option<Node>| {
        let text = path.map(|path| walker.spelling(path)).unwrap_or_default();
        text.split("::").filter(|part| !matches!(*part, "" | "self")).fold(base.clone(), Reference::member)
    };
    let (target, alias) = match tree.kind() {
        "use_list" => {
            return children(tree)
                .into_iter()
                .for_each(|inner| import(walker, Some(inner), base.clone(), shown));
        }
        "scoped_use_list" => {
            let base = extend(field(tree, "path"));
            return import(walker, field(tree, "list"), base, shown);
        }
        "use_wildcard" => {
            let module = extend(first(tree));
            return walker.import_all(tree, module, shown.is_public, shown.visibility.clone());
        }
        "use_as_clause" => (extend(field(tree, "path")), Some(walker.field_text(tree, "alias"))),
        _ => (extend(Some(tree)), None),
    };
    let Some(name) = alias.or(target.last_member().map(str::to_owned)) else { return };
    walker.record(tree, target.clone(), Form::Mention);
    walker.bind(format!("{name}::"), Local::of(target.clone()));
    // `use serde;` names a crate, and must not lead to itself.
    if target != walker.here().member(&name) {
        walker.alias(name, target, shown.clone());
    }
}
