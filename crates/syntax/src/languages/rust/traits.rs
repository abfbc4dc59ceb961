//! The members that a type gets from `impl` blocks and traits.

use std::collections::BTreeSet;

use super::modules::crate_root;
use crate::model::{Callable, Definition, Kind, Reference, own_name, words};
use crate::packages::folder_of;
use crate::resolve::{Found, Lookup, Miss, Resolver, Target};

/// Well-known traits with all their methods. Any other trait from outside may have any method.
const TRAITS: [(&str, &str); 19] = [
    ("AsRef", "as_ref"),
    ("Clone", "clone clone_from to_owned"),
    ("Copy", ""),
    ("Debug", "fmt"),
    ("Default", "default"),
    ("Deserialize", "deserialize"),
    ("Display", "fmt to_string"),
    ("Drop", ""),
    ("Eq", ""),
    ("Error", "source description cause fmt to_string"),
    ("From", "from"),
    ("FromStr", "from_str"),
    ("Hash", "hash"),
    ("Ord", "cmp max min clamp"),
    ("PartialEq", "eq ne"),
    ("PartialOrd", "partial_cmp lt le gt ge"),
    ("Send", ""),
    ("Serialize", "serialize"),
    ("Sync", ""),
];
const METHODS_OF_EVERY_TYPE: &str = "from into try_from try_into borrow borrow_mut type_id";

/// An `impl` may stand in any file of the type's crate, and that of a trait also in its user's.
pub fn in_impls(resolver: &Resolver, owner: &Found, method: &str) -> Lookup<Option<Found>> {
    let viewer = resolver.viewer.borrow().path.clone();
    let roots = [crate_root(resolver, &owner.path)?, crate_root(resolver, &viewer)?];
    let files: BTreeSet<&String> =
        roots.iter().flat_map(|root| resolver.code.under(folder_of(root))).collect();
    let type_name = own_name(&owner.name);
    let own_type = Reference::TOP.member(type_name);
    let is_about_owner = |file: &str| {
        file == owner.path
            || matches!(resolver.resolve(file, &own_type), Ok(Target::Definition(of)) if of.is(owner))
    };
    let mut traits = Vec::new();
    for file in files.into_iter().filter(|file| file.ends_with(".rs")) {
        let names_it = *file == owner.path
            || resolver.code.may_contain(file, &format!("fn {method}"))?
            || resolver.code.may_contain(file, &format!("const {method}"))?
            || resolver.code.may_contain(file, &format!("for {type_name}"))?
            || resolver.code.may_contain(file, &format!("::{type_name} {{"))?;
        if !names_it {
            continue;
        }
        if let Some(member) = resolver.defined(file, &format!("{type_name}::{method}"))?
            && is_about_owner(file)
        {
            return Ok(Some(member));
        }
        for (implementer, implemented) in &resolver.parsed(file)?.implementations {
            if implementer.is_empty() || (implementer == type_name && is_about_owner(file)) {
                traits.push((file.clone(), implemented.clone(), implementer.is_empty()));
            }
        }
    }
    in_traits(resolver, owner, method, &traits)
}

/// Each trait comes with the file that implements it, and whether it does so for many types at once.
fn in_traits(
    resolver: &Resolver,
    owner: &Found,
    method: &str,
    traits: &[(String, Reference, bool)],
) -> Lookup<Option<Found>> {
    let standard = standard_method(owner, method);
    let mut is_certain = !words(METHODS_OF_EVERY_TYPE).any(|own| own == method);
    for (file, implemented, is_blanket) in traits {
        if let Ok(Target::Definition(own)) = resolver.resolve(file, implemented)
            && own.definition.kind == Kind::Type
        {
            match resolver.defined(&own.path, &format!("{}::{method}", own.name))? {
                Some(default) if !is_blanket => return Ok(Some(default)),
                found => is_certain &= found.is_none(),
            }
            continue;
        }
        match TRAITS.iter().find(|(name, _)| implemented.last_member() == Some(name)) {
            _ if *is_blanket => {}
            Some((_, methods)) if !words(methods).any(|own| own == method) => {}
            Some(_) if standard.is_some() => return Ok(standard),
            _ => is_certain = false,
        }
    }
    if is_certain { Ok(None) } else { Err(Miss::Unknown) }
}

/// The methods of standard traits that most often take the place of a type's own.
fn standard_method(owner: &Found, method: &str) -> Option<Found> {
    let (receiver, returns) = match method {
        "to_string" => (Some("&self"), "String"),
        "clone" | "to_owned" => (Some("&self"), "Self"),
        "default" => (None, "Self"),
        _ => return None,
    };
    let (receiver, returns_receiver) = (receiver.map(str::to_owned), returns == "Self");
    let callable = Callable { receiver, returns: vec![returns.to_owned()], ..Callable::default() };
    let definition = Definition { is_public: true, returns_receiver, ..Definition::function(callable) };
    Some(Found { name: format!("{}::{method}", owner.name), definition, ..owner.clone() })
}
