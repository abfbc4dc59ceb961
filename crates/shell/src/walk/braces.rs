//! Brace expansion, over words whose other expansions are already done.

use std::rc::Rc;

use crate::Word;
use crate::limits::MAX_ALTERNATIVES;

/// A piece of a word on its way to becoming arguments.
#[derive(Clone)]
pub(super) enum Piece {
    /// An unquoted `{`, `,` or `}`.
    Mark(char),
    /// Unquoted text of the line.
    Bare(Rc<str>),
    /// The value of an expansion, or quoted text.
    Value { word: Rc<Word>, quoted: bool },
}

/// `None` if there are too many alternatives, or braces that are not understood.
pub(super) fn expand_braces(pieces: Vec<Piece>) -> Option<Vec<Vec<Piece>>> {
    const MOST_PIECES: usize = 2 * MAX_ALTERNATIVES;
    if pieces.len() > MOST_PIECES && pieces.iter().any(|piece| matches!(piece, Piece::Mark('{'))) {
        return None;
    }
    let (mut done, mut waiting) = (Vec::new(), vec![pieces]);
    while let Some(word) = waiting.pop() {
        match (0..word.len()).find_map(|open| group_at(&word, open).map(|group| (open, group))) {
            None => done.push(word),
            Some((open, (close, alternatives))) => {
                let (before, after) = (word.get(..open)?, word.get(close + 1..)?);
                waiting.extend(alternatives?.iter().rev().map(|middle| [before, middle, after].concat()));
            }
        }
        if done.len() + waiting.len() > MAX_ALTERNATIVES {
            return None;
        }
    }
    Some(done)
}

type Alternatives = Option<Vec<Vec<Piece>>>;

/// Where the group that opens at `open` closes, and what it stands for.
fn group_at(word: &[Piece], open: usize) -> Option<(usize, Alternatives)> {
    let Piece::Mark('{') = word.get(open)? else { return None };
    let (mut depth, mut alternatives) = (0_usize, vec![Vec::new()]);
    for (at, piece) in word.iter().enumerate().skip(open + 1) {
        match piece {
            Piece::Mark('}') if depth == 0 => {
                return match word.get(open + 1..at)? {
                    _ if alternatives.len() > 1 => Some((at, Some(alternatives))),
                    [Piece::Bare(text)] if text.contains("..") => Some((at, sequence(text))),
                    _ => None,
                };
            }
            Piece::Mark(',') if depth == 0 => {
                alternatives.push(Vec::new());
                continue;
            }
            Piece::Mark('{') => depth += 1,
            Piece::Mark('}') => depth -= 1,
            _ => {}
        }
        alternatives.last_mut()?.push(piece.clone());
    }
    None
}

/// `1..5`. Letters, steps, padding and counting down are not understood.
fn sequence(text: &str) -> Alternatives {
    let number = |text: &str| text.parse::<usize>().ok().filter(|number| number.to_string() == text);
    let (first, last) = text.split_once("..")?;
    let (first, last) = (number(first)?, number(last)?);
    (last.checked_sub(first)? < MAX_ALTERNATIVES)
        .then(|| (first..=last).map(|number| vec![Piece::Bare(number.to_string().into())]).collect())
}
