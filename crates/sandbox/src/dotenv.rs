//! The variables that a command may load from the user's ignored `.env` files.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use sameworld_git::{Git, WorkTree, entries, read_bounded, real_path};

const FILE_BYTES: usize = 1 << 20;

/// From now on, this process masks the secrets in the files that a command in `folder` may load. It starts git.
pub fn mask_dotenv(folder: &Path) {
    crate::process::add_secrets(variables(&files(folder)));
}

/// The same for the files right in `folder`. It starts no process.
pub fn mask_dotenv_in(folder: &Path) {
    let files = folder.read_dir().into_iter().flatten().flatten().map(|it| it.path());
    crate::process::add_secrets(variables(&Vec::from_iter(files.filter(|file| is_dotenv(file)))));
}

fn is_dotenv(file: &Path) -> bool {
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    name.ends_with(".env") || name.starts_with(".env")
}

/// Those of the checkout around `folder` and of its main one. Outside git, those in `folder`.
pub(crate) fn files(folder: &Path) -> Vec<PathBuf> {
    let tree = WorkTree::around(&real_path(folder));
    let main =
        tree.as_ref().and_then(|it| WorkTree::around(it.common_dir.parent()?).filter(|main| main != it));
    let mut found = Vec::new();
    for tree in tree.iter().chain(&main) {
        let git = Git::with_users_settings(&tree.git_dir).work_tree(&tree.top);
        let ignored =
            git.args(["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"]);
        for name in entries(&ignored.bytes().unwrap_or_default()) {
            let path = tree.top.join(OsStr::from_bytes(name));
            found.push(if name.ends_with(b"/") { path.join(".env") } else { path });
        }
    }
    found.extend(
        folder.read_dir().into_iter().filter(|_| tree.is_none()).flatten().flatten().map(|it| it.path()),
    );
    found.retain(|file| is_dotenv(file));
    found
}

pub(crate) fn variables(files: &[PathBuf]) -> Vec<(String, String)> {
    let variable = |line: &str| {
        let (name, value) = line.split_once('=')?;
        let value = value.trim_start();
        let quoted = ['"', '\''].iter().find_map(|&quote| value.strip_prefix(quote)?.split_once(quote));
        let value = quoted.or_else(|| value.split_once(" #")).map_or(value, |(value, _)| value);
        Some((name.split_whitespace().last()?.to_owned(), value.to_owned()))
    };
    // A password manager may serve one as a pipe, which would never end.
    let texts = files.iter().filter(|file| file.is_file()).flat_map(|file| read_bounded(file, FILE_BYTES));
    texts
        .flat_map(|text| Vec::from_iter(String::from_utf8_lossy(&text).lines().filter_map(variable)))
        .collect()
}
