//! Go's definitions and uses.

use std::collections::BTreeSet;

use crate::declared::text;
use crate::extract::walker::{Local, Walker, child, children, children_of, field, fields, first};
use crate::model::{
    Argument, Call, Callable, Definition, Form, Kind, Parameter, Passing, Plain, Reference, Step, Visibility,
    words,
};
use crate::tree::Node;

pub fn visit(walker: &mut Walker, node: Node) {
    super::claims::record(walker, node);
    match node.kind() {
        "import_spec" => import(walker, node),
        "function_declaration" | "method_declaration" | "func_literal" => generic(walker, node, function),
        "type_spec" | "type_alias" => generic(walker, node, named_type),
        "var_spec" | "const_spec" => {
            variables(walker, fields(node, "name"), field(node, "type"), field(node, "value"))
        }
        "short_var_declaration" => variables(walker, children_of(node, "left"), None, field(node, "right")),
        "range_clause" | "receive_statement" => {
            walker.visit_field(node, "right");
            walker.bind_field(node, &["left"]);
        }
        "block"
        | "if_statement"
        | "for_statement"
        | "expression_switch_statement"
        | "type_switch_statement"
        | "expression_case"
        | "type_case"
        | "communication_case"
        | "default_case" => walker.scoped(|walker| {
            walker.bind_field(node, &["alias"]);
            walker.visit_children(node);
        }),
        "call_expression" => call(walker, node),
        "composite_literal" => {
            walker.visit_field(node, "type");
            field(node, "body").into_iter().for_each(|body| literal(walker, node, body, field(node, "type")));
        }
        "parameter_declaration" | "variadic_parameter_declaration" => walker.visit_field(node, "type"),
        "identifier" | "type_identifier" => walker.mention_name(node),
        "selector_expression" | "qualified_type" => {
            walker.record(node, reference(walker, node), Form::Mention);
            walker.visit_field(node, "operand");
        }
        _ => walker.visit_children(node),
    }
}

pub fn reference(walker: &Walker, node: Node) -> Reference {
    let of = |inner: Option<Node>| inner.map_or(Reference::UNKNOWN, |inner| reference(walker, inner));
    match node.kind() {
        "identifier" | "type_identifier" | "package_identifier" => walker.name(&walker.text(node)),
        "selector_expression" => of(field(node, "operand")).member(&walker.field_text(node, "field")),
        "qualified_type" => of(field(node, "package")).member(&walker.field_text(node, "name")),
        "call_expression" => of(field(node, "function")).then(Step::Call),
        "composite_literal" => of(field(node, "type")).then(Step::Instance),
        "unary_expression" if child(node, "&").or(child(node, "*")).is_some() => of(field(node, "operand")),
        "pointer_type" | "parenthesized_expression" | "generic_type" | "type_elem" => of(first(node)),
        _ => Reference::UNKNOWN,
    }
}

fn instance(walker: &Walker, written: Node) -> Option<Reference> {
    reference(walker, written).then(Step::Instance).known()
}

fn names(walker: &Walker, node: Node) -> Vec<String> {
    fields(node, "name").into_iter().map(|name| walker.text(name)).collect()
}

fn is_exported(name: &str) -> bool {
    name.split('.').all(|part| part.starts_with(char::is_uppercase))
}

fn define(walker: &mut Walker, name: String, definition: Definition) {
    walker.define(name.clone(), Definition { is_public: is_exported(&name), ..definition });
}

fn import_path<'s>(source: &'s str, spec: Node) -> &'s str {
    field(spec, "path").map_or("", |path| text(source, path)).trim_matches(['"', '`'])
}

/// The name by which a file knows an imported package.
pub fn import_name<'s>(source: &'s str, spec: Node) -> &'s str {
    let is_version = |part: &&str| part.strip_prefix('v').is_some_and(|number| number.parse::<u32>().is_ok());
    let last = import_path(source, spec).rsplit('/').find(|part| !is_version(part)).unwrap_or_default();
    // `gopkg.in/yaml.v3` is `yaml`, and `go-isatty` is `isatty`.
    let usual = last.trim_start_matches("go-").split(['.', '-']).next().unwrap_or(last);
    field(spec, "name").map_or(usual, |name| text(source, name))
}

fn import(walker: &mut Walker, node: Node) {
    let package = Reference::import(import_path(&walker.source, node));
    match import_name(&walker.source, node).to_owned() {
        name if name == "." => walker.import_all(node, package, false, Visibility::Everywhere),
        name => walker.import(name, package, false),
    }
}

/// `a, b int` is two parameters, and a bare type is one.
fn parameters(walker: &Walker, list: Vec<Node>) -> Vec<Parameter> {
    let declared = |node: Node| {
        let mut names = names(walker, node);
        if names.is_empty() {
            names.push(String::new());
        }
        let (written, is_rest) = (field(node, "type"), node.kind() == "variadic_parameter_declaration");
        let common = Parameter {
            passing: if is_rest { Passing::Rest } else { Passing::Position },
            type_text: written.map(|written| walker.spelling(written)),
            type_reference: written.filter(|_| !is_rest).and_then(|written| instance(walker, written)),
            ..Parameter::default()
        };
        names.into_iter().map(move |name| Parameter { name, ..common.clone() })
    };
    list.into_iter().flat_map(declared).collect()
}

pub fn results(walker: &Walker, function: Node) -> Vec<Parameter> {
    match field(function, "result") {
        Some(list) if list.kind() == "parameter_list" => parameters(walker, children(list)),
        Some(single) => {
            let type_text = Some(walker.spelling(single));
            vec![Parameter { type_text, type_reference: instance(walker, single), ..Parameter::default() }]
        }
        None => Vec::new(),
    }
}

fn signature(walker: &Walker, node: Node) -> Definition {
    let results = results(walker, node);
    let callable = Callable {
        parameters: parameters(walker, children_of(node, "parameters")),
        returns: results.iter().filter_map(|result| result.type_text.clone()).collect(),
        is_async: false,
        receiver: matches!(node.kind(), "method_declaration" | "method_elem").then(|| "self".to_owned()),
    };
    let target = results.into_iter().next().and_then(|result| result.type_reference);
    Definition { kind: Kind::Function, callables: vec![callable], target, ..Definition::default() }
}

fn function(walker: &mut Walker, node: Node, mut demands: BTreeSet<String>) {
    let receiver = parameters(walker, children_of(node, "receiver"));
    let owner = receiver.first().and_then(|receiver| receiver.type_text.as_deref()).unwrap_or_default();
    demands.extend(owner.starts_with('*').then(|| "pointer receiver".to_owned()));
    let owner = owner.trim_start_matches('*').split('[').next().unwrap_or_default();
    let name = walker.language.join(owner, &walker.field_text(node, "name"));
    let mut definition = Definition::default();
    walker.in_function(&name, |walker| {
        walker.bind_field(node, &["type_parameters"]);
        definition = signature(walker, node);
        walker.visit_fields(node, &["parameters", "result"]);
        let declared = parameters(walker, children_of(node, "parameters"));
        for parameter in [receiver.clone(), declared, results(walker, node)].concat() {
            let type_text = parameter.type_text.as_deref().filter(|_| parameter.takes_position());
            walker.bind(parameter.name.clone(), Local::typed(parameter.type_reference.clone(), type_text));
        }
        walker.visit_field(node, "body");
    });
    if node.kind() != "func_literal" {
        define(walker, name, Definition { demands, ..definition });
    }
}

fn named_type(walker: &mut Walker, node: Node, demands: BTreeSet<String>) {
    let (name, Some(written)) = (walker.field_text(node, "name"), field(node, "type")) else { return };
    visit(walker, written);
    if !walker.is_top_level() {
        return walker.bind(name, Local::UNKNOWN);
    }
    let is_interface = written.kind() == "interface_type";
    let mut definition = Definition { kind: Kind::Type, is_interface, demands, ..Definition::default() };
    let members = match written.kind() {
        "struct_type" => first(written).map(children).unwrap_or_default(),
        "interface_type" => children(written),
        _ => {
            definition.type_text = Some(walker.spelling(written));
            definition.is_open = true;
            definition.terms.stands_for =
                definition.type_text.clone().filter(|_| node.kind() == "type_alias");
            Vec::new()
        }
    };
    for member in members {
        let held = field(member, "type").unwrap_or(member);
        let mut names = names(walker, member);
        if names.is_empty() {
            // An embedded type lends its members. In a struct it is also a field of its own name.
            definition.bases.push(reference(walker, held));
            if is_interface {
                continue;
            }
            let spelled = walker.spelling(held);
            let bare = spelled.split('[').next().and_then(|text| text.rsplit(['.', '*']).next());
            names.extend(bare.map(str::to_owned));
        }
        let own = match member.kind() {
            "method_elem" => Definition { is_required: true, ..signature(walker, member) },
            _ => Definition {
                kind: Kind::Field,
                type_text: Some(walker.spelling(held)),
                target: instance(walker, held),
                ..Definition::default()
            },
        };
        definition.listed.extend(names.iter().filter(|_| !is_interface).cloned());
        let own = Definition { line: walker.line_of(member), ..own };
        names.into_iter().for_each(|member| define(walker, format!("{name}.{member}"), own.clone()));
    }
    define(walker, name, definition);
}

fn variables(walker: &mut Walker, names: Vec<Node>, written: Option<Node>, values: Option<Node>) {
    walker.visit_all(written.into_iter().chain(values));
    let is_constant = values.and_then(|list| list.parent()).is_some_and(|own| own.kind() == "const_spec");
    let values = values.map(children).unwrap_or_default();
    let type_text = written.map(|written| walker.spelling(written));
    let local = |index: usize| match (written, values.get(index)) {
        (None, Some(&value)) => {
            // Only a constant stays without a type.
            let plain = walker.plain(value).map(|plain| match plain {
                Plain::Integer if !is_constant => Plain::Typed("int".to_owned()),
                Plain::Fraction if !is_constant => Plain::Typed("float64".to_owned()),
                other => other,
            });
            Local { reference: reference(walker, value), plain }
        }
        _ => Local::typed(written.and_then(|written| instance(walker, written)), type_text.as_deref()),
    };
    for (name, local) in names.into_iter().zip((0..).map(local)).collect::<Vec<_>>() {
        let (name, target) = (walker.text(name), local.reference.clone().known());
        let (is_public, type_text) = (is_exported(&name), type_text.clone());
        let definition = Definition { is_public, type_text, target, ..Definition::default() };
        walker.declare(name, local, definition);
    }
}

fn call(walker: &mut Walker, node: Node) {
    let Some(function) = field(node, "function") else { return };
    let items = children_of(node, "arguments");
    let (spread, plain): (Vec<_>, Vec<_>) =
        items.into_iter().partition(|item| item.kind() == "variadic_argument");
    let arguments = plain.into_iter().map(|item| walker.argument(item)).collect();
    let call =
        Call { arguments, is_spread: !spread.is_empty(), is_awaited: None, receivers: receivers(node) };
    walker.record(node, reference(walker, function), Form::Call(call));
    walker.visit_callee(function, ["selector_expression", "operand"]);
    walker.visit_field(node, "arguments");
}

/// How many results the code around `call` takes, where it shows that.
fn receivers(call: Node) -> Option<usize> {
    let parent = call.parent()?;
    match parent.kind() {
        "binary_expression" => Some(1),
        "expression_list" if children(parent).len() == 1 => {
            let statement = parent.parent()?;
            let assigns = matches!(statement.kind(), "short_var_declaration" | "assignment_statement");
            assigns.then(|| children_of(statement, "left").len())
        }
        _ => None,
    }
}

/// `written` is the literal's type, which one inside a list or a map may leave out.
fn literal(walker: &mut Walker, node: Node, body: Node, written: Option<Node>) {
    let (mut fields, element_type) =
        (Vec::new(), written.and_then(|own| field(own, "element").or(field(own, "value"))));
    let mut values = Vec::new();
    for element in children(body) {
        let parts = if element.kind() == "keyed_element" { children(element) } else { vec![element] };
        let Some(value) = parts.last().copied().and_then(first) else { continue };
        let keyword = (parts.len() > 1).then(|| walker.text(parts[0]));
        fields.push(Argument { keyword, ..walker.argument(value) });
        values.push(value);
    }
    // A field that is left out takes its zero value.
    let built = written.and_then(|written| instance(walker, written)).unwrap_or(Reference::UNKNOWN);
    walker.record(node, built, Form::Build { fields, is_open: true });
    for value in values {
        match value.kind() {
            "literal_value" => literal(walker, value, value, element_type),
            _ => visit(walker, value),
        }
    }
}

/// Walks a declaration with its type parameters in scope, and hands `walk` their constraints.
fn generic(walker: &mut Walker, node: Node, walk: fn(&mut Walker, Node, BTreeSet<String>)) {
    let declared = children_of(node, "type_parameters");
    let receiver = children_of(node, "receiver").first().map(|own| walker.field_text(*own, "type"));
    let names = match receiver {
        Some(receiver) => words(&receiver).skip(1).map(str::to_owned).collect(),
        None => declared.iter().flat_map(|own| names(walker, *own)).collect(),
    };
    walker.with_generics(names, |walker| {
        let mut demands = BTreeSet::new();
        for own in declared {
            let Some(bound) = field(own, "type").map(|bound| walker.spelling(bound)) else { continue };
            let each =
                fields(own, "name").into_iter().map(|name| format!("{}: {bound}", walker.spelling(name)));
            demands.extend(each.filter(|demand| !demand.ends_with(": any")));
        }
        walk(walker, node, demands)
    });
}
