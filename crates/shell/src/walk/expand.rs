//! From words as written to the arguments that a program receives.

use std::rc::Rc;

use super::Walker;
use super::braces::{Piece, expand_braces};
use super::builtins::DECLARATIONS;
use crate::options::listed;
use crate::syntax::{Part, RawWord, is_name};
use crate::{Word, WordKind};

impl Walker {
    pub(super) fn expand_command(&mut self, words: &[RawWord]) -> Vec<Word> {
        let declares = matches!(words.first().map(Vec::as_slice), Some([Part::Bare(name)]) if listed(DECLARATIONS, name));
        if declares {
            words.iter().map(|word| self.expand_whole(word)).collect()
        } else {
            self.expand_all(words)
        }
    }

    pub(super) fn expand_all(&mut self, words: &[RawWord]) -> Vec<Word> {
        words.iter().flat_map(|word| self.expand(word)).collect()
    }

    pub(super) fn expand(&mut self, word: &RawWord) -> Vec<Word> {
        let pieces = self.pieces(word);
        match expand_braces(pieces.clone()) {
            Some(alternatives) => alternatives.iter().flat_map(|pieces| self.fields(pieces, true)).collect(),
            None => {
                self.analysis.has_unlisted_words = true;
                self.fields(&pieces, false).into_iter().map(|word| Word::unknown(word.text)).collect()
            }
        }
    }

    /// Without braces, splitting and globs, as in an assignment.
    pub(super) fn expand_whole(&mut self, word: &RawWord) -> Word {
        let pieces = self.pieces(word);
        self.fields(&pieces, false).pop().unwrap_or_else(|| Word::literal(""))
    }

    /// Follows the substitutions in a word and looks up its variables.
    fn pieces(&mut self, parts: &[Part]) -> Vec<Piece> {
        let mut pieces = Vec::new();
        for part in parts {
            let (word, quoted) = match part {
                _ if self.exhausted() => (Rc::new(Word::unknown("…")), true),
                Part::Bare(text) => {
                    let before = pieces.len();
                    push_bare(text, &mut pieces);
                    self.bytes += text.len() + (pieces.len() - before) * size_of::<Piece>();
                    continue;
                }
                Part::Quoted(text) => (Rc::new(Word::literal(text)), true),
                Part::Variable { name, quoted } => (self.variable(name), *quoted),
                Part::Substitution { list, quoted } => {
                    let text = self.subshell(|walker| walker.list(list)).text;
                    let word = text.map(|text| Word::literal(text.trim_end_matches('\n')));
                    (Rc::new(word.unwrap_or_else(|| Word::unknown("$(…)"))), *quoted)
                }
                Part::Process(list) => {
                    self.subshell(|walker| walker.list(list));
                    (Rc::new(Word::literal("/dev/fd/63")), true)
                }
                Part::Opaque { source, inner } => {
                    self.pieces(inner);
                    self.forget_assigned_in(source);
                    (Rc::new(Word::unknown(source)), true)
                }
            };
            self.bytes += word.text.len();
            pieces.push(Piece::Value { word, quoted });
        }
        pieces
    }

    fn variable(&self, name: &str) -> Rc<Word> {
        self.state.value(name).unwrap_or_else(|| {
            let is_home = name == "HOME" && !self.state.is_assigned(name);
            Rc::new(if is_home { Word::home() } else { Word::unknown(format!("${name}")) })
        })
    }

    /// Arithmetic and `${name:=value}` can assign.
    fn forget_assigned_in(&mut self, source: &str) {
        if ["=", "++", "--"].iter().any(|operator| source.contains(operator)) {
            for name in source.split(|c: char| !c.is_ascii_alphanumeric() && c != '_') {
                if is_name(name) && self.state.is_assigned(name) {
                    self.state.assign(name, None);
                }
            }
        }
    }

    fn fields(&mut self, pieces: &[Piece], splits: bool) -> Vec<Word> {
        self.bytes += size_of_val(pieces);
        let (mut words, mut field) = (Vec::new(), Field::default());
        for (position, piece) in pieces.iter().enumerate() {
            match piece {
                Piece::Mark(mark) => field.push(&mark.to_string(), false),
                Piece::Bare(text) => {
                    if position == 0 && text.starts_with('~') {
                        let own = text.starts_with("~/") || (&**text == "~" && pieces.len() == 1);
                        field.home = own && !self.state.is_assigned("HOME");
                        field.unknown = !field.home;
                    }
                    field.push(text, splits);
                }
                Piece::Value { word, .. } if word.is_glob() => {
                    // A loop's variable stands for each match of its glob, but only as a whole word.
                    let is_empty =
                        |piece: &&Piece| matches!(piece, Piece::Value { word, .. } if word.text.is_empty());
                    if pieces.iter().filter(|piece| !is_empty(piece)).take(2).count() == 1 {
                        return vec![Word::clone(word)];
                    }
                    field.unknown = true;
                    field.push(&word.text, false);
                }
                Piece::Value { word, quoted } => {
                    let splits = splits && !quoted && !word.is_unknown();
                    field.unknown |= word.is_unknown() || (word.home && !field.text.is_empty());
                    field.unknown |= splits && self.state.is_assigned("IFS");
                    field.home |= word.home;
                    if !splits || field.unknown {
                        field.push(&word.text, false);
                        continue;
                    }
                    for (index, text) in word.text.split([' ', '\t', '\n']).enumerate() {
                        if index > 0 {
                            self.finish(std::mem::take(&mut field), &mut words);
                        }
                        if !text.is_empty() {
                            field.push(text, true);
                        }
                    }
                }
            }
        }
        self.finish(field, &mut words);
        words
    }

    fn finish(&mut self, field: Field, words: &mut Vec<Word>) {
        if field.started && !self.exhausted() {
            self.words += 1;
            // Braces copy text that was counted once.
            self.bytes += field.text.len() / 2;
            words.push(field.into_word());
        } else if field.started && !words.last().is_some_and(Word::is_unknown) {
            words.push(Word::unknown("…"));
        }
    }
}

fn push_bare(text: &str, pieces: &mut Vec<Piece>) {
    const MARKS: [char; 3] = ['{', ',', '}'];
    const MOST_MARKS: usize = 1024;
    if text.matches(MARKS).count() > MOST_MARKS {
        return pieces.push(Piece::Value { word: Rc::new(Word::unknown(text)), quoted: true });
    }
    for run in text.split_inclusive(MARKS) {
        let plain = run.trim_end_matches(MARKS);
        pieces.extend((!plain.is_empty()).then(|| Piece::Bare(plain.into())));
        pieces.extend(run.chars().next_back().filter(|last| MARKS.contains(last)).map(Piece::Mark));
    }
}

/// One argument as it is put together.
#[derive(Default)]
struct Field {
    text: String,
    /// The text with what is quoted escaped.
    pattern: String,
    started: bool,
    open_bracket: bool,
    glob: bool,
    home: bool,
    unknown: bool,
}

impl Field {
    fn push(&mut self, text: &str, globs: bool) {
        self.started = true;
        self.text.push_str(text);
        for character in text.chars() {
            match character {
                '*' | '?' if globs => self.glob = true,
                '[' if globs => self.open_bracket = true,
                ']' if globs => self.glob |= self.open_bracket,
                '*' | '?' | '[' | '\\' => self.pattern.push('\\'),
                _ => {}
            }
            self.pattern.push(character);
        }
    }

    fn into_word(self) -> Word {
        let home_ends_early = self.home && self.text != "~" && !self.text.starts_with("~/");
        match self {
            _ if self.unknown || home_ends_early => Word::unknown(self.text),
            Self { glob: true, pattern, home, .. } => Word { text: pattern, kind: WordKind::Glob, home },
            Self { text, home, .. } => Word { text, kind: WordKind::Literal, home },
        }
    }
}
