//! Java's definitions and uses.

use crate::tree::Node;

use super::Java;
use crate::extract::walker::{Local, Walker, child, children, children_of, field, fields, first};
use crate::languages::classes::uses::{self, own_type};
use crate::languages::classes::{BASE, Basic, CONSTRUCTOR, Want, define, imported, join, split};
use crate::model::{Callable, Definition, Form, Kind, Plain, Reference, Root, Step, Visibility};
use crate::suite::outline::{is_among, line};

/// To declare one of these asks nothing of callers.
const UNCHECKED: &str = "RuntimeException IllegalArgumentException IllegalStateException NullPointerException \
    UnsupportedOperationException IndexOutOfBoundsException NumberFormatException ArithmeticException \
    ClassCastException SecurityException NoSuchElementException UncheckedIOException";

pub fn visit(walker: &mut Walker, node: Node) {
    match node.kind() {
        "package_declaration" => {
            walker.namespace = children(node).pop().map(|name| walker.excerpt(name)).unwrap_or_default()
        }
        "import_declaration" => import(walker, node),
        "module_declaration" | "receiver_parameter" => {}
        "class_declaration"
        | "interface_declaration"
        | "enum_declaration"
        | "record_declaration"
        | "annotation_type_declaration" => named_type(walker, node),
        "method_declaration" | "constructor_declaration" => method(walker, node),
        "compact_constructor_declaration" => walker.visit_field(node, "body"),
        "annotation_type_element_declaration" => {
            let name = walker.field_text(node, "name");
            let mut own = define::function(&Java, walker, node, &name);
            if field(node, "value").is_none() {
                define::require_in_interface(walker, &mut own);
            }
            define::member(walker, &name, own);
        }
        "field_declaration" | "constant_declaration" => {
            walker.visit_all(child(node, "modifiers").into_iter().chain(field(node, "type")));
            let mut own = define::data(&Java, walker, node, field(node, "type"));
            if node.kind() == "constant_declaration" {
                own.make_static();
                own.demands.insert("final".to_owned());
            }
            define::each_field(&Java, walker, node, &own);
        }
        "enum_constant" => {
            define::enum_value(&Java, walker, node);
            if walker.module.definitions.get(&walker.namespace).is_some_and(|own| !own.is_open) {
                uses::construct(walker, node, own_type(walker), children_of(node, "arguments"));
            }
            uses::parts(&Java, walker, node, &["body"]);
            anonymous(walker, node, &walker.field_text(node, "name"), own_type(walker));
        }
        "object_creation_expression" => creation(walker, node),
        "explicit_constructor_invocation" => {
            let is_own = walker.field_text(node, "constructor") == "this";
            let of = if is_own { own_type(walker) } else { own_type(walker).member(BASE) };
            uses::construct(walker, node, of, children_of(node, "arguments"));
            walker.visit_children(node);
        }
        "method_invocation" => {
            uses::call(walker, node, callee(walker, node), children_of(node, "arguments"));
            qualifier(walker, field(node, "object"));
            walker.visit_fields(node, &["type_arguments", "arguments"]);
        }
        "method_reference" => {
            let parts = children(node);
            if let [of, .., name] = parts[..]
                && name.kind() == "identifier"
            {
                walker.record(
                    node,
                    value(walker, of).member(&Want::Call.mark(&walker.text(name))),
                    Form::Mention,
                );
            }
            qualifier(walker, parts.first().copied());
        }
        "field_access" => {
            walker.record(node, value(walker, node), Form::Mention);
            qualifier(walker, field(node, "object"));
        }
        "identifier" => uses::mention(walker, node, &walker.text(node), Want::Value),
        "type_identifier" if uses::is_inferred(walker, node) => {}
        "type_identifier" => uses::mention(walker, node, &walker.text(node), Want::Type),
        "scoped_type_identifier" => {
            walker.record(node, type_of(walker, node), Form::Mention);
            walker.visit_all(child(node, "generic_type"));
        }
        "annotation" | "marker_annotation" => annotation(walker, node),
        "switch_expression" => switch(walker, node),
        "instanceof_expression" => uses::variable(&Java, walker, node, field(node, "right")),
        "resource" => uses::variable(&Java, walker, node, field(node, "type")),
        "catch_formal_parameter" => {
            let caught = child(node, "catch_type").map(children).unwrap_or_default();
            uses::variable(&Java, walker, node, caught.first().copied().filter(|_| caught.len() == 1));
        }
        "type_pattern" | "record_pattern_component" => {
            if let [.., written, name] = children(node)[..] {
                walker.visit(written);
                uses::bind(&Java, walker, name, Some(written), None);
            }
        }
        "record_pattern" => {
            for own in children(node) {
                match own.kind() {
                    "identifier" => uses::mention(walker, own, &walker.text(own), Want::Type),
                    _ => walker.visit(own),
                }
            }
        }
        _ => uses::visit(&Java, walker, node),
    }
}

/// Visits what stands before a dot. A package is no use by itself, and a type must be known to lead somewhere.
fn qualifier(walker: &mut Walker, node: Option<Node>) {
    let is_package = |own: &Node| {
        let outermost =
            std::iter::successors(Some(*own), |own| own.parent().filter(|it| it.kind() == "field_access"));
        let is_marked = |step: &Step| matches!(step, Step::Member(name) if Want::of(name).1 == Want::Type);
        matches!(own.kind(), "identifier" | "field_access")
            && is_lower_case(&value(walker, *own))
            && outermost.last().is_some_and(|whole| value(walker, whole).steps.first().is_some_and(is_marked))
    };
    if let Some(node) = node.filter(|own| !is_package(own)) {
        walker.visit(node);
    }
}

/// It is made of simple names in lower case, as a package is.
fn is_lower_case(reference: &Reference) -> bool {
    let is_lower = |step: &Step| match step {
        Step::Member(name) => Want::of(name).1 == Want::Value && !name.contains(char::is_uppercase),
        _ => false,
    };
    reference.root != Root::Unknown && reference.steps.iter().all(is_lower)
}

pub fn value(walker: &Walker, node: Node) -> Reference {
    let of = |inner: Option<Node>| inner.map_or(Reference::UNKNOWN, |inner| value(walker, inner));
    let made = || field(node, "type").and_then(|written| uses::held(&Java, walker, written));
    match node.kind() {
        "identifier" => uses::named(walker, &walker.text(node), Want::Value),
        "this" => own_type(walker).then(Step::Instance),
        "super" => own_type(walker).member(BASE).then(Step::Instance),
        "field_access" => {
            let (outer, name) = (of(field(node, "object")), walker.field_text(node, "field"));
            let is_type = name.starts_with(char::is_uppercase)
                && (name.len() == 1 || name.contains(char::is_lowercase));
            match is_lower_case(&outer)
                && (is_type || is_among("java javax", outer.names().next().unwrap_or_default()))
            {
                _ if name == "this" => outer.then(Step::Instance),
                true => outer
                    .names()
                    .chain([name.as_str()])
                    .fold(walker.here(), |way, part| way.member(&Want::Type.mark(part))),
                false => outer.member(&Want::Value.mark(&name)),
            }
        }
        "method_invocation" => callee(walker, node).then(Step::Call),
        "object_creation_expression" if child(node, "class_body").is_some() || is_of_a_value(node) => {
            Reference::UNKNOWN
        }
        "cast_expression" if fields(node, "type").len() > 1 => Reference::UNKNOWN,
        "object_creation_expression" | "cast_expression" => made().unwrap_or(Reference::UNKNOWN),
        "parenthesized_expression" => of(first(node)),
        _ => type_of(walker, node),
    }
}

pub fn type_of(walker: &Walker, node: Node) -> Reference {
    match (node.kind(), &children(node)[..]) {
        ("type_identifier" | "identifier", _) => uses::named(walker, &walker.text(node), Want::Type),
        ("scoped_type_identifier" | "scoped_identifier", [outer, .., name]) => {
            type_of(walker, *outer).member(&Want::Type.mark(&walker.text(*name)))
        }
        ("generic_type", [own, ..]) | ("annotated_type", [.., own]) => type_of(walker, *own),
        _ => Reference::UNKNOWN,
    }
}

fn callee(walker: &Walker, call: Node) -> Reference {
    let of = field(call, "object").map_or_else(|| walker.here(), |object| value(walker, object));
    of.member(&Want::Call.mark(&walker.field_text(call, "name")))
}

/// `outer.new Inner()`.
fn is_of_a_value(creation: Node) -> bool {
    child(creation, ".").is_some()
}

fn import(walker: &mut Walker, node: Node) {
    let Some(written) = first(node) else { return };
    let name = String::from_iter(walker.text(written).split_whitespace());
    let (is_static, is_glob) = (child(node, "static").is_some(), child(node, "asterisk").is_some());
    let want = match (is_static, is_glob) {
        (true, true) => Want::Value,
        (true, false) => Want::Any,
        (false, _) => Want::Type,
    };
    let target = imported(walker.here(), &name, want);
    // Imports stand in no namespace, though they are seen from the package.
    let package = std::mem::take(&mut walker.namespace);
    if is_glob {
        walker.import_all(node, target, false, Visibility::Everywhere);
    } else {
        walker.record(node, target.clone(), Form::Mention);
        let alias = Definition { kind: Kind::Alias, target: Some(target), ..Definition::default() };
        define::member(walker, split(&name).1, alias);
    }
    walker.namespace = package;
}

fn named_type(walker: &mut Walker, node: Node) {
    let (mut name, mut head) =
        (walker.field_text(node, "name"), define::marked(&Java, walker, node, Kind::Type));
    // Lombok adds members, and only a file that names it can use it.
    head.is_open = walker.source.contains("lombok.");
    // The bodies of an enum's values may supply what it lacks.
    let has_body = |own: Node| own.kind() == "enum_constant" && field(own, "body").is_some();
    head.terms.is_abstract |= children_of(node, "body").into_iter().any(has_body);
    let count = define::type_parameters(node).len();
    head.promises.extend((count > 0).then(|| format!("generic in {count}")));
    if node
        .parent()
        .is_some_and(|own| is_among("block constructor_body switch_block_statement_group", own.kind()))
    {
        let local = local_name(walker, &name);
        walker.bind(Want::Type.mark(&name), Local::of(walker.here().member(&Want::Type.mark(&local))));
        (name, head.is_public, head.visibility) =
            (local, false, define::private(walker, Kind::Type).visibility);
    }
    define::named_type(&Java, walker, node, &name, head);
    let constructor = join(&join(&walker.namespace, &name), CONSTRUCTOR);
    if node.kind() == "enum_declaration" {
        walker.module.definitions.entry(constructor).or_insert(Definition::function(Callable::default()));
    }
}

/// A name for a class inside a method that is the same whatever other methods hold.
fn local_name(walker: &Walker, name: &str) -> String {
    let stem = format!("{name}${}", split(&walker.within).1.trim_matches(['<', '>']));
    let prefix = join(&walker.namespace, &stem);
    let taken =
        walker.module.definitions.range(prefix.clone()..).take_while(|(own, _)| own.starts_with(&prefix));
    match taken.filter(|(own, _)| !own[prefix.len()..].contains('.')).count() {
        0 => stem,
        count => format!("{stem}${count}"),
    }
}

/// Defines the class that the body in `node` makes of `base`, if there is a body.
fn anonymous(walker: &mut Walker, node: Node, name: &str, base: Reference) {
    let Some(body) = child(node, "class_body") else { return };
    let head = Definition { bases: vec![base], line: line(node), ..define::private(walker, Kind::Type) };
    let name = local_name(walker, name);
    walker.scoped(|walker| define::inside(walker, &name, head, |walker| walker.visit(body)));
}

fn creation(walker: &mut Walker, node: Node) {
    let written = field(node, "type").filter(|_| !is_of_a_value(node));
    let of = written.map_or(Reference::UNKNOWN, |written| type_of(walker, written));
    uses::construct(walker, node, of.clone(), children_of(node, "arguments"));
    let is_skipped =
        |own: &Node| own.kind() == "class_body" || (written.is_none() && Some(*own) == field(node, "type"));
    walker.visit_all(children(node).into_iter().filter(|own| !is_skipped(own)));
    let name = of.last_member().unwrap_or("class").to_owned();
    anonymous(walker, node, &name, of);
}

fn method(walker: &mut Walker, node: Node) {
    let is_constructor = node.kind() == "constructor_declaration";
    let name = if is_constructor { CONSTRUCTOR.to_owned() } else { walker.field_text(node, "name") };
    let mut own = define::function(&Java, walker, node, &name);
    for thrown in child(node, "throws").map(children).unwrap_or_default() {
        let thrown = walker.spelling(thrown);
        own.demands.extend((!is_among(UNCHECKED, &thrown)).then(|| format!("throws {thrown}")));
    }
    if is_constructor
        && field(node, "body").and_then(|body| child(body, "explicit_constructor_invocation")).is_none()
    {
        define::implicit_base_call(walker, node);
    }
    define::member(walker, &name, own);
}

fn annotation(walker: &mut Walker, node: Node) {
    let Some(name) = field(node, "name") else { return };
    let of = type_of(walker, name);
    walker.record(name, of.clone(), Form::Mention);
    for argument in children_of(node, "arguments") {
        let key = field(argument, "key").map_or("value".to_owned(), |key| walker.text(key));
        walker.record(argument, of.clone().member(&Want::Call.mark(&key)), Form::Mention);
        walker.visit(field(argument, "key").and(field(argument, "value")).unwrap_or(argument));
    }
}

/// A simple name after `case` is a value of the enum that is switched over, or else a constant.
fn switch(walker: &mut Walker, node: Node) {
    let subject = field(node, "condition").and_then(first);
    walker.visit_all(subject);
    let is_basic = matches!(subject.and_then(|own| walker.plain(own)), Some(Plain::Typed(own)) if Basic::of(&own).is_some());
    let subject = subject.map_or(Reference::UNKNOWN, |own| value(walker, own));
    walker.scoped(|walker| {
        for part in children_of(node, "body").into_iter().flat_map(children) {
            for own in if part.kind() == "switch_label" { children(part) } else { vec![part] } {
                match own.kind() == "identifier" && !is_basic {
                    true => walker.record(
                        own,
                        subject.clone().member(&Want::Label.mark(&walker.text(own))),
                        Form::Mention,
                    ),
                    false => walker.visit(own),
                }
            }
        }
    });
}
