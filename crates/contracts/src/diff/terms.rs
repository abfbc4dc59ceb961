//! The harm in changes that no signature shows: attributes, generics, layout and defaults.

use std::collections::BTreeSet;

use sameworld_base::Result;
use sameworld_syntax::model::{Definition, Generic, GenericKind, Kind, own_name, split_member};
use sameworld_syntax::resolve::Found;

use super::Versions;
use super::definition::Harm;
use super::types::Types;
use crate::lineage;

const HIDDEN: &str = "doc(hidden)";

impl Versions<'_> {
    pub(super) fn terms_harm(&self, was: &Found, now: &Found, types: Types) -> Result<Option<Harm>> {
        let (old, new) = (&was.definition, &now.definition);
        let loses_default =
            new.is_required && !old.is_required && old.kind == new.kind && old.kind != Kind::Field;
        if old.terms == new.terms && !loses_default {
            return Ok(None);
        }
        let demanded = self.demanded(was)?;
        if old.kind != new.kind || old.is_opaque || new.is_opaque {
            return Ok(None);
        }
        let (before, after) = (&old.terms, &new.terms);
        let gained = after.demands.difference(&demanded).next().map(|it| format!("it is now marked `{it}`"));
        let lost = before
            .promises
            .difference(&after.promises)
            .next()
            .map(|it| format!("it is no longer marked `{it}`"));
        let reset = before.settings.iter().find_map(|(what, old)| {
            let new = after.settings.get(what).filter(|new| !types.are_same(old, new))?;
            Some(format!("{what} was `{old}`, and is `{new}` now"))
        });
        let unaliased = (old.kind == Kind::Type && before.stands_for.is_some() && after.stands_for.is_none())
            .then(|| "it is a type of its own now, and no alias".to_owned());
        let required =
            (loses_default && !self.has_sealed_owner(was)?).then(|| "it has no default any more".to_owned());
        let reordered = || reordered(&before.order, &after.order);
        let why = gained.or(lost).or_else(reordered).or(reset).or_else(|| generics_harm(old, new));
        Ok(why.or(unaliased).or(required).map(Harm::Breaks).or_else(|| rules_harm(old, new)))
    }

    /// `was` is what `name` stood for. A re-export shows what a hidden module holds.
    pub(super) fn was_hidden(&self, name: &str, was: &Found) -> Result<bool> {
        let here = Found::new(self.path, name, &self.before, &was.definition);
        Ok(self.demanded(&here)?.contains(HIDDEN))
    }

    /// What the old version asked of its users, by itself or through the types and modules around it.
    fn demanded(&self, was: &Found) -> Result<BTreeSet<String>> {
        let mut demanded = self.language.demands_around(self.old, &was.path)?;
        let owners = std::iter::successors(split_member(&was.name), |(owner, _)| split_member(owner));
        let keys = owners.flat_map(|(owner, _)| [owner.to_owned(), format!("{owner}::")]);
        for own in keys.filter_map(|key| was.module.definitions.get(&key)).chain([&was.definition]) {
            demanded.extend(own.terms.demands.iter().cloned());
        }
        demanded.extend(was.definition.demands.iter().cloned());
        Ok(demanded)
    }

    fn has_sealed_owner(&self, member: &Found) -> Result<bool> {
        let owner = split_member(&member.name).and_then(|(owner, _)| member.module.definitions.get(owner));
        owner.map_or(Ok(false), |owner| self.is_sealed_trait(&member.path, owner))
    }

    /// Whether other crates could not implement it, since they could not name one of its supertraits.
    pub(super) fn is_sealed_trait(&self, path: &str, own: &Definition) -> Result<bool> {
        for supertrait in &own.terms.supertraits {
            let Some(found) = lineage::definition(self.old, path, supertrait)? else { continue };
            let (module, name) = (&found.module, own_name(&found.name));
            let around =
                split_member(&found.name).and_then(|(it, _)| module.definitions.get(&format!("{it}::")));
            let is_passed_on = module.globs.iter().any(|glob| glob.is_public)
                || module.definitions.values().any(|own| {
                    own.is_public
                        && own.kind == Kind::Alias
                        && own.target.iter().any(|it| it.last_member() == Some(name))
                });
            if !found.definition.is_public
                || around.map_or(name == "Sealed", |it| !it.is_public && !is_passed_on)
            {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

fn reordered(old: &[String], new: &[String]) -> Option<String> {
    let [was, now] = [(old, new), (new, old)]
        .map(|(own, other)| own.iter().filter(|name| other.contains(name)).collect::<Vec<_>>());
    let (first, second) = was.into_iter().zip(now).find(|(was, now)| was != now)?;
    Some(format!("`{second}` comes before `{first}` now, which changes its layout or how it sorts"))
}

fn generics_harm(old: &Definition, new: &Definition) -> Option<String> {
    let [(old_lifetimes, was), (new_lifetimes, now)] =
        [old, new].map(|own| -> (Vec<&Generic>, Vec<&Generic>) {
            own.terms.generics.iter().partition(|generic| generic.kind == GenericKind::Lifetime)
        });
    // A call need not spell a function's generics, and cannot if it had none.
    if old.kind == Kind::Function && was.is_empty() && !old.is_required {
        return None;
    }
    if old.kind == Kind::Type && old_lifetimes.len() != new_lifetimes.len() {
        return Some(format!(
            "it has {} lifetime parameters, and had {}",
            new_lifetimes.len(),
            old_lifetimes.len()
        ));
    }
    if let Some(gone) = was.get(now.len()) {
        return Some(format!("it has fewer generic parameters: `{}` is gone", gone.name));
    }
    let has = |all: &[&Generic], wanted: &Generic| all.iter().any(|own| own.name == wanted.name);
    now.iter().enumerate().find_map(|(place, own)| match was.get(place) {
        Some(other)
            if other.kind != own.kind || (other.name != own.name && has(&was, own) && has(&now, other)) =>
        {
            Some(format!("the generic parameter `{}` stands where `{}` did", own.name, other.name))
        }
        other if !own.has_default && other.is_none_or(|other| other.has_default) => {
            Some(format!("the generic parameter `{}` is required now", own.name))
        }
        _ => None,
    })
}

/// Another rule of a macro may take what a lost one did.
fn rules_harm(old: &Definition, new: &Definition) -> Option<Harm> {
    let (before, after) = (&old.terms.rules, &new.terms.rules);
    let lost = before.difference(after).next()?;
    let may_be_covered = !after.is_subset(before) || after.iter().any(|rule| rule.contains(['*', '+', '?']));
    Some(match may_be_covered {
        true => Harm::Unknown(format!("its rule `({lost})` is gone, and another may take its place")),
        false => Harm::Breaks(format!("its rule `({lost})` is gone")),
    })
}
