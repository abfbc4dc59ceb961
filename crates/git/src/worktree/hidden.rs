//! Files that are marked assume-unchanged or skip-worktree, whose changes `git status` does not report.

use std::collections::BTreeSet;
use std::ffi::CStr;
use std::fs;

use sameworld_core::Result;
use sameworld_core::collections::Gather;
use sameworld_core::files::RepoPath;

use super::{Entry, WorkTree};
use crate::git::{Git, cannot, despite_writers, entries};
use crate::repository::ScratchIndex;
use crate::working::{FOR_A_COPIED_INDEX, copy_with_time};

/// A monitor's list of changes is from a time when git passed these files over.
pub(crate) const NO_MONITOR: &str = "core.fsmonitor=false";

/// The files of an index that git passes over.
#[derive(Default)]
pub(crate) struct Marks {
    assumed: BTreeSet<Vec<u8>>,
    skipped: BTreeSet<Vec<u8>>,
}

impl Marks {
    /// `git` works on a copy of the index.
    pub fn clear(&self, git: impl Fn() -> Result<Git>) -> Result<()> {
        for (option, paths) in
            [("--no-assume-unchanged", &self.assumed), ("--no-skip-worktree", &self.skipped)]
        {
            if !paths.is_empty() {
                git()?.args(["update-index", option, "-z", "--stdin"]).paths(paths).run()?;
            }
        }
        Ok(())
    }

    pub fn is_empty(&self) -> bool {
        self.assumed.is_empty() && self.skipped.is_empty()
    }
}

impl WorkTree {
    /// `hash_bytes` is the length of the repository's hashes, if that is known.
    pub(crate) fn marks(&self, hash_bytes: Option<usize>) -> Result<Marks> {
        let Ok(index) = fs::read(self.git_dir.join("index")) else { return Ok(Marks::default()) };
        if hash_bytes.is_some_and(|length| unmarked_names(&index, length).is_some()) {
            return Ok(Marks::default());
        }
        let listing = self.git()?.args(["ls-files", "-z", "-v", "--sparse"]).bytes()?;
        let tagged = |tags: &[u8]| {
            let lines = entries(&listing).filter(|line| tags.contains(&line[0]));
            lines.filter_map(|line| line.get(2..)).map(<[u8]>::to_vec).gather::<BTreeSet<_>>()
        };
        let (mut assumed, mut skipped) = (tagged(b"hs"), tagged(b"Ss"));
        // A sparse checkout marks what it leaves out, and git itself unmarks a file that is there after all.
        if !skipped.is_empty() && self.is_set("core.sparseCheckout") {
            assumed.retain(|path| !skipped.contains(path));
            skipped.clear();
        }
        Ok(Marks { assumed, skipped })
    }

    /// All files of the index.
    pub fn all_tracked(&self) -> Result<Vec<RepoPath>> {
        let Ok(index) = fs::read(self.git_dir.join("index")) else { return Ok(Vec::new()) };
        match [20, 32].into_iter().find_map(|hash_bytes| unmarked_names(&index, hash_bytes)) {
            Some(names) => Ok(names.into_iter().map(RepoPath::from_bytes).collect()),
            None => self.tracked(&[]),
        }
    }

    /// The marked files that differ from the index.
    pub(super) fn hidden_changes(&self, hash_bytes: usize) -> Result<Vec<Entry>> {
        let marks = self.marks(Some(hash_bytes))?;
        if marks.is_empty() {
            return Ok(Vec::new());
        }
        let (own, scratch) = (self.git_dir.join("index"), ScratchIndex::new()?);
        copy_with_time(&own, &scratch.path()).map_err(cannot("copy", &own))?;
        let git =
            || Ok(self.git()?.index(&scratch.path()).settings(FOR_A_COPIED_INDEX).settings([NO_MONITOR]));
        marks.clear(git)?;
        let output = despite_writers(|| super::status_of(git()?).args(["--untracked-files=no"]).bytes())?;
        let mark = |entry: Entry| {
            let path = entry.path.to_bytes();
            let is_skipped = marks.skipped.contains(&path);
            (is_skipped || marks.assumed.contains(&path)).then_some(Entry {
                is_hidden: true,
                is_skipped,
                ..entry
            })
        };
        Ok(entries(&output).filter_map(super::status_entry).filter_map(mark).collect())
    }
}

/// Spares most calls a second git process. It knows only the plainest index, and about any other git is asked.
fn unmarked_names(index: &[u8], hash_bytes: usize) -> Option<Vec<&[u8]>> {
    const STAT_BYTES: usize = 40;
    /// Of an entry's flags: assume-unchanged, and that more flags follow.
    const MARKS: u16 = 0xc000;
    const NAME_LENGTH: u16 = 0x0fff;
    let (count, mut rest) = index.strip_prefix(b"DIRC\0\0\0\x02")?.split_first_chunk()?;
    let mut names = Vec::new();
    for _ in 0..u32::from_be_bytes(*count) {
        let flags = u16::from_be_bytes(*rest.get(STAT_BYTES + hash_bytes..)?.first_chunk()?);
        if flags & MARKS != 0 || flags & NAME_LENGTH == NAME_LENGTH {
            return None;
        }
        let length = STAT_BYTES + hash_bytes + 2 + usize::from(flags & NAME_LENGTH);
        let name = CStr::from_bytes_until_nul(rest.get(STAT_BYTES + hash_bytes + 2..)?).ok()?.to_bytes();
        // With the wrong length of hashes, the two do not agree.
        if name.is_empty() || name.len() != usize::from(flags & NAME_LENGTH) {
            return None;
        }
        names.push(name);
        rest = rest.get((length + 1).next_multiple_of(8)..)?;
    }
    // A split index has its other entries elsewhere.
    (!rest.starts_with(b"link")).then_some(names)
}
