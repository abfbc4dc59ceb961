//! Go.

mod claims;
mod declared;
mod extract;
mod suite;

use sameworld_base::Result;

use crate::codebase::Codebase;
use crate::declared::Declared;
use crate::extract::spelling::Speller;
use crate::extract::walker::{Walker, children, field, fields};
use crate::language::{Feature, Language, Spec};
use crate::model::Plain::{Fraction, Integer, Text, Truth};
use crate::model::{Definition, Kind, Plain, Step};
use crate::packages::{folder_of, folders_above};
use crate::resolve::{Found, Lookup, Miss, Query, Resolver};
use crate::suite::TestRules;
use crate::tree::Node;

const SPEC: Spec = Spec {
    endings: &["go"],
    features: &[Feature::ExactTypes, Feature::StructuralTypes, Feature::FolderNamespace],
    literals: &[
        ("int_literal", Integer),
        ("float_literal", Fraction),
        ("raw_string_literal", Text),
        ("interpreted_string_literal", Text),
        ("true", Truth),
        ("false", Truth),
    ],
    builtins: BUILTINS,
    package_files: &["go.mod"],
    ..Spec::new("go", || tree_sitter_go::LANGUAGE.into())
};
const BUILTINS: &str = "any append bool byte cap clear close comparable complex copy delete error float32 float64 imag \
    int int16 int32 int64 int8 len make max min new panic print println real recover rune string uint uint16 \
    uint32 uint64 uint8 uintptr";

#[derive(Debug)]
pub struct Go;

impl Language for Go {
    fn spec(&self) -> &Spec {
        &SPEC
    }

    /// The grammar takes only a type after `new`, which has taken a value too since Go 1.26.
    fn for_parser(&self, source: &str) -> String {
        let mut text = source.to_owned();
        for (at, _) in source.match_indices("new(") {
            let argument = source[at + 4..].split([')', '\n']).next().unwrap_or_default();
            let is_type = ["[", "*", "map[", "chan", "<-", "func", "struct", "interface"];
            let is_name = argument.starts_with(|c: char| c.is_alphabetic() || c == '_')
                && argument.chars().all(|c| c.is_alphanumeric() || "_.[],* ".contains(c));
            if !is_name && !is_type.iter().any(|start| argument.starts_with(start)) {
                text.replace_range(at..at + 1, "N");
            }
        }
        text
    }

    fn declared_in(&self, source: &str, scope: Node) -> Vec<Declared> {
        declared::declared_in(source, scope)
    }

    fn unused(&self, source: &str, root: Node) -> Vec<Declared> {
        declared::unused(source, root)
    }

    fn namespace(&self, code: &Codebase, path: &str) -> Option<String> {
        declared::namespace(code, path)
    }

    fn test_rules(&self) -> Option<&dyn TestRules> {
        Some(self)
    }

    fn visit(&self, walker: &mut Walker, node: Node) {
        extract::visit(walker, node)
    }

    fn spell_part(&self, speller: &mut Speller, node: Node) -> bool {
        match (node.kind(), field(node, "type")) {
            ("parameter_declaration", Some(written)) => {
                speller.node(written);
                for _ in 1..fields(node, "name").len() {
                    speller.token(",");
                    speller.node(written);
                }
            }
            ("variadic_parameter_declaration", _) => {
                speller.parts(node, |part| Some(*part) != field(node, "name"))
            }
            ("parameter_list", _) if is_single_result(node) => speller.parts(node, |part| part.is_named()),
            _ => return false,
        }
        true
    }

    fn respell(&self, _walker: &Walker, text: String) -> String {
        text.replace("interface{}", "any")
    }

    fn locate(&self, code: &Codebase, from: &str, specifier: &str) -> Result<Option<String>> {
        let Some((root, rest)) = code.package_path(self, specifier)? else { return Ok(None) };
        let has_above = |name: &str| folders_above(from).find(|folder| code.has(&format!("{folder}{name}")));
        // Another module uses a published version of this one, unless it is told otherwise.
        if let Some(own) = has_above("go.mod").filter(|own| *own != root && has_above("go.work").is_none()) {
            let module = specifier.strip_suffix(rest).unwrap_or(specifier).trim_end_matches('/');
            let manifest = code.text(&format!("{own}go.mod"))?;
            let replaces = |line: &str| line.contains("=>") && line.split_whitespace().any(|it| it == module);
            if !manifest.lines().any(replaces) {
                return Ok(None);
            }
        }
        let folder = if rest.is_empty() { root } else { format!("{root}{rest}/") };
        Ok(sources(code, &folder).next().cloned())
    }

    fn package_name(&self, manifest: &str) -> Option<String> {
        manifest.lines().find_map(|line| Some(line.strip_prefix("module ")?.trim().to_owned()))
    }

    fn is_manifest(&self, _folder: &str, file: &str) -> bool {
        file == "go.mod"
    }

    fn in_module(&self, resolver: &Resolver, query: Query) -> Lookup {
        let own = match resolver.own(query)? {
            Some(import) if query.is_inside && import.definition.kind == Kind::Alias => Some(import),
            _ => in_package(resolver, query.path, query.name)?,
        };
        resolver.finish(query, own)
    }

    fn in_type(&self, resolver: &Resolver, owner: &Found, _step: &Step, key: &str) -> Lookup<Option<Found>> {
        in_package(resolver, &owner.path, key)
    }

    fn is_shared(&self, _code: &Codebase, _path: &str, _name: &str, definition: &Definition) -> bool {
        definition.kind != Kind::Alias
    }

    fn suits(&self, given: &Plain, wanted: &str) -> Option<bool> {
        match (given, given.suits_loosely(wanted)?) {
            (_, false) => Some(false),
            (Plain::Typed(own), true) => Some(own == wanted),
            (Fraction, true) => wanted.starts_with('f').then_some(true),
            _ => Some(true),
        }
    }
}

fn sources<'a>(code: &'a Codebase, folder: &'a str) -> impl Iterator<Item = &'a String> {
    code.under(folder).filter(move |path| path.ends_with(".go") && folder_of(path) == folder)
}

/// Every file of a folder is one namespace. Two that define a name are for different builds.
fn in_package(resolver: &Resolver, path: &str, name: &str) -> Lookup<Option<Found>> {
    let mut found = Vec::new();
    for file in sources(resolver.code, folder_of(path)) {
        found.extend(resolver.defined(file, name)?.filter(|own| own.definition.kind != Kind::Alias));
    }
    if found.len() > 1 {
        found.retain(|own| !own.path.ends_with("_test.go"));
        return if found.len() == 1 { Ok(found.pop()) } else { Err(Miss::Unknown) };
    }
    Ok(found.pop())
}

/// `(n int)` after the parameters, which is `int`.
fn is_single_result(list: Node) -> bool {
    list.parent().and_then(|function| field(function, "result")) == Some(list)
        && matches!(children(list)[..], [only] if fields(only, "name").len() <= 1)
}
