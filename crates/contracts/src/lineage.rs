//! The types that a type inherits from or implements.

use std::collections::BTreeSet;

use sameworld_base::Result;
use sameworld_syntax::codebase::Codebase;
use sameworld_syntax::languages;
use sameworld_syntax::model::{Reference, own_name};
use sameworld_syntax::resolve::{Found, Miss, Resolver, Target};

/// What a reference in the file `path` leads to, if that is in this tree.
pub fn resolved(code: &Codebase, path: &str, reference: &Reference) -> Result<Option<Target>> {
    let Some(language) = languages::of(path) else { return Ok(None) };
    match Resolver::new(code, language).resolve(path, reference) {
        Err(Miss::Failed(error)) => Err(error),
        other => Ok(other.ok()),
    }
}

/// The definition that a reference leads to. For a value, that of its type.
pub fn definition(code: &Codebase, path: &str, reference: &Reference) -> Result<Option<Found>> {
    Ok(match resolved(code, path, reference)? {
        Some(Target::Definition(found) | Target::Instance { of: found, is_wrapped: false }) => Some(found),
        _ => None,
    })
}

#[derive(Clone)]
pub struct Parent {
    /// Empty for a base that is computed.
    pub name: String,
    /// `None` outside this tree.
    pub found: Option<Found>,
    /// It is reached through bases alone, and not through something that is only implemented.
    pub is_base: bool,
}

pub fn parents(code: &Codebase, of: &Found) -> Result<Vec<Parent>> {
    let is_own = |name: &str| name == of.name || name == own_name(&of.name);
    let implemented = of.module.implementations.iter().filter(|(name, _)| is_own(name));
    let bases = of.definition.bases.iter().map(|base| (base, true));
    let mut parents = Vec::new();
    for (reference, is_base) in bases.chain(implemented.map(|(_, interface)| (interface, false))) {
        let found = definition(code, &of.path, reference)?;
        let name = found.as_ref().map(|own| own.name.as_str()).or(reference.last_member());
        parents.push(Parent { name: name.unwrap_or_default().to_owned(), found, is_base });
    }
    Ok(parents)
}

/// The nearer ones first.
pub fn ancestors(code: &Codebase, of: &Found) -> Result<Vec<Parent>> {
    let mut all = parents(code, of)?;
    // Bases can go in circles.
    let mut followed = BTreeSet::from([(of.path.clone(), of.name.clone())]);
    let mut next = 0;
    while let Some(Parent { found, is_base, .. }) = all.get(next).cloned() {
        if let Some(found) = found.filter(|own| followed.insert((own.path.clone(), own.name.clone()))) {
            let above = parents(code, &found)?.into_iter();
            all.extend(above.map(|parent| Parent { is_base: is_base && parent.is_base, ..parent }));
        }
        next += 1;
    }
    Ok(all)
}
