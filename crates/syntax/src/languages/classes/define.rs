//! The definitions of types, methods and fields.

use std::collections::BTreeSet;

use crate::tree::Node;

use super::scope::outermost;
use super::uses::{self, held, own_type};
use super::{BASE, CONSTRUCTOR, Dialect, Want, join};
use crate::extract::walker::{Local, Walker, child, children, field, fields};
use crate::model::{
    Call, Callable, Definition, Form, Kind, Module, Parameter, Passing, Reference, Step, Visibility,
};
use crate::suite::outline::{is_among, line};

/// A method with more is not looked into.
const MOST_OVERLOADS: usize = 256;

/// Adds a definition. One of the same name is an overload, another part, or for another build.
pub fn add(module: &mut Module, name: String, new: Definition) {
    let Some(old) = module.definitions.get_mut(&name) else {
        module.definitions.insert(name, new);
        return;
    };
    match (old.kind, new.kind) {
        (Kind::Function, Kind::Function) if old.overloads.len() < MOST_OVERLOADS => {
            let mut all = old.each_overload().to_vec();
            for own in new.each_overload() {
                if !all
                    .iter()
                    .any(|known| known.callables == own.callables && known.visibility == own.visibility)
                {
                    all.push(own.clone());
                }
            }
            *old = Definition::overloaded(all);
        }
        (Kind::Type, Kind::Type) => {
            let bases = Vec::from_iter(new.bases.into_iter().filter(|base| !old.bases.contains(base)));
            old.bases.extend(bases);
            old.is_open |= new.is_open;
            old.is_public |= new.is_public;
            old.visibility = new.visibility.max(old.visibility.clone());
        }
        _ if new.visibility > old.visibility => *old = new,
        _ if (old.kind, &old.type_text, &old.target) == (new.kind, &new.type_text, &new.target) => {}
        _ => old.is_opaque |= new.visibility == old.visibility,
    }
}

/// Adds a member of the type that is being walked.
pub fn member(walker: &mut Walker, name: &str, definition: Definition) {
    add(&mut walker.module, join(&walker.namespace, name), definition);
}

/// The keywords before a declaration, and Java's annotations.
pub fn modifiers<'t>(node: Node<'t>) -> Vec<Node<'t>> {
    match child(node, "modifiers") {
        Some(list) => list.children().collect(),
        None => children(node).into_iter().filter(|own| own.kind() == "modifier").collect(),
    }
}

pub fn has(walker: &Walker, node: Node, modifier: &str) -> bool {
    modifiers(node).into_iter().any(|own| walker.text(own) == modifier)
}

pub fn owner(walker: &Walker) -> Option<&Definition> {
    walker.module.definitions.get(&walker.namespace).filter(|own| own.kind == Kind::Type)
}

/// A definition that all may use who can use its owner.
pub fn public(walker: &Walker, kind: Kind) -> Definition {
    Definition { kind, is_public: owner(walker).is_none_or(|owner| owner.is_public), ..Definition::default() }
}

pub fn private(walker: &Walker, kind: Kind) -> Definition {
    let visibility = Visibility::Module(outermost(&walker.module, &walker.namespace).to_owned());
    Definition { kind, visibility, ..Definition::default() }
}

/// What the modifiers of a declaration say.
pub fn marked(dialect: &dyn Dialect, walker: &Walker, node: Node, kind: Kind) -> Definition {
    let words = Vec::from_iter(modifiers(node).into_iter().map(|own| walker.text(own)));
    let has = |any: &str| words.iter().any(|word| is_among(any, word));
    let is_in_interface = owner(walker).is_some_and(|owner| owner.is_interface);
    // Another part of a type may say that it is public.
    let is_open_to_all = is_in_interface || (kind == Kind::Type && has("partial"));
    let mut own = match dialect.lesser_access(walker, &words) {
        _ if child(node, "explicit_interface_specifier").is_some() => private(walker, kind),
        _ if has("public protected") || (is_open_to_all && !has("private internal file")) => {
            public(walker, kind)
        }
        Some(visibility) => Definition { kind, visibility, ..Definition::default() },
        None => private(walker, kind),
    };
    own.line = line(field(node, "name").unwrap_or(node));
    own.terms.is_abstract = kind == Kind::Type && has("abstract");
    if has("static const") {
        own.make_static();
    }
    let is_fixed = kind == Kind::Function && has("static");
    let demands = words.iter().filter(|word| is_among("protected abstract final sealed readonly", word));
    own.demands.extend(demands.filter(|word| !is_fixed || *word != "final").cloned());
    if kind != Kind::Type {
        own.is_required = has("abstract");
        own.terms.is_override = has("override @Override");
        own.demands.retain(|word| kind == Kind::Field || word != "readonly");
    }
    own.promises.extend(has("const").then(|| "const".to_owned()));
    let is_virtual = has("virtual override") && !has("sealed");
    own.promises.extend(is_virtual.then(|| "virtual".to_owned()));
    own
}

/// A member of an interface with no body must be implemented.
pub fn require_in_interface(walker: &Walker, own: &mut Definition) {
    if owner(walker).is_some_and(|owner| owner.is_interface) && !own.demands.contains("static") {
        own.is_required = true;
        own.demands.insert("abstract".to_owned());
    }
}

pub fn type_parameters<'t>(node: Node<'t>) -> Vec<Node<'t>> {
    let list = child(node, "type_parameters").or(child(node, "type_parameter_list"));
    list.map(children).unwrap_or_default()
}

pub fn parameter_name<'t>(node: Node<'t>) -> Option<Node<'t>> {
    field(node, "name")
        .or_else(|| field(child(node, "variable_declarator")?, "name"))
        .or_else(|| child(node, "type_identifier").filter(|_| node.kind() == "type_parameter"))
}

/// Walks a declaration with its type parameters in scope, and hands `walk` their bounds.
pub fn generic(walker: &mut Walker, node: Node, walk: impl FnOnce(&mut Walker, BTreeSet<String>)) {
    let declared = type_parameters(node);
    let names = Vec::from_iter(declared.iter().filter_map(|own| Some(walker.text(parameter_name(*own)?))));
    walker.with_generics(names.clone(), |walker| {
        walker.scoped(|walker| {
            names.iter().for_each(|name| walker.bind(Want::Type.mark(name), Local::UNKNOWN));
            let inline = declared
                .iter()
                .filter_map(|own| Some((parameter_name(*own)?, children(child(*own, "type_bound")?))));
            let clauses =
                children(node).into_iter().filter(|own| own.kind() == "type_parameter_constraints_clause");
            let clauses = clauses.filter_map(|clause| {
                children(clause).split_first().map(|(name, rest)| (*name, rest.to_vec()))
            });
            let mut bounds = BTreeSet::new();
            for (name, all) in inline.chain(clauses) {
                bounds.extend(
                    all.into_iter().map(|own| format!("{}: {}", walker.spelling(name), walker.spelling(own))),
                );
            }
            walk(walker, bounds)
        })
    });
}

/// The types that a declaration extends or implements. A base class comes first.
pub fn bases<'t>(node: Node<'t>) -> Vec<Node<'t>> {
    const LISTS: &str =
        "superclass super_interfaces extends_interfaces type_list base_list primary_constructor_base_type";
    let inside = |own: Node<'t>| match own.kind() {
        kind if is_among(LISTS, kind) => bases(own),
        "argument_list" => Vec::new(),
        _ => Vec::from_iter(is_among(LISTS, node.kind()).then_some(own)),
    };
    children(node).into_iter().flat_map(inside).collect()
}

/// Defines the type `name` that `node` declares, and walks it. `head` has what only its language can tell.
pub fn named_type(dialect: &dyn Dialect, walker: &mut Walker, node: Node, name: &str, mut head: Definition) {
    let kind = match node.kind().trim_end_matches("_declaration") {
        "record" if child(node, "struct").is_some() => "struct",
        "annotation_type" => "annotation",
        kind => kind,
    };
    if is_among("interface annotation enum struct record delegate", kind) {
        head.promises.insert(kind.to_owned());
    }
    head.is_interface = is_among("interface annotation", kind);
    if head.is_interface {
        head.demands.remove("abstract");
        head.demands.insert(kind.to_owned());
    }
    generic(walker, node, |walker, bounds| {
        head.demands.extend(bounds);
        let written =
            bases(node).into_iter().filter(|_| kind != "enum" || dialect.library().inherits_from_interfaces);
        head.bases.extend(written.map(|base| dialect.named_type(walker, base)));
        inside(walker, name, head, |walker| {
            let list = field(node, "parameters").or(child(node, "parameter_list"));
            walker.scoped(|walker| uses::parts(dialect, walker, node, &["body", "modifiers"]));
            walker.visit_field(node, "body");
            if let Some(list) = list.filter(|_| kind != "delegate") {
                components(dialect, walker, list, node.kind() == "record_declaration");
            }
            if is_among("class struct record", kind) {
                implicit_constructor(walker, node, kind == "struct");
            }
        })
    });
}

/// Defines the type `name`, and walks its inside.
pub fn inside(walker: &mut Walker, name: &str, head: Definition, walk: impl FnOnce(&mut Walker)) {
    member(walker, name, head);
    let inner = join(&walker.namespace, name);
    let outer = std::mem::replace(&mut walker.namespace, inner);
    walk(walker);
    walker.namespace = outer;
}

/// The parameters after a type's name make a constructor and fields, and in a record ways to read them.
fn components(dialect: &dyn Dialect, walker: &mut Walker, list: Node, is_record: bool) {
    let (callable, ending) = (callable(dialect, walker, list), dialect.library().field_ending);
    for Parameter { name, type_text, type_reference: target, passing, .. } in callable.parameters.clone() {
        let target = target.filter(|_| passing != Passing::Rest);
        let is_read_by_method = is_record && !ending.is_empty();
        if is_read_by_method {
            let reader = Callable { returns: Vec::from_iter(type_text.clone()), ..Callable::default() };
            let head = public(walker, Kind::Function);
            member(walker, &name, Definition { callables: vec![reader], target: target.clone(), ..head });
        }
        let head = if is_record && !is_read_by_method { public } else { private }(walker, Kind::Field);
        let key = join(&walker.namespace, &[&name, ending].concat());
        walker.module.definitions.entry(key).or_insert(Definition { type_text, target, ..head });
    }
    member(walker, CONSTRUCTOR, Definition { callables: vec![callable], ..public(walker, Kind::Function) });
}

fn implicit_constructor(walker: &mut Walker, node: Node, is_always_there: bool) {
    let has_one = walker.module.definitions.contains_key(&join(&walker.namespace, CONSTRUCTOR));
    let may_have_one = owner(walker).is_some_and(|own| {
        own.is_partial || own.is_open || own.demands.contains("static") && child(node, "modifier").is_some()
    });
    if is_always_there || !(has_one || may_have_one) {
        let callables = vec![Callable::default()];
        member(walker, CONSTRUCTOR, Definition { callables, ..public(walker, Kind::Function) });
        implicit_base_call(walker, node);
    }
}

/// A constructor that names no other one runs that of its base class, with no arguments.
pub fn implicit_base_call(walker: &mut Walker, declaration: Node) {
    let has_base = owner(walker).is_some_and(|own| !own.bases.is_empty());
    if let Some(name) = field(declaration, "name").filter(|_| has_base) {
        walker.record(name, own_type(walker).member(BASE).member(CONSTRUCTOR), Form::Call(Call::default()));
    }
}

/// The written type of a parameter in Java's or C#'s list, whose `params` one has no node of its own.
pub struct Written<'t> {
    pub name: Node<'t>,
    pub of: Option<Node<'t>>,
    pub is_rest: bool,
    /// The whole parameter, if it is a node.
    pub node: Option<Node<'t>>,
}

pub fn parameters<'t>(list: Node<'t>) -> Vec<Written<'t>> {
    let each = children(list).into_iter().filter_map(|node| {
        let is_rest = node.kind() == "spread_parameter";
        let of = match node.kind() {
            "formal_parameter" | "parameter" => field(node, "type"),
            "spread_parameter" => children(node).into_iter().find(|own| own.kind() != "modifiers"),
            _ => return None,
        };
        Some(Written { name: parameter_name(node)?, of, is_rest, node: Some(node) })
    });
    let rest =
        field(list, "name").map(|name| Written { name, of: field(list, "type"), is_rest: true, node: None });
    each.chain(rest).collect()
}

pub fn callable(dialect: &dyn Dialect, walker: &Walker, list: Node) -> Callable {
    let mut callable = Callable::default();
    for Written { name, of, is_rest, node } in parameters(list) {
        let words =
            Vec::from_iter(node.map(modifiers).unwrap_or_default().into_iter().map(|own| walker.text(own)));
        let way = words
            .iter()
            .find(|word| is_among("ref out", word))
            .map_or(String::new(), |word| format!("{word} "));
        let dimensions = node.map(|node| walker.field_text(node, "dimensions")).unwrap_or_default();
        let type_text = of.map(|of| format!("{way}{}{dimensions}", walker.spelling(of)));
        if words.iter().any(|word| word == "this") {
            callable.receiver = type_text.map(|text| format!("this {text}"));
            continue;
        }
        let default = node.filter(|node| child(*node, "=").is_some()).and_then(|node| children(node).pop());
        callable.parameters.push(Parameter {
            name: uses::identifier(walker, name),
            passing: match list.kind() {
                _ if is_rest => Passing::Rest,
                "formal_parameters" => Passing::Position,
                _ => Passing::PositionOrName,
            },
            is_optional: default.is_some()
                || node.is_some_and(|own| walker.text(own).starts_with("[Optional")),
            default: default.map(|value| walker.spelling(value)),
            type_reference: of.filter(|_| dimensions.is_empty()).and_then(|of| held(dialect, walker, of)),
            type_text,
            ..Parameter::default()
        });
    }
    callable
}

/// Walks a method, a constructor or the like, and gives its definition.
pub fn function(dialect: &dyn Dialect, walker: &mut Walker, node: Node, name: &str) -> Definition {
    let mut own = marked(dialect, walker, node, Kind::Function);
    let count = field(node, "parameters").map_or(0, |list| parameters(list).len());
    let is_of_any_object = match name.to_lowercase().as_str() {
        "equals" => count == 1 && walker.field_text(node, "parameters").contains("Object "),
        name => count == 0 && is_among("tostring hashcode", name),
    };
    // A record's accessor is marked so too.
    let is_accessor = count == 0
        && owner(walker).is_some_and(|it| it.promises.contains("record"))
        && has(walker, node, "@Override");
    own.terms.is_override =
        (own.terms.is_override && !is_accessor) || (is_of_any_object && node.kind() == "method_declaration");
    if field(node, "body").is_none() && node.kind() == "method_declaration" && !own.terms.is_override {
        require_in_interface(walker, &mut own);
    }
    generic(walker, node, |walker, bounds| {
        own.demands.extend(bounds);
        let result = field(node, "returns").or(field(node, "type"));
        let mut callable =
            field(node, "parameters").map(|list| callable(dialect, walker, list)).unwrap_or_default();
        callable.returns.extend(result.map(|result| walker.spelling(result)));
        own.target =
            result.filter(|_| field(node, "dimensions").is_none()).and_then(|it| held(dialect, walker, it));
        own.callables.push(callable);
        let within = join(super::split(&walker.namespace).1, name);
        own.raises = walker.in_function(&within, |walker| uses::parts(dialect, walker, node, &[])).raises;
    });
    own
}

/// A field, a constant, a property or an event of the type `written`.
pub fn data(dialect: &dyn Dialect, walker: &Walker, node: Node, written: Option<Node>) -> Definition {
    Definition {
        type_text: written.map(|written| walker.spelling(written)),
        target: written.and_then(|written| held(dialect, walker, written)),
        ..marked(dialect, walker, node, Kind::Field)
    }
}

/// Defines each field that `list`, a part of the declaration `node`, names. Their values are walked.
pub fn each_field(dialect: &dyn Dialect, walker: &mut Walker, list: Node, own: &Definition) {
    for declarator in children(list).into_iter().filter(|own| own.kind() == "variable_declarator") {
        let mut own = own.clone();
        if let Some(dimensions) = field(declarator, "dimensions") {
            (own.target, own.type_text) = (None, own.type_text.map(|text| text + &walker.text(dimensions)));
        }
        for name in fields(declarator, "name") {
            let name = uses::identifier(walker, name);
            // In a local class it hides the variables around that.
            if walker.local(&name).is_some() {
                walker.bind(name.clone(), Local::of(own.target.clone().unwrap_or(Reference::UNKNOWN)));
            }
            member(walker, &(name + dialect.library().field_ending), own.clone());
        }
        walker.scoped(|walker| uses::parts(dialect, walker, declarator, &[]));
    }
}

pub fn enum_value(dialect: &dyn Dialect, walker: &mut Walker, node: Node) {
    let mut own =
        Definition { target: Some(own_type(walker).then(Step::Instance)), ..public(walker, Kind::Field) };
    own.make_static();
    let Some(name) = field(node, "name") else { return };
    member(walker, &(uses::identifier(walker, name) + dialect.library().field_ending), own);
}
