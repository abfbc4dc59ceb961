//! Where a name leads from inside a type or a namespace.

use std::cell::RefCell;
use std::collections::HashMap;

use sameworld_base::Result;

use super::{Dialect, Want, bare, is_within, join, members, outwards, split};
use crate::codebase::Codebase;
use crate::model::{Definition, Glob, Kind, Module, Reference, Step, Visibility};
use crate::resolve::{Found, Lookup, Miss, Query, Resolver, Target};
use crate::suite::outline::is_among;

/// Among the sources of a name: a base class outside the tree.
const UNKNOWN_BASE: &str = "?";

/// The answers so far, by file, scope, name, and whether members are asked of it.
#[derive(Default)]
struct Answers(RefCell<HashMap<(String, String, String, bool), Lookup>>);

pub fn in_module(dialect: &dyn Dialect, resolver: &Resolver, query: Query) -> Lookup {
    if !query.is_inside {
        return in_namespace(dialect, resolver, query.inner, query.name, query.is_path);
    }
    let answers = resolver.code.memo(|| Ok(Answers::default()))?;
    let key = (query.path.to_owned(), query.inner.to_owned(), query.name.to_owned(), query.is_path);
    if let Some(answer) = answers.0.borrow().get(&key) {
        return answer.clone();
    }
    // Bases and static imports can go in circles.
    answers.0.borrow_mut().insert(key.clone(), Err(Miss::Unknown));
    let (name, want) = Want::of(query.name);
    let answer = Search { dialect, resolver, query, name, want, doubts: Doubts::default() }.run();
    match resolver.has_given_up() {
        true => answers.0.borrow_mut().remove(&key),
        false => answers.0.borrow_mut().insert(key, answer.clone()),
    };
    answer
}

fn in_namespace(
    dialect: &dyn Dialect,
    resolver: &Resolver,
    namespace: &str,
    name: &str,
    is_path: bool,
) -> Lookup {
    let ((name, want), library) = (Want::of(name), dialect.library());
    let full = join(namespace, name);
    if let Some(found) = type_in(dialect, resolver, namespace, name, want)? {
        return resolver.require_visible(&found).map(|()| Target::Definition(found));
    }
    let from = resolver.viewer.borrow().path.clone();
    match dialect.namespace_file(resolver.code, &full)? {
        Some(path) => Ok(Target::Module { path, inner: full, is_inside: false }),
        None if library.owns(&full) => Err(Miss::External),
        // A package need not lie in the folder of its name.
        None if is_path && !library.has_nested_namespaces && name.starts_with(char::is_lowercase) => {
            Ok(Target::Module { path: from, inner: full, is_inside: false })
        }
        None => Err(Miss::Unlocated { from, specifier: full }),
    }
}

/// Every declaration of the type `full`, whose outermost type is `name` in `namespace`. The nearest come first.
pub fn declarations(
    dialect: &dyn Dialect,
    resolver: &Resolver,
    from: &str,
    (namespace, name): (&str, &str),
    full: &str,
) -> Lookup<Vec<Found>> {
    let mut found = Vec::new();
    for path in dialect.files_with(resolver.code, from, namespace, bare(name))? {
        found.extend(resolver.defined(&path, full)?.filter(|own| own.definition.kind == Kind::Type));
    }
    found.sort_by_key(|own| std::cmp::Reverse(nearness(from, &own.path)));
    Ok(found)
}

fn nearness(one: &str, other: &str) -> usize {
    one.split('/').zip(other.split('/')).take_while(|(one, other)| one == other).count()
}

fn type_in(
    dialect: &dyn Dialect,
    resolver: &Resolver,
    namespace: &str,
    name: &str,
    want: Want,
) -> Lookup<Option<Found>> {
    let from = resolver.viewer.borrow().path.clone();
    let all = declarations(dialect, resolver, &from, (namespace, name), &join(namespace, name))?;
    if all.is_empty() {
        return match name.strip_suffix("Attribute").filter(|_| want == Want::Attribute) {
            Some(short) => type_in(dialect, resolver, namespace, short, Want::Type),
            None => Ok(None),
        };
    }
    let mut reached = Vec::new();
    for own in all {
        if dialect.reaches(resolver.code, &from, &own.path)? {
            reached.push(own);
        }
    }
    match &reached[..] {
        // Two that are equally near are for different builds.
        [one, other, ..]
            if !one.definition.is_partial && nearness(&from, &one.path) == nearness(&from, &other.path) =>
        {
            Err(Miss::Unknown)
        }
        [one, ..] => Ok(Some(one.clone())),
        [] => Err(Miss::Unknown),
    }
}

/// The search for one simple name, from the inside out.
struct Search<'a> {
    dialect: &'a dyn Dialect,
    resolver: &'a Resolver<'a>,
    query: Query<'a>,
    name: &'a str,
    want: Want,
    doubts: Doubts,
}

/// What was passed on the way.
#[derive(Default)]
struct Doubts {
    /// A type with members that are not known.
    is_open: bool,
    hidden: Option<Miss>,
    /// The imports that lead out of the tree, and may supply the name.
    foreign: Vec<String>,
}

impl Search<'_> {
    fn run(mut self) -> Lookup {
        let Self { dialect, resolver, query, name, want, .. } = self;
        let (module, library) = (resolver.parsed(query.path)?, dialect.library());
        let namespace = namespace_of(&module, query.inner);
        for level in outwards(query.inner).take_while(|level| *level != namespace) {
            if let Some(owner) = resolver.defined(query.path, level)?
                && let Some(found) = self.in_type(&owner)?
            {
                return Ok(Target::Definition(found));
            }
        }
        let implicit = dialect.implicit_imports(resolver.code, query.path)?;
        let levels = match library.has_nested_namespaces {
            true => outwards(namespace).chain([""]).map(|level| (level, level)).collect(),
            false if want == Want::Import => Vec::new(),
            false => vec![(namespace, "")],
        };
        for (level, scope) in levels {
            let modules = [Some(&*module), scope.is_empty().then_some(&*implicit)];
            let modules = Vec::from_iter(modules.into_iter().flatten().filter(|_| want != Want::Import));
            if let Some(target) = self.in_level(level, scope, &modules)? {
                return Ok(target);
            }
        }
        let is_package = !library.has_nested_namespaces
            && query.is_path
            && matches!(want, Want::Type | Want::Any)
            && name.starts_with(char::is_lowercase);
        if want == Want::Import || is_package {
            return in_namespace(dialect, resolver, "", name, query.is_path);
        }
        Err(self.miss())
    }

    fn in_type(&mut self, owner: &Found) -> Lookup<Option<Found>> {
        match members::find(self.dialect, self.resolver, owner, self.name, self.want) {
            Ok(mut found) => {
                found.definition.is_open |= self.doubts.is_open && found.definition.kind == Kind::Function;
                return Ok(Some(found));
            }
            Err(Miss::Absent { .. }) => {}
            Err(Miss::Unknown) => self.doubts.is_open = true,
            Err(hidden @ Miss::Hidden { .. }) => self.doubts.hidden = Some(hidden),
            Err(other) => return Err(other),
        }
        Ok(None)
    }

    /// In `namespace`, and through the imports of `modules` that stand in `scope`.
    fn in_level(&mut self, namespace: &str, scope: &str, modules: &[&Module]) -> Lookup<Option<Target>> {
        let Self { dialect, resolver, query, name, want, .. } = *self;
        let short = name.strip_suffix("Attribute").filter(|_| want == Want::Attribute);
        let keys = [Some(name), short].into_iter().flatten().map(|name| join(scope, name));
        let mut own =
            keys.flat_map(|key| modules.iter().filter_map(move |module| module.definitions.get(&key)));
        if let Some(alias) = own.find(|own| own.kind == Kind::Alias) {
            return self.through(alias).map(Some);
        }
        if want != Want::Call {
            if let Some(found) = type_in(dialect, resolver, namespace, name, want)? {
                return Ok(Some(Target::Definition(found)));
            }
            let inner = join(namespace, name);
            if dialect.library().has_nested_namespaces
                && (query.is_path || want == Want::Import || want == Want::Any)
                && let Some(path) = dialect.namespace_file(resolver.code, &inner)?
            {
                return Ok(Some(Target::Module { path, inner, is_inside: false }));
            }
        }
        let mut found: Vec<Found> = Vec::new();
        for glob in modules.iter().flat_map(|module| &module.globs).filter(|glob| glob.scope == scope) {
            found.extend(self.in_glob(glob)?.filter(|new| !found.iter().any(|old| old.is(new))));
        }
        match (found.pop(), found.is_empty()) {
            (Some(mut only), true) => {
                only.definition.is_open |=
                    only.definition.kind == Kind::Function && !self.doubts.foreign.is_empty();
                Ok(Some(Target::Definition(only)))
            }
            (Some(_), false) => Err(Miss::Unknown),
            (None, _) => Ok(None),
        }
    }

    fn through(&self, alias: &Definition) -> Lookup {
        let mut target = alias.target.clone().filter(|_| !alias.is_opaque).ok_or(Miss::Unknown)?;
        // A static import brings in the field and the methods of its name.
        if let [_, .., Step::Member(last)] = &mut target.steps[..]
            && Want::of(last).1 == Want::Any
        {
            *last = self.want.mark(last);
        }
        self.resolver.resolve(self.query.path, &target)
    }

    fn in_glob(&mut self, glob: &Glob) -> Lookup<Option<Found>> {
        let Self { dialect, resolver, query, name, want, .. } = *self;
        let is_static = glob.module.steps.last().is_some_and(|step| match step {
            Step::Member(last) => Want::of(last).1 == Want::Value,
            _ => false,
        });
        let may_be_type = want != Want::Call && (want.is_type() || name.starts_with(char::is_uppercase));
        if !is_static && !may_be_type {
            return Ok(None);
        }
        let spelled = spelled(&glob.module);
        let namespace = match resolver.resolve(query.path, &glob.module) {
            Ok(Target::Definition(owner)) => return self.in_type(&owner),
            Ok(Target::Module { inner, .. }) if !dialect.library().owns(&inner) => inner,
            Err(Miss::Failed(error)) => return Err(error.into()),
            _ => {
                self.doubts.foreign.push(spelled.clone());
                spelled
            }
        };
        let Some(found) = type_in(dialect, resolver, &namespace, name, want)? else { return Ok(None) };
        match resolver.require_visible(&found) {
            Ok(()) => return Ok(Some(found)),
            Err(hidden) => self.doubts.hidden = Some(hidden),
        }
        Ok(None)
    }

    /// Why the name was not found.
    fn miss(self) -> Miss {
        let Self { dialect, query, want, doubts: Doubts { is_open, hidden, mut foreign }, .. } = self;
        let (library, name) = (dialect.library(), bare(self.name));
        let absent = Miss::Absent { path: query.path.to_owned(), name: name.to_owned() };
        let homes = library.types.iter().filter(|(_, names)| want != Want::Call && is_among(names, name));
        let homes = Vec::from_iter(homes.map(|(home, _)| *home));
        if homes.iter().any(|home| foreign.iter().any(|own| own == home) || is_within(query.inner, home))
            || (want != Want::Call && (is_among(dialect.spec().builtins, name) || library.owns(name)))
            || (!foreign.is_empty() && is_among(library.methods, name))
        {
            return Miss::External;
        }
        let may_be_type = want.is_type() || (query.is_path && name.starts_with(char::is_uppercase));
        match hidden {
            _ if is_open && !may_be_type => return Miss::Unknown,
            Some(hidden) if !is_open => return hidden,
            // The import that would supply it is missing.
            _ if !homes.is_empty() && (want.is_type() || !is_open) => return absent,
            _ => foreign.extend(is_open.then(|| UNKNOWN_BASE.to_owned())),
        }
        if foreign.is_empty() { absent } else { unlocated(query.path, &foreign, name) }
    }
}

/// A name that is not in the tree, and that one of `sources` outside it may supply. See [`locate`].
pub fn unlocated(from: &str, sources: &[String], name: &str) -> Miss {
    Miss::Unlocated { from: from.to_owned(), specifier: format!("{} {name}", sources.join(" ")) }
}

/// A file, if what `specifier` names was the tree's own in `code`. So a name that is missing later is gone.
///
/// That holds for a full name that is there. It holds for a name from [`unlocated`] if the file had all those
/// sources already, and the name was no stand-in for what one of them has.
pub fn locate(dialect: &dyn Dialect, code: &Codebase, from: &str, specifier: &str) -> Result<Option<String>> {
    let file_of = |namespace: &str, name: &str| -> Result<Option<String>> {
        let full = join(namespace, name);
        for path in dialect.files_with(code, from, namespace, bare(name))? {
            let module = code.module_or_empty(&path)?;
            if module.definitions.keys().any(|own| bare(own) == bare(&full)) {
                return Ok(Some(path));
            }
        }
        Ok(None)
    };
    let Some((sources, name)) = specifier.rsplit_once(' ') else {
        let (namespace, name) = split(specifier);
        return Ok(file_of(namespace, name)?.or(dialect.namespace_file(code, specifier)?));
    };
    let imports = imports(dialect, code, from)?;
    for source in sources.split_whitespace() {
        let was_there = match source {
            UNKNOWN_BASE => !dialect.files_with(code, from, "", name)?.is_empty(),
            _ => imports.iter().any(|own| own == source),
        };
        if !was_there || (dialect.library().owns(source) && file_of(source, name)?.is_some()) {
            return Ok(None);
        }
    }
    Ok(Some(from.to_owned()))
}

/// The namespaces and types of which the file imports all names.
pub fn imports(dialect: &dyn Dialect, code: &Codebase, from: &str) -> Result<Vec<String>> {
    let (own, implicit) = (code.module_or_empty(from)?, dialect.implicit_imports(code, from)?);
    Ok(own.globs.iter().chain(&implicit.globs).map(|glob| spelled(&glob.module)).collect())
}

fn spelled(reference: &Reference) -> String {
    Vec::from_iter(reference.names()).join(".")
}

/// The namespace that is or holds `scope`.
pub fn namespace_of<'s>(module: &Module, scope: &'s str) -> &'s str {
    let is_type = |name: &&str| module.definitions.get(*name).is_some_and(|own| own.kind == Kind::Type);
    outwards(scope).find(|name| !is_type(name)).unwrap_or_default()
}

/// The type at the top of its namespace that is or holds the type `name`.
pub fn outermost<'s>(module: &Module, name: &'s str) -> &'s str {
    let namespace = namespace_of(module, name);
    outwards(name).take_while(|level| *level != namespace).last().unwrap_or(name)
}

/// A private name is in sight within its outermost type, and one of a package within that package.
pub fn sees(resolver: &Resolver, path: &str, visibility: &Visibility) -> Lookup<bool> {
    let viewer = resolver.viewer.borrow().clone();
    Ok(match visibility {
        Visibility::Module(owner) => {
            is_within(&viewer.inner, owner) || (viewer.path == path && viewer.inner.len() < owner.len())
        }
        Visibility::ParentOf(package) => {
            viewer.path == path || namespace_of(&*resolver.parsed(&viewer.path)?, &viewer.inner) == package
        }
        Visibility::Crate | Visibility::Everywhere => true,
    })
}
