//! The files that a command names are recorded before it runs. git's list would not bring back their exact
//! bytes and permissions, and leaves out ignored files and changes of permissions alone.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, SystemTime};

use sameworld_core::files::RepoPath;
use sameworld_core::time::Timestamp;
use sameworld_core::{Result, limits};
use sameworld_git::is_litter;
use sameworld_ownership::select::Selection;
use sameworld_ownership::uncommitted::{is_by_product, is_hand_kept};

use super::predictions::{Prediction, Reach, Removal};
use crate::files::Scan;
use crate::transaction::WorkspaceTxn;
use crate::versions;

/// How long a look at the permissions of all tracked files is trusted, where there are many.
const MODES_LAST: Duration = Duration::from_secs(60);
/// About 1,000 files.
const SMALL_INDEX_BYTES: u64 = 100 << 10;

impl WorkspaceTxn<'_, '_> {
    /// Returns those that the survey after the command must look at, even if git does not list them.
    pub(super) fn record_targets(
        &mut self,
        predictions: &[Prediction],
        scan: &Scan,
    ) -> Result<Vec<RepoPath>> {
        let mut named = BTreeSet::new();
        if predictions.iter().any(|prediction| matches!(prediction, Prediction::Anything)) {
            self.record_private_files(scan)?;
            named.extend(self.hand_kept_in(&"".into()));
        }
        if predictions.iter().any(|it| matches!(it, Prediction::Switch | Prediction::Integrate)) {
            named.extend(self.hand_kept_among(scan));
        }
        for prediction in predictions {
            match prediction {
                Prediction::Removal(Removal { files, stashes: false, .. }) => {
                    self.keep_large_files(files.roots(), scan)
                }
                Prediction::Rewrite(files) => self
                    .keep_large_files(scan.entries.keys().filter(|path| files.covers(path)).cloned(), scan),
                Prediction::Edit(path, _) => self.keep_large_files([path.clone()].into_iter(), scan),
                _ => {}
            }
            if let Prediction::Alter(files) | Prediction::Removal(Removal { files, reach: Reach::All, .. }) =
                prediction
            {
                let near = files.roots().flat_map(|root| self.hand_kept_in(&root));
                named.extend(near.filter(|path| files.covers(path)));
            }
            match prediction {
                Prediction::Edit(path, _) => drop(named.insert(path.clone())),
                Prediction::Removal(Removal { files, reach: Reach::All, stashes: false, .. }) => {
                    named.extend(files.roots().chain(self.unusual_files(files)));
                }
                Prediction::Alter(files)
                | Prediction::Removal(Removal { files, .. })
                | Prediction::CleanIgnored { take: Removal { files, .. }, .. } => {
                    named.extend(files.roots());
                }
                _ => {}
            }
        }
        // Each copy waits for the disk once, and again when a command is about to change its file.
        let is_named = |path: &RepoPath| predictions.iter().any(|prediction| prediction.names(path));
        let (mut unlisted, mut secrets, mut room) = (Vec::new(), Vec::new(), limits::SURVEYED_BYTES);
        for path in named {
            let size = self.checkout.size_of(&path);
            let is_worth_it = !scan.entries.contains_key(&path)
                && !is_by_product(&path)
                && !is_litter(&path)
                && versions::mode(&self.checkout.tree.path_of(&path)).is_some()
                && size <= room.min(limits::KEPT_FILE_BYTES);
            if is_hand_kept(&path) {
                let known = self.state().file(&self.checkout.id, &path)?.map(|record| record.version);
                let version = self.look(&path)?.text.version;
                if is_named(&path) || known.as_ref() != Some(&version) {
                    secrets.push(version);
                }
            } else if is_worth_it {
                room = room.saturating_sub(versions::cost(size));
                self.look(&path)?;
            } else {
                continue;
            }
            unlisted.push(path);
        }
        self.checkout.versions.sync(&secrets).map(|()| unlisted)
    }

    /// The `.env` files and their like that lie right in `folder`.
    pub(super) fn hand_kept_in(&self, folder: &RepoPath) -> Vec<RepoPath> {
        let tree = &self.checkout.tree;
        let entries = std::fs::read_dir(tree.path_of(folder)).into_iter().flatten().flatten();
        let paths = entries.filter_map(|entry| tree.name_of(&entry.path()));
        paths.filter(|path| is_hand_kept(path) && tree.path_of(path).is_file()).collect()
    }

    /// Those that lie outside ignored folders, if `scan` lists ignored files.
    pub(super) fn hand_kept_among(&self, scan: &Scan) -> Vec<RepoPath> {
        let is_kept = |path: &&RepoPath| is_hand_kept(path) && self.checkout.tree.path_of(path).is_file();
        scan.ignored.iter().filter(is_kept).cloned().collect()
    }

    /// A script may replace any tracked file, and git does not know which of them only some may read.
    fn record_private_files(&mut self, scan: &Scan) -> Result<()> {
        let (checkout, now) = (self.checkout, SystemTime::now());
        let is_large =
            checkout.tree.git_dir.join("index").metadata().is_ok_and(|it| it.len() > SMALL_INDEX_BYTES);
        // A person may have done anything before a prompt.
        let prompted = self.state().member(self.agent)?.unwrap_or_default().last_prompt;
        let is_recent = |seen: SystemTime| {
            is_large
                && prompted < Timestamp::from(seen)
                && now.duration_since(seen).is_ok_and(|age| age < MODES_LAST)
        };
        let Some(usual) = checkout.usual_mode().filter(|_| !checkout.modes_seen.get().is_some_and(is_recent))
        else {
            return Ok(());
        };
        let (mut room, mut unrecorded) = (limits::SURVEYED_BYTES, BTreeMap::new());
        let mut tracked = Vec::from_iter(self.lookups.tracked_in(&checkout.tree).iter().cloned());
        for (submodule, _) in &scan.submodules {
            tracked.extend(self.lookups.tracked_in(&submodule.tree).iter().map(|path| submodule.outer(path)));
        }
        for path in tracked {
            let file = checkout.tree.path_of(&path);
            let Some(mode) = versions::mode(&file).filter(|mode| usual & !mode & 0o044 != 0) else {
                continue;
            };
            if self.state().file(&checkout.id, &path)?.is_some_and(|record| record.mode == Some(mode)) {
                continue;
            }
            // Without a copy, its record would hide that git has it.
            let size = checkout.size_of(&path);
            if size > limits::KEPT_FILE_BYTES || versions::cost(size) > room {
                unrecorded.insert(path, mode);
                continue;
            }
            room -= versions::cost(size);
            self.look(&path)?;
        }
        checkout.private_modes.set(&unrecorded)?;
        checkout.modes_seen.set(self.lookups.lock, now);
        Ok(())
    }

    /// Copies the large uncommitted files that the command names and discards or rewrites, as far as there is room.
    fn keep_large_files(&self, files: impl Iterator<Item = RepoPath>, scan: &Scan) {
        let mut room = limits::KEPT_LARGE_FILE_BYTES;
        for path in files.filter(|path| scan.entries.contains_key(path)) {
            let size = self.checkout.size_of(&path);
            if (limits::KEPT_FILE_BYTES + 1..=room).contains(&size) {
                room -= size;
                self.checkout.versions.keep_large(&self.checkout.tree.path_of(&path));
            }
        }
    }

    /// The tracked files that a folder or a pattern stands for, and whose permissions git would not give back.
    fn unusual_files(&self, files: &Selection) -> Vec<RepoPath> {
        let tree = &self.checkout.tree;
        let is_folder = |root: &RepoPath| tree.path_of(root).symlink_metadata().is_ok_and(|it| it.is_dir());
        let folders: Vec<RepoPath> = files.roots().filter(is_folder).collect();
        if folders.is_empty() {
            return Vec::new();
        }
        let mut tracked =
            self.lookups.ask(("tracked", &folders), |tree| tree.tracked(&folders).unwrap_or_default());
        let usual = self.checkout.usual_mode().map(|mode| mode & !0o111);
        tracked.retain(|path| {
            let mode = versions::mode(&tree.path_of(path));
            files.covers(path) && !versions::is_link(mode) && mode.map(|mode| mode & !0o111) != usual
        });
        tracked
    }
}
