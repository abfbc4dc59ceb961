//! The embedded store's reports. They are files, because large rows would slow every look-up in SQLite.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::Path;

use crate::disk;

const FOLDER: &str = "reports";

pub fn keep(store: &Path, sha256: &str, content: &[u8]) -> io::Result<()> {
    let folder = store.join(FOLDER);
    disk::make_folders(&folder)?;
    disk::write(&folder.join(sha256), content)
}

pub fn read(store: &Path, sha256: &str) -> io::Result<Option<Vec<u8>>> {
    match fs::read(store.join(FOLDER).join(sha256)) {
        Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(None),
        content => content.map(Some),
    }
}
