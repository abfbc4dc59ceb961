//! How Ruby finds a constant or a method.
//!
//! A gem may supply any constant and any top-level function. So one that the tree lacks is unlocated, like an
//! import, and not absent: its use breaks only if the tree had it before.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};

use super::ancestry::Ancestry;
use super::index::{CONST_MISSING, Index};
use super::vocabulary::{ADDED_TO_OBJECTS, CONSTANTS, OF_MODULES, OF_OBJECTS};
use super::{CONSTRUCTOR, MODULE, is_constant, is_test};
use crate::model::{Callable, Definition, Kind, Root, Step, Visibility, own_name, words};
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

pub fn viewer(resolver: &Resolver) -> String {
    resolver.viewer.borrow().path.clone()
}

pub fn is_implied(found: &Found) -> bool {
    found.definition.kind == Kind::Type && found.definition.promises.is_empty()
}

/// Whether the path ends as an autoloader would spell the constant: `admin/user.rb` for `Admin::User`.
fn is_named_for(path: &str, name: &str) -> bool {
    let plain = |text: &str| text.replace("::", "/").replace('_', "").to_lowercase();
    plain(&format!("/{path}")).ends_with(&plain(&format!("/{name}.rb")))
}

/// The files that may declare `name` and that the viewer may load. Its own is first, then those named for it.
pub fn files_with(resolver: &Resolver, name: &str) -> Lookup<Vec<String>> {
    let (index, viewer) = (Index::of(resolver.code)?, viewer(resolver));
    let sees_tests = is_test(&viewer);
    let others = index.declaring(name).filter(|path| **path != viewer && (sees_tests || !is_test(path)));
    let mut paths = Vec::from_iter(others.cloned());
    paths.sort_by_cached_key(|path| (is_test(path), !is_named_for(path, name)));
    paths.insert(0, viewer);
    Ok(paths)
}

/// What `find` gave before for this viewer and `key`. Most uses in a file ask the same.
pub fn remembered<T: Clone + 'static>(
    resolver: &Resolver,
    key: &str,
    find: impl FnOnce() -> Lookup<T>,
) -> Lookup<T> {
    let known = resolver.code.memo(|| Ok(RefCell::new(HashMap::<(String, String), T>::new())))?;
    let key = (viewer(resolver), key.to_owned());
    if let Some(found) = known.borrow().get(&key) {
        return Ok(found.clone());
    }
    let found = find()?;
    known.borrow_mut().extend((!resolver.has_given_up()).then(|| (key, found.clone())));
    Ok(found)
}

/// The constant with the full name `key`.
fn named(resolver: &Resolver, key: &str) -> Lookup<Option<Found>> {
    remembered(resolver, key, || first_named(resolver, key))
}

fn first_named(resolver: &Resolver, key: &str) -> Lookup<Option<Found>> {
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
    let index = Index::of(resolver.code)?;
    let included = index.included_everywhere.iter().map(|module| format!("{module}::{name}"));
    match named(resolver, name)? {
        Some(found) => return Ok(found),
        None if is_among(CONSTANTS, name) => return Err(Miss::External),
        None => {}
    }
    for key in included {
        if let Some(found) = named(resolver, &key)? {
            return Ok(found);
        }
    }
    missing_constant(resolver, &scopes, name, name)
}

fn inherited_constant(resolver: &Resolver, owner: &str, name: &str) -> Lookup<Option<Found>> {
    let may_inherit = !resolver.viewer.borrow().inner.ends_with(' ');
    if !may_inherit || Index::of(resolver.code)?.declaring(name).next().is_none() {
        return Ok(None);
    }
    for ancestor in Ancestry::of(resolver, owner, Side::Instance)?.ancestors.iter() {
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
pub fn is_foreign(resolver: &Resolver, name: &str) -> Lookup<bool> {
    let top = words(name).next().unwrap_or_default();
    let (code, viewer) = (resolver.code, viewer(resolver));
    let is_home =
        |path: &String| is_named_for(path, top) && !path.contains("ext") && !path.contains("config/");
    remembered(resolver, top, || {
        let is_known = is_among(CONSTANTS, top)
            || code.is_dependency(resolver.language, &viewer, &top.to_lowercase())?;
        Ok(is_known && !Index::of(code)?.declaring(top).any(is_home))
    })
}

/// A function at the top of `path`, or of a file that it requires, at any remove.
pub fn function(resolver: &Resolver, path: &str, name: &str) -> Lookup<Found> {
    if let Some(own) = resolver.defined(path, name)? {
        return Ok(own);
    }
    if is_among(OF_OBJECTS, name) || is_among(OF_MODULES, name) {
        return Err(Miss::External);
    }
    if is_of_all_objects(resolver, name)? {
        return Err(Miss::Unknown);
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
    match ancestry.find(resolver, CONSTRUCTOR, None)? {
        Some(found) => Ok(found),
        None if ancestry.is_open || Index::of(resolver.code)?.has_heirs(&owner.name) => Err(Miss::Unknown),
        // That of every object takes nothing.
        None => {
            let name = Side::Instance.key(&owner.name, CONSTRUCTOR);
            Ok(Found::new(&owner.path, &name, &owner.module, &Definition::function(Callable::default())))
        }
    }
}

fn method(resolver: &Resolver, owner: &Found, side: Side, step: &Step, name: &str) -> Lookup<Found> {
    let ancestry = Ancestry::of(resolver, &owner.name, side)?;
    let is_super = matches!(step, Step::Inherited(_));
    let is_own = is_super || matches!(step, Step::Field(_));
    let is_module = owner.definition.promises.contains(MODULE);
    match ancestry.find(resolver, name, is_super.then_some(&owner.name))? {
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
    if name == "new" || is_among(OF_OBJECTS, name) || (side == Side::Singleton && is_among(OF_MODULES, name))
    {
        return Err(Miss::External);
    }
    let index = Index::of(resolver.code)?;
    // A function at the top of a file is a private method of every object.
    if is_own
        && (index.declaring(name).next().is_some() || resolver.defined(&viewer(resolver), name)?.is_some())
    {
        return function(resolver, &viewer(resolver), name);
    }
    let has_heirs = is_own && index.has_heirs(&owner.name);
    let extends_itself = || owner.definition.promises.contains("extend self");
    let is_mixin = is_module && (has_heirs || (side == Side::Instance && !extends_itself()));
    if ancestry.is_open || is_mixin || name.starts_with('@') || is_of_all_objects(resolver, name)? {
        return Err(Miss::Unknown);
    }
    if has_heirs && is_defined_anywhere(resolver, &index, name)? {
        return Err(Miss::Unknown);
    }
    Err(Miss::Absent { path: owner.path.clone(), name: side.key(&owner.name, name) })
}

fn is_of_all_objects(resolver: &Resolver, name: &str) -> Lookup<bool> {
    let index = Index::of(resolver.code)?;
    let included = index.included_everywhere.iter().map(String::as_str);
    for root in ["Object", "Kernel", "Module", "Class"].into_iter().chain(included) {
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
