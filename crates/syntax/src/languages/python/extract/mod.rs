//! Python: statements, expressions and their uses.

mod definitions;

use crate::extract::spelling::is_word;
use crate::extract::walker::{Local, Walker, awaiting, child, children, children_of, field, fields, first};
use crate::model::{Call, Definition, Form, Kind, Reference, Step, Visibility};
use crate::tree::Node;
use definitions::{decorated, define_named, qualified};

/// Code that catches one of these is probing for an interface, or testing that it is gone.
const PROBES: [&str; 4] = ["ImportError", "ModuleNotFoundError", "AttributeError", "TypeError"];

pub fn visit(walker: &mut Walker, node: Node) {
    match node.kind() {
        "import_statement" | "import_from_statement" => import(walker, node),
        "decorated_definition" => decorated(walker, node),
        "function_definition" | "lambda" | "class_definition" => definitions::define(walker, node, &[]),
        "with_item" => with_item(walker, node),
        "return_statement" => {
            walker.note_return(first(node));
            walker.visit_children(node);
        }
        // What a function assigns to such a name is defined for the whole module.
        "global_statement" => children(node).into_iter().for_each(|name| {
            walker.module.definitions.entry(walker.text(name)).or_default().target = None;
        }),
        "assignment" => assignment(walker, node),
        "call" => call(walker, node),
        "identifier" => {
            first_use_of_result(walker, node);
            walker.mention_name(node);
        }
        "attribute" => {
            walker.record(node, reference(walker, node), Form::Mention);
            walker.visit_field(node, "object");
        }
        "keyword_argument" => walker.visit_field(node, "value"),
        "as_pattern_target" | "case_pattern" => walker.bind_pattern(node),
        "list_comprehension" | "set_comprehension" | "dictionary_comprehension" | "generator_expression" => {
            // The clauses bind the names that the body, written before them, uses.
            walker.scoped(|walker| walker.visit_all(children(node).into_iter().skip(1).chain(first(node))));
        }
        "for_statement" | "for_in_clause" | "named_expression" => {
            walker.bind_field(node, &["left", "name"]);
            walker.visit_children(node);
        }
        "raise_statement" => {
            let raised = first(node).map(|raised| walker.text(field(raised, "function").unwrap_or(raised)));
            let name = raised.as_deref().and_then(|name| name.rsplit('.').next());
            let class = name.filter(|name| name.starts_with(char::is_uppercase));
            walker.exits.raises.extend(class.map(str::to_owned));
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
    let condition = field(node, "condition").map(|condition| walker.excerpt(condition));
    let is_script = matches!(condition.as_deref(), Some("__name__==\"__main__\"" | "\"__main__\"==__name__"));
    for part in children(node) {
        walker.privately(is_script && part.kind() == "block", |walker| visit(walker, part));
    }
    walker.is_guarded = outer;
}

/// `with A() as a` gives `a` what `__enter__` returns.
fn with_item(walker: &mut Walker, node: Node) {
    let pattern = first(node).filter(|pattern| pattern.kind() == "as_pattern");
    let name = pattern.and_then(|it| first(field(it, "alias")?)).filter(|name| name.kind() == "identifier");
    let Some((manager, name)) = pattern.and_then(first).zip(name) else { return walker.visit_children(node) };
    visit(walker, manager);
    let is_async = node.parent().and_then(|clause| child(clause.parent()?, "async")).is_some();
    let entered =
        reference(walker, manager).member(if is_async { "__aenter__" } else { "__enter__" }).then(Step::Call);
    let definition = Definition { target: entered.clone().known(), ..Definition::default() };
    walker.declare(walker.text(name), Local::of(entered), definition);
}

/// Whether a value is used in a way that a coroutine cannot be.
fn is_consumed(walker: &Walker, value: Node) -> bool {
    value.parent().is_some_and(|parent| match parent.kind() {
        "attribute" => !["send", "throw", "close"].contains(&walker.field_text(parent, "attribute").as_str()),
        "binary_operator" | "unary_operator" | "subscript" | "interpolation" => true,
        "comparison_operator" => child(parent, "is").or(child(parent, "is not")).is_none(),
        _ => false,
    })
}

/// A call whose result is kept in a variable is not awaited if that variable is next used as a value.
fn first_use_of_result(walker: &mut Walker, variable: Node) {
    let Some(index) = walker.results.remove(&walker.text(variable)) else { return };
    if is_consumed(walker, variable)
        && let Some(Form::Call(call)) = walker.module.uses.get_mut(index).map(|used| &mut used.form)
    {
        call.is_awaited = Some(false);
    }
}

/// `super()`, or its long form for the class being defined.
fn is_super(walker: &Walker, node: Node) -> bool {
    let class = children_of(node, "arguments").first().map(|class| walker.text(*class));
    field(node, "function").is_some_and(|name| name.kind() == "identifier" && walker.text(name) == "super")
        && (class.is_none() || class == walker.owner)
}

fn reference(walker: &Walker, node: Node) -> Reference {
    let of = |inner: Option<Node>| inner.map_or(Reference::UNKNOWN, |inner| reference(walker, inner));
    match node.kind() {
        "identifier" => walker.name(&walker.text(node)),
        "attribute" if field(node, "object").is_some_and(|object| is_super(walker, object)) => {
            walker.own_instance().then(Step::Inherited(walker.field_text(node, "attribute")))
        }
        "attribute" => of(field(node, "object")).member(&walker.field_text(node, "attribute")),
        "call" => of(field(node, "function")).then(Step::Call),
        "await" | "parenthesized_expression" | "type" => of(first(node)),
        _ => Reference::UNKNOWN,
    }
}

/// A value of the annotated type. `X | None` counts as `X`.
fn instance(walker: &Walker, annotation: Node) -> Option<Reference> {
    let text = type_text(walker, annotation);
    let optional = || text.strip_prefix("Optional[")?.strip_suffix(']');
    let name = text.strip_suffix("|None").or_else(optional).unwrap_or(&text);
    let mut parts = name.chars().all(|c| is_word(c) || c == '.').then(|| name.split('.'))?;
    let first = parts.next()?;
    let root = if name == "Self" { walker.own_type() } else { walker.name(first) };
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
        walker.import_all(node, module, false, Visibility::Everywhere);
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

fn assignment(walker: &mut Walker, node: Node) {
    let Some(left) = field(node, "left") else { return };
    let (annotation, value) = (field(node, "type"), field(node, "right"));
    walker.visit_all(annotation);
    let next_use = walker.module.uses.len();
    walker.visit_all(value);
    walker.results.remove(&walker.text(left));
    let is_recorded =
        |call: Node| walker.module.uses.get(next_use).is_some_and(|used| used.text == walker.excerpt(call));
    if value.is_some_and(|value| value.kind() == "call" && is_recorded(value)) {
        walker.results.insert(walker.text(left), next_use);
    }
    let type_text = annotation.map(|annotation| type_text(walker, annotation));
    let local = match (annotation, value) {
        (None, Some(value)) => Local { reference: reference(walker, value), plain: walker.plain(value) },
        _ => Local::typed(annotation.and_then(|it| instance(walker, it)), type_text.as_deref()),
    };
    let is_own = |object: Node| walker.owner.is_some() && reference(walker, object) == walker.own_instance();
    let own_name = match left.kind() {
        "identifier" if walker.is_top_level() => walker.text(left),
        "identifier" => return walker.assign(&walker.text(left), local),
        "attribute" if field(left, "object").is_some_and(is_own) => walker.field_text(left, "attribute"),
        "attribute" | "subscript" => {
            // A class that is added to from outside has members that its body does not show.
            let class = walker.field_text(left, "object");
            walker.module.definitions.entry(class).and_modify(|own| own.is_open |= own.kind == Kind::Type);
            return walker.visit_all(first(left));
        }
        _ => return children(left).into_iter().for_each(|part| unpack(walker, part)),
    };
    if own_name == "__all__" {
        return export(walker, value);
    }
    let kind = if walker.owner.is_some() { Kind::Field } else { Kind::Value };
    let mut definition =
        Definition { kind, type_text, target: local.reference.known(), ..Definition::default() };
    definition.terms.stands_for =
        value.filter(|_| kind == Kind::Value).and_then(|it| aliased(walker, annotation, it));
    define_named(walker, qualified(walker, &own_name), definition);
}

/// The type that a variable names, if an annotation should use it.
fn aliased(walker: &Walker, annotation: Option<Node>, value: Node) -> Option<String> {
    let may_be_type = match annotation {
        Some(annotation) => walker.text(annotation).contains("TypeAlias"),
        None if value.kind() == "call" => walker.field_text(value, "function").ends_with("TypeVar"),
        None => ["identifier", "attribute", "subscript", "binary_operator", "parenthesized_expression"]
            .contains(&value.kind()),
    };
    may_be_type.then(|| type_text(walker, value))
}

/// One target of `a, self.b = …`.
fn unpack(walker: &mut Walker, target: Node) {
    let (name, kind) = match target.kind() {
        "attribute" if walker.owner.is_some() => (walker.field_text(target, "attribute"), Kind::Field),
        "identifier" if walker.is_top_level() => (walker.text(target), Kind::Value),
        _ => return walker.bind_pattern(target),
    };
    define_named(walker, qualified(walker, &name), Definition { kind, ..Definition::default() });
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
    let is_awaited = awaiting(node).or(is_consumed(walker, node).then_some(false));
    let mut call = Call { is_awaited, ..Call::default() };
    for item in if list.kind() == "argument_list" { children(list) } else { vec![list] } {
        match (item.kind(), field(item, "value")) {
            ("list_splat" | "dictionary_splat", _) => call.is_spread = true,
            ("keyword_argument", Some(value)) => {
                call.arguments.push(walker.keyed(walker.field_text(item, "name"), value))
            }
            _ => call.arguments.push(walker.argument(item)),
        }
    }
    walker.module.is_open |= matches!(walker.text(function).as_str(), "globals" | "exec");
    walker.record(node, reference(walker, function), Form::Call(call));
    walker.visit_callee(function, ["attribute", "object"]);
    visit(walker, list);
}
