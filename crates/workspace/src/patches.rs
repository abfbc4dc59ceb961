//! The difference between two versions of a file, for showing.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use sameworld_core::Result;
use sameworld_core::event::Body;
use sameworld_core::files::RepoPath;
use sameworld_core::work::{Version, Via};
use sameworld_engine::World;
use sameworld_git::{Blobs, Repository, WorkTree};
use sameworld_ownership::text::{Text, hunks, show};

use crate::{Versions, checkouts, is_of_unknown_origin, is_secret};

const FILE_BYTES: u64 = 1 << 20;

/// Takes texts from what hooks have kept, and else from git.
pub struct Patches {
    versions: Versions,
    blobs: Option<Blobs>,
    /// By workspace, those that are still there.
    checkouts: BTreeMap<String, WorkTree>,
    /// New files that no edit tool wrote.
    withheld: BTreeSet<RepoPath>,
}

impl Patches {
    pub fn new(store: &Path, git_dir: Option<PathBuf>) -> Self {
        let blobs = git_dir.and_then(|git_dir| Repository::at(git_dir).blobs().ok());
        Self { versions: Versions::new(store), blobs, checkouts: BTreeMap::new(), withheld: BTreeSet::new() }
    }

    /// Without this, no change that a hook observed may be shown.
    pub fn for_event(self, world: &mut World, event: Option<&Body>) -> Result<Self> {
        let Some(Body::Change(change)) = event else { return Ok(self) };
        let site = world.site().cloned();
        world.inspect(|ledger, _| {
            let mut withheld = BTreeSet::new();
            for step in &change.files {
                let record = ledger.state().file(&change.workspace, &step.path)?.unwrap_or_default();
                let is_copied = step.before.is_none() && matches!(change.via, Via::Shell | Via::Outside);
                withheld.extend((is_copied || is_of_unknown_origin(&record)).then(|| step.path.clone()));
            }
            Ok(Self { checkouts: checkouts(ledger.state(), site.as_ref())?, withheld, ..self })
        })
    }

    /// Whether a file of a live checkout is known not to be private. For a checkout that is gone, the others speak.
    pub fn may_show(&self, workspace: &str, path: &RepoPath) -> bool {
        let tree = self.checkouts.get(workspace).or_else(|| self.checkouts.values().next());
        !self.withheld.contains(path) && tree.is_some_and(|tree| !is_secret(tree, path))
    }

    /// `None` if a version is gone, large or binary, or no line differs.
    pub fn between(
        &mut self,
        path: &RepoPath,
        before: &Version,
        after: &Version,
        most_lines: usize,
    ) -> Option<String> {
        let (old, new) = (self.text(before)?, self.text(after)?);
        Some(show(path, &old, &new, &hunks(&old, &new), most_lines).0).filter(|patch| !patch.is_empty())
    }

    fn text(&mut self, version: &Version) -> Option<Text> {
        let Some(hash) = version else { return Some(Text::absent()) };
        hash.bytes().all(|byte| byte.is_ascii_hexdigit()).then_some(())?;
        let kept = self.versions.load(version);
        if !kept.is_opaque() {
            return Some(kept);
        }
        let bytes = self.blobs.as_mut()?.find(hash, FILE_BYTES + 1).ok()??;
        (bytes.len() as u64 <= FILE_BYTES).then(|| Text::stored(hash.clone(), bytes))
    }
}
