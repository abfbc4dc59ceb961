//! Which build results may stay in a warm checkout. All else that a command left is removed, since a file built from
//! a source that is gone could make a broken tree pass.

use std::fs;
use std::path::{Path, PathBuf};

use sameworld_core::Result;
use sameworld_core::files::{folder_of, name_of};

use crate::listing::{BYTECODE, inside, remove};
use crate::manifests::is_manifest;

/// In the folder of a Cargo profile, these are found by hash. Cargo links the rest to them again at no cost.
const CARGO_KEEPS: [&str; 5] = [".fingerprint", "build", "deps", "incremental", ".cargo-lock"];
/// As in `target/llvm-cov-target/TRIPLE/debug`.
const PROFILE_DEPTH: usize = 3;

/// How a checkout is about to differ from what its last command had.
#[derive(Default)]
pub(crate) struct Changes {
    pub edited: Vec<String>,
    pub added: Vec<String>,
    pub deleted: Vec<String>,
    /// The tools, the variables or the dependencies have changed.
    pub is_new_environment: bool,
    pub was_cut_off: bool,
}

impl Changes {
    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.edited.iter().chain(&self.added).chain(&self.deleted).map(String::as_str)
    }

    /// Most tools notice an edit, and leave behind what they built from a deleted file.
    pub fn spare_a_named_cache(&self) -> bool {
        !self.is_new_environment
            && !self.was_cut_off
            && self.deleted.is_empty()
            && !self.paths().any(is_manifest)
    }

    /// Python compares a file's time in whole seconds, so it would miss a quick edit that keeps the length.
    pub fn expire_bytecode(&self, tree: &Path) -> Result<()> {
        for path in self.paths() {
            let Some(module) = name_of(path).strip_suffix("py").filter(|it| it.ends_with('.')) else {
                continue;
            };
            let is_compiled =
                |file: &PathBuf| file.file_name().is_some_and(|it| it.to_string_lossy().starts_with(module));
            inside(tree.join(folder_of(path)).join(BYTECODE))
                .filter(is_compiled)
                .try_for_each(|it| remove(&it))?;
        }
        Ok(())
    }

    /// Removes from Cargo's `target` what could outlive its source. Returns whether the project's own crates must be
    /// built again: Cargo follows edits to Rust files, but not all that a build script or a macro reads.
    pub fn expire_cargo(&self, target: &Path, tree: &Path) -> Result<bool> {
        let (profiles, leftovers) = cargo_parts(target);
        leftovers.iter().try_for_each(|path| remove(path))?;
        let builds = Vec::from_iter(profiles.iter().flat_map(|profile| inside(profile.join("build"))));
        let scripts =
            Vec::from_iter(builds.iter().filter_map(|it| Some((package_of(it), own_script(it, tree)?))));
        let is_followed = |path: &String| {
            path.ends_with(".rs") && !scripts.iter().any(|(_, sources)| sources.contains(name_of(path)))
        };
        let is_plain =
            self.added.is_empty() && self.deleted.is_empty() && self.edited.iter().all(is_followed);
        if is_plain && !self.is_new_environment {
            return Ok(false);
        }
        let is_own = |build: &&PathBuf| scripts.iter().any(|(package, _)| *package == package_of(build));
        builds
            .iter()
            .filter(is_own)
            .filter(|build| build.join("out").exists())
            .try_for_each(|it| remove(it))?;
        Ok(true)
    }
}

pub(crate) fn is_cargo_target(folder: &Path) -> bool {
    !folder.is_symlink() && folder.join(".rustc_info.json").is_file()
}

/// The folders of its profiles, and all in it that is no cache: programs under their plain names, reports, documents.
pub(crate) fn cargo_parts(target: &Path) -> (Vec<PathBuf>, Vec<PathBuf>) {
    let mut profiles = Vec::new();
    let mut level = vec![target.to_owned()];
    for _ in 0..PROFILE_DEPTH {
        let folders = level.iter().flat_map(inside).filter(|path| !path.is_symlink() && path.is_dir());
        let (found, others): (Vec<_>, Vec<_>) =
            folders.partition(|folder| folder.join(".fingerprint").is_dir());
        profiles.extend(found);
        level = others;
    }
    let (mut leftovers, mut pending) = (Vec::new(), Vec::from_iter(inside(target)));
    while let Some(path) = pending.pop() {
        let (name, parent) =
            (path.file_name().unwrap_or_default().to_string_lossy(), path.parent().unwrap_or(target));
        let is_in_profile = profiles.iter().any(|profile| profile == parent);
        let is_kept = [".rustc_info.json", "CACHEDIR.TAG"].contains(&&*name)
            || (is_in_profile && CARGO_KEEPS.contains(&&*name))
            || (parent.ends_with("examples") && has_hash(&name));
        if profiles.iter().any(|profile| profile.starts_with(&path)) || (is_in_profile && name == "examples")
        {
            pending.extend(inside(&path));
        } else if !is_kept {
            leftovers.push(path);
        }
    }
    (profiles, leftovers)
}

fn has_hash(name: &str) -> bool {
    let stem = name.split('.').next().unwrap_or_default();
    stem.rsplit_once('-')
        .is_some_and(|(_, hash)| hash.len() == 16 && hash.bytes().all(|it| it.is_ascii_hexdigit()))
}

/// A build script's folders are named `PACKAGE-HASH`.
fn package_of(build: &Path) -> String {
    let name = build.file_name().unwrap_or_default().to_string_lossy();
    name.rsplit_once('-').map_or(&*name, |(package, _)| package).to_owned()
}

/// The sources of the build script in `build`, if it is one of the tree's. rustc names those without a `/` in front.
fn own_script(build: &Path, tree: &Path) -> Option<String> {
    let rules =
        fs::read_to_string(inside(build).find(|file| file.extension().is_some_and(|it| it == "d"))?).ok()?;
    let (_, sources) = rules.lines().next()?.split_once(": ")?;
    (!sources.starts_with('/') || Path::new(sources).starts_with(tree)).then(|| sources.to_owned())
}
