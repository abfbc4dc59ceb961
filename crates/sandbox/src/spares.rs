//! Checkouts in the temporary folder, for commands that keep nothing. Bringing one up to date costs far less than
//! writing every file.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use sameworld_core::Result;
use sameworld_core::files::FileChange;
use sameworld_core::ids::TreeId;
use sameworld_core::names::AgentId;
use sameworld_git::{Repository, SUBMODULE, remove_folder, stage_changes, temporary_folder_in};
use tempfile::TempDir;

use crate::command_runner::CommandRunner;
use crate::listing::remove;

/// Holds a tree and its index. Removed when dropped.
#[derive(Debug)]
pub(crate) struct Spare {
    temporary: TempDir,
    /// The tree that its index and tracked files were last found to be.
    holds: Mutex<Option<TreeId>>,
}

/// Those that no command is using.
#[derive(Clone, Debug, Default)]
pub(crate) struct Spares(Arc<Mutex<Vec<Arc<Spare>>>>);

impl Spares {
    pub fn all(&self) -> MutexGuard<'_, Vec<Arc<Spare>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl CommandRunner {
    /// One with exactly the files of `tree`, whatever the last command did, and whether there was such a command.
    pub(crate) fn take_spare(&self, tree: &TreeId) -> Result<(Arc<Spare>, bool)> {
        let spare = self.spares.all().pop();
        if let Some(spare) = spare.filter(|spare| spare.update(&self.repository, tree).is_ok()) {
            return Ok((spare, true));
        }
        let new = Spare { temporary: temporary_folder_in(&self.temporary)?, holds: Mutex::default() };
        self.repository.check_out(tree, &new.tree(), &new.index())?;
        Ok((Arc::new(new), false))
    }
}

impl Spare {
    pub fn folder(&self) -> &Path {
        self.temporary.path()
    }

    fn tree(&self) -> PathBuf {
        self.folder().join("tree")
    }

    fn index(&self) -> PathBuf {
        self.folder().join("index")
    }

    pub fn holds(&self) -> MutexGuard<'_, Option<TreeId>> {
        self.holds.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Where it is known what the files are, only those that differ are looked at.
    fn update(&self, repository: &Repository, tree: &TreeId) -> Result<()> {
        remove(&self.tree().join(".git"))?;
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

impl Drop for Spare {
    fn drop(&mut self) {
        // What is left only takes room.
        let _ = remove_folder(&self.tree());
    }
}
