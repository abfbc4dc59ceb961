//! A figure as a Mermaid flowchart.

use super::Figure;

/// Anything that Mermaid, its Markdown or its HTML could act on becomes a character code.
fn quoted(text: &str) -> String {
    let spell = |c: char| match c {
        ' ' | '.' | ',' | '/' | '=' | '(' | ')' | '-' | '+' => c.to_string(),
        _ if c.is_ascii_punctuation() => format!("#{};", u32::from(c)),
        _ => c.to_string(),
    };
    text.chars().map(spell).collect()
}

impl Figure {
    pub fn mermaid(&self) -> String {
        const MARKED: &str = "stroke:#c62828,stroke-width:2px";
        let (mut lines, mut styles, mut edges) = (vec!["flowchart TB".to_owned()], Vec::new(), 0);
        for (number, panel) in self.panels.iter().enumerate() {
            if panel.nodes.is_empty() {
                lines.push(format!("  p{number}[\"{}\"]", quoted(&panel.title)));
                continue;
            }
            lines.push(format!("  subgraph p{number}[\"{}\"]\n    direction LR", quoted(&panel.title)));
            let id = |node: usize| format!("p{number}n{node}");
            for (index, node) in panel.nodes.iter().enumerate() {
                let label: Vec<String> = node.lines.iter().map(|line| quoted(line)).collect();
                lines.push(format!("    {}[\"{:1}\"]", id(index), label.join("<br>")));
                styles.extend(node.is_marked.then(|| format!("  style {} {MARKED}", id(index))));
            }
            for edge in &panel.edges {
                let line = match (edge.is_dashed, edge.is_arrow) {
                    (true, _) => "-.-",
                    (false, true) => "-->",
                    (false, false) => "---",
                };
                let label = match edge.label.as_str() {
                    "" => String::new(),
                    label => format!("|\"{}\"|", quoted(label)),
                };
                lines.push(format!("    {} {line}{label} {}", id(edge.ends[0]), id(edge.ends[1])));
                styles.extend(edge.is_marked.then(|| format!("  linkStyle {edges} {MARKED}")));
                edges += 1;
            }
            lines.push("  end".to_owned());
        }
        lines.into_iter().chain(styles).map(|line| line + "\n").collect()
    }
}
