//! How Ruby finds a constant or a method.
//!
//! A gem may supply any constant and any top-level function. So one that the tree lacks is unlocated, like an
//! import, and not absent: its use breaks only if the tree had it before.

use std::collections::BTreeSet;

use super::index::{CONST_MISSING, Index};
use super::vocabulary::{ADDED_TO_OBJECTS, CONSTANTS, OF_MODULES, OF_OBJECTS};
use super::{CLASS, CONSTRUCTOR, MODULE, is_constant, is_test};
use crate::model::{Kind, Reference, Root, Step, Visibility, own_name, words};
use crate::resolve::{Found, Lookup, Miss, Resolver, Target};
use crate::suite::outline::is_among;

/// Whose methods are meant.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Side {
    Instance,
    Singleton,
}

impl Side {
    pub fn key(self, owner: &str, name: &str) -> String {
        [owner, if self == Self::Instance { "." } else { "::" }, name].concat()
    }
}

fn viewer(resolver: &Resolver) -> String {
    resolver.viewer.borrow().path.clone()
}

fn is_implied(found: &Found) -> bool {
    found.definition.kind == Kind::Type && found.definition.promises.is_empty()
}

/// Whether the path ends as an autoloader would spell the constant: `admin/user.rb` for `Admin::User`.
fn is_named_for(path: &str, name: &str) -> bool {
    let plain = |text: &str| text.replace("::", "/").replace('_', "").to_lowercase();
    plain(&format!("/{path}")).ends_with(&plain(&format!("/{name}.rb")))
}

/// The files that may declare `name` and that the viewer may load. Its own is first, then those named for it.
fn files_with(resolver: &Resolver, name: &str) -> Lookup<Vec<String>> {
    let (index, viewer) = (Index::of(resolver.code)?, viewer(resolver));
    let sees_tests = is_test(&viewer);
    let others = index.declaring(name).filter(|path| **path != viewer && (sees_tests || !is_test(path)));
    let mut paths = Vec::from_iter(others.cloned());
    paths.sort_by_cached_key(|path| (is_test(path), !is_named_for(path, name)));
    paths.insert(0, viewer);
    Ok(paths)
}

/// The constant with the full name `key`.
fn named(resolver: &Resolver, key: &str) -> Lookup<Option<Found>> {
    let mut implied = None;
    for path in files_with(resolver, key)? {
        match resolver.defined(&path, key)? {
            Some(found) if is_implied(&found) => implied = implied.or(Some(found)),
            Some(found) => return Ok(Some(found)),
            None => {}
        }
    }
    Ok(implied)
}

/// `nesting` lists the enclosing modules, outermost first. With a space at its end, nothing is inherited.
pub fn constant(resolver: &Resolver, nesting: &str, name: &str) -> Lookup<Found> {
    let scopes = Vec::from_iter(nesting.rsplit(' ').filter(|scope| !scope.is_empty()));
    for scope in &scopes {
        if let Some(found) = named(resolver, &format!("{scope}::{name}"))? {
            return Ok(found);
        }
    }
    if let Some(innermost) = scopes.first()
        && let Some(found) = inherited_constant(resolver, innermost, name)?
    {
        return Ok(found);
    }
    match named(resolver, name)? {
        Some(found) => Ok(found),
        None if is_among(CONSTANTS, name) => Err(Miss::External),
        None => missing_constant(resolver, &scopes, name, name),
    }
}

fn inherited_constant(resolver: &Resolver, owner: &str, name: &str) -> Lookup<Option<Found>> {
    let may_inherit = !resolver.viewer.borrow().inner.ends_with(' ');
    if !may_inherit || Index::of(resolver.code)?.declaring(name).next().is_none() {
        return Ok(None);
    }
    for ancestor in Ancestry::of(resolver, owner, Side::Instance)?.ancestors.iter().skip(1) {
        if let Some(found) = named(resolver, &format!("{}::{name}", ancestor.name))? {
            return Ok(Some(found));
        }
    }
    Ok(None)
}

/// `written` is the name with its owner, if it has one.
fn missing_constant(resolver: &Resolver, scopes: &[&str], name: &str, written: &str) -> Lookup<Found> {
    for scope in scopes {
        if named(resolver, &format!("{scope}::{CONST_MISSING}"))?.is_some() {
            return Err(Miss::Unknown);
        }
    }
    let gem = written.replace("::", "-").to_lowercase();
    if resolver.code.is_dependency(resolver.language, &viewer(resolver), &gem)? {
        return Err(Miss::External);
    }
    Err(Miss::Unlocated { from: viewer(resolver), specifier: name.to_owned() })
}

fn scoped_constant(resolver: &Resolver, owner: &Found, name: &str) -> Lookup<Found> {
    let key = format!("{}::{name}", owner.name);
    if let Some(found) = named(resolver, &key)? {
        return resolver.require_visible(&found).map(|()| found);
    }
    match inherited_constant(resolver, &owner.name, name)? {
        Some(found) => Ok(found),
        None if is_foreign(resolver, &owner.name)? => Err(Miss::External),
        None => missing_constant(resolver, &[&owner.name], name, &key),
    }
}

/// Whether the tree only adds to a namespace of Ruby's or of a gem's.
fn is_foreign(resolver: &Resolver, name: &str) -> Lookup<bool> {
    let top = words(name).next().unwrap_or_default();
    let (code, viewer) = (resolver.code, viewer(resolver));
    let is_known = is_among(CONSTANTS, top) || code.is_dependency(resolver.language, &viewer, &top.to_lowercase())?;
    let is_home = |path: &String| is_named_for(path, top) && !path.contains("ext") && !path.contains("config/");
    Ok(is_known && !Index::of(code)?.declaring(top).any(is_home))
}

/// A function at the top of `path`, or of a file that it requires, at any remove.
pub fn function(resolver: &Resolver, path: &str, name: &str) -> Lookup<Found> {
    if let Some(own) = resolver.defined(path, name)? {
        return Ok(own);
    }
    if is_among(OF_OBJECTS, name) || is_among(OF_MODULES, name) {
        return Err(Miss::External);
    }
    if Index::of(resolver.code)?.declaring(name).next().is_none() {
        return Err(Miss::Unlocated { from: path.to_owned(), specifier: format!("{name}()") });
    }
    let (mut pending, mut seen) = (vec![path.to_owned()], BTreeSet::new());
    while let Some(path) = pending.pop() {
        if let Some(found) = resolver.counted(|| resolver.defined(&path, name))? {
            return Ok(found);
        }
        for used in &resolver.parsed(&path)?.uses {
            if let Root::Import(specifier) = &used.reference.root {
                let required = resolver.language.locate(resolver.code, &path, specifier)?;
                pending.extend(required.filter(|it| seen.insert(it.clone())));
            }
        }
    }
    // Another file may load it.
    Err(Miss::Unknown)
}

/// A [`Step::Field`] is a member that is reached through `self`, and may be private.
pub fn member(resolver: &Resolver, value: &Target, step: &Step) -> Option<Lookup<Found>> {
    let (owner, side) = match value {
        Target::Definition(owner) if owner.definition.kind == Kind::Type => (owner, Side::Singleton),
        Target::Instance { of, .. } => (of, Side::Instance),
        _ => return None,
    };
    let (Step::Member(name) | Step::Field(name) | Step::Inherited(name)) = step else { return None };
    Some(match side {
        _ if owner.definition.is_opaque => Err(Miss::Unknown),
        Side::Singleton if is_constant(name) => scoped_constant(resolver, owner, name),
        _ => method(resolver, owner, side, step, name),
    })
}

pub fn constructor(resolver: &Resolver, owner: &Found) -> Lookup<Found> {
    let ancestry = Ancestry::of(resolver, &owner.name, Side::Instance)?;
    ancestry.find(resolver, CONSTRUCTOR, 0)?.ok_or(Miss::Unknown)
}

fn method(resolver: &Resolver, owner: &Found, side: Side, step: &Step, name: &str) -> Lookup<Found> {
    let ancestry = Ancestry::of(resolver, &owner.name, side)?;
    let is_super = matches!(step, Step::Inherited(_));
    let is_own = is_super || matches!(step, Step::Field(_));
    let is_module = owner.definition.promises.contains(MODULE);
    match ancestry.find(resolver, name, usize::from(is_super))? {
        // What a module passes on goes to whoever mixes it in.
        _ if is_super && is_module => return Err(Miss::Unknown),
        Some(found) if !is_own && found.definition.visibility != Visibility::Everywhere => {
            return Err(match ancestry.is_open || is_among(OF_OBJECTS, name) {
                true if found.name != side.key(&owner.name, name) => Miss::Unknown,
                _ => Miss::Hidden { path: found.path, name: found.name },
            });
        }
        Some(found) => return Ok(found),
        // The class stands for its constructor.
        None if side == Side::Singleton && name == "new" && !is_super => return Ok(owner.clone()),
        None => {}
    }
    if name == "new" || is_among(OF_OBJECTS, name) || (side == Side::Singleton && is_among(OF_MODULES, name)) {
        return Err(Miss::External);
    }
    let index = Index::of(resolver.code)?;
    let has_heirs = is_own && index.has_heirs(&owner.name);
    let extends_itself = || owner.definition.promises.contains("extend self");
    let is_mixin = is_module && (has_heirs || (side == Side::Instance && !extends_itself()));
    if ancestry.is_open || is_mixin || name.starts_with('@') || is_of_all_objects(resolver, name)? {
        return Err(Miss::Unknown);
    }
    if has_heirs && is_defined_anywhere(resolver, &index, name)? {
        return Err(Miss::Unknown);
    }
    match function(resolver, &viewer(resolver), name) {
        Err(Miss::Unlocated { .. }) => {}
        found if is_own => return found,
        _ => {}
    }
    Err(Miss::Absent { path: owner.path.clone(), name: side.key(&owner.name, name) })
}

fn is_of_all_objects(resolver: &Resolver, name: &str) -> Lookup<bool> {
    for root in ["Object", "Kernel", "Module", "Class"] {
        for path in files_with(resolver, root)? {
            if resolver.defined(&path, &Side::Instance.key(root, name))?.is_some() {
                return Ok(true);
            }
        }
    }
    Ok(is_among(ADDED_TO_OBJECTS, name) || name.starts_with("must_") || name.starts_with("wont_"))
}

/// An heir may supply what its base calls.
fn is_defined_anywhere(resolver: &Resolver, index: &Index, name: &str) -> Lookup<bool> {
    for path in index.paths() {
        if resolver.code.may_contain(path, name.trim_end_matches('='))?
            && resolver.parsed(path)?.definitions.keys().any(|key| own_name(key) == name)
        {
            return Ok(true);
        }
    }
    Ok(false)
}

/// One side of a class or a module, with each place that opens it.
struct Ancestor {
    name: String,
    side: Side,
    openings: Vec<Found>,
}

/// Where methods are looked for, in order.
#[derive(Default)]
struct Ancestry {
    ancestors: Vec<Ancestor>,
    /// There may be methods that the tree does not show.
    is_open: bool,
}

impl Ancestry {
    fn of(resolver: &Resolver, name: &str, side: Side) -> Lookup<Self> {
        let mut ancestry = Self::default();
        ancestry.add(resolver, name, side)?;
        Ok(ancestry)
    }

    fn add(&mut self, resolver: &Resolver, name: &str, side: Side) -> Lookup<()> {
        if self.ancestors.iter().any(|known| known.name == name && known.side == side) {
            return Ok(());
        }
        let openings = self.openings(resolver, name)?;
        let (mut mixins, mut superclass) = (Vec::new(), None);
        for opening in &openings {
            for base in &opening.definition.bases {
                let is_extension = base.steps.last() == Some(&Step::Instance);
                if is_extension && side == Side::Instance {
                    continue;
                }
                match resolve_base(resolver, opening, base)? {
                    // `class Error < Error` means another class than itself.
                    Some(base) if base.name == name && !is_extension => self.is_open = true,
                    Some(base) if base.definition.promises.contains(CLASS) => {
                        self.is_open |= superclass.as_ref().is_some_and(|first| *first != base.name);
                        superclass.get_or_insert(base.name);
                    }
                    Some(base) if is_extension || side == Side::Instance => mixins.push(base.name),
                    // As it is included, a module may extend the class.
                    Some(base) => {
                        self.is_open |= resolver.counted(|| Self::of(resolver, &base.name, Side::Instance))?.is_open
                    }
                    None => self.is_open = true,
                }
            }
        }
        self.ancestors.push(Ancestor { name: name.to_owned(), side, openings });
        let bases = mixins.into_iter().rev().map(|mixin| (mixin, Side::Instance));
        for (base, side) in bases.chain(superclass.map(|superclass| (superclass, side))) {
            resolver.counted(|| self.add(resolver, &base, side))?;
        }
        Ok(())
    }

    fn openings(&mut self, resolver: &Resolver, name: &str) -> Lookup<Vec<Found>> {
        let (mut openings, viewer) = (Vec::<Found>::new(), viewer(resolver));
        for path in files_with(resolver, name)? {
            let Some(found) = resolver.defined(&path, name)?.filter(|found| !is_implied(found)) else { continue };
            // Tests often have classes of one name that are never loaded together.
            let is_apart = !openings.is_empty() && path != viewer && is_test(&path);
            self.is_open |= is_apart || found.definition.is_open || found.definition.kind != Kind::Type;
            openings.extend((!is_apart).then_some(found));
        }
        self.is_open |=
            openings.is_empty() || Index::of(resolver.code)?.is_patched(name) || is_foreign(resolver, name)?;
        Ok(openings)
    }

    fn find(&self, resolver: &Resolver, name: &str, skipped: usize) -> Lookup<Option<Found>> {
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
