//! The alternatives inside a pattern's braces, each as a pattern.

use super::Pattern;
use crate::files::RepoPath;

impl Pattern {
    /// Itself if it covers none of `files`, else those of its alternatives that add none.
    pub fn idle_parts<'a>(&self, files: impl IntoIterator<Item = &'a RepoPath>) -> Vec<Self> {
        let (mut idle, mut is_met) = (self.alternatives(), false);
        for file in files.into_iter().filter(|file| self.covers_file(file)) {
            is_met = true;
            idle.retain(|part| !part.covers_file(file));
            if idle.is_empty() {
                break;
            }
        }
        if is_met { idle } else { vec![self.clone()] }
    }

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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_alternative_that_adds_no_file_is_idle() {
        let files = ["src/a.py", "docs/d.md", "top", "{{name}}/x"].map(RepoPath::from);
        for (written, idle) in [
            ("{docs,src}/**", ""),
            ("{docs,scr}/**", "scr/**"),
            ("{docs,src}/*.{md,py}", ""),
            ("{docs,src}/*.{md,py,rs}", "{docs,src}/*.rs"),
            ("{docs/*,s{rc,cr}/*}", "scr/*"),
            ("{top,src}", "src"),
            ("{a,b}/**", "{a,b}/**"),
            ("[{,s]rc/**", ""),
            ("{{name}}/x", ""),
        ] {
            let parts = Pattern::new(written, true).unwrap().idle_parts(&files);
            assert_eq!(String::from_iter(parts.iter().map(Pattern::as_str)), idle, "{written}");
        }
    }
}
