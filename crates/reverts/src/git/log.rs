//! Commits, and the files that they change. Only plumbing is used, which no user's setting alters.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use foldhash::HashMap;
use gix_hash::ObjectId;
use sameworld_base::{Error, Result};
use sameworld_git::{Git, entries};

use super::Objects;
use crate::detect::delta::Version;
use crate::detect::timeline::{Commit, FileChange, Timeline};
use crate::{limits, parallel};

/// How many commits one git process compares. Fewer would not pay for its start.
const FEWEST_IN_BATCH: usize = 32;
const MOST_IN_BATCH: usize = 256;

pub struct Log<'a> {
    git_dir: &'a Path,
    pub objects: Objects,
    pub is_shallow: bool,
}

impl<'a> Log<'a> {
    pub fn open(git_dir: &'a Path) -> Result<Self> {
        let questions = ["--is-shallow-repository", "--show-object-format", "--git-path", "objects"];
        let output = Git::new(git_dir).args(["rev-parse"]).args(questions).bytes()?;
        let mut answers = output.strip_suffix(b"\n").unwrap_or(&output).splitn(3, |&byte| byte == b'\n');
        let is_shallow = answers.next() == Some(b"true");
        let hash =
            if answers.next() == Some(b"sha256") { gix_hash::Kind::Sha256 } else { gix_hash::Kind::Sha1 };
        let folder = OsStr::from_bytes(answers.next().unwrap_or_default());
        Ok(Self { git_dir, objects: Objects::open(folder.into(), hash)?, is_shallow })
    }

    /// In a partial clone, git would otherwise download and write what it lacks.
    pub fn git(&self) -> Git {
        Git::new(self.git_dir).env("GIT_NO_LAZY_FETCH", "1")
    }

    /// The hashes that `git rev-list` gives for `arguments`.
    pub fn list(&self, arguments: &[&str]) -> Result<Vec<String>> {
        let output = self.git().args(["rev-list"]).args(arguments).args(["--"]).text()?;
        Ok(output.lines().map(str::to_owned).collect())
    }

    /// The same commits, with their messages.
    pub fn commits(&self, arguments: &[&str]) -> Result<Vec<Commit>> {
        let format = ["rev-list", "--no-commit-header", "--encoding=UTF-8", "--format=%x00%H %P%n%an%n%B"];
        let output = self.git().args(format).args(arguments).args(["--"]).bytes()?;
        let commit = |entry| {
            let entry = String::from_utf8_lossy(entry);
            let mut fields = entry.splitn(3, '\n');
            let mut hashes = fields.next()?.split_whitespace().map(str::to_owned);
            let (author, message) = (fields.next()?.to_owned(), fields.next()?.trim().to_owned());
            Some(Commit { id: hashes.next()?, parents: hashes.collect(), author, message })
        };
        Ok(entries(&output).filter_map(commit).collect())
    }

    /// `commit`, followed by the commits that it merged.
    pub fn with_merged(&self, commit: &Commit) -> Result<Vec<Commit>> {
        match &commit.parents[..] {
            [first, _, ..] => self.commits(&["--topo-order", &commit.id, "--not", first]),
            _ => Ok(vec![commit.clone()]),
        }
    }

    /// Runs `search` on the newest `length` commits of `tip`, and again on more while it finds them too few.
    pub fn search<T>(
        &self,
        tip: &str,
        mut length: usize,
        search: impl Fn(&mut Timeline) -> Result<T>,
    ) -> Result<(Timeline, T)> {
        loop {
            let mut timeline = self.timeline(tip, length)?;
            let may_have_more = timeline.steps.len() == length;
            let found = search(&mut timeline)?;
            if !(may_have_more && timeline.is_too_short()) {
                return Ok((timeline, found));
            }
            length *= 4;
        }
    }

    /// Whether `timeline` starts where a shallow clone was cut off.
    pub fn starts_at_cut(&self, timeline: &Timeline) -> Result<bool> {
        let first = timeline.steps.first().map(|step| &step.commit);
        let Some(first) = first.filter(|first| self.is_shallow && first.parents.is_empty()) else {
            return Ok(false);
        };
        // Only the object itself still names its parents.
        let object = self.git().args(["cat-file", "commit", &first.id]).text()?;
        Ok(object.lines().nth(1).is_some_and(|line| line.starts_with("parent ")))
    }

    /// The newest `length` first-parent commits of `tip`. One without a parent has no changes, since
    /// no older tree existed, or none is known.
    pub fn timeline(&self, tip: &str, length: usize) -> Result<Timeline> {
        let commits =
            self.commits(&["--first-parent", "--reverse", &format!("--max-count={length}"), tip])?;
        let size = commits.len().div_ceil(parallel::threads()).clamp(FEWEST_IN_BATCH, MOST_IN_BATCH);
        let batches: Vec<&[Commit]> = commits.chunks(size).collect();
        let compare = |(): &(), batch: usize| {
            let pair = |commit: &Commit| Some(format!("{} {}\n", commit.id, commit.parents.first()?));
            self.diff_tree(&["--stdin"], batches[batch].iter().filter_map(pair).collect())
        };
        let mut changes = HashMap::default();
        for batch in parallel::map(batches.len(), || (), compare) {
            changes.extend(batch?);
        }
        let mut timeline = Timeline::default();
        for commit in commits {
            let files = changes.remove(&commit.id).unwrap_or_default();
            timeline.push(commit, files);
        }
        Ok(timeline)
    }

    /// From one commit or tree to another.
    pub fn changes(&self, from: &str, to: &str) -> Result<Vec<FileChange>> {
        Ok(self.diff_tree(&[from, to, "--"], String::new())?.into_values().next().unwrap_or_default())
    }

    fn diff_tree(&self, arguments: &[&str], input: String) -> Result<HashMap<String, Vec<FileChange>>> {
        let run = |renames: &str| {
            let limit = format!("-l{}", limits::RENAME_CANDIDATES);
            let git = self.git().args([
                "diff-tree",
                "-r",
                "-z",
                "--raw",
                "--no-abbrev",
                "--ignore-submodules=none",
            ]);
            git.args([renames, &limit]).args(arguments).input(input.clone().into_bytes()).bytes()
        };
        // Only exact renames can be found among files that a partial clone lacks.
        let output = run("-M").or_else(|_| run("-M100%"));
        let output = output.map_err(|error| {
            error.hint("a clone made with `--filter=tree:0` lacks its folders; `git fsck` finds damage")
        })?;
        parse_raw(&output)
            .ok_or_else(|| Error::system("read git diff-tree", "its output has an unknown form"))
    }
}

/// The changes under each commit's hash, or under no name where two trees were compared.
pub fn parse_raw(output: &[u8]) -> Option<HashMap<String, Vec<FileChange>>> {
    let mut changes = HashMap::<String, Vec<FileChange>>::default();
    let (mut entries, mut commit) = (entries(output), "");
    while let Some(entry) = entries.next() {
        let entry = str::from_utf8(entry).ok()?;
        let Some(fields) = entry.strip_prefix(':') else {
            commit = entry;
            continue;
        };
        let [old_mode, new_mode, old_blob, new_blob, status] = fields.split(' ').collect::<Vec<_>>()[..]
        else {
            return None;
        };
        let old_path = entries.next()?;
        let new_path = if status.starts_with('R') { entries.next()? } else { old_path };
        let version = |path: &[u8], mode: &str, blob: &str| {
            let (mode, blob) =
                (u32::from_str_radix(mode, 8).ok()?, ObjectId::from_hex(blob.as_bytes()).ok()?);
            Some((mode != 0).then(|| Version { path: path.into(), mode, blob }))
        };
        let change =
            FileChange::new(version(old_path, old_mode, old_blob)?, version(new_path, new_mode, new_blob)?);
        changes.entry(commit.to_owned()).or_default().push(change);
    }
    Some(changes)
}
