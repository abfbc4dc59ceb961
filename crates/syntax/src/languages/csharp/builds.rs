//! The builds that `#if` makes of a file.
//!
//! A directive may stand in the middle of any construct, so no one tree holds all branches. Each build is parsed by
//! itself, with all that it leaves out as spaces, and so with the same places.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::suite::outline::is_among;

/// A file that needs more to show all its branches is not read.
const MOST_BUILDS: usize = 12;
/// Of the free symbols of one branch, those past so many all get the same value.
const MOST_SYMBOLS: usize = 10;
const MOST_NESTING: usize = 32;
const DIRECTIVES: &str =
    "if elif else endif region endregion pragma nullable define undef warning error line";

type Symbols<'s> = BTreeMap<&'s str, bool>;

/// The lines between two conditional directives.
struct Branch<'s> {
    bytes: Range<usize>,
    /// Each condition that decides on it, with the value that it must have.
    conditions: Vec<(&'s str, bool)>,
}

pub struct Builds<'s> {
    source: &'s str,
    directives: Vec<Range<usize>>,
    branches: Vec<Branch<'s>>,
}

impl<'s> Builds<'s> {
    /// Without branches if the directives do not pair up, which the parser then finds.
    pub fn of(source: &'s str) -> Self {
        let none = || Self { source, directives: Vec::new(), branches: Vec::new() };
        let (mut builds, mut start, mut end) = (none(), 0, 0);
        let mut open: Vec<Vec<(&str, bool)>> = Vec::new();
        for line in source.split_inclusive('\n') {
            let bytes = end..end + line.len();
            end = bytes.end;
            let Some((word, condition)) = directive(line) else { continue };
            builds.directives.push(bytes.clone());
            if !is_among("if elif else endif", word) {
                continue;
            }
            if !open.is_empty() {
                builds.branches.push(Branch { bytes: start..bytes.start, conditions: open.concat() });
            }
            start = bytes.end;
            match (word, open.last_mut()) {
                ("if", _) => open.push(vec![(condition, true)]),
                (_, None) => return none(),
                ("endif", _) => drop(open.pop()),
                (_, Some(chain)) => {
                    chain.iter_mut().for_each(|(_, value)| *value = false);
                    chain.extend((word == "elif").then_some((condition, true)));
                }
            }
            if open.iter().map(Vec::len).sum::<usize>() > MOST_NESTING * MOST_NESTING {
                return none();
            }
        }
        builds.branches.retain(|branch| !source[branch.bytes.clone()].trim().is_empty());
        if open.is_empty() { builds } else { none() }
    }

    pub fn first(&self) -> String {
        self.text(&self.symbols_for(&Vec::from_iter(&self.branches)))
    }

    /// The texts of further builds, until each branch that any build can have was shown. `None` if they are too many.
    pub fn others(&self) -> Option<Vec<String>> {
        let (mut unseen, mut texts) = (Vec::from_iter(&self.branches), Vec::new());
        for index in 0..MOST_BUILDS {
            let (symbols, count) = (self.symbols_for(&unseen), unseen.len());
            unseen.retain(|branch| !branch.is_in(&symbols));
            if unseen.len() == count {
                return Some(texts);
            }
            texts.extend((index > 0).then(|| self.text(&symbols)));
        }
        unseen.is_empty().then_some(texts)
    }

    /// The builds that have what stands at `byte`. Empty for all.
    pub fn condition_at(&self, byte: usize) -> String {
        let next = self.branches.partition_point(|branch| branch.bytes.end <= byte);
        let branch = self.branches.get(next).filter(|branch| branch.bytes.contains(&byte));
        let spelled = |(text, value): &(&str, bool)| format!("{}({text})", if *value { "" } else { "!" });
        Vec::from_iter(branch.iter().flat_map(|branch| &branch.conditions).map(spelled)).join(" && ")
    }

    /// Values that show as many of `wanted` as suit one another, from the top.
    fn symbols_for(&self, wanted: &[&Branch<'s>]) -> Symbols<'s> {
        let mut symbols = Symbols::new();
        for branch in wanted {
            let mut free =
                Vec::from_iter(branch.conditions.iter().flat_map(|(text, _)| crate::model::words(text)));
            free.retain(|name| !symbols.contains_key(name));
            free.sort_unstable();
            free.dedup();
            let fits = (0..1 << free.len().min(MOST_SYMBOLS)).any(|bits: u32| {
                symbols.extend(
                    free.iter()
                        .enumerate()
                        .map(|(index, name)| (*name, bits >> index.min(MOST_SYMBOLS - 1) & 1 == 1)),
                );
                branch.is_in(&symbols)
            });
            if !fits {
                symbols.retain(|name, _| !free.contains(name));
            }
        }
        symbols
    }

    fn text(&self, symbols: &Symbols) -> String {
        let mut bytes = self.source.as_bytes().to_vec();
        let left_out =
            self.branches.iter().filter(|branch| !branch.is_in(symbols)).map(|branch| &branch.bytes);
        for range in left_out.chain(&self.directives) {
            bytes[range.clone()].iter_mut().filter(|byte| **byte != b'\n').for_each(|byte| *byte = b' ');
        }
        String::from_utf8_lossy(&bytes).into_owned()
    }
}

impl Branch<'_> {
    fn is_in(&self, symbols: &Symbols) -> bool {
        self.conditions.iter().all(|(text, value)| holds(text, symbols, MOST_NESTING) == *value)
    }
}

/// The word after the `#` that starts a line, and the rest without its comment.
fn directive(line: &str) -> Option<(&str, &str)> {
    let text = line.trim_start_matches('\u{feff}').trim_start().strip_prefix('#')?.trim_start();
    let (word, rest) = text.split_at(text.find(|c: char| !c.is_alphanumeric()).unwrap_or(text.len()));
    is_among(DIRECTIVES, word).then(|| (word, rest.split("//").next().unwrap_or_default().trim()))
}

fn holds(condition: &str, symbols: &Symbols, depth: usize) -> bool {
    let (text, inner) = (condition.trim(), |part: &str| depth > 0 && holds(part, symbols, depth - 1));
    for sign in ["||", "&&", "==", "!="] {
        match (sign, &outside_brackets(text, sign)[..]) {
            (_, [_]) => {}
            ("||", parts) => return parts.iter().any(|part| inner(part)),
            ("&&", parts) => return parts.iter().all(|part| inner(part)),
            (_, parts) => return (inner(parts[0]) == inner(parts[1])) == (sign == "=="),
        }
    }
    match (text.strip_prefix('!'), text.strip_prefix('(').and_then(|rest| rest.strip_suffix(')'))) {
        (Some(negated), _) => !inner(negated),
        (_, Some(inside)) => inner(inside),
        _ => text == "true" || (text != "false" && symbols.get(text) == Some(&true)),
    }
}

/// The parts of `text` between each `sign` that stands in no brackets.
fn outside_brackets<'t>(text: &'t str, sign: &str) -> Vec<&'t str> {
    let (mut parts, mut start, mut depth) = (Vec::new(), 0, 0);
    for (at, c) in text.char_indices() {
        depth += i32::from(c == '(') - i32::from(c == ')');
        if depth == 0 && at >= start && text[at..].starts_with(sign) {
            parts.push(&text[start..at]);
            start = at + sign.len();
        }
    }
    parts.push(&text[start..]);
    parts
}
