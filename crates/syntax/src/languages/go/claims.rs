//! The places where Go's text says that a type implements an interface.

use super::extract::{reference, results};
use crate::extract::walker::{Walker, child, children, children_of, field, first};
use crate::model::{Claim, Reference, Step};
use crate::tree::Node;

/// Records each literal that `node` assigns, returns or passes as a written type, which may be an interface.
pub fn record(walker: &mut Walker, node: Node) {
    let values = match node.kind() {
        "var_spec" => children_of(node, "value"),
        "return_statement" => first(node).map(children).unwrap_or_default(),
        "call_expression" => children_of(node, "arguments"),
        "assignment_statement" => children_of(node, "right"),
        "composite_literal" => Vec::from_iter(
            children_of(node, "body").into_iter().map(|it| children(it).pop().and_then(first).unwrap_or(it)),
        ),
        _ => return,
    };
    for (index, value) in values.into_iter().enumerate() {
        let Some((written, is_borrowed)) = built(walker, value) else { continue };
        let wanted = wanted(walker, node, index).and_then(Reference::known);
        if let Some((of, interface)) = reference(walker, written).known().zip(wanted) {
            let claim = Claim::new(walker.line_of(value), of, interface);
            walker.module.claims.push(Claim { is_borrowed, ..claim });
        }
    }
}

/// The type as which `node` takes its value at `index`.
fn wanted(walker: &Walker, node: Node, index: usize) -> Option<Reference> {
    match node.kind() {
        "var_spec" => Some(reference(walker, field(node, "type")?)),
        "call_expression" => Some(reference(walker, field(node, "function")?).then(Step::Parameter(index))),
        "assignment_statement" => {
            Some(reference(walker, *children_of(node, "left").get(index)?).then(Step::Unwrap))
        }
        "composite_literal" => {
            let element = *children_of(node, "body").get(index).filter(|it| it.kind() == "keyed_element")?;
            Some(reference(walker, node).member(&walker.text(first(element)?)).then(Step::Unwrap))
        }
        _ => {
            let mut around = std::iter::successors(node.parent(), Node::parent);
            let function = around.find(|outer| field(*outer, "parameters").is_some())?;
            results(walker, function).into_iter().nth(index)?.type_reference
        }
    }
}

/// The type of `T{}`, `&T{}`, `new(T)` or `(*T)(nil)`, and whether the value is a pointer.
fn built<'t>(walker: &Walker, value: Node<'t>) -> Option<(Node<'t>, bool)> {
    match value.kind() {
        "composite_literal" => Some((field(value, "type")?, false)),
        "unary_expression" if child(value, "&").is_some() => {
            Some((built(walker, field(value, "operand")?)?.0, true))
        }
        "call_expression" if walker.field_text(value, "function") == "new" => {
            Some((first(field(value, "arguments")?)?, true))
        }
        "call_expression" | "type_conversion_expression" => {
            let converter = field(value, "function").or(field(value, "type"))?;
            let is_pointer = walker.excerpt(converter).starts_with("(*");
            Some((first(converter).filter(|_| is_pointer)?, true))
        }
        _ => None,
    }
}
