//! Imports and exports, in both module systems.

use std::collections::BTreeSet;

use super::{declarations, names, objects, reference, unquoted, visit, visit_marks};
use crate::extract::walker::{Walker, child, children, children_of, field, first};
use crate::model::{Definition, Form, Kind, Reference, Visibility};
use crate::tree::Node;

/// The name of what a module itself is: `export default x`, or `module.exports = x`.
pub const DEFAULT: &str = "default";

pub fn import(walker: &mut Walker, node: Node) {
    let Some(source) = field(node, "source") else { return };
    let module = Reference::import(&unquoted(walker, source));
    if child(node, "import_clause").is_none() {
        walker.record(node, module.clone(), Form::Mention);
    }
    for part in child(node, "import_clause").map(children).unwrap_or_default() {
        match part.kind() {
            "identifier" => bring_in(walker, part, walker.text(part), module.clone().member(DEFAULT), false),
            "namespace_import" => first(part)
                .into_iter()
                .for_each(|name| bring_in(walker, part, walker.text(name), module.clone(), false)),
            _ => specifiers(walker, part, &module, false),
        }
    }
}

fn specifiers(walker: &mut Walker, list: Node, module: &Reference, is_public: bool) {
    for specifier in children(list) {
        let Some(name) = field(specifier, "name") else { continue };
        let local = unquoted(walker, field(specifier, "alias").unwrap_or(name));
        let target = module.clone().member(&unquoted(walker, name));
        if target != walker.name(&local) {
            bring_in(walker, specifier, local, target, is_public);
        } else {
            walker.mention_name(name);
        }
    }
}

fn bring_in(walker: &mut Walker, node: Node, name: String, target: Reference, is_public: bool) {
    walker.record(node, target.clone(), Form::Mention);
    walker.import(name, target, is_public);
}

/// The module of `require("x")` or `import("x")`.
pub fn required(walker: &Walker, call: Node) -> Option<Reference> {
    let function = field(call, "function").filter(|name| name.child_count() <= 1)?;
    let specifier = *children_of(call, "arguments").first()?;
    let loads =
        matches!(walker.text(function).as_str(), "require" | "import") && specifier.kind() == "string";
    loads.then(|| Reference::import(&unquoted(walker, specifier)))
}

pub fn export(walker: &mut Walker, node: Node) {
    let source = field(node, "source").map(|source| Reference::import(&unquoted(walker, source)));
    if let Some(clause) = child(node, "export_clause") {
        return match source {
            None if !walker.is_top_level() => {
                children(clause).into_iter().for_each(|specifier| walker.visit_field(specifier, "name"))
            }
            _ => specifiers(walker, clause, &source.unwrap_or_else(|| walker.here()), true),
        };
    }
    visit_marks(walker, node);
    match (source, field(node, "alias"), field(node, "declaration")) {
        (Some(module), Some(name), _) => walker.import(walker.text(name), module, true),
        (Some(module), None, _) => walker.import_all(node, module, true, Visibility::Everywhere),
        (None, _, Some(declaration)) => {
            visit(walker, declaration);
            if child(node, "default").is_some() {
                walker.import(DEFAULT.to_owned(), walker.name(&walker.field_text(declaration, "name")), true);
            }
        }
        (None, _, None) => {
            field(node, "value").into_iter().for_each(|value| export_value(walker, DEFAULT, value))
        }
    }
}

/// Handles `module.exports = …` and `exports.name = …`, and returns false for any other assignment.
pub fn export_commonjs(walker: &mut Walker, node: Node) -> bool {
    let left = walker.field_text(node, "left");
    let rest = left.trim_start_matches("module.").strip_prefix("exports");
    let Some((rest, value)) = rest.zip(field(node, "right")) else { return false };
    walker.module.is_commonjs = true;
    match rest.strip_prefix('.') {
        Some(name) => export_value(walker, name, value),
        None if !rest.is_empty() => return false,
        None if value.kind() == "object" => export_entries(walker, value),
        None => {
            walker.module.is_open = true;
            export_value(walker, DEFAULT, value);
        }
    }
    true
}

/// Handles `Object.assign(module.exports, …)` at the top of a file, and returns false for any other call.
pub fn assign_exports(walker: &mut Walker, call: Node) -> bool {
    let arguments = children_of(call, "arguments");
    let is_export = walker.is_top_level()
        && arguments.first().is_some_and(|target| is_exports(walker, *target))
        && walker.field_text(call, "function") == "Object.assign";
    walker.module.is_commonjs |= is_export;
    for source in arguments.into_iter().skip(1).filter(|_| is_export) {
        export_entries(walker, source);
    }
    is_export
}

pub fn is_exports(walker: &Walker, node: Node) -> bool {
    matches!(walker.source.get(node.byte_range()), Some("exports" | "module.exports"))
}

/// Whoever is handed the exports, or indexes them, may add any name.
pub fn watch_exports(walker: &mut Walker, node: Node) {
    walker.module.is_open |=
        is_exports(walker, node) && node.parent().is_some_and(|parent| parent.kind() != "member_expression");
}

fn export_entries(walker: &mut Walker, object: Node) {
    for entry in if object.kind() == "object" { children(object) } else { vec![object] } {
        match objects::key(walker, entry).filter(|_| entry != object) {
            Some(name) => export_value(walker, &name, field(entry, "value").unwrap_or(entry)),
            None => {
                walker.module.is_open = true;
                visit(walker, entry);
            }
        }
    }
}

fn export_value(walker: &mut Walker, name: &str, value: Node) {
    let target = reference(walker, value);
    if !declarations::declare(walker, value, Some(name)) {
        visit(walker, value);
        if target != walker.name(name) {
            let alias = Definition { kind: Kind::Alias, target: target.known(), ..Definition::default() };
            walker.define(name.to_owned(), alias);
        }
    }
    // Made public at the end, since the definition may come further down.
    walker.define(format!("{EXPORTED}{name}"), Definition::default());
}

const EXPORTED: &str = "export ";

/// Marks what the file exports as public, with the members that are not private.
pub fn publish(walker: &mut Walker, program: Node) {
    let marked = walker.module.definitions.extract_if(.., |name, _| name.starts_with(EXPORTED));
    let mut exported: Vec<String> = marked.map(|(name, _)| name[EXPORTED.len()..].to_owned()).collect();
    for statement in children(program).into_iter().filter(|statement| statement.kind() == "export_statement")
    {
        let listed =
            child(statement, "export_clause").filter(|_| field(statement, "source").is_none()).map(children);
        let unaliased =
            listed.unwrap_or_default().into_iter().filter(|specifier| field(*specifier, "alias").is_none());
        let declared = field(statement, "declaration").filter(|_| child(statement, "default").is_none());
        let names = unaliased
            .filter_map(|it| field(it, "name"))
            .chain(declared.into_iter().flat_map(names::declared));
        exported.extend(names.map(|name| walker.text(name)));
    }
    let definitions = &mut walker.module.definitions;
    for name in exported {
        definitions.entry(name).and_modify(|found| found.is_public = true);
    }

    // What is exported under another name shows its members all the same.
    let mut shown = BTreeSet::new();
    for (name, found) in definitions.iter().filter(|(_, found)| found.is_public) {
        shown.extend(found.local_target().into_iter().chain([name.clone()]));
    }
    for (name, member) in definitions.iter_mut() {
        member.is_public &= name.split_once('.').is_none_or(|(owner, _)| shown.contains(owner));
    }
}
