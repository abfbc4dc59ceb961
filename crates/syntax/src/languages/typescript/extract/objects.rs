//! Object literals that a file holds under a name, whose entries are contracts like a class's members.

use std::iter::successors;

use super::declarations::{function, held_field, is_function};
use super::{unquoted, visit};
use crate::extract::walker::{Walker, child, children, children_of, field, first};
use crate::language::Feature;
use crate::model::{Definition, Kind, words};
use crate::tree::Node;

/// `None` for an entry whose key the text does not give.
pub fn key(walker: &Walker, entry: Node) -> Option<String> {
    let key = field(entry, "key").or(field(entry, "name")).unwrap_or(entry);
    (!matches!(key.kind(), "spread_element" | "computed_property_name")).then(|| unquoted(walker, key))
}

/// The literal in `value`, under whatever leaves its entries as they are.
pub fn literal<'t>(walker: &Walker, value: Node<'t>) -> Option<Node<'t>> {
    match value.kind() {
        "object" => Some(value),
        "satisfies_expression" | "parenthesized_expression" => literal(walker, first(value)?),
        "as_expression" if child(value, "const").is_some() => literal(walker, first(value)?),
        "call_expression" if walker.field_text(value, "function") == "Object.freeze" => {
            literal(walker, *children_of(value, "arguments").first()?)
        }
        _ => None,
    }
}

/// `object` is the [`literal`] of `value`.
pub fn define(walker: &mut Walker, value: Node, object: Node, name: &str, is_public: bool) {
    // The type after each `satisfies`.
    for inner in successors(Some(object), Node::parent).take_while(|inner| *inner != value) {
        walker.visit_all(successors(inner.next_sibling(), Node::next_sibling).filter(Node::is_named));
    }
    // JavaScript may add an entry anywhere.
    let mut is_open = walker.language.has(Feature::Untyped);
    walker.with_owner(Some(name.to_owned()), |walker| {
        for entry in children(object) {
            match key(walker, entry).filter(|key| !key.contains(['.', ':'])) {
                Some(key) => {
                    define_entry(walker, field(entry, "value").unwrap_or(entry), format!("{name}.{key}"))
                }
                None => {
                    is_open = true;
                    visit(walker, entry);
                }
            }
        }
    });
    let definition = Definition { kind: Kind::Object, is_public, is_open, ..Definition::default() };
    walker.define(name.to_owned(), definition);
}

/// Handles `Class.name = …` at the top of a file, and returns false for any other assignment.
pub fn assign_member(walker: &mut Walker, assignment: Node) -> bool {
    let name = walker.field_text(assignment, "left");
    let Some(((owner, member), value)) = name.split_once('.').zip(field(assignment, "right")) else {
        return false;
    };
    let is_new = !walker.module.definitions.contains_key(&name);
    let Some(class) = walker.module.definitions.get_mut(owner).filter(|own| own.kind == Kind::Type) else {
        return false;
    };
    class.is_open |= member.starts_with("prototype");
    let is_member = is_new && member != "prototype" && words(member).eq([member]);
    if is_member {
        walker.with_owner(Some(owner.to_owned()), |walker| define_entry(walker, value, name.clone()));
        walker.module.definitions.entry(name).and_modify(Definition::make_static);
    }
    is_member
}

fn define_entry(walker: &mut Walker, value: Node, name: String) {
    if let Some(inner) = literal(walker, value) {
        return define(walker, value, inner, &name, true);
    }
    let definition = if is_function(value) {
        let this = walker.own_type();
        function(walker, value, &name, this)
    } else {
        visit(walker, value);
        held_field(walker, None, Some(value))
    };
    walker.define(name, Definition { is_public: true, ..definition });
}
