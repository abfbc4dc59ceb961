//! A private checkout of one snapshot.
//!
//! It lies outside the user's folders, so that no tool finds their files by looking upwards. It has
//! a `.git` of its own that only borrows objects, so an agent may commit, stash or reset in it freely.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use sameworld_core::files::{FileChange, Opened, RepoPath};
use sameworld_core::ids::TreeId;
use sameworld_core::names::AgentId;
use sameworld_core::pattern::Scope;
use sameworld_core::{Error, Result};
use sameworld_git::{Git, Snapshot, cannot, entries, ignore_patterns, stage_everything, stage_files};

use crate::command_runner::{CommandRunner, Job};
use crate::mounts::{Mount, link_to};
use crate::needs::Needs;
use crate::spares::Spare;
use crate::warm::Warm;

/// What a command left in its checkout.
#[derive(Clone, Debug, Default)]
pub struct Taken {
    pub tree: TreeId,
    pub changes: Vec<FileChange>,
    /// Files among its outputs that do not count, because git ignores them.
    pub ignored: Vec<RepoPath>,
}

/// A private checkout of one snapshot. When dropped, its folder is kept for another command.
pub struct Checkout<'a> {
    pub(crate) runner: &'a CommandRunner,
    pub(crate) snapshot: Snapshot,
    folder: Folder<'a>,
    /// Paths that are no part of the tree.
    pub(crate) left_out: Vec<String>,
    /// What its command read, or why that is not known, if that was observed.
    pub opened: Option<std::result::Result<Opened, String>>,
}

/// Holds a tree and its index.
enum Folder<'a> {
    Spare(Arc<Spare>),
    Warm(Box<Warm<'a>>),
}

impl<'a> Checkout<'a> {
    /// With `needs` it is a warm one. `can_write` is about its command, and the folders outside it.
    pub(crate) fn new(
        runner: &'a CommandRunner,
        snapshot: &Snapshot,
        job: &Job,
        needs: Option<&Needs>,
        can_write: bool,
    ) -> Result<Self> {
        let (folder, was_used) = match needs {
            Some(needs) => {
                let renewed = || -> Result<_> {
                    let mut warm = Box::new(Warm::take(runner, needs, job)?);
                    warm.renew(&snapshot.tree, needs, can_write).map(|()| warm)
                };
                // Whatever an earlier command has spoilt, that checkout is given up.
                (Folder::Warm(renewed().or_else(|_| renewed())?), true)
            }
            None => {
                runner.take_spare(&snapshot.tree).map(|(spare, was_used)| (Folder::Spare(spare), was_used))?
            }
        };
        let mut checkout =
            Self { runner, snapshot: snapshot.clone(), folder, left_out: Vec::new(), opened: None };
        checkout.renew_git(job)?;
        checkout.renew_inner_repositories(was_used)?;
        Ok(checkout)
    }

    pub(crate) fn renew_git(&mut self, job: &Job) -> Result<()> {
        self.left_out = self.warm().map(|warm| warm.dependencies()).unwrap_or_default();
        self.left_out.extend(job.placed.iter().map(|(path, _)| path).chain(&job.untracked).cloned());
        self.give_own_git()
    }

    /// Makes way for the outputs of `job`, and gives it its placed files.
    pub(crate) fn place_files(&self, job: &Job) -> Result<()> {
        let folder = self.path();
        job.outputs.iter().try_for_each(|path| make_way(&folder, path))?;
        for (path, target) in job.placed.iter().filter(|(path, _)| !folder.join(path).exists()) {
            make_way(&folder, path)?;
            link_to(target, &folder.join(path))?;
        }
        Ok(())
    }

    pub(crate) fn warm(&mut self) -> Option<&mut Warm<'a>> {
        match &mut self.folder {
            Folder::Spare(_) => None,
            Folder::Warm(warm) => Some(warm),
        }
    }

    pub(crate) fn mounts(&self) -> &[Mount] {
        match &self.folder {
            Folder::Spare(_) => &[],
            Folder::Warm(warm) => &warm.mounts,
        }
    }

    pub(crate) fn folder(&self) -> &Path {
        match &self.folder {
            Folder::Spare(spare) => spare.folder(),
            Folder::Warm(warm) => warm.folder(),
        }
    }

    pub fn path(&self) -> PathBuf {
        self.folder().join("tree")
    }

    /// Kept outside the tree, so that nothing an agent does with git can hide a change.
    pub(crate) fn index(&self) -> PathBuf {
        self.folder().join("index")
    }

    /// The files of the snapshot that its command has changed or deleted.
    pub fn edited(&self) -> Result<Vec<RepoPath>> {
        Ok(entries(&self.git().args(["ls-files", "-z", "--modified"]).bytes()?)
            .map(RepoPath::from_bytes)
            .collect())
    }

    /// What differs from the snapshot now. Ignored files do not count, unless `outputs` names a place
    /// that is itself ignored: that output is wanted, where a `.so` under `src/**` is not.
    pub fn changes(&self, by: &AgentId, outputs: Option<&Scope>) -> Result<Taken> {
        stage_everything(|| self.git(), &self.left_out)?;
        let ignored = outputs.map(|outputs| self.stage_ignored(outputs)).transpose()?.unwrap_or_default();
        let tree: TreeId = self.git().args(["write-tree"]).id()?;
        if let Folder::Spare(spare) = &self.folder {
            *spare.holds() = Some(tree.clone());
        }
        Ok(Taken { changes: self.runner.repository.changes(&self.snapshot.tree, &tree, by)?, tree, ignored })
    }

    /// Returns the ignored files that it left out although `outputs` covers them.
    fn stage_ignored(&self, outputs: &Scope) -> Result<Vec<RepoPath>> {
        let others = || self.git().args(["ls-files", "-z", "--others"]);
        let ignored = others().args(["--ignored", "--exclude-standard"]).args(["--directory"]).bytes()?;
        let is_named = |entry: &&[u8]| {
            let entry = RepoPath::from_bytes(entry);
            let place = entry.as_str().trim_end_matches('/');
            outputs.files().any(|pattern| {
                let is_file_match =
                    place == entry.as_str() && !pattern.as_str().ends_with('*') && pattern.matches(place);
                is_file_match || pattern.as_str() == place || RepoPath::from(pattern.prefix()).is_under(place)
            })
        };
        let places: Vec<&OsStr> = entries(&ignored).filter(is_named).map(OsStr::from_bytes).collect();
        let unnamed = entries(&ignored).filter(|entry| !is_named(entry) && !entry.ends_with(b"/"));
        let is_lost = |file: &RepoPath| {
            outputs.covers_file(file) && !self.left_out.iter().any(|it| it == file.as_str())
        };
        let left_out = unnamed.map(RepoPath::from_bytes).filter(is_lost).collect();
        if places.is_empty() {
            return Ok(left_out);
        }
        let excludes =
            ignore_patterns(&self.left_out).into_iter().map(|pattern| format!("--exclude={pattern}"));
        let inside = others().args(excludes).args(["--"]).args(places).bytes()?;
        let wanted = entries(&inside).filter(|file| outputs.covers_file(&RepoPath::from_bytes(file)));
        stage_files(self.git(), &wanted.collect::<Vec<_>>()).map(|()| left_out)
    }

    fn git(&self) -> Git {
        self.runner.repository.git().work_tree(&self.path()).index(&self.index())
    }
}

impl Drop for Checkout<'_> {
    fn drop(&mut self) {
        if let Folder::Spare(spare) = &self.folder {
            self.runner.spares.all().push(Arc::clone(spare));
        }
    }
}

fn make_way(folder: &Path, path: &str) -> Result<()> {
    let file = folder.join(path);
    // Through a link, the removal would reach the user's own files.
    if file.ancestors().skip(1).take_while(|above| *above != folder).any(Path::is_symlink) {
        return Err(Error::input(format!("{path} lies behind a symbolic link"))
            .hint("have it written to a folder that is not linked"));
    }
    if file.is_symlink() || file.is_file() {
        fs::remove_file(&file).map_err(cannot("remove", &file))?;
    }
    // If a file is in the way, the command fails and says so.
    let _ = file.parent().map(fs::create_dir_all);
    Ok(())
}
