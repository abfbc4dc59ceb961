//! The files that `analyze` reads and writes.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use sameworld_analysis::limits;
use sameworld_core::collections::Sort;
use sameworld_core::text::{decode_up_to, list};
use sameworld_core::{Error, Result};
use sameworld_git::{read_input, write_file};

pub fn is_standard_stream(path: &Path) -> bool {
    path == Path::new("-")
}

pub fn ending(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

fn cannot_read(path: &Path) -> impl Fn(std::io::Error) -> Error {
    move |cause| Error::input(format!("cannot read {}: {cause}", path.display()))
}

/// Each of `paths` once. A folder stands for the files in and below it that have one of `endings`.
pub fn find(paths: &[PathBuf], endings: &[&str]) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for path in paths {
        let before = files.len();
        if path.is_dir() {
            walk(path, endings, limits::FOLDER_DEPTH, &mut files)?
        } else {
            files.push(path.clone())
        }
        if files.len() == before {
            let wanted = list(endings.iter().map(|ending| format!(".{ending}")), 9);
            return Err(Error::input(format!("{} holds no file that ends in {wanted}", path.display()))
                .hint("name the files"));
        }
    }
    let mut known = BTreeSet::new();
    files.retain(|file| known.insert(file.canonicalize().unwrap_or_else(|_| file.clone())));
    Ok(files)
}

fn walk(folder: &Path, endings: &[&str], depth: usize, files: &mut Vec<PathBuf>) -> Result<()> {
    let too_deep =
        || Error::input(format!("{} is more than {} folders deep", folder.display(), limits::FOLDER_DEPTH));
    let depth = depth.checked_sub(1).ok_or_else(too_deep)?;
    let mut entries: Vec<_> =
        fs::read_dir(folder).and_then(Iterator::collect).map_err(cannot_read(folder))?;
    entries.retain(|entry: &fs::DirEntry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
    entries.sort_on(fs::DirEntry::file_name);
    for entry in entries {
        match entry.path() {
            path if entry.file_type().is_ok_and(|kind| kind.is_dir()) => walk(&path, endings, depth, files)?,
            path if endings.contains(&ending(&path).as_str()) => files.push(path),
            _ => {}
        }
    }
    Ok(())
}

/// Hands each file's name and text to `take`.
pub fn read_each<T>(files: &[PathBuf], mut take: impl FnMut(&str, &str) -> Result<T>) -> Result<Vec<T>> {
    let mut room = limits::INPUT_BYTES;
    let read = |path: &PathBuf| {
        let (name, bytes) = (path.to_string_lossy(), read_input(path, room).map_err(cannot_read(path))?);
        room = room.checked_sub(bytes.len()).ok_or_else(|| {
            Error::input(format!("with {name}, the input is larger than {} MiB", limits::INPUT_BYTES >> 20))
        })?;
        let text = decode_up_to(&name, &bytes, limits::INPUT_BYTES)?;
        drop(bytes);
        take(&name, &text)
    };
    files.iter().map(read).collect()
}

/// Refuses to replace one of `inputs`.
pub fn write(path: &Path, content: &[u8], inputs: &[PathBuf]) -> Result<()> {
    if let Ok(own) = path.canonicalize()
        && inputs.iter().any(|input| input.canonicalize().is_ok_and(|input| input == own))
    {
        return Err(
            Error::input(format!("{} is one of the inputs", path.display())).hint("write to another place")
        );
    }
    write_file(path, content)
}
