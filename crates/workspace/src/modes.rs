//! The permissions of the tracked files that few may read and that have no record, such as large ones.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use sameworld_core::Result;
use sameworld_core::files::RepoPath;
use sameworld_core::text::short_digest;
use sameworld_git::cannot;
use sameworld_store::disk;

pub struct PrivateModes {
    file: PathBuf,
    modes: OnceCell<BTreeMap<RepoPath, u32>>,
}

impl PrivateModes {
    pub fn new(store: &Path, workspace: &str) -> Self {
        let file = store.join("versions").join(format!("private-{}", short_digest(&[workspace])));
        Self { file, modes: OnceCell::new() }
    }

    /// As it was when this was first asked.
    pub fn get(&self, path: &RepoPath) -> Option<u32> {
        self.all().get(path).copied()
    }

    /// Only the world's writer calls this.
    pub fn set(&self, modes: &BTreeMap<RepoPath, u32>) -> Result<()> {
        if modes == self.all() {
            return Ok(());
        }
        let write = || {
            disk::make_folders(self.file.parent().unwrap_or(&self.file))?;
            fs::write(&self.file, serde_json::to_vec(modes)?)
        };
        write().map_err(cannot("write", &self.file))
    }

    fn all(&self) -> &BTreeMap<RepoPath, u32> {
        let read = || serde_json::from_slice(&fs::read(&self.file).ok()?).ok();
        self.modes.get_or_init(|| read().unwrap_or_default())
    }
}
