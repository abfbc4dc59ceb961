//! The alternatives inside a pattern's braces, each as a pattern.

use super::Pattern;

impl Pattern {
    /// Each keeps the other pairs of braces, so `{a,b}/*.{c,d}` has four and need not match in every combination.
    pub(super) fn alternatives(&self) -> Vec<Self> {
        choices(&self.text).iter().filter_map(|text| Self::new(text, self.stops_at_slash).ok()).collect()
    }
}

fn choices(text: &str) -> Vec<String> {
    let (mut found, mut marks, mut depth, mut is_in_class) = (Vec::new(), Vec::new(), 0, false);
    for (at, c) in text.char_indices() {
        match c {
            '[' | ']' => is_in_class = c == '[',
            _ if is_in_class => {}
            '{' => {
                marks.extend((depth == 0).then_some(at));
                depth += 1;
            }
            ',' if depth == 1 => marks.push(at),
            '}' if depth > 1 => depth -= 1,
            '}' if depth == 1 => {
                marks.push(at);
                let (before, after) = (&text[..marks[0]], &text[at + 1..]);
                let parts = marks.windows(2).map(|pair| &text[pair[0] + 1..pair[1]]);
                for part in parts.filter(|part| marks.len() > 2 && !part.is_empty()) {
                    let mut inner = choices(part);
                    if inner.is_empty() {
                        inner.push(part.to_owned());
                    }
                    found.extend(inner.iter().map(|choice| format!("{before}{choice}{after}")));
                }
                (marks, depth) = (Vec::new(), 0);
            }
            _ => {}
        }
    }
    found
}
