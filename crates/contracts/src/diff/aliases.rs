//! Types that were renamed, with an alias left under the old name.

use sameworld_base::Result;
use sameworld_syntax::language::Feature;
use sameworld_syntax::model::{Definition, Kind, own_name, split_member};
use sameworld_syntax::resolve::Found;

use super::definition::Harm;
use super::types::meaning::{aliased, reference_at};
use super::types::text::applied;
use super::{Versions, reachable};
use crate::lineage;

impl Versions<'_> {
    /// The type of the new tree that `found` only names, or else `found` itself.
    pub(super) fn unaliased(&self, found: Found) -> Result<Found> {
        let passes_on =
            |arguments: &[&str]| arguments.iter().all(|own| own.starts_with(['T', '\'']) && own.len() <= 3);
        let named =
            aliased(&found.definition).and_then(applied).filter(|(_, arguments)| passes_on(arguments));
        let Some((path, _)) = named else { return Ok(found) };
        let target = lineage::definition(self.new, &found.path, &reference_at(&found, path))?;
        Ok(target.filter(|own| own.definition.kind == Kind::Type).unwrap_or(found))
    }

    /// What stands for the type `was` now. Rust builds no tuple and no unit through an alias.
    pub(super) fn successor(&self, was: &Definition, now: Found) -> Result<Found> {
        let is_constructor =
            was.terms.promises.contains("unit") || (!was.callables.is_empty() && !was.is_sealed());
        if was.kind != Kind::Type || aliased(was).is_some() || is_constructor {
            Ok(now)
        } else {
            self.unaliased(now)
        }
    }

    /// The member `name` of a type that is an alias now.
    pub(super) fn behind_alias(&self, name: &str) -> Result<Option<Found>> {
        for (owner, _) in std::iter::successors(split_member(name), |(owner, _)| split_member(owner)) {
            let Some(alias) = reachable(self.new, self.path, owner)? else { continue };
            let target = self.unaliased(alias.clone())?;
            if !target.is(&alias) {
                let member =
                    reachable(self.new, &target.path, &format!("{}{}", target.name, &name[owner.len()..]))?;
                // In Go, a public alias offers the exported members of a private type.
                let is_exported = self.language.has(Feature::StructuralTypes)
                    && own_name(name).starts_with(char::is_uppercase);
                return Ok(member.filter(|own| own.definition.is_public || is_exported));
            }
        }
        Ok(None)
    }
}

/// For a type whose place a type of another name has taken.
pub fn replacement_harm(was: &Found, now: &Found) -> Option<Harm> {
    let prefixes = [".", "::"].map(|sign| format!("{}{sign}", now.name));
    let is_variant = |name: &str| {
        now.language().spec().separator == "::" && now.definition.listed.iter().any(|it| it == name)
    };
    let members =
        now.module.definitions.iter().filter(|_| was.name != now.name && !was.definition.is_sealed());
    let mut added = members.filter_map(|(key, own)| {
        let name = prefixes
            .iter()
            .find_map(|prefix| key.strip_prefix(prefix))
            .filter(|it| split_member(it).is_none())?;
        let is_new = !was.module.definitions.contains_key(&format!("{}{}", was.name, &key[now.name.len()..]));
        (is_new && (own.is_required || is_variant(name))).then_some(name)
    });
    added.next().map(|name| {
        Harm::Breaks(format!("it is {} now, and existing code does not know its `{name}`", now.name))
    })
}
