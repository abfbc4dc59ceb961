//! Trees, commits and refs.

use std::ffi::OsString;
use std::fs;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use sameworld_core::files::{FileChange, FileVersion, RepoPath};
use sameworld_core::ids::{BlobId, CommitId, TreeId};
use sameworld_core::names::AgentId;
use sameworld_core::proposal::Landing;
use sameworld_core::{Error, Result};

use crate::discover::{git_dir_of, require_trusted, shared_part};
use crate::git::{Git, cannot, entries};
use crate::merging::Identity;
use crate::snapshots::SnapshotStore;

/// What tools leave behind unasked. It never counts as anybody's work, with or without a `.gitignore`.
const LITTER: [&str; 7] = [
    "__pycache__/",
    ".pytest_cache/",
    ".mypy_cache/",
    ".ruff_cache/",
    ".hypothesis/",
    ".DS_Store",
    ".sameworld/",
];

/// Turns off every conversion, so that a plain folder's bytes survive whatever its `.gitattributes` says.
const VERBATIM: &str = "* -text -filter -ident -working-tree-encoding\n";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Snapshot {
    pub commit: CommitId,
    pub tree: TreeId,
}

impl Snapshot {
    pub fn of(landing: &Landing) -> Self {
        Self { commit: landing.commit.clone(), tree: landing.tree.clone() }
    }
}

#[derive(Clone, Debug)]
pub struct Repository {
    pub(crate) git_dir: PathBuf,
    /// If set, new objects go there and not into the repository.
    pub(crate) snapshots: Option<Arc<SnapshotStore>>,
    /// The last two trees that were compared, with git's answer. Each layer of a landing asks for the same.
    last_difference: Arc<Mutex<(String, Vec<u8>)>>,
}

/// Where a run starts from.
pub struct Source {
    pub repository: Repository,
    pub start: Snapshot,
    /// The repository is sameworld's own, made for a plain folder.
    pub is_private: bool,
    pub caveat: Option<Caveat>,
}

/// Why the start may not be what the user expects.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Caveat {
    UncommittedChanges,
    /// The folder is below the top of a repository, so it is taken as a plain folder.
    InsideRepository,
    /// Its repository has no commit, so it is taken as a plain folder.
    NoCommit,
}

impl Source {
    /// The top of a git repository starts from its `HEAD`. Any other folder is copied, without
    /// `leave_out` and what its `.gitignore` files name, into the repository at `private_dir`.
    pub fn open(folder: &Path, private_dir: &Path, leave_out: &[String]) -> Result<Self> {
        let source = Self::take(folder, private_dir, leave_out)?;
        // All that a run lands rests on its start, which git has not synced.
        source.repository.sync_all().map(|()| source)
    }

    fn take(folder: &Path, private_dir: &Path, leave_out: &[String]) -> Result<Self> {
        require_trusted(folder)?;
        let own = git_dir_of(folder).map(Repository::at);
        match own {
            Some(repository) if !repository.is_unborn()? => {
                let start = repository.snapshot("HEAD")?;
                let status = Git::with_users_settings(&repository.git_dir)
                    .work_tree(folder)
                    .args(["status", "--porcelain"]);
                let has_uncommitted_changes = repository.git_dir != folder && !status.bytes()?.is_empty();
                Ok(Self {
                    repository,
                    start,
                    is_private: false,
                    caveat: has_uncommitted_changes.then_some(Caveat::UncommittedChanges),
                })
            }
            unborn => {
                let repository = Repository::private(private_dir)?;
                let ignored = ignored_from_above(folder)?;
                let caveat = unborn
                    .map(|_| Caveat::NoCommit)
                    .or(ignored.is_some().then_some(Caveat::InsideRepository));
                let leave_out = [leave_out, &ignored.unwrap_or_default()].concat();
                let start = repository.snapshot_of_folder(folder, &leave_out)?;
                Ok(Self { repository, start, is_private: true, caveat })
            }
        }
    }
}

impl Repository {
    /// sameworld's own repository for a plain folder.
    pub fn private(git_dir: &Path) -> Result<Self> {
        if !git_dir.exists() {
            // Made aside and renamed, since two runs may start at once.
            let parent = git_dir.parent().unwrap_or(git_dir);
            // It is open to the group only in a store that is shared.
            let is_shared = fs::metadata(parent).is_ok_and(|store| store.mode() & 0o2070 == 0o2070);
            let mode = fs::Permissions::from_mode(if is_shared { 0o770 } else { 0o700 });
            let draft = tempfile::Builder::new().permissions(mode).tempdir_in(parent);
            let draft = draft.map_err(cannot("write in", parent))?;
            Git::new(draft.path()).args(["init", "--quiet", "--bare", "--template="]).run()?;
            Git::new(draft.path()).args(["config", "core.excludesFile", "/dev/null"]).run()?;
            write_file(&draft.path().join("info/attributes"), VERBATIM.as_bytes())?;
            if let Err(cause) = fs::rename(draft.path(), git_dir)
                && !git_dir.exists()
            {
                return Err(cannot("create", git_dir)(cause));
            }
        }
        Ok(Self::at(git_dir.to_owned()))
    }

    /// The repository that [`Self::git_dir`] named.
    pub fn at(git_dir: PathBuf) -> Self {
        Self { git_dir, snapshots: None, last_difference: Arc::default() }
    }

    /// The repository whose git folder a run recorded. git trusted it when the run began.
    pub fn of_run(git_dir: &Path) -> Result<Self> {
        git_dir_of(git_dir).map(Self::at).ok_or_else(|| {
            Error::not_found(format!("the run's repository {} is gone", git_dir.display()))
                .hint("move it back there, or start a new run")
        })
    }

    /// The repository around `folder`, and the top of its working tree or the bare repository itself.
    pub fn find(folder: &Path) -> Result<Option<(Self, PathBuf)>> {
        require_trusted(folder)?;
        Ok(folder.ancestors().find_map(|top| Some((Self::at(git_dir_of(top)?), top.to_owned()))))
    }

    /// Like [`Self::find`], where there must be one.
    pub fn around(folder: &Path) -> Result<(Self, PathBuf)> {
        Self::find(folder)?.ok_or_else(|| {
            Error::input(format!("{} is not in a git repository", folder.display()))
                .hint("name one with -C DIR")
        })
    }

    pub fn git_dir(&self) -> &Path {
        &self.git_dir
    }

    pub fn common_dir(&self) -> PathBuf {
        shared_part(&self.git_dir)
    }

    pub fn git(&self) -> Git {
        self.with_objects(Git::new(&self.git_dir))
    }

    pub(crate) fn is_unborn(&self) -> Result<bool> {
        Ok(self.git().args(["rev-list", "--ignore-missing", "-1", "HEAD", "--"]).bytes()?.is_empty())
    }

    pub fn snapshot(&self, revision: &str) -> Result<Snapshot> {
        let name = format!("{revision}^{{commit}}\0");
        let output = self.git().args(["cat-file", "--batch", "-z"]).input(name.into_bytes()).bytes();
        let output = output.unwrap_or_default();
        // The answer starts `ID commit SIZE`, and the commit `tree ID`.
        match String::from_utf8_lossy(&output).split_whitespace().take(5).collect::<Vec<_>>()[..] {
            [commit, "commit", _, "tree", tree] => Ok(Snapshot { commit: commit.into(), tree: tree.into() }),
            _ => Err(Error::not_found(format!("`{revision}` is no commit of this repository"))
                .hint("check the name; a new repository has no commit, and a shallow clone only some")),
        }
    }

    /// The mode of `path` in `tree`, if it is there.
    pub fn mode_of(&self, tree: &str, path: &str) -> Result<Option<String>> {
        Ok(self.entry(tree, path)?.map(|version| version.mode))
    }

    /// The hash of the regular file at `path` in `tree`.
    pub fn blob_of(&self, tree: &str, path: &str) -> Result<Option<BlobId>> {
        Ok(self
            .entry(tree, path)?
            .filter(|version| version.mode.starts_with("100"))
            .map(|version| version.hash))
    }

    fn entry(&self, tree: &str, path: &str) -> Result<Option<FileVersion>> {
        let listing = self.reader().args(["ls-tree", "-z", "--full-tree", tree, "--", path]).text()?;
        let mut words = listing.split_whitespace();
        Ok(words
            .next()
            .zip(words.nth(1))
            .map(|(mode, hash)| FileVersion { mode: mode.into(), hash: hash.into() }))
    }

    /// A first commit of the files in the plain folder `folder`.
    pub fn snapshot_of_folder(&self, folder: &Path, leave_out: &[String]) -> Result<Snapshot> {
        let tree = self.import(folder, leave_out)?;
        let commit = self.commit(&tree, &[], &AgentId::supervisor(), "Start from the source folder")?;
        Ok(Snapshot { commit, tree })
    }

    /// The tree of the files in `folder`.
    pub fn import(&self, folder: &Path, leave_out: &[String]) -> Result<TreeId> {
        let index = ScratchIndex::new()?;
        let git = || self.git().work_tree(folder).index(&index.path());
        stage_everything(git, leave_out)?;
        git().args(["write-tree"]).id()
    }

    /// How `new` differs from `old`, as the work of `by`. A rename is a deletion and an addition.
    pub fn changes(&self, old: &str, new: &str, by: &AgentId) -> Result<Vec<FileChange>> {
        if old == new {
            return Ok(Vec::new());
        }
        let last = || self.last_difference.lock().unwrap_or_else(PoisonError::into_inner);
        // A name such as `HEAD` may mean another tree by now.
        let are_ids =
            [old, new].iter().all(|it| it.len() >= 40 && it.bytes().all(|byte| byte.is_ascii_hexdigit()));
        let trees = format!("{old} {new}");
        let known = Some(last()).filter(|last| are_ids && last.0 == trees).map(|last| last.1.clone());
        let options = ["diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules=none", old, new];
        let output = known.map_or_else(|| self.reader().args(options).bytes(), Ok)?;
        *last() = (trees, output.clone());
        let version = |mode: &str, hash: &str| {
            (mode != "000000").then(|| FileVersion { mode: mode.into(), hash: hash.into() })
        };
        let change = |[header, path]: &[&[u8]; 2]| {
            let header = String::from_utf8_lossy(header);
            match header.trim_start_matches(':').split(' ').collect::<Vec<_>>()[..] {
                [old_mode, new_mode, old_hash, new_hash, _] => Ok(FileChange {
                    path: RepoPath::from_bytes(path),
                    before: version(old_mode, old_hash),
                    after: version(new_mode, new_hash),
                    by: by.clone(),
                }),
                _ => Err(Error::system("read git's list of changes", &header)),
            }
        };
        entries(&output).collect::<Vec<_>>().as_chunks().0.iter().map(change).collect()
    }

    /// A commit on `parent` with `changes` made, or `parent` itself if there are none.
    pub fn commit_changes(
        &self,
        parent: &Snapshot,
        changes: &[FileChange],
        author: &AgentId,
        message: &str,
    ) -> Result<Snapshot> {
        if changes.is_empty() {
            return Ok(parent.clone());
        }
        let tree = self.tree_with(&parent.tree, changes)?;
        Ok(Snapshot { commit: self.commit(&tree, &[&parent.commit], author, message)?, tree })
    }

    pub fn commit(
        &self,
        tree: &TreeId,
        parents: &[&CommitId],
        author: &AgentId,
        message: &str,
    ) -> Result<CommitId> {
        let [author, committer] = [author, &AgentId::supervisor()].map(Identity::of);
        self.commit_tree(tree, parents, &author, &committer, message).id()
    }

    /// A unified diff of `paths` between two trees.
    pub fn diff(&self, old: &str, new: &str, paths: &[RepoPath]) -> Result<String> {
        let paths = paths.iter().map(|path| OsString::from_vec(path.to_bytes()));
        self.reader().args(["diff-tree", "-r", "-p", "--no-renames", old, new, "--"]).args(paths).text()
    }

    /// Writes the files of `tree` into the empty folder `folder`.
    pub fn export(&self, tree: &str, folder: &Path) -> Result<()> {
        self.check_out(tree, folder, &ScratchIndex::new()?.path())
    }

    pub fn check_out(&self, tree: &str, folder: &Path, index: &Path) -> Result<()> {
        fs::create_dir_all(folder).map_err(cannot("create", folder))?;
        self.git().work_tree(folder).index(index).args(["read-tree", "--reset", "-u", tree]).run()
    }
}

/// What the repository around `folder` ignores in it. `None` if there is none, or it ignores the whole folder.
fn ignored_from_above(folder: &Path) -> Result<Option<Vec<String>>> {
    let Some((top, git_dir)) = folder.ancestors().skip(1).find_map(|top| Some((top, git_dir_of(top)?)))
    else {
        return Ok(None);
    };
    let inner = folder.strip_prefix(top).unwrap_or(folder);
    let git = Git::with_users_settings(&git_dir).work_tree(top);
    let ignored =
        git.args(["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"]).bytes()?;
    let paths: Vec<PathBuf> =
        entries(&ignored).map(|entry| OsString::from_vec(entry.to_vec()).into()).collect();
    let within = paths.iter().filter_map(|path| path.strip_prefix(inner).ok()?.to_str().map(str::to_owned));
    Ok((!paths.iter().any(|path| inner.starts_with(path))).then(|| within.collect()))
}

pub fn is_litter(path: &RepoPath) -> bool {
    path.as_str().split_inclusive('/').any(|part| LITTER.contains(&part))
}

/// The ignore patterns for litter and for the paths `leave_out`.
pub fn ignore_patterns(leave_out: &[String]) -> Vec<String> {
    let literal = |c: char| if "*?[\\ ".contains(c) { format!("\\{c}") } else { c.to_string() };
    let anchored = leave_out.iter().map(|path| format!("/{}", path.chars().map(literal).collect::<String>()));
    LITTER.map(String::from).into_iter().chain(anchored).collect()
}

/// Brings the index in line with the folder, as `git add -A` would.
pub fn stage_everything(git: impl Fn() -> Git, leave_out: &[String]) -> Result<()> {
    let untracked = stage_tracked(&git, leave_out)?;
    // git lists a repository inside the tree as one folder, and would drop its files in silence.
    if let Some(folder) = untracked.iter().find(|entry| entry.ends_with(b"/")) {
        let name = RepoPath::from_bytes(folder);
        return Err(Error::input(format!("{name} is a git repository inside the tree"))
            .hint("name it in .gitignore, or remove its .git folder"));
    }
    stage_files(git(), &Vec::from_iter(untracked.iter().map(Vec::as_slice)))
}

/// Returns what is untracked and not ignored.
pub(crate) fn stage_tracked(git: impl Fn() -> Git, leave_out: &[String]) -> Result<Vec<Vec<u8>>> {
    git().args(["add", "--update", "--sparse"]).run()?;
    let excludes = ignore_patterns(leave_out).into_iter().map(|pattern| format!("--exclude={pattern}"));
    let untracked =
        git().args(["ls-files", "-z", "--others", "--exclude-standard"]).args(excludes).bytes()?;
    Ok(entries(&untracked).map(<[u8]>::to_vec).collect())
}

/// Changes only the index. `hash_length` is that of the repository's hashes.
pub fn stage_changes(git: Git, changes: &[FileChange], hash_length: usize) -> Result<()> {
    // Deletions come first, so that a file can take the place of a folder.
    let (deleted, written): (Vec<_>, Vec<_>) = changes.iter().partition(|change| change.after.is_none());
    let mut input = Vec::new();
    for change in deleted.into_iter().chain(written) {
        input.extend(match &change.after {
            Some(FileVersion { mode, hash }) => format!("{mode} {hash}\t").into_bytes(),
            None => format!("0 {}\t", "0".repeat(hash_length)).into_bytes(),
        });
        input.extend(change.path.to_bytes());
        input.push(0);
    }
    git.args(["update-index", "-z", "--index-info"]).input(input).run()
}

pub fn stage_files(git: Git, files: &[&[u8]]) -> Result<()> {
    if files.is_empty() {
        return Ok(());
    }
    git.args(["update-index", "--add", "--replace", "-z", "--stdin"]).paths(files).run()
}

/// Writes a file, and the folders that lead to it.
pub fn write_file(path: &Path, content: &[u8]) -> Result<()> {
    path.parent()
        .map_or(Ok(()), fs::create_dir_all)
        .and_then(|()| fs::write(path, content))
        .map_err(cannot("write", path))
}

/// An index file of our own, so that the user's is never touched.
pub(crate) struct ScratchIndex(tempfile::TempDir);

impl ScratchIndex {
    pub(crate) fn new() -> Result<Self> {
        crate::temporary_folder().map(Self)
    }

    pub(crate) fn path(&self) -> PathBuf {
        self.0.path().join("index")
    }
}
