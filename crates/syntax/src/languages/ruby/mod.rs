//! Ruby. A constant or a singleton method is named `Owner::name`, and an instance method `Owner.name`.

mod ancestry;
mod declared;
mod extract;
mod index;
mod lookup;
mod outline;
mod suite;
mod vocabulary;

use crate::tree::Node;
use sameworld_base::Result;

use crate::codebase::Codebase;
use crate::declared::Declared;
use crate::extract::walker::Walker;
use crate::language::{Feature, Language, Spec};
use crate::model::{Reference, Step};
use crate::packages::{folder_of, folders_above, joined};
use crate::resolve::{Found, Lookup, Miss, Query, Resolver, Target};
use crate::suite::TestRules;
use index::Index;

const SPEC: Spec = Spec {
    endings: &["rb", "rake", "ru"],
    features: &[Feature::FlexibleArguments, Feature::FolderNamespace],
    separator: "::",
    constructor: Some(CONSTRUCTOR),
    builtins: vocabulary::CONSTANTS,
    standard_modules: vocabulary::LIBRARIES,
    package_files: &["Gemfile"],
    ..Spec::new("ruby", || tree_sitter_ruby::LANGUAGE.into())
};
const CONSTRUCTOR: &str = "initialize";
/// What a type promises to be. One that is neither is only implied, as `A` is by `class A::B`.
const CLASS: &str = "class";
const MODULE: &str = "module";
/// A scope in which nothing is known. Each bare word is also a use in it, since it may be meant as a variable.
const VARIABLES: &str = "variables";

#[derive(Debug)]
pub struct Ruby;

impl Language for Ruby {
    fn spec(&self) -> &Spec {
        &SPEC
    }

    fn test_rules(&self) -> Option<&dyn TestRules> {
        Some(self)
    }

    fn visit(&self, walker: &mut Walker, node: Node) {
        extract::program(walker, node)
    }

    /// The grammar lacks symbols such as `:$'` and `:$;`.
    fn for_parser(&self, source: &str) -> String {
        let mut text = source.to_owned();
        for (at, _) in source.match_indices(":$") {
            let Some(sign) = source[at + 2..].chars().next().filter(|sign| "'\":;,.\\$?=@!".contains(*sign))
            else {
                continue;
            };
            // A quote may just as well end a text.
            let line = text[..at].rsplit('\n').next().unwrap_or_default();
            if line.ends_with([' ', '[', '('])
                && (!"'\"".contains(sign) || line.matches(sign).count() % 2 == 0)
            {
                text.replace_range(at + 2..at + 3, "x");
            }
        }
        text
    }

    fn declared_in(&self, source: &str, scope: Node) -> Vec<Declared> {
        declared::declared_in(source, scope)
    }

    /// Besides a path, `specifier` may be a constant or `function()`, which any file can supply.
    fn locate(&self, code: &Codebase, from: &str, specifier: &str) -> Result<Option<String>> {
        if is_constant(specifier) || specifier.ends_with("()") {
            return Ok(Index::of(code)?.declaring(specifier.trim_end_matches("()")).next().cloned());
        }
        let file = format!("{}.rb", specifier.trim_end_matches(".rb"));
        if specifier.starts_with('.') {
            return Ok(joined(folder_of(from), &file).filter(|path| code.has(path)));
        }
        let roots =
            folders_above(from).flat_map(|it| ["lib", "test", "spec"].map(|root| format!("{it}{root}")));
        Ok(roots.filter_map(|root| joined(&root, &file)).find(|path| code.has(path)))
    }

    fn is_manifest(&self, _folder: &str, file: &str) -> bool {
        matches!(file, "Gemfile" | "Gemfile.lock" | "gems.rb") || file.ends_with(".gemspec")
    }

    fn is_test_file(&self, path: &str) -> bool {
        is_test(path)
    }

    fn in_module(&self, resolver: &Resolver, query: Query) -> Lookup {
        match query.name {
            _ if query.inner == VARIABLES => Err(Miss::Unknown),
            name if is_constant(name) => lookup::constant(resolver, query.inner, name),
            name => lookup::function(resolver, query.path, name),
        }
        .map(Target::Definition)
    }

    fn in_value(&self, resolver: &Resolver, value: &Target, step: &Step) -> Option<Lookup> {
        lookup::member(resolver, value, step).map(|found| found.map(Target::Definition))
    }

    /// Only the constructor is asked for in this way.
    fn in_type(&self, resolver: &Resolver, owner: &Found, _step: &Step, _key: &str) -> Lookup<Option<Found>> {
        lookup::constructor(resolver, owner).map(Some)
    }

    fn reference_to(&self, _path: &str, name: &str) -> Reference {
        match (name.split_once('.'), name.rsplit_once("::")) {
            (Some((owner, own)), _) => Reference::TOP.member(owner).then(Step::Instance).member(own),
            (None, Some((owner, own))) => Reference::TOP.member(owner).member(own),
            (None, None) => Reference::TOP.member(name),
        }
    }
}

fn is_constant(name: &str) -> bool {
    name.starts_with(char::is_uppercase)
}

/// A file of tests or of their helpers, which other code does not load.
fn is_test(path: &str) -> bool {
    holds_cases(path)
        || folder_of(path).split('/').any(|it| matches!(it, "test" | "tests" | "spec" | "features"))
}

/// A file that a runner loads by its name.
fn holds_cases(path: &str) -> bool {
    let name = &path[folder_of(path).len()..];
    let is_in_tests = || folder_of(path).split('/').any(|it| matches!(it, "test" | "tests" | "spec"));
    ["_test.rb", "_spec.rb"].iter().any(|end| name.ends_with(end))
        || (["test_", "spec_"].iter().any(|it| name.starts_with(it))
            && !name.contains("helper")
            && is_in_tests())
}
