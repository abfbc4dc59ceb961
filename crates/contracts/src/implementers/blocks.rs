//! The gaps of a Rust `impl` block, and the search for one.

use std::collections::BTreeMap;

use sameworld_base::Result;
use sameworld_syntax::codebase::Codebase;
use sameworld_syntax::languages;
use sameworld_syntax::model::{Claim, Definition, Kind, Root, own_name};
use sameworld_syntax::resolve::Found;

use super::misfit::misfit;
use super::{Debtor, Gap};
use crate::lineage;

/// Traits from outside that a type has only if its own crate says so.
const WRITTEN_OUT: &str = "Clone Copy Debug Default Display Eq Hash Ord PartialEq PartialOrd";

pub fn gaps(
    code: &Codebase,
    path: &str,
    claim: &Claim,
    members: &BTreeMap<String, Definition>,
) -> Result<Vec<Gap>> {
    let is_plain = |own: &Found| {
        own.definition.kind == Kind::Type && !own.definition.is_opaque && !own.definition.terms.is_expanded
    };
    let interface = lineage::definition(code, path, &claim.interface)?;
    let Some(interface) = interface.filter(|own| own.definition.is_interface && is_plain(own)) else {
        return Ok(Vec::new());
    };
    let of = lineage::definition(code, path, &claim.of)?;
    let type_name = if claim.type_name.is_empty() { "impl<T>" } else { &claim.type_name };
    let (debtor, prefix) = (Debtor { path, line: claim.line, type_name }, format!("{}::", interface.name));
    let declared = interface.module.definitions.range(prefix.clone()..);
    let mut gaps = Vec::new();
    for (name, own) in declared.map_while(|(name, own)| Some((name.strip_prefix(&prefix)?, own))) {
        // A type with no size may leave out what needs one.
        let is_waived = own.terms.is_conditional || (of.is_none() && own.demands.contains("Self: Sized"));
        gaps.extend(
            (own.is_required && !is_waived && !members.contains_key(name))
                .then(|| debtor.lacks(&interface, name)),
        );
    }
    let module = code.module_or_empty(path)?;
    let scope = if let Root::Here(scope) = &claim.interface.root { scope.as_str() } else { "" };
    for (name, own) in members.iter().filter(|(_, own)| !own.terms.is_conditional && !own.terms.is_expanded) {
        let key = format!("{prefix}{name}");
        let fault = match interface.module.definitions.get(&key) {
            None => Some(format!("it has `{name}`, which the trait has not")),
            Some(declared) if let [wanted] = &declared.callables[..] => {
                let required = Found::new(&interface.path, &key, &interface.module, declared);
                let member = Found::new(path, &interface.language().join(scope, name), &module, own);
                misfit(code, &required, wanted, &[member])?
            }
            Some(_) => None,
        };
        gaps.extend(fault.map(|fault| Debtor { line: own.line, ..debtor }.gap(&interface, name, fault)));
    }
    let is_nominal = |own: &Found| is_plain(own) && !own.definition.is_open && !own.definition.is_interface;
    let Some(of) = of.filter(|own| is_nominal(own) && !claim.is_borrowed) else { return Ok(gaps) };
    for supertrait in &interface.definition.terms.supertraits {
        let found = lineage::definition(code, &interface.path, supertrait)?;
        let name =
            found.as_ref().map(|own| own_name(&own.name)).or(supertrait.last_member()).unwrap_or_default();
        let is_known = found.is_some() || WRITTEN_OUT.split(' ').any(|own| own == name);
        let is_wanted =
            |_: &str, other: &Claim| Ok(other.type_name.is_empty() || other.type_name == own_name(&of.name));
        if is_known && is_claimed(code, &of.path, own_name(&of.name), name, &is_wanted)? == Some(false) {
            gaps.push(debtor.gap(
                &interface,
                name,
                format!("it does not implement `{name}`, which the trait needs"),
            ));
        }
    }
    Ok(gaps)
}

/// Whether a file of the tree, most likely `near`, has a claim of the trait `name` for which `is_wanted` holds.
/// `None` if it has none, but a macro, an alias or a file that does not parse may make one for `type_name`.
pub fn is_claimed(
    code: &Codebase,
    near: &str,
    type_name: &str,
    name: &str,
    is_wanted: &dyn Fn(&str, &Claim) -> Result<bool>,
) -> Result<Option<bool>> {
    let family = |path: &str| languages::of(path).map(|language| language.spec().family);
    let others =
        code.files.paths().map(String::as_str).filter(|path| *path != near && family(path) == family(near));
    let others = Vec::from_iter(others);
    let mut is_certain = true;
    // Only an `impl` for many types at once can do without the type's name.
    let by_word = |word| [near].into_iter().chain(others.iter().copied()).map(move |path| (path, word));
    for (path, word) in by_word(type_name).chain(by_word(name)) {
        if !code.may_contain(path, word)? {
            continue;
        }
        let module = code.module_or_empty(path)?;
        for claim in module.claims.iter().filter(|claim| claim.interface.last_member() == Some(name)) {
            if is_wanted(path, claim)? {
                return Ok(Some(true));
            }
        }
        let renames = |(key, own): (&String, &Definition)| {
            let imported =
                own.target.as_ref().filter(|_| own.kind == Kind::Alias).and_then(|it| it.last_member());
            let aliased = own.terms.stands_for.as_deref().filter(|_| !own.is_opaque);
            let meant = imported.or(aliased.and_then(|text| text.split('<').next()).map(own_name));
            let is_used = |claim: &Claim| {
                [Some(claim.type_name.as_str()), claim.interface.last_member()].contains(&Some(own_name(key)))
            };
            meant.is_some_and(|meant| meant != own_name(key) && [name, type_name].contains(&meant))
                && module.claims.iter().any(is_used)
        };
        is_certain &= module.problem.is_none()
            && !module.handed_to_macros.contains(type_name)
            && !module.definitions.iter().any(renames);
    }
    Ok(is_certain.then_some(false))
}
