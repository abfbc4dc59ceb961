//! The first encoder: it walks the document, and encodes each node as it passes.

use foldhash::HashMap;
use sameworld_base::collections::Sort;
use sha2::Digest as _;

use super::TAG;
use crate::json::{Digest, Json};

pub fn digest<'a>(document: &'a Json<'a>) -> Digest {
    let ends =
        |pair: &'a Json<'a>| [pair.items().first(), pair.items().last()].map(|end| end.and_then(Json::text));
    let aliases: HashMap<_, _> =
        document.at("aliases").items().iter().map(|pair| ends(pair).into()).collect();
    let meaning = |name: Option<&'a str>| aliases.get(&name).copied().unwrap_or(name);
    let each = |name| document.at(name).items().iter();

    let mut objects = each("objects").map(|object| {
        let (id, commitment) = (meaning(object.at("object_id").text()), object.at("value").digest());
        let node = Json::object([
            ("kind", object.at("kind").clone()),
            ("object_id", id.into()),
            ("provenance", meaning(object.at("provenance").text()).into()),
            ("required", object.at("required").is_given().into()),
            ("value_commitment", commitment.into()),
        ]);
        (id, (object.at("kind").text(), commitment), node)
    });
    let mut constraints = each("retained_constraints").map(|constraint| {
        let (id, binding) = (constraint.at("constraint_id").text(), constraint.at("binding").text());
        let node = Json::object([
            ("binding", binding.into()),
            ("constraint_id", id.into()),
            ("statement_commitment", constraint.at("statement").digest().into()),
        ]);
        (id, binding, node)
    });
    let mut decisions = each("decisions").map(|decision| {
        let id = decision.at("decision_id").text();
        let node = Json::object([
            ("choice_commitment", decision.at("choice").digest().into()),
            ("decision_id", id.into()),
            ("supersedes", decision.at("supersedes").clone()),
        ]);
        (id, None, node)
    });
    let mut unresolved =
        each("unresolved").map(|issue| issue.at("issue_id").text()).map(|id| (id, None, id.into()));
    let artifacts = each("artifacts").map(|file| [file.at("path").text(), file.at("digest").text()]);
    let edges = document.at("provenance").at("edges").items().iter().map(|edge| ends(edge).map(meaning));
    let as_list = |pair: [Option<&'a str>; 2]| (pair[0], pair[1], Json::from_iter(pair));

    let mut world = [
        ("schema", Json::from(TAG).canonical()),
        ("task_id", document.at("task").at("task_id").canonical()),
        ("task_family", document.at("task").at("family").canonical()),
        ("checkpoint_id", document.at("checkpoint").at("checkpoint_id").canonical()),
        ("authority_root", document.at("provenance").at("authority_root").canonical()),
        ("objects", in_order(&mut objects)),
        ("constraints", in_order(&mut constraints)),
        ("decisions", in_order::<Option<&str>>(&mut decisions)),
        ("unresolved", in_order::<Option<&str>>(&mut unresolved)),
        ("artifacts", in_order(&mut artifacts.map(as_list))),
        ("provenance_edges", in_order(&mut edges.map(as_list))),
    ];
    world.sort_on(|(name, _)| *name);
    let mut hasher = Digest::hasher(TAG);
    for (index, (name, member)) in world.iter().enumerate() {
        [if index == 0 { "{\"" } else { ",\"" }, name, "\":", member].iter().for_each(|it| hasher.update(it));
    }
    Digest::finish(hasher.chain_update("}"))
}

/// A list of nodes, by their names and then by a second key. Equal ones stay in the order of the document.
fn in_order<'a, K: Ord>(nodes: &mut dyn Iterator<Item = (Option<&'a str>, K, Json<'a>)>) -> String {
    // Names and texts lie side by side, so that sorting and gathering them stays quick in a large file.
    let (mut names, mut texts, mut keys, mut places) = (String::new(), String::new(), Vec::new(), Vec::new());
    for (name, key, node) in nodes {
        let starts = (names.len(), texts.len());
        names.push_str(name.unwrap_or_default());
        node.write(&mut texts, None);
        places.push((starts.0..names.len(), keys.len(), starts.1..texts.len()));
        keys.push(key);
    }
    let mut order: Vec<_> =
        places.into_iter().map(|(name, key, text)| (&names[name], &keys[key], &texts[text])).collect();
    order.sort_by_key(|(name, key, _)| (*name, *key));
    format!("[{}]", Vec::from_iter(order.into_iter().map(|(.., text)| text)).join(","))
}
