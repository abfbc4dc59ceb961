//! What an item's attributes, generics and layout promise, beside its signature.

use super::{macros, marks, reference};
use crate::extract::walker::{Walker, child, children, children_of, field, first};
use crate::model::{Generic, GenericKind, Terms, words};
use crate::tree::Node;

/// Attributes and derives from outside that add no member, and implement only the trait of their name.
const HARMLESS: [&str; 4] = ["async_trait", "Serialize", "Deserialize", "serde"];

/// Of an item, a variant or a field.
pub fn of(walker: &Walker, node: Node) -> Terms {
    let mut terms = Terms::default();
    let container = node.parent().and_then(|list| list.parent());
    let block = container.filter(|outer| matches!(outer.kind(), "impl_item" | "foreign_mod_item"));
    let attributes: Vec<String> =
        block.into_iter().chain([node]).flat_map(|marked| marks::attributes(walker, marked)).collect();
    for attribute in &attributes {
        read(attribute, &walker.field_text(node, "name"), &mut terms);
    }
    // What is deprecated is hidden only so that nobody starts to use it.
    if attributes.iter().any(|attribute| attribute.contains("deprecated")) {
        terms.demands.remove("doc(hidden)");
    }
    terms.is_expanded = is_expanded(walker, node);
    generics(walker, node, &mut terms);
    let foreign = block.filter(|block| block.kind() == "foreign_mod_item");
    if foreign.is_some() && !is_safe(walker, node) {
        terms.demands.insert("unsafe".to_owned());
    }
    match node.kind() {
        "function_item" | "function_signature_item" => {
            let modifier =
                foreign.or(child(node, "function_modifiers")).and_then(|it| child(it, "extern_modifier"));
            let abi = modifier.map_or("Rust".to_owned(), |modifier| {
                first(modifier).map_or("C".to_owned(), |name| walker.text(name).replace('"', ""))
            });
            terms.settings.insert("its ABI".to_owned(), abi);
        }
        "static_item" if child(node, "mutable_specifier").is_some() => fix("mut", &mut terms),
        "type_item" => terms.stands_for = field(node, "type").map(|aliased| walker.spelling(aliased)),
        "struct_item" | "enum_item" | "union_item" | "trait_item" | "enum_variant" => {
            shape(walker, node, &mut terms)
        }
        _ => {}
    }
    terms
}

/// The parser never sees the word `safe`.
fn is_safe(walker: &Walker, item: Node) -> bool {
    let is_before = walker.source.get(..item.start_byte()).is_some_and(|it| it.trim_end().ends_with(" safe"));
    is_before || words(&walker.text(item)).take(3).any(|word| word == "safe")
}

/// Whether a macro stands in the item's body, or is applied to it.
pub fn is_expanded(walker: &Walker, node: Node) -> bool {
    let is_macro = |item: &Node| {
        item.kind() == "macro_invocation"
            || (item.kind() == "expression_statement" && child(*item, "macro_invocation").is_some())
    };
    let attributes = marks::attributes(walker, node);
    let derived = marks::derived(walker, node);
    let mut names =
        attributes.iter().filter_map(|it| words(it).next()).chain(derived.iter().map(String::as_str));
    names.any(|name| !macros::is_standard(name) && !HARMLESS.contains(&name))
        || (node.kind() != "function_item" && children_of(node, "body").iter().any(is_macro))
}

/// Gaining the mark breaks users, and so does losing it.
fn fix(mark: &str, terms: &mut Terms) {
    terms.demands.insert(mark.to_owned());
    terms.promises.insert(mark.to_owned());
}

fn read(attribute: &str, own_name: &str, terms: &mut Terms) {
    let (name, arguments) = marks::applied(attribute);
    match name {
        "unsafe" => arguments.iter().for_each(|inner| read(inner, own_name, terms)),
        "doc" if arguments.contains(&"hidden") => terms.demands.extend(["doc(hidden)".to_owned()]),
        "cfg" => {
            terms.is_conditional = true;
            let needed = arguments.iter().flat_map(|condition| match marks::applied(condition) {
                ("all", parts) => parts,
                _ => vec![*condition],
            });
            terms
                .demands
                .extend(needed.filter(|it| it.starts_with("feature=")).map(|it| format!("cfg({it})")));
        }
        "repr" => {
            for part in arguments.into_iter().filter(|part| *part != "Rust") {
                let mark = format!("repr({})", part.replace("packed(1)", "packed"));
                match part.starts_with("packed") || part.starts_with("align") {
                    true => fix(&mark, terms),
                    false => terms.promises.extend([mark]),
                }
            }
        }
        "target_feature" => {
            let features = attribute.split('"').skip(1).step_by(2).flat_map(|list| list.split(','));
            terms.demands.extend(features.map(|feature| format!("target_feature({feature})")));
        }
        "no_mangle" => terms.promises.extend([format!("export_name=\"{own_name}\"")]),
        "proc_macro" | "proc_macro_attribute" => terms.promises.extend([name.to_owned()]),
        "proc_macro_derive" => {
            for part in arguments {
                match marks::applied(part) {
                    ("attributes", helpers) => {
                        terms.promises.extend(helpers.iter().map(|helper| format!("attributes({helper})")))
                    }
                    _ => terms.promises.extend([format!("proc_macro_derive({part})")]),
                }
            }
        }
        _ if name.starts_with("export_name=") => terms.promises.extend([name.to_owned()]),
        _ => {}
    }
}

fn generics(walker: &Walker, node: Node, terms: &mut Terms) {
    for generic in children_of(node, "type_parameters") {
        let kind = match generic.kind() {
            "lifetime_parameter" => GenericKind::Lifetime,
            "type_parameter" => GenericKind::Type,
            "const_parameter" => GenericKind::Constant,
            _ => continue,
        };
        let Some(name) = field(generic, "name") else { continue };
        let default = field(generic, "default_type").or(field(generic, "value"));
        for (what, written) in [("default", default), ("type", field(generic, "type"))] {
            let what = format!("the {what} of `{}`", walker.spelling(name));
            terms.settings.extend(written.map(|written| (what, walker.spelling(written))));
        }
        terms.generics.push(Generic { name: walker.text(name), kind, has_default: default.is_some() });
    }
}

fn shape(walker: &Walker, node: Node, terms: &mut Terms) {
    let members = children_of(node, "body");
    let kind = node.kind().trim_end_matches("_item");
    terms.settings.insert("its kind".to_owned(), kind.to_owned());
    if kind == "trait" {
        let bounds = children_of(node, "bounds").into_iter();
        terms.supertraits = bounds.filter_map(|bound| reference(walker, bound).known()).collect();
        return;
    }
    if field(node, "body").is_none() && !marks::has_attribute(walker, node, &["non_exhaustive"]) {
        terms.promises.insert("unit".to_owned());
    }
    let is_public = |member: &Node| {
        let modifier = child(*member, "visibility_modifier").unwrap_or(*member);
        member.kind() == "enum_variant" || walker.excerpt(modifier) == "pub"
    };
    // Behind private fields, `transparent` is a matter of the crate's own.
    if kind == "struct" && !members.iter().any(is_public) {
        terms.promises.remove("repr(transparent)");
    }
    let is_sorted = marks::derived(walker, node).iter().any(|name| name == "PartialOrd");
    if is_sorted || (kind == "struct" && terms.promises.contains("repr(C)")) {
        let shown = members.iter().filter(|member| is_public(member));
        terms.order = shown.filter_map(|member| Some(walker.text(field(*member, "name")?))).collect();
    }
    // An enum that may gain variants in any place promises no numbers, but through a `repr`.
    if kind == "enum" && (has_repr(terms) || !marks::has_attribute(walker, node, &["non_exhaustive"])) {
        discriminants(walker, members, terms);
    }
}

fn has_repr(terms: &Terms) -> bool {
    terms.promises.iter().any(|mark| mark.starts_with("repr("))
}

/// Users see them through a `repr`, or by a cast if no variant has or may gain a field.
fn discriminants(walker: &Walker, mut variants: Vec<Node>, terms: &mut Terms) {
    variants.retain(|variant| variant.kind() == "enum_variant");
    let is_plain = |variant: &Node| {
        field(*variant, "body").is_none_or(|fields| children(fields).is_empty())
            && !marks::has_attribute(walker, *variant, &["non_exhaustive"])
    };
    if !has_repr(terms) && !variants.iter().all(is_plain) {
        return;
    }
    let mut next = Some(0);
    for variant in variants {
        let value = field(variant, "value").map_or(next, |written| number(&walker.excerpt(written)));
        let what = format!("the discriminant of `{}`", walker.field_text(variant, "name"));
        terms.settings.extend(value.map(|value| (what, value.to_string())));
        let is_certain = !marks::has_attribute(walker, variant, &["cfg("]);
        next = value.filter(|_| is_certain).and_then(|value| value.checked_add(1));
    }
}

fn number(literal: &str) -> Option<i128> {
    let text = literal.replace('_', "");
    let (digits, suffix) = text.split_at(text.find(['i', 'u']).unwrap_or(text.len()));
    let prefixed =
        [("0x", 16), ("0o", 8), ("0b", 2)].map(|(start, radix)| (digits.strip_prefix(start), radix));
    let (digits, radix) =
        prefixed.into_iter().find_map(|(rest, radix)| Some((rest?, radix))).unwrap_or((digits, 10));
    i128::from_str_radix(digits, radix).ok().filter(|_| suffix.chars().all(char::is_alphanumeric))
}
