//! Python's functions and classes.

use super::{instance, reference, type_text};
use crate::extract::walker::{Exits, Local, Walker, child, children, children_of, field, first};
use crate::model::{Callable, Definition, Kind, Parameter, Passing, Reference, Terms, words};
use crate::tree::Node;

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
/// An attribute that only other methods set is part of their bodies, not of the class's contract.
const INITIALIZERS: [&str; 3] = ["__init__", "__post_init__", "__new__"];

pub fn decorated(walker: &mut Walker, node: Node) {
    let decorators: Vec<Node> =
        children(node).into_iter().filter(|part| part.kind() == "decorator").collect();
    decorators.iter().for_each(|decorator| walker.visit_children(*decorator));
    let last_name = |decorator: &Node| {
        let text = walker.spelling(*decorator);
        text.split('(').next().and_then(|name| name.rsplit(['.', '@']).next()).unwrap_or_default().to_owned()
    };
    let names: Vec<String> = decorators.iter().map(last_name).collect();
    field(node, "definition").into_iter().for_each(|inner| define(walker, inner, &names));
}

/// Its name says whether it is public.
pub fn define_named(walker: &mut Walker, name: String, definition: Definition) {
    let is_public = name
        .split('.')
        .all(|part| !part.starts_with('_') || (part.starts_with("__") && part.ends_with("__")));
    walker.define(name, Definition { is_public, ..definition });
}

pub fn qualified(walker: &Walker, name: &str) -> String {
    walker.language.join(walker.owner.as_deref().unwrap_or_default(), name)
}

/// Reads a function or a class, with the type parameters in its brackets.
pub fn define(walker: &mut Walker, node: Node, decorators: &[String]) {
    let name = |generic| walker.text(generic).split(':').next().unwrap_or_default().trim().to_owned();
    let generics = children_of(node, "type_parameters").into_iter().map(name).collect();
    let read = if node.kind() == "class_definition" { class } else { function };
    walker.with_generics(generics, |walker| read(walker, node, decorators));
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
    let Exits { raises, returned } = walker.in_function(&name, |walker| {
        if let Some(receiver) = &receiver {
            let own = if has(&["classmethod"]) { walker.own_type() } else { walker.own_instance() };
            walker.bind(receiver.name.clone(), Local::of(own));
        }
        for parameter in &parameters {
            let is_single = parameter.takes_position() || parameter.takes_name();
            walker.bind(
                parameter.name.clone(),
                if is_single { Local::of_parameter(parameter) } else { Local::UNKNOWN },
            );
        }
        walker.privately(!INITIALIZERS.contains(&own_name.as_str()), |walker| {
            walker.visit_fields(node, &["parameters", "return_type", "body"])
        });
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
    let receiver = receiver.filter(|_| !has(&["classmethod"]));
    let returns_receiver = receiver.as_ref().is_some_and(|own| returned.iter().eq([&own.name]));
    let common = Definition { target, raises, returned, returns_receiver, ..Definition::default() };
    let callable = Callable {
        parameters,
        returns: returns.iter().cloned().collect(),
        is_async: child(node, "async").is_some() && !walker.field_text(node, "body").contains("yield"),
        receiver: receiver.map(|_| "self".to_owned()),
    };
    // `__new__` is handed its class even when it is called on a value.
    let is_opaque = own_name == "__new__"
        || decorators.iter().any(|decorator| !TRANSPARENT.contains(&decorator.as_str()));
    let mut definition = if has(&PROPERTIES) {
        Definition { kind: Kind::Field, type_text: returns, ..common }
    } else {
        let is_required = has(&["abstractmethod"]);
        Definition { kind: Kind::Function, callables: vec![callable], is_opaque, is_required, ..common }
    };
    definition.terms.is_abstract = has(&["abstractmethod", "abstractproperty"]);
    definition.terms.is_override = has(&["override"]);
    define_named(walker, name, definition);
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
            ..Parameter::default()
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
    let unsubscripted = |base: Node<'_>| {
        reference(walker, field(base, "value").filter(|_| base.kind() == "subscript").unwrap_or(base))
    };
    let bases: Vec<Reference> =
        bases.into_iter().filter(|base| !is_marker(base)).map(unsubscripted).collect();
    let is_open = decorators.iter().any(|decorator| !TRANSPARENT.contains(&decorator.as_str()));
    let inherits = !bases.is_empty();
    let is_abstract = words(&walker.field_text(node, "superclasses"))
        .any(|word| ["ABC", "ABCMeta", "Protocol"].contains(&word));
    let terms = Terms { is_abstract, ..Terms::default() };
    define_named(
        walker,
        name.clone(),
        Definition { kind: Kind::Type, bases, is_open, terms, ..Definition::default() },
    );
    walker.with_owner(Some(name.clone()), |walker| walker.visit_field(node, "body"));

    let constructor = format!("{name}.__init__");
    if is_record && !walker.module.definitions.contains_key(&constructor) {
        let fields = children_of(node, "body").into_iter().filter_map(|it| record_field(walker, it));
        let callable = Callable {
            parameters: fields.collect(),
            receiver: Some("self".to_owned()),
            ..Callable::default()
        };
        // Inherited fields come first, and they are not in this file.
        define_named(
            walker,
            constructor,
            Definition { is_opaque: inherits, ..Definition::function(callable) },
        );
    }
}

/// A field of a dataclass, as a parameter of its constructor.
fn record_field(walker: &Walker, statement: Node) -> Option<Parameter> {
    let assignment = first(statement).filter(|inner| inner.kind() == "assignment")?;
    let type_text = type_text(walker, field(assignment, "type")?);
    let value = field(assignment, "right").map(|value| walker.spelling(value));
    let is_field = |value: &&str| value.starts_with("field(") || value.starts_with("dataclasses.field(");
    let settings = value.as_deref().filter(is_field);
    let is_marker = type_text.contains("ClassVar") || type_text.contains("KW_ONLY");
    if is_marker || settings.is_some_and(|text| text.contains("init=False")) {
        return None;
    }
    let default = value.clone().filter(|_| settings.is_none_or(|text| text.contains("default")));
    let (name, passing) = (walker.field_text(assignment, "left"), Passing::PositionOrName);
    let (is_optional, type_text) = (default.is_some(), Some(type_text));
    Some(Parameter { name, passing, is_optional, default, type_text, ..Parameter::default() })
}
