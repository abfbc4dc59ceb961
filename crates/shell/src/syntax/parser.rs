//! The parser's position in the text, and what lies between words. `None` always means "cannot be parsed".

use std::cell::OnceCell;
use std::rc::Rc;

use super::tree::{List, Part, RawWord};
use crate::limits::{MAX_DEPTH, MAX_LINE_BYTES, MAX_WORDS};

/// `depth` is how deep the script itself is nested.
pub(crate) fn parse(script: &str, depth: usize) -> Option<List> {
    if script.len() > MAX_LINE_BYTES || script.contains('\0') {
        return None;
    }
    Parser { rest: script, depth, pieces: 0, pending: Vec::new() }.script()
}

pub(crate) fn is_name(text: &str) -> bool {
    text.starts_with(|c: char| !c.is_ascii_digit()) && text.chars().all(is_name_character)
}

pub(super) fn is_name_character(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

pub(super) fn ends_word(c: char) -> bool {
    matches!(c, ' ' | '\t' | '\n' | ';' | '&' | '|' | '(' | ')' | '<' | '>')
}

pub(super) struct Parser<'a> {
    pub rest: &'a str,
    depth: usize,
    pieces: usize,
    pub pending: Vec<PendingDocument>,
}

/// A here-document whose text starts after the next newline.
pub(super) struct PendingDocument {
    pub delimiter: String,
    pub quoted: bool,
    pub strips_tabs: bool,
    pub text: Rc<OnceCell<RawWord>>,
}

impl<'a> Parser<'a> {
    pub fn script(&mut self) -> Option<List> {
        let list = self.list()?;
        self.rest.is_empty().then_some(list)
    }

    pub fn peek(&self) -> Option<char> {
        self.rest.chars().next()
    }

    pub fn next_character(&mut self) -> Option<char> {
        let mut characters = self.rest.chars();
        let next = characters.next();
        self.rest = characters.as_str();
        next
    }

    pub fn eat(&mut self, text: &str) -> bool {
        self.rest.strip_prefix(text).map(|rest| self.rest = rest).is_some()
    }

    pub fn require(&mut self, text: &str) -> Option<()> {
        self.eat(text).then_some(())
    }

    pub fn take_while(&mut self, keep: impl Fn(char) -> bool) -> &'a str {
        let (taken, rest) = self.rest.split_at(self.rest.find(|c| !keep(c)).unwrap_or(self.rest.len()));
        self.rest = rest;
        taken
    }

    /// The text consumed since `rest` was `start`.
    pub fn since(&self, start: &'a str) -> &'a str {
        start.get(..start.len().saturating_sub(self.rest.len())).unwrap_or_default()
    }

    pub fn at_keyword(&self, keyword: &str) -> bool {
        self.rest.strip_prefix(keyword).is_some_and(|rest| rest.chars().next().is_none_or(ends_word))
    }

    pub fn eat_keyword(&mut self, keyword: &str) -> bool {
        self.skip_blanks();
        self.at_keyword(keyword) && self.eat(keyword)
    }

    pub fn require_keyword(&mut self, keyword: &str) -> Option<()> {
        self.eat_keyword(keyword).then_some(())
    }

    /// Skips spaces, line continuations and a comment.
    pub fn skip_blanks(&mut self) {
        while self.eat(" ") || self.eat("\t") || self.eat("\\\n") {}
        if self.eat("#") {
            self.take_while(|c| c != '\n');
        }
    }

    pub fn skip_lines(&mut self) -> Option<()> {
        self.skip_blanks();
        while self.eat("\n") {
            for document in std::mem::take(&mut self.pending) {
                self.read_document(&document)?;
            }
            self.skip_blanks();
        }
        Some(())
    }

    fn read_document(&mut self, document: &PendingDocument) -> Option<()> {
        let mut text = String::new();
        let mut continued = false;
        while !self.rest.is_empty() {
            let line = self.take_while(|c| c != '\n');
            self.eat("\n");
            let line = if document.strips_tabs { line.trim_start_matches('\t') } else { line };
            if line == document.delimiter && !continued {
                break;
            }
            continued = !document.quoted && (line.len() - line.trim_end_matches('\\').len()) % 2 == 1;
            text.extend([line, "\n"]);
        }
        let parts = if document.quoted {
            vec![Part::Quoted(text)]
        } else {
            self.within(&text, |parser| parser.quoted_parts(None))?
        };
        document.text.set(parts).ok()
    }

    /// Parses other text under this parser's limits.
    pub fn within<T>(&mut self, text: &str, rule: impl FnOnce(&mut Parser) -> Option<T>) -> Option<T> {
        let mut inner = Parser { rest: text, depth: self.depth, pieces: self.pieces, pending: Vec::new() };
        let parsed = inner.nested(rule);
        self.pieces = inner.pieces;
        parsed
    }

    pub fn nested<T>(&mut self, rule: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        self.count_piece().filter(|()| self.depth < MAX_DEPTH)?;
        self.depth += 1;
        let parsed = rule(self);
        self.depth -= 1;
        parsed
    }

    pub fn count_piece(&mut self) -> Option<()> {
        self.pieces += 1;
        (self.pieces <= MAX_WORDS).then_some(())
    }
}
