//! git's `prepare-commit-msg` hook, which `--no-verify` does not skip. It judges only an agent's commit.

use std::env;
use std::path::Path;

use sameworld_core::{Error, Result};
use sameworld_engine::Site;
use sameworld_git::WorkTree;
use sameworld_hosts::reason;
use sameworld_hosts::setup::{SETTINGS_FILES, clues};
use sameworld_workspace::{Guard, Purpose, identify};

use crate::{Hook, is_guarded, without_panic};

impl Hook {
    /// Why the commit of `index` must not be made, if it must not.
    pub fn commit_refusal(&self, index: Option<&Path>, message: Option<&str>) -> Option<String> {
        without_panic(|| self.judge_commit(index, message)).unwrap_or_else(|error| {
            // A commit loses nothing, and in a sandbox the store may well be out of reach.
            (self.warn)(&format!("sameworld let this commit pass unchecked: {error}"));
            None
        })
    }

    fn judge_commit(&self, index: Option<&Path>, message: Option<&str>) -> Result<Option<String>> {
        let name = self.agent.as_deref().map(str::parse).transpose();
        let clues = clues(name.map_err(|error: Error| error.about("SAMEWORLD_AGENT"))?);
        if clues.is_empty() {
            return Ok(None);
        }
        let folder = env::current_dir().map_err(|cause| Error::system("find the current folder", cause))?;
        let Some(tree) = WorkTree::around(&folder) else { return Ok(None) };
        let site = Site::find(&folder, self.store.as_deref())?;
        if !is_guarded(&tree, &site) {
            return Ok(None);
        }
        site.require_folder("a hook")?;
        let mut world = site.open(self.world.clone()?)?;
        let Some(agent) = identify(&mut world, &clues, &Purpose::Commit)?.or(clues.name) else {
            return Ok(None);
        };
        let mut guard = Guard::new(&mut world, &site.store, tree, agent, &folder, &SETTINGS_FILES);
        let answer = guard.before_commit(index.map(|index| folder.join(index)).as_deref(), message)?;
        Ok(answer.refusal.map(|verdict| reason("sameworld refused this commit.", &verdict)))
    }
}
