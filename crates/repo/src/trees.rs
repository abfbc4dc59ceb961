//! Makes a tree from another one and some changes.
//!
//! Only the folders on the way to a change are read and written. An index would hold every file of the tree.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdout};

use sameworld_core::files::{FileChange, FileVersion};
use sameworld_core::{Error, Result};
use tempfile::TempDir;

use crate::git::{Git, cannot};
use crate::{Repository, temporary_folder};

const FOLDER: &str = "40000";
pub(crate) const SUBMODULE: &str = "160000";
const WRITE_TREE: [&str; 5] = ["hash-object", "-t", "tree", "-w", "--literally"];

/// A path from some folder, and what is to be there.
type Edit<'a> = (&'a [u8], Option<&'a FileVersion>);

impl Repository {
    /// A file takes the place of a folder that is in its way, and the other way round.
    pub(crate) fn tree_with(&self, tree: &str, changes: &[FileChange]) -> Result<String> {
        let drafts = temporary_folder()?;
        let writer = self.git().args(WRITE_TREE).args(["--stdin-paths"]);
        let mut trees = Trees {
            repository: self,
            hash_bytes: tree.len() / 2,
            reader: Talk::with(self.git().args(["cat-file", "--batch-command"]))?,
            writer: Talk::with(writer)?,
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
                trees.size_of("info", &file.hash).map_err(|error| error.about(path.as_str()))?;
            }
            edits.push((bytes.as_slice(), after.as_ref()));
        }
        edits.sort_by_key(|(_, after)| after.is_some());
        let content = trees.edit(Some(tree), edits)?;
        trees.write(&content)
    }
}

struct Trees<'a> {
    repository: &'a Repository,
    hash_bytes: usize,
    reader: Talk,
    writer: Talk,
    drafts: TempDir,
}

/// A name in a folder.
struct Entry<'a> {
    mode: &'a [u8],
    name: &'a [u8],
    hash: &'a [u8],
}

impl Trees<'_> {
    /// The content of the tree object for `tree` with `edits` made, in their order.
    fn edit(&mut self, tree: Option<&str>, edits: Vec<Edit>) -> Result<Vec<u8>> {
        let mut by_name: BTreeMap<&[u8], (Option<FileVersion>, Vec<_>)> = BTreeMap::new();
        for (path, after) in edits {
            let mut parts = path.splitn(2, |&byte| byte == b'/');
            by_name.entry(parts.next().unwrap_or(path)).or_default().1.push((parts.next(), after));
        }
        let old = tree.map(|tree| self.read(tree)).transpose()?.unwrap_or_default();
        let mut entries = parse(&old, self.hash_bytes).ok_or_else(|| {
            Error::system(format!("read the tree {}", tree.unwrap_or_default()), "it is damaged")
        })?;
        entries.retain(|entry| {
            by_name.get_mut(entry.name).map(|(was, _)| *was = Some(entry.version())).is_none()
        });
        let mut edited = Vec::new();
        for (name, (was, edits)) in by_name {
            edited.extend(self.edit_entry(was, edits)?.map(|now| (name, from_hex(&now.hash), now.mode)));
        }
        entries.extend(edited.iter().map(|(name, hash, mode)| Entry { mode: mode.as_bytes(), name, hash }));
        entries.sort_by(|left, right| left.order().cmp(right.order()));
        let parts = entries.iter().flat_map(|entry| [entry.mode, b" ", entry.name, b"\0", entry.hash]);
        Ok(Vec::from_iter(parts).concat())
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
        Ok(hash.map(|hash| FileVersion { mode: FOLDER.to_owned(), hash }))
    }

    fn size_of(&mut self, verb: &str, hash: &str) -> Result<usize> {
        let header = self.reader.ask(&format!("{verb} {hash}")).map_err(unreadable(hash))?;
        let size = header.rsplit(' ').next().and_then(|size| size.parse().ok());
        size.ok_or_else(|| unreadable(hash)(io::ErrorKind::NotFound.into()))
    }

    fn read(&mut self, tree: &str) -> Result<Vec<u8>> {
        // A line break follows the content.
        let mut content = vec![0; self.size_of("contents", tree)? + 1];
        self.reader.answers.read_exact(&mut content).map_err(unreadable(tree))?;
        content.pop();
        Ok(content)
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

fn unreadable(hash: &str) -> impl Fn(io::Error) -> Error {
    move |cause| Error::system(format!("read the git object {hash}"), cause)
}

impl Entry<'_> {
    /// Old versions of git wrote this mode with a leading zero.
    fn is_folder(&self) -> bool {
        self.mode.ends_with(FOLDER.as_bytes())
    }

    /// git sorts a folder as if its name ended with a slash.
    fn order(&self) -> impl Iterator<Item = u8> {
        self.name.iter().copied().chain(self.is_folder().then_some(b'/'))
    }

    fn version(&self) -> FileVersion {
        let mode = if self.is_folder() { FOLDER.into() } else { String::from_utf8_lossy(self.mode) };
        FileVersion {
            mode: mode.into_owned(),
            hash: self.hash.iter().map(|byte| format!("{byte:02x}")).collect(),
        }
    }
}

fn parse(mut content: &[u8], hash_bytes: usize) -> Option<Vec<Entry<'_>>> {
    let mut entries = Vec::new();
    while !content.is_empty() {
        let (mode, rest) = content.split_at(content.iter().position(|&byte| byte == b' ')?);
        let (name, rest) = rest[1..].split_at(rest[1..].iter().position(|&byte| byte == 0)?);
        let (hash, rest) = rest[1..].split_at_checked(hash_bytes)?;
        entries.push(Entry { mode, name, hash });
        content = rest;
    }
    Some(entries)
}

fn from_hex(hash: &str) -> Vec<u8> {
    (0..hash.len()).step_by(2).filter_map(|at| u8::from_str_radix(hash.get(at..at + 2)?, 16).ok()).collect()
}

/// A git that answers each line with a line.
struct Talk {
    git: Child,
    answers: BufReader<ChildStdout>,
}

impl Talk {
    fn with(git: Git) -> Result<Self> {
        let mut git = git.spawn()?;
        let answers = git.stdout.take().ok_or_else(|| Error::system("run git", "it has no output"))?;
        Ok(Self { git, answers: BufReader::new(answers) })
    }

    fn ask(&mut self, line: &str) -> io::Result<String> {
        self.git
            .stdin
            .as_mut()
            .ok_or(io::ErrorKind::BrokenPipe)?
            .write_all(format!("{line}\n").as_bytes())?;
        let mut answer = String::new();
        self.answers.read_line(&mut answer)?;
        Ok(answer.strip_suffix('\n').ok_or(io::ErrorKind::UnexpectedEof)?.to_owned())
    }
}

impl Drop for Talk {
    fn drop(&mut self) {
        // Waiting closes its input, at which git ends.
        let _ = self.git.wait();
    }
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
            let mut tree = git().args(["write-tree"]).text().unwrap();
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
                assert_eq!(tree, git().args(["write-tree"]).text().unwrap(), "{changes:?}");
            }
            let all = Vec::from_iter(known.iter().map(|path| change(path, None)));
            assert_eq!(repository.tree_with(&tree, &all).unwrap(), git().args(["mktree"]).text().unwrap());
        }
    }

    #[test]
    fn a_lost_file_and_a_path_into_git_are_refused() {
        let (_folder, repository) = repository("sha1");
        let empty = repository.git().args(["mktree"]).text().unwrap();
        let lost = "1".repeat(40);
        let error =
            |path| repository.tree_with(&empty, &[change(path, Some(("100644", &lost)))]).unwrap_err();
        assert!(error(b"a").message.contains(&format!("read the git object {lost}")));
        assert_eq!(error(b"a/.Git/config").message, "git cannot hold the path a/.Git/config");
    }
}
