//! Where a type gets a member from: itself, a base, an embedded type or a default.

use std::collections::BTreeSet;

use sameworld_base::Result;
use sameworld_syntax::codebase::Codebase;
use sameworld_syntax::language::Feature;
use sameworld_syntax::model::{Callable, Category, Definition, Kind, Step, own_name};
use sameworld_syntax::resolve::{Found, Miss, Resolver};

use crate::lineage::{self, Parent};

pub fn is_required(member: &Definition) -> bool {
    member.kind != Kind::Type && (member.is_required || member.terms.is_abstract)
}

/// The overloads of a member that implementers must supply, or those that they need not.
pub fn overloads(member: &Definition, are_required: bool) -> impl Iterator<Item = &Callable> {
    let is_wanted =
        move |place| (is_required(member) != member.terms.unlike_overloads.contains(&place)) == are_required;
    member.callables.iter().enumerate().filter(move |(place, _)| is_wanted(*place)).map(|(_, own)| own)
}

/// The members that the text of a type shows, without the types in it.
pub fn members(owner: &Found) -> impl Iterator<Item = (&str, Found)> {
    let all = owner.module.fields_of(&owner.name);
    all.filter(|(name, own)| !name.contains('.') && own.kind != Kind::Type).map(|(name, own)| {
        (name, Found::new(&owner.path, &format!("{}.{name}", owner.name), &owner.module, own))
    })
}

#[derive(Default)]
pub struct Supply {
    /// The nearest first. Several only where a type inherits overloads.
    pub members: Vec<Found>,
    /// Something that the text does not show may supply it too.
    pub is_uncertain: bool,
    visited: BTreeSet<(String, String)>,
}

impl Supply {
    pub fn of(code: &Codebase, owner: &Found, name: &str) -> Result<Self> {
        let mut supply = Self::default();
        supply.look_in(code, owner, name)?;
        Ok(supply)
    }

    fn look_in(&mut self, code: &Codebase, owner: &Found, name: &str) -> Result<()> {
        const MOST_TYPES: usize = 200;
        let language = owner.language();
        let (is_exact, embeds) = (language.has(Feature::ExactTypes), language.has(Feature::StructuralTypes));
        // Without defaults, an interface supplies nothing, unless a class has its name too.
        if (owner.definition.is_interface && !is_exact && !owner.definition.is_opaque)
            || !self.visited.insert((owner.path.clone(), owner.name.clone()))
        {
            return Ok(());
        }
        let (step, key) = (Step::Member(name.to_owned()), language.join(&owner.name, name));
        let own = match language.in_type(&Resolver::new(code, language), owner, &step, &key) {
            Err(Miss::Failed(error)) => return Err(error),
            Ok(own) if self.visited.len() < MOST_TYPES && !owner.definition.is_opaque => own,
            _ => {
                self.is_uncertain = true;
                return Ok(());
            }
        };
        if let Some(own) = own {
            let supplies =
                embeds || !is_required(&own.definition) || overloads(&own.definition, false).next().is_some();
            self.members.extend(supplies.then_some(own));
            if embeds || !is_exact {
                return Ok(());
            }
        }
        self.is_uncertain |= owner.definition.kind != Kind::Type || hides_members(&owner.definition);
        for (place, parent) in lineage::parents(code, owner)?.iter().enumerate() {
            match &parent.found {
                Some(found) if parent.is_base || is_exact => self.look_in(code, found, name)?,
                Some(_) => {}
                None => self.is_uncertain |= may_supply(owner, place, parent),
            }
        }
        Ok(())
    }
}

/// A Go type that is a function, a collection or a plain value has only the methods that are written for it.
fn hides_members(owner: &Definition) -> bool {
    let is_bare = |text: &str| {
        Category::of(text).is_some()
            || ["func(", "[", "map[", "chan"].iter().any(|start| text.starts_with(start))
    };
    owner.is_open && !owner.type_text.as_deref().is_some_and(is_bare)
}

/// Whether a parent from outside the tree, the one at `place`, may supply what the tree's interfaces require.
fn may_supply(owner: &Found, place: usize, parent: &Parent) -> bool {
    let language = owner.language();
    if language.has(Feature::StructuralTypes) {
        return true;
    }
    let mut letters = own_name(&parent.name).chars();
    let is_named_as_interface = letters.next() == Some('I')
        && letters.next().is_some_and(char::is_uppercase)
        && letters.next().is_some_and(char::is_lowercase);
    // A class has one base class, which comes first.
    let is_interface = language.has(Feature::ExactTypes)
        && (place > 0 || owner.definition.is_interface || is_named_as_interface);
    // `metaclass=ABCMeta` stands among the bases.
    let is_marker = parent.name.is_empty() && owner.definition.terms.is_abstract;
    parent.is_base && !is_interface && !is_marker
}
