//! The state of a world: typed tables over an ordered map of text rows.
//!
//! A decision loads only the rows that it asks for, so its cost does not grow with the log.

pub mod approvals;
pub mod attempts;
pub mod budgets;
pub mod effects;
pub mod expiry;
pub mod facts;
pub(crate) mod fold;
pub mod handoffs;
pub mod lineage;
pub mod obligations;
mod outside;
pub mod priority;
pub mod receipts;
pub mod rulings;
pub mod statement_index;
pub mod unfinished;
pub mod views;
mod work;

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::marker::PhantomData;
use std::ops::{Bound, Range};

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::error::{Error, Result};

/// Joins the parts of a row's key. No name may hold it.
const SEPARATOR: char = '\u{1f}';

/// The stored rows of one world at one moment.
pub trait Rows {
    fn row(&self, key: &str) -> Result<Option<String>>;
    /// The rows whose keys lie in `keys`, ordered by their bytes.
    fn rows(&self, keys: Range<&str>) -> Result<Vec<(String, String)>>;
}

impl Rows for BTreeMap<String, String> {
    fn row(&self, key: &str) -> Result<Option<String>> {
        Ok(self.get(key).cloned())
    }

    fn rows(&self, keys: Range<&str>) -> Result<Vec<(String, String)>> {
        Ok(within(self, &keys).map(|(key, value)| (key.clone(), value.clone())).collect())
    }
}

/// Rows to store; `None` deletes.
pub type Changes = BTreeMap<String, Option<String>>;

pub fn within<'a, T>(
    rows: &'a BTreeMap<String, T>,
    keys: &Range<&str>,
) -> impl Iterator<Item = (&'a String, &'a T)> + use<'a, T> {
    rows.range::<str, _>((Bound::Included(keys.start), Bound::Excluded(keys.end)))
}

/// The `stored` rows of the range `keys`, as they are after `changes`.
pub fn overlay(
    stored: Vec<(String, String)>,
    changes: &Changes,
    keys: &Range<&str>,
) -> Vec<(String, String)> {
    let mut changes = within(changes, keys).peekable();
    if changes.peek().is_none() {
        return stored;
    }
    let mut rows: BTreeMap<_, _> = stored.into_iter().collect();
    for (key, change) in changes {
        match change {
            Some(text) => rows.insert(key.clone(), text.clone()),
            None => rows.remove(key),
        };
    }
    rows.into_iter().collect()
}

/// The bound past every key that starts with `prefix`.
pub fn end_of(prefix: &str) -> String {
    [prefix, "\u{10ffff}"].concat()
}

/// A row's key as a person can read it.
pub fn readable_key(key: &str) -> String {
    key.split(SEPARATOR).filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" ")
}

pub(crate) struct Table<T>(&'static str, PhantomData<T>);

impl<T> Table<T> {
    pub(crate) const fn new(name: &'static str) -> Self {
        Self(name, PhantomData)
    }

    fn key(&self, parts: &[&str]) -> String {
        let mut key =
            String::with_capacity(parts.iter().fold(self.0.len(), |sum, part| sum + 1 + part.len()));
        key.push_str(self.0);
        for part in parts {
            key.push(SEPARATOR);
            key.push_str(part);
        }
        key
    }
}

/// A sequence number as a key that sorts in numeric order.
pub(crate) fn sortable(seq: u64) -> String {
    format!("{seq:020}")
}

/// Stored rows, seen through the changes that are not stored yet.
pub struct State<'a> {
    stored: &'a dyn Rows,
    changes: Changes,
}

impl<'a> State<'a> {
    pub fn new(stored: &'a dyn Rows) -> Self {
        Self { stored, changes: Changes::new() }
    }

    pub fn into_changes(self) -> Changes {
        self.changes
    }

    pub(crate) fn get<T: DeserializeOwned>(&self, table: &Table<T>, parts: &[&str]) -> Result<Option<T>> {
        let key = table.key(parts);
        self.row(&key)?.map(|text| decode(&key, &text)).transpose()
    }

    /// The rows under `parts`, of which the last is only a prefix. Each comes with its key's last part.
    pub(crate) fn scan<T: DeserializeOwned>(
        &self,
        table: &Table<T>,
        parts: &[&str],
    ) -> Result<Vec<(String, T)>> {
        let prefix = table.key(parts);
        self.decode_range(&prefix..&end_of(&prefix))
    }

    /// Like [`Self::scan`], without the keys.
    pub(crate) fn values<T: DeserializeOwned>(&self, table: &Table<T>, parts: &[&str]) -> Result<Vec<T>> {
        let prefix = table.key(parts);
        self.range(&prefix..&end_of(&prefix))?.iter().map(|(key, text)| decode(key, text)).collect()
    }

    /// The rows whose keys start with `prefix`, but not with the longer `except`.
    pub(crate) fn scan_except<T: DeserializeOwned>(
        &self,
        table: &Table<T>,
        prefix: &str,
        except: &str,
    ) -> Result<Vec<(String, T)>> {
        let (prefix, except) = (table.key(&[prefix]), table.key(&[except]));
        let mut rows = self.decode_range(&prefix..&except)?;
        rows.extend(self.decode_range(&end_of(&except)..&end_of(&prefix))?);
        Ok(rows)
    }

    /// The rows from the key `first` to the end of the table.
    pub(crate) fn scan_from<T: DeserializeOwned>(
        &self,
        table: &Table<T>,
        first: &str,
    ) -> Result<Vec<(String, T)>> {
        self.decode_range(&table.key(&[first])..&end_of(&table.key(&[""])))
    }

    pub(crate) fn put<T: Serialize>(&mut self, table: &Table<T>, parts: &[&str], row: &T) -> Result<()> {
        self.changes.insert(table.key(parts), Some(encode(row)?));
        Ok(())
    }

    pub(crate) fn remove<T>(&mut self, table: &Table<T>, parts: &[&str]) {
        self.changes.insert(table.key(parts), None);
    }

    /// Removes the rows that [`Self::scan`] would return.
    pub(crate) fn clear<T>(&mut self, table: &Table<T>, parts: &[&str]) -> Result<()> {
        let prefix = table.key(parts);
        let rows = self.range(&prefix..&end_of(&prefix))?;
        self.changes.extend(rows.into_iter().map(|(key, _)| (key, None)));
        Ok(())
    }

    fn row(&self, key: &str) -> Result<Option<Cow<'_, str>>> {
        match self.changes.get(key) {
            Some(changed) => Ok(changed.as_deref().map(Cow::Borrowed)),
            None => Ok(self.stored.row(key)?.map(Cow::Owned)),
        }
    }

    fn decode_range<T: DeserializeOwned>(&self, keys: Range<&String>) -> Result<Vec<(String, T)>> {
        let last_part = |key: &str| key.rsplit(SEPARATOR).next().unwrap_or_default().to_owned();
        self.range(keys)?.iter().map(|(key, text)| Ok((last_part(key), decode(key, text)?))).collect()
    }

    fn range(&self, keys: Range<&String>) -> Result<Vec<(String, String)>> {
        let keys = keys.start.as_str()..keys.end.as_str();
        Ok(overlay(self.stored.rows(keys.clone())?, &self.changes, &keys))
    }
}

pub(crate) fn encode<T: Serialize>(value: &T) -> Result<String> {
    serde_json::to_string(value).map_err(|error| Error::store(format!("cannot encode a record: {error}")))
}

fn decode<T: DeserializeOwned>(key: &str, text: &str) -> Result<T> {
    serde_json::from_str(text).map_err(|cause| damaged(key, cause))
}

#[cold]
fn damaged(key: &str, cause: serde_json::Error) -> Error {
    Error::store(format!("the stored row `{}` is damaged: {cause}", readable_key(key)))
        .hint("`sameworld log verify` compares the state with the log")
}
