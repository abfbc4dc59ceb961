//! A live checkout. No lock of git's is taken, and only an undo writes its index.

mod files;
pub(crate) mod hidden;
mod processes;
mod submodules;

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Component, Path, PathBuf};

use sameworld_core::collections::Gather;
use sameworld_core::files::{FileVersion, RepoPath};
use sameworld_core::ids::CommitId;
use sameworld_core::{Error, Result};

pub use processes::is_running;

use crate::Repository;
use crate::discover::{git_dir_of, require_trusted, shared_part};
use crate::git::{Git, despite_writers, entries};

const DETACHED: &str = "a detached HEAD";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WorkTree {
    /// With no symbolic link in it.
    pub top: PathBuf,
    pub git_dir: PathBuf,
    pub common_dir: PathBuf,
}

#[derive(Clone, Debug, Default)]
pub struct Status {
    /// `None` before the first commit.
    pub commit: Option<CommitId>,
    /// Tracked files come first.
    pub entries: Vec<Entry>,
    /// Only if asked for. A folder that is ignored as a whole is one name, with a slash at its end.
    pub ignored: Vec<RepoPath>,
}

/// A file that is not the same in the last commit, the index and the working tree.
#[derive(Clone, Debug)]
pub struct Entry {
    pub path: RepoPath,
    pub committed: Option<FileVersion>,
    pub staged: Option<FileVersion>,
    /// As git sees it, which need not trust the file system. `None` if git does not say.
    pub mode_on_disk: Option<String>,
    /// The working tree differs from the index.
    pub is_modified: bool,
    pub is_untracked: bool,
    pub is_unmerged: bool,
    /// It is marked assume-unchanged or skip-worktree, so git stages no change of it.
    pub is_hidden: bool,
    /// It is marked skip-worktree, so git does not overwrite it either.
    pub is_skipped: bool,
}

#[derive(Clone, Debug)]
pub struct StashEntry {
    pub commit: CommitId,
    pub subject: String,
}

/// When a file last changed. Unlike the time of modification, this cannot be copied or set.
pub fn changed_at(file: &Path) -> Option<std::time::SystemTime> {
    let found = file.symlink_metadata().ok()?;
    let since = std::time::Duration::new(found.ctime().try_into().ok()?, found.ctime_nsec().try_into().ok()?);
    std::time::UNIX_EPOCH.checked_add(since)
}

/// Changes whenever the file does. `None` on a file system whose times are too coarse for that.
pub fn stamp(file: &Path) -> Option<String> {
    match fs::symlink_metadata(file) {
        Ok(found) => (found.ctime_nsec() != 0).then(|| stamp_of(&found)),
        Err(_) => Some("absent".to_owned()),
    }
}

pub fn stamp_of(found: &fs::Metadata) -> String {
    format!("{:x}.{:x}.{:x}.{:x}", found.len(), found.ino(), found.ctime(), found.ctime_nsec())
}

/// `path` without symbolic links, as far as it exists.
pub fn real_path(path: &Path) -> PathBuf {
    let existing = path.ancestors().find_map(|above| Some((above, fs::canonicalize(above).ok()?)));
    let Some((above, mut real)) = existing else { return path.to_owned() };
    for part in path.strip_prefix(above).unwrap_or(Path::new("")).components() {
        match part {
            Component::ParentDir => drop(real.pop()),
            part => real.push(part),
        }
    }
    real
}

impl WorkTree {
    /// The innermost checkout that holds `path`, which comes from [`real_path`].
    pub fn around(path: &Path) -> Option<Self> {
        let checkout = |top: &Path| Some((top.to_owned(), git_dir_of(top).filter(|git_dir| git_dir != top)?));
        let (top, git_dir) = path.ancestors().find_map(checkout)?;
        let git_dir = real_path(&git_dir);
        Some(Self { top, common_dir: shared_part(&git_dir), git_dir })
    }

    /// A plain folder. To every question for git, the answer is that it cannot tell.
    pub fn without_git(top: PathBuf) -> Self {
        Self { git_dir: top.join(".git"), common_dir: top.join(".git"), top }
    }

    pub fn has_git(&self) -> bool {
        self.git_dir.is_dir()
    }

    /// The checkout of which this one is a submodule.
    pub fn superproject(&self) -> Option<Self> {
        // A submodule that was added where it lay keeps its own git folder.
        let has_link = |outer: &Self| {
            let name = outer.name_of(&self.top).filter(|_| outer.has_submodules());
            name.is_some_and(|name| outer.tracked(std::slice::from_ref(&name)).is_ok_and(|it| it == [name]))
        };
        Self::around(self.top.parent()?).filter(|outer| {
            self.git_dir.starts_with(outer.git_dir.join("modules"))
                || (self.git_dir == self.common_dir && has_link(outer))
        })
    }

    /// `.` for the main checkout, and git's own name for any other. It survives a move.
    pub fn name(&self) -> String {
        match self.git_dir.file_name().filter(|_| self.git_dir != self.common_dir) {
            Some(name) => name.to_string_lossy().replace(char::is_control, "_"),
            None => ".".to_owned(),
        }
    }

    /// The name here of a path from [`real_path`]. It is empty for the top, and git's own files have none.
    pub fn name_of(&self, path: &Path) -> Option<RepoPath> {
        let inner = path.strip_prefix(&self.top).ok().filter(|inner| !inner.starts_with(".git"))?;
        Some(RepoPath::from_bytes(inner.as_os_str().as_bytes()))
    }

    pub fn path_of(&self, path: &RepoPath) -> PathBuf {
        self.top.join(OsString::from_vec(path.to_bytes()))
    }

    /// The tops of the repository's checkouts other than its main one.
    pub fn linked_tops(&self) -> Vec<PathBuf> {
        let top = |entry: fs::DirEntry| {
            let link = fs::read(entry.path().join("gitdir")).ok()?;
            Some(real_path(entry.path().join(OsString::from_vec(link.trim_ascii_end().to_vec())).parent()?))
        };
        fs::read_dir(self.common_dir.join("worktrees"))
            .into_iter()
            .flatten()
            .flatten()
            .filter_map(top)
            .collect()
    }

    pub fn repository(&self) -> Repository {
        Repository::at(self.git_dir.clone())
    }

    fn git(&self) -> Result<Git> {
        if !self.has_git() {
            return Err(Error::input(format!("{} is not a git checkout", self.top.display())));
        }
        require_trusted(&self.top)?;
        Ok(Git::with_users_settings(&self.git_dir).work_tree(&self.top))
    }

    /// The stash entry that a merge or a rebase holds until it ends.
    pub fn autostash(&self) -> Option<CommitId> {
        let held = |folder: &str| fs::read_to_string(self.git_dir.join(folder).join("autostash")).ok();
        let of_rebase = held("rebase-merge").or_else(|| held("rebase-apply"));
        self.commit_of(of_rebase.as_deref().map_or("MERGE_AUTOSTASH", str::trim))
    }

    pub fn is_set(&self, setting: &str) -> bool {
        self.git()
            .and_then(|git| git.args(["config", "--type=bool", setting]).text())
            .is_ok_and(|value| value == "true")
    }

    /// Then the files `HEAD` and `CHERRY_PICK_HEAD` say nothing.
    fn has_reftable(&self) -> bool {
        self.common_dir.join("reftable").is_dir()
    }

    /// Set if git must be asked what `HEAD` and its like are. It changes whenever they may have.
    pub fn stamp_of_hidden_refs(&self) -> Option<String> {
        if self.has_reftable() {
            return Some(fs::read_to_string(self.git_dir.join("reftable/tables.list")).unwrap_or_default());
        }
        Some(fs::read_link(self.git_dir.join("HEAD")).ok()?.to_string_lossy().into_owned())
    }

    /// The branch that is checked out or being rebased.
    pub fn branch(&self) -> String {
        self.known_branch().unwrap_or_else(|| DETACHED.to_owned())
    }

    /// The same, or `None` if git cannot tell.
    pub fn known_branch(&self) -> Option<String> {
        let read = |name: &str| fs::read_to_string(self.git_dir.join(name)).ok();
        let name = if self.stamp_of_hidden_refs().is_some() {
            self.git().ok()?.args(["symbolic-ref", "-q", "HEAD"]).text_if_found().ok()?
        } else {
            read("HEAD")?.strip_prefix("ref: ").map(str::to_owned)
        };
        let name = name.or_else(|| read("rebase-merge/head-name")).or_else(|| read("rebase-apply/head-name"));
        Some(
            name.as_deref()
                .and_then(|name| name.trim().strip_prefix("refs/heads/"))
                .unwrap_or(DETACHED)
                .to_owned(),
        )
    }

    /// Whether a merge, a rebase or the like is under way, whose files are nobody's own work.
    pub fn is_integrating(&self) -> bool {
        let (files, refs) = (
            ["MERGE_HEAD", "SQUASH_MSG", "rebase-merge", "rebase-apply"],
            ["CHERRY_PICK_HEAD", "REVERT_HEAD"],
        );
        files.iter().chain(&refs).any(|sign| self.git_dir.join(sign).exists())
            || (self.has_reftable() && refs.iter().any(|name| self.commit_of(name).is_some()))
    }

    pub fn status(&self, lists_ignored: bool) -> Result<Status> {
        // The folder that holds a bare repository and its worktrees is no checkout itself.
        if self.git_dir == self.common_dir && !self.git_dir.join("index").exists() && self.is_set("core.bare")
        {
            return Ok(Status::default());
        }
        let ignored = lists_ignored.then_some("--ignored=matching");
        let output =
            despite_writers(|| status_of(self.git()?).args(["--untracked-files=all"]).args(ignored).bytes())?;
        let commit = entries(&output).find_map(|line| line.strip_prefix(b"# branch.oid "));
        let commit =
            commit.filter(|id| *id != b"(initial)").map(|id| CommitId::from(String::from_utf8_lossy(id)));
        let mut listed: Vec<Entry> = entries(&output).filter_map(status_entry).collect();
        // Before the first commit, each file of the index is listed.
        let hash = commit.as_deref().or(listed.iter().find_map(|entry| Some(&*entry.staged.as_ref()?.hash)));
        if let Some(hash) = hash {
            let mut hidden = self.hidden_changes(hash.len() / 2)?;
            let paths: BTreeSet<&RepoPath> = hidden.iter().map(|entry| &entry.path).gather();
            listed.retain(|entry| !paths.contains(&entry.path));
            hidden.append(&mut listed);
            listed = hidden;
        }
        let ignored = entries(&output).filter_map(|line| line.strip_prefix(b"! ")).map(RepoPath::from_bytes);
        Ok(Status { commit, entries: listed, ignored: ignored.collect() })
    }

    /// The files of the index at or under `paths`.
    pub fn tracked(&self, paths: &[RepoPath]) -> Result<Vec<RepoPath>> {
        let git =
            self.git()?.args(["ls-files", "-z", "--"]).args(paths.iter().map(|path| self.path_of(path)));
        Ok(entries(&git.bytes()?).map(RepoPath::from_bytes).collect())
    }

    /// How an index differs from `commit`. Without a file, that is the checkout's own index.
    pub fn staged(&self, commit: Option<&CommitId>, index: Option<&Path>) -> Result<Vec<Entry>> {
        let empty = || self.git()?.args(["hash-object", "-t", "tree", "--stdin"]).text();
        let base = commit.map_or_else(empty, |commit| Ok(commit.to_string()))?;
        let git = index.into_iter().fold(self.git()?, Git::index);
        let options =
            ["--cached", "-z", "--no-renames", "--ita-invisible-in-index", "--ignore-submodules=all"];
        let output = git.args(["diff-index"]).args(options).args([&base, "--"]).bytes()?;
        let entry = |[header, path]: &[&[u8]; 2]| {
            let fields: Vec<_> = header.strip_prefix(b":")?.split(|&byte| byte == b' ').collect();
            let [old_mode, new_mode, old, new, letter] = fields[..] else { return None };
            let (committed, staged) = (version(old_mode, old), version(new_mode, new));
            Some(Entry { committed, staged, is_unmerged: letter == b"U", ..Entry::at(path) })
        };
        Ok(entries(&output).collect::<Vec<_>>().as_chunks().0.iter().filter_map(entry).collect())
    }

    /// The tracked text files with a line that matches this regular expression.
    pub fn files_with_lines(&self, pattern: &str) -> Result<Vec<RepoPath>> {
        let git = self.git()?.args(["grep", "-I", "-l", "-z", "--no-color", "-E", "-e", pattern]);
        Ok(entries(&git.answer(&[0, 1])?.1).map(RepoPath::from_bytes).collect())
    }

    /// Whether git would run one of these hooks. True also if it cannot tell.
    pub fn has_hook(&self, names: &[&str]) -> bool {
        let Ok(folder) = self.git().and_then(|git| git.args(["rev-parse", "--git-path", "hooks"]).bytes())
        else {
            return true;
        };
        let folder = self.top.join(OsString::from_vec(folder.trim_ascii_end().to_vec()));
        names
            .iter()
            .any(|name| folder.join(name).metadata().is_ok_and(|it| it.permissions().mode() & 0o111 != 0))
    }

    /// Newest first.
    pub fn stash(&self) -> Result<Vec<StashEntry>> {
        let listing = self.git()?.args(["stash", "list", "--format=%H %gs"]).text()?;
        let entry =
            |(commit, subject): (&str, &str)| StashEntry { commit: commit.into(), subject: subject.into() };
        Ok(listing.lines().filter_map(|line| line.split_once(' ')).map(entry).collect())
    }

    pub fn stashed_files(&self, entry: &StashEntry) -> Result<Vec<RepoPath>> {
        let options = ["--name-only", "-z", "--no-renames", "--include-untracked", &entry.commit];
        let listing = self.git()?.args(["stash", "show"]).args(options).bytes()?;
        Ok(entries(&listing).map(RepoPath::from_bytes).collect())
    }

    pub fn commit_of(&self, revision: &str) -> Option<CommitId> {
        let name = format!("{revision}^{{commit}}");
        self.git().ok()?.args(["rev-parse", "--verify", "--quiet", "--end-of-options", &name]).id().ok()
    }

    /// Whether a pattern ignores `path`, be it tracked or not. `None` if git cannot tell.
    pub fn ignores(&self, path: &RepoPath) -> Option<bool> {
        let (file, (tree, _)) = (self.path_of(path), self.holder(path));
        let git = tree.git().ok()?.env("GIT_LITERAL_PATHSPECS", "0").args([
            "check-ignore",
            "-q",
            "--no-index",
            "--",
        ]);
        git.args([file]).answer(&[0, 1]).ok().map(|(exit, _)| exit == 0)
    }
}

impl Entry {
    pub fn at(path: &[u8]) -> Self {
        Self {
            path: RepoPath::from_bytes(path),
            committed: None,
            staged: None,
            mode_on_disk: None,
            is_modified: false,
            is_untracked: false,
            is_unmerged: false,
            is_hidden: false,
            is_skipped: false,
        }
    }
}

fn status_of(git: Git) -> Git {
    let format = ["--porcelain=v2", "-z", "--branch", "--no-ahead-behind", "--no-renames"];
    git.args(["status"]).args(format).args(["--ignore-submodules=all"])
}

fn version(mode: &[u8], hash: &[u8]) -> Option<FileVersion> {
    let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
    (mode != b"000000").then(|| FileVersion { mode: text(mode), hash: text(hash).into() })
}

/// One entry of `git status --porcelain=v2 -z`.
pub fn status_entry(line: &[u8]) -> Option<Entry> {
    let fields = |count| line.splitn(count, |&byte| byte == b' ').collect::<Vec<_>>();
    match line.first()? {
        b'1' => {
            let [_, letters, _, old_mode, new_mode, on_disk, old, new, path] = fields(9)[..] else {
                return None;
            };
            let (committed, staged) = (version(old_mode, old), version(new_mode, new));
            let (mode_on_disk, is_modified) =
                (version(on_disk, b"").map(|it| it.mode), !letters.ends_with(b"."));
            Some(Entry { committed, staged, mode_on_disk, is_modified, ..Entry::at(path) })
        }
        b'u' => {
            let [_, _, _, _, our_mode, _, _, _, ours, _, path] = fields(11)[..] else { return None };
            let ours = version(our_mode, ours);
            Some(Entry {
                committed: ours.clone(),
                staged: ours,
                is_modified: true,
                is_unmerged: true,
                ..Entry::at(path)
            })
        }
        // A name with a slash at its end is a repository of its own.
        b'?' if !line.ends_with(b"/") => {
            Some(Entry { is_modified: true, is_untracked: true, ..Entry::at(line.get(2..)?) })
        }
        _ => None,
    }
}
