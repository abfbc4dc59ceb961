//! Which policy file a world follows. Worktrees and subfolders share one store, and so may whole projects.

use std::path::{Path, PathBuf};

use sameworld_core::event::{Adoption, Origin};
use sameworld_core::policy::FILE_NAME;
use sameworld_core::text::shell_word;
use sameworld_core::{Error, Result};
use sameworld_git::{WorkTree, real_path};

use super::load;
use crate::Site;

const MAIN_CHECKOUT: &str = ".";

pub fn origin_of(file: &Path) -> Option<Origin> {
    locate(file).map(|(_, origin)| origin)
}

fn locate(file: &Path) -> Option<(WorkTree, Origin)> {
    // The file itself may be a link to another place.
    let file = real_path(file.parent()?).join(file.file_name()?);
    let tree = WorkTree::around(&file)?;
    let path = file.strip_prefix(&tree.top).ok()?.to_string_lossy().into_owned();
    let checkout = tree.name();
    Some((tree, Origin { checkout, path }))
}

/// Which worktree uses a world first is chance, so a first policy follows the main checkout's file if it has one.
pub fn prefer_main_checkout(first: &mut Adoption, place: &Path) {
    let main = WorkTree::around(place).and_then(|tree| WorkTree::around(tree.common_dir.parent()?));
    if let Some((origin, main)) = first.origin.as_mut().zip(main)
        && main.top.join(&origin.path).is_file()
    {
        origin.checkout = main.name();
    }
}

/// The main checkout's version of `file`, if `file` is in another worktree that has not changed it since their fork.
pub fn in_main_checkout(file: &Path) -> Option<PathBuf> {
    let (tree, own) = locate(file).filter(|(_, own)| own.checkout != MAIN_CHECKOUT)?;
    let (main, repository) = (WorkTree::around(tree.common_dir.parent()?)?, tree.repository());
    let fork = repository.merge_base("HEAD", &main.commit_of("HEAD")?).ok()?;
    let blob = tree.blob_of(&own.path.as_str().into(), &std::fs::read(file).ok()?).ok()?;
    let is_unchanged = repository.blob_of(&fork, &own.path).ok()?? == blob;
    Some(main.top.join(own.path)).filter(|newer| is_unchanged && newer.is_file())
}

/// Whether `file`, which differs from the policy in force, replaces it at a program's start. It is an error if
/// `file` is another project's policy, since either would then run under the other's. `home` is the store's.
pub fn follows(in_force: &Adoption, file: &Path, home: &Path) -> Result<bool> {
    let clash = |own: &str, other: &str| {
        let hint = format!(
            "give each a world of its own with SAMEWORLD_WORLD, or replace it for all with `sameworld -C {} policy adopt`",
            shell_word(&file.parent().unwrap_or(file).to_string_lossy())
        );
        Error::input(format!("{own} differs from the policy in force, which is that of {other}")).hint(hint)
    };
    let project_of = |file: &Path| Some(real_path(&Site::find(file.parent()?, None).ok()?.store));
    let other = in_force.path.as_ref().map_or(home.join(FILE_NAME), PathBuf::from);
    if other.is_file() && project_of(&other) != project_of(file) {
        return Err(clash(&file.to_string_lossy(), &other.to_string_lossy()));
    }
    let Some((tree, own)) = locate(file) else { return Ok(true) };
    let origin = match &in_force.origin {
        Some(origin) => origin.clone(),
        None => Origin {
            checkout: MAIN_CHECKOUT.to_owned(),
            path: path_with_text(&tree, in_force)?.unwrap_or_else(|| own.path.clone()),
        },
    };
    if origin.path != own.path && tree.top.join(&origin.path).is_file() {
        return Err(clash(&own.path, &origin.path));
    }
    let is_removed = origin.checkout != MAIN_CHECKOUT
        && !tree.common_dir.join("worktrees").join(&origin.checkout).is_dir();
    Ok(own.checkout == if is_removed { MAIN_CHECKOUT } else { &origin.checkout })
}

/// The policy file of `tree` that has the text of `adoption`.
fn path_with_text(tree: &WorkTree, adoption: &Adoption) -> Result<Option<String>> {
    let files = tree.repository().working_files(&tree.top)?;
    let has_text = |path: &&str| {
        Path::new(path).ends_with(FILE_NAME)
            && load(&tree.top.join(path)).is_ok_and(|it| it.digest == adoption.digest)
    };
    Ok(files.iter().map(|path| path.as_str()).find(has_text).map(str::to_owned))
}
