//! From source text to a [`Module`], with tree-sitter.

pub(crate) mod spelling;
pub(crate) mod walker;

use tree_sitter::{Node, Parser, Tree};

use crate::language::Language;
use crate::model::Module;
use walker::Walker;

/// Bump this with any change to what is extracted, so that cached modules are not used.
pub const VERSION: u32 = 7;
pub const SOURCE_BYTES: usize = 1 << 20;
/// The walkers recurse, and must fit a thread's stack.
const SYNTAX_DEPTH: usize = 250;

pub fn module(language: &'static dyn Language, source: &str) -> Module {
    let source = source.strip_prefix('\u{feff}').unwrap_or(source);
    let tree = match parse(language, source) {
        Ok(tree) => tree,
        Err(problem) => return Module { problem: Some(problem), ..Module::default() },
    };
    let mut walker = Walker::new(language, source);
    walker.visit(tree.root_node());
    walker.module
}

/// The syntax tree, or why there is none.
pub fn parse(language: &dyn Language, source: &str) -> Result<Tree, String> {
    if source.len() > SOURCE_BYTES {
        return Err(format!("it is larger than {} MiB", SOURCE_BYTES >> 20));
    }
    if source.contains('\0') {
        return Err("it is not text".to_owned());
    }
    sameworld_base::slow_work::starts("the parser");
    let mut parser = Parser::new();
    parser.set_language(&(language.spec().grammar)()).map_err(|cause| cause.to_string())?;
    // Go's grammar needs a line break after the last declaration.
    let tree = parser.parse(language.for_parser(source) + "\n", None).ok_or("the parser gave up")?;
    if tree.root_node().has_error() {
        let line = first_error(tree.root_node()).start_position().row + 1;
        return Err(format!("line {line} cannot be parsed"));
    }
    if is_too_deep(&tree) {
        return Err(format!("it is nested more than {SYNTAX_DEPTH} deep"));
    }
    Ok(tree)
}

fn first_error(mut node: Node) -> Node {
    while let Some(child) = node.children(&mut node.walk()).find(Node::has_error).filter(|_| !node.is_error())
    {
        node = child;
    }
    node
}

fn is_too_deep(tree: &Tree) -> bool {
    let (mut cursor, mut depth) = (tree.walk(), 0);
    while depth <= SYNTAX_DEPTH {
        if cursor.goto_first_child() {
            depth += 1;
            continue;
        }
        while !cursor.goto_next_sibling() {
            if !cursor.goto_parent() {
                return false;
            }
            depth -= 1;
        }
    }
    true
}
