//! The features of a `Cargo.toml`.

use std::collections::BTreeSet;

use sameworld_base::Result;
use sameworld_base::collections::Gather;
use sameworld_base::document::{Document, Item};

use crate::language::Switches;

/// By custom, these promise nothing.
fn is_internal(feature: &str) -> bool {
    feature.starts_with('_')
        || feature.starts_with("unstable")
        || ["nightly", "bench", "no_std"].contains(&feature)
}

fn entries<'a>(table: &Item<'a>, key: &str) -> Result<Vec<Item<'a>>> {
    table.entry(key).map_or(Ok(Vec::new()), |inner| inner.entries())
}

pub fn read(path: &str, manifest: &str) -> Result<Switches> {
    let document = Document::parse(path, manifest)?;
    let root = document.root();
    let mut listed = Switches::new();
    for feature in entries(&root, "features")? {
        listed.insert(feature.key().to_owned(), feature.texts()?.into_iter().gather());
    }
    // An optional dependency is a feature too, unless one names it with `dep:`.
    for table in entries(&root, "target")?.iter().chain([&root]) {
        for dependency in [entries(table, "dependencies")?, entries(table, "build-dependencies")?].concat() {
            let (name, optional) = (dependency.key(), dependency.entry("optional"));
            if optional.map_or(Ok(false), |optional| optional.flag())?
                && !listed.values().any(|enabled| enabled.contains(&format!("dep:{name}")))
            {
                listed.entry(name.to_owned()).or_default();
            }
        }
    }
    listed.entry("default".to_owned()).or_default();
    let public = listed.keys().filter(|feature| !is_internal(feature));
    Ok(public.map(|feature| (feature.clone(), enabled_by(feature, &listed))).gather())
}

/// The package's own public features that `feature` turns on, in any number of steps.
fn enabled_by(feature: &str, listed: &Switches) -> BTreeSet<String> {
    let (mut enabled, mut pending) = (BTreeSet::new(), vec![feature]);
    while let Some(next) = pending.pop() {
        // `a/b` also turns on the optional dependency `a`.
        let named = listed.get(next).into_iter().flatten().filter_map(|entry| entry.split('/').next());
        pending.extend(named.filter(|name| listed.contains_key(*name) && enabled.insert((*name).to_owned())));
    }
    enabled.retain(|name| !is_internal(name));
    enabled
}
