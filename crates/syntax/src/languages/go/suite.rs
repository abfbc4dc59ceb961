//! What `go test` makes of a file. The compiler refuses a name that a package has twice.

use std::collections::BTreeSet;

use sameworld_base::Result;

use super::{BUILTINS, Go};
use crate::extract::walker::{field, fields};
use crate::suite::outline::{
    Block, DIRECTIVE, ENDS_THE_RUN, Item, RUNS_ON_LOAD, Reach, Source, all_below, below, is_among, line,
    words,
};
use crate::suite::{Newcomer, Place, TestRules};
use crate::tree::Node;

/// Calls that only make a value. So do conversions, and functions named `New…` or `Must…`.
const PURE: &str =
    "Errorf Sprintf Join Repeat Date Unix Duration TypeOf TypeFor Bool String Int Getenv Background";
/// What testify calls around each test of a suite.
const SUITE_HOOKS: &str =
    "SetupSuite SetupTest SetupSubTest TearDownSuite TearDownTest TearDownSubTest BeforeTest AfterTest";

impl TestRules for Go {
    fn outline(&self, text: &str, root: Node) -> Block {
        let (source, mut block) = (Source { text, is_trivia }, Block::default());
        for (prefix, node) in source.units(root, |it| it.is_extra() && !is_for_file(source.of(it))) {
            let specs = Vec::from_iter(below(node, is_spec).into_iter().filter(|it| is_spec(*it)));
            // The value of a constant may follow from its place.
            let is_counted = node.kind() == "const_declaration"
                && (words(source.of(node)).any(|it| it == "iota")
                    || specs.iter().any(|it| field(*it, "value").is_none()));
            match node.kind() {
                "import_declaration" => block.items.extend(specs.iter().map(|it| import(source, *it))),
                "var_declaration" | "type_declaration" | "const_declaration"
                    if !is_counted && !source.of(node).contains("//go:") =>
                {
                    block.items.extend(specs.iter().map(|it| item(source, &prefix, *it, &[*it])));
                }
                "var_declaration" | "type_declaration" | "const_declaration" => {
                    block.items.push(item(source, &prefix, node, &specs))
                }
                _ => block.items.push(item(source, &prefix, node, &[node])),
            }
        }
        let members = all_below(root).into_iter().filter(|it| it.kind() == "selector_expression");
        let members = BTreeSet::from_iter(members.map(|it| source.field(it, "field")));
        // A new method hides one of that name in an embedded type.
        for owner in all_types(source, root) {
            block.taken.extend(members.iter().map(|name| format!("{owner}.{name}")));
        }
        block
    }

    fn is_settings(&self, path: &str) -> bool {
        matches!(path.rsplit('/').next(), Some("go.mod" | "go.work"))
    }

    fn newcomer(&self, place: &Place) -> Result<Newcomer> {
        let mut tests = place.protected_in(place.folder(), "go").filter(|path| path.ends_with("_test.go"));
        Ok(match place.name() {
            _ if self.is_settings(place.path) => place.as_settings(place.folder(), "go"),
            name if name.ends_with(".go") && tests.any(|path| place.is_beside(path)) => {
                Newcomer::Beside(Reach::OtherFiles)
            }
            _ => Newcomer::Apart,
        })
    }
}

fn all_types<'s>(source: Source<'s>, root: Node) -> Vec<&'s str> {
    let specs = below(root, |it| is_spec(it) || it.kind() == "block").into_iter();
    specs.filter(|it| it.kind() == "type_spec").map(|it| source.field(it, "name")).collect()
}

fn is_spec(node: Node) -> bool {
    node.kind().ends_with("_spec") || node.kind() == "type_alias"
}

fn is_for_file(comment: &str) -> bool {
    ["//go:build", "// +build", "//+build", "//go:debug"].iter().any(|start| comment.starts_with(start))
}

/// The comments of an example hold the output that it expects.
fn is_trivia(source: Source, node: Node) -> bool {
    let is_in_example = || {
        std::iter::successors(node.parent(), Node::parent)
            .any(|it| it.kind() == "function_declaration" && source.field(it, "name").starts_with("Example"))
    };
    let text = source.of(node);
    (node.is_extra() && !text.starts_with("//go:") && !is_for_file(text) && !is_in_example())
        || (!node.is_named() && text.trim().is_empty())
}

fn import(source: Source, spec: Node) -> Item {
    let (alias, path) = (source.field(spec, "name"), source.field(spec, "path"));
    let mut item =
        Item::import(spec, format!("import {alias} {path}").replace("  ", " "), alias, path.to_owned());
    item.binds.clear();
    match alias {
        "_" if path != "\"embed\"" => {
            item.affects(spec, Reach::File, "imports a package only for what it does on loading")
        }
        "." => item.affects(spec, Reach::File, "imports with `.`, which can replace any name"),
        _ if is_predeclared(alias) => {
            item.affects(spec, Reach::File, format!("gives `{alias}` a new meaning"))
        }
        _ => {}
    }
    item
}

fn is_predeclared(name: &str) -> bool {
    is_among(BUILTINS, name) || is_among("true false nil iota", name)
}

/// `named` are the parts of `node` that declare names.
fn item(source: Source, prefix: &[Node], node: Node, named: &[Node]) -> Item {
    let mut item = source.item(prefix, node, None);
    let names = Vec::from_iter(named.iter().flat_map(|it| fields(*it, "name")).map(|it| source.of(it)));
    let receiver = field(node, "receiver").map(all_below).unwrap_or_default();
    let owner = receiver.into_iter().find(|it| it.kind() == "type_identifier").map(|it| source.of(it));
    for name in names.iter().copied().filter(|name| *name != "_") {
        item.bind(&owner.map_or(name.to_owned(), |owner| format!("{owner}.{name}")));
        match owner {
            // Any code may ask whether a value has an exported method.
            Some(owner) if name.starts_with(char::is_uppercase) && !name.starts_with("Test") => {
                item.alters.push((owner.to_owned(), line(node)));
                if is_among(SUITE_HOOKS, name)
                    && !all_types(source, node.parent().unwrap_or(node)).contains(&owner)
                {
                    item.affects(
                        node,
                        Reach::OtherFiles,
                        format!("defines `{name}`, which runs around each test of `{owner}`"),
                    );
                }
            }
            None if is_among("init TestMain", name) => {
                item.affects(
                    node,
                    Reach::OtherFiles,
                    format!("defines `{name}`, which runs before all tests of the package"),
                );
            }
            None if is_predeclared(name) => {
                item.affects(
                    node,
                    Reach::OtherFiles,
                    format!("gives `{name}` a new meaning in the whole package"),
                );
            }
            _ => {}
        }
    }
    match node.kind() {
        "comment" if source.of(node).starts_with("//go:debug") => {
            item.affects(node, Reach::OtherFiles, DIRECTIVE)
        }
        "comment" => item.affects(node, Reach::File, "adds a build tag, which can switch off the whole file"),
        kind if kind.ends_with("_statement") => item.affects(node, Reach::File, RUNS_ON_LOAD),
        "var_spec" | "var_declaration" => {
            let calls = below(node, |it| it.kind() == "func_literal")
                .into_iter()
                .filter(|it| it.kind() == "call_expression");
            for call in calls.filter(|it| !is_pure(source, *it)) {
                // Ginkgo declares its tests so.
                let is_only_run = names == ["_"] && !source.field(call, "function").ends_with("Describe");
                item.affects(call, if is_only_run { Reach::OtherFiles } else { Reach::File }, RUNS_ON_LOAD);
            }
        }
        _ => {}
    }
    for call in all_below(node)
        .into_iter()
        .filter(|it| is_among("os.Exit syscall.Exit", source.field(*it, "function")))
    {
        item.affects(call, Reach::File, ENDS_THE_RUN);
    }
    item
}

fn is_pure(source: Source, call: Node) -> bool {
    let name = words(source.field(call, "function")).last().unwrap_or_default();
    match field(call, "function").map(|it| it.kind()) {
        Some("func_literal") => false,
        Some("parenthesized_expression") => source.field(call, "function").starts_with("(*"),
        _ => {
            is_among(PURE, name)
                || is_among(BUILTINS, name)
                || name.starts_with("New")
                || name.starts_with("Must")
        }
    }
}
