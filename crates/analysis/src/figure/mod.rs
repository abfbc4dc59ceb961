//! Witnesses as pictures, in SVG or Mermaid.

mod mermaid;
mod svg;
mod witnesses;

use sameworld_core::text::is_unprintable;

use crate::limits;

/// Some witnesses as small graphs, one in each panel.
pub struct Figure {
    panels: Vec<Panel>,
}

#[derive(Default)]
struct Panel {
    title: String,
    nodes: Vec<Node>,
    edges: Vec<Edge>,
}

#[derive(Default)]
struct Node {
    /// Its name, and then any details.
    lines: Vec<String>,
    is_marked: bool,
    /// In a panel of two columns. A panel with no such node is a ring.
    is_right: bool,
}

#[derive(Default)]
struct Edge {
    ends: [usize; 2],
    label: String,
    is_arrow: bool,
    is_marked: bool,
    /// What should hold, and was not stated.
    is_dashed: bool,
}

impl Figure {
    /// With no panels, it says `otherwise`.
    fn new(panels: impl IntoIterator<Item = Panel>, otherwise: &str) -> Self {
        let mut panels: Vec<Panel> = panels.into_iter().take(limits::FIGURE_PANELS).map(Panel::cut).collect();
        if panels.is_empty() {
            panels.push(Panel::titled(otherwise));
        }
        Self { panels }
    }
}

impl Panel {
    fn titled(title: impl Into<String>) -> Self {
        Self { title: title.into(), ..Self::default() }
    }

    /// The node with this name, which is added if it is new.
    fn node(&mut self, name: &str, is_right: bool) -> usize {
        let known = self.nodes.iter().position(|node| node.lines[0] == name && node.is_right == is_right);
        known.unwrap_or_else(|| {
            self.nodes.push(Node { lines: vec![name.to_owned()], is_right, ..Node::default() });
            self.nodes.len() - 1
        })
    }

    /// A marked node on the left, with an arrow to each of `targets` on the right.
    fn fan_out<'a>(&mut self, name: &str, targets: impl IntoIterator<Item = &'a String>) {
        let node = self.node(name, false);
        self.nodes[node].is_marked = true;
        for target in targets {
            let ends = [node, self.node(target, true)];
            self.edges.push(Edge { ends, is_arrow: true, ..Edge::default() });
        }
    }

    /// Anything more would be cut, so it need not be looked up.
    fn is_full(&self) -> bool {
        self.nodes.len() > limits::FIGURE_NODES
    }

    fn link(&mut self, from: &str, to: &str, edge: Edge) {
        if !self.is_full() {
            let ends = [self.node(from, false), self.node(to, false)];
            self.edges.push(Edge { ends, ..edge });
        }
    }

    fn cut(mut self) -> Self {
        if self.is_full() {
            self.title = format!("{} (the first {} shown)", self.title, limits::FIGURE_NODES);
            self.nodes.truncate(limits::FIGURE_NODES);
            self.edges.retain(|edge| edge.ends.iter().all(|&end| end < limits::FIGURE_NODES));
        }
        let lines = self.nodes.iter_mut().flat_map(|node| &mut node.lines);
        for label in lines.chain(self.edges.iter_mut().map(|edge| &mut edge.label)) {
            *label = one_line(label, 48);
        }
        Self { title: one_line(&self.title, 140), ..self }
    }
}

/// Cuts in the middle, since IRIs and paths differ at their ends.
fn one_line(text: &str, most_chars: usize) -> String {
    let is_unfit = |c: char| is_unprintable(c) || matches!(c, '\u{FFFE}' | '\u{FFFF}');
    let mut chars: Vec<char> = text.replace(is_unfit, " ").chars().collect();
    if let Some(surplus @ 1..) = chars.len().checked_sub(most_chars) {
        chars.splice(most_chars / 3..=most_chars / 3 + surplus, ['…']);
    }
    chars.into_iter().collect()
}
