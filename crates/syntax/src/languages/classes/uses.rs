//! The variables and the uses in statements and expressions.

use crate::tree::Node;

use super::define::{Written, parameters};
use super::{CONSTRUCTOR, Dialect, NULLABLE, Want, split};
use crate::extract::walker::{Local, Walker, child, children, field, fields, first};
use crate::model::{Argument, Call, Form, Reference, Root, Step};

/// Walks the kinds of node that the two grammars spell alike.
pub fn visit(dialect: &dyn Dialect, walker: &mut Walker, node: Node) {
    match node.kind() {
        "block"
        | "constructor_body"
        | "for_statement"
        | "catch_clause"
        | "switch_expression_arm"
        | "try_with_resources_statement"
        | "using_statement"
        | "fixed_statement"
        | "lambda_expression"
        | "anonymous_method_expression" => walker.scoped(|walker| {
            // A local function may be called before its place.
            for own in children(node).into_iter().filter(|own| own.kind() == "local_function_statement") {
                hide(walker, fields(own, "name"));
            }
            let mut names = fields(node, "parameters");
            names.retain(|own| matches!(own.kind(), "identifier" | "implicit_parameter"));
            hide(walker, names);
            parts(dialect, walker, node, &[]);
        }),
        "inferred_parameters" => hide(walker, children(node)),
        "formal_parameters" | "parameter_list" | "bracketed_parameter_list" => {
            parts(dialect, walker, node, &[]);
            for Written { name, of, is_rest, node } in parameters(node) {
                let is_array = is_rest || node.is_some_and(|own| field(own, "dimensions").is_some());
                bind(dialect, walker, name, of.filter(|_| !is_array), None);
            }
        }
        "local_variable_declaration" | "variable_declaration" => {
            let written = field(node, "type");
            written.into_iter().for_each(|written| dialect.visit_type(walker, written));
            walker.visit_all(child(node, "modifiers"));
            for own in children(node).into_iter().filter(|own| own.kind() == "variable_declarator") {
                variable(dialect, walker, own, written);
            }
        }
        "enhanced_for_statement" | "foreach_statement" => walker.scoped(|walker| {
            let name = field(node, "name").or(field(node, "left").filter(|_| field(node, "type").is_some()));
            parts(dialect, walker, node, if name.is_some() { &["body", "left"] } else { &["body"] });
            let written = field(node, "type").filter(|_| field(node, "dimensions").is_none());
            name.into_iter().for_each(|name| bind(dialect, walker, name, written, None));
            walker.visit_field(node, "body");
        }),
        "throw_statement" | "throw_expression" => {
            let made = first(node).filter(|own| own.kind() == "object_creation_expression");
            let name = made.and_then(|own| field(own, "type")).map(|own| walker.spelling(own));
            walker.exits.raises.extend(name);
            walker.visit_children(node);
        }
        "labeled_statement" => walker.visit_all(children(node).into_iter().skip(1)),
        "break_statement" | "continue_statement" => {}
        _ => parts(dialect, walker, node, &[]),
    }
}

/// Visits the children of `node`, but for the name that it declares and the fields `skipped`.
pub fn parts(dialect: &dyn Dialect, walker: &mut Walker, node: Node, skipped: &[&str]) {
    let skipped = Vec::from_iter(skipped.iter().chain(&["name"]).flat_map(|name| fields(node, name)));
    let written = field(node, "type").or(field(node, "returns"));
    for own in children(node).into_iter().filter(|own| !skipped.contains(own)) {
        if Some(own) == written { dialect.visit_type(walker, own) } else { walker.visit(own) }
    }
}

/// Declares the variable that `node` names, if it names one.
pub fn variable(dialect: &dyn Dialect, walker: &mut Walker, node: Node, written: Option<Node>) {
    let Some(name) = field(node, "name") else { return parts(dialect, walker, node, &[]) };
    let written = written.filter(|_| field(node, "dimensions").is_none());
    // Its value may name it, in a lambda.
    bind(dialect, walker, name, written, None);
    parts(dialect, walker, node, &[]);
    bind(dialect, walker, name, written, child(node, "=").and_then(|_| children(node).pop()));
}

pub fn bind(
    dialect: &dyn Dialect,
    walker: &mut Walker,
    name: Node,
    written: Option<Node>,
    value: Option<Node>,
) {
    let local = match (written, value) {
        (Some(written), _) if !is_inferred(walker, written) => {
            Local::typed(held(dialect, walker, written), Some(&walker.spelling(written)))
        }
        (Some(_), Some(value)) => {
            Local { reference: dialect.value(walker, value), plain: walker.plain(value) }
        }
        _ => Local::UNKNOWN,
    };
    walker.bind(identifier(walker, name), local);
}

/// `val` is Lombok's.
pub fn is_inferred(walker: &Walker, written: Node) -> bool {
    matches!(walker.text(written).as_str(), "var" | "val" | "ref var" | "ref readonly var" | "scoped var")
}

pub fn hide<'t>(walker: &mut Walker, names: impl IntoIterator<Item = Node<'t>>) {
    names.into_iter().for_each(|name| walker.bind(identifier(walker, name), Local::UNKNOWN));
}

/// In C#, `@class` is the name `class`.
pub fn identifier(walker: &Walker, node: Node) -> String {
    walker.text(node).trim_start_matches('@').to_owned()
}

/// A value of the type `written`.
pub fn held(dialect: &dyn Dialect, walker: &Walker, written: Node) -> Option<Reference> {
    if let Some(inner) = dialect.awaited(walker, written) {
        return Some(held(dialect, walker, inner)?.then(Step::Wrap));
    }
    let named = match written.kind() {
        "nullable_type" => dialect.named_type(walker, field(written, "type")?).known()?.member(NULLABLE),
        _ => dialect.named_type(walker, written),
    };
    named.then(Step::Instance).known()
}

/// The variable, the type parameter or the local class that a simple name stands for.
pub fn local<'w>(walker: &'w Walker, name: &str, want: Want) -> Option<&'w Local> {
    walker.local(name).filter(|_| !want.is_type()).or_else(|| walker.local(&Want::Type.mark(name)))
}

pub fn named(walker: &Walker, name: &str, want: Want) -> Reference {
    local(walker, name, want)
        .map_or_else(|| walker.here().member(&want.mark(name)), |own| own.reference.clone())
}

/// Records the use of a simple name, unless it is a local one.
pub fn mention(walker: &mut Walker, node: Node, name: &str, want: Want) {
    if local(walker, name, want).is_none() {
        walker.record(node, named(walker, name, want), Form::Mention);
    }
}

/// The type that is being walked. The way to it starts inside, where its private members are in sight.
pub fn own_type(walker: &Walker) -> Reference {
    match super::define::owner(walker) {
        Some(_) => Reference { root: Root::Here(walker.namespace.clone()), steps: Vec::new() }
            .member(&Want::Type.mark(split(&walker.namespace).1)),
        None => Reference::UNKNOWN,
    }
}

/// Records a call of `callee` with the arguments in `list`. Those are not walked.
pub fn call(walker: &mut Walker, node: Node, callee: Reference, list: Vec<Node>) {
    let argument = |own: Node| match own.kind() {
        "argument" | "attribute_argument" => {
            let is_by_reference = child(own, "ref").or(child(own, "out")).is_some();
            let value = children(own).pop().map(|value| walker.argument(value)).unwrap_or_default();
            let keyword = field(own, "name").map(|name| identifier(walker, name));
            Argument { keyword, plain: value.plain.filter(|_| !is_by_reference), name: value.name }
        }
        _ => walker.argument(own),
    };
    let arguments = list.into_iter().map(argument).collect();
    walker.record(node, callee, Form::Call(Call { arguments, ..Call::default() }));
}

/// Records a call of a constructor of the type `of`.
pub fn construct(walker: &mut Walker, node: Node, of: Reference, list: Vec<Node>) {
    if let Some(of) = of.known() {
        call(walker, node, of.member(CONSTRUCTOR), list);
    }
}
