//! The variants that a `match` lists.

use std::collections::BTreeMap;

use super::reference;
use crate::extract::walker::{Walker, child, children, children_of, field};
use crate::model::{Form, Reference};
use crate::tree::Node;

/// Records a `match` that has no arm for everything else, once for each enum that its patterns name.
pub fn record(walker: &mut Walker, node: Node) {
    let mut named = Vec::new();
    for arm in children_of(node, "body") {
        let guarded = field(arm, "pattern");
        let has_guard = guarded.and_then(|pattern| field(pattern, "condition")).is_some();
        let pattern = guarded.and_then(|pattern| pattern.child(0));
        if !pattern.is_some_and(|pattern| variants(walker, pattern, false, &mut named)) && !has_guard {
            return;
        }
    }
    let mut by_enum: BTreeMap<(Reference, bool), Reference> = BTreeMap::new();
    for (variant, is_nested) in &named {
        let mut owner = variant.clone();
        owner.steps.pop();
        by_enum.entry((owner, *is_nested)).or_insert(variant.clone());
    }
    for ((_, is_nested), variant) in by_enum {
        // One enum may go by several paths, so every name counts for each.
        let alike = named.iter().filter(|(_, nested)| *nested == is_nested);
        let variants = alike.filter_map(|(own, _)| own.last_member()).map(str::to_owned).collect();
        walker.record(node, variant, Form::Match { variants, is_nested });
    }
}

/// Collects the variants in a pattern, and returns false if it may match anything.
fn variants(walker: &Walker, pattern: Node, is_nested: bool, named: &mut Vec<(Reference, bool)>) -> bool {
    let path = field(pattern, "type");
    let mut inside = |is_nested| -> Vec<bool> {
        let parts = children(pattern).into_iter().filter(|part| Some(*part) != path);
        parts.map(|part| variants(walker, part, is_nested, named)).collect()
    };
    match pattern.kind() {
        "identifier" if !walker.text(pattern).starts_with(char::is_uppercase) => return false,
        "identifier" | "scoped_identifier" => named.push((reference(walker, pattern), is_nested)),
        "tuple_struct_pattern" | "struct_pattern" => {
            inside(true);
            named.extend(path.map(|path| (reference(walker, path), is_nested)));
        }
        "or_pattern" => {
            // `_` is no named node, and a leading `|` has nothing before it.
            return !inside(is_nested).contains(&false) && child(pattern, "_").is_none();
        }
        "reference_pattern" | "captured_pattern" => return inside(is_nested).contains(&true),
        "tuple_pattern" | "field_pattern" => return inside(true).contains(&true),
        _ => return false,
    }
    true
}
