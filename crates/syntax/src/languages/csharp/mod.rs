//! C#.

mod builds;
mod extensions;
mod extract;
mod index;
mod library;
mod project;

use std::rc::Rc;

use sameworld_base::Result;

use super::classes::{self, Basic, Dialect, Library, Want, members, scope, suite};
use crate::codebase::Codebase;
use crate::declared::Declared;
use crate::extract::spelling::Speller;
use crate::extract::walker::{Walker, child, children, field};
use crate::language::{Language, Spec};
use crate::model::Plain::{Fraction, Integer, Text, Truth};
use crate::model::{Definition, Kind, Module, Plain, Reference, Step, Visibility};
use crate::packages::folder_of;
use crate::resolve::{Found, Lookup, Query, Resolver, Target};
use crate::suite::outline::{Block, Item, is_among};
use crate::suite::{Newcomer, Place, TestRules};
use crate::tree::Node;
use builds::Builds;

const SPEC: Spec = Spec {
    endings: &["cs"],
    features: classes::FEATURES,
    literals: &[
        ("integer_literal", Integer),
        ("real_literal", Fraction),
        ("string_literal", Text),
        ("verbatim_string_literal", Text),
        ("raw_string_literal", Text),
        ("boolean_literal", Truth),
    ],
    import_separator: '.',
    constructor: Some(classes::CONSTRUCTOR),
    builtins: library::KEYWORDS,
    ..Spec::new("csharp", || tree_sitter_c_sharp::LANGUAGE.into())
};

#[derive(Debug)]
pub struct CSharp;

impl Language for CSharp {
    fn spec(&self) -> &Spec {
        &SPEC
    }

    fn test_rules(&self) -> Option<&dyn TestRules> {
        Some(self)
    }

    fn visit(&self, walker: &mut Walker, node: Node) {
        extract::visit(walker, node)
    }

    /// A tree is of one build. Only what other files declare can be of another.
    fn declared_in(&self, source: &str, scope: Node) -> Vec<Declared> {
        let mut declared = classes::declared::declared_in(self, source, scope);
        if scope.parent().is_none() {
            let builds = Builds::of(source);
            let starts =
                Vec::from_iter([0].into_iter().chain(source.match_indices('\n').map(|(end, _)| end + 1)));
            for own in &mut declared {
                own.condition = builds.condition_at(starts.get(own.line - 1).copied().unwrap_or_default());
            }
        }
        declared
    }

    fn namespace(&self, code: &Codebase, path: &str) -> Option<String> {
        Some(format!("{} {}", SPEC.name, project::folder(code, path).unwrap_or(folder_of(path))))
    }

    fn for_parser(&self, source: &str) -> String {
        Builds::of(source).first()
    }

    /// A namespace is no part of a type, nor are the names in a tuple. On a class, `?` is only a hint.
    fn spell_part(&self, speller: &mut Speller, node: Node) -> bool {
        let is_struct = |own: Node| {
            let text = speller.written(own);
            Basic::of(text).is_some_and(|it| it != Basic::Text)
                || is_among("DateTime DateTimeOffset Guid TimeSpan", text)
        };
        let part = match node.kind() {
            "qualified_name" | "alias_qualified_name" => field(node, "name"),
            "nullable_type" => field(node, "type").filter(|own| !is_struct(*own)),
            "tuple_element" | "scoped_type" => field(node, "type"),
            _ => None,
        };
        part.map(|own| speller.node(own)).is_some()
    }

    fn locate(&self, code: &Codebase, from: &str, specifier: &str) -> Result<Option<String>> {
        scope::locate(self, code, from, specifier)
    }

    fn is_manifest(&self, _folder: &str, _file: &str) -> bool {
        false
    }

    fn is_test_file(&self, path: &str) -> bool {
        let is_for_tests = |folder: &str| {
            is_among("Test Specs", folder.rsplit('.').next().unwrap_or_default()) || folder.ends_with("Tests")
        };
        path.ends_with("Tests.cs") || folder_of(path).split('/').any(is_for_tests)
    }

    fn in_module(&self, resolver: &Resolver, query: Query) -> Lookup {
        scope::in_module(self, resolver, query)
    }

    fn in_value(&self, resolver: &Resolver, value: &Target, step: &Step) -> Option<Lookup> {
        members::in_value(value, step, |owner, name, want| extensions::member(resolver, owner, name, want))
    }

    fn in_type(&self, resolver: &Resolver, owner: &Found, _step: &Step, key: &str) -> Lookup<Option<Found>> {
        members::own(self, resolver, owner, key)
    }

    fn beyond_tree(&self, resolver: &Resolver, reference: &Reference) -> Lookup {
        extensions::of_foreign_value(resolver, reference)
    }

    fn sees(&self, resolver: &Resolver, path: &str, visibility: &Visibility) -> Lookup<bool> {
        let from = resolver.viewer.borrow().path.clone();
        match visibility {
            Visibility::Crate => Ok(project::sees_internals(resolver.code, &from, path)?),
            _ => scope::sees(resolver, path, visibility),
        }
    }

    fn reference_to(&self, _path: &str, name: &str) -> Reference {
        classes::imported(Reference::TOP, name, Want::Any)
    }

    /// Another part of a type may use what is private.
    fn is_shared(&self, code: &Codebase, path: &str, name: &str, definition: &Definition) -> bool {
        match definition.visibility {
            _ if definition.kind == Kind::Alias => name.starts_with(extract::GLOBAL),
            Visibility::Module(_) => code.may_contain(path, "partial ").unwrap_or(true),
            _ => true,
        }
    }

    fn suits(&self, given: &Plain, wanted: &str) -> Option<bool> {
        classes::suits(given, wanted)
    }
}

impl Dialect for CSharp {
    fn library(&self) -> &Library {
        &library::LIBRARY
    }

    fn value(&self, walker: &Walker, node: Node) -> Reference {
        extract::value(walker, node)
    }

    fn named_type(&self, walker: &Walker, node: Node) -> Reference {
        extract::type_of(walker, node)
    }

    fn visit_type(&self, walker: &mut Walker, node: Node) {
        extract::visit_type(walker, node)
    }

    fn awaited<'t>(&self, walker: &Walker, written: Node<'t>) -> Option<Node<'t>> {
        let [name, _] = children(written)[..] else { return None };
        let list =
            child(written, "type_argument_list").filter(|_| is_among("Task ValueTask", &walker.text(name)));
        children(list?).pop()
    }

    fn lesser_access(&self, walker: &Walker, modifiers: &[String]) -> Option<Visibility> {
        let is_internal =
            modifiers.iter().any(|own| own == "internal") || classes::define::owner(walker).is_none();
        is_internal.then_some(Visibility::Crate)
    }

    fn files_with(&self, code: &Codebase, _from: &str, namespace: &str, name: &str) -> Result<Vec<String>> {
        let mut files = Vec::new();
        for path in index::of(code)?.types.get(name).into_iter().flatten() {
            if code.may_contain(path, classes::split(namespace).1)? {
                files.push(path.clone());
            }
        }
        Ok(files)
    }

    fn namespace_file(&self, code: &Codebase, namespace: &str) -> Result<Option<String>> {
        Ok(index::of(code)?.namespaces.get(namespace).cloned())
    }

    fn implicit_imports(&self, code: &Codebase, from: &str) -> Result<Rc<Module>> {
        Ok(Rc::clone(&project::at(code, project::folder(code, from))?.imports))
    }

    fn reaches(&self, code: &Codebase, from: &str, path: &str) -> Result<bool> {
        project::reaches(code, from, path)
    }
}

impl TestRules for CSharp {
    fn outline(&self, text: &str, root: Node) -> Block {
        suite::outline(text, root)
    }

    fn sharer(&self, place: &Place, old: &Block, _item: &Item, name: &str) -> Result<Option<String>> {
        suite::sharer(place, old, name)
    }

    fn is_settings(&self, path: &str) -> bool {
        const FILES: &str = "xunit.runner.json testconfig.json Directory.Build.props Directory.Build.targets";
        is_among(FILES, &path[folder_of(path).len()..])
            || path.ends_with(".runsettings")
            || path.ends_with(".csproj")
    }

    fn newcomer(&self, place: &Place) -> Result<Newcomer> {
        match self.is_settings(place.path) {
            true => Ok(place.as_settings(place.folder(), SPEC.family)),
            false => suite::newcomer(&CSharp, place),
        }
    }
}
