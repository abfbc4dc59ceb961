//! Whether two patterns can name the same resource. In doubt, they can.

use std::collections::{BTreeMap, VecDeque};

use sameworld_core::names::Key;
use sameworld_core::pattern::{Pattern, ResourcePattern};
use sameworld_core::resource::Resource;
use sameworld_core::rules::Mention;

use crate::limits;

/// Stands for what a wildcard matches, and is in nobody's pattern.
const SOMETHING: char = '\u{e000}';

/// One resource, or all that a pattern matches.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Region {
    /// As `file:src/**` or `fact:cap`.
    pub name: String,
    /// A glob for each alternative in braces. Each starts with its kind.
    globs: Vec<Vec<Token>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Token {
    Exactly(char),
    /// Any character. A class is taken to hold them all.
    One,
    /// Any character but `/`.
    Letter,
    /// Any characters but `/`.
    Name,
    Anything,
    /// `**/`: nothing, or anything that ends in `/`.
    Folders,
}

impl From<&Resource> for Region {
    fn from(resource: &Resource) -> Self {
        let name = resource.to_string();
        Self { globs: vec![exactly(&name)], name }
    }
}

impl From<&Key> for Region {
    fn from(key: &Key) -> Self {
        Self::from(&Resource::Fact(key.clone()))
    }
}

impl From<&Mention> for Region {
    fn from(mention: &Mention) -> Self {
        match mention {
            Mention::Key(key) => key.into(),
            Mention::Pattern(pattern) => Self::facts_matching(pattern),
            Mention::Computed(start) => Self::facts_under(start),
        }
    }
}

impl From<&ResourcePattern> for Region {
    fn from(pattern: &ResourcePattern) -> Self {
        let (name, is_file) = (pattern.to_string(), matches!(pattern, ResourcePattern::File(_)));
        let mut globs: Vec<_> = alternatives(&name).iter().map(|glob| tokens(glob, is_file)).collect();
        // A plain name also stands for a folder's content, unless it looks like a file's.
        let last = name.rsplit(['/', ':']).next().unwrap_or_default();
        if is_file && !name.contains(['*', '?', '[', '{']) && !last.trim_start_matches('.').contains('.') {
            globs.push(tokens(&format!("{name}/**"), true));
        }
        Self { name, globs }
    }
}

fn alternatives(glob: &str) -> Vec<String> {
    let (mut pending, mut done) = (vec![glob.to_owned()], Vec::new());
    while let Some(next) = pending.pop() {
        match next.split_once('}').and_then(|(head, tail)| Some((head.rsplit_once('{')?, tail))) {
            Some(((head, options), tail)) => {
                pending.extend(options.split(',').map(|option| format!("{head}{option}{tail}")))
            }
            None => done.push(next),
        }
        if pending.len() + done.len() > limits::PATTERN_ALTERNATIVES {
            return vec![format!("{}**", glob.split('{').next().unwrap_or_default())];
        }
    }
    done
}

fn exactly(text: &str) -> Vec<Token> {
    text.chars().map(Token::Exactly).collect()
}

/// Whether two globs differ in the plain characters that they start or end with. It spares most searches.
fn differ_at_an_end(a: &[Token], b: impl DoubleEndedIterator<Item = Token> + Clone) -> bool {
    let differ = |pair| match pair {
        (&Token::Exactly(x), Token::Exactly(y)) => Some(x != y),
        _ => None,
    };
    let from_end = a.iter().rev().zip(b.clone().rev()).map_while(differ);
    a.iter().zip(b).map_while(differ).chain(from_end).any(|differs| differs)
}

fn tokens(glob: &str, is_file: bool) -> Vec<Token> {
    let (mut chars, mut tokens) = (glob.chars().peekable(), Vec::new());
    while let Some(c) = chars.next() {
        tokens.push(match c {
            '*' if !is_file => Token::Anything,
            '*' if chars.next_if_eq(&'*').is_none() => Token::Name,
            '*' if matches!(tokens.last(), Some(Token::Exactly('/' | ':') | Token::Folders))
                && chars.next_if_eq(&'/').is_some() =>
            {
                Token::Folders
            }
            '*' => Token::Anything,
            '?' if is_file => Token::Letter,
            '?' => Token::One,
            '[' => {
                chars.next_if(|c| matches!(c, '!' | '^'));
                let _ = chars.by_ref().skip(1).find(|&c| c == ']');
                Token::One
            }
            '\\' => Token::Exactly(chars.next().unwrap_or(c)),
            _ => Token::Exactly(c),
        });
    }
    tokens
}

/// A place in a glob, and whether `**/` has begun a folder's name there.
type Place = (usize, bool);

/// The places that can follow `place` without a character.
fn skip(glob: &[Token], (index, is_inside): Place) -> Option<Place> {
    (!is_inside && matches!(glob.get(index)?, Token::Name | Token::Anything | Token::Folders))
        .then_some((index + 1, false))
}

fn step(glob: &[Token], (index, _): Place, c: char) -> Option<Place> {
    match glob.get(index)? {
        Token::Exactly(own) => (*own == c).then_some((index + 1, false)),
        Token::One => Some((index + 1, false)),
        Token::Letter => (c != '/').then_some((index + 1, false)),
        Token::Name => (c != '/').then_some((index, false)),
        Token::Anything => Some((index, false)),
        Token::Folders => Some((index, c != '/')),
    }
}

/// A name that both globs match, by a search over pairs of places.
fn common(a: &[Token], b: &[Token]) -> Option<String> {
    if differ_at_an_end(a, b.iter().copied()) {
        return None;
    }
    let (start, end) = (((0, false), (0, false)), ((a.len(), false), (b.len(), false)));
    let mut reached = BTreeMap::new();
    reached.insert(start, None);
    let mut pending = VecDeque::from([start]);
    while let Some(here @ (x, y)) = pending.pop_front() {
        let written = |glob: &[Token], (index, _): Place| match glob.get(index) {
            Some(Token::Exactly(c)) => Some(*c),
            _ => None,
        };
        let chars = [written(a, x), written(b, y), Some(SOMETHING), Some('/')].into_iter().flatten();
        let skips = skip(a, x).map(|x| (x, y)).into_iter().chain(skip(b, y).map(|y| (x, y)));
        let steps = chars.filter_map(|c| Some((step(a, x, c).zip(step(b, y, c))?, Some(c))));
        for (next, c) in skips.map(|next| (next, None)).chain(steps) {
            reached.entry(next).or_insert_with(|| {
                pending.push_back(next);
                Some((here, c))
            });
        }
    }
    let back = std::iter::successors(*reached.get(&end)?, |(before, _)| reached[before]);
    Some(Vec::from_iter(back.filter_map(|(_, c)| c)).into_iter().rev().collect())
}

impl Region {
    pub fn facts_matching(pattern: &Pattern) -> Self {
        Self::from(&ResourcePattern::Fact(pattern.clone()))
    }

    pub fn facts_under(prefix: &str) -> Self {
        let mut glob = exactly(&format!("fact:{prefix}"));
        glob.push(Token::Anything);
        Self { name: format!("fact:{prefix}*"), globs: vec![glob] }
    }

    pub fn is_single(&self) -> bool {
        matches!(&self.globs[..], [glob] if glob.iter().all(|token| matches!(token, Token::Exactly(_))))
    }

    /// A typical member of each alternative.
    pub fn samples(&self) -> impl Iterator<Item = String> {
        let spell = |token: &Token| match token {
            Token::Exactly(c) => c.to_string(),
            Token::One | Token::Letter | Token::Name => SOMETHING.to_string(),
            Token::Anything => format!("{SOMETHING}/{SOMETHING}"),
            Token::Folders => format!("{SOMETHING}/"),
        };
        self.globs.iter().map(move |glob| glob.iter().map(spell).collect())
    }

    pub fn holds(&self, sample: &str) -> bool {
        let mut likely =
            self.globs.iter().filter(|glob| !differ_at_an_end(glob, sample.chars().map(Token::Exactly)));
        likely.any(|glob| common(glob, &exactly(sample)).is_some())
    }

    /// A member of both.
    pub fn shared_with(&self, other: &Self) -> Option<String> {
        self.globs.iter().find_map(|a| other.globs.iter().find_map(|b| common(a, b)))
    }
}
