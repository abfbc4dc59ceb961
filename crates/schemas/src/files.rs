//! The files of one schema, and the way from a `$ref` to its target.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::{BTreeSet, HashMap};

use percent_encoding::percent_decode_str;
use sameworld_base::collections::Gather;
use sameworld_base::error::Place;
use sameworld_base::text::{decode, shorten};
use sameworld_base::{Error, Result};
use serde_json::Value;

use crate::limits::{self, Work};
use crate::syntax;

pub struct File {
    path: String,
    text: String,
    root: Value,
}

/// Room for every file, so that values stay borrowed while more files are loaded.
pub struct Arena(Vec<OnceCell<Box<File>>>);

impl Arena {
    pub fn new() -> Self {
        Self((0..limits::FILES).map(|_| OnceCell::new()).collect())
    }
}

/// A value and the file that it is in.
#[derive(Clone, Copy)]
pub struct Node<'a> {
    file: &'a File,
    pub value: &'a Value,
}

impl<'a> Node<'a> {
    pub fn path(self) -> &'a str {
        &self.file.path
    }

    /// Tells this node from an equal one elsewhere.
    pub fn identity(self) -> usize {
        std::ptr::from_ref(self.value).addr()
    }

    pub fn get(self, key: &str) -> Option<Self> {
        self.value.get(key).map(|value| Self { value, ..self })
    }

    pub fn text(self, key: &str) -> Option<&'a str> {
        self.value.get(key)?.as_str()
    }

    pub fn is_set(self, key: &str) -> bool {
        self.value.get(key) == Some(&Value::Bool(true))
    }

    pub fn entries(self) -> impl Iterator<Item = (&'a str, Self)> {
        let entries = self.value.as_object().into_iter().flatten();
        entries.map(move |(key, value)| (key.as_str(), Self { value, ..self }))
    }

    pub fn items(self) -> impl Iterator<Item = Self> {
        self.value.as_array().into_iter().flatten().map(move |value| Self { value, ..self })
    }

    pub fn entries_of(self, key: &str) -> impl Iterator<Item = (&'a str, Self)> + use<'a> {
        self.get(key).into_iter().flat_map(Self::entries)
    }

    pub fn items_of(self, key: &str) -> impl Iterator<Item = Self> + use<'a> {
        self.get(key).into_iter().flat_map(Self::items)
    }

    /// What this node's file declares under `components`.
    pub fn component(self, section: &str, name: &str) -> Option<Self> {
        self.root().get("components")?.get(section)?.get(name)
    }

    fn root(self) -> Self {
        Self { value: &self.file.root, ..self }
    }

    /// Points at where `word` is first written whole, since values keep no positions.
    pub fn blame(self, word: &str, error: Error) -> Error {
        let text = &self.file.text;
        let is_edge = |c: Option<char>| c.is_none_or(|c| c.is_whitespace() || "\"',:{}[]".contains(c));
        let is_whole = |&at: &usize| {
            is_edge(text[..at].chars().next_back()) && is_edge(text[at + word.len()..].chars().next())
        };
        match text.match_indices(word).map(|(at, _)| at).find(is_whole) {
            Some(at) => error.at(Place::new(self.path(), text, at..at + word.len())),
            None => error.about(self.path()),
        }
    }
}

#[derive(Clone, Copy)]
pub enum Target<'a> {
    Local(Node<'a>),
    Remote(&'a str),
}

/// The files of one schema that are loaded so far, and what their references lead to.
pub struct Files<'a> {
    arena: &'a Arena,
    load: &'a dyn Fn(&str) -> Option<String>,
    roots: RefCell<HashMap<String, Node<'a>>>,
    targets: RefCell<HashMap<(&'a str, &'a str), Target<'a>>>,
    named: RefCell<HashMap<&'a str, Vec<Node<'a>>>>,
    bytes: Cell<usize>,
    pub work: Work<'a>,
    pub not_established: RefCell<BTreeSet<String>>,
}

impl<'a> Files<'a> {
    pub fn new(arena: &'a Arena, path: &'a str, load: &'a dyn Fn(&str) -> Option<String>) -> Self {
        let (roots, targets, named, bytes, not_established) = Default::default();
        Self { arena, load, roots, targets, named, bytes, work: Work::new(path), not_established }
    }

    pub fn add(&self, path: &str, text: &str) -> Result<Node<'a>> {
        self.bytes.set(self.bytes.get() + text.len());
        let slot = self.arena.0.get(self.roots.borrow().len());
        let slot = slot.filter(|_| self.bytes.get() <= limits::TOTAL_BYTES).ok_or_else(|| {
            let (files, size) = (limits::FILES, limits::TOTAL_BYTES >> 20);
            Error::input(format!("{} refers to more than {files} files or {size} MiB", self.work.file))
        })?;
        let text = decode(path, text.as_bytes())?;
        let root = syntax::parse(path, &text)?;
        let file = slot.get_or_init(|| Box::new(File { path: path.to_owned(), text, root }));
        let node = Node { file, value: &file.root };
        self.roots.borrow_mut().insert(join("", path), node);
        Ok(node)
    }

    pub fn cannot_establish(&self, path: &str, what: &str) {
        self.not_established.borrow_mut().insert(format!("{path}: {}", shorten(what, limits::MESSAGE_CHARS)));
    }

    /// The identities of all that a `$ref` has led to so far.
    pub fn referenced(&self) -> BTreeSet<usize> {
        let local = |target: &Target<'_>| match target {
            Target::Local(node) => Some(node.identity()),
            Target::Remote(_) => None,
        };
        self.targets.borrow().values().filter_map(local).gather()
    }

    /// Follows `$ref`s until one leads to something else.
    pub fn follow(&self, start: Node<'a>) -> Result<Target<'a>> {
        let mut node = start;
        for _ in 0..=limits::REF_CHAIN {
            let Some(reference) = node.text("$ref") else { return Ok(Target::Local(node)) };
            match self.resolve(node, reference)? {
                Target::Local(next) => node = next,
                remote => return Ok(remote),
            }
        }
        let (reference, most) = (start.text("$ref").unwrap_or_default(), limits::REF_CHAIN);
        let message =
            format!("the `$ref` `{reference}` leads in a circle, or through more than {most} others");
        Err(start.blame(reference, Error::input(message)))
    }

    pub fn resolve(&self, from: Node<'a>, reference: &'a str) -> Result<Target<'a>> {
        self.work.spend_on(reference)?;
        let key = (from.path(), reference);
        if let Some(known) = self.targets.borrow().get(&key) {
            return Ok(*known);
        }
        let target = self.look_up(from.root(), reference)?;
        if let Target::Remote(_) = target {
            self.cannot_establish(from.path(), &format!("the remote `$ref` {reference} is not fetched"));
        }
        self.targets.borrow_mut().insert(key, target);
        Ok(target)
    }

    fn look_up(&self, root: Node<'a>, reference: &'a str) -> Result<Target<'a>> {
        let dangling = |cause: String| {
            let error = Error::input(format!("the `$ref` `{reference}` leads nowhere: {cause}"));
            root.blame(reference, error.hint("correct it, or add what it names"))
        };
        let (address, fragment) = reference.split_once('#').unwrap_or((reference, ""));
        let document = if address.is_empty() {
            root
        } else if let Some(embedded) = self.named(root, |node| id_of(node) == Some(address))? {
            embedded
        } else if is_remote(address) {
            return Ok(Target::Remote(reference));
        } else {
            let path = join(root.path(), &percent_decode_str(address).decode_utf8_lossy());
            match self.open(&path)? {
                Some(document) => document,
                // Such a reference is relative to where the file is published.
                None if id_of(root).is_some_and(is_remote) => return Ok(Target::Remote(reference)),
                None => return Err(dangling(format!("there is no file {path}"))),
            }
        };
        let fragment = percent_decode_str(fragment).decode_utf8_lossy();
        let found = if fragment.is_empty() || fragment.starts_with('/') {
            document.value.pointer(&fragment).map(|value| Node { value, ..document })
        } else {
            self.named(document, |node| {
                let old_style = node.text("$id").and_then(|id| id.strip_prefix('#'));
                [node.text("$anchor"), node.text("$dynamicAnchor"), old_style].contains(&Some(&fragment))
            })?
        };
        found.map(Target::Local).ok_or_else(|| dangling(format!("{} has no `{fragment}`", document.path())))
    }

    fn open(&self, path: &str) -> Result<Option<Node<'a>>> {
        if let Some(known) = self.roots.borrow().get(path) {
            return Ok(Some(*known));
        }
        (self.load)(path).map(|text| self.add(path, &text)).transpose()
    }

    /// Looks among the schemas of a file that have an `$id` or an anchor, which are gathered once.
    fn named(&self, root: Node<'a>, is_wanted: impl Fn(Node<'a>) -> bool) -> Result<Option<Node<'a>>> {
        let mut named = self.named.borrow_mut();
        let named = named.entry(root.path()).or_insert_with(|| {
            let (mut found, mut pending) = (Vec::new(), vec![root.root()]);
            while let Some(node) = pending.pop() {
                if id_of(node).or(node.text("$anchor")).or(node.text("$dynamicAnchor")).is_some() {
                    found.push(node);
                }
                pending.extend(node.entries().map(|(_, child)| child).chain(node.items()));
            }
            found
        });
        self.work.spend(named.len())?;
        Ok(named.iter().copied().find(|node| is_wanted(*node)))
    }
}

fn id_of(node: Node<'_>) -> Option<&str> {
    let draft_4 = || node.get("$schema").and(node.text("id"));
    node.text("$id").or_else(draft_4).map(|id| id.trim_end_matches('#'))
}

fn is_remote(address: &str) -> bool {
    address.starts_with('/') || address.split('/').next().is_some_and(|start| start.contains(':'))
}

/// `relative` as seen from the folder of `file`, without `.` and with `..` only at the start.
fn join(file: &str, relative: &str) -> String {
    let whole = format!("{}{relative}", file.rfind('/').map_or("", |slash| &file[..=slash]));
    let mut parts = Vec::new();
    for part in whole.split('/') {
        match part {
            "" | "." => {}
            ".." if parts.last().is_some_and(|last| *last != "..") => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    format!("{}{}", if whole.starts_with('/') { "/" } else { "" }, parts.join("/"))
}
