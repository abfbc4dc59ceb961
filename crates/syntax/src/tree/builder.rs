//! Fills a tree, and holds it to the limits of depth.

use std::ops::Range;

use foldhash::HashMap;

use super::{Entry, MOST_DEPTH, MOST_NESTING, Role, Tree, Unparsed};

/// Takes the nodes in the order of the text, the root first.
pub struct Builder<'k> {
    tree: Tree,
    ids: HashMap<&'k str, u16>,
    open: Vec<Open>,
}

struct Open {
    index: u32,
    last_child: Option<u32>,
    nesting: u32,
    is_else: bool,
}

impl<'k> Builder<'k> {
    pub fn new(source: &str) -> Self {
        let line_starts = [0].into_iter().chain(source.match_indices('\n').map(|(at, _)| at as u32 + 1));
        let tree = Tree { line_starts: line_starts.collect(), ..Tree::default() };
        Self { tree, ids: HashMap::default(), open: Vec::new() }
    }

    /// Starts a node inside the one that is open.
    pub fn open(
        &mut self,
        kind: &'k str,
        field: Option<&'k str>,
        bytes: Range<u32>,
        role: Role,
    ) -> Result<(), Unparsed> {
        let (index, is_else) = (self.tree.entries.len() as u32, kind == "else_clause");
        let (mut parent, mut previous, mut nesting) = (None, None, 1);
        if let Some(outer) = self.open.last_mut() {
            let entry = &mut self.tree.entries[outer.index as usize];
            entry.child_count += 1;
            let is_link =
                entry.bytes.start == bytes.start || field == Some("alternative") || is_else || outer.is_else;
            nesting = outer.nesting + u32::from(!is_link);
            (parent, previous) = (Some(outer.index), outer.last_child.replace(index));
        }
        if nesting > MOST_NESTING {
            return Err(Unparsed::Nesting);
        }
        if self.open.len() > MOST_DEPTH {
            return Err(Unparsed::Chain);
        }
        self.tree.depth = self.tree.depth.max(self.open.len());
        self.open.push(Open { index, last_child: None, nesting, is_else });
        let (kind, field) = (self.id(kind), field.map(|field| self.id(field)));
        self.tree.entries.push(Entry {
            bytes,
            parent,
            previous,
            after: 0,
            child_count: 0,
            kind,
            field,
            role,
        });
        Ok(())
    }

    pub fn close(&mut self) {
        if let Some(Open { index, .. }) = self.open.pop() {
            self.tree.entries[index as usize].after = self.tree.entries.len() as u32;
        }
    }

    /// Closes what is still open.
    pub fn finish(mut self) -> Tree {
        (0..self.open.len()).for_each(|_| self.close());
        self.tree
    }

    fn id(&mut self, name: &'k str) -> u16 {
        *self.ids.entry(name).or_insert_with(|| {
            self.tree.names.push(name.into());
            self.tree.names.len() as u16 - 1
        })
    }
}
