//! `sed`: which lines its script prints, and whether it writes.

use std::ops::RangeInclusive;

use super::printers::number;
use super::{Outcome, files, writing};
use crate::options::Syntax;
use crate::stream::{Stream, line_ranges};
use crate::{Lines, Word};

pub(super) fn classify(arguments: &[Word], input: Stream) -> Option<Outcome> {
    let mut options = Syntax::valued("-e --expression -f --file -l --line-length")
        .attached("-i -I")
        .abbreviated("--in-place --quiet --silent --separate --null-data")
        .parse(arguments);
    let in_place = options.has("-i -I --in-place");
    // BSD's `-i ''` has its suffix in a word of its own.
    if in_place && options.operands.first().is_some_and(|first| first.text.is_empty()) {
        options.take_first_operand();
    }
    let mut scripts = options.values("-e --expression");
    if scripts.is_empty() {
        scripts.push(options.take_first_operand()?);
    }
    let script = scripts.iter().map(Word::as_literal).collect::<Option<Vec<_>>>()?.join("\n");
    let commands = Script(&script).commands().filter(|_| !options.has("-f --file"))?;
    if in_place {
        let changes = files::edits(&options.operands, options.value("-i -I --in-place"))?;
        return Some(writing(changes).into());
    } else if options.operands.iter().any(Word::is_unknown) {
        return None;
    }
    let by_line = !options.has("-s --separate -z --null-data");
    let quiet = options.has("-n --quiet --silent");
    let stream = input.or_files(&options.operands);
    Some(Outcome::printing(match printed(&commands, quiet).filter(|_| by_line) {
        Some((lines, true)) => stream.select(&lines).reformatted(),
        Some((lines, false)) => stream.select(&lines),
        None if quiet && !commands.iter().any(|command| "pPl".contains(command.name)) => Stream::default(),
        None => stream.select(&Lines::Some),
    }))
}

struct Command {
    /// `None` unless its address is made of line numbers.
    lines: Option<RangeInclusive<u64>>,
    name: char,
}

/// The lines that a script of `p` and `q` prints, and whether it may print one twice.
fn printed(commands: &[Command], quiet: bool) -> Option<(Lines, bool)> {
    let mut ranges = if quiet { Vec::new() } else { vec![1..=u64::MAX] };
    let mut end = u64::MAX;
    for command in commands {
        let lines = command.lines.clone()?;
        match command.name {
            // On the line where it quits, later commands no longer run.
            'p' => {
                ranges.push(*lines.start()..=*lines.end().min(&if end == u64::MAX { end } else { end - 1 }))
            }
            'q' => end = end.min(*lines.start()),
            _ => return None,
        }
    }
    let repeats = ranges.len() > 1;
    Some((line_ranges(ranges.into_iter().map(|range| *range.start()..=end.min(*range.end()))), repeats))
}

/// The part of a script that is still to be read.
struct Script<'a>(&'a str);

enum Address {
    Line(u64),
    End,
    Offset(u64),
    Other,
    Absent,
}

impl<'a> Script<'a> {
    /// `None` if it writes a file, runs a program or is not understood.
    fn commands(mut self) -> Option<Vec<Command>> {
        let mut commands = Vec::new();
        loop {
            self.take(|c| c.is_whitespace() || c == ';');
            if self.0.is_empty() {
                return Some(commands);
            }
            let lines = self.addresses()?;
            let mut name = self.next()?;
            match name {
                's' | 'y' => {
                    let delimiter = self.next()?;
                    self.delimited(delimiter, name == 's')?;
                    self.delimited(delimiter, false)?;
                    let flags = self.take(|c| c.is_ascii_digit() || "gpiImM ".contains(c));
                    (self.0.is_empty() || self.0.starts_with([';', '\n', '}'])).then_some(())?;
                    name = if flags.contains('p') { 'P' } else { name };
                }
                'a' | 'i' | 'c' => while self.take(|c| c != '\n').ends_with('\\') && self.next().is_some() {},
                'r' | 'R' | '#' => drop(self.take(|c| c != '\n')),
                ':' | 'b' | 't' | 'T' => drop(self.take(|c| c != '\n' && c != ';')),
                _ if "{}=dDgGhHlnNpPqQxzF".contains(name) => {}
                _ => return None,
            }
            commands.push(Command { lines, name });
        }
    }

    fn addresses(&mut self) -> Option<Option<RangeInclusive<u64>>> {
        let first = self.address()?;
        let last = if self.eat(',') { self.address()? } else { Address::Absent };
        let negated = self.take(|c| c == '!' || c == ' ').contains('!');
        let lines = match (first, last) {
            _ if negated => None,
            (Address::Absent, Address::Absent) => Some(1..=u64::MAX),
            (Address::Line(first), Address::Absent) => Some(first..=first),
            (Address::Line(first), Address::Line(last)) => Some(first..=last.max(first)),
            (Address::Line(first), Address::End) => Some(first..=u64::MAX),
            (Address::Line(first), Address::Offset(more)) => Some(first..=first.saturating_add(more)),
            _ => None,
        };
        Some(lines.filter(|lines| *lines.start() > 0))
    }

    fn address(&mut self) -> Option<Address> {
        self.take(|c| c == ' ');
        let delimiter = if self.eat('\\') { self.next() } else { self.eat('/').then_some('/') };
        if let Some(delimiter) = delimiter {
            self.delimited(delimiter, true)?;
            self.take(|c| c == 'I' || c == 'M');
            return Some(Address::Other);
        }
        Some(match self.take(|c| c.is_ascii_digit() || "$+~".contains(c)) {
            "" => Address::Absent,
            "$" => Address::End,
            text => match text.strip_prefix('+') {
                Some(more) => number(more).map_or(Address::Other, Address::Offset),
                None => number(text).map_or(Address::Other, Address::Line),
            },
        })
    }

    /// Skips past the closing delimiter, which inside a pattern's brackets is an ordinary character.
    fn delimited(&mut self, delimiter: char, is_pattern: bool) -> Option<()> {
        loop {
            match self.next()? {
                found if found == delimiter => return Some(()),
                '\\' => drop(self.next()?),
                '[' if is_pattern => {
                    self.eat('^');
                    self.eat(']');
                    while self.take(|c| c != ']').ends_with(':') && self.0.get(1..)?.contains(']') {
                        self.next();
                    }
                    self.next()?;
                }
                _ => {}
            }
        }
    }

    fn next(&mut self) -> Option<char> {
        let next = self.0.chars().next()?;
        self.eat(next).then_some(next)
    }

    fn eat(&mut self, expected: char) -> bool {
        self.0.strip_prefix(expected).map(|rest| self.0 = rest).is_some()
    }

    fn take(&mut self, keep: impl Fn(char) -> bool) -> &'a str {
        let all = self.0;
        self.0 = all.trim_start_matches(keep);
        all.get(..all.len() - self.0.len()).unwrap_or_default()
    }
}
