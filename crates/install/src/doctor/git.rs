//! Whether git runs the commit hook, and whether a lock is in the agents' way.

use std::fs;
use std::path::Path;
use std::time::Duration;

use sameworld_core::Result;
use sameworld_core::text::{count, shell_word};

use super::{Check, Code, Subject, age, init_in, modified, probe};
use crate::block;
use crate::change::{exists, is_executable};
use crate::git_hook::{GitHook, HookFolders, takes_block};
use crate::layout::{Layout, git_path};

const GIT: Subject = Subject("git");
/// A younger lock most likely has a live owner.
const LOCK_PATIENCE: Duration = Duration::from_secs(60);

pub fn examine_hooks(layout: &Layout) -> Result<Vec<Check>> {
    let mut checks: Vec<Check> = Vec::new();
    let mut answered = 0;
    for worktree in &layout.worktrees {
        match fault_in(worktree, layout, true)? {
            None => answered += 1,
            Some(fault) if checks.iter().any(|said| said.message == fault.message) => {}
            Some(fault) => checks.push(fault),
        }
    }
    if answered > 0 {
        checks.insert(0, GIT.verified(format!("its commit hook answers in {}", count(answered, "worktree"))));
    }
    Ok(checks)
}

pub fn fault_in(worktree: &Path, layout: &Layout, tries_it: bool) -> Result<Option<Check>> {
    let HookFolders { git: folder, husky } = HookFolders::of(worktree)?;
    let name = GitHook::Commit.name();
    let path = folder.join(name);
    let shown = path.display();
    if exists(&folder) && !folder.is_dir() {
        let message = format!("core.hooksPath is {}, so no hook runs", folder.display());
        return Ok(Some(GIT.failed(Code::HooksDisabled, message, "unset it, then run `sameworld init`")));
    }
    let has_block = |path: &Path| fs::read(path).is_ok_and(|script| block::body(&script).is_some());
    let script = fs::read(&path).unwrap_or_default();
    // Without a block in front, the probe would run the user's own hook.
    let is_reached =
        has_block(&path) || (exists(&path) && husky.is_some_and(|husky| has_block(&husky.join(name))));
    let call = format!("hook git {name}");
    Ok(if is_reached && !is_executable(&path) {
        let fix = format!("chmod +x {}", shell_word(&path.to_string_lossy()));
        Some(GIT.failed(Code::HooksDisabled, format!("git skips {shown}, which is not executable"), fix))
    } else if is_reached {
        tries_it.then(|| probe::commit_hook(worktree)).transpose()?.flatten().map(|fault| {
            GIT.failed(Code::HookFailed, format!("{shown} does not work: {fault}"), init_in(worktree))
        })
    } else if String::from_utf8_lossy(&script).contains(&call) {
        let message = format!("{shown} calls sameworld in its own way, and was not tried");
        Some(GIT.unsure(Code::HookFailed, message, "make sure that it fails when sameworld exits with 1"))
    } else {
        let fix = match layout.is_tracked(&path)? && !takes_block(&path, &script) {
            true => format!("call `sameworld {call}` from it, with its arguments"),
            false => init_in(worktree),
        };
        Some(GIT.failed(Code::WorktreeUncovered, format!("{shown} does not call sameworld"), fix))
    })
}

/// It never deletes one: only a person can know that no git is at work.
pub fn examine_locks(layout: &Layout) -> Result<Vec<Check>> {
    let mut checks = Vec::new();
    for worktree in &layout.worktrees {
        let lock = git_path(worktree, "index.lock")?;
        let Some(since) = modified(&lock) else { continue };
        let message = format!("{} has locked the index for {}", lock.display(), age(since));
        let fix = format!("if no git command is running there: rm {}", shell_word(&lock.to_string_lossy()));
        checks.push(match since.elapsed().is_ok_and(|age| age > LOCK_PATIENCE) {
            true => GIT.failed(Code::IndexLocked, message, fix),
            false => GIT.unsure(Code::IndexLocked, message, fix),
        });
    }
    Ok(checks)
}
