//! What a comparison reports, and the wording that the formats share.

use std::collections::{BTreeMap, BTreeSet};

use sameworld_base::collections::Gather;
use sameworld_base::text::{digest, shorten};

use crate::limits;

/// One difference between two versions of a schema.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    /// A key of the old version's signatures, or of the new version's for what was added.
    pub name: String,
    pub kind: ChangeKind,
    pub breaking: bool,
    /// Says where and what, for a person.
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ChangeKind {
    Added,
    Removed,
    Changed,
}

/// One difference inside a contract.
#[derive(Clone, Debug)]
pub(crate) struct Finding {
    pub breaking: bool,
    pub message: String,
}

impl Finding {
    pub fn new(breaking: bool, message: impl AsRef<str>) -> Self {
        Self { breaking, message: shorten(message.as_ref(), limits::MESSAGE_CHARS).into_owned() }
    }

    pub fn within(&self, place: &str) -> Self {
        if place.is_empty() {
            return self.clone();
        }
        Self { breaking: self.breaking, message: format!("{place}: {}", self.message) }
    }
}

impl Change {
    pub(crate) fn added(name: &str) -> Self {
        let message = format!("{name} was added");
        Self { name: name.to_owned(), kind: ChangeKind::Added, breaking: false, message }
    }

    pub(crate) fn removed(name: &str, breaking: bool) -> Self {
        let message = format!("{name} was removed");
        Self { name: name.to_owned(), kind: ChangeKind::Removed, breaking, message }
    }

    /// For a contract whose signature changed: there is always at least one change.
    pub(crate) fn all_within(name: &str, mut findings: Vec<Finding>) -> impl Iterator<Item = Self> {
        if findings.is_empty() {
            findings.push(Finding::new(false, "changed in a compatible way"));
        }
        findings.into_iter().map(move |finding| Self {
            name: name.to_owned(),
            kind: ChangeKind::Changed,
            breaking: finding.breaking,
            message: finding.within(name).message,
        })
    }
}

/// Every key of either map, in order, with what each map holds for it.
pub(crate) fn side_by_side<'a, K: Ord, V>(
    old: &'a BTreeMap<K, V>,
    new: &'a BTreeMap<K, V>,
) -> impl Iterator<Item = (&'a K, Option<&'a V>, Option<&'a V>)> {
    let keys: BTreeSet<&K> = old.keys().chain(new.keys()).gather();
    keys.into_iter().map(|key| (key, old.get(key), new.get(key)))
}

/// `text` as one short line, which ends in a digest of the whole if anything had to go.
pub(crate) fn signature(text: &str) -> String {
    let line = shorten(text, limits::SIGNATURE_CHARS).replace(char::is_control, " ");
    if line == text { line } else { format!("{line} #{}", &digest(&[text])[..limits::DIGEST_CHARS]) }
}
