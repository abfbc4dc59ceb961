//! What git gives a private checkout besides its files: a `.git` of its own that only borrows objects, with copies of
//! the branches and tags, and the files of its submodules.

use std::ffi::OsStr;
use std::fs::{self, File, FileTimes};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use sameworld_core::files::RepoPath;
use sameworld_core::text::digest;
use sameworld_core::{Error, Result};
use sameworld_git::{
    Repository, SUBMODULE, Snapshot, WorkTree, cannot, entries, ignore_patterns, write_file,
};

use crate::checkout::Checkout;
use crate::command_runner::CommandRunner;
use crate::listing::{inside, remove};

const BRANCH: &str = "refs/heads/snapshot";
/// It holds every ref, so git reads it to find any commit.
const REFS: &str = ".git/packed-refs";
/// Beside the tree: the paths that are no part of it, each ending in NUL.
const LEFT_OUT: &str = "left-out";

impl CommandRunner {
    /// A line with its hash for each branch and tag.
    fn refs(&self) -> Result<&[u8]> {
        let format = "--format=%(objectname) %(refname)";
        let list = || {
            self.repository.git().args(["for-each-ref", format, "refs/heads", "refs/remotes", "refs/tags"])
        };
        self.refs.get_or_init(|| list().bytes()).as_deref().map_err(Error::clone)
    }

    pub(crate) fn tags(&self) -> Result<String> {
        Ok(String::from_utf8_lossy(self.refs()?)
            .lines()
            .filter(|line| line.contains(" refs/tags/"))
            .collect())
    }

    /// The digest of what a command can learn from git about `snapshot`, but for the time of its own commit.
    pub fn history(&self, snapshot: &Snapshot) -> Result<String> {
        let options =
            ["rev-list", "--max-count=1", "--no-commit-header", "--format=%P %an %ae %B", &snapshot.commit];
        Ok(digest(&[&self.repository.git().args(options).text()?, &String::from_utf8_lossy(self.refs()?)]))
    }
}

/// The dependencies in the folder of a checkout whose command was killed.
pub fn left_out_of(folder: &Path) -> Vec<String> {
    let listing = fs::read(folder.join(LEFT_OUT)).unwrap_or_default();
    entries(&listing).map(|path| RepoPath::from_bytes(path).to_string()).collect()
}

impl Checkout<'_> {
    pub(crate) fn give_own_git(&self) -> Result<()> {
        const SHA1_LENGTH: usize = 40;
        let (own, shared) = (self.path().join(".git"), self.runner.repository.common_dir());
        let format = match self.snapshot.commit.len() {
            SHA1_LENGTH => "[core]\nrepositoryformatversion = 0\n",
            _ => "[core]\nrepositoryformatversion = 1\n[extensions]\nobjectformat = sha256\n",
        };
        let write_line = |name: &str, text: &[u8]| write_file(&own.join(name), &[text, b"\n"].concat());
        remove(&own)?;
        write_file(&own.join("config"), format.as_bytes())?;
        write_line("HEAD", format!("ref: {BRANCH}").as_bytes())?;
        write_line("objects/info/alternates", self.runner.repository.objects().as_os_str().as_bytes())?;
        write_line("info/exclude", ignore_patterns(&self.left_out).join("\n").as_bytes())?;
        write_file(&self.folder().join(LEFT_OUT), self.left_out.join("\0").as_bytes())?;
        for name in ["shallow", "info/attributes"] {
            if let Ok(content) = fs::read(shared.join(name)) {
                write_file(&own.join(name), &content)?;
            }
        }
        let is_in_the_way = |line: &&[u8]| {
            let name = line.trim_ascii_end().get(self.snapshot.commit.len() + 1..).unwrap_or_default();
            Path::new(OsStr::from_bytes(name)).starts_with(BRANCH)
        };
        let others =
            self.runner.refs()?.split_inclusive(|&byte| byte == b'\n').filter(|it| !is_in_the_way(it));
        let head = format!("{} {BRANCH}\n", self.snapshot.commit);
        let refs = self.path().join(REFS);
        write_file(&refs, &Vec::from_iter(others.chain([head.as_bytes()])).concat())?;
        fs::create_dir_all(own.join("refs/heads"))
            .and_then(|()| {
                File::open(&refs)?.set_times(FileTimes::new().set_accessed(SystemTime::UNIX_EPOCH))
            })
            // A link keeps the index's time, by which git knows which files it must read again.
            .and_then(|()| fs::hard_link(self.index(), own.join("index")))
            .map_err(cannot("write in", &own))
    }

    /// Keeps the checkout's git from opening every file that was written in the same second as the index.
    pub(crate) fn age_index(&self) -> Result<()> {
        let own = self.path().join(".git/index");
        remove(&own)?;
        let later = SystemTime::now() + Duration::from_secs(2);
        fs::copy(self.index(), &own)
            .and_then(|_| File::open(&own)?.set_modified(later))
            .map_err(cannot("write", &own))
    }

    /// Whether its command may have asked git about a commit or a ref. True where reads leave no time.
    pub fn has_read_history(&self) -> bool {
        let refs = self.path().join(REFS);
        let is_read = || !refs.metadata().is_ok_and(|found| found.atime() == 0);
        is_read() || fs::read(&refs).is_err() || !is_read()
    }

    /// Fills each submodule that the user has checked out. In a checkout that `was_used`, it also removes the
    /// repositories that a command made in tracked folders, which git never cleans.
    pub(crate) fn renew_inner_repositories(&self, was_used: bool) -> Result<()> {
        if !was_used && !self.path().join(".gitmodules").exists() {
            return Ok(());
        }
        self.renew_inside(&self.runner.repository, &self.snapshot.tree, Path::new(""))
    }

    fn renew_inside(&self, repository: &Repository, revision: &str, prefix: &Path) -> Result<()> {
        let listing = repository.git().args(["ls-tree", "-rdz", revision]).bytes()?;
        for line in entries(&listing) {
            let mut parts = line.splitn(2, |&byte| byte == b'\t');
            let (header, name) = (String::from_utf8_lossy(parts.next().unwrap_or_default()), parts.next());
            let path = prefix.join(OsStr::from_bytes(name.unwrap_or_default()));
            remove(&self.path().join(&path).join(".git"))?;
            if header.starts_with(SUBMODULE) {
                self.fill_submodule(&path, header.rsplit(' ').next().unwrap_or_default())?;
            }
        }
        Ok(())
    }

    fn fill_submodule(&self, path: &Path, commit: &str) -> Result<()> {
        let at = |top: PathBuf| {
            WorkTree::around(&top).filter(|tree| tree.top == top).map(|tree| tree.repository())
        };
        let copies = Vec::from_iter(self.runner.homes().iter().filter_map(|home| at(home.join(path))));
        let (folder, name) = (self.path().join(path), path.display());
        let index = self.folder().join(format!("index-{:.16}", digest(&[&name.to_string()])));
        let Some(repository) = copies.iter().find(|copy| copy.snapshot(commit).is_ok()) else {
            if copies.is_empty() {
                return inside(&folder).chain([index]).try_for_each(|left| remove(&left));
            }
            let error = Error::not_found(format!("the submodule {name} lacks the commit {commit:.12}"));
            return Err(error.hint(format!("run `git fetch` in {name}")));
        };
        repository.check_out(commit, &folder, &index)?;
        let prefix = format!("{name}/");
        let kept = self.left_out.iter().filter_map(|path| path.strip_prefix(&prefix));
        let excludes = kept.map(|path| format!("--exclude=/{path}"));
        repository.git().work_tree(&folder).index(&index).args(["clean", "-qffdx"]).args(excludes).run()?;
        self.renew_inside(repository, commit, path)
    }
}
