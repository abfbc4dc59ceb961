//! Reads TOML that people write, so that every error points at its line. Keys ignore letter case.

use std::cell::OnceCell;
use std::ops::Range;
use std::str::FromStr;
use std::time::Duration;

use toml::Spanned;
use toml::de::{DeTable, DeValue};

use crate::amount::Amount;
use crate::collections::{Gather, Sort};
use crate::error::{Error, Place, Result};
use crate::operators::{resplit, shell_line, stray_operator};
use crate::pattern::{Pattern, ResourcePattern, Scope};
use crate::text::suggest;
use crate::time::parse_duration;
use crate::value::Value;

/// A parsed TOML file.
pub struct Document<'a> {
    file: &'a str,
    text: &'a str,
    root: Spanned<DeValue<'a>>,
    /// Found once, because a plan asks for a place for each of its nodes.
    line_breaks: OnceCell<Vec<usize>>,
}

impl<'a> Document<'a> {
    pub fn parse(file: &'a str, text: &'a str) -> Result<Self> {
        let root = DeTable::parse(text).map_err(|error| {
            Error::input(format!("not valid TOML: {}", error.message().trim()))
                .hint("write `key = value` under a `[table]`, with text in quotes")
                .at(Place::new(file, text, error.span().unwrap_or_default()))
        })?;
        let root = Spanned::new(0..0, DeValue::Table(root.into_inner()));
        Ok(Self { file, text, root, line_breaks: OnceCell::new() })
    }

    pub fn root(&self) -> Item<'_> {
        Item { document: self, key: "", key_span: 0..0, value: &self.root }
    }
}

/// A value in a document, with the key that leads to it.
#[derive(Clone)]
pub struct Item<'a> {
    document: &'a Document<'a>,
    key: &'a str,
    key_span: Range<usize>,
    value: &'a Spanned<DeValue<'a>>,
}

/// A table whose keys are all known.
pub struct Fields<'a> {
    table: Item<'a>,
    entries: Vec<Item<'a>>,
}

impl<'a> Fields<'a> {
    pub fn get(&self, key: &str) -> Option<&Item<'a>> {
        self.entries.iter().find(|entry| entry.key.eq_ignore_ascii_case(key))
    }

    pub fn required(&self, key: &str, example: &str) -> Result<&Item<'a>> {
        self.get(key).ok_or_else(|| {
            let message = format!("`{}` has no `{key}`", self.table.key);
            self.table.blame_key(Error::input(message).hint(format!("add a line like `{key} = {example}`")))
        })
    }

    pub fn optional<T>(&self, key: &str, read: impl FnOnce(&Item<'a>) -> Result<T>) -> Result<Option<T>> {
        self.get(key).map(read).transpose()
    }

    /// The entries of the table under `key`; none if there is no such table.
    pub fn entries_of(&self, key: &str) -> Result<Vec<Item<'a>>> {
        Ok(self.optional(key, Item::entries)?.unwrap_or_default())
    }

    /// The items of the list under `key`; none if there is no such list.
    pub fn items_of(&self, key: &str) -> Vec<Item<'a>> {
        self.get(key).map(Item::items).unwrap_or_default()
    }
}

impl<'a> Item<'a> {
    pub fn place(&self) -> Place {
        self.place_of(self.value.span())
    }

    pub fn blame(&self, error: Error) -> Error {
        error.at(self.place())
    }

    pub fn blame_key(&self, error: Error) -> Error {
        error.at(self.place_of(self.key_span.clone()))
    }

    /// Points at `span` within this string, or at all of it where escapes have moved the offsets.
    pub fn blame_within(&self, span: Range<usize>, error: Error) -> Error {
        let whole = self.value.span();
        let written = self.document.text.get(whole.clone()).unwrap_or_default();
        match self.value.get_ref().as_str().and_then(|content| written.find(content)) {
            Some(quote) => {
                error.at(self.place_of(whole.start + quote + span.start..whole.start + quote + span.end))
            }
            None => self.blame(error),
        }
    }

    pub fn parse_key<T: FromStr<Err = Error>>(&self) -> Result<T> {
        self.key.parse().map_err(|error| self.blame_key(error))
    }

    pub fn fields(&self, known: &[&str]) -> Result<Fields<'a>> {
        let entries = self.entries()?;
        for (index, entry) in entries.iter().enumerate() {
            let is_same = |key: &str| key.eq_ignore_ascii_case(entry.key);
            if !known.iter().copied().any(is_same) {
                let error =
                    Error::input(format!("unknown key `{}`", entry.key)).hint(suggest(entry.key, known));
                return Err(entry.blame_key(error));
            }
            if entries[..index].iter().map(|earlier| earlier.key).any(is_same) {
                let error = Error::input(format!("`{}` appears twice", entry.key));
                return Err(entry.blame_key(error.hint("keys ignore letter case; keep one spelling")));
            }
        }
        Ok(Fields { table: self.clone(), entries })
    }

    /// The entry under `key`, in a table that somebody else's rules govern.
    pub fn entry(&self, key: &str) -> Option<Self> {
        self.entries().ok()?.into_iter().find(|entry| entry.key == key)
    }

    pub fn key(&self) -> &'a str {
        self.key
    }

    /// The entries of a table, in the order of the file.
    pub fn entries(&self) -> Result<Vec<Self>> {
        let table = self.value.get_ref().as_table().ok_or_else(|| self.expected("a table"))?;
        let entry = |(key, value): (&'a Spanned<toml::de::DeString<'a>>, _)| Self {
            document: self.document,
            key: key.get_ref(),
            key_span: key.span(),
            value,
        };
        let mut entries: Vec<Self> = table.iter().map(entry).collect();
        entries.sort_on(|entry| entry.key_span.start);
        Ok(entries)
    }

    /// The items of a list. A single value stands for a list of one.
    pub fn items(&self) -> Vec<Self> {
        match self.value.get_ref().as_array() {
            Some(items) => {
                items.iter().map(|value| Self { value, key_span: value.span(), ..self.clone() }).collect()
            }
            None => vec![self.clone()],
        }
    }

    pub fn texts(&self) -> Result<Vec<String>> {
        self.items().iter().map(|item| item.text().map(str::to_owned)).collect()
    }

    /// A program and its arguments.
    pub fn command(&self) -> Result<(Self, Vec<Self>)> {
        let mut words = self.items();
        if words.is_empty() || !self.is_list() {
            let error = Error::input("a command is a list of a program and its arguments");
            let hint = r#"write ["pytest", "-q"], or ["sh", "-c", "…"] for a shell line"#;
            return Err(self.blame(error.hint(hint)));
        }
        if let Some(word) = words.iter().find(|word| word.text().is_ok_and(|text| text.contains('\0'))) {
            return Err(word.blame(Error::input("a command cannot hold a NUL character")));
        }
        let texts = words.iter().map(Self::text).collect::<Result<Vec<_>>>()?;
        if let Some(at) = stray_operator(&texts) {
            let error =
                Error::input(format!("no shell reads this command, so `{}` would be an argument", texts[at]));
            let line = serde_json::Value::from(shell_line(&texts));
            return Err(words[at].blame(error.hint(format!(r#"write ["sh", "-c", {line}]"#))));
        }
        if let Some(meant) = resplit(&texts) {
            let error = Error::input("this command is split into words in a way that would not run it");
            let meant =
                Vec::from_iter(meant.into_iter().map(|word| serde_json::Value::from(word).to_string()));
            return Err(self.blame(error.hint(format!("write [{}]", meant.join(", ")))));
        }
        Ok((words.remove(0), words))
    }

    pub fn duration(&self) -> Result<Duration> {
        let hint = r#"write a number and a unit in quotes: "90s" or "10m""#;
        let text = self.text().map_err(|error| error.hint(hint))?;
        parse_duration(text).map_err(|error| self.blame(error))
    }

    pub fn text(&self) -> Result<&'a str> {
        self.value.get_ref().as_str().ok_or_else(|| self.expected("text in quotes"))
    }

    pub fn parse<T: FromStr<Err = Error>>(&self) -> Result<T> {
        self.text()?.parse().map_err(|error| self.blame(error))
    }

    pub fn parse_each<T: FromStr<Err = Error>>(&self) -> Result<Vec<T>> {
        self.items().iter().map(Self::parse).collect()
    }

    /// What other tools would read in some other way is an error.
    fn require_plain_patterns(&self) -> Result<()> {
        for item in self.items() {
            let text = item.text()?;
            let is_like_list = text.contains(", ") || (text.contains(',') && !self.is_list());
            let error = if text.starts_with('!') {
                Error::input("`!` cannot leave anything out here")
                    .hint("list only what is meant; `[!a]` matches any character but `a`")
            } else if is_like_list && !text.contains(['{', '[']) {
                Error::input("this is one pattern, with a comma in it")
                    .hint(r#"write a list: ["a", "b"]; `[,]` matches a comma"#)
            } else if text.trim() != text && !text.trim().is_empty() {
                Error::input("this pattern starts or ends with a space").hint("remove the space")
            } else {
                continue;
            };
            return Err(item.blame(error));
        }
        Ok(())
    }

    /// A list of patterns over names.
    pub fn patterns(&self) -> Result<Vec<Pattern>> {
        self.require_plain_patterns()?;
        self.parse_each()
    }

    /// A list of patterns over files and facts.
    pub fn scope(&self) -> Result<Scope> {
        self.require_plain_patterns()?;
        let read = |item: &Self| ResourcePattern::as_written(item.text()?).map_err(|error| item.blame(error));
        self.items().iter().map(read).collect::<Result<_>>().map(Scope)
    }

    pub fn flag(&self) -> Result<bool> {
        self.value.get_ref().as_bool().ok_or_else(|| self.expected("true or false"))
    }

    pub fn whole_number(&self, range: std::ops::RangeInclusive<u32>) -> Result<u32> {
        let integer = self.value.get_ref().as_integer().ok_or_else(|| self.expected("a whole number"))?;
        let number =
            u32::from_str_radix(integer.as_str(), integer.radix()).ok().filter(|n| range.contains(n));
        number.ok_or_else(|| {
            let hint = format!("write a whole number from {} to {}", range.start(), range.end());
            self.blame(Error::input(format!("`{}` is out of range", self.key)).hint(hint))
        })
    }

    /// A measurement, for which a float will do.
    pub fn measure(&self) -> Result<f64> {
        let number = self.decimal().and_then(|digits| digits.parse().ok());
        number.filter(|number: &f64| number.is_finite()).ok_or_else(|| self.expected("a finite number"))
    }

    /// A bare `12.50` is read from its digits, never through a float.
    pub fn amount(&self) -> Result<Amount> {
        let digits = self.decimal().or(self.value.get_ref().as_str());
        digits.ok_or_else(|| self.expected("a decimal amount"))?.parse().map_err(|error| self.blame(error))
    }

    /// The spelling of a number in base 10.
    fn decimal(&self) -> Option<&str> {
        match self.value.get_ref() {
            DeValue::Integer(number) if number.radix() == 10 => Some(number.as_str()),
            DeValue::Float(number) => Some(number.as_str()),
            _ => None,
        }
    }

    /// As JSON. Dates, `inf` and `nan` become text.
    pub fn value(&self) -> Result<Value> {
        let number =
            |text: &str| text.trim_start_matches('+').parse().unwrap_or(Value::String(text.to_owned()));
        Ok(match self.value.get_ref() {
            DeValue::String(text) => Value::String(text.to_string()),
            DeValue::Boolean(truth) => Value::Bool(*truth),
            DeValue::Datetime(time) => Value::String(time.to_string()),
            DeValue::Float(float) => number(float.as_str()),
            DeValue::Integer(whole) => match i128::from_str_radix(whole.as_str(), whole.radix()) {
                Ok(whole) => number(&whole.to_string()),
                Err(_) => return Err(self.expected("a smaller number")),
            },
            DeValue::Array(_) => Value::Array(self.items().iter().map(Self::value).collect::<Result<_>>()?),
            DeValue::Table(_) => {
                let member = |entry: &Self| Ok((entry.key.to_owned(), entry.value()?));
                Value::Object(self.entries()?.iter().map(member).try_gather()?)
            }
        })
    }

    /// Within the limits of a value. A log that held any other could not be read again.
    pub fn storable(&self) -> Result<Value> {
        self.value()?.to_string().parse().map_err(|error| self.blame(error))
    }

    pub fn is_table(&self) -> bool {
        self.value.get_ref().is_table()
    }

    pub fn is_list(&self) -> bool {
        self.value.get_ref().is_array()
    }

    pub fn is_text(&self) -> bool {
        self.value.get_ref().is_str()
    }

    pub fn is_flag(&self) -> bool {
        self.value.get_ref().is_bool()
    }

    pub fn scalar(&self) -> Result<Value> {
        match self.storable()? {
            Value::Array(_) | Value::Object(_) => {
                Err(self.expected("text in quotes, a number, true or false"))
            }
            scalar => Ok(scalar),
        }
    }

    fn expected(&self, what: &str) -> Error {
        let found = self.value.get_ref().type_str();
        let error = Error::input(format!("`{}` cannot take this {found}", self.key));
        self.blame(error.hint(format!("write {what}")))
    }

    fn place_of(&self, span: Range<usize>) -> Place {
        let Document { file, text, line_breaks, .. } = self.document;
        let breaks = line_breaks.get_or_init(|| text.match_indices('\n').map(|(at, _)| at).collect());
        let earlier = &breaks[..breaks.partition_point(|&at| at < span.start)];
        let start = earlier.last().map_or(0, |at| at + 1);
        let place = Place::new(file, &text[start..], span.start - start..span.end - start);
        Place { line: earlier.len() + 1, ..place }
    }
}
