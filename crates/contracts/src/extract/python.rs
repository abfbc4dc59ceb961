//! Python.

use tree_sitter::Node;

use super::walker::{Local, Walker, awaiting, child, children, children_of, field, fields, first};
use crate::model::{Argument, Call, Callable, Definition, Form, Kind, Parameter, Passing, Reference, Step};

/// Decorators that leave a function's parameters as they are written.
const TRANSPARENT: [&str; 11] = [
    "staticmethod",
    "classmethod",
    "abstractmethod",
    "overload",
    "override",
    "final",
    "cache",
    "lru_cache",
    "contextmanager",
    "deprecated",
    "dataclass",
];
const PROPERTIES: [&str; 4] = ["property", "cached_property", "setter", "deleter"];
/// Code that catches one of these is probing for an interface, or testing that it is gone.
const PROBES: [&str; 4] = ["ImportError", "ModuleNotFoundError", "AttributeError", "TypeError"];

pub fn visit(walker: &mut Walker, node: Node) {
    match node.kind() {
        "import_statement" | "import_from_statement" => import(walker, node),
        "decorated_definition" => decorated(walker, node),
        "function_definition" | "lambda" => function(walker, node, &[]),
        "class_definition" => class(walker, node, &[]),
        "assignment" => assignment(walker, node),
        "call" => call(walker, node),
        "identifier" => walker.mention_name(node),
        "attribute" => {
            walker.record(node, reference(walker, node), Form::Mention);
            walker.visit_field(node, "object");
        }
        "keyword_argument" => walker.visit_field(node, "value"),
        "as_pattern_target" | "case_pattern" => walker.bind_pattern(node),
        "list_comprehension" | "set_comprehension" | "dictionary_comprehension" | "generator_expression" => {
            // The clauses bind the names that the body, written before them, uses.
            walker.scoped(|walker| {
                children(node).into_iter().skip(1).chain(first(node)).for_each(|part| visit(walker, part))
            });
        }
        "for_statement" | "for_in_clause" | "named_expression" => {
            field(node, "left")
                .or(field(node, "name"))
                .into_iter()
                .for_each(|target| walker.bind_pattern(target));
            walker.visit_children(node);
        }
        "raise_statement" => {
            let raised = first(node).map(|raised| walker.text(field(raised, "function").unwrap_or(raised)));
            let name = raised.as_deref().and_then(|name| name.rsplit('.').next());
            walker.raises.extend(name.filter(|name| name.starts_with(char::is_uppercase)).map(str::to_owned));
            walker.visit_children(node);
        }
        "try_statement" | "with_statement" | "if_statement" => guarded(walker, node),
        _ => walker.visit_children(node),
    }
}

fn guarded(walker: &mut Walker, node: Node) {
    let heads = children(node).into_iter().filter_map(|part| match part.kind() {
        "except_clause" => first(part).filter(|head| head.kind() != "block"),
        "with_clause" => Some(part),
        _ => None,
    });
    let probes =
        heads.map(|head| walker.text(head)).any(|head| PROBES.iter().any(|probe| head.contains(probe)));
    let outer = walker.is_guarded;
    walker.is_guarded |= probes || walker.field_text(node, "condition").contains("hasattr(");
    walker.visit_children(node);
    walker.is_guarded = outer;
}

fn reference(walker: &Walker, node: Node) -> Reference {
    let of = |inner: Option<Node>| inner.map_or(Reference::UNKNOWN, |inner| reference(walker, inner));
    match node.kind() {
        "identifier" => walker.name(&walker.text(node)),
        "attribute" => of(field(node, "object")).member(&walker.field_text(node, "attribute")),
        "call" => of(field(node, "function")).then(Step::Call),
        "await" | "parenthesized_expression" | "type" => of(first(node)),
        _ => Reference::UNKNOWN,
    }
}

/// A value of the annotated type. `X | None` counts as `X`.
fn instance(walker: &Walker, annotation: Node) -> Option<Reference> {
    let text = type_text(walker, annotation);
    let name = text
        .strip_suffix("|None")
        .or_else(|| text.strip_prefix("Optional[")?.strip_suffix(']'))
        .unwrap_or(&text);
    let mut parts =
        name.chars().all(|c| c.is_alphanumeric() || c == '_' || c == '.').then(|| name.split('.'))?;
    let root = if name == "Self" { walker.own_type() } else { walker.name(parts.clone().next()?) };
    parts.next();
    parts.fold(root, Reference::member).then(Step::Instance).known()
}

fn type_text(walker: &Walker, annotation: Node) -> String {
    let text = walker.spelling(annotation);
    match text.strip_prefix('"').and_then(|inner| inner.strip_suffix('"')) {
        Some(quoted) => quoted.replace(" | ", "|"),
        None => text,
    }
}

fn import(walker: &mut Walker, node: Node) {
    let from = field(node, "module_name").map(|module| Reference::import(&walker.spelling(module)));
    if let Some(module) = from.clone().filter(|_| child(node, "wildcard_import").is_some()) {
        walker.import_all(module);
    }
    for item in fields(node, "name") {
        let name = walker.spelling(field(item, "name").unwrap_or(item));
        let target = from.clone().map_or_else(|| Reference::import(&name), |module| module.member(&name));
        walker.record(item, target.clone(), Form::Mention);
        match (field(item, "alias"), name.split_once('.')) {
            (Some(alias), _) => walker.import(walker.text(alias), target, false),
            (None, Some((package, _))) => {
                walker.import(package.to_owned(), Reference::import(package), false)
            }
            (None, None) => walker.import(name, target, false),
        }
    }
}

fn decorated(walker: &mut Walker, node: Node) {
    let decorators: Vec<Node> =
        children(node).into_iter().filter(|part| part.kind() == "decorator").collect();
    decorators.iter().for_each(|decorator| walker.visit_children(*decorator));
    let last_name = |decorator: &Node| {
        let text = walker.spelling(*decorator);
        text.split('(').next().and_then(|name| name.rsplit(['.', '@']).next()).unwrap_or_default().to_owned()
    };
    let names: Vec<String> = decorators.iter().map(last_name).collect();
    match field(node, "definition") {
        Some(inner) if inner.kind() == "class_definition" => class(walker, inner, &names),
        Some(inner) => function(walker, inner, &names),
        None => {}
    }
}

fn is_public(name: &str) -> bool {
    name.split('.').all(|part| !part.starts_with('_') || (part.starts_with("__") && part.ends_with("__")))
}

fn qualified(walker: &Walker, name: &str) -> String {
    walker.language.join(walker.owner.as_deref().unwrap_or_default(), name)
}

fn function(walker: &mut Walker, node: Node, decorators: &[String]) {
    let has = |names: &[&str]| decorators.iter().any(|decorator| names.contains(&decorator.as_str()));
    let own_name = walker.field_text(node, "name");
    let name = qualified(walker, &own_name);
    let is_defined = walker.is_top_level() && !own_name.is_empty();
    let mut parameters = parameters(walker, node);
    let is_method = is_defined && walker.owner.is_some() && !has(&["staticmethod"]);
    let receiver = (is_method && parameters.first().is_some_and(Parameter::takes_position))
        .then(|| parameters.remove(0));

    walker.bind(own_name.clone(), Local::UNKNOWN);
    let raises = walker.in_function(&name, |walker| {
        if let Some(receiver) = &receiver {
            let own = if has(&["classmethod"]) { walker.own_type() } else { walker.own_instance() };
            walker.bind(receiver.name.clone(), Local::of(own));
        }
        for parameter in &parameters {
            let is_single = parameter.takes_position() || parameter.takes_name();
            let local = Local::typed(parameter.type_reference.clone(), parameter.type_text.as_deref());
            walker.bind(parameter.name.clone(), if is_single { local } else { Local::UNKNOWN });
        }
        ["parameters", "return_type", "body"].into_iter().for_each(|part| walker.visit_field(node, part));
    });
    if !is_defined {
        return;
    }

    if own_name == "__getattr__" {
        match walker.owner.clone().and_then(|owner| walker.module.definitions.get_mut(&owner)) {
            Some(class) => class.is_open = true,
            None => walker.module.is_open = true,
        }
    }
    let annotation = field(node, "return_type");
    let returns = annotation.map(|annotation| type_text(walker, annotation));
    let target = annotation.and_then(|annotation| instance(walker, annotation));
    let common = Definition { is_public: is_public(&name), target, raises, ..Definition::default() };
    let callable = Callable {
        parameters,
        returns: returns.iter().cloned().collect(),
        is_async: child(node, "async").is_some() && !walker.field_text(node, "body").contains("yield"),
        has_receiver: receiver.is_some() && !has(&["classmethod"]),
    };
    let is_opaque = decorators.iter().any(|decorator| !TRANSPARENT.contains(&decorator.as_str()));
    walker.define(
        name,
        match has(&PROPERTIES) {
            true => Definition { kind: Kind::Field, type_text: returns, ..common },
            false => Definition {
                kind: Kind::Function,
                callables: vec![callable],
                is_opaque,
                is_required: has(&["abstractmethod"]),
                ..common
            },
        },
    );
}

fn parameters(walker: &Walker, function: Node) -> Vec<Parameter> {
    let mut parameters: Vec<Parameter> = Vec::new();
    let mut plain = Passing::PositionOrName;
    for node in children_of(function, "parameters") {
        let name =
            field(node, "name").or(first(node).filter(|_| node.kind() == "typed_parameter")).unwrap_or(node);
        let passing = match name.kind() {
            "positional_separator" => {
                parameters.iter_mut().for_each(|earlier| earlier.passing = Passing::Position);
                continue;
            }
            "keyword_separator" => {
                plain = Passing::Name;
                continue;
            }
            "list_splat_pattern" => {
                plain = Passing::Name;
                Passing::Rest
            }
            "dictionary_splat_pattern" => Passing::NamedRest,
            _ => plain,
        };
        let (annotation, default) = (field(node, "type"), field(node, "value"));
        parameters.push(Parameter {
            name: walker.text(name).trim_start_matches('*').to_owned(),
            passing,
            is_optional: default.is_some(),
            default: default.map(|default| walker.spelling(default)),
            type_text: annotation.map(|annotation| type_text(walker, annotation)),
            type_reference: annotation.and_then(|annotation| instance(walker, annotation)),
        });
    }
    parameters
}

fn class(walker: &mut Walker, node: Node, decorators: &[String]) {
    let own_name = walker.field_text(node, "name");
    walker.visit_field(node, "superclasses");
    if !walker.is_top_level() {
        walker.bind(own_name, Local::UNKNOWN);
        return walker.with_owner(None, |walker| walker.scoped(|walker| walker.visit_field(node, "body")));
    }
    let name = qualified(walker, &own_name);
    let is_marker = |base: &Node| {
        let text = walker.text(*base);
        ["object", "ABC", "Generic", "Protocol", "NamedTuple"]
            .contains(&text.split('[').next().and_then(|name| name.rsplit('.').next()).unwrap_or_default())
    };
    let bases = children_of(node, "superclasses");
    let is_record = decorators.iter().any(|name| name == "dataclass")
        || walker.field_text(node, "superclasses").contains("NamedTuple");
    let bases: Vec<Reference> =
        bases.iter().filter(|base| !is_marker(base)).map(|base| reference(walker, *base)).collect();
    let is_open = decorators.iter().any(|decorator| !TRANSPARENT.contains(&decorator.as_str()));
    let inherits = !bases.is_empty();
    walker.define(
        name.clone(),
        Definition { kind: Kind::Type, is_public: is_public(&name), bases, is_open, ..Definition::default() },
    );
    walker.with_owner(Some(name.clone()), |walker| walker.visit_field(node, "body"));

    let constructor = format!("{name}.__init__");
    if is_record && !walker.module.definitions.contains_key(&constructor) {
        let parameters = children_of(node, "body")
            .into_iter()
            .filter_map(|statement| record_field(walker, statement))
            .collect();
        let callables = vec![Callable { parameters, has_receiver: true, ..Callable::default() }];
        // Inherited fields come first, and they are not in this file.
        let common = Definition { is_public: is_public(&name), is_opaque: inherits, ..Definition::default() };
        walker.define(constructor, Definition { kind: Kind::Function, callables, ..common });
    }
}

/// A field of a dataclass, as a parameter of its constructor.
fn record_field(walker: &Walker, statement: Node) -> Option<Parameter> {
    let assignment = first(statement).filter(|inner| inner.kind() == "assignment")?;
    let type_text = type_text(walker, field(assignment, "type")?);
    let value = field(assignment, "right").map(|value| walker.spelling(value));
    let settings = value
        .as_deref()
        .filter(|value| value.starts_with("field(") || value.starts_with("dataclasses.field("));
    if type_text.contains("ClassVar")
        || type_text.contains("KW_ONLY")
        || settings.is_some_and(|text| text.contains("init=False"))
    {
        return None;
    }
    let default = value.clone().filter(|_| settings.is_none_or(|text| text.contains("default")));
    let (name, passing) = (walker.field_text(assignment, "left"), Passing::PositionOrName);
    Some(Parameter {
        name,
        passing,
        is_optional: default.is_some(),
        default,
        type_text: Some(type_text),
        type_reference: None,
    })
}

fn assignment(walker: &mut Walker, node: Node) {
    let (Some(left), annotation, value) = (field(node, "left"), field(node, "type"), field(node, "right"))
    else {
        return;
    };
    annotation.into_iter().chain(value).for_each(|part| visit(walker, part));
    let type_text = annotation.map(|annotation| type_text(walker, annotation));
    let local = match (annotation, value) {
        (None, Some(value)) => {
            Local { reference: reference(walker, value), category: walker.category(value) }
        }
        _ => {
            Local::typed(annotation.and_then(|annotation| instance(walker, annotation)), type_text.as_deref())
        }
    };
    let is_own = |object: Node| walker.owner.is_some() && reference(walker, object) == walker.own_instance();
    let own_name = match left.kind() {
        "identifier" if walker.is_top_level() => walker.text(left),
        "identifier" => return walker.assign(&walker.text(left), local),
        "attribute" if field(left, "object").is_some_and(is_own) => walker.field_text(left, "attribute"),
        "attribute" | "subscript" => return first(left).into_iter().for_each(|object| visit(walker, object)),
        _ => return children(left).into_iter().for_each(|part| unpack(walker, part)),
    };
    if own_name == "__all__" {
        return export(walker, value);
    }
    let (name, kind) =
        (qualified(walker, &own_name), if walker.owner.is_some() { Kind::Field } else { Kind::Value });
    walker.define(
        name.clone(),
        Definition {
            kind,
            is_public: is_public(&name),
            type_text,
            target: local.reference.known(),
            ..Definition::default()
        },
    );
}

/// One target of `a, self.b = …`.
fn unpack(walker: &mut Walker, target: Node) {
    let (name, kind) = match target.kind() {
        "attribute" if walker.owner.is_some() => (walker.field_text(target, "attribute"), Kind::Field),
        "identifier" if walker.is_top_level() => (walker.text(target), Kind::Value),
        _ => return walker.bind_pattern(target),
    };
    let name = qualified(walker, &name);
    walker.define(name.clone(), Definition { kind, is_public: is_public(&name), ..Definition::default() });
}

/// An import that `__all__` lists is part of the module's own interface.
fn export(walker: &mut Walker, list: Option<Node>) {
    for item in list.map(children).unwrap_or_default() {
        let name = walker.spelling(item).replace('"', "");
        walker.module.definitions.get_mut(&name).into_iter().for_each(|listed| listed.is_public = true);
    }
}

fn call(walker: &mut Walker, node: Node) {
    let (Some(function), Some(list)) = (field(node, "function"), field(node, "arguments")) else { return };
    let mut call = Call { is_awaited: awaiting(node), ..Call::default() };
    for item in if list.kind() == "argument_list" { children(list) } else { vec![list] } {
        match (item.kind(), field(item, "value")) {
            ("list_splat" | "dictionary_splat", _) => call.is_spread = true,
            ("keyword_argument", Some(value)) => {
                call.arguments.push(Argument {
                    keyword: Some(walker.field_text(item, "name")),
                    ..walker.argument(value)
                });
            }
            _ => call.arguments.push(walker.argument(item)),
        }
    }
    walker.module.is_open |= matches!(walker.text(function).as_str(), "globals" | "exec");
    walker.record(node, reference(walker, function), Form::Call(call));
    match function.kind() {
        "identifier" => {}
        "attribute" => walker.visit_field(function, "object"),
        _ => visit(walker, function),
    }
    visit(walker, list);
}
