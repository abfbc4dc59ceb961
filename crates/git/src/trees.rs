//! Makes a tree from another one and some changes.
//!
//! Only the folders on the way to a change are read and written. An index would hold every file of the tree.

use std::collections::BTreeMap;
use std::fs;

use gix_hash::ObjectId;
use gix_object::tree::{Entry, EntryMode};
use gix_object::{Tree, TreeRef, WriteTo};
use sameworld_core::collections::Sort;
use sameworld_core::files::{FileChange, FileVersion};
use sameworld_core::ids::TreeId;
use sameworld_core::{Error, Result};
use tempfile::TempDir;

use crate::blobs::{Blobs, unreadable};
use crate::conversation::Conversation;
use crate::git::cannot;
use crate::{Repository, temporary_folder};

const FOLDER: &str = "40000";
pub const SUBMODULE: &str = "160000";
const WRITE_TREE: [&str; 5] = ["hash-object", "-t", "tree", "-w", "--literally"];

/// A path from some folder, and what is to be there.
type Edit<'a> = (&'a [u8], Option<&'a FileVersion>);

impl Repository {
    /// A file takes the place of a folder that is in its way, and the other way round.
    pub(crate) fn tree_with(&self, tree: &TreeId, changes: &[FileChange]) -> Result<TreeId> {
        let drafts = temporary_folder()?;
        let writer = self.git().args(WRITE_TREE).args(["--stdin-paths"]);
        let mut trees = Trees {
            repository: self,
            hash: tree.parse::<ObjectId>().map_err(unreadable(tree))?.kind(),
            reader: Blobs::of(self.git())?,
            writer: Conversation::with(writer)?,
            drafts,
        };
        let paths = Vec::from_iter(changes.iter().map(|change| change.path.to_bytes()));
        let mut edits = Vec::with_capacity(changes.len());
        for (FileChange { path, after, .. }, bytes) in changes.iter().zip(&paths) {
            let is_name =
                |part: &str| !["", ".", "..", ".git"].iter().any(|it| part.eq_ignore_ascii_case(it));
            if after.is_some() && !path.as_str().split('/').all(is_name) {
                return Err(Error::input(format!("git cannot hold the path {path}")));
            }
            if let Some(file) = after.as_ref().filter(|file| file.mode != SUBMODULE) {
                trees.reader.require(&file.hash).map_err(|error| error.about(path.as_str()))?;
            }
            edits.push((bytes.as_slice(), after.as_ref()));
        }
        edits.sort_on(|(_, after)| after.is_some());
        let content = trees.edit(Some(tree), edits)?;
        trees.write(&content).map(TreeId::from)
    }
}

struct Trees<'a> {
    repository: &'a Repository,
    hash: gix_hash::Kind,
    reader: Blobs,
    writer: Conversation,
    drafts: TempDir,
}

impl Trees<'_> {
    /// The content of the tree object for `tree` with `edits` made, in their order.
    fn edit(&mut self, tree: Option<&str>, edits: Vec<Edit>) -> Result<Vec<u8>> {
        let mut by_name: BTreeMap<&[u8], (Option<FileVersion>, Vec<_>)> = BTreeMap::new();
        for (path, after) in edits {
            let mut parts = path.splitn(2, |&byte| byte == b'/');
            by_name.entry(parts.next().unwrap_or(path)).or_default().1.push((parts.next(), after));
        }
        let mut entries = match tree {
            Some(tree) => {
                TreeRef::from_bytes(&self.reader.tree(tree)?, self.hash)
                    .map_err(unreadable(tree))?
                    .into_owned()
                    .entries
            }
            None => Vec::new(),
        };
        entries.retain(|entry| {
            by_name
                .get_mut(&entry.filename[..] as &[u8])
                .map(|(was, _)| *was = Some(version_of(entry)))
                .is_none()
        });
        for (name, (was, edits)) in by_name {
            if let Some(now) = self.edit_entry(was, edits)? {
                entries.push(entry_of(name, &now)?);
            }
        }
        entries.sort_with(Ord::cmp);
        let mut content = Vec::new();
        Tree { entries }.write_to(&mut content).map_err(|cause| Error::system("write a git tree", cause))?;
        Ok(content)
    }

    /// Each edit is of the entry itself, or of a path below it. A folder that is left empty goes.
    fn edit_entry(
        &mut self,
        mut entry: Option<FileVersion>,
        edits: Vec<(Option<&[u8]>, Option<&FileVersion>)>,
    ) -> Result<Option<FileVersion>> {
        let mut inner = Vec::new();
        for (below, after) in edits {
            let is_file = entry.as_ref().is_some_and(|entry| entry.mode != FOLDER);
            match (below, after) {
                (None, None) if !is_file => {}
                (None, _) => (entry, inner) = (after.cloned(), Vec::new()),
                (Some(_), None) if is_file => {}
                (Some(path), _) => {
                    entry.take_if(|_| is_file);
                    inner.push((path, after));
                }
            }
        }
        if inner.is_empty() {
            return Ok(entry);
        }
        let content = self.edit(entry.as_ref().map(|folder| folder.hash.as_str()), inner)?;
        let hash = (!content.is_empty()).then(|| self.write(&content)).transpose()?;
        Ok(hash.map(|hash| FileVersion { mode: FOLDER.to_owned(), hash: hash.into() }))
    }

    fn write(&mut self, content: &[u8]) -> Result<String> {
        let draft = self.drafts.path().join("tree");
        fs::write(&draft, content).map_err(cannot("write", &draft))?;
        // Only a git that is run to its end says why it fails.
        let alone =
            |_| self.repository.git().args(WRITE_TREE).args(["--stdin"]).input(content.to_vec()).text();
        let hash = self.writer.ask(&draft.to_string_lossy()).or_else(alone)?;
        fs::remove_file(&draft).map(|()| hash).map_err(cannot("remove", &draft))
    }
}

fn version_of(entry: &Entry) -> FileVersion {
    let mode = if entry.mode.is_tree() { FOLDER.to_owned() } else { format!("{:o}", entry.mode) };
    FileVersion { mode, hash: entry.oid.to_string().into() }
}

fn entry_of(name: &[u8], FileVersion { mode, hash }: &FileVersion) -> Result<Entry> {
    let mode = EntryMode::from_bytes(format!("{mode} ").as_bytes())
        .ok_or_else(|| unreadable(hash)("it has no mode"))?;
    Ok(Entry { mode, filename: name.into(), oid: hash.parse().map_err(unreadable(hash))? })
}

#[cfg(test)]
mod tests {
    use sameworld_core::files::RepoPath;
    use sameworld_core::names::AgentId;

    use super::*;
    use crate::repository::stage_changes;

    fn repository(format: &str) -> (TempDir, Repository) {
        let folder = tempfile::tempdir().unwrap();
        let repository = Repository::at(folder.path().to_owned());
        repository.git().args(["init", "--quiet", "--bare", "--object-format", format]).run().unwrap();
        (folder, repository)
    }

    fn change(path: &[u8], after: Option<(&str, &str)>) -> FileChange {
        let after = after.map(|(mode, hash)| FileVersion { mode: mode.into(), hash: hash.into() });
        FileChange { path: RepoPath::from_bytes(path), before: None, after, by: AgentId::supervisor() }
    }

    #[test]
    fn the_tree_is_the_one_that_an_index_gives() {
        const NAMES: [&[u8]; 6] = [b"a", b"a.b", b"a0", b"a", b"b c\n", b"\xff"];
        const MODES: [&str; 4] = ["100644", "100755", "120000", SUBMODULE];
        let mut random = fastrand::Rng::with_seed(1);
        for format in ["sha1", "sha256"] {
            let (folder, repository) = repository(format);
            let git = || repository.git().index(&folder.path().join("index"));
            let blob = git().args(["hash-object", "-w", "--stdin"]).text().unwrap();
            let mut tree: TreeId = git().args(["write-tree"]).id().unwrap();
            let mut known = vec![b"a".to_vec()];
            for _ in 0..100 {
                let changes = Vec::from_iter((0..random.usize(1..8)).map(|_| {
                    let parts = Vec::from_iter((0..random.usize(1..4)).map(|_| NAMES[random.usize(..6)]));
                    known.push(parts.join(&b'/'));
                    match random.choice(MODES).filter(|_| random.bool()) {
                        Some(mode) => change(&parts.join(&b'/'), Some((mode, &blob))),
                        None => change(random.choice(&known).unwrap(), None),
                    }
                }));
                tree = repository.tree_with(&tree, &changes).unwrap();
                stage_changes(git(), &changes, tree.len()).unwrap();
                assert_eq!(tree, git().args(["write-tree"]).id().unwrap(), "{changes:?}");
            }
            let all = Vec::from_iter(known.iter().map(|path| change(path, None)));
            assert_eq!(repository.tree_with(&tree, &all).unwrap(), git().args(["mktree"]).id().unwrap());
        }
    }

    #[test]
    fn a_lost_file_and_a_path_into_git_are_refused() {
        let (_folder, repository) = repository("sha1");
        let empty: TreeId = repository.git().args(["mktree"]).id().unwrap();
        let lost = "1".repeat(40);
        let error =
            |path| repository.tree_with(&empty, &[change(path, Some(("100644", &lost)))]).unwrap_err();
        assert!(error(b"a").message.contains(&format!("read the git object {lost}")));
        assert_eq!(error(b"a/.Git/config").message, "git cannot hold the path a/.Git/config");
    }
}
