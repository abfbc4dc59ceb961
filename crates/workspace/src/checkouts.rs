//! Where each workspace is now. It may have been moved, and its repository may be a copy of another.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use sameworld_core::Result;
use sameworld_core::state::State;
use sameworld_core::work::Workspace;
use sameworld_engine::{FOLDER_IN_GIT, Site};
use sameworld_git::{WorkTree, real_path};

/// The checkouts of the repository at `common_dir` that a workspace may be, the likeliest first.
pub fn candidates(common_dir: &Path, known: &Workspace) -> impl Iterator<Item = WorkTree> {
    let any = WorkTree { top: common_dir.into(), git_dir: common_dir.into(), common_dir: common_dir.into() };
    let tops =
        any.linked_tops().into_iter().chain(last_top(known)).chain(common_dir.parent().map(Path::to_owned));
    tops.filter_map(checkout_at).filter(move |tree| tree.common_dir == common_dir)
}

/// By workspace, those that are still there.
pub(crate) fn checkouts(state: &State, site: Option<&Site>) -> Result<BTreeMap<String, WorkTree>> {
    let store = site.map(|site| real_path(&site.store)).filter(|store| store.ends_with(FOLDER_IN_GIT));
    // A store that is named by hand does not tell which repository is meant.
    let common_dir = store.as_deref().and_then(Path::parent).filter(|above| above.join("HEAD").exists());
    let locate = |(id, known): (String, Workspace)| {
        let tree = match common_dir {
            Some(common_dir) => candidates(common_dir, &known).find(|tree| tree.name() == id),
            None => checkout_at(last_top(&known)?),
        };
        Some((id, tree?))
    };
    Ok(state.workspaces()?.into_iter().filter_map(locate).collect())
}

fn last_top(known: &Workspace) -> Option<PathBuf> {
    Some(OsString::from_vec(known.top.as_ref()?.to_bytes()).into())
}

fn checkout_at(top: PathBuf) -> Option<WorkTree> {
    WorkTree::around(&top).filter(|tree| tree.top == top)
}
