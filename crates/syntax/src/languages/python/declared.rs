//! Python's names that a second declaration would silently replace, or that may not be repeated.

use std::collections::{HashMap, HashSet};

use crate::declared::{Declared, text};
use crate::extract::walker::{children, field, fields, first};
use crate::tree::Node;

/// A function under a decorator with one of these words may have namesakes.
const OVERLOADING: [&str; 8] =
    ["overload", "register", "dispatch", "multimethod", "given", "when", "then", "step"];

pub fn declared_in(source: &str, scope: Node) -> Vec<Declared> {
    let each = |space, name: fn(Node) -> Option<Node>| {
        children(scope).into_iter().filter_map(name).map(|name| Declared::at(source, name, space)).collect()
    };
    match scope.kind() {
        "module" | "block" => body(source, scope),
        "parameters" | "lambda_parameters" => each("parameter", parameter_name),
        "argument_list" => {
            each("keyword argument", |item| field(item, "name").filter(|_| item.kind() == "keyword_argument"))
        }
        "dictionary" => {
            let keys = children(scope).into_iter().filter_map(|pair| field(pair, "key"));
            keys.filter(|key| matches!(key.kind(), "string" | "integer" | "identifier" | "attribute"))
                .map(|key| Declared::named(&text(source, key).replace('\'', "\""), key, "key"))
                .collect()
        }
        _ => Vec::new(),
    }
}

fn parameter_name(parameter: Node) -> Option<Node> {
    match parameter.kind() {
        "identifier" => Some(parameter),
        _ => parameter_name(first(parameter)?),
    }
}

fn body(source: &str, scope: Node) -> Vec<Declared> {
    let class = scope.parent().filter(|parent| parent.kind() == "class_definition");
    let is_namespace = scope.kind() == "module" || class.is_some();
    let bases = class.and_then(|class| field(class, "superclasses")).map_or("", |bases| text(source, bases));
    let is_enum = bases.contains("Enum") || bases.contains("Flag");
    let statements = children(scope);
    let mut by_statement = Vec::new();
    for statement in &statements {
        let mut own = match statement.kind() {
            "import_statement" | "import_from_statement" if is_namespace => imports(source, *statement),
            "expression_statement" if is_namespace => assigned(source, *statement, is_enum),
            _ => Vec::from_iter(defined(source, *statement)),
        };
        own.retain(|own| own.name != "_");
        by_statement.push(own);
    }
    let mut seen = HashSet::new();
    if !by_statement.iter().flatten().all(|own| seen.insert(own.name.clone())) {
        mark_shadowing(source, &statements, &mut by_statement, is_namespace);
    }
    by_statement.concat()
}

/// A name is replaced on purpose if its old value was used up by then, or goes into the new one. Each such
/// value gets a condition of its own.
fn mark_shadowing(source: &str, statements: &[Node], declared: &mut [Vec<Declared>], is_namespace: bool) {
    #[derive(Default)]
    struct Uses {
        at_once: bool,
        in_a_function: bool,
        replacements: usize,
        value: Option<String>,
    }
    let mut by_name: HashMap<String, Uses> = HashMap::new();
    for (statement, declared) in statements.iter().zip(declared) {
        let mut mentions = Vec::new();
        find_mentions(*statement, false, &mut mentions);
        let mut own_mentions = HashSet::new();
        for (name, is_deferred) in mentions.into_iter().map(|(node, is)| (text(source, node), is)) {
            let Some(uses) = by_name.get_mut(name) else { continue };
            if is_deferred && is_namespace {
                uses.in_a_function = true;
            } else {
                uses.at_once = true;
                own_mentions.insert(name);
            }
        }
        for own in declared {
            let uses = by_name.entry(own.name.clone()).or_default();
            let is_meant = own_mentions.contains(own.name.as_str()) || (uses.at_once && !uses.in_a_function);
            // A package often offers the names of its modules again.
            let is_above =
                |one: &String, other: &String| one.ends_with('.') && other.starts_with(one.as_str());
            if uses
                .value
                .as_ref()
                .zip(own.value.as_ref())
                .is_some_and(|(a, b)| is_above(a, b) || is_above(b, a))
            {
                own.value = uses.value.clone();
            }
            let replacements = uses.replacements + usize::from(is_meant);
            *uses = Uses { replacements, value: own.value.clone(), ..Uses::default() };
            own.condition = uses.replacements.to_string();
        }
    }
}

/// The names that `node` reads, each with whether that happens only when a function is called.
fn find_mentions<'t>(node: Node<'t>, is_deferred: bool, found: &mut Vec<(Node<'t>, bool)>) {
    let (bound, body) = match node.kind() {
        "identifier" => return found.push((node, is_deferred)),
        "import_statement" | "import_from_statement" => return,
        "assignment" => (field(node, "left").filter(|left| left.kind() == "identifier"), None),
        "attribute" => (field(node, "attribute"), None),
        "function_definition" | "lambda" => (field(node, "name"), field(node, "body")),
        "typed_parameter" => (first(node), None),
        _ => (field(node, "name"), None),
    };
    for part in children(node).into_iter().filter(|part| Some(*part) != bound) {
        if node.kind() != "parameters" || part.kind() != "identifier" {
            find_mentions(part, is_deferred || Some(part) == body, found);
        }
    }
}

fn defined(source: &str, statement: Node) -> Option<Declared> {
    let definition = match statement.kind() {
        "function_definition" | "class_definition" => statement,
        "decorated_definition" => field(statement, "definition")?,
        _ => return None,
    };
    let is_overloading = |decorator: &Node| {
        let name = text(source, *decorator).split('(').next().unwrap_or_default();
        decorator.kind() == "decorator" && OVERLOADING.iter().any(|word| name.contains(word))
    };
    let name = field(definition, "name").filter(|_| !children(statement).iter().any(is_overloading))?;
    Some(Declared::at(source, name, "name"))
}

fn imports(source: &str, statement: Node) -> Vec<Declared> {
    let module = match field(statement, "module_name").map_or("", |module| text(source, module)) {
        "typing_extensions" | "collections.abc" => "typing",
        module => module.trim_end_matches('.'),
    };
    let import = |item: Node| {
        let written = text(source, field(item, "name").unwrap_or(item));
        let (name, target) = match field(item, "alias") {
            Some(alias) => (text(source, alias), written),
            None => written.split('.').next().map_or((written, written), |package| (package, package)),
        };
        Declared { value: Some(format!("{target} from {module}.")), ..Declared::named(name, item, "name") }
    };
    fields(statement, "name").into_iter().map(import).collect()
}

fn assigned(source: &str, statement: Node, is_enum: bool) -> Vec<Declared> {
    let Some(assignment) = first(statement).filter(|inner| inner.kind() == "assignment") else {
        return Vec::new();
    };
    let Some(name) = field(assignment, "left").filter(|left| left.kind() == "identifier") else {
        return Vec::new();
    };
    let right = field(assignment, "right");
    let value = (!is_enum).then(|| text(source, assignment).to_owned());
    // Two members with one value become one member with two names.
    let literal = right.filter(|right| is_enum && matches!(right.kind(), "integer" | "string"));
    let own = Declared { value, ..Declared::at(source, name, "name") };
    [own].into_iter().chain(literal.map(|literal| Declared::at(source, literal, "enum value"))).collect()
}
