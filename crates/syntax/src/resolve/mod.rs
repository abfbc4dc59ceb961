//! Follows a reference to its definition, through imports, aliases, types and inheritance.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use sameworld_base::Error;

use crate::codebase::Codebase;
use crate::language::{Feature, Language};
use crate::languages;
use crate::model::{Definition, Kind, Module, Reference, Root, Step, Visibility};

/// Imports can go in circles, and globs can fan out.
const DEPTH: u32 = 48;
const LOOKUPS: u32 = 5000;

/// A definition, and where it is.
#[derive(Clone, Debug)]
pub struct Found {
    pub path: String,
    pub name: String,
    pub module: Rc<Module>,
    pub definition: Definition,
    /// The type of the value through which it was reached, which a method then gets as its receiver.
    pub receiver: Option<Rc<Found>>,
}

impl Found {
    pub fn new(path: &str, name: &str, module: &Rc<Module>, definition: &Definition) -> Self {
        let (path, name) = (path.to_owned(), name.to_owned());
        Self { path, name, module: Rc::clone(module), definition: definition.clone(), receiver: None }
    }

    pub fn language(&self) -> &'static dyn Language {
        languages::of(&self.path).unwrap_or(languages::ALL[0])
    }

    pub fn is(&self, other: &Self) -> bool {
        (&self.path, &self.name) == (&other.path, &other.name)
    }
}

/// What a reference leads to.
#[derive(Clone, Debug)]
pub enum Target {
    /// `inner` names a module inside the file. From inside, private names are in sight.
    Module {
        path: String,
        inner: String,
        is_inside: bool,
    },
    Definition(Found),
    Instance {
        of: Found,
        is_wrapped: bool,
    },
}

/// Why a reference leads to no definition.
#[derive(Clone, Debug)]
pub enum Miss {
    /// The place where it would be is fully known, and it is not there.
    Absent {
        path: String,
        name: String,
    },
    /// It is there, but private to other code.
    Hidden {
        path: String,
        name: String,
    },
    /// An import leads to no file of this tree, and to no known dependency.
    Unlocated {
        from: String,
        specifier: String,
    },
    /// It is not in this tree.
    External,
    Unknown,
    Failed(Error),
}

impl From<Error> for Miss {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

pub type Lookup<T = Target> = Result<T, Miss>;

/// A name that is looked up in a module. The first three fields are those of [`Target::Module`].
#[derive(Clone, Copy)]
pub struct Query<'a> {
    pub path: &'a str,
    pub inner: &'a str,
    pub is_inside: bool,
    pub name: &'a str,
    /// Members will be asked of it, so a module is meant before a function.
    pub is_path: bool,
}

/// The code whose reference is being followed.
#[derive(Clone, Default)]
pub(crate) struct Viewer {
    pub path: String,
    /// Its inline module.
    pub inner: String,
}

/// Follows the references of one language through a code base, within a limit of work.
pub struct Resolver<'a> {
    pub(crate) code: &'a Codebase,
    pub(crate) language: &'a dyn Language,
    depth: Cell<u32>,
    lookups: Cell<u32>,
    has_given_up: Cell<bool>,
    /// A file on the way that did not parse, and why.
    pub unread: RefCell<Option<String>>,
    pub(crate) viewer: RefCell<Viewer>,
}

impl<'a> Resolver<'a> {
    pub fn new(code: &'a Codebase, language: &'a dyn Language) -> Self {
        let (depth, lookups, has_given_up, unread, viewer) = Default::default();
        Self { code, language, depth, lookups, has_given_up, unread, viewer }
    }

    /// Whether a lookup has ended at a limit.
    pub fn has_given_up(&self) -> bool {
        self.has_given_up.get()
    }

    pub fn resolve(&self, from: &str, reference: &Reference) -> Lookup {
        self.resolve_as(from, reference, false)
    }

    fn resolve_as(&self, from: &str, reference: &Reference, is_path: bool) -> Lookup {
        let inner = if let Root::Here(inner) = &reference.root { inner.clone() } else { String::new() };
        let outer = self.viewer.replace(Viewer { path: from.to_owned(), inner });
        let target = self.follow(from, reference, is_path);
        self.viewer.replace(outer);
        target
    }

    fn follow(&self, from: &str, reference: &Reference, is_path: bool) -> Lookup {
        let mut target = match &reference.root {
            Root::Here(inner) => {
                Target::Module { path: from.to_owned(), inner: inner.clone(), is_inside: true }
            }
            Root::Import(specifier) => match self.language.locate(self.code, from, specifier)? {
                Some(path) => outside(path),
                None if self.code.is_dependency(self.language, from, specifier)? => {
                    return Err(Miss::External);
                }
                None => return Err(Miss::Unlocated { from: from.to_owned(), specifier: specifier.clone() }),
            },
            Root::Unknown => return Err(Miss::Unknown),
        };
        for (index, step) in reference.steps.iter().enumerate() {
            let is_path =
                reference.steps.get(index + 1).map_or(is_path, |next| matches!(next, Step::Member(_)));
            target = match self.counted(|| self.step(target, step, is_path)) {
                Err(Miss::External) if index + 1 < reference.steps.len() => {
                    return self.language.beyond_tree(self, reference);
                }
                next => next?,
            };
        }
        Ok(target)
    }

    pub(crate) fn counted<T>(&self, look: impl FnOnce() -> Lookup<T>) -> Lookup<T> {
        if self.depth.get() == DEPTH || self.lookups.replace(self.lookups.get() + 1) >= LOOKUPS {
            self.has_given_up.set(true);
            return Err(Miss::Unknown);
        }
        self.depth.set(self.depth.get() + 1);
        // Each level holds several definitions, so all levels may not fit a thread's stack.
        let result = stacker::maybe_grow(256 << 10, 2 << 20, look);
        self.depth.set(self.depth.get() - 1);
        result
    }

    fn step(&self, target: Target, step: &Step, is_path: bool) -> Lookup {
        let value = self.value_of(target)?;
        if let Some(member) = self.language.in_value(self, &value, step) {
            return member;
        }
        match (value, step) {
            (Target::Module { path, inner, is_inside }, Step::Member(name)) => {
                let is_whole = name == "default" && !is_inside && self.parsed(&path)?.is_commonjs;
                match self
                    .language
                    .in_module(self, Query { path: &path, inner: &inner, is_inside, name, is_path })
                {
                    Err(Miss::Absent { .. } | Miss::Unknown) if is_whole => Ok(outside(path)),
                    found => found,
                }
            }
            (Target::Definition(of), Step::Member(_))
                if matches!(of.definition.kind, Kind::Type | Kind::Object) =>
            {
                match self.in_type(&of, step) {
                    Err(Miss::Absent { .. }) if of.language().has(Feature::Untyped) => Err(Miss::Unknown),
                    member => member.map(Target::Definition),
                }
            }
            (
                Target::Instance { of, is_wrapped: false },
                Step::Member(_) | Step::Field(_) | Step::Inherited(_),
            ) => {
                let is_universal =
                    |name: &str| name.ends_with("__") || languages::is_constructor(&of.path, name);
                match self.in_type(&of, step) {
                    // Every class inherits a constructor and some special methods.
                    Err(Miss::Absent { name, .. }) if is_universal(&name) => Err(Miss::Unknown),
                    member => Ok(Target::Definition(Found { receiver: Some(Rc::new(of)), ..member? })),
                }
            }
            (Target::Instance { of, is_wrapped: false }, Step::Wrap) => {
                Ok(Target::Instance { of, is_wrapped: true })
            }
            (Target::Instance { of, .. }, Step::Unwrap) => Ok(Target::Instance { of, is_wrapped: false }),
            (module @ Target::Module { .. }, Step::Unwrap) => Ok(module),
            (Target::Module { path, inner, .. }, Step::Instance | Step::Call) => {
                self.step(self.default_of(&path, &inner)?, step, false)
            }
            (Target::Definition(of), Step::Instance | Step::Call) if of.definition.kind == Kind::Type => {
                Ok(Target::Instance { of, is_wrapped: false })
            }
            (Target::Definition(function), Step::Call) if !function.definition.is_opaque => {
                match function.receiver.as_deref().filter(|_| function.definition.returns_receiver) {
                    Some(of) => Ok(Target::Instance { of: of.clone(), is_wrapped: false }),
                    None => self.target_of(&function),
                }
            }
            (callee, Step::Parameter(index)) => {
                let function = self.callable(callee)?;
                let [callable] = function.definition.callables.as_slice() else { return Err(Miss::Unknown) };
                let parameter =
                    callable.positional().get(*index).and_then(|parameter| parameter.type_reference.clone());
                self.resolve(&function.path, &parameter.ok_or(Miss::Unknown)?).map_err(unknown)
            }
            _ => Err(Miss::Unknown),
        }
    }

    fn in_type(&self, owner: &Found, step: &Step) -> Lookup<Found> {
        let (name, key) = match step {
            _ if owner.definition.is_opaque => return Err(Miss::Unknown),
            Step::Member(name) | Step::Inherited(name) => (name, self.language.join(&owner.name, name)),
            Step::Field(name) => (name, format!("{}.{name}", owner.name)),
            _ => return Err(Miss::Unknown),
        };
        if !matches!(step, Step::Inherited(_))
            && let Some(member) = self.language.in_type(self, owner, step, &key)?
        {
            return self.require_visible(&member).map(|()| member);
        }
        if let Some(member) = self.in_bases(owner, name)? {
            return Ok(member);
        }
        let is_open = owner.definition.is_open || !matches!(owner.definition.kind, Kind::Type | Kind::Object);
        Err(if is_open { Miss::Unknown } else { Miss::Absent { path: owner.path.clone(), name: key } })
    }

    fn in_bases(&self, owner: &Found, name: &str) -> Lookup<Option<Found>> {
        let mut inherited: Option<Found> = None;
        for base in &owner.definition.bases {
            let Target::Definition(base) = self.resolve(&owner.path, base).map_err(unknown)? else {
                return Err(Miss::Unknown);
            };
            match self.counted(|| self.in_type(&base, &Step::Member(name.to_owned()))) {
                Err(Miss::Absent { .. }) => {}
                // A later base may override what an earlier one only inherits.
                Ok(found) if inherited.as_ref().is_some_and(|first| !first.is(&found)) => {
                    return Err(Miss::Unknown);
                }
                Ok(found) if found.name == self.language.join(&base.name, name) => return Ok(Some(found)),
                found => inherited = Some(found?),
            }
        }
        Ok(inherited)
    }

    pub(crate) fn require_visible(&self, found: &Found) -> Lookup<()> {
        if self.language.sees(self, &found.path, &found.definition.visibility)? {
            return Ok(());
        }
        Err(Miss::Hidden { path: found.path.clone(), name: found.name.clone() })
    }

    /// Whether code at the top of `from` may set a field that `path` defines.
    pub fn sees_from(&self, from: &str, path: &str, visibility: &Visibility) -> Lookup<bool> {
        // Within one file, the inline module of the literal is not known here.
        self.viewer.replace(Viewer { path: from.to_owned(), inner: String::new() });
        Ok(from == path || self.language.sees(self, path, visibility)?)
    }

    /// A variable or a field stands for what it holds.
    fn value_of(&self, target: Target) -> Lookup {
        match target {
            Target::Definition(found) if matches!(found.definition.kind, Kind::Value | Kind::Field) => {
                self.counted(|| self.value_of(self.target_of(&found)?))
            }
            other => Ok(other),
        }
    }

    fn target_of(&self, found: &Found) -> Lookup {
        let target = found.definition.target.as_ref().filter(|_| !found.definition.is_opaque);
        self.resolve(&found.path, target.ok_or(Miss::Unknown)?).map_err(unknown)
    }

    /// What runs when `target` is called: the function itself, or a type's constructor.
    pub fn callable(&self, target: Target) -> Lookup<Found> {
        let found = match self.value_of(target)? {
            Target::Definition(found) => found,
            Target::Module { path, inner, .. } => {
                return self.counted(|| self.callable(self.default_of(&path, &inner)?));
            }
            Target::Instance { .. } => return Err(Miss::Unknown),
        };
        let (Kind::Type, Some(constructor)) = (found.definition.kind, self.language.spec().constructor)
        else {
            return Ok(found);
        };
        match self.in_type(&found, &Step::Member(constructor.to_owned())) {
            Ok(constructor) => Ok(Found { receiver: Some(Rc::new(found)), ..constructor }),
            Err(Miss::Failed(error)) => Err(error.into()),
            Err(_) => Ok(found),
        }
    }

    pub(crate) fn parsed(&self, path: &str) -> Lookup<Rc<Module>> {
        let module = self.code.module_or_empty(path)?;
        let Some(problem) = &module.problem else { return Ok(module) };
        self.unread.replace(Some(format!("{path}: {problem}")));
        Err(Miss::Unknown)
    }

    pub(crate) fn defined(&self, path: &str, name: &str) -> Lookup<Option<Found>> {
        let module = self.parsed(path)?;
        Ok(module.definitions.get(name).map(|own| Found::new(path, name, &module, own)))
    }

    /// What a module stands for when it is called or used as a type.
    fn default_of(&self, path: &str, inner: &str) -> Lookup {
        let query = Query { path, inner, is_inside: false, name: "default", is_path: false };
        self.language.in_module(self, query).map_err(unknown)
    }

    /// The definition that the module itself has under the name.
    pub(crate) fn own(&self, query: Query) -> Lookup<Option<Found>> {
        self.defined(query.path, &self.language.join(query.inner, query.name))
    }

    /// What the name stands for, given the definition that the module has for it.
    pub(crate) fn finish(&self, query: Query, own: Option<Found>) -> Lookup {
        let Some(own) = own else { return self.beyond_definitions(query) };
        self.require_visible(&own)?;
        match &own.definition {
            Definition { kind: Kind::Alias, target: Some(target), is_opaque: false, .. } => {
                self.resolve_as(query.path, target, query.is_path)
            }
            Definition { kind: Kind::Alias, .. } => Err(Miss::Unknown),
            _ => Ok(Target::Definition(own)),
        }
    }

    /// A name that a module does not define may come from a glob import, or from the language.
    fn beyond_definitions(&self, Query { path, inner, is_inside, name, is_path }: Query) -> Lookup {
        let module = self.parsed(path)?;
        let mut is_certain = !module.is_open;
        let (step, key) = (Step::Member(name.to_owned()), self.language.join(inner, name));
        let mut miss = Miss::Absent { path: path.to_owned(), name: key.clone() };
        for glob in module.globs.iter().filter(|glob| glob.scope == inner) {
            // The way to a glob's own module cannot lead through that glob.
            if matches!(glob.module.root, Root::Here(_)) && glob.module.steps.first() == Some(&step) {
                return Err(Miss::External);
            }
            let source = self.resolve_as(path, &glob.module, true);
            match source.and_then(|source| self.counted(|| self.step(source, &step, is_path))) {
                Err(Miss::Absent { .. }) => {}
                Err(private @ Miss::Hidden { .. }) => miss = private,
                Err(Miss::External | Miss::Unlocated { .. } | Miss::Unknown) => is_certain = false,
                Ok(_) if !self.language.sees(self, path, &glob.visibility)? => {
                    miss = Miss::Hidden { path: path.to_owned(), name: key.clone() }
                }
                decided => return decided,
            }
        }
        if is_inside && self.language.spec().builtins.split(' ').any(|builtin| builtin == name) {
            return Err(Miss::External);
        }
        Err(if is_certain { miss } else { Miss::Unknown })
    }
}

pub(crate) fn outside(path: String) -> Target {
    Target::Module { path, inner: String::new(), is_inside: false }
}

/// What is missing inside somebody else's definition says nothing about the use that led there.
fn unknown(miss: Miss) -> Miss {
    match miss {
        Miss::Absent { .. } | Miss::Hidden { .. } | Miss::Unlocated { .. } => Miss::Unknown,
        other => other,
    }
}
