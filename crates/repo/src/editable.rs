//! A Python package that is installed in editable mode points at the user's own files. Left so, a command
//! in a checkout would import those, and its result would be about the wrong tree.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{env, fs};

use crate::workshop::Workshop;

impl Workshop {
    /// A `PYTHONPATH` that puts the same folders of `checkout` first, if any environment in sight needs one.
    pub(crate) fn python_path(&self, checkout: &Path) -> Option<OsString> {
        let main_tree = self.repository.common_dir().parent().map(Path::to_owned);
        let tops = Vec::from_iter([Some(self.source.clone()), main_tree].into_iter().flatten());
        let linked = self.links.iter().map(|link| self.source.join(link));
        let active = ["VIRTUAL_ENV", "CONDA_PREFIX"].into_iter().filter_map(env::var_os).map(PathBuf::from);
        let in_checkout = |folder: PathBuf| {
            let own = checkout.join(tops.iter().find_map(|top| folder.strip_prefix(top).ok())?);
            own.is_dir().then_some(own)
        };
        let mut first: Vec<PathBuf> = linked
            .chain(active)
            .flat_map(|prefix| editable_folders(&prefix))
            .filter_map(in_checkout)
            .collect();
        first.dedup();
        let inherited = env::var_os("PYTHONPATH").filter(|_| !first.is_empty());
        first.extend(inherited.iter().flat_map(env::split_paths));
        env::join_paths(&first).ok().filter(|_| !first.is_empty())
    }
}

/// The folders that the environment at `prefix` imports from, besides its own.
fn editable_folders(prefix: &Path) -> Vec<PathBuf> {
    let inside =
        |folder: PathBuf| fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let mut folders = Vec::new();
    for file in inside(prefix.join("lib")).flat_map(|python| inside(python.join("site-packages"))) {
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        let text = || fs::read_to_string(&file).unwrap_or_default();
        if name.ends_with(".pth") {
            folders.extend(text().lines().map(PathBuf::from));
        } else if name.starts_with("__editable__") && name.ends_with("_finder.py") {
            // setuptools maps each package to its own folder.
            let text = text();
            let packages =
                text.lines().filter(|line| line.starts_with("MAPPING")).flat_map(|line| line.split('\''));
            folders.extend(packages.filter_map(|package| Some(Path::new(package).parent()?.to_owned())));
        }
    }
    folders.retain(|folder| folder.is_absolute() && !folder.starts_with(prefix));
    folders
}
