//! What a type plainly owes its interface, trait or abstract base, and lacks. Whatever is unknown is no gap.

mod blocks;
mod candidates;
mod classes;
mod misfit;
mod supply;

pub(crate) use blocks::is_claimed;
pub use candidates::candidates;
pub(crate) use classes::satisfies;
use sameworld_base::Result;
use sameworld_syntax::codebase::Codebase;
use sameworld_syntax::language::Feature;
use sameworld_syntax::languages;
use sameworld_syntax::model::Kind;
use sameworld_syntax::resolve::Found;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Gap {
    pub path: String,
    /// Of the member if it is in that file, and otherwise of the type or of the place that claims the interface.
    pub line: usize,
    pub type_name: String,
    pub interface_path: String,
    pub interface_name: String,
    pub member: String,
    /// Such as "it lacks `close`".
    pub fault: String,
    /// The type lacks a member, nothing builds it, and its language has no word for an abstract class.
    pub may_be_abstract: bool,
}

impl Gap {
    /// Whether `earlier`, a gap in another version of the tree, shows that this one is nothing new.
    pub fn is_known_from(&self, earlier: &Self) -> bool {
        // A class that was incomplete before was abstract all along.
        let is_same = (&self.member, &self.fault) == (&earlier.member, &earlier.fault);
        self.type_name == earlier.type_name && (is_same || (self.may_be_abstract && earlier.may_be_abstract))
    }
}

/// Where a type is said to implement something.
#[derive(Clone, Copy)]
struct Debtor<'a> {
    path: &'a str,
    line: usize,
    type_name: &'a str,
}

impl Debtor<'_> {
    fn gap(&self, interface: &Found, member: &str, fault: String) -> Gap {
        Gap {
            path: self.path.to_owned(),
            line: self.line,
            type_name: self.type_name.to_owned(),
            interface_path: interface.path.clone(),
            interface_name: interface.name.clone(),
            member: member.to_owned(),
            fault,
            may_be_abstract: false,
        }
    }

    fn lacks(&self, interface: &Found, member: &str) -> Gap {
        self.gap(interface, member, format!("it lacks `{member}`"))
    }
}

/// The gaps of the types that the file defines, or implements something for.
pub fn gaps(code: &Codebase, path: &str) -> Result<Vec<Gap>> {
    let Some((module, language)) = code.module(path)?.zip(languages::of(path)) else { return Ok(Vec::new()) };
    let mut gaps = Vec::new();
    for claim in module.claims.iter().filter(|claim| !claim.is_expanded) {
        gaps.extend(match &claim.members {
            Some(members) => blocks::gaps(code, path, claim, members)?,
            None => classes::of_claim(code, path, claim)?,
        });
    }
    if !language.has(Feature::Traits) && !language.has(Feature::StructuralTypes) {
        for (name, own) in module.definitions.iter().filter(|(_, own)| own.kind == Kind::Type) {
            gaps.extend(classes::of_class(code, &Found::new(path, name, &module, own))?);
        }
    }
    // Several places may claim the same, and several interfaces may require it.
    let mut told = std::collections::BTreeSet::new();
    gaps.retain(|gap| told.insert((gap.type_name.clone(), gap.fault.clone())));
    Ok(gaps)
}
