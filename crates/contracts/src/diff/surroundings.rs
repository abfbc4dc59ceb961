//! Changes whose harm depends on other definitions: bases, re-exported modules and optional fields.

use std::collections::BTreeSet;

use sameworld_base::Result;
use sameworld_syntax::codebase::Codebase;
use sameworld_syntax::language::Feature;
use sameworld_syntax::model::{Definition, Glob, Kind, Reference, Root, Step, split_member, words};
use sameworld_syntax::resolve::{Found, Target};

use super::Versions;
use super::definition::Harm;
use crate::lineage::{self, resolved};

pub fn glob_name(glob: &Glob) -> String {
    let source = match &glob.module.root {
        Root::Import(specifier) => specifier.clone(),
        _ => glob.module.names().collect::<Vec<_>>().join("::"),
    };
    format!("{}{}* from {source}", glob.scope, if glob.scope.is_empty() { "" } else { "::" })
}

/// The public names that a glob in `path` brings in. `None` if its module is not in this tree.
pub fn glob_names(code: &Codebase, path: &str, glob: &Glob) -> Result<Option<BTreeSet<String>>> {
    let (mut names, mut pending) = (BTreeSet::new(), vec![(path.to_owned(), glob.module.clone())]);
    // Globs can go in circles.
    let mut followed = BTreeSet::new();
    while let Some((from, reference)) = pending.pop() {
        let (path, scope) = match resolved(code, &from, &reference)? {
            Some(Target::Module { path, inner, .. }) => (path, inner),
            Some(Target::Definition(found)) => (found.path, found.name),
            _ => return Ok(None),
        };
        if !followed.insert((path.clone(), scope.clone())) {
            continue;
        }
        let module = code.module_or_empty(&path)?;
        for (name, _) in module
            .definitions
            .iter()
            .filter(|(name, own)| own.is_public && *name != "default" && own.kind != Kind::Macro)
        {
            let (owner, own) = split_member(name).unwrap_or(("", name.trim_end_matches("::")));
            names.extend((owner == scope).then(|| own.to_owned()));
        }
        let further = module.globs.iter().filter(|glob| glob.is_public && glob.scope == scope);
        pending.extend(further.map(|glob| (path.clone(), glob.module.clone())));
    }
    Ok(Some(names))
}

/// A type's name, with its definition if that is in this tree.
type Ancestor = (String, Option<Found>);

fn ancestors(code: &Codebase, of: &Found) -> Result<Vec<Ancestor>> {
    let bases = lineage::ancestors(code, of)?.into_iter().filter(|own| own.is_base && !own.name.is_empty());
    Ok(bases.map(|own| (own.name, own.found)).collect())
}

impl Versions<'_> {
    /// For a glob that the new version lacks.
    pub(super) fn glob_harm(&self, glob: &Glob) -> Result<Option<Harm>> {
        let Some(names) = glob_names(self.old, self.path, glob)? else {
            let is_new_export = |(name, own): (&String, &Definition)| {
                own.is_public && !self.before.definitions.contains_key(name)
            };
            let may_be_replaced = self.after.definitions.iter().any(is_new_export)
                || self.after.globs.len() >= self.before.globs.len()
                    && self.after.globs.iter().any(|own| own.is_public);
            return Ok(Some(match may_be_replaced {
                true => Harm::Unknown("it is gone, and the names that it passed on are not known".to_owned()),
                false => Harm::Breaks("it is gone".to_owned()),
            }));
        };
        let is_private_now = self.after.globs.iter().any(|own| own.module == glob.module);
        for name in names {
            let name = self.language.join(&glob.scope, &name);
            let is_own = self.after.definitions.get(&name).is_some_and(|own| own.is_public);
            if !is_own && (is_private_now || super::reachable(self.new, self.path, &name)?.is_none()) {
                return Ok(Some(Harm::Breaks(format!("it is gone, and with it `{name}`"))));
            }
        }
        Ok(None)
    }

    /// A lost base breaks those who use it as one, and an interface's new base those who implement it.
    pub(super) fn base_harm(&self, was: &Found, now: &Found) -> Result<Option<Harm>> {
        let (old, new) = (ancestors(self.old, was)?, ancestors(self.new, now)?);
        let only_in = |own: &[Ancestor], other: &[Ancestor]| -> Vec<Ancestor> {
            own.iter().filter(|(name, _)| other.iter().all(|(kept, _)| kept != name)).cloned().collect()
        };
        let (mut lost, mut gained) = (only_in(&old, &new), only_in(&new, &old));
        // A base that was renamed is the same base.
        for (name, base) in lost.clone() {
            let Some(base) = base else { continue };
            let Some(now) = super::reachable(self.new, &base.path, &base.name)? else { continue };
            let now = self.successor(&base.definition, now)?;
            if new.iter().any(|(kept, _)| *kept == now.name) {
                lost.retain(|(own, _)| *own != name);
                gained.retain(|(own, _)| *own != now.name);
            }
        }
        let is_replaced = gained.iter().any(|(_, base)| base.is_none());
        let is_structural = self.language.has(Feature::StructuralTypes);
        let is_nominal = !was.definition.is_interface && !is_structural;
        let [had, has] = [was, now].map(|own| own.module.fields_of(&own.name).count());
        let mut doubt = None;
        for (name, base) in &lost {
            match base {
                Some(base)
                    if !(is_nominal && base.definition.is_public)
                        && self.has_members(self.new, now, base)? => {}
                _ if is_replaced || (base.is_none() && !is_nominal && has > had) => {
                    doubt = Some(format!("it no longer extends {name}, and may or may not make up for it"))
                }
                _ => return Ok(Some(Harm::Breaks(format!("it no longer extends {name}")))),
            }
        }
        for (name, base) in gained.iter().filter(|_| now.definition.is_interface) {
            let why = format!("it now extends {name}, whose members existing code does not supply");
            match base {
                Some(base) if self.has_members(self.old, was, base)? => {}
                Some(base) if base.module.fields_of(&base.name).all(|(_, own)| !own.is_required) => {}
                None if has < had || !lost.is_empty() || !is_structural => {
                    doubt = Some(format!("it now extends {name}, whose members are not known"))
                }
                _ => return Ok(Some(Harm::Breaks(why))),
            }
        }
        Ok(doubt.map(Harm::Unknown))
    }

    fn has_members(&self, code: &Codebase, owner: &Found, of: &Found) -> Result<bool> {
        let own = owner.name.split('.').fold(Reference::TOP, Reference::member).then(Step::Instance);
        for (member, _) in of.module.fields_of(&of.name).filter(|(name, _)| !name.starts_with(['_', '#'])) {
            if resolved(code, &owner.path, &own.clone().member(member))?.is_none() {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// A field that became optional or wider, as `how` says, still serves those who write it, but not those who read it.
    pub(super) fn readers_harm(&self, name: &str, how: &str) -> Option<Harm> {
        let (owner, _) = split_member(name)?;
        let names_it = |text: &String| words(text).any(|word| word == owner);
        let all = || self.after.definitions.values();
        let callables = || all().filter(|own| own.is_public).flat_map(|own| &own.callables);
        let is_returned = callables().any(|own| own.returns.iter().any(names_it))
            || all()
                .any(|own| own.is_public && own.kind == Kind::Value && own.type_text.iter().any(names_it));
        let is_taken =
            callables().flat_map(|own| &own.parameters).any(|own| own.type_text.iter().any(names_it));
        let is_held = all().any(|own| own.type_text.iter().any(names_it) || own.base_names().contains(owner));
        if is_returned {
            return Some(Harm::Breaks(format!("it is {how} now, and {owner} is returned")));
        }
        (is_held || !is_taken)
            .then(|| Harm::Unknown(format!("it is {how} now, which breaks users if they read {owner}")))
    }
}
