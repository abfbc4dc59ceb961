//! Removes old parsed files from the contracts' cache. Whoever wants one again parses it again.

use std::fs;
use std::time::Duration;

use sameworld_core::Result;
use sameworld_git::cannot;

use crate::Site;

impl Site {
    /// Returns how many were written over `age` ago.
    pub fn clear_cache(&self, age: Duration, is_dry_run: bool) -> Result<usize> {
        // A store's folder may hold somebody's own `contracts/`, so only the cache's names count.
        let is_old = |entry: &fs::DirEntry| {
            entry.file_name().to_str().is_some_and(is_key)
                && entry.file_type().is_ok_and(|kind| kind.is_file())
                && is_older(entry, age)
        };
        let entries = fs::read_dir(self.store.join("contracts")).into_iter().flatten().flatten();
        let old: Vec<_> = entries.filter(is_old).map(|entry| entry.path()).collect();
        if !is_dry_run {
            old.iter().try_for_each(|file| fs::remove_file(file).map_err(cannot("remove", file)))?;
        }
        Ok(old.len())
    }
}

pub(super) fn is_older(entry: &fs::DirEntry, age: Duration) -> bool {
    let written = entry.metadata().and_then(|found| found.modified()).ok();
    written.and_then(|time| time.elapsed().ok()).is_some_and(|elapsed| elapsed >= age)
}

fn is_key(name: &str) -> bool {
    name.len() == 64 && name.bytes().all(|digit| digit.is_ascii_hexdigit())
}
