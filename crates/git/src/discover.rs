//! Finds git's folder without starting git, which would cost more than a whole decision.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use sameworld_core::Result;

use crate::Git;

pub fn is_of_this_user(file: &fs::Metadata) -> bool {
    file.uid() == rustix::process::geteuid().as_raw()
}

/// Fails if git refuses the repository around `folder`. Its settings can run programs, so git takes that of
/// another user only if `safe.directory` names it. git is asked only where it may refuse.
pub fn require_trusted(folder: &Path) -> Result<()> {
    let is_own = |path: &Path| fs::symlink_metadata(path).is_ok_and(|found| is_of_this_user(&found));
    for top in folder.ancestors() {
        let dot_git = top.join(".git");
        match git_dir_of(top) {
            Some(git_dir) if [top, &dot_git, &git_dir].into_iter().all(is_own) => return Ok(()),
            // Such a link leads nowhere once the repository has been moved. That is no plain folder.
            None if !dot_git.is_file() => continue,
            _ => {}
        }
        return Git::in_folder(top).args(["rev-parse", "--git-dir"]).run().map_err(|error| {
            let error = error.about(format!("git refuses the repository at {}", top.display()));
            match git_dir_of(top) {
                Some(_) => error,
                None => error
                    .hint("if it was moved, run `git worktree repair` with this folder in the main checkout"),
            }
        });
    }
    Ok(())
}

/// The git folder that all worktrees of the repository around `folder` share.
pub fn common_dir(folder: &Path) -> Option<PathBuf> {
    folder.ancestors().find_map(git_dir_of).map(|git_dir| shared_part(&git_dir))
}

/// The git folder of `folder` itself, as the top of a working tree or as a bare repository.
pub(crate) fn git_dir_of(folder: &Path) -> Option<PathBuf> {
    let dot_git = folder.join(".git");
    if dot_git.is_file() {
        return path_in(&dot_git, b"gitdir: ").map(|path| folder.join(path)).filter(|path| path.is_dir());
    }
    if dot_git.join("HEAD").is_file() {
        return Some(dot_git);
    }
    let is_bare =
        folder.join("HEAD").is_file() && folder.join("objects").is_dir() && folder.join("refs").is_dir();
    is_bare.then(|| folder.to_owned())
}

pub(crate) fn shared_part(git_dir: &Path) -> PathBuf {
    match path_in(&git_dir.join("commondir"), b"").map(|path| git_dir.join(path)) {
        Some(common) => fs::canonicalize(&common).unwrap_or(common),
        None => git_dir.to_owned(),
    }
}

fn path_in(file: &Path, prefix: &[u8]) -> Option<PathBuf> {
    Some(OsStr::from_bytes(fs::read(file).ok()?.strip_prefix(prefix)?.trim_ascii_end()).into())
}
