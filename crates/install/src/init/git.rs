//! Fits our git hooks in among those that are there.

use std::path::Path;

use sameworld_core::Result;

use super::{Planner, Reach};
use crate::block;
use crate::change::{EXECUTABLE, Effect, entries_of, exists, read_if_present};
use crate::git_hook::{self, GitHook, HookFolders, NEW_SCRIPT};
use crate::record::Before;

impl Planner<'_> {
    pub(super) fn add_git_hooks(&mut self, worktree: &Path, reach: Reach) -> Result<()> {
        let folders = HookFolders::of(worktree)?;
        if exists(&folders.git) && !folders.git.is_dir() {
            self.note(format!("git's hooks are off: core.hooksPath is {}", folders.git.display()));
            return Ok(());
        }
        for hook in GitHook::ALL {
            let reach = if hook == GitHook::Commit { reach } else { Reach::Untracked };
            self.add_git_hook(hook, &folders.git, reach)?;
            if let Some(husky) = &folders.husky {
                self.add_husky_hook(hook, husky)?;
            }
        }
        Ok(())
    }

    fn add_git_hook(&mut self, hook: GitHook, folder: &Path, reach: Reach) -> Result<()> {
        let path = folder.join(hook.name());
        if !self.settled.insert(path.clone()) {
            return Ok(());
        }
        let script = read_if_present(&path)?.unwrap_or_default();
        let is_tracked = self.layout.is_tracked(&path)?;
        if git_hook::takes_block(&path, &script) {
            if self.with_block(hook, &path, &script) != script
                && (!is_tracked || self.may_change_tracked(&path, reach))
            {
                self.write_script(hook, &path, &script);
            }
        } else if is_tracked {
            self.may_change_tracked(&path, Reach::Untracked);
        } else if block::body(&script).is_some() && !path.is_symlink() {
            self.note(format!("git skips {} until it is executable", path.display()));
        } else if exists(&path) {
            self.move_aside(hook, folder, &script)?;
        } else {
            self.write_script(hook, &path, NEW_SCRIPT.as_bytes());
        }
        if !is_tracked {
            self.ignore(&path);
        }
        Ok(())
    }

    /// Only where the project has no such script: its own would be meant for a commit.
    fn add_husky_hook(&mut self, hook: GitHook, folder: &Path) -> Result<()> {
        let path = folder.join(hook.name());
        if self.settled.insert(path.clone()) && !exists(&path) && !self.layout.is_tracked(&path)? {
            self.write_script(hook, &path, NEW_SCRIPT.as_bytes());
            self.ignore(&path);
        }
        Ok(())
    }

    fn move_aside(&mut self, hook: GitHook, folder: &Path, script: &[u8]) -> Result<()> {
        let aside = git_hook::aside(folder);
        let (path, target) = (folder.join(hook.name()), aside.join(hook.name()));
        if read_if_present(&target)?.is_some_and(|earlier| earlier != script) {
            self.note(format!("{} is left as it is until you remove {}", path.display(), target.display()));
            return Ok(());
        }
        self.record.remember_folders_of(&target);
        self.ignore(&aside);
        let what = format!("to {}, where it still runs", target.display());
        self.plan.push(&path, Effect::MoveTo(target), what);
        self.write_script(hook, &path, hook.forwarder().as_bytes());
        // It may load the files beside it.
        let is_managed =
            |name: &str| name.ends_with(".sample") || GitHook::ALL.iter().any(|hook| hook.name() == name);
        for neighbour in entries_of(folder) {
            let name = neighbour.file_name().unwrap_or_default();
            let link = aside.join(name);
            if !is_managed(&name.to_string_lossy()) && !exists(&link) && self.settled.insert(link.clone()) {
                let target = Path::new("..").join(folder.file_name().unwrap_or_default()).join(name);
                self.plan.push(&link, Effect::LinkTo(target), "link for the moved hook");
            }
        }
        Ok(())
    }

    fn with_block(&self, hook: GitHook, path: &Path, script: &[u8]) -> Vec<u8> {
        let mut users = git_hook::users(script);
        if self.layout.is_outside(path) {
            users.insert(self.layout.common.to_string_lossy().into_owned());
        }
        block::with(script, &hook.body(&users))
    }

    fn write_script(&mut self, hook: GitHook, path: &Path, script: &[u8]) {
        if block::body(script).is_none() {
            self.record.remember(path, if exists(path) { Before::Present } else { Before::Absent });
        }
        self.plan.push(path, Effect::Write(self.with_block(hook, path, script), EXECUTABLE), hook.purpose());
    }
}
