//! The copy of a folder or of a pattern's matches, which replaces the files that the destination has already.

use std::path::PathBuf;

use sameworld_core::files::RepoPath;
use sameworld_ownership::select::Operand;

/// One source of a `cp` into a folder.
pub struct FolderCopy {
    pub destination: RepoPath,
    /// The folder whose entries arrive there.
    pub source: PathBuf,
    /// Which of them do. `None` is all.
    pub names: Option<Operand>,
}

impl FolderCopy {
    /// The file that would replace `path`, if there is one.
    pub fn source_of(&self, path: &RepoPath) -> Option<PathBuf> {
        let inner = match self.destination.as_str() {
            "" => path.as_str(),
            folder => path.as_str().strip_prefix(folder)?.strip_prefix('/')?,
        };
        let is_copied = self.names.as_ref().is_none_or(|names| names.covers(&inner.into()));
        Some(self.source.join(inner)).filter(|file| is_copied && file.is_file())
    }
}
