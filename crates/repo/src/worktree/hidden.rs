//! Files that are marked assume-unchanged or skip-worktree, whose changes `git status` does not report.

use std::collections::BTreeSet;
use std::fs;

use sameworld_core::Result;

use super::{Entry, WorkTree};
use crate::git::{cannot, despite_writers, entries};
use crate::repository::ScratchIndex;
use crate::working::{FOR_A_COPIED_INDEX, copy_with_time};

impl WorkTree {
    /// The marked files that differ from the index. `hash_bytes` is the length of the repository's hashes.
    pub(super) fn hidden_changes(&self, hash_bytes: usize) -> Result<Vec<Entry>> {
        let own = self.git_dir.join("index");
        if fs::read(&own).ok().is_none_or(|index| has_no_marks(&index, hash_bytes) == Some(true)) {
            return Ok(Vec::new());
        }
        let listing = self.git()?.args(["ls-files", "-z", "-v", "--sparse"]).bytes()?;
        let tagged = |tags: &[u8]| -> BTreeSet<&[u8]> {
            entries(&listing)
                .filter(|line| tags.contains(&line[0]))
                .filter_map(|line| line.get(2..))
                .collect()
        };
        let (mut assumed, mut skipped) = (tagged(b"hs"), tagged(b"Ss"));
        // A sparse checkout marks what it leaves out, and git itself unmarks a file that is there after all.
        if !skipped.is_empty() && self.is_set("core.sparseCheckout") {
            assumed.retain(|path| !skipped.contains(path));
            skipped.clear();
        }
        if assumed.is_empty() && skipped.is_empty() {
            return Ok(Vec::new());
        }

        let scratch = ScratchIndex::new()?;
        copy_with_time(&own, &scratch.path()).map_err(cannot("copy", &own))?;
        // A monitor's list of changes is from a time when git passed these files over.
        let settings = FOR_A_COPIED_INDEX.iter().chain(&["core.fsmonitor=false"]);
        let git = || self.git().map(|git| git.index(&scratch.path()).settings(settings.clone()));
        for (option, paths) in [("--no-assume-unchanged", &assumed), ("--no-skip-worktree", &skipped)] {
            if !paths.is_empty() {
                git()?.args(["update-index", option, "-z", "--stdin"]).paths(paths).run()?;
            }
        }
        let output = despite_writers(|| super::status_of(git()?).args(["--untracked-files=no"]).bytes())?;
        let mark = |entry: Entry| {
            let path = entry.path.to_bytes();
            let is_skipped = skipped.contains(&path[..]);
            (is_skipped || assumed.contains(&path[..])).then_some(Entry {
                is_hidden: true,
                is_skipped,
                ..entry
            })
        };
        Ok(entries(&output).filter_map(super::status_entry).filter_map(mark).collect())
    }
}

/// Spares most calls a second git process. It knows only the plainest index, and about any other git is asked.
fn has_no_marks(index: &[u8], hash_bytes: usize) -> Option<bool> {
    const STAT_BYTES: usize = 40;
    /// Of an entry's flags: assume-unchanged, and that more flags follow.
    const MARKS: u16 = 0xc000;
    const NAME_LENGTH: u16 = 0x0fff;
    let (count, mut rest) = index.strip_prefix(b"DIRC\0\0\0\x02")?.split_first_chunk()?;
    for _ in 0..u32::from_be_bytes(*count) {
        let flags = u16::from_be_bytes(*rest.get(STAT_BYTES + hash_bytes..)?.first_chunk()?);
        if flags & MARKS != 0 || flags & NAME_LENGTH == NAME_LENGTH {
            return Some(false);
        }
        let length = STAT_BYTES + hash_bytes + 2 + usize::from(flags & NAME_LENGTH);
        rest = rest.get((length + 1).next_multiple_of(8)..)?;
    }
    // A split index has its other entries elsewhere.
    Some(!rest.starts_with(b"link"))
}
