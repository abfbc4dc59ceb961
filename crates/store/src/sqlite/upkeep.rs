//! The embedded store's care: noticing that its file is gone, giving room back, and copying it.

use std::fs;
use std::io::Write;
use std::path::Path;
use std::time::Duration;

use sameworld_core::{Error, Result};

use super::{BUSY_TIMEOUT, DATABASE, LOCK, SqliteStore};
use crate::disk;
use crate::fault::{Fault, explained, failed};

/// Writers wait for as long as a checkpoint waits for readers.
const CHECKPOINT_WAIT: Duration = Duration::from_secs(2);
/// What a commit of ordinary size needs.
const SPARE_BYTES: usize = 64 << 10;

fn length(folder: &Path, name: &str) -> u64 {
    fs::metadata(folder.join(name)).map_or(0, |file| file.len())
}

/// The lock file is empty until there is a database.
pub(super) fn mark_made(folder: &Path) -> Result<()> {
    let mark = || {
        // The mark must not reach the disk before the database's name does.
        disk::sync_name(&folder.join(DATABASE))?;
        let mut lock = disk::open_lock(&folder.join(LOCK))?;
        lock.write_all(b"\n")?;
        lock.sync_all().and_then(|()| disk::sync_name(&folder.join(LOCK)))
    };
    mark().map_err(|cause| failed(folder, cause))
}

pub(super) fn was_made(folder: &Path) -> bool {
    length(folder, LOCK) > 0
}

/// SQLite takes a missing or emptied file for a new database, and deletes the WAL beside it.
pub(super) fn require_not_lost(folder: &Path) -> Result<()> {
    let is_empty = || length(folder, DATABASE) == 0;
    // Looked at twice, since another process may be making it.
    match is_empty() && was_made(folder) && is_empty() {
        true => Err(explained(folder, Fault::Damaged, format!("{DATABASE} is missing or empty"))
            .hint("restore a backup; to start a new log, move the whole folder away")),
        false => Ok(()),
    }
}

impl SqliteStore {
    pub(super) fn file_bytes(&self) -> u64 {
        length(&self.folder, DATABASE) + length(&self.folder, &format!("{DATABASE}-wal"))
    }

    pub(super) fn vacuum(&self) -> Result<()> {
        let _turn = self.wait_for_turn()?;
        self.sql(|db| {
            if db.pragma_query_value(None, "freelist_count", |row| row.get::<_, i64>(0))? > 0 {
                db.execute_batch("VACUUM")?;
            }
            // With a long read under way this gives up, and the file shrinks at a later checkpoint.
            db.busy_timeout(CHECKPOINT_WAIT)?;
            let checkpoint = db.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |_| Ok(()));
            db.busy_timeout(BUSY_TIMEOUT).and(checkpoint)
        })
    }

    /// Writes one moment of every world, and the tokens, into the empty folder `to`. It blocks no writer.
    pub fn copy_to(&self, to: &Path) -> Result<()> {
        let file = to.join(DATABASE);
        let name =
            file.to_str().ok_or_else(|| Error::input(format!("{} is not valid UTF-8", to.display())))?;
        self.connection.execute("VACUUM INTO ?", [name]).map_err(|cause| {
            match crate::Cause::fault(&cause) {
                Fault::Damaged => failed(&self.folder, cause),
                _ => {
                    Error::system(format!("copy the store to {}", to.parent().unwrap_or(to).display()), cause)
                        .hint("name a place that has room; the store is unchanged")
                }
            }
        })?;
        let copy =
            rusqlite::Connection::open(&file).and_then(|db| db.pragma_update(None, "journal_mode", "WAL"));
        copy.map_err(|cause| failed(to, cause))?;
        disk::sync(&file).map_err(|cause| failed(to, cause))?;
        mark_made(to)
    }

    /// Whether a commit could be stored now. It changes nothing.
    pub fn require_writable(&self) -> Result<()> {
        let _turn = self.wait_for_turn()?;
        self.sql(|db| db.execute_batch("BEGIN IMMEDIATE; DELETE FROM state WHERE 0; ROLLBACK"))?;
        let spare =
            tempfile::tempfile_in(&self.folder).and_then(|mut file| file.write_all(&[1; SPARE_BYTES]));
        spare.map_err(|cause| failed(&self.folder, cause))
    }
}
