//! The names that patterns and statements bind.

use crate::extract::walker::{child, children, field};
use crate::tree::Node;

/// The names in a pattern or a list of parameters, without those that its keys, types and defaults use.
pub fn bound(pattern: Node) -> Vec<Node> {
    let of = |name: &str| field(pattern, name).map(bound).unwrap_or_default();
    match pattern.kind() {
        "identifier" | "type_identifier" | "shorthand_property_identifier_pattern" => vec![pattern],
        "assignment_pattern" => of("left"),
        "pair_pattern" => of("value"),
        "required_parameter" | "optional_parameter" => of("pattern"),
        "variable_declarator" => of("name"),
        "import_specifier" => field(pattern, "alias").map_or_else(|| of("name"), bound),
        "object_pattern"
        | "array_pattern"
        | "rest_pattern"
        | "formal_parameters"
        | "lexical_declaration"
        | "variable_declaration"
        | "import_clause"
        | "named_imports"
        | "namespace_import" => children(pattern).into_iter().flat_map(bound).collect(),
        _ => Vec::new(),
    }
}

/// `statement` without its `export`.
pub fn declaration(statement: Node) -> Node {
    field(statement, "declaration").unwrap_or(statement)
}

/// The names that a statement declares.
pub fn declared(statement: Node) -> Vec<Node> {
    let node = declaration(statement);
    let pattern = match node.kind() {
        "lexical_declaration" | "variable_declaration" => Some(node),
        "import_statement" => child(node, "import_clause"),
        "function_signature" | "import_alias" => field(node, "name"),
        kind => field(node, "name").filter(|_| kind.ends_with("_declaration")),
    };
    pattern.map(bound).unwrap_or_default()
}

/// The parts of `node` that may declare names for all of it. `None` if it is no such scope.
pub fn statements(node: Node) -> Option<Vec<Node>> {
    match node.kind() {
        "program" | "statement_block" | "class_static_block" | "for_statement" | "for_in_statement" => {
            Some(children(node))
        }
        "switch_body" => Some(children(node).into_iter().flat_map(children).collect()),
        _ => None,
    }
}

/// What `var` declares anywhere in the body of a function, or in a file outside its functions.
pub fn hoisted(body: Node) -> Vec<Node> {
    let (mut names, mut open) = (Vec::new(), vec![body]);
    while let Some(node) = open.pop() {
        match node.kind() {
            "variable_declaration" => names.extend(bound(node)),
            "program" | "statement_block" | "switch_body" | "switch_case" | "catch_clause" => {
                open.extend(children(node))
            }
            kind if kind.ends_with("_statement") => open.extend(children(node)),
            _ => {}
        }
    }
    names
}

/// Whether a constructor's parameter also declares a field, as `readonly x: T` does.
pub fn is_field(parameter: Node) -> bool {
    child(parameter, "accessibility_modifier").or(child(parameter, "readonly")).is_some()
}
