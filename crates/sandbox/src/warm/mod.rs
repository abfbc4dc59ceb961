//! A checkout that outlives its command, with its dependencies and the build results that are safe to keep.

mod setup;

use std::collections::HashSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use sameworld_core::Result;
use sameworld_core::files::RepoPath;
use sameworld_core::ids::TreeId;
use sameworld_git::{Git, entries};
use serde::{Deserialize, Serialize};

use crate::caches::{Changes, is_cargo_target};
use crate::command_runner::{CommandRunner, Job};
use crate::copy::Copier;
use crate::listing::{BYTECODE, hash, inside, remove};
use crate::manifests::is_manifest;
use crate::mounts::{Mount, is_too_large_to_copy, link_to};
use crate::needs::{Link, Needs};
use crate::outer_links::{OuterLinks, folder_beside};
use crate::pool::Slot;
use setup::Installed;

pub(crate) struct Warm<'a> {
    runner: &'a CommandRunner,
    slot: Slot,
    state: State,
    /// Those that the job names, or `None` if it keeps no build results.
    caches: Option<Vec<String>>,
    /// The links that are copied, and those that are not.
    copied: Vec<String>,
    large: Vec<String>,
    pub mounts: Vec<Mount>,
    /// False while the files and the state may disagree.
    is_sound: bool,
}

/// What the last command left.
#[derive(Default, Serialize, Deserialize)]
struct State {
    environment: String,
    linked: String,
    has_ended: bool,
    installed: Option<Installed>,
    /// One for each file of the dependencies, as it was before any command ran.
    marks: Vec<u64>,
    /// The same for the outer links, and the hash of which those are.
    outer_marks: Vec<u64>,
    outer_sources: u64,
}

impl<'a> Warm<'a> {
    pub fn take(runner: &'a CommandRunner, needs: &Needs, job: &Job) -> Result<Self> {
        let links = Vec::from_iter(needs.links.iter().map(|link| &link.path));
        let variables = Vec::from_iter(job.overrides.iter().filter(|(_, value)| value.is_some()));
        let (mut slot, state) =
            runner.take_slot(&format!("{links:?} {variables:?} {:?} {}", job.caches, needs.setup_key))?;
        if job.caches.is_none() {
            slot.show_in(&runner.temporary)?;
        }
        Ok(Self {
            runner,
            slot,
            state: serde_json::from_slice(&state).unwrap_or_default(),
            caches: job.caches.clone(),
            copied: Vec::new(),
            large: Vec::new(),
            mounts: Vec::new(),
            is_sound: false,
        })
    }

    pub fn folder(&self) -> &Path {
        &self.slot.folder
    }

    fn tree(&self) -> PathBuf {
        self.folder().join("tree")
    }

    fn index(&self) -> PathBuf {
        self.folder().join("index")
    }

    fn layers(&self) -> PathBuf {
        self.folder().join("layers")
    }

    fn git(&self) -> Git {
        self.runner.repository.git().work_tree(&self.tree()).index(&self.index())
    }

    pub fn is_installed(&self) -> bool {
        self.state.installed.is_some()
    }

    /// The links, and what the setup made.
    pub fn dependencies(&self) -> Vec<String> {
        let installed = self.state.installed.iter().flat_map(|it| &it.paths).map(RepoPath::to_string);
        installed.chain(self.copied.iter().chain(&self.large).cloned()).collect()
    }

    pub fn note_ending(&mut self, has_ended: bool) {
        self.state.has_ended = has_ended;
    }

    /// Leaves the files of `tree`, the links, and what still holds of the last setup and the last build.
    /// A command that `can_write` outside its checkout gets no symbolic link to the user's files.
    pub fn renew(&mut self, tree: &TreeId, needs: &Needs, can_write: bool) -> Result<()> {
        let is_same = self.state.environment == needs.environment && self.state.linked == needs.linked;
        let has_setup = !needs.setup.is_empty();
        if has_setup && !(is_same && self.restore_installed(tree, needs)?) {
            (self.state.installed, self.state.marks) = (None, Vec::new());
        }
        self.copied = needs.links.iter().map(|link| link.path.clone()).collect();
        let is_new_environment = !is_same || (has_setup && !self.is_installed());
        // A linked build folder may be newer than sources that it was not built from.
        self.update_files(tree, is_new_environment, self.state.linked != needs.linked)?;

        let checkout = self.tree();
        remove(&self.layers())?;
        let (mut own_packages, mut marks) = (Vec::new(), Vec::new());
        let old = HashSet::from_iter(self.state.marks.iter().copied());
        for link in &needs.links {
            let copier = Copier::new(link, &needs.outer, self.runner.homes(), &checkout);
            let own = self.runner.own_packages(link, needs, &checkout);
            // After a setup, the marks of its result stand for the copies too.
            let is_copied =
                self.state.installed.iter().flat_map(|it| &it.paths).any(|it| it.as_str() == link.path);
            if own.is_empty()
                && is_too_large_to_copy(link, has_setup)
                && self.mount(link, &copier, can_write)?
            {
                self.copied.retain(|path| *path != link.path);
                self.large.push(link.path.clone());
            } else if !is_copied {
                marks.extend(copier.update(&old)?);
            }
            own_packages.extend(own);
        }
        if !self.is_installed() {
            self.state.marks = marks;
        }
        self.renew_outer_links(&needs.outer, can_write)?;
        own_packages.iter().try_for_each(|package| package.renew(needs, &checkout, || self.git()))?;
        if has_setup && !self.is_installed() {
            // uv reuses what it has built at this path while the manifests' times are the same.
            let manifests =
                needs.files.iter().map(|(path, _)| path.as_str()).filter(|path| is_manifest(path));
            manifests.map(|path| checkout.join(path)).try_for_each(|path| remove(&path))?;
            self.runner.repository.check_out(tree, &checkout, &self.index())?;
        }
        (self.state.environment, self.state.linked) = (needs.environment.clone(), needs.linked.clone());
        self.is_sound = true;
        Ok(())
    }

    fn renew_outer_links(&mut self, outer: &OuterLinks, can_write: bool) -> Result<()> {
        let (checkout, sources) = (self.tree(), hash(&Vec::from_iter(outer.links.keys())));
        if std::mem::replace(&mut self.state.outer_sources, sources) != sources {
            remove(&folder_beside(&checkout))?;
        }
        let old = HashSet::from_iter(std::mem::take(&mut self.state.outer_marks));
        for link in outer.links.values() {
            let copier = Copier::new(link, outer, self.runner.homes(), &checkout);
            if !(is_too_large_to_copy(link, false) && self.mount(link, &copier, can_write)?) {
                self.state.outer_marks.extend(copier.update(&old)?);
            }
        }
        Ok(())
    }

    /// Provides a link without a copy. False if this system cannot.
    fn mount(&mut self, link: &Link, copier: &Copier, can_write: bool) -> Result<bool> {
        if !can_write {
            return link_to(&link.source, &copier.place).map(|()| true);
        }
        let mount = Mount::new(link, copier, self.layers().join(hash(&link.path).to_string()))?;
        Ok(mount.map(|mount| self.mounts.push(mount)).is_some())
    }

    fn update_files(&self, tree: &TreeId, is_new_environment: bool, mut rewrites_all: bool) -> Result<()> {
        let (checkout, repository) = (self.tree(), &self.runner.repository);
        remove(&checkout.join(".git"))?;
        if !checkout.exists() {
            return repository.check_out(tree, &checkout, &self.index());
        }
        let changes =
            Changes { is_new_environment, was_cut_off: !self.state.has_ended, ..self.changes(tree)? };
        rewrites_all |= changes.paths().any(|path| path.ends_with(".gitattributes"));
        if rewrites_all {
            remove(&self.index())?;
        }
        repository.check_out(tree, &checkout, &self.index())?;

        let named = self.caches.iter().flatten().filter(|_| changes.spare_a_named_cache()).cloned();
        let kept = Vec::from_iter(named.chain(self.dependencies()).map(|path| checkout.join(path)));
        let mut rebuilds_crates = false;
        for path in self.untracked(&kept)?.into_iter().filter(|path| !kept.contains(path)) {
            if self.caches.is_some() && is_cargo_target(&path) {
                rebuilds_crates |= changes.expire_cargo(&path, &checkout)?;
            } else if self.caches.is_none() || rewrites_all || !path.ends_with(BYTECODE) {
                remove(&path)?;
            }
        }
        changes.expire_bytecode(&checkout)?;
        if rebuilds_crates && !rewrites_all {
            let tracked = self.git().args(["ls-files", "-z"]).bytes()?;
            let sources = entries(&tracked).filter(|path| path.ends_with(b".rs"));
            sources.map(OsStr::from_bytes).try_for_each(|path| remove(&checkout.join(path)))?;
            repository.check_out(tree, &checkout, &self.index())?;
        }
        Ok(())
    }

    /// How `tree` differs from the files. It needs no object of the last tree, which may be gone.
    fn changes(&self, tree: &TreeId) -> Result<Changes> {
        let options = ["diff-index", "-z", "--name-status", "--no-renames", "--ignore-submodules=none", tree];
        let (listing, mut changes) = (self.git().args(options).bytes()?, Changes::default());
        for [status, path] in Vec::from_iter(entries(&listing)).as_chunks().0 {
            // git says how the files differ from the tree.
            let kind = match *status {
                b"A" => &mut changes.deleted,
                b"D" => &mut changes.added,
                _ => &mut changes.edited,
            };
            kind.push(RepoPath::from_bytes(path).to_string());
        }
        Ok(changes)
    }

    /// The outermost untracked files and folders, but for folders that hold one of `apart`: those are looked into.
    fn untracked(&self, apart: &[PathBuf]) -> Result<Vec<PathBuf>> {
        let listing = self.git().args(["ls-files", "-z", "--others", "--directory"]).bytes()?;
        let named = entries(&listing).map(|path| OsStr::from_bytes(path.strip_suffix(b"/").unwrap_or(path)));
        let (mut found, mut pending) = (Vec::new(), Vec::from_iter(named.map(|path| self.tree().join(path))));
        while let Some(path) = pending.pop() {
            let holds_one = !apart.contains(&path) && apart.iter().any(|it| it.starts_with(&path));
            if holds_one && !path.is_symlink() && path.is_dir() {
                pending.extend(inside(&path));
            } else {
                found.push(path);
            }
        }
        Ok(found)
    }
}

impl Drop for Warm<'_> {
    fn drop(&mut self) {
        if self.is_sound
            && let Ok(state) = serde_json::to_vec(&self.state)
        {
            self.slot.release(&state);
        }
    }
}
