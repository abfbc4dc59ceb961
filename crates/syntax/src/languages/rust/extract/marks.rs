//! What stands around a Rust item: its visibility, attributes, modifiers and bounds.

use std::collections::BTreeSet;

use crate::extract::walker::{Walker, child, children, children_of, field, first};
use crate::model::{Definition, Visibility};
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

pub fn attributes(walker: &Walker, node: Node) -> Vec<String> {
    let earlier = std::iter::successors(node.prev_named_sibling(), Node::prev_named_sibling);
    let attributes = earlier.filter(|it| !it.is_extra()).take_while(|it| it.kind() == "attribute_item");
    attributes.filter_map(first).map(|it| walker.text(it).split_whitespace().collect()).collect()
}

pub fn has_attribute(walker: &Walker, node: Node, starts: &[&str]) -> bool {
    attributes(walker, node).iter().any(|attribute| starts.iter().any(|start| attribute.starts_with(start)))
}

pub fn is_for_tests(walker: &Walker, node: Node) -> bool {
    has_attribute(walker, node, &["cfg(test)", "cfg(all(test,"])
}

/// The last name of each trait that `derive` lists, also under `cfg_attr`.
pub fn derived(walker: &Walker, node: Node) -> Vec<String> {
    let attributes = attributes(walker, node);
    let lists =
        attributes.iter().filter_map(|attribute| attribute.split_once("derive(")?.1.split(')').next());
    let names = lists.flat_map(|list| list.split(',')).filter_map(|path| path.rsplit(':').next());
    names.filter(|name| !name.is_empty()).map(str::to_owned).collect()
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
