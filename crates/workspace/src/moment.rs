//! When something was last done in a workspace. It is compared with the times of files, and is no part of the log.

use std::cell::OnceCell;
use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use sameworld_core::text::short_digest;
use sameworld_engine::WriteLock;
use sameworld_store::disk;

pub struct Moment {
    file: PathBuf,
    time: OnceCell<Option<SystemTime>>,
}

impl Moment {
    pub fn new(store: &Path, name: &str, workspace: &str) -> Self {
        let file = store.join("versions").join(format!("{name}-{}", short_digest(&[workspace])));
        Self { file, time: OnceCell::new() }
    }

    /// As it was when this was first asked.
    pub fn get(&self) -> Option<SystemTime> {
        *self.time.get_or_init(|| {
            fs::read_to_string(&self.file)
                .ok()
                .and_then(|text| SystemTime::UNIX_EPOCH.checked_add(Duration::from_nanos(text.parse().ok()?)))
        })
    }

    /// It takes effect with the change that holds `lock`. If it fails, the moment is not known, which each reader
    /// allows for.
    pub fn set(&self, lock: &WriteLock, time: SystemTime) {
        let nanos = time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_nanos();
        let path = self.file.clone();
        lock.at_end(move || {
            let write = || {
                disk::make_folders(path.parent().unwrap_or(&path))?;
                // Its length never changes, and some file systems flush a file that was emptied and written again.
                let file = File::options().write(true).create(true).truncate(false).open(&path)?;
                file.write_all_at(format!("{nanos:020}").as_bytes(), 0)
            };
            if write().is_err() {
                let _ = fs::remove_file(&path);
            }
        });
    }
}
