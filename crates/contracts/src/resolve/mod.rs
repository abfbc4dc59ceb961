//! Follows a reference to its definition, through imports, aliases, types and inheritance.

mod locate;

use std::cell::Cell;
use std::rc::Rc;

use sameworld_core::Error;

pub use locate::Packages;
use locate::folder_of;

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
    /// It was reached through a value, which a method then gets as its receiver.
    pub is_bound: bool,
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
}

impl<'a> Resolver<'a> {
    pub fn new(code: &'a Codebase, language: Language) -> Self {
        Self { code, language, depth: Cell::new(0), lookups: Cell::new(0) }
    }

    pub fn resolve(&self, from: &str, reference: &Reference) -> Lookup {
        self.resolve_as(from, reference, false)
    }

    /// `is_path` says that members will be asked of it, so that in Rust a module is meant before a function.
    fn resolve_as(&self, from: &str, reference: &Reference, is_path: bool) -> Lookup {
        let mut target = match &reference.root {
            Root::Here(inner) => {
                Target::Module { path: from.to_owned(), inner: inner.clone(), is_inside: true }
            }
            Root::Import(specifier) => {
                outside(self.code.locate(self.language, from, specifier)?.ok_or(Miss::External)?)
            }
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
                self.in_module(&path, &inner, is_inside, name, is_path)
            }
            (Target::Definition(of), Step::Member(_)) if of.definition.kind == Kind::Type => {
                self.in_type(&of, step).map(Target::Definition)
            }
            (Target::Instance { of, is_wrapped: false }, Step::Member(_) | Step::Field(_)) => {
                self.in_type(&of, step).map(|member| Target::Definition(Found { is_bound: true, ..member }))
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
                self.target_of(&function)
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
            Language::TypeScript | Language::Tsx => "constructor",
            Language::Rust | Language::Go => return Ok(found),
        };
        match self.in_type(&found, &Step::Member(constructor.to_owned())) {
            Ok(constructor) => Ok(Found { is_bound: true, ..constructor }),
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
        let definition = module.definitions.get(name).cloned();
        Ok(definition.map(|definition| Found {
            path: path.to_owned(),
            name: name.to_owned(),
            module,
            definition,
            is_bound: false,
        }))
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
            Language::Rust => match self.rust_module(path, inner, name)? {
                Some(module) if is_path || own.is_none() => return Ok(module),
                _ => own,
            },
            Language::Go
                if own.as_ref().is_some_and(|own| is_inside && own.definition.kind == Kind::Alias) =>
            {
                own
            }
            Language::Go => self.defined_in_package(path, name)?,
            Language::TypeScript | Language::Tsx => own.filter(|own| is_inside || own.definition.is_public),
            Language::Python => own,
        };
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
        for (_, glob) in module.globs.iter().filter(|(scope, _)| scope == inner) {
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
                Err(Miss::External | Miss::Unknown) => is_certain = false,
                decided => return decided,
            }
        }
        Err(if is_certain {
            Miss::Absent { path: path.to_owned(), name: self.language.join(inner, name) }
        } else {
            Miss::Unknown
        })
    }

    fn rust_module(&self, path: &str, inner: &str, name: &str) -> Lookup<Option<Target>> {
        let inline =
            |inner: &str| Target::Module { path: path.to_owned(), inner: inner.to_owned(), is_inside: false };
        Ok(Some(match name {
            "self" => inline(inner),
            "super" if !inner.is_empty() => inline(inner.rsplit_once("::").map_or("", |(outer, _)| outer)),
            "super" => outside(self.code.rust_parent(path)?.ok_or(Miss::Unknown)?),
            "crate" => outside(self.crate_root(path)?),
            _ => {
                let key = self.language.join(inner, name);
                match self.defined(path, &format!("{key}::"))?.map(|declared| declared.definition) {
                    Some(declared) if declared.is_opaque => return Err(Miss::Unknown),
                    Some(declared) if declared.is_open => {
                        outside(self.code.rust_child(path, &key).ok_or(Miss::Unknown)?)
                    }
                    Some(_) => inline(&key),
                    None => return Ok(None),
                }
            }
        }))
    }

    fn crate_root(&self, path: &str) -> Lookup<String> {
        match self.code.rust_parent(path)? {
            Some(parent) => self.counted(|| self.crate_root(&parent)),
            None => Ok(path.to_owned()),
        }
    }

    fn in_type(&self, owner: &Found, step: &Step) -> Lookup<Found> {
        let key = match step {
            _ if owner.definition.is_opaque => return Err(Miss::Unknown),
            Step::Member(name) => self.language.join(&owner.name, name),
            Step::Field(name) => format!("{}.{name}", owner.name),
            _ => return Err(Miss::Unknown),
        };
        let own = match (self.language, step, self.defined(&owner.path, &key)?) {
            (Language::Go, ..) => self.defined_in_package(&owner.path, &key)?,
            (Language::Rust, Step::Member(name), None) => self.in_other_impls(owner, name)?,
            (.., own) => own,
        };
        if let Some(member) = own {
            return Ok(member);
        }
        for base in &owner.definition.bases {
            let Target::Definition(base) = self.resolve(&owner.path, base).map_err(unknown)? else {
                return Err(Miss::Unknown);
            };
            match self.counted(|| self.in_type(&base, step)) {
                Err(Miss::Absent { .. }) => {}
                decided => return decided,
            }
        }
        let is_open = owner.definition.is_open
            || owner.definition.kind != Kind::Type
            || (self.language == Language::Rust && owner.module.is_open);
        Err(if is_open { Miss::Unknown } else { Miss::Absent { path: owner.path.clone(), name: key } })
    }

    /// An `impl` may stand in any file of the type's crate.
    fn in_other_impls(&self, owner: &Found, method: &str) -> Lookup<Option<Found>> {
        let root = self.crate_root(&owner.path)?;
        let type_name = owner.name.rsplit("::").next().unwrap_or_default();
        let own_type = Reference { root: Root::Here(String::new()), steps: Vec::new() }.member(type_name);
        for file in self.code.under(folder_of(&root)).filter(|file| file.ends_with(".rs")) {
            if !self.code.may_contain(file, method)? {
                continue;
            }
            if let Some(member) = self.defined(file, &format!("{type_name}::{method}"))?
                && matches!(self.resolve(file, &own_type), Ok(Target::Definition(of)) if (&of.path, &of.name) == (&owner.path, &owner.name))
            {
                return Ok(Some(member));
            }
        }
        Ok(None)
    }
}

fn outside(path: String) -> Target {
    Target::Module { path, inner: String::new(), is_inside: false }
}

/// What is missing inside somebody else's definition says nothing about the use that led there.
fn unknown(miss: Miss) -> Miss {
    match miss {
        Miss::Absent { .. } => Miss::Unknown,
        other => other,
    }
}
