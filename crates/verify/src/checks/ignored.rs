//! Code that a failed check misses because git ignores it, so that no tree has it.

use std::path::{Path, PathBuf};

use sameworld_core::files::name_of;
use sameworld_git::{Git, WorkTree, entries, real_path};

use super::tries::is_code;

const MISSING: [&str; 7] =
    ["no module", "cannot import", "cannot find", "not found", "no such file", "resolve", "cannot load"];

/// An ignored source file, or a folder of such, in a worktree around `folder`, that `output` says is missing.
pub(super) fn missed_code(folder: &Path, output: &str) -> Option<PathBuf> {
    let lines = output.lines().filter(|line| MISSING.iter().any(|it| line.to_lowercase().contains(it)));
    let words = Vec::from_iter(
        lines.flat_map(|line| line.split(|c: char| !c.is_alphanumeric() && !"_-".contains(c))),
    );
    let tree = WorkTree::around(&real_path(folder)).filter(|_| !words.is_empty())?;
    let linked = Vec::from_iter(tree.linked_tops().iter().filter_map(|top| WorkTree::around(top)));
    [tree].into_iter().chain(linked).find_map(|tree| {
        let git = Git::with_users_settings(&tree.git_dir).work_tree(&tree.top);
        let ignored =
            git.args(["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"]);
        entries(&ignored.bytes().ok()?).filter_map(|name| str::from_utf8(name).ok()).find_map(|name| {
            let (path, stem) = (tree.top.join(name), name_of(name.trim_end_matches('/')).split('.').next()?);
            let mut inside = path.read_dir().into_iter().flatten().flatten();
            let is_missed = !stem.is_empty()
                && words.contains(&stem)
                && (is_code(name) || inside.any(|it| is_code(&it.file_name().to_string_lossy())));
            is_missed.then_some(path)
        })
    })
}
