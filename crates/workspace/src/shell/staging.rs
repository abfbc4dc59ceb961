//! git's index as a shell line would leave it, step by step.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use sameworld_core::Result;
use sameworld_core::collections::Gather;
use sameworld_core::files::RepoPath;
use sameworld_core::ids::CommitId;
use sameworld_core::names::AgentId;
use sameworld_git::{Entry, WorkTree};
use sameworld_ownership::select::Selection;

use super::predictions::{Commit, Prediction, Reach, Removal};
use crate::files::Scan;
use crate::lookups::Lookups;
use crate::submodule::Submodule;

#[derive(Default)]
pub struct Staging {
    pub parent: Option<CommitId>,
    pub files: BTreeMap<RepoPath, Staged>,
    index: Option<PathBuf>,
    submodule: Option<Submodule>,
    /// A step could not be followed, so only git's hook can judge a commit.
    pub is_index_unknown: bool,
    /// A step may have begun a merge, in which git's hook judges no commit.
    pub has_integrated: bool,
}

#[derive(Clone, Debug)]
pub struct Staged {
    pub entry: Entry,
    /// Set once the line stages the file as it is on disk: whether it spelled out its name.
    pub is_named: Option<bool>,
}

impl Staging {
    /// That of a submodule, or else of the workspace's own repository.
    pub fn new(scan: &Scan, submodule: Option<&Submodule>) -> Self {
        let inner = scan.submodules.iter().find(|(it, _)| Some(it) == submodule);
        let parent = inner.map_or(&scan.commit, |(_, commit)| commit).clone();
        let files = scan
            .entries
            .iter()
            .filter(|(path, _)| scan.submodule_of(path) == submodule)
            .map(|(path, entry)| (path.clone(), Staged { entry: entry.clone(), is_named: None }));
        Self { parent, files: files.gather(), submodule: submodule.cloned(), ..Self::default() }
    }

    pub fn of_untracked(paths: BTreeSet<RepoPath>) -> Self {
        let untracked = |path: RepoPath| {
            let entry = Entry { is_untracked: true, ..Entry::at(&path.to_bytes()) };
            (path, Staged { entry, is_named: None })
        };
        Self { files: paths.into_iter().map(untracked).gather(), ..Self::default() }
    }

    pub fn follow(&mut self, prediction: &Prediction, lookups: Lookups) -> Result<()> {
        match prediction {
            Prediction::Stage { files, takes_untracked, index } => {
                self.use_index(index, lookups)?;
                for (path, file) in
                    self.files.iter_mut().filter(|(path, file)| files.covers(path) && !file.entry.is_hidden)
                {
                    let is_new = file.entry.is_modified && (*takes_untracked || !file.entry.is_untracked);
                    if is_new || files.names(path) {
                        file.is_named = Some(files.names(path) || file.is_named == Some(true));
                    }
                }
            }
            Prediction::Unstage(files) => {
                for (_, file) in self.files.iter_mut().filter(|(path, _)| files.covers(path)) {
                    let committed = file.entry.committed.clone();
                    let entry = Entry {
                        is_untracked: committed.is_none(),
                        is_modified: true,
                        staged: committed,
                        ..file.entry.clone()
                    };
                    *file = Staged { entry, is_named: None };
                }
            }
            Prediction::Reparent(revision) => self.reparent(revision, lookups)?,
            Prediction::UnknownIndexChange => self.is_index_unknown = true,
            _ => {}
        }
        Ok(())
    }

    fn reparent(&mut self, revision: &str, lookups: Lookups) -> Result<()> {
        let tree = self.submodule.as_ref().map_or(&lookups.checkout.tree, |it| &it.tree);
        let new = lookups.ask(("parent", &tree.top, revision), |_| tree.commit_of(revision));
        let Some((old, new)) = self.parent.clone().zip(new) else {
            self.is_index_unknown = true;
            return Ok(());
        };
        let changes = |_: &_| tree.repository().changes(&new, &old, &AgentId::person());
        for mut change in lookups.ask(("changes", &new, &old), changes)? {
            change.path = self.submodule.as_ref().map(|it| it.outer(&change.path)).unwrap_or(change.path);
            let clean = || Staged {
                entry: Entry { staged: change.after.clone(), ..Entry::at(&change.path.to_bytes()) },
                is_named: None,
            };
            self.files.entry(change.path.clone()).or_insert_with(clean).entry.committed = change.before;
        }
        self.parent = Some(new);
        Ok(())
    }

    fn use_index(&mut self, index: &Option<PathBuf>, lookups: Lookups) -> Result<()> {
        if *index == self.index {
            return Ok(());
        }
        self.index.clone_from(index);
        self.is_index_unknown |= !index.as_deref().is_some_and(Path::is_file);
        if !self.is_index_unknown {
            self.follow(&Prediction::Unstage(Selection::everything()), lookups)?;
            let staged = |tree: &WorkTree| tree.staged(self.parent.as_ref(), index.as_deref());
            for entry in lookups.ask(("staged", &self.parent, index), staged)? {
                self.files.insert(
                    entry.path.clone(),
                    Staged { entry: Entry { is_modified: true, ..entry }, is_named: None },
                );
            }
        }
        Ok(())
    }

    /// The files whose changes `take` reaches.
    pub fn taken_by(&self, take: &Removal, lookups: Lookups) -> Result<Vec<Entry>> {
        let mut taken = Vec::new();
        for Staged { entry, is_named } in
            self.files.values().filter(|file| take.files.covers(&file.entry.path))
        {
            let is_untracked = entry.is_untracked && is_named.is_none();
            let is_reached = match take.reach {
                _ if entry.is_skipped && take.reach != Reach::Staged => {
                    take.reach == Reach::All && !take.stashes
                }
                Reach::All => true,
                Reach::Tracked => !is_untracked || entry.committed.is_some(),
                Reach::Unstaged => !is_untracked && entry.is_modified && is_named.is_none(),
                Reach::Staged => entry.staged != entry.committed || entry.is_unmerged,
                Reach::Untracked { folders } => match entry.path.as_str().rsplit_once('/') {
                    Some((folder, _)) if is_untracked && !folders => {
                        lookups.ask(("folder", folder), |tree| is_in_tracked_folder(tree, &entry.path))
                    }
                    _ => is_untracked,
                },
            };
            taken.extend(is_reached.then(|| entry.clone()));
        }
        Ok(taken)
    }

    pub fn forget(&mut self, taken: &[Entry], reach: Reach) {
        for entry in taken.iter().filter(|entry| reach != Reach::Unstaged || entry.staged == entry.committed)
        {
            self.files.remove(&entry.path);
        }
    }

    /// What `commit` would hold. After it, those files have no uncommitted work.
    pub fn commit(&mut self, commit: &Commit, lookups: Lookups) -> Result<Vec<Staged>> {
        self.follow(
            &Prediction::Stage {
                files: commit.files.clone(),
                takes_untracked: false,
                index: commit.index.clone(),
            },
            lookups,
        )?;
        let is_in = |path: &RepoPath, file: &Staged| {
            (file.is_named.is_some() || file.entry.staged != file.entry.committed)
                && (!commit.is_only || commit.files.covers(path))
        };
        let held: Vec<Staged> = self
            .files
            .iter()
            .filter(|(path, file)| is_in(path, file))
            .map(|(_, file)| file.clone())
            .collect();
        for file in held.iter().filter(|file| file.is_named.is_some() || !file.entry.is_modified) {
            self.files.remove(&file.entry.path);
        }
        Ok(held)
    }
}

fn is_in_tracked_folder(tree: &WorkTree, path: &RepoPath) -> bool {
    let (tree, name) = tree.holder(path);
    let is_tracked = |folder| tree.repository().mode_of("HEAD", folder).is_ok_and(|mode| mode.is_some());
    name.as_str().rsplit_once('/').is_none_or(|(folder, _)| is_tracked(folder))
}
