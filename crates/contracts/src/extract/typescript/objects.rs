//! Object literals that a file holds under a name, whose entries are contracts like a class's members.

use tree_sitter::Node;

use super::declarations::{function, held_field, is_function};
use super::{unquoted, visit};
use crate::extract::walker::{Walker, child, children, children_of, field, first};
use crate::model::{Definition, Kind, Language};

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

pub fn define(walker: &mut Walker, object: Node, name: &str, is_public: bool) {
    // JavaScript may add an entry anywhere.
    let mut is_open = walker.language == Language::JavaScript;
    walker.with_owner(Some(name.to_owned()), |walker| {
        for entry in children(object) {
            match key(walker, entry).filter(|key| !key.contains(['.', ':'])) {
                Some(key) => define_entry(walker, entry, format!("{name}.{key}")),
                None => {
                    is_open = true;
                    visit(walker, entry);
                }
            }
        }
    });
    walker.define(
        name.to_owned(),
        Definition { kind: Kind::Object, is_public, is_open, ..Definition::default() },
    );
}

fn define_entry(walker: &mut Walker, entry: Node, name: String) {
    let value = field(entry, "value").unwrap_or(entry);
    if let Some(inner) = literal(walker, value) {
        return define(walker, inner, &name, true);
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
