//! What a transaction asks git about a checkout. The write lock is released for each question.

use std::collections::BTreeSet;
use std::fmt::Debug;
use std::rc::Rc;

use sameworld_core::files::{FileVersion, RepoPath};
use sameworld_core::ids::{BlobId, CommitId};
use sameworld_core::work::{FileRecord, Mode, Version};
use sameworld_core::{Result, limits};
use sameworld_engine::WriteLock;
use sameworld_git::{WorkTree, cannot};
use sameworld_ownership::text::Text;

use crate::live_checkout::{GIT_LINK, LiveCheckout, blob_behind, left_in_git};
use crate::versions;

#[derive(Clone, Copy)]
pub struct Lookups<'a> {
    pub checkout: &'a LiveCheckout,
    pub lock: &'a WriteLock<'a>,
}

impl Lookups<'_> {
    /// `question` must tell all that `work` depends on, other than the checkout.
    pub fn ask<T: Clone + 'static>(&self, question: impl Debug, work: impl FnOnce(&WorkTree) -> T) -> T {
        self.lock.without((&self.checkout.id, question), || work(&self.checkout.tree))
    }

    /// The same for an answer that git's files give, but in a repository whose refs only git can read.
    pub fn of_refs<T: Clone + 'static>(&self, tree: &WorkTree, name: &str, work: fn(&WorkTree) -> T) -> T {
        match tree.stamp_of_hidden_refs() {
            Some(stamp) => self.ask((name, &tree.top, stamp), |_| work(tree)),
            None => work(tree),
        }
    }

    pub fn is_integrating(&self) -> bool {
        let LiveCheckout { tree, is_integrating, .. } = self.checkout;
        *is_integrating.get_or_init(|| self.of_refs(tree, "integrating", WorkTree::is_integrating))
    }

    /// The files of the index of the checkout, or of a submodule. There are none if git cannot tell.
    pub fn tracked_in(&self, tree: &WorkTree) -> Rc<BTreeSet<RepoPath>> {
        self.ask(("tracked", &tree.top), |_| Rc::new(tree.all_tracked().into_iter().flatten().collect()))
    }

    pub fn tracks(&self, path: &RepoPath) -> bool {
        self.tracked_in(&self.checkout.tree).contains(path)
    }

    /// False also if git cannot tell.
    pub fn ignores(&self, path: &RepoPath) -> bool {
        self.ask(("ignores", path), |tree| tree.ignores(path) == Some(true))
    }

    pub fn committed(&self, path: &RepoPath) -> Option<FileVersion> {
        self.ask(("committed", path), |tree| tree.committed(path))
    }

    pub fn commit_of(&self, revision: &str) -> Option<CommitId> {
        self.ask(("commit", revision), |tree| tree.commit_of(revision))
    }

    /// Writes the blob that `git add` would make of `text`. `None` if it is opaque, or a filter rejects it.
    pub fn store_blob(&self, path: &RepoPath, text: &Text) -> Option<BlobId> {
        self.ask(("store", path, &text.version), |tree| tree.store_blob(path, text.bytes()?).ok())
    }

    /// Whether git would store `text` as this blob.
    pub fn is_stored_as(&self, path: &RepoPath, text: &Text, version: Option<&FileVersion>) -> bool {
        text.version.as_deref() == version.map(|version| &*version.hash)
            || self
                .ask(("stored", path, &text.version, version), |tree| is_stored_as(tree, path, text, version))
    }

    /// The file that git would check out. It is opaque if it is large, or if git or a filter fails.
    pub fn checked_out(&self, path: &RepoPath, version: Option<&FileVersion>) -> Text {
        self.checked_out_as_in(None, path, version)
    }

    /// The same under the attributes of a commit.
    pub fn checked_out_as_in(
        &self,
        commit: Option<&CommitId>,
        path: &RepoPath,
        version: Option<&FileVersion>,
    ) -> Text {
        let Some(version) = version else { return Text::absent() };
        let (blob, is_link) = (&version.hash, version.mode == GIT_LINK);
        self.ask(("checked out", commit, path, version), |_| {
            match self.checkout.content(commit, path, blob, is_link, limits::KEPT_FILE_BYTES + 1) {
                Ok(Some(bytes)) if bytes.len() as u64 <= limits::KEPT_FILE_BYTES => Text::new(bytes),
                _ => left_in_git(version, commit),
            }
        })
    }

    /// The same. Most often the file has been on disk just as its blob is, and git is not asked.
    pub fn text_of(&self, path: &RepoPath, record: &FileRecord, version: Option<&FileVersion>) -> Text {
        let hash = version.map(|version| version.hash.to_string());
        let kept =
            [&record.base, &record.version].contains(&&hash).then(|| self.checkout.versions.load(&hash));
        kept.filter(|text| !text.is_opaque()).unwrap_or_else(|| self.checked_out(path, version))
    }

    /// A version from the store, or else from git. It is opaque if neither has it, or it is large.
    pub fn recover(&self, path: &RepoPath, version: &Version, mode: Mode) -> Text {
        let kept = self.checkout.versions.load(version);
        let Some(hash) = version.as_ref().filter(|_| kept.is_opaque()) else { return kept };
        if let Some((blob, commit)) = self.source_of(&kept) {
            let mode = if versions::is_link(mode) { GIT_LINK } else { "" };
            let version = FileVersion { mode: mode.into(), hash: blob };
            return self.checked_out_as_in(commit.as_ref(), path, Some(&version));
        }
        let is_it = |text: &Text| text.version == *version;
        let raw = self
            .ask(("blob", hash), |_| self.checkout.blob(hash, limits::KEPT_FILE_BYTES).ok()?.map(Text::new));
        let committed = || Some(self.checked_out(path, self.committed(path).as_ref()));
        raw.filter(is_it).or_else(|| committed().filter(is_it)).unwrap_or(kept)
    }

    /// All of an opaque text that git has, or that was copied before a call destroyed it.
    pub fn fetch(&self, path: &RepoPath, text: &Text) -> Result<Option<Vec<u8>>> {
        if let Some((blob, commit)) = self.source_of(text) {
            // It may be too large to hold for another try.
            self.lock.keep()?;
            let whole = |_: &WorkTree| self.checkout.content(commit.as_ref(), path, &blob, false, u64::MAX);
            return self.ask(("fetch", path, &text.version), whole);
        }
        let copy = text.is_opaque().then(|| self.checkout.versions.large(&text.version)).flatten();
        copy.map(|copy| std::fs::read(&copy).map_err(cannot("read", &copy))).transpose()
    }

    /// The blob behind a text that was left in git, and the commit of its attributes unless that was pruned.
    fn source_of(&self, text: &Text) -> Option<(BlobId, Option<CommitId>)> {
        let commit = text.version.as_deref()?.split_once('@').map(|(_, commit)| commit);
        Some((blob_behind(&text.version)?.into(), commit.and_then(|commit| self.commit_of(commit))))
    }
}

/// A filter may drop a part of a text, so only git can tell.
pub fn is_stored_as(tree: &WorkTree, path: &RepoPath, text: &Text, version: Option<&FileVersion>) -> bool {
    let hash = version.map(|version| &version.hash);
    let is_converted =
        |(bytes, hash): (&[u8], &BlobId)| tree.blob_of(path, bytes).is_ok_and(|it| it == *hash);
    text.version.as_deref() == hash.map(BlobId::as_str) || text.bytes().zip(hash).is_some_and(is_converted)
}
