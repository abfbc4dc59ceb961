//! What `cargo test` makes of a file.

use sameworld_base::Result;

use super::Rust;
use crate::extract::walker::{children, children_of, field, first};
use crate::suite::outline::{
    Block, ENDS_THE_RUN, Item, Reach, Source, all_below, is_among, is_field, line, words,
};
use crate::suite::{Newcomer, Place, TestRules};
use crate::tree::Node;

/// Attributes by which an item acts on code that does not name it.
const WIDE: &str =
    "macro_use macro_export ctor dtor global_allocator no_mangle export_name link_section panic_handler";

impl TestRules for Rust {
    fn outline(&self, text: &str, root: Node) -> Block {
        block(Source { text, is_trivia }, root)
    }

    /// A module's names also reach those that import it with `*`.
    fn sharer(&self, place: &Place, _old: &Block, item: &Item, name: &str) -> Result<Option<String>> {
        let is_root = is_among("mod.rs main.rs lib.rs", place.name());
        let module =
            if is_root { place.folder().trim_end_matches('/') } else { place.path.trim_end_matches(".rs") };
        let (star, inside) =
            (format!("{}::*", module.rsplit('/').next().unwrap_or_default()), format!("{module}/"));
        let takes = |path: &str, text: &str| {
            let is_child =
                path.starts_with(&inside) && (text.contains("super::*") || text.contains("crate::*"));
            let relies = |block: Block| {
                block.taken.contains(name) && !block.items.iter().any(|it| it.binds == item.binds)
            };
            (is_child || text.contains(&star))
                && crate::extract::parse(self, text)
                    .map_or(true, |tree| relies(tree.with_stack(|| self.outline(text, tree.root_node()))))
        };
        place.mention(name, &|path| (place.is_protected)(path), &takes)
    }

    fn is_settings(&self, path: &str) -> bool {
        folder_of_settings(path).is_some()
    }

    fn newcomer(&self, place: &Place) -> Result<Newcomer> {
        Ok(folder_of_settings(place.path).map_or(Newcomer::Apart, |folder| place.as_settings(folder, "rust")))
    }
}

/// Documentation may hold tests, and a derive may read it.
fn is_trivia(_: Source, node: Node) -> bool {
    node.is_extra() && field(node, "doc").is_none()
}

fn block(source: Source, body: Node) -> Block {
    let mut items = Vec::new();
    let has_examples = body.children().any(|it| it.is_extra() && source.of(it).contains("```"));
    let is_inner = |it: Node| field(it, "inner").is_some();
    for (mut prefix, node) in
        source.units(body, |it| it.kind() == "attribute_item" || (it.is_extra() && !is_inner(it)))
    {
        if !has_examples && matches!(node.kind(), "function_item" | "mod_item") {
            prefix.retain(|it| !it.is_extra());
        }
        match field(node, "argument").filter(|_| node.kind() == "use_declaration") {
            Some(tree) => {
                let visibility = first(node).filter(|it| it.kind() == "visibility_modifier");
                let head = String::from_iter(
                    prefix.iter().chain(&visibility).map(|it| format!("{} ", source.of(*it).trim())),
                );
                imports(source, tree, &head, "", &mut items);
            }
            None if node.kind() == "empty_statement" || (node.is_extra() && !has_examples) => {}
            None => items.push(item(source, &prefix, node)),
        }
    }
    let is_member = |it: Node| it.prev_sibling().is_some_and(|before| matches!(before.kind(), "." | "::"));
    let is_declared =
        |it: Node| is_field(it, "name") && it.parent().is_some_and(|parent| parent.kind().ends_with("_item"));
    let is_use = |it: Node| {
        let is_inherited =
            || it.prev_named_sibling().is_some_and(|path| is_among("super self crate", source.of(path)));
        matches!(it.kind(), "identifier" | "type_identifier")
            && (!is_member(it) || is_inherited())
            && !is_declared(it)
    };
    let mut taken = source.free_names(body, &is_use, &|it| variables(source, it));
    // Methods, as `.name`.
    let all = all_below(body.parent().and_then(|it| it.parent()).unwrap_or(body));
    let members = all.into_iter().filter(|it| it.kind().ends_with("identifier") && is_member(*it));
    taken.extend(members.map(|it| format!(".{}", source.of(it))));
    Block { items, taken, ..Block::default() }
}

/// The variables of a function, but for those whose names it also calls.
fn variables(source: Source, node: Node) -> Vec<String> {
    if node.kind() != "function_item" {
        return Vec::new();
    }
    let all = all_below(node);
    let patterns = all
        .iter()
        .filter_map(|it| if it.kind() == "closure_parameters" { Some(*it) } else { field(*it, "pattern") });
    let is_called = |name: &str| {
        ["(", "::", "!"].iter().any(|sign| {
            let (text, call) = (source.of(node), format!("{name}{sign}"));
            text.match_indices(&call)
                .any(|(at, _)| !text[..at].ends_with(|c: char| c == '.' || c == '_' || c.is_alphanumeric()))
        })
    };
    let names =
        patterns.flat_map(|it| words(source.of(it))).filter(|name| name.starts_with(char::is_lowercase));
    names.filter(|name| !is_called(name)).map(str::to_owned).collect()
}

/// One item for each name of a `use`. `head` has its attributes, and `above` the path so far.
fn imports(source: Source, tree: Node, head: &str, above: &str, items: &mut Vec<Item>) {
    match tree.kind() {
        "use_list" => children(tree).into_iter().for_each(|it| imports(source, it, head, above, items)),
        "scoped_use_list" => {
            let above = format!("{above}{}::", source.field(tree, "path"));
            children_of(tree, "list").into_iter().for_each(|it| imports(source, it, head, &above, items));
        }
        kind => {
            let alias = field(tree, "alias").map(|it| source.of(it));
            let path = format!(
                "{above}{}",
                if alias.is_some() { source.field(tree, "path") } else { source.of(tree) }
            );
            let path = path.trim_end_matches("::self");
            let ending = alias.map(|it| format!(" as {it}")).unwrap_or_default();
            let name = alias.or(path.rsplit("::").next()).unwrap_or_default();
            let mut item = Item::import(tree, format!("{head}use {path}{ending}"), name, path.to_owned());
            item.binds.retain(|name| name != "_" && name != "*");
            if kind == "use_wildcard" {
                item.affects(tree, Reach::Block, "imports with `*`, which can replace a name of the prelude");
            }
            items.push(item);
        }
    }
}

fn item(source: Source, prefix: &[Node], node: Node) -> Item {
    let is_open = node.kind() == "mod_item" || (node.kind() == "impl_item" && field(node, "trait").is_none());
    let body = field(node, "body").filter(|_| is_open);
    let mut item = source.item(prefix, node, body);
    let is_method = node.parent().and_then(|it| it.parent()).is_some_and(|it| it.kind() == "impl_item");
    if let Some(name) =
        field(node, "alias").or(field(node, "name")).map(|it| source.of(it)).filter(|it| *it != "_")
    {
        item.bind(&if is_method { format!(".{name}") } else { name.to_owned() });
    }
    item.inner = body.map(|body| block(source, body));
    for attribute in prefix.iter().filter(|it| !it.is_extra()) {
        let text = source.of(*attribute).split('"').next().unwrap_or_default();
        if let Some(word) = words(text).find(|word| is_among(WIDE, word)) {
            item.affects(*attribute, Reach::File, format!("has `{word}`, which reaches the existing tests"));
        }
    }
    let invocation = first(node).filter(|_| node.kind() == "expression_statement").unwrap_or(node);
    match invocation.kind() {
        "inner_attribute_item" if source.of(node).starts_with("#![allow(") => {}
        "inner_attribute_item" => item.affects(node, Reach::Block, "adds an attribute for the whole module"),
        "attribute_item" | "foreign_mod_item" | "let_declaration" => {
            item.affects(node, Reach::Block, "adds something that is no test")
        }
        "impl_item" => {
            let owner = field(node, "type").map(all_below).unwrap_or_default();
            let name = owner.into_iter().find(|it| it.kind() == "type_identifier");
            let name = name.map_or(source.field(node, "type"), |it| source.of(it));
            item.alters.push((name.to_owned(), line(node)));
        }
        "macro_invocation" => {
            let name = source.field(invocation, "macro");
            // Such a macro takes the name of its test first.
            let arguments = children(invocation).pop().map_or("", |it| source.of(it));
            match words(arguments).next().filter(|_| name.contains("test")) {
                Some(test) if !arguments.contains("#[") => item.bind(test),
                Some(_) => {}
                None => {
                    item.affects(node, Reach::Block, format!("calls `{name}!`, which can define anything"))
                }
            }
        }
        _ => {}
    }
    let exits =
        all_below(node).into_iter().filter(|it| source.field(*it, "function").ends_with("process::exit"));
    exits.for_each(|call| item.affects(call, Reach::File, ENDS_THE_RUN));
    item
}

/// The folder for which the file at `path` holds settings, if it does.
fn folder_of_settings(path: &str) -> Option<&str> {
    let tools = [".cargo/config.toml", ".cargo/config", ".config/nextest.toml", "Cargo.toml"];
    let folder = tools.iter().find_map(|name| path.strip_suffix(name));
    folder.filter(|it| it.is_empty() || it.ends_with('/'))
}
