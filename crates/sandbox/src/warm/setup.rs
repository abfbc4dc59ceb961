//! What a setup has left in a warm checkout, and for how long that holds.

use std::collections::{BTreeSet, HashSet};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use sameworld_core::Result;
use sameworld_core::collections::Gather;
use sameworld_core::files::{Opened, RepoPath, folder_of};
use sameworld_core::ids::TreeId;
use sameworld_core::text::digest;
use serde::{Deserialize, Serialize};

use super::Warm;
use crate::caches::{cargo_parts, is_cargo_target};
use crate::listing::{BYTECODE, Entry, hash, list, remove};
use crate::manifests::is_manifest;
use crate::needs::Needs;

/// The result of a setup.
#[derive(Serialize, Deserialize)]
pub(super) struct Installed {
    /// The untracked files and folders that it left.
    pub paths: Vec<RepoPath>,
    /// `None` is the whole tree.
    reads: Option<Reads>,
    /// The digest of what it read.
    version: String,
}

#[derive(Serialize, Deserialize)]
struct Reads {
    files: BTreeSet<String>,
    /// The folders in which a new file could matter.
    listed: BTreeSet<String>,
}

impl Warm<'_> {
    /// Keeps what a setup that `opened` these files has left, and takes back its changes to the tree.
    pub fn keep_installed(&mut self, tree: &TreeId, needs: &Needs, opened: Option<Opened>) -> Result<()> {
        self.is_sound = false;
        // pnpm takes the files of a local package as hard links, without opening them.
        let is_linked = |path: &&str| {
            self.tree().join(path).symlink_metadata().is_ok_and(|it| it.is_file() && it.nlink() > 1)
        };
        let linked = Vec::from_iter(needs.files.iter().map(|(path, _)| path.as_str()).filter(is_linked));
        linked.iter().try_for_each(|path| remove(&self.tree().join(path)))?;
        self.runner.repository.check_out(tree, &self.tree(), &self.index())?;
        let named = self.caches.iter().flatten().chain(&self.large);
        let apart = Vec::from_iter(named.map(|path| self.tree().join(path)));
        let mut paths = self.untracked(&apart)?;
        paths.retain(|path| {
            let is_only_cache =
                path.ends_with(BYTECODE) || (is_cargo_target(path) && cargo_parts(path).1.is_empty());
            !is_only_cache && !apart.contains(path)
        });
        let tree_folder = self.tree();
        let named = paths.iter().filter_map(|path| path.strip_prefix(&tree_folder).ok());
        let mut paths = Vec::from_iter(named.map(|path| RepoPath::from_bytes(path.as_os_str().as_bytes())));
        paths.retain(|path| !self.copied.iter().any(|link| link == path.as_str()));
        paths.extend(self.copied.iter().map(|link| RepoPath::from(link.as_str())));

        let reads = opened.map(|opened| {
            let tracked = needs.files.iter().map(|(path, _)| path).filter(|path| opened.files.contains(path));
            let files = tracked
                .map(RepoPath::as_str)
                .chain(linked.clone())
                .map(str::to_owned)
                .gather::<BTreeSet<_>>();
            // Installers list every folder in search of manifests.
            let sources = files.iter().map(String::as_str).filter(|path| !is_manifest(path)).chain(linked);
            let folders = |path: &'_ str| {
                let outer = path.match_indices('/').map(|(end, _)| &path[..end]);
                Vec::from_iter(outer.chain([folder_of(path)]).map(str::to_owned))
            };
            let used = sources.flat_map(folders).gather::<BTreeSet<_>>();
            let listed = opened.folders.keys().filter(|folder| used.contains(folder.as_str()));
            Reads { listed: listed.map(RepoPath::to_string).collect(), files }
        });
        let mut installed = Installed { paths, reads, version: String::new() };
        installed.version = self.version_of(&installed, tree, needs)?;
        self.state.marks = self.files_of(&installed)?.iter().map(|(mark, _)| *mark).collect();
        (self.state.installed, self.is_sound) = (Some(installed), true);
        Ok(())
    }

    /// Whether the last setup holds for `tree` and its files are untouched. What was added to them is removed.
    pub(super) fn restore_installed(&self, tree: &TreeId, needs: &Needs) -> Result<bool> {
        let Some(installed) = &self.state.installed else { return Ok(false) };
        if installed.version != self.version_of(installed, tree, needs)? {
            return Ok(false);
        }
        let marks = HashSet::<_>::from_iter(&self.state.marks);
        // A command may have left a folder that cannot be read.
        let Ok(files) = self.files_of(installed) else { return Ok(false) };
        let (same, added): (Vec<_>, Vec<_>) = files.into_iter().partition(|(mark, _)| marks.contains(mark));
        let is_whole = same.len() == self.state.marks.len();
        added.iter().filter(|_| is_whole).try_for_each(|(_, path)| remove(path))?;
        Ok(is_whole)
    }

    fn files_of(&self, installed: &Installed) -> Result<Vec<(u64, PathBuf)>> {
        let mut files = Vec::new();
        for root in installed.paths.iter().map(|path| self.tree().join(OsStr::from_bytes(&path.to_bytes()))) {
            let marked = |entry: Entry| {
                let path = entry.under(&root);
                (hash(&(path.as_os_str(), entry.stamp())), path)
            };
            files.extend(list(&root)?.into_iter().filter(|entry| !entry.is_bytecode).map(marked));
        }
        Ok(files)
    }

    fn version_of(&self, installed: &Installed, tree: &TreeId, needs: &Needs) -> Result<String> {
        let Some(Reads { files, listed }) = &installed.reads else { return Ok(tree.to_string()) };
        let parents = installed.paths.iter().map(|path| folder_of(path.as_str())).gather::<BTreeSet<_>>();
        let mut seen = BTreeSet::new();
        for (path, at) in &needs.files {
            let path = path.as_str();
            // A symbolic link or a submodule is followed without being opened.
            if files.contains(path) || !at.mode.starts_with("100") {
                seen.insert(format!("{} {} {path}\0", at.mode, at.hash));
            }
            let ends = path.match_indices('/').map(|(end, _)| end).chain([path.len()]);
            let names = ends
                .map(|end| &path[..end])
                .filter(|it| listed.contains(folder_of(it)) || parents.contains(it));
            seen.extend(names.map(|name| format!("{name}\0")));
        }
        let tags = if needs.is_python() { self.runner.tags()? } else { String::new() };
        Ok(digest(&[&String::from_iter(seen), &tags]))
    }
}
