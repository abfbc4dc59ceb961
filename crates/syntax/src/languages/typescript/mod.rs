//! TypeScript, and JavaScript as its dialect.

mod builtins;
mod declared;
mod extract;
mod names;
mod parse;
mod suite;

use std::collections::BTreeSet;

use oxc_span::SourceType;
use sameworld_base::Result;
use serde_json::Value;

use crate::codebase::Codebase;
use crate::declared::Declared;
use crate::extract::spelling::Speller;
use crate::extract::walker::{Walker, field};
use crate::language::Feature::{Exports, InferredLiterals, OptionalFields, PathImports, Untyped};
use crate::language::{Language, Spec};
use crate::languages;
use crate::model::Plain::{Integer, Text, Truth};
use crate::model::{Definition, Kind, Reference};
use crate::packages::{folder_of, folders_above, joined};
use crate::resolve::{Lookup, Query, Resolver};
use crate::suite::TestRules;
use crate::tree::{Node, Parser};

pub const TYPESCRIPT: Dialect = Dialect(Spec {
    endings: &["ts", "mts", "cts"],
    features: &[Exports, PathImports, InferredLiterals, OptionalFields],
    literals: &[
        ("number", Integer),
        ("string", Text),
        ("template_string", Text),
        ("true", Truth),
        ("false", Truth),
    ],
    constructor: Some("constructor"),
    builtins: builtins::ALL,
    package_files: &["package.json", "tsconfig.json", "index.ts"],
    root_files: &["index.ts", "index.js"],
    folder_stem: Some("index"),
    ..Spec::with_parser("typescript", Parser::Own(|source| parse::parse(source, SourceType::ts())))
});
/// In these, all is as if it stood after `declare`.
pub const DECLARATIONS: Dialect = Dialect(Spec {
    name: "typescript declarations",
    parser: Parser::Own(|source| parse::parse(source, SourceType::d_ts())),
    endings: &["d.ts", "d.mts", "d.cts"],
    ..TYPESCRIPT.0
});
pub const TSX: Dialect = Dialect(Spec {
    name: "tsx",
    parser: Parser::Own(|source| parse::parse(source, SourceType::tsx())),
    endings: &["tsx"],
    ..TYPESCRIPT.0
});
pub const JAVASCRIPT: Dialect = Dialect(Spec {
    name: "javascript",
    parser: Parser::Own(parse::javascript),
    endings: &["js", "jsx", "mjs", "cjs"],
    features: &[Exports, PathImports, InferredLiterals, OptionalFields, Untyped],
    ..TYPESCRIPT.0
});
/// The endings that an import may leave out, in the order in which they are tried.
const ENDINGS: [&str; 9] = [".ts", ".tsx", ".mts", ".cts", ".js", ".jsx", ".mjs", ".cjs", ".d.ts"];

#[derive(Debug)]
pub struct Dialect(Spec);

impl Language for Dialect {
    fn spec(&self) -> &Spec {
        &self.0
    }

    fn test_rules(&self) -> Option<&dyn TestRules> {
        Some(self)
    }

    fn visit(&self, walker: &mut Walker, node: Node) {
        extract::visit(walker, node)
    }

    fn declared_in(&self, source: &str, scope: Node) -> Vec<Declared> {
        declared::in_scope(source, scope, !self.0.features.contains(&Untyped))
    }

    fn spell_part(&self, speller: &mut Speller, node: Node) -> bool {
        match (node.kind(), field(node, "pattern")) {
            ("union_type" | "intersection_type", _) => {
                speller.parts(node, |part| part.is_named() || part.start_byte() != node.start_byte())
            }
            ("required_parameter" | "optional_parameter", Some(name))
                if name.kind() == "identifier" && field(node, "type").is_some() =>
            {
                speller.token("_");
                speller.parts(node, |part| *part != name);
            }
            _ => return false,
        }
        true
    }

    fn locate(&self, code: &Codebase, from: &str, specifier: &str) -> Result<Option<String>> {
        let mut stems = Vec::new();
        if specifier.starts_with('.') {
            stems.extend(joined(folder_of(from), specifier));
        } else {
            stems.extend(aliases(code, from, specifier)?);
            if let Some((root, rest)) = code.package_path(self, specifier)? {
                stems.extend(joined(&root, &format!("src/{rest}")).into_iter().chain(joined(&root, rest)));
            }
        }
        let mut candidates = stems.iter().flat_map(|stem| {
            // TypeScript imports `./a.ts` as `./a.js`.
            let bare = ENDINGS.iter().find_map(|ending| stem.strip_suffix(ending)).unwrap_or(stem);
            let index = if stem.is_empty() { "index".to_owned() } else { format!("{stem}/index") };
            let files = [bare, &index].map(|stem| ENDINGS.map(|ending| format!("{stem}{ending}")));
            std::iter::once(stem.clone()).chain(files.into_iter().flatten())
        });
        Ok(candidates.find(|path| code.has(path) && languages::of(path).is_some()))
    }

    fn package_name(&self, manifest: &str) -> Option<String> {
        json(manifest)["name"].as_str().map(str::to_owned)
    }

    fn offers_globals(&self, specifier: &str) -> bool {
        ["vitest", "@jest/globals", "bun:test", "node:test", "mocha", "chai", "@playwright/test"]
            .contains(&specifier)
    }

    fn is_manifest(&self, _folder: &str, file: &str) -> bool {
        file == "package.json"
    }

    fn in_module(&self, resolver: &Resolver, query: Query) -> Lookup {
        resolver.finish(query, resolver.own(query)?.filter(|own| query.is_inside || own.definition.is_public))
    }

    fn reference_to(&self, path: &str, name: &str) -> Reference {
        Reference::import(&format!("./{}", &path[folder_of(path).len()..])).path(name)
    }

    /// A value of a type that is not exported may still be handed out.
    fn is_shared(&self, _code: &Codebase, _path: &str, name: &str, definition: &Definition) -> bool {
        definition.kind != Kind::Alias && name.contains('.')
    }

    fn may_become_async(&self, function: &Definition) -> Option<bool> {
        if !function.may_return_future() {
            return Some(false);
        }
        let is_promise = |text: &String| text.starts_with("new Promise") || text.starts_with("Promise.");
        function.returned.iter().all(is_promise).then_some(true)
    }
}

/// The lines under `@ts-expect-error` or `@ts-ignore`.
fn expected_errors(source: &str) -> BTreeSet<usize> {
    let is_mark = |line: &str| line.contains("@ts-expect-error") || line.contains("@ts-ignore");
    source.lines().zip(2..).filter(|(line, _)| is_mark(line)).map(|(_, next)| next).collect()
}

/// What `paths` and `baseUrl` in the nearest configuration that has them make of `specifier`.
fn aliases(code: &Codebase, from: &str, specifier: &str) -> Result<Vec<String>> {
    for (folder, name) in folders_above(from).flat_map(|it| [(it, "tsconfig.json"), (it, "jsconfig.json")]) {
        let options = json(&code.text(&format!("{folder}{name}"))?)["compilerOptions"].take();
        let (base, paths) = (options["baseUrl"].as_str(), options["paths"].as_object());
        if base.is_none() && paths.is_none() {
            continue;
        }
        let mapped = paths.into_iter().flatten().filter_map(|(pattern, targets)| {
            let matched = match pattern.split_once('*') {
                Some((start, end)) => specifier.strip_prefix(start)?.strip_suffix(end)?,
                None => (pattern == specifier).then_some("")?,
            };
            Some(targets[0].as_str()?.replace('*', matched))
        });
        let root = format!("{folder}{}", base.unwrap_or_default());
        let stems = mapped.chain(base.map(|_| specifier.to_owned()));
        return Ok(stems.filter_map(|path| joined(&root, &path)).collect());
    }
    Ok(Vec::new())
}

/// Null for a text that is empty or broken.
fn json(text: &str) -> Value {
    let value = jsonc_parser::parse_to_serde_value::<Value>(text, &Default::default());
    value.ok().filter(|value| value.is_object()).unwrap_or_default()
}
