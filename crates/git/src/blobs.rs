//! Reads many files of many trees through one git process.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::io::{self, Read};
use std::path::Path;

use sameworld_core::files::RepoPath;
use sameworld_core::ids::{BlobId, CommitId};
use sameworld_core::{Error, Result};

use crate::Repository;
use crate::conversation::Conversation;
use crate::git::{Git, entries};

/// A `git cat-file` that is kept running.
pub struct Blobs(Conversation);

/// One commit's change to one file. A side with no such file has no hash.
#[derive(Clone, Debug)]
pub struct Revision {
    pub commit: CommitId,
    pub author: String,
    pub subject: String,
    pub path: String,
    pub before: Option<BlobId>,
    pub after: Option<BlobId>,
}

impl Blobs {
    pub(crate) fn of(git: Git) -> Result<Self> {
        Conversation::with(git.args(["cat-file", "--batch-command"])).map(Self)
    }

    /// The start of a blob, up to `most_bytes`.
    pub fn read(&mut self, hash: &BlobId, most_bytes: u64) -> Result<Vec<u8>> {
        self.content("blob", hash, most_bytes).map_err(unreadable(hash))
    }

    /// Like [`Self::read`], for any name of a blob, such as `HEAD:PATH`, that may not exist.
    pub fn find(&mut self, name: &str, most_bytes: u64) -> Result<Option<Vec<u8>>> {
        if name.contains(['\n', '\r']) {
            return Ok(None);
        }
        match self.content("blob", name, most_bytes) {
            Ok(content) => Ok(Some(content)),
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(None),
            Err(cause) => Err(unreadable(name)(cause)),
        }
    }

    /// An object's kind and size. With the verb `contents`, its bytes and a line break follow.
    fn header(&mut self, verb: &str, name: &str) -> io::Result<(String, u64)> {
        let header = self.0.ask(&format!("{verb} {name}"))?;
        let mut words = header.rsplit(' ');
        let size = words.next().and_then(|size| size.parse().ok()).ok_or(io::ErrorKind::NotFound)?;
        Ok((words.next().unwrap_or_default().to_owned(), size))
    }

    fn content(&mut self, kind: &str, name: &str, most_bytes: u64) -> io::Result<Vec<u8>> {
        let (found, size) = self.header("contents", name)?;
        let (answers, mut content) = (&mut self.0.answers, Vec::new());
        answers.take(size.min(most_bytes)).read_to_end(&mut content)?;
        io::copy(&mut answers.take(size.saturating_sub(most_bytes) + 1), &mut io::sink())?;
        if found == kind { Ok(content) } else { Err(io::ErrorKind::NotFound.into()) }
    }

    pub(crate) fn tree(&mut self, hash: &str) -> Result<Vec<u8>> {
        self.content("tree", hash, u64::MAX).map_err(unreadable(hash))
    }

    pub(crate) fn require(&mut self, hash: &BlobId) -> Result<()> {
        self.header("info", hash).map(drop).map_err(unreadable(hash))
    }
}

pub(crate) fn unreadable<E: Display>(name: &str) -> impl Fn(E) -> Error {
    move |cause| Error::system(format!("read the git object {name}"), cause)
}

impl Repository {
    pub fn blobs(&self) -> Result<Blobs> {
        Blobs::of(self.reader())
    }

    /// The regular files of a tree, with their hashes. Links and submodules are left out.
    pub fn files(&self, tree: &str) -> Result<BTreeMap<String, BlobId>> {
        let listing = self.reader().args(["ls-tree", "-r", "-z", "--full-tree", tree]).bytes()?;
        let file = |entry: &[u8]| {
            let entry = RepoPath::from_bytes(entry);
            let (header, path) =
                entry.as_str().split_once('\t').filter(|(header, _)| header.starts_with("100"))?;
            Some((path.to_owned(), header.rsplit(' ').next()?.into()))
        };
        Ok(entries(&listing).filter_map(file).collect())
    }

    /// The files of the working tree at `top` that git tracks or does not ignore.
    pub fn working_files(&self, top: &Path) -> Result<Vec<RepoPath>> {
        let git = Git::with_users_settings(&self.git_dir).work_tree(top);
        Ok(entries(&git.args(["ls-files", "-z", "--cached", "--others", "--exclude-standard"]).bytes()?)
            .map(RepoPath::from_bytes)
            .collect())
    }

    /// What the newest `limit` commits of `range` did to each file, newest first and without merges.
    pub fn revisions(&self, range: &str, limit: usize) -> Result<Vec<Revision>> {
        let format = "--format=%x01%H%x01%an%x01%s";
        let walk = ["--no-merges", "--topo-order", &format!("--max-count={limit}"), range, "--"];
        let commits = self.git().args(["rev-list"]).args(walk).bytes()?;
        let log = self
            .git()
            .args(["diff-tree", "--stdin", "-r", "-z", "--no-renames", format])
            .input(commits)
            .bytes()?;
        let (mut revisions, mut commit) = (Vec::new(), Vec::new());
        let mut parts = entries(&log);
        while let Some(part) = parts.next().map(String::from_utf8_lossy) {
            if let Some((_, header)) = part.split_once('\u{1}') {
                commit = header.splitn(3, '\u{1}').map(str::to_owned).collect();
            } else if let ([hash, author, subject], [_, _, before, after, _], Some(path)) =
                (&commit[..], &part.split_whitespace().collect::<Vec<_>>()[..], parts.next())
            {
                let blob = |hash: &str| hash.bytes().any(|digit| digit != b'0').then(|| hash.into());
                let (commit, author, subject) = (hash.into(), author.clone(), subject.trim().to_owned());
                let path = RepoPath::from_bytes(path).to_string();
                revisions.push(Revision {
                    commit,
                    author,
                    subject,
                    path,
                    before: blob(before),
                    after: blob(after),
                });
            }
        }
        Ok(revisions)
    }
}
