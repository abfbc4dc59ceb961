//! A tree from one of tree-sitter's grammars.

use tree_sitter::{Language, Node, Parser};

use super::{Builder, Role, Tree, Unparsed};

pub fn parse(grammar: &Language, source: &str) -> Result<Tree, Unparsed> {
    let mut parser = Parser::new();
    parser.set_language(grammar).map_err(|_| Unparsed::GaveUp)?;
    // Go's grammar needs a line break after the last declaration.
    let parsed = parser.parse(format!("{source}\n"), None).ok_or(Unparsed::GaveUp)?;
    if parsed.root_node().has_error() {
        return Err(Unparsed::Line(first_error(parsed.root_node()).start_position().row + 1));
    }
    let (mut builder, mut cursor) = (Builder::new(source), parsed.walk());
    loop {
        let node = cursor.node();
        let role = Role { is_named: node.is_named(), is_extra: node.is_extra() };
        let [start, end] = [node.start_byte(), node.end_byte()].map(|at| at.min(source.len()) as u32);
        builder.open(node.kind(), cursor.field_name(), start..end, role)?;
        if cursor.goto_first_child() {
            continue;
        }
        builder.close();
        while !cursor.goto_next_sibling() {
            if !cursor.goto_parent() {
                return Ok(builder.finish());
            }
            builder.close();
        }
    }
}

/// An error may hold all that was read well before it, so its first loose token is the place.
fn first_error(mut node: Node) -> Node {
    let is_loose = |child: &Node| child.child_count() == 0 && !child.is_extra();
    loop {
        let is_wrong = |child: &Node| child.has_error() || (node.is_error() && is_loose(child));
        match node.children(&mut node.walk()).find(is_wrong) {
            Some(child) => node = child,
            None => return node,
        }
    }
}
