//! A private checkout of one snapshot.
//!
//! It lies in the temporary folder, so that no tool finds the user's files by looking upwards. It has
//! a `.git` of its own that only borrows objects, so an agent may commit, stash or reset in it freely.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use sameworld_core::Result;
use sameworld_core::files::{FileChange, Opened, RepoPath};
use sameworld_core::ids::TreeId;
use sameworld_core::names::AgentId;
use sameworld_core::pattern::Scope;
use sameworld_git::{
    Git, Repository, SUBMODULE, Snapshot, cannot, entries, ignore_patterns, remove_folder, stage_changes,
    stage_everything, stage_files, temporary_folder_in, write_file,
};
use tempfile::TempDir;

use crate::command_runner::{CommandRunner, Job};

/// What a command left in its checkout.
#[derive(Clone, Debug, Default)]
pub struct Taken {
    pub tree: TreeId,
    pub changes: Vec<FileChange>,
    /// Files among its outputs that do not count, because git ignores them.
    pub ignored: Vec<RepoPath>,
}

/// A private checkout of one snapshot. When dropped, its folder is kept for the runner's next command.
pub struct Checkout<'a> {
    runner: &'a CommandRunner,
    snapshot: Snapshot,
    folder: Arc<Folder>,
    /// Paths that are no part of the tree.
    left_out: Vec<String>,
    /// What its command read, or why that is not known, if that was observed.
    pub opened: Option<std::result::Result<Opened, String>>,
}

/// Holds a tree and its index. Removed when dropped.
#[derive(Debug)]
struct Folder {
    temporary: TempDir,
    /// The tree that its index and tracked files were last found to be.
    holds: Mutex<Option<TreeId>>,
}

/// Checkouts that no command is using. Bringing one up to date costs far less than writing every file.
#[derive(Clone, Debug, Default)]
pub(crate) struct Spares(Arc<Mutex<Vec<Arc<Folder>>>>);

impl Spares {
    fn all(&self) -> MutexGuard<'_, Vec<Arc<Folder>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<'a> Checkout<'a> {
    pub(crate) fn new(runner: &'a CommandRunner, snapshot: &Snapshot, job: &Job) -> Result<Self> {
        let placed = job.placed.iter().map(|(path, _)| path);
        let left_out = runner.links.iter().chain(placed).chain(&job.untracked).cloned().collect();
        let spare = runner.spares.all().pop();
        let folder = match spare.filter(|spare| spare.renew(&runner.repository, &snapshot.tree).is_ok()) {
            Some(spare) => spare,
            None => {
                let new =
                    Folder { temporary: temporary_folder_in(&runner.temporary)?, holds: Mutex::default() };
                runner.repository.check_out(&snapshot.tree, &new.tree(), &new.index())?;
                Arc::new(new)
            }
        };
        let checkout = Self { runner, snapshot: snapshot.clone(), folder, left_out, opened: None };
        checkout.give_own_git()?;
        for link in &runner.links {
            let path = checkout.path().join(link);
            let parent = path.parent().map_or(Ok(()), fs::create_dir_all);
            parent.and_then(|()| symlink(runner.source.join(link), &path)).map_err(cannot("link", &path))?;
        }
        Ok(checkout)
    }

    pub fn path(&self) -> PathBuf {
        self.folder.tree()
    }

    /// What differs from the snapshot now. Ignored files do not count, unless `outputs` names a place
    /// that is itself ignored: that output is wanted, where a `.so` under `src/**` is not.
    pub fn changes(&self, by: &AgentId, outputs: Option<&Scope>) -> Result<Taken> {
        stage_everything(|| self.git(), &self.left_out)?;
        let ignored = outputs.map(|outputs| self.stage_ignored(outputs)).transpose()?.unwrap_or_default();
        let tree: TreeId = self.git().args(["write-tree"]).id()?;
        *self.folder.holds() = Some(tree.clone());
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
        self.runner.repository.git().work_tree(&self.path()).index(&self.folder.index())
    }

    fn give_own_git(&self) -> Result<()> {
        const SHA1_LENGTH: usize = 40;
        let (own, shared) = (self.path().join(".git"), self.runner.repository.common_dir());
        let format = match self.snapshot.commit.len() {
            SHA1_LENGTH => "[core]\nrepositoryformatversion = 0\n",
            _ => "[core]\nrepositoryformatversion = 1\n[extensions]\nobjectformat = sha256\n",
        };
        let write_line = |name: &str, text: &[u8]| write_file(&own.join(name), &[text, b"\n"].concat());
        write_file(&own.join("config"), format.as_bytes())?;
        write_line("HEAD", b"ref: refs/heads/snapshot")?;
        write_line("refs/heads/snapshot", self.snapshot.commit.as_bytes())?;
        write_line("objects/info/alternates", self.runner.repository.objects().as_os_str().as_bytes())?;
        write_line("info/exclude", ignore_patterns(&self.left_out).join("\n").as_bytes())?;
        for name in ["shallow", "info/attributes"] {
            if let Ok(content) = fs::read(shared.join(name)) {
                write_file(&own.join(name), &content)?;
            }
        }
        // A link keeps the index's time, by which git knows which files it must read again.
        fs::hard_link(self.folder.index(), own.join("index")).map_err(cannot("write in", &own))
    }
}

impl Drop for Checkout<'_> {
    fn drop(&mut self) {
        self.runner.spares.all().push(Arc::clone(&self.folder));
    }
}

impl Folder {
    fn tree(&self) -> PathBuf {
        self.temporary.path().join("tree")
    }

    /// Kept outside the tree, so that nothing an agent does with git can hide a change.
    fn index(&self) -> PathBuf {
        self.temporary.path().join("index")
    }

    fn holds(&self) -> MutexGuard<'_, Option<TreeId>> {
        self.holds.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Leaves exactly the files of `tree`, whatever the last command did.
    fn renew(&self, repository: &Repository, tree: &TreeId) -> Result<()> {
        let own = self.tree().join(".git");
        fs::remove_dir_all(&own).map_err(cannot("remove", &own))?;
        self.update(repository, tree)?;
        // git never cleans a repository that was made in a tracked folder.
        let folders = repository.git().args(["ls-tree", "-rdz", "--name-only", tree]).bytes()?;
        let inner = entries(&folders).map(|folder| self.tree().join(OsStr::from_bytes(folder)).join(".git"));
        inner
            .filter(|git| git.exists())
            .try_for_each(|git| fs::remove_dir_all(&git).map_err(cannot("remove", &git)))
    }

    /// Where it is known what the files are, only those that differ are looked at.
    fn update(&self, repository: &Repository, tree: &TreeId) -> Result<()> {
        let git = || repository.git().work_tree(&self.tree()).index(&self.index());
        let clean = || git().args(["clean", "-qffdx"]).run();
        let known = self.holds().take();
        let changes = known.map(|old| repository.changes(&old, tree, &AgentId::supervisor())).transpose()?;
        let is_plain =
            |change: &FileChange| change.before.iter().chain(&change.after).all(|it| it.mode != SUBMODULE);
        let Some(changes) = changes.filter(|changes| changes.iter().all(is_plain)) else {
            return repository.check_out(tree, &self.tree(), &self.index()).and_then(|()| clean());
        };
        if changes.is_empty() {
            return clean();
        }
        // What leaves the index is untracked then, and so is cleaned away.
        stage_changes(git(), &changes, tree.len()).and_then(|()| clean())?;
        let written = changes.iter().filter(|change| change.after.is_some());
        let paths = written.map(|change| change.path.to_bytes());
        git().args(["checkout-index", "--force", "--index", "-z", "--stdin"]).paths(paths).run()
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        // What is left only takes room.
        let _ = remove_folder(&self.tree());
    }
}
