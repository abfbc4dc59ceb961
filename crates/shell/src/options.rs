//! Splits arguments into options and operands, as getopt and git do.

use crate::Word;

/// Whether `name` is among the space-separated `names`.
pub(crate) fn listed(names: &str, name: &str) -> bool {
    names.split_ascii_whitespace().any(|known| known == name)
}

/// A program's options, as space-separated names with their dashes. Any other option is a flag.
#[derive(Clone, Copy, Default)]
pub(crate) struct Syntax {
    valued: &'static str,
    attached: &'static str,
    abbreviated: Option<&'static str>,
    ends_at_operand: bool,
}

impl Syntax {
    /// These options take a value.
    pub fn valued(valued: &'static str) -> Self {
        Self { valued, ..Self::default() }
    }

    /// These short options take the rest of their word, if there is any.
    pub fn attached(self, attached: &'static str) -> Self {
        Self { attached, ..self }
    }

    /// These long flags, and the long options with a value, may be cut to a unique prefix.
    pub fn abbreviated(self, flags: &'static str) -> Self {
        Self { abbreviated: Some(flags), ..self }
    }

    /// What follows the first operand belongs to another program.
    pub fn ends_at_operand(self) -> Self {
        Self { ends_at_operand: true, ..self }
    }

    pub fn parse(self, arguments: &[Word]) -> Options {
        let mut options = Options::default();
        let mut rest = arguments.iter();
        while let Some(word) = rest.next() {
            if word.text == "--" {
                options.before_separator = Some(options.operands.len());
                break;
            } else if word.text.starts_with("--") {
                let (name, value) =
                    word.text.split_once('=').map_or((&*word.text, None), |(a, b)| (a, Some(b)));
                let name = self.full_name(name);
                let value = value.map(|value| word.with_text(value));
                let value = value.or_else(|| listed(self.valued, name).then(|| rest.next().cloned())?);
                options.given.push((name.to_owned(), value));
            } else if word.text.starts_with('-') && word.text != "-" {
                self.cluster(word, &mut rest, &mut options);
            } else {
                options.operands.push(word.clone());
                if self.ends_at_operand {
                    break;
                }
            }
        }
        options.operands.extend(rest.cloned());
        options
    }

    fn cluster(self, word: &Word, rest: &mut std::slice::Iter<Word>, options: &mut Options) {
        const LONGEST_CLUSTER: usize = 64;
        let mut letters = word.text.get(1..).unwrap_or_default().chars();
        for _ in 0..LONGEST_CLUSTER {
            let Some(letter) = letters.next() else { return };
            let name = format!("-{letter}");
            let valued = listed(self.valued, &name);
            if valued || listed(self.attached, &name) {
                let attached = Some(letters.as_str()).filter(|text| !text.is_empty());
                let value = attached.map(|text| word.with_text(text));
                return options.given.push((name, value.or_else(|| valued.then(|| rest.next().cloned())?)));
            }
            options.given.push((name, None));
        }
    }

    fn full_name(self, name: &str) -> &str {
        let Some(flags) = self.abbreviated else { return name };
        let known = flags.split_ascii_whitespace().chain(self.valued.split_ascii_whitespace());
        let mut candidates = known.filter(|known| known.starts_with(name));
        match (candidates.next(), candidates.next()) {
            (Some(only), None) => only,
            _ => name,
        }
    }
}

/// Each query takes the space-separated spellings of one option, or of several that it treats alike.
#[derive(Default)]
pub(crate) struct Options {
    given: Vec<(String, Option<Word>)>,
    pub operands: Vec<Word>,
    /// How many operands stand before `--`, if it is there.
    pub before_separator: Option<usize>,
}

impl Options {
    pub fn has(&self, names: &str) -> bool {
        self.setting(names) == Some(true)
    }

    /// Whether the last mention switches the option on, or off with `--no-`.
    pub fn setting(&self, names: &str) -> Option<bool> {
        self.given.iter().rev().find_map(|(name, _)| {
            let negated =
                || name.strip_prefix("--no-").is_some_and(|name| listed(names, &format!("--{name}")));
            if listed(names, name) { Some(true) } else { negated().then_some(false) }
        })
    }

    pub fn count(&self, names: &str) -> usize {
        self.given.iter().filter(|(name, _)| listed(names, name)).count()
    }

    /// The one of these that was given last.
    pub fn last_of(&self, names: &str) -> Option<&str> {
        self.given.iter().rev().map(|(name, _)| name.as_str()).find(|name| listed(names, name))
    }

    pub fn has_only(&self, names: &str) -> bool {
        self.count(names) == self.given.len()
    }

    pub fn values(&self, names: &str) -> Vec<Word> {
        self.given.iter().filter(|(name, _)| listed(names, name)).flat_map(|it| it.1.clone()).collect()
    }

    pub fn value(&self, names: &str) -> Option<Word> {
        self.values(names).pop()
    }

    pub fn take_first_operand(&mut self) -> Option<Word> {
        self.before_separator = self.before_separator.map(|count| count.saturating_sub(1));
        (!self.operands.is_empty()).then(|| self.operands.remove(0))
    }

    /// Removes the operands before `--`, if it is there.
    pub fn take_revisions(&mut self) -> Option<Vec<Word>> {
        let count = self.before_separator.take()?.min(self.operands.len());
        Some(self.operands.drain(..count).collect())
    }
}
