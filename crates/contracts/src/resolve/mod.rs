//! Follows a reference to its definition, through imports, aliases, types and inheritance.

mod builtins;
mod locate;
mod members;
mod privacy;

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use sameworld_core::Error;

pub use locate::Packages;
use locate::folder_of;
use privacy::Viewer;

use crate::codebase::Codebase;
use crate::model::{Definition, Kind, Language, Module, Reference, Root, Step};

/// Imports can go in circles, and globs can fan out.
const DEPTH: u32 = 48;
const LOOKUPS: u32 = 5000;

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

    pub fn language(&self) -> Language {
        Language::of(&self.path).unwrap_or(Language::Python)
    }

    pub fn is(&self, other: &Self) -> bool {
        (&self.path, &self.name) == (&other.path, &other.name)
    }
}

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

pub struct Resolver<'a> {
    code: &'a Codebase,
    language: Language,
    depth: Cell<u32>,
    lookups: Cell<u32>,
    has_given_up: Cell<bool>,
    viewer: RefCell<Viewer>,
}

impl<'a> Resolver<'a> {
    pub fn new(code: &'a Codebase, language: Language) -> Self {
        let (depth, lookups, has_given_up, viewer) = Default::default();
        Self { code, language, depth, lookups, has_given_up, viewer }
    }

    /// Whether a lookup has ended at a limit.
    pub fn has_given_up(&self) -> bool {
        self.has_given_up.get()
    }

    pub fn resolve(&self, from: &str, reference: &Reference) -> Lookup {
        self.resolve_as(from, reference, false)
    }

    /// `is_path` says that members will be asked of it, so that in Rust a module is meant before a function.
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
            Root::Import(specifier) => match self.code.locate(self.language, from, specifier)? {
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
            target = self.counted(|| self.step(target, step, is_path))?;
        }
        Ok(target)
    }

    fn counted<T>(&self, look: impl FnOnce() -> Lookup<T>) -> Lookup<T> {
        if self.depth.get() == DEPTH || self.lookups.replace(self.lookups.get() + 1) >= LOOKUPS {
            self.has_given_up.set(true);
            return Err(Miss::Unknown);
        }
        self.depth.set(self.depth.get() + 1);
        let result = look();
        self.depth.set(self.depth.get() - 1);
        result
    }

    fn step(&self, target: Target, step: &Step, is_path: bool) -> Lookup {
        match (self.value_of(target)?, step) {
            (Target::Module { path, inner, is_inside }, Step::Member(name)) => {
                let is_whole = name == "default" && !is_inside && self.parsed(&path)?.is_commonjs;
                match self.in_module(&path, &inner, is_inside, name, is_path) {
                    Err(Miss::Absent { .. } | Miss::Unknown) if is_whole => Ok(outside(path)),
                    found => found,
                }
            }
            (Target::Definition(of), Step::Member(_))
                if matches!(of.definition.kind, Kind::Type | Kind::Object) =>
            {
                match self.in_type(&of, step) {
                    // JavaScript may add to a class from anywhere.
                    Err(Miss::Absent { .. }) if of.language() == Language::JavaScript => Err(Miss::Unknown),
                    member => member.map(Target::Definition),
                }
            }
            (
                Target::Instance { of, is_wrapped: false },
                Step::Member(_) | Step::Field(_) | Step::Inherited(_),
            ) => {
                let is_universal = |name: &str| name.ends_with("__") || name.ends_with(".constructor");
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
            (Target::Module { path, inner, .. }, Step::Instance | Step::Call) => self.step(
                self.in_module(&path, &inner, false, "default", false).map_err(unknown)?,
                step,
                false,
            ),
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
                return self.counted(|| {
                    self.callable(self.in_module(&path, &inner, false, "default", false).map_err(unknown)?)
                });
            }
            Target::Instance { .. } => return Err(Miss::Unknown),
        };
        let constructor = match self.language {
            _ if found.definition.kind != Kind::Type => return Ok(found),
            Language::Python => "__init__",
            Language::TypeScript | Language::Tsx | Language::JavaScript => "constructor",
            Language::Rust | Language::Go => return Ok(found),
        };
        match self.in_type(&found, &Step::Member(constructor.to_owned())) {
            Ok(constructor) => Ok(Found { receiver: Some(Rc::new(found)), ..constructor }),
            Err(Miss::Failed(error)) => Err(error.into()),
            Err(_) => Ok(found),
        }
    }

    fn parsed(&self, path: &str) -> Lookup<Rc<Module>> {
        match self.code.module(path)? {
            Some(module) if module.problem.is_some() => Err(Miss::Unknown),
            module => Ok(module.unwrap_or_default()),
        }
    }

    fn defined(&self, path: &str, name: &str) -> Lookup<Option<Found>> {
        let module = self.parsed(path)?;
        Ok(module.definitions.get(name).map(|own| Found::new(path, name, &module, own)))
    }

    /// In Go every file of a folder is one namespace. Two that define a name are for different builds.
    fn defined_in_package(&self, path: &str, name: &str) -> Lookup<Option<Found>> {
        let mut found = Vec::new();
        for file in self.code.go_files(folder_of(path)) {
            found.extend(self.defined(&file, name)?.filter(|own| own.definition.kind != Kind::Alias));
        }
        if found.len() > 1 {
            found.retain(|own| !own.path.ends_with("_test.go"));
            return if found.len() == 1 { Ok(found.pop()) } else { Err(Miss::Unknown) };
        }
        Ok(found.pop())
    }

    fn in_module(&self, path: &str, inner: &str, is_inside: bool, name: &str, is_path: bool) -> Lookup {
        let key = self.language.join(inner, name);
        let own = self.defined(path, &key)?;
        let own = match self.language {
            Language::Rust => match self.rust_module(path, inner, name, is_path || own.is_none())? {
                Some(module) if is_path || own.is_none() => return Ok(module),
                _ => own,
            },
            Language::Go
                if own.as_ref().is_some_and(|own| is_inside && own.definition.kind == Kind::Alias) =>
            {
                own
            }
            Language::Go => self.defined_in_package(path, name)?,
            Language::TypeScript | Language::Tsx | Language::JavaScript => {
                own.filter(|own| is_inside || own.definition.is_public)
            }
            Language::Python => own,
        };
        own.iter().try_for_each(|own| self.require_sight(own))?;
        let submodule = || {
            let is_package = self.language == Language::Python
                && !is_inside
                && (path.ends_with("__init__.py") || path.ends_with('/'));
            is_package
                .then(|| self.code.python_module(&format!("{}{name}", path.trim_end_matches("__init__.py"))))
                .flatten()
                .map(outside)
        };
        match own {
            Some(alias) if alias.definition.kind == Kind::Alias => {
                // `from . import a` in a package's `__init__.py` names its submodule.
                let target = alias
                    .definition
                    .target
                    .as_ref()
                    .filter(|_| !alias.definition.is_opaque)
                    .ok_or(Miss::Unknown)?;
                let is_circular = |specifier| {
                    self.code
                        .locate(self.language, path, specifier)
                        .is_ok_and(|found| found.as_deref() == Some(path))
                };
                match (&target.root, submodule()) {
                    (Root::Import(specifier), Some(module)) if is_circular(specifier) => Ok(module),
                    _ => self.resolve_as(path, target, is_path),
                }
            }
            // A function's namesake may be a crate or a module.
            Some(found)
                if self.language == Language::Rust && is_path && found.definition.kind == Kind::Function =>
            {
                Err(Miss::Unknown)
            }
            Some(found) => Ok(Target::Definition(found)),
            None => {
                submodule().map_or_else(|| self.beyond_definitions(path, inner, is_inside, name, is_path), Ok)
            }
        }
    }

    /// A name that a module does not define may come from a glob import, or be another crate.
    fn beyond_definitions(
        &self,
        path: &str,
        inner: &str,
        is_inside: bool,
        name: &str,
        is_path: bool,
    ) -> Lookup {
        if self.language == Language::Rust
            && is_inside
            && is_path
            && let Some(root) = self.code.locate(self.language, path, name)?
        {
            return Ok(outside(root));
        }
        let module = self.parsed(path)?;
        let mut is_certain = !module.is_open;
        let mut hidden = None;
        for own in module.globs.iter().filter(|glob| glob.scope == inner) {
            let glob = &own.module;
            // The way to a glob's own module cannot lead through that glob.
            if matches!(glob.root, Root::Here(_))
                && glob.steps.first() == Some(&Step::Member(name.to_owned()))
            {
                return Err(Miss::External);
            }
            let step = Step::Member(name.to_owned());
            match self
                .resolve_as(path, glob, true)
                .and_then(|source| self.counted(|| self.step(source, &step, is_path)))
            {
                Err(Miss::Absent { .. }) => {}
                Err(private @ Miss::Hidden { .. }) => hidden = Some(private),
                Err(Miss::External | Miss::Unlocated { .. } | Miss::Unknown) => is_certain = false,
                Ok(_) if !self.sees(path, &own.visibility)? => {
                    hidden =
                        Some(Miss::Hidden { path: path.to_owned(), name: self.language.join(inner, name) })
                }
                decided => return decided,
            }
        }
        let may_be_crate = self.language == Language::Rust && is_path && name.starts_with(char::is_lowercase);
        if is_inside
            && (builtins::is_builtin(self.language, name)
                || (may_be_crate && self.code.is_dependency(self.language, path, name)?))
        {
            return Err(Miss::External);
        }
        Err(if is_certain {
            hidden.unwrap_or(Miss::Absent { path: path.to_owned(), name: self.language.join(inner, name) })
        } else {
            Miss::Unknown
        })
    }
}

fn outside(path: String) -> Target {
    Target::Module { path, inner: String::new(), is_inside: false }
}

/// What is missing inside somebody else's definition says nothing about the use that led there.
fn unknown(miss: Miss) -> Miss {
    match miss {
        Miss::Absent { .. } | Miss::Hidden { .. } | Miss::Unlocated { .. } => Miss::Unknown,
        other => other,
    }
}
