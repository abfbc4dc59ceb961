//! Files as resources: paths, versions, changes, and what has moved since a snapshot.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::ids::BlobId;
use crate::names::AgentId;
use crate::pattern::Scope;
use crate::spelled_enum;

const ESCAPE: char = char::REPLACEMENT_CHARACTER;

/// A path from the top of a tree. A byte that is not UTF-8 is written as U+FFFD and two hex digits,
/// so that any name survives JSON.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub struct RepoPath(String);

impl RepoPath {
    pub fn from_bytes(bytes: &[u8]) -> Self {
        let escape =
            |bytes: &[u8]| bytes.iter().map(|byte| format!("{ESCAPE}{byte:02x}")).collect::<String>();
        let mut text = String::with_capacity(bytes.len());
        for chunk in bytes.utf8_chunks() {
            match chunk.valid() {
                valid if valid.contains(ESCAPE) => {
                    text += &valid.replace(ESCAPE, &escape("\u{FFFD}".as_bytes()))
                }
                valid => text += valid,
            }
            text += &escape(chunk.invalid());
        }
        Self(text)
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let mut parts = self.0.split(ESCAPE);
        let mut bytes = parts.next().unwrap_or_default().as_bytes().to_vec();
        for (hex, rest) in parts.filter_map(|part| part.split_at_checked(2)) {
            bytes.extend(u8::from_str_radix(hex, 16));
            bytes.extend(rest.bytes());
        }
        bytes
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn is_under(&self, folder: &str) -> bool {
        self.0.strip_prefix(folder).is_some_and(|rest| rest.starts_with('/'))
    }

    fn folders(&self) -> impl Iterator<Item = Self> {
        self.0.match_indices('/').map(|(end, _)| Self::from(&self.0[..end]))
    }
}

impl From<&str> for RepoPath {
    fn from(text: &str) -> Self {
        Self(text.to_owned())
    }
}

impl fmt::Display for RepoPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

/// A file's content and kind, as git names them.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileVersion {
    pub mode: String,
    pub hash: BlobId,
}

/// `None` on either side means that there is no such file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileChange {
    pub path: RepoPath,
    pub before: Option<FileVersion>,
    pub after: Option<FileVersion>,
    /// Whose work this is. The withdrawal of a stale output counts as its maker's.
    pub by: AgentId,
}

impl FileChange {
    pub fn reversed(&self) -> Self {
        Self { before: self.after.clone(), after: self.before.clone(), ..self.clone() }
    }

    pub fn verb(&self) -> &'static str {
        match (&self.before, &self.after) {
            (None, _) => "added",
            (_, None) => "deleted",
            _ => "changed",
        }
    }
}

/// The files that a result depends on.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ReadSet {
    /// `None` is the whole tree.
    pub scope: Option<Scope>,
    /// What these agents write is left out.
    pub except_from: BTreeSet<AgentId>,
    pub level: Freshness,
    /// With no `scope`: what it was seen to read, in place of the whole tree.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub opened: Option<Opened>,
}

/// What a command was seen to read.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Opened {
    pub files: BTreeSet<RepoPath>,
    /// Those that it listed, each with the folders that were in it. The top is the empty path.
    pub folders: BTreeMap<RepoPath, BTreeSet<String>>,
}

impl Opened {
    fn covers(&self, change: &FileChange) -> bool {
        const LINK: &str = "120000";
        // A link is followed without being opened.
        if self.files.contains(&change.path) || change.before.as_ref().is_some_and(|it| it.mode == LINK) {
            return true;
        }
        let path = change.path.as_str();
        let mut steps = std::iter::once(("", path))
            .chain(path.match_indices('/').map(|(at, _)| (&path[..at], &path[at + 1..])));
        let shows_in_listing = |(folder, rest): (&str, &str)| {
            let subfolders = self.folders.get(&RepoPath::from(folder));
            subfolders.is_some_and(|known| rest.split_once('/').is_none_or(|(next, _)| !known.contains(next)))
        };
        change.before.is_none() != change.after.is_none() && steps.any(shows_in_listing)
    }
}

spelled_enum! {
    #[derive(Default)]
    pub enum Freshness {
        /// Any change to a file that was read blocks.
        #[default]
        Strict = "strict",
        /// Only a change that would be overwritten blocks, or one to a contract that the work uses.
        Relevant = "relevant",
    }
}

spelled_enum! {
    /// How the files that a node depends on are known.
    pub enum ReadMethod {
        Declared = "declared",
        Observed = "observed",
        WholeTree = "whole_tree",
    }
}

impl ReadSet {
    pub fn method(&self) -> ReadMethod {
        match (&self.scope, &self.opened) {
            (Some(_), _) => ReadMethod::Declared,
            (None, Some(_)) => ReadMethod::Observed,
            (None, None) => ReadMethod::WholeTree,
        }
    }

    pub fn includes(&self, change: &FileChange) -> bool {
        self.level == Freshness::Strict && self.covers(change)
    }

    pub fn covers(&self, change: &FileChange) -> bool {
        !self.except_from.contains(&change.by)
            && self.scope.as_ref().is_none_or(|scope| scope.covers_file(&change.path))
            && self.opened.as_ref().is_none_or(|opened| opened.covers(change))
    }
}

/// The net difference between a snapshot and now. A file that is changed and changed back drops out.
#[derive(Clone, Debug, Default)]
pub struct Drift {
    paths: BTreeMap<RepoPath, Moved>,
}

#[derive(Clone, Debug)]
struct Moved {
    /// From the snapshot to now.
    net: FileChange,
    was_read: bool,
}

impl Drift {
    /// Takes in later changes, oldest first.
    pub fn absorb<'a>(&mut self, reads: &ReadSet, changes: impl IntoIterator<Item = &'a FileChange>) {
        changes.into_iter().for_each(|change| self.absorb_one(reads, change));
    }

    fn absorb_one(&mut self, reads: &ReadSet, change: &FileChange) {
        let mut moved = Moved { net: change.clone(), was_read: reads.includes(change) };
        if let Some(earlier) = self.paths.remove(&change.path) {
            moved.net.before = earlier.net.before;
            if earlier.was_read && !moved.was_read {
                (moved.net.by, moved.was_read) = (earlier.net.by, true);
            }
        }
        if moved.net.before != moved.net.after {
            self.paths.insert(change.path.clone(), moved);
        }
    }

    pub fn all(&self) -> impl Iterator<Item = &FileChange> {
        self.paths.values().map(|moved| &moved.net)
    }

    /// The changes to files that were read.
    pub fn read(&self) -> impl Iterator<Item = &FileChange> {
        self.paths.values().filter(|moved| moved.was_read).map(|moved| &moved.net)
    }

    /// The change that writing `own` would overwrite. A file and a folder of one name collide too.
    pub fn overwritten_by(&self, own: &FileChange) -> Option<&FileChange> {
        let same_file = self.paths.get(&own.path).filter(|moved| moved.net.after != own.after);
        let inside = RepoPath(format!("{}/", own.path));
        let below = self.paths.range(inside..).take_while(|(path, _)| path.is_under(own.path.as_str()));
        let above = own.path.folders().filter_map(|folder| self.paths.get(&folder));
        let mut nested = above.chain(below.map(|(_, moved)| moved));
        let collision = || nested.find(|moved| own.after.is_some() && moved.net.after.is_some());
        same_file.or_else(collision).map(|moved| &moved.net)
    }

    /// What `path` holds now, if that differs from the snapshot.
    pub fn change_of(&self, path: &RepoPath) -> Option<&FileChange> {
        self.paths.get(path).map(|moved| &moved.net)
    }
}

/// What follows the last slash.
pub fn name_of(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(_, name)| name)
}

/// What comes before the last slash. It is empty at the top.
pub fn folder_of(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn change(path: &str, before: Option<&str>, after: Option<&str>) -> FileChange {
        let version = |hash: &str| FileVersion { mode: "100644".into(), hash: hash.into() };
        FileChange {
            path: path.into(),
            before: before.map(version),
            after: after.map(version),
            by: AgentId::person(),
        }
    }

    #[test]
    fn any_name_survives() {
        for name in [&b"caf\xe9/\xff\xfe"[..], "ü \u{FFFD}e9".as_bytes(), b"-a\nb"] {
            assert_eq!(RepoPath::from_bytes(name).to_bytes(), name);
        }
    }

    #[test]
    fn a_file_that_is_changed_back_has_not_moved() {
        let reads = ReadSet::default();
        let mut drift = Drift::default();
        drift.absorb(&reads, &[change("a", Some("1"), None)]);
        assert_eq!(drift.read().count(), 1);
        drift.absorb(&reads, &[change("a", None, Some("1"))]);
        assert_eq!(drift.read().count(), 0);
    }

    #[test]
    fn a_file_collides_with_a_folder_of_its_name() {
        let mut drift = Drift::default();
        let landed = [change("a/b", None, Some("1")), change("c", None, Some("1"))];
        drift.absorb(&ReadSet { scope: Some(Scope::default()), ..ReadSet::default() }, &landed);
        let collides = |path, hash| drift.overwritten_by(&change(path, None, Some(hash))).is_some();
        assert!(collides("a", "2") && collides("c/d", "2") && collides("c", "2"));
        assert!(!collides("a/c", "2") && !collides("cd", "2") && !collides("c", "1"));
    }
}
