//! One syntax tree for all languages, whichever parser reads them.

mod builder;
mod grammar;

use std::fmt;
use std::iter::successors;
use std::ops::Range;

pub(crate) use builder::Builder;

use crate::extract::SOURCE_BYTES;

/// How deep code may nest. The links of a chain, as in `a + b + …`, `a.b().c()…` or `else if`, do not count.
const MOST_NESTING: u32 = 250;
/// How deep a tree may be with those links.
const MOST_DEPTH: usize = 20_000;

/// How a language's text becomes a tree.
#[derive(Debug)]
pub enum Parser {
    Grammar(fn() -> tree_sitter::Language),
    Own(fn(&str) -> Result<Tree, Unparsed>),
}

impl Parser {
    pub(crate) fn parse(&self, source: &str) -> Result<Tree, Unparsed> {
        match self {
            Self::Grammar(grammar) => grammar::parse(&grammar(), source),
            Self::Own(parse) => parse(source),
        }
    }
}

/// Why a text has no tree.
#[derive(Debug, PartialEq)]
pub enum Unparsed {
    /// The first line with a syntax error, from 1.
    Line(usize),
    Nesting,
    Chain,
    GaveUp,
    Size,
    Binary,
}

impl std::error::Error for Unparsed {}

impl fmt::Display for Unparsed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Line(line) => write!(f, "line {line} cannot be parsed"),
            Self::Nesting => write!(f, "it is nested more than {MOST_NESTING} deep"),
            Self::Chain => write!(f, "it has a chain of more than {MOST_DEPTH} parts"),
            Self::GaveUp => f.write_str("the parser gave up"),
            Self::Size => write!(f, "it is larger than {} MiB", SOURCE_BYTES >> 20),
            Self::Binary => f.write_str("it is not text"),
        }
    }
}

/// The nodes of a file, with its tokens and comments. Each comes before those below it.
#[derive(Default)]
pub struct Tree {
    entries: Vec<Entry>,
    /// Of kinds and fields.
    names: Vec<Box<str>>,
    line_starts: Vec<u32>,
    depth: usize,
}

struct Entry {
    bytes: Range<u32>,
    parent: Option<u32>,
    previous: Option<u32>,
    /// The first entry that is not below it.
    after: u32,
    child_count: u32,
    kind: u16,
    field: Option<u16>,
    role: Role,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Role {
    pub is_named: bool,
    pub is_extra: bool,
}

impl Tree {
    pub fn root_node(&self) -> Node<'_> {
        Node { tree: self, index: 0 }
    }

    /// Runs `walk` on a stack that is large enough to recurse to every node.
    pub fn with_stack<T>(&self, walk: impl FnOnce() -> T) -> T {
        const LEVEL_BYTES: usize = 16 << 10;
        match self.depth <= MOST_NESTING as usize {
            true => walk(),
            false => stacker::grow(self.depth * LEVEL_BYTES, walk),
        }
    }

    fn point(&self, byte: u32) -> Point {
        let row = self.line_starts.partition_point(|start| *start <= byte) - 1;
        Point { row, column: (byte - self.line_starts[row]) as usize }
    }
}

/// Both count from 0, and the column counts bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Point {
    pub row: usize,
    pub column: usize,
}

#[derive(Clone, Copy)]
pub struct Node<'t> {
    tree: &'t Tree,
    index: u32,
}

impl<'t> Node<'t> {
    fn entry(&self) -> &'t Entry {
        &self.tree.entries[self.index as usize]
    }

    fn at(&self, index: u32) -> Self {
        Self { tree: self.tree, index }
    }

    /// Its place in the tree, in the order of the text.
    pub fn id(&self) -> usize {
        self.index as usize
    }

    /// A keyword or a sign is its own kind.
    pub fn kind(&self) -> &'t str {
        &self.tree.names[usize::from(self.entry().kind)]
    }

    /// What it is to its parent, such as `name` or `body`.
    pub fn field_name(&self) -> Option<&'t str> {
        self.entry().field.map(|field| &*self.tree.names[usize::from(field)])
    }

    /// False for a keyword or a sign.
    pub fn is_named(&self) -> bool {
        self.entry().role.is_named
    }

    /// Whether it may stand anywhere, as a comment does.
    pub fn is_extra(&self) -> bool {
        self.entry().role.is_extra
    }

    pub fn start_byte(&self) -> usize {
        self.entry().bytes.start as usize
    }

    pub fn end_byte(&self) -> usize {
        self.entry().bytes.end as usize
    }

    pub fn byte_range(&self) -> Range<usize> {
        self.start_byte()..self.end_byte()
    }

    pub fn start_position(&self) -> Point {
        self.tree.point(self.entry().bytes.start)
    }

    pub fn end_position(&self) -> Point {
        self.tree.point(self.entry().bytes.end)
    }

    pub fn parent(&self) -> Option<Self> {
        self.entry().parent.map(|index| self.at(index))
    }

    pub fn next_sibling(&self) -> Option<Self> {
        let after = self.entry().after;
        (after < self.parent()?.entry().after).then(|| self.at(after))
    }

    pub fn prev_sibling(&self) -> Option<Self> {
        self.entry().previous.map(|index| self.at(index))
    }

    pub fn next_named_sibling(&self) -> Option<Self> {
        successors(self.next_sibling(), Self::next_sibling).find(Self::is_named)
    }

    pub fn prev_named_sibling(&self) -> Option<Self> {
        successors(self.prev_sibling(), Self::prev_sibling).find(Self::is_named)
    }

    pub fn children(&self) -> impl Iterator<Item = Self> + Clone + use<'t> {
        successors((self.child_count() > 0).then(|| self.at(self.index + 1)), Self::next_sibling)
    }

    pub fn named_children(&self) -> impl Iterator<Item = Self> + Clone + use<'t> {
        self.children().filter(Self::is_named)
    }

    pub fn children_by_field_name<'n>(
        &self,
        name: &'n str,
    ) -> impl Iterator<Item = Self> + Clone + use<'t, 'n> {
        self.children().filter(move |child| child.field_name() == Some(name))
    }

    pub fn child_by_field_name(&self, name: &str) -> Option<Self> {
        self.children_by_field_name(name).next()
    }

    pub fn child(&self, index: u32) -> Option<Self> {
        self.children().nth(index as usize)
    }

    pub fn named_child(&self, index: u32) -> Option<Self> {
        self.named_children().nth(index as usize)
    }

    pub fn child_count(&self) -> u32 {
        self.entry().child_count
    }

    pub fn named_child_count(&self) -> usize {
        self.named_children().count()
    }

    /// Itself and all below it, in the order of the text.
    pub fn descendants(&self) -> impl Iterator<Item = Self> + use<'t> {
        let own = *self;
        (self.index..self.entry().after).map(move |index| own.at(index))
    }
}

impl PartialEq for Node<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.index == other.index && std::ptr::eq(self.tree, other.tree)
    }
}

impl Eq for Node<'_> {}

impl fmt::Debug for Node<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} at {:?}", self.kind(), self.byte_range())
    }
}
