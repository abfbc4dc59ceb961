//! The programs and libraries outside a checkout that a command may come to use.

use std::collections::BTreeSet;
use std::env;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use sameworld_core::collections::Gather;

use crate::command_runner::{CommandRunner, Job};
use crate::editable::editable_paths;
use crate::listing::{BYTECODE, hash, inside, stamp};
use crate::needs::Link;
use crate::variables::folders_in;

/// They change when the system's libraries do.
const SYSTEM_FILES: [&str; 2] = ["/etc/ld.so.cache", "/var/lib/dpkg/status"];
const IMPORTED: [&str; 7] = ["cjs", "js", "mjs", "node", "py", "so", "zip"];
const MOST_OUTSIDE: usize = 100_000;

impl CommandRunner {
    /// Changes when a program on `PATH` or a Python package is installed, replaced or removed.
    pub(crate) fn tools_stamp(&self, links: &[String]) -> u64 {
        let is_linked = |path: &Path| {
            self.in_project(path).is_some_and(|it| links.iter().any(|link| it.starts_with(link)))
        };
        let (mut prefixes, mut bins) = (prefixes(), folders_in("PATH"));
        prefixes.retain(|prefix| !is_linked(prefix));
        bins.retain(|bin| bin.is_absolute() && !is_linked(bin));

        let mut files = Vec::from(SYSTEM_FILES.map(PathBuf::from));
        // What chooses a version.
        files.extend(rustup_home().map(|home| home.join("settings.toml")));
        files.extend(
            bins.iter().filter(|it| it.ends_with("shims")).map(|shims| shims.with_file_name("version")),
        );
        stamp_of(&prefixes, bins, files)
    }

    /// The same for other projects that are used in place: through a search path, an editable install or a link.
    pub(crate) fn code_stamp(&self, job: &Job, links: &[Link], programs: &[PathBuf]) -> u64 {
        let environments =
            prefixes().into_iter().chain(named_prefixes(job)).chain(links.iter().map(|it| it.source.clone()));
        let editable = environments.flat_map(|prefix| editable_paths(&prefix)).map(|(path, _)| path);
        let imported = ["PYTHONPATH", "NODE_PATH"].into_iter().flat_map(folders_in).chain(editable);
        let places = imported
            .map(|path| (path, true))
            .chain(programs.iter().map(|path| (path.clone(), false)))
            .gather::<BTreeSet<_>>();
        let is_outside = |path: &Path| {
            path.is_absolute()
                && self.in_project(path).is_none()
                && !links.iter().any(|it| path.starts_with(&it.source))
        };
        let (mut pending, mut sum) =
            (Vec::from_iter(places.into_iter().filter(|(path, _)| is_outside(path))), 0u64);
        for _ in 0..MOST_OUTSIDE {
            let Some((path, is_only_code)) = pending.pop() else { return sum };
            let Ok(found) = path.metadata() else { continue };
            if found.is_dir() {
                let is_own = |it: &PathBuf| {
                    let name = it.file_name().unwrap_or_default().to_string_lossy();
                    !name.starts_with('.') && name != BYTECODE && !it.is_symlink()
                };
                pending.extend(inside(&path).filter(is_own).map(|inner| (inner, is_only_code)));
            } else if !is_only_code
                || path.extension().is_some_and(|own| IMPORTED.iter().any(|it| own == *it))
            {
                sum = sum.wrapping_add(hash(&(path, stamp(&found))));
            }
        }
        // What was not looked at may have changed.
        hash(&SystemTime::now())
    }
}

/// The same for the files that `job` names by an absolute path, and the installations that they belong to.
pub(crate) fn named_stamp(job: &Job) -> u64 {
    stamp_of(&named_prefixes(job), Vec::new(), named_paths(job).filter(|path| path.is_file()).collect())
}

fn stamp_of(prefixes: &BTreeSet<PathBuf>, bins: Vec<PathBuf>, files: Vec<PathBuf>) -> u64 {
    let bins = bins.into_iter().chain(prefixes.iter().map(|prefix| prefix.join("bin")));
    let bins = bins.flat_map(|bin| bin.canonicalize()).gather::<BTreeSet<_>>();
    let found = |path: PathBuf| Some((path.metadata().ok()?, path));
    let programs = bins.iter().flat_map(inside).filter_map(found);
    let programs = programs.filter(|(found, _)| found.is_file() && found.permissions().mode() & 0o111 != 0);
    let packages = prefixes.iter().flat_map(|prefix| site_folders(prefix)).flat_map(inside);
    let others = packages.chain(files).filter(|path| !path.ends_with(BYTECODE)).filter_map(found);
    programs
        .chain(others)
        .map(|(found, path)| {
            // A package's folder changes with its bytecode, but its record only when it is installed.
            let installed =
                path.extension().is_some_and(|it| it == "dist-info").then(|| found.modified().ok());
            hash(&(path, stamp(&found), installed))
        })
        .fold(0, u64::wrapping_add)
}

/// The installations whose programs a command may come to run. One too many does no harm.
pub(crate) fn prefixes() -> BTreeSet<PathBuf> {
    let mut prefixes =
        ["VIRTUAL_ENV", "CONDA_PREFIX"].into_iter().flat_map(folders_in).gather::<BTreeSet<_>>();
    for folder in folders_in("PATH").into_iter().filter(|folder| folder.is_absolute()) {
        if folder.ends_with("bin") {
            prefixes.extend(folder.parent().map(Path::to_owned));
        } else if folder.ends_with("shims") {
            // pyenv and rbenv; asdf and mise.
            prefixes.extend(inside(folder.with_file_name("versions")));
            prefixes.extend(inside(folder.with_file_name("installs")).flat_map(inside));
        }
    }
    prefixes.extend(env::home_dir().map(|home| home.join(".local")));
    prefixes.extend(rustup_home().into_iter().flat_map(|home| inside(home.join("toolchains"))));
    prefixes
}

pub(crate) fn named_prefixes(job: &Job) -> BTreeSet<PathBuf> {
    let prefix =
        |path: PathBuf| Some(path.parent().filter(|folder| folder.ends_with("bin"))?.parent()?.to_owned());
    named_paths(job).filter_map(prefix).collect()
}

fn named_paths(job: &Job) -> impl Iterator<Item = PathBuf> {
    [&job.program].into_iter().chain(&job.arguments).map(PathBuf::from).filter(|path| path.is_absolute())
}

fn rustup_home() -> Option<PathBuf> {
    env::var_os("RUSTUP_HOME").map(PathBuf::from).or_else(|| Some(env::home_dir()?.join(".rustup")))
}

/// Where the Python at `prefix` keeps its packages.
pub(crate) fn site_folders(prefix: &Path) -> impl Iterator<Item = PathBuf> {
    let is_python =
        |folder: &PathBuf| folder.file_name().is_some_and(|it| it.as_encoded_bytes().starts_with(b"py"));
    let sites = |python: PathBuf| ["site-packages", "dist-packages"].map(|site| python.join(site));
    inside(prefix.join("lib")).filter(is_python).flat_map(sites)
}
