//! A workspace, and the texts of its files as the store and git have them.
//!
//! Every text is the file as it is on disk, never its blob.

use std::cell::{OnceCell, RefCell};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use sameworld_core::collections::Sort;
use sameworld_core::files::{FileVersion, RepoPath};
use sameworld_core::ids::{BlobId, CommitId};
use sameworld_core::names::AgentId;
use sameworld_core::policy::FILE_NAME;
use sameworld_core::state::State;
use sameworld_core::text::digest;
use sameworld_core::work::{FileRecord, Mode, Version};
use sameworld_core::{Result, limits};
use sameworld_git::{Blobs, WorkTree, real_path, require_trusted};
use sameworld_ownership::text::Text;

use super::modes::PrivateModes;
use super::moment::Moment;
use super::past::PastCommands;
use super::versions::{self, Versions};

/// With a blob's hash after it, the version of a file that git checks out from that blob, and that was not read.
/// `@` and a commit may follow, whose attributes apply.
const IN_GIT: &str = "git:";
pub const GIT_LINK: &str = "120000";
const GIT_PROGRAM: &str = "100755";

type FileReader = Box<dyn FnMut(&RepoPath, &BlobId, u64) -> Result<Vec<u8>>>;

pub struct LiveCheckout {
    pub tree: WorkTree,
    pub id: String,
    pub host_settings: &'static [&'static str],
    pub versions: Versions,
    blobs: RefCell<Option<Blobs>>,
    /// By the top of their checkout or submodule, and the commit whose attributes they apply.
    files: RefCell<BTreeMap<(PathBuf, Option<CommitId>), FileReader>>,
    pub surveyed: Moment,
    pub modes_seen: Moment,
    pub past: PastCommands,
    pub private_modes: PrivateModes,
    pub is_integrating: OnceCell<bool>,
}

impl LiveCheckout {
    pub fn new(tree: WorkTree, store: &Path, host_settings: &'static [&'static str]) -> Self {
        // A store that is named by hand may serve several repositories.
        let home = if tree.has_git() { &tree.common_dir } else { &tree.top };
        let id = match real_path(store).starts_with(home) {
            true => tree.name(),
            false => format!("{}-{:.8}", tree.name(), digest(&[&tree.common_dir.to_string_lossy()])),
        };
        let [surveyed, modes_seen] = ["surveyed", "modes"].map(|name| Moment::new(store, name, &id));
        let (blobs, files, is_integrating) = Default::default();
        Self {
            tree,
            past: PastCommands::new(store, &id),
            private_modes: PrivateModes::new(store, &id),
            id,
            host_settings,
            versions: Versions::new(store),
            blobs,
            files,
            surveyed,
            modes_seen,
            is_integrating,
        }
    }

    /// The files that `init` may leave uncommitted.
    pub fn setup_files(&self) -> impl Iterator<Item = RepoPath> {
        [FILE_NAME, ".gitignore"].into_iter().chain(self.host_settings.iter().copied()).map(RepoPath::from)
    }

    pub fn is_setup_file(&self, path: &RepoPath) -> bool {
        [FILE_NAME, ".gitignore"].iter().chain(self.host_settings).any(|file| *file == path.as_str())
    }

    pub fn has_stamp(&self, path: &RepoPath, stamp: &Option<String>) -> bool {
        stamp.is_some() && *stamp == versions::stamp(&self.tree.path_of(path))
    }

    pub fn size_of(&self, path: &RepoPath) -> u64 {
        self.tree.path_of(path).symlink_metadata().map_or(0, |file| file.len())
    }

    /// Those of the files that `agent` changed last which were touched since. So it soon hears if one is undone.
    pub fn disturbed(&self, state: &State, agent: &AgentId) -> Result<Vec<RepoPath>> {
        let mut touched = state.touched(agent, &self.id)?;
        touched.sort_on(|(_, seq)| std::cmp::Reverse(*seq));
        let mut disturbed = Vec::new();
        for (path, _) in touched.into_iter().take(limits::WATCHED_FILES) {
            let is_disturbed =
                state.file(&self.id, &path)?.is_some_and(|record| !self.has_stamp(&path, &record.stamp));
            disturbed.extend(is_disturbed.then_some(path));
        }
        Ok(disturbed)
    }

    /// The text that a record describes. If its copy has made room for others, the file itself may still be that.
    pub fn recorded_text(&self, path: &RepoPath, record: &FileRecord) -> Text {
        let kept = self.versions.load(&record.version);
        let on_disk = kept.is_opaque().then(|| versions::read(&self.tree.path_of(path)));
        on_disk.filter(|text| text.version == record.version).unwrap_or(kept)
    }

    /// Whether there is a way to all of a text's bytes.
    pub fn can_fetch(&self, text: &Text) -> bool {
        !text.is_opaque()
            || blob_behind(&text.version).is_some()
            || self.versions.large(&text.version).is_some()
    }

    /// The mode that a file had while it was `earlier`, although git keeps only a part of that. `now` is git's
    /// mode for what is on disk.
    pub fn mode_as_of(&self, path: &RepoPath, earlier: &FileVersion, now: Option<&String>) -> Mode {
        let on_disk = versions::mode(&self.tree.path_of(path));
        if let Some(mode) = self.private_modes.get(path).filter(|_| earlier.mode != GIT_LINK) {
            return Some(mode);
        } else if on_disk.is_some() && now == Some(&earlier.mode) {
            return on_disk;
        } else if earlier.mode == GIT_LINK {
            return Some(versions::LINK);
        }
        let plain = on_disk.filter(|_| !versions::is_link(on_disk)).or_else(|| self.usual_mode())? & !0o111;
        Some(if earlier.mode == GIT_PROGRAM { plain | ((plain & 0o444) >> 2) } else { plain })
    }

    /// What git gives a file here that is no program, by the user's umask.
    pub fn usual_mode(&self) -> Mode {
        versions::mode(&self.tree.common_dir.join("HEAD")).filter(|mode| !versions::is_link(Some(*mode)))
    }

    /// The start of the file that git would check out from a blob, under the attributes of `commit`.
    pub fn content(
        &self,
        commit: Option<&CommitId>,
        path: &RepoPath,
        blob: &BlobId,
        is_link: bool,
        most_bytes: u64,
    ) -> Result<Option<Vec<u8>>> {
        let (tree, path) = self.tree.holder(path);
        let is_own = tree == self.tree;
        if is_link && is_own {
            return self.blob(blob, most_bytes);
        } else if is_link {
            require_trusted(&tree.top)?;
            return tree.repository().blobs()?.find(blob, most_bytes);
        }
        let (mut readers, commit) = (self.files.borrow_mut(), commit.filter(|_| is_own).cloned());
        let reader = readers.entry((tree.top.clone(), commit.clone()));
        let read = reader.or_insert_with(|| Box::new(tree.file_reader(commit)));
        read(&path, blob, most_bytes).map(Some)
    }

    pub fn blob(&self, hash: &str, most_bytes: u64) -> Result<Option<Vec<u8>>> {
        let mut blobs = self.blobs.borrow_mut();
        let blobs = match &mut *blobs {
            Some(blobs) => blobs,
            none => {
                none.insert(require_trusted(&self.tree.top).and_then(|()| self.tree.repository().blobs())?)
            }
        };
        blobs.find(hash, most_bytes)
    }
}

/// A file that is known only by its blob.
pub fn left_in_git(version: &FileVersion, commit: Option<&CommitId>) -> Text {
    let attributes = commit.map(|commit| format!("@{commit}")).unwrap_or_default();
    Text::opaque(format!("{IN_GIT}{}{attributes}", version.hash))
}

pub fn blob_behind(version: &Version) -> Option<&str> {
    version.as_deref()?.strip_prefix(IN_GIT)?.split('@').next()
}
