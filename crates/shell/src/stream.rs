//! What flows through a pipe, as far as the line tells.

use std::ops::RangeInclusive;

use crate::{Lines, Shown, Word};

/// The default holds nothing known: no file's content, and any text.
#[derive(Default)]
pub(crate) struct Stream {
    /// Content, with the index of the step that read it once there is one.
    pub content: Vec<(Option<usize>, Shown)>,
    /// Its lines are those of its one file's selection, one for one, so a position in it is one in the file.
    aligned: bool,
    /// All of it, if it is literal.
    pub text: Option<String>,
    /// As an input: it is a pipe or a redirection, not what the line inherits.
    pub attached: bool,
}

impl Stream {
    pub fn text(text: impl Into<String>) -> Self {
        Self { text: Some(text.into()), ..Self::default() }
    }

    pub fn silent() -> Self {
        Self::text("")
    }

    pub fn showing(shown: Shown) -> Self {
        Self { content: vec![(None, shown)], ..Self::default() }
    }

    pub fn file(path: &Word) -> Self {
        Self::each_file(path, &Lines::Whole)
    }

    /// These lines of the file, or of each one that a glob matches.
    pub fn each_file(path: &Word, lines: &Lines) -> Self {
        let shows_none = *lines == Lines::Last(0) || *lines == Lines::Ranges(Vec::new());
        if shows_none || path.is_unknown() || path.is_device() {
            return Self::default();
        }
        let shown = Shown::File { path: path.clone(), lines: lines.clone() };
        Self { aligned: !path.is_glob(), ..Self::showing(shown) }
    }

    /// The files one after the other, where `-` or no file at all is this stream.
    pub fn or_files(self, paths: &[Word]) -> Self {
        if paths.is_empty() {
            return self;
        }
        let mut input = Some(self);
        let open =
            |path: &Word| if path.text == "-" { input.take().unwrap_or_default() } else { Self::file(path) };
        paths.iter().map(open).fold(Self::silent(), Self::then)
    }

    pub fn then(mut self, next: Self) -> Self {
        match (self.text.as_deref(), next.text.as_deref()) {
            (Some(""), _) => next,
            (_, Some("")) => self,
            _ => {
                self.content.extend(next.content);
                let text = self.text.zip(next.text).map(|(first, second)| first + &second);
                Self { content: self.content, text, ..Self::default() }
            }
        }
    }

    /// The same lines with other text, or none at all: numbered, or from a command that may not run.
    pub fn without_text(self) -> Self {
        Self { text: self.text.filter(String::is_empty), ..self }
    }

    /// The same content with lines added or dropped around it.
    pub fn reformatted(self) -> Self {
        Self { content: self.content, ..Self::default() }
    }

    /// What is left after a filter that keeps these of the stream's lines.
    pub fn select(mut self, kept: &Lines) -> Self {
        match (kept, self.content.as_slice()) {
            (Lines::Whole, _) => self.without_text(),
            (_, [(step, Shown::File { path, lines })]) if self.aligned => {
                let mut selected = Self::each_file(path, &compose(lines, kept));
                selected.content.iter_mut().for_each(|(reader, _)| *reader = *step);
                selected
            }
            _ => {
                for (_, shown) in &mut self.content {
                    if let Shown::File { lines, .. } = shown {
                        *lines = Lines::Some;
                    }
                }
                self.reformatted()
            }
        }
    }

    pub fn attach(self) -> Self {
        Self { attached: true, ..self }
    }

    pub fn read_by(mut self, step: usize) -> Self {
        self.content.iter_mut().for_each(|(reader, _)| *reader = reader.or(Some(step)));
        self
    }
}

/// Sorts and merges ranges.
pub(crate) fn line_ranges(ranges: impl IntoIterator<Item = RangeInclusive<u64>>) -> Lines {
    let from_one = ranges.into_iter().map(|range| *range.start().max(&1)..=*range.end());
    let mut sorted: Vec<_> = from_one.filter(|range| !range.is_empty()).collect();
    sorted.sort_by_key(|range| *range.start());
    sorted.dedup_by(|next, kept| {
        let touches = *next.start() <= kept.end().saturating_add(1);
        if touches {
            *kept = *kept.start()..=*kept.end().max(next.end());
        }
        touches
    });
    if sorted.first() == Some(&(1..=u64::MAX)) { Lines::Whole } else { Lines::Ranges(sorted) }
}

/// The file's lines at positions `second` among its lines `first`.
fn compose(first: &Lines, second: &Lines) -> Lines {
    match (first, second) {
        (Lines::Whole, lines) => lines.clone(),
        (Lines::Last(first), Lines::Last(second)) => Lines::Last(*first.min(second)),
        (Lines::Ranges(first), Lines::Ranges(second)) => match first.as_slice() {
            [range] => line_ranges(second.iter().map(|positions| {
                let line = |position: &u64| position.saturating_add(range.start().saturating_sub(1));
                line(positions.start())..=line(positions.end()).min(*range.end())
            })),
            _ => Lines::Some,
        },
        // `head -40 | tail -10` is among these: which lines they are depends on the file's length.
        _ => Lines::Some,
    }
}
