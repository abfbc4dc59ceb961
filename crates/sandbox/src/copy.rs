//! The private copy of a linked folder. Where the folder names the user's checkout, the copy names its own, so that
//! workspace links, editable installs and scripts lead to the tree under judgement.

use std::collections::{HashMap, HashSet};
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::thread;

use sameworld_core::collections::Sort;
use sameworld_core::{Error, Result};
use sameworld_git::{cannot, real_path};

use crate::listing::{Entry, hash, list, remove, stamp, unless_gone};
use crate::needs::Link;
use crate::outer_links::OuterLinks;

/// A larger file is no script and no setting.
const REWRITTEN_BYTES: u64 = 1 << 20;
const MOST_THREADS: usize = 8;

pub(crate) struct Copier<'a> {
    link: &'a Link,
    outer: &'a OuterLinks,
    checkout: &'a Path,
    /// Where the copy lies.
    pub place: PathBuf,
    /// The user's folders, the longest first, each with its place in the checkout.
    moves: Vec<(PathBuf, PathBuf)>,
}

/// Whether installers write absolute paths into this file, or make it as a symbolic link.
pub(crate) fn may_name_a_folder(entry: &Entry) -> bool {
    let name = entry.path.file_name().unwrap_or_default().to_string_lossy();
    let folder = entry.path.parent().and_then(Path::file_name).unwrap_or_default();
    let is_setting = ["bin", ".bin", "site-packages"].iter().any(|it| folder == *it)
        || ["pyvenv.cfg", "direct_url.json", ".modules.yaml"].contains(&&*name)
        || name.starts_with(".pnpm-workspace-state");
    entry.found.is_symlink() || (is_setting && entry.found.is_file() && entry.found.len() <= REWRITTEN_BYTES)
}

impl<'a> Copier<'a> {
    pub fn new(link: &'a Link, outer: &'a OuterLinks, homes: &[PathBuf], checkout: &'a Path) -> Self {
        let place = outer.place_of(&link.source, checkout).filter(|_| Path::new(&link.path).is_absolute());
        let place = place.unwrap_or_else(|| checkout.join(&link.path));
        let mut moves = Vec::from_iter(homes.iter().map(|home| (home.clone(), checkout.to_owned())));
        moves.push((link.source.clone(), place.clone()));
        moves.sort_with(|(one, _), (other, _)| other.as_os_str().len().cmp(&one.as_os_str().len()));
        Self { link, outer, checkout, place, moves }
    }

    /// Makes its place a copy of the link, and returns a mark for each of its files. A file with one of the `marks` of
    /// an earlier call has changed neither here nor there, and stays.
    pub fn update(&self, marks: &HashSet<u64>) -> Result<Vec<u64>> {
        let root = &self.place;
        let mut missing =
            HashMap::<_, _>::from_iter(self.link.entries.iter().map(|it| (it.path.as_os_str(), it)));
        let mut kept = Vec::new();
        for copy in list(root)? {
            let original = missing.get(copy.path.as_os_str());
            let mark = original.map(|it| self.mark(it, copy.stamp())).filter(|mark| marks.contains(mark));
            if mark.is_some() || copy.is_bytecode {
                missing.remove(copy.path.as_os_str());
                kept.extend(mark);
            } else {
                remove(&copy.under(root))?;
                // What was in a removed folder must not count as kept.
                if copy.found.is_dir() && original.is_some() {
                    return self.update(marks);
                }
            }
        }
        let entries = self.link.entries.iter().filter(|entry| missing.contains_key(entry.path.as_os_str()));
        kept.extend(self.write(root, entries)?);
        Ok(kept)
    }

    /// Copies `entries` to `root`, and returns their marks.
    pub fn write(&self, root: &Path, entries: impl Iterator<Item = &'a Entry>) -> Result<Vec<u64>> {
        let write_all = |entries: &[&Entry]| -> Result<Vec<u64>> {
            let mut marks = Vec::new();
            for entry in entries {
                let (from, to) = (entry.under(&self.link.source), entry.under(root));
                let copied = self.copy(entry, &from, &to).and_then(|()| to.symlink_metadata());
                let found = unless_gone(copied).map_err(cannot("copy", &from))?;
                marks.extend(found.map(|found| self.mark(entry, stamp(&found))));
            }
            Ok(marks)
        };
        root.parent().map_or(Ok(()), fs::create_dir_all).map_err(cannot("create", root))?;
        let (folders, files): (Vec<_>, Vec<_>) = entries.partition(|entry| entry.found.is_dir());
        let mut marks = write_all(&folders)?;
        let threads = thread::available_parallelism().map_or(1, usize::from).min(MOST_THREADS);
        thread::scope(|scope| {
            let shares = files.chunks(files.len().div_ceil(threads).max(1));
            for share in Vec::from_iter(shares.map(|share| scope.spawn(|| write_all(share)))) {
                marks
                    .extend(share.join().map_err(|_| Error::system("copy a link", "its thread broke off"))??);
            }
            Ok(marks)
        })
    }

    fn mark(&self, original: &Entry, copy: u64) -> u64 {
        hash(&(&self.link.path, original.path.as_os_str(), original.stamp(), copy))
    }

    fn copy(&self, entry: &Entry, from: &Path, to: &Path) -> io::Result<()> {
        if entry.found.is_dir() {
            return fs::create_dir_all(to);
        }
        if entry.found.is_symlink() {
            return symlink(self.target_of(from)?, to);
        }
        if !entry.found.is_file() {
            return symlink(from, to);
        }
        if may_name_a_folder(entry)
            && let Some(text) = self.rewritten(fs::read(from)?)
        {
            let mut file = File::create(to)?;
            return file.write_all(&text).and_then(|()| file.set_permissions(entry.found.permissions()));
        }
        // Where the file system can, the two share their blocks. The time keeps Python's bytecode valid.
        fs::copy(from, to)?;
        File::open(to)?.set_modified(entry.found.modified()?)
    }

    /// Where the copy of the symbolic link `from` leads.
    fn target_of(&self, from: &Path) -> io::Result<PathBuf> {
        let Some(target) = self.link.way_out(from)? else { return fs::read_link(from) };
        let moved = |target: &Path| {
            self.moves.iter().find_map(|(old, new)| Some(new.join(target.strip_prefix(old).ok()?)))
        };
        let by_real_path = |real: PathBuf| moved(&real).or_else(|| self.outer.place_of(&real, self.checkout));
        Ok(moved(&target).or_else(|| by_real_path(real_path(&target))).unwrap_or(target))
    }

    /// `None` if it is no text, or names none of the user's folders.
    fn rewritten(&self, mut text: Vec<u8>) -> Option<Vec<u8>> {
        let is_in_name = |byte: &u8| byte.is_ascii_alphanumeric() || b"-_.".contains(byte);
        let mut is_changed = false;
        for (old, new) in self.moves.iter().filter(|(old, _)| old.parent().is_some()) {
            let (old, mut result, mut done) = (old.as_os_str().as_bytes(), Vec::new(), 0);
            for at in memchr::memmem::find_iter(&text, old) {
                if !text.get(at + old.len()).is_some_and(is_in_name)
                    && !text[..at].last().is_some_and(is_in_name)
                {
                    result.extend([&text[done..at], new.as_os_str().as_bytes()].concat());
                    (done, is_changed) = (at + old.len(), true);
                }
            }
            text.splice(..done, result);
        }
        (is_changed && !text.contains(&0)).then_some(text)
    }
}
