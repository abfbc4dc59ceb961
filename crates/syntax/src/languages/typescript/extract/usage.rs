//! What a JavaScript function does with a parameter, which shows whether callers may leave it out.

use crate::extract::walker::{Walker, child, children, field};
use crate::model::Usage;
use crate::tree::Node;

pub fn of(walker: &Walker, function: Node, name: &str) -> Usage {
    if is_documented_as_optional(walker, function, name) {
        return Usage::Tested;
    }
    field(function, "body").map_or(Usage::Needed, |body| within(walker, body, function, name, false))
}

/// JSDoc's `@param {T} [name]`, in the comment above the statement.
fn is_documented_as_optional(walker: &Walker, function: Node, name: &str) -> bool {
    let mut around = std::iter::successors(Some(function), Node::parent).take(4);
    let above = around.find_map(|node| {
        node.prev_named_sibling().filter(|own| own.end_position().row < node.start_position().row)
    });
    above.filter(Node::is_extra).map(|comment| walker.text(comment)).is_some_and(|comment| {
        comment.contains(&format!("[{name}]")) || comment.contains(&format!("[{name}="))
    })
}

fn within(walker: &Walker, node: Node, parent: Node, name: &str, is_conditional: bool) -> Usage {
    if matches!(node.kind(), "identifier" | "shorthand_property_identifier") {
        return match walker.source.get(node.byte_range()) {
            Some("arguments") => Usage::Tested,
            Some(own) if own == name => match at(node, parent) {
                Usage::Needed if is_conditional => Usage::Unclear,
                usage => usage,
            },
            _ => Usage::Unused,
        };
    }
    let branches = ["if_statement", "ternary_expression", "switch_statement", "try_statement"];
    let mut is_conditional =
        is_conditional || branches.contains(&node.kind()) || has_sign(node, &["&&", "||", "??"]);
    let mut usage = Usage::Unused;
    for part in children(node) {
        usage = usage.max(within(walker, part, node, name, is_conditional));
        // After an early return, the rest runs only sometimes.
        is_conditional |= part.kind() == "if_statement" && walker.text(part).contains("return");
    }
    usage
}

fn has_sign(node: Node, signs: &[&str]) -> bool {
    field(node, "operator").is_some_and(|sign| signs.contains(&sign.kind()))
}

fn at(variable: Node, parent: Node) -> Usage {
    const TESTS: [&str; 12] =
        ["!", "typeof", "&&", "||", "??", "||=", "??=", "==", "===", "!=", "!==", "instanceof"];
    let is_condition = |node: Node| node.parent().and_then(|owner| field(owner, "condition")) == Some(node);
    match parent.kind() {
        _ if has_sign(parent, &TESTS) || is_condition(variable) => Usage::Tested,
        "parenthesized_expression" if is_condition(parent) => Usage::Tested,
        _ if child(parent, "?.").is_some() => Usage::Tested,
        "binary_expression"
        | "unary_expression"
        | "augmented_assignment_expression"
        | "member_expression"
        | "subscript_expression"
        | "call_expression"
        | "new_expression"
        | "template_substitution"
        | "for_in_statement" => Usage::Needed,
        _ => Usage::Unclear,
    }
}
