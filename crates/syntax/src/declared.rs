//! Names that may be declared only once in their place, and those that are declared again.

use std::collections::BTreeMap;

use crate::language::Language;
use crate::tree::{Node, Tree};

/// A declaration of a name that must be the only one in its scope.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Declared {
    /// With whatever tells overloads apart: `f`, `Type.method`, `add(int, int)`.
    pub name: String,
    /// Names clash only within one space. It is a word for messages: `name`, `type`, `field`, `parameter`.
    pub space: &'static str,
    pub line: usize,
    /// The builds that have it, as written. Empty for all builds.
    pub condition: String,
    /// Set if a second declaration with the same value does no harm, as with a repeated import in Python.
    pub value: Option<String>,
    /// It also clashes with the declarations in the other files of its [`Language::namespace`].
    pub is_shared: bool,
}

impl Declared {
    /// The name that `node` spells.
    pub fn at(source: &str, node: Node, space: &'static str) -> Self {
        Self::named(text(source, node), node, space)
    }

    pub fn named(name: &str, node: Node, space: &'static str) -> Self {
        Self { name: name.to_owned(), space, line: node.start_position().row + 1, ..Self::default() }
    }

    /// Whether one build can have both, to its harm.
    pub fn clashes_with(&self, other: &Self) -> bool {
        let meet =
            self.condition == other.condition || self.condition.is_empty() || other.condition.is_empty();
        (self.space, &self.name) == (other.space, &other.name)
            && meet
            && (self.value.is_none() || self.value != other.value)
    }
}

pub fn text<'s>(source: &'s str, node: Node) -> &'s str {
    source.get(node.byte_range()).unwrap_or_default()
}

/// Each of `declared` that clashes with an earlier one, after that one. `of` gives an item's declaration.
pub fn clashes<T>(declared: &[T], of: impl Fn(&T) -> &Declared) -> Vec<[&T; 2]> {
    // So many different conditions or values of one name are compared with the next.
    const MOST_EARLIER: usize = 64;
    let mut earlier: BTreeMap<(&str, &str), Vec<&T>> = BTreeMap::new();
    let mut pairs = Vec::new();
    for item in declared {
        let own = of(item);
        let same = earlier.entry((own.space, &own.name)).or_default();
        match same.iter().rev().take(MOST_EARLIER).find(|other| of(other).clashes_with(own)) {
            Some(first) => pairs.push([*first, item]),
            None => same.push(item),
        }
    }
    pairs
}

/// The clashes in every scope of a file.
pub fn repeats(language: &dyn Language, source: &str, tree: &Tree) -> Vec<[Declared; 2]> {
    let mut pairs = Vec::new();
    tree.with_stack(|| {
        for node in tree.root_node().descendants().filter(Node::is_named) {
            let declared = language.declared_in(source, node);
            pairs.extend(clashes(&declared, |own| own).into_iter().map(|pair| pair.map(Declared::clone)));
        }
    });
    pairs
}
