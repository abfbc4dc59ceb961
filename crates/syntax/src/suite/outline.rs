//! A file of tests as a list of what it declares, in no language's terms.

use std::collections::BTreeSet;

use crate::tree::Node;
use sameworld_base::text::shorten;

/// The kinds of node whose commas say nothing that their items do not.
const LISTS: &str = "argument_list arguments parameters formal_parameters list tuple set dictionary object";

pub type Names = BTreeSet<String>;

/// A file, a class, a module or a group of tests.
#[derive(Default)]
pub struct Block {
    pub items: Vec<Item>,
    /// The names that its code relies on, and that a new item would capture.
    pub taken: Names,
    /// For a class: its name, and those of its base classes that are defined elsewhere.
    pub name: Option<String>,
    pub bases: Vec<String>,
}

/// A statement, a definition with its attributes, or one name of an import.
#[derive(Default)]
pub struct Item {
    pub line: usize,
    /// How a message names it.
    pub label: String,
    /// Without layout, comments and `inner`, each with its line.
    pub tokens: Vec<(String, usize)>,
    pub binds: Vec<String>,
    /// What an import's name stands for.
    pub origin: Option<String>,
    /// The name of a test or a group, where that is a text.
    pub title: Option<String>,
    pub effects: Vec<Effect>,
    /// The names whose objects or types it alters, each with its line.
    pub alters: Vec<(String, usize)>,
    pub inner: Option<Block>,
}

/// A way in which an item bears on other tests merely by being there.
#[derive(Clone)]
pub struct Effect {
    pub line: usize,
    pub reach: Reach,
    pub why: String,
}

#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Reach {
    Block,
    File,
    OtherFiles,
}

pub const RUNS_ON_LOAD: &str = "adds code that runs before the existing tests";
pub const ENDS_THE_RUN: &str = "can end the whole run of tests";
pub const DIRECTIVE: &str = "adds a directive for the whole file";

impl Item {
    pub fn is_like(&self, other: &Self) -> bool {
        self.tokens.iter().map(|(text, _)| text).eq(other.tokens.iter().map(|(text, _)| text))
    }

    pub fn affects(&mut self, node: Node, reach: Reach, why: impl Into<String>) {
        self.effects.push(Effect { line: line(node), reach, why: why.into() });
    }

    pub fn bind(&mut self, name: &str) {
        if self.binds.is_empty() {
            self.label = name.to_owned();
        }
        self.binds.push(name.to_owned());
    }

    /// One name that an import binds. `spelling` tells it from any other import.
    pub fn import(node: Node, spelling: String, name: &str, origin: String) -> Self {
        let (line, binds) = (line(node), vec![name.to_owned()]);
        let (label, tokens) = (spelling.clone(), vec![(spelling, line)]);
        Self { line, label, tokens, binds, origin: Some(origin), ..Self::default() }
    }
}

/// A file's text, with its language's idea of what does not count.
#[derive(Clone, Copy)]
pub struct Source<'s> {
    pub text: &'s str,
    pub is_trivia: fn(Source, Node) -> bool,
}

impl<'s> Source<'s> {
    pub fn of(self, node: Node) -> &'s str {
        self.text.get(node.start_byte()..node.end_byte().min(self.text.len())).unwrap_or_default()
    }

    /// Empty if `node` has no such field.
    pub fn field(self, node: Node, name: &str) -> &'s str {
        node.child_by_field_name(name).map_or("", |it| self.of(it))
    }

    /// The children of `parent` that count, each after those before it that belong to it.
    pub fn units<'t>(
        self,
        parent: Node<'t>,
        is_prefix: impl Fn(Node) -> bool,
    ) -> Vec<(Vec<Node<'t>>, Node<'t>)> {
        let (mut units, mut prefix) = (Vec::new(), Vec::new());
        for node in parent.named_children().filter(|it| !(self.is_trivia)(self, *it)) {
            match is_prefix(node) {
                true => prefix.push(node),
                false => units.push((std::mem::take(&mut prefix), node)),
            }
        }
        units.extend(prefix.pop().map(|last| (prefix, last)));
        units
    }

    /// `node` after its `prefix`, without `body`.
    pub fn item(self, prefix: &[Node], node: Node, body: Option<Node>) -> Item {
        let label = shorten(self.of(node).lines().next().unwrap_or_default(), 50).into_owned();
        let mut item = Item { line: line(node), label, ..Item::default() };
        prefix.iter().chain([&node]).for_each(|part| self.spell(*part, body, &mut item.tokens));
        item
    }

    fn spell(self, node: Node, body: Option<Node>, tokens: &mut Vec<(String, usize)>) {
        if Some(node) == body || (self.is_trivia)(self, node) {
            return;
        }
        // Formatters choose the quotes, and the comma after the last item.
        let inside = self.of(node).strip_prefix('\'').and_then(|it| it.strip_suffix('\''));
        if let Some(plain) = inside.filter(|it| node.kind() == "string" && !it.contains(['\'', '"'])) {
            return tokens.push((format!("\"{plain}\""), line(node)));
        }
        let is_in_list = || node.parent().is_some_and(|it| is_among(LISTS, it.kind()));
        if node.kind() == "," && is_in_list() {
            return;
        }
        if node.child_count() == 0 || node.is_extra() || node.kind().contains("string") {
            return tokens.push((self.of(node).trim_end_matches(['\r', '\n']).to_owned(), line(node)));
        }
        // The tree's shape counts too, since indentation and line breaks are no tokens.
        tokens.push((node.kind().to_owned(), line(node)));
        let mut end = node.start_byte();
        for child in node.children() {
            // A grammar may hide some of a node's text.
            let hidden = self.text.get(end..child.start_byte()).unwrap_or_default().trim();
            tokens.extend((!hidden.is_empty()).then(|| (hidden.to_owned(), line(child))));
            self.spell(child, body, tokens);
            end = child.end_byte();
        }
        tokens.push((String::new(), node.end_position().row + 1));
    }

    /// The names below `node` that are used and not declared. `declared` gives those that a node keeps to itself.
    pub fn free_names(
        self,
        node: Node,
        is_use: &dyn Fn(Node) -> bool,
        declared: &dyn Fn(Node) -> Vec<String>,
    ) -> Names {
        let mut names = Names::new();
        for child in node.named_children() {
            let mut inner = self.free_names(child, is_use, declared);
            if is_use(child) {
                inner.insert(self.of(child).to_owned());
            }
            if !inner.is_empty() {
                let own = declared(child);
                inner.retain(|name| !own.contains(name));
            }
            names.extend(inner);
        }
        names
    }
}

pub fn line(node: Node) -> usize {
    node.start_position().row + 1
}

/// `node` and all that is named below it, but for what lies inside a node that `is_closed`.
pub fn below<'t>(node: Node<'t>, is_closed: impl Fn(Node) -> bool) -> Vec<Node<'t>> {
    let (mut found, mut open) = (Vec::new(), vec![node]);
    while let Some(next) = open.pop() {
        found.push(next);
        if !is_closed(next) {
            let count = open.len();
            open.extend(next.named_children());
            open[count..].reverse();
        }
    }
    found
}

pub fn all_below(node: Node) -> Vec<Node> {
    below(node, |_| false)
}

/// Whether `node` is this field of its parent.
pub fn is_field(node: Node, name: &str) -> bool {
    node.parent().and_then(|parent| parent.child_by_field_name(name)) == Some(node)
}

/// Whether `name` is among `words`, which have spaces between them.
pub fn is_among(words: &str, name: &str) -> bool {
    words.split(' ').any(|word| word == name)
}

/// The runs of letters, digits and underscores.
pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}
