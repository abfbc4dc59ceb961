//! Rust.

mod declared;
mod extract;
mod features;
mod macros;
mod modules;
mod suite;
mod traits;

use std::collections::BTreeSet;

use sameworld_base::Result;
use sameworld_base::document::Document;

use crate::codebase::Codebase;
use crate::declared::Declared;
use crate::extract::spelling::{Speller, is_word};
use crate::extract::walker::{Walker, field};
use crate::language::{Feature, Language, Spec, Switches};
use crate::model::{Category, Kind, Plain, Reference, Step, Visibility};
use crate::resolve::{Found, Lookup, Miss, Query, Resolver, Target, outside};
use crate::suite::TestRules;
use crate::tree::Node;

const SPEC: Spec = Spec {
    endings: &["rs"],
    features: &[Feature::ExactTypes, Feature::ExhaustiveMatches, Feature::Traits, Feature::StrictPrivacy],
    separator: "::",
    builtins: BUILTINS,
    package_files: &["Cargo.toml", "lib.rs", "main.rs", "mod.rs"],
    root_files: &["lib.rs"],
    folder_stem: Some("mod"),
    ..Spec::new("rust", || tree_sitter_rust::LANGUAGE.into())
};
const BUILTINS: &str = "AsMut AsRef Box Clone Copy Default DoubleEndedIterator Drop Eq Err ExactSizeIterator Extend Fn \
    FnMut FnOnce From FromIterator Future Into IntoFuture IntoIterator Iterator None Ok Option Ord PartialEq \
    PartialOrd Result Send Sized Some String Sync ToOwned ToString TryFrom TryInto Unpin Vec align_of alloc bool \
    char core drop f32 f64 i128 i16 i32 i64 i8 isize size_of size_of_val std str u128 u16 u32 u64 u8 usize";
const RESPELLED: [(&str, &str); 5] = [
    ("str!", "sTr!"),
    ("try!", "tRy!"),
    (" safe fn ", "      fn "),
    (" safe static ", "      static "),
    (" unsafe static ", "        static "),
];

#[derive(Debug)]
pub struct Rust;

impl Language for Rust {
    fn spec(&self) -> &Spec {
        &SPEC
    }

    /// The grammar takes the macro `str!` for the type and `try!` for the keyword, and lacks some marks of `extern` blocks.
    fn for_parser(&self, source: &str) -> String {
        RESPELLED.iter().fold(source.to_owned(), |source, (written, read)| source.replace(written, read))
    }

    fn declared_in(&self, source: &str, scope: Node) -> Vec<Declared> {
        declared::declared_in(source, scope)
    }

    /// A library's sources. Each test, example and further program is a crate of its own.
    fn namespace(&self, _code: &Codebase, path: &str) -> Option<String> {
        let (root, inner) = path.strip_prefix("src/").map(|it| ("", it)).or(path.rsplit_once("/src/"))?;
        (!inner.starts_with("bin/")).then(|| format!("crate {root}"))
    }

    fn test_rules(&self) -> Option<&dyn TestRules> {
        Some(self)
    }

    fn visit(&self, walker: &mut Walker, node: Node) {
        extract::visit(walker, node)
    }

    fn literal(&self, walker: &Walker, node: Node) -> Option<Plain> {
        let number = match node.kind() {
            "integer_literal" => Plain::Integer,
            "float_literal" => Plain::Fraction,
            "string_literal" | "raw_string_literal" if !walker.text(node).starts_with(['b', 'c']) => {
                return Some(Plain::Text);
            }
            "boolean_literal" => return Some(Plain::Truth),
            _ => return None,
        };
        let text = walker.text(node);
        match text.find(['i', 'u', 'f']) {
            Some(suffix) if !text.starts_with("0x") => Some(Plain::Typed(text[suffix..].to_owned())),
            _ => Some(number),
        }
    }

    fn spell_part(&self, speller: &mut Speller, node: Node) -> bool {
        let ("parameter", Some(written)) = (node.kind(), field(node, "type")) else { return false };
        speller.node(written);
        true
    }

    fn respell(&self, walker: &Walker, text: String) -> String {
        if walker.self_type.is_empty() { text } else { with_self(&text, &walker.self_type) }
    }

    fn locate(&self, code: &Codebase, _from: &str, specifier: &str) -> Result<Option<String>> {
        Ok(code.package(self, specifier)?.map(|root| root + "src/lib.rs").filter(|lib| code.has(lib)))
    }

    fn package_name(&self, manifest: &str) -> Option<String> {
        let document = Document::parse("Cargo.toml", manifest).ok()?;
        let name =
            ["lib", "package"].into_iter().find_map(|table| document.root().entry(table)?.entry("name"))?;
        Some(name.text().ok()?.replace('-', "_"))
    }

    fn is_manifest(&self, _folder: &str, file: &str) -> bool {
        file == "Cargo.toml"
    }

    fn switches(&self, path: &str, manifest: &str) -> Result<Switches> {
        features::read(path, manifest)
    }

    fn demands_around(&self, code: &Codebase, path: &str) -> Result<BTreeSet<String>> {
        Ok(modules::declarations(code, path)?.into_iter().flat_map(|module| module.terms.demands).collect())
    }

    fn is_for_tests(&self, code: &Codebase, path: &str) -> Result<bool> {
        Ok(modules::declarations(code, path)?.iter().any(|module| module.is_for_tests))
    }

    fn in_module(&self, resolver: &Resolver, query: Query) -> Lookup {
        let Query { path, is_inside, name, is_path, .. } = query;
        if name.ends_with('!') {
            return macros::find(resolver, query);
        }
        let own = resolver.own(query)?;
        let is_module_meant = is_path || own.is_none();
        if let Some(module) = modules::module(resolver, query, is_module_meant)?
            && is_module_meant
        {
            return Ok(module);
        }
        match own {
            // A function's namesake may be a crate or a module.
            Some(own) if is_path && own.definition.kind == Kind::Function => {
                resolver.require_visible(&own).and(Err(Miss::Unknown))
            }
            // It may be another crate, of this tree or not.
            None if is_inside && is_path => match self.locate(resolver.code, path, name)? {
                Some(root) => Ok(outside(root)),
                None => match resolver.finish(query, None) {
                    Err(Miss::Absent { .. } | Miss::Hidden { .. } | Miss::Unknown)
                        if name.starts_with(char::is_lowercase)
                            && resolver.code.is_dependency(self, path, name)? =>
                    {
                        Err(Miss::External)
                    }
                    other => other,
                },
            },
            // An import names a macro without its `!`.
            None if !is_path && !is_inside => match resolver.finish(query, None) {
                Err(miss @ Miss::Absent { .. }) => {
                    macros::in_package(resolver, path, name)?.map(Target::Definition).ok_or(miss)
                }
                other => other,
            },
            own => resolver.finish(query, own),
        }
    }

    fn in_type(&self, resolver: &Resolver, owner: &Found, step: &Step, key: &str) -> Lookup<Option<Found>> {
        let (None, Step::Member(name)) = (owner.module.definitions.get(key), step) else {
            return resolver.defined(&owner.path, key);
        };
        // Neither a trait nor a macro can add a field or a variant.
        if name.starts_with(char::is_uppercase) && name.contains(char::is_lowercase) {
            return Ok(None);
        }
        match traits::in_impls(resolver, owner, name)? {
            None if owner.module.is_open => Err(Miss::Unknown),
            member => Ok(member),
        }
    }

    fn sees(&self, resolver: &Resolver, path: &str, visibility: &Visibility) -> Lookup<bool> {
        modules::sees(resolver, path, visibility)
    }

    fn reference_to(&self, _path: &str, name: &str) -> Reference {
        match name.split_once('.') {
            Some((owner, field)) => {
                Reference::TOP.path(owner).then(Step::Instance).then(Step::Field(field.to_owned()))
            }
            None => Reference::TOP.path(name),
        }
    }

    fn suits(&self, given: &Plain, wanted: &str) -> Option<bool> {
        let passed = given.category()?;
        if wanted.starts_with("Option<") || wanted.starts_with("Vec<") || passed != Category::of(wanted)? {
            return Some(false);
        }
        let is_borrowed = wanted.starts_with('&');
        match given {
            Plain::Text => Some(is_borrowed && wanted.ends_with("str")),
            Plain::Integer => Some(wanted.starts_with(['i', 'u'])),
            Plain::Fraction => Some(wanted.starts_with('f')),
            Plain::Truth => Some(!is_borrowed),
            Plain::Typed(own) if own == wanted => Some(true),
            // One reference may be coerced to another.
            Plain::Typed(own) => (!is_borrowed || !own.starts_with('&')).then_some(false),
        }
    }
}

fn with_self(text: &str, own_type: &str) -> String {
    let (mut spelled, mut done) = (String::new(), 0);
    for (start, _) in text.match_indices(own_type) {
        let end = start + own_type.len();
        let is_part = text[..start].ends_with(is_word)
            || text[..start].ends_with("::")
            || text[end..].starts_with(|c| is_word(c) || c == '<');
        if !is_part {
            spelled += &text[done..start];
            spelled += "Self";
            done = end;
        }
    }
    spelled + &text[done..]
}
