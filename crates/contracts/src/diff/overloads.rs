//! The harm in a change to a method that may have overloads, each of which is a contract of its own.

use sameworld_base::Result;
use sameworld_syntax::language::Feature;
use sameworld_syntax::model::{Definition, Kind, split_member};

use super::definition::{Harm, harm};
use super::types::Types;
use super::{Reach, Versions, reachable};

impl Versions<'_> {
    pub(super) fn overloads_harm(
        &self,
        name: &str,
        old: &Definition,
        new: &Definition,
        types: Types,
    ) -> Result<Option<Harm>> {
        let is_outside = self.reach == Reach::Public;
        let is_shown = |own: &&Definition| own.is_public || !is_outside;
        let (before, after) = (old.each_overload(), new.each_overload());
        let is_new =
            |own: &&Definition| !before.iter().any(|was| was.is_required && takes_the_same(was, own));
        if let Some(added) = after.iter().filter(|own| own.is_required).find(is_new) {
            return Ok(Some(Harm::Breaks(format!("existing code does not supply `{}`", added.signature()))));
        }
        // An overload may have moved to a base class, or to another part of its own.
        let reached = reachable(self.new, self.path, name)?
            .map(|found| found.definition)
            .filter(|own| own.kind == Kind::Function);
        let offered = Vec::from_iter(
            after.iter().chain(reached.iter().flat_map(Definition::each_overload)).filter(is_shown),
        );
        for was in before.iter().filter(is_shown) {
            let successor = offered.iter().find(|now| takes_the_same(was, now));
            let harm_of = |now: &Definition| harm(was, now, types, is_outside);
            let found = match (successor, &offered[..]) {
                (Some(now), _) => harm_of(now),
                _ if self.is_still_inherited(was) || offered.iter().any(|now| harm_of(now).is_none()) => None,
                (None, [only, ..]) if before.len() == 1 && after.len() == 1 => harm_of(only),
                _ => Some(Harm::Breaks(format!("its overload `{}` is gone", was.signature()))),
            };
            if found.is_some() {
                return Ok(found);
            }
        }
        Ok(None)
    }

    /// Without its override, a class has the member of its base.
    pub(super) fn is_still_inherited(&self, gone: &Definition) -> bool {
        self.language.has(Feature::Overloads) && gone.terms.is_override
    }

    /// For a member that its type no longer has.
    pub(super) fn member_loss_harm(&self, name: &str) -> Harm {
        let owners = split_member(name)
            .and_then(|(owner, _)| self.before.definitions.get(owner).zip(self.after.definitions.get(owner)));
        let may_be_supplied = owners.is_some_and(|(was, now)| {
            now.is_open
                || (now.is_partial && !was.is_partial)
                || !now.base_names().is_subset(&was.base_names())
        });
        match may_be_supplied && !self.after.definitions.contains_key(name) && self.is_out_of_sight(name) {
            true => Harm::Unknown("it is gone, but a generator or a base may supply it".to_owned()),
            false => Harm::Breaks("it is gone".to_owned()),
        }
    }

    fn is_out_of_sight(&self, name: &str) -> bool {
        use sameworld_syntax::resolve::Miss;
        matches!(
            super::look_up(self.new, self.language, self.path, name),
            Err(Miss::Unknown | Miss::External)
        )
    }
}

fn takes_the_same(one: &Definition, other: &Definition) -> bool {
    let types = |own: &Definition| {
        let callables = own.callables.iter();
        Vec::from_iter(callables.flat_map(|it| {
            [it.receiver.clone()].into_iter().chain(it.parameters.iter().map(|own| own.type_text.clone()))
        }))
    };
    types(one) == types(other)
}
