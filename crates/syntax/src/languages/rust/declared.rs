//! Rust's names and implementations that may be declared only once.

use sameworld_base::text::digest;

use crate::declared::{Declared, text};
use crate::extract::walker::{children, children_of, field, first};
use crate::model::words;
use crate::tree::Node;

/// Traits that are the same however their path is written.
const DERIVABLE: [&str; 9] =
    ["Clone", "Copy", "Debug", "Default", "Eq", "Hash", "Ord", "PartialEq", "PartialOrd"];
/// An import from a crate with one of these words is a macro, which may share its name with a type or a trait.
const MACRO_CRATES: [&str; 5] = ["derive", "macro", "thiserror", "strum", "displaydoc"];

pub fn declared_in(source: &str, scope: Node) -> Vec<Declared> {
    let is_inherent = |owner: Node| owner.kind() == "impl_item" && field(owner, "trait").is_none();
    match scope.kind() {
        // Its members are declared around it, beside those of the type's other blocks.
        "declaration_list" if scope.parent().is_some_and(is_inherent) => Vec::new(),
        "source_file" => [members(source, scope), shared_methods(source, scope)].concat(),
        "declaration_list"
        | "block"
        | "field_declaration_list"
        | "enum_variant_list"
        | "parameters"
        | "field_initializer_list" => members(source, scope),
        _ => Vec::new(),
    }
}

fn members(source: &str, scope: Node) -> Vec<Declared> {
    let (mut declared, mut attributes) = (Vec::new(), Vec::new());
    let compact = |attribute| (text(source, attribute).split_whitespace().collect::<String>(), attribute);
    for part in children(scope) {
        if part.kind() == "attribute_item" {
            attributes.push(compact(part));
            continue;
        }
        attributes.extend(children(part).into_iter().filter(|it| it.kind() == "attribute_item").map(compact));
        let condition: String =
            attributes.iter().map(|it| it.0.as_str()).filter(|it| it.starts_with("#[cfg(")).collect();
        for own in declared_by(source, part).into_iter().chain(derived(source, part, &attributes)) {
            declared.push(Declared { condition: condition.clone() + &own.condition, ..own });
        }
        attributes.clear();
    }
    declared.retain(|own| !own.name.ends_with('_') || words(&own.name).last() != Some("_"));
    declared
}

/// The methods of a file's inherent blocks, to compare with those of the crate's other files.
fn shared_methods(source: &str, file: Node) -> Vec<Declared> {
    let items = children(file);
    let defines =
        |name: &str| items.iter().filter_map(|it| field(*it, "name")).any(|it| text(source, it) == name);
    let mut shared = Vec::new();
    // Within this file they are compared already.
    let own_file = digest(&[source]);
    for block in items.iter().filter(|it| it.kind() == "impl_item" && field(**it, "trait").is_none()) {
        let is_conditional =
            block.prev_named_sibling().is_some_and(|it| text(source, it).starts_with("#[cfg("));
        let Some((owner, body)) =
            field(*block, "type").zip(field(*block, "body")).filter(|_| !is_conditional)
        else {
            continue;
        };
        let owner = text(source, owner);
        let owner = if owner.contains('<') { owner } else { owner.rsplit("::").next().unwrap_or(owner) };
        // Two files that each define a type of this name mean different ones.
        let apart = if defines(words(owner).next().unwrap_or(owner)) { own_file.as_str() } else { "" };
        shared.extend(members(source, body).into_iter().filter(|own| own.condition.is_empty()).map(|own| {
            Declared {
                name: format!("{owner}::{}", own.name),
                space: "method",
                condition: apart.to_owned(),
                value: Some(own_file.clone()),
                is_shared: true,
                line: own.line,
            }
        }));
    }
    shared
}

fn declared_by(source: &str, part: Node) -> Vec<Declared> {
    let named = |name: &str, space| field(part, name).map(|name| Declared::at(source, name, space));
    Vec::from_iter(match part.kind() {
        "function_item" | "function_signature_item" | "const_item" | "static_item" => named("name", "name"),
        "struct_item" | "enum_item" | "union_item" | "trait_item" | "type_item" | "associated_type" => {
            named("name", "type")
        }
        "mod_item" => named("name", "module"),
        "field_declaration" => named("name", "field"),
        "field_initializer" => named("field", "field"),
        "shorthand_field_initializer" => {
            children(part).last().map(|name| Declared::at(source, *name, "field"))
        }
        "parameter" => named("pattern", "parameter"),
        "enum_variant" => {
            return named("name", "variant").into_iter().chain(named("value", "enum value")).collect();
        }
        "use_declaration" => {
            return field(part, "argument").map(|tree| imports(source, tree, "")).unwrap_or_default();
        }
        "impl_item" => return implemented(source, part),
        _ => None,
    })
}

fn implementation(name: &str, owner: &str, node: Node) -> Declared {
    let plain = words(name).last().filter(|last| DERIVABLE.contains(last)).unwrap_or(name);
    Declared::named(&format!("{plain} for {owner}"), node, "implementation")
}

fn derived(source: &str, item: Node, attributes: &[(String, Node)]) -> Vec<Declared> {
    let Some(name) = field(item, "name") else { return Vec::new() };
    let mut declared = Vec::new();
    for (written, attribute) in attributes {
        let list = written.strip_prefix("#[derive(").and_then(|it| it.strip_suffix(")]")).unwrap_or_default();
        let traits = list.split(',').filter(|name| !name.is_empty());
        declared.extend(traits.map(|derived| implementation(derived, text(source, name), *attribute)));
    }
    declared
}

fn implemented(source: &str, block: Node) -> Vec<Declared> {
    let owner = field(block, "type").map_or("", |written| text(source, written));
    match (field(block, "trait"), field(block, "body")) {
        (Some(name), _) => vec![implementation(text(source, name), owner, block)],
        (None, Some(body)) => {
            let qualify = |own: Declared| Declared { name: format!("{owner}::{}", own.name), ..own };
            members(source, body).into_iter().map(qualify).collect()
        }
        (None, None) => Vec::new(),
    }
}

/// The names that a tree of `use` brings in. `above` is the path that leads to it.
fn imports(source: &str, tree: Node, above: &str) -> Vec<Declared> {
    let path = format!("{above}::{}", text(source, field(tree, "path").or(first(tree)).unwrap_or(tree)));
    let name = match tree.kind() {
        "scoped_use_list" => {
            return children_of(tree, "list")
                .into_iter()
                .flat_map(|item| imports(source, item, &path))
                .collect();
        }
        "use_list" => {
            return children(tree).into_iter().flat_map(|item| imports(source, item, above)).collect();
        }
        "use_wildcard" => return Vec::new(),
        "self" => words(above).last(),
        _ => words(text(source, tree)).last(),
    };
    let Some(name) = name else { return Vec::new() };
    let is_macro =
        words(&path).next().is_some_and(|root| MACRO_CRATES.iter().any(|word| root.contains(word)));
    // Only its spelling tells what an import is, and a function may share its name with a module.
    let space = match (name.starts_with(char::is_uppercase), name.contains(char::is_lowercase)) {
        _ if is_macro => "macro",
        (true, true) => "type",
        (true, false) => "name",
        (false, _) => "import",
    };
    vec![Declared::named(name, tree, space)]
}
