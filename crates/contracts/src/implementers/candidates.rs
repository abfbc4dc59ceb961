//! The files whose gaps a change may alter, found without parsing the whole tree.

use std::collections::BTreeSet;

use sameworld_base::Result;
use sameworld_base::collections::Gather;
use sameworld_syntax::codebase::Codebase;
use sameworld_syntax::language::{Feature, Language};
use sameworld_syntax::languages;
use sameworld_syntax::model::{Definition, Kind, Module, Reference, own_name, split_member};

use super::supply::is_required;
use crate::at_risk::may_name;

/// The files of `after` that may implement or extend a type that differs from `before`, and those of `paths`
/// that it has. Only `paths` differ between the two.
pub fn candidates(before: &Codebase, after: &Codebase, paths: &[String]) -> Result<Vec<String>> {
    let (mut names, mut families, mut files) = (BTreeSet::new(), BTreeSet::new(), BTreeSet::new());
    for (path, language) in paths.iter().filter_map(|path| Some((path, languages::of(path)?))) {
        names.extend(changed_types(
            &*before.module_or_empty(path)?,
            &*after.module_or_empty(path)?,
            language,
        ));
        families.insert(language.spec().family);
        files.extend(after.has(path).then(|| path.clone()));
    }
    let is_akin =
        |path: &&String| languages::of(path).is_some_and(|own| families.contains(own.spec().family));
    let mut sought = BTreeSet::new();
    // Each round follows the names one step further, such as into an alias or a subclass.
    while names.len() > sought.len() {
        let wanted: BTreeSet<String> = names.difference(&sought).cloned().gather();
        for path in after.files.paths().filter(is_akin) {
            if !files.contains(path) && may_name(&after.text(path)?, &wanted) {
                files.insert(path.clone());
            }
        }
        sought.extend(wanted);
        for path in &files {
            names.extend(derived_names(&*after.module_or_empty(path)?, path, &sought));
        }
    }
    Ok(files.into_iter().collect())
}

fn changed_types(before: &Module, after: &Module, language: &dyn Language) -> BTreeSet<String> {
    let facts =
        |own: &Definition| (own.signature(), is_required(own), own.terms.is_abstract, own.bases.clone());
    let mut names = BTreeSet::new();
    for name in before.definitions.keys().chain(after.definitions.keys()) {
        let (was, now) = (before.definitions.get(name), after.definitions.get(name));
        let is_harmless = was.is_none() && now.is_some_and(|own| !is_required(own));
        if is_harmless || was.map(facts) == now.map(facts) {
            continue;
        }
        let owner = split_member(name).map(|(owner, _)| owner);
        let own = was.filter(|own| own.kind == Kind::Type).map(|_| name.as_str());
        // In Rust, nothing but a trait passes on what it requires.
        let binds = |name: &&str| {
            !language.has(Feature::Traits)
                || before.definitions.get(*name).is_some_and(|own| own.is_interface)
        };
        names.extend(owner.into_iter().chain(own).filter(binds).map(|name| own_name(name).to_owned()));
    }
    let lost = before.implementations.iter().filter(|own| !after.implementations.contains(own));
    let gained = after.implementations.iter().filter(|own| !before.implementations.contains(own));
    let changed = lost.chain(gained.filter(|_| !language.has(Feature::Traits)));
    names.extend(changed.map(|(name, _)| own_name(name).to_owned()).filter(|name| !name.is_empty()));
    names
}

/// The names in a module that stand for one of `names`, inherit from it, or in Go take or hold it.
fn derived_names(module: &Module, path: &str, names: &BTreeSet<String>) -> Vec<String> {
    let has = |feature| languages::of(path).is_some_and(|language| language.has(feature));
    let is_named = |reference: &Reference| reference.names().last().is_some_and(|name| names.contains(name));
    let mut derived = Vec::new();
    for (name, own) in &module.definitions {
        let parameters = own.callables.iter().flat_map(|callable| &callable.parameters);
        let taken =
            parameters.filter(|_| has(Feature::StructuralTypes)).filter_map(|it| it.type_reference.as_ref());
        let imported = own
            .target
            .iter()
            .filter(|_| own.kind == Kind::Alias || (own.is_data() && has(Feature::StructuralTypes)));
        derived.extend(imported.chain(&own.bases).chain(taken).any(is_named).then_some(name));
    }
    let implementers = module.implementations.iter().filter(|(_, it)| is_named(it) && !has(Feature::Traits));
    derived.extend(implementers.map(|(name, _)| name));
    // A default export is imported by the name of its file.
    let name = |key: &String| match own_name(key) {
        "default" => crate::at_risk::module_name(path).to_owned(),
        own => own.to_owned(),
    };
    derived.into_iter().map(name).collect()
}
