//! The classes and modules in which Ruby looks for a method, with all the files that open them.

use std::rc::Rc;

use super::CLASS;
use super::index::Index;
use super::is_test;
use super::lookup::{Side, files_with, is_foreign, is_implied, remembered, viewer};
use crate::model::{Kind, Reference, Step};
use crate::resolve::{Found, Lookup, Miss, Resolver, Target};

/// One side of a class or a module, with each place that opens it.
pub struct Ancestor {
    pub name: String,
    side: Side,
    openings: Vec<Found>,
}

/// Where methods are looked for, in order.
#[derive(Default)]
pub struct Ancestry {
    pub ancestors: Vec<Ancestor>,
    /// There may be methods that the tree does not show.
    pub is_open: bool,
}

impl Ancestry {
    pub fn of(resolver: &Resolver, name: &str, side: Side) -> Lookup<Rc<Self>> {
        remembered(resolver, &side.key(name, ""), || {
            let mut ancestry = Self::default();
            ancestry.add(resolver, name, side)?;
            Ok(Rc::new(ancestry))
        })
    }

    fn add(&mut self, resolver: &Resolver, name: &str, side: Side) -> Lookup<()> {
        if self.ancestors.iter().any(|known| known.name == name && known.side == side) {
            return Ok(());
        }
        let openings = self.openings(resolver, name)?;
        let (mut prepended, mut mixins, mut superclass) = (Vec::new(), Vec::new(), None);
        for opening in &openings {
            for base in &opening.definition.bases {
                let is_extension = base.steps.last() == Some(&Step::Instance);
                if is_extension && side == Side::Instance {
                    continue;
                }
                let promise = format!("prepend {}", base.last_member().unwrap_or_default());
                let is_prepended = side == Side::Instance && opening.definition.promises.contains(&promise);
                match resolve_base(resolver, opening, base)? {
                    // `class Error < Error` means another class than itself.
                    Some(base) if base.name == name && !is_extension => self.is_open = true,
                    Some(base) if base.definition.promises.contains(CLASS) => {
                        self.is_open |= superclass.as_ref().is_some_and(|first| *first != base.name);
                        superclass.get_or_insert(base.name);
                    }
                    Some(base) if is_prepended => prepended.push(base.name),
                    Some(base) if is_extension || side == Side::Instance => mixins.push(base.name),
                    // As it is included, a module may extend the class.
                    Some(base) => {
                        self.is_open |=
                            resolver.counted(|| Self::of(resolver, &base.name, Side::Instance))?.is_open
                    }
                    None => self.is_open = true,
                }
            }
        }
        let place = self.ancestors.len();
        self.ancestors.push(Ancestor { name: name.to_owned(), side, openings });
        for module in prepended.iter().rev() {
            resolver.counted(|| self.add(resolver, module, side))?;
        }
        self.ancestors[place..].rotate_left(1);
        let bases = mixins.into_iter().rev().map(|mixin| (mixin, Side::Instance));
        for (base, side) in bases.chain(superclass.map(|superclass| (superclass, side))) {
            resolver.counted(|| self.add(resolver, &base, side))?;
        }
        Ok(())
    }

    fn openings(&mut self, resolver: &Resolver, name: &str) -> Lookup<Vec<Found>> {
        let (mut openings, viewer) = (Vec::<Found>::new(), viewer(resolver));
        for path in files_with(resolver, name)? {
            let Some(found) = resolver.defined(&path, name)?.filter(|found| !is_implied(found)) else {
                continue;
            };
            // Tests often have classes of one name that are never loaded together.
            let is_apart = !openings.is_empty() && path != viewer && is_test(&path);
            self.is_open |= is_apart || found.definition.is_open || found.definition.kind != Kind::Type;
            openings.extend((!is_apart).then_some(found));
        }
        self.is_open |=
            openings.is_empty() || Index::of(resolver.code)?.is_patched(name) || is_foreign(resolver, name)?;
        Ok(openings)
    }

    /// With `after`, only those count that follow that class, as for `super`.
    pub fn find(&self, resolver: &Resolver, name: &str, after: Option<&str>) -> Lookup<Option<Found>> {
        let skipped =
            self.ancestors.iter().position(|it| Some(it.name.as_str()) == after).map_or(0, |at| at + 1);
        for Ancestor { name: owner, side, openings } in self.ancestors.iter().skip(skipped) {
            let (key, mut found) = (side.key(owner, name), Vec::new());
            for opening in openings {
                found.extend(resolver.defined(&opening.path, &key)?);
            }
            // Of several, the one that is loaded last counts.
            let is_contested = found.len() > 1;
            if let Some(mut first) = found.into_iter().next() {
                first.definition.is_opaque |= is_contested;
                return Ok(Some(first));
            }
        }
        Ok(None)
    }
}

/// `None` for a base that is not a type of this tree.
fn resolve_base(resolver: &Resolver, heir: &Found, base: &Reference) -> Lookup<Option<Found>> {
    match resolver.counted(|| resolver.resolve(&heir.path, base)) {
        Ok(Target::Definition(found) | Target::Instance { of: found, .. }) => {
            Ok((found.definition.kind == Kind::Type && !is_implied(&found)).then_some(found))
        }
        Err(Miss::Failed(error)) => Err(error.into()),
        _ => Ok(None),
    }
}
