//! What stands around a Rust item: its visibility, attributes, modifiers and bounds.

use std::collections::BTreeSet;

use super::macros;
use crate::extract::walker::{Walker, child, children, children_of, field, first};
use crate::model::{Claim, Definition, Visibility, own_name};
use crate::tree::Node;

/// A definition that says only who may use it.
pub fn shown(walker: &Walker, modifier: Option<Node>) -> Definition {
    let module = walker.namespace.clone();
    let visibility = match modifier.map(|modifier| walker.excerpt(modifier)).as_deref() {
        Some("pub") => Visibility::Everywhere,
        Some("pub(super)") => Visibility::ParentOf(module),
        None | Some("pub(self)") => Visibility::Module(module),
        Some(_) => Visibility::Crate,
    };
    Definition { is_public: visibility == Visibility::Everywhere, visibility, ..Definition::default() }
}

pub fn shown_as_written(walker: &Walker, item: Node) -> Definition {
    shown(walker, child(item, "visibility_modifier"))
}

pub fn attribute_nodes(node: Node) -> Vec<Node> {
    let earlier = std::iter::successors(node.prev_named_sibling(), Node::prev_named_sibling);
    let earlier = earlier.filter(|it| !it.is_extra());
    earlier.take_while(|it| it.kind() == "attribute_item").filter_map(first).collect()
}

/// Without spaces.
pub fn attributes(walker: &Walker, node: Node) -> Vec<String> {
    attribute_nodes(node).into_iter().map(|it| attribute_text(walker, it)).collect()
}

fn attribute_text(walker: &Walker, attribute: Node) -> String {
    let (mut text, mut done) = (String::new(), attribute.start_byte());
    for comment in attribute.descendants().filter(|part| part.is_extra()) {
        text += walker.source.get(done..comment.start_byte()).unwrap_or_default();
        done = done.max(comment.end_byte());
    }
    text += walker.source.get(done..attribute.end_byte()).unwrap_or_default();
    text.split_whitespace().collect()
}

/// The name and the arguments of `name(a,b(c,d))`.
pub fn applied(attribute: &str) -> (&str, Vec<&str>) {
    let Some((name, rest)) = attribute.split_once('(') else { return (attribute, Vec::new()) };
    let mut depth = 0;
    let arguments = rest.strip_suffix(')').unwrap_or(rest).split(|c| {
        depth += i32::from(c == '(') - i32::from(c == ')');
        depth == 0 && c == ','
    });
    (name, arguments.filter(|argument| !argument.is_empty()).collect())
}

pub fn has_attribute(walker: &Walker, node: Node, starts: &[&str]) -> bool {
    attributes(walker, node).iter().any(|attribute| starts.iter().any(|start| attribute.starts_with(start)))
}

pub fn is_for_tests(walker: &Walker, node: Node) -> bool {
    has_attribute(walker, node, &["cfg(test)", "cfg(all(test,"])
}

/// The paths that one attribute derives, also under `cfg_attr`.
fn derived_by(walker: &Walker, attribute: Node) -> Vec<String> {
    let text = attribute_text(walker, attribute);
    let (name, arguments) = applied(&text);
    let lists = match name {
        "cfg_attr" => arguments.into_iter().map(applied).collect(),
        _ => vec![(name, arguments)],
    };
    lists
        .into_iter()
        .filter(|(name, _)| *name == "derive")
        .flat_map(|(_, paths)| paths)
        .map(str::to_owned)
        .collect()
}

/// The last name of each trait that the item derives.
pub fn derived(walker: &Walker, node: Node) -> Vec<String> {
    let paths = attribute_nodes(node).into_iter().flat_map(|attribute| derived_by(walker, attribute));
    paths.map(|path| own_name(&path).to_owned()).collect()
}

/// Records the derives and attribute macros that the item uses, and what it claims by its derives.
pub fn record(walker: &mut Walker, node: Node) {
    let has_derives = !derived(walker, node).is_empty();
    for attribute in attribute_nodes(node).into_iter().rev() {
        for path in derived_by(walker, attribute) {
            macros::mention(walker, attribute, &path);
            let name = walker.field_text(node, "name");
            let derived = walker.here().member(own_name(&path));
            let claim = Claim::new(walker.line_of(attribute), walker.name(&name), derived.clone());
            let is_for_tests = attribute_text(walker, attribute).starts_with("cfg_attr(test,");
            walker.module.claims.push(Claim { is_expanded: true, is_for_tests, ..claim });
            walker.module.implementations.push((name, derived));
        }
        // Beside a derive, an attribute may be one of its helpers.
        if let Some(path) = first(attribute).filter(|_| !has_derives) {
            macros::mention(walker, attribute, &walker.excerpt(path));
        }
    }
}

pub fn has_modifier(node: Node, word: &str) -> bool {
    child(child(node, "function_modifiers").unwrap_or(node), word).is_some()
}

pub fn generic_names(walker: &Walker, node: Node) -> Vec<String> {
    let name = |generic| walker.text(field(generic, "name").or(first(generic)).unwrap_or(generic));
    children_of(node, "type_parameters").into_iter().map(name).collect()
}

/// Each bound on its own, whether it stands in the brackets or after `where`.
pub fn bounds(walker: &Walker, node: Node) -> BTreeSet<String> {
    let predicates = child(node, "where_clause").map(children).unwrap_or_default();
    let mut bounds = BTreeSet::new();
    for bounded in children_of(node, "type_parameters").into_iter().chain(predicates) {
        let subject = first(bounded).map(|subject| walker.spelling(subject)).unwrap_or_default();
        let each = children_of(bounded, "bounds").into_iter();
        bounds.extend(each.map(|bound| format!("{subject}: {}", walker.spelling(bound))));
    }
    bounds
}
