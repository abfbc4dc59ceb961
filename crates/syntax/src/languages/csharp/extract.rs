//! C#'s definitions and uses.

use std::collections::BTreeSet;

use super::CSharp;
use super::builds::Builds;
use super::library::LIBRARY;
use crate::extract::walker::{Local, Walker, child, children, children_of, field, fields, first};
use crate::languages::classes::uses::{self, identifier, own_type};
use crate::languages::classes::{BASE, CONSTRUCTOR, Want, bare, define, imported, join, with_arity};
use crate::model::{Definition, Form, Glob, Kind, Module, Reference, Step, Visibility};
use crate::suite::outline::is_among;
use crate::tree::Node;

/// The scope of the imports that hold for a whole project.
pub const GLOBAL: &str = "<global>";
/// For a member with one of these attributes, a generator writes others.
const GENERATING: &str =
    "ObservableProperty RelayCommand ObservableObject JsonSerializable Reactive ReactiveCommand Signal";

/// Walks the first build of the file, and adds what only the others have.
pub fn file(walker: &mut Walker, root: Node) {
    unit(walker, root);
    let source = walker.source.clone();
    // A script names its own SDK, which may import anything.
    if source.lines().any(|line| line.starts_with("#:sdk")) {
        let (module, visibility) =
            (imported(Reference::TOP, "Microsoft.Sdk", Want::Value), Visibility::Everywhere);
        walker.module.globs.push(Glob { scope: String::new(), module, is_public: false, visibility });
    }
    let Some(others) = Builds::of(&source).others() else {
        return fail(walker, "its `#if` directives make too many builds".to_owned());
    };
    for text in others {
        let build = crate::extract::module(&CSharp, &text);
        if let Some(problem) = build.problem {
            return fail(walker, format!("in one of the builds that `#if` makes, {problem}"));
        }
        let module = &mut walker.module;
        build.definitions.into_iter().for_each(|(name, own)| define::add(module, name, own));
        let seen = BTreeSet::from_iter(module.uses.iter().map(|own| (own.line, own.identity())));
        let new = Vec::from_iter(
            build.uses.iter().filter(|own| !seen.contains(&(own.line, own.identity()))).cloned(),
        );
        module.uses.extend(new);
        for glob in build.globs {
            if !module.globs.iter().any(|own| (&own.scope, &own.module) == (&glob.scope, &glob.module)) {
                module.globs.push(glob);
            }
        }
    }
}

fn fail(walker: &mut Walker, problem: String) {
    walker.module = Module { problem: Some(problem), ..Module::default() };
}

fn unit(walker: &mut Walker, root: Node) {
    let (statements, rest): (Vec<_>, Vec<_>) =
        children(root).into_iter().partition(|own| own.kind() == "global_statement");
    walker.scoped(|walker| {
        walker.bind("args".to_owned(), Local::UNKNOWN);
        let functions = statements.iter().filter_map(|own| child(*own, "local_function_statement"));
        uses::hide(walker, functions.filter_map(|own| field(own, "name")));
        walker.visit_all(statements);
    });
    walker.visit_all(rest);
}

pub fn visit(walker: &mut Walker, node: Node) {
    match node.kind() {
        "compilation_unit" => file(walker, node),
        "namespace_declaration" | "file_scoped_namespace_declaration" => {
            let inner = join(&walker.namespace, &dotted(walker, field(node, "name")));
            let outer = std::mem::replace(&mut walker.namespace, inner);
            uses::parts(&CSharp, walker, node, &[]);
            walker.namespace = outer;
        }
        "using_directive" => using(walker, node),
        "class_declaration"
        | "struct_declaration"
        | "interface_declaration"
        | "enum_declaration"
        | "record_declaration"
        | "delegate_declaration"
        | "union_declaration" => named_type(walker, node),
        "method_declaration"
        | "constructor_declaration"
        | "destructor_declaration"
        | "operator_declaration"
        | "conversion_operator_declaration"
        | "indexer_declaration" => method(walker, node),
        "local_function_statement" => drop(define::function(&CSharp, walker, node, "")),
        "extension_declaration" => extension(walker, node),
        "property_declaration" | "event_declaration" => property(walker, node),
        "accessor_declaration" => walker.scoped(|walker| {
            walker.bind("value".to_owned(), Local::UNKNOWN);
            uses::parts(&CSharp, walker, node, &[]);
        }),
        "field_declaration" | "event_field_declaration" => {
            let Some(list) = child(node, "variable_declaration") else { return };
            walker.visit_all(children(node).into_iter().filter(|own| *own != list));
            field(list, "type").into_iter().for_each(|written| visit_type(walker, written));
            let mut own = define::data(&CSharp, walker, node, field(list, "type"));
            if node.kind() == "event_field_declaration" {
                define::require_in_interface(walker, &mut own);
            }
            define::each_field(&CSharp, walker, list, &own);
        }
        "enum_member_declaration" => {
            define::enum_value(&CSharp, walker, node);
            uses::parts(&CSharp, walker, node, &[]);
        }
        "base_list"
        | "primary_constructor_base_type"
        | "type_argument_list"
        | "explicit_interface_specifier" => {
            for own in children(node) {
                match own.kind() {
                    "argument_list" => construct(walker, own, own_type(walker).member(BASE), Some(own)),
                    _ => visit_type(walker, own),
                }
            }
        }
        "type_parameter_constraints_clause" => walker.visit_all(children(node).into_iter().skip(1)),
        "constructor_initializer" => {
            let of =
                if child(node, "this").is_some() { own_type(walker) } else { own_type(walker).member(BASE) };
            construct(walker, node, of, child(node, "argument_list"));
        }
        "attribute" => attribute(walker, node),
        "goto_statement" if child(node, "case").is_none() => {}
        "declaration_expression"
        | "declaration_pattern"
        | "var_pattern"
        | "list_pattern"
        | "catch_declaration"
        | "from_clause"
        | "join_clause"
        | "join_into_clause"
        | "let_clause" => {
            uses::parts(&CSharp, walker, node, &[]);
            fields(node, "name")
                .into_iter()
                .for_each(|name| uses::bind(&CSharp, walker, name, field(node, "type"), None));
        }
        "parenthesized_variable_designation" | "query_expression" => {
            uses::hide(walker, fields(node, "name"));
            uses::parts(&CSharp, walker, node, &[]);
        }
        "recursive_pattern" => pattern(walker, node),
        "subpattern" => walker.visit_all(children(node).pop()),
        _ => expression(walker, node),
    }
}

fn expression(walker: &mut Walker, node: Node) {
    match node.kind() {
        "identifier" | "generic_name" => {
            let name = simple(walker, node);
            if name != "_" {
                uses::mention(walker, node, &name, Want::Any);
            }
            walker.visit_all(child(node, "type_argument_list"));
        }
        "qualified_name" | "alias_qualified_name" => visit_type(walker, node),
        "member_access_expression" | "member_binding_expression" => {
            walker.record(node, value(walker, node), Form::Mention);
            before_name(walker, node);
        }
        "invocation_expression" => invocation(walker, node),
        "object_creation_expression" | "implicit_object_creation_expression" => {
            field(node, "type").into_iter().for_each(|written| visit_type(walker, written));
            let of = made_type(node).map_or(Reference::UNKNOWN, |written| type_of(walker, written));
            construct(walker, node, of.clone(), child(node, "argument_list"));
            if let Some(list) = child(node, "initializer_expression") {
                initializer(walker, list, &of.then(Step::Instance));
            }
        }
        "with_expression" => {
            let parts = children(node);
            let Some((of, entries)) = parts.split_first() else { return };
            walker.visit(*of);
            for entry in entries.iter().map(|own| children(*own)) {
                if let [name, given] = entry[..] {
                    walker.record(name, value(walker, *of).member(&identifier(walker, name)), Form::Mention);
                    walker.visit(given);
                }
            }
        }
        "anonymous_object_creation_expression" => {
            let is_key = |own: &Node| own.next_sibling().is_some_and(|next| next.kind() == "=");
            walker.visit_all(children(node).into_iter().filter(|own| !is_key(own)));
        }
        "as_expression" | "is_expression" => {
            walker.visit_field(node, "left");
            // After `is` a constant reads like a type.
            match field(node, "right") {
                Some(written) if node.kind() == "as_expression" => visit_type(walker, written),
                written => walker.visit_all(written),
            }
        }
        _ => uses::visit(&CSharp, walker, node),
    }
}

/// Visits all of `a.b<T>` but `b`.
fn before_name(walker: &mut Walker, node: Node) {
    walker.visit_all(field(node, "name").and_then(|name| child(name, "type_argument_list")));
    match field(node, "expression") {
        // It may be a namespace, which only a name after it makes one.
        Some(own) if own.kind() == "identifier" || own.kind() == "member_access_expression" => {
            if own.kind() == "member_access_expression" {
                walker.record(own, value(walker, own), Form::Mention);
                before_name(walker, own);
            }
        }
        own => walker.visit_all(own),
    }
}

/// A name, with a mark for each of its type arguments: `List<>`.
fn simple(walker: &Walker, node: Node) -> String {
    match (child(node, "type_argument_list"), first(node)) {
        (Some(list), Some(name)) => {
            let commas = list.children().filter(|own| own.kind() == ",").count();
            with_arity(&identifier(walker, name), commas + 1)
        }
        _ => identifier(walker, node),
    }
}

/// The full name that `node` spells, without type arguments.
fn dotted(walker: &Walker, node: Option<Node>) -> String {
    match node {
        Some(own) if own.kind() == "qualified_name" => {
            join(&dotted(walker, field(own, "qualifier")), &dotted(walker, field(own, "name")))
        }
        Some(own) if own.kind() == "alias_qualified_name" => dotted(walker, field(own, "name")),
        own => own.map(|own| simple(walker, own)).unwrap_or_default(),
    }
}

pub fn value(walker: &Walker, node: Node) -> Reference {
    let of = |inner: Option<Node>| inner.map_or(Reference::UNKNOWN, |inner| value(walker, inner));
    let typed = |written: Option<Node>| {
        written.and_then(|it| uses::held(&CSharp, walker, it)).unwrap_or(Reference::UNKNOWN)
    };
    match node.kind() {
        "identifier" | "generic_name" => uses::named(walker, &simple(walker, node), Want::Any),
        "this" => own_type(walker).then(Step::Instance),
        "base" => own_type(walker).member(BASE).then(Step::Instance),
        "member_access_expression" | "member_binding_expression" => receiver(walker, node)
            .member(&field(node, "name").map(|name| simple(walker, name)).unwrap_or_default()),
        "qualified_name" => of(field(node, "qualifier")).member(&dotted(walker, field(node, "name"))),
        "alias_qualified_name" => type_of(walker, node),
        "invocation_expression" => {
            field(node, "function").map_or(Reference::UNKNOWN, |own| callee(walker, own).then(Step::Call))
        }
        "object_creation_expression" | "cast_expression" => typed(field(node, "type")),
        "as_expression" => typed(field(node, "right")),
        "string_literal" | "interpolated_string_expression" => {
            uses::named(walker, "string", Want::Type).then(Step::Instance)
        }
        "parenthesized_expression" | "with_expression" => {
            of(node.child(u32::from(child(node, "(").is_some())))
        }
        "postfix_unary_expression" if child(node, "!").is_some() => of(first(node)),
        "await_expression" => {
            let awaited = first(node).and_then(|own| {
                let access =
                    field(own, "function").filter(|it| walker.field_text(*it, "name") == "ConfigureAwait");
                access.map_or(Some(own), |access| field(access, "expression"))
            });
            of(awaited).then(Step::Unwrap)
        }
        _ => Reference::UNKNOWN,
    }
}

/// What stands before the dot. In `a?.b` that is the condition of an access around it.
fn receiver(walker: &Walker, access: Node) -> Reference {
    if access.kind() == "member_access_expression" {
        return field(access, "expression").map_or(Reference::UNKNOWN, |own| value(walker, own));
    }
    let mut around = std::iter::successors(access.parent(), Node::parent);
    let condition = around.find_map(|own| {
        field(own, "condition").filter(|it| {
            own.kind() == "conditional_access_expression" && it.end_byte() <= access.start_byte()
        })
    });
    condition.map_or(Reference::UNKNOWN, |own| value(walker, own))
}

fn callee(walker: &Walker, function: Node) -> Reference {
    let name = |own: Node| identifier(walker, first(own).unwrap_or(own));
    match (function.kind(), field(function, "name")) {
        ("identifier" | "generic_name", _) => uses::named(walker, &name(function), Want::Call),
        ("member_access_expression" | "member_binding_expression", Some(own)) => {
            receiver(walker, function).member(&Want::Call.mark(&name(own)))
        }
        _ => Reference::UNKNOWN,
    }
}

pub fn type_of(walker: &Walker, node: Node) -> Reference {
    let of = |inner: Option<Node>| inner.map_or(Reference::UNKNOWN, |inner| type_of(walker, inner));
    let name = || Want::Type.mark(&dotted(walker, field(node, "name")));
    match node.kind() {
        "identifier" | "generic_name" | "predefined_type" if walker.text(node) != "dynamic" => {
            uses::named(walker, &simple(walker, node), Want::Type)
        }
        "qualified_name" => of(field(node, "qualifier")).member(&name()),
        "alias_qualified_name" if walker.field_text(node, "alias") == "global" => {
            imported(Reference::TOP, &dotted(walker, Some(node)), Want::Type)
        }
        "ref_type" | "scoped_type" | "nullable_type" => of(field(node, "type")),
        _ => Reference::UNKNOWN,
    }
}

pub fn visit_type(walker: &mut Walker, node: Node) {
    match node.kind() {
        "identifier" | "generic_name" if !uses::is_inferred(walker, node) => {
            uses::mention(walker, node, &simple(walker, node), Want::Type);
            walker.visit_all(child(node, "type_argument_list"));
        }
        "qualified_name" | "alias_qualified_name" => {
            // Outside a type, the grammar also reads `a.b` so in some patterns.
            let is_value = node
                .parent()
                .is_some_and(|own| is_among("is_expression member_access_expression", own.kind()));
            let reference = if is_value { value(walker, node) } else { type_of(walker, node) };
            walker.record(node, reference, Form::Mention);
            let parts = std::iter::successors(Some(node), |own| field(*own, "qualifier"));
            walker.visit_all(
                parts.filter_map(|own| child(field(own, "name").unwrap_or(own), "type_argument_list")),
            );
        }
        "identifier" => {}
        _ => walker.visit(node),
    }
}

fn invocation(walker: &mut Walker, node: Node) {
    let Some(function) = field(node, "function") else { return };
    // The grammar reads the pattern `Point(1, 2)` as a call.
    if node.parent().is_some_and(|own| own.kind() == "constant_pattern") && walker.text(function) != "nameof"
    {
        return walker.visit_children(node);
    }
    let is_simple = matches!(function.kind(), "identifier" | "generic_name");
    let name = identifier(walker, first(function).unwrap_or(function));
    if !is_simple || (name != "nameof" && walker.local(&name).is_none()) {
        uses::call(walker, node, callee(walker, function), children_of(node, "arguments"));
    }
    match function.kind() {
        _ if is_simple => walker.visit_all(child(function, "type_argument_list")),
        "member_access_expression" | "member_binding_expression" => before_name(walker, function),
        _ => walker.visit(function),
    }
    walker.visit_field(node, "arguments");
}

fn construct(walker: &mut Walker, node: Node, of: Reference, list: Option<Node>) {
    uses::construct(walker, node, of, list.map(children).unwrap_or_default());
    walker.visit_all(list);
}

/// The type that `new` makes. Without one, it is that of the variable or the property that takes the value.
fn made_type(creation: Node) -> Option<Node> {
    let holder = creation.parent()?;
    field(creation, "type").or(match holder.kind() {
        "variable_declarator" => field(holder.parent()?, "type"),
        "property_declaration" => field(holder, "type"),
        _ => None,
    })
}

/// `{ A = 1, B = { C = 2 } }` after a value `of`.
fn initializer(walker: &mut Walker, list: Node, of: &Reference) {
    for entry in children(list) {
        let name = field(entry, "left").filter(|own| {
            entry.kind() == "assignment_expression" && own.kind() != "member_access_expression"
        });
        let (Some(name), Some(given)) = (name, field(entry, "right")) else {
            walker.visit(entry);
            continue;
        };
        let mut member = Reference::UNKNOWN;
        if name.kind() == "identifier" {
            member = of.clone().member(&identifier(walker, name));
            walker.record(name, member.clone(), Form::Mention);
        } else {
            walker.visit(name);
        }
        if given.kind() == "initializer_expression" {
            initializer(walker, given, &member)
        } else {
            walker.visit(given)
        }
    }
}

/// `Point { X: 1 } p`.
fn pattern(walker: &mut Walker, node: Node) {
    uses::variable(&CSharp, walker, node, field(node, "type"));
    let of =
        field(node, "type").and_then(|own| uses::held(&CSharp, walker, own)).unwrap_or(Reference::UNKNOWN);
    for entry in child(node, "property_pattern_clause").map(children).unwrap_or_default() {
        if let [name, _] = children(entry)[..] {
            walker.record(name, of.clone().path(&walker.excerpt(name)), Form::Mention);
        }
    }
}

fn attribute(walker: &mut Walker, node: Node) {
    let Some(written) = field(node, "name") else { return };
    let name = dotted(walker, Some(field(written, "name").unwrap_or(written)));
    let (stem, arity) = name.split_at(name.find('<').unwrap_or(name.len()));
    let marked = Want::Attribute.mark(&format!("{}Attribute{arity}", stem.trim_end_matches("Attribute")));
    let of =
        field(written, "qualifier").map_or_else(|| walker.here(), |own| type_of(walker, own)).member(&marked);
    if is_among(GENERATING, &name)
        && let Some(owner) = walker.module.definitions.get_mut(&walker.namespace)
    {
        owner.is_open |= owner.is_partial;
    }
    let all = child(node, "attribute_argument_list").map(children).unwrap_or_default();
    let (set, passed): (Vec<Node>, Vec<Node>) = all.iter().partition(|own| child(**own, "=").is_some());
    uses::construct(walker, node, of.clone(), passed);
    for name in set.into_iter().filter_map(|own| field(own, "name")) {
        walker.record(name, of.clone().member(&identifier(walker, name)), Form::Mention);
    }
    // `nameof` may name a parameter there that is declared further on.
    let is_own = |own: &Node| {
        own.kind() == "identifier"
            && walker.source.get(own.byte_range()).is_some_and(|it| it.starts_with(char::is_lowercase))
    };
    let hidden = Vec::from_iter(all.iter().flat_map(Node::descendants).filter(is_own));
    walker.scoped(|walker| {
        uses::hide(walker, hidden);
        walker.visit_all(all);
    });
}

fn using(walker: &mut Walker, node: Node) {
    let Some(written) = children(node).pop() else { return };
    let (is_static, alias) = (child(node, "static").is_some(), field(node, "name"));
    let is_named = is_among("identifier generic_name qualified_name alias_qualified_name", written.kind());
    let start = if walker.text(written).starts_with("global::") { Reference::TOP } else { walker.here() };
    let target =
        imported(start, &dotted(walker, Some(written)), if is_static { Want::Value } else { Want::Type });
    let outer = walker.namespace.clone();
    if child(node, "global").is_some() {
        walker.namespace = GLOBAL.to_owned();
    }
    match alias {
        None => walker.import_all(node, target, false, Visibility::Everywhere),
        Some(alias) => {
            let target = Some(target).filter(|_| is_named);
            target.iter().for_each(|target| walker.record(node, target.clone(), Form::Mention));
            let own = Definition { kind: Kind::Alias, target, ..Definition::default() };
            define::member(walker, &identifier(walker, alias), own);
        }
    }
    walker.namespace = outer;
}

fn named_type(walker: &mut Walker, node: Node) {
    let name = with_arity(&dotted(walker, field(node, "name")), define::type_parameters(node).len());
    let mut head = define::marked(&CSharp, walker, node, Kind::Type);
    let members = children_of(node, "body");
    head.is_partial = define::has(walker, node, "partial");
    head.is_open = is_among("delegate_declaration union_declaration", node.kind());
    // It stands in for the library's type in some builds.
    head.is_open |=
        LIBRARY.types.iter().any(|(_, names)| is_among(names, bare(&name))) && walker.source.contains("#if");
    for own in members.into_iter().filter(|own| define::has(walker, *own, "required")) {
        let declarator =
            child(own, "variable_declaration").and_then(|list| child(list, "variable_declarator"));
        head.demands.insert(format!("required {}", walker.field_text(declarator.unwrap_or(own), "name")));
    }
    if let Some((result, list)) = field(node, "type").zip(field(node, "parameters")) {
        define::generic(walker, node, |walker, _| {
            let taken = define::parameters(list).into_iter().filter_map(|own| Some(walker.spelling(own.of?)));
            head.type_text =
                Some(format!("({}) -> {}", Vec::from_iter(taken).join(", "), walker.spelling(result)));
        });
    }
    define::named_type(&CSharp, walker, node, &name, head);
}

fn method(walker: &mut Walker, node: Node) {
    let name = match node.kind() {
        "constructor_declaration" if !define::has(walker, node, "static") => CONSTRUCTOR.to_owned(),
        "method_declaration" => dotted(walker, field(node, "name")),
        "operator_declaration" => format!("operator {}", walker.field_text(node, "operator")),
        "conversion_operator_declaration" => "operator".to_owned(),
        "indexer_declaration" => "this[]".to_owned(),
        _ => return drop(define::function(&CSharp, walker, node, "")),
    };
    let mut own = define::function(&CSharp, walker, node, &name);
    if node.kind() == "indexer_declaration" {
        accessors(walker, node, &mut own);
    }
    if name == CONSTRUCTOR && child(node, "constructor_initializer").is_none() {
        define::implicit_base_call(walker, node);
    }
    define::member(walker, &name, own);
}

fn property(walker: &mut Walker, node: Node) {
    let name = dotted(walker, field(node, "name"));
    let mut own = define::data(&CSharp, walker, node, field(node, "type"));
    own.demands.remove("readonly");
    accessors(walker, node, &mut own);
    walker.in_function(&name, |walker| {
        walker.bind("field".to_owned(), Local::UNKNOWN);
        uses::parts(&CSharp, walker, node, &[]);
    });
    define::member(walker, &name, own);
}

/// What the accessors of a property or an indexer promise and demand.
fn accessors(walker: &Walker, node: Node, own: &mut Definition) {
    let all = children_of(node, "accessors");
    own.promises.extend(all.is_empty().then(|| "get".to_owned()));
    for accessor in
        all.iter().filter(|it| !["private", "internal"].iter().any(|word| define::has(walker, **it, word)))
    {
        let name = walker.field_text(*accessor, "name");
        // What can be set can be set in an initializer.
        own.promises.extend((name == "set").then(|| "init".to_owned()));
        own.promises.insert(name);
    }
    if !all.is_empty() && all.iter().all(|it| field(*it, "body").is_none()) {
        define::require_in_interface(walker, own);
    }
}

/// `extension(Foo foo) { … }`. Its members are defined as those of the class around it, and are not looked into.
fn extension(walker: &mut Walker, node: Node) {
    define::generic(walker, node, |walker, _| {
        if let Some(own) = child(node, "receiver_parameter") {
            uses::variable(&CSharp, walker, own, field(own, "type"));
        }
        for member in child(node, "extension_body").map(children).unwrap_or_default() {
            walker.visit(member);
            let key = join(&walker.namespace, &dotted(walker, field(member, "name")));
            if let Some(own) = walker.module.definitions.get_mut(&key) {
                own.is_opaque = true;
            }
        }
    });
}
