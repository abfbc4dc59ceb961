//! A Python package that is installed in editable mode points at the user's own files. Left so, a command
//! in a checkout would import those, and its result would be about the wrong tree.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{env, fs};

use crate::command_runner::{CommandRunner, Job};

impl CommandRunner {
    /// A `PYTHONPATH` that puts the same folders of `checkout` first, if any environment in sight needs one.
    pub(crate) fn python_path(&self, checkout: &Path, job: &Job) -> Option<OsString> {
        let main_tree = self.repository.common_dir().parent().map(Path::to_owned);
        let tops = Vec::from_iter([Some(self.source.clone()), main_tree].into_iter().flatten());
        let in_checkout = |folder: PathBuf| {
            let own = checkout.join(tops.iter().find_map(|top| folder.strip_prefix(top).ok())?);
            own.is_dir().then_some(own)
        };
        let installed = self.environments(job).into_iter().flat_map(|prefix| editable_folders(&prefix));
        let inherited = folders_in("PYTHONPATH");
        let mut first: Vec<PathBuf> =
            inherited.iter().cloned().chain(installed).filter_map(in_checkout).collect();
        if first.is_empty() {
            return None;
        }
        first.dedup();
        env::join_paths(first.iter().chain(&inherited)).ok()
    }

    /// The prefixes whose Python the job may come to run. One too many does no harm.
    fn environments(&self, job: &Job) -> BTreeSet<PathBuf> {
        let in_source = self.links.iter().map(String::as_str).chain([".venv", "venv"]);
        let active = ["VIRTUAL_ENV", "CONDA_PREFIX"].into_iter().flat_map(folders_in);
        let words = [&job.program].into_iter().chain(&job.arguments);
        let named = words.filter_map(|word| Some(Path::new(word).parent()?.to_owned()));
        let of_programs =
            named.chain(folders_in("PATH")).filter(|bin| bin.is_absolute() && bin.ends_with("bin"));
        let of_programs = of_programs.filter_map(|bin| Some(bin.parent()?.to_owned()));
        in_source.map(|name| self.source.join(name)).chain(active).chain(of_programs).collect()
    }
}

fn folders_in(variable: &str) -> Vec<PathBuf> {
    env::var_os(variable).iter().flat_map(env::split_paths).collect()
}

/// The folders that the environment at `prefix` imports from, besides its own.
fn editable_folders(prefix: &Path) -> Vec<PathBuf> {
    let inside =
        |folder: PathBuf| fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let mut folders = Vec::new();
    let is_python =
        |folder: &PathBuf| folder.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"py"));
    let sites = |python: PathBuf| ["site-packages", "dist-packages"].map(|site| python.join(site));
    for file in inside(prefix.join("lib")).filter(is_python).flat_map(sites).flat_map(inside) {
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
