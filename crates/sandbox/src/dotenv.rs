//! The variables that a command may load from the user's `.env` files and their like.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use sameworld_core::secrets::{is_file_of_secrets, variables_in};
use sameworld_git::{Git, WorkTree, entries, read_bounded, real_path};

const FILE_BYTES: usize = 1 << 20;

/// From now on, this process masks the secrets in the files that a command in `folder` may load. It starts git.
pub fn mask_dotenv(folder: &Path) {
    crate::process::add_secrets(variables(&files_of_secrets(folder)));
}

fn files_in(folder: &Path) -> Vec<PathBuf> {
    let files = folder.read_dir().into_iter().flatten().flatten().map(|it| it.path());
    files.filter(|file| is_file_of_secrets(&file.to_string_lossy())).collect()
}

/// Those of the checkout around `folder` and of its main one, down to the top of each ignored folder. Outside git,
/// those in `folder`.
pub fn files_of_secrets(folder: &Path) -> Vec<PathBuf> {
    let Some(tree) = WorkTree::around(&real_path(folder)) else { return files_in(folder) };
    let main = tree.common_dir.parent().and_then(WorkTree::around).filter(|main| *main != tree);
    let mut found = Vec::new();
    for tree in [tree].iter().chain(&main) {
        for kinds in [&["--cached"][..], &["--ignored", "--directory"]] {
            let git = Git::with_users_settings(&tree.git_dir).work_tree(&tree.top);
            let listing = git.args(["ls-files", "-z", "--others", "--exclude-standard"]).args(kinds);
            for name in entries(&listing.bytes().unwrap_or_default()) {
                let path = || tree.top.join(OsStr::from_bytes(name));
                if name.ends_with(b"/") {
                    found.extend(files_in(&path()));
                } else if is_file_of_secrets(&String::from_utf8_lossy(name)) {
                    found.push(path());
                }
            }
        }
    }
    found
}

pub fn variables(files: &[PathBuf]) -> Vec<(String, String)> {
    // A password manager may serve one as a pipe, which would never end.
    let texts = files.iter().filter(|file| file.is_file()).flat_map(|file| read_bounded(file, FILE_BYTES));
    texts.flat_map(|text| Vec::from_iter(variables_in(&String::from_utf8_lossy(&text)))).collect()
}
