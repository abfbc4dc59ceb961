//! `sameworld hook`: takes a host's event, or a commit, to the guard. Internal to sameworld.

mod commit;
mod event;

use std::panic::{self, AssertUnwindSafe};
use std::path::{Path, PathBuf};

use sameworld_core::names::Name;
use sameworld_core::{Error, Result};
use sameworld_engine::Site;
use sameworld_git::WorkTree;
use sameworld_sandbox::process::CancelToken;

/// One call of a hook, with what its process provides.
pub struct Hook {
    /// The agent, the store and the world that the environment names.
    pub agent: Option<String>,
    pub store: Option<PathBuf>,
    pub world: Result<Name>,
    /// Tells the person, on standard error.
    pub warn: fn(&str),
    /// Finishes with an interrupted landing, and says what became of it.
    pub recover: fn(&Site, &Path) -> Vec<String>,
    /// Ends the checks while the host still waits for an answer.
    pub until_stop_limit: fn() -> Result<CancelToken>,
}

fn without_panic<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    panic::catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| {
        Err(Error::store("an internal error stopped it").hint("please report this as a bug"))
    })
}

fn is_guarded(tree: &WorkTree, site: &Site) -> bool {
    site.store.exists() || sameworld_install::is_installed(&tree.top)
}
